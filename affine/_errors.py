"""Every way in which the library refuses."""

from __future__ import annotations

from typing import Any


class AffineError(Exception):
    """The base of every refusal: bad text, a bad divisor, clashing facts, a limit."""

    __module__ = "affine"

    def __reduce__(self) -> str | tuple[Any, ...]:
        # A private subclass may move, so no pickle names it.
        if type(self).__module__.startswith(("affine._", "inference._")):
            return AffineError, (str(self),)
        return super().__reduce__()


class ParseError(AffineError):
    """Text that cannot be read. `line` and `column` count from 1."""

    __module__ = "affine"
    _WINDOW = 60

    def __init__(self, message: str, text: str = "", offset: int = 0) -> None:
        super().__init__(message, text, offset)
        self.message = message
        self.line = text.count("\n", 0, offset) + 1
        self.column = offset - text.rfind("\n", 0, offset)
        self._source_line = text.split("\n")[self.line - 1].rstrip("\r")

    def __str__(self) -> str:
        start = max(0, self.column - 1 - self._WINDOW)
        shown = self._source_line[start : self.column + self._WINDOW]
        shown = "".join(c if c.isprintable() else " " for c in shown)
        place = f"line {self.line}, column" if self.line > 1 else "column"
        caret = " " * (self.column - 1 - start) + "^"
        return f"{place} {self.column}: {self.message}\n  {shown}\n  {caret}"


class LimitError(AffineError):
    """Input past a stated limit on depth, terms, degree, literal size or printed size."""

    __module__ = "affine"


class ContradictionError(AffineError):
    """Facts that cannot all hold. `conditions` is a set of them from which none can be spared."""

    __module__ = "affine"

    def __init__(self, conditions: tuple[Any, ...], _text: str = "") -> None:
        super().__init__(conditions)
        self._text = _text  # how a fact was written whose canonical form is just `False`
        self.conditions = conditions

    def __str__(self) -> str:
        if len(self.conditions) == 1:
            return f"the fact `{self._text or self.conditions[0]}` can never hold"
        return "these facts cannot all hold: " + ", ".join(f"`{c}`" for c in self.conditions)
