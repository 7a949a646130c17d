"""The least and the greatest value of an expression under facts."""

from __future__ import annotations

from affine._deciding.budgets import (
    ENUMERATION_WORK,
    FIRST_GUESS_BITS,
    FULL,
    GUESSES,
    LAST_GUESS_BITS,
    UNDECIDED_GUESSES,
)
from affine._deciding.prover import Prover
from affine._deciding.ranges import Interval
from affine._deciding.search import Search
from affine._deciding.windows import window
from affine._deciding.witness import every_point, variables_among
from affine._errors import LimitError
from affine._isl.context import OutOfBudgetError
from affine._values.condition import (
    Condition,
    nonnegative,
)
from affine._values.condition_walks import is_affine
from affine._values.expr import Expr, constant, depth_of
from affine._values.polynomial import merge, scale
from affine._values.traverse import UndefinedError, variables_in


def bounds(prover: Prover, e: Expr) -> Interval:
    rough = prover.ranges.interval(e)
    if not e.atoms or (prover.knowledge.is_box and depth_of(e) == 1):
        return rough
    low = _greatest(prover, scale(e, -1), None if rough.low is None else -rough.low)
    return Interval(None if low is None else -low, _greatest(prover, e, rough.high))


def _lesser(a: int | None, b: int | None) -> int | None:
    return b if a is None else a if b is None else min(a, b)


def _greatest(prover: Prover, e: Expr, best: int | None) -> int | None:
    """Improves on the upper bound `best`."""
    seen = prover.samples().greatest(e, best)
    if seen is not None and seen == best:
        return best
    conditions = prover.knowledge.connected(variables_in([e]))
    linear = e.is_affine and all(is_affine(c) for c in conditions)
    if not linear and seen is not None and prover.proves(_at_most(e, seen)):
        return seen
    try:
        search = Search(conditions, prover.ranges, FULL.cases // (1 if linear else 6))
        best = _lesser(best, search.upper_bound(e))
        if linear:
            return best
    except (OutOfBudgetError, LimitError):
        pass
    variables = variables_among([*conditions, nonnegative(e)])
    box = window(conditions, variables, prover.knowledge.bounds, [e], ENUMERATION_WORK)
    if box is None:
        return best if seen is None else _by_proofs(prover, e, seen, best)
    try:
        return max(
            [point.value(e) for point in every_point(conditions, variables, box)], default=best
        )
    except (LimitError, UndefinedError):
        return best


def _at_most(e: Expr, bound: int) -> Condition:
    return nonnegative(merge(constant(bound), e, -1))


def _by_proofs(prover: Prover, e: Expr, reached: int, best: int | None) -> int | None:
    """The least bound that the prover confirms, by bisection from a value that is `reached`."""
    undecided, bits = 0, FIRST_GUESS_BITS
    for step in range(GUESSES):
        if undecided == UNDECIDED_GUESSES or (
            bits > LAST_GUESS_BITS if best is None else reached >= best
        ):
            break
        if best is None:
            guess, bits = abs(reached) + (1 << bits), bits * 2
        else:
            # A bound that is already known is often reached, and then one question settles it.
            guess = (reached + best) // 2 if step else best - 1
        holds = prover.decides(_at_most(e, guess))
        if holds:
            best = guess
        else:
            reached = guess + 1
            undecided += holds is None
    return best
