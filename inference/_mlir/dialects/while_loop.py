"""`scf.while`: followed as a counted loop where it is one."""

from __future__ import annotations

from collections.abc import Sequence

from affine import Condition, Expr
from affine._values.condition import NONNEGATIVE
from affine._values.expr import ONE, ZERO
from inference._mlir.dialects.carried import (
    Carrier,
    Slot,
    Update,
    carried_in,
    drifting,
    formulas_in,
    patched,
    stand_ins,
)
from inference._mlir.dialects.regions import abandon, run_block, unknown_scope
from inference._mlir.events import Defined
from inference._mlir.reading.records import Block
from inference._mlir.values import Known
from inference._mlir.walk import Rule, Site


def _skim(site: Site, block: Block, arguments: Sequence[Known]) -> list[Known]:
    """Runs just what the block passes on depends on. Inner loops stay opaque, as running them
    here as well would make deep nests exponential."""
    *rest, last = block.ops
    wanted, ops = set(last.operands), [last]
    for op in reversed(rest):
        if wanted.isdisjoint(op.results):
            continue
        if op.regions:
            for result in op.results:
                site.bind(result, None)
        else:
            wanted.update(op.operands)
            ops.append(op)
    return run_block(site, Block(block.arguments, ops[::-1]), arguments)


def _trip_count(site: Site, inits: list[Known]) -> tuple[Expr, dict[Slot, Update]] | None:
    """For a loop that goes on while a sum of counters, which falls evenly, is not negative."""
    (head,), (body,) = site.operation.regions
    probe, first_event = site.within(unknown_scope(site)), len(site.walk.events)
    starts = {at: init for at, init in enumerate(inits) if isinstance(init, Expr)}
    counters = {at: probe.fresh() for at in starts}
    going, *passed = _skim(probe, head, [counters.get(at) for at in range(len(inits))])
    yielded = _skim(probe, body, passed)
    del site.walk.events[first_event:]
    if probe.scope.is_dead or not isinstance(going, Condition) or going.kind != NONNEGATIVE:
        return None
    gains = {
        at: new - counter
        for at, counter in counters.items()
        if isinstance(new := yielded[at], Expr)
        and not probe.scope.varies((new - counter).variables)
    }
    margin = going.expr
    first = margin.substitute({counters[at]: starts[at] for at in gains})
    fall = margin - margin.substitute({counters[at]: counters[at] + gains[at] for at in gains})
    if probe.scope.varies(first.variables | fall.variables):
        return None
    first, fall = site.scope.total(first), site.scope.total(fall)
    if not site.holds(fall >= 1):
        return None
    return first // fall + 1, {(at, 0): Update(gain, adds=True) for at, gain in gains.items()}


def _run_counted(
    site: Site, inits: list[Known], count: Expr, updates: dict[Slot, Update]
) -> list[Known]:
    (head,), (body,) = site.operation.regions

    def iteration(inner: Site, carried: list[Known]) -> list[Known]:
        return run_block(inner, body, run_block(inner, head, carried)[1:])

    last = Carrier(site, ["iteration"], [(ZERO, count, ONE)], inits, iteration).results(updates)
    # The head runs once more, to find that the loop is over. Its values are listed already.
    events, first_event = site.walk.events, len(site.walk.events)
    results = run_block(site, head, last)[1:]
    events[first_event:] = [e for e in events[first_event:] if not isinstance(e, Defined)]
    return results


def _run_uncounted(site: Site, inits: list[Known]) -> list[Known]:
    """What no iteration changes keeps its formula; the rest is opaque."""
    (head,), (body,) = site.operation.regions
    first_event = len(site.walk.events)
    unknown: list[Slot] = []
    while True:
        del site.walk.events[first_event:]
        outer = site.within(unknown_scope(site))
        carried = patched(inits, stand_ins(outer, inits, unknown))
        going, *passed = run_block(outer, head, carried)
        inner = site.within(outer.scope.enter(going)) if isinstance(going, Condition) else outer
        yielded = run_block(inner, body, passed)
        more = [slot for slot in drifting(inner, carried, yielded) if slot not in unknown]
        if not more:
            break
        unknown += more
    for scope in dict.fromkeys((inner.scope, outer.scope)):
        abandon(site, scope)
    site.scope.is_uncertain = True  # it may never end
    varying = [
        (at, k)
        for at, known in enumerate(passed)
        for k, e in enumerate(formulas_in(known))
        if outer.scope.varies(e.variables)
    ]
    return patched(passed, stand_ins(site, passed, varying))


def _while(site: Site) -> list[Known]:
    inits = carried_in(site, site.operands)
    counted = _trip_count(site, inits)
    return _run_uncounted(site, inits) if counted is None else _run_counted(site, inits, *counted)


RULES: dict[str, Rule] = {"scf.while": _while}
