"""Decides whether the iterations of a loop depend on one another.

A proof may let an access touch more than it does. An example may not: it counts only if both
accesses are followed exactly, and if a valid run of the function has its sizes.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from affine import (
    FALSE,
    AffineError,
    Condition,
    ContradictionError,
    Dependence,
    Facts,
    Footprint,
    Loop,
    all_of,
    eq,
    find_dependences,
    symbol,
)
from inference._interpreter.events import LoopRun, MemoryAccess, Mode
from inference._interpreter.scope import Need, Scope
from inference._interpreter.solution import Solution
from inference._ir.operations import Value
from inference._memory.aliasing import Pair, apart_if, meeting
from inference._memory.places import Allocation, Place
from inference._queries.loops.counts import origin_of
from inference._queries.loops.footprints import Route, route_of
from inference._reports.loop_records import Carried, LoopAccess

MAX_PAIRS = 5000
_MAY_STOP = "meet, unless earlier code stops the run"


class Answer(NamedTuple):
    parallel: bool | None
    why: str = ""
    accesses: tuple[LoopAccess, ...] = ()
    sizes: tuple[tuple[str, int], ...] = ()
    needs_apart: tuple[Pair, ...] = ()
    carries: tuple[Carried, ...] = ()


class Setting(NamedTuple):
    """What the judges of one function's loops share.

    `shared` are the arguments that the program lets overlap. `valid` gives the facts of a valid
    run, and `runs_validly` tries one at given sizes.
    """

    solution: Solution
    shared: Collection[int]
    valid: Callable[[], Facts | None]
    runs_validly: Callable[[dict[str, int]], bool]


class _Example(NamedTuple):
    dependence: Dependence
    sizes: dict[str, int]  # of a valid run, with the variables of the loops further out


def named_access(touch: MemoryAccess) -> str:
    verb = "writes" if touch.writes else "reads"
    return f"{touch.op.name} on line {touch.op.line}, which {verb} {_operand(touch)}"


def _operand(touch: MemoryAccess) -> str:
    return "" if touch.operand is None else touch.operand.name


def _never_valid(need: Need) -> Answer:
    where = f"{need.op.name} on line {need.op.line}"
    return Answer(None, f"what {where} needs can never hold ({need.why}), so no run is valid")


class LoopJudge:
    """Judges one variable of one loop operation, which makes the accesses `touches`.

    It leaves out the carried values and the allocations that are `excused`. A loop that is parallel
    if some buffers are apart gets True, with those in `needs_apart`.
    """

    def __init__(
        self,
        setting: Setting,
        run: LoopRun,
        body: Scope,
        touches: Sequence[MemoryAccess],
        depth: int,
        excused: Collection[Value | Allocation | None] = (),
    ) -> None:
        self.solution, self.shared, self.valid, self.runs_validly = setting
        self.run, self.excused = run, excused
        self.at, self.body, self.touches = run.point, body, touches
        self.loops, self.var = body.loops, body.loops[depth].var
        self.deciding = all_of(scope.guard for scope in body.ancestry()).variables
        self.find = functools.cache(self._find)
        self.needs_apart: set[Pair] = set()

    def answer(self) -> Answer:
        doubt = None
        try:
            if self.at.is_dead:
                return self._unreached()
            twice = self.find(Footprint([]), None, self._facts(frozenset()))
            for found in self._findings() if twice else ():
                if found.parallel is False:
                    return found
                doubt = doubt or found
        except AffineError as error:
            doubt = doubt or Answer(None, str(error))
        return doubt or Answer(True, needs_apart=tuple(sorted(self.needs_apart)))

    def _unreached(self) -> Answer:
        """Code behind a guard that never holds is harmless, but code behind a fault is not."""
        broken = next((s.broken_by for s in self.at.scope.ancestry() if s.broken_by), None)
        return Answer(True) if broken is None else _never_valid(broken)

    def _facts(self, names: frozenset[str]) -> Facts:
        return self.at.about(names | self.deciding)

    def _find(self, write: Footprint, other: Footprint | None, facts: Facts) -> list[Dependence]:
        """The dependences between the two in either order, or between two runs of `write`."""
        others = [] if other is None else [other]
        found = find_dependences(self.loops, [write], others, facts=facts, carried_by=self.var)
        wanted = [each for each in found if (each.kind == "output") == (other is None)]
        return sorted(wanted, key=lambda each: each.iterations is None)

    def _findings(self) -> Iterator[Answer]:
        """Each reason for which the loop is not parallel, or may not be."""
        if self.run.repetition.is_sequential:
            yield Answer(None, "each iteration decides whether there is another")
        yield from self._carried()
        if (broken := self.body.broken_by or self.body.broken_within) is not None:
            yield _never_valid(broken)
        live = [each for each in self.touches if not each.point.is_dead]
        for op in [each.op for each in live if each.mode is Mode.ANYTHING][:1]:
            yield Answer(None, f"what {op.name} on line {op.line} does is not known")
        reaches = [
            (touch.place, route_of(touch, self.body))
            for touch in live
            if touch.place is not None and touch.mode is not Mode.VIEW
            if not self._is_private(touch.place)
        ]
        writes = [each for each in reaches if each[1].touch.writes]
        reads = [each for each in reaches if not each[1].touch.writes]
        pairs = itertools.chain(
            itertools.product(writes, reads), itertools.combinations_with_replacement(writes, 2)
        )
        for (here, first), (there, second) in pairs:
            a, b = first.touch, second.touch
            if (apart := apart_if(here, there, self.shared, self.at.time)) is not None:
                self.needs_apart |= apart
                continue
            if (anchor := here.frame.anchor) == there.frame.anchor and anchor:
                if anchor in self.excused:
                    continue
            if self.find.cache_info().currsize > MAX_PAIRS:
                yield Answer(None, f"it has more than {MAX_PAIRS:,} pairs of accesses to compare")
                return
            found = self._between(first, second)
            if isinstance(found, Answer):
                yield found
            elif found:
                both = (
                    f"two runs of {named_access(a)},"
                    if a is b
                    else f"{named_access(a)}, and {named_access(b)},"
                )
                yield Answer(None, f"{both} {found}")

    def _is_private(self, place: Place) -> bool:
        """Whether each iteration allocates the buffer anew."""
        found = place.frame.allocations
        return found is not None and all(each.born > self.at.time for each in found)

    def _carried(self) -> Iterator[Answer]:
        op = self.run.op
        for argument in (v for v in self.run.repetition.carried if v not in self.excused):
            name, kind = argument.name, argument.type
            why = f"it carries {name} from each iteration to the next"
            # Iterations may fill parts of a tensor that have nothing to do with one another.
            is_number = kind.template is None and not kind.hides_sizes
            example = self._example(Footprint([]), None, frozenset()) if is_number else None
            if not isinstance(example, _Example):
                yield Answer(None, why)
                continue
            end, (loop,), sizes = op.regions[0][0].ops[-1], self.loops, example.sizes
            first = self._iteration(example, 0, ())
            start = dict(first)[str(loop.var)]
            second = (*first[:-1], (str(loop.var), start + loop.step.evaluate(sizes)))
            accesses = (
                LoopAccess(end.line, end.column, end.name, name, None, True, first),
                LoopAccess(op.line, op.column, op.name, name, None, False, second),
            )
            yield Answer(False, why, accesses, self._arguments(sizes))

    def _between(self, first: Route, second: Route) -> Answer | str:
        """That the loop is not parallel, or why these two leave it open; nothing if they do not."""
        a, b = first.touch, second.touch
        if a.subscripts is None or b.subscripts is None or a.place is None or b.place is None:
            line = (a if a.subscripts is None else b).op.line
            return f"may meet: the one on line {line} is at places that are not known"
        places = meeting(a.place, a.subscripts, b.place, b.subscripts, self.shared, self.at.time)
        if places is None:
            return "may touch the same memory"
        write, names = first.footprint(places.first, self.body)
        other, more = second.footprint(places.second, self.body)
        used = names | more | write.where.variables | other.where.variables
        if not self.find(write, None if a is b else other, self._facts(used)):
            self.needs_apart |= places.rests_on
            return ""
        if a.mode is b.mode is Mode.ATOMIC:
            return "may meet, and whether the order of atomic updates matters is not known"
        for reach in (first, second):
            if reach.doubt:
                return f"may meet: the one on line {reach.touch.op.line} {reach.doubt}"
        if places.doubt:
            return places.doubt
        may_stop = a.point.is_uncertain or b.point.is_uncertain
        example = self._example(write, None if a is b else other, names | more, used, may_stop)
        if isinstance(example, str):
            return example
        order = [second, first] if example.dependence.kind == "anti" else [first, second]
        sides = example.dependence.source, example.dependence.target
        accesses = tuple(self._access(order[k], example, k, sides[k].loops) for k in (0, 1))
        verbs = ["writes" if each.writes else "reads" for each in accesses]
        why = f"one iteration {verbs[0]} an element that a later one {verbs[1]}"
        return Answer(False, why, accesses, self._arguments(example.sizes))

    def _example(
        self,
        write: Footprint,
        other: Footprint | None,
        names: frozenset[str],
        used: frozenset[str] = frozenset(),
        may_stop: bool = False,
    ) -> _Example | str:
        """A dependence on a valid run, or why none is given. `names` decide where the two go."""
        names |= self.deciding
        if any(scope.is_blind for scope in self.at.scope.ancestry()):
            return "meet, if the loop is reached"
        # Not even data is free to have an example's values: two loads may be of one element.
        for name in self.body.opaque_in(names | used):
            return f"may meet: that depends on {origin_of(self.solution, name)}"
        may_stop = may_stop or self.at.is_uncertain or self.body.is_uncertain or bool(self.at.ties)
        facts, valid = self._facts(names | used), self.valid()
        if valid is None:
            return "meet, but no run of the function is valid"
        # The facts of a valid run are many, so at first only the example is held to them.
        for extra in ((), valid.conditions):
            with suppress(ContradictionError):
                for each in self.find(write, other, facts.assume(*extra))[:1]:
                    if each.iterations is None:
                        return "could be neither proved apart nor seen to meet"
                    run = valid.assume(*self._conditions_for(each, names))
                    if (point := run.prove(FALSE).counterexample) is not None:
                        sizes = dict(each.sizes) | point
                        if not may_stop:
                            return _Example(each, sizes)
                        sizes = dict.fromkeys(self.solution.signature.variables, 1) | sizes
                        return _Example(each, sizes) if self.runs_validly(sizes) else _MAY_STOP
        return "meet only on runs that are invalid elsewhere"

    def _conditions_for(self, found: Dependence, deciding: frozenset[str]) -> Iterator[Condition]:
        """What the arguments must meet for both accesses to happen as found, and within bounds."""
        arguments = self.solution.signature.variables
        fixed = {name: v for name, v in found.sizes if name in deciding or name not in arguments}
        yield from (eq(symbol(name), v) for name, v in fixed.items() if name in arguments)
        accesses = found.source, found.target
        for access, values in zip(accesses, found.iterations or (), strict=True):
            own = (str(loop.var) for loop in (*self.loops, *access.loops))
            yield access.where.substitute(fixed | dict(zip(own, values, strict=True)))

    def _iteration(
        self, example: _Example, side: int, inner: Sequence[Loop]
    ) -> tuple[tuple[str, int], ...]:
        outer = [(str(loop.var), example.sizes.get(str(loop.var), 0)) for loop in self.at.loops]
        own = [str(loop.var) for loop in (*self.loops, *inner)]
        return (*outer, *zip(own, (example.dependence.iterations or ((), ()))[side], strict=True))

    def _access(
        self, reach: Route, example: _Example, side: int, inner: Sequence[Loop]
    ) -> LoopAccess:
        touch, iteration = reach.touch, self._iteration(example, side, inner)
        place = touch.op.line, touch.op.column, touch.op.name, _operand(touch)
        return LoopAccess(*place, touch.subscripts, touch.writes, iteration)

    def _arguments(self, sizes: dict[str, int]) -> tuple[tuple[str, int], ...]:
        names = self.solution.signature.variables
        return tuple((name, sizes[name]) for name in names if name in sizes)
