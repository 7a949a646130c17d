"""PyTorch's integer formulas, read once each, and sizes written as PyTorch would write them."""

from __future__ import annotations

import functools
import importlib
from typing import Any, NamedTuple

from affine._errors import AffineError
from affine._export.sympy_bridge import SympyWriter
from affine._export.sympy_reading import Reading
from affine._facts import Facts
from affine._values.condition import Condition
from affine._values.expr import FLOOR, ONE, Expr

_REMEMBERED = 1 << 15  # a compile of a large model has a few thousand distinct formulas


class Formula(NamedTuple):
    """It means what PyTorch's does only where all its `divisors` are positive."""

    value: Expr | Condition
    divisors: frozenset[Expr]
    symbols: frozenset[Any]

    def is_defined(self, facts: Facts) -> bool:
        return all(facts.implies(divisor >= 1) for divisor in self.divisors)


class _WithPositiveDivisors(Reading):
    def __init__(self) -> None:
        super().__init__(None)
        self.divisors: set[Expr] = set()

    def split(self, node: Any, divisor: Expr) -> tuple[Expr, Expr]:
        if not divisor.atoms:
            return super().split(node, divisor)
        self.divisors.add(divisor)
        return ONE, divisor


@functools.lru_cache(_REMEMBERED)
def read(node: Any) -> Formula | None:
    """None if it has floats, or anything else that is no integer arithmetic."""
    reading = _WithPositiveDivisors()
    try:
        reading.read(node)
        is_condition = id(node) in reading.conditions
        value = reading.condition(node) if is_condition else reading.number(node)
    except AffineError:
        return None
    symbols = frozenset(reading.symbols.values())
    is_whole = all(symbol.is_integer for symbol in symbols)
    return Formula(value, frozenset(reading.divisors), symbols) if is_whole else None


class SizeWriter(SympyWriter):
    """For a size, which Python computes. An index goes through `to_sympy`, as C computes it."""

    def __init__(self, symbols: list[Any]) -> None:
        super().__init__(symbols)
        self.functions = importlib.import_module("torch.utils._sympy.functions")

    def division(self, kind: int, num: Expr, den: Expr) -> Any:
        top, bottom = self.sum(num), self.sum(den)
        if kind == FLOOR:
            return self.functions.FloorDiv(top, bottom)
        is_plain = top.is_nonnegative and bottom.is_nonnegative
        return (self.functions.Mod if is_plain else self.functions.PythonMod)(top, bottom)
