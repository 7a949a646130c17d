"""Operations that `tensor` and `memref` have in common: sizes, elements, reshapes, slices."""

from __future__ import annotations

from collections.abc import Sequence

from affine import Expr, as_expr
from inference._frontends.mlir.decoding import ACCESS_HINTS, SLICE, Entry, mixed, segments
from inference._frontends.mlir.shape_tensors import reshaped_to, size_at, static_sizes
from inference._frontends.mlir.slicing import kept_dims, window
from inference._interpreter.site import Site
from inference._ir.effects import (
    MEASURES,
    Effects,
    Gives,
    loads,
    stores,
)
from inference._rules.reshape import collapsed_type, expanded_type
from inference._rules.shapes import require_same_shape, require_sizes
from inference._rules.views import sliced_type
from inference._types.types import MemRefType, like
from inference._values import tensors
from inference._values.known import Known, Shaped


def _rank(site: Site) -> Known:
    return as_expr(len(site.type(site.operands[0]).shape))


def _collapse(site: Site) -> Known:
    source = site.shaped(site.operands[0])
    result = collapsed_type(source.type, site.attribute("reassociation"), site)
    return Shaped(result, tensors.reshaped(site, source, result.shape))


def _expand(site: Site) -> Known:
    source = site.shaped(site.operands[0])
    wanted: Sequence[Expr | None] = static_sizes(site)
    if site.attribute("static_output_shape") is not None:
        wanted = mixed(site, "static_output_shape", site.operands[1:])
    result = expanded_type(source.type, site.attribute("reassociation"), wanted, site)
    return Shaped(result, tensors.reshaped(site, source, result.shape))


def _reshape(site: Site) -> Known:
    declared, sizes = site.declared(), site.shaped(site.operands[1])
    elements = sizes.elements or [None] * len(declared.shape)
    given = [size if isinstance(size, Expr) else None for size in elements]
    (source,) = site.known(site.operands[:1])
    shape = source.type.shape if isinstance(source, Shaped) else None
    return Shaped(like(declared, reshaped_to(site, shape, given, sizes.is_data)))


def _slice(site: Site) -> Known:
    (source,), *dynamic = segments(site)
    offsets, sizes, steps = window(site, source, dynamic)
    require_sizes(sizes, site)
    shaped, declared = site.shaped(source), site.declared()
    whole = sliced_type(shaped.type, offsets, sizes, steps, range(len(sizes)), site.op)
    choices = kept_dims(site, declared)
    shape = tuple(sizes[dims[0]] for dims in choices)
    part = Shaped(whole, tensors.sliced(site, shaped, offsets, sizes, steps))
    contents = part.contents if shape == sizes else tensors.reshaped(site, part, shape)
    if not isinstance(whole, MemRefType) or whole.strides is None:
        return Shaped(like(whole, shape), contents)
    stated = getattr(declared, "strides", None) or [None] * len(shape)
    strides = []
    for dims, slot in zip(choices, stated, strict=True):
        # Which of several unit dims stays is MLIR's choice, and their strides may differ.
        options = {whole.strides[dim] for dim in dims}
        is_static = slot is not None and slot.constant is not None
        strides.append(options.pop() if len(options) == 1 else slot if is_static else site.fresh())
    return Shaped(like(whole, shape, strides, whole.offset), contents)


def _insert_slice(site: Site) -> Known:
    (source,), (target,), *dynamic = segments(site)
    sizes = window(site, target, dynamic)[1]
    choices = kept_dims(site, source.type.template or site.type(source))
    require_same_shape(tuple(sizes[dims[0]] for dims in choices), site.type(source).shape, site)
    return Shaped(site.type(target))


def _dim(site: Site) -> Known:
    return size_at(site, site.type(site.operands[0]).shape)


def _load(site: Site) -> Known:
    return site.load(site.operands[0], site.numbers(site.operands[1:]))


def _store(site: Site) -> Known:
    value, target, *indices = site.operands
    return site.store(value, target, site.numbers(indices))


_RESHAPES = Effects(gives=Gives.RESHAPED)
RULES = {
    "tensor.dim memref.dim": Entry(_dim, "", MEASURES),
    "tensor.rank memref.rank": Entry(_rank, "", MEASURES),
    "tensor.extract memref.load": Entry(_load, ACCESS_HINTS, loads(0)),
    "tensor.insert memref.store": Entry(_store, ACCESS_HINTS, stores(1)),
    "tensor.collapse_shape memref.collapse_shape": Entry(_collapse, "reassociation", _RESHAPES),
    "tensor.expand_shape memref.expand_shape": Entry(
        _expand, "reassociation static_output_shape", _RESHAPES
    ),
    "tensor.reshape memref.reshape": Entry(
        _reshape, "", _RESHAPES._replace(reads=1, is_whole=True)
    ),
    "tensor.extract_slice": Entry(_slice, SLICE, Effects(reads=0)),
    "memref.subview": Entry(_slice, SLICE, Effects(gives=Gives.WINDOW)),
    "tensor.insert_slice parallel_insert_slice": Entry(
        _insert_slice, SLICE, Effects(reads=0, writes=1)
    ),
}
