"""Sequences of tensors: each item while that is possible, and else what all of them share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from affine import Expr, as_expr
from inference._types.types import TensorType
from inference._values.evaluator import Evaluator, NoFormulaError
from inference._values.known import Listed, Shaped

Alike: TypeAlias = tuple[Expr | None, ...] | None


def shared(a: Alike, b: Alike) -> Alike:
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(x if x == y else None for x, y in zip(a, b, strict=True))


def of_items(items: Sequence[Shaped], element: str) -> Listed:
    alike: Alike = items[0].type.shape if items else None
    for item in items[1:]:
        alike = shared(alike, item.type.shape)
    return Listed(as_expr(len(items)), element, alike, tuple(items))


def extended(source: Listed, count: Expr, alike: Alike) -> Listed:
    """With `count` more items, which share the sizes `alike`."""
    both = alike if source.length == 0 else shared(source.alike, alike)
    return Listed(source.length + count, source.element, both)


def inserted(source: Listed, item: Shaped, at: int | None) -> Listed:
    if source.items is None or at is None:
        return extended(source, as_expr(1), item.type.shape)
    return of_items((*source.items[:at], item, *source.items[at:]), source.element)


def some_item(source: Listed, site: Evaluator) -> Shaped:
    if source.alike is None:
        raise NoFormulaError("the rank of the items is not known")
    shape = [site.fresh(is_size=True) if size is None else size for size in source.alike]
    return Shaped(TensorType(shape, source.element))
