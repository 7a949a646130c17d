"""Which way each variable should move to make a condition hold.

An offset overflows only where every size is at its largest, and a minimum of 50 arms is positive
only where all 50 are. Random points seldom get there, but the signs of the terms show the way: in
`b * t - k floordiv 4 >= 2**31`, `b` and `t` lean up and `k` leans down. A leaning is only a guess,
which takes the other factors of a product to be positive. The point is evaluated afterwards.
"""

from __future__ import annotations

from typing import Final

from affine._values.condition import NONNEGATIVE, Condition, comparisons
from affine._values.expr import FLOOR, MIN, VARIABLE, Atom, Expr
from affine._values.traverse import subterms

UP: Final = 1
DOWN: Final = 2
BOTH: Final = UP | DOWN


def _opposite(leaning: int) -> int:
    return leaning if leaning in (0, BOTH) else BOTH - leaning


def _lean(e: Expr, leaning: int, found: dict[Atom, int]) -> None:
    for atom, coeff in zip(e.atoms, e.coeffs, strict=True):
        found[atom] = found.get(atom, 0) | (leaning if coeff > 0 else _opposite(leaning))


def leanings(wanted: Condition) -> dict[Atom, int]:
    """`UP`, `DOWN` or `BOTH` for each variable of the condition."""
    found: dict[Atom, int] = {}
    leaves = comparisons(wanted)
    for c in leaves:
        _lean(c.expr, UP if c.kind == NONNEGATIVE else BOTH, found)
    atoms = subterms([c.expr for c in leaves])
    for atom in reversed(atoms):
        leaning = found[atom]
        for factor in atom.factors:
            found[factor] = found.get(factor, 0) | leaning
        if atom.kind == FLOOR:
            _lean(atom.args[0], leaning, found)
            _lean(atom.args[1], _opposite(leaning), found)
        else:
            for arg in atom.args:
                _lean(arg, leaning if atom.kind >= MIN else 0, found)
    return {atom: found[atom] or BOTH for atom in atoms if atom.kind == VARIABLE}
