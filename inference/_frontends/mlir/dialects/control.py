"""Branches, calls, asserts, and the operations that end a block."""

from __future__ import annotations

from collections.abc import Sequence

from affine import Condition, IntegerSet, all_of, eq
from inference._frontends.mlir.decoding import (
    Entry,
    binding,
    callee_of,
    native,
    needing_nothing,
    pure,
)
from inference._interpreter.site import Arm, Site
from inference._ir.effects import (
    ASSERTS,
    CALLS,
    PASSES_ON,
)
from inference._ir.operations import Block
from inference._values.known import Known


def _case(guard: Condition, region: Sequence[Block]) -> Arm:
    return guard, lambda inner: inner.run(region[0])[: len(inner.results)] if region else []


def _if(site: Site) -> list[Known]:
    if site.op == "scf.if":
        guard = site.flag(site.operands[0])
    else:
        points: IntegerSet = site.attribute("condition")
        values = binding(site, points.dims + points.symbols, [points.condition], site.operands)
        guard = points.condition.substitute(values)
    return site.branch(list(map(_case, (guard, ~guard), site.operation.regions)))


def _switch(site: Site) -> list[Known]:
    index, (default, *regions) = site.number(site.operands[0]), site.operation.regions
    guards = [eq(index, value) for value in site.attribute("cases")]
    otherwise = _case(all_of(~guard for guard in guards), default)
    return site.branch([*map(_case, guards, regions), otherwise])


def _call(site: Site) -> list[Known]:
    return site.call(callee_of(native(site)) or "", site.known(site.operands))


def _inline(site: Site) -> list[Known]:
    return site.run_region(site.operation.regions[0])


def _assert(site: Site) -> None:
    site.enforce(site.flag(site.operands[0]), site.attribute("msg"))


_CALL = "callee arg_attrs res_attrs no_inline tied_operands"

RULES = {
    "scf.if": Entry(_if, "", PASSES_ON),
    "affine.if": Entry(_if, "condition", PASSES_ON),
    "scf.index_switch": Entry(_switch, "cases", PASSES_ON),
    "scf.execute_region": Entry(_inline, "no_inline", PASSES_ON),
    "memref.alloca_scope": Entry(_inline, "", PASSES_ON),
    "scf.forall.in_parallel": pure(_inline),
    "scf.reduce": pure(lambda site: site.run_blindly()),
    "func.call util.call": Entry(_call, _CALL, CALLS),
    "cf.assert": Entry(_assert, "msg", ASSERTS),
    "cf.br cond_br switch": pure(None),
    "func.constant ub.poison": needing_nothing("value"),
    """func.return util.return scf.yield scf.condition scf.reduce.return affine.yield tensor.yield
    linalg.yield vector.yield memref.alloca_scope.return memref.atomic_yield""": needing_nothing(),
}
