"""A nest that has been checked, with what every question about it needs."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable

from affine._bounds.spans import names_known
from affine._deciding.guards import with_guards
from affine._errors import ContradictionError, LimitError
from affine._facts import Facts, FactsLike
from affine._loops.loops import Loop, direction, facts_outside, well_scoped
from affine._values.condition import Condition, conjuncts, eq, exprs_of
from affine._values.expr import Expr
from affine._values.interning import variable
from affine._values.traverse import fresh_name, symbolic_divisors

MAX_NEST_DEPTH = 24


def _doubtful_divisors(exprs: list[Expr], facts: Facts, moving: Collection[str] = ()) -> list[Expr]:
    """Those that are not known to be positive, and are free of the `moving` variables."""
    fixed = [d for d in symbolic_divisors(exprs) if d.variables.isdisjoint(moving)]
    return [d for d in fixed if not facts.implies(d >= 1)]


class Nest:
    """`facts` speak of the sizes alone, and take each size that is a divisor to be positive.

    `others` are the further expressions of the question, such as subscripts, and `inner` the loops
    that only some of those are in. `guards` has each given condition in the form to use, in which
    a divisor that it guards need not be positive.
    """

    def __init__(
        self,
        loops: Iterable[Loop],
        facts: FactsLike,
        others: Iterable[Expr] = (),
        inner: Iterable[Loop] = (),
        guards: Iterable[Condition] = (),
    ) -> None:
        listed = list(loops)
        if len(listed) > MAX_NEST_DEPTH:
            raise LimitError(f"a nest may be {MAX_NEST_DEPTH} deep, but this one is {len(listed)}")
        self.loops = well_scoped(listed, nested=True)
        self.variables = tuple(loop.var for loop in self.loops)
        self.names = frozenset(map(str, self.variables))
        inner = list(inner)
        every = [*self.loops, *inner]
        moving = {str(loop.var) for loop in every}
        exprs = [e for loop in every for e in (loop.lower, loop.upper, loop.step)]
        exprs += others
        known = facts_outside(self.loops, facts, inner)
        known = known.assume(*(d >= 1 for d in _doubtful_divisors(exprs, known, moving)))
        self.guards = {c: with_guards(c, _doubtful_divisors(exprs_of(c), known)) for c in guards}
        tested = [e for c in self.guards.values() for e in exprs_of(c)]
        self.facts = known.assume(*(d >= 1 for d in _doubtful_divisors(tested, known, moving)))
        self.sizes = names_known(known, *exprs, *tested) - moving
        self.taken = moving | self.sizes
        self.signs: list[int] = []
        for loop in self.loops:
            self.signs.append(self._sign(loop))

    def _sign(self, loop: Loop) -> int:
        if not loop.step.atoms:
            return 1 if loop.step.const > 0 else -1
        if self.facts.implies(loop.step >= 1):
            return 1
        with contextlib.suppress(ContradictionError):
            return direction(loop, self.facts.assume(*self.domain()))
        return 1  # the loop is never reached

    def domain(self, start: int = 0) -> list[Condition]:
        """The conditions under which the variables from `start` on are those of an iteration."""
        conditions = []
        for loop, sign in zip(self.loops[start:], self.signs[start:], strict=False):
            done, left = (loop.var - loop.lower) * sign, (loop.upper - loop.var) * sign
            conditions += [done >= 0, left >= 1]
            if loop.step != sign:
                conditions.append(eq(done % self.stride(loop, sign), 0))
        return conditions

    def stride(self, loop: Loop, sign: int) -> Expr:
        """The size of the step, spelled to be positive even where the loop is not reached."""
        stride = loop.step * sign
        return stride if not stride.atoms or self.facts.implies(stride >= 1) else stride.maximum(1)

    def positive_inside(self, size: Expr, depth: int) -> Facts | None:
        """Facts that make a size positive, if the loops above `depth` run only where it is.

        They say no more of it, so a formula made under them holds with `max(size, 1)` in its place.
        """
        if str(size) not in self.sizes or self.facts.implies(size >= 1):
            return None
        inside = assuming(self.facts, Nest(self.loops[:depth], self.facts).domain())
        if inside is None or not inside.implies(size >= 1):
            return None
        stated = (part for c in self.facts.conditions for part in conjuncts(c))
        return Facts(*(part for part in stated if str(size) not in part.variables), size >= 1)

    def fresh(self, wanted: str) -> Expr:
        """A variable that the question does not use yet."""
        name = fresh_name(wanted, self.taken)
        self.taken.add(name)
        return variable(name)


def assuming(facts: Facts, conditions: Iterable[Condition]) -> Facts | None:
    """The facts with the conditions, or None if they are found to clash."""
    try:
        return facts.assume(*conditions)
    except ContradictionError:
        return None
