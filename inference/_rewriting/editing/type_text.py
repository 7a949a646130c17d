"""Tensor and memref types as text. All but their sizes is left as it is spelled."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence

from inference._frontends.mlir.reading.parsing import MlirSyntaxError, reprinted_types
from inference._frontends.mlir.reading.source import Part
from inference._rewriting.editing.syntax import TextRange, closing, items, masked
from inference._rewriting.editing.values import listed

Sizes = tuple[int | None, ...]  # None for `?`

_SHAPE = re.compile(r"(?<![\w.])(tensor|memref)\s*<\s*((?:(?:\d+|\?)\s*x\s*)*+)(?!\*)")
_DEFINITION = re.compile(
    r"^[ \t]*([#!][\w$.-]+)\s*=\s*((?:affine_map|tensor|memref|strided)\s*)<", re.M
)
_CANDIDATE = re.compile(r"(?<![\w.%@#])(?:tensor|memref)\s*<|![\w$.-]+(?![\w$.<-])|[{<]")


@functools.lru_cache(maxsize=4096)
def sizes_of(text: str) -> Sizes | None:
    """None for anything but a ranked tensor or memref."""
    found = _SHAPE.match(text)
    if found is None:
        return None
    return tuple(None if "?" in size else int(size) for size in found[2].split("x")[:-1])


def with_sizes(text: str, sizes: Sequence[int | None]) -> str:
    found = _SHAPE.match(text)
    assert found is not None
    shape = "".join(f"{'?' if size is None else size}x" for size in sizes)
    return f"{found[1]}<{shape}{text[found.end() :]}"


def _parts(text: str) -> list[str]:
    """All but the sizes: the element type, and then any layout, memory space or encoding."""
    rest = "<" + with_sizes(text, ()).partition("<")[2]
    return [rest[start:end] for start, end in items(masked(rest), (0, len(rest)))]


def element_of(text: str) -> str:
    return _parts(text)[0]


class Aliases:
    """How a file spells maps and types. Another MLIR may not read the bindings' own spelling."""

    def __init__(self, part: Part, mask: str) -> None:
        self._part, self._mask = part, mask
        self._meanings = {
            found[1]: part.text[found.start(2) : closing(mask, found.end() - 1)]
            for found in _DEFINITION.finditer(mask)
        }
        self._names = {meaning: name for name, meaning in reversed(self._meanings.items())}

    def meaning(self, text: str) -> str:
        return self._meanings.get(text, text)

    @functools.cached_property
    def _spellings(self) -> dict[str, str]:
        """The spellings of each element type, layout, memory space and encoding."""
        starts = [found.start() for found in _SHAPE.finditer(self._mask)]
        spans = [(at, closing(self._mask, self._mask.index("<", at))) for at in starts]
        written = list(dict.fromkeys(self._part.text[start:end] for start, end in spans))
        try:
            printed = reprinted_types(self._part.parsed, written)
        except MlirSyntaxError:
            return {}
        pairs = [(_parts(a), _parts(b)) for a, b in zip(printed, written, strict=True)]
        return {
            a: b
            for ours, theirs in pairs[::-1]
            if len(ours) == len(theirs)
            for a, b in zip(ours, theirs, strict=True)
        }

    def spelled(self, text: str) -> str:
        """A map or a type, as the file would have it."""
        sizes = sizes_of(text)
        if sizes is not None and re.search(r"[#!]|affine_map", text):
            parts = (self._spellings.get(part, part) for part in _parts(text))
            text = with_sizes(f"{text.partition('<')[0]}<{listed(parts)}>", sizes)
        return self._names.get(text, text)

    def types_in(self, mask: str) -> Iterator[TextRange]:
        """Each ranked tensor or memref type in an operation, but for those in attributes."""
        at = 0
        while found := _CANDIDATE.search(mask, at):
            at = found.end() if found[0][0] == "!" else closing(mask, found.end() - 1)
            if _SHAPE.match(self.meaning(mask[found.start() : at])):
                yield found.start(), at
