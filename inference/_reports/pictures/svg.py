"""Paints a grid of labelled cells as SVG."""

from __future__ import annotations

import colorsys
import math
from collections.abc import Sequence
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
DASHES = {"flow": ("solid", "none"), "anti": ("dashed", "5 3"), "output": ("dotted", "1.5 2.5")}
_INKS = {False: "#1f3a5f", True: "#d11a1a"}
_ROOMY_CELL, _CLEARANCE = 46, 11  # an arrow ends clear of the number in a cell


@dataclass(frozen=True)
class Square:
    label: int
    tile: Index
    is_padding: bool = False


@dataclass(frozen=True)
class Arrow:
    source: Index
    target: Index
    kind: str  # a key of `DASHES`
    is_broken: bool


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


def _arrow(arrow: Arrow, start: complex, end: complex, side: int) -> str:
    """One that passes over other cells bends, so as not to hide those between them."""
    is_far = abs(end - start) > 1.5 * side
    bend = (start + end) / 2 + (end - start) * 1j * (0.18 if is_far else 0)
    leaving, arriving = ((x - y) / abs(x - y) for x, y in ((bend, start), (end, bend)))
    start, tip = start + leaving * _CLEARANCE, end - arriving * _CLEARANCE
    end = tip - arriving * 6

    def spelled(*points: complex) -> str:
        return " ".join(f"{p.real:.1f} {p.imag:.1f}" for p in points)

    ink, head = _INKS[arrow.is_broken], spelled(tip, end + arriving * 3j, end - arriving * 3j)
    return (
        f'<g class="{arrow.kind}{" broken" * arrow.is_broken}">'
        f'<path d="M{spelled(start)}Q{spelled(bend, end)}" fill="none" stroke="{ink}" '
        f'stroke-width="1.3" stroke-dasharray="{DASHES[arrow.kind][1]}"/>'
        f'<path d="M{head}z" fill="{ink}"/></g>'
    )


def render(
    cells: dict[Index, Square],
    title: str,
    caption: str,
    arrows: Sequence[Arrow] = (),
    origin: Index = (0, 0),
) -> str:
    """`origin` is the place of the top left corner."""

    def on_grid(place: Index) -> Index:
        return tuple(at - first for at, first in zip((0, *place)[-2:], origin, strict=True))

    grid = {on_grid(place): cell for place, cell in cells.items()}
    rows, columns = (max((place[axis] + 1 for place in grid), default=0) for axis in (0, 1))
    check_size([rows, columns])
    labels = [*(cell.label for cell in grid.values()), origin[1], origin[1] + columns]
    side = max(_ROOMY_CELL if arrows else _CELL, 8 + 7 * max(len(str(each)) for each in labels))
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
        _text(left + (j + 0.5) * side, top - 5, origin[1] + j, 'text-anchor="middle" fill="#777"')
        for j in range(columns)
    ]
    parts += [
        _text(left - 6, top + (i + 0.5) * side + 4, origin[0] + i, 'text-anchor="end" fill="#777"')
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
            style = f'text-anchor="middle" fill="{"#666" if cell.is_padding else "#111"}"'
            parts.append(_text(x + side / 2, y + side / 2 + 4, cell.label, style))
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
    parts.append(f'<path d="{"".join(borders)}" fill="none" stroke="#333" stroke-width="1.5"/>')
    for arrow in sorted(arrows, key=lambda each: each.is_broken):
        start, end = (
            complex(left + (j + 0.5) * side, top + (i + 0.5) * side)
            for i, j in map(on_grid, (arrow.source, arrow.target))
        )
        parts.append(_arrow(arrow, start, end, side))
    return "\n".join(parts) + "</svg>\n"
