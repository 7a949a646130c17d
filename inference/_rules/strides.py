"""The strides of a view, for anything that has strides: a memref, or a tensor of a framework."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence

from affine import Condition, Expr, Facts, all_of, any_of, eq, minimum
from inference._rules.needs import Needs, any_empty
from inference._rules.reshape import contiguity, group_stride
from inference._types.formulas import ONE, ZERO
from inference._types.types import Shape, product, row_major


def matching_parts(old: Shape, new: Shape, facts: Facts) -> list[tuple[slice, slice]]:
    """Both shapes cut into runs of dims with as many elements, so that a division in one run does
    not involve the others."""

    @functools.cache
    def count(sizes: Shape) -> Expr:
        return facts.simplify(product(sizes))

    cuts = [(0, 0)]
    for a in range(1, len(old)):
        for b in range(cuts[-1][1], len(new) + 1):
            if count(new[:b]) == count(old[:a]) or count(new[b:]) == count(old[a:]):
                cuts.append((a, b))
                break
    cuts.append((len(old), len(new)))
    return [(slice(a, c), slice(b, d)) for (a, b), (c, d) in itertools.pairwise(cuts)]


def view_condition(
    old: Shape, strides: Shape | None, new: Shape, parts: Sequence[tuple[slice, slice]]
) -> Condition:
    """When some strides give the same elements the new shape. With None, when any strides would.

    Two dims with only sizes of 1 between them must be walked by one stride, or else be parted at a
    place where the new shape has a border too.
    """
    clauses = []
    for before, after in parts:
        dims, sizes = range(len(old))[before], new[after]
        for outer, inner in itertools.combinations(dims, 2):
            ways = [eq(old[dim], 1) for dim in (outer, inner)]
            ways += [size.ne(1) for size in old[outer + 1 : inner]]
            rest = product(old[inner : dims.stop])
            ways += [eq(rest, product(sizes[at:])) for at in range(1, len(sizes))]
            if strides is not None:
                ways.append(eq(strides[outer], strides[inner] * old[inner]))
            clauses.append(any_of(ways))
    return any_empty(old) | all_of(clauses)


def reshaped_strides(
    old: Shape, strides: Shape, new: Shape, parts: Sequence[tuple[slice, slice]], needs: Needs
) -> Shape | None:
    """The source is collapsed to a dim per part and expanded again, if that is proved a view."""
    groups = [tuple(range(len(old))[before]) for before, _ in parts] if old else []
    if not needs.facts.implies(all_of([contiguity(old, strides, group) for group in groups])):
        return None
    steps = [group_stride(old, strides, group, needs) for group in groups] or [ONE]
    return tuple(
        step * inner
        for step, (_, after) in zip(steps, parts, strict=True)
        for inner in row_major(new[after])
    )


def broadcast_strides(
    old: Shape, strides: Shape, new: Shape, places: Sequence[int], facts: Facts
) -> Shape:
    """`places` are the new dims that the old ones stand for. A dim that stretches does not move."""
    moves = {
        at: stride if facts.implies(eq(size, new[at])) else stride * minimum(size - 1, 1)
        for size, at, stride in zip(old, places, strides, strict=True)
    }
    return tuple(moves.get(at, ZERO) for at in range(len(new)))
