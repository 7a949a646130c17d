"""The loops and slices of one tiled operation, as formulas over values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from affine import Expr, Facts, as_expr, eq, maximum, minimum
from affine.view import linear_parts
from inference._chains.tiling import Tiling, producer_tile, tile
from inference._rewriting.editing.type_text import sizes_of
from inference._rewriting.editing.values import Ssa
from inference._rewriting.emitting.emitter import Emitter
from inference._rewriting.emitting.slicing import size_of
from inference._rewriting.passes.structured import Structured
from inference._types.formulas import ZERO


@dataclass(frozen=True)
class TileWindow:
    """What one tile takes of one dim of an operand."""

    offset: Expr
    size: Expr
    subscript: Expr  # within the slice, from the position in the tile
    is_whole: bool = False


@dataclass(frozen=True)
class Plan:
    ends: dict[int, Expr]  # of the tiled loops
    origins: dict[int, Ssa]
    tiling: Tiling
    windows: list[list[TileWindow]]  # per operand and dim
    guards: list[Expr]  # the sizes of whole loops that must not be 0 for the slices to be valid


def _loop_sizes(emitter: Emitter, structured: Structured) -> list[Expr] | None:
    operands, sizes = emitter.editor.operands(structured.op), []
    for loop in range(len(structured.maps[0].dims)):
        places = [
            (value, dim)
            for value, indexing in zip(operands, structured.maps, strict=True)
            for dim, position in enumerate(indexing.dim_positions)
            if position == loop
        ]
        if not places:
            return None
        static = [
            n for value, dim in places if (n := (sizes_of(value.type) or ())[dim]) is not None
        ]
        sizes.append(as_expr(static[0]) if static else size_of(emitter, *places[0]))
    return sizes


def _rising(subscript: Expr, dims: Sequence[Expr], tiling: Tiling) -> TileWindow | None:
    """A sum with no negative weight keeps its form, as a named operation needs."""
    parts = linear_parts(subscript, dims)
    if parts is None or any(weight.constant is None or weight.constant < 0 for weight in parts[0]):
        return None
    kept = subscript - parts[1]
    offset = subscript.substitute(dict(zip(dims, tiling.offsets, strict=True)))
    size = kept.substitute({dim: n - 1 for dim, n in zip(dims, tiling.sizes, strict=True)}) + 1
    return TileWindow(offset, size, kept, is_whole=subscript in dims and offset == 0)


def _windows(emitter: Emitter, structured: Structured, tiling: Tiling, at: int) -> list[TileWindow]:
    indexing, found = structured.maps[at], tiling.slices[at]
    value, windows = emitter.editor.operands(structured.op)[at], []
    for dim, subscript in enumerate(indexing.results):
        window = _rising(subscript, indexing.dims, tiling)
        if window is None:
            offset, size = found.offsets[dim], found.sizes[dim]
            inner = found.index_map(*indexing.dims)[dim]
            if linear_parts(subscript, indexing.dims) is None:
                # The range of a remainder may be wider than its values, and so than the operand.
                start = tiling.facts.simplify(maximum(offset, 0))
                end = minimum(offset + size, size_of(emitter, value, dim))
                if not _is_exact(subscript, indexing.dims, tiling, offset, size):
                    offset, size, inner = start, end - start, inner + offset - start
            window = TileWindow(offset, size, inner)
        windows.append(window)
    return windows


def _is_exact(
    subscript: Expr, dims: Sequence[Expr], tiling: Tiling, offset: Expr, size: Expr
) -> bool:
    """Whether the tile's first and last corners reach the two ends of the window."""
    first = subscript.substitute(dict(zip(dims, tiling.offsets, strict=True)))
    corner = (start + n - 1 for start, n in zip(tiling.offsets, tiling.sizes, strict=True))
    last = subscript.substitute(dict(zip(dims, corner, strict=True)))
    ends = (offset, offset + size - 1)
    return all(any(tiling.facts.implies(eq(end, e)) for e in (first, last)) for end in ends)


def plan_tiles(emitter: Emitter, structured: Structured, tile_sizes: Sequence[int]) -> Plan | str:
    """Or why there is none."""
    sizes, editor = _loop_sizes(emitter, structured), emitter.editor
    if sizes is None or any(each.symbols for each in structured.maps):
        return "its operands do not give the size of each loop"
    if any(size == ZERO for size in sizes):
        return "one of its loops is empty"
    origins = {at: editor.new("index", f"%d{at}") for at, size in enumerate(tile_sizes) if size}
    has_windows = any(None in each.dim_positions for each in structured.maps)
    known = [size >= int(has_windows) for size in sizes]
    for at in origins:
        if emitter.body.holds(structured.op, eq(emitter.meaning(sizes[at]) % tile_sizes[at], 0)):
            known.append(eq(sizes[at] % tile_sizes[at], 0))
    variables = [origin.variable for origin in origins.values()]
    tiling = tile(structured.maps, sizes, tile_sizes, origins=variables, facts=Facts(*known))
    windows = [_windows(emitter, structured, tiling, at) for at in range(len(structured.maps))]
    whole = [size for at, size in enumerate(sizes) if at not in origins and has_windows]
    guards = [size for size in dict.fromkeys(whole) if not emitter.is_nonnegative(size - 1)]
    return Plan({at: sizes[at] for at in origins}, origins, tiling, windows, guards)


def _within_operand(window: TileWindow, whole: Expr) -> TileWindow:
    """The window of a tile without iterations may lie anywhere, and must be cut to its operand."""
    offset = minimum(maximum(window.offset, 0), whole)
    return replace(window, offset=offset, size=maximum(minimum(window.size, whole - offset), 0))


def plan_part(
    emitter: Emitter, structured: Structured, offsets: Sequence[Expr], sizes: Sequence[Expr]
) -> Plan:
    """For the part of the operation that gives one slice of its result. It has no loops."""
    extents, operands = _loop_sizes(emitter, structured), emitter.editor.operands(structured.op)
    assert extents is not None
    cut = dict(zip(structured.maps[-1].dim_positions, sizes, strict=True))
    counts = [cut.get(loop, extent) for loop, extent in enumerate(extents)]
    is_filled = all(emitter.is_nonnegative(count - 1) for count in counts)
    known = Facts(*(e >= 0 for e in offsets), *(n >= 1 for n in counts if n.constant is None))
    tiling, windows = producer_tile(structured.maps, extents, offsets, sizes, facts=known), []
    for at, indexing in enumerate(structured.maps):
        windows.append(found := _windows(emitter, structured, tiling, at))
        for dim, (window, loop) in enumerate(zip(found, indexing.dim_positions, strict=True)):
            if loop is None and not is_filled:
                window = _within_operand(window, size_of(emitter, operands[at], dim))
            found[dim] = replace(window, is_whole=loop is not None and loop not in cut)
    origins = {at: emitter.affine(e) for at, e in enumerate(tiling.offsets) if e != 0}
    return Plan({}, origins, tiling, windows, [])
