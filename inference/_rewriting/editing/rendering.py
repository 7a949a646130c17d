"""Turns the changes to a function into edits of its text: drops what they left unused, names the
new values, and writes each operation that differs."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from inference._frontends.mlir.front import effects_of
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.effects import CALLS, Gives
from inference._rewriting.editing.editor import Editor, terminator
from inference._rewriting.editing.places import is_written
from inference._rewriting.editing.splice import Edit, shift
from inference._rewriting.editing.syntax import NAME, skipped
from inference._rewriting.editing.values import REFERENCE, TYPE_REFERENCE, Line, Ssa, listed

_REST_OF_LINE = re.compile(r"[ \t]*(?=\n)")


def _is_removable(op: MlirOp) -> bool:
    """Whether it does nothing but give its results, without looking into any buffer."""
    effects = effects_of(op)
    is_plain = effects.changes_nothing(op) and not (
        effects.writes is not None or effects.may_stop or effects is CALLS
    )
    uses_memory = effects.gives is Gives.NEW or any(v.type.is_buffer for v in effects.read_by(op))
    return bool(op.results) and is_plain and not uses_memory and not op.regions


def edits_of(editor: Editor) -> list[Edit]:
    lines = (*editor.before.values(), *editor.after.values())
    is_replaced = any(value.replacement for value in editor.values)
    if not (editor.drafts or editor.erased or is_replaced or any(lines)):
        return []
    _drop_unused(editor)
    return list(_Writer(editor).edits())


def _mentioned(editor: Editor, *texts: str) -> list[Ssa]:
    return [editor.values[int(n)].resolved() for text in texts for n in REFERENCE.findall(text)]


def _used_by(editor: Editor, user: MlirOp | Line) -> list[Ssa]:
    if isinstance(user, Line):
        return _mentioned(editor, user.text)
    if user in editor.drafts:
        return _mentioned(editor, *editor.drafts[user].pieces)
    return editor.operands(user)


def _drop_unused(editor: Editor) -> None:
    """What was unused from the start stays, and so does all that it uses."""
    order: list[tuple[MlirOp | Line, list[Line]]] = []
    for op in editor.ops:
        for lines in (editor.hoisted.get(op, []), editor.before.get(op, [])):
            order += [(line, lines) for line in lines]
        if not editor.is_gone(op):
            order.append((op, []))
        order += [(line, editor.after[op]) for line in editor.after.get(op, ())]
    used = [_used_by(editor, user) for user, _ in order]
    counts = Counter(itertools.chain.from_iterable(used))
    for (user, lines), operands in zip(reversed(order), reversed(used), strict=True):
        if isinstance(user, Line):
            if not user.is_pure or any(counts[value] for value in user.results):
                continue
            lines.remove(user)
        else:
            if not _is_removable(user) or any(counts[editor.original(v)] for v in user.results):
                continue
            if not any(editor.users.get(value) for value in user.results):
                continue
            editor.erased.add(user)
        counts.subtract(operands)


class _Writer:
    def __init__(self, editor: Editor) -> None:
        self._editor, self._places = editor, editor.places
        extent = self._places.extent(editor.function)
        self._taken = set(re.compile(NAME).findall(self._places.mask, extent.start, extent.past))
        self._names: dict[Ssa, str] = {}
        self._suffixes: Counter[str] = Counter()

    def _name(self, value: Ssa) -> str:
        value = value.resolved() if value.origin is None else value
        if value not in self._names:
            name = value.heir_of.name if value.heir_of else ""
            if not name or name == "%_" or ("#" in name and value.origin is None):
                name = self._fresh(value.hint)
            self._names[value] = name
        return self._names[value]

    def _fresh(self, hint: str) -> str:
        # A name that starts with a digit must be all digits.
        name = stem = re.sub(r"^%(?=\d)", "%v", hint.replace("#", "_"))
        while name in self._taken:
            name = f"{stem}_{self._suffixes[stem]}"
            self._suffixes[stem] += 1
        self._taken.add(name)
        return name

    def _named(self, text: str) -> str:
        values, spelled = self._editor.values, self._editor.aliases.spelled
        text = TYPE_REFERENCE.sub(
            lambda found: spelled(values[int(found[1])].resolved().type), text
        )
        return REFERENCE.sub(lambda found: self._name(values[int(found[1])].resolved()), text)

    def _defining(self, results: list[Ssa]) -> str:
        return f"{listed(map(self._name, results))} = " if results else ""

    def _lines(self, lines: list[Line], at: int) -> str:
        texts = [self._defining(list(line.results)) + self._named(line.text) for line in lines]
        return "\n".join(texts).replace("\n", "\n" + self._places.indentation(at))

    def edits(self) -> Iterator[Edit]:
        editor = self._editor
        if editor.function in editor.drafts:
            yield from self._changed(editor.function)
        for op in editor.ops:
            if op.parent in editor.erased or not self._is_kept_in(op):
                continue
            lines = [*editor.hoisted.get(op, ()), *editor.before.get(op, ())]
            if op in editor.erased:
                yield from self._erased(op, lines)
                continue
            if lines:
                at = self._places.start(op)
                yield Edit(at, at, self._lines([*lines, Line("")], at))
            if op in editor.inlined:
                yield from self._inlined(op)
            elif op in editor.drafts or self._is_renamed(op):
                yield from self._changed(op)
            if after := editor.after.get(op):
                extent = self._places.extent(op)
                rest = _REST_OF_LINE.match(self._places.mask, extent.past)
                at = rest.end() if rest else extent.past
                yield Edit(at, at, self._lines(after, extent.start))

    def _is_kept_in(self, op: MlirOp) -> bool:
        """Whether it lies in the part of its parent's text that is left."""
        if op.parent is None or op.parent not in self._editor.inlined:
            return True
        start, end = self._kept(op.parent)
        return start <= self._places.start(op) < end

    def _kept(self, op: MlirOp) -> tuple[int, int]:
        region = self._editor.inlined[op]
        start, end = self._places.extent(op).bodies[region]
        last = terminator(op.regions[region][0])
        if is_written(last):
            return start, self._places.start(last)
        return start, skipped(self._places.mask, end)

    def _is_renamed(self, op: MlirOp) -> bool:
        old = self._editor.old
        for value in op.operands:
            now = old[value].resolved()
            if (now.origin is not value or not now.heir_of) and self._name(now) != value.name:
                return True
        return any(value in old and old[value].heir_of is None for value in op.results)

    def _changed(self, op: MlirOp) -> Iterator[Edit]:
        draft, extent = self._editor.draft(op), self._places.extent(op)
        if any(value.origin is None or value.heir_of is None for value in draft.results):
            yield Edit(extent.start, extent.name, self._defining(draft.results))
        for (start, end), piece in zip(draft.spans, draft.pieces, strict=True):
            yield Edit(start, end, self._named(piece))

    def _erased(self, op: MlirOp, lines: list[Line]) -> Iterator[Edit]:
        extent = self._places.extent(op)
        if lines:  # the last one keeps the location
            yield Edit(extent.start, extent.end, self._lines(lines, extent.start))
        else:
            space = re.compile(r"[ \t]*").match(self._places.text, extent.past)
            yield Edit(extent.start, space.end() if space else extent.past, shift())

    def _inlined(self, op: MlirOp) -> Iterator[Edit]:
        places, extent, (start, end) = self._places, self._places.extent(op), self._kept(op)
        inner, outer = (
            places.indentation(at) for at in (skipped(places.mask, start), extent.start)
        )
        columns = max(len(inner) - len(outer), 0)
        space = re.compile(r"[ \t]*").match(places.text, start)
        yield Edit(extent.start, space.end() if space else start, shift(-columns))
        yield Edit(end, extent.past, shift(columns))
