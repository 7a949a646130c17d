"""Reads a kernel's IR, and places each operation in its Python source.

A pointer is read as an `index`: a variable for the start of its tensor, plus an offset in elements.
So loops, branches and choices carry pointers as they carry any number.
"""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from inference._frontends.mlir.reading.bindings import MlirOp, Module
from inference._frontends.mlir.reading.source import read_source
from inference._frontends.triton.launches import Location
from inference._ir.operations import Op
from inference._types.text import element_bits

_POINTER = re.compile(r"!tt\.ptr<(\w+)(?:, \d+)?>")
_HINT = re.compile(r'^ *"llvm\.intr\.assume".*$', re.M)
_ALIAS = re.compile(r"^(#loc\d*) = (.*)$", re.M)
_PART = re.compile(r'"((?:[^"\\]|\\.)*)":(\d+):(\d+)|#loc\d*')
_LIBRARY = re.compile(r"[/\\]triton[/\\](language|tools)[/\\]")
_ESCAPE = re.compile(rb"\\([0-9A-F]{2}|.)")


class Kernel(NamedTuple):
    """Each operation has the line and the column of its Python source, which is among `files`."""

    module: Module
    entry: MlirOp
    files: dict[Op, str]


def _with_casts_named(line: str) -> str:
    """A cast to elements of another width changes what an offset counts."""
    widths = {((element_bits(each) or 0) + 7) // 8 for each in _POINTER.findall(line)}
    return line.replace('"tt.bitcast"', '"tt.pointer_cast"') if len(widths) > 1 else line


def _unescaped(text: str) -> str:
    def byte(match: re.Match[bytes]) -> bytes:
        return bytes.fromhex(match[1].decode()) if len(match[1]) == 2 else match[1]

    return _ESCAPE.sub(byte, text.encode()).decode(errors="replace")


def _locations(ir: str) -> dict[int, Location]:
    """By the line on which an operation starts: its innermost place outside Triton's library."""
    aliases = dict(_ALIAS.findall(ir))

    @functools.cache
    def innermost(text: str) -> Location | None:
        for part in _PART.finditer(text):
            if part[1] is None:
                if found := innermost(aliases.get(part[0], "")):
                    return found
            elif not _LIBRARY.search(file := _unescaped(part[1])):
                return Location(file, int(part[2]), int(part[3]))
        return None

    found, opened = {}, []
    for number, line in enumerate(ir.split("\n"), 1):
        if line.endswith("({"):
            opened.append(number)
        start = opened.pop() if line.lstrip().startswith("})") else number
        if place := innermost(line[line.rfind(" loc(") :]):
            found[start] = place
    return found


@functools.lru_cache(maxsize=64)
def read_kernel(ir: str) -> Kernel:
    text = "\n".join(map(_with_casts_named, _HINT.sub("", ir).split("\n")))
    module = read_source(_POINTER.sub("index", text)).modules[0]
    entry = next(op for op in module.symbols.values() if op.attribute("sym_visibility") == "public")
    places, files = _locations(ir), dict[Op, str]()
    default = places.get(entry.line, Location("<kernel>", 0))
    for op in list(module.root.descendants()):
        files[op], op.line, op.column = places.get(op.line, default)
    return Kernel(module, entry, files)
