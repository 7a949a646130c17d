"""To sympy, in its own functions or in those that PyTorch defines."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from typing import Any

from affine._errors import LimitError
from affine._export.sympy_reading import assumed_of
from affine._facts import Facts, FactsLike, as_facts
from affine._values.condition import ALL, Condition
from affine._values.condition_text import sides
from affine._values.expr import (
    FLOOR,
    MIN,
    MOD,
    PRODUCT,
    VARIABLE,
    XOR,
    Atom,
    Expr,
    ExprLike,
    as_expr,
    lone_atom,
    of_atom,
)
from affine._values.operators import maximum, total
from affine._values.parser import parse_either
from affine._values.polynomial import term
from affine._values.printer import check_printable
from affine._values.rewriters import without_xors

_MAX_SYMPY_DEPTH = 40


class SympyWriter:
    def __init__(self, symbols: list[Any]) -> None:
        self.sympy = importlib.import_module("sympy")
        self.functions = self.sympy  # where Min and Max come from
        self.named = {symbol.name: symbol for symbol in symbols}
        self.images: dict[Atom, Any] = {}

    def condition(self, c: Condition) -> Any:
        if c.kind >= ALL:
            join = self.sympy.And if c.kind == ALL else self.sympy.Or
            return join(*(self.condition(part) for part in c.parts))
        left, relation, right = sides(c)
        return self.sympy.Rel(self.sum(left), self.sum(right), relation)

    def sum(self, e: Expr) -> Any:
        check_printable(e)
        terms = zip(e.atoms, e.coeffs, strict=True)
        return self.sympy.Add(e.const, *(coeff * self.image(atom) for atom, coeff in terms))

    def image(self, atom: Atom) -> Any:
        if atom.depth > _MAX_SYMPY_DEPTH:
            raise LimitError(
                f"sympy cannot take an expression nested more than {_MAX_SYMPY_DEPTH} deep"
            )
        if atom not in self.images:
            self.images[atom] = self._operation(atom)
        return self.images[atom]

    def _operation(self, atom: Atom) -> Any:
        if atom.kind == VARIABLE:
            return self.named.get(atom.name, self.sympy.Symbol(atom.name, integer=True))
        if atom.kind == PRODUCT:
            return self.sympy.Mul(*(self.image(factor) for factor in atom.factors))
        if atom.kind in (FLOOR, MOD):
            return self.division(atom.kind, *atom.args)
        if atom.kind == XOR:
            return self.sum(without_xors(of_atom(atom)))
        pick = self.functions.Min if atom.kind == MIN else self.functions.Max
        return pick(*(self.sum(arm) for arm in atom.args), evaluate=False)

    def division(self, kind: int, num: Expr, den: Expr) -> Any:
        top, bottom = self.sum(num), self.sum(den)
        quotient = self.sympy.floor(top / bottom, evaluate=False)
        return quotient if kind == FLOOR else top - bottom * quotient


class _Torch(SympyWriter):
    """Inductor prints `%` and `/` as C does, so no numerator may be negative."""

    def __init__(self, symbols: list[Any], facts: Facts) -> None:
        super().__init__(symbols)
        self.functions = importlib.import_module("torch.utils._sympy.functions")
        self.facts = facts.assume(*assumed_of(symbols).conditions)

    def division(self, kind: int, num: Expr, den: Expr) -> Any:
        inner = lone_atom(num)
        if kind == MOD and inner is not None and inner.kind == FLOOR:
            if self.facts.implies(inner.args[0] >= 0):
                digit = (self.sum(part) for part in (*inner.args, den))
                return self.functions.ModularIndexing(*digit, evaluate=False)
        # (x + d*k) // d == x // d + k, and (x + d*k) mod d == x mod d. The sum is left to sympy, as
        # ours would put a quotient and its remainder together again.
        copies, bottom = self._copies_to_add(num, den), self.sum(den)
        top = self.sum(num) + bottom * self.sum(copies)
        if kind == MOD:
            return self.functions.ModularIndexing(top, 1, bottom, evaluate=False)
        return self.functions.FloorDiv(top, bottom, evaluate=False) - self.sum(copies)

    def _copies_to_add(self, num: Expr, den: Expr) -> Expr:
        """A `k` with `num + den * k >= 0`, as plain as can be found."""
        defined = den < 1
        for count in (0, 1, 2):
            if self.facts.implies(defined | (num + den * count >= 0)):
                return as_expr(count)
        # Each negative term, rounded up to a multiple of the divisor.
        step = den.constant or 1
        terms = zip(num.atoms, num.coeffs, strict=True)
        copies = total(term(atom, -(coeff // step)) for atom, coeff in terms if coeff < 0)
        copies -= min(num.const, 0) // step
        is_enough = self.facts.implies(defined | (num + den * copies >= 0))
        return copies if is_enough else maximum(-num, 0)


def to_sympy(
    e: ExprLike | Condition,
    symbols: Iterable[Any] = (),
    *,
    torch: bool = False,
    facts: FactsLike = None,
) -> Any:
    """An equal sympy expression or condition, over the given `symbols` or else new integer ones.

    A remainder becomes `x - d*floor(x/d)`, because sympy rewrites nested `Mod` wrongly.

    With `torch`, the result has PyTorch's `FloorDiv`, `ModularIndexing`, `Min` and `Max`. Inductor
    divides as C does, so multiples of the divisor are added to each numerator that could be
    negative, going by `facts` and by the signs that `symbols` assume.

    >>> to_sympy("0 <= i < n")
    (0 <= i) & (i < n)
    """
    given = parse_either(e) if isinstance(e, str) else e
    writer = _Torch(list(symbols), as_facts(facts)) if torch else SympyWriter(list(symbols))
    return writer.condition(given) if isinstance(given, Condition) else writer.sum(as_expr(given))
