"""What index code costs. A rewrite must lower the cost, so repeating it comes to an end."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from affine import Expr
from affine.view import FloorDiv, Mod, Product, Sum, view, walk
from inference._types.formulas import operands_of

_DIVISION = re.compile(r"\b(?:floordiv|ceildiv|mod)\b")
_SLOW = re.compile(r"div|rem|min|max|select|shr|and")


class Price(NamedTuple):
    slow: int = 0  # divisions, remainders and choices
    quick: int = 0
    operations: int = 0


def summed(costs: Iterable[Price]) -> Price:
    return Price(*map(sum, zip(*costs, strict=True)))


def divisions_in(text: str) -> int:
    """The divisions of a map as it is written, which reading it would already simplify."""
    return len(_DIVISION.findall(text))


def _of_formula(e: Expr) -> Price:
    """A subterm counts as often as it is used, since a map cannot name one."""
    costs: dict[Expr, Price] = {}
    for part in walk(e):
        own, operands = Price(), operands_of(node := view(part))
        if isinstance(node, FloorDiv | Mod):
            own = Price(slow=1)
        elif isinstance(node, Product):
            own = Price(quick=len(operands) - 1)
        elif isinstance(node, Sum):
            products = sum(abs(weight) != 1 for _, weight in node.terms)
            own = Price(quick=len(operands) - (node.constant == 0) + products)
        costs[part] = summed([own, *(costs[each] for each in operands)])
    return costs[e]


def of_groups(groups: Sequence[Sequence[Expr]]) -> Price:
    """The price of one `affine` operation, with the arms of each minimum or maximum."""
    choices = sum(len(group) - 1 for group in groups)
    return summed([Price(choices, 0, 1), *(_of_formula(e) for group in groups for e in group)])


def of_operation(name: str) -> Price:
    """The price of one operation of `arith` or `index`."""
    if name.endswith("constant"):
        return Price()
    return Price(1, 0, 1) if _SLOW.search(name.partition(".")[2]) else Price(0, 1, 1)
