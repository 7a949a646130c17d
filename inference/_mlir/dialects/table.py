"""Which rule runs for which operation."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from inference._mlir.dialects import (
    affine_ops,
    arith,
    control,
    floats,
    linalg,
    loops,
    memref,
    shaped,
    tensor,
    vector,
    while_loop,
)
from inference._mlir.dialects.custom import UserRule, adapted
from inference._mlir.dialects.unknown import unfollowed
from inference._mlir.reading.records import Op
from inference._mlir.walk import Rule

RULES: dict[str, Rule] = {
    name: rule
    for dialect in (
        affine_ops,
        arith,
        control,
        linalg,
        loops,
        memref,
        shaped,
        tensor,
        vector,
        while_loop,
    )
    for name, rule in dialect.RULES.items()
}


def rules_with(user_rules: Mapping[str, UserRule]) -> Callable[[Op], Rule]:
    table = RULES | {name: adapted(rule) for name, rule in user_rules.items()}

    def rule_for(op: Op) -> Rule:
        if op.name in table:
            return table[op.name]
        if op.name.startswith("linalg."):
            return linalg.structured
        if not op.name.startswith(("arith.", "math.", "complex.")):
            return unfollowed
        is_scalar = all(result.type.template is None for result in op.results)
        return (
            floats.SCALAR_RULES.get(op.name, arith.elementwise) if is_scalar else arith.elementwise
        )

    return rule_for
