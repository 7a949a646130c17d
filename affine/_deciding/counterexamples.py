"""From any point that breaks a claim to a small one that names every variable."""

from __future__ import annotations

from typing import final

from affine._deciding.budgets import QUICK, SMALL_VALUE, TINY_VALUE
from affine._deciding.prover import Prover
from affine._deciding.ranges import EVERYTHING, Interval, bounding
from affine._deciding.witness import Trials, shrunk
from affine._isl.context import OutOfBudgetError
from affine._values.condition import Condition, variables_of, written_exprs
from affine._values.condition_walks import is_affine
from affine._values.expr import Atom
from affine._values.order import sort_atoms
from affine._values.traverse import Point, variables_in


def _reach(point: dict[Atom, int]) -> int:
    return max([abs(value) for value in point.values()], default=0)


def _smallest(prover: Prover, trials: Trials, point: dict[Atom, int]) -> dict[Atom, int]:
    conditions = trials.conditions
    point = shrunk(conditions, point)
    if _reach(point) > TINY_VALUE and not all(is_affine(c) for c in conditions):
        point = min(point, shrunk(conditions, trials.near_origin() or point), key=_reach)
    radius = SMALL_VALUE
    while radius * 2 < _reach(point) and radius < 1 << 16:
        near = [c for v in point for c in bounding(v, Interval(-radius, radius))]
        try:
            closer = prover.find(conditions + near, QUICK.cases)
        except OutOfBudgetError:
            break
        if closer is not None:
            return shrunk(conditions, closer)
        radius *= SMALL_VALUE
    return point


@final
class Refutation:
    """A claim with a point that breaks it. Most callers want only that verdict, so the work of
    making the point fit to be shown is left until it is asked for."""

    def __init__(
        self, prover: Prover, facts: tuple[Condition, ...], claim: Condition, point: Point
    ) -> None:
        self.prover = prover
        self.facts = facts
        self.claim = claim
        self.point = point

    def is_complete(self) -> bool:
        """Whether a point is known for the facts that are not connected to the claim, too."""
        knowledge = self.prover.knowledge
        if not knowledge.unwitnessed:
            return True
        touched = knowledge.touched(variables_of(self.claim))
        # A sample has no values for such a component, though the rest may settle the claim.
        return all(
            each in touched and each.variables[0] in self.point.values
            for each in knowledge.unwitnessed
        )

    def values(self) -> dict[str, int]:
        knowledge = self.prover.knowledge
        trials = self.prover.trials_against(self.claim)
        # A sample may lie far out, where the first trial is the point nearest to 0.
        found = trials.find(0, 1) or {v: self.point.atom_value(v) for v in trials.variables}
        point = _smallest(self.prover, trials, found)
        variables = variables_in([e for c in (self.claim, *self.facts) for e in written_exprs(c)])
        sort_atoms(variables)
        for v in variables:
            if v not in point:
                component = knowledge.components.get(v)
                if component is None or component.witness is None:
                    point[v] = knowledge.bounds.get(v, EVERYTHING).nearest(0)
                else:
                    point = shrunk(component.conditions(), component.witness) | point
        return {v.name: point[v] for v in variables}
