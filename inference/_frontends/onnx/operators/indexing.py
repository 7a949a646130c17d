"""Slices, padding, gathers and scatters."""

from __future__ import annotations

from affine import Expr, eq, maximum, minimum
from inference._frontends.indices import require_within
from inference._frontends.onnx.decoding import Entry, Use
from inference._interpreter.site import Site
from inference._rules.axes import axes_of, axis_of
from inference._rules.gathers import addressed_shape, taken_along_shape, taken_shape
from inference._rules.needs import any_empty, check_count
from inference._rules.shapes import padded_shape, require_sizes, with_size, with_sizes
from inference._rules.slices import Run, clamped_slice
from inference._types.formulas import ONE, ZERO
from inference._types.types import Shape, TensorType, as_shape
from inference._values import scalars, tensors
from inference._values.evaluator import Element, Evaluator, NoFormulaError
from inference._values.known import Shaped, only_element

# Exporters write "to the end" as the largest integer of 32 or 64 bits, or something near it.
_PAST_MOST_SIZES = (1 << 31) - 1
_PAST_ALL_SIZES = 1 << 62
_LARGEST = (_PAST_MOST_SIZES, (1 << 63) - 1)


def _end(use: Use, index: Expr, size: Expr) -> Expr:
    """A huge index, as one that is just past the same end of the dim."""
    far = abs(index.constant or 0)
    if far < _PAST_MOST_SIZES or size.constant is not None:
        return index
    why = "the size {} is taken to be below the slice's end"
    is_past = far >= _PAST_ALL_SIZES or use.site.holds(size < far)
    if is_past or use.site.assume_limit(size < far, why, size):
        return size if (index.constant or 0) > 0 else -size - 1
    return index


def _listed(use: Use, at: int, attribute: str) -> Shape:
    return use.integers(at) if use.has(at) else as_shape(use.numbers(attribute))


def _slice(use: Use) -> Shaped:
    site, source, shape = use.site, use.tensor(0), use.shape(0)
    starts, ends = _listed(use, 1, "starts"), _listed(use, 2, "ends")
    steps = use.integers(4) if use.has(4) else (ONE,) * len(starts)
    axes = use.fixed(3, "axes")
    dims = axes_of(site.op, range(len(starts)) if axes is None else axes, len(shape))
    for name, given in (("ends", ends), ("steps", steps), ("axes", dims)):
        check_count(site.op, name, len(given), len(starts), "starts")
    runs, is_disputed = {}, False
    for dim, start, end, step in zip(dims, starts, ends, steps, strict=True):
        size = shape[dim]
        first, last = _end(use, start, size), _end(use, end, size)
        runs[dim] = clamped_slice(size, first, last, step, site, keeps_first=True)
        if end.constant in _LARGEST and not site.holds(step >= 0):
            # Going backward, onnxruntime takes this end for the front of the dim.
            length, is_disputed = use.agreed(runs[dim].length, None), True
            runs[dim] = runs[dim]._replace(length=length)
    every = [runs.get(dim) or Run(ZERO, size, ONE) for dim, size in enumerate(shape)]
    offsets, sizes, strides = zip(*every, strict=True) if every else ((), (), ())
    if is_disputed:
        return use.result(sizes)
    return use.result(sizes, "", tensors.sliced(use.site, source, offsets, sizes, strides))


def _require_source(use: Use, mode: str, size: Expr, low: Expr, high: Expr, others: Shape) -> None:
    """What is added is copied from what the negative amounts leave."""
    left = size + minimum(low, 0) + minimum(high, 0)
    is_idle = (low <= 0) & (high <= 0)
    why = "the size {} must not be 0, as the padding is copied from it"
    use.site.require(is_idle | any_empty(others) | (left >= 1), why, left)
    least = maximum(low, high, 0) + 1 if mode == "reflect" else ONE
    why = "onnxruntime needs a size of {} or more to pad by {} and {}, and it is {}"
    is_kept = eq(low, 0) & eq(high, 0)
    use.site.require(is_kept | (left >= least), why, least, low, high, left, exact=False)


def _pad(use: Use) -> Shaped:
    site, source, shape = use.site, use.tensor(0), use.shape(0)
    amounts, axes = _listed(use, 1, "pads"), use.fixed(3)
    use.runtime_needs(not use.has(3) or use.element(3) != "i32", "its axes as 64-bit integers")
    dims = axes_of(site.op, range(len(shape)) if axes is None else axes, len(shape))
    check_count(site.op, "pads", len(amounts), 2 * len(dims), "sides to pad")
    low, high = (
        with_sizes((ZERO,) * len(shape), dims, side)
        for side in (amounts[: len(dims)], amounts[len(dims) :])
    )
    result = tuple(map(site.simplify, padded_shape(shape, low, high, site, may_cut=True)))
    mode = use.choice("mode", "constant", "reflect", "edge", "wrap")
    use.scalars(2)
    if mode == "wrap":
        use.runtime_needs_filled(*shape)
    if mode != "constant":
        for dim in dims:
            if low[dim] != 0 or high[dim] != 0:
                others = with_size(result, dim, ONE)
                _require_source(use, mode, shape[dim], low[dim], high[dim], others)
        return use.result(result)
    if source.elements is None or use.element() not in ("i64", "i32"):
        return use.result(result)
    fill = only_element(use.tensor(2)) if use.has(2) else ZERO
    return use.result(result, "", tensors.padded(use.site, source, low, result, fill))


def _center_crop_pad(use: Use) -> Shaped:
    shape, wanted = use.shape(0), use.integers(1)
    dims = axes_of(use.site.op, use.numbers("axes", ()) or range(len(shape)), len(shape))
    check_count(use.site.op, "sizes", len(wanted), len(dims), "axes")
    require_sizes(wanted, use.site)
    return use.result(with_sizes(shape, dims, wanted))


def _gather(use: Use) -> Shaped:
    source, indices = use.tensor(0), use.tensor(1)
    dim = use.axis(len(source.type.shape), 0)
    use.indexes(1, source.type.shape[dim], from_back=True)
    shape = taken_shape(source.type.shape, indices.type.shape, dim)
    return use.result(shape, "", tensors.taken(use.site, source, indices, dim, shape))


def _gather_blocks(use: Use) -> Shaped:
    """The table is quantized by blocks along one axis. In bytes, its last dim may be packed."""
    table, bits = use.shape(0, least=1), use.number("bits", 4, least=1)
    dim, along = (axis_of(use.site.op, use.number(*each), len(table)) for each in _BLOCK_AXES)
    if use.element() == "ui8":
        use.runtime_needs(
            (dim, along) == (0, len(table) - 1), "its usual axes, for a table of bytes"
        )
        table = (*table[:-1], table[-1] * (8 // bits))
    blocks = table[along].ceildiv(use.number("block_size", 128, least=1))
    use.expect(2, *with_size(table, along, blocks))
    zeros = (blocks * bits).ceildiv(8) if use.element() == "ui8" else blocks
    use.expect(3, *with_size(table, along, zeros))
    use.indexes(1, table[dim], from_back=True)
    return use.result(taken_shape(table, use.shape(1), dim), use.element(2))


def _along(use: Use) -> Shape:
    shape = use.shape(0)
    dim = use.axis(len(shape), 0)
    result = taken_along_shape(shape, use.shape(1), dim, use.site)
    use.indexes(1, shape[dim], from_back=True)
    return result


def _gather_elements(use: Use) -> Shaped:
    return use.result(_along(use), contents=tensors.some_of(use.tensor(0)))


def _scatter_elements(use: Use) -> Shaped:
    use.expect(2, *_along(use))
    return use.result(use.shape(0))


def _column(site: Site, indices: Shaped, column: int) -> Shaped:
    """The elements at one index of the last dim."""
    shape = indices.type.shape[:-1]
    contents = tensors.reindexed(
        site, indices, shape, lambda at: (*at, ZERO + column), is_onto=indices.type.shape[-1] == 1
    )
    return Shaped(TensorType(shape, indices.type.element), contents)


def _addressed(use: Use, batch: int, depth: int | None = None) -> Shape:
    site, shape, indices = use.site, use.shape(0), use.tensor(1)
    if depth is None:
        depth = site.simplify(use.shape(1, least=1)[-1]).constant
    if depth is None:
        raise NoFormulaError("its rank depends on the last size of its indices")
    result = addressed_shape(shape, indices.type.shape, depth, batch, site)
    for column in range(depth):
        size = shape[batch + column]
        require_within(site, _column(site, indices, column), -size, size)
    return result


def _gather_nd(use: Use) -> Shaped:
    return use.result(
        _addressed(use, use.number("batch_dims", 0)), contents=tensors.some_of(use.tensor(0))
    )


def _scatter_nd(use: Use) -> Shaped:
    shape, indices, updates = use.shape(0), use.shape(1, least=1), use.shape(2)
    depth = len(indices) - 1 + len(shape) - len(updates)
    use.expect(2, *_addressed(use, 0, depth))
    return use.result(shape)


def _tensor_scatter(use: Use) -> Shaped:
    cache = use.shape(0, least=2)
    dim = use.axis(len(cache), -2)
    length = use.shape(1, len(cache))[dim]
    use.expect(1, *with_size(cache, dim, length))
    use.expect(2, cache[0])
    use.site.require(
        length <= cache[dim], "the update's {} must fit the cache's {}", length, cache[dim]
    )
    if use.has(2) and use.choice("mode", "linear", "circular") == "linear":
        use.indexes(2, cache[dim] - length + 1)
    return use.result(cache)


def _one_hot(use: Use) -> Shaped:
    use.scalars(1)
    shape, given = use.shape(0), only_element(use.tensor(1))
    depth = scalars.converted(use.site, given, use.element(1), "i64")
    if not isinstance(depth, Expr):
        depth = use.site.fresh(is_data=True)
    use.site.require(depth >= 1, "the depth {} must be positive", depth)
    use.expect(2, 2)
    dim = use.axis(len(shape) + 1, -1)
    result, indices, values = (*shape[:dim], depth, *shape[dim:]), use.tensor(0), use.tensor(2)

    def element(there: Evaluator, at: Shape) -> Element:
        index = tensors.element_at(there, indices, (*at[:dim], *at[dim + 1 :]))
        if not isinstance(index, Expr) or not there.holds(index >= 0):
            return None  # opsets differ on a negative one
        off, on = (tensors.element_at(there, values, [side]) for side in (ZERO, ONE))
        return scalars.chosen(there, eq(index, at[dim]), on, off)

    operands = [indices, values]
    contents = tensors.built(use.site, result, element, operands, tensors.joined_source(operands))
    return use.result(result, use.element(2), contents)


def _reverse_sequence(use: Use) -> Shaped:
    shape = use.shape(0, least=2)
    batch, time = (axis_of(use.site.op, use.number(*given), 2) for given in _SEQUENCE_AXES)
    if batch == time:
        raise use.invalid("its batch axis and its time axis must differ")
    use.expect(1, shape[batch])
    use.indexes(1, shape[time] + 1)
    return use.result(shape)


_REDUCTION = "reduction=none|add|mul|max|min|mean"
_BLOCK_AXES = ("gather_axis", 0), ("quantize_axis", 1)
_SEQUENCE_AXES = ("batch_axis", 1), ("time_axis", 0)

RULES = {
    "Slice": Entry(_slice, "starts ends axes"),
    "Pad": Entry(_pad, "mode pads value", since=2),
    "CenterCropPad": Entry(_center_crop_pad, "axes"),
    "Gather": Entry(_gather, "axis"),
    "com.microsoft.GatherBlockQuantized": Entry(
        _gather_blocks,
        "bits block_size gather_axis quantize_axis",
        types="i4|ui4|ui8 i32|i64 T i4|ui4|ui8",
    ),
    "GatherElements": Entry(_gather_elements, "axis"),
    "GatherND": Entry(_gather_nd, "batch_dims"),
    "Scatter ScatterElements": Entry(_scatter_elements, f"axis {_REDUCTION}"),
    "ScatterND": Entry(_scatter_nd, _REDUCTION),
    "TensorScatter": Entry(_tensor_scatter, "axis mode"),
    "OneHot": Entry(_one_hot, "axis"),
    "ReverseSequence": Entry(_reverse_sequence, "batch_axis time_axis"),
}
