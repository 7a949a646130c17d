"""Finds the formulas that one instruction computes: `truncdiv` and `truncmod`.

Operands are guessed from a formula as it was given. A guess is used only where the terms that its
constructor makes are all there, so a wrong one does no harm.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from affine._bounds.spans import names_known
from affine._errors import AffineError
from affine._export.forms.scopes import Formula, Scopes
from affine._values.condition import Condition, exprs_of
from affine._values.expr import (
    FLOOR,
    MIN,
    MOD,
    ZERO,
    Atom,
    Expr,
    cost_of,
    depth_of,
    of_atom,
)
from affine._values.extrema import extremum
from affine._values.interning import variable
from affine._values.machine import truncdiv, truncmod
from affine._values.traverse import fresh_name, subterms

_MOST_GUESSES = 64
_DEEPEST = 32


class Idiom(NamedTuple):
    """`kind(*operands)` equals `value`."""

    kind: str
    operands: tuple[Expr, Expr]
    value: Expr


def idioms_in(formula: Expr | Condition, scopes: Scopes) -> list[Idiom]:
    """The guesses, outermost first, but for those that the facts make plain."""
    exprs = _exprs(formula)
    if any(depth_of(e) > _DEEPEST for e in exprs):
        return []
    guesses = sorted(_guesses(exprs), key=lambda idiom: -depth_of(idiom.value))
    return [idiom for idiom in guesses if _is_worthwhile(idiom, scopes)]


def _is_worthwhile(idiom: Idiom, scopes: Scopes) -> bool:
    try:
        return all(_has_several_terms(e) for e in (idiom.value, scopes.simplified(idiom.value)))
    except AffineError:  # the facts rule out its divisor, which a guard may excuse
        return False


def _has_several_terms(e: Expr) -> bool:
    return sum([atom.cost > 0 for atom in e.atoms]) > 1


def simplified_around(formula: Formula, idioms: list[Idiom], scopes: Scopes) -> Formula:
    """The formula simplified with a variable in place of each idiom, so that those stay whole."""
    hidden: dict[Expr, Expr] = {}
    depth = scopes.depth_of(formula)
    for idiom in idioms:
        terms = zip(idiom.value.atoms, idiom.value.coeffs, strict=True)
        unit = next(((of_atom(a), k) for a, k in terms if a.cost and abs(k) == 1), None)
        if unit is not None:
            taken = names_known(scopes.facts[-1], *_exprs(formula), *hidden.values())
            stand_in = variable(fresh_name(f"_{len(hidden)}", taken))
            changed = formula.substitute({unit[0]: unit[0] + (stand_in - idiom.value) * unit[1]})
            if _cost(changed) < _cost(formula):
                formula, hidden[stand_in] = changed, idiom.value
    simple = scopes.simplified(formula, depth)
    return simple.substitute(hidden) if hidden else simple


def _exprs(formula: Expr | Condition) -> list[Expr]:
    return [formula] if isinstance(formula, Expr) else exprs_of(formula)


def _cost(formula: Expr | Condition) -> int:
    return sum(map(cost_of, _exprs(formula)))


def _guesses(exprs: list[Expr]) -> list[Idiom]:
    divisions = [atom for atom in subterms(exprs) if atom.kind in (FLOOR, MOD)]
    truncated = {(x, atom.args[1]): None for atom in divisions for x in _clamped_at_zero(atom)}
    found = []
    for x, d in list(truncated)[:_MOST_GUESSES]:
        quotient = truncdiv(x, d)
        found.append(Idiom("truncdiv", (x, d), quotient))
        found += [Idiom("truncmod", (x, d), rest) for rest in (truncmod(x, d), x - quotient * d)]
    return found


def _clamped_at_zero(division: Atom) -> Iterator[Expr]:
    """Each `x` of a `max(x, 0)` or `min(x, 0)` in the numerator."""
    for atom in division.args[0].atoms:
        if atom.kind >= MIN and ZERO in atom.args:
            yield extremum(atom.kind, [arm for arm in atom.args if arm != ZERO])
