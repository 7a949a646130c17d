"""Looks for sizes at which two functions differ, by running both.

The sizes come first from where a proof failed, since a grid of small sizes would miss a fault that
starts at 34. A difference that shows on some data only is kept in reserve, while larger sizes are
tried for one that shows on all. So whoever runs the counterexample will most likely see it too.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from affine import FALSE, AffineError, all_of, eq, symbol
from affine.relations import Relation, Universe
from inference._dataflow.execution import Data, FaultError, Run, UnrunnableError
from inference._dataflow.trace import Trace
from inference._queries.equal.validity import Validity
from inference._reports.equality import Difference
from inference._types.formulas import narrowed

_STEPS_IN_ALL, _STEPS_PER_RUN = 600_000, 150_000
_SEEDS = 8
_LEVELS = (1, 2, 3, 5, 9)
_FIRST_POINTS, _RANDOM_POINTS = 4, 24


class Refutation(NamedTuple):
    point: dict[str, int]
    why: str
    difference: Difference | None = None
    certainty: int = _SEEDS  # on how many of the seeds it shows

    def on_some_data(self, seeds: int) -> Refutation:
        """Whoever runs the counterexample on other numbers is told why it may not show."""
        why = f"{self.why}, for some values of the inputs"
        return self._replace(why=why, certainty=min(seeds, self.certainty))


def _differ(a: Any, b: Any, data: Data) -> bool:
    if a is None or b is None:
        return False
    return a != b if data.exact_sums else repr(a) != repr(b)


def _first_difference(before: Run, after: Run, data: Data) -> Difference | None:
    ours, theirs = before.outputs(), after.outputs()
    for name in sorted(ours | theirs, key=lambda name: (not name.startswith("dim"), name)):
        array = (ours.get(name) or theirs[name])[0]
        written = [side[name][1] if name in side else {} for side in (ours, theirs)]
        for cell in sorted(written[0] | written[1]):
            a, b = (each.get(cell) or before.initial(array, cell) for each in written)
            if _differ(a.value, b.value, data):
                shown = name if array.place is None else array.place.frame.name
                lines = (None if each.op is None else each.op.line for each in (a, b))
                return Difference(shown, cell, *lines)
    return None


def _told(found: Difference) -> str:
    place = found.container + (str(list(found.subscripts)) if found.subscripts else "")
    first, second = (
        "not written" if line is None else f"written on line {line}"
        for line in (found.before_line, found.after_line)
    )
    return f"{place} differs: it is {first} in `before`, and {second} in `after`"


class Refuter:
    """`variables` are those of the arguments. With `exact_sums`, a difference counts only if it is
    more than rounding. Without `sees_values`, only a fault of `after` counts."""

    def __init__(
        self,
        traces: tuple[Trace, Trace],
        validity: Validity,
        universe: Universe,
        variables: Sequence[str],
        exact_sums: bool,
        sees_values: bool,
    ) -> None:
        self._traces, self._validity, self._universe = traces, validity, universe
        self._variables, self._exact_sums, self._sees_values = variables, exact_sums, sees_values
        self._steps, self._tried = _STEPS_IN_ALL, set[tuple[int, ...]]()

    def search(self, leads: Sequence[Relation], is_brief: bool) -> Refutation | None:
        """A brief search stops after the first few points, unless one of those differs."""
        best: Refutation | None = None
        for count, (sizes, wishes) in enumerate(self._wishes(leads)):
            if is_brief and best is None and count >= _FIRST_POINTS:
                break
            if self._steps <= 0 or (best is not None and best.certainty == _SEEDS):
                break
            point = self._valid_point(sizes, wishes)
            if point is not None and (key := tuple(point.values())) not in self._tried:
                self._tried.add(key)
                found = self._at(point)
                if found is not None and (best is None or found.certainty > best.certainty):
                    best = found
        return best

    def _wishes(self, leads: Sequence[Relation]) -> Iterator[tuple[Relation, dict[str, int]]]:
        source, everywhere = random.Random(0), self._validity.sizes
        for level, sizes in itertools.product(_LEVELS, [*leads, everywhere]):
            yield sizes, dict.fromkeys(self._variables, level)
        for count, sizes in itertools.product(range(_RANDOM_POINTS), [*leads, everywhere]):
            yield sizes, {name: source.randint(-2, 3 + count) for name in self._variables}

    def _valid_point(self, sizes: Relation, wishes: Mapping[str, int]) -> dict[str, int] | None:
        """Taking all invalid sizes away at once could leave very many pieces."""
        sizes, faults = sizes.at(self._validity.sizes), list(self._validity.faults)
        while sizes:
            point = self._universe.nearest(sizes, wishes)
            here = self._universe.relation(
                (), (), all_of(eq(symbol(n), v) for n, v in point.items())
            )
            if (met := next((each for each in faults if each & here), None)) is None:
                return point if self._is_allowed(point, False) else self._mended(point)
            faults.remove(met)
            sizes = (sizes - met).tidied()
        return None

    def _is_allowed(self, point: Mapping[str, int], is_last_word: bool) -> bool:
        try:
            facts = self._validity.facts if is_last_word else self._validity.for_points
            return all(each.evaluate(point) for each in facts.conditions)
        except AffineError:
            return False

    def _mended(self, point: dict[str, int]) -> dict[str, int] | None:
        """isl does not know the products among the facts. The prover keeps what values it can."""
        facts = self._validity.for_points
        for name, value in point.items():
            fixed = narrowed(facts, eq(symbol(name), value))
            facts = fixed if fixed is not None and fixed.prove(FALSE).counterexample else facts
        found = point | (facts.prove(FALSE).counterexample or {})
        return found if self._is_allowed(found, True) else None

    def _run(self, side: int, point: Mapping[str, int], data: Data) -> Run:
        run = Run(
            self._traces[side], point, replace(data, trusts_garbage=bool(side)), _STEPS_PER_RUN
        )
        try:
            return run.go()
        except AffineError:  # a formula has no value there
            raise UnrunnableError from None
        finally:
            self._steps -= run.steps

    def _once(self, point: dict[str, int], data: Data) -> Refutation | None:
        try:
            before = self._run(0, point, data)
        except (FaultError, UnrunnableError):
            return None
        try:
            after = self._run(1, point, data)
        except UnrunnableError:
            return None
        except FaultError as fault:
            why = f"`after` is not valid: {fault.op.name} on line {fault.op.line}: {fault.why}"
            # Undefined behaviour may go unseen, least of all where `before` has work to do.
            has_work = any(cells for _, cells in before.outputs().values())
            return Refutation(point, why, None, _SEEDS if fault.is_access or has_work else 0)
        found = _first_difference(before, after, data) if self._sees_values else None
        if found is None:
            return None
        if self._exact_sums and not data.exact_sums:
            return self._once(point, replace(data, exact_sums=True))
        return Refutation(point, _told(found), found)

    def _at(self, point: dict[str, int]) -> Refutation | None:
        found = self._once(point, Data(0))
        if found is None:
            found = self._once(point, Data(0, small=True))
            return found and found.on_some_data(0)
        for seed in range(1, _SEEDS):
            if self._steps > 0 and self._once(point, Data(seed)) is None:
                return found.on_some_data(seed)
        return found
