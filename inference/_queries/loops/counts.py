"""How often the body of each loop is run."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from affine import (
    AffineError,
    Condition,
    ContradictionError,
    Expr,
    Facts,
    Loop,
    normalize_for,
)
from inference._interpreter.events import LoopRun
from inference._interpreter.scope import Scope
from inference._interpreter.solution import Solution
from inference._queries.runs import count_runs
from inference._rules.spaces import names_of_loops, stepping
from inference._types.formulas import ZERO, narrowed


class Count(NamedTuple):
    trips: Expr | None = None
    runs: Expr | None = None
    why: str = ""


def origin_of(solution: Solution, name: str) -> str:
    op = solution.opaque[name].op
    return f"a value without a formula, from {op.name} on line {op.line}"


class Counter:
    """`steps` are what it has assumed: that a step is positive even if its loop is not reached."""

    def __init__(self, solution: Solution) -> None:
        self.solution = solution
        self.steps: dict[Condition, LoopRun] = {}

    def count(self, run: LoopRun, body: Scope, depth: int) -> Count:
        """The counts of the loop at `depth` among those of one operation."""
        at, loop = run.point, body.loops[depth]
        if at.is_dead:
            return Count(ZERO, ZERO)
        outside = at.about(names_of_loops([loop]))
        try:
            trips = normalize_for(stepping(loop, outside), facts=outside).trip_count
        except AffineError as error:
            return Count(why=str(error))
        if any(scope.is_blind for scope in at.scope.ancestry()):
            return Count(trips, why="the code around it runs an unknown number of times")
        loops = [*at.loops, *body.loops[: depth + 1]]
        opaque = at.scope.opaque_in(names_of_loops(loops) | at.guard.variables)
        for name in opaque:
            if self.solution.opaque[name].scope.loop_names():
                return Count(trips, why=f"it depends on {origin_of(self.solution, name)}")
        facts = self._with_positive_steps(loops, run)
        facts = narrowed(facts, *self.solution.top.kept_aside(opaque)) or facts
        nest = [stepping(each, facts) for each in loops]
        try:
            return Count(trips, count_runs(self.solution, nest, at.guard, facts))
        except AffineError as error:
            return Count(trips, why=str(error))

    def _with_positive_steps(self, nest: Sequence[Loop], run: LoopRun) -> Facts:
        """Only those of this nest: another may run just where one of these is not positive."""
        facts = self.solution.top.facts
        for step in (loop.step for loop in nest):
            is_of_arguments = step.variables <= self.solution.signature.variables.keys()
            if is_of_arguments and not facts.implies(step >= 1):
                with suppress(ContradictionError):
                    facts = facts.assume(step >= 1)
                    self.steps.setdefault(step >= 1, run)
        return facts
