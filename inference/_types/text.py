"""The parts of a type that stay text: its element, its encoding and its memory space."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from affine import ParseError

_Value = TypeVar("_Value")

_NESTING = re.compile(r'"(?:[^"\\]|\\.)*"|->|>=|<=|[<>()\[\]{},"]')
_CLOSERS = {"<": ">", "(": ")", "[": "]", "{": "}"}
_ELEMENT = re.compile(
    r"[su]?i[0-9]+|index|bf16|tf32|f(?:16|32|64|80|128)|f[0-9]E[0-9]M[0-9]\w*"
    r"|(?:vector|complex|memref|tuple)\s*<.*>|![\w.$-]+(?:\s*<.*>)?",
    re.S,
)
_INTEGER = re.compile(r"([0-9]{1,20})(?:\s*:\s*(\w+))?")
# An encoding that holds a map, as a sparse one does, is written for one rank.
_TIED_TO_RANK = re.compile(r"#sparse_tensor\b|->")


def read_within(read: Callable[[str], _Value], text: str, start: int, end: int) -> _Value:
    """Read a part of a text. An error gives its position in the whole."""
    try:
        return read(text[start:end])
    except ParseError as error:
        earlier_lines = text[start:end].split("\n")[: error.line - 1]
        offset = start + sum(len(line) + 1 for line in earlier_lines) + error.column - 1
        raise ParseError(error.message, text, offset) from None


def piece_end(text: str, start: int) -> int:
    """The place of the next comma or `>` that no bracket or string encloses."""
    closers: list[str] = []
    for found in _NESTING.finditer(text, start):
        token = found[0]
        if not closers and token in (",", ">"):
            if found.start() == start:
                raise ParseError(f"expected a type or an attribute before `{token}`", text, start)
            return found.start()
        if token in _CLOSERS:
            closers.append(_CLOSERS[token])
        elif token in ('"', *_CLOSERS.values()) and (not closers or closers.pop() != token):
            raise ParseError(f"this `{token}` is not matched", text, found.start())
    raise ParseError("the type is not closed by `>`", text, len(text))


@functools.lru_cache(maxsize=256)
def _is_one_piece(text: str) -> bool:
    try:
        return piece_end(f"{text}>", 0) == len(text)
    except ParseError:
        return False


class IntegerType(NamedTuple):
    bits: int
    is_unsigned: bool


@functools.lru_cache(maxsize=256)
def integer_type(element: str) -> IntegerType | None:
    """None for a type that is no integer. A flag has 1 bit, and an index has 64."""
    found = re.fullmatch(r"([su]?)i(\d+)|index", element)
    return found and IntegerType(int(found[2] or 64), found[1] == "u")


def element_bits(element: str) -> int | None:
    """None for a type that is no number."""
    if element.startswith("complex<"):
        return 2 * (element_bits(element[len("complex<") : -1]) or 0) or None
    found = re.fullmatch(r"(?:[su]?i|[bt]?f)(\d+)(?:E\w+)?", element)
    return int(found[1]) if found else 64 if element == "index" else None


def element_text(element: str) -> str:
    """An element that is not one of MLIR's types is quoted, so that the type reads back."""
    is_mlir = _ELEMENT.fullmatch(element) and _is_one_piece(element)
    return element if is_mlir else json.dumps(element)


def element_from(text: str) -> str | None:
    """The inverse of `element_text`."""
    if not text.startswith('"'):
        return text if _ELEMENT.fullmatch(text) else None
    try:
        return str(json.loads(text))
    except ValueError:
        return None


def is_attribute(text: str | None) -> bool:
    """Whether it is absent or one attribute. Other text would change the type around it."""
    return not text or _is_one_piece(text)


def with_attributes_quoted(fields: dict[str, Any]) -> dict[str, Any]:
    """A stored type may hold any text as an attribute. It opens as the string that it printed."""
    loose = [key for key in ("encoding", "memory_space") if not is_attribute(fields.get(key))]
    return fields | {key: json.dumps(fields[key]) for key in loose}


def memory_space_of(space: str | int | None) -> str | None:
    """As in MLIR, 0 is the default space, and an integer without a type is an `i64`."""
    text = None if space is None else str(space).strip() or None
    if text and (number := _INTEGER.fullmatch(text)):
        value, width = int(number[1]), number[2] or "i64"
        return None if value == 0 else str(value) if width == "i64" else f"{value} : {width}"
    return text


def is_tied_to_rank(encoding: str) -> bool:
    return bool(_TIED_TO_RANK.search(encoding))
