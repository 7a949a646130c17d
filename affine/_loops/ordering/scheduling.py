"""Finds an order for a nest. isl's scheduler proposes it, and the prover confirms each claim."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import SupportsIndex

from affine._errors import AffineError
from affine._facts import FactsLike
from affine._isl.relations import Relation, Universe
from affine._loops.nest import Nest
from affine._loops.ordering.legality import Program, Time, agree, is_broken, maps_of, padded
from affine._loops.statements import LoopStatement, as_statements
from affine._values.condition import all_of, conjuncts, eq, ne
from affine._values.expr import ZERO
from affine._values.maps import AffineMap

_BUDGET = 5_000_000  # of isl's operations, which is a few seconds


@dataclass(frozen=True)
class Order:
    """What `find_order` gives. `maps` has the time of each statement, for `reorder_nest`.

    `tileable` and `parallel` are places in those times. The loops at the first may be tiled
    together, or permuted. Each loop at the second may run in parallel.
    """

    maps: tuple[AffineMap, ...]
    tileable: tuple[int, ...]
    parallel: tuple[int, ...]

    def tiled(self, size: SupportsIndex) -> tuple[AffineMap, ...]:
        """The maps with one more time for each tileable one, which counts its tiles of a size."""
        if (width := operator.index(size)) < 1:
            raise AffineError(f"the size of a tile must be positive, and not {width}")
        start, found = min(self.tileable, default=0), []
        for each in self.maps:
            tiles = [each.results[at] // width for at in self.tileable]
            times = [*each.results[:start], *tiles, *each.results[start:]]
            found.append(AffineMap(each.dims, times, each.symbols))
        return tuple(found)


def _proposed(program: Program) -> list[Time]:
    universe = Universe(program.sizes.union(*(c.variables for c in program.facts.conditions)))
    counters = [[loop.var for loop in each.loops] for each in program.statements]
    stated = [part for each in program.facts.conditions for part in conjuncts(each)]
    with universe.budget(_BUDGET):
        sizes, domains = universe.relation((), (), all_of(stated)), []
        for each, own in zip(program.statements, counters, strict=True):
            inside = all_of([*Nest(each.loops, program.facts).domain(), each.where])
            domains.append(universe.relation(own, (), inside).at(sizes))
        dependences: dict[tuple[int, int], Relation] = {}
        for a, b, meeting, is_ordered, twins in program.conflicts:
            where = all_of([is_ordered, *meeting.domain, *(eq(e, 0) for e in meeting.zeros)])
            ends = program.variables(a), list(twins.values())
            # The loops of an access itself are no part of its statement's time.
            first, second = (
                universe.part(len(own), 0, len(counters[touch.statement]))
                for own, touch in zip(ends, (a, b), strict=True)
            )
            found = first.inverse().then(universe.relation(*ends, where)).then(second).at(sizes)
            key = a.statement, b.statement
            dependences[key] = (dependences[key] | found if key in dependences else found).tidied()
        times = universe.schedule(domains, dependences)
        pairs = zip(times, counters, strict=True)
        return padded([own if time is None else universe.values(time, own) for time, own in pairs])


def _moving(times: Sequence[Time]) -> list[int]:
    """The places at which the times make a loop."""
    return [at for at in range(len(times[0])) if any(time[at].constant is None for time in times)]


def _tileable(program: Program, times: Sequence[Time]) -> tuple[int, ...]:
    """The longest run of loops along which no dependence goes backwards; the first of several."""

    def goes_forward(start: int, at: int) -> bool:
        return bool(
            program.never(times, lambda a, b: agree(a[:start], b[:start]) & (b[at] < a[at]))
        )

    def run_from(start: int) -> tuple[int, ...]:
        end = start
        while end in _moving(times) and goes_forward(start, end):
            end += 1
        return tuple(range(start, end))

    return max(map(run_from, _moving(times)), key=len, default=())


def _parallel(program: Program, times: Sequence[Time]) -> tuple[int, ...]:
    def is_parallel(at: int) -> bool:
        return bool(program.never(times, lambda a, b: agree(a[:at], b[:at]) & ne(a[at], b[at])))

    return tuple(filter(is_parallel, _moving(times)))


def find_order(
    statements: Iterable[LoopStatement], *, parallel: bool = False, facts: FactsLike = None
) -> Order:
    """A legal `Order` that keeps dependent iterations close, with as many tileable loops as it can.

    With `parallel`, if none of those could run in parallel, it is skewed into a wavefront in which
    all but the first can. Subscripts and bounds must be affine, with constant steps.

    >>> nest = [Loop("i", 1, "n"), Loop("j", 0, "m")]
    >>> order = find_order([LoopStatement(nest, {"a": [["i", "j"]]}, {"a": [["i - 1", "j + 1"]]})])
    >>> order.maps, order.tileable, order.parallel
    ((affine_map<(i, j) -> (i + j, i)>,), (0, 1), (0,))
    """
    listed = as_statements(statements)
    if listed is None:
        raise TypeError("expected a list of at least one LoopStatement")
    program = Program(listed, facts)
    times = _proposed(program)
    if not program.never(times, is_broken):
        times = program.times  # the prover has the last word, and this order is legal as it stands
    band = _tileable(program, times)
    if parallel and len(band) > 1 and not set(band) & set(_parallel(program, times)):
        start, end = band[0], band[-1] + 1
        times = [
            [*t[:start], sum(t[start:end], ZERO), *t[start : end - 1], *t[end:]] for t in times
        ]
        band = _tileable(program, times)
    return Order(maps_of(listed, times), band, _parallel(program, times))
