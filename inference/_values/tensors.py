"""The one interface to the contents of tensors and vectors: read, generate, reindex, map, concat.

A rule says how an element of its result is made from the operands, as a function of the index. If
the result is small and the operands are tables, that function is run at once for each index. If
not, it is kept as a `Formula`, and runs only when something asks for an element.

Take the mask `step < broadcast(n)`. `generated` makes the two operands, and `mapped` the mask. A
masked load asks for its element at a symbolic lane, and gets the condition `lane < n`.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias, cast

from affine import Condition, Expr, any_of, as_expr, maximum, minimum
from inference._ir.operations import MAX_TRACKED_ELEMENTS
from inference._types.formulas import ONE, ZERO, in_signed_range
from inference._types.text import integer_type
from inference._types.types import Shape, dot, names_in, product, row_major
from inference._values import floats
from inference._values.contents import (
    Bounded,
    Contents,
    Extremes,
    Formula,
    Provenance,
    Table,
    source_of,
)
from inference._values.evaluator import Element, Evaluator, Real, Rough
from inference._values.known import Shaped

Generator: TypeAlias = Callable[[Evaluator, Shape], Element]
"""Gives the element at an index."""
Scalar: TypeAlias = Callable[..., Element]
"""Takes an `Evaluator` and one element of each operand, none of which is None."""

_MAX_DEPTH = 48  # a longer chain of formulas would come near Python's limit on recursion


def constants(sizes: Iterable[Element]) -> tuple[int, ...] | None:
    """The numbers, if all are constant integers."""
    values = [size.constant if isinstance(size, Expr) else None for size in sizes]
    return None if None in values else cast(tuple[int, ...], tuple(values))


def small_shape(shape: Shape) -> tuple[int, ...] | None:
    """The sizes of a tensor whose elements can be listed."""
    sizes = constants(shape)
    is_small = sizes is not None and all(0 <= size <= MAX_TRACKED_ELEMENTS for size in sizes)
    return sizes if is_small and math.prod(sizes or ()) <= MAX_TRACKED_ELEMENTS else None


@functools.lru_cache(maxsize=256)
def indices_of(sizes: tuple[int, ...]) -> list[Shape]:
    """Each index of a small shape, in row-major order."""
    return list(itertools.product(*([as_expr(at) for at in range(size)] for size in sizes)))


def position_of(shape: Shape, index: Sequence[Expr]) -> int | None:
    """Where the element stands in a table, if its index is constant and within the shape."""
    position = 0
    for subscript, size in zip(index, shape, strict=True):
        at, count = subscript.constant, size.constant
        if at is None or count is None or not 0 <= at < count:
            return None
        position = position * count + at
    return position


def joined_source(tensors: Iterable[Shaped]) -> Provenance:
    return functools.reduce(operator.or_, (each.source for each in tensors), Provenance.CONSTANT)


def computed_source(operands: Sequence[Shaped]) -> Provenance:
    """Constants that fill a dynamic shape add up to something that grows with it."""
    source = joined_source(operands)
    is_sized = not source and (not operands or any(names_in(each.type.shape) for each in operands))
    return Provenance.OTHER if is_sized else source


def element_at(site: Evaluator, tensor: Shaped, index: Sequence[Expr]) -> Element:
    """The element at an index within the tensor. An integer without a formula gets a variable."""
    contents, shape = tensor.contents, tensor.type.shape
    if contents is None:
        return None
    if isinstance(contents, Table):
        if (position := position_of(shape, index)) is not None:
            return contents.elements[position]
        if constants(index) is not None or any(e is None for e in contents.elements):
            return None
    key = contents, shape, tuple(index)
    found: Element = site.noted(key)
    if found is None:
        if isinstance(contents, Table):
            found = _from_table(contents.elements, dot(index, row_major(shape)))
        elif isinstance(contents, Formula):
            found = contents.element(site, tuple(index))
        found = _variable(site, tensor) if found is None else found
        site.note(key, found)
    return found


def _from_table(elements: Sequence[Element], position: Expr) -> Element:
    """A formula for the element at any position: of flags, or of numbers that rise evenly."""
    flags = [e for e in elements if isinstance(e, Condition)]
    if flags and len(flags) == len(elements):
        runs, start = [], 0
        for flag, alike in itertools.groupby(flags):
            end = start + len(list(alike))
            runs.append(flag & (position >= start) & (position < end))
            start = end
        return any_of(runs)
    numbers = [e for e in elements if isinstance(e, Expr)]
    if not numbers or len(numbers) < len(elements):
        return None
    steps = {after - before for before, after in itertools.pairwise(numbers)} or {ZERO}
    return numbers[0] + position * steps.pop() if len(steps) == 1 else None


def listed_extremes(contents: Contents | None) -> Extremes | None:
    """The bounds that a table or bounded contents have without any evaluation."""
    if isinstance(contents, Table):
        numbers = [e for e in contents.elements if isinstance(e, Expr)]
        is_whole = numbers and len(numbers) == len(contents.elements)
        return Extremes(minimum(*numbers), maximum(*numbers), True) if is_whole else None
    return contents.extremes if isinstance(contents, Bounded) else None


def _variable(site: Evaluator, tensor: Shaped) -> Element:
    kind = integer_type(tensor.type.element)
    if kind is None:
        return None
    if kind.bits == 1:
        return site.some_element((ZERO, ONE), tensor.is_data) >= 1
    ends = listed_extremes(tensor.contents)
    e = site.some_element(ends and ends[:2], tensor.is_data)
    if kind.is_unsigned:
        site.grant((e >= 0) & (e < 1 << kind.bits))
    elif kind.bits < 64 and ends is None:
        site.grant(in_signed_range(e, kind.bits))
    return e


def built(
    site: Evaluator,
    shape: Shape,
    element: Generator,
    operands: Sequence[Shaped],
    source: Provenance,
) -> Contents | None:
    """Chooses the form of contents that are made from the operands."""
    given = [each.contents for each in operands]
    sizes = small_shape(shape) if all(isinstance(each, Table) for each in given) else None
    if sizes is not None:
        return Table(tuple([element(site, index) for index in indices_of(sizes)]), source)
    depth = 1 + max([each.depth for each in given if isinstance(each, Formula)], default=0)
    is_followed = all(
        isinstance(contents, Table | Formula)
        or (contents is not None and integer_type(each.type.element) is not None)
        for each, contents in zip(operands, given, strict=True)
    )
    if is_followed and depth <= _MAX_DEPTH:
        return Formula(element, source, depth)
    return None if source == Provenance.OTHER else Bounded(source)


def generated(
    site: Evaluator, shape: Shape, element: Generator, source: Provenance = Provenance.OTHER
) -> Contents | None:
    """Contents from a function of the index alone, as for a range."""
    return built(site, shape, element, (), source)


def filled(site: Evaluator, shape: Shape, value: Element) -> Contents | None:
    """Contents that have one value everywhere."""
    return None if value is None else generated(site, shape, lambda *_: value, source_of(value))


def _taking_from(contents: Contents | None, parts: Sequence[Shaped], onto: bool) -> Contents | None:
    if not isinstance(contents, Formula):
        return contents
    taken = tuple((each.type, each.contents) for each in parts)
    return Formula(contents.element, contents.source, contents.depth, taken, onto)


def reindexed(
    site: Evaluator,
    tensor: Shaped,
    shape: Shape,
    origin: Callable[[Shape], Sequence[Expr]],
    is_onto: bool = False,
) -> Contents | None:
    """`origin` gives the index of the tensor that an index of the result reads.

    `is_onto` says that a result which is not empty has each element of the tensor.
    """
    if tensor.contents is None:
        return None

    def element(there: Evaluator, index: Shape) -> Element:
        return element_at(there, tensor, origin(index))

    return _taking_from(built(site, shape, element, [tensor], tensor.source), [tensor], is_onto)


def some_of(tensor: Shaped, is_onto: bool = False) -> Contents | None:
    """Contents that are elements of the tensor, from places that are not followed."""
    if tensor.contents is None or integer_type(tensor.type.element) is None:
        return tensor.contents and Bounded(tensor.source)
    return Formula(lambda *_: None, tensor.source, 1, ((tensor.type, tensor.contents),), is_onto)


def reshaped(site: Evaluator, tensor: Shaped, shape: Shape) -> Contents | None:
    old = tensor.type.shape
    if isinstance(tensor.contents, Table):
        return tensor.contents if product(shape) == product(old) else None

    def origin(index: Shape) -> list[Expr]:
        pairs = [pair for pair in zip(index, shape, strict=True) if pair[1] != 1]
        dims, result = [d for d, size in enumerate(old) if size != 1], [ZERO] * len(old)
        while pairs and dims and pairs[-1][1] == old[dims[-1]]:
            result[dims.pop()] = pairs.pop()[0]
        rest = dot([at for at, _ in pairs], row_major(tuple(size for _, size in pairs)))
        for dim in reversed(dims):
            size = maximum(old[dim], 1)
            result[dim], rest = (rest % size, rest // size) if dim != dims[0] else (rest, ZERO)
        return result

    return reindexed(site, tensor, shape, origin, is_onto=True)


def transposed(site: Evaluator, tensor: Shaped, order: Sequence[int]) -> Contents | None:
    shape = tuple(tensor.type.shape[dim] for dim in order)
    return reindexed(
        site, tensor, shape, lambda at: [at[order.index(k)] for k in range(len(order))], True
    )


def _stretched_index(own: Shape, shape: Shape, dims: Iterable[int] | None, at: Shape) -> list[Expr]:
    """A size that may be 1 is broadcast just if it is, so its subscript is clamped."""
    dims = range(len(shape) - len(own), len(shape)) if dims is None else dims
    return [
        ZERO if size == 1 else at[dim] if size == shape[dim] else minimum(at[dim], size - 1)
        for size, dim in zip(own, dims, strict=True)
    ]


def stretched(
    site: Evaluator, tensor: Shaped, shape: Shape, dims: Sequence[int] | None = None
) -> Contents | None:
    """The tensor broadcast to `shape`. It stands for the given `dims` of that, or for the last."""
    own = tensor.type.shape
    if dims is None and own == shape:
        return tensor.contents
    return reindexed(site, tensor, shape, lambda at: _stretched_index(own, shape, dims, at), True)


def sliced(
    site: Evaluator, tensor: Shaped, offsets: Shape, sizes: Shape, steps: Shape
) -> Contents | None:
    def origin(index: Shape) -> list[Expr]:
        return [start + at * step for start, at, step in zip(offsets, index, steps, strict=True)]

    return reindexed(site, tensor, sizes, origin)


def taken(
    site: Evaluator, tensor: Shaped, indices: Shaped, dim: int, shape: Shape
) -> Contents | None:
    """It works as `numpy.take` does, where a negative index counts from the back."""
    size, end = tensor.type.shape[dim], dim + len(indices.type.shape)
    if indices.elements is None or constants(indices.elements) is None:
        return some_of(tensor)

    def origin(index: Shape) -> list[Expr]:
        picked = cast(Expr, element_at(site, indices, index[dim:end]))
        return [*index[:dim], picked + size if (picked.constant or 0) < 0 else picked, *index[end:]]

    return some_of(tensor) if small_shape(shape) is None else reindexed(site, tensor, shape, origin)


def padded(
    site: Evaluator, tensor: Shaped, low: Shape, shape: Shape, fill: Element
) -> Contents | None:
    """Only a table is followed through its padding."""
    source, sizes = tensor.source | source_of(fill), small_shape(shape)
    if tensor.elements is None or sizes is None or constants(low) is None:
        return Bounded(source)
    origins = (list(map(operator.sub, index, low)) for index in indices_of(sizes))
    places = [position_of(tensor.type.shape, origin) for origin in origins]
    return Table(tuple(fill if at is None else tensor.elements[at] for at in places), source)


def mapped(
    site: Evaluator,
    function: Scalar,
    operands: Sequence[Shaped],
    shape: Shape,
    source: Provenance | None = None,
) -> Contents | None:
    """Element by element, with broadcasting. By default its source is that of all the operands."""

    def element(there: Evaluator, index: Shape) -> Element:
        given = []
        for each in operands:
            own = each.type.shape
            at = index if own == shape else _stretched_index(own, shape, None, index)
            given.append(element_at(there, each, at))
        return None if any(e is None for e in given) else function(there, *given)

    return built(
        site, shape, element, operands, joined_source(operands) if source is None else source
    )


def flags_of(compared: Sequence[Shaped], contents: Contents | None) -> Contents | None:
    """How floats that are computed from the inputs' contents compare is up to those contents."""
    is_data = any(
        isinstance(each.contents, Bounded)
        and Provenance.INPUTS in each.source
        and integer_type(each.type.element) is None
        for each in compared
    )
    return Bounded(Provenance.INPUTS) if is_data else contents


def clipped(tensor: Shaped, low: Element, high: Element) -> Contents | None:
    """The contents of floats that have been clipped to these ends. None stands for no end."""
    values = [floats.value_of(x) if isinstance(x, Real) else None for x in (low, high)]
    if (high is not None and values[1] is None) or values == [None, None]:
        return tensor.contents
    greatest = math.inf if values[1] is None else values[1]
    ends = Rough(-math.inf if values[0] is None else min(values[0], greatest), greatest)
    if tensor.elements is not None and all(e is not None for e in tensor.elements):
        return tensor.contents
    depth = tensor.contents.depth + 1 if isinstance(tensor.contents, Formula) else 1
    return Formula(lambda there, at: element_at(there, tensor, at) or ends, tensor.source, depth)


def concatenated(
    site: Evaluator, parts: Sequence[Shaped], dim: int, shape: Shape
) -> Contents | None:
    """A small part whose elements are not listed leaves holes in a table."""
    sizes, source = small_shape(shape), joined_source(parts)
    shapes = [small_shape(part.type.shape) for part in parts]
    if sizes is not None and None not in shapes and any(part.elements for part in parts):
        result: list[Element] = []
        for row in range(math.prod(sizes[:dim])):
            for part, own in zip(parts, shapes, strict=True):
                width = math.prod((own or ())[dim:])
                result += (part.elements or [None] * (row + 1) * width)[row * width :][:width]
        return Table(tuple(result), source) if len(result) == math.prod(sizes) else None

    def element(there: Evaluator, index: Shape) -> Element:
        """A symbolic index has a formula only if it is sure to lie in one part."""
        at, cases = index[dim], list[tuple[Condition, Element]]()
        for part in parts:
            size, own = part.type.shape[dim], (*index[:dim], at, *index[dim + 1 :])
            if there.holds(is_inside := (at >= 0) & (at < size)):
                return element_at(there, part, own)
            if index[dim].constant is not None and not there.holds(~is_inside):
                cases.append((at < size, element_at(there, part, own)))
            at -= size
        chosen = cases[-1][1] if cases else None
        for is_here, e in reversed(cases[:-1]):
            if not (isinstance(e, Expr) and isinstance(chosen, Expr)):
                return None
            chosen = there.choose_number(is_here, e, chosen)
        return chosen

    return _taking_from(built(site, shape, element, parts, source), parts, True)


def reduced(
    function: Callable[[Sequence[Element]], Element], tensor: Shaped, dims: Sequence[int]
) -> Table | None:
    """Only a table is reduced. `function` gets the elements along `dims`, none of which is None."""
    sizes = small_shape(tensor.type.shape)
    if tensor.elements is None or sizes is None:
        return None
    kept = [dim for dim in range(len(sizes)) if dim not in dims]
    outer = small_shape(tuple(tensor.type.shape[dim] for dim in kept))
    if outer is None:
        return None
    rows: dict[Shape, list[Element]] = {index: [] for index in indices_of(outer)}
    for index, e in zip(indices_of(sizes), tensor.elements, strict=True):
        rows[tuple(index[dim] for dim in kept)].append(e)
    folded = [None if any(e is None for e in row) else function(row) for row in rows.values()]
    return Table(tuple(folded), tensor.source)


def replaced(tensor: Shaped, index: Sequence[Expr], value: Element) -> Table | None:
    """The contents of a small tensor after one element is set."""
    sizes, position = small_shape(tensor.type.shape), position_of(tensor.type.shape, index)
    if sizes is None:
        return None
    after = list(tensor.elements or [None] * math.prod(sizes))
    if position is None:
        return Table((None,) * len(after), Provenance.OTHER)
    after[position] = value
    return Table(tuple(after), tensor.source | source_of(value))
