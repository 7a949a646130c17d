"""Rules for one quotient or remainder under facts.

Each takes the kind, the numerator and the divisor, and gives an equal expression or None. The
simplifier keeps a result only if it is smaller, which is why every rule terminates.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, TypeAlias

from affine._deciding.divisibility import known_multiples
from affine._deciding.prover import Prover
from affine._values.arithmetic import (
    add,
    floordiv,
    floordiv_by,
    inner_remainder,
    mod,
    multiply,
    recombine,
)
from affine._values.condition import zero_valued
from affine._values.expr import (
    FLOOR,
    MAX,
    MIN,
    MOD,
    ONE,
    PRODUCT,
    ZERO,
    Atom,
    Expr,
    constant,
    cost_of,
    of_atom,
    same,
)
from affine._values.extrema import arms_of, extremum
from affine._values.polynomial import (
    coefficient,
    cofactor,
    common_factors,
    content,
    divide,
    exact_quotient,
    factors_of,
    gcd,
    merge,
    mirror,
    monomial,
    scale,
    shift,
    split_multiples,
    times,
    without,
)

_MAX_RADIXES: Final = 12


def divided(kind: int, num: Expr, den: Expr) -> Expr:
    return floordiv(num, den) if kind == FLOOR else mod(num, den)


def _with_quotient(kind: int, num: Expr, den: Expr, quotient: Expr) -> Expr:
    return quotient if kind == FLOOR else add(num, multiply(den, quotient), -1)


def _only_quotient(num: Expr, den: Expr, prover: Prover) -> int | None:
    """The constant `k` with `k*den <= num < (k + 1)*den`, if there is one."""
    if not den.atoms:
        quotient = prover.ranges.interval(num).only_quotient(den.const)
        if quotient is not None or (prover.knowledge.is_box and num.is_affine):
            return quotient
    gap = add(mirror(num), den)
    if gap.atoms and prover.knowledge.states(gap) and prover.nonnegative(num):
        return 0
    guess = prover.samples().only_quotient(num, den)
    if guess is None:
        return None
    low = add(num, den, -guess)
    # Samples are small, so it is the upper end that a wrong guess fails at.
    return guess if prover.nonnegative(add(mirror(low), den)) and prover.nonnegative(low) else None


def constant_quotient(kind: int, num: Expr, den: Expr, prover: Prover) -> Expr | None:
    """`x // d == k` and `x mod d == x - k*d`, provided `k*d <= x < (k + 1)*d`."""
    quotient = _only_quotient(num, den, prover)
    return None if quotient is None else _with_quotient(kind, num, den, constant(quotient))


def _constant_radixes(num: Expr, divisor: int) -> list[Expr]:
    numbers: list[int] = []
    for coeff in num.coeffs:
        radix = gcd(coeff, divisor)
        if radix > 1 and radix not in numbers and len(numbers) < _MAX_RADIXES:
            numbers.append(radix)
            for at in range(len(numbers) - 1):
                shared = gcd(radix, numbers[at])
                if shared > 1 and shared not in numbers:
                    numbers.append(shared)
    if len(numbers) > 1:
        numbers.sort()
        numbers.reverse()
    return [constant(number) for number in numbers]


def _radixes(num: Expr, den: Expr) -> list[Expr]:
    """Divisors of `den` that divide some term of `num`, the largest first."""
    if not den.atoms:
        return _constant_radixes(num, den.const)
    found: dict[Expr, None] = {den: None}
    whole = content(den, abs(den.const))
    shared = common_factors(den)
    for atom, coeff in zip(num.atoms, num.coeffs, strict=True):
        left = list(shared)
        common: list[Atom] = []
        for factor in factors_of(atom):
            if factor in left:
                left.remove(factor)
                common.append(factor)
            elif len(den.atoms) + (den.const != 0) > 1 and atom.kind == PRODUCT:
                stride = cofactor(num, factor)[0]
                if stride.atoms and exact_quotient(den, stride) is not None:
                    found[stride if stride.coeffs[-1] > 0 else scale(stride, -1)] = None
        found[monomial(common, gcd(coeff, whole))] = None
    found.pop(ONE, None)
    ranked = sorted(
        found, key=lambda g: (-sum([atom.size for atom in g.atoms]), -content(g, g.const))
    )
    return ranked[:_MAX_RADIXES]


def drop_low_digit(kind: int, num: Expr, den: Expr, prover: Prover) -> Expr | None:
    """`(g*q + r) // (g*m) == q // m` and `(g*q + r) mod (g*m) == g * (q mod m) + r`, provided
    `0 <= r < g`. Then `g >= 1`, and so `m >= 1` because `g*m` is a divisor.

    Dividing by `g` leaves exactly `q`, and floor divisions compose. With `r == 0` this cancels a
    common factor.
    """
    for radix in _radixes(num, den):
        high, low = divide(num, radix)
        if same(high, ZERO) or (radix.atoms and not prover.nonnegative(shift(radix, -1))):
            continue
        carry = 0 if same(low, ZERO) else _only_quotient(low, radix, prover)
        rest = exact_quotient(den, radix)
        if carry is None or rest is None:
            continue
        digit = divided(kind, recombine(shift(high, carry)), recombine(rest))
        return digit if kind == FLOOR else add(multiply(radix, digit), merge(low, radix, -carry))
    return None


def reduce_coefficients(kind: int, num: Expr, den: Expr, prover: Prover) -> Expr | None:
    """`(d*q + r) // d == q + k`, provided `r // d == k`, where `r` is the numerator with each
    coefficient reduced modulo `d`, either to the least residue or to the nearest one."""
    if den.atoms or all(0 < 2 * coeff <= den.const for coeff in num.coeffs):
        return None
    divisor = den.const
    for middle in (0, divisor // 2):
        coeffs = tuple([(coeff + middle) % divisor - middle for coeff in num.coeffs])
        rest = Expr(num.atoms, coeffs, num.const)
        carry = (
            None if coeffs == num.coeffs else prover.ranges.interval(rest).only_quotient(divisor)
        )
        if carry is not None:
            whole = split_multiples(merge(num, rest, -1), divisor)[0]
            return _with_quotient(kind, num, den, recombine(shift(whole, carry)))
    return None


def two_valued(kind: int, num: Expr, den: Expr, prover: Prover) -> Expr | None:
    """`f(a) == f(k) + (f(k + 1) - f(k)) * (a - k)`, provided `k <= a <= k + 1`."""
    if den.atoms or len(num.atoms) != 1:
        return None
    interval = prover.ranges.atom_interval(num.atoms[0])
    if interval.low is None or not interval.at_most(interval.low + 1):
        return None
    first = num.coeffs[0] * interval.low + num.const
    start, end = first // den.const, (first + num.coeffs[0]) // den.const
    line = add(constant(start), shift(of_atom(num.atoms[0]), -interval.low), end - start)
    return _with_quotient(kind, num, den, line)


def drop_known_multiple(kind: int, num: Expr, den: Expr, prover: Prover) -> Expr | None:
    """`(m + r) mod d == r mod d` and `(m + r) // d == m // d + r // d`, if `d` divides `m`."""
    if not prover.knowledge.multiples and not prover.knowledge.residues:
        return None
    multiple = known_multiples(num, den, prover.knowledge, prover.ranges)
    if not multiple.atoms:
        return None
    rest = recombine(merge(num, multiple, -1))
    if kind == MOD:
        return mod(rest, den)
    whole, left = divide(rest, den)
    carry = 0 if same(left, ZERO) else _only_quotient(left, den, prover)
    if carry is None and not left.atoms and -1 <= left.const <= 0:
        carry = left.const
    if carry is None:
        return None
    if not den.atoms and -den.const < multiple.const < 0:
        # Rounding down absorbs the residue that was subtracted to make `multiple` one.
        multiple = shift(multiple, -multiple.const)
    return shift(add(floordiv(recombine(multiple), den), whole), carry)


def keep_quotient(kind: int, num: Expr, den: Expr, prover: Prover) -> Expr | None:
    """`(x + r) // d == x // d + k`, provided `k*d <= x mod d + r < (k + 1)*d`. Used where the
    facts speak of `x mod d`, as a mask does."""
    for remainder in prover.knowledge.remainders_near(num) if kind == FLOOR else []:
        source = remainder.args[0]
        if same(remainder.args[1], den):
            rest = merge(num, source, -1)
            if 0 < len(rest.atoms) == len(num.atoms) - len(source.atoms):
                carry = _only_quotient(add(of_atom(remainder), rest), den, prover)
                if carry is not None:
                    return shift(floordiv(source, den), carry)
    return None


def lower_constant(kind: int, num: Expr, den: Expr, prover: Prover) -> Expr | None:
    """`(x + k) // d == x // d`, provided `x mod g + k < g` for a divisor `g` of `d`."""
    if kind != FLOOR or den.atoms or not num.const or not prover.knowledge.residues:
        return None
    modulus, residue = prover.ranges.congruence(num)
    slack = min(residue % gcd(modulus, den.const), num.const)
    return floordiv_by(shift(num, -slack), den.const) if slack else None


def lift_remainder(kind: int, num: Expr, den: Expr, prover: Prover) -> Expr | None:
    """`(k * (x mod m) + r) // d == ((k*x + r) // d) mod (k*m / d)`, provided `0 <= r < k` and
    `d` divides `k*m`, because the numerator is `(k*x + r) mod (k*m)`."""
    if kind != FLOOR:
        return None
    for at, atom in enumerate(num.atoms):
        coeff = num.coeffs[at]
        if atom.kind != MOD or coeff < 0:
            continue
        digits = exact_quotient(scale(atom.args[1], coeff), den)
        low = without(num, at)
        if digits is not None and prover.ranges.interval(low).only_quotient(coeff) == 0:
            return mod(floordiv(add(low, atom.args[0], coeff), den), digits)
    return None


def open_remainder(kind: int, num: Expr, den: Expr, prover: Prover) -> Expr | None:
    """`(k * (x mod m) + r) // d == (k*x + r) // d - (k*m / d) * (x // m)`, provided `d` divides
    `k*m`. Used when `r` cancels `k*x`, as in rounding up to a multiple."""
    for at, atom in enumerate(num.atoms):
        if kind == FLOOR and atom.kind == MOD and atom.args[0].atoms:
            inner, modulus, coeff = atom.args[0], atom.args[1], num.coeffs[at]
            if coefficient(num, inner.atoms[0]) == -coeff * inner.coeffs[0]:
                copies = exact_quotient(scale(modulus, coeff), den)
                if copies is not None:
                    whole = floordiv(add(without(num, at), inner, coeff), den)
                    return add(whole, multiply(copies, floordiv(inner, modulus)), -1)
    return None


def round_up_by_parity(kind: int, num: Expr, den: Expr, prover: Prover) -> Expr | None:
    """`(x + 2 * (x mod 2) + 2*s) // (2*m) == (x + 1 + 2*s) // (2*m)`, always.

    Halving either numerator gives `x // 2 + x mod 2 + s`, and floor divisions compose.
    """
    if kind != FLOOR or den.atoms or den.const % 2:
        return None
    for at in range(len(num.atoms)):
        atom = num.atoms[at]
        if atom.kind == MOD and atom.divisor == 2 and num.coeffs[at] == 2:
            rest = without(num, at)
            even = merge(rest, atom.args[0], -1)
            if content(even, even.const) % 2 == 0:
                return floordiv(recombine(shift(rest, 1)), den)
    return None


def drop_rounding(kind: int, num: Expr, den: Expr, prover: Prover) -> Expr | None:
    """`(x + k * (y mod m)) // d == (x + k*c) // d`, for `c` of 0 or `m - 1`, provided that the
    prover shows it. Used where `y` is of `x` alone: rounding before a coarser division is idle."""
    if kind != FLOOR or den.atoms or len(num.atoms) != 2 or not num.is_affine:
        return None
    source, remainder = num.atoms[0], num.atoms[1]
    if remainder.kind != MOD or source.cost or remainder.mask != source.mask:
        return None
    for end in (0, remainder.divisor - 1):
        plain = floordiv(shift(without(num, 1), num.coeffs[1] * end), den)
        if prover.proves(zero_valued(merge(floordiv(num, den), plain, -1))):
            return plain
    return None


def drop_inner_remainder(kind: int, num: Expr, den: Expr, prover: Prover) -> Expr | None:
    """`(k * (y mod m) + s) mod d == (k*y + s) mod d`, provided `d` divides `k*m`."""
    if kind != MOD:
        return None
    at = -1 if den.atoms else inner_remainder(num, den.const)
    if at >= 0:
        return mod(add(without(num, at), num.atoms[at].args[0], num.coeffs[at]), den)
    if num.is_affine:
        return None
    for factor in [f for atom in num.atoms for f in factors_of(atom) if f.kind == MOD]:
        weight, rest = cofactor(num, factor)
        if exact_quotient(times(weight, factor.args[1]), den) is not None:
            return mod(recombine(merge(rest, times(weight, factor.args[0]), 1)), den)
    return None


def cancel_exact_quotient(kind: int, num: Expr, den: Expr, prover: Prover) -> Expr | None:
    """`x == d * (x // d)`, provided `d` divides `x`. Used on a numerator whose divisor has the
    factor `x // d`, so that the two cancel."""
    for factor in common_factors(den):
        if factor.kind != FLOOR or not factor.args[0].atoms:
            continue
        whole, step = factor.args[0], factor.args[1]
        copies, rest = divide(num, whole)
        if len(rest.atoms) < len(num.atoms):
            if same(known_multiples(whole, step, prover.knowledge, prover.ranges), whole):
                spelled = merge(rest, times(times(copies, step), of_atom(factor)), 1)
                return divided(kind, recombine(spelled), den)
    return None


def divide_arms(kind: int, num: Expr, den: Expr, prover: Prover) -> Expr | None:
    """`min(a, b) // d == min(a // d, b // d)`, and so for `max`, as rounding down keeps order.
    Used when every division then cancels."""
    if kind != FLOOR or not num.atoms or num.atoms[-1].kind < MIN:
        return None
    for which in (MIN, MAX):
        arms = arms_of(num, which)
        if len(arms) > 1:
            result = extremum(which, [floordiv(arm, den) for arm in arms])
            return result if cost_of(result) <= cost_of(num) else None
    return None


def quotient_of_digit(num: Expr, den: Expr) -> Expr | None:
    """`((x // a) mod m + r) // d == (x mod (a*m) + a*r) // (a*d)`, always.

    It saves a division but hides a digit, so it is left until the other rules are done.
    """
    for at, digit in enumerate(num.atoms):
        if digit.kind != MOD or num.coeffs[at] != 1:
            continue
        inside = digit.args[0]
        for place, atom in enumerate(inside.atoms):
            if atom.kind == FLOOR and inside.coeffs[place] == 1:
                step = atom.args[1]
                source = add(atom.args[0], multiply(step, without(inside, place)))
                wide = mod(source, multiply(step, digit.args[1]))
                return floordiv(add(wide, multiply(step, without(num, at))), multiply(step, den))
    return None


_Rules: TypeAlias = list[Callable[[int, Expr, Expr, Prover], Expr | None]]
_OF_ONE_VARIABLE: Final[_Rules] = [constant_quotient, two_valued]
_BY_RANGES: Final[_Rules] = [constant_quotient, drop_low_digit, reduce_coefficients, two_valued]
_BY_DIVISIBILITY: Final[_Rules] = [
    drop_known_multiple,
    keep_quotient,
    lower_constant,
    cancel_exact_quotient,
]
_OF_OPERATIONS: Final[_Rules] = [
    lift_remainder,
    open_remainder,
    round_up_by_parity,
    drop_rounding,
    drop_inner_remainder,
    divide_arms,
]
_WITH_ONLY_RANGES: Final[_Rules] = _BY_RANGES + _OF_OPERATIONS
_ALL: Final[_Rules] = _BY_RANGES + _BY_DIVISIBILITY + _OF_OPERATIONS


def rules_for(atom: Atom, is_box: bool) -> _Rules:
    """The rules that could apply, in the order in which to try them."""
    if not is_box:
        return _ALL
    if atom.cost > 1:
        return _WITH_ONLY_RANGES
    if atom.size == 2 and atom.divisor and atom.args[0].coeffs[0] == 1:
        return _OF_ONE_VARIABLE
    return _BY_RANGES
