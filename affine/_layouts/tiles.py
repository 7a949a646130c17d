"""Finds the tiles of a layout: results that are the quotient and remainder of one index.

Two results are `x floordiv d` and `x mod d` for `x = outer*d + inner` whenever `0 <= inner < d`.
They count as a tile if, in that sum, a division of `outer` cancels against one of `inner`.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from affine._facts import NO_FACTS, Facts, FactsLike, as_facts
from affine._values.condition import remembering
from affine._values.expr import FLOOR, Expr
from affine._values.maps import MapLike, as_map
from affine._values.polynomial import cofactor
from affine._values.rewriters import WithoutRemainders
from affine._values.traverse import subterms


@dataclass(frozen=True)
class Tile:
    """Result `outer` is `source floordiv size`, and result `inner` is `source mod size`."""

    source: Expr
    size: Expr
    outer: int
    inner: int


def cancellations(outer: Expr, inner: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Each `(outer*size + inner, size)` in which a quotient of `outer` cancels."""
    if not outer.variables & inner.variables:
        return
    speller = WithoutRemainders({})
    high, low = speller.apply(outer), speller.apply(inner)
    for quotient, coeff in zip(high.atoms, high.coeffs, strict=True):
        if quotient.kind == FLOOR and abs(coeff) == 1:
            size = cofactor(low, quotient)[0] * -coeff
            source = high * size + low
            if size != 0 and quotient not in subterms([source]):
                yield source, size


def _tile(spellings: Iterable[list[Expr]], outer: int, inner: int, facts: Facts) -> Tile | None:
    for results in spellings:
        high, low = results[outer], results[inner]
        for source, size in cancellations(high, low):
            if facts.prove(remembering((low >= 0) & (low < size), [high])):
                return Tile(facts.simplify(source), size, outer, inner)
    return None


def find_tiles(layout: MapLike, *, facts: FactsLike = None) -> tuple[Tile, ...]:
    """The floordiv and mod pairs among the results, however they are spelled.

    Each level of a nested tiling is a pair of its own. Facts can only add pairs, as `t == 8`
    does for `(i floordiv t, i mod 8)`.

    >>> find_tiles("(i, j)[t] -> (i floordiv t, j, i - (i floordiv t) * t)")
    (Tile(source=i, size=t, outer=0, inner=2),)
    """
    known, given = as_facts(facts), list(as_map(layout).results)
    spellings = [given]
    for simplifier in (NO_FACTS, known):
        simplified = [simplifier.simplify(result) for result in given]
        if simplified not in spellings:
            spellings.append(simplified)
    pairs = itertools.permutations(range(len(given)), 2)
    return tuple(tile for pair in pairs if (tile := _tile(spellings, *pair, known)))
