"""Tensors that a loop advances by the same amount in each iteration, as it does a tile of pointers.

The *gain* is what one iteration adds to the element at an index. It is a formula in placeholders
for that index. For `p = base + arange(4); for i = 0 to n: p += 4`, the gain is 4, and so the
element of `p` at the index `k` is `base + k + i * 4`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeGuard

from affine import Expr, symbol
from inference._interpreter.cursor import Cursor
from inference._types.formulas import ZERO
from inference._types.text import integer_type
from inference._types.types import Shape
from inference._values import tensors
from inference._values.contents import Bounded, Formula, Provenance
from inference._values.evaluator import Element, Evaluator
from inference._values.known import Known, Shaped

_PLACEHOLDER = "_carried_index"


def _placeholders(rank: int) -> list[Expr]:
    return [symbol(f"{_PLACEHOLDER}{dim}") for dim in range(rank)]


def _at(gain: Expr, index: Sequence[Expr]) -> Expr:
    return gain.substitute(dict(zip(_placeholders(len(index)), index, strict=True)))


def at_the_origin(gain: Expr) -> Expr:
    return gain.substitute({name: ZERO for name in gain.variables if name.startswith(_PLACEHOLDER)})


def has_formula(known: Known) -> TypeGuard[Shaped]:
    """Whether it is a tensor of integers, with a formula for its elements."""
    if not (isinstance(known, Shaped) and isinstance(known.contents, Formula)):
        return False
    return integer_type(known.type.element) is not None


def gain_of(outside: Cursor, body: Cursor, old: Known, new: Known) -> Expr | None:
    """None unless the gain is the same in each iteration."""
    if not (isinstance(old, Shaped) and isinstance(new, Shaped) and old.type == new.type):
        return None

    def gain_at(there: Cursor, index: Shape) -> Expr | None:
        before, after = (tensors.element_at(there, each, index) for each in (old, new))
        if not (isinstance(before, Expr) and isinstance(after, Expr)):
            return None
        pairs = zip(index, _placeholders(len(index)), strict=True)
        return (after - before).substitute({at: name for at, name in pairs if at.constant is None})

    gain = body.each_index(old.type.shape, gain_at)
    if gain is None or not outside.is_visible(at_the_origin(gain)):
        return None
    return outside.scope.total(gain)


def advanced(here: Cursor, first: Shaped, value: Known, gained: Expr | None) -> Known:
    """`value` has the elements of `first`, once they have `gained` that much."""
    if not isinstance(value, Shaped) or value.type != first.type:
        return value
    if gained is None:
        return value if value.elements else replace(value, contents=Bounded())

    def element(there: Evaluator, index: Shape) -> Element:
        start = tensors.element_at(there, first, index)
        return start + _at(gained, index) if isinstance(start, Expr) else None

    contents = tensors.built(here, first.type.shape, element, [first], Provenance.OTHER)
    return replace(value, contents=contents)
