"""Values and new operations, while a function is being changed."""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from affine import Expr, symbol
from inference._frontends.mlir.reading.bindings import MlirOp, MlirValue
from inference._values.known import Known

REFERENCE = re.compile(r"%\0(\d+);")
TYPE_REFERENCE = re.compile(r"!\0(\d+);")


class Role(enum.IntEnum):
    """What `affine` loops, branches and accesses accept a value as. A symbol may also be a dim."""

    NONE = enum.auto()
    DIM = enum.auto()
    SYMBOL = enum.auto()


@dataclass(eq=False)
class Ssa:
    """A value, old or new. In text it prints as a reference, which gets a name at the very end."""

    number: int
    type: str
    known: Known = None
    origin: MlirValue | None = None
    hint: str = "%v"
    heir_of: MlirValue | None = None  # the value whose name it takes
    role: Role = Role.NONE
    may_be_dim: bool = False  # some MLIR may count it as a dim and no symbol, whatever its role
    literal: int | None = None  # if a constant operation defines it
    replacement: Ssa | None = None
    has_new_uses: bool = False
    may_be_poison: bool = False  # by a flag, where the same formula without it would not be

    def __str__(self) -> str:
        return f"%\0{self.number};"

    @property
    def type_reference(self) -> str:
        """Prints as the type that the value has in the end."""
        return f"!\0{self.number};"

    @functools.cached_property
    def variable(self) -> Expr:
        """Stands for the value itself in a formula over values."""
        return symbol(f"_v{self.number:06}")

    @property
    def formula(self) -> Expr | None:
        return self.known if isinstance(self.known, Expr) else None

    @property
    def maker(self) -> MlirOp | None:
        """The operation of the old program that defines it."""
        return self.origin.definition[0] if self.origin and self.origin.definition else None

    def resolved(self) -> Ssa:
        value = self
        while value.replacement is not None:
            value = value.replacement
        return value


@dataclass(eq=False)
class Line:
    """A new operation, or a bracket of one. A pure one is written only if something uses it."""

    text: str
    results: Sequence[Ssa] = ()
    is_pure: bool = True


def listed(things: Iterable[object]) -> str:
    return ", ".join(map(str, things))
