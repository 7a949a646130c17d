"""What facts about remainders say of other remainders."""

from __future__ import annotations

from typing import final

from affine._deciding.knowledge import Knowledge
from affine._deciding.ranges import Ranges
from affine._values.arithmetic import multiply, subtract
from affine._values.expr import MOD, Atom, Expr, of_atom
from affine._values.polynomial import Sum, divide, exact_quotient, merge, shift, term
from affine._values.traverse import Rewriter, rebuild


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
