"""Branches and calls."""

from __future__ import annotations

from collections.abc import Sequence

from affine import Condition, IntegerSet, eq
from affine._values.condition import all_of, exprs_of
from inference._mlir.dialects.affine_ops import binding
from inference._mlir.dialects.choice import choose
from inference._mlir.dialects.regions import as_results, run_block, run_inline, run_region
from inference._mlir.reading.records import Block
from inference._mlir.values import Known, Shaped
from inference._mlir.walk import NoFormulaError, Rule, Site

_MAX_CALL_DEPTH = 16
_MAX_INLINED_OPS = 200_000


def _cases(site: Site, cases: Sequence[tuple[Condition, list[Block]]]) -> list[Known]:
    """Regions under guards of which exactly one holds."""
    outcomes = []
    for guard, region in cases:
        scope = site.scope.enter(guard)
        outcomes.append((guard, scope, run_block(site.within(scope), region[0]) if region else []))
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
        results = run_region(site, callee.regions[0], site.known(site.operands))
    finally:
        walk.calls.pop()
    return as_results(site, results)


def _address_of(site: Site) -> Known:
    """Any code may call the function now, so its direct calls no longer cover it."""
    site.walk.not_followed.add(site.attribute("value"))
    return None


RULES: dict[str, Rule] = {
    "scf.if": _if,
    "affine.if": _if,
    "scf.index_switch": _switch,
    "scf.execute_region": run_inline,
    "memref.alloca_scope": run_inline,
    "scf.forall.in_parallel": run_inline,
    "func.constant": _address_of,
    "func.call": _call,
    "util.call": _call,
}
