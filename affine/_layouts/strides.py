"""Reads an address formula back as sizes and strides.

Each index is cut into digits at the places where the formula divides it. A digit's stride is how
far the address moves when that digit goes from 0 to 1. The whole guess is then proved.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass

from affine._errors import AffineError, ContradictionError
from affine._facts import Facts, FactsLike
from affine._layouts.boxes import asked_box
from affine._values.condition import eq
from affine._values.expr import FLOOR, MOD, ONE, ZERO, Atom, Expr, ExprLike
from affine._values.maps import MapLike
from affine._values.operators import total
from affine._values.polynomial import exact_quotient, factors_of, monomial
from affine._values.traverse import mentions, subterms, symbolic_divisors

_Digit = tuple[Expr, Expr]  # a size and a stride


@dataclass(frozen=True)
class Strided:
    """What `find_strides` gives. For each dim, `sizes` and `strides` have an entry per digit of its
    index, the highest first. The address is `offset` plus each digit times its stride.

    >>> find_strides("(i, j)[p] -> (i * p + j + 8)", ["m", "n"])
    Strided(sizes=((m,), (n,)), strides=((p,), (1,)), offset=8)
    """

    sizes: tuple[tuple[Expr, ...], ...]
    strides: tuple[tuple[Expr, ...], ...]
    offset: Expr


def find_strides(
    layout: MapLike, shape: Iterable[ExprLike], *, facts: FactsLike = None
) -> Strided | None:
    """The sizes and strides that give the same addresses as `layout` over the box `shape`.

    The map has one result. A tiled dim has several digits, of which the highest is rounded up.
    The answer is proved under the `facts`, and is None where no such form is found.

    >>> find_strides("(i) -> (i floordiv 4 + (i mod 4) * 100)", ["n"])
    Strided(sizes=((n ceildiv 4, 4),), strides=((1, 100),), offset=0)
    """
    box = asked_box(layout, shape, facts)
    if len(box.map.results) != 1:
        raise AffineError(
            f"strides describe one address, but the map has {len(box.map.results)} results; "
            "compose it with the layout of its buffer first"
        )
    if box.inside is None:  # with no element, any strides are right
        return Strided(tuple((size,) for size in box.shape), ((ZERO,),) * len(box.shape), ZERO)
    given, dims = box.map.results[0], box.map.dims
    names = frozenset(map(str, dims))
    divisors = [d for d in symbolic_divisors([given]) if not d.variables & names]
    known = box.facts.assume(*(divisor >= 1 for divisor in divisors))
    filled = known.assume(*(size >= 1 for size in box.shape))
    address = box.inside.simplify(given)
    start = dict.fromkeys(dims, ZERO)
    offset = filled.simplify(address.substitute(start))
    found = []
    for dim, extent in zip(dims, box.shape, strict=True):
        moved = address.substitute(start | {dim: dim}) - offset
        digits = _digits(moved, dim, extent, filled)
        if digits is None:
            return None
        found.append(digits)
    rebuilt = offset + total(_address(dim, digits) for dim, digits in zip(dims, found, strict=True))
    # The proof takes each divisor to be positive, and a factor of one need not be.
    cut_by = [size for digits in found for size, _ in digits[:-1]]
    if not all(filled.implies(size >= 1) for size in cut_by):
        return None
    holds = box.inside.prove(eq(rebuilt, address)).holds
    if holds is None:  # simplifying may have traded the digits for fewer operations
        holds = box.inside.prove(eq(rebuilt, given)).holds
    if not holds:
        return None
    # Only the sizes matter where the box is empty, so they must not rest on its being filled.
    sizes = tuple(tuple(known.simplify(size) for size, _ in digits[::-1]) for digits in found)
    strides = tuple(tuple(stride for _, stride in digits[::-1]) for digits in found)
    return Strided(sizes, strides, offset)


def _address(index: Expr, digits: list[_Digit]) -> Expr:
    address = ZERO
    for size, stride in digits[:-1]:
        address, index = address + index % size * stride, index // size
    return address + index * digits[-1][1]


def _digits(moved: Expr, dim: Expr, extent: Expr, filled: Facts) -> list[_Digit] | None:
    """The lowest first. Neighbours that one stride can walk are joined."""
    cuts = [cut for cut in _cuts(moved, dim.atoms[0]) if not filled.implies(cut >= extent)]
    cuts = sorted(cuts, key=lambda cut: sum(exact_quotient(cut, c) is not None for c in cuts))
    digits: list[_Digit] = []
    for place, above in zip([ONE, *cuts], [*cuts, None], strict=True):
        size = extent.ceildiv(place) if above is None else exact_quotient(above, place)
        if size is None:
            return None
        known = filled
        with contextlib.suppress(ContradictionError):  # a digit of size 1 may have any stride
            known = filled.assume(place >= 1, size >= 2, *(cut >= 1 for cut in cuts))
        stride = known.simplify(moved.substitute({dim: place}))
        if digits and filled.simplify(digits[-1][0]) * digits[-1][1] == stride:
            below, stride = digits.pop()
            size = size * below if above is not None else extent.ceildiv(place // below)
        digits.append((size, stride))
    return digits


def _cuts(e: Expr, dim: Atom) -> list[Expr]:
    """The values of `dim` at which some division in `e` takes its first step."""
    # An atom grows by `gain` each time that `dim` grows by `place`.
    growth: dict[Atom, list[tuple[Expr, Expr]]] = {dim: [(ONE, ONE)]}
    cuts: dict[Expr, None] = {}
    for atom in subterms([e]):
        if atom.kind not in (FLOOR, MOD) or not mentions(atom, dim):
            continue
        (x, d), growth[atom] = atom.args, []
        for term, coeff in zip(x.atoms, x.coeffs, strict=True):
            for factor in factors_of(term):
                scale = monomial([f for f in factors_of(term) if f is not factor], abs(coeff))
                for gain, place in growth.get(factor, ()):
                    steps = exact_quotient(d, gain * scale)
                    if steps is not None:
                        cuts[place * steps] = None
                    if atom.kind == MOD:
                        growth[atom].append((gain * scale, place))
                    elif steps is not None:
                        growth[atom].append((ONE, place * steps))
        growth[atom] = list(dict.fromkeys(growth[atom]))
    return [cut for cut in cuts if cut != 1 and not cut.variables & {dim.name}]
