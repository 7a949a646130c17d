"""Finds the tiles of a layout: results that are the quotient and remainder of one index."""

from __future__ import annotations

from dataclasses import dataclass

from affine._using.facts import NO_FACTS, FactsLike, as_facts
from affine._values.expr import MOD, Expr, cost_of
from affine._values.maps import MapLike, as_map
from affine._values.traverse import WithoutRemainders


@dataclass(frozen=True)
class Tile:
    """Result `outer` is `source floordiv size`, and result `inner` is `source mod size`."""

    source: Expr
    size: Expr
    outer: int
    inner: int


def _same_value(a: Expr, b: Expr) -> bool:
    return a == b or WithoutRemainders({}).apply(a - b) == 0


def tile_size(inner: Expr) -> Expr | None:
    """`d`, if `inner` is `x mod d` for some `x`."""
    if not inner.atoms or inner.atoms[-1].kind != MOD:
        return None
    size = inner.atoms[-1].args[1] * abs(inner.coeffs[-1])
    return size if _same_value(inner % size, inner) else None


def untile(outer: Expr, inner: Expr, size: Expr) -> Expr | None:
    """`x`, if the two are `x floordiv size` and `x mod size` for an `x` simpler than they are."""
    source = NO_FACTS.simplify(outer * size + inner)
    merged = inner.atoms[-1] not in source.atoms and cost_of(source) < cost_of(outer) + cost_of(
        inner
    )
    return source if merged and cost_of(source) <= cost_of(outer) else None


def find_tiles(layout: MapLike, *, facts: FactsLike = None) -> tuple[Tile, ...]:
    """The floordiv and mod pairs among the results, however they are spelled.

    Each level of a nested tiling is a pair of its own. Facts tidy the reported `source`.

    >>> find_tiles("(i, j)[t] -> (i floordiv t, j, i - (i floordiv t) * t)")
    (Tile(source=i, size=t, outer=0, inner=2),)
    """
    known = as_facts(facts)
    results = [NO_FACTS.simplify(result) for result in as_map(layout).results]
    sizes = [tile_size(result) for result in results]
    tiles = []
    for outer, high in enumerate(results):
        for inner, (low, size) in enumerate(zip(results, sizes, strict=True)):
            if size is not None and inner != outer and low.variables <= high.variables:
                source = untile(high, low, size)
                if source is not None:
                    tiles.append(Tile(known.simplify(source), size, outer, inner))
    return tuple(tiles)
