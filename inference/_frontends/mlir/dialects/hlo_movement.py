"""StableHLO: operations that make, move or pick elements. Most have a static and a dynamic form."""

from __future__ import annotations

from affine import as_expr, maximum, minimum
from inference._frontends.mlir.arithmetic import in_type
from inference._frontends.mlir.decoding import Entry, fields_of, pure
from inference._frontends.mlir.graph_control import run_foreign_body
from inference._frontends.mlir.shape_tensors import (
    common_shape,
    each_result,
    element_type,
    joined,
    known_sizes,
    listed,
    operand,
    permuted,
    reshaped_to,
    shapes_of,
    sizes_in,
    stated_bounds,
    static_sizes,
    tensor,
)
from inference._interpreter.site import Site
from inference._ir.effects import (
    OUTSIDE,
)
from inference._rules.axes import axis_of, reduced_shape
from inference._rules.broadcast import require_stretches
from inference._rules.contractions import same_size
from inference._rules.gathers import require_coordinates, taken_shape, windowed_shape
from inference._rules.needs import check_count
from inference._rules.reshape import reshaped_shape
from inference._rules.shapes import padded_shape, require_sizes, with_size
from inference._rules.slices import strict_slice
from inference._types.formulas import ONE
from inference._types.types import Shape
from inference._values import tensors
from inference._values.contents import table
from inference._values.known import Known


def _stated_shape(site: Site, at: int) -> Shape:
    """What the operand at this place holds, or else the static form's own result type."""
    if at >= len(site.operands):
        return tuple(site.fresh(True) if e.constant is None else e for e in site.declared().shape)
    shape = sizes_in(site, site.operands[at])
    require_sizes(shape, site)
    template = site.results[0].type.template
    if template is None or len(template.shape) != len(shape):
        return shape
    pairs = zip(shape, template.shape, strict=True)
    return tuple(
        e if slot.constant is None else same_size(e, slot, "held and declared sizes", site)
        for e, slot in pairs
    )


def _lists(site: Site, names: str, first: int) -> list[Shape]:
    """One number per dim: from attributes, or in the dynamic form from the operands at `first`."""
    rank = len(site.type(site.operands[0]).shape)
    if len(site.operands) > first:
        return [sizes_in(site, value, rank) for value in site.operands[first:]]
    return [listed(site, name) for name in names.split()]


def _dimension_size(site: Site) -> Known:
    size = site.type(site.operands[0]).shape[site.attribute("dimension")]
    if size.constant is None and site.assume_limit(
        size < 1 << 31, "the size {} is taken to fit in 32 bits", size
    ):
        return tensor(site, (), table([size]))
    return tensor(site, (), table([in_type(site, size, "i32")]))


def _set_dimension_size(site: Site) -> Known:
    """It takes the first elements along the dim, of as many as the type has room for."""
    source, dim = site.type(site.operands[0]), site.attribute("dimension")
    (size,) = sizes_in(site, site.operands[1], 1)
    room, declared = source.shape[dim], site.operands[0].type.template
    if declared is not None and declared.shape[dim].constant is None:
        room = as_expr(stated_bounds(site.operands[0]).get(dim, size))
    site.require((size >= 0) & (size <= room), "the size {} must be from 0 to {}", size, room)
    return tensor(site, with_size(source.shape, dim, size))


def _iota(site: Site) -> Known:
    shape, dim = _stated_shape(site, 0), site.attribute("iota_dimension")
    element = element_type(site.results[0])
    if element not in ("i32", "i64"):
        return tensor(site, shape)
    steps = tensors.generated(site, shape, lambda there, at: in_type(there, at[dim], element))
    return tensor(site, shape, steps)


def _broadcast_in_dim(site: Site) -> Known:
    source, shape = operand(site, site.operands[0]), _stated_shape(site, 1)
    dims = site.attribute("broadcast_dimensions")
    require_stretches(source.type.shape, shape, site, dims)
    for at in site.attribute("known_expanding_dimensions") or ():
        same_size(source.type.shape[at], ONE, "sizes of a dim that is said to expand,", site)
    for at in site.attribute("known_nonexpanding_dimensions") or ():
        what = "sizes of a dim that is said not to expand,"
        same_size(source.type.shape[at], shape[dims[at]], what, site)
    return tensor(site, shape, tensors.stretched(site, source, shape, dims))


def _broadcast(site: Site) -> Known:
    source = operand(site, site.operands[0])
    shape = (*listed(site, "broadcast_sizes"), *source.type.shape)
    return tensor(site, shape, tensors.stretched(site, source, shape))


def _reshape(site: Site) -> Known:
    source = operand(site, site.operands[0])
    wanted = known_sizes(site, site.operands[1]) if len(site.operands) > 1 else static_sizes(site)
    if any(size is None for size in wanted):
        shape = reshaped_to(site, source.type.shape, wanted, is_data=True)
    else:
        shape = reshaped_shape(source.type.shape, wanted, site)
    return tensor(site, shape, tensors.reshaped(site, source, shape))


def _reverse(site: Site) -> Known:
    source, dims = site.shaped(site.operands[0]), site.attribute("dimensions")
    shape = source.type.shape
    starts = tuple(size - 1 if dim in dims else size * 0 for dim, size in enumerate(shape))
    steps = tuple(-ONE if dim in dims else ONE for dim in range(len(shape)))
    return tensor(site, shape, tensors.sliced(site, source, starts, shape, steps))


def _concatenate(site: Site) -> Known:
    sources = [operand(site, value) for value in site.operands]
    return joined(site, sources, site.attribute("dimension"))


def _slice(site: Site) -> Known:
    source = site.shaped(site.operands[0])
    starts, ends, steps = _lists(site, "start_indices limit_indices strides", 1)
    parts = enumerate(zip(source.type.shape, starts, ends, steps, strict=True))
    shape = tuple(strict_slice(*part, dim, site).length for dim, part in parts)
    return tensor(site, shape, tensors.sliced(site, source, starts, shape, steps))


def _require_within(site: Site, parts: Shape, whole: Shape, what: str) -> None:
    check_count(site.op, f"dims of {what}", len(parts), len(whole), "dims that it lies in")
    why = "the size {} of {} must be from 0 to {}"
    for part, size in zip(parts, whole, strict=True):
        if part != size:
            site.require((part >= 0) & (part <= size), why, part, what, size)


def _dynamic_slice(site: Site) -> Known:
    """Its start is clamped, so only its size can be wrong."""
    source, shape = site.shaped(site.operands[0]), listed(site, "slice_sizes")
    _require_within(site, shape, source.type.shape, "the slice")
    if source.elements is None:
        return tensor(site, shape)
    parts = zip(site.operands[1:], source.type.shape, shape, strict=True)
    starts = tuple(minimum(maximum(sizes_in(site, v, 1)[0], 0), n - k) for v, n, k in parts)
    return tensor(site, shape, tensors.sliced(site, source, starts, shape, (ONE,) * len(shape)))


def _dynamic_update_slice(site: Site) -> Known:
    whole, part = shapes_of(site, site.operands[:2])
    _require_within(site, part, whole, "the update")
    return tensor(site, whole)


def _pad(site: Site) -> Known:
    low, high, interior = _lists(site, "edge_padding_low edge_padding_high interior_padding", 2)
    shape = site.type(site.operands[0]).shape
    return tensor(site, padded_shape(shape, low, high, site, may_cut=True, interior=interior))


def _batch_of(
    site: Site, source: Shape, indices: Shape, numbers: dict[str, tuple[int, ...]], names: str
) -> Shape:
    """The dims of the indices that do not hold coordinates.

    `names` are those of three fields: the dims that coordinates are given for, and the batch dims
    of the source and of the indices.
    """
    addressed, own, theirs = (numbers.get(name, ()) for name in names.split())
    (vector_dim,) = numbers.get("index_vector_dim", (0,))
    for depth in indices[vector_dim : vector_dim + 1]:
        require_coordinates(depth, len(addressed), site)
    for a, b in zip(own, theirs, strict=True):
        same_size(source[a], indices[b], "batch sizes", site)
    return reduced_shape(indices, [vector_dim])


def _gather(site: Site) -> Known:
    """Its indices are clamped."""
    source, indices = shapes_of(site, site.operands[:2])
    numbers = fields_of(site, "dimension_numbers", _GATHER)
    (sizes,) = _lists(site, "slice_sizes", 2)
    names = "start_index_map operand_batching_dims start_indices_batching_dims"
    batch = _batch_of(site, source, indices, numbers, names)
    _require_within(site, sizes, source, "the slice")
    dropped = [*numbers.get("collapsed_slice_dims", ()), *numbers.get("operand_batching_dims", ())]
    for dim in dropped:
        site.require(
            sizes[dim] <= 1, "the slice's size {} in dim {} must be at most 1", sizes[dim], dim
        )
    window = reduced_shape(sizes, dropped)
    return tensor(site, windowed_shape(batch, window, numbers.get("offset_dims", ()), site.op))


def _scatter(site: Site) -> list[Known]:
    """An update that lands out of bounds is dropped."""
    shapes, count = shapes_of(site), len(site.results)
    target, updates = common_shape(site, shapes[:count]), common_shape(site, shapes[count + 1 :])
    numbers = fields_of(site, "scatter_dimension_numbers", _SCATTER)
    names = "scatter_dims_to_operand_dims input_batching_dims scatter_indices_batching_dims"
    batch = _batch_of(site, target, shapes[count], numbers, names)
    window_dims = numbers.get("update_window_dims", ())
    common_shape(site, [batch, reduced_shape(updates, window_dims)])
    dropped = [*numbers.get("inserted_window_dims", ()), *numbers.get("input_batching_dims", ())]
    window = tuple(updates[dim] for dim in window_dims)
    _require_within(site, window, reduced_shape(target, dropped), "the update")
    run_foreign_body(site)
    return each_result(site, target)


def _index_select(site: Site) -> Known:
    source, indices = shapes_of(site)
    dim, batch = axis_of(site.op, site.attribute("dim"), len(source)), site.attribute("batch_dims")
    batch += len(indices) * (batch < 0)
    common_shape(site, [source[:batch], indices[:batch]])
    return tensor(site, taken_shape(source, indices[batch:], dim))


def _random(site: Site) -> Known:
    return tensor(site, _stated_shape(site, 2))


_GATHER = """offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims
    start_index_map index_vector_dim"""
_SCATTER = """update_window_dims inserted_window_dims input_batching_dims
    scatter_indices_batching_dims scatter_dims_to_operand_dims index_vector_dim"""

RULES = {
    "stablehlo.get_dimension_size": pure(_dimension_size, "dimension"),
    "stablehlo.set_dimension_size": pure(_set_dimension_size, "dimension"),
    "stablehlo.iota dynamic_iota": pure(_iota, "iota_dimension"),
    "stablehlo.broadcast_in_dim dynamic_broadcast_in_dim": pure(
        _broadcast_in_dim,
        "broadcast_dimensions known_expanding_dimensions known_nonexpanding_dimensions",
    ),
    "stablehlo.broadcast": pure(_broadcast, "broadcast_sizes"),
    "stablehlo.reshape dynamic_reshape": pure(_reshape),
    "stablehlo.transpose": pure(
        lambda site: permuted(site, site.attribute("permutation")), "permutation"
    ),
    "stablehlo.reverse": pure(_reverse, "dimensions"),
    "stablehlo.concatenate": pure(_concatenate, "dimension"),
    "stablehlo.slice real_dynamic_slice": pure(_slice, "start_indices limit_indices strides"),
    "stablehlo.dynamic_slice": pure(_dynamic_slice, "slice_sizes"),
    "stablehlo.dynamic_update_slice": pure(_dynamic_update_slice),
    "stablehlo.pad dynamic_pad": pure(_pad, "edge_padding_low edge_padding_high interior_padding"),
    "stablehlo.gather dynamic_gather": pure(
        _gather, "dimension_numbers slice_sizes indices_are_sorted"
    ),
    "stablehlo.scatter": pure(
        _scatter, "scatter_dimension_numbers indices_are_sorted unique_indices"
    ),
    "stablehlo.torch_index_select": pure(_index_select, "dim batch_dims"),
    "stablehlo.rng": Entry(_random, "rng_distribution", OUTSIDE),
}
