"""Turns a condition on a loop's variable into bounds: to split the loop there, or to narrow it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from affine._bounds.lifting import lifted_arms
from affine._errors import AffineError
from affine._facts import Facts, FactsLike
from affine._loops.loops import Loop, direction, facts_outside, symbolic_bounds, well_scoped
from affine._loops.nest import assuming
from affine._loops.rows import Solved, plain_rows, solve_row
from affine._values.condition import (
    NONNEGATIVE,
    ZERO_VALUED,
    Condition,
    ConditionLike,
    all_of,
    as_condition,
    conjuncts,
)
from affine._values.expr import MAX, MIN, Expr
from affine._values.operators import maximum, minimum


def _margins(part: Condition) -> list[Expr] | None:
    """Formulas that are all at least 0 just where a comparison holds."""
    if part.kind == NONNEGATIVE:
        return [part.expr]
    return [part.expr, -part.expr] if part.kind == ZERO_VALUED else None


def _as_bounds(
    margins: Iterable[Expr], var: Expr, names: Collection[str], facts: Facts
) -> list[Solved] | None:
    solved = [solve_row(row, var, names, facts) for e in margins for row in plain_rows(e, names)]
    return None if None in solved else [each for each in solved if each is not None]


def _first_from(loop: Loop, bounds: Sequence[Expr], facts: Facts) -> Expr:
    """The first value that the loop would take, were it to go on for ever, which is no less than
    any of the bounds."""
    if loop.step != 1:
        steps = ((bound - loop.lower).ceildiv(loop.step) for bound in bounds)
        bounds = [loop.lower + count * loop.step for count in steps]
    return _extreme(MAX, [loop.lower, *bounds], facts)


def _extreme(kind: int, values: Iterable[Expr], facts: Facts) -> Expr:
    """The minimum or the maximum, with its arms kept at the top, as MLIR's bounds have them."""
    arms = [facts.simplify(arm) for e in values for arm in lifted_arms(e, kind, facts)]
    kept, sign = list(dict.fromkeys(arms)), 1 if kind == MIN else -1
    for arm in kept[::-1]:
        if any(facts.implies((arm - other) * sign >= 0) for other in kept if other != arm):
            kept.remove(arm)
    return (minimum if kind == MIN else maximum)(*kept)


def split_loop(
    loop: Loop, condition: ConditionLike, inner: Iterable[Loop] = (), *, facts: FactsLike = None
) -> tuple[Loop | None, Loop | None, Loop | None]:
    """Three loops that in turn run the iterations of `loop`. `condition` holds in the second.

    With `inner` loops, it holds at each of their iterations. The first and the third loop are the
    borders, and a part is None if it is proved to be empty. The condition must be a conjunction of
    comparisons that each bound the loop's variable, and the loop must count up.

    >>> split_loop(Loop("i", 0, "n", 4), "i + 4 <= n", facts="n >= 0")
    (None, for i = 0 to n - 3 step 4, for i = (n floordiv 4) * 4 to n step 4)
    >>> split_loop(Loop("y", 0, "n"), "0 <= y + p - 1 < n", [Loop("p", 0, 3)], facts="n >= 2")
    (for y = 0 to 1, for y = 1 to n - 1, for y = n - 1 to n)
    """
    nest = well_scoped([loop, *inner], nested=True)
    known, name = facts_outside(nest, facts), str(loop.var)
    if direction(loop, known) < 0:
        raise AffineError(f"the loop over `{name}` counts down; normalize it first")
    inside, bounds = assuming(known, [loop.lower <= loop.var, loop.var < loop.upper]), []
    for part in conjuncts(as_condition(condition)) if inside is not None else ():
        margins = _margins(part)
        least = margins and [symbolic_bounds(e, nest[1:], facts=inside)[0] for e in margins]
        open_ones = [e for e in least or () if inside is not None and not inside.implies(e >= 0)]
        found = None if margins is None else _as_bounds(open_ones, loop.var, [name], known)
        if found is None:
            raise AffineError(
                f"`{part}` is no bound on `{name}`, so its loop cannot be split by it"
            )
        bounds += found
    lows = [each.bound for each in bounds if each.is_lower]
    highs = [each.bound for each in bounds if not each.is_lower]
    start, end = _first_from(loop, lows, known), _extreme(MIN, [loop.upper, *highs], known)
    before = (
        loop.lower,
        _extreme(MIN, [loop.upper, maximum(*lows)] if lows else [loop.lower], known),
    )
    after = _first_from(loop, [*lows, minimum(*highs)], known) if highs else loop.upper, loop.upper
    first, middle, last = (
        None if known.implies(lower >= upper) else Loop(loop.var, lower, upper, loop.step)
        for lower, upper in (before, (start, end), after)
    )
    return first, middle, last


def narrowed(loops: Sequence[Loop], where: Condition, facts: Facts) -> tuple[list[Loop], Condition]:
    """Loops whose bounds take in what they can of a condition, and the rest of that condition."""
    result, rest, names = list(loops), [], [str(loop.var) for loop in loops]
    for part in conjuncts(where):
        at = max((at for at, name in enumerate(names) if name in part.variables), default=-1)
        margins, found = _margins(part), None
        if at >= 0 and margins is not None and facts.implies(result[at].step >= 1):
            found = _as_bounds(margins, result[at].var, names, facts)
        if found is None:
            rest.append(part)
            continue
        loop, highs = result[at], [each.bound for each in found if not each.is_lower]
        lower = _first_from(loop, [each.bound for each in found if each.is_lower], facts)
        result[at] = Loop(loop.var, lower, minimum(loop.upper, *highs), loop.step)
    return result, all_of(rest)
