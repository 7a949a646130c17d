"""What facts about remainders say of other remainders."""

from __future__ import annotations

import itertools
from typing import final

from affine._deciding.budgets import RESIDUE_CASES
from affine._deciding.knowledge import Knowledge
from affine._deciding.ranges import Ranges
from affine._values.arithmetic import ceildiv, floordiv, multiply, subtract
from affine._values.expr import MOD, Atom, Expr, of_atom
from affine._values.polynomial import (
    Sum,
    cofactor,
    divide,
    exact_quotient,
    factors_of,
    merge,
    shift,
    term,
    times,
)
from affine._values.rewriters import Rewriter, rebuild
from affine._values.traverse import Point


def known_multiples(num: Expr, den: Expr, knowledge: Knowledge, ranges: Ranges) -> Expr:
    """A part of `num` that `den` is known to divide."""
    part = Sum()
    if not den.atoms:
        for atom, coeff in zip(num.atoms, num.coeffs, strict=True):
            modulus, residue = ranges.atom_congruence(atom)
            if (modulus * coeff) % den.const == 0:
                part.add(shift(term(atom, coeff), -(residue * coeff % den.const)))
    taken = part.result()
    for multiple, divisor in knowledge.multiples:
        rest = merge(num, taken, -1)
        ratio, left = divide(rest, multiple)
        if len(left.atoms) < len(rest.atoms):
            if exact_quotient(multiply(ratio, divisor), den) is not None:
                taken = merge(taken, merge(rest, left, -1), 1)
    return taken


def with_exact_factors(e: Expr, knowledge: Knowledge) -> Expr:
    """With `d * (x // d)` for each factor `x` that is an operation and a known multiple of `d`.

    A change of variables does as much where `x` is a variable.
    """
    for multiple, divisor in knowledge.multiples:
        if multiple.coeffs == (1,) and multiple.atoms[0].cost and not divisor.atoms:
            weight, rest = cofactor(e, multiple.atoms[0])
            # The quotient is the same whichever way it is rounded, so one that `e` has is taken.
            raised = ceildiv(multiple, divisor)
            is_raised = any(f in raised.atoms for atom in e.atoms for f in factors_of(atom))
            quotient = raised if is_raised else floordiv(multiple, divisor)
            whole = shift(times(divisor, quotient), -multiple.const)
            e = merge(rest, times(weight, whole), 1)
    return e


def is_always_multiple(e: Expr, divisor: int) -> bool:
    """Whether `divisor` divides the polynomial `e` whatever its factors are, as 2 does `n*n + n`.

    Its remainder depends only on theirs, so a few cases settle it.
    """
    factors = list(dict.fromkeys([f for atom in e.atoms for f in factors_of(atom)]))
    if len(factors) >= RESIDUE_CASES.bit_length() or divisor ** len(factors) > RESIDUE_CASES:
        return False
    for values in itertools.product(range(divisor), repeat=len(factors)):
        point = Point(dict(zip(factors, values, strict=True)))
        point.computed = point.values
        if point.value(e) % divisor:
            return False
    return True


@final
class WithoutKnownMultiples(Rewriter):
    """`(m + r) mod d == r mod d`, provided `d` divides `m`."""

    def __init__(self, knowledge: Knowledge, ranges: Ranges) -> None:
        super().__init__({})
        self.knowledge = knowledge
        self.ranges = ranges

    def rewrite(self, atom: Atom) -> Expr:
        if atom.cost == 0:
            return of_atom(atom)
        parts = self.parts(atom)
        if atom.kind == MOD:
            multiple = known_multiples(parts[0], parts[1], self.knowledge, self.ranges)
            parts[0] = subtract(parts[0], multiple)
        return rebuild(atom, parts)
