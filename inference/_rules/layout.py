"""Trades a memref's layout for the identity."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from affine import AffineMap, Condition, Expr, eq, find_tiles, is_injective, maximum
from affine._using.boxes import Box, in_box
from affine._using.facts import FactsLike, as_facts, implies
from affine._values.condition import all_of, any_of
from affine._values.expr import ExprLike, as_expr
from affine._values.maps import numbered_dims
from inference._rules.chain import Inferred, Source, Step, type_of
from inference._rules.coverage import everywhere, stays_within
from inference._rules.domain import require_divisors
from inference._rules.errors import ShapeError
from inference._rules.needs import any_empty
from inference._rules.types import MemRefType, Shape, Type, as_shape, layout_map, like

_MAX_PERMUTED_RANK = 3


def _memref(source: Type, op: str) -> MemRefType:
    if not isinstance(source, MemRefType):
        raise ShapeError(op, f"{source} has no layout", "pass a memref")
    return source


def _at(values: Iterable[tuple[str, int]]) -> str:
    text = ", ".join(f"{name} = {value}" for name, value in values)
    return f" (at {text})" if text else ""


def _require_nonnegative(box: Box, step: Step) -> None:
    for at, result in enumerate(box.map.results):
        if box.inside is None or implies(box.inside, result >= 0):
            continue
        witness, found = box.inside.prove(result >= 0).counterexample, ""
        if witness is not None:
            value = result.evaluate(witness)
            index = tuple(witness.pop(str(dim)) for dim in box.map.dims)
            found = f"; element {index} lands at {value}{_at(witness.items())}"
        condition, exact = stays_within(box, result, None)
        why = "layout result {} ({}) must not be negative{}"
        step.require(condition, why, at, result, found, hint="add an offset", exact=exact)


def _nested_strides(source: MemRefType) -> Condition | None:
    """Enough for distinct places: in some order, each stride passes all that the earlier reach."""
    if source.strides is None:
        return None
    rank = len(source.shape)
    orders = (
        list(itertools.permutations(range(rank)))
        if rank <= _MAX_PERMUTED_RANK
        else [tuple(reversed(range(rank)))]
    )
    options = []
    for order in orders:
        reach, clauses = as_expr(0), []
        for dim in order:
            size, stride = source.shape[dim], maximum(source.strides[dim], -source.strides[dim])
            clauses.append((size <= 1) | (stride > reach))
            reach += stride * (size - 1)
        options.append(all_of(clauses))
    return any_of([any_empty(source.shape), *options])


def _require_injective(source: MemRefType, box: Box, step: Step) -> None:
    found = is_injective(box.map, box.shape, facts=step.facts)
    if found.holds:
        return
    witness = ""
    if found.collision is not None:
        witness = f"; {found.collision[0]} and {found.collision[1]} do{_at(found.symbols)}"
    others, claim = box.apart()
    condition = everywhere(box, claim, others)
    exact = condition is not None
    if condition is None:
        condition = _nested_strides(source)
        exact = len(source.shape) == 1 or (len(source.shape) == 2 and 1 in (source.strides or ()))
    if condition is None:
        problem = f"it could not be proved that no two elements share a place{witness}"
        raise ShapeError(step.op, problem, "add facts about the symbols of the layout")
    why = "no two elements may share a place{}"
    step.require(
        condition,
        why,
        witness,
        hint="widen a stride, or keep the digits that tell them apart",
        exact=exact,
    )


def _extents(layout: AffineMap, shape: Shape, step: Step) -> list[Expr]:
    box = Box(layout, shape, step.facts)
    stand_ins: dict[Expr, Expr] = {}
    if box.inside is None:
        # An empty buffer takes the formulas of a general one, at its own sizes.
        general = numbered_dims(len(shape), box.taken)
        stand_ins = dict(zip(general, shape, strict=True))
        box = Box(layout, general, step.facts)
    tiles = {tile.inner: tile.size for tile in find_tiles(layout)}
    return [
        tiles[at] if at in tiles else maximum(0, (box.span(result)[1] + 1).substitute(stand_ins))
        for at, result in enumerate(box.map.results)
    ]


def normalize_memref(source: Source, *, facts: FactsLike = None) -> Inferred[Type]:
    """The identity-layout buffer that holds every element where the layout puts it.

    A tile's inner dim is always a whole tile; any other dim is just large enough.

    >>> normalize_memref("memref<{n}xf32, affine_map<(i) -> (i floordiv 4, i mod 4)>>")
    Inferred(memref<{n ceildiv 4}x4xf32>)
    """
    step = Step("normalize_memref", source, facts)
    memref = _memref(step.source, step.op)
    layout, shape = layout_map(memref), memref.shape
    require_divisors([layout], step)
    _require_nonnegative(Box(layout, shape, step.facts), step)
    _require_injective(memref, Box(layout, shape, step.facts), step)
    inverse = Box(layout, shape, step.facts).inverse()

    def is_element(index: Shape, place: Shape) -> Condition:
        lands_here = [eq(a, b) for a, b in zip(layout(*place), index, strict=True)]
        return all_of([*in_box(place, shape), *lands_here])

    result = like(memref, _extents(layout, shape, step))
    return step.result(result, inverse and (lambda index: inverse(*index)), is_element)


def normalize_access(
    source: Source, indices: Iterable[ExprLike], *, facts: FactsLike = None
) -> Shape:
    """The indices into the result of `normalize_memref` that replace `indices` into `source`.

    >>> normalize_access("memref<8xf32, affine_map<(i) -> (i floordiv 4, i mod 4)>>", ["k * 4 + 1"])
    (k, 1)
    """
    layout = layout_map(_memref(type_of(source), "normalize_access"))
    return tuple(map(as_facts(facts).simplify, layout(*as_shape(indices, "indices"))))
