"""Solves `map(dims) == places` for the dims.

An equation pairs an expression in the unknown dims with its value in the places. Each step derives
a true equation from others, so whatever is solved is right wherever the facts hold.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from affine._facts import NO_FACTS, Facts
from affine._layouts.tiles import cancellations
from affine._values.bitwise import bits_of, operands_of, xor_of
from affine._values.expr import FLOOR, MOD, XOR, Atom, Expr, constant, cost_of, lone_atom, of_atom
from affine._values.linear import split_terms
from affine._values.maps import AffineMap
from affine._values.polynomial import (
    coefficient,
    cofactor,
    content,
    factors_of,
    merge,
    split_multiples,
    without,
)
from affine._values.traverse import atom_names

_Equation = tuple[Expr, Expr]
_Step = list[_Equation]  # equations that are derived together
_SPARE_EQUATIONS = 32  # how many may be held beyond those given, before the search gives up
_MIXING_ROUNDS = 3  # a swizzle of shared memory needs one, as it is its own inverse


def _bulk(e: Expr) -> tuple[int, int]:
    return cost_of(e), len(e.atoms)


class _System:
    def __init__(
        self, layout: AffineMap, facts: Facts, span: Callable[[Expr], tuple[Expr, Expr]]
    ) -> None:
        self.unknown = {str(dim) for dim in layout.dims}
        self.fixed = {str(symbol) for symbol in layout.symbols}
        self.facts, self.span = facts, span
        self.solved: dict[Expr, Expr] = {}
        self.equations: dict[Expr, Expr] = {}
        self.exhausted: set[tuple[object, ...]] = set()

    def moves(self, atom: Atom) -> bool:
        return bool(atom_names(atom) & self.unknown)

    def add(self, e: Expr, value: Expr) -> bool:
        """Record `e == value`, and say whether that is news."""
        e, known = split_terms(e.substitute(self.solved), self.unknown)
        value -= known
        if e.atoms and e.coeffs[-1] < 0:
            e, value = -e, -value
        if not e.atoms:
            return False
        if e in self.equations:
            self.equations[e] = min(self.equations[e], value, key=_bulk)
            return False
        if str(e) not in self.unknown:
            self.equations[e] = value
            return True
        self.unknown.remove(str(e))
        self.solved[e] = value
        pending, self.equations = self.equations, {}
        for old in pending.items():
            self.add(*old)
        return True

    def take(self, step: _Step) -> bool:
        """Record every equation of the step, and say whether any is news."""
        return sum(self.add(*equation) for equation in step) > 0

    def steps(self) -> Iterator[_Step]:
        """What follows from the equations so far, the most direct first."""
        equations = list(self.equations.items())
        singles = [(equation,) for equation in equations]
        pairs = [
            (first, second)
            for first, second in itertools.permutations(equations, 2)
            if first[0].variables & second[0].variables
        ]
        rules: list[tuple[Callable[..., Iterator[_Step]], Sequence[tuple[_Equation, ...]]]] = [
            (self._joined_digits, pairs),
            (self._congruent_digits, pairs),
            (self._peeled, singles),
            (self._unwrapped, singles),
            (self._unswizzled, singles),
            (self._eliminated, pairs),
            (self._residues, singles),
            (self._in_digits, singles),
            (self._mixed_with_itself, singles),
        ]
        for rule, inputs in rules:
            for premises in inputs:
                attempt = (rule, *(e for e, _ in premises))
                if attempt not in self.exhausted:
                    yield from rule(*premises)
                    self.exhausted.add(attempt)

    def _joined_digits(self, high: _Equation, low: _Equation) -> Iterator[_Step]:
        """A quotient and its remainder give their source."""
        for source, size in cancellations(high[0], low[0]):
            if not size.variables & self.unknown:
                plain = NO_FACTS.simplify(source)
                if cost_of(plain) <= max(cost_of(high[0]), cost_of(low[0])):
                    yield [(plain, high[1] * size + low[1])]

    def _congruent_digits(self, high: _Equation, low: _Equation) -> Iterator[_Step]:
        """So do they if the remainder is that of another source, which differs by multiples."""
        remainder = lone_atom(low[0])
        if remainder is None or remainder.kind != MOD or not remainder.divisor:
            return
        size = remainder.divisor
        for at, quotient in enumerate(high[0].atoms):
            if quotient.kind == FLOOR and quotient.divisor == size and high[0].coeffs[at] == 1:
                source = quotient.args[0] + without(high[0], at) * size
                if (source - remainder.args[0]) % size == 0:
                    yield [(source, high[1] * size + low[1])]

    def _peeled(self, equation: _Equation) -> Iterator[_Step]:
        """`k*a + r` gives `a` and `r`, provided that the range of `r` is narrower than `k`."""
        e, value = equation
        if not e.variables <= self.unknown | self.fixed:
            return
        factors = dict.fromkeys(f for term in e.atoms for f in factors_of(term) if self.moves(f))
        for atom in factors:
            stride, rest = cofactor(e, atom)
            if stride.variables & self.unknown or lone_atom(e) is atom:
                continue
            sign = 1 if self.facts.implies(stride >= 1) else -1
            low, high = self.span(rest * sign)
            if self.facts.implies(high - low < stride * sign):
                offset, width = value * sign - low, stride * sign
                yield [(rest * sign, offset % width + low), (of_atom(atom), offset // width)]

    def _unwrapped(self, equation: _Equation) -> Iterator[_Step]:
        """`x mod d == value` says that `x` is congruent to `value`."""
        atom = lone_atom(equation[0])
        if atom is not None and atom.kind == MOD and not atom.args[1].variables & self.unknown:
            yield from self._congruent(atom.args[0], equation[1], atom.args[1])

    def _unswizzled(self, equation: _Equation) -> Iterator[_Step]:
        """`xor(x, k) == value` says that the lowest bits of `x` are `xor(value, k)`."""
        atom = lone_atom(equation[0])
        if atom is not None and atom.kind == XOR:
            bits, operands = bits_of(atom), operands_of(atom)
            moving = [e for e in operands if e.variables & self.unknown and e not in self.equations]
            known = [self.equations.get(e, e) for e in operands if e not in moving]
            if known:
                low = xor_of(moving, bits)
                yield [(self.facts.simplify(low), xor_of([equation[1], *known], bits))]

    def _in_digits(self, equation: _Equation) -> Iterator[_Step]:
        """Beside `x // d`, `x` is `d * (x // d) + x mod d`. Padding then shows as a stride."""
        e, value = equation
        for low, high in itertools.permutations(e.atoms, 2):
            if high.kind != FLOOR or high.args[1].variables & self.unknown:
                continue
            radix = high.args[1]
            if low.kind == FLOOR and low.divisor and high.divisor > low.divisor:
                radix //= low.divisor
            if of_atom(low) // radix == of_atom(high):
                spelled = merge(of_atom(low) % radix, radix * of_atom(high), 1)
                strided = merge(e, merge(spelled, of_atom(low), -1), coefficient(e, low)), value
                yield from self._peeled(strided)  # before the canonical form can join the digits
                yield [strided]

    def _mixed_with_itself(self, equation: _Equation) -> Iterator[_Step]:
        """`xor(x, f(x)) == value` gives `x == xor(value, f(x))`. If `f` moves high bits down, each
        round of that from `x = value` mends more bits. The result is taken only once proved."""
        e, value = equation
        atom = lone_atom(e)
        if atom is None or atom.kind != XOR or len(e.variables & self.unknown) != 1:
            return
        x, *others = operands_of(atom)
        if str(x) not in self.unknown:
            return
        from_e, from_value = e, value
        for _ in range(_MIXING_ROUNDS):
            from_e, from_value = (
                xor_of([start, *(f.substitute({x: guess}) for f in others)], bits_of(atom))
                for start, guess in ((e, from_e), (value, from_value))
            )
            if self.facts.prove(from_e.eq(x)):
                yield [(x, from_value)]
                return

    def _residues(self, equation: _Equation) -> Iterator[_Step]:
        """Modulo a coefficient its term is gone: `7*j + 8*i` is congruent to `8*i` modulo 7."""
        e, value = equation
        for modulus in dict.fromkeys(abs(coeff) for coeff in e.coeffs):
            yield from self._congruent(split_multiples(e, modulus)[1], value, constant(modulus))

    def _congruent(self, e: Expr, value: Expr, modulus: Expr) -> Iterator[_Step]:
        """`k*x + s` modulo `d` gives `x`, provided that the range of `x` is narrower than `d` and
        that `k` has an inverse modulo `d`."""
        moving, known = split_terms(e, self.unknown)
        if not moving.atoms or not moving.variables <= self.unknown | self.fixed:
            return
        candidates = [(moving, value - known)]
        scale = content(moving)
        if scale > 1 and not modulus.atoms and math.gcd(scale, modulus.const) == 1:
            candidates.append((moving // scale, (value - known) * pow(scale, -1, modulus.const)))
        for x, residue in candidates:
            low, high = self.span(x)
            if self.facts.implies(high - low < modulus):
                yield [(x, (residue - low) % modulus + low)]

    def _eliminated(self, first: _Equation, second: _Equation) -> Iterator[_Step]:
        """Gaussian elimination, for skews: of the leading atom, or of any that shortens a sum."""
        for atom, a in zip(first[0].atoms, first[0].coeffs, strict=True):
            if b := coefficient(second[0], atom):
                e, value = first[0] * b - second[0] * a, first[1] * b - second[1] * a
                leads_both = atom is first[0].atoms[0] is second[0].atoms[0]
                if leads_both or len(e.atoms) < len(first[0].atoms):
                    common = content(e) or 1
                    yield [(e // common, value // common)]


def solve_for_dims(
    layout: AffineMap,
    places: tuple[Expr, ...],
    facts: Facts,
    span: Callable[[Expr], tuple[Expr, Expr]],
) -> list[Expr] | None:
    """Each dim as a formula of `places`. `facts` hold in the box, and `span` bounds over it."""
    system = _System(layout, facts, span)
    for dim in layout.dims:
        only = facts.simplify(dim)
        if not only.atoms:
            system.add(dim, only)
    for result, place in zip(layout.results, places, strict=True):
        system.add(result, place)
        system.add(facts.simplify(result), place)
    most_equations = len(system.equations) + _SPARE_EQUATIONS
    while system.unknown and len(system.equations) < most_equations:
        if not any(system.take(step) for step in system.steps()):
            break
    if system.unknown:
        return None
    return [NO_FACTS.simplify(system.solved[dim]) for dim in layout.dims]
