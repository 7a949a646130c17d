"""What the pass offers a rule. A `Site` is one operation being run, and has four jobs.

| Protocol | A rule uses it to |
|---|---|
| `Values` | read what is known of its operands, and compute with it |
| `Claims` | state what its operation needs, enforces or promises |
| `Memory` | say where it accesses its operands |
| `Control` | run regions, branches, loops and calls |

A helper takes the narrowest of these that it needs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

from affine import AffineMap, Condition, Expr
from inference._ir.effects import Effects
from inference._ir.operations import Block, Op, Value
from inference._rules.bounds import Claim
from inference._rules.needs import Needs
from inference._types.types import Shape, Type
from inference._values.evaluator import Element, Evaluator
from inference._values.known import Known, Shaped

_Result = TypeVar("_Result")

Rule: TypeAlias = Callable[["Site"], list[Known] | Known]
"""Gives one entry per result, or one for all of them."""

Range: TypeAlias = tuple[Expr, Expr, Expr]  # lower bound, upper bound and step
Arm: TypeAlias = tuple[Condition, Callable[["Site"], list[Known]]]
LoopBody: TypeAlias = Callable[["Site", Shape, list[Known]], list[Known]]
"""From the indices and the carried values, to the values that the next iteration gets."""
Stage: TypeAlias = Callable[["Site", list[Known]], list[Known]]


class Operands(Protocol):
    """All that it takes to decode an operation."""

    @property
    def operation(self) -> Op: ...
    @property
    def operands(self) -> Sequence[Value]: ...
    @property
    def results(self) -> Sequence[Value]: ...
    def attribute(self, name: str) -> Any: ...
    def number(self, value: Value) -> Expr: ...


class Values(Operands, Evaluator, Protocol):
    """The typed readers raise `NoFormulaError` for a value of another kind."""

    def known(self, values: Iterable[Value]) -> list[Known]: ...
    def numbers(self, values: Iterable[Value]) -> Shape: ...
    def flag(self, value: Value) -> Condition: ...
    def shaped(self, value: Value) -> Shaped: ...
    def type(self, value: Value) -> Type: ...
    def declared(self) -> Type:
        """The first result's own type."""

    def choose(self, condition: Condition, then: Known, otherwise: Known) -> Known: ...
    def bounded(self, least: Expr, most: Expr | None = None) -> Expr:
        """A variable for a number that data decides, within a range that is never empty."""

    def is_variable(self, name: str) -> bool: ...
    def parameter(self, name: str) -> Expr | None:
        """What an operation around this one noted under the name, or else the function's own
        parameter. It is None if there is neither."""

    def behind_barrier(self, values: Sequence[Known]) -> list[Known]:
        """The same values, past an operation that forbids optimizing across it."""


class Claims(Needs, Protocol):
    """`require` states what the operation needs to be valid."""

    def enforce(self, condition: Condition, why: str) -> None:
        """The program stops here unless the condition holds."""

    def promise(self, condition: Condition, what: str) -> None:
        """The target guarantees this of opaque values. Reports list `what` as assumed."""

    def guess(self, condition: Condition, why: str) -> bool | None:
        """Picks the case to follow where no formula covers both, and makes that a limit.

        If the program then cannot run, it is followed again with the other case.
        """

    def may_stop(self) -> None:
        """The run may end here, under a condition that is not known."""

    def not_followed(self, why: str) -> None: ...
    def multiply_adds(self, *factors: Expr) -> None:
        """Each run of the operation does as many multiply-adds as the product of `factors`."""

    def for_cost(self, count: Callable[[], object]) -> None:
        """`count` states work that takes time to find. It runs only if a cost was asked for."""

    def uncounted(self, why: str) -> None:
        """The operation may do multiply-adds that are not stated."""


class Memory(Protocol):
    """The operation's effects say whether an access reads, writes, or only takes a view."""

    def access(
        self,
        container: Value,
        indices: Sequence[Expr],
        extents: Sequence[Expr] = (),
        *,
        steps: Sequence[Expr] = (),
        claims: Iterable[Claim] | None = None,
    ) -> None:
        """It reaches `extents` elements, `steps` apart, along the last dims from `indices`.

        `claims` say when that is in bounds, where it is more than one element or vector.
        """

    def access_somewhere(self, container: Value) -> None:
        """It accesses the container, at places that are not followed."""

    def sweep(self, maps: Sequence[AffineMap], shapes: Sequence[Shape], sizes: Shape) -> None:
        """It accesses each operand through its map, all over a box of loops."""

    def load(self, container: Value, indices: Sequence[Expr]) -> Element: ...
    def store(self, value: Value, container: Value, indices: Sequence[Expr]) -> Known:
        """Gives the tensor that results. A buffer changes in place."""

    def within_allocation(
        self, container: Value, offset: Expr, sizes: Shape, strides: Shape
    ) -> None:
        """A view with this layout must lie within the allocation under the container."""

    def effects_of(self, op: Op) -> Effects: ...
    def state_effects(self, effects: Effects) -> None:
        """Sets the effects of an operation whose table cannot know them, as with a user's rule."""


class Control(Protocol):
    def run(self, block: Block, arguments: Sequence[Known] = ()) -> list[Known]:
        """Gives what the block passes on. Arguments past those given are opaque."""

    def run_region(self, region: Sequence[Block], arguments: Sequence[Known] = ()) -> list[Known]:
        """Enters a region once, and gives one entry per result of this operation."""

    def run_blindly(self) -> None:
        """Runs this operation's regions an unknown number of times, on opaque arguments."""

    def rehearse(self, trial: Callable[[Site], _Result]) -> _Result:
        """Runs code only to see what it gives. Nothing that it needs or defines is kept."""

    def on_device(self, body: Callable[[Site], object]) -> None:
        """Runs code whose asserts do not stop the code that launched it."""

    def branch(self, cases: Sequence[Arm]) -> list[Known]:
        """Cases whose guards exclude one another. If they give values, one guard always holds."""

    def loop(
        self, names: Sequence[str], ranges: Sequence[Range], body: LoopBody, inits: Sequence[Known]
    ) -> list[Known]: ...
    def while_loop(self, head: Stage, body: Stage, inits: Sequence[Known]) -> list[Known]:
        """`head` gives whether to go on, and then the values for the body or for the results."""

    def over(
        self,
        sizes: Shape,
        body: Callable[[Site, Shape], object],
        needs_nothing: bool = False,
        has_integers: bool = True,
    ) -> None:
        """Runs `body` at each index of a box, on elements that are data.

        A body that `needs_nothing` and accesses nothing may be skipped. Unless it `has_integers`,
        no rewrite has a use for it either.
        """

    def box_index(self, dim: int) -> Expr | None:
        """An index of the innermost `over` around this operation."""

    def call(self, name: str, arguments: Sequence[Known]) -> list[Known]: ...
    def call_outside(self, name: str) -> None:
        """It runs code of this name, which is not in the program and so outside any verdict."""


class Site(Values, Claims, Memory, Control, Protocol):
    """All that a front end's tables see of the pass."""
