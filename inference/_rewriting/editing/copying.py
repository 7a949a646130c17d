"""The text of operations as they were written, to be put in another place.

Each value from outside becomes a reference, so the copy follows whatever becomes of that value.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.operations import Block, Value, blocks_of
from inference._rewriting.editing.draft import Draft, with_references
from inference._rewriting.editing.editor import Editor, terminator, within
from inference._rewriting.editing.places import written_in
from inference._rewriting.editing.syntax import NAME, masked
from inference._rewriting.editing.values import Ssa, listed

_NAME = re.compile(NAME)


def outer_values(ops: Sequence[MlirOp]) -> list[Value]:
    """The values that the operations use, and do not define."""
    every = [each for op in ops for each in (op, *within(op))]
    own: set[Value] = {value for op in every for value in op.results}
    own.update(value for op in every for block in blocks_of(op) for value in block.arguments)
    return list(dict.fromkeys(v for op in every for v in op.operands if v not in own))


def names_between(editor: Editor, start: int, end: int) -> set[str]:
    return set(_NAME.findall(editor.places.mask, start, end))


def spare_draft(editor: Editor, op: MlirOp) -> Draft:
    """One whose changes do nothing to the operation itself."""
    results = [editor.original(value) for value in op.results]
    return Draft(op, editor.places, editor.aliases, list(map(editor.value, op.operands)), results)


def _renamed(editor: Editor, text: str, taken: Collection[str]) -> str:
    new: dict[str, Ssa] = {}
    parts, done = [], 0
    for found in _NAME.finditer(masked(text)):
        if found[0] in taken:
            if found[0] not in new:
                new[found[0]] = editor.new("", found[0])
            parts += [text[done : found.start()], str(new[found[0]])]
            done = found.end()
    return "".join([*parts, text[done:]])


def _unindented(editor: Editor, text: str, at: int) -> str:
    return text.replace("\n" + editor.places.indentation(at), "\n")


def copy_of(editor: Editor, draft: Draft, taken: Collection[str] = ()) -> str:
    """An operation without its results. Its inner values avoid the names that are `taken`."""
    places, extent = editor.places, editor.places.extent(draft.op)
    outer = {value.name: editor.value(value) for value in outer_values([draft.op])}
    bodies = [with_references(places, span, outer) for span in extent.bodies.values()]
    text = "".join(a + b for a, b in zip(draft.pieces, [*bodies, ""], strict=True))
    return _unindented(editor, _renamed(editor, text, taken), extent.start)


def copy_of_block(
    editor: Editor, block: Block, given: Mapping[Value, Ssa], taken: Collection[str]
) -> tuple[str, list[str]]:
    """The operations of a block but for its last, and the names of what that passes on.

    `given` has a value for each of its arguments.
    """
    places, last = editor.places, terminator(block)
    ops = [op for op in written_in(block) if op is not last]
    outer = {v.name: given.get(v) or editor.value(v) for v in outer_values([*ops, last])}
    passed = listed(outer.get(value.name, value.name) for value in block.passes)
    text = ""
    if ops and last.parent is not None:
        start = min(start for start, _ in places.extent(last.parent).bodies.values())
        end = places.extent(ops[-1]).past
        rest = re.compile(r"[ \t]*//[^\n]*").match(places.text, end)
        text = with_references(places, (start, rest.end() if rest else end), outer)
        text = _unindented(editor, text, places.start(ops[0])).strip()
    text, _, passed = _renamed(editor, f"{text}\n{passed}", taken).rpartition("\n")
    return text, passed.split(", ") if passed else []


def types_of(editor: Editor, values: Iterable[Ssa]) -> str:
    return listed(editor.aliases.spelled(value.type) for value in values)
