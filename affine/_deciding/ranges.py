"""Intervals and congruences of expressions, each in one memoized pass."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import mypyc_attr

from affine._values.bitwise import bits_of, operands_of
from affine._values.condition import ALL, ANY, NONNEGATIVE, ZERO_VALUED, Condition, nonnegative
from affine._values.expr import FLOOR, MIN, MOD, PRODUCT, VARIABLE, XOR, Atom, Expr, same_atoms
from affine._values.limits import is_huge
from affine._values.polynomial import gcd
from affine._values.traverse import SHALLOW, bottom_up_if_deep, inside_if_deep


@final
@mypyc_attr(acyclic=True)
class Interval:
    """Inclusive at both ends. None is unbounded."""

    def __init__(self, low: int | None, high: int | None) -> None:
        self.low: Final = low
        self.high: Final = high

    def at_least(self, bound: int) -> bool:
        return self.low is not None and self.low >= bound

    def at_most(self, bound: int) -> bool:
        return self.high is not None and self.high <= bound

    def is_empty(self) -> bool:
        return self.low is not None and self.high is not None and self.low > self.high

    def only_value(self) -> int | None:
        return self.low if self.low is not None and self.at_most(self.low) else None

    def only_quotient(self, divisor: int) -> int | None:
        """The floor quotient that all its values share, if they do."""
        if self.low is None or self.high is None:
            return None
        quotient = self.low // divisor
        return quotient if self.high // divisor == quotient else None

    def meet(self, other: Interval) -> Interval:
        return Interval(_known(self.low, other.low, True), _known(self.high, other.high, False))

    def lies_within(self, other: Interval) -> bool:
        low, high = other.low, other.high
        return (low is None or self.at_least(low)) and (high is None or self.at_most(high))

    def has(self, value: int) -> bool:
        return self.nearest(value) == value

    def nearest(self, value: int) -> int:
        if self.low is not None and value < self.low:
            return self.low
        return self.high if self.high is not None and value > self.high else value


EVERYTHING: Final = Interval(None, None)


def _known(a: int | None, b: int | None, larger: bool) -> int | None:
    """The larger or smaller of those that are known."""
    if a is None or b is None:
        return b if a is None else a
    return a if (a > b) == larger else b


def _both(a: int | None, b: int | None, larger: bool) -> int | None:
    """The larger or smaller, if both are known."""
    return None if a is None or b is None else _known(a, b, larger)


def _negated(a: Interval) -> Interval:
    return Interval(None if a.high is None else -a.high, None if a.low is None else -a.low)


def _greatest_product(a: Interval, b: Interval) -> int | None:
    corners: list[int] = []
    for x, y, open_x, open_y in ((a.high, b.high, 1, 1), (a.low, b.low, -1, -1),
                                 (a.high, b.low, 1, -1), (a.low, b.high, -1, 1)):  # fmt: skip
        product = (open_x if x is None else x) * (open_y if y is None else y)
        if (x is not None and y is not None) or product == 0:
            corners.append(product)
        elif product > 0:
            return None
    return max(corners) if corners and not is_huge(max(corners)) else None


def _product(a: Interval, b: Interval) -> Interval:
    low = _greatest_product(_negated(a), b)
    return Interval(None if low is None else -low, _greatest_product(a, b))


def _quotient(num: Interval, den: Interval) -> Interval:
    least = 1 if den.low is None else max(den.low, 1)
    most = None if den.high is None else max(den.high, least)
    low, high = num.low, num.high
    if low is not None:
        low = low // least if low < 0 else 0 if most is None else low // most
    if high is not None:
        high = high // least if high >= 0 else -1 if most is None else high // most
    return Interval(low, high)


def _remainder(num: Interval, den: Interval) -> Interval:
    divisor = den.only_value()
    if divisor is not None and divisor > 0:
        if num.low is not None and num.high is not None and num.only_quotient(divisor) is not None:
            return Interval(num.low % divisor, num.high % divisor)
    high = None if den.high is None else max(den.high - 1, 0)
    return Interval(0, _known(high, num.high, False) if num.at_least(0) else high)


def _are_opposite(a: Expr, b: Expr) -> bool:
    """Whether their sum is a constant."""
    if not same_atoms(a.atoms, b.atoms):
        return False
    return all(a.coeffs[i] == -b.coeffs[i] for i in range(len(a.coeffs)))


def bounding(atom: Atom, interval: Interval) -> list[Condition]:
    """The conditions that keep `atom` within `interval`."""
    found: list[Condition] = []
    if interval.low is not None:
        found.append(nonnegative(Expr((atom,), (1,), -interval.low)))
    if interval.high is not None:
        found.append(nonnegative(Expr((atom,), (-1,), interval.high)))
    return found


def stated_interval(e: Expr, exact: bool) -> Interval:
    """What `e >= 0`, or `e == 0` if `exact`, says of the atom in `e == ±atom + k`."""
    rising = e.coeffs[0] > 0
    edge = -e.const if rising else e.const
    return Interval(edge if rising or exact else None, edge if exact or not rising else None)


@final
@mypyc_attr(acyclic=True)
class Ranges:
    """`given` bounds atoms; `residues` gives atoms a `(modulus, residue)`."""

    def __init__(self, given: dict[Atom, Interval], residues: dict[Atom, tuple[int, int]]) -> None:
        self.given = given
        self.residues = residues
        self.intervals: dict[Atom, Interval] = {}
        self.congruences: dict[Atom, tuple[int, int]] = {}

    def interval(self, e: Expr) -> Interval:
        if len(e.atoms) == 1 and e.const == 0 and e.coeffs[0] == 1:
            return self.atom_interval(e.atoms[0])
        low = high = e.const
        has_low = has_high = True
        for i in range(len(e.atoms)):
            part, coeff = self.atom_interval(e.atoms[i]), e.coeffs[i]
            least, most = (part.low, part.high) if coeff > 0 else (part.high, part.low)
            if least is None:
                has_low = False
            else:
                low += least * coeff
            if most is None:
                has_high = False
            else:
                high += most * coeff
        return Interval(low if has_low else None, high if has_high else None)

    def atom_interval(self, atom: Atom) -> Interval:
        if atom.kind == VARIABLE:
            return self.given.get(atom, EVERYTHING)
        found = self.intervals.get(atom)
        if found is None:
            if atom.depth > SHALLOW:
                for inner in inside_if_deep(atom, self.intervals):
                    self._record(inner)
            found = self._record(atom)
        return found

    def _record(self, atom: Atom) -> Interval:
        found, stated = self._operation(atom), self.given.get(atom)
        if stated is not None:
            found = found.meet(stated)
        self.intervals[atom] = found
        return found

    def _operation(self, atom: Atom) -> Interval:
        if atom.kind == PRODUCT:
            return self._monomial(atom.factors)
        if atom.kind == XOR:
            return Interval(0, (1 << self.bits_in_use(atom)) - 1)
        first = self.interval(atom.args[0])
        if atom.divisor and first.low is not None and first.high is not None:
            low_quotient, high_quotient = first.low // atom.divisor, first.high // atom.divisor
            if atom.kind == FLOOR:
                return Interval(low_quotient, high_quotient)
            if low_quotient != high_quotient:
                return Interval(0, atom.divisor - 1)
        if atom.kind == FLOOR:
            return _quotient(first, self.interval(atom.args[1]))
        if atom.kind == MOD:
            return _remainder(first, self.interval(atom.args[1]))
        low, high = first.low, first.high
        for at in range(1, len(atom.args)):
            other = self.interval(atom.args[at])
            if _are_opposite(atom.args[at - 1], atom.args[at]):
                # min(a, b) <= (a + b) / 2 <= max(a, b), which bounds the flag of an equality.
                both = atom.args[at - 1].const + atom.args[at].const
                if atom.kind == MIN:
                    high = _known(high, both // 2, False)
                else:
                    low = _known(low, (both + 1) // 2, True)
            if atom.kind == MIN:
                low, high = _both(low, other.low, False), _known(high, other.high, False)
            else:
                low, high = _known(low, other.low, True), _both(high, other.high, True)
        return Interval(low, high)

    def bits_in_use(self, xor: Atom) -> int:
        """How many of the lowest bits of an `xor` some operand may set."""
        bits = 0
        for operand in operands_of(xor):
            ends = self.interval(operand)
            most = ends.high
            if most is None or not ends.at_least(0):
                return bits_of(xor)
            bits = max(bits, most.bit_length())
        return min(bits, bits_of(xor))

    def _monomial(self, factors: tuple[Atom, ...]) -> Interval:
        plain = self._of_nonnegative(factors)
        if plain is not None:
            return plain
        result, at = Interval(1, 1), 0
        while at < len(factors):
            part = self.atom_interval(factors[at])
            if at + 1 < len(factors) and factors[at + 1] is factors[at]:
                part = _product(part, part).meet(Interval(0, None))
                at += 1
            result = _product(result, part)
            at += 1
        return result

    def _of_nonnegative(self, factors: tuple[Atom, ...]) -> Interval | None:
        """The usual product, of sizes and indices, whose ends are the products of theirs."""
        low = high = 1
        has_high = True
        for factor in factors:
            part = self.atom_interval(factor)
            least, most = part.low, part.high
            if least is None or least < 0:
                return None
            low *= least
            if most is None:
                has_high = False
            else:
                high *= most
            if is_huge(low) or is_huge(high):
                return None
        return Interval(low, high if has_high or high == 0 else None)

    def truth(self, claim: Condition) -> bool | None:
        """True if the claim always holds, False if it never does."""
        if claim.kind >= ALL:
            is_open = False
            for part in claim.parts:
                each = self.truth(part)
                if each is None:
                    is_open = True
                elif each == (claim.kind == ANY):
                    return each
            return None if is_open else claim.kind == ALL
        interval = self.interval(claim.expr)
        if claim.kind == NONNEGATIVE:
            return True if interval.at_least(0) else False if interval.at_most(-1) else None
        if interval.at_least(1) or interval.at_most(-1):
            return claim.kind != ZERO_VALUED
        if interval.only_value() is not None:
            return claim.kind == ZERO_VALUED
        if self.residues:
            modulus, residue = self.congruence(claim.expr)
            if residue or not modulus:
                return (residue == 0) == (claim.kind == ZERO_VALUED)
        return None

    def congruence(self, e: Expr) -> tuple[int, int]:
        """`(m, r)` such that `e - r` is a multiple of `m`. For a constant, `m` is 0."""
        for atom in bottom_up_if_deep(e):
            self.atom_congruence(atom)
        return self._sum_congruence(e)

    def _sum_congruence(self, e: Expr) -> tuple[int, int]:
        modulus, residue = 0, e.const
        for i in range(len(e.atoms)):
            step, start = self.atom_congruence(e.atoms[i])
            modulus = gcd(modulus, step * e.coeffs[i])
            residue += start * e.coeffs[i]
        return modulus, residue % modulus if modulus else residue

    def atom_congruence(self, atom: Atom) -> tuple[int, int]:
        if atom not in self.congruences:
            stated = self.residues.get(atom)
            self.congruences[atom] = self._derive_congruence(atom) if stated is None else stated
        return self.congruences[atom]

    def _derive_congruence(self, atom: Atom) -> tuple[int, int]:
        if atom.kind == PRODUCT:
            modulus, residue = 0, 1
            for factor in atom.factors:
                step, start = self.atom_congruence(factor)
                modulus = gcd(modulus * step, gcd(modulus * start, step * residue))
                residue *= start
            if not is_huge(modulus) and not is_huge(residue):
                return modulus, residue % modulus if modulus else residue
        elif atom.divisor:
            modulus, residue = self._sum_congruence(atom.args[0])
            if atom.kind == MOD:
                if modulus % atom.divisor == 0:
                    return 0, residue % atom.divisor
                return gcd(modulus, atom.divisor), residue % gcd(modulus, atom.divisor)
            if modulus % atom.divisor == 0:
                return modulus // atom.divisor, residue // atom.divisor
        elif atom.kind >= MIN:
            modulus, residue = self._sum_congruence(atom.args[0])
            for arm in atom.args[1:]:
                step, start = self._sum_congruence(arm)
                modulus = gcd(gcd(modulus, step), start - residue)
            return modulus, residue % modulus if modulus else residue
        return 1, 0
