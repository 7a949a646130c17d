"""Works out the iterations of a two-deep nest and the dependences between them, to be drawn."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

from affine import AffineError, AffineMap, ExprLike, Footprint, LimitError, Loop
from inference._reports.pictures.svg import MAX_CELLS, Arrow, Index, Square, check_size

Accesses = Iterable[Footprint | Iterable[ExprLike]]
_Point = dict[str, int]
_MAX_STEPS = 16 * MAX_CELLS


class _Runner:
    def __init__(self) -> None:
        self.steps = itertools.count()

    def points(self, loops: Sequence[Loop], at: _Point) -> Iterator[_Point]:
        if not loops:
            yield at
            return
        loop = loops[0]
        lower, upper, step = (e.evaluate(at) for e in (loop.lower, loop.upper, loop.step))
        if step == 0:
            raise AffineError(f"the step of the loop over `{loop.var}` is 0 at these sizes")
        for index in range(lower, upper, step):
            if next(self.steps) > _MAX_STEPS:
                raise LimitError("the nest runs too long to be drawn; choose smaller sizes")
            yield from self.points(loops[1:], at | {str(loop.var): index})

    def elements(self, accesses: Sequence[Footprint], at: _Point) -> set[Index]:
        return {
            tuple(e.evaluate(point) for e in access.subscripts)
            for access in accesses
            for point in self.points(access.loops, at)
            if access.where.evaluate(point)
        }


def _direct_dependences(
    touches: Iterable[tuple[Index, set[Index], set[Index]]],
) -> dict[tuple[Index, Index], str]:
    """The dependences with no write between their ends. An order that keeps them keeps all."""
    writer: dict[Index, Index] = {}
    readers: dict[Index, list[Index]] = {}
    found: dict[tuple[Index, Index], str] = {}
    for here, written, read in touches:
        for element in read & writer.keys():
            found[writer[element], here] = "flow"
        for element in written:
            for reader in readers.get(element, ()):
                found.setdefault((reader, here), "anti")
            if not readers.pop(element, None) and element in writer:
                found.setdefault((writer[element], here), "output")
            writer[element] = here
        for element in read - written:
            readers.setdefault(element, []).append(here)
    return found


def of_nest(
    loops: Sequence[Loop], at: _Point, order: AffineMap | None, writes: Accesses, reads: Accesses
) -> tuple[dict[Index, Square], list[Arrow]]:
    """Each iteration with its turn, coloured by its tile, or else by its outermost time."""
    if len(loops) not in (1, 2):
        raise AffineError(f"only a nest that is one or two deep can be drawn, not {len(loops)}")
    if order is not None and len(order.dims) != len(loops):
        raise AffineError(f"{order} takes {len(order.dims)} indices, but the nest has {len(loops)}")
    accesses = [
        [x if isinstance(x, Footprint) else Footprint(x) for x in xs] for xs in (writes, reads)
    ]
    if len({len(each.subscripts) for each in itertools.chain(*accesses)}) > 1:
        raise AffineError("the accesses index one array, so each needs as many subscripts")
    runner = _Runner()
    first = itertools.islice(runner.points(loops, at), MAX_CELLS + 1)
    points = {tuple(point[str(loop.var)] for loop in loops): point for point in first}
    check_size([len(points)])
    times = {
        place: (turn,) if order is None else order.evaluate(place, at)
        for turn, place in enumerate(points)
    }
    turns = {time: turn for turn, time in enumerate(sorted(set(times.values())))}
    shared = 0 if order is None else max(len(order.results) - len(loops), 1)
    cells = {place: Square(turns[time], time[:shared]) for place, time in times.items()}
    found = _direct_dependences(
        (place, runner.elements(accesses[0], point), runner.elements(accesses[1], point))
        for place, point in points.items()
    )
    return cells, [Arrow(a, b, kind, times[a] >= times[b]) for (a, b), kind in found.items()]
