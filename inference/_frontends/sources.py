"""Tells what kind of thing a program was given as."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any


def is_path(source: object) -> bool:
    is_text = isinstance(source, str) and ("\n" in source or "{" in source)
    return isinstance(source, str | os.PathLike) and not is_text


def starts_with(source: Any, magic: bytes) -> bool:
    """Whether the source is bytes that start so, or the path of a file that does."""
    if isinstance(source, bytes):
        return source.startswith(magic)
    try:
        if not (is_path(source) and Path(source).is_file()):
            return False  # a pipe can be read only once
        with open(source, "rb") as file:
            return file.read(len(magic)) == magic
    except (OSError, ValueError):
        return False


def is_export(source: Any) -> bool:
    """Whether it is a program of `torch.export`, which is saved as a zip archive."""
    if is_path(source) and Path(source).suffix.lower() == ".pt2":
        return True
    return type(source).__name__ == "ExportedProgram" or starts_with(source, b"PK\x03\x04")
