"""Finds the divisions that an equation of products forces to be exact.

Rounding can only lose, so `h * w == (h // 4) * (w // 4) * 16` leaves no room for a remainder. Take
`W*f + s == 0`, where `f` is `x // d` and `W >= 1`. Since `d*f` is `x - x mod d`, it says that
`W * (x mod d) == W*x + d*s`. If the right side cannot be positive, then `x mod d` is 0. That is
shown by giving each other quotient its greatest or least value as a fraction: here, `w // 4` is at
most `w / 4`. In the mirror image, a quotient that rounds up is exact, and `x mod d` is `d - 1`.
"""

from __future__ import annotations

from affine._deciding.budgets import UNROUNDED_QUOTIENTS
from affine._deciding.ranges import Ranges
from affine._values.arithmetic import floordiv_by, mod
from affine._values.condition import ALL, Condition, zero_valued
from affine._values.expr import FLOOR, Atom, Expr, constant, of_atom, same
from affine._values.polynomial import (
    cofactor,
    common_factors,
    factors_of,
    merge,
    monomial,
    scale,
    shift,
    times,
)


def _quotients(e: Expr) -> list[Atom]:
    return list(dict.fromkeys([f for atom in e.atoms for f in factors_of(atom) if f.kind == FLOOR]))


def _is_plain(zero: Expr) -> bool:
    """Whether it is a polynomial in variables and in quotients of plain sums."""
    for atom in zero.atoms:
        for factor in factors_of(atom):
            if factor.cost > int(factor.kind == FLOOR):
                return False
    return True


def has_product_of_quotient(zero: Expr) -> bool:
    """Whether it multiplies a quotient by more than that quotient's own divisor."""
    count = 0
    for atom in zero.atoms:
        for factor in atom.factors:
            if factor.kind == FLOOR:
                count += 2 if factor.divisor or len(atom.factors) > 2 else 1
    return count > 1 and _is_plain(zero)


def _as_fraction(quotient: Atom, e: Expr) -> tuple[Expr, Expr]:
    """Its numerator and divisor. Beside `x // 4`, those of `x // 16` are `x // 4` and 4."""
    for finer in _quotients(e):
        step = finer.divisor
        if 0 < step < quotient.divisor and quotient.divisor % step == 0:
            ratio = quotient.divisor // step
            for offset in (0, ratio - 1):
                num = shift(of_atom(finer), offset)
                if same(floordiv_by(num, ratio), of_atom(quotient)):
                    return num, constant(ratio)
    return quotient.args[0], quotient.args[1]


def _unrounded(weight: Expr, num: Expr, den: Expr, rest: Expr, is_greatest: bool) -> Expr:
    """`den * (weight * (num // den) + rest)`, with the quotient's greatest or least fraction."""
    top = num if is_greatest else shift(merge(num, den, -1), 1)
    return merge(times(weight, top), times(den, rest), 1)


def _is_never_positive(e: Expr, ranges: Ranges) -> bool:
    for _ in range(UNROUNDED_QUOTIENTS):
        quotients = _quotients(e)
        if not quotients or ranges.interval(e).at_most(0):
            break
        coarsest = quotients[-1]
        for quotient in quotients:
            if quotient.divisor > coarsest.divisor:
                coarsest = quotient
        weight, rest = cofactor(e, coarsest)
        ends = ranges.interval(weight)
        if not ends.at_least(0) and not ends.at_most(0):
            return False
        num, den = _as_fraction(coarsest, e)
        e = _unrounded(weight, num, den, rest, ends.at_least(0))
    return ranges.interval(e).at_most(0)


def _without_positive_factors(zero: Expr, ranges: Ranges) -> Expr:
    """PyTorch's guards repeat one equation, times the other sizes of a tensor."""
    shared = [f for f in common_factors(zero) if ranges.atom_interval(f).at_least(1)]
    return cofactor(zero, monomial(shared).atoms[0])[0] if shared else zero


def _exactness(zero: Expr, quotient: Atom, ranges: Ranges) -> Condition | None:
    num, den = _as_fraction(quotient, zero)
    if not den.atoms and ranges.congruence(num)[0] % den.const == 0:
        return None  # its remainder is known already
    weight, rest = cofactor(zero, quotient)
    if ranges.interval(weight).at_most(-1):
        weight, rest = scale(weight, -1), scale(rest, -1)
    if ranges.interval(weight).at_least(1):
        if _is_never_positive(_unrounded(weight, num, den, rest, True), ranges):
            return zero_valued(mod(num, den))
        if _is_never_positive(scale(_unrounded(weight, num, den, rest, False), -1), ranges):
            return zero_valued(mod(shift(num, 1), den))
    return None


def exact_divisions(zeros: list[Expr], ranges: Ranges) -> list[Condition]:
    """Facts about remainders that follow from the zeros, and that the ranges do not know."""
    found: list[Condition] = []
    settled: set[Atom] = set()
    for zero in dict.fromkeys([_without_positive_factors(zero, ranges) for zero in zeros]):
        quotients = _quotients(zero)
        for quotient in quotients if len(quotients) <= UNROUNDED_QUOTIENTS else []:
            c = None if quotient in settled else _exactness(zero, quotient, ranges)
            if c is not None and c.kind < ALL:
                settled.add(quotient)
                found.append(c)
    return found
