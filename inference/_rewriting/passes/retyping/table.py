"""For each kind of operation, the most static types that it can take and give."""

from __future__ import annotations

from collections.abc import Callable

from inference._frontends.mlir.dialects.hlo_custom import TARGETS
from inference._frontends.mlir.entries import all_entries
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._frontends.tables import by_name
from inference._ir.effects import Gives
from inference._ir.operations import blocks_of
from inference._rewriting.editing.draft import Draft
from inference._rewriting.editing.type_text import sizes_of
from inference._rewriting.passes.retyping import regions, windows
from inference._rewriting.passes.retyping.change import (
    Change,
    Retyper,
    Types,
    all_static,
    free,
    merged,
    reading,
    resized,
)
from inference._rewriting.passes.static_signatures import common

CASTS = ("tensor.cast", "memref.cast")


def _on_values(types: Types, op: MlirOp) -> Change | None:
    """StableHLO and TOSA take any types that agree, but for those of regions and callees."""
    passed = [value for block in blocks_of(op) for value in (*block.arguments, *block.passes)]
    is_tied = op.name.endswith(("call", "composite", "tuple", "tuple_element")) or not op.results
    if op.name == "stablehlo.custom_call":  # a target that has a rule takes any sizes
        is_tied = not op.results or op.attribute("call_target_name") not in TARGETS
    return None if is_tied or any("?" in v.type.text for v in passed) else free(types, op)


def _alike(types: Types, op: MlirOp) -> Change | None:
    """All its tensors and buffers have one shape."""
    shapes = [types.sizes(op, v) for v in (*op.operands, *op.results) if v.type.template]
    if len(set(map(len, shapes))) != 1:
        return None
    sizes = merged(*shapes)
    operands, results = (
        [resized(v.type.text, sizes) for v in vs] for vs in (op.operands, op.results)
    )
    return Change(operands, results)


def _select(types: Types, op: MlirOp) -> Change | None:
    if op.operands[0].type.template:
        return _alike(types, op)
    sizes = common(*(types.sizes(op, value) for value in op.operands[1:]))
    chosen = resized(op.results[0].type.text, sizes)
    return Change([op.operands[0].type.text, chosen, chosen], [chosen])


def _updating(first: Callable[[MlirOp], int]) -> Retyper:
    """Its results have the types of the operands from the `first` on."""

    def rule(types: Types, op: MlirOp) -> Change:
        operands = all_static(types, op, op.operands)
        return Change(operands, operands[first(op) :][: len(op.results)])

    return rule


def _cast(types: Types, op: MlirOp) -> Change:
    """It gets a more static result only if that is news, and something can use it."""
    source, (result,) = types.at_hand(op, op.operands[0]), op.results
    users = types.editor.users.get(result, ())
    is_wanted = any(rule_for(user) or user in types.passed for user in users)
    static = types.static(op, result)
    return Change([source], [static] if is_wanted and static != source else [])


def _sized(first: int) -> Retyper:
    """It has an operand for each `?` of its result, from the `first` on."""

    def rule(types: Types, op: MlirOp) -> Change | None:
        old, new = sizes_of(op.results[0].type.text) or (), types.sizes(op, op.results[0])
        found = [size for size, before in zip(new, old, strict=True) if before is None]
        if any(value.type.template for value in op.operands[first:]):
            return None

        def edit(draft: Draft) -> None:
            for at in reversed(range(len(found))):
                if found[at] is not None:
                    draft.drop_operand(first + at)

        return Change(reading(types, op).operands, [types.static(op, op.results[0])], edit)

    return rule


# The operations that only reach into or free one operand. Those with a rule below come later.
_ACCESSES = [
    name
    for name, entry in all_entries().items()
    if name.startswith(("affine.", "memref.", "vector.")) or name == "tensor.extract"
    if entry.effects.gives is Gives.ANY and not entry.effects.is_whole and name != "vector.scatter"
    if entry.effects.names_operands
]
_TABLE: dict[str, Retyper] = {
    "tensor.dim tensor.rank memref.dim memref.rank": reading,
    "tensor.cast memref.cast": _cast,
    "tensor.collapse_shape expand_shape": windows.reshape,
    "memref.collapse_shape expand_shape": windows.reshape,
    "tensor.reshape memref.reshape": free,
    **dict.fromkeys(_ACCESSES, reading),
    "memref.extract_strided_metadata extract_aligned_pointer_as_index": reading,
    "tensor.gather memref.copy": free,
    "tensor.bitcast memref.memory_space_cast memref.assume_alignment": _alike,
    "bufferization.to_tensor to_buffer clone materialize_in_destination": _alike,
    "tensor.insert tensor.scatter vector.transfer_write": _updating(lambda _: 1),
    "tensor.empty tensor.generate bufferization.alloc_tensor memref.alloc memref.alloca": _sized(0),
    "tensor.splat memref.realloc": _sized(1),
    "memref.view": _sized(2),
    "tensor.extract_slice memref.subview": windows.extract_slice,
    "tensor.insert_slice parallel_insert_slice": windows.insert_slice,
    "memref.transpose": windows.transpose,
    "memref.reinterpret_cast": windows.reinterpret,
    "tensor.concat": windows.concat,
    "tensor.pad": windows.pad,
    "linalg.pack unpack": windows.pack,
    "arith.select": _select,
    "scf.if affine.if scf.index_switch scf.execute_region": regions.branch,
    "scf.for affine.for scf.forall": regions.loop,
    "scf.while stablehlo.while": regions.while_loop,
    "stablehlo.if case": regions.branch,
    "linalg.*": _updating(lambda op: len(op.operands) - len(op.results)),
    "arith.* math.*": _alike,
    "stablehlo.* chlo.* tosa.*": _on_values,
}
_RULES = by_name(_TABLE)


def rule_for(op: MlirOp) -> Retyper | None:
    return _RULES.get(op.name) or _RULES.get(op.name.partition(".")[0] + ".*")
