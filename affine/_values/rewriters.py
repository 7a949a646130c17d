"""Rebuilds expressions atom by atom: substitution, and spellings without some operation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from mypy_extensions import mypyc_attr

from affine._values.arithmetic import (
    add,
    finish,
    floordiv,
    floordiv_by,
    mod,
    mod_by,
    multiply,
    recombine,
)
from affine._values.bitwise import bit_by_bit, bits_of, xor_of
from affine._values.expr import (
    FLOOR,
    MIN,
    MOD,
    ONE,
    PRODUCT,
    VARIABLE,
    XOR,
    Atom,
    Expr,
    depth_of,
    lone_atom,
    of_atom,
    same,
)
from affine._values.extrema import extremum
from affine._values.limits import checked
from affine._values.polynomial import Sum, merge, scale, shift
from affine._values.traverse import SHALLOW, subterms

_FEW_TERMS: Final = 4


def rebuild(atom: Atom, parts: list[Expr]) -> Expr:
    """The operation of `atom` on new arguments or factors."""
    if atom.kind == FLOOR:
        return floordiv(parts[0], parts[1])
    if atom.kind == MOD:
        return mod(parts[0], parts[1])
    if atom.kind >= MIN:
        return extremum(atom.kind, parts)
    if atom.kind == XOR:
        return xor_of(parts[:-1], bits_of(atom))
    if all(lone_atom(parts[i]) is atom.factors[i] for i in range(len(parts))):
        return of_atom(atom)
    product = ONE
    for part in parts:
        product = multiply(product, part)
    return product


@mypyc_attr(acyclic=True)
class Rewriter:
    """Rebuilds expressions atom by atom, remembering each atom's image."""

    def __init__(self, images: dict[Atom, Expr]) -> None:
        self.images = images

    def rewrite(self, atom: Atom) -> Expr:
        raise NotImplementedError

    def apply(self, e: Expr) -> Expr:
        if depth_of(e) > SHALLOW:
            for atom in subterms([e]):
                self.image(atom)
        return self.sum(e)

    def image(self, atom: Atom) -> Expr:
        image = self.images.get(atom)
        if image is None:
            image = self.images[atom] = self.rewrite(atom)
        return image

    def sum(self, e: Expr) -> Expr:
        if not e.atoms:
            return e
        if len(e.atoms) <= _FEW_TERMS:
            result = shift(scale(self.image(e.atoms[0]), e.coeffs[0]), e.const)
            for i in range(1, len(e.atoms)):
                result = merge(result, self.image(e.atoms[i]), e.coeffs[i])
                checked(result.const)
            return recombine(result) if len(e.atoms) > 1 else result
        terms = Sum(e.const)
        for i in range(len(e.atoms)):
            terms.add(self.image(e.atoms[i]), e.coeffs[i])
        return finish(terms)

    def parts(self, atom: Atom) -> list[Expr]:
        if atom.kind == PRODUCT:
            return [self.image(factor) for factor in atom.factors]
        return [self.sum(arg) for arg in atom.args]


@final
@mypyc_attr(acyclic=True)
class Substitution(Rewriter):
    """Replaces the given atoms, all at once."""

    def __init__(self, images: dict[Atom, Expr]) -> None:
        super().__init__(images)
        self.last_source = self.last_image = ONE  # the digits of an index share one numerator
        self.mask = 0
        for atom in images:
            self.mask |= atom.mask

    def rewrite(self, atom: Atom) -> Expr:
        if atom.kind == VARIABLE or atom.mask & self.mask == 0:
            return of_atom(atom)
        if atom.divisor:
            if atom.args[0] is not self.last_source:
                image = self.sum(atom.args[0])
                self.last_source, self.last_image = atom.args[0], image
            num = self.last_image
            return (
                floordiv_by(num, atom.divisor) if atom.kind == FLOOR else mod_by(num, atom.divisor)
            )
        parts = self.parts(atom)
        if atom.args and all(same(parts[i], atom.args[i]) for i in range(len(parts))):
            return of_atom(atom)
        return rebuild(atom, parts)


def replace(e: Expr, atom: Atom, image: Expr) -> Expr:
    return Substitution({atom: image}).apply(e)


@final
@mypyc_attr(acyclic=True)
class WithoutRemainders(Rewriter):
    """Spells each `x mod d` as `x - d * (x floordiv d)`. Digits then cancel by plain algebra."""

    def rewrite(self, atom: Atom) -> Expr:
        if atom.cost == 0:
            return of_atom(atom)
        parts = self.parts(atom)
        if atom.kind != MOD:
            return rebuild(atom, parts)
        return add(parts[0], multiply(parts[1], floordiv(parts[0], parts[1])), -1)


@final
class _WithoutXors(Rewriter):
    def rewrite(self, atom: Atom) -> Expr:
        if atom.cost == 0:
            return of_atom(atom)
        parts = self.parts(atom)
        return bit_by_bit(parts[:-1], bits_of(atom)) if atom.kind == XOR else rebuild(atom, parts)


def without_xors(e: Expr) -> Expr:
    """With each `xor` spelled bit by bit, for a method that knows only divisions."""
    has_xor = any(atom.kind == XOR for atom in subterms([e]))
    return _WithoutXors({}).apply(e) if has_xor else e


@final
class NonAffineRewriter(Rewriter):
    """Rewrites each product or symbolic division by a function of it and its rewritten parts.

    Modules that are not compiled use this, as they cannot subclass a compiled class.
    """

    def __init__(self, change: Callable[[Atom, list[Expr]], Expr]) -> None:
        super().__init__({})
        self.change = change

    def rewrite(self, atom: Atom) -> Expr:
        return of_atom(atom) if atom.affine else self.change(atom, self.parts(atom))
