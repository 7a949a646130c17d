"""Tiles a structured operation: the loops over tile origins, and each operand's slice."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from affine import (
    FALSE,
    TRUE,
    AffineError,
    AffineMap,
    Box,
    Condition,
    ContradictionError,
    Expr,
    ExprLike,
    Facts,
    FactsLike,
    Loop,
    MapLike,
    all_of,
    as_expr,
    as_facts,
    as_map,
    eq,
    fresh_name,
    maximum,
    minimum,
    symbol,
)
from affine.view import Var, view
from inference._rules.domain import require_divisors
from inference._rules.indexing import Maps, maps_of
from inference._rules.needs import Ledger, Requirement, check_count
from inference._rules.spaces import within
from inference._types.errors import ShapeError
from inference._types.formulas import ZERO, names_known
from inference._types.types import Shape, as_shape, names_in


@dataclass(frozen=True)
class Slice:
    """The box of an operand that one tile reads: `sizes` elements per dim, from `offsets`."""

    offsets: Shape
    sizes: Shape
    index_map: AffineMap
    """From a position within the tile to a position within the slice."""
    bounding_shape: tuple[int | None, ...]
    """The largest that each size gets; None where there is no constant bound."""

    @property
    def high_padding(self) -> tuple[Expr | None, ...]:
        """What pads each size up to `bounding_shape`."""
        pairs = zip(self.bounding_shape, self.sizes, strict=True)
        return tuple(None if bound is None else bound - size for bound, size in pairs)


@dataclass(frozen=True)
class Tiling:
    """What `tile` gives. `loops` run over tile origins, one per tiled loop, and all else is a
    formula of those origins. `slices` has a `Slice` per operand, and `reasons` a `Requirement` for
    each of `requires`.
    """

    loops: tuple[Loop, ...]
    slices: tuple[Slice, ...]
    offsets: Shape
    """Per loop, where the tile starts: what a `linalg.index` must be shifted by."""
    sizes: Shape
    """Per loop, the tile's extent, which is smaller for a partial tile."""
    is_full: Condition
    """Where no extent is cut short."""
    facts: Facts
    """What holds inside the loops."""
    reasons: tuple[Requirement, ...]

    @property
    def requires(self) -> tuple[Condition, ...]:
        """The conditions that could not be proved, under which the tiling is right."""
        return tuple(reason.condition for reason in self.reasons)


def _window(subscript: Expr, dims: Shape, sizes: Shape, inside: Facts) -> tuple[Expr, Expr, Expr]:
    """The offset and size of what a subscript reads in one tile, and the subscript within that."""
    used = {d: n for d, n in zip(dims, sizes, strict=True) if str(d) in subscript.variables}
    box = Box(AffineMap(used, [subscript]), used.values(), inside)
    if box.inside is None:
        return ZERO, ZERO, ZERO
    low, high = box.span(subscript)
    size = inside.simplify(high - low + 1)
    # The span is that of a box with elements, but a loop that is left whole may have none.
    if not all(inside.implies(n >= 1) for n in used.values()):
        size = inside.simplify(maximum(size, 0))
    return low, size, box.inside.simplify(subscript - low)


def _slice_of(indexing: AffineMap, offsets: Shape, sizes: Shape, inside: Facts) -> Slice:
    dims = indexing.dims
    shifted = indexing(*(o + j for o, j in zip(offsets, dims, strict=True)))
    windows = [_window(subscript, dims, sizes, inside) for subscript in shifted]
    starts, extents, local = (tuple(window[part] for window in windows) for part in range(3))
    bounds = tuple(inside.bounds(extent)[1] for extent in extents)
    return Slice(starts, extents, AffineMap(dims, local), bounds)


def _name_of(origin: Expr | str) -> str:
    node = view(as_expr(origin))
    if not isinstance(node, Var):
        raise AffineError(f"expected a variable, found `{origin}`")
    return node.name


def _origin_names(chosen: list[str] | None, dims: list[Expr], taken: frozenset[str]) -> list[str]:
    if chosen is None:
        chosen = []
        for dim in dims:
            chosen.append(fresh_name(f"{str(dim).rstrip('_')}_0", taken.union(chosen)))
    check_count("tile", "origins", len(chosen), len(dims), "tiled loops")
    for at, name in enumerate(chosen):
        if name in taken or name in chosen[:at]:
            raise ShapeError("tile", f"the origin `{name}` is a name in use", "choose a new name")
    return chosen


def tile(
    maps: Maps,
    loop_sizes: Iterable[ExprLike],
    tile_sizes: Iterable[ExprLike],
    *,
    origins: Iterable[Expr | str] | None = None,
    facts: FactsLike = None,
) -> Tiling:
    """Cut loops of the `loop_sizes` into tiles of the `tile_sizes`, where 0 leaves a loop whole.

    `maps` has the indexing map of each operand, or is einsum text. `origins` names the new loops,
    and what the `facts` prove is not required.

    Where a whole loop has size 0 the tile reads nothing: its slices then have no negative size, but
    a window on that loop need not be empty.

    >>> tiling = tile("(h * 2 + p),p->h", ["n", 3], [8, 0], origins=["i"])
    >>> tiling.slices[0].offsets, tiling.slices[0].sizes
    ((i * 2,), (min(8, n - i) * 2 + 1,))
    """
    extents, tiles = as_shape(loop_sizes, "loop_sizes"), as_shape(tile_sizes, "tile_sizes")
    ledger = Ledger("tile", facts, extents)
    chosen = None if origins is None else [_name_of(origin) for origin in origins]
    taken = names_known(ledger.facts, *extents, *tiles)
    indexing = maps_of("tile", maps, taken | set(chosen or ()))
    dims = indexing[0].dims
    taken |= names_in(v for each in indexing for v in each.dims + each.symbols)
    check_count("tile", "loop_sizes", len(extents), len(dims), "loops")
    check_count("tile", "tile_sizes", len(tiles), len(dims), "loops")
    require_divisors(indexing, ledger)
    tiled = [at for at, size in enumerate(tiles) if not ledger.facts.implies(eq(size, 0))]
    names = _origin_names(chosen, [dims[at] for at in tiled], taken)
    for dim, extent in zip(dims, extents, strict=True):
        ledger.require(extent >= 0, "the size {} of the loop {} must not be negative", extent, dim)
    loops, offsets, sizes = [], [ZERO] * len(dims), list(extents)
    for at, name in zip(tiled, names, strict=True):
        why = "the tile size {} of the loop {} must be positive"
        hint = "use the constant 0 to leave a loop whole"
        ledger.require(tiles[at] >= 1, why, tiles[at], dims[at], hint=hint)
        offsets[at] = symbol(name)
        sizes[at] = minimum(tiles[at], extents[at] - offsets[at])
        loops.append(Loop(name, 0, extents[at], tiles[at]))
    try:
        inside = ledger.facts.assume(*(within([loop]) for loop in loops))
    except ContradictionError:
        inside, sizes = ledger.facts, [ZERO] * len(dims)  # no tile is ever run
    full = inside.simplify(all_of([offsets[at] + tiles[at] <= extents[at] for at in tiled]))
    starts, shape = tuple(offsets), tuple(map(inside.simplify, sizes))
    slices = tuple(_slice_of(each, starts, shape, inside) for each in indexing)
    return Tiling(tuple(loops), slices, starts, shape, full, inside, tuple(ledger.reasons))


def producer_tile(
    maps: Maps,
    loop_sizes: Iterable[ExprLike],
    offsets: Iterable[ExprLike],
    sizes: Iterable[ExprLike],
    *,
    facts: FactsLike = None,
) -> Tiling:
    """The box of a producer's iterations that gives one slice of its result, and what that reads.

    The last of the `maps` is the result's, and the slice has `sizes` elements from `offsets`. Each
    loop that is a subscript of the result is cut to the slice, and the others stay whole. The
    `Tiling` has no `loops` of its own. To fuse a chain, pass one of its `slices` on.

    >>> part = producer_tile("(h + p),p->h", ["n", 3], ["i * 2"], [2])
    >>> part.offsets, part.sizes, part.slices[0].sizes
    ((i * 2, 0), (2, 3), (4,))
    """
    extents = as_shape(loop_sizes, "loop_sizes")
    starts, counts = as_shape(offsets, "offsets"), as_shape(sizes, "sizes")
    ledger = Ledger("producer_tile", facts, (*extents, *starts, *counts))
    indexing = maps_of(ledger.op, maps, names_known(ledger.facts, *extents, *starts, *counts))
    result = indexing[-1]
    check_count(ledger.op, "loop_sizes", len(extents), len(result.dims), "loops")
    for name, given in (("offsets", starts), ("sizes", counts)):
        check_count(ledger.op, name, len(given), len(result.results), "dims of the result")
    loops = [at for at in result.dim_positions if at is not None]
    if len(set(loops)) < len(result.results):
        problem = f"each subscript of the result must be a loop of its own, but it has {result}"
        raise ShapeError(ledger.op, problem)
    require_divisors(indexing, ledger)
    origin, shape = [ZERO] * len(extents), list(extents)
    for loop, start, count in zip(loops, starts, counts, strict=True):
        why = "the {} elements from {} must lie within the size {}"
        is_inside = (start >= 0) & (count >= 0) & (start + count <= extents[loop])
        ledger.require(is_inside, why, count, start, extents[loop])
        origin[loop], shape[loop] = start, count
    box = tuple(origin), tuple(shape)
    slices = tuple(_slice_of(each, *box, ledger.facts) for each in indexing)
    return Tiling((), slices, *box, TRUE, ledger.facts, tuple(ledger.reasons))


def is_tiled(indexing: MapLike, tile_sizes: Iterable[ExprLike]) -> bool:
    """Whether the map `indexing` uses a loop whose entry of `tile_sizes` is not the constant 0.

    >>> is_tiled("(i, j) -> (j)", [8, 0])
    False
    """
    given, tiles = as_map(indexing), as_shape(tile_sizes, "tile_sizes")
    check_count("is_tiled", "tile_sizes", len(tiles), len(given.dims), "loops")
    moving = names_in(dim for dim, size in zip(given.dims, tiles, strict=True) if size != 0)
    return bool(moving & names_in(given.results))


def can_reuse_padding(
    data_shape: Iterable[ExprLike],
    padded_shape: Iterable[ExprLike],
    offsets: Iterable[ExprLike],
    sizes: Iterable[ExprLike],
    steps: Iterable[ExprLike],
    target_shape: Iterable[ExprLike],
    *,
    padding_intact: bool,
    facts: FactsLike = None,
) -> Condition:
    """When a padded tensor can stand for a slice of itself that is padded again to `target_shape`.

    `data_shape` was padded at the high end to `padded_shape`, and the slice has `offsets`, `sizes`
    and `steps`. `padding_intact` says that nothing has written to that padding, and that the new
    padding value is the same. The condition is simplified under the `facts`.

    >>> can_reuse_padding([5], [8], [0], ["n"], [1], [8], padding_intact=True)
    5 <= n <= 8
    """
    parts = [
        as_shape(each) for each in (data_shape, padded_shape, offsets, sizes, steps, target_shape)
    ]
    for each in parts:
        check_count("can_reuse_padding", "entries", len(each), len(parts[0]), "dims")
    clauses = []
    for data, padded, offset, size, step, target in zip(*parts, strict=True):
        in_place = ((size <= 0) | eq(offset, 0)) & ((size <= 1) | eq(step, 1))
        # A slice may take in some of the old padding, as that has the same value.
        clauses += [eq(padded, target), data <= size, size <= target, in_place]
    return as_facts(facts).simplify(all_of(clauses)) if padding_intact else FALSE
