"""Divisors that only some branches of a condition use, as in `t == 0 or n mod t == 0`.

A comparison that divides by a number that is not positive is neither true nor false, and the other
parts of a condition may still decide it. So such a divisor is taken to be positive only inside the
comparisons that use it.
"""

from __future__ import annotations

from typing import final

from affine._deciding.budgets import QUICK
from affine._deciding.consistency import knowledge_of
from affine._deciding.knowledge import is_positive, positive_divisors
from affine._deciding.prover import Prover
from affine._values.condition import (
    ALL,
    ANY,
    Condition,
    all_of,
    exprs_of,
    junction,
    negate,
    with_expr,
)
from affine._values.condition_walks import divisors_of
from affine._values.expr import FLOOR, MOD, ONE, Atom, Expr, of_atom
from affine._values.extrema import greatest
from affine._values.rewriters import Rewriter, rebuild
from affine._values.traverse import symbolic_divisors


def _needed_divisors(c: Condition) -> set[Expr]:
    """Those that are positive wherever `c` holds."""
    if c.kind < ALL:
        return set(symbolic_divisors([c.expr]))
    needed = [_needed_divisors(part) for part in c.parts]
    found: set[Expr] = needed[0] if needed else set()
    for each in needed[1:]:
        found = found | each if c.kind == ALL else found & each
    return found


def branch_divisors(facts: list[Condition]) -> list[Expr]:
    """The divisors that some branches of the facts use, and that no fact needs or states."""
    found = divisors_of([c for c in facts if c.kind == ANY], False)
    if not found:
        return found
    needed = set(divisors_of([c for c in facts if c.kind < ALL], False))
    found = [d for d in found if d not in needed]
    if found:
        needed = {d for c in facts if c.kind == ANY for d in _needed_divisors(c)}
    return [d for d in found if d not in needed and is_positive(d) not in facts]


def guarded_divisors(facts: list[Condition]) -> list[Expr]:
    """The divisors in the branches of some facts that the other facts do not show positive."""
    doubtful = branch_divisors(facts)
    if not doubtful:
        return []
    plain = restated([c for c in facts if not _uses(c, doubtful)], doubtful)
    others = Prover(knowledge_of(plain), QUICK)
    return [d for d in doubtful if not others.proves(is_positive(d))]


def _uses(c: Condition, divisors: list[Expr]) -> bool:
    return any(divisor in divisors for divisor in symbolic_divisors(exprs_of(c)))


@final
class _Clamp(Rewriter):
    """Divides by `max(d, 1)` in place of each given `d`, which is defined everywhere."""

    def __init__(self, divisors: list[Expr]) -> None:
        super().__init__({})
        self.divisors = divisors

    def rewrite(self, atom: Atom) -> Expr:
        if atom.affine:
            return of_atom(atom)
        parts = self.parts(atom)
        if atom.kind in (FLOOR, MOD) and atom.args[1] in self.divisors:
            parts[1] = greatest(parts[1], ONE)
        return rebuild(atom, parts)

    def condition(self, c: Condition) -> Condition:
        if c.kind >= ALL:
            return junction(c.kind, [self.condition(part) for part in c.parts])
        used = [d for d in symbolic_divisors([c.expr]) if d in self.divisors]
        # Made anew, so that it forgets the divisors that it was written with.
        fresh = Condition(c.kind, c.expr, (), "", ())
        guards = [is_positive(self.apply(divisor)) for divisor in used]
        return all_of([*guards, with_expr(fresh, self.apply(c.expr))])


def clamped(e: Expr, divisors: list[Expr]) -> Expr:
    """Equal to `e` where the divisors are positive, and defined where they are not."""
    return _Clamp(divisors).apply(e) if divisors else e


def restated(facts: list[Condition], guarded: list[Expr]) -> list[Condition]:
    """The same facts, in a form that takes for granted every divisor but the guarded ones."""
    clamp = _Clamp(guarded)
    spared = [is_positive(divisor) for divisor in guarded]
    granted = [c for c in positive_divisors(facts) if c not in spared]
    whole = all_of([clamp.condition(c) for c in facts + granted])
    return list(whole.parts) if whole.kind == ALL else [whole]


def with_guards(c: Condition, doubtful: list[Expr]) -> Condition:
    """`c`, made false instead of undefined by each doubtful divisor that its other parts guard.

    They do in `t <= 0 or n mod t == 0`, and in `t >= 1 and n mod t == 0`.
    """
    needed = _needed_divisors(c)
    guarded: list[Expr] = []
    for d in doubtful:
        others = [part for part in c.parts if not _uses(part, [d])]
        if d not in needed or any(part.variables & d.variables for part in others):
            guarded.append(d)
    return _Clamp(guarded).condition(c) if guarded else c


def further_claims(claim: Condition, doubtful: list[Expr]) -> list[Condition]:
    """What is left to prove of a claim that holds where its doubtful divisors are all positive.

    It may still fail in a part that does not divide, as `t >= 1 and n mod t < t` does.
    """
    needed = _needed_divisors(negate(claim))
    guarded = [divisor for divisor in doubtful if divisor not in needed]
    if not guarded:
        return []
    if claim.kind == ALL:
        return list(claim.parts)
    return [negate(_Clamp(guarded).condition(negate(claim)))]
