"""Runs loops: those that count, and those that run while a condition holds.

A `while` is first probed, to see whether it counts after all. If it does not, its body runs in a
scope of unknown length, where only the invariants of its carried values are known.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

from affine import TRUE, Condition, Expr, eq, maximum
from inference._interpreter.cursor import Cursor
from inference._interpreter.events import Defined, Reached
from inference._interpreter.induction import (
    Induction,
    Iteration,
    Slot,
    Update,
    drifting,
    number_in,
    patched,
    stand_in,
)
from inference._interpreter.iteration import loop_scope
from inference._interpreter.regions import blind_scope
from inference._interpreter.scope import tick
from inference._interpreter.site import LoopBody, Range, Site, Stage
from inference._memory.places import one_of
from inference._types.formulas import ONE, ZERO, margin_of, zero_of
from inference._types.types import Shape, formulas_of
from inference._values.known import Known, Shaped, leaves, place_of_value, with_place

_ITERATION = ["iteration"]


def _solve_counted(
    induction: Induction, names: Sequence[str], ranges: Sequence[Range], body: LoopBody
) -> list[Known]:
    here = induction.here

    def run_body() -> Iteration:
        inner = here.within(loop_scope(here, names, ranges))
        loops = inner.scope.loops
        loop = loops[0] if len(loops) == 1 else None
        carried = induction.values(inner, loop)
        yielded = body(cast(Site, inner), tuple(each.var for each in loops), carried)
        return Iteration(inner, carried, yielded, loop)

    last = induction.solve(run_body)
    if here.step.loop is not None:
        here.step.loop.body = last.here.scope
    here.walk.leave(last.here.scope)
    return induction.values(here, last.loop, is_done=True)


def run_counted(
    here: Cursor,
    names: Sequence[str],
    ranges: Sequence[Range],
    body: LoopBody,
    inits: Sequence[Known],
) -> list[Known]:
    # A probe leaves inner loops opaque, as running them too would make deep nests exponential.
    if here.walk.is_probing:
        return [None] * len(inits)
    return _solve_counted(Induction(here, inits), names, ranges, body)


def _trips(
    here: Cursor, going: Condition, first: Mapping[Expr, Expr], second: Mapping[Expr, Expr]
) -> Expr | None:
    """The trip count, if the test is on a sum of counters that falls evenly to 0 or below.

    `first` sends each counter to its start, and `second` to itself after one iteration.
    """
    margin, gap = margin_of(going), zero_of(~going)
    for e in [margin] if margin is not None else [gap, -gap] if gap is not None else []:
        start, fall = e.substitute(first), e - e.substitute(second)
        if not (here.is_visible(start) and here.is_visible(fall)):
            continue
        start, fall = here.scope.total(start), here.scope.total(fall)
        if not here.holds(fall >= 1):
            continue
        if margin is not None:
            return start // fall + 1
        if here.holds((start >= 0) & eq(start % fall, 0)):
            return start // fall
    return None


def _probed(
    here: Cursor, head: Stage, body: Stage, inits: list[Known], slots: Sequence[Slot]
) -> tuple[Iteration, dict[Slot, Expr]]:
    """One iteration from stand-ins for the slots, of which only the values are kept."""
    walk = here.walk
    probe, first_event = here.within(blind_scope(here)), len(walk.events)
    counters = {(at, k): stand_in(probe, inits[at], k) for at, k in slots}
    carried = patched(probe, inits, counters)
    walk.is_probing = True
    try:
        going, *passed = head(cast(Site, probe), carried)
        test = probe.scope.about(going).simplify(going) if isinstance(going, Condition) else TRUE
        # The test may show that a narrow counter does not wrap in the body.
        inner = probe.within(probe.scope.enter(test))
        return Iteration(inner, carried, body(cast(Site, inner), passed), None, test), counters
    finally:
        walk.is_probing = False
        del walk.events[first_event:]


def _as_counted(
    here: Cursor, head: Stage, body: Stage, inits: list[Known]
) -> tuple[Expr, dict[Slot, Update]] | None:
    """The trip count and the counters of a `while`, if it has them."""
    slots = [
        (at, k)
        for at, init in enumerate(inits)
        for k, leaf in enumerate(leaves(init))
        if leaf is not None and not (isinstance(init, Shaped) and k < len(formulas_of(init.type)))
    ]
    while True:
        run, counters = _probed(here, head, body, inits, slots)
        inner, more = run.here, [slot for slot in drifting(run) if slot not in slots]
        if not more:
            break
        slots += more
    pairs = {slot: pair for slot in slots if (pair := run.leaf(slot)) and pair[0] == counters[slot]}
    gains = {slot: inner.simplify(new - old) for slot, (old, new) in pairs.items()}
    gains = {slot: gain for slot, gain in gains.items() if here.is_visible(gain)}
    first = {counters[at, k]: cast(Expr, number_in(inits[at], k)) for at, k in gains}
    second = {counters[slot]: counters[slot] + gain for slot, gain in gains.items()}
    count = None if inner.scope.is_dead else _trips(here, run.test, first, second)
    updates = {slot: Update(gain, adds=True) for slot, gain in gains.items() if gain != 0}
    return None if count is None else (count, updates)


def _run_as_counted(
    here: Cursor, head: Stage, body: Stage, induction: Induction, count: Expr
) -> list[Known]:
    events, first_event = here.walk.events, len(here.walk.events)

    def run_head(site: Site, carried: list[Known], describing: bool) -> list[Known]:
        start = len(events)
        passed = head(site, carried)[1:]
        kept = [e for e in events[start:] if isinstance(e, Defined | Reached) == describing]
        events[start:] = kept
        return passed

    def iteration(inner: Site, _: Shape, carried: list[Known]) -> list[Known]:
        return body(inner, run_head(inner, carried, False))

    last = _solve_counted(induction, _ITERATION, [(ZERO, count, ONE)], iteration)
    results = run_head(cast(Site, here), last, False)
    # The head runs once more than the body, and what is said of its values must hold then too.
    end = len(events)
    every = here.within(loop_scope(here, _ITERATION, [(ZERO, maximum(count, 0) + 1, ONE)]))
    run_head(cast(Site, every), induction.values(every, every.scope.loops[0]), True)
    events[first_event:] = [*events[end:], *events[first_event:end]]
    return results


def _run_uncounted(here: Cursor, head: Stage, body: Stage, inits: list[Known]) -> list[Known]:
    induction, started = Induction(here, inits), tick()
    outer, passed = here, list[Known]()

    def run_body() -> Iteration:
        nonlocal outer, passed
        outer = inner = here.within(blind_scope(here))
        carried = induction.values(outer, None)
        going, *passed = head(cast(Site, outer), carried)
        test = going if isinstance(going, Condition) else TRUE
        if isinstance(going, Condition):
            inner = here.within(here.walk.enter(outer.scope, going))
        return Iteration(inner, carried, body(cast(Site, inner), passed), None, test)

    inner = induction.solve(run_body).here
    for scope in dict.fromkeys((inner.scope, outer.scope)):
        here.walk.abandon(scope, here.scope)
    here.may_stop()  # it may never end
    varying = {
        (at, k): stand_in(here, known, k)
        for at, known in enumerate(passed)
        for k, leaf in enumerate(leaves(known))
        if leaf is not None and outer.scope.varies(leaf.variables)
    }
    return [_outside(here, known, started) for known in patched(here, passed, varying)]


def _outside(here: Cursor, known: Known, started: int) -> Known:
    """A view that the loop made is at offsets which mean nothing once the loop is done."""
    place = place_of_value(known)
    if place is None or (place.origin is None and place.frame.born < started):
        return known
    found = known.type if isinstance(known, Shaped) else None
    return with_place(known, one_of([place], place.frame.name, found, tick()))


def run_while(here: Cursor, head: Stage, body: Stage, inits: Sequence[Known]) -> list[Known]:
    if here.walk.is_probing:
        return [None] * len(here.results)
    entering = patched(here, inits, {})
    # A counted head runs in two scopes, but a rewrite needs one outcome for each of its needs.
    counted = None if here.walk.policy.writes_code else _as_counted(here, head, body, entering)
    if counted is None:
        return _run_uncounted(here, head, body, entering)
    return _run_as_counted(here, head, body, Induction(here, inits, counted[1]), counted[0])
