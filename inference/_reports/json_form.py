"""Reports as lists and dicts, in which every formula is text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from affine import Condition, Expr, Loop
from inference._reports.records import (
    Access,
    Conflict,
    FunctionReport,
    Opaque,
    ProgramValue,
    Unfollowed,
)
from inference._rules.needs import Requirement
from inference._types.types import MemRefType


def text_or_null(formula: Expr | Condition | None) -> str | None:
    return None if formula is None else str(formula)


def range_json(loop: Loop | None) -> dict[str, str | None]:
    parts = ("var", "lower", "upper", "step")
    return {part: text_or_null(getattr(loop, part, None)) for part in parts}


def _value_json(value: ProgramValue) -> dict[str, Any]:
    shape = value.shape
    fields: dict[str, Any] = {
        "name": value.name,
        "line": value.line,
        "shape": None if shape is None else list(map(str, shape)),
    }
    if isinstance(value.type, MemRefType) and value.type.strides is not None:
        fields |= {"strides": list(map(str, value.type.strides)), "offset": str(value.type.offset)}
    return fields if value.value is None else fields | {"value": str(value.value)}


def need_json(need: Requirement) -> dict[str, Any]:
    return {
        "condition": str(need.condition),
        "line": need.line,
        "op": need.op,
        "why": need.why,
        "exact": need.exact,
    } | _node_json(need.node)


def _node_json(node: str) -> dict[str, Any]:
    return {"node": node} if node else {}


def record_json(record: Opaque | Unfollowed) -> dict[str, Any]:
    fields = {name: value for name, value in vars(record).items() if name != "node" or value}
    ends = {end: str(e) for end in ("least", "most") if (e := fields.pop(end, None)) is not None}
    return fields | ends


def _extras_json(function: FunctionReport) -> dict[str, Any]:
    """The parts that are there only if they were asked for, or apply."""
    fields: dict[str, Any] = {}
    if function.outside:
        fields["outside"] = list(function.outside)
    if function.checked_in:
        fields["checked_in"] = list(function.checked_in)
    if (acceptance := function.acceptance) is not None:
        fields["acceptance"] = {
            "holds": acceptance.holds,
            "sizes": str(acceptance.sizes),
            "why": acceptance.why,
            "counterexample": acceptance.counterexample,
            "reason": acceptance.reason and need_json(acceptance.reason),
        }
        fields["misstated"] = [
            {
                "name": each.name,
                "declared": list(map(text_or_null, each.declared)),
                "shape": list(map(str, each.shape)),
                "counterexample": dict(each.point),
            }
            for each in function.misstated
        ]
    if function.guard_reasons is not None:
        fields["guards"] = list(map(need_json, function.guard_reasons))
        fields["gaps"] = [
            {"reason": need_json(gap.reason), "point": dict(gap.point), "is_guard": gap.is_guard}
            for gap in function.gaps
        ]
        fields["dynamic_shapes"] = function.dynamic_shapes or None
        fields["beyond_dims"] = list(map(str, function.beyond_dims))
    if (refusal := function.refusal) is not None:
        fields["refusal"] = {
            "point": dict(refusal.point),
            "broken": list(map(need_json, refusal.broken)),
            "nearest": list(map(dict, refusal.nearest)),
        }
    if (cost := function.cost) is not None:
        amounts = ("multiply_adds", "peak_bytes", "weight_bytes")
        fields["cost"] = {name: str(getattr(cost, name)) for name in amounts}
        fields["cost"]["left_out"] = list(map(record_json, cost.left_out))
    return fields


def _conflict_json(conflict: Conflict) -> dict[str, Any]:
    return need_json(conflict.reason) | {
        "earlier": list(map(need_json, conflict.earlier)),
        "assumed": list(map(str, conflict.assumed)),
        "operands": list(map(_value_json, conflict.operands)),
    }


def _access_json(access: Access) -> dict[str, Any]:
    plain = "line column op kind holds counterexample why always_fails container operand writes"
    return {
        **({"file": access.file} if access.file else {}),
        **{name: getattr(access, name) for name in plain.split()},
        "precondition": text_or_null(access.precondition),
        "subscripts": None if access.subscripts is None else list(map(str, access.subscripts)),
        "loops": list(map(range_json, access.loops)),
        "guard": str(access.guard),
    } | _node_json(access.node)


def program_json(functions: list[dict[str, Any]], unused_rules: Sequence[str]) -> dict[str, Any]:
    return {"functions": functions} | ({"unused_rules": list(unused_rules)} if unused_rules else {})


def function_json(function: FunctionReport, checking: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {"name": function.name, "line": function.line}
    for name in ("arguments",) if checking else ("arguments", "results", "values", "scalars"):
        fields[name] = list(map(_value_json, getattr(function, name)))
    fields["requires"] = list(map(need_json, function.reasons))
    fields["unresolved"] = list(map(need_json, function.unresolved))
    fields["conflicts"] = list(map(_conflict_json, function.conflicts))
    fields["assumptions"] = list(map(need_json, function.assumptions))
    for name in ("opaque", "unknowns", "unfollowed"):
        fields[name] = list(map(record_json, getattr(function, name)))
    fields |= _extras_json(function)
    if checking:
        fields["preconditions"] = list(map(need_json, function.preconditions))
        return fields | {"accesses": list(map(_access_json, function.accesses))}
    fields["forced"] = [
        {"symbol": each.symbol, "value": each.value, "line": each.reason.line, "op": each.reason.op}
        for each in function.forced
    ]
    return fields
