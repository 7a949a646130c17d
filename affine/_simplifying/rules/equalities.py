"""Spellings of an expression that known equalities make equal to it."""

from __future__ import annotations

from typing import Final

from affine._deciding.knowledge import Knowledge
from affine._errors import AffineError
from affine._values.arithmetic import recombine
from affine._values.expr import VARIABLE, Atom, Expr, same
from affine._values.polynomial import divide, scale, without
from affine._values.rewriters import Substitution, replace
from affine._values.traverse import mentions, subterms

_MAX_EQUALITIES: Final = 24
_LONGEST_EQUALITY: Final = 8


def solved_for(zero: Expr, at: int) -> Expr | None:
    """What term number `at` of `zero == 0` equals, if that does not mention the term itself."""
    atom = zero.atoms[at]
    if abs(zero.coeffs[at]) != 1:
        return None
    image = scale(without(zero, at), -zero.coeffs[at])
    circular = atom.kind == VARIABLE and any(mentions(other, atom) for other in image.atoms)
    return None if circular else image


def definitions(zeros: list[Expr], seniority: dict[str, int]) -> dict[Atom, Expr]:
    """One variable per equality, said in the variables that remain. Those that `seniority` ranks
    lowest remain, and then those with the earliest names."""
    images: dict[Atom, Expr] = {}
    for zero in zeros:
        zero = Substitution(dict(images)).apply(zero)
        ranks = [(seniority.get(a.name, len(seniority)), at) for at, a in enumerate(zero.atoms)]
        for _, at in sorted(ranks, reverse=True):
            atom = zero.atoms[at]
            image = solved_for(zero, at) if atom.kind == VARIABLE else None
            if image is not None:
                images = {old: replace(value, atom, image) for old, value in images.items()}
                images[atom] = image
                break
    return images


def _has_unit_variable(zero: Expr) -> bool:
    return any(
        zero.atoms[at].kind == VARIABLE and solved_for(zero, at) is not None
        for at in range(len(zero.atoms))
    )


def spellings_by_equalities(e: Expr, knowledge: Knowledge) -> list[Expr]:
    """`f(a) == f(b)`, provided `a == b`: by all definitions at once, then by each equality."""
    zeros = [zero for zero in knowledge.equalities_about(e) if len(zero.atoms) > 1]
    zeros = zeros[:_MAX_EQUALITIES]
    if not zeros:
        return []
    found: list[Expr] = []
    try:
        present = dict.fromkeys(subterms([e]))
        if any(_has_unit_variable(zero) for zero in zeros):
            found.append(Substitution(definitions(zeros, {})).apply(e))
        for zero in zeros:
            found.append(recombine(divide(e, zero)[1]))
            for at in range(min(len(zero.atoms), _LONGEST_EQUALITY)):
                image = solved_for(zero, at) if zero.atoms[at] in present else None
                if image is not None:
                    found.append(replace(e, zero.atoms[at], image))
    except AffineError:
        pass  # a spelling past a limit is merely not offered
    return [spelling for spelling in dict.fromkeys(found) if not same(spelling, e)]
