"""Edits to MLIR's text. Each goes through `edited`, which keeps every operation on its line."""

from __future__ import annotations

import re
from collections.abc import Callable

from inference._types.text import piece_end

LEGACY = "legacy_"
"""Before an operation's name, it makes the operation an unregistered one."""
HIDDEN = "legacy."
"""Before an attribute's name, it makes the attribute a discardable one."""

STRING = r'"(?:[^"\\\n]++|\\.)*+"'
VALUE = r"%[\w$.-]+(?:\#\d+)?"
_BRACKET = re.compile(STRING + r"|[(){}]")

Respelling = tuple[int, str] | None  # where the replaced text ends, and what replaces it
Respeller = Callable[[re.Match[str]], Respelling]


def closing(text: str, opening: int) -> int:
    """The offset just past the bracket that matches the one at `opening`."""
    depth = 0
    for token in _BRACKET.finditer(text, opening):
        depth += (token[0] in "({") - (token[0] in ")}")
        if depth == 0:
            return token.end()
    return opening + 1


def edited(text: str, pattern: re.Pattern[str], edit: Respeller) -> str:
    pieces, done, at = [], 0, 0
    while match := pattern.search(text, at):
        at, new = edit(match) or (match.end(), None)
        if new is not None:
            lost_lines = text.count("\n", match.start(), at) - new.count("\n")
            pieces += [text[done : match.start()], new, "\n" * lost_lines]
            done = at
    return "".join([*pieces, text[done:]])


def edited_code(text: str, pattern: str, edit: Respeller) -> str:
    """An assert's message may quote an operation. A quoted name, though, is the generic form."""

    def guarded(match: re.Match[str]) -> Respelling:
        start = match.start()
        before = re.sub(STRING, "", text[text.rfind("\n", 0, start) + 1 : start])
        return None if '"' in before[:-1] else edit(match)

    return edited(text, re.compile(pattern), guarded)


def expanding(template: str) -> Respeller:
    return lambda match: (match.end(), match.expand(template))


def blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def entries_of(dictionary: str) -> dict[str, str]:
    """The text of each value in `{key = value, ...}`; none for a unit attribute."""
    inner, entries, at = dictionary[1:-1].strip() + ">", {}, 0
    while at < len(inner) - 1:
        end = piece_end(inner, at)
        key, _, value = inner[at:end].partition("=")
        # Other printers put every name in quotes.
        entries[re.sub(r'^"([A-Za-z_][\w$.]*)"$', r"\1", key.strip())], at = value.strip(), end + 1
    return entries


def dictionary_of(entries: dict[str, str]) -> str:
    listed = [f"{key} = {value}" if value else key for key, value in entries.items()]
    return "{" + ", ".join(listed) + "}" if listed else ""
