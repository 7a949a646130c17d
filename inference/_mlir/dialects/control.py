"""Branches, calls, `scf.while`, and regions whose control flow is not known."""

from __future__ import annotations

from collections.abc import Sequence

from affine import Condition, IntegerSet, Loop, eq
from affine._values.condition import all_of, exprs_of
from inference._mlir.dialects.affine_ops import binding
from inference._mlir.dialects.choice import choose
from inference._mlir.dialects.loops import drifting, formulas_in, patched, stand_ins
from inference._mlir.reading.records import Block, Value
from inference._mlir.scope import Scope
from inference._mlir.values import Known, Shaped
from inference._mlir.walk import NoFormulaError, Rule, Site, Unresolved

_MAX_CALL_DEPTH = 16
_MAX_INLINED_OPS = 200_000


def _run(site: Site, block: Block, scope: Scope, arguments: Sequence[Known] = ()) -> list[Known]:
    for at, argument in enumerate(block.arguments):
        site.within(scope).bind(argument, arguments[at] if arguments else None)
    return site.walk.run(block, scope)


def _cases(site: Site, cases: Sequence[tuple[Condition, list[Block]]]) -> list[Known]:
    """Regions under guards of which exactly one holds."""
    outcomes = []
    for guard, region in cases:
        scope = site.scope.enter(guard)
        outcomes.append((guard, scope, _run(site, region[0], scope) if region else []))
    for _, scope, _ in outcomes:
        site.walk.leave(scope)
    live = [outcome for outcome in outcomes if not outcome[1].is_dead] or outcomes
    results = live[-1][2]
    for guard, _, values in reversed(live[:-1]) if site.results else ():
        results = [choose(site, guard, *pair) for pair in zip(values, results, strict=True)]
    return [
        Shaped(known.type) if isinstance(known, Shaped) else known
        for known in results[: len(site.results)]
    ]


def _if(site: Site) -> list[Known]:
    if site.op == "scf.if":
        guard = site.flag(site.operands[0])
    else:
        points: IntegerSet = site.attribute("condition")
        values = binding(
            site, points.dims + points.symbols, exprs_of(points.condition), site.operands
        )
        guard = points.condition.substitute(values)
    return _cases(site, list(zip((guard, ~guard), site.operation.regions, strict=True)))


def _switch(site: Site) -> list[Known]:
    index, (default, *regions) = site.number(site.operands[0]), site.operation.regions
    guards = [eq(index, value) for value in site.attribute("cases")]
    return _cases(
        site, [*zip(guards, regions, strict=True), (all_of([~guard for guard in guards]), default)]
    )


def _unknown_scope(site: Site) -> Scope:
    """For code that runs an unknown number of times, perhaps never."""
    return site.scope.enter(site.fresh() >= 1, (Loop(site.loop_variable("run"), 0, 1),))


def run_blindly(site: Site, blocks: Sequence[Block]) -> list[tuple[Block, list[Known]]]:
    """Each block, with opaque arguments, and what it passes on."""
    outcomes = []
    for block in blocks:
        scope = _unknown_scope(site)
        outcomes.append((block, _run(site, block, scope)))
        abandon(site, scope)
    return outcomes


def abandon(site: Site, scope: Scope) -> None:
    """Reports the needs of code whose runs cannot be counted, rather than lifting them."""
    site.scope.is_uncertain |= bool(scope.needs) or scope.is_uncertain
    site.walk.events.extend(Unresolved(need) for need in scope.needs)


def unknown_operation(site: Site) -> Known:
    run_blindly(site, [block for region in site.operation.regions for block in region])
    return None


def run_region(site: Site, region: list[Block], arguments: Sequence[Known]) -> list[Known]:
    """A region that is entered once. Past its first block, branches are not followed."""
    results = _run(site, region[0], site.scope, arguments)
    if len(region) == 1:
        return results
    exits = [
        values
        for block, values in run_blindly(site, region[1:])
        if block.ops[-1].name.endswith(("return", "yield"))
    ]
    columns = zip(*exits, strict=True)
    return [column[0] if all(each == column[0] for each in column) else None for column in columns]


def _inline(site: Site) -> list[Known]:
    results = run_region(site, site.operation.regions[0], ())
    return results if len(results) == len(site.results) else [None] * len(site.results)


def _known(site: Site, values: Sequence[Value]) -> list[Known]:
    return [site.walk.known.get(value) for value in values]


def _call(site: Site) -> list[Known]:
    walk, name = site.walk, site.attribute("callee")
    callee = walk.module.symbols.get(name)
    if callee is None or not callee.regions or not callee.regions[0]:
        raise NoFormulaError
    if (
        name in (walk.function, *walk.calls)
        or len(walk.calls) >= _MAX_CALL_DEPTH
        or walk.ops_run > _MAX_INLINED_OPS
    ):
        # What the callee needs is not followed, so it is checked on its own instead.
        walk.not_followed.add(name)
        site.scope.is_uncertain = True
        raise NoFormulaError
    walk.calls.append(name)
    walk.followed.add(name)
    try:
        results = run_region(site, callee.regions[0], _known(site, site.operands))
    finally:
        walk.calls.pop()
    return results if len(results) == len(site.results) else [None] * len(site.results)


def _while(site: Site) -> list[Known]:
    """What no iteration changes keeps its formula; the rest is opaque."""
    (before,), (after,) = site.operation.regions
    inits, first_event = patched(_known(site, site.operands), {}), len(site.walk.events)
    unknown: list[tuple[int, int]] = []
    while True:
        del site.walk.events[first_event:]
        head = _unknown_scope(site)
        carried = patched(inits, stand_ins(site.within(head), inits, unknown))
        going, *passed = _run(site, before, head, carried)
        body = head.enter(going) if isinstance(going, Condition) else head
        yielded = _run(site, after, body, passed)
        more = [
            slot for slot in drifting(site.within(body), carried, yielded) if slot not in unknown
        ]
        if not more:
            break
        unknown += more
    for scope in dict.fromkeys((body, head)):
        abandon(site, scope)
    varying = [
        (at, k)
        for at, known in enumerate(passed)
        for k, e in enumerate(formulas_in(known))
        if head.varies(e.variables)
    ]
    return patched(passed, stand_ins(site, passed, varying))


RULES: dict[str, Rule] = {
    "scf.if": _if,
    "affine.if": _if,
    "scf.index_switch": _switch,
    "scf.while": _while,
    "scf.execute_region": _inline,
    "memref.alloca_scope": _inline,
    "scf.forall.in_parallel": _inline,
    "func.call": _call,
    "util.call": _call,
}
