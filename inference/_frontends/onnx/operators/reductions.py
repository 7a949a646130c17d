"""Operators that work along whole dims: reductions, running sums, and the largest elements."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from functools import partial

from affine import Expr
from inference._frontends.indices import require_within, without_ignored
from inference._frontends.onnx.decoding import Entry, Use
from inference._rules.axes import axis_of, reduced_shape, require_filled
from inference._rules.shapes import picked_shape
from inference._types.formulas import ONE, ZERO
from inference._values import integers, scalars, tensors
from inference._values.contents import Bounded, Extremes, Provenance, Table, table
from inference._values.evaluator import Element
from inference._values.extremes import extremes_of, sums_of
from inference._values.known import Known, Shaped

_REDUCTION = "axes keepdims noop_with_empty_axes"
_NEUTRAL = {"add": ZERO, "multiply": ONE}


def _extreme(use: Use, name: str) -> Expr | None:
    """The least or the greatest of all elements, where they are too many to list."""
    source = use.tensor(0)
    is_filled = name in ("min", "max") and all(use.site.holds(n >= 1) for n in source.type.shape)
    ends = extremes_of(use.site, source) if is_filled else None
    if ends is None or not ends.is_reached:
        return None
    return ends.least if name == "min" else ends.greatest


def _reduce(name: str, use: Use) -> Shaped:
    """`name` says how two elements combine, if that is followed."""
    site, source, shape = use.site, use.tensor(0), use.shape(0)
    axes = use.fixed(1, "axes")
    if not axes and use.number("noop_with_empty_axes", 0):
        return Shaped(source.type)
    dims = tuple({axis_of(site.op, axis, len(shape)) for axis in axes or range(len(shape))})
    result = reduced_shape(shape, dims, bool(use.number("keepdims", 1)))
    element = use.element()
    if element == "i1":
        use.runtime_needs_filled(*(shape[dim] for dim in dims))
    if not name or element not in ("i64", "i32"):
        return use.result(result)

    def combined(row: Sequence[Element]) -> Element:
        combine = partial(scalars.computed, site, name, element)
        return functools.reduce(combine, row) if row else _NEUTRAL.get(name)

    contents = tensors.reduced(combined, source, dims)
    if contents is None and len(dims) == len(shape) and (e := _extreme(use, name)) is not None:
        contents = table([e])
    if contents is None and name in ("min", "max") and all(site.holds(shape[d] >= 1) for d in dims):
        ends = extremes_of(site, source)
        return use.result(result, "", Bounded(source.source, ends and Extremes(*ends[:2])))
    return use.result(result, "", contents)


def _place_of_extreme(use: Use) -> Shaped:
    shape = use.shape(0)
    dim = use.axis(len(shape), 0)
    require_filled(shape, [dim], use.site)
    result = reduced_shape(shape, [dim], bool(use.number("keepdims", 1)))
    return use.result(result, "i64", contents=use.picked(ZERO, shape[dim] - 1))


def _top_k(use: Use) -> list[Known]:
    shape = use.shape(0)
    dim = use.axis(len(shape), -1)
    count = use.integer(1, [1]) if use.has(1) else ZERO + use.number("k")
    result = picked_shape(shape, dim, count, use.site)
    values = use.result(result, contents=tensors.some_of(use.tensor(0)))
    return [values, use.result(result, "i64", contents=use.picked(ZERO, shape[dim] - 1))]


def _running(name: str, use: Use) -> Shaped:
    site, source, shape = use.site, use.tensor(0), use.shape(0, least=1)
    # A running sum grows with its dim, so it is no longer the caller's alone.
    unknown = Shaped(source.type, Bounded(source.source | Provenance.OTHER))
    axis = site.simplify(use.integer(1)).constant
    if axis is None:
        return unknown
    length = shape[axis_of(site.op, axis, len(shape))]
    is_exclusive, element = use.number("exclusive", 0), use.element()
    if element not in ("i64", "i32"):
        return unknown
    if source.elements is not None and len(shape) == 1:
        order = -1 if use.number("reverse", 0) else 1
        sums: list[Element] = [_NEUTRAL[name]]
        for x in source.elements[::order]:
            sums.append(scalars.computed(site, name, element, sums[-1], x))
        running = tuple(sums[:-1] if is_exclusive else sums[1:])[::order]
        return Shaped(source.type, Table(running, source.source))
    counts = (ZERO, length - 1) if is_exclusive else (ONE, length)
    ends = sums_of(site, source, *counts) if name == "add" else None
    if ends is None or integers.wrapped(site, ends.greatest, int(element[1:])) != ends.greatest:
        return unknown
    return Shaped(source.type, use.picked(*ends))


def _determinant(use: Use) -> Shaped:
    *batch, rows, columns = use.shape(0, least=2)
    use.same(rows, columns, "sides")
    return use.result(batch)


def _labels(use: Use) -> Shaped:
    """The labels, with the first class in place of each that is ignored."""
    labels = use.tensor(1)
    if "ignore_index" not in use.node.attributes:
        return labels
    return without_ignored(use.site, labels, use.number("ignore_index"))


def _loss(use: Use) -> list[Known]:
    scores = batch, classes, *rest = use.shape(0, least=2)
    use.expect(1, batch, *rest)
    use.expect(2, classes)
    use.runtime_needs_filled(*(scores if use.node.name.startswith("Softmax") else [classes]))
    require_within(use.site, _labels(use), ZERO, classes)
    is_whole = use.choice("reduction", "mean", "sum", "none") == "none"
    return [use.result([batch, *rest] if is_whole else ()), use.result(scores)]


_OTHERS = "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare"

RULES = {
    "ReduceSum": Entry(partial(_reduce, "add"), _REDUCTION),
    "ReduceProd": Entry(partial(_reduce, "multiply"), _REDUCTION),
    "ReduceMin": Entry(partial(_reduce, "min"), _REDUCTION),
    "ReduceMax": Entry(partial(_reduce, "max"), _REDUCTION),
    _OTHERS: Entry(partial(_reduce, ""), _REDUCTION),
    "ArgMax ArgMin": Entry(_place_of_extreme, "axis keepdims select_last_index"),
    "TopK": Entry(_top_k, "axis k largest sorted"),
    "CumSum": Entry(partial(_running, "add"), "exclusive reverse"),
    "CumProd": Entry(partial(_running, "multiply"), "exclusive reverse"),
    "Det": Entry(_determinant),
    "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss": Entry(_loss, "ignore_index reduction"),
}
