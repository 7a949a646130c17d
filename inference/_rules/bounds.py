"""When an access stays within its container."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from affine import TRUE, Condition, Expr, any_of, maximum, minimum, total
from affine.view import FloorDiv, view
from inference._rules.needs import any_empty
from inference._rules.views import slice_fits
from inference._types.formulas import ONE, ZERO
from inference._types.types import MemRefType, Shape, product, strided_parts


class Claim(NamedTuple):
    condition: Condition
    template: str  # with `values`, what it means
    values: tuple[object, ...] = ()
    exact: bool = True  # False where some targets run the access though the claim fails

    @property
    def why(self) -> str:
        return self.template.format(*self.values)


def _below(index: Expr, end: Expr) -> Condition:
    """`0 <= index < end`. For a positive `d`, `0 <= x // d < n` is `0 <= x < n * d`, which is
    what a coalesced loop's own range says."""
    while not index.is_affine and isinstance(node := view(index), FloorDiv):
        index, end = node.numerator, end * node.divisor
    return (index >= 0) & (index < end)


def element_claims(shape: Shape, indices: Sequence[Expr], extents: Shape) -> Iterator[Claim]:
    """The claims of `extents` neighbours from `indices`. What a vector finds past the end of a row,
    while it may be within the buffer still, depends on the target."""
    for dim, (index, count, size) in enumerate(zip(indices, extents, shape, strict=True)):
        one = "index {} must lie within the size {} of dim {}"
        if count == 1 or dim:
            yield Claim(_below(index, size), one, (index, size, dim))
        if count != 1:
            many = "index {} to {} must lie within the size {} of dim {}"
            values = index, index + count - 1, size, dim
            yield Claim(_below(index, size - count + 1), many, values, exact=not dim)


def slice_claims(shape: Shape, offsets: Shape, sizes: Shape, steps: Shape) -> Iterator[Claim]:
    why = "the slice of dim {0} (offset {2}, size {3}, step {4}) must lie within its size {1}"
    for dim, parts in enumerate(zip(shape, offsets, sizes, steps, strict=True)):
        if parts[1:] != (ZERO, parts[0], ONE):
            yield Claim(slice_fits(*parts), why, (dim, *parts))


def transfer_claims(
    shape: Shape,
    indices: Sequence[Expr],
    reach: Mapping[int, Expr],
    padded: Collection[int],
) -> Iterator[Claim]:
    """The claims of a vector that moves `reach` elements along some dims. Along the `padded` ones
    it stops at the upper end, but not at the lower."""
    misses = any_of(indices[dim] >= shape[dim] for dim in padded)
    for dim, (index, size) in enumerate(zip(indices, shape, strict=True)):
        if dim in padded:
            why = "index {} of dim {} must not be negative, as only the upper end is padded"
            yield Claim(misses | (index >= 0), why, (index, dim))
        else:
            why = "the lanes from index {} must lie within the size {} of dim {}"
            fits = (index >= 0) & (index + reach.get(dim, ONE) <= size)
            yield Claim(fits, why, (index, size, dim))


def byte_claim(available: Expr, shift: Expr, used: Expr) -> Claim:
    """The claim of a view of `used` bytes that starts `shift` bytes into a buffer."""
    fits = (used <= 0) | ((shift >= 0) & (shift + used <= available))
    why = "the {} bytes from byte {} must lie within the buffer's {}"
    return Claim(fits, why, (used, shift, available))


def _extent(offset: Expr, sizes: Shape, strides: Shape) -> tuple[Expr, Expr]:
    """The address of the lowest element of a layout, and the address past its highest."""
    pairs = list(zip(sizes, strides, strict=True))
    first = offset + total([(size - 1) * minimum(stride, 0) for size, stride in pairs])
    last = offset + total([(size - 1) * maximum(stride, 0) for size, stride in pairs])
    return first, last + 1


def strided_claim(whole: MemRefType, offset: Expr, sizes: Shape, strides: Shape) -> Claim:
    """The claim of a view with its own layout, within the memory that a strided buffer spans."""
    start, end, is_filled = ZERO, product(whole.shape), TRUE
    if not whole.is_identity:
        own_strides, own_offset = strided_parts(whole, "a view")
        start, end = _extent(own_offset, whole.shape, own_strides)
        is_filled = ~any_empty(whole.shape)
    first, past = _extent(offset, sizes, strides)
    fits = any_empty(sizes) | (is_filled & (first >= start) & (past <= end))
    why = "its elements {} to {} must lie within the allocation's {}"
    # A view that is too large does no harm until it is used.
    return Claim(fits, why, (first, past - 1, end - start), exact=False)
