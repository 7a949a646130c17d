"""The rest of `memref`: allocation, atomics, and views with their strides and offsets."""

from __future__ import annotations

import re
from typing import cast

from affine import as_expr
from inference._frontends.mlir.decoding import (
    SLICE,
    Entry,
    allocated,
    copy_into,
    native,
    needing_nothing,
    qualified,
    same_as,
    segments,
    with_dynamic_sizes,
)
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._frontends.mlir.slicing import slice_of
from inference._interpreter.site import Site
from inference._ir.effects import (
    ALLOCATES,
    MEASURES,
    Effects,
    Gives,
    stores,
)
from inference._ir.operations import MAX_TRACKED_ELEMENTS, Op, blocks_of
from inference._rules.bounds import byte_claim
from inference._rules.shapes import require_layout, require_sizes
from inference._rules.views import transposed_type
from inference._types.types import MemRefType, like, product, strided_parts
from inference._values.contents import table
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped

_WHOLE_BYTES = re.compile(r"(?:[su]?i|b?f)(8|16|32|64|128)")


def _memref(site: Site) -> MemRefType:
    found = site.type(site.operands[0])
    if not isinstance(found, MemRefType) or found.strides is None:
        raise NoFormulaError("its operand has no strides")
    return found


def _alloc(site: Site) -> Known:
    result = allocated(site, segments(site)[0])
    found, count = result.type, product(result.type.shape).constant
    if not site.results[0].type.holds_integers or count is None or count > MAX_TRACKED_ELEMENTS:
        return result
    # Other threads may write to a buffer in another memory space.
    is_own = isinstance(found, MemRefType) and not found.memory_space and _is_private(site)
    return Shaped(found, table([None] * count)) if is_own else result


def _is_private(site: Site) -> bool:
    """Whether the buffer has no view, and only stores of one element that run once, in order."""
    op = native(site)
    assert op.parent is not None
    buffer = op.results[0]
    block = next(block for block in blocks_of(op.parent) if op in block.ops)
    for user in op.parent.users.get(buffer, ()):
        effects = site.effects_of(user)
        if buffer in effects.written_by(user):
            is_plain = effects.element_of is not None and not effects.is_atomic
            if not (is_plain and user in block.ops and user.operands.count(buffer) == 1):
                return False
        elif buffer not in (*effects.read_by(user), *effects.freed_by(user)):
            if effects is not MEASURES:
                return False
        if effects.gives.is_view and user.operands[0] is buffer:
            return False
    return True


def _get_global(site: Site) -> Known:
    definition, declared = native(site).lookup(site.attribute("name")), site.declared()
    numbers = None
    if definition is not None and definition.attribute("constant"):
        if site.results[0].type.holds_integers and declared.element != "i1":
            numbers = definition.attribute("initial_value")
    return Shaped(declared, table(map(as_expr, numbers)) if isinstance(numbers, tuple) else None)


def _atomic(site: Site) -> None:
    target, *indices = site.operands[site.op == "memref.atomic_rmw" :]
    site.access(target, site.numbers(indices))
    site.run_blindly()


def _cast(site: Site) -> Known:
    source, declared = site.type(site.operands[0]), site.results[0].type.template
    if isinstance(source, MemRefType) and isinstance(declared, MemRefType):
        are_strided = source.strides is not None and declared.layout is None
        are_dense = source.is_identity and declared.is_identity
        if source.rank == declared.rank and are_strided and not are_dense:
            require_layout(source, declared, site)
    return Shaped(source)


def _view(site: Site) -> Known:
    buffer, shift, *dynamic = site.operands
    result = with_dynamic_sizes(site, dynamic)
    if width := _WHOLE_BYTES.fullmatch(result.element):
        start, used = site.number(shift), product(result.shape) * (int(width[1]) // 8)
        claim = byte_claim(site.type(buffer).shape[0], start, used)
        site.access(buffer, [start], [used], claims=[claim])
    else:
        site.access_somewhere(buffer)
        site.not_followed(f"the number of bytes in an element of {result.element} is not known")
    return Shaped(result)


def _reinterpret_cast(site: Site) -> Known:
    (offset,), sizes, strides = slice_of(site, segments(site)[1:])
    require_sizes(sizes, site)
    site.within_allocation(site.operands[0], offset, sizes, strides)
    return Shaped(like(site.declared(), sizes, strides, offset))


def _metadata(site: Site) -> list[Known]:
    source = _memref(site)
    strides, offset = strided_parts(source, site.op)
    return [None, offset, *source.shape, *strides]


def _transpose(site: Site) -> Known:
    order = site.attribute("permutation").dim_positions
    return Shaped(transposed_type(_memref(site), order, site.op))


def _realloc(site: Site) -> Known:
    return Shaped(with_dynamic_sizes(site, site.operands[1:]))


def _global_name(op: Op) -> str:
    return qualified(cast(MlirOp, op), op.attribute("name"))


_SAME = Effects(gives=Gives.SAME)
_RESTRIDES = Effects(gives=Gives.RESTRIDED)

RULES = {
    "memref.alloc alloca": Entry(_alloc, "alignment", ALLOCATES),
    "memref.realloc": Entry(_realloc, "alignment", Effects(frees=0, gives=Gives.NEW)),
    "memref.view": Entry(_view, "", Effects(gives=Gives.RETYPED)),
    "memref.get_global": Entry(
        _get_global, "name", Effects(gives=Gives.GLOBAL, symbol=_global_name)
    ),
    "memref.atomic_rmw": Entry(_atomic, "kind", stores(1, is_atomic=True)),
    "memref.generic_atomic_rmw": Entry(_atomic, "", stores(0, is_atomic=True)),
    "memref.copy": Entry(copy_into, "", Effects(reads=0, writes=1, is_whole=True)),
    "memref.cast": Entry(_cast, "", _SAME),
    "memref.memory_space_cast": Entry(same_as(0), "", _SAME),
    "memref.assume_alignment": Entry(same_as(0), "alignment", _SAME),
    "memref.distinct_objects": Entry(
        lambda site: [Shaped(site.type(v)) for v in site.operands],
        "",
        Effects(gives=Gives.DISTINCT),
    ),
    "memref.reinterpret_cast": Entry(_reinterpret_cast, SLICE, _RESTRIDES),
    "memref.extract_strided_metadata": Entry(_metadata, "", _RESTRIDES),
    "memref.transpose": Entry(_transpose, "permutation", Effects(gives=Gives.RESHAPED)),
    "memref.dealloc": needing_nothing("", Effects(frees=0)),
    "memref.extract_aligned_pointer_as_index": needing_nothing(),
    "memref.prefetch": needing_nothing("isDataCache isWrite localityHint", Effects(element_of=0)),
}
