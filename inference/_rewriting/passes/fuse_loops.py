"""Joins two `for` loops that follow one another, where that is proved to keep what they do."""

from __future__ import annotations

from affine import all_of, eq
from inference._frontends.mlir.front import effects_of
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.effects import CALLS
from inference._ir.operations import blocks_of
from inference._memory.aliasing import overlap_text
from inference._queries.loops.fusion import fusion_obstacle
from inference._rewriting.body import Body
from inference._rewriting.editing import loop_forms
from inference._rewriting.editing.copying import copy_of_block, names_between, outer_values
from inference._rewriting.editing.loop_forms import FOR_LOOPS, inits_of
from inference._rewriting.editing.places import written_in
from inference._rewriting.editing.values import Line, listed


def _is_quiet(op: MlirOp) -> bool:
    """Whether a loop may be moved past it. A new buffer is one that the loop cannot have used."""
    effects = effects_of(op)
    reads_memory = any(value.type.is_buffer for value in effects.read_by(op))
    is_plain = effects.changes_nothing(op) and not (effects.may_stop or effects is CALLS)
    return is_plain and not (reads_memory or op.regions)


def _previous(op: MlirOp) -> tuple[MlirOp, list[MlirOp]] | None:
    """The loop before this one, and the operations between them."""
    assert op.parent is not None
    ops = next(written_in(block) for block in blocks_of(op.parent) if op in block.ops)
    start = end = ops.index(op)
    while start > 0 and _is_quiet(ops[start - 1]):
        start -= 1
    return (ops[start - 1], ops[start:end]) if start and ops[start - 1].name in FOR_LOOPS else None


def _obstacle(body: Body, first: MlirOp, between: list[MlirOp], second: MlirOp) -> str:
    a, b = body.loop_of(first), body.loop_of(second)
    one, other = body.run_of(first), body.run_of(second)
    if a is None or b is None or one is None or other is None:
        return "no formula was found for the iterations of both"
    kinds = {(op.name, op.regions[0][0].arguments[0].type.text) for op in (first, second)}
    if len(kinds) > 1 or first.attribute("unsignedCmp") or second.attribute("unsignedCmp"):
        return "they are not the same kind of loop"
    ends = zip((a.lower, a.upper, a.step), (b.lower, b.upper, b.step), strict=True)
    if not body.holds(second, all_of(eq(*pair) for pair in ends)):
        return "their ranges are not proved to be the same"
    if used := next((v for v in outer_values([*between, second]) if v in first.results), None):
        return f"its result {used.name} is needed before the second ends"
    if stop := body.stopping(first) or body.stopping(second):
        return f"{stop.name} on line {stop.line} may stop the run, which shows the order"
    marks = [
        name for op in (first, second) for name in op.attribute_names() if not op.is_inherent(name)
    ]
    if set(marks) - {"operandSegmentSizes"}:
        return f"one has the attribute `{marks[0]}`, which may not suit the other"
    assert one.body is not None and other.body is not None
    touches = [body.loop_finder.touches.get(run, ()) for run in (one.body, other.body)]
    why, needs_apart = fusion_obstacle((one, other), touches, body.shared_arguments)
    if not why and needs_apart and body.given.may_alias:
        return f"that is legal if {overlap_text(sorted(needs_apart))}; --no-alias says so"
    return why


def _join(body: Body, first: MlirOp, second: MlirOp) -> None:
    """The body of the first goes to the start of the second's."""
    editor, (block,), (other,) = body.editor, first.regions[0], second.regions[0]
    carried = [editor.new(value.type.text, value.name) for value in block.arguments[1:]]
    given = dict(zip(block.arguments, [editor.value(other.arguments[0]), *carried], strict=True))
    taken = names_between(editor, *(editor.places.extent(op).past for op in (first, second)))
    text, passed = copy_of_block(editor, block, given, taken)
    editor.before[written_in(other)[0]][:0] = [Line(text, is_pure=False)] if text else []
    editor.draft(second)
    if carried:
        names = [*carried, *(value.name for value in other.arguments[1:])]
        inits = inits_of(editor, first) + inits_of(editor, second)
        old = first.results + second.results
        results = [editor.new(value.type.text, value.name) for value in old]
        loop_forms.set_carried(editor, second, list(zip(names, inits, strict=True)), results)
        values = listed([*passed, *map(editor.value, other.passes)])
        types = listed(editor.aliases.spelled(value.type) for value in results)
        loop_forms.set_end(
            editor, other, f"{second.name.replace('for', 'yield')} {values} : {types}"
        )
        for value, new in zip(old, results, strict=True):
            editor.succeed(value, new)
    editor.erase(first)


def _change(body: Body, op: MlirOp) -> None:
    found = _previous(op)
    if found is None or not body.is_reached(op) or body.lies_in_changed(op):
        return
    first, between = found
    if body.has_changes(first) or body.refusal(first) or len(op.regions[0][0].ops) == 1:
        return
    if why := _obstacle(body, first, between, op):
        body.note(op, f"it is not joined with the loop before it: {why}")
    else:
        _join(body, first, op)


def fuse_loops(body: Body) -> None:
    body.visit(lambda op: op.name in FOR_LOOPS, _change)
