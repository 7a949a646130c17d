"""Changes the variables of a nest, one to one, so that counting the new ones up follows a time.

Each result of the order becomes `offset + step * z` for a new variable `z`, where the offset uses
outer variables only. Euclid's algorithm on the coefficients finds `z`, as for a Hermite normal
form. A quotient first becomes a variable of its own, which two rows tie to its numerator.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from affine._errors import AffineError
from affine._loops.nest import Nest
from affine._loops.rows import sign_of, unit_steps
from affine._values.condition import all_of, eq
from affine._values.expr import FLOOR, ONE, ZERO, Expr, of_atom
from affine._values.linear import linear_parts
from affine._values.polynomial import degree, divide, exact_quotient
from affine._values.rewriters import WithoutRemainders
from affine._values.traverse import atom_names, subterms


class NoLatticeError(AffineError):
    """A result of the order is not of that form."""


class Level(NamedTuple):
    var: Expr
    step: Expr = ONE
    offset: Expr = ZERO


class Lattice:
    """The nest in new variables: `rows`, `guard` and `index` are stated in those of `levels`.

    There is a level for each time, and then one for each variable that the times leave open.
    The strides of the loops in `relaxed` are left to the guard.
    """

    def __init__(
        self, nest: Nest, times: Sequence[Expr], names: Sequence[Expr], relaxed: Collection[Expr]
    ) -> None:
        self.nest, self.written = nest, times
        self.rows, indices = unit_steps(nest, relaxed)
        self.index = [indices.get(var, var) for var in nest.variables]
        self.times = [WithoutRemainders({}).apply(e.substitute(indices)) for e in times]
        self.guard = all_of(
            eq((loop.var - loop.lower) % nest.stride(loop, sign), 0).substitute(indices)
            for loop, sign in zip(nest.loops, nest.signs, strict=True)
            if loop.var in relaxed
        )
        # The new variables may reuse the old names.
        self.free = [nest.fresh(f"{var}_") for var in nest.variables]
        self._replace(dict(zip(nest.variables, self.free, strict=True)))
        self.levels: list[Level] = []
        for at, name in enumerate(names):
            self.levels.append(self._level(at, name))
        self.levels += map(Level, self.free)

    def _replace(self, images: dict[Expr, Expr]) -> None:
        self.rows, self.index, self.times = (
            [e.substitute(images) for e in each] for each in (self.rows, self.index, self.times)
        )
        self.guard = self.guard.substitute(images)

    def _level(self, at: int, var: Expr) -> Level:
        self._name_quotients(at)
        while (parts := linear_parts(self.times[at], self.free)) is not None:
            slopes = {v: slope for v, slope in zip(self.free, parts[0], strict=True) if slope != 0}
            if not slopes:
                self.rows += [var - self.times[at], self.times[at] - var]
                return Level(var)
            pivot = min(reversed(slopes), key=lambda v: _magnitude(slopes[v]))
            slope = slopes.pop(pivot)
            if slope in (1, -1):
                self._fix(pivot, (var - self.times[at]) * slope + pivot)
                return Level(var)
            if not slopes and (sign := self._sign(slope)):
                self._fix(pivot, var * sign)
                return Level(var, slope * sign, parts[1])
            shift = sum((_quotient(s, slope) * v for v, s in slopes.items()), ZERO)
            if shift == 0:
                break
            self._replace({pivot: pivot - shift})
        raise NoLatticeError(f"no loop was found that runs over the values of `{self.written[at]}`")

    def _sign(self, slope: Expr) -> int:
        return sign_of(slope, self.nest.facts) if slope.variables <= self.nest.sizes else 0

    def _fix(self, var: Expr, value: Expr) -> None:
        self.free.remove(var)
        self._replace({var: value})

    def _name_quotients(self, at: int) -> None:
        while True:
            free = set(map(str, self.free))
            for atom in subterms([self.times[at]]):
                if atom.kind == FLOOR and atom_names(atom) & free:
                    num, den = atom.args
                    if den.variables <= self.nest.sizes:
                        break
            else:
                return
            quotient = self.nest.fresh("q")
            self.free.append(quotient)
            self._replace({of_atom(atom): quotient})
            self.rows += [num - den * quotient, den * quotient + den - 1 - num]

    def scaled(self, e: Expr) -> tuple[Expr, Expr]:
        """`e` as a numerator over a positive divisor, once each variable is its level's time."""
        divisor = ONE
        for var, step, offset in reversed(self.levels):
            if step == 1 or str(var) not in e.variables:
                continue
            parts = linear_parts(e, [var])
            if parts is None:
                e = e.substitute({var: (var - offset) // step})
            elif (share := exact_quotient(parts[0][0], step)) is not None:
                e = share * (var - offset) + parts[1]
            else:
                e, divisor = parts[0][0] * (var - offset) + parts[1] * step, divisor * step
        return e, divisor

    def in_times(self, e: Expr) -> Expr:
        numerator, divisor = self.scaled(e)
        return numerator // divisor


def _magnitude(slope: Expr) -> tuple[int, int]:
    return max(map(degree, slope.atoms), default=0), sum(map(abs, (*slope.coeffs, slope.const)))


def _quotient(slope: Expr, pivot: Expr) -> Expr:
    """A multiplier that leaves less of `slope`, or 0."""
    quotient, rest = divide(slope, pivot)
    return quotient if _magnitude(rest) < _magnitude(slope) else ZERO
