"""To and from sympy, and from the sympy functions that PyTorch defines."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from typing import Any

from affine._errors import AffineError, LimitError
from affine._values.expr import (
    FLOOR,
    MIN,
    MOD,
    ONE,
    PRODUCT,
    VARIABLE,
    Atom,
    Expr,
    ExprLike,
    as_expr,
)
from affine._values.interning import variable
from affine._values.limits import MAX_DEGREE
from affine._values.operators import maximum, minimum, total
from affine._values.polynomial import exact_quotient
from affine._values.printer import check_printable
from affine._values.traverse import subterms

_Fraction = tuple[Expr, Expr]
_MAX_SYMPY_DEPTH = 40

# PyTorch's classes are matched by name, so that torch is never imported.
_INTEGER_FUNCTIONS: dict[str, Any] = {
    "Mod": lambda x, d: x % d,
    "PythonMod": lambda x, d: x % d,
    "FloorDiv": lambda x, d: x // d,
    "CleanDiv": lambda x, d: x // d,
    "CeilDiv": lambda x, d: x.ceildiv(d),
    "ModularIndexing": lambda x, d, m: x // d % m,
    "Min": minimum,
    "Max": maximum,
    "Abs": lambda x: maximum(x, -x),
    "Identity": lambda x: x,
}
_DIVISIONS = frozenset({"Mod", "PythonMod", "FloorDiv", "CleanDiv", "CeilDiv", "ModularIndexing"})


def to_sympy(e: ExprLike, symbols: Iterable[Any] = ()) -> Any:
    """An equal sympy expression, over the given sympy `symbols` or else new integer ones.

    A remainder becomes `x - d*floor(x/d)`, because sympy rewrites nested `Mod` wrongly.
    """
    sympy = importlib.import_module("sympy")
    given, named = as_expr(e), {symbol.name: symbol for symbol in symbols}
    check_printable(given)
    images: dict[Atom, Any] = {}

    def of_sum(part: Expr) -> Any:
        return sympy.Add(
            part.const, *(k * images[a] for a, k in zip(part.atoms, part.coeffs, strict=True))
        )

    for atom in subterms([given]):
        args = [of_sum(arg) for arg in atom.args]
        if atom.depth > _MAX_SYMPY_DEPTH:
            raise LimitError(
                f"sympy cannot take an expression nested more than {_MAX_SYMPY_DEPTH} deep"
            )
        if atom.kind == VARIABLE:
            images[atom] = named.get(atom.name, sympy.Symbol(atom.name, integer=True))
        elif atom.kind == PRODUCT:
            images[atom] = sympy.Mul(*(images[factor] for factor in atom.factors))
        elif atom.kind in (FLOOR, MOD):
            quotient = sympy.floor(args[0] / args[1], evaluate=False)
            images[atom] = quotient if atom.kind == FLOOR else args[0] - args[1] * quotient
        else:
            images[atom] = (sympy.Min if atom.kind == MIN else sympy.Max)(*args, evaluate=False)
    return of_sum(given)


def _refusal(node: Any, why: str) -> AffineError:
    return AffineError(f"cannot take `{node}` from sympy: {why}")


def _whole(node: Any, fraction: _Fraction) -> Expr:
    value = exact_quotient(*fraction)
    if value is None:
        raise _refusal(node, "it need not be an integer; wrap it in floor or ceiling")
    return total([value])


def _convert(node: Any, args: list[_Fraction]) -> _Fraction:
    """The node as a numerator and a positive denominator."""
    kind = type(node).__name__
    if node.is_Rational:
        return as_expr(int(node.p)), as_expr(int(node.q))
    if node.is_Symbol and node.is_integer is not False:
        return variable(node.name), ONE
    if node.is_Add:
        common = ONE
        for den in dict.fromkeys(den for _, den in args):
            common *= den
        return total(num * _whole(node, (common, den)) for num, den in args), common
    if node.is_Mul or (node.is_Pow and node.exp.is_Integer and abs(node.exp) <= MAX_DEGREE):
        if node.is_Pow and node.exp < 0 and node.base.is_positive is False:
            raise _refusal(node, "a divisor must be positive")
        parts = (
            args if node.is_Mul else [args[0][:: 1 if node.exp > 0 else -1]] * abs(int(node.exp))
        )
        num = den = ONE
        for part in parts:
            num, den = num * part[0], den * part[1]
        return num, den
    if kind in ("floor", "ceiling"):
        num, den = args[0]
        return num // den if kind == "floor" else num.ceildiv(den), ONE
    if kind not in _INTEGER_FUNCTIONS:
        raise _refusal(
            node, "it is not an integer sum, product, division, remainder, minimum or maximum"
        )
    if kind in _DIVISIONS and any(divisor.is_positive is False for divisor in node.args[1:]):
        raise _refusal(node, "a divisor must be positive")
    operands = [_whole(arg, fraction) for arg, fraction in zip(node.args, args, strict=True)]
    return _INTEGER_FUNCTIONS[kind](*operands), ONE


def from_sympy(expression: Any) -> Expr:
    """An equal expression. PyTorch's `FloorDiv`, `CeilDiv` and `ModularIndexing` are read too.

    Symbols count as integers, and their assumptions are not kept: state those as facts.
    """
    if not hasattr(expression, "is_Symbol"):
        if isinstance(expression, str):
            raise TypeError("expected a sympy expression; for text use parse")
        return as_expr(expression)
    done: dict[int, _Fraction] = {}
    symbols: dict[str, Any] = {}
    stack = [expression]
    while stack:
        node = stack[-1]
        waiting = [arg for arg in node.args if id(arg) not in done]
        known = (
            node.is_Add
            or node.is_Mul
            or node.is_Pow
            or type(node).__name__ in {*_INTEGER_FUNCTIONS, "floor", "ceiling"}
        )
        if waiting and known:
            stack += waiting
            continue
        stack.pop()
        if node.is_Symbol and symbols.setdefault(node.name, node) != node:
            raise _refusal(node, "two different symbols have this name")
        done[id(node)] = _convert(node, [done[id(arg)] for arg in node.args] if known else [])
    return _whole(expression, done[id(expression)])
