"""At which sizes `before` is valid, and whether `after` is valid at all of those.

Each check of a trace fails at some set of sizes. Those of `after` must lie within those of
`before`. Where a check is beyond isl, the prover is asked, given what `before` needs of the sizes.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from affine import AffineError, Condition, Facts, all_of
from affine.relations import Relation, Universe
from affine.view import Compare, view
from inference._dataflow.restating import is_linear
from inference._dataflow.trace import Check, Trace
from inference._rules.spaces import Space
from inference._types.formulas import conjuncts, narrowed


class Doubt(NamedTuple):
    """A check of `after` that is not proved. It fails, if at all, only at these sizes."""

    check: Check
    sizes: Relation


def _reaching(check: Check) -> list[Condition]:
    return [part for nest in check.nest.ancestry for part in conjuncts(nest.own_condition)]


def _is_convex(condition: Condition) -> bool:
    return isinstance(node := view(condition), Compare) and node.relation != "!="


class Validity:
    """`facts` hold on each valid run of `before`, and `sizes` are those that the plainest of the
    facts allow. At the sizes in `faults`, no run is valid."""

    def __init__(self, before: Trace, facts: Facts, universe: Universe) -> None:
        self.facts, self._universe = facts, universe
        stated = [part for each in facts.conditions for part in conjuncts(each)]
        self.sizes = universe.relation((), (), all_of(c for c in stated if _is_convex(c)))
        faults = [universe.relation((), (), ~each) for each in stated if not _is_convex(each)]
        self._checks = [c for c in before.checks() if c.flag is None and not c.nest.is_by_data]
        for check in self._checks:
            parts = [*_reaching(check), ~check.condition]
            if all(is_linear(each, universe.sizes) for each in parts):
                faults.append(self._sizes_where(check, parts))
        self.faults: list[Relation] = []
        self._invalid = self.sizes - self.sizes
        for each in dict.fromkeys(faults):
            if not (each := each.at(self.sizes)) <= self._invalid:
                self.faults.append(each)
                self._invalid = (self._invalid | each).tidied()

    def _sizes_where(self, check: Check, parts: list[Condition]) -> Relation:
        points = self._universe.relation(check.nest.variables, (), all_of(parts))
        return points.at(self.sizes).sizes().tidied()

    def is_excused(self, sizes: Relation) -> bool:
        """Whether `before` is valid at none of them."""
        return sizes.at(self.sizes) <= self._invalid

    @functools.cached_property
    def lifted(self) -> Facts:
        """The facts, with what each check of `before` needs of the sizes, as far as that is
        known."""
        facts = self.facts
        for loops, guard, claim in dict.fromkeys(
            (c.nest.loops, c.nest.guards, c.condition) for c in self._checks
        ):
            with suppress(AffineError):
                if (needed := Space(loops, guard, self.facts).for_all(claim)) is not None:
                    facts = narrowed(facts, needed) or facts
        return facts

    @functools.cached_property
    def for_points(self) -> Facts:
        """What a point that isl finds valid must still be tested for."""
        checks = (part for each in self._checks for part in (*_reaching(each), each.condition))
        return self.facts if all(is_linear(each, ()) for each in checks) else self.lifted

    def doubts(self, after: Trace) -> Iterator[Doubt]:
        seen = set()
        for check in after.checks():
            parts = [*_reaching(check), *([] if check.flag else [~check.condition])]
            linear = [each for each in parts if is_linear(each, self._universe.sizes)]
            if (key := (check.nest.variables, all_of(parts))) in seen and check.flag is None:
                continue
            if self.is_excused(sizes := self._sizes_where(check, linear)):
                seen.add(key)
            elif check.flag is None and self._is_proved(check, parts):
                seen.add(key)
            else:
                yield Doubt(check, sizes)

    def _is_proved(self, check: Check, parts: list[Condition]) -> bool:
        stated = (*parts, *self.facts.conditions, *(each.condition for each in self._checks))
        if all(is_linear(each, ()) for each in stated):
            return False  # isl has had the very question
        facts = narrowed(self.lifted, *_reaching(check))
        return facts is None or bool(facts.prove(check.condition))
