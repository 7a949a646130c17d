"""A report's errors and warnings as the commands by which GitHub Actions marks a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from inference._reports.rendering import Heading, printable


def _escaped(text: str, reserved: str) -> str:
    return re.sub(f"[{reserved}]", lambda found: f"%{ord(found[0]):02X}", text)


def _command(heading: Heading, details: list[str]) -> str:
    given = {key: printable(str(value)) for key, value in heading.place.items() if value}
    place = ",".join(f"{key}={_escaped(value, '%:,')}" for key, value in given.items())
    text = _escaped("\n".join([printable(heading.text), *details]), "%\n")
    return f"::{'notice' if heading.level == 'note' else heading.level} {place}::{text}"


def github_annotations(paragraphs: Iterable[Iterable[str]]) -> Iterator[str]:
    """No other line is given, since a program's own text could be taken for a command."""
    found: list[tuple[Heading, list[str]]] = []
    details: list[str] = []
    for line in (line for lines in paragraphs for line in lines):
        if isinstance(line, Heading):
            found.append((line, details := []))
        elif line.startswith(" "):
            details.append(line)
        else:
            details = []
    return (_command(*each) for each in found)
