"""Conditions on sizes under which something holds at every index of a box."""

from __future__ import annotations

from affine import Condition, Expr, maximum, minimum
from affine._using.boxes import Box, in_box
from affine._using.projection import for_all
from affine._values.condition import TRUE, all_of, any_of
from affine._values.polynomial import cofactor
from inference._rules.needs import any_empty
from inference._rules.types import Shape, names_in


def linear_span(e: Expr, dims: Shape, shape: Shape) -> tuple[Expr, Expr] | None:
    """The least and greatest value over a box that is not empty, if `e` is linear in its dims."""
    moves = []
    bound = names_in(dims)
    for dim, size in zip(dims, shape, strict=True):
        slope, e = cofactor(e, dim.atoms[0])
        if slope.variables & bound:
            return None
        moves.append((slope, size - 1))
    if e.variables & bound:
        return None
    low = high = e
    for slope, last in moves:
        low, high = low + minimum(slope, 0) * last, high + maximum(slope, 0) * last
    return low, high


def everywhere(box: Box, claim: Condition, also: Shape = ()) -> Condition | None:
    """When `claim` holds at every index of the box and every value of `also`, if isl can say."""
    outside = [~c for c in in_box(box.map.dims, box.shape)]
    return for_all(names_in(box.map.dims + also), any_of([*outside, claim]))


def stays_within(box: Box, e: Expr, size: Expr | None) -> tuple[Condition, bool]:
    """When `0 <= e < size` all over the box, and whether that condition is exact."""
    span = linear_span(e, box.map.dims, tuple(box.shape))
    exact = span is not None
    if span is None:
        if box.inside is None:
            return TRUE, True
        if any(extent.atoms for extent in box.shape) or box.map.symbols:
            found = everywhere(box, all_of([e >= 0, TRUE if size is None else e < size]))
            if found is not None:
                return found, True
        span = box.span(e)
        exact = not names_in([*span, *box.shape])
    inside = all_of([span[0] >= 0, TRUE if size is None else span[1] < size])
    return any_of([any_empty(box.shape), inside]), exact
