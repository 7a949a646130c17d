"""What some connected facts say of their atoms, in the forms that the deciding tiers read."""

from __future__ import annotations

from typing import final

from mypy_extensions import mypyc_attr

from affine._deciding.budgets import (
    LARGEST_FACTORED,
    LONGEST_CONGRUENCE,
    LONGEST_PROPAGATED,
    PROPAGATION_ROUNDS,
    UNWRAP_DEPTH,
)
from affine._deciding.exactness import exact_divisions, has_product_of_quotient
from affine._deciding.ranges import EVERYTHING, Interval, Ranges, stated_interval
from affine._values.arithmetic import add, multiply
from affine._values.condition import NONNEGATIVE, NONZERO, ZERO_VALUED, Condition, nonnegative
from affine._values.expr import (
    FLOOR,
    MAX,
    MIN,
    MOD,
    PRODUCT,
    ZERO,
    Atom,
    Expr,
    cost_of,
    divides,
    of_atom,
    same,
)
from affine._values.extrema import arms_of
from affine._values.polynomial import (
    content,
    divide,
    factors_of,
    gcd,
    merge,
    mirror,
    scale,
    shift,
    shrink,
    without,
)


def unwrapped(e: Expr) -> list[Expr]:
    """Expressions that are all non-negative exactly when `e` is, with one operation undone.

    `x // d >= s` is `x >= d*s`, `x // d <= s` is `x < d*s + d`, and `min(a, b) >= s` is both.
    `max(a, k) >= 0` is `a >= 0` for a negative constant `k`.
    """
    if not e.atoms:
        return []
    atom, coeff = e.atoms[-1], e.coeffs[-1]
    if atom.kind == FLOOR and coeff in (1, -1):
        num, den, rest = atom.args[0], atom.args[1], without(e, len(e.atoms) - 1)
        if coeff == 1:
            return [add(num, multiply(den, rest))]
        return [add(mirror(num), multiply(den, shift(rest, 1)))]
    if atom.kind < MIN:
        return []
    arms = arms_of(e, MIN)
    if len(arms) > 1:
        return arms
    arms = arms_of(e, MAX)
    possible = [arm for arm in arms if arm.atoms or arm.const >= 0]
    return possible if len(possible) == 1 and len(arms) > 1 else []


def with_plain_bounds(conditions: list[Condition]) -> list[Condition]:
    """Equivalent conditions, in which trials can see more of the room that a variable has."""
    found: list[Condition] = []
    for c in conditions:
        is_wrapped = c.kind <= ZERO_VALUED and 0 < cost_of(c.expr) <= UNWRAP_DEPTH
        parts = unwrapped(c.expr) if is_wrapped and not divides(c.expr) else None
        if parts and c.kind == ZERO_VALUED:
            parts.append(scale(c.expr, -1))
        if parts:
            found.extend(with_plain_bounds([nonnegative(part) for part in parts]))
        else:
            found.append(c)
    return found


def stated_multiples(zero: Expr) -> list[tuple[Expr, Expr]]:
    """Pairs `(x, d)` where `d` divides `x`, given `zero == 0`, and `x` is not just 0.

    `zero` is read modulo each divisor `d` of its terms, where `y mod d` is `y`. So `n mod t == 0`
    and `(n // t) * t == n` say the same, and `x mod t == y mod t` gives `x - y`.
    """
    found: list[tuple[Expr, Expr]] = []
    if len(zero.atoms) == 1 and zero.atoms[0].kind == MOD:
        found.append((shift(zero.atoms[0].args[0], zero.const), zero.atoms[0].args[1]))
    elif not zero.is_affine and len(zero.atoms) <= LONGEST_CONGRUENCE:
        factors = [f for atom in zero.atoms for f in factors_of(atom) if not f.divisor]
        for divisor in dict.fromkeys([f.args[1] for f in factors if f.kind in (FLOOR, MOD)]):
            rest = zero
            for atom, coeff in zip(zero.atoms, zero.coeffs, strict=True):
                if atom.kind == MOD and same(atom.args[1], divisor):
                    rest = merge(merge(rest, of_atom(atom), -coeff), atom.args[0], coeff)
            rest = divide(rest, divisor)[1]
            if cost_of(rest) == 0:
                found.append((rest, divisor))
    return [pair for pair in found if not same(pair[0], ZERO)]


def _root(number: int, degree: int) -> int:
    """The greatest `r >= 0` with `r ** degree <= number`, or 0."""
    low, high = 0, number
    while low < high:
        middle = (low + high + 1) >> 1
        if middle**degree <= number:
            low = middle
        else:
            high = middle - 1
    return low


@final
@mypyc_attr(acyclic=True)
class Digest:
    """Of ascending `facts`, and of `bounds` on their variables, which it takes over."""

    def __init__(self, facts: list[Condition], bounds: dict[Atom, Interval]) -> None:
        self.bounds = bounds
        self.residues: dict[Atom, tuple[int, int]] = {}
        self.relations: dict[Atom, list[Expr]] = {}  # non-negative sums, under each of their atoms
        self.multiples: list[tuple[Expr, Expr]] = []  # (x, d) where d divides x
        self.zeros: list[Expr] = []
        self.exact: list[Condition] = []  # remainders that equations of products fix
        self.remainders: list[Atom] = []  # those that are terms of `relations`
        self.limited: list[Atom] = []  # products that some fact bounds from above
        self.is_empty = False  # whether some atom is left with no value
        self._sums: list[Expr] = []
        self._nonzero: list[Expr] = []
        self._products: list[Atom] = []
        self._changed = False
        for c in facts:
            if c.kind == NONNEGATIVE:
                self._learn(c.expr, 0)
            elif c.kind == ZERO_VALUED:
                self._learn_zero(c.expr)
            elif c.kind == NONZERO and len(c.expr.atoms) == 1:
                self._nonzero.append(c.expr)
        self._propagate()
        if self.zeros and not self.is_empty:
            self._learn_exactness()

    def _learn_exactness(self) -> None:
        zeros = [zero for zero in self.zeros if has_product_of_quotient(zero)]
        if zeros:
            self.exact = exact_divisions(zeros, Ranges(self.bounds, self.residues))
            for c in self.exact:
                self._learn_zero(c.expr)
            if self.exact:
                self._propagate()

    def _learn_zero(self, e: Expr) -> None:
        self.zeros.append(e)
        self._learn(e, 0)
        self._learn(scale(e, -1), 0)
        self._learn_divisibility(e)

    def _learn(self, e: Expr, depth: int) -> None:
        if not e.atoms:
            return
        e = shrink(e, content(e))
        last = len(e.atoms) - 1
        if e.atoms[last].kind == PRODUCT and e.coeffs[last] < 0:
            self.limited.append(e.atoms[last])
        if len(e.atoms) == 1:
            self._narrow(e.atoms[0], stated_interval(e, False))
        else:
            for atom in e.atoms:
                if atom.kind == MOD and atom not in self.relations:
                    self.remainders.append(atom)
                self.relations.setdefault(atom, []).append(e)
            if len(e.atoms) <= LONGEST_PROPAGATED:
                self._sums.append(e)
        if depth < UNWRAP_DEPTH and e.atoms[-1].kind >= FLOOR:
            for consequence in unwrapped(e):
                self._learn(consequence, depth + 1)

    def _narrow(self, atom: Atom, interval: Interval) -> None:
        old = self.bounds.get(atom)
        if old is None and atom.kind == PRODUCT:
            self._products.append(atom)
        new = self.bounds[atom] = interval if old is None else old.meet(interval)
        self.is_empty = self.is_empty or new.is_empty()

    def _tighten(self, atom: Atom, interval: Interval, ranges: Ranges) -> None:
        """Narrow an atom, if that is news, and with a quotient of one term that term too."""
        if ranges.atom_interval(atom).lies_within(interval):
            return
        self._changed = True
        self._narrow(atom, interval)
        if atom.kind == FLOOR and atom.divisor and len(atom.args[0].atoms) == 1:
            num, low, high = atom.args[0], interval.low, interval.high
            if low is not None:
                low = -((num.const - low * atom.divisor) // num.coeffs[0])
            if high is not None:
                high = ((high + 1) * atom.divisor - 1 - num.const) // num.coeffs[0]
            if num.coeffs[0] > 0:
                self._tighten(num.atoms[0], Interval(low, high), ranges)

    def _learn_divisibility(self, e: Expr) -> None:
        if len(e.atoms) == 1 and e.atoms[0].kind == MOD and e.const < 0:
            self._learn(shift(e.atoms[0].args[1], e.const - 1), 0)  # `x mod d == r` needs `d > r`
        for multiple, divisor in stated_multiples(e):
            self.multiples.append((multiple, divisor))
            if not divisor.atoms and len(multiple.atoms) == 1:
                self._learn_residue(
                    multiple.atoms[0], multiple.coeffs[0], multiple.const, divisor.const
                )
        if 1 < len(e.atoms) <= LONGEST_PROPAGATED:
            for at in range(len(e.atoms)):
                self._learn_residue(e.atoms[at], e.coeffs[at], e.const, content(without(e, at)))

    def _learn_residue(self, atom: Atom, coeff: int, const: int, modulus: int) -> None:
        """From `coeff * atom + const == 0 (mod modulus)`, joined with what is known already."""
        if modulus <= 1 or gcd(coeff, modulus) != 1:
            return
        residue = -const * pow(coeff, -1, modulus) % modulus
        old_modulus, old_residue = self.residues.get(atom, (1, 0))
        shared = gcd(modulus, old_modulus)
        if (residue - old_residue) % shared == 0:
            extra = modulus // shared
            steps = (
                (residue - old_residue) // shared * pow(old_modulus // shared, -1, extra) % extra
            )
            self.residues[atom] = (old_modulus * extra, old_residue + old_modulus * steps)

    def _propagate(self) -> None:
        for _ in range(PROPAGATION_ROUNDS):
            self._changed = False
            ranges = Ranges(self.bounds, self.residues)
            for e in self._sums:
                self._bound_terms(e, ranges)
            self._trim_ends(ranges)
            for at in range(len(self._products)):
                self._bound_factors(self._products[at], ranges)
            if not self._changed or self.is_empty:
                break
            self._sums.reverse()

    def _bound_terms(self, e: Expr, ranges: Ranges) -> None:
        """In `e >= 0`, no term is less than the others leave room for."""
        tops: list[int] = []
        total, endless = e.const, -1
        for at in range(len(e.atoms)):
            part, coeff = ranges.atom_interval(e.atoms[at]), e.coeffs[at]
            end = part.high if coeff > 0 else part.low
            if end is None:
                if endless >= 0:
                    return
                endless = at
            tops.append(0 if end is None else end * coeff)
            total += tops[at]
        for at in range(len(e.atoms)):
            if endless < 0 or endless == at:
                edge = (total - tops[at]) // abs(e.coeffs[at])
                found = Interval(-edge, None) if e.coeffs[at] > 0 else Interval(None, edge)
                self._tighten(e.atoms[at], found, ranges)

    def _trim_ends(self, ranges: Ranges) -> None:
        """Move bounds past the values that a `!=` or a residue rules out."""
        # In this order the excluded values of one atom rise, so a run of them goes at once.
        for e in reversed(self._nonzero):
            atom, value = e.atoms[0], -e.const
            known = ranges.atom_interval(atom).meet(self.bounds.get(atom, EVERYTHING))
            if known.at_least(value) and known.has(value):
                self._tighten(atom, Interval(value + 1, None), ranges)
            elif known.at_most(value) and known.has(value):
                self._tighten(atom, Interval(None, value - 1), ranges)
        for atom, (modulus, residue) in self.residues.items():
            known = self.bounds.get(atom, EVERYTHING)
            low = None if known.low is None else known.low + (residue - known.low) % modulus
            high = None if known.high is None else known.high - (known.high - residue) % modulus
            self._tighten(atom, Interval(low, high), ranges)

    def _bound_factors(self, product: Atom, ranges: Ranges) -> None:
        """No factor of a positive product is 0, and `x**k * y <= h` bounds `x` if `y >= 1`."""
        known = self.bounds[product]
        if known.at_least(1):
            signed: list[Atom] = []  # those of an odd power that may be negative
            for factor in product.factors:
                if ranges.atom_interval(factor).at_least(0):
                    self._tighten(factor, Interval(1, None), ranges)
                elif signed and signed[-1] is factor:
                    signed.pop()
                else:
                    signed.append(factor)
            if len(signed) == 1:
                self._tighten(signed[0], Interval(1, None), ranges)
        if known.high is None or not 0 <= known.high <= LARGEST_FACTORED:
            return
        for factor in product.factors:
            power, rest = 0, 1
            for other in product.factors:
                low = ranges.atom_interval(other).low
                if other is factor:
                    power += 1
                else:
                    rest *= 0 if low is None else max(low, 0)
            if rest:
                most = _root(known.high // rest, power)
                self._tighten(factor, Interval(None if power % 2 else -most, most), ranges)
