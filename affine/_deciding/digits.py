"""Equal addresses have equal digits: the method behind every proof that two indices differ.

A **zero** is an expression that is known to be 0. Four steps derive plainer zeros from it:

- **Split.** `r*a + b == 0` gives `a == 0` and `b == 0`, provided `-r < b < r`. The **radix** `r` is
  any stride of the sum: a number, a size or a polynomial.
- **Replace.** A zero that gives one atom in terms of others removes it from all the rest.
- **Join.** `x mod d` is `x - d * (x // d)`, so equal remainders and equal quotients give equal `x`.
  Likewise, two equal `xor`s with an operand in common are equal in the other.
- **Unwrap.** Two values with equal remainders are equal, if they are less than the divisor apart.

Take `(y // H * T + t) * H + y mod H == (z // H * T + u) * H + z mod H`, with `0 <= t, u < T`.
The radix `H` splits off `y mod H == z mod H`, and then `T` gives `t == u` and `y // H == z // H`.
Joining the first with the last gives `y == z`, which clashes with a fact `y != z`.
"""

from __future__ import annotations

from typing import final

from affine._deciding.budgets import (
    DIGIT_ROUNDS,
    DIGIT_STEPS,
    DIGIT_ZEROS,
    FIRST_RADIX_STEPS,
    LONGEST_ADDRESS,
    RADIX_STEPS,
    RADIXES,
)
from affine._deciding.elimination import Elimination
from affine._deciding.ranges import Ranges
from affine._deciding.samples import Samples
from affine._values.arithmetic import floordiv, mod, mod_by, recombine, total
from affine._values.bitwise import bits_of, operands_of, xor_of
from affine._values.condition import ALL, Condition, is_false, zero_valued
from affine._values.condition_walks import map_exprs
from affine._values.expr import (
    FLOOR,
    MOD,
    PRODUCT,
    XOR,
    Atom,
    Expr,
    constant,
    cost_of,
    lone_atom,
    of_atom,
    same,
    size_of,
)
from affine._values.polynomial import (
    cofactor,
    divide,
    gcd,
    merge,
    scale,
    shift,
    times,
    without,
)
from affine._values.rewriters import Substitution, rebuild, replace
from affine._values.traverse import subterms


def _radixes(zero: Expr) -> list[Expr]:
    """The constants that divide some terms, each factor of a product, and its stride."""
    numbers: dict[int, None] = {}
    for coeff in zero.coeffs:
        shared = [gcd(coeff, number) for number in numbers]
        if len(numbers) < RADIXES:
            numbers.update(dict.fromkeys([abs(coeff), *shared]))
    factors = list(dict.fromkeys([f for atom in zero.atoms for f in atom.factors]))
    strides = [cofactor(zero, factor)[0] for factor in factors]
    found = [of_atom(factor) for factor in factors]
    found += [scale(stride, sign) for stride in strides if stride.atoms for sign in (1, -1)]
    symbolic = list(dict.fromkeys(found))
    return [constant(number) for number in sorted(numbers) if number > 1] + symbolic


def _opened(zero: Expr) -> Expr:
    """With each remainder among its terms spelled by its quotient."""
    result = zero
    for atom, coeff in zip(zero.atoms, zero.coeffs, strict=True):
        if atom.kind == MOD:
            num, den = atom.args[0], atom.args[1]
            value = merge(num, times(den, floordiv(num, den)), -1)
            result = merge(result, merge(value, of_atom(atom), -1), coeff)
    return result


def _like_pair(zero: Expr, kind: int) -> tuple[Atom, Atom] | None:
    """The two quotients, or the two remainders, by one divisor that the zero says are equal."""
    if len(zero.atoms) != 2 or zero.const or zero.coeffs[0] != -zero.coeffs[1]:
        return None
    a, b = zero.atoms[0], zero.atoms[1]
    return (a, b) if a.kind == kind and b.kind == kind and same(a.args[1], b.args[1]) else None


def _changed_inside(zero: Expr, change: Substitution) -> Expr:
    """A zero replaces one of its own terms, which hides what the change does inside that term."""
    terms = [rebuild(a, change.parts(a)) if a.args else of_atom(a) for a in zero.atoms]
    return shift(total([scale(terms[i], zero.coeffs[i]) for i in range(len(terms))]), zero.const)


@final
class Digits:
    """What follows from some zeros, under the facts of `samples`."""

    def __init__(self, ranges: Ranges, samples: Samples, zeros: list[Expr]) -> None:
        self.ranges = ranges
        self.samples = samples
        self.steps = DIGIT_STEPS
        self.given = [zero_valued(zero) for zero in zeros]
        self.known: dict[Condition, None] = dict.fromkeys(self.given)
        self.images: dict[Atom, Expr] = {}  # the atoms that have been replaced
        self.is_impossible = False
        self._whole: list[Expr] = []  # the zeros that do not split
        self._pending = [zero for zero in zeros if len(zero.atoms) <= LONGEST_ADDRESS]

    def equalities(self) -> list[Condition]:
        """Those that have been derived."""
        return [c for c in self.known if c not in self.given]

    def clash_with(self, conditions: list[Condition]) -> bool:
        """Whether the zeros are shown to rule out one of the conditions."""
        for _ in range(DIGIT_ROUNDS):
            while self._pending and not self.is_impossible:
                self._take(self._pending.pop())
            if self.is_impossible or not self.images:
                return self.is_impossible
            change = Substitution(self.images.copy())
            if any(self.ranges.truth(map_exprs(c, change.apply)) is False for c in conditions):
                return True
            for zero in self._whole:
                self._derive(change.apply(zero))
                self._derive(_changed_inside(zero, change))
                self._join(zero)
                self._cancel_xor(zero)
            for zero in [] if self._pending else self._whole:
                self._unwrap(zero)
            if not self._pending:
                break
        return self.is_impossible

    def _derive(self, zero: Expr) -> None:
        c = zero_valued(zero)
        self.is_impossible = self.is_impossible or is_false(c)
        if c.kind < ALL and c not in self.known and len(self.known) < DIGIT_ZEROS:
            self.known[c] = None
            self._pending.append(c.expr)

    def _take(self, zero: Expr) -> None:
        radixes = _radixes(zero)
        # Most radixes are wrong, so each gets a few steps before any gets many.
        for steps, radix in [
            (n, each) for n in (FIRST_RADIX_STEPS, RADIX_STEPS) for each in radixes
        ]:
            high, low = divide(zero, radix)
            carry = self._carry(low, radix, steps) if high.atoms and low.atoms else None
            if carry is not None:
                self._derive(recombine(shift(high, carry)))
                self._derive(recombine(merge(low, radix, -carry)))
                return
        self._whole.append(zero)
        self._solve(Substitution(self.images.copy()).apply(zero))

    def _carry(self, low: Expr, radix: Expr, steps: int) -> int | None:
        """The `k` such that `k * radix` is the only multiple of the radix that `low` can be."""
        if not radix.atoms:
            ends = self.ranges.interval(low)
            least, most = ends.low, ends.high
            if least is not None and most is not None:
                if -(-least // radix.const) >= most // radix.const:
                    return most // radix.const
            if self.samples.knowledge.is_box and low.is_affine:
                return None
        room = shift(radix, -1)
        allowed = min(steps, self.steps)
        attempt = Elimination(self.ranges, self.samples, allowed)
        fits = attempt.proves(merge(room, low, -1)) and attempt.proves(merge(room, low, 1))
        self.steps -= allowed - attempt.steps
        return 0 if fits else None

    def _solve(self, zero: Expr) -> None:
        """Replaces its last atom from now on, unless that would make formulas grow."""
        if not zero.atoms or abs(zero.coeffs[-1]) != 1:
            return
        atom = zero.atoms[-1]
        image = scale(without(zero, len(zero.atoms) - 1), -zero.coeffs[-1])
        if atom.kind != PRODUCT and len(image.atoms) <= 1 and atom not in subterms([image]):
            self.images = {old: replace(e, atom, image) for old, e in self.images.items()}
            self.images[atom] = image

    def _join(self, zero: Expr) -> None:
        if any(atom.kind == MOD for atom in zero.atoms):
            joined = Substitution(self.images.copy()).apply(_opened(zero))
            if cost_of(joined) < cost_of(zero) and size_of(joined) <= size_of(zero):
                self._derive(joined)

    def _unwrap(self, zero: Expr) -> None:
        """`x mod d == y mod d` makes `x - y` a multiple of `d`, and so 0 if it is less than `d`."""
        pair = _like_pair(zero, MOD)
        if pair is None:
            return
        den = pair[0].args[1]
        distance = self._narrowed(merge(pair[0].args[0], pair[1].args[0], -1))
        if self._carry(distance, den, RADIX_STEPS) == 0:
            self._derive(recombine(distance))

    def _narrowed(self, e: Expr) -> Expr:
        """An equal sum of smaller terms: `x - y == x mod d - y mod d`, if `x // d == y // d`."""
        pairs = [
            pair for pair in [_like_pair(zero, FLOOR) for zero in self._whole] if pair is not None
        ]
        for first, second in pairs + pairs[::-1] + pairs:
            x, y, den = first.args[0], second.args[0], first.args[1]
            gap = merge(x, y, -1)
            if gap.atoms:
                copies, rest = divide(e, gap)
                if len(rest.atoms) + len(gap.atoms) <= len(e.atoms):
                    e = merge(rest, times(copies, merge(mod(x, den), mod(y, den), -1)), 1)
        return e

    def _cancel_xor(self, zero: Expr) -> None:
        for at, atom in enumerate(zero.atoms):
            if atom.kind == XOR and abs(zero.coeffs[at]) == 1:
                bits = bits_of(atom)
                left = xor_of([of_atom(atom), scale(without(zero, at), -zero.coeffs[at])], bits)
                pair = lone_atom(left)
                if pair is not None and pair.kind == XOR and len(pair.args) == 3:
                    a, b = [self._low_bits(e, bits_of(pair)) for e in operands_of(pair)]
                    self._derive(merge(a, b, -1))

    def _low_bits(self, e: Expr, bits: int) -> Expr:
        fits = self.ranges.interval(e).only_quotient(1 << bits) == 0
        return e if fits else mod_by(e, 1 << bits)
