"""Facts that share variables with one another and with no others."""

from __future__ import annotations

from typing import final

from mypy_extensions import mypyc_attr

from affine._deciding.backlog import users_of
from affine._deciding.budgets import FEW_FACTS, TRIALS_PER_SAMPLE
from affine._deciding.digest import Digest, with_plain_bounds
from affine._deciding.ranges import Interval, Ranges, bounding
from affine._deciding.witness import Trials
from affine._values.condition import Condition, compare_conditions, in_order, place_among
from affine._values.expr import Atom
from affine._values.order import sort_atoms


@final
@mypyc_attr(acyclic=True)
class Component:
    """All that it holds follows from the set of its facts, so any `Facts` with those may share it.

    `box` has the stated range of each variable, and `facts` the other conjuncts.
    """

    def __init__(self, facts: list[Condition], box: dict[Atom, Interval]) -> None:
        self.facts: list[Condition] = []
        for c in in_order(facts):
            if not self.facts or compare_conditions(self.facts[-1], c):
                self.facts.append(c)
        self.box = box
        self.variables = list(box)
        sort_atoms(self.variables)
        self.digest = Digest(self.facts, box.copy())
        self.witness: dict[Atom, int] | None = None  # set once, before anything shares this
        self._needed: list[Condition] | None = None
        self._conditions: list[Condition] | None = None
        self._trials: Trials | None = None
        self._users: dict[Atom, list[Condition]] | None = None
        self._samples: dict[int, dict[Atom, int]] = {}

    def states(self, c: Condition) -> bool:
        at = place_among(c, self.facts)
        return at > 0 and compare_conditions(self.facts[at - 1], c) == 0

    def users(self) -> dict[Atom, list[Condition]]:
        users = self._users
        if users is None:
            users = self._users = users_of(self.facts)
        return users

    def trials(self, facts: list[Condition]) -> Trials:
        return Trials(
            with_plain_bounds(facts), self.variables, self.digest.bounds, self.digest.residues
        )

    def needed(self) -> list[Condition]:
        """The facts, less those that the ranges of the variables imply. Most guards are such."""
        if len(self.facts) <= FEW_FACTS:
            return self.facts
        needed = self._needed
        if needed is None:
            ranges = Ranges({v: self.digest.bounds[v] for v in self.variables}, {})
            needed = self._needed = [c for c in self.facts if ranges.truth(c) is not True]
        return needed

    def conditions(self) -> list[Condition]:
        """Conditions that say all that it does, ranges included."""
        conditions = self._conditions
        if conditions is None:
            known = self.box if len(self.facts) <= FEW_FACTS else self.digest.bounds
            ends = [c for v in self.variables for c in bounding(v, known[v])]
            conditions = self._conditions = ends + self.digest.exact + self.needed()
        return conditions

    def sample(self, number: int) -> dict[Atom, int] | None:
        """A point that meets the facts, if any is known. Number 0 is the witness."""
        if number == 0 or self.witness is None:
            return self.witness
        found = self._samples.get(number)
        if found is None:
            trials = self._trials
            if trials is None:
                trials = self._trials = self.trials(self.needed())
            found = trials.find(number * TRIALS_PER_SAMPLE, TRIALS_PER_SAMPLE)
            found = self._samples[number] = self.witness if found is None else found
        return found
