"""Solves `map(dims) == places` for the dims.

An equation pairs an expression in the unknown dims with its value in the places. Each step derives
a true equation from others, so whatever is solved is right wherever the facts hold.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

from affine._using.facts import Facts, implies
from affine._using.tiles import tile_size, untile
from affine._values.arithmetic import total
from affine._values.expr import MOD, Atom, Expr, lone_atom, of_atom
from affine._values.maps import AffineMap
from affine._values.polynomial import coefficient, cofactor, content, factors_of
from affine._values.traverse import atom_names

_Equation = tuple[Expr, Expr]
_MAX_EQUATIONS = 200


class _System:
    def __init__(
        self, layout: AffineMap, facts: Facts, span: Callable[[Expr], tuple[Expr, Expr]]
    ) -> None:
        self.unknown = {str(dim) for dim in layout.dims}
        self.fixed = {str(symbol) for symbol in layout.symbols}
        self.facts, self.span = facts, span
        self.solved: dict[Expr, Expr] = {}
        self.equations: dict[Expr, Expr] = {}

    def moves(self, atom: Atom) -> bool:
        return bool(atom_names(atom) & self.unknown)

    def split(self, e: Expr) -> tuple[Expr, Expr]:
        """The terms that mention an unknown, and the rest."""
        moving = total(
            [of_atom(a) * k for a, k in zip(e.atoms, e.coeffs, strict=True) if self.moves(a)]
        )
        return moving, e - moving

    def add(self, e: Expr, value: Expr) -> bool:
        e, known = self.split(e.substitute(self.solved))
        value -= known
        if e.atoms and e.coeffs[-1] < 0:
            e, value = -e, -value
        if not e.atoms or e in self.equations:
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

    def consequences(self) -> Iterator[_Equation]:
        equations = list(self.equations.items())
        for low, high in itertools.permutations(equations, 2):
            yield from self._joined_digits(low, high)
        for e, value in equations:
            yield from self._peeled(e, value)
            yield from self._unwrapped(e, value)
        for first, second in itertools.combinations(equations, 2):
            yield from self._eliminated(first, second)

    def _joined_digits(self, low: _Equation, high: _Equation) -> Iterator[_Equation]:
        """A remainder and its quotient give their source."""
        size = tile_size(low[0])
        if size is None:
            return
        for sign in (1, -1):
            source = untile(high[0] * sign, low[0], size)
            if source is not None:
                yield source, high[1] * sign * size + low[1]

    def _peeled(self, e: Expr, value: Expr) -> Iterator[_Equation]:
        """`k*a + r` gives `a` and `r`, provided that the range of `r` is narrower than `k`."""
        for atom in dict.fromkeys(f for term in e.atoms for f in factors_of(term) if self.moves(f)):
            stride, rest = cofactor(e, atom)
            if stride.variables & self.unknown or lone_atom(e) is atom:
                continue
            if not e.variables <= self.unknown | self.fixed:
                return
            sign = 1 if implies(self.facts, stride >= 1) else -1
            low, high = self.span(rest * sign)
            if implies(self.facts, high - low < stride * sign):
                yield of_atom(atom), (value * sign - low) // (stride * sign)
                yield rest * sign, (value * sign - low) % (stride * sign) + low

    def _unwrapped(self, e: Expr, value: Expr) -> Iterator[_Equation]:
        """`(x + s) mod d` gives `x`, provided that the range of `x` is narrower than `d`."""
        atom = lone_atom(e)
        if atom is not None and atom.kind == MOD and not atom.args[1].variables & self.unknown:
            moving, known = self.split(atom.args[0])
            if moving.variables <= self.unknown | self.fixed:
                low, high = self.span(moving)
                if implies(self.facts, high - low < atom.args[1]):
                    yield moving, (value - known - low) % atom.args[1] + low

    def _eliminated(self, first: _Equation, second: _Equation) -> Iterator[_Equation]:
        """Gaussian elimination of the first atom, for skews."""
        lead = first[0].atoms[0]
        if lead is second[0].atoms[0]:
            a, b = coefficient(first[0], lead), coefficient(second[0], lead)
            e, value = first[0] * b - second[0] * a, first[1] * b - second[1] * a
            common = content(e) or 1
            yield e // common, value // common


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
    while system.unknown and len(system.equations) < _MAX_EQUATIONS:
        if not any(system.add(*equation) for equation in system.consequences()):
            break
    return None if system.unknown else [system.solved[dim] for dim in layout.dims]
