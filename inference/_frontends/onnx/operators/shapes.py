"""Operators that read a shape, or give the same elements another one."""

from __future__ import annotations

import operator

from affine import Expr, as_expr, eq, maximum
from inference._frontends.onnx.decoding import Entry, Use, quantized
from inference._ir.operations import UNKNOWN_ELEMENT
from inference._rules.axes import axes_of, squeezed_shape, unsqueezed_shape
from inference._rules.broadcast import broadcast_shape
from inference._rules.needs import check_count, permutation_of
from inference._rules.reshape import reshaped_shape
from inference._rules.shapes import concatenated_shape, require_sizes, with_size
from inference._rules.slices import equal_part, parts_rounded_up, require_parts
from inference._types.formulas import ONE, ZERO
from inference._types.types import Shape, as_shape, product
from inference._values import tensors
from inference._values.contents import table
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped


def _shape(use: Use) -> Shaped:
    shape = use.shape(0)
    sizes = shape[use.number("start", 0) : use.number("end", len(shape))]
    return use.result([as_expr(len(sizes))], "i64", table(sizes))


def _rearranged(use: Use, shape: Shape) -> Shaped:
    source = use.tensor(0)
    return use.result(shape, "", tensors.reshaped(use.site, source, shape))


def _wanted(use: Use, given: Expr, copied: Expr | None) -> Expr | None:
    """An entry of a new shape. -1 asks for the size to be inferred, and 0 for `copied`."""
    site = use.site
    if given.constant is not None or given == copied:
        if given == 0 and copied is None:
            raise use.invalid("an entry is 0, but the input has no such dim to copy")
        return None if given == -1 else copied if given == 0 else given
    if site.holds(given >= 1):
        return given
    if not site.holds(given >= 0):
        if site.holds(eq(given, -1)):
            return None
        why = "the new size {} is taken not to be -1, which would have it inferred"
        is_plain = site.are_arguments(given.variables)
        if is_plain:
            site.require(given >= -1, "the new size {} must not be below -1", given)
        if not (is_plain and use.assume_usual(given >= 0, why, given)):
            return site.fresh(is_size=True)
    if copied is None:
        site.require(given >= 1, "the new size {} must not be 0, with no dim to copy", given)
        return given
    is_plain_size = (given >= 1) | eq(copied, 0)
    why = "the new size {} is taken not to be 0, which would copy the size {}"
    if site.holds(is_plain_size) or use.assume_usual(is_plain_size, why, given, copied):
        return given
    chosen = site.choose(given >= 1, given, copied)
    return chosen if isinstance(chosen, Expr) else site.fresh(is_size=True)


def _reshape(use: Use) -> Shaped:
    site, source = use.site, use.known(0)
    use.shape(1, 1)
    given = use.integers(1)
    if not isinstance(source, Shaped):
        site.not_followed("the number of elements in its input is not known")
        is_sure = [site.holds(size >= 1) for size in given]
        sizes = [n if sure else site.fresh(True) for n, sure in zip(given, is_sure, strict=True)]
        return use.result(sizes, UNKNOWN_ELEMENT)
    shape = source.type.shape
    copied: list[Expr | None] = [*shape, *[None] * len(given)]
    if use.number("allowzero", 0):
        copied = [ZERO] * len(given)
    wanted = [_wanted(use, *pair) for pair in zip(given, copied, strict=False)]
    return _rearranged(use, reshaped_shape(shape, wanted, site))


def _flatten(use: Use) -> Shaped:
    shape, axis = use.shape(0), use.number("axis", 1)
    if axis != len(shape):
        axis = use.axis(len(shape), 1)
    return _rearranged(use, (product(shape[:axis]), product(shape[axis:])))


def _is_unit(use: Use, size: Expr) -> bool:
    site = use.site
    if site.holds(eq(size, 1)):
        return True
    why = "the size {} is taken not to be 1, as its dim would then be dropped"
    if not use.assume_usual(size.ne(1), why, size):
        raise NoFormulaError(f"its rank depends on whether {size} is 1")
    return False


def _squeeze(use: Use) -> Shaped:
    shape, axes = use.shape(0), use.fixed(1, "axes")
    if axes == () and use.has(1):
        raise NoFormulaError("runtimes differ on what an empty list of axes means")
    if not axes:
        axes = tuple(dim for dim, size in enumerate(shape) if _is_unit(use, size))
    dims = axes_of(use.site.op, axes, len(shape))
    return _rearranged(use, squeezed_shape(shape, dims, use.site))


def _unsqueeze(use: Use) -> Shaped:
    shape, axes = use.shape(0), use.fixed(1, "axes", [0, 1])
    if axes is None:
        raise use.invalid("it has no axes")
    dims = axes_of(use.site.op, axes, len(shape) + len(axes))
    return _rearranged(use, unsqueezed_shape(shape, dims))


def _transpose(use: Use) -> Shaped:
    source, shape = use.tensor(0), use.shape(0)
    given = use.numbers("perm", range(len(shape))[::-1])
    order = permutation_of(use.site.op, "perm", given, len(shape))
    contents = tensors.transposed(use.site, source, order)
    return use.result([shape[dim] for dim in order], "", contents)


def _expand(use: Use) -> Shaped:
    use.shape(1, 1)
    source, wanted = use.tensor(0), use.integers(1)
    require_sizes(wanted, use.site)
    shape = broadcast_shape([source.type.shape, wanted], use.site)
    return use.result(shape, "", tensors.stretched(use.site, source, shape))


def _tile(use: Use) -> Shaped:
    source, sizes, repeats = use.tensor(0), use.shape(0), use.integers(1)
    check_count(use.site.op, "repeats", len(repeats), len(sizes), "dims")
    for times in repeats:
        use.site.require(times >= 0, "the number of repeats, {}, must not be negative", times)
    shape = tuple(size * times for size, times in zip(sizes, repeats, strict=True))
    periods = [maximum(size, 1) for size in sizes]
    contents = tensors.reindexed(
        use.site, source, shape, lambda at: list(map(operator.mod, at, periods)), is_onto=True
    )
    return use.result(shape, "", contents)


def _concat(use: Use) -> Shaped:
    sources = use.tensors()
    dim = use.axis(len(sources[0].type.shape))
    shape = concatenated_shape([each.type.shape for each in sources], dim, use.site)
    return use.result(shape, "", tensors.concatenated(use.site, sources, dim, shape))


def _split(use: Use) -> list[Known]:
    site, source, shape, count = use.site, use.tensor(0), use.shape(0), len(use.node.results)
    dim = use.axis(len(shape), 0)
    parts = list(use.integers(1) if use.has(1) else as_shape(use.numbers("split", ())))
    if use.has(1) and "num_outputs" in use.node.attributes:
        raise use.invalid("it has both a list of parts and `num_outputs`")
    if parts or use.has(1):
        check_count(site.op, "parts", len(parts), count, "outputs")
        require_parts(shape[dim], parts, site)
    elif "num_outputs" in use.node.attributes:
        check_count(site.op, "parts", use.number("num_outputs", least=1), count, "outputs")
        parts = parts_rounded_up(shape[dim], count, site)
    elif count:
        parts = [equal_part(shape[dim], count, site)] * count
    results: list[Known] = []
    offsets, steps = (ZERO,) * len(shape), (ONE,) * len(shape)
    for part in parts:
        sizes = with_size(shape, dim, part)
        contents = tensors.sliced(use.site, source, offsets, sizes, steps)
        results.append(use.result(sizes, "", contents))
        offsets = with_size(offsets, dim, offsets[dim] + part)
    return results


def _depth_to_space(use: Use) -> Shaped:
    (batch, channels, height, width), block = use.shape(0, 4), use.number("blocksize", least=1)
    depth = equal_part(channels, block * block, use.site)
    return use.result([batch, depth, height * block, width * block])


def _space_to_depth(use: Use) -> Shaped:
    (batch, channels, *plane), block = use.shape(0, 4), use.number("blocksize", least=1)
    sides = [equal_part(size, block, use.site) for size in plane]
    return use.result([batch, channels * block * block, *sides])


RULES = {
    "Identity": Entry(lambda use: use.known(0)),
    "Shape": Entry(_shape, "start end"),
    "Size": Entry(lambda use: use.result((), "i64", table([product(use.shape(0))]))),
    "Reshape": Entry(_reshape, "allowzero", since=5),
    "Flatten": Entry(_flatten, "axis"),
    "Squeeze": Entry(_squeeze, "axes"),
    "Unsqueeze": Entry(_unsqueeze, "axes"),
    "Transpose": Entry(_transpose, "perm"),
    "Expand": Entry(_expand),
    "Tile": Entry(_tile, since=6),
    "Concat": Entry(_concat, "axis", since=4),
    "com.microsoft.QLinearConcat": quantized(
        _concat, slice(2, None, 3), "axis", "T Q" + " Q T Q" * 64
    ),
    "Split": Entry(_split, "axis split num_outputs", since=2),
    "DepthToSpace": Entry(_depth_to_space, "blocksize mode=DCR|CRD"),
    "SpaceToDepth": Entry(_space_to_depth, "blocksize mode=DCR|CRD"),
}
