"""Where `opt` may write its result, so that both the input and the result still load."""

from __future__ import annotations

import filecmp
from collections.abc import Sequence
from pathlib import Path

from affine import AffineError


def _is_same_file(a: Path, b: Path) -> bool:
    return a.resolve() == b.resolve() or (a.exists() and b.exists() and a.samefile(b))


def _holds_same(copy: Path, original: Path) -> bool:
    if _is_same_file(copy, original):
        return True
    return copy.is_file() and original.is_file() and filecmp.cmp(copy, original, shallow=False)


def check_destination(source: Path | None, target: Path, locations: Sequence[str]) -> None:
    """`locations` are the model's files of external data. `source` is None for standard input."""
    for location in locations:
        beside = target.parent / location
        original = beside if source is None else source.parent / location
        if _is_same_file(target, original) or _is_same_file(target, beside):
            raise AffineError(f"cannot write {target}: the model keeps its weights in that file")
        if target.exists() and not target.is_file():  # a device or a pipe has no folder
            continue
        if source is None and not beside.is_file():
            raise AffineError(f"cannot write {target}: the model needs its weights at {beside}")
        if not _holds_same(beside, original):
            raise AffineError(
                f"cannot write {target}: it would not find its weights there. "
                f"Write it beside {source}, or first copy {original} to {beside}"
            )
