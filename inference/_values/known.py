"""What the pass knows of one value. None stands for nothing at all.

Loops and branches treat all kinds of value alike, through their *leaves*: the numbers and flags
that a value is made of. A `tensor<?x2xf32>` has its two sizes as leaves, and a `tensor<2xi32>` has
its size and its two elements. Whatever is no leaf, such as a float, is forgotten when it changes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from affine import Condition, Expr
from inference._ir.operations import MAX_NAMED_ELEMENTS
from inference._memory.places import Place
from inference._types.text import integer_type
from inference._types.types import Type, formulas_of, names_in, with_formulas
from inference._values.contents import Bounded, Contents, Provenance, Table
from inference._values.evaluator import Element, Real, Rough


@dataclass(frozen=True)
class Shaped:
    """A tensor or a buffer. A tensor has a `place` only while iterations of a loop share it."""

    type: Type
    contents: Contents | None = None
    place: Place | None = None

    @property
    def elements(self) -> tuple[Element, ...] | None:
        """Its elements in row-major order, if it is small and they are listed."""
        return self.contents.elements if isinstance(self.contents, Table) else None

    @property
    def source(self) -> Provenance:
        return Provenance.OTHER if self.contents is None else self.contents.source

    @property
    def is_data(self) -> bool:
        """Whether the caller decides its contents, which no size has a part in."""
        return self.source == Provenance.INPUTS


@dataclass(frozen=True)
class Pointer:
    """A buffer whose sizes are not known, such as an unranked memref."""

    place: Place


@dataclass(frozen=True)
class Listed:
    """A sequence of tensors. `alike` has the sizes that all share, and None where they differ."""

    length: Expr
    element: str
    alike: tuple[Expr | None, ...] | None = None  # None if not even the rank is known
    items: tuple[Shaped, ...] | None = None
    cut: tuple[int, Expr] | None = None  # a dim, and what the items' sizes along it add up to


@dataclass(frozen=True)
class Wrapped:
    """An optional value."""

    is_present: Condition
    content: Known


Known: TypeAlias = (
    Expr | Condition | Real | Rough | Shaped | Pointer | Contents | Listed | Wrapped | None
)
"""A vector is known by its contents alone, since its type gives its shape."""

Leaf: TypeAlias = Expr | Condition | None


def only_element(known: Known) -> Element:
    """A number itself, or all that a tensor of one element holds."""
    if isinstance(known, Shaped):
        return known.elements[0] if known.elements and len(known.elements) == 1 else None
    return known if isinstance(known, Element) else None


def place_of_value(known: Known) -> Place | None:
    return known.place if isinstance(known, Shaped | Pointer) else None


def with_place(known: Known, place: Place | None) -> Known:
    if isinstance(known, Shaped):
        return known if known.place is place else Shaped(known.type, known.contents, place)
    return known if place is None else Pointer(place)


def _carried_count(found: Type) -> int:
    """How many elements of a tensor of this type are leaves."""
    sizes = [size.constant for size in found.shape]
    if None in sizes or integer_type(found.element) is None:
        return 0
    count = math.prod(size or 0 for size in sizes)
    return count if 0 <= count <= MAX_NAMED_ELEMENTS else 0


def leaves(known: Known) -> list[Leaf]:
    """The formulas of its type come first, and then any elements."""
    if isinstance(known, Shaped):
        count = _carried_count(known.type)
        held = known.elements if count and known.elements else [None] * count
        return [
            *formulas_of(known.type),
            *(e if isinstance(e, Expr | Condition) else None for e in held),
        ]
    if isinstance(known, Listed):
        return [known.length]
    return [known] if isinstance(known, Expr | Condition) else []


def form_of(known: Known) -> tuple[object, ...]:
    """What two values must share for the formulas of their types to pair up."""
    if isinstance(known, Shaped):
        found = known.type
        return len(found.shape), len(formulas_of(found)), getattr(found, "layout", None)
    return isinstance(known, Expr), isinstance(known, Condition), isinstance(known, Listed)


def with_leaves(known: Known, new: Sequence[Leaf], source: Provenance = Provenance.OTHER) -> Known:
    """A value of the same form and place. Elements count only if there are just enough of them."""
    if isinstance(known, Shaped):
        count = len(formulas_of(known.type))
        found = with_formulas(known.type, [e for e in new[:count] if isinstance(e, Expr)])
        held = tuple(new[count:])
        if len(held) == _carried_count(found) and any(e is not None for e in held):
            return Shaped(found, Table(held, source), known.place)
        return Shaped(found, None if source == Provenance.OTHER else Bounded(source), known.place)
    if isinstance(known, Listed):
        return Listed(new[0], known.element) if isinstance(new[0], Expr) else None
    if isinstance(known, Expr | Condition):
        return new[0]
    return known if isinstance(known, Pointer) else None


def names_of(known: Known) -> frozenset[str]:
    if isinstance(known, Shaped):
        contents = [e for e in known.elements or () if isinstance(e, Expr)]
        return names_in([*formulas_of(known.type), *contents])
    if isinstance(known, Listed):
        return names_in([known.length, *(size for size in known.alike or () if size is not None)])
    return known.variables if isinstance(known, Expr | Condition) else frozenset()


def retyped(known: Shaped, change: Callable[[Expr], Expr]) -> Shaped:
    return replace(known, type=with_formulas(known.type, map(change, formulas_of(known.type))))
