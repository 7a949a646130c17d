"""The three forms in which the contents of a tensor or a vector are known.

- A `Table` lists the elements of a small static tensor. Programs compute their shapes in those.
- A `Formula` gives the element at any index, as for a range or a mask made by comparison.
- `Bounded` contents have no formula. At most, their least and greatest element are known.

Rules do not tell them apart: they go through `tensors.py`, which picks the form of a result.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from affine import Expr
from inference._types.formulas import numbers_in
from inference._types.types import Shape, Type
from inference._values.evaluator import Element, Evaluator, Real, Rough

UNBOUNDED = 1 << 62  # in place of a bound that there is not


def is_far(bound: Expr) -> bool:
    """A bound this far out comes from the width of a type, and says nothing."""
    return any(abs(n) >= 1 << 31 for n in numbers_in(bound))


class Provenance(enum.Flag):
    """What contents are made from. It is tracked from the inputs, and never guessed from a loss."""

    CONSTANT = 0
    INPUTS = enum.auto()  # the contents of the function's arguments
    OTHER = enum.auto()  # sizes, counters, or something that was not followed


class Extremes(NamedTuple):
    """Bounds on the elements of an integer tensor. They say nothing if it is empty."""

    least: Expr
    greatest: Expr
    is_reached: bool = False  # some element has each of the two values


@dataclass(frozen=True)
class Table:
    """The `elements` are in row-major order."""

    elements: tuple[Element, ...]
    source: Provenance


@dataclass(frozen=True, eq=False)
class Formula:
    """`element` is called only when something asks for an element, and under the facts there.

    If the elements are all taken from other tensors, those are its `parts`. `is_onto` says that it
    takes each of their elements. `depth` counts the formulas that it is built on.
    """

    element: Callable[[Evaluator, Shape], Element]
    source: Provenance
    depth: int = 1
    parts: tuple[tuple[Type, Contents | None], ...] = ()
    is_onto: bool = False


@dataclass(frozen=True, eq=False)
class Bounded:
    """One such object stands for one tensor: each read at one index gets the same variable."""

    source: Provenance = Provenance.OTHER
    extremes: Extremes | None = None


Contents: TypeAlias = Table | Formula | Bounded


def source_of(*elements: Element) -> Provenance:
    """The source of contents that are made of these numbers."""
    for each in elements:
        if each is None or isinstance(each, Rough):
            return Provenance.OTHER
        if (each.num if isinstance(each, Real) else each).variables:
            return Provenance.OTHER
    return Provenance.CONSTANT


def table(elements: Iterable[Element], source: Provenance | None = None) -> Table:
    listed = tuple(elements)
    return Table(listed, source_of(*listed) if source is None else source)
