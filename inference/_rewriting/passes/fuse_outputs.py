"""Moves the first value of a tiled output into its loops, so that its producer can follow.

A nest that starts from `%z` and updates one tile an iteration could as well start from any tensor
of that shape, and take each tile from `%z` when it gets there. That holds if the tiles cover the
tensor once, and an iteration touches no other tile. The slice of `%z` is then fused like any other.
"""

from __future__ import annotations

from typing import NamedTuple

from affine import Expr, eq, minimum
from inference._frontends.mlir.decoding import SLICE
from inference._frontends.mlir.front import effects_of
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.operations import Value
from inference._rewriting.body import Body
from inference._rewriting.editing.affine_forms import listed_terms, term
from inference._rewriting.editing.editor import terminator
from inference._rewriting.editing.places import written_in
from inference._rewriting.editing.type_text import sizes_of
from inference._rewriting.editing.values import Ssa
from inference._rewriting.emitting import slicing
from inference._rewriting.emitting.emitter import Emitter
from inference._types.formulas import ZERO
from inference._values.known import Shaped

EXTRACT, INSERT = "tensor.extract_slice", "tensor.insert_slice"


def box_of(body: Body, op: MlirOp) -> tuple[list[Expr], list[Expr]] | None:
    """The offsets and sizes of a slice, as local formulas. None if it has steps or drops a dim."""
    operands = iter(body.editor.operands(op)[1 + (op.name == INSERT) :])
    offsets, sizes, steps = listed_terms(op, SLICE.split(), operands)
    part = op.operands[0] if op.name == INSERT else op.results[0]
    is_plain = all(step == 1 for step in steps) and len(sizes_of(part.type.text) or ()) == len(
        sizes
    )
    return (offsets, sizes) if is_plain else None


class _Level(NamedTuple):
    loop: MlirOp
    at: int  # the place of the tensor among its carried values

    @property
    def argument(self) -> Value:
        return self.loop.regions[0][0].arguments[self.at + 1]


def _places(op: MlirOp, value: Value) -> list[int]:
    return [at for at, each in enumerate(op.operands) if each is value]


def _nest(body: Body, loop: MlirOp, value: Value) -> tuple[list[_Level], MlirOp] | None:
    """The loops that hand the tensor down, and the one slice that the innermost takes and puts
    back. None if they do anything else with it."""
    levels: list[_Level] = []
    while loop.name == "scf.for" and len(places := _places(loop, value)) == 1:
        at = places[0] - 3
        if levels and not _is_yielded(body, levels[-1], loop, at):
            return None
        levels.append(_Level(loop, at))
        value = levels[-1].argument
        users = [u for u in body.editor.users.get(value, ()) if u.name != "tensor.dim"]
        if [user.name for user in users] == [EXTRACT, INSERT]:
            take, put = users
            is_same = box_of(body, take) is not None and box_of(body, take) == box_of(body, put)
            is_back = (
                take.parent is loop
                and put.operands[1] is value
                and _is_yielded(body, levels[-1], put, 0)
            )
            return (levels, take) if is_same and is_back else None
        if len(users) != 1:
            return None
        (loop,) = users
    return None


def _is_yielded(body: Body, level: _Level, op: MlirOp, at: int) -> bool:
    """Whether a result of the operation is the tensor for the next iteration, and nothing else."""
    end = terminator(level.loop.regions[0][0])
    return (
        body.editor.users.get(op.results[at]) == [end] and end.operands[level.at] is op.results[at]
    )


def _tiled_dim(body: Body, level: _Level, take: MlirOp, shape: tuple[Expr, ...]) -> int | None:
    """The dim that the loop covers with the tiles of the slice, if there is one."""
    loop, box, meaning = body.loop_of(level.loop), box_of(body, take), Emitter(body, take).meaning
    if loop is None or box is None:
        return None
    for dim, (offset, size) in enumerate(zip(*box, strict=True)):
        covers = eq(loop.lower, 0) & eq(loop.upper, shape[dim])
        is_tile = eq(meaning(offset), loop.var) & eq(
            meaning(size), minimum(loop.step, loop.upper - loop.var)
        )
        if body.holds(level.loop, covers) and body.holds(take, is_tile):
            return dim
    return None


def _as_index(emitter: Emitter, value: Ssa) -> Expr:
    if value.type == "index" or value.literal is not None:
        return term(value)
    cast = emitter.define(f"arith.index_cast {value} : {value.type} to index")
    cast.known = value.known
    return cast.variable


def start_tiles_within(body: Body, producer: MlirOp, loop: MlirOp) -> str:
    """Gives the reason if it does nothing."""
    editor, (result,) = body.editor, producer.results
    found, known = _nest(body, loop, result), body.known(result)
    outputs = effects_of(producer).written_by(producer)
    if found is None or not isinstance(known, Shaped) or not outputs:
        return "the loop that starts from its result does more than update one tile at a time"
    (levels, take), dims = found, list[int]()
    for level in levels:
        if (dim := _tiled_dim(body, level, take, known.type.shape)) is None or dim in dims:
            break
        dims.append(dim)
    if not dims:
        return "its result starts a loop that is not proved to visit each tile of it once"
    if any(level.loop.attribute("unsignedCmp") for level in levels[: len(dims)]):
        return "its result starts a loop with an unsigned counter"
    last = levels[len(dims) - 1]
    emitter = Emitter(body, written_in(last.loop.regions[0][0])[0], is_nested=True)
    init = editor.value(outputs[0])
    sizes = slicing.shape_of(emitter, init)
    offsets = [ZERO] * len(sizes)
    for dim, level in zip(dims, levels, strict=False):
        values = editor.value(level.loop.regions[0][0].arguments[0]), *editor.operands(level.loop)
        counter, _, end, step = (_as_index(emitter, value) for value in values[:4])
        offsets[dim], sizes[dim] = counter, minimum(step, end - counter)
    box, meaning = box_of(body, take), emitter.meaning
    is_whole = box is not None and all(
        body.holds(take, eq(meaning(a), meaning(b)))
        for a, b in zip(box[0] + box[1], offsets + sizes, strict=True)
    )
    editor.draft(loop).set_operand(levels[0].at + 3, init)
    if last is levels[-1] and is_whole:
        editor.draft(take).set_operand(0, editor.value(result))
        return ""
    part = slicing.sliced(emitter, editor.value(result), offsets, sizes, f"{result.name}_tile")
    started = slicing.inserted(emitter, part, editor.value(last.argument), offsets, sizes)
    for user in editor.users.get(last.argument, ()):
        if user.name != "tensor.dim":
            editor.draft(user).set_operand(_places(user, last.argument)[0], started)
    emitter.insert()
    return ""
