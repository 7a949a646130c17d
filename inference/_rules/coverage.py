"""Conditions on sizes under which something holds at every index of a box."""

from __future__ import annotations

from affine import TRUE, Box, Condition, Expr, all_of, any_of, maximum, total
from affine.view import linear_parts
from inference._rules.needs import any_empty
from inference._rules.spaces import Space
from inference._types.formulas import numbered_dims
from inference._types.types import names_in


def _never_negative(box: Box, e: Expr, low: Expr) -> Condition:
    """`low >= 0`. For a sum that starts at 0 this is said slope by slope, which reads better."""
    parts = linear_parts(e, box.map.dims)
    if parts is None or parts[1] != 0:
        return low >= 0
    moves = zip(parts[0], box.shape, strict=True)
    return all_of([(size <= 1) | (slope >= 0) for slope, size in moves])


def stays_within(box: Box, e: Expr, size: Expr | None) -> tuple[Condition, bool]:
    """When `0 <= e < size` all over the box, and whether that condition is exact."""
    space = Space.of_box(box)
    span, exact = space.linear_span(e), True
    if span is None:
        if box.inside is None:
            return TRUE, True
        is_symbolic = bool(names_in(box.shape) or box.map.symbols)
        if is_symbolic:
            found = space.for_all(all_of([e >= 0, TRUE if size is None else e < size]))
            if found is not None:
                return found, True
        span = box.span(e)
        exact = not is_symbolic or all(space.reaches(e, end) for end in span)
    fits = TRUE if size is None else span[1] + 1 <= size
    inside = all_of([_never_negative(box, e, span[0]), fits])
    return any_of([any_empty(box.shape), inside]), exact


def rises(box: Box, slope: Expr, size: Expr) -> bool:
    """Whether a slope is proved not negative wherever its dim has two elements."""
    return box.inside is not None and box.inside.implies((size <= 1) | (slope >= 0))


def _greatest(box: Box, e: Expr) -> Expr:
    parts = linear_parts(e, box.map.dims)
    if parts is None:
        return box.span(e)[1]
    slopes, start = parts
    return start + total(
        (slope if rises(box, slope, size) else maximum(slope, 0)) * (size - 1)
        for slope, size in zip(slopes, box.shape, strict=True)
    )


def extent(box: Box, e: Expr) -> Expr:
    """The least size that holds every value of `e`. An empty box takes a general one's formula."""
    if box.inside is not None:
        return maximum(0, _greatest(box, e) + 1)
    sizes = numbered_dims(len(box.shape), box.taken)
    general = _greatest(Box(box.map, sizes, box.facts), e) + 1
    return maximum(0, general.substitute(dict(zip(sizes, box.shape, strict=True))))
