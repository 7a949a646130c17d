"""What the dataflow of a trace does not show: races, and buffers that may overlap."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from inference._dataflow.trace import Operator, Trace
from inference._interpreter.events import LoopRun
from inference._interpreter.scope import tick
from inference._interpreter.solution import Solution
from inference._memory.aliasing import Pair, apart_if
from inference._queries.loops.function import LoopFinder


class Side(NamedTuple):
    """One of the two functions."""

    solution: Solution
    trace: Trace

    @property
    def joins(self) -> list[Operator]:
        """The operators by which its parallel loops reduce."""
        return [each for found in self.trace.parallel.values() for each in found]


def races(side: Side) -> Iterator[str]:
    """Why some of its parallel loops may not be parallel, though no buffers overlap."""
    loops = side.trace.parallel
    runs = [run for run in side.solution.events(LoopRun) if run.op in loops]
    for op in (op for op in loops if not any(run.op is op for run in runs)):
        yield f"{op.name} on line {op.line} is in a callee, where races are not looked for"
    if runs:
        finder = LoopFinder(side.solution, lambda _: None, (), may_alias=False)
        for each in (each for run in runs for each in finder.records(run) if not each.parallel):
            state = "has a race" if each.parallel is False else "may have a race"
            yield f"{each.op} on line {each.line} {state}: {each.why}"


def _overlaps(side: Side, trusts_promises: bool) -> Iterator[Pair]:
    touched = [
        (place if trusts_promises else place.without_promises(), writes)
        for place, writes in side.trace.touched
    ]
    for (a, writes), (b, other) in itertools.combinations_with_replacement(touched, 2):
        if (writes or other) and (anchor := a.frame.anchor) is not None:
            yield from apart_if(a, b, (), tick()) or ()
            if anchor.has_free_strides and anchor == b.frame.anchor:
                yield anchor.name, anchor.name
    yield from _reached_from_outside(side)


def _reached_from_outside(side: Side) -> Iterator[Pair]:
    for allocation in side.trace.buffers.values():
        if allocation.argument is not None:
            yield from ((allocation.name, f"the memory of @{name}") for name in side.trace.outside)


def makes_new_promises(before: Side, after: Side) -> bool:
    """Whether `after` may say that some buffers are apart, where `before` does not."""
    old, new = (set(side.solution.function.exclusive) for side in (before, after))
    return not new <= old or any(place.promises for place, _ in after.trace.touched)


def needs_apart(before: Side, after: Side) -> list[Pair]:
    """The buffers that are taken to be apart, though `before` does not promise that they are."""
    old, new = ([v.name for v in side.solution.signature.values] for side in (before, after))
    names = dict(zip(new, old, strict=True))
    pairs = set(_overlaps(before, trusts_promises=True))
    excused = set(_overlaps(before, trusts_promises=False)) - pairs
    pairs |= {(names.get(a, a), names.get(b, b)) for a, b in _overlaps(after, False)} - excused
    promised = {old[at] for at in before.solution.function.exclusive}
    return sorted(pair for pair in pairs if pair[0] == pair[1] or promised.isdisjoint(pair))
