"""What holds at a point of a function, and what the code up to that point has asked for."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from affine import TRUE, Condition, ContradictionError, Expr, Facts, Loop, all_of, maximum
from affine.view import FloorDiv, Mod, Node, build, rewrite
from inference._ir.operations import Op, Value
from inference._rules.needs import as_it_reads
from inference._rules.spaces import Space
from inference._types.formulas import conjuncts, narrowed, symbolic_divisors
from inference._types.types import Type

_MAX_OPAQUE_FACTS = 32
_CLOCK = itertools.count()
_Formula = TypeVar("_Formula", Expr, Condition)


def tick() -> int:
    """The next time of the clock, which orders points, facts and allocations."""
    return next(_CLOCK)


class Kind(enum.Enum):
    """What becomes of a run on which a need is false."""

    ENFORCED = enum.auto()  # it stops
    VALID = enum.auto()  # it has no meaning
    LIMIT = enum.auto()  # it may go on, but the formulas no longer describe it


class Need(NamedTuple):
    condition: Condition
    op: Op
    template: str  # with `values`, why it is needed; most needs are never shown
    values: tuple[object, ...] = ()
    kind: Kind = Kind.VALID
    exact: bool = True
    operands: tuple[tuple[Value, Type], ...] = ()

    @property
    def why(self) -> str:
        return self.template.format(*self.values)


class Origin(NamedTuple):
    """Where a value without a formula comes from."""

    op: Op
    scope: Scope
    is_data: bool  # it may be anything, rather than being fixed by the arguments
    is_size: bool = False
    least: Expr | None = None
    most: Expr | None = None
    is_element: bool = False  # it is one element of a tensor, and that gives its range
    overflows: bool = False  # a loop multiplies it, and nothing holds it back


class Moment(NamedTuple):
    """A scope as it was at one moment."""

    scope: Scope
    facts: Facts
    time: int
    is_dead: bool
    is_uncertain: bool
    ties: tuple[Condition, ...]

    def about(self, names: Iterable[str]) -> Facts:
        """The facts, with those about the opaque values among `names`."""
        return narrowed(self.facts, *self.scope.kept_aside(names, self.time)) or self.facts

    @property
    def loops(self) -> tuple[Loop, ...]:
        """The counted loops around it, outermost first."""
        scopes = reversed(self.scope.ancestry())
        return tuple(loop for scope in scopes if not scope.is_blind for loop in scope.loops)

    @property
    def guard(self) -> Condition:
        """Under which an iteration of those loops gets here, if nothing stops it."""
        return all_of(s.guard for s in self.scope.ancestry() if s.is_blind or not s.loops)


@dataclass(eq=False)
class Scope:
    """The body of a function, a loop or a branch.

    Facts about opaque values are kept aside and joined only to the queries that mention them, so
    a long program of unknown operations does not slow every query down.
    """

    facts: Facts
    opaque: dict[str, Origin]
    parent: Scope | None = None
    guard: Condition = TRUE
    loops: tuple[Loop, ...] = ()
    is_dead: bool = False  # no run gets here
    is_uncertain: bool = False  # earlier code may stop the run, in a way that is not in the facts
    ties: tuple[Condition, ...] = ()  # the facts that relate an opaque value to other variables
    is_box: bool = False  # its loops are the implicit ones of a structured operation
    is_lanes: bool = False  # its loops are over the indices of one tensor or vector
    is_blind: bool = False  # it runs an unknown number of times
    broken_by: Need | None = None  # the need that can never hold, if that is why it is dead
    broken_within: Need | None = None  # such a need of a scope further in
    needs: list[Need] = field(default_factory=list)
    settled: set[Condition] = field(default_factory=set)
    notes: dict[object, Any] = field(default_factory=dict)  # for the rules that run within it
    _aside: dict[str, list[tuple[int, Condition]]] = field(default_factory=dict)
    _extended: dict[tuple[Condition, ...], Facts] = field(default_factory=dict)

    @property
    def space(self) -> Space:
        """Its runs, for one run of its parent."""
        return Space(self.loops, TRUE if self.loops and not self.is_blind else self.guard)

    def now(self) -> Moment:
        return Moment(self, self.facts, tick(), self.is_dead, self.is_uncertain, self.ties)

    def ancestry(self) -> list[Scope]:
        """This scope and those around it, innermost first."""
        found = [self]
        while (parent := found[-1].parent) is not None:
            found.append(parent)
        return found

    def loop_names(self) -> list[str]:
        """The variables of the loops around this point, outermost first."""
        return [str(loop.var) for scope in reversed(self.ancestry()) for loop in scope.loops]

    def opaque_in(self, names: Iterable[str]) -> list[str]:
        return sorted(name for name in names if name in self.opaque)

    def is_about_opaque(self, condition: Condition) -> bool:
        """Whether it speaks of opaque values and of nothing else."""
        return bool(condition.variables) and condition.variables <= self.opaque.keys()

    def kept_aside(self, names: Iterable[str], until: int | None = None) -> list[Condition]:
        """The facts about the opaque values among `names`, and about those that they mention."""
        pending, seen = self.opaque_in(names), set()
        found: dict[Condition, None] = {}
        while pending and len(found) < _MAX_OPAQUE_FACTS:
            name = pending.pop(0)
            if name in seen:
                continue
            seen.add(name)
            for scope in self.ancestry():
                for time, condition in scope._aside.get(name, ()):
                    if until is None or time < until:
                        found[condition] = None
                        pending += self.opaque_in(condition.variables)
        return list(found)

    def about(self, formula: Expr | Condition) -> Facts:
        """The facts, with those about the opaque values in the formula."""
        return self.about_names(formula.variables) if self.opaque else self.facts

    def about_names(self, names: Iterable[str]) -> Facts:
        try:
            return self._with(*self.kept_aside(names))
        except ContradictionError:
            return self.facts

    def _with(self, *conditions: Condition) -> Facts:
        if not conditions:
            return self.facts
        if conditions not in self._extended:
            self._extended[conditions] = self.facts.assume(*conditions)
        return self._extended[conditions]

    def assume(self, condition: Condition, restricts: bool = True) -> None:
        """Raises `ContradictionError`, and changes nothing, if the condition cannot hold here.

        One that holds on every run `restricts` none, and so ties no variable to an opaque value.
        """
        parts = conjuncts(condition)
        aside = [part for part in parts if self.opaque_in(part.variables)]
        if aside:
            self.about(condition).assume(condition)
        self.adopt(self._with(*(part for part in parts if part not in aside)))
        for part in aside:
            if restricts and not self.is_about_opaque(part):
                self.ties += (part,)
            for name in self.opaque_in(part.variables):
                self._aside.setdefault(name, []).append((tick(), part))

    def define(self, condition: Condition, restricts: bool = False) -> bool:
        """States what is so on each run that gets here. It is False if that clashes, as none
        does."""
        try:
            self.assume(condition, restricts)
        except ContradictionError:
            return False
        return True

    def adopt(self, facts: Facts) -> None:
        """Takes on facts that extend its own, and say nothing of opaque values."""
        if facts is not self.facts:
            self.facts, self._extended = facts, {}

    def enter(self, guard: Condition, loops: tuple[Loop, ...] = ()) -> Scope:
        state = self.is_dead, self.is_uncertain, self.ties
        inner = Scope(self.facts, self.opaque, self, guard, loops, *state)
        inner._extended = self._extended  # many loops in a row have one guard
        inner.is_dead |= not inner.define(guard, restricts=True)
        if inner._extended is self._extended:
            inner._extended = {}
        return inner

    def varies(self, names: Iterable[str]) -> bool:
        """Whether any of `names` is an opaque value that is made anew in this scope."""
        return any(self in self.opaque[name].scope.ancestry() for name in self.opaque_in(names))

    def total(self, formula: _Formula) -> _Formula:
        """A formula from an inner scope, safe to evaluate even where that scope does not run."""
        safe = rewrite(formula, self._clamped) if symbolic_divisors([formula]) else formula
        # A divisor that has cancelled was positive in that scope, and need not be so here.
        return as_it_reads(safe) if isinstance(safe, Condition) else safe

    def _clamped(self, node: Node) -> Expr | None:
        if not isinstance(node, FloorDiv | Mod):
            return None
        if self.about(node.divisor).implies(node.divisor >= 1):
            return None
        return build(type(node)(node.numerator, maximum(node.divisor, 1)))
