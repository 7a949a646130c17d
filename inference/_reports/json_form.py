"""Reports as lists and dicts, in which every formula is text."""

from __future__ import annotations

from dataclasses import is_dataclass
from typing import Any

from affine import Condition, Expr, Loop
from inference._reports.records import FunctionReport

_RANGE = "var lower upper step"
_POINTS = ("point", "sizes", "iteration")  # where a tuple, each is pairs of variable and value
_KEYS = {"reasons": "requires", "guard_reasons": "guards"}

# The fields of each record, by the name of its class. Those after a `|` are there only if set.
_FIELDS = {
    "Requirement": "condition line op why exact | node",
    "Opaque": "symbol line op | node least most",
    "Unfollowed": "line op why | node",
    "ProgramValue": "name line shape | value",
    "Access": """line column op kind holds counterexample why always_fails container operand writes
        precondition subscripts loops guard | node file""",
    "Acceptance": "holds sizes why counterexample reason",
    "Conflict": "earlier assumed operands",
    "Gap": "reason point is_guard",
    "Cost": "multiply_adds peak_bytes weight_bytes left_out",
    "LoopAccess": "line column op container writes subscripts iteration",
    "Carried": "name kind op",
    "ProgramLoop": "trip_count runs why_uncounted parallel why accesses sizes carries needs_apart",
    "FunctionLoops": "name line loops assumptions unknowns",
    "LoopReport": "functions | unused_rules",
    "Difference": "container subscripts before_line after_line",
    "FunctionEquality": "name line holds counterexample why difference needs_apart assumptions",
    "EqualityReport": "functions",
}


def fields_json(record: object, names: str) -> dict[str, Any]:
    always, _, if_set = names.partition("|")
    present = [name for name in if_set.split() if getattr(record, name) not in (None, "", ())]
    values = {name: getattr(record, name) for name in (*always.split(), *present)}
    return {
        _KEYS.get(name, name): dict(x) if name in _POINTS and type(x) is tuple else as_json(x)
        for name, x in values.items()
    }


def as_json(value: Any) -> Any:
    """Any part of a record."""
    if isinstance(value, Expr | Condition):
        return str(value)
    if isinstance(value, Loop):
        return fields_json(value, _RANGE)
    if isinstance(value, tuple):
        return list(map(as_json, value))
    return record_json(value) if is_dataclass(value) else value


def record_json(record: Any) -> dict[str, Any]:
    kind = type(record).__name__
    fields = fields_json(record, _FIELDS[kind])
    if kind == "Conflict":
        return record_json(record.reason) | fields
    if kind == "ProgramLoop":
        place = fields_json(record, "line column op depth")
        return place | (as_json(record.loop) or dict.fromkeys(_RANGE.split())) | fields
    if kind == "ProgramValue" and getattr(record.type, "strides", None) is not None:
        return fields | fields_json(record.type, "strides offset")
    return fields


def function_json(function: FunctionReport, checking: bool) -> dict[str, Any]:
    values = "arguments" if checking else "arguments results values scalars"
    needs = "reasons unresolved conflicts assumptions opaque unknowns unfollowed"
    names = f"name line {values} {needs} | outside checked_in acceptance cost"
    fields = fields_json(function, names)
    if function.acceptance is not None:
        fields["misstated"] = [
            fields_json(each, "name declared shape") | {"counterexample": dict(each.point)}
            for each in function.misstated
        ]
    if function.guard_reasons is not None:
        fields |= fields_json(function, "guard_reasons gaps beyond_dims")
        fields["dynamic_shapes"] = function.dynamic_shapes or None
    if (refusal := function.refusal) is not None:
        nearest = list(map(dict, refusal.nearest))
        fields["refusal"] = fields_json(refusal, "point broken") | {"nearest": nearest}
    if checking:
        return fields | fields_json(function, "preconditions accesses")
    fields["forced"] = [
        fields_json(each, "symbol value") | fields_json(each.reason, "line op")
        for each in function.forced
    ]
    return fields
