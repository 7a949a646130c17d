"""Draws a two-dimensional layout, pack or tiling as SVG."""

from __future__ import annotations

import colorsys
import itertools
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import SupportsIndex

from affine import AffineError, Expr, LimitError, find_tiles
from affine._values.expr import ONE, as_int
from inference._rules.chain import Inferred, Source
from inference._rules.errors import ShapeError
from inference._rules.layout import normalize_memref
from inference._rules.tiling import Tiling
from inference._rules.type_parser import as_type
from inference._rules.types import MemRefType, Type, dot, layout_map, names_in, row_major

MAX_CELLS = 16_384
_CELL, _MARGIN, _HEADER = 30, 26, 46
_Index = tuple[int, ...]


@dataclass(frozen=True)
class Picture:
    """An SVG image. Jupyter shows it by itself."""

    svg: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file."""
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Picture: {len(self.svg):,} characters of SVG>"


@dataclass(frozen=True)
class _Cell:
    label: int
    tile: _Index
    is_padding: bool = False


def _box(sizes: list[int]) -> list[_Index]:
    if min(sizes, default=0) < 0:
        raise ShapeError("draw", f"a size is negative at these values: {sizes}")
    if max([math.prod(sizes), *sizes]) > MAX_CELLS:
        raise LimitError(f"a picture holds at most {MAX_CELLS:,} cells; choose smaller sizes")
    return list(itertools.product(*map(range, sizes)))


def _two_dims(rank: int) -> None:
    if rank not in (1, 2):
        raise ShapeError(
            "draw", f"only one or two dims can be drawn, not {rank}", "draw a slice of it"
        )


def _of_chain(
    chain: Inferred[Type], number: Callable[[Expr], int], at: dict[str, int]
) -> dict[_Index, _Cell]:
    """The first source's grid, each cell labelled with its place in the result."""
    _two_dims(len(chain.source.shape))
    index_map, result = chain.source_index, chain.type
    if index_map is None:
        raise ShapeError("draw", "this result has no source_index")
    for reason in chain.reasons:
        if not reason.condition.evaluate(at):
            raise ShapeError("draw", f"these sizes break `{reason.condition}`: {reason.why}")
    strides = (
        result.strides
        if isinstance(result, MemRefType) and result.strides
        else row_major(result.shape)
    )
    offset = (
        number(result.offset) if isinstance(result, MemRefType) and result.offset is not None else 0
    )
    steps, tiled = list(map(number, strides)), max(len(result.shape) - len(chain.source.shape), 0)
    cells: dict[_Index, _Cell] = {}
    for index in _box(list(map(number, result.shape))):
        point = at | dict(zip(map(str, index_map.dims), index, strict=True))
        place = tuple(e.evaluate(point) for e in index_map.results)
        address = offset + sum(i * step for i, step in zip(index, steps, strict=True))
        cell = _Cell(
            address,
            index[: len(index) - tiled] if tiled else (),
            not chain.has_source.evaluate(point),
        )
        if min(place) >= 0 and (place not in cells or cells[place].is_padding):
            cells[place] = cell
    return cells


def _of_layout(
    memref: MemRefType, number: Callable[[Expr], int], at: dict[str, int]
) -> dict[_Index, _Cell]:
    _two_dims(len(memref.shape))
    layout, shape = layout_map(memref), list(map(number, memref.shape))
    tiles = find_tiles(layout)
    outer = sorted({tile.outer for tile in tiles} - {tile.inner for tile in tiles})
    padded = list(shape)
    for tile in tiles:
        if tile.source in layout.dims:
            dim, size = layout.dims.index(tile.source), number(tile.size)
            padded[dim] += -padded[dim] % max(size, 1)
    buffer = normalize_memref(memref).type.shape if len(layout.results) > 1 else (ONE,)
    address = dot(layout.results, row_major(buffer))
    cells = {}
    for index in _box(padded):
        point = at | dict(zip(map(str, layout.dims), index, strict=True))
        tile_index = tuple(layout.results[result].evaluate(point) for result in outer)
        cells[index] = _Cell(
            address.evaluate(point),
            tile_index,
            any(i >= n for i, n in zip(index, shape, strict=True)),
        )
    return cells


def _of_tiling(
    tiling: Tiling, number: Callable[[Expr], int], at: dict[str, int]
) -> dict[_Index, _Cell]:
    """The loops' grid, each cell labelled with its turn; what a partial tile lacks is padding."""
    _two_dims(len(tiling.sizes))
    loops = {loop.var: loop for loop in tiling.loops}
    steps = [
        number(loops[o].step if o in loops else size)
        for o, size in zip(tiling.offsets, tiling.sizes, strict=True)
    ]
    ends = [
        number(loops[o].upper) if o in loops else step
        for o, step in zip(tiling.offsets, steps, strict=True)
    ]
    if min(steps) < 1:
        raise ShapeError("draw", "a tile size or a loop size is not positive at these sizes")
    cells, turn = {}, 0
    for index in _box([-(-end // step) for end, step in zip(ends, steps, strict=True)] + steps):
        tile, within = index[: len(steps)], index[len(steps) :]
        place = tuple(t * step + j for t, step, j in zip(tile, steps, within, strict=True))
        beyond = any(i >= end for i, end in zip(place, ends, strict=True))
        cells[place] = _Cell(-1 if beyond else turn, tile, beyond)
        turn += not beyond
    return cells


def _colour(rank: int) -> str:
    # Steps of the golden angle keep neighbouring tiles far apart in hue.
    red, green, blue = colorsys.hls_to_rgb((0.58 + rank * 0.381966) % 1, 0.83, 0.62)
    return f"#{round(red * 255):02x}{round(green * 255):02x}{round(blue * 255):02x}"


def _text(x: float, y: float, content: object, style: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in str(content))
    return f'<text x="{x:g}" y="{y:g}" {style}>{escape(printable)}</text>'


def _render(cells: dict[_Index, _Cell], title: str, caption: str) -> str:
    grid = {(0, *place)[-2:]: cell for place, cell in cells.items()}
    rows, columns = (max((place[axis] + 1 for place in grid), default=0) for axis in (0, 1))
    _box([rows, columns])
    side = max(_CELL, 8 + 7 * max((len(str(cell.label)) for cell in grid.values()), default=0))
    ranks = {tile: rank for rank, tile in enumerate(sorted({cell.tile for cell in grid.values()}))}
    left, top = _MARGIN + 8, _HEADER + 18
    width = max(
        left + columns * side + 12, 16 + round(7.9 * len(title)), 16 + round(6.7 * len(caption))
    )
    height = top + rows * side + 12
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="monospace" font-size="11">',
        '<defs><pattern id="padding" width="6" height="6" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">'
        '<rect width="6" height="6" fill="#fff" fill-opacity="0.6"/><rect width="1" height="6" fill="#999"/></pattern></defs>',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        _text(8, 18, title, 'font-size="13" font-weight="bold" fill="#222"'),
        _text(8, 36, caption, 'fill="#555"'),
    ]
    parts += [
        _text(left + (j + 0.5) * side, top - 5, j, 'text-anchor="middle" fill="#777"')
        for j in range(columns)
    ]
    parts += [
        _text(left - 6, top + (i + 0.5) * side + 4, i, 'text-anchor="end" fill="#777"')
        for i in range(rows)
    ]
    borders = []
    for (i, j), cell in sorted(grid.items()):
        x, y = left + j * side, top + i * side
        square = f'x="{x}" y="{y}" width="{side}" height="{side}"'
        parts.append(f'<rect {square} fill="{_colour(ranks[cell.tile])}" stroke="#fff"/>')
        if cell.is_padding:
            parts.append(f'<rect class="padding" {square} fill="url(#padding)"/>')
        if cell.label >= 0 or not cell.is_padding:
            parts.append(
                _text(
                    x + side / 2,
                    y + side / 2 + 4,
                    cell.label,
                    f'text-anchor="middle" fill="{"#666" if cell.is_padding else "#111"}"',
                )
            )
        edges = {
            (i - 1, j): f"M{x} {y}h",
            (i + 1, j): f"M{x} {y + side}h",
            (i, j - 1): f"M{x} {y}v",
            (i, j + 1): f"M{x + side} {y}v",
        }
        borders += [
            f"{edge}{side}"
            for other, edge in edges.items()
            if other not in grid or (other > (i, j) and grid[other].tile != cell.tile)
        ]
    parts.append(
        f'<path d="{"".join(borders)}" fill="none" stroke="#333" stroke-width="1.5"/></svg>\n'
    )
    return "\n".join(parts)


def draw(subject: Source | Tiling, at: Mapping[str, SupportsIndex] | None = None) -> Picture:
    """A picture of a type's layout, of the result of a rule such as `pack`, or of a tiling.

    `at` gives each symbol a value. Cells are coloured by tile and labelled with their place in
    memory (for a tiling, their turn), and padding is hatched.
    """
    values = {str(name): as_int(value) for name, value in (at or {}).items()}

    def number(e: Expr) -> int:
        if missing := sorted(names_in([e]) - values.keys()):
            raise AffineError(
                f"draw needs a value for {', '.join(f'`{name}`' for name in missing)}"
            )
        return e.evaluate(values)

    meaning = "place in memory"
    if isinstance(subject, Tiling):
        title, cells, meaning = (
            ", ".join(map(str, subject.loops)),
            _of_tiling(subject, number, values),
            "order of visit",
        )
    elif isinstance(subject, Inferred):
        title, cells = f"{subject.source} -> {subject.type}", _of_chain(subject, number, values)
    else:
        given = as_type(subject)
        memref = given if isinstance(given, MemRefType) else MemRefType(given.shape, given.element)
        title, cells = str(given), _of_layout(memref, number, values)
    notes = [
        ", ".join(f"{name} = {value}" for name, value in values.items()),
        f"numbers: {meaning}",
    ]
    notes += ["hatched: padding"] * any(cell.is_padding for cell in cells.values())
    return Picture(_render(cells, title, "; ".join(note for note in notes if note)))
