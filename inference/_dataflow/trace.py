"""The trace of a function: what it computes, as a tree of loops around a few kinds of item.

A trace is made from one run of the pass, and holds for all sizes. All storage in it is an `Array`:
a buffer, a tensor, or the one cell of a number that a loop carries. An item stands in a `Nest`, and
has an *instance* for each iteration of the loops around it. A `Term` is an item with a value.

    for i = 0 to n                   Nest(loop i)
      b[i] = a[i] * 2.0                Read(a, i)   Apply(mulf)   Write(b, i)

Index arithmetic leaves no items, as the pass has a formula for it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from affine import TRUE, AffineError, Condition, Expr, Loop, all_of
from inference._interpreter.scope import Moment, tick
from inference._ir.operations import Op, Value
from inference._memory.places import Allocation, Place
from inference._rules.spaces import within
from inference._types.types import Shape

OUTSIDE = "the sequence of calls to external functions"
"""The name of the output that stands for all that such calls do."""


class UntracedError(AffineError):
    """What an operation computes is not followed."""

    def __init__(self, op: Op, why: str) -> None:
        super().__init__(f"{op.name} on line {op.line} is not followed: {why}")


@dataclass(frozen=True)
class Operator:
    """An operation on single values. Two with one `name` give equal results on equal operands.

    `evaluate` is None where the result cannot be computed here. It raises `ZeroDivisionError` for
    operands that end a run.
    """

    name: str
    evaluate: Callable[..., Any] | None = field(default=None, compare=False)
    kind: str = ""  # the operation's own name, such as `arith.addi`
    commutes: bool = False
    associates: bool = False  # exactly so on integers, but only up to rounding on floats
    rounds: bool = False  # its result is a float
    neutral: object = None  # as a second operand, this leaves the first as it is
    is_product: bool = False  # an operand of 0 makes it 0
    may_poison: bool = False  # its result may be poison, of which even 0 times is not 0


@dataclass(eq=False)
class Array:
    """One that `is_given` holds the inputs at the start, and is the same in two functions if its
    `name` is. Any other starts undefined, and is made anew on each iteration of the loops around
    it. Their variables are its `leading` subscripts."""

    name: str
    element: str
    shape: Shape = ()
    is_given: bool = False
    is_output: bool = False
    home: Nest | None = None
    place: Place | None = None  # of a buffer
    constants: Callable[[tuple[int, ...]], Any] | None = None  # its contents, if those are fixed

    @property
    def leading(self) -> Shape:
        return () if self.home is None else self.home.variables


@dataclass(eq=False)
class Item:
    """`position` orders the items of one iteration."""

    nest: Nest
    op: Op
    position: float = field(default_factory=tick, kw_only=True)


@dataclass(eq=False)
class Nest:
    """One loop, or one condition. `when` is a flag that data decides, and the value it must have.

    The items under such a flag are traced as if they always ran, but each write there chooses
    between its value and the old one.
    """

    parent: Nest | None
    op: Op
    loop: Loop | None = None
    guard: Condition = TRUE
    when: tuple[Term, bool] | None = None
    span: Condition | None = None  # the loop's range, where that can be said with no division
    items: list[Item | Nest] = field(default_factory=list)
    position: float = field(default_factory=tick)

    @functools.cached_property
    def ancestry(self) -> tuple[Nest, ...]:
        """The nests around it, outermost first, and then itself."""
        return (*(self.parent.ancestry if self.parent else ()), self)

    @functools.cached_property
    def loops(self) -> tuple[Loop, ...]:
        return tuple(nest.loop for nest in self.ancestry if nest.loop is not None)

    @functools.cached_property
    def variables(self) -> Shape:
        return tuple(loop.var for loop in self.loops)

    @property
    def own_condition(self) -> Condition:
        if self.loop is None:
            return self.guard
        return within([self.loop]) if self.span is None else self.span

    @property
    def guards(self) -> Condition:
        return all_of(nest.guard for nest in self.ancestry)

    @property
    def is_by_data(self) -> bool:
        return any(nest.when for nest in self.ancestry)

    def descendants(self) -> Iterator[Item | Nest]:
        for item in self.items:
            yield item
            if isinstance(item, Nest):
                yield from item.descendants()


class Mark(Item):
    """The moment at which a tensor is complete. A read of the tensor sees no later write."""


class Term(Item):
    @property
    def operands(self) -> Sequence[Term]:
        return ()


class Undefined(Term):
    """What memory holds before anything is written to it."""


@dataclass(eq=False)
class Number(Term):
    """An integer with a formula. A flag that is set is -1."""

    formula: Expr


@dataclass(eq=False)
class Apply(Term):
    operator: Operator
    arguments: tuple[Term, ...] = ()

    @property
    def operands(self) -> Sequence[Term]:
        return self.arguments


@dataclass(eq=False)
class Choice(Term):
    """One of two values, by a condition on the loops' variables and the sizes."""

    condition: Condition
    then: Term
    otherwise: Term

    @property
    def operands(self) -> Sequence[Term]:
        return self.then, self.otherwise


Subscript: TypeAlias = Expr | Term
"""It is a term where data decides it."""


@dataclass(eq=False)
class Read(Term):
    array: Array
    subscripts: tuple[Subscript, ...]
    as_of: Mark | None = None
    source: Source | None = None


@dataclass(eq=False)
class Write(Item):
    array: Array
    subscripts: tuple[Subscript, ...]
    value: Term
    source: Source | None = None


@dataclass(frozen=True)
class Source:
    """The tensor through which the program itself makes an access, and where the pass saw that.
    The copies that only the trace makes have none."""

    operand: Value
    point: Moment


@dataclass(eq=False)
class Check(Item):
    """A run that gets here is valid only if the condition holds.

    If data has a part in it, `flag` computes it. It holds wherever its `owner`, an access or an
    operation, is the same as one in a valid run.
    """

    condition: Condition
    why: str
    is_access: bool = False
    is_limit: bool = False  # the run may go on, but the formulas no longer describe it
    flag: Term | None = None
    owner: Item | None = None


@dataclass
class Trace:
    root: Nest
    # The places of the buffers that it touches, each with whether it writes there.
    touched: dict[tuple[Place, bool], None] = field(default_factory=dict)
    # Each loop whose iterations may run in any order, with the operators that join their results.
    parallel: dict[Op, list[Operator]] = field(default_factory=dict)
    # For each carried argument of a loop, the array that holds it.
    carried: dict[Value, Array] = field(default_factory=dict)
    buffers: dict[Array, Allocation] = field(default_factory=dict)
    # Each global that may change, with a digest of what it is defined to hold at first.
    globals: dict[str, str] = field(default_factory=dict)
    # Each operation on whole buffers, by its name and theirs.
    sweeps: set[tuple[str, ...]] = field(default_factory=set)
    outside: list[str] = field(default_factory=list)  # its callees that are not in the program

    def accesses(self) -> list[Read | Write]:
        return [item for item in self.root.descendants() if isinstance(item, Read | Write)]

    def checks(self) -> list[Check]:
        return [item for item in self.root.descendants() if isinstance(item, Check)]


def formulas_in(access: Read | Write) -> Shape:
    """Its subscripts, but for those that data decides."""
    return tuple(each for each in access.subscripts if isinstance(each, Expr))
