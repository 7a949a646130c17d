"""Collapses, expansions and reshapes as calls, and the groups that they take."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable

from affine import (
    Expr,
    ExprLike,
    FactsLike,
    Verdict,
    all_of,
    as_expr,
    eq,
)
from inference._chains.chain import Inferred, Source, Step
from inference._rules.needs import Ledger
from inference._rules.reshape import (
    Groups,
    collapsed_type,
    contiguity,
    delinearized,
    expanded_type,
    groups_of,
    require_units,
    reshaped_shape,
)
from inference._rules.strides import matching_parts, reshaped_strides
from inference._types.formulas import ONE, ZERO
from inference._types.types import (
    MemRefType,
    Shape,
    Type,
    as_shape,
    dot,
    entries,
    like,
    product,
    row_major,
    strided_parts,
)


def _without_unit_stride(source: Type) -> Type:
    """MLIR's reshapes read `strided<[1]>` as no layout, and want none on their result."""
    is_dense = isinstance(source, MemRefType) and (source.strides, source.offset) == ((ONE,), ZERO)
    return like(source, source.shape) if is_dense else source


def collapse(
    source: Source, groups: Iterable[Iterable[int]], *, facts: FactsLike = None
) -> Inferred[Type]:
    """Join the neighbouring dims that each of `groups` lists. For a memref, `requires` says when
    that is a view.

    `source` is a type or an earlier result, and what the `facts` prove is not required.

    >>> collapse("memref<{b}x{s}xf32, strided<[{p}, 1]>>", [[0, 1]], facts="b >= 2 and s >= 2")
    Inferred(memref<{b * s}xf32, strided<[1]>> if p == s)
    """
    step = Step("collapse", source, facts)
    shape = step.source.shape
    checked = groups_of("collapse", groups, len(shape))

    def origin(index: Shape) -> list[Expr]:
        parts = (
            delinearized(i, [shape[dim] for dim in group])
            for i, group in zip(index, checked, strict=True)
        )
        return [digit for part in parts for digit in part] or [ZERO] * len(shape)

    result = collapsed_type(_without_unit_stride(step.source), checked, step)
    return step.result(result, origin, is_reshape=True)


def expand(
    source: Source,
    groups: Iterable[Iterable[int]],
    shape: Iterable[ExprLike | None],
    *,
    facts: FactsLike = None,
) -> Inferred[Type]:
    """Split each dim into the result dims that its entry of `groups` lists.

    `shape` has the result's sizes, of which one `None` per group is inferred. `source` is a type or
    an earlier result, and what the `facts` prove is not required.

    >>> expand("tensor<{n}xf32>", [[0, 1]], [None, 4])
    Inferred(tensor<{n floordiv 4}x4xf32> if n mod 4 == 0)
    """
    step = Step("expand", source, facts)
    wanted = [None if size is None else as_expr(size) for size in entries(shape, "shape")]
    checked = groups_of("expand", groups, len(wanted))
    result = expanded_type(_without_unit_stride(step.source), checked, wanted, step)

    def origin(index: Shape) -> list[Expr]:
        spans = [slice(group[0], group[-1] + 1) for group in checked]
        return [dot(index[span], row_major(result.shape[span])) for span in spans]

    return step.result(result, origin, is_reshape=True)


def reshape(
    source: Source, shape: Iterable[ExprLike | None], *, facts: FactsLike = None
) -> Inferred[Type]:
    """The elements of `source`, in row-major order, in any `shape`. One `None` or -1 is inferred.

    Of a strided memref, the result is a view with strides where the `facts` prove that there is
    one. Otherwise it is a row-major copy, whose `is_identity` is true.

    >>> reshape("tensor<{n}x6xf32>", [4, None])
    Inferred(tensor<4x{(n * 3) floordiv 2}xf32> if n mod 2 == 0)
    >>> reshape("memref<{n}x6xf32, strided<[8, 1]>>", ["n", 2, 3])
    Inferred(memref<{n}x2x3xf32, strided<[8, 3, 1]>>)
    """
    step = Step("reshape", source, facts)
    given = [None if size is None else as_expr(size) for size in entries(shape, "shape")]
    old = step.source.shape
    new = reshaped_shape(old, [None if size == -1 else size for size in given], step)
    parts = matching_parts(old, new, step.facts)

    def origin(index: Shape) -> list[Expr]:
        place: list[Expr] = []
        for before, after in parts if old else []:
            place += delinearized(dot(index[after], row_major(new[after])), old[before])
        return place

    viewed, result = step.source, like(step.source, new)
    if isinstance(viewed, MemRefType) and not viewed.is_identity and viewed.strides is not None:
        if (strides := reshaped_strides(old, viewed.strides, new, parts, step)) is not None:
            result = like(viewed, new, strides, viewed.offset)
    return step.result(result, origin, is_reshape=True)


def collapse_is_view(
    source: Source, groups: Iterable[Iterable[int]], *, facts: FactsLike = None
) -> Verdict:
    """Whether `collapse(source, groups)` needs no copy at any size that the `facts` allow; if it
    does, sizes at which it does. `source` and `groups` are as there.

    >>> collapse_is_view("memref<{n}x4xf32, strided<[8, 1]>>", [[0, 1]])
    false at n = 2
    """
    step = Step("collapse_is_view", source, facts)
    shape = step.source.shape
    checked = groups_of(step.op, groups, len(shape))
    if not checked:
        require_units(shape, step)
    if not isinstance(step.source, MemRefType) or step.source.is_identity:
        return Verdict(True)
    strides = strided_parts(step.source, step.op)[0]
    return step.facts.prove(all_of([contiguity(shape, strides, group) for group in checked]))


def unit_dim_groups(shape: Iterable[ExprLike], *, facts: FactsLike = None) -> Groups:
    """The groups of a collapse that removes each dim of `shape` that the `facts` prove to be 1.

    >>> unit_dim_groups([1, 4, 1, "n", 1])
    ((0, 1), (2, 3, 4))
    """
    sizes = as_shape(shape, "shape")
    known = Ledger("unit_dim_groups", facts, sizes).facts
    ends = [dim + 1 for dim, size in enumerate(sizes) if not known.implies(eq(size, 1))]
    edges = [0, *ends[:-1], len(sizes)] if ends else []
    return tuple(tuple(range(start, end)) for start, end in itertools.pairwise(edges))


def groups_between(
    first: Iterable[ExprLike], second: Iterable[ExprLike], *, facts: FactsLike = None
) -> Groups | None:
    """The groups that collapse the longer of the shapes `first` and `second` to the shorter, or
    None if the `facts` prove that of none.

    >>> groups_between(["b", "s", 8, 64], ["b * s", 512])
    ((0, 1), (2, 3))
    """
    short, long = sorted((as_shape(first), as_shape(second)), key=len)
    known = Ledger("groups_between", facts, short + long).facts
    if not short:
        return () if all(known.implies(eq(size, 1)) for size in long) else None

    @functools.cache
    def rest(dim: int, start: int) -> Groups | None:
        if dim == len(short):
            return () if start == len(long) else None
        for end in range(start + 1, len(long) + 1):
            if known.implies(eq(product(long[start:end]), short[dim])):
                later = rest(dim + 1, end)
                if later is not None:
                    return (tuple(range(start, end)), *later)
        return None

    return rest(0, 0)
