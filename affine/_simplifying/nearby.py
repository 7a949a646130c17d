"""Answers a linear question from the few facts beside it, where a digest of all would be slow.

Under `a0 < a1 < ... < a299`, only one fact mentions the variables of `a299 < a300`. Moving those
two makes the claim true, or false, and keeps that fact. No other fact can tell, so the claim is
neither proved nor refuted, whatever the other 298 say. Each function gives None where it cannot be
as sure as that, and the question then goes to all the facts.
"""

from __future__ import annotations

from affine._deciding.budgets import QUICK
from affine._deciding.consistency import extension
from affine._deciding.knowledge import NOTHING
from affine._deciding.premises import Premises
from affine._deciding.prover import Prover
from affine._simplifying.conditions import simplify_condition
from affine._simplifying.context import Context
from affine._values.condition import ALL, ZERO_VALUED, Condition, negate, variables_of
from affine._values.condition_walks import was_written_with_divisor
from affine._values.expr import depth_of


def _facts_beside(c: Condition, premises: Premises) -> list[Condition] | None:
    if c.kind >= ALL or depth_of(c.expr) > 1 or was_written_with_divisor(c):
        return None
    facts = premises.beside(variables_of(c))
    # An equality may lead to a plainer spelling in variables that lie further off.
    return None if facts is None or any(f.kind == ZERO_VALUED for f in facts) else facts


def _context(facts: list[Condition]) -> Context | None:
    knowledge = extension(NOTHING, facts, 0)
    return None if knowledge is None else Context(Prover(knowledge, QUICK))


def implied_nearby(claim: Condition, premises: Premises) -> bool | None:
    facts = _facts_beside(claim, premises)
    if facts is None:
        return None
    if premises.allows(negate(claim), facts):
        return False
    context = _context(facts)
    return True if context is not None and context.prover.proves(claim) else None


def simplified_nearby(c: Condition, premises: Premises) -> Condition | None:
    facts = _facts_beside(c, premises)
    context = None if facts is None else _context(facts)
    if facts is None or context is None:
        return None
    result = simplify_condition(c, context)
    if result.kind >= ALL and not result.parts:
        return result
    return result if premises.allows(c, facts) and premises.allows(negate(c), facts) else None
