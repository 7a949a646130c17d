"""The least and the greatest element of an integer tensor, whatever the form of its contents.

Some limits on sizes show only there, as when a range of positions indexes a table. For the formula
`i * keep[i]`, with `0 <= i < n` and flags `keep` from the inputs, the flag counts as one more loop,
from 0 to 1. The bounds are then 0 and `n - 1`, though no element need reach the second.
"""

from __future__ import annotations

from affine import AffineError, Condition, Expr, Loop, as_expr, maximum, minimum, select, symbol
from inference._rules.spaces import Space
from inference._types.types import Shape
from inference._values.contents import UNBOUNDED, Extremes, Formula, is_far
from inference._values.evaluator import Evaluator
from inference._values.known import Shaped
from inference._values.tensors import element_at, listed_extremes

_ANY = as_expr(-(1 << 63)), as_expr((1 << 63) - 1)


def extremes_of(site: Evaluator, tensor: Shaped) -> Extremes | None:
    contents = tensor.contents
    if not isinstance(contents, Formula):
        return listed_extremes(contents)
    if contents.is_onto:
        return _of_parts(site, contents)
    found = site.each_index(
        tensor.type.shape, lambda there, at: _of_formula(site, there, tensor, at)
    )
    return found or _of_parts(site, contents)


def sums_of(site: Evaluator, tensor: Shaped, fewest: Expr, most: Expr) -> Extremes | None:
    """Bounds on sums of so many of its elements, where none is negative."""
    ends = extremes_of(site, tensor)
    if ends is None and tensor.type.element == "i1":
        ends = Extremes(as_expr(0), as_expr(1))
    if ends is None or not site.holds(ends.least >= 0):
        return None
    greatest = (
        ends.greatest if is_far(ends.greatest) and not ends.is_reached else ends.greatest * most
    )
    return Extremes(ends.least * fewest, greatest, ends.least == ends.greatest)


def _of_parts(site: Evaluator, contents: Formula) -> Extremes | None:
    parts = [Shaped(*part) for part in contents.parts]
    found = [ends for part in parts if (ends := extremes_of(site, part)) is not None]
    if not parts or len(found) < len(parts):
        return None
    least, greatest = minimum(*(e.least for e in found)), maximum(*(e.greatest for e in found))
    sizes = [size for part in parts for size in part.type.shape] if len(parts) > 1 else []
    is_whole = contents.is_onto and all(site.holds(size >= 1) for size in sizes)
    is_reached = least == greatest or (is_whole and all(ends.is_reached for ends in found))
    return Extremes(least, greatest, is_reached)


def _of_formula(
    outside: Evaluator, site: Evaluator, tensor: Shaped, index: Shape
) -> Extremes | None:
    e = element_at(site, tensor, index)
    e = select(e, 1, 0) if isinstance(e, Condition) else e
    if not isinstance(e, Expr):
        return None
    e = site.simplify(e)
    loops = [
        Loop(at, 0, size) for at, size in zip(index, tensor.type.shape, strict=True) if at != 0
    ]
    unknowns = [name for name in sorted(e.variables) if site.is_opaque(symbol(name))]
    unknowns = [name for name in unknowns if not outside.is_visible(symbol(name))]
    for name in unknowns:
        least, greatest = site.ends_of(name) or _ANY
        loops.append(Loop(name, least, site.simplify(maximum(least, greatest)) + 1))
    space = Space(loops, facts=outside.facts)
    try:
        least, greatest = (site.simplify(end) for end in space.span(e))
    except AffineError:
        return None
    if unknowns and is_far(least):
        return None
    if unknowns and is_far(greatest):
        return Extremes(least, as_expr(UNBOUNDED))
    is_reached = not unknowns and (
        space.linear_span(e) is not None or all(space.reaches(e, end) for end in (least, greatest))
    )
    return Extremes(least, greatest, is_reached)
