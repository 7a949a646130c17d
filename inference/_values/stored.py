"""What is known of a tensor that is stored with a program."""

from __future__ import annotations

import functools
from typing import Any

from affine import FALSE, TRUE, as_expr
from inference._ir.operations import MAX_TRACKED_ELEMENTS
from inference._types.types import Shape, TensorType, dot, row_major
from inference._values import floats
from inference._values.contents import Bounded, Extremes, Formula, Provenance, Table
from inference._values.evaluator import Element
from inference._values.known import Shaped
from inference._values.scalars import PRECISION


@functools.lru_cache(maxsize=4096)
def tensor_type(shape: Shape, element: str) -> TensorType:
    """A model has thousands of values, but few distinct types."""
    return TensorType(shape, element)


def _element(number: Any, element: str) -> Element:
    if element in PRECISION:
        return floats.exactly(number, PRECISION[element])
    return (TRUE if number else FALSE) if element == "i1" else as_expr(number)


def of_numbers(dims: tuple[int, ...], element: str, numbers: list[Any]) -> Shaped:
    found = tensor_type(tuple(map(as_expr, dims)), element)
    if len(numbers) <= MAX_TRACKED_ELEMENTS:
        return Shaped(
            found, Table(tuple(_element(n, element) for n in numbers), Provenance.CONSTANT)
        )
    if element not in ("i64", "i32"):
        return Shaped(found, Bounded(Provenance.CONSTANT))
    first, rise, strides = numbers[0], numbers[1] - numbers[0], row_major(found.shape)
    if all(number == first + at * rise for at, number in enumerate(numbers)):
        return Shaped(
            found, Formula(lambda _, at: dot(at, strides) * rise + first, Provenance.CONSTANT)
        )
    ends = Extremes(as_expr(min(numbers)), as_expr(max(numbers)), is_reached=True)
    return Shaped(found, Bounded(Provenance.CONSTANT, ends))
