"""The little of MLIR's syntax that every operation shares: names, brackets, lists and strings.

All but `masked` take a masked text, in which no string or comment can be mistaken for code.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from inference._frontends.mlir.reading.bindings import MlirOp

NAME = r"%[\w$.-]+"
TextRange = tuple[int, int]

_QUIET = re.compile(r'"(?:[^"\\\n]++|\\.)*+"|//[^\n]*')
_BRACKETS = re.compile(r"[(){}\[\]]")
_MARKS = re.compile(r"->|[<>(){}\[\],]")


class UneditableError(Exception):
    """A change to an operation was begun, and cannot be finished."""

    def __init__(
        self, op: MlirOp, why: str = "it is spelled in a way that cannot be edited"
    ) -> None:
        self.op, self.why = op, why


def _mask(match: re.Match[str]) -> str:
    size = match.end() - match.start()
    return f'"{"_" * (size - 2)}"' if match.string[match.start()] == '"' else " " * size


def masked(text: str) -> str:
    """The text with its comments and the contents of its strings blanked, place for place."""
    return _QUIET.sub(_mask, text) if '"' in text or "//" in text else text


def closing(mask: str, opening: int) -> int:
    """The place just past the bracket that matches the one at `opening`, or the end."""
    if mask[opening] == "<":
        return next((end for mark, _, end in marks(mask, opening + 1) if mark == ">"), len(mask))
    depth = 0
    for token in _BRACKETS.finditer(mask, opening):
        depth += 1 if token[0] in "({[" else -1
        if depth == 0:
            return token.end()
    return len(mask)


def marks(mask: str, at: int = 0) -> Iterator[tuple[str, int, int]]:
    """Each comma, arrow, closing bracket and whole group at this level, with its start and end."""
    while token := _MARKS.search(mask, at):
        at = closing(mask, token.start()) if token[0] in "<({[" else token.end()
        yield token[0], token.start(), at


def groups(mask: str, bracket: str, at: int = 0) -> list[TextRange]:
    """The groups at this level that open with the bracket."""
    return [(start, end) for mark, start, end in marks(mask, at) if mark == bracket]


def end_of_item(mask: str, at: int) -> int:
    """Where the item of a list that starts here ends."""
    end = next((start for mark, start, _ in marks(mask, at) if mark in ",>)}]"), len(mask))
    return trimmed(mask, end)


def items(mask: str, group: TextRange) -> list[TextRange]:
    """The items of a list in brackets, without the space around them."""
    found, at = [], skipped(mask, group[0] + 1)
    while at < group[1] - 1:
        end = max(end_of_item(mask, at), at)
        found.append((at, end))
        at = skipped(mask, skipped(mask, end) + 1)
    return found


def skipped(mask: str, at: int) -> int:
    while at < len(mask) and mask[at].isspace():
        at += 1
    return at


def trimmed(mask: str, end: int) -> int:
    while end > 0 and mask[end - 1].isspace():
        end -= 1
    return end
