"""The shapes that result from cutting dims into tiles, and from undoing that."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from affine import ExprLike, eq
from inference._rules.needs import Needs, check_count, divides, permutation_of, positions
from inference._types.errors import ShapeError
from inference._types.types import Shape, as_shape


class Packing(NamedTuple):
    """The checked attributes of a pack or an unpack. `order` is never left empty."""

    dims: tuple[int, ...]
    tiles: Shape
    order: tuple[int, ...]

    def unpermuted(self, packed: Shape) -> Shape:
        return tuple(packed[self.order.index(dim)] for dim in range(len(self.order)))


def packing_of(
    needs: Needs, rank: int, dims: Iterable[int], tiles: Iterable[ExprLike], order: Iterable[int]
) -> Packing:
    tiled, sizes = positions(needs.op, "inner_dims_pos", dims, rank), as_shape(tiles, "inner_tiles")
    check_count(needs.op, "inner_tiles", len(sizes), len(tiled), "inner_dims_pos")
    for dim, tile in zip(tiled, sizes, strict=True):
        why = "the tile {} of dim {} must be positive"
        needs.require(tile >= 1, why, tile, dim, hint="leave a whole dim out of inner_dims_pos")
    outer = permutation_of(needs.op, "outer_dims_perm", tuple(order) or range(rank), rank)
    return Packing(tiled, sizes, outer)


def unpacking_of(
    needs: Needs,
    packed: Shape,
    dims: Iterable[int],
    tiles: Iterable[ExprLike],
    order: Iterable[int],
) -> Packing:
    tiled = tuple(dims)
    if 2 * len(tiled) > len(packed):
        problem = (
            f"inner_dims_pos needs a rank of at least {2 * len(tiled)}, but it is {len(packed)}"
        )
        raise ShapeError(needs.op, problem)
    return packing_of(needs, len(packed) - len(tiled), tiled, tiles, order)


def packed_shape(shape: Shape, packing: Packing, padding: bool, needs: Needs) -> Shape:
    """The permuted tile counts, then the tile sizes."""
    outer = list(shape)
    for dim, tile in zip(packing.dims, packing.tiles, strict=True):
        outer[dim] = shape[dim].ceildiv(tile)
        if not padding:
            why = "without padding, the size {} of dim {} must be a multiple of its tile {}"
            hint = f"pass padding=True, or choose a tile that divides {shape[dim]}"
            is_whole = divides(tile, shape[dim], needs.facts)
            needs.require(is_whole, why, shape[dim], dim, tile, hint=hint)
    return (*(outer[dim] for dim in packing.order), *packing.tiles)


def unpacked_shape(packed: Shape, packing: Packing, wanted: Shape | None, needs: Needs) -> Shape:
    """`wanted`, checked to pack to `packed`; or the largest shape that does."""
    rank = len(packing.order)
    for at, tile in enumerate(packing.tiles):
        dim, size = rank + at, packed[rank + at]
        why = "the size {} of inner dim {} must equal its tile {}"
        needs.require(eq(size, tile), why, size, dim, tile, hint="use the tiles of the pack")
    outer = packing.unpermuted(packed)
    tiles = dict(zip(packing.dims, packing.tiles, strict=True))
    if wanted is None:
        return tuple(count * tiles.get(dim, 1) for dim, count in enumerate(outer))
    check_count(needs.op, "sizes in shape", len(wanted), rank, "unpacked dims")
    for dim, (size, count) in enumerate(zip(wanted, outer, strict=True)):
        needs.require(size >= 0, "the size {} of dim {} must not be negative", size, dim)
        if dim not in tiles:
            why = "dim {} is not tiled, so its size {} must equal the packed size {}"
            needs.require(eq(size, count), why, dim, size, count)
        else:
            why = "the size {} of dim {} must take up exactly {} tiles of {}"
            hint = "unpack drops less than one tile; cut more with extract_slice"
            needs.require(
                eq(size.ceildiv(tiles[dim]), count), why, size, dim, count, tiles[dim], hint=hint
            )
    return wanted
