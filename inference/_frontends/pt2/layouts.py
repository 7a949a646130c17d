"""Where the elements of a tensor lie in memory. `view` fails unless they lie in the right order.

Most tensors have no gaps, so the order of their dims says it all, and no stride is computed.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from affine import FALSE, TRUE, Condition, any_of
from inference._rules.needs import Needs
from inference._rules.reshape import contiguity
from inference._rules.strides import matching_parts, reshaped_strides, view_condition
from inference._types.formulas import ZERO
from inference._types.types import Shape, row_major


class Layout(NamedTuple):
    order: tuple[int, ...]  # the dims, from the outermost in memory
    gapped: Shape | None = None  # the strides, if it has gaps or repeats elements
    doubt: Condition = FALSE  # the sizes at which all this may be untrue

    def strides(self, shape: Shape) -> Shape:
        if self.gapped is not None:
            return self.gapped
        steps = row_major(tuple(shape[dim] for dim in self.order))
        return tuple(steps[self.order.index(dim)] for dim in range(len(shape)))

    def moving(self, shape: Shape) -> list[int]:
        """The dims along which it steps through memory, from the outermost."""
        gapped = self.gapped
        return [d for d in self.order if shape[d] != 1 and (gapped is None or gapped[d] != 0)]

    def is_row_major(self, shape: Shape) -> bool:
        return self.gapped is None and (dims := self.moving(shape)) == sorted(dims)

    def with_dims(self, sources: Sequence[int | None], strides: Shape | None = None) -> Layout:
        """Each dim is one of the old, or is new and has size 1 or repeats its elements."""
        kept = [sources.index(dim) for dim in self.order if dim in sources]
        if strides is None and self.gapped is not None:
            strides = tuple(ZERO if dim is None else self.gapped[dim] for dim in sources)
        places = iter(kept)
        order = tuple(at if dim is None else next(places) for at, dim in enumerate(sources))
        return Layout(order, strides, self.doubt)


def contiguous(rank: int, doubt: Condition = FALSE) -> Layout:
    return Layout(tuple(range(rank)), None, doubt)


def unknown(rank: int) -> Layout:
    return contiguous(rank, TRUE)


def is_contiguous(shape: Shape, layout: Layout) -> Condition:
    """Its innermost stride is left out, as no view depends on that."""
    return contiguity(shape, layout.strides(shape), range(len(shape)))


def of_elementwise(shape: Shape, operands: Iterable[tuple[Shape, Layout]]) -> Layout | None:
    """The result takes the order of the first operand that has one. None if that is not clear."""
    orders, doubts = [], []
    for own, layout in operands:
        dims = [dim + len(shape) - len(own) for dim in layout.moving(own)]
        is_whole = own == shape and len(dims) == sum(size != 1 for size in shape)
        if len(own) > 1:
            doubts.append(layout.doubt)
        if len(dims) > 1:
            orders.append((dims, layout.order if is_whole else None))
            if is_whole:
                break
    order = (orders and orders[-1][1]) or tuple(range(len(shape)))
    if all(dims == sorted(dims, key=order.index) for dims, _ in orders):
        return Layout(order, None, any_of(doubts))
    return None


def as_exported(
    shape: Shape, order: tuple[int, ...] | None, operands: Sequence[tuple[Shape, Layout]]
) -> Layout:
    """For an operator whose kernel picks the layout, such as channels last for a convolution.

    It is taken to pick as it did for the example. But a dim of size 1 fits more than one order.
    """
    images = [(own, layout) for own, layout in operands if len(own) >= 4]
    doubt = any_of(layout.doubt for _, layout in images)
    if len(shape) < 2 or order is None or len(order) != len(shape):
        is_plain = all(layout.is_row_major(own) for own, layout in operands)
        return contiguous(len(shape), FALSE if len(shape) < 2 else doubt if is_plain else TRUE)
    found = Layout(order)
    turned = [own for own, each in images if (dims := each.moving(own)) and dims[-1] != max(dims)]
    if turned or not found.is_row_major(shape):
        sizes = dict.fromkeys(itertools.chain(shape, *turned))
        doubt |= any_of(size.eq(1) for size in sizes if size.constant is None)
    return found._replace(doubt=doubt)


class View(NamedTuple):
    """What `view` needs of a layout, what it needs of one that is not known, and what it gives."""

    needs: Condition
    surely: Condition
    layout: Layout


def viewed(old: Shape, layout: Layout, new: Shape, needs: Needs) -> View:
    plain = contiguous(len(new), layout.doubt)
    if layout.is_row_major(old) and layout.doubt == FALSE:
        return View(TRUE, TRUE, plain)
    parts = matching_parts(old, new, needs.facts)
    surely = TRUE if layout.doubt == FALSE else view_condition(old, None, new, parts)
    if layout.is_row_major(old):
        return View(TRUE, surely, plain)
    places = [dim for dim in layout.order if old[dim] != 1]
    runs = [[places.index(d) for d in range(len(old))[part] if d in places] for part, _ in parts]
    is_in_order = all(b == a + 1 for run in runs for a, b in itertools.pairwise(run))
    ranked = sorted(zip(runs, parts, strict=True), key=lambda pair: pair[0][:1])
    order = tuple(dim for _, (_, part) in ranked for dim in range(len(new))[part])
    if is_in_order and layout.gapped is None:
        return View(TRUE, surely, Layout(order, None, layout.doubt))
    strides = layout.strides(old)
    possible = view_condition(old, strides, new, parts)
    steps = reshaped_strides(old, strides, new, parts, needs) if is_in_order else None
    if steps is not None:
        return View(TRUE, surely, Layout(order, steps, layout.doubt))
    # It is a view only at some sizes. Most often the source is contiguous just there.
    odd = possible & ~is_contiguous(old, layout)
    doubt = layout.doubt if needs.facts.implies(~odd) else layout.doubt | odd
    return View(possible, surely, plain._replace(doubt=doubt))
