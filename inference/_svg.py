"""Paints a grid of labelled cells as SVG."""

from __future__ import annotations

import colorsys
import math
from dataclasses import dataclass
from html import escape

from affine import LimitError

MAX_CELLS = 16_384
_CELL, _MARGIN, _HEADER = 30, 26, 46
_HATCHING = (
    '<defs><pattern id="padding" width="6" height="6" patternUnits="userSpaceOnUse" '
    'patternTransform="rotate(45)"><rect width="6" height="6" fill="#fff" fill-opacity="0.6"/>'
    '<rect width="1" height="6" fill="#999"/></pattern></defs>'
)
Index = tuple[int, ...]


@dataclass(frozen=True)
class Cell:
    label: int
    tile: Index
    is_padding: bool = False


def check_size(sizes: list[int]) -> None:
    if max([math.prod(sizes), *sizes]) > MAX_CELLS:
        raise LimitError(f"a picture holds at most {MAX_CELLS:,} cells; choose smaller sizes")


def _colour(rank: int) -> str:
    # Steps of the golden angle keep neighbouring tiles far apart in hue.
    red, green, blue = colorsys.hls_to_rgb((0.58 + rank * 0.381966) % 1, 0.83, 0.62)
    return f"#{round(red * 255):02x}{round(green * 255):02x}{round(blue * 255):02x}"


def _text(x: float, y: float, content: object, style: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in str(content))
    return f'<text x="{x:g}" y="{y:g}" {style}>{escape(printable)}</text>'


def render(cells: dict[Index, Cell], title: str, caption: str) -> str:
    grid = {(0, *place)[-2:]: cell for place, cell in cells.items()}
    rows, columns = (max((place[axis] + 1 for place in grid), default=0) for axis in (0, 1))
    check_size([rows, columns])
    side = max(_CELL, 8 + 7 * max((len(str(cell.label)) for cell in grid.values()), default=0))
    ranks = {tile: rank for rank, tile in enumerate(sorted({cell.tile for cell in grid.values()}))}
    left, top = _MARGIN + 8, _HEADER + 18
    width = max(
        left + columns * side + 12, 16 + round(7.9 * len(title)), 16 + round(6.7 * len(caption))
    )
    height = top + rows * side + 12
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="monospace" font-size="11">',
        _HATCHING,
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
