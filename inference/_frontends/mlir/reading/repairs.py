"""Mends an older spelling by following what MLIR's parser says of it.

Newer MLIR takes inherent attributes out of the attribute dictionary, in another way for each
operation. Its errors name the attribute that it no longer takes there, or the token that it wants
in front, so no operation's syntax has to be known here. A repair covers all uses of the operation.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from affine import AffineError
from inference._frontends.mlir.reading.editing import (
    HIDDEN,
    LEGACY,
    STRING,
    VALUE,
    Respelling,
    closing,
    dictionary_of,
    edited_code,
    entries_of,
    expanding,
)
from inference._frontends.mlir.reading.parsing import MlirSyntaxError
from inference._frontends.mlir.reading.upgrades import unverified_casts, upgraded

_Parsed = TypeVar("_Parsed")

_MAX_REPAIRS = 200
_TARGETS = r"(?:llvm|nvvm|rocdl|amdgpu|nvgpu|spirv|arm_\w+|amx|x86\w*|emitc|pdl\w*)"
_NEXT_OPERATION = rf"{VALUE}(?::\d+)?\s*=|\n\s*(?:\w+\.\w|return\b|call\b|[\^\"])"
_LANDMARK = re.compile(rf"(?P<end>{_NEXT_OPERATION}|[)}}])|[({{]|{STRING}")
_DICTIONARY = re.compile(r'\{\s*(?:[\w$.]+|"[^"]*")\s*[=,}]')


def _dictionary_after(text: str, at: int) -> tuple[int, int] | None:
    """Where the attribute dictionary is, of the operation in custom form whose name ends `at`."""
    while (mark := _LANDMARK.search(text, at)) and not mark["end"]:
        at = closing(text, mark.start()) if mark[0] in "({" else mark.end()
        if _DICTIONARY.match(text, mark.start()):
            return mark.start(), at
    return None


def _bare(value: str) -> str:
    """A value as a keyword takes it: without its type."""
    return re.sub(r"^array<\w+:?(.*)>$", r"[\1]", re.sub(r"^(-?\d+)\s*:\s*\w+$", r"\1", value))


@dataclass
class _Syntax:
    """What the parser has asked of one operation so far."""

    op: str
    hidden: set[str] = field(default_factory=set)
    keywords: list[tuple[str, str]] = field(default_factory=list)  # each with a template

    def learn(self, message: str) -> bool:
        """Whether the message says anything new."""
        if found := re.search(r"inherent attribute '(\w+)' cannot be parsed", message):
            is_new = found[1] not in self.hidden
            self.hidden.add(found[1])
            return is_new
        found = re.search(r"expected '([a-zA-Z]\w*|[=(,])'$", message)
        if found and found[1] not in "=(,":
            is_new = found[1] not in dict(self.keywords)
            self.keywords += [(found[1], " {}")] if is_new else []
            return is_new
        if not found or not self.keywords:
            return False
        key, old = self.keywords[-1]
        new = {"=": " = {}", "(": "({})", ",": old.removesuffix(",") + ","}[found[1]]
        self.keywords[-1] = key, new
        return new != old

    def applied(self, text: str) -> str:
        name = re.escape(self.op).replace(r"func\.", r"(?:func\.)?")
        return edited_code(text, rf'(?<![\w$.@%#!^"-]){name}(?![\w$.])', self._respell)

    def _respell(self, match: re.Match[str]) -> Respelling:
        text, span = match.string, _dictionary_after(match.string, match.end())
        if span is None:
            return None
        entries = entries_of(text[span[0] : span[1]])
        ahead = [
            key + template.format(_bare(entries.pop(key)))
            for key, template in self.keywords
            if key in entries
        ]
        kept = {HIDDEN * (key in self.hidden) + key: value for key, value in entries.items()}
        between = text[match.end() : span[0]]
        return span[1], " ".join([match[0] + self.applied(between), *ahead, dictionary_of(kept)])


def _token_at(text: str, error: MlirSyntaxError, pattern: str) -> re.Match[str] | None:
    """The match on the error's line that holds its column, or ends there."""
    line = "".join(text.split("\n", error.line)[error.line - 1 : error.line])
    column = len(line.encode()[: error.column - 1].decode(errors="ignore"))
    return next((m for m in re.finditer(pattern, line) if m.start() <= column <= m.end()), None)


def _whole_text_repair(text: str, error: MlirSyntaxError) -> Callable[[str], str] | None:
    def replacing(pattern: str, template: str) -> Callable[[str], str]:
        return partial(edited_code, pattern=pattern, edit=expanding(template))

    # An operation or attribute of a target is never followed, so it may as well be unregistered.
    if found := _token_at(text, error, rf'"({_TARGETS}\.[\w.]+)"'):
        return replacing(re.escape(found[0]), f'"{LEGACY}{found[1]}"')
    if found := _token_at(text, error, rf"#({_TARGETS}(?:<|\.)\w+)[^>]*>"):
        return replacing(rf"#({re.escape(found[1])})\b", rf"#{LEGACY}\1")
    if found := _token_at(text, error, r"#(\w+)<(\w+) [^<>]*>"):
        return replacing(rf"#({found[1]})<({found[2]}) ([^<>]*)>", r"#\1.\2<\3>")
    if re.match(r"expected result type with \w+ = -?\d+ instead of dynamic", error.message):
        return unverified_casts
    return None


def parsed_with_repairs(text: str, parse: Callable[[str], _Parsed]) -> _Parsed:
    """Raises the first error about the operation that could not be mended."""
    with suppress(MlirSyntaxError):
        return parse(text)
    attempt = text = upgraded(text)
    syntax, first = _Syntax(""), None
    for _ in range(_MAX_REPAIRS):
        try:
            return parse(attempt)
        except MlirSyntaxError as failure:
            error = failure
        named = re.match(r"custom op '([\w$.]+)'", error.message)
        op = named[1] if named else syntax.op if first and first.line == error.line else ""
        op = op if "." in op or not op else f"func.{op}"
        if first is None or not op or op != syntax.op:
            text, syntax, first = attempt, _Syntax(op), error
        previous = attempt
        with suppress(AffineError):  # from a dictionary whose brackets do not match
            if op and syntax.learn(error.message):
                attempt = syntax.applied(text)
            elif repair := _whole_text_repair(attempt, error):
                attempt, text = repair(attempt), repair(text)
        if attempt == previous:
            break
    assert first is not None
    raise first if first.line == error.line else error
