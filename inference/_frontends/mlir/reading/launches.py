"""Keeps MLIR's verifier from crashing on a launch within an operation that it does not know.

It takes such an operation, if it has one region, for what may be a symbol table, and then looks the
kernel up in none. With a second region, which is empty, the operation is no table.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from inference._frontends.mlir.reading.editing import STRING, closing
from inference._frontends.mlir.reading.parsing import is_registered

_LAUNCH = "gpu.launch_func"
_GENERIC = re.compile(rf"({STRING})(\s*\([^()]*\)\s*(?:\[[^][]*\]\s*)?)?")
_PROPERTIES = re.compile(r"<\s*\{")
_FIRST_REGION = re.compile(r"[\s>]*\(\s*\{")
_LIST_END = re.compile(r"\s*\)")


def _ends_of_lone_regions(text: str) -> Iterator[int]:
    for head in _GENERIC.finditer(text):
        at = head.end()
        if properties := _PROPERTIES.match(text, at):
            at = closing(text, properties.end() - 1)
        region = _FIRST_REGION.match(text, at) if head[2] else None
        if region and not is_registered(head[1][1:-1]):
            end = closing(text, region.end() - 1)
            if _LIST_END.match(text, end) and _LAUNCH in text[at:end]:
                yield end


def with_spare_regions(text: str) -> str:
    for end in sorted(_ends_of_lone_regions(text), reverse=True) if _LAUNCH in text else ():
        text = f"{text[:end]}, {{}}{text[end:]}"
    return text
