"""What `substitute` does with its mapping, whose keys are variables or larger subterms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, final

from affine._errors import AffineError
from affine._values.arithmetic import add, multiply, recombine
from affine._values.expr import PRODUCT, VARIABLE, Atom, Expr, as_expr, lone_atom, of_atom
from affine._values.interning import variable_atom
from affine._values.polynomial import coefficient, divide, shift
from affine._values.rewriters import Rewriter, Substitution, rebuild
from affine._values.traverse import check_mapping


@final
class _PolynomialSubstitution(Rewriter):
    """Also replaces sums and products, wherever a sum holds all the terms of a multiple of one."""

    def __init__(self, images: dict[Atom, Expr], polynomials: list[tuple[Expr, Expr]]) -> None:
        super().__init__(images)
        self.polynomials = polynomials

    def rewrite(self, atom: Atom) -> Expr:
        return of_atom(atom) if atom.kind == VARIABLE else rebuild(atom, self.parts(atom))

    def sum(self, e: Expr) -> Expr:
        for key, image in self.polynomials:
            times, rest = divide(e, key)
            if len(rest.atoms) < len(e.atoms) and _is_part_of(rest, e):
                return add(self.sum(rest), multiply(self.sum(recombine(times)), image))
        return super().sum(e)


def _is_part_of(part: Expr, e: Expr) -> bool:
    return all(coefficient(e, part.atoms[i]) == part.coeffs[i] for i in range(len(part.atoms)))


def substitution_of(mapping: Mapping[Any, Any]) -> Rewriter:
    check_mapping(mapping)
    images: dict[Atom, Expr] = {}
    polynomials: list[tuple[Expr, Expr]] = []
    for key, value in mapping.items():
        if isinstance(key, str) and key.isidentifier():
            images[variable_atom(key)] = as_expr(value)
            continue
        subterm = as_expr(key)
        atom = lone_atom(subterm)
        if atom is not None and atom.kind != PRODUCT:
            images[atom] = as_expr(value)
        elif subterm.atoms:
            # Constants merge into the sum around them, so a key's own goes to the other side.
            moved = -subterm.const
            polynomials.append((shift(subterm, moved), shift(as_expr(value), moved)))
        else:
            raise AffineError(f"expected a variable or a subterm to replace, found `{subterm}`")
    return _PolynomialSubstitution(images, polynomials) if polynomials else Substitution(images)
