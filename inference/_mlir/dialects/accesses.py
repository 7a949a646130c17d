"""The bounds of one element access."""

from __future__ import annotations

from collections.abc import Sequence

from affine import Condition, Expr
from affine._values.expr import FLOOR, lone_atom
from inference._mlir.reading.records import Value
from inference._mlir.walk import Site


def _below(index: Expr, end: Expr) -> Condition:
    """`0 <= index < end`. For a positive `d`, `0 <= x // d < n` is `0 <= x < n * d`, which is
    what a coalesced loop's own range says."""
    while (atom := lone_atom(index)) is not None and atom.kind == FLOOR and not atom.affine:
        index, end = atom.args[0], end * atom.args[1]
    return (index >= 0) & (index < end)


def touch(site: Site, container: Value, indices: Sequence[Expr], lanes: Sequence[int] = ()) -> None:
    """An access at `indices`, reaching `lanes` elements along the last dims."""
    shape = site.type(container).shape
    reach = [1] * (len(shape) - len(lanes)) + list(lanes)
    claims = []
    for dim, (index, count, size) in enumerate(zip(indices, reach, shape, strict=True)):
        span = index if count == 1 else f"{index} to {index + count - 1}"
        why = f"index {span} must lie within the size {size} of dim {dim}"
        claims.append((_below(index, size - count + 1), why))
    site.access(claims)


def flat_position(site: Site, container: Value, indices: Sequence[Expr]) -> int | None:
    """Where the element is among the tracked ones, if its place is constant."""
    shaped, position = site.shaped(container), 0
    for index, size in zip(map(site.simplify, indices), shaped.type.shape, strict=True):
        if (
            shaped.elements is None
            or index.atoms
            or size.atoms
            or not 0 <= index.const < size.const
        ):
            return None
        position = position * size.const + index.const
    return None if shaped.elements is None else position


def load(site: Site, container: Value, indices: Sequence[Expr]) -> Expr | None:
    touch(site, container, indices)
    elements = site.shaped(container).elements
    position = None if elements is None else flat_position(site, container, indices)
    return None if elements is None or position is None else elements[position]


def stored(
    site: Site, value: Value, container: Value, indices: Sequence[Expr]
) -> list[Expr | None] | None:
    """The tracked elements after the store."""
    touch(site, container, indices)
    elements = site.shaped(container).elements
    if elements is None:
        return None
    position, known = flat_position(site, container, indices), site.walk.known.get(value)
    if position is None:
        return [None] * len(elements)
    return [
        *elements[:position],
        known if isinstance(known, Expr) else None,
        *elements[position + 1 :],
    ]


def store_in_place(site: Site, value: Value, container: Value, indices: Sequence[Expr]) -> None:
    after, elements = stored(site, value, container, indices), site.shaped(container).elements
    if after is not None and elements is not None:
        elements[:] = after
