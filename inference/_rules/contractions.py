"""Products of matrices and their kin. Each gives the result's shape and the sizes summed over."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from affine import Expr
from inference._rules.axes import reduced_shape
from inference._rules.broadcast import broadcast_shape, broadcast_size, equal_sizes
from inference._rules.needs import Needs, check_count
from inference._types.errors import ShapeError
from inference._types.types import Shape

_TERM = r"[A-Za-z]*(?:\.\.\.)?[A-Za-z]*"
_EQUATION = re.compile(rf"({_TERM}(?:,{_TERM})*)(?:->({_TERM}))?")


class Contraction(NamedTuple):
    shape: Shape
    summed: Shape

    @property
    def loops(self) -> Shape:
        """There is a multiply-add for each index of these sizes."""
        return (*self.shape, *self.summed)


def same_size(a: Expr, b: Expr, what: str, needs: Needs) -> Expr:
    """Requires them to be equal, and gives a constant if either is one."""
    if a != b:
        needs.require(equal_sizes(a, b), "the {} {} and {} must be equal", what, a, b)
    return a if b.constant is None else b


def matrix_product(left: Shape, right: Shape, needs: Needs) -> Contraction:
    """It works as `numpy.matmul` does: the leading dims are broadcast, and either side may be a
    vector."""
    if not left or not right:
        raise ShapeError(needs.op, "a scalar is no matrix")
    inner = same_size(left[-1], right[max(len(right) - 2, 0)], "inner sizes", needs)
    batch = broadcast_shape([left[:-2], right[:-2]], needs)
    return Contraction((*batch, *left[-2:-1], *(right[-1:] if len(right) > 1 else ())), (inner,))


def paired_product(
    left: Shape,
    right: Shape,
    batch: Sequence[tuple[int, int]],
    summed: Sequence[tuple[int, int]],
    needs: Needs,
) -> Contraction:
    """Each pair is a dim of either side. The batch dims come first, then the left's own."""
    shared = [same_size(left[a], right[b], "batch sizes", needs) for a, b in batch]
    inner = [same_size(left[a], right[b], "inner sizes", needs) for a, b in summed]
    own_left = reduced_shape(left, [a for a, _ in (*batch, *summed)])
    own_right = reduced_shape(right, [b for _, b in (*batch, *summed)])
    return Contraction((*shared, *own_left, *own_right), tuple(inner))


def _labels(term: str, hidden: int) -> list[Hashable]:
    """The dims under an ellipsis are numbered back from the last, so that they broadcast."""
    before, dots, after = term.partition("...")
    return [*before, *(range(-hidden, 0) if dots else ()), *after]


def einsum_labels(
    op: str, text: str, shapes: Sequence[Shape]
) -> tuple[list[list[Hashable]], list[Hashable]]:
    """The labels of each operand and of the result, from an equation as NumPy writes it."""
    if (equation := _EQUATION.fullmatch(text.replace(" ", ""))) is None:
        raise ShapeError(op, "its equation is not well formed")
    terms, output = equation[1].split(","), equation[2]
    check_count(op, "terms", len(terms), len(shapes), "inputs")
    hidden = [
        max(len(shape) - len(term) + 3, 0) if "..." in term else 0
        for term, shape in zip(terms, shapes, strict=True)
    ]
    if output is None:
        counts = Counter(filter(str.isalpha, equation[1]))
        output = "..." + "".join(sorted(letter for letter in counts if counts[letter] == 1))
    result = _labels(output, max(hidden))
    if len(set(result)) < len(result):
        raise ShapeError(op, "its result has a subscript twice")
    return list(map(_labels, terms, hidden)), result


def labelled_product(
    shapes: Sequence[Shape],
    labels: Sequence[Sequence[Hashable]],
    result: Sequence[Hashable],
    needs: Needs,
) -> Contraction:
    """It works as `numpy.einsum` does: dims with one label are equal within an operand, and else
    broadcast."""
    sizes: dict[Hashable, Expr] = {}
    for shape, names in zip(shapes, labels, strict=True):
        check_count(needs.op, "subscripts", len(names), len(shape), "dims of their operand")
        own: dict[Hashable, Expr] = {}
        for name, size in zip(names, shape, strict=True):
            own[name] = same_size(own.get(name, size), size, "sizes of a diagonal", needs)
        for name, size in own.items():
            sizes[name] = broadcast_size(sizes.get(name, size), size, names.index(name), needs)
    if strangers := [name for name in result if name not in sizes]:
        raise ShapeError(needs.op, f"no operand has the result's subscript {strangers[0]}")
    summed = tuple(size for name, size in sizes.items() if name not in result)
    return Contraction(tuple(sizes[name] for name in result), summed)


def pairwise_loops(
    labels: Sequence[Sequence[Hashable]], result: Sequence[Hashable], whole: Contraction
) -> Iterator[Shape]:
    """The loops of each product, if `labelled_product`'s operands are multiplied left to right.

    A label that only one side has, and that nothing needs later, is summed before the product.
    """
    summed = dict.fromkeys(name for names in labels for name in names if name not in result)
    sizes = dict(zip([*result, *summed], whole.loops, strict=True))
    held = set(labels[0])
    for at, names in enumerate(labels[1:], 1):
        needed = set(result).union(*labels[at + 1 :])
        shared, held = held.intersection(names), held.union(names) & needed
        yield tuple(size for name, size in sizes.items() if name in shared | held)
