"""Works out the cells of a two-dimensional layout, pack or tiling, to be drawn."""

from __future__ import annotations

import itertools
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import SupportsIndex

from affine import AffineError, Expr, Loop, MapLike, as_map, find_tiles
from inference._chains.chain import Inferred, Source
from inference._chains.layout import normalize_memref
from inference._chains.tiling import Tiling
from inference._files import write_whole
from inference._reports.pictures.nests import Accesses, of_nest
from inference._reports.pictures.svg import DASHES, Index, Square, check_size, render
from inference._reports.rendering import values_text
from inference._types.errors import ShapeError
from inference._types.formulas import ONE
from inference._types.parser import as_type
from inference._types.types import MemRefType, Type, dot, layout_map, names_in, row_major


@dataclass(frozen=True)
class Picture:
    """An SVG image. Jupyter shows it by itself."""

    svg: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file. If that fails, the file keeps its old contents."""
        write_whole(Path(path), self.svg.encode())

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Picture: {len(self.svg):,} characters of SVG>"


def _box(sizes: list[int]) -> list[Index]:
    if min(sizes, default=0) < 0:
        raise ShapeError("draw", f"a size is negative at these values: {sizes}")
    check_size(sizes)
    return list(itertools.product(*map(range, sizes)))


def _two_dims(rank: int) -> None:
    if rank not in (1, 2):
        raise ShapeError(
            "draw", f"only one or two dims can be drawn, not {rank}", "draw a slice of it"
        )


def _in_memory(given: Type) -> MemRefType:
    return given if isinstance(given, MemRefType) else MemRefType(given.shape, given.element)


def _of_chain(
    chain: Inferred[Type], number: Callable[[Expr], int], at: dict[str, int]
) -> dict[Index, Square]:
    """The first source's grid, each cell labelled with its place in the result."""
    _two_dims(len(chain.source.shape))
    index_map, result = chain.source_index, _in_memory(chain.type)
    if index_map is None:
        raise ShapeError("draw", "this result has no source_index")
    for reason in chain.reasons:
        if not reason.condition.evaluate(at):
            raise ShapeError("draw", f"these sizes break `{reason.condition}`: {reason.why}")
    strides, offset = result.strides or row_major(result.shape), result.offset
    start = 0 if offset is None else number(offset)
    steps, tiled = list(map(number, strides)), max(len(result.shape) - len(chain.source.shape), 0)
    cells: dict[Index, Square] = {}
    for index in _box(list(map(number, result.shape))):
        point = at | dict(zip(map(str, index_map.dims), index, strict=True))
        place = tuple(e.evaluate(point) for e in index_map.results)
        address = start + sum(i * step for i, step in zip(index, steps, strict=True))
        tile = index[: len(index) - tiled] if tiled else ()
        cell = Square(address, tile, not chain.has_source.evaluate(point))
        if min(place) >= 0 and (place not in cells or cells[place].is_padding):
            cells[place] = cell
    return cells


def _of_layout(
    memref: MemRefType, number: Callable[[Expr], int], at: dict[str, int]
) -> dict[Index, Square]:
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
        is_padding = any(i >= n for i, n in zip(index, shape, strict=True))
        cells[index] = Square(address.evaluate(point), tile_index, is_padding)
    return cells


def _of_tiling(
    tiling: Tiling, number: Callable[[Expr], int], at: dict[str, int]
) -> dict[Index, Square]:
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
        cells[place] = Square(-1 if beyond else turn, tile, beyond)
        turn += not beyond
    return cells


def _nest_picture(
    loops: Sequence[Loop], at: dict[str, int], order: MapLike | None, *accesses: Accesses
) -> Picture:
    given = None if order is None else as_map(order)
    cells, arrows = of_nest(loops, at, given, *accesses)
    title = ", ".join(map(str, loops))
    if given is not None:
        title += f", by ({', '.join(map(str, given(*(loop.var for loop in loops))))})"
    kinds = {arrow.kind for arrow in arrows}
    notes = [values_text(at.items()), "numbers: order of visit"]
    notes += [f"{look}: {kind}" for kind, (look, _) in DASHES.items() if kind in kinds]
    notes += ["red: broken"] * any(arrow.is_broken for arrow in arrows)
    origin = tuple(min(((0, *place)[axis] for place in cells), default=0) for axis in (-2, -1))
    return Picture(render(cells, title, "; ".join(filter(None, notes)), arrows, origin))


def draw(
    subject: Source | Tiling | Sequence[Loop],
    at: Mapping[str, SupportsIndex] | None = None,
    *,
    order: MapLike | None = None,
    writes: Accesses = (),
    reads: Accesses = (),
) -> Picture:
    """A picture of a type's layout, the result of a rule such as `pack`, a tiling, or a nest.

    `at` gives each symbol a value. Cells are coloured by tile and labelled with their place in
    memory (for a tiling or a nest, their turn), and padding is hatched.

    A nest is a list of one or two `Loop`s. `order`, `writes` and `reads` are as `keeps_dependences`
    takes them. Each direct dependence is an arrow, which is red if the order breaks it.

    >>> nest = [Loop("i", 1, "n"), Loop("j", 0, "n")]
    >>> draw(nest, {"n": 4}, writes=[["i", "j"]], reads=[["i - 1", "j"]]).svg.count('"flow"')
    8
    """
    values = {str(name): operator.index(value) for name, value in (at or {}).items()}
    if isinstance(subject, Sequence) and not isinstance(subject, str):
        if not all(isinstance(loop, Loop) for loop in subject):
            raise TypeError("a nest must be a list of `Loop`s")
        return _nest_picture(subject, values, order, writes, reads)
    if order is not None or writes or reads:
        raise AffineError("only a loop nest is drawn with an order, writes or reads")

    def number(e: Expr) -> int:
        if missing := sorted(names_in([e]) - values.keys()):
            raise AffineError(
                f"draw needs a value for {', '.join(f'`{name}`' for name in missing)}"
            )
        return e.evaluate(values)

    meaning = "place in memory"
    if isinstance(subject, Tiling):
        title, meaning = ", ".join(map(str, subject.loops)), "order of visit"
        cells = _of_tiling(subject, number, values)
    elif isinstance(subject, Inferred):
        title, cells = f"{subject.source} -> {subject.type}", _of_chain(subject, number, values)
    else:
        given = as_type(subject)
        title, cells = str(given), _of_layout(_in_memory(given), number, values)
    notes = [values_text(values.items()), f"numbers: {meaning}"]
    notes += ["hatched: padding"] * any(cell.is_padding for cell in cells.values())
    return Picture(render(cells, title, "; ".join(note for note in notes if note)))
