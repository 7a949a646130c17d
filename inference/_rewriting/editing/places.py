"""Where each operation stands in the text. MLIR gives only the place of its name."""

from __future__ import annotations

import difflib
import functools
import itertools
import re
from typing import NamedTuple

from inference._frontends.mlir.reading.bindings import MlirOp
from inference._frontends.mlir.reading.source import Part
from inference._frontends.mlir.reading.upgrades import without_noise
from inference._ir.operations import Block
from inference._rewriting.editing.syntax import NAME, TextRange, closing, masked, trimmed

_RESULTS = re.compile(rf"{NAME}(?:\s*:\s*\d+)?(?:\s*,\s*{NAME}(?:\s*:\s*\d+)?)*\s*=\s*\Z")
_LOOKBACK_PER_RESULT = 200
_BRACE = re.compile(r"[{}]")
_BETWEEN_FUNCTIONS = re.compile(r"^[ \t]*(?:[#!][\w$.-]+\s*=|\{-#)", re.M)


class Extent(NamedTuple):
    """`start`, `name`, `end` and `past` follow one another. A location lies between the last two.

    `bodies` has, for each region that spells out operations, where those lie, in text order.
    """

    start: int
    name: int
    end: int
    past: int
    bodies: dict[int, TextRange]


def _same_place(parsed: str, written: str, column: int) -> int:
    """The column of a line as written, from that of the line as it was respelled for MLIR."""
    if written.startswith(parsed[:column]):
        return column
    blocks = difflib.SequenceMatcher(None, parsed, written, autojunk=False).get_matching_blocks()
    at, there, _ = next(
        block for block in blocks if column < block.a + block.size or not block.size
    )
    return there - max(at - column, 0) + max(column - at, 0)


class Places:
    def __init__(self, part: Part) -> None:
        self.part, self.text, self.mask = part, part.text, masked(part.text)
        self._extents: dict[MlirOp, Extent] = {}
        self._starts: dict[MlirOp, TextRange] = {}
        self._following: dict[MlirOp, tuple[MlirOp | None, bool]] = {}

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    @functools.cached_property
    def _respelled(self) -> tuple[list[str], list[str]] | None:
        written = without_noise(self.text)
        if written == self.part.parsed and written.isascii():
            return None
        return self.part.parsed.split("\n"), written.split("\n")

    def _start(self, op: MlirOp) -> TextRange:
        """Where its results start, and where its name does."""
        if op not in self._starts:
            line, column = op.line - self.part.first_line, op.column - 1
            if self._respelled is not None:
                parsed, written = (lines[line] for lines in self._respelled)
                # MLIR counts columns in bytes.
                column = _same_place(parsed, written, len(parsed.encode()[:column].decode()))
            name = self._line_starts[line] + column
            self._starts[op] = self._results_before(name, line, len(op.results)), name
        return self._starts[op]

    def _results_before(self, name: int, line: int, count: int) -> int:
        if not count:
            return name
        least = max(name - _LOOKBACK_PER_RESULT * count, 0)
        if count == 1 and (
            found := _RESULTS.search(self.mask, max(least, self._line_starts[line]), name)
        ):
            return found.start()
        found = _RESULTS.search(self.mask, least, name)
        return found.start() if found else name

    def start(self, op: MlirOp) -> int:
        return self._start(op)[0]

    def is_generic(self, op: MlirOp) -> bool:
        return self.mask[self._start(op)[1]] == '"'

    def written_name(self, op: MlirOp) -> str:
        """An older MLIR may have another name for the operation."""
        found = re.compile(r'"?([\w$.]+)').match(self.text, self._start(op)[1])
        return found[1] if found else op.name

    def indentation(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip())]

    def extent(self, op: MlirOp) -> Extent:
        if op not in self._extents:
            start, name = self._start(op)
            bodies = {}
            for at, region in enumerate(op.regions):
                if ops := [each for block in region for each in written_in(block)]:
                    bodies[at] = trimmed(self.mask, self.start(ops[0])), self.extent(ops[-1]).past
            # `scf.index_switch` writes its first region last.
            bodies = dict(sorted(bodies.items(), key=lambda item: item[1]))
            past = trimmed(self.mask, self._bound(op, name, bodies))
            at = self.mask.rfind("loc(", max([name, *(end for _, end in bodies.values())]), past)
            is_located = (
                at > 0 and self.mask[at - 1].isspace() and closing(self.mask, at + 3) == past
            )
            end = trimmed(self.mask, at) if is_located else past
            self._extents[op] = Extent(start, name, end, past, bodies)
        return self._extents[op]

    def _bound(self, op: MlirOp, name: int, bodies: dict[int, TextRange]) -> int:
        """Where the next thing after the operation starts."""
        following, is_labelled = self._next(op)
        at = max([name, *(end for _, end in bodies.values())])
        if following is None:
            depth, bound = int(bool(bodies)), len(self.mask)
            for brace in _BRACE.finditer(self.mask, at):
                depth += 1 if brace[0] == "{" else -1
                if depth < 0:
                    bound = brace.start()
                    break
        else:
            bound = self.start(following)
            bound = self.mask.rfind("^", at, bound) if is_labelled else bound
        is_outermost = op.parent is not None and op.parent.parent is None
        alias = _BETWEEN_FUNCTIONS.search(self.mask, at, bound) if is_outermost else None
        return alias.start() if alias else bound

    def _next(self, op: MlirOp) -> tuple[MlirOp | None, bool]:
        """The next operation that is spelled out in its region, and whether that starts a block."""
        if op not in self._following and op.parent is not None:
            for region in op.parent.regions:
                ops = [(each, block) for block in region for each in written_in(block)]
                for (first, here), (second, there) in itertools.pairwise([*ops, (None, None)]):
                    assert first is not None
                    self._following[first] = second, there is not here
        return self._following.get(op, (None, False))


def is_written(op: MlirOp) -> bool:
    """An operation that its parent's syntax only implies has the parent's place, or none."""
    parent = op.parent
    if parent is None or parent.parent is None:
        return True
    if parent.name == "stablehlo.reduce":  # its short form puts all of its body in one place
        first, *others = parent.inner()
        if others and (first.line, first.column) == (others[-1].line, others[-1].column):
            return False
    return (op.line, op.column) > (parent.line, parent.column)


def written_in(block: Block) -> list[MlirOp]:
    return [op for op in block.ops if isinstance(op, MlirOp) and is_written(op)]
