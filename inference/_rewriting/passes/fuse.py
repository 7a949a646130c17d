"""`fuse`: a slice that a loop takes of a tensor is computed there, and adjacent loops are joined.

A producer takes two rounds. In the first it moves, whole, to just before the slice. In the second
it is cut down to that slice, and takes slices of its own operands. Their producers follow in turn.
"""

from __future__ import annotations

from collections.abc import Sequence

from affine import Expr, eq, maximum, minimum
from inference._frontends.mlir.front import effects_of
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.effects import CALLS
from inference._ir.operations import blocks_of
from inference._rewriting.body import Body
from inference._rewriting.editing.copying import (
    copy_of,
    copy_of_block,
    names_between,
    outer_values,
    spare_draft,
)
from inference._rewriting.editing.editor import spells_its_regions
from inference._rewriting.editing.values import Line, Ssa
from inference._rewriting.emitting import slicing
from inference._rewriting.emitting.emitter import Emitter
from inference._rewriting.passes.fuse_loops import fuse_loops
from inference._rewriting.passes.fuse_outputs import EXTRACT, box_of, start_tiles_within
from inference._rewriting.passes.packs import Packed, PackTile
from inference._rewriting.passes.producers import PAD, measure_elsewhere, pad_widths, readers
from inference._rewriting.passes.structured import Structured
from inference._rewriting.passes.tile import Tiler
from inference._rewriting.passes.tile_plan import plan_part
from inference._types.formulas import ZERO

_MOST_OPERATIONS = 20_000  # each reader gets a copy, so a function may double with each level


def _innermost_loop(op: MlirOp) -> MlirOp | None:
    around = op.parent
    while around is not None and effects_of(around).repeats is None:
        around = around.parent
    return around


def _is_tile(body: Body, producer: MlirOp, user: MlirOp) -> bool:
    """Whether the user is a slice within a loop, each of whose iterations has the same producer."""
    loop = _innermost_loop(user) if user.name == EXTRACT else None
    if loop is None:
        return False
    fixed = set(outer_values([loop]))
    return producer.results[0] in fixed or all(value in fixed for value in outer_values([producer]))


def _obstacle(body: Body, producer: MlirOp, slices: Sequence[MlirOp]) -> str:
    if len(body.editor.ops) > _MOST_OPERATIONS:
        return f"its function has more than {_MOST_OPERATIONS:,} operations"
    if other := next((user for user in readers(body, producer) if user not in slices), None):
        return f"{other.name} on line {other.line} needs all of its result"
    if not all(map(body.is_transparent_up_from, slices)):
        return "a slice of it lies in a region that may not see its operands"
    for op in producer.descendants():
        effects = effects_of(op)
        uses_memory = any(value.type.is_buffer for value in op.operands)
        if uses_memory or effects.may_stop or effects is CALLS or not effects.changes_nothing(op):
            return f"its {op.name} would run at another time"
    for op in slices:
        if op.name == EXTRACT and box_of(body, op) is None:
            return f"the slice on line {op.line} has steps, or drops a dim"
    if (structured := Structured.of(producer)) is not None:
        loops = structured.maps[-1].dim_positions
        if None in loops or len(set(loops)) < len(loops):
            return "a subscript of its result is not a loop of its own"
        if any(
            at not in {p for m in structured.maps for p in m.dim_positions}
            for at in range(len(structured.maps[0].dims))
        ):
            return "its operands do not give the size of each loop"
        if not spells_its_regions(producer) and any(structured.own_indices()):
            return "it reads its own indices, which only linalg.generic can shift"
    return ""


def _sink(body: Body, producer: MlirOp, user: MlirOp) -> None:
    editor, places = body.editor, body.editor.places
    taken = names_between(editor, places.extent(producer).past, places.start(user))
    copy = editor.new(producer.results[0].type.text, producer.results[0].name)
    text = copy_of(editor, spare_draft(editor, producer), taken)
    editor.insert(user, [Line(text, [copy], is_pure=False)])
    editor.draft(user).set_operand(0, copy)


def _pad_part(
    emitter: Emitter, op: MlirOp, offsets: Sequence[Expr], sizes: Sequence[Expr], type: str
) -> Ssa:
    body, editor, block = emitter.body, emitter.editor, op.regions[0][0]
    source, starts, counts, low, high = editor.operands(op)[0], [], [], [], []
    parts = offsets, sizes, pad_widths(body, op)[0], slicing.shape_of(emitter, source)
    for offset, size, before, whole in zip(*parts, strict=True):
        start, end = (_clamped(emitter, offset - before + more, whole) for more in (ZERO, size))
        starts.append(start)
        counts.append(end - start)
        # A tile of padding alone keeps an element at its high end: MLIR lowers a pad to an
        # insert_slice, and refuses an offset past the last element even for an empty one.
        low.append(_clamped(emitter, before - offset, _clamped(emitter, size - 1, size)))
        high.append(size - low[-1] - counts[-1])
    part = slicing.sliced(emitter, source, starts, counts, f"{op.operands[0].name}_tile")
    inner = Emitter(body, op, is_nested=True)
    indices = [editor.new("index", value.name) for value in block.arguments]
    given = {
        value: inner.affine(index.variable + offset)
        for value, index, offset in zip(block.arguments, indices, offsets, strict=True)
        if value in editor.users
    }
    text, (filling,) = copy_of_block(editor, block, given, ())
    lines = [f"{line.results[0]} = {line.text}" for line in inner.lines]
    text = "\n".join(filter(None, [*lines, text]))
    return slicing.padded(emitter, part, (low, high), type, filling, "%tile", (indices, text))


def _clamped(emitter: Emitter, e: Expr, most: Expr) -> Expr:
    """`e`, but no less than 0 and no more than `most`, which is not negative."""
    if emitter.is_nonnegative(-e):
        return ZERO
    e = e if emitter.is_nonnegative(e) else maximum(e, 0)
    return e if emitter.is_nonnegative(most - e) else minimum(e, most)


def _pack_part(
    emitter: Emitter, packed: Packed, offsets: list[Expr], sizes: list[Expr]
) -> tuple[Ssa, int]:
    holds, rank = emitter.body.holds, packed.rank
    if not packed.is_pack:
        # An empty slice may start anywhere, but the tile around its start has elements.
        parts = zip(offsets, sizes, slicing.shape_of(emitter, packed.destination), strict=True)
        offsets = [
            offset if emitter.is_nonnegative(size - 1) else _clamped(emitter, offset, whole)
            for offset, size, whole in parts
        ]
    box: list[tuple[Expr, Expr] | None] = list(zip(offsets[:rank], sizes[:rank], strict=True))
    is_filled = all(emitter.is_nonnegative(size - 1) for size in sizes[:rank])
    aligned = [
        holds(
            emitter.op,
            eq(emitter.meaning(offset) % maximum(emitter.meaning(packed.tile_of(dim)), 1), 0),
        )
        for dim, offset in enumerate(offsets[:rank])
    ]
    part = PackTile(emitter, packed, box)
    result = part.computed(packed.destination, is_filled, aligned)
    pairs = zip(sizes[rank:], part.sizes[rank:], strict=True)
    if not all(emitter.is_nonnegative(size - tile) for size, tile in pairs):
        result = slicing.sliced(emitter, result, [ZERO] * rank + offsets[rank:], sizes, "%cut")
    return result, len(part.head)


def _cut(body: Body, producer: MlirOp, user: MlirOp) -> None:
    """The producer stands just before its one slice, and becomes that slice."""
    editor, emitter, box = body.editor, Emitter(body, producer, is_nested=True), box_of(body, user)
    assert box is not None
    type = user.results[0].type.text
    if (packed := Packed.of(editor, producer)) is not None:
        result, count = _pack_part(emitter, packed, *box)
    elif (structured := Structured.of(producer)) is not None:
        Tiler(emitter, structured, plan_part(emitter, structured, *box)).restate(
            editor.operands(producer)
        )
        result, count = editor.draft(producer).results[0], len(emitter.lines)
    else:
        result, count = _pad_part(emitter, producer, *box, type), 0
        editor.erase(producer)
    result = slicing.as_type(emitter, result, type)
    editor.insert(producer, emitter.lines[:count])
    editor.insert(user, emitter.lines[count:])
    editor.succeed(user.results[0], result)
    editor.erase(user)


def _is_producer(op: MlirOp) -> bool:
    is_known = op.name == PAD or op.name.startswith("linalg.")
    return is_known and len(op.results) == 1 and op.results[0].type.template is not None


def _change(body: Body, op: MlirOp) -> None:
    editor, users = body.editor, readers(body, op)
    if not body.is_reached(op) or body.lies_in_changed(op) or body.has_changes(op):
        return
    if any(map(body.has_changes, editor.users.get(op.results[0], ()))):
        return
    if op.name != PAD and not (Packed.of(editor, op) or Structured.of(op)):
        return
    slices = [user for user in users if _is_tile(body, op, user)]
    if len(users) == 1 and users[0].name == "scf.for":
        if why := _obstacle(body, op, users) or start_tiles_within(body, op, users[0]):
            body.note(op, why)
    elif not slices:
        return
    elif why := _obstacle(body, op, slices):
        body.note(op, why)
    else:
        measure_elsewhere(body, op)
        assert op.parent is not None
        ops = next(block.ops for block in blocks_of(op.parent) if op in block.ops)
        if slices == [ops[ops.index(op) + 1]]:
            _cut(body, op, slices[0])
            return
        for user in slices:
            _sink(body, op, user)
        editor.erase(op)


def fuse(body: Body) -> None:
    body.visit(_is_producer, _change)
    if not (body.editor.drafts or body.editor.erased):
        fuse_loops(body)
