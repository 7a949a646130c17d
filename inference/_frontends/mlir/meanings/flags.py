"""Flags on integer arithmetic. A formula stands for a result only if no flag makes that poison."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator

from affine import FALSE, Condition, Expr, all_of
from inference._dataflow.tracer import Tracer
from inference._ir.operations import INDEX_BITS
from inference._rules.needs import Outcome
from inference._types.formulas import in_signed_range, narrowed

_EXACT: dict[str, Callable[..., Expr | None]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.shli": lambda a, b: a * (1 << b.constant) if b.constant in range(INDEX_BITS) else None,
    "arith.trunci": lambda a: a,
}


def _promises(tracer: Tracer) -> Iterator[Condition]:
    """FALSE stands for one that cannot be stated."""
    flags, bits = tracer.attribute("overflowFlags") or "", tracer.results[0].type.bits
    if tracer.attribute("isExact") or tracer.attribute("nonNeg"):
        yield FALSE
    if "nsw" not in flags and "nuw" not in flags:
        return
    operands = [e for e in map(tracer.formula, tracer.operands) if isinstance(e, Expr)]
    exact = _EXACT.get(tracer.op.name) if len(operands) == len(tracer.operands) else None
    if exact is None or (signed := exact(*operands)) is None:
        yield FALSE
        return
    # That 64 bits do not overflow is assumed of all formulas.
    if "nsw" in flags and (bits < INDEX_BITS or signed.constant is not None):
        yield in_signed_range(signed, bits)
    if "nuw" in flags:
        # A negative operand is a large unsigned one, of which nothing is proved here.
        yield all_of(e >= 0 for e in (*operands, signed)) & (signed < 1 << bits)


def keeps_its_promises(tracer: Tracer) -> bool:
    """Whether they follow from the facts, and from the limits that the pass has set here."""
    if not (promises := list(_promises(tracer))):
        return True
    step = tracer.step
    limits = (each.need.condition for each in step.needs if each.outcome is not Outcome.IMPOSSIBLE)
    facts = narrowed(step.point.facts, *limits)
    return facts is not None and all(map(facts.implies, promises))
