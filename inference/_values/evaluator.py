"""Single numbers, and what arithmetic on them may ask of the pass."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias, TypeVar

from affine import TRUE, Condition, Expr, Facts
from inference._ir.operations import Op
from inference._types.types import Shape

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Real:
    """A float that is `num / den`, provided that `exact` holds.

    Where `den` is no power of two the float is rounded, but has the same floor and ceiling.
    """

    num: Expr
    den: int
    exact: Condition


@dataclass(frozen=True)
class Rough:
    """A float that lies from `low` to `high` wherever `given` holds, unless it is NaN."""

    low: float
    high: float
    given: Condition = TRUE

    @property
    def variables(self) -> frozenset[str]:
        return self.given.variables


Element: TypeAlias = Expr | Condition | Real | Rough | None
"""An integer, a flag or a float. None means that it has no formula."""


class NoFormulaError(Exception):
    """A rule cannot follow this use of its operation, so the results are opaque. It may say why."""


class Wrapping(enum.Enum):
    """What a run makes of integer arithmetic that may overflow its width."""

    SIZES_FIT = enum.auto()  # as EXACT, but 32 bits or more from the arguments are assumed to fit
    EXACT = enum.auto()  # narrow integers wrap, and those of 64 bits are assumed to fit
    PROVED = enum.auto()  # a result has a formula only if it is proved to fit
    CLAIMED = enum.auto()  # nothing wraps, and that a narrow result fits is a limit to be proved


class Evaluator(Protocol):
    """The facts at one point of a run, and the variables that can be made there."""

    @property
    def facts(self) -> Facts: ...
    @property
    def wrapping(self) -> Wrapping: ...
    def holds(self, condition: Condition) -> bool: ...
    def holds_on_a_machine(self, condition: Condition) -> bool:
        """Whether it holds given that no tensor has 2^48 elements, and no loop runs that often."""

    def simplify(self, e: Expr) -> Expr: ...
    def choose_number(self, condition: Condition, then: Expr, otherwise: Expr) -> Expr: ...
    def assume_limit(self, condition: Condition, why: str, *values: object) -> bool:
        """Whether a formula may rest on a condition that the program itself does not need."""

    def trust(self, what: str) -> None:
        """What it needs of the contents of tensors is taken to hold, and reported as such."""

    def fresh(self, is_size: bool = False, is_data: bool = False) -> Expr:
        """A variable for a number without a formula. With `is_data`, inputs can set it freely."""

    def some_element(self, ends: tuple[Expr, Expr] | None, is_data: bool) -> Expr:
        """A variable for one element of a tensor, within the ends if the tensor has any."""

    def ends_of(self, name: str) -> tuple[Expr, Expr] | None:
        """The ends that `some_element` was given for this variable."""

    def grant(self, condition: Condition) -> None:
        """States what is true of opaque values on every run, such as their range."""

    def is_opaque(self, formula: Expr | Condition) -> bool:
        """Whether it mentions a variable for a number without a formula."""

    def is_visible(self, formula: Expr | Condition) -> bool:
        """Whether it has one value here, and no variable of a loop or a branch further in."""

    def grows_without_bound(self, e: Expr) -> bool:
        """Whether it mentions a number that a loop multiplies, which soon overflows any width."""

    def are_arguments(self, names: Iterable[str]) -> bool:
        """Whether each is a variable of the function's arguments, or an index of `each_index`."""

    def are_nameable(self, names: Iterable[str]) -> bool:
        """As `are_arguments`, but a size that data decides counts too if the user can bound it."""

    def sizes_behind(self, names: Iterable[str]) -> Shape | None:
        """The arguments' sizes that these variables are or count up to; None if one is neither."""

    def each_index(self, shape: Shape, body: Callable[[Self, Shape], _Result]) -> _Result:
        """Runs `body` once, at an index that stands for each index of the shape."""

    def on_behalf_of(self, op: Op) -> Evaluator:
        """The same point, where limits and variables are put down to another operation."""

    def note(self, key: object, value: Any) -> None:
        """Keeps a value for later operations in this scope, and in the scopes within it."""

    def noted(self, key: object) -> Any: ...
