"""Gives the full effort of `prove` to the side conditions that simplifying left open."""

from __future__ import annotations

from typing import Final, final

from affine._deciding.budgets import FULL
from affine._simplifying.context import Context
from affine._simplifying.simplifier import smaller
from affine._values.arithmetic import add, multiply, subtract
from affine._values.condition import Condition, nonnegative
from affine._values.expr import FLOOR, MIN, MOD, Atom, Expr, constant
from affine._values.extrema import extremum
from affine._values.polynomial import mirror, scale
from affine._values.rewriters import replace
from affine._values.traverse import subterms

_MAX_QUESTIONS: Final = 4
_LARGEST_ASKED: Final = 60  # atoms in the operation
_MAX_ARMS: Final = 6


@final
class _Settling:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.questions = _MAX_QUESTIONS

    def holds(self, claim: Condition) -> bool:
        known = self.context.prover.decides(claim)
        if known is not None or self.questions == 0:
            return known is True
        self.questions -= 1
        return self.context.proves(claim, FULL)

    def plainer(self, atom: Atom) -> Expr | None:
        if atom.size > _LARGEST_ASKED or len(atom.args) > _MAX_ARMS:
            return None
        if atom.kind >= MIN:
            return self._without_an_arm(atom)
        return self._constant_quotient(atom) if atom.kind in (FLOOR, MOD) else None

    def _without_an_arm(self, atom: Atom) -> Expr | None:
        """`min(a, b, rest) == min(b, rest)`, provided `b <= a`."""
        sign = 1 if atom.kind == MIN else -1
        for arm in atom.args:
            others = [other for other in atom.args if other is not arm]
            for other in others:
                if self.holds(nonnegative(scale(subtract(arm, other), sign))):
                    return extremum(atom.kind, others)
        return None

    def _constant_quotient(self, atom: Atom) -> Expr | None:
        """`x // d == k` and `x mod d == x - k*d`, provided `k*d <= x < (k + 1)*d`."""
        num, den = atom.args[0], atom.args[1]
        guess = self.context.prover.samples().only_quotient(num, den)
        if guess is None:
            return None
        rest = subtract(num, multiply(den, constant(guess)))
        if self.holds(nonnegative(add(mirror(rest), den))) and self.holds(nonnegative(rest)):
            return constant(guess) if atom.kind == FLOOR else rest
        return None


def _may_be_open(atom: Atom, context: Context) -> bool:
    """What is quasi-affine in a box was left to intervals, so no question on it is open."""
    return atom.cost > 0 and not (atom.affine and context.prover.knowledge.is_box)


def settled(e: Expr, context: Context) -> Expr:
    """`e`, which is simplified, without the extrema and divisions that `prove` can decide."""
    if not context.prover.has_doubts:
        return e
    settling = _Settling(context)
    for atom in subterms([e]):
        image = settling.plainer(atom) if _may_be_open(atom, context) else None
        if image is not None:
            result = context.simplify(replace(e, atom, image))
            if smaller(result, e):
                return settled(result, context)
    return e
