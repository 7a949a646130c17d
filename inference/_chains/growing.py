"""Pads, broadcasts and concatenations as calls: the rules whose result has more elements."""

from __future__ import annotations

from collections.abc import Iterable

from affine import Condition, Expr, ExprLike, FactsLike, all_of, eq, minimum, total
from inference._chains.chain import Inferred, Source, Step, type_of
from inference._rules.axes import axis_of
from inference._rules.broadcast import broadcast_shape, require_stretches
from inference._rules.needs import check_count, positions
from inference._rules.shapes import concatenated_shape, padded_shape, require_sizes, with_size
from inference._rules.strides import broadcast_strides
from inference._types.errors import ShapeError
from inference._types.formulas import in_box
from inference._types.types import (
    MemRefType,
    Shape,
    TensorType,
    Type,
    as_shape,
    like,
    strided_parts,
)


def pad(
    source: Source, low: Iterable[ExprLike], high: Iterable[ExprLike], *, facts: FactsLike = None
) -> Inferred[Type]:
    """Add `low` places before each dim and `high` places after it. `has_source` is false there.

    `source` is a type or an earlier result, and what the `facts` prove is not required.

    >>> padded = pad("tensor<{n}xf32>", [1], [2])
    >>> padded.type, padded.source_index, padded.has_source
    (tensor<{n + 3}xf32>, affine_map<(d0) -> (d0 - 1)>, 0 <= d0 - 1 < n)
    """
    step = Step("pad", source, facts)
    shape = step.source.shape
    before, after = as_shape(low, "low"), as_shape(high, "high")
    for what, amounts in ("low amounts", before), ("high amounts", after):
        check_count(step.op, what, len(amounts), len(shape), "dims")

    def origin(index: Shape) -> list[Expr]:
        return [i - amount for i, amount in zip(index, before, strict=True)]

    result = like(step.source, padded_shape(shape, before, after, step, may_cut=False))
    return step.result(
        result, origin, lambda _, place: all_of(in_box(place, shape)), arguments=before + after
    )


def broadcast(
    source: Source,
    target: Iterable[ExprLike] | Source,
    dims: Iterable[int] | None = None,
    *,
    facts: FactsLike = None,
) -> Inferred[Type]:
    """Stretch the dims of size 1 and add new ones, to reach the shape `target`.

    `dims` lists the result dim of each source dim; by default they line up from the last. If
    `target` is a type or a result, the two stretch to each other, as the operands of NumPy's `+`.
    `source` is a type or an earlier result, and what the `facts` prove is not required.

    >>> broadcast("memref<{n}x1xf32>", [2, "n", 4])
    Inferred(memref<2x{n}x4xf32, strided<[0, 1, 0]>>)
    >>> broadcast("tensor<{a}xf32>", "tensor<3x8xf32>")
    Inferred(tensor<3x8xf32> if (a == 8 or a == 1))
    """
    step = Step("broadcast", source, facts)
    own = step.source.shape
    if isinstance(target, TensorType | MemRefType | Inferred | str):
        if dims is not None:
            raise ShapeError(step.op, "`dims` cannot go with another operand", "give its shape")
        shape = broadcast_shape([own, step.joined(target).shape], step)
        places = tuple(range(len(shape) - len(own), len(shape)))
    else:
        shape = as_shape(target)
        places = tuple(range(len(shape) - len(own), len(shape)))
        if dims is not None:
            places = positions(step.op, "dims", dims, len(shape))
            check_count(step.op, "dims", len(places), len(own), "source dims")
        require_sizes(shape, step)
        require_stretches(own, shape, step, places)
    is_kept = [
        step.facts.implies(eq(size, shape[at])) for size, at in zip(own, places, strict=True)
    ]

    def origin(index: Shape) -> list[Expr]:
        parts = zip(own, places, is_kept, strict=True)
        return [index[at] if kept else minimum(index[at], size - 1) for size, at, kept in parts]

    result = like(step.source, shape)
    if isinstance(step.source, MemRefType):
        strides, offset = strided_parts(step.source, step.op)
        strides = broadcast_strides(own, strides, shape, places, step.facts)
        result = like(step.source, shape, strides, offset)
    return step.result(result, origin)


def concat(
    sources: Iterable[Source], dim: int, *, follow: int | None = None, facts: FactsLike = None
) -> Inferred[Type]:
    """Join the `sources`, types or earlier results, along `dim`. Their other sizes must be equal,
    which is required unless the `facts` prove it.

    An index can be traced to one source only. `follow` gives its position, and `has_source` then
    says which elements come from it. Without `follow`, there is no `source_index`.

    >>> parts = ["tensor<{m}x4xf32>", "tensor<{n}x4xf32>"]
    >>> concat(parts, 0), concat(parts, 0, follow=1).source_index
    (Inferred(tensor<{m + n}x4xf32>), affine_map<(d0, d1)[m] -> (d0 - m, d1)>)
    """
    if isinstance(sources, str | TensorType | MemRefType | Inferred):
        raise TypeError("sources must be a sequence of types or results, not one of them")
    parts = [each if isinstance(each, Inferred) else type_of(each) for each in sources]
    if not parts:
        raise ShapeError("concat", "there is nothing to join", "give at least one source")
    if follow is not None and not -len(parts) <= follow < len(parts):
        raise ShapeError("concat", f"there is no source {follow} to follow among {len(parts)}")
    main = (follow or 0) % len(parts)
    step = Step("concat", parts[main], facts)
    types = [step.source if at == main else step.joined(each) for at, each in enumerate(parts)]
    for at, each in enumerate(types):
        if each.element != types[0].element:
            problem = f"source {at} holds {each.element}, but source 0 holds {types[0].element}"
            raise ShapeError(step.op, problem)
    axis = axis_of(step.op, dim, types[0].rank)
    shape = concatenated_shape([each.shape for each in types], axis, step)
    start, size = total(each.shape[axis] for each in types[:main]), step.source.shape[axis]

    def origin(index: Shape) -> Shape:
        return with_size(index, axis, index[axis] - start)

    def is_data(_: Shape, place: Shape) -> Condition:
        return all_of(in_box([place[axis]], [size]))

    is_traced = follow is not None or len(parts) == 1
    return step.result(
        like(step.source, shape), origin if is_traced else None, is_data, arguments=[start]
    )
