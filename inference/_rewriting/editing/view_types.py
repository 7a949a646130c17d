"""The types that MLIR demands of views: a stride is static exactly where these rules make it so."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from affine import AffineError, Expr, as_expr, symbol
from inference._rewriting.editing.type_text import Sizes, sizes_of, with_sizes
from inference._rules.views import transposed_type
from inference._types.parser import read_type
from inference._types.types import MemRefType, dot, like, product

_UNKNOWN = symbol("_")


@functools.lru_cache(maxsize=1024)
def template(text: str) -> MemRefType | None:
    """A ranked memref type, with a variable for each `?`."""
    if sizes_of(text) is None:
        return None
    try:
        found = read_type(text, lambda at: symbol(f"size{at}" if str(at).isdigit() else str(at)))
    except AffineError:
        return None
    return found if isinstance(found, MemRefType) else None


def _formulas(sizes: Sequence[int | None], stem: str) -> list[Expr]:
    return [symbol(f"_{stem}{at}") if n is None else as_expr(n) for at, n in enumerate(sizes)]


def is_sliceable(text: str) -> bool:
    source = template(text)
    return text.startswith("tensor") or (source is not None and source.strides is not None)


def _strided(text: str) -> MemRefType | None:
    """In the strides of the identity layout, MLIR counts a size of 0 as a `?`."""
    source = template(text)
    if source is None or not source.is_identity:
        return source
    return template(with_sizes(text, [size or None for size in sizes_of(text) or ()]))


def slice_type(text: str, offsets: Sizes, sizes: Sizes, steps: Sizes, kept: Sequence[int]) -> str:
    source = _strided(text)
    if source is None or source.strides is None or source.offset is None:
        return with_sizes(text, [sizes[dim] for dim in kept])
    shape, apart = _formulas(sizes, "size"), _formulas(steps, "step")
    offset = source.offset + dot(_formulas(offsets, "start"), source.strides)
    strides = [source.strides[dim] * apart[dim] for dim in kept]
    return like(source, [shape[dim] for dim in kept], strides, offset).to_mlir()


def kept_dims(source: str, sizes: Sizes, steps: Sizes, result: str) -> list[int]:
    """The dims of a slice that its type, which may have a lower rank, still has."""

    def traits(text: str) -> list[tuple[object, ...]]:
        found = _strided(text)
        strides = [e.constant for e in found.strides or ()] if found else []
        return [(size, *strides[at : at + 1]) for at, size in enumerate(sizes_of(text) or ())]

    whole = traits(slice_type(source, sizes, sizes, steps, range(len(sizes))))
    for width in (2, 1):  # by size and stride, or else by size alone
        wanted = [each[:width] for each in traits(result)]
        kept: list[int] = []
        for dim, each in enumerate(whole):
            if wanted[len(kept) : len(kept) + 1] == [each[:width]]:
                kept.append(dim)
        if len(kept) == len(wanted):
            break
    return kept


def permuted_type(text: str, order: tuple[int, ...]) -> str:
    source = _strided(text)
    assert source is not None
    made = transposed_type(source, order, "memref.transpose").to_mlir()
    return with_sizes(made, [(sizes_of(text) or ())[dim] for dim in order])


def reshaped_type(text: str, groups: Sequence[Sequence[int]], sizes: Sizes, expands: bool) -> str:
    source = template(text)
    if source is None or source.is_identity or source.strides is None:
        return with_sizes(text, sizes)
    shape, strides = _formulas(sizes, "size"), []
    for at, group in enumerate(groups):
        if expands:
            strides += [
                source.strides[at] * product(shape[dim + 1 : group[-1] + 1]) for dim in group
            ]
            continue
        # The last dim that may be larger than 1 gives the stride, unless it may also be 1.
        last = next((dim for dim in reversed(group) if source.shape[dim] != 1), group[0])
        is_sure = last == group[0] or source.shape[last].constant is not None
        strides.append(source.strides[last] if is_sure else _UNKNOWN)
    return like(
        source, shape, strides if groups else [as_expr(1)] * len(shape), source.offset
    ).to_mlir()
