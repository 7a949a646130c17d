"""The refusals that only whole programs meet."""

from __future__ import annotations

import sys

from affine import AffineError, ParseError


class ProgramSyntaxError(ParseError):
    """A `ParseError` that names its file, as a compiler does."""

    __module__ = "inference"

    def __init__(self, message: str, text: str = "", offset: int = 0, path: str = "") -> None:
        super().__init__(message, text, offset)
        self.args, self.path = (message, text, offset, path), path

    def __str__(self) -> str:
        excerpt = super().__str__().split("\n")[-2:]
        return "\n".join([f"{self.path}:{self.line}:{self.column}: {self.message}", *excerpt])


class WrongRewriteError(AffineError):
    """A pass has changed what a program computes. That is a fault of this library."""


class UserRuleError(AffineError):
    """A user's rule is at fault, and the program is not."""

    __module__ = "inference"


# Stored pickles name these two classes by the modules that held them in the first release.
for _path in ("_mlir", "_mlir.walk", "_mlir.reading", "_mlir.reading.source"):
    sys.modules[f"inference.{_path}"] = sys.modules[__name__]
