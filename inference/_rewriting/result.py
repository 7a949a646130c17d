"""What `rewrite` gives back."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from affine import AffineError
from inference._frontends.onnx.reading.source import library
from inference._reports.equality import EqualityReport
from inference._rules.needs import place_of


@dataclass(frozen=True)
class Note:
    """Something that a pass left as it was, and why.

    `line` is that of the operation `op` in the input. It is 0 for a note on the whole program, and
    in a format without lines, where `node` names the operation.

    >>> print(Note("tile", "linalg.generic", "its body calls a function", line=7))
    line 7, linalg.generic: tile: its body calls a function
    """

    pass_name: str
    op: str
    why: str
    line: int = 0
    node: str = ""

    def __str__(self) -> str:
        place = ", ".join(filter(None, [place_of(self.line, self.node), self.op]))
        place = f"{place}: " if self.line or self.node else ""
        return f"{place}{self.pass_name}: {self.why}"


@dataclass(frozen=True)
class Rewritten:
    """A program after `rewrite`.

    `text` is the new program, with the line ends of the old one. `changed` tells whether the two
    differ. `notes` lists what was left alone, in the order of the input's lines. An ONNX model has
    no text: `data` holds the bytes of its file, and `module` is its `ModelProto`.
    """

    text: str = field(repr=False)
    changed: bool
    notes: tuple[Note, ...] = ()
    data: bytes = field(default=b"", repr=False)
    equality: EqualityReport | None = field(default=None, repr=False)
    """The verdict on each function, if the rewrite was to be verified."""
    _parse: Callable[[], Any] | None = field(default=None, init=False, repr=False, compare=False)

    @functools.cached_property
    def module(self) -> Any:
        """The new ONNX model, or a new module in the bindings and context of the given one."""
        if self._parse is None and self.data:
            return library().load_model_from_string(self.data)
        if self._parse is None:
            raise AffineError("`rewrite` was given no module; parse `text` with your own bindings")
        return self._parse()


def with_module(result: Rewritten, parse: Callable[[], Any]) -> Rewritten:
    """The parser belongs to this process, so it is no part of the value, nor of its pickle."""
    object.__setattr__(result, "_parse", parse)
    return result
