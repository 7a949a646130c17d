"""How often a point within loops and branches is reached in one call of its function."""

from __future__ import annotations

from collections.abc import Sequence

from affine import Condition, Expr, Facts, Loop
from inference._interpreter.solution import Solution
from inference._rules.spaces import Space
from inference._types.formulas import ONE


def count_runs(
    solution: Solution, loops: Sequence[Loop], guard: Condition, facts: Facts, weight: Expr = ONE
) -> Expr:
    """A divisor in an inner scope is positive only there, but the count must hold for all sizes."""
    total = solution.top.total
    nest = [Loop(x.var, total(x.lower), total(x.upper), total(x.step)) for x in loops]
    return Space(nest, total(guard), facts).count(total(weight))
