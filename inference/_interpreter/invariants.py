"""Bounds that a carried number keeps through all iterations of its loop.

The body takes the number from `old` to `new`. The *limits* are the values that it starts from, is
compared with or is divided by. Each way to bound it by a limit that holds at the start is a
candidate. Candidates that the body may break, even given all the others, are dropped until none is.

For the slot of a ring, `new = select(old + 1 < 3, old + 1, 0)` from 0, the limits are 0 and 2. Of
the candidates `old >= 0`, `old <= 0` and `old <= 2`, the second is dropped and the others stay.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from affine import TRUE, Condition, Expr, all_of, symbol
from affine.view import Compare, FloorDiv, Mod, Product, Sum, linear_parts, view, walk
from inference._interpreter.cursor import Cursor
from inference._types.formulas import ZERO, comparisons

_VALUE, _START = symbol("_carried"), symbol("_carried_start")
_MAX_LIMITS = 6


class Invariant(NamedTuple):
    """`bounds` are over two placeholders. Each iteration adds from `least_gain` to `most_gain`."""

    bounds: tuple[Condition, ...] = ()
    least_gain: int | None = None
    most_gain: int | None = None
    overflows: bool = False  # the loop multiplies it, and nothing holds it back

    def at(self, value: Expr, start: Expr) -> list[Condition]:
        return [bound.substitute({_VALUE: value, _START: start}) for bound in self.bounds]

    def impose(self, here: Cursor, value: Expr, start: Expr, count: Expr | None) -> None:
        """States it of a stand-in, after `count` iterations."""
        if self.overflows:
            here.walk.opaque[str(value)] = here.walk.opaque[str(value)]._replace(overflows=True)
        here.grant(all_of(self.at(value, start)))
        if count is not None and (self.least_gain, self.most_gain) != (None, None):
            count, gained = here.simplify(count), value - start
            here.grant(TRUE if self.least_gain is None else gained >= count * self.least_gain)
            here.grant(TRUE if self.most_gain is None else gained <= count * self.most_gain)


class Transition(NamedTuple):
    """What one iteration, which runs `inside`, does to a number that is `start` at first."""

    outside: Cursor
    inside: Cursor
    start: Expr
    old: Expr
    new: Expr
    test: Condition
    is_counted: bool

    def keeps(self, invariant: Invariant) -> bool:
        """Whether the invariant holds at first, and after an iteration that was given it."""
        gain, least, most = self.new - self.old, invariant.least_gain, invariant.most_gain
        after = invariant.at(self.new, self.start)
        after += [TRUE if least is None else gain >= least, TRUE if most is None else gain <= most]
        at_first = invariant.at(self.start, self.start)
        return all(map(self.outside.holds, at_first)) and all(map(self.inside.holds, after))


def _limits(move: Transition) -> Iterator[Expr]:
    """Each value of `old` at which the test or a part of `new` may turn."""
    sides = [n.left - n.right for c in comparisons(move.test) if isinstance(n := view(c), Compare)]
    for part in (*sides, *walk(move.new)):
        node = view(part)
        if isinstance(node, Mod | FloorDiv) and move.old.variables & node.numerator.variables:
            yield node.divisor - 1
        parts = linear_parts(part, [move.old])
        if parts is not None and parts[0][0] in (1, -1):
            yield from (-parts[1] * parts[0][0] + shift for shift in (0, -1))


def _multiplies(new: Expr, stand_ins: frozenset[str]) -> bool:
    for node in map(view, walk(new)):
        if isinstance(node, Product) and any(e.variables & stand_ins for e in node.factors):
            return True
        if isinstance(node, Sum):
            if sum(abs(weight) for term, weight in node.terms if term.variables & stand_ins) > 1:
                return True
    return False


def find_invariant(move: Transition, stand_ins: frozenset[str]) -> Invariant:
    inside, old, new, start = move.inside, move.old, move.new, move.start
    steady = [e for e in dict.fromkeys(_limits(move)) if move.outside.is_visible(e)]
    limits = list(dict.fromkeys([_START, ZERO, *steady[:_MAX_LIMITS]]))
    candidates = [bound for limit in limits for bound in (_VALUE >= limit, _VALUE <= limit)]

    def at(bound: Condition, value: Expr) -> Condition:
        return bound.substitute({_VALUE: value, _START: start})

    def follows(bound: Condition, value: Expr) -> bool:
        return inside.holds(~all_of(at(each, old) for each in kept) | at(bound, value))

    kept = [bound for bound in candidates if move.outside.holds(at(bound, start))]
    while len(still := [bound for bound in kept if follows(bound, new)]) < len(kept):
        kept = still
    least, most = inside.scope.about(new - old).bounds(new - old)
    if None in (least, most) and _multiplies(new, stand_ins):
        lows, highs = candidates[::2], candidates[1::2]
        if not all(any(follows(bound, old) for bound in side) for side in (lows, highs)):
            return Invariant(overflows=True)
    return Invariant(tuple(kept), *((least, most) if move.is_counted else ()))
