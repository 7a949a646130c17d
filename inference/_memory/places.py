"""Which memory a buffer is.

An *allocation* is an argument, a global, or what one run of an operation allocates. A *frame* gives
subscripts to some elements of an allocation. A *place* is a frame, or a window into one. The pass
puts a place on each buffer as it runs, so places follow views, calls, branches and loops.

Take `%a: memref<?x8xf32>` and its row `%r = memref.subview %a[%k, 0] [1, 4] [1, 2]`. Both have the
frame of `%a`, and the place of `%r` sends the subscript `j` to `(k, j * 2)`. A reshape of `%a` gets
a new frame in the same allocation. Two frames can be compared only by address.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from affine import AffineMap, Expr, is_injective
from inference._types.formulas import ONE, ZERO, numbered_dims
from inference._types.types import MemRefType, Shape, Type, dot, layout_map, names_in

BEFORE_THE_RUN = -1


@dataclass(frozen=True)
class Allocation:
    """`born` is the time of the pass's clock at which it came to exist."""

    name: str
    born: int = BEFORE_THE_RUN
    argument: int | None = None
    is_exclusive: bool = False  # the program promises that this argument overlaps no other memory
    has_free_strides: bool = False  # the caller picks its strides, which may make elements meet
    type: Type | None = field(default=None, compare=False)

    @property
    def is_global(self) -> bool:
        return self.born == BEFORE_THE_RUN and self.argument is None


@dataclass(frozen=True)
class Frame:
    name: str
    allocations: frozenset[Allocation] | None  # it lies in one of them; None for any memory
    type: Type | None
    born: int
    is_anchored: bool = False  # its offset and strides count from the start of its one allocation
    is_one_to_one: bool = False  # no two subscripts meet, unless free strides make them

    @functools.cached_property
    def keeps_apart(self) -> bool:
        """Whether distinct subscripts are distinct elements, unless free strides make them meet."""
        if self.is_one_to_one or not isinstance(self.type, MemRefType) or self.type.is_identity:
            return self.type is not None
        return bool(is_injective(layout_map(self.type), self.type.shape))

    @property
    def anchor(self) -> Allocation | None:
        """The allocation from whose start its addresses count."""
        return next(iter(self.allocations)) if self.is_anchored and self.allocations else None

    def address(self, subscripts: Shape) -> Expr | None:
        found = self.type
        if not isinstance(found, MemRefType) or found.strides is None or found.offset is None:
            return None
        return found.offset + dot(subscripts, found.strides)


class Place(NamedTuple):
    """A window has the frame's subscripts of its first element in `origin`. For each of its own
    dims, `axes` has the dim of the frame that it moves along, and by how much.

    Each of the `promises` is a time and a number. The program promised at that time that places
    with different numbers do not overlap.
    """

    frame: Frame
    origin: Shape | None = None
    axes: tuple[tuple[int, Expr], ...] = ()
    is_one_to_one: bool = True  # no step of the window may be 0
    promises: frozenset[tuple[int, int]] = frozenset()

    def locate(self, subscripts: Shape) -> Shape:
        """The subscripts in the frame of the element that has these in the place."""
        if self.origin is None:
            return subscripts
        located = list(self.origin)
        for subscript, (dim, step) in zip(subscripts, self.axes, strict=True):
            located[dim] += subscript * step
        return tuple(located)

    def window(self, offsets: Shape, sizes: Shape, steps: Shape, shape: Shape) -> Place | None:
        """A part of it with the given shape, which may lack some dims of size 1."""
        dims, own = ([d for d, size in enumerate(s) if size != 1] for s in (sizes, shape))
        if [sizes[d] for d in dims] != [shape[d] for d in own]:
            return None
        outer = self.axes if self.origin is not None else [(d, ONE) for d in range(len(sizes))]
        moving = {k: (outer[d][0], outer[d][1] * steps[d]) for k, d in zip(own, dims, strict=True)}
        return self._replace(
            origin=self.locate(offsets),
            axes=tuple(moving.get(k, (0, ZERO)) for k in range(len(shape))),
            is_one_to_one=self.is_one_to_one and all(steps[d].constant for d in dims),
        )

    def without_promises(self) -> Place:
        """The same place, had the program said nothing of what it overlaps."""
        found = self.frame.allocations
        plain = found and frozenset(replace(each, is_exclusive=False) for each in found)
        return self._replace(frame=replace(self.frame, allocations=plain), promises=frozenset())

    def reframed(self, name: str, found: Type | None, born: int, is_one_to_one: bool) -> Place:
        """A view of the same allocation, by the strides of its own type."""
        is_apart = is_one_to_one and self.is_one_to_one and self.frame.keeps_apart
        frame = replace(self.frame, name=name, type=found, born=born, is_one_to_one=is_apart)
        # Only a view of the very same elements is sure to stay within what was promised.
        return Place(frame, promises=self.promises if is_one_to_one else frozenset())

    def cast(self, name: str, found: Type, born: int) -> Place:
        """The same elements under another type. Strides that it fixes may make them meet."""
        if self.frame.is_one_to_one and not _static_strides_keep_apart(found):
            return self.reframed(name, found, born, False)
        return self


def _static_strides_keep_apart(found: Type | None) -> bool:
    """Whether no two subscripts meet that differ only in dims with a constant stride."""
    if not isinstance(found, MemRefType) or found.is_identity or found.strides is None:
        return True
    static = [dim for dim, stride in enumerate(found.strides) if stride.constant is not None]
    if not static:
        return True
    dims = numbered_dims(len(static), names_in(found.shape))
    address = dot(dims, [found.strides[dim] for dim in static])
    return bool(is_injective(AffineMap(dims, [address]), [found.shape[dim] for dim in static]))


def whole(allocation: Allocation) -> Place:
    name, found, born = allocation.name, allocation.type, allocation.born
    return Place(
        Frame(name, frozenset([allocation]), found, born, True, allocation.has_free_strides)
    )


def argument_place(name: str, at: int, found: Type | None, is_exclusive: bool) -> Place:
    strides = (found.strides or ()) if isinstance(found, MemRefType) else ()
    is_dynamic = isinstance(found, MemRefType) and not found.is_identity and names_in(strides)
    is_free = bool(is_dynamic) and _static_strides_keep_apart(found)
    return whole(Allocation(name, BEFORE_THE_RUN, at, is_exclusive, is_free, found))


def one_of(places: Iterable[Place | None], name: str, found: Type | None, born: int) -> Place:
    """Some part of one of the places. None stands for any memory."""
    allocations: set[Allocation] = set()
    for place in places:
        if place is None or place.frame.allocations is None:
            return Place(Frame(name, None, found, born))
        allocations |= place.frame.allocations
    return Place(Frame(name, frozenset(allocations), found, born))
