"""A few points that meet the facts. They refute most false guesses before any proof is tried."""

from __future__ import annotations

import zlib
from typing import Final, final

from affine._deciding.knowledge import Knowledge
from affine._deciding.ranges import EVERYTHING
from affine._deciding.witness import Dice, Trials, pick
from affine._errors import LimitError
from affine._values.expr import Atom, Expr
from affine._values.traverse import Point, UndefinedError

_SAMPLES: Final = 8
_TRIALS_PER_SAMPLE: Final = 5


@final
class _Sample(Point):
    """Chooses values when they are first asked for, a whole component at a time."""

    def __init__(self, knowledge: Knowledge, witness: dict[Atom, int], seed: int) -> None:
        super().__init__({})
        self.knowledge = knowledge
        self.witness = witness
        self.seed = seed

    def missing(self, variable: Atom) -> int:
        component = self.knowledge.components.get(variable)
        if component is None:
            self.values[variable] = self._free_value(variable)
            return self.values[variable]
        if variable not in self.witness:
            raise UndefinedError("no point is known to meet the facts")
        trials = Trials(component.conditions, self.knowledge.bounds)
        found = trials.find(self.seed * _TRIALS_PER_SAMPLE, _TRIALS_PER_SAMPLE)
        if found is None:
            found = {v: self.witness[v] for v in component.variables}
        self.values.update(found)
        return found[variable]

    def _free_value(self, variable: Atom) -> int:
        interval = self.knowledge.bounds.get(variable, EVERYTHING)
        if self.seed == 0:
            return interval.nearest(0)
        if self.seed == 1 and interval.high is not None:
            return interval.high
        dice = Dice(zlib.crc32(variable.name.encode()) + self.seed * 1009)
        return pick(interval, dice, self.seed * self.seed * 3 + 3)


@final
class Samples:
    """Each depends only on the facts, never on the questions asked before."""

    def __init__(self, knowledge: Knowledge, witness: dict[Atom, int]) -> None:
        self.points: list[Point] = [_Sample(knowledge, witness, seed) for seed in range(_SAMPLES)]

    def sees_negative(self, e: Expr) -> bool:
        for point in self.points:
            value = value_at(point, e)
            if value is not None and value < 0:
                return True
        return False

    def only_value(self, e: Expr) -> int | None:
        """The value of `e`, if it is the same at every sample."""
        seen: int | None = None
        for point in self.points:
            value = value_at(point, e)
            if seen is None:
                seen = value
            elif value is not None and value != seen:
                return None
        return seen


def value_at(point: Point, e: Expr) -> int | None:
    try:
        return point.value(e)
    except (UndefinedError, LimitError):
        return None
