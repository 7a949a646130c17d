"""Which flat offsets are elements of a strided tensor.

An *axis* is a dim that moves through memory: its size is not 1, and its stride is not 0. Axes are
*nested* if each stride reaches past all that the smaller ones span. The *digits* of an offset are
its quotients by the strides, the largest first, and then what is left. In a tensor with the sizes
`[m, 4]` and the strides `[8, 2]`, the offset 13 has the digits 1, 2 and 1. It is no element, as its
last digit is not 0.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from affine import FALSE, Condition, Expr, Facts, all_of, eq, total
from affine.view import Var, linear_parts, view
from inference._rules.bounds import Claim
from inference._types.formulas import ONE, in_box
from inference._types.types import Shape, product

_IN_THE_VIEW = (
    "offset {} must be that of an element of {}, which has the sizes {} and the strides {}"
)


class Axis(NamedTuple):
    size: Expr
    stride: Expr


def _packed(axes: list[Axis], facts: Facts) -> list[Axis] | None:
    """The axes, the largest stride first, if they leave no gap."""
    left, found, reached = list(axes), list[Axis](), ONE
    while left:
        fitting = [axis for axis in left if axis.stride == reached]
        fitting = fitting or [axis for axis in left if facts.implies(eq(axis.stride, reached))]
        if not fitting:
            return None
        left.remove(fitting[-1])
        found.insert(0, fitting[-1])
        reached *= fitting[-1].size
    return found


class Layout:
    """The elements of the tensor `name`, as offsets from its first. No stride is negative."""

    def __init__(self, name: str, shape: Shape, strides: Shape, facts: Facts) -> None:
        self.name, self.shape, self.strides, self._facts = name, shape, strides, facts
        given = [Axis(*pair) for pair in zip(shape, strides, strict=True)]
        axes = [axis for axis in given if axis.size != 1 and axis.stride != 0]
        packed = _packed(axes, facts)
        self.is_dense = packed is not None

        def order(a: Axis, b: Axis) -> int:
            return -1 if facts.implies(a.stride > b.stride) else 0

        self.axes = sorted(axes, key=functools.cmp_to_key(order)) if packed is None else packed
        self._is_filled = all_of(size >= 1 for size in shape if not facts.implies(size >= 1))

    @property
    def span(self) -> Expr:
        """The offset past its last element, unless it is empty."""
        if self.is_dense:
            return product([axis.size for axis in self.axes])
        return total((size - 1) * stride for size, stride in self.axes) + 1

    @functools.cached_property
    def is_nested(self) -> bool:
        return self.is_dense or all(
            self._facts.implies(
                axis.stride > total((size - 1) * stride for size, stride in self.axes[at + 1 :])
            )
            for at, axis in enumerate(self.axes)
        )

    def digits(self, offset: Expr, simplify: Callable[[Expr], Expr]) -> Shape:
        """Two offsets are equal just if all their digits are."""
        found = []
        for axis in self.axes:
            if self._facts.implies(axis.stride >= 1):
                found.append(simplify(offset // axis.stride))
                offset = simplify(offset % axis.stride)
        return (*found, offset)

    def claims(
        self, offset: Expr, simplify: Callable[[Expr], Expr], holds: Callable[[Condition], bool]
    ) -> Iterator[Claim]:
        """Together they say that the offset is that of an element."""
        if not self.is_dense and holds(self._by_factors(offset)):
            return
        why = "offset {} must lie within the {} elements of {}"
        if not self.is_dense:
            why = "offset {} must lie within the {} elements that {} spans"
        inside = self._is_filled & (offset >= 0) & (offset < self.span)
        yield Claim(inside, why, (offset, self.span, self.name))
        if not self.is_dense:
            *index, rest = self.digits(offset, simplify)
            sizes = [size for size, stride in self.axes if self._facts.implies(stride >= 1)]
            values = offset, self.name, list(self.shape), list(self.strides)
            is_element = all_of(in_box(index, sizes)) & eq(rest, 0)
            yield Claim(is_element, _IN_THE_VIEW, values, exact=self.is_nested)

    def _by_factors(self, offset: Expr) -> Condition:
        """It suffices that the factor of each stride is an index, if the strides are variables."""
        named = [axis for axis in self.axes if isinstance(view(axis.stride), Var)]
        others = [axis for axis in self.axes if axis not in named]
        strides = [axis.stride for axis in named]
        parts = linear_parts(offset, strides) if len(set(strides)) == len(strides) else None
        if parts is None or any(axis.stride.constant is None for axis in others):
            return FALSE
        index, rest = list(parts[0]), parts[1]
        for axis in others:
            index.append(rest // axis.stride)
            rest %= axis.stride
        sizes = [axis.size for axis in (*named, *others)]
        return self._is_filled & all_of(in_box(index, sizes)) & eq(rest, 0)
