"""A few points that meet the facts. They refute most false guesses before any proof is tried."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import mypyc_attr

from affine._deciding.budgets import SAMPLES
from affine._deciding.knowledge import Knowledge
from affine._deciding.ranges import EVERYTHING
from affine._deciding.witness import Dice, pick
from affine._errors import LimitError
from affine._values.condition import Condition
from affine._values.condition_walks import holds_at
from affine._values.expr import Atom, Expr
from affine._values.traverse import Point, Probe, UndefinedError

# How far each sample may lie from 0. The last are past the usual constants.
_SPREADS: Final = (0, 6, 15, 30, 51, 108, 1000, 8000)


@final
@mypyc_attr(acyclic=True)
class _Sample(Probe):
    """Chooses values when they are first asked for, a whole component at a time."""

    def __init__(self, knowledge: Knowledge, seed: int) -> None:
        super().__init__({})
        self.knowledge = knowledge
        self.seed = seed

    def missing(self, variable: Atom) -> int:
        component = self.knowledge.components.get(variable)
        if component is None:
            value = self.values[variable] = self._free_value(variable)
            return value
        found = component.sample(self.seed)
        if found is None:
            raise UndefinedError("no point is known to meet the facts")
        value = self.values[variable] = found[variable]
        return value

    def _free_value(self, variable: Atom) -> int:
        interval = self.knowledge.bounds.get(variable, EVERYTHING)
        if self.seed == 0:
            return interval.nearest(0)
        if self.seed == 1 and interval.high is not None:
            return interval.high
        dice = Dice(variable.salt + self.seed * 1009)
        return pick(interval, dice, _SPREADS[self.seed])


@final
@mypyc_attr(acyclic=True)
class Samples:
    """Each depends only on the facts, never on the questions asked before."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self._points: list[Point | None] = [None] * SAMPLES

    def point(self, number: int) -> Point:
        point = self._points[number]
        if point is None:
            point = self._points[number] = _Sample(self.knowledge, number)
        return point

    def completing(self, values: dict[Atom, int]) -> Point:
        """Values that meet some components, with those of sample 0 for all else."""
        point = _Sample(self.knowledge, 0)
        point.values = values
        return point

    def remembered(self) -> int:
        first = self._points[0]
        return 0 if first is None else len(first.computed)

    def refuting(self, claim: Condition, first: int, end: int) -> Point | None:
        """Of the samples with these numbers, one at which the claim is false."""
        for number in range(first, end):
            point = self.point(number)
            try:
                if not holds_at(claim, point):
                    return point
            except (UndefinedError, LimitError):
                continue
        return None

    def sees_negative(self, e: Expr) -> bool:
        for number in range(SAMPLES):
            value = value_at(self.point(number), e)
            if value is not None and value < 0:
                return True
        return False

    def greatest(self, e: Expr, limit: int | None) -> int | None:
        """The greatest value that `e` is seen to take. It cannot exceed `limit`."""
        best: int | None = None
        for number in range(SAMPLES):
            value = value_at(self.point(number), e)
            if value is not None and (best is None or value > best):
                best = value
                if value == limit:
                    break
        return best

    def only_value(self, e: Expr) -> int | None:
        """The value of `e`, if it is the same at every sample."""
        seen: int | None = None
        for number in range(SAMPLES):
            value = value_at(self.point(number), e)
            if seen is None:
                seen = value
            elif value is not None and value != seen:
                return None
        return seen

    def only_quotient(self, num: Expr, den: Expr) -> int | None:
        """The value of `num floordiv den`, if it is the same at every sample."""
        seen: int | None = None
        for number in range(SAMPLES):
            top, bottom = value_at(self.point(number), num), value_at(self.point(number), den)
            if top is not None and bottom is not None and bottom > 0:
                if seen is not None and seen != top // bottom:
                    return None
                seen = top // bottom
        return seen


def value_at(point: Point, e: Expr) -> int | None:
    try:
        return point.value(e)
    except (UndefinedError, LimitError):
        return None
