"""The loops of a structured operation: their sizes, and that every access stays in bounds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from affine import AffineMap, Box, Expr, Loop, eq, minimum
from affine.view import linear_parts
from inference._rules.coverage import extent, stays_within
from inference._rules.needs import Needs, check_count
from inference._rules.spaces import Space
from inference._types.errors import ShapeError
from inference._types.formulas import symbolic_divisors
from inference._types.types import Shape, names_in

WINDOW = "the subscript {} of operand {} must stay within the size {} of dim {}"
_SHARED_LOOP = (
    "sharing a loop, the size {} (dim {} of operand {}) must equal {} (dim {} of operand {})"
)


def bare_sizes(
    positions: Sequence[Sequence[int | None]], shapes: Sequence[Shape], needs: Needs
) -> dict[int, Expr]:
    """The size of each loop that indexes some dim by itself. All such dims must agree."""
    first: dict[int, tuple[Expr, int, int]] = {}
    for operand, (loops, shape) in enumerate(zip(positions, shapes, strict=True)):
        check_count(
            needs.op, f"results in map {operand}", len(loops), len(shape), "dims of its operand"
        )
        for dim, (loop, size) in enumerate(zip(loops, shape, strict=True)):
            if loop is None:
                continue
            here = size, dim, operand
            seen = first.setdefault(loop, here)
            if seen[0] is not size and seen[0] != size:
                hint = "broadcast, pad or slice one of them"
                needs.require(eq(size, seen[0]), _SHARED_LOOP, *here, *seen, hint=hint)
                if size.constant is not None:
                    first[loop] = here
    return {loop: seen[0] for loop, seen in first.items()}


def windows(
    maps: Sequence[AffineMap], shapes: Sequence[Shape]
) -> Iterator[tuple[int, int, Expr, Expr]]:
    """The operand, dim, subscript and size of each access that is more than a single loop."""
    for operand, (indexing, shape) in enumerate(zip(maps, shapes, strict=True)):
        for dim, loop in enumerate(indexing.dim_positions):
            if loop is None:
                yield operand, dim, indexing.results[dim], shape[dim]


def require_windows(
    maps: Sequence[AffineMap], shapes: Sequence[Shape], sizes: Shape, needs: Needs
) -> None:
    for operand, dim, subscript, size in windows(maps, shapes):
        box = Box(AffineMap(maps[0].dims, [subscript]), sizes, needs.facts, size.variables)
        condition, exact = stays_within(box, box.map.results[0], size)
        why, shown = WINDOW, [subscript, operand, size, dim]
        if box.inside is not None and not needs.facts.implies(condition):
            why, shown = why + "; it runs from {} to {}", [*shown, *box.span(box.map.results[0])]
        needs.require(
            condition, why, *shown, hint="pad the operand or shorten the loops", exact=exact
        )


def require_divisors(maps: Sequence[AffineMap], needs: Needs) -> None:
    for divisor in symbolic_divisors([e for each in maps for e in each.results]):
        if divisor.variables & names_in(maps[0].dims):
            raise ShapeError(
                needs.op, f"the divisor `{divisor}` uses an index", "divide by constants or symbols"
            )
        needs.require(divisor >= 1, "the divisor {} must be positive", divisor)


def _room(
    dim: Expr, subscript: Expr, size: Expr, known: dict[Expr, Expr], dims: Shape, needs: Needs
) -> Expr | None:
    """How many steps of `dim` keep the subscript within `size`, if its other loops are `known`."""
    parts = linear_parts(subscript, [dim])
    if parts is None:
        return None
    (stride,), rest = parts
    span = Space([Loop(each, 0, count) for each, count in known.items()]).linear_span(rest)
    if stride == 0 or span is None or names_in([stride, *span]) & names_in(dims):
        return None
    if needs.facts.implies(stride <= -1):
        return span[0] // -stride + 1
    needs.require(stride >= 1, "the stride {} of the loop {} must be positive", stride, dim)
    return (size - 1 - span[1]) // stride + 1


def fit_one_loop(
    maps: Sequence[AffineMap], shapes: Sequence[Shape], known: dict[int, Expr], needs: Needs
) -> bool:
    """Size one more loop: the number of steps that every window on it has room for."""
    dims = maps[0].dims if maps else ()
    sized = {dims[loop]: size for loop, size in known.items()}
    for loop, dim in enumerate(dims):
        if loop in known:
            continue
        rooms = [_room(dim, e, size, sized, dims, needs) for *_, e, size in windows(maps, shapes)]
        if counts := [count for count in rooms if count is not None]:
            known[loop] = count = needs.facts.simplify(minimum(*counts))
            why = "the number of steps that fit the loop {}, {}, must not be negative"
            needs.require(count >= 0, why, dim, count, hint="pad the input or shrink the window")
            return True
    return False


def touched_shape(output: AffineMap, sizes: Shape, needs: Needs) -> Shape:
    box = Box(output, sizes, needs.facts)
    return tuple(
        extent(box, result) if loop is None else sizes[loop]
        for result, loop in zip(box.map.results, output.dim_positions, strict=True)
    )
