"""Rules that look at several terms of one sum. Most hold for every positive divisor.

Each offers equal spellings of the sum. The simplifier cleans them up under the facts and keeps one
only if it is smaller.
"""

from __future__ import annotations

from typing import Final

from affine._deciding.divisibility import known_multiples
from affine._deciding.prover import Prover
from affine._simplifying.rules.extrema import in_terms_of
from affine._values.arithmetic import add, floordiv, mod, multiply, recombine
from affine._values.condition import zero_valued
from affine._values.expr import FLOOR, MAX, MIN, MOD, PRODUCT, Atom, Expr, cost_of, of_atom, same
from affine._values.polynomial import (
    coefficient,
    cofactor,
    exact_quotient,
    factors_of,
    merge,
    mirror,
    scale,
    shift,
    times,
    times_atom,
)

_MAX_OPERATIONS: Final = 12


def operations_in(e: Expr) -> list[Atom]:
    """The distinct non-variable factors of the terms, or nothing if there are too many to pair."""
    found: list[Atom] = []
    for atom in e.atoms:
        if atom.cost:
            for factor in factors_of(atom):
                if factor.cost and not any(factor is each for each in found):
                    if len(found) == _MAX_OPERATIONS:
                        return []
                    found.append(factor)
    return found


def _swap(e: Expr, atom: Atom, image: Expr) -> Expr:
    weight, rest = cofactor(e, atom)
    return recombine(merge(rest, times(weight, image), 1))


def quotient_to_remainder(e: Expr, atom: Atom) -> Expr | None:
    """`d * (x // d) == x - x mod d`."""
    if atom.divisor and e.is_affine and coefficient(e, atom) % atom.divisor:
        return None
    weight, rest = cofactor(e, atom)
    num, den = atom.args[0], atom.args[1]
    copies = exact_quotient(weight, den)
    if copies is None:
        return None
    return recombine(merge(rest, times(copies, merge(num, mod(num, den), -1)), 1))


def remainder_to_quotient(e: Expr, atom: Atom) -> Expr:
    """`x mod d == x - d * (x // d)`."""
    num, den = atom.args[0], atom.args[1]
    return _swap(e, atom, merge(num, times(den, floordiv(num, den)), -1))


def absorb_low_digits(e: Expr, atom: Atom, operations: list[Atom]) -> list[Expr]:
    """`g * (y mod m) + r == (g*y + r) mod (g*m)`, provided `0 <= r < g`; here `r` is a remainder
    by `g`. Inside, `r` may then join the quotient in `y`."""
    found: list[Expr] = []
    for low in operations:
        if low is atom or low.kind != MOD or low.mask & ~atom.mask:
            continue
        if e.is_affine and abs(coefficient(e, atom)) != abs(coefficient(e, low)) * low.divisor:
            continue
        weight = cofactor(e, atom)[0]
        radix, unit = low.args[1], cofactor(e, low)[0]
        for sign in (1, -1):
            if same(scale(times(unit, radix), sign), weight):
                digit, den = atom.args[0] if sign > 0 else mirror(atom.args[0]), atom.args[1]
                old = merge(times(radix, mod(digit, den)), of_atom(low), 1)
                inner = add(multiply(radix, digit), of_atom(low))
                inner = min([inner, remainder_to_quotient(inner, low)], key=cost_of)
                found.append(add(e, times(unit, merge(mod(inner, multiply(radix, den)), old, -1))))
    return found


def hermite(e: Expr, atom: Atom) -> Expr | None:
    """`x // d + (x + 1) // d + ... + (x + d - 1) // d == x`, used to remove `x // d`."""
    divisor, num = atom.divisor, atom.args[0]
    if not divisor or divisor > len([a for a in e.atoms if a.cost and a.mask & atom.mask]) + 1:
        return None
    image = num
    for offset in range(1, divisor):
        image = merge(image, floordiv(shift(num, offset), atom.args[1]), -1)
    return _swap(e, atom, image)


def join_halves(e: Expr, atom: Atom, other: Atom) -> Expr | None:
    """`x // d == x // (2*d) + (x + d) // (2*d)`, which cancels the half that is subtracted."""
    if not atom.divisor or other.divisor != 2 * atom.divisor:
        return None
    if coefficient(e, atom) != -coefficient(e, other):
        return None
    num, den = atom.args[0], other.args[1]
    return _swap(e, atom, merge(floordiv(num, den), floordiv(shift(num, atom.divisor), den), 1))


def parity_to_quotients(e: Expr, atom: Atom) -> Expr | None:
    """`x mod 2 == (x + 1) // 2 - x // 2`."""
    if atom.divisor != 2:
        return None
    num, den = atom.args[0], atom.args[1]
    return _swap(e, atom, merge(floordiv(shift(num, 1), den), floordiv(num, den), -1))


def product_of_extrema(e: Expr, atom: Atom, other: Atom) -> Expr | None:
    """`min(a, b) * max(a, b) == a * b`."""
    if e.is_affine or atom.kind != MIN or other.kind != MAX:
        return None
    if len(atom.args) != 2 or atom.args != other.args:
        return None
    weight, rest = cofactor(e, times_atom(atom, other))
    return add(rest, multiply(weight, multiply(atom.args[0], atom.args[1])))


def open_inner_remainder(e: Expr, atom: Atom) -> Expr | None:
    """`(x mod (d*m)) // d == x // d - m * (x // (d*m))`, which may cancel the digit above."""
    inner, den = atom.args[0], atom.args[1]
    if len(inner.atoms) != 1 or inner.atoms[0].kind != MOD or inner.coeffs[0] != 1 or inner.const:
        return None
    source, modulus = inner.atoms[0].args[0], inner.atoms[0].args[1]
    copies = exact_quotient(modulus, den)
    if copies is None:
        return None
    return _swap(
        e, atom, merge(floordiv(source, den), times(copies, floordiv(source, modulus)), -1)
    )


def _is_exact(quotient: Atom, prover: Prover) -> bool:
    num = quotient.args[0]
    return same(known_multiples(num, quotient.args[1], prover.knowledge, prover.ranges), num)


def chain_exact_quotients(e: Expr, atom: Atom, other: Atom, prover: Prover) -> Expr | None:
    """`(x // m) * ((k*m) // d) == (k*x) // d`, provided that both quotients are exact."""
    copies = exact_quotient(other.args[0], atom.args[1])
    if copies is None or not _is_exact(atom, prover) or not _is_exact(other, prover):
        return None
    return _swap(
        e, times_atom(atom, other), floordiv(multiply(copies, atom.args[0]), other.args[1])
    )


def subtract_remainders(e: Expr, atom: Atom, other: Atom, prover: Prover) -> Expr | None:
    """`y mod d == x mod d + y - x - k*d`, provided `y // d == x // d + k`."""
    den = atom.args[1]
    if not same(den, other.args[1]) or coefficient(e, atom) != -coefficient(e, other):
        return None
    gap = merge(floordiv(atom.args[0], den), floordiv(other.args[0], den), -1)
    carry = prover.samples().only_value(gap)
    if carry is None or not prover.proves(zero_valued(shift(gap, -carry))):
        return None
    distance = merge(merge(atom.args[0], other.args[0], -1), den, -carry)
    return _swap(e, atom, merge(of_atom(other), distance, 1))


def _shares_terms(e: Expr, atom: Atom) -> bool:
    return any(inner in e.atoms for inner in atom.args[0].atoms)


def _is_of_polynomial(atom: Atom) -> bool:
    """Whether a constant divides products here, which it may do exactly whatever the facts."""
    return not atom.affine and atom.divisor > 0


def may_respell(e: Expr, is_box: bool) -> bool:
    """A quick test. With only ranges known, terms that share no variable have nothing to trade."""
    seen, overlap, costly = 0, False, False
    for atom in e.atoms:
        costly = costly or atom.cost > 0
        overlap = (
            overlap or seen & atom.mask != 0 or atom.kind == PRODUCT or _is_of_polynomial(atom)
        )
        seen |= atom.mask
    return costly and (overlap or not is_box)


def respellings(e: Expr, prover: Prover) -> list[Expr]:
    """The table: which rule is tried on which operation of the sum."""
    atoms = operations_in(e)
    found: list[Expr | None] = []
    for atom in atoms:
        paired = any(other is not atom and other.mask & atom.mask for other in atoms)
        if atom.kind == FLOOR:
            if (
                paired
                or not prover.knowledge.is_box
                or _shares_terms(e, atom)
                or _is_of_polynomial(atom)
            ):
                found.append(quotient_to_remainder(e, atom))
            if paired:
                found.append(hermite(e, atom))
                found.append(open_inner_remainder(e, atom))
                found.extend([join_halves(e, atom, each) for each in atoms if each.kind == FLOOR])
            for other in atoms if paired and prover.knowledge.multiples and not e.is_affine else []:
                if other.kind == FLOOR and other is not atom:
                    found.append(chain_exact_quotients(e, atom, other, prover))
        elif atom.kind == MOD and paired:
            found.append(remainder_to_quotient(e, atom))
            found.append(parity_to_quotients(e, atom))
            found.extend(absorb_low_digits(e, atom, atoms))
            for other in atoms if not prover.knowledge.is_box else []:
                if other.kind == MOD and other.size < atom.size and other.mask & atom.mask:
                    found.append(subtract_remainders(e, atom, other, prover))
        elif atom.kind >= MIN:
            for other in atoms:
                image = (
                    in_terms_of(atom, other) if other.kind >= MIN and other is not atom else None
                )
                found.append(None if image is None else _swap(e, atom, image))
                found.append(product_of_extrema(e, atom, other))
    return [each for each in found if each is not None]
