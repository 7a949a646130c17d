"""One operation's own text, while it is being changed. It may be in its custom or generic form."""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Mapping, Sequence

from inference._frontends.mlir.reading.bindings import MlirOp
from inference._rewriting.editing.places import Places
from inference._rewriting.editing.syntax import (
    NAME,
    TextRange,
    UneditableError,
    end_of_item,
    groups,
    items,
    masked,
)
from inference._rewriting.editing.type_text import Aliases, sizes_of, with_sizes
from inference._rewriting.editing.values import Ssa, listed

_USE = re.compile(rf"({NAME})(?:\s*#(\d+))?")
_SEGMENTS = "operandSegmentSizes"
_LABEL = re.compile(r"\^[\w$.-]+\s*\(")


def _key(name: str) -> str:
    return name.removesuffix("#0")


def with_references(places: Places, span: TextRange, values: Mapping[str, Ssa]) -> str:
    """A part of the text, with a reference for each use of a value that has one of these names."""
    named, (start, end), parts = {_key(name): each for name, each in values.items()}, span, []
    for use in _USE.finditer(places.mask, start, end):
        if value := named.get(_key(f"{use[1]}#{use[2] or 0}")):
            parts += [places.text[start : use.start()], str(value)]
            start = use.end()
    return "".join([*parts, places.text[start:end]])


class Draft:
    """`pieces` is the text around its regions' operations, with a reference for each operand."""

    def __init__(
        self, op: MlirOp, places: Places, aliases: Aliases, operands: list[Ssa], results: list[Ssa]
    ) -> None:
        self.op, self.operands, self.results, self._aliases = op, operands, results, aliases
        extent = places.extent(op)
        cuts = [extent.name, *(at for body in extent.bodies.values() for at in body), extent.end]
        self.spans = list(zip(cuts[::2], cuts[1::2], strict=True))
        self.is_generic = places.is_generic(op)
        self._segments = list(op.attribute(_SEGMENTS) or ())
        named = {old.name: new for old, new in zip(op.operands, operands, strict=True)}
        self.pieces = [with_references(places, span, named) for span in self.spans]

    @property
    def head(self) -> str:
        """The first piece, masked."""
        return masked(self.pieces[0])

    @property
    def carried(self) -> list[Ssa]:
        """The operands of a loop from which its results start."""
        return self.operands[len(self.operands) - len(self.results) :]

    def put(self, span: TextRange, text: str, piece: int = 0) -> None:
        old = self.pieces[piece]
        self.pieces[piece] = old[: span[0]] + text + old[span[1] :]

    def find(self, pattern: str) -> re.Match[str]:
        found = re.search(pattern, self.head)
        if found is None:
            raise UneditableError(self.op)
        return found

    def group(self, bracket: str, count: int = 0, at: int = 0) -> TextRange:
        found = groups(self.head, bracket, at)
        if count >= len(found):
            raise UneditableError(self.op)
        return found[count]

    def _use(self, at: int) -> TextRange:
        """Where an operand stands, in an operation that lists its operands in order."""
        value = self.operands[at]
        uses = list(re.finditer(str(value), self.pieces[0]))
        if len(uses) != self.operands.count(value):
            raise UneditableError(self.op)
        return uses[self.operands[:at].count(value)].span()

    def set_operand(self, at: int, value: Ssa) -> None:
        if self.operands[at] is not value:
            self.put(self._use(at), str(value))
            self.operands[at] = value

    def set_shaped_operand(self, at: int, value: Ssa) -> None:
        """`at` counts the operands that it was read with, of which indices may since have gone."""
        count = sum(sizes_of(each.type.text) is not None for each in self.op.operands[:at])
        places = [k for k, each in enumerate(self.operands) if sizes_of(each.type) is not None]
        self.set_operand(places[count], value)

    def append_operands(self, values: Sequence[Ssa]) -> None:
        """To a call, which has some already."""
        if self.is_generic:
            self.set_generic([*self.operands, *values])
            return
        for count, things in ((1, [value.type for value in values]), (0, values)):
            end = self.group("(", count)[1] - 1
            self.put((end, end), f", {listed(things)}")
        self.operands += values

    def drop_operand(self, at: int, literal: int | None = None) -> None:
        """In the custom form, a literal may take its place."""
        start, end = self._use(at)
        if literal is None or self.is_generic:
            head = self.head
            if after := re.compile(r"\s*,\s*").match(head, end):
                end = after.end()
            else:
                start = len(re.sub(r"\s*,?\s*\Z", "", head[:start]))
        self.put((start, end), "" if literal is None or self.is_generic else str(literal))
        del self.operands[at]
        if self.is_generic and self._segments:
            self._segments[bisect.bisect(list(itertools.accumulate(self._segments)), at)] -= 1
            self.set_attribute(_SEGMENTS, f"array<i32: {listed(self._segments)}>")

    def attribute_span(self, name: str) -> tuple[TextRange, int] | None:
        """Where the value of an attribute stands, and in which piece."""
        for piece, mask in enumerate(map(masked, self.pieces)):
            if found := re.search(rf"(?<![\w.%$-]){name}\s*=\s*", mask):
                return (found.end(), end_of_item(mask, found.end())), piece
        return None

    def set_attribute(self, name: str, text: str) -> None:
        found = self.attribute_span(name)
        if found is None:
            raise UneditableError(self.op)
        self.put(found[0], text, found[1])

    def set_item(self, name: str, at: int, text: str) -> None:
        """In an attribute that is a list."""
        found = self.attribute_span(name)
        if found is None or self.pieces[found[1]][found[0][0]] != "[":
            raise UneditableError(self.op)
        self.put(items(masked(self.pieces[found[1]]), found[0])[at], text, found[1])

    def mark_first_argument(self, name: str, text: str) -> None:
        """Gives the first argument of a function an attribute of our own, or a new value for it."""
        entry = f"{name} = {text}"
        if self.attribute_span(re.escape(name)) is not None:
            self.set_attribute(re.escape(name), text)
        elif not self.is_generic:
            self._add_entry(items(self.head, self.group("("))[0], entry, 0)
        elif found := self.attribute_span("arg_attrs"):
            self._add_entry(items(masked(self.pieces[found[1]]), found[0])[0], entry, found[1])
        else:
            others = ", {}" * (len(self.op.regions[0][0].arguments) - 1)
            at = self.find(r"\bfunction_type\b").start()
            self.put((at, at), f"arg_attrs = [{{{entry}}}{others}], ")

    def _add_entry(self, item: TextRange, entry: str, piece: int) -> None:
        """To the dictionary of an item, which gets one if it has none."""
        start, mask = item[0], masked(self.pieces[piece])[slice(*item)]
        if found := groups(mask, "{"):
            at, end = found[0][0] + 1, found[0][1] - 1
            new = f"{entry}, " if mask[at:end].strip() else entry
        else:
            located = re.search(r"\sloc\(", mask)
            at, new = located.start() if located else len(mask), f" {{{entry}}}"
        self.put((start + at, start + at), new, piece)

    def drop_attribute(self, name: str) -> None:
        self.set_attribute(name, "\0")
        entry = rf"\s*<?\{{\s*{name}\s*=\s*\0\s*\}}>?|{name}\s*=\s*\0\s*,\s*|,\s*{name}\s*=\s*\0"
        self.pieces = [re.sub(entry, "", piece) for piece in self.pieces]

    def rename(self, name: str) -> None:
        """Makes it another operation with the same syntax."""
        self.pieces[0] = self.pieces[0].replace(self.op.name, name, 1)

    def set_generic(self, operands: Sequence[Ssa], segments: Sequence[int] = ()) -> None:
        """Restates the operands of the generic form, and how they are grouped."""
        self.operands = list(operands)
        self.put(self.group("("), f"({listed(operands)})")
        if segments:
            self._segments = list(segments)
            self.set_attribute(_SEGMENTS, f"array<i32: {listed(segments)}>")
        self._restate_types()

    def _restate_types(self) -> None:
        inputs = [value.resolved().type for value in self.operands]
        signature = self.function_type(inputs, [value.type for value in self.results])
        mask = masked(self.pieces[-1])
        found = [start for start, _ in groups(mask, "(") if mask[:start].rstrip().endswith(":")]
        if not found:
            raise UneditableError(self.op)
        self.put((found[0], len(mask)), signature, -1)

    def function_type(self, inputs: Sequence[str], results: Sequence[str]) -> str:
        given, returned = (listed(map(self._aliases.spelled, each)) for each in (inputs, results))
        is_bare = len(results) == 1 and not returned.startswith("(")
        return f"({given}) -> {returned if is_bare else f'({returned})'}"

    def show_types(self) -> None:
        """Brings the text up to date with the types that its operands and results now have."""
        if self.is_generic:
            self._restate_types()
            return
        old = [value.type.text for value in (*self.op.operands, *self.op.results)]
        new = [value.resolved().type for value in self.operands] + [v.type for v in self.results]
        self.retype(*([text for text in each if sizes_of(text) is not None] for each in (old, new)))

    def retype(self, old: Sequence[str], new: Sequence[str]) -> None:
        """A custom form shows some of these types, in order. The others follow from those."""
        pairs = iter(zip(old, new, strict=True))
        for piece, text in enumerate(self.pieces):
            changes = []
            for start, end in self._aliases.types_in(masked(text)):
                shown = self._aliases.meaning(text[start:end])
                for before, after in pairs:
                    if before[0] == shown[0] and sizes_of(before) == sizes_of(shown):
                        if before != after:
                            changes.append(((start, end), self._respelled(shown, before, after)))
                        break
            for span, change in reversed(changes):
                self.put(span, change, piece)

    def _respelled(self, shown: str, before: str, after: str) -> str:
        sizes = sizes_of(after) or ()
        is_resized = with_sizes(before, sizes) == after
        return with_sizes(shown, sizes) if is_resized else self._aliases.spelled(after)

    def redefine(
        self, name: str, value: Ssa | None = None, type: str = "", region: int = 0
    ) -> None:
        """Changes the name of an argument of a region, or its type where that is shown."""
        mask = masked(self.pieces[region])
        found = re.search(rf"{re.escape(name)}(?![\w$.-])(\s*:\s*)?", mask)
        if found is None:
            raise UneditableError(self.op)
        if type and found[1] and _LABEL.search(mask, 0, found.start()):
            end = end_of_item(mask, found.end())
            located = re.search(r"\sloc\(", mask[found.end() : end])
            end = found.end() + located.start() if located else end
            self.put((found.end(), end), self._aliases.spelled(type), region)
        if value is not None:
            self.put((found.start(), found.start() + len(name)), str(value), region)
