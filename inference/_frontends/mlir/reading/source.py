"""Programs as they come: a path, text, bytes or a parsed module."""

from __future__ import annotations

import io
import os
import re
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from affine import AffineError
from inference._errors import ProgramSyntaxError
from inference._frontends.mlir.reading import bindings, parsing
from inference._frontends.mlir.reading.bindings import Module
from inference._frontends.mlir.reading.crashes import NO_DIM, refuse_what_would_crash
from inference._frontends.mlir.reading.launches import with_spare_regions
from inference._frontends.mlir.reading.repairs import parsed_with_repairs
from inference._frontends.mlir.reading.upgrades import without_noise
from inference._frontends.sources import is_path

ProgramSource: TypeAlias = "str | bytes | os.PathLike[str] | Any"

_TO_GENERIC = "mlir-opt FILE --mlir-print-op-generic -o NEW.mlir"
_BYTECODE = b"ML\xefR"
_SEPARATOR = re.compile(r"^(?=[ \t]*// -----(?://.*|[ \t]*)$)", re.M)  # or a header of an IR dump


class Part(NamedTuple):
    """A piece of a file that MLIR reads by itself. Most files are one."""

    text: str
    first_line: int
    parsed: str  # the text as MLIR was given it, line for line
    modules: list[Module]


class MlirSource(NamedTuple):
    path: str
    text: str  # with each line ended by a line feed
    saved: str  # with its own line ends and byte order mark
    parts: list[Part]

    @property
    def modules(self) -> list[Module]:
        return [module for part in self.parts for module in part.modules]


def _producer(bytecode: bytes) -> str:
    """The major version that wrote it. A one-byte format number precedes the producer's name."""
    found = re.match(rb"MLIR(\d+)\.", bytecode[len(_BYTECODE) + 1 : 64])
    return f"MLIR {found[1].decode()}" if found else "another tool"


def _from_bytecode(data: bytes, path: str, is_whole: bool) -> str:
    # Bytecode holds an operation's attributes by position, so another version's could be misread.
    theirs, ours = _producer(data), _producer(parsing.own_bytecode())
    problem = f"it is from {theirs}, and the reader has {ours}"
    if theirs == ours:
        try:
            return parsing.bytecode_as_text(data, is_whole)
        except parsing.MlirSyntaxError as error:
            problem = error.message
    raise AffineError(
        f"{path}: this bytecode cannot be read ({problem}). Convert it with the "
        "mlir-opt that wrote it: mlir-opt FILE -o FILE.mlir"
    )


def _decoded(data: bytes, path: str, is_whole: bool) -> str:
    if data.startswith(_BYTECODE):
        return _from_bytecode(data, path, is_whole)
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise AffineError(
            f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8. "
            "Of binary files, only ONNX models and MLIR's bytecode are read"
        ) from None


def _text_of(source: ProgramSource, name: str, is_whole: bool) -> tuple[str, str]:
    if isinstance(source, str) and not is_path(source):
        return name, source
    if isinstance(source, str | os.PathLike):
        try:
            return str(source), _decoded(Path(source).read_bytes(), str(source), is_whole)
        except OSError as error:
            raise AffineError(f"cannot read {source}: {error.strerror}") from None
    if isinstance(source, bytes):
        return name, _decoded(source, name, is_whole)
    if hasattr(source, "operation"):
        return name, parsing.printed(source, is_whole)
    raise TypeError(f"expected a path, MLIR text or a parsed module, not {type(source).__name__}")


def read_part(text: str, first_line: int, path: str) -> Part:
    """Raises `MlirSyntaxError`, with its line counted within `text`."""
    quiet = without_noise(text)
    refuse_what_would_crash(quiet, path)

    def parse(mended: str) -> Part:
        given = with_spare_regions(mended)
        return Part(text, first_line, given, bindings.read_modules(given, first_line))

    return parsed_with_repairs(quiet, parse)


def _read_chunk(chunk: str, first_line: int, text: str, path: str) -> Part:
    try:
        return read_part(chunk, first_line, path)
    except parsing.MlirSyntaxError as error:
        lines = text.split("\n")[: first_line + error.line - 1]
        column = len(lines[-1].encode()[: error.column - 1].decode(errors="ignore"))
        offset = sum(len(line) + 1 for line in lines[:-1]) + column
        message = error.message.split("\n")[0][:500]
        if not re.fullmatch(r"[\s -~]?", lines[-1][column : column + 1], re.ASCII):
            message += f" ({lines[-1][column]!a} is not allowed outside strings and comments)"
        elif not message.startswith(("use of", "redefinition", NO_DIM)):
            message += f"; if your mlir-opt reads this file, convert it: {_TO_GENERIC}"
        raise ProgramSyntaxError(message, text, offset, path) from None


def read_source(source: ProgramSource, name: str = "<input>", is_whole: bool = False) -> MlirSource:
    """A module or bytecode is printed first, and keeps its weights only if it is to be whole."""
    path, saved = _text_of(source, name, is_whole)
    text = saved.removeprefix("\ufeff")
    if "\r" in text:
        text = io.StringIO(text, newline=None).read()
    if "\0" in text:
        raise AffineError(
            f"{path}: this is not UTF-8 text, as it holds NUL bytes; save it as UTF-8"
        )
    parts, first_line = [], 1
    for chunk in _SEPARATOR.split(text) if "// -----" in text else [text]:
        parts.append(_read_chunk(chunk, first_line, text, path))
        first_line += chunk.count("\n")
    return MlirSource(path, text, saved, parts)
