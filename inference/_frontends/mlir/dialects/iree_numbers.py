"""IREE: the numbers that a dispatch is given, and what `util` promises or hides of values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial

from affine import TRUE, Condition, Expr, all_of, any_of, eq, maximum, minimum, symbol
from inference._frontends.mlir.decoding import (
    Entry,
    Parameter,
    native,
    needing_nothing,
    pure,
)
from inference._frontends.mlir.devices import launch_axis, ranging
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._interpreter.site import Site
from inference._ir.effects import (
    OUTSIDE,
    Effects,
    Gives,
)
from inference._ir.operations import INDEX_BITS, Value
from inference._types.formulas import in_signed_range
from inference._values import integers
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped

_MOST = (1 << 31) - 1  # workgroups along one axis
_PROMISE = re.compile(r"(\w+) = (-?\d+)")


def _view_dim(site: Site) -> Known:
    (view,), dim = site.known(site.operands), int(site.attribute("index"))
    if isinstance(view, Shaped) and view.elements and 0 <= dim < len(view.elements):
        return view.elements[dim]
    return site.fresh(is_size=True, is_data=True)


def _workgroup_names(op: MlirOp) -> tuple[str, str, str]:
    axis = "xyz"[op.attribute("dimension") % 3]
    return f"workgroup_id_{axis}", f"workgroup_count_{axis}", f"workgroup_size_{axis}"


def _workgroup_parameters(op: MlirOp) -> Iterator[Parameter]:
    counter, count, size = _workgroup_names(op)
    extent = size if op.name.endswith("size") else count
    return launch_axis(counter if op.name.endswith("id") else "", extent)


def _workgroup(site: Site) -> Known:
    counter, count, size = map(site.parameter, _workgroup_names(native(site)))
    extent = size if site.op.endswith("size") else count
    if extent is not None and (bound := site.attribute("upper_bound")) is not None:
        site.assume_limit(extent <= bound, "the launch stays within its `upper_bound`")
    return counter if site.op.endswith("id") else extent


def _constant_name(op: MlirOp) -> str:
    """The same 32 bits are another number when they are read as another type."""
    kind = op.results[0].type.text
    return f"constant{op.attribute('ordinal')}" + ("" if kind == "i32" else f"_{kind}")


def _constant_parameter(op: MlirOp) -> Iterator[Parameter]:
    name, bits = _constant_name(op), op.results[0].type.bits
    if bits > 1:
        yield Parameter(
            name, TRUE if bits == INDEX_BITS else in_signed_range(symbol(name), bits), ""
        )


def _push_constant(site: Site) -> Known:
    e = site.parameter(_constant_name(native(site)))
    if e is None or site.results[0].type.bits <= 1:
        return None
    if (step := site.attribute("alignment")) is not None and step > 0:
        site.assume_limit(eq(e % step, 0), "the constant is as its `alignment` says")
    if values := site.attribute("values"):
        site.assume_limit(any_of(eq(e, each) for each in values), "it is one of its `values`")
    return e


def _promised(site: Site, value: Value, text: str) -> Condition:
    """Its bounds and its divisor are those of the unsigned reading."""
    stated = {name: int(number) % (1 << 64) for name, number in _PROMISE.findall(text)}
    if unknown := stated.keys() - {"umin", "umax", "udiv"}:
        raise NoFormulaError(f"its assumption `{min(unknown)}` is not understood")
    if value.type.bits <= 1 or not stated:
        return TRUE
    e, bits = site.number(value), value.type.bits
    if stated.get("umax", 1 << bits) >= 1 << (bits - 1):
        e = integers.as_unsigned(site, e, bits)
    in_range = (e >= stated.get("umin", 0)) & (e <= stated["umax"] if "umax" in stated else TRUE)
    return in_range & eq(e % (stated.get("udiv") or 1), 0)


def _assume(site: Site) -> list[Known]:
    """Each operand lists one assumption for each case, or one for all cases."""
    columns = list(zip(site.operands, site.attribute("assumptions"), strict=True))
    cases = [
        all_of(_promised(site, value, rows[case % len(rows)]) for value, rows in columns if rows)
        for case in range(max((len(rows) for _, rows in columns), default=0))
    ]
    if cases:
        site.assume_limit(any_of(cases), "the program promises it")
    return site.known(site.operands)


def _barrier(site: Site) -> list[Known]:
    return site.behind_barrier(site.known(site.operands[: len(site.results)]))


def _align(site: Site) -> Known:
    value, step = site.numbers(site.operands)
    if step.constant is None or step.constant < 1 or step.constant & (step.constant - 1):
        raise NoFormulaError("its alignment is no constant power of two")
    return integers.wrapped(site, value.ceildiv(step) * step, site.results[0].type.bits)


def _extreme(site: Site) -> Known:
    values: Sequence[Expr] = site.numbers(site.operands)
    if not values or not all(site.holds(e >= 0) for e in values):  # they compare as unsigned
        return None
    return site.simplify((minimum if site.op.endswith("min") else maximum)(*values))


# No pass may remove these, though they touch no memory.
_KEPT = Effects(gives=Gives.PASSED, may_stop=True)

RULES = {
    "hal.tensor.barrier": Entry(_barrier, "", _KEPT),
    "hal.buffer_view.dim": pure(_view_dim, "index"),
    "hal.interface.constant.load": pure(
        _push_constant, "layout ordinal alignment values", brings=_constant_parameter
    ),
    "hal.interface.workgroup.id count size": pure(
        _workgroup, "dimension upper_bound", _workgroup_parameters
    ),
    "flow.dispatch.workgroup.id": pure(partial(ranging, least=0, most=_MOST), "dimension"),
    "flow.dispatch.workgroup.count size": pure(partial(ranging, least=1, most=_MOST), "dimension"),
    "util.assume.int": Entry(_assume, "assumptions", _KEPT),
    "util.optimization_barrier": Entry(_barrier, "", _KEPT),
    "util.align": pure(_align),
    "util.range.min max": pure(_extreme),
    "util.global.load store": needing_nothing("global is_immutable", OUTSIDE),
}
