"""Short rules: equal shapes, casts, padding, joining and picking."""

from __future__ import annotations

from collections.abc import Sequence

from affine import Expr, eq, total
from inference._rules.broadcast import equal_sizes
from inference._rules.needs import Needs, check_count
from inference._rules.windows import dilated
from inference._types.formulas import operation_count
from inference._types.types import MemRefType, Shape, product, strided_parts


def require_sizes(shape: Sequence[Expr], needs: Needs) -> None:
    for dim, size in enumerate(shape):
        if size.constant is None or size.constant < 0:
            # A long formula would bury the point.
            shown = " {0}" if operation_count(size) <= 1 else ""
            why = "the size" + shown + " of dim {1} must not be negative"
            needs.require(size >= 0, why, size, dim)


def require_same_shape(first: Shape, second: Shape, needs: Needs, skip: int = -1) -> None:
    check_count(needs.op, "dims", len(second), len(first), "dims of the other operand")
    for dim, (a, b) in enumerate(zip(first, second, strict=True)):
        if dim != skip and a != b:
            why = "dim {} has the sizes {} and {}, which must be equal"
            needs.require(equal_sizes(b, a), why, dim, a, b)


def require_same_count(source: Shape, result: Sequence[Expr], needs: Needs) -> None:
    before, after = product(source), product(result)
    why = "the source has {} elements and the result {}, which must be equal"
    needs.require(eq(after, before), why, before, after)


def require_layout(source: MemRefType, declared: MemRefType, needs: Needs) -> None:
    """What a cast states of the strides and the offset must be true."""
    target = MemRefType(source.shape, source.element) if declared.is_identity else declared
    strides, offset = strided_parts(source, needs.op)
    wanted, start = strided_parts(target, needs.op)
    for dim, (size, stride, stated) in enumerate(zip(source.shape, strides, wanted, strict=True)):
        if declared.is_identity or stated.constant is not None:
            why = "the stride {} of dim {} must be {}"
            needs.require((size <= 1) | eq(stride, stated), why, stride, dim, stated)
    if start.constant is not None:
        needs.require(eq(offset, start), "the offset {} must be {}", offset, start)


def padded_shape(
    shape: Shape, low: Shape, high: Shape, needs: Needs, may_cut: bool, interior: Shape = ()
) -> Shape:
    """With `may_cut`, a negative amount removes elements. `interior` goes between neighbours."""
    for dim, amount in enumerate(interior):
        why = "the interior padding {} of dim {} must not be negative"
        needs.require(amount >= 0, why, amount, dim)
    if interior:
        gaps = zip(shape, interior, strict=True)
        shape = tuple(needs.facts.simplify(dilated(size, gap + 1)) for size, gap in gaps)
    for dim, amounts in enumerate(() if may_cut else zip(low, high, strict=True)):
        for side, amount in zip(("low", "high"), amounts, strict=True):
            why = "the {} padding {} of dim {} must not be negative"
            needs.require(amount >= 0, why, side, amount, dim)
    result = tuple(map(total, zip(shape, low, high, strict=True)))
    require_sizes(result, needs)
    return result


def concatenated_shape(shapes: Sequence[Shape], dim: int, needs: Needs) -> Shape:
    for other in shapes[1:]:
        require_same_shape(shapes[0], other, needs, skip=dim)
    return with_size(shapes[0], dim, total(shape[dim] for shape in shapes))


def with_size(shape: Shape, dim: int, size: Expr) -> Shape:
    return (*shape[:dim], size, *shape[dim + 1 :])


def with_sizes(shape: Shape, dims: Sequence[int], sizes: Sequence[Expr]) -> Shape:
    changed = dict(zip(dims, sizes, strict=True))
    return tuple([changed.get(dim, size) for dim, size in enumerate(shape)])


def picked_shape(shape: Shape, dim: int, count: Expr, needs: Needs) -> Shape:
    """The shape of the `count` largest elements along a dim."""
    why = "the {} largest are wanted, which must be among the {} that there are"
    needs.require((count >= 0) & (count <= shape[dim]), why, count, shape[dim])
    return with_size(shape, dim, count)
