"""Whether new times for the statements of a nest keep its dependences."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, cast

from affine._errors import AffineError
from affine._facts import Facts, FactsLike, Verdict
from affine._loops.loops import facts_outside
from affine._loops.nest import Nest
from affine._loops.ordering.pairs import Meeting, as_order, precedes, times_of
from affine._loops.statements import Footprint, LoopStatement, positions, sizes_of
from affine._values.condition import FALSE, Condition, all_of, eq
from affine._values.expr import ZERO, Expr, as_expr
from affine._values.interning import variable
from affine._values.maps import AffineMap, MapLike
from affine._values.traverse import fresh_name

KINDS = {(True, False): "flow", (False, True): "anti", (True, True): "output"}
Time = Sequence[Expr]


class Touch(NamedTuple):
    """One access of one statement. `domain` holds on each run of it."""

    statement: int
    array: str
    footprint: Footprint
    writes: bool
    domain: list[Condition]


class Conflict(NamedTuple):
    """Two runs of accesses that meet in one element, the second later where `is_ordered` holds.

    `twins` has the variable that stands for each of the second's.
    """

    first: Touch
    second: Touch
    meeting: Meeting
    is_ordered: Condition
    twins: dict[Expr, Expr]


class Program:
    """The statements of a nest, with the pairs of their runs whose order matters."""

    def __init__(self, statements: Sequence[LoopStatement], facts: FactsLike) -> None:
        self.statements, self.touches = statements, list[Touch]()
        accesses = [
            (at, name, access, writes)
            for at, each in enumerate(statements)
            for side, writes in ((each.writes, True), (each.reads, False))
            for name, found in side
            for access in found
        ]
        loops = [loop for each in statements for loop in each.loops]
        loops += [loop for _, _, access, _ in accesses for loop in access.loops]
        self.facts: Facts = facts_outside([], facts, loops)
        self.sizes = sizes_of(statements)
        self.taken = {*self.sizes, *(str(loop.var) for loop in loops)}
        self.taken.update(*(each.variables for each in self.facts.conditions))
        ranks: dict[str, Footprint] = {}
        for at, name, access, writes in accesses:
            if len(ranks.setdefault(name, access).subscripts) != len(access.subscripts):
                raise AffineError(f"{ranks[name]} and {access} cannot both index `{name}`")
            guards = [statements[at].where, access.where]
            nest = Nest(
                [*statements[at].loops, *access.loops], self.facts, access.subscripts, (), guards
            )
            self.facts = nest.facts
            self.touches.append(
                Touch(at, name, access, writes, nest.domain() + [*nest.guards.values()])
            )
        self._twin = functools.cache(self._new_twin)

    def _new_twin(self, var: Expr) -> Expr:
        self.taken.add(name := fresh_name(f"{var}_", self.taken))
        return variable(name)

    def variables(self, touch: Touch) -> list[Expr]:
        return [x.var for x in (*self.statements[touch.statement].loops, *touch.footprint.loops)]

    @functools.cached_property
    def times(self) -> list[Time]:
        """When each statement runs, as it stands."""
        found = []
        for each, places in zip(self.statements, positions(self.statements), strict=True):
            signs = Nest(each.loops, self.facts).signs
            steps = [x.var * sign for x, sign in zip(each.loops, signs, strict=True)]
            pairs = zip(map(as_expr, places), [*steps, ZERO], strict=True)
            found.append([e for pair in pairs for e in pair])
        return padded(found)

    def _is_update(self, touch: Touch) -> bool:
        each = self.statements[touch.statement]
        return each.is_reduction and (touch.array, (touch.footprint,)) in each.writes

    @functools.cached_property
    def conflicts(self) -> list[Conflict]:
        return list(self._conflicts())

    def _conflicts(self) -> Iterator[Conflict]:
        for a, b in itertools.product(self.touches, repeat=2):
            if a.array != b.array or not (a.writes or b.writes):
                continue
            if a.statement == b.statement and self._is_update(a) and self._is_update(b):
                continue
            twins = {var: self._twin(var) for var in self.variables(b)}
            later = [e.substitute(twins) for e in self.times[b.statement]]
            if (is_ordered := precedes(self.times[a.statement], later)) != FALSE:
                places = zip(a.footprint.subscripts, b.footprint.subscripts, strict=True)
                meeting = Meeting(
                    [*reversed(twins.values()), *reversed(self.variables(a))],
                    [x - y.substitute(twins) for x, y in places],
                    a.domain + [each.substitute(twins) for each in b.domain],
                    self.facts,
                )
                yield Conflict(a, b, meeting, is_ordered, twins)

    def never(self, times: Sequence[Time], broken: Callable[[Time, Time], Condition]) -> Verdict:
        """Whether no dependence has `broken` times, given those of its source and its target."""
        verdict = Verdict(True)
        for a, b, meeting, is_ordered, twins in self.conflicts:
            later = [e.substitute(twins) for e in times[b.statement]]
            found = meeting.search(is_ordered & broken(times[a.statement], later))
            if (point := found.counterexample) is not None:
                sizes = self.sizes.union(*(e.variables - self.taken for e in later))
                shown = {name: point.get(name, 0) for name in sorted(sizes)}
                shown |= {str(var): point[str(var)] for var in self.variables(a)}
                shown |= {f"{var}'": point[str(twin)] for var, twin in twins.items()}
                source, target = (
                    f"{t.array}{t.footprint} of statement {t.statement}" for t in (a, b)
                )
                kind = KINDS[a.writes, b.writes]
                return Verdict(
                    False, shown, f"the {kind} dependence from {source} to {target} is broken"
                )
            verdict = verdict if found.holds else found
        return verdict


def padded(times: Sequence[Time]) -> list[Time]:
    """The times, with zeros at the end of each that is shorter than another."""
    length = max(map(len, times))
    return [[*time, *[ZERO] * (length - len(time))] for time in times]


def agree(first: Time, second: Time) -> Condition:
    return all_of([eq(a, b) for a, b in zip(first, second, strict=True)])


def is_broken(first: Time, second: Time) -> Condition:
    return precedes(second, first) | agree(first, second)


class Schedule:
    """A program with a new time for each statement, as formulas and as `maps`."""

    def __init__(
        self,
        statements: Sequence[LoopStatement],
        order: MapLike | Iterable[MapLike],
        facts: FactsLike,
    ) -> None:
        given = (
            [order] if isinstance(order, str | AffineMap) else list(cast(Iterable[MapLike], order))
        )
        if len(given) != len(statements):
            count = f"there are {len(statements)} statements, but the order has {len(given)} maps"
            raise AffineError(count)
        self.program, pairs = Program(statements, facts), zip(given, statements, strict=True)
        self.times = padded([times_of(as_order(m, len(s.loops)), s.loops) for m, s in pairs])
        for each, time in zip(statements, self.times, strict=True):
            own = {str(loop.var) for loop in each.loops}
            if (
                strays := {n for e in time for n in e.variables}
                & {str(loop.var) for other in statements for loop in other.loops} - own
            ):
                raise AffineError(
                    f"`{min(strays)}` is a symbol of the order, and a loop's variable"
                )
        self.maps = maps_of(statements, self.times)

    def keeps_dependences(self) -> Verdict:
        return self.program.never(self.times, is_broken)


def maps_of(statements: Sequence[LoopStatement], times: Sequence[Time]) -> tuple[AffineMap, ...]:
    pairs = zip(statements, times, strict=True)
    return tuple(AffineMap([loop.var for loop in each.loops], time) for each, time in pairs)
