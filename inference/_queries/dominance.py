"""Of many amounts that are polynomials in sizes, the few that may be the greatest."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable

from affine import Condition, Expr, Facts, any_of, symbol
from affine.view import Const, Product, Sum, view
from inference._interpreter.scope import Scope
from inference._types.formulas import narrowed, value_at
from inference._types.types import names_in

_MAX_PROOFS = 200
_LARGE = 1 << 12


def undominated(amounts: Iterable[Expr], top: Scope, facts: Facts) -> list[Expr]:
    """Leaves out those that are proved never to exceed another. `top` knows of opaque sizes."""
    distinct, proofs = list(dict.fromkeys(amounts)), 0
    names = sorted(names_in(distinct))
    # The points need not meet all the facts: they only pick what is worth a proof.
    facts = narrowed(facts, *top.kept_aside(names)) or facts
    points = [{name: _LARGE if name == long else 64 for name in names} for long in ["", *names]]
    for name in names:
        low, high = facts.bounds(symbol(name))
        for point in points:
            point[name] = max(min(point[name], _LARGE if high is None else high), low or 0)

    @functools.cache
    def sampled(amount: Expr) -> list[int]:
        return [value_at(amount, point) or 0 for point in points]

    @functools.cache
    def ends(term: Expr) -> tuple[float, float]:
        node = view(term)
        if isinstance(node, Product) and all(ends(each)[0] >= 0 for each in node.factors):
            lows, highs = zip(*map(ends, node.factors), strict=True)
            return math.prod(lows), 0 if 0 in highs else math.prod(highs)
        low, high = facts.bounds(term)
        return -math.inf if low is None else low, math.inf if high is None else high

    def is_proved(claim: Condition) -> bool:
        nonlocal proofs
        proofs += 1
        return proofs <= _MAX_PROOFS and facts.implies(claim)

    def covers(a: Expr, b: Expr) -> bool:
        if any(x < y for x, y in zip(sampled(a), sampled(b), strict=True)):
            return False
        gap = view(a - b)
        if b == 0 or isinstance(gap, Const):
            return not isinstance(gap, Const) or gap.value >= 0
        if isinstance(gap, Sum):
            if sum(weight * ends(term)[weight < 0] for term, weight in gap.terms) >= -gap.constant:
                return True
        return is_proved(a >= b)

    kept: list[Expr] = []
    for amount in sorted(distinct, key=sampled, reverse=True):
        if not any(covers(other, amount) for other in kept):
            kept = [other for other in kept if not covers(amount, other)] + [amount]
    # Some are below one amount at small sizes, and below another at large ones.
    for amount in kept[::-1] if all(each.is_affine for each in kept) else ():
        if is_proved(any_of(other >= amount for other in kept if other is not amount)):
            kept.remove(amount)
    return kept
