"""From sympy, and from the sympy functions that PyTorch defines."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from affine._deciding.choices import select
from affine._deciding.guards import clamped, with_guards
from affine._errors import AffineError
from affine._facts import Facts, FactsLike, as_facts
from affine._values.condition import FALSE, TRUE, Condition, all_of, any_of, compare, exprs_of
from affine._values.expr import (
    ONE,
    Expr,
    as_expr,
)
from affine._values.interning import variable
from affine._values.limits import MAX_DEGREE
from affine._values.operators import maximum, minimum, total
from affine._values.polynomial import exact_quotient, product_of
from affine._values.traverse import symbolic_divisors

_Fraction = tuple[Expr, Expr]
_Splitter = Callable[[Expr], tuple[Expr, Expr]]  # from a divisor to its sign and its magnitude
_Functions = dict[str, tuple[int | None, Callable[..., Expr]]]

# PyTorch's classes are matched by name, so that torch is never imported.
# A division lists what it does with each of its divisors.
_DIVISIONS = {
    "Mod": ["mod"],
    "PythonMod": ["mod"],
    "FloorDiv": ["floor"],
    "CleanDiv": ["floor"],
    "CeilDiv": ["ceiling"],
    "ModularIndexing": ["floor", "mod"],
}
# Each has its number of arguments (None for any) and its meaning.
_INTEGER_FUNCTIONS: _Functions = {
    "Min": (None, minimum),
    "Max": (None, maximum),
    "Abs": (1, lambda x: maximum(x, -x)),
    "Identity": (1, lambda x: x),
}
_ROUNDINGS = ("floor", "ceiling")
_CHOICES = ("Where", "Piecewise")
_CONNECTIVES: dict[str, Callable[[list[Condition]], Condition]] = {
    "BooleanTrue": lambda _: TRUE,
    "BooleanFalse": lambda _: FALSE,
    "And": all_of,
    "Or": any_of,
    "Not": lambda parts: ~parts[0],
}


def _refusal(node: Any, why: str) -> AffineError:
    return AffineError(f"cannot take `{node}` from sympy: {why}")


def _whole(node: Any, fraction: _Fraction) -> Expr:
    value = exact_quotient(*fraction)
    if value is None:
        raise _refusal(node, "it need not be an integer; wrap it in floor or ceiling")
    return value


def _is_readable(node: Any) -> bool:
    """Whether the node is an operation whose arguments are worth converting."""
    kind = type(node).__name__
    if kind in _DIVISIONS:
        return len(node.args) == len(_DIVISIONS[kind]) + 1
    if kind in _INTEGER_FUNCTIONS:
        return _INTEGER_FUNCTIONS[kind][0] in (None, len(node.args))
    if node.is_Pow:
        return bool(node.exp.is_Integer and abs(node.exp) <= MAX_DEGREE)
    return bool(node.is_Add or node.is_Mul or (kind in _ROUNDINGS and len(node.args) == 1))


def _operands(node: Any) -> list[Any]:
    """What must be read before the node."""
    kind = type(node).__name__
    if kind == "Piecewise" and type(node.args[-1].cond).__name__ == "BooleanTrue":
        tested = [part for value, test in node.args[:-1] for part in (test, value)]
        return [*tested, node.args[-1].expr]
    is_logic = kind in _CONNECTIVES or node.is_Relational
    is_where = kind == "Where" and len(node.args) == 3
    return list(node.args) if is_logic or is_where or _is_readable(node) else []


def _divided(kind: str, operands: list[Expr], split: _Splitter) -> Expr:
    """Python's `x // d` is `(x * s) // |d|`, and `x % d` is `(x * s) % |d| * s`, for d's sign s."""
    value = operands[0]
    for step, divisor in zip(_DIVISIONS[kind], operands[1:], strict=True):
        sign, size = split(divisor)
        value *= sign
        if step == "mod":
            value = value % size * sign
        else:
            value = value // size if step == "floor" else value.ceildiv(size)
    return value


def _product(factors: list[_Fraction]) -> _Fraction:
    return product_of([num for num, _ in factors]), product_of([den for _, den in factors])


def _leaf(node: Any) -> _Fraction:
    if node.is_Rational:
        return as_expr(int(node.p)), as_expr(int(node.q))
    if node.is_Symbol and node.is_integer is not False:
        return variable(node.name), ONE
    raise _refusal(
        node, "it is not an integer sum, product, division, remainder, minimum or maximum"
    )


def _operation(node: Any, args: list[_Fraction], split: _Splitter) -> _Fraction:
    """The node as a numerator and a positive denominator."""
    if node.is_Add:
        common = product_of(list(dict.fromkeys(den for _, den in args)))
        return total(num * _whole(node, (common, den)) for num, den in args), common
    if node.is_Mul:
        return _product(args)
    kind, (num, den) = type(node).__name__, args[0]
    if node.is_Pow:
        if node.exp < 0:
            sign, size = split(num)
            num, den = den * sign, size
        return _product([(num, den)] * abs(int(node.exp)))
    if kind in _ROUNDINGS:
        return num // den if kind == "floor" else num.ceildiv(den), ONE
    operands = [_whole(arg, fraction) for arg, fraction in zip(node.args, args, strict=True)]
    if kind in _DIVISIONS:
        return _divided(kind, operands, split), ONE
    return _INTEGER_FUNCTIONS[kind][1](*operands), ONE


class Reading:
    """One conversion, from the leaves up and without recursion."""

    def __init__(self, facts: FactsLike) -> None:
        self.facts = as_facts(facts)
        self.numbers: dict[int, _Fraction] = {}
        self.conditions: dict[int, Condition] = {}
        self.symbols: dict[str, Any] = {}

    def read(self, root: Any) -> None:
        stack = [root]
        while stack:
            node = stack[-1]
            operands = _operands(node)
            if waiting := [arg for arg in operands if not self._is_read(arg)]:
                stack += waiting
            else:
                self._convert(stack.pop(), operands)

    def _is_read(self, node: Any) -> bool:
        return id(node) in self.numbers or id(node) in self.conditions

    def _convert(self, node: Any, operands: list[Any]) -> None:
        kind = type(node).__name__
        if kind in _CONNECTIVES:
            self.conditions[id(node)] = _CONNECTIVES[kind]([self.condition(a) for a in operands])
        elif node.is_Relational:
            (a, b), (c, d) = (self.fraction(side) for side in operands)
            self.conditions[id(node)] = compare(a * d, node.rel_op, c * b)
        elif kind in _CHOICES and operands:
            self.numbers[id(node)] = self._choice(node, operands), ONE
        elif operands:
            fractions = [self.fraction(a) for a in operands]
            self.numbers[id(node)] = _operation(node, fractions, partial(self.split, node))
        elif node.is_Symbol and self.symbols.setdefault(node.name, node) != node:
            raise _refusal(node, "two different symbols have this name")
        else:
            self.numbers[id(node)] = _leaf(node)

    def _known(self) -> Facts:
        return self.facts.assume(assumed_of(self.symbols.values()))

    def split(self, node: Any, divisor: Expr) -> tuple[Expr, Expr]:
        """Its sign and its magnitude. Where it is 0, sympy's formula has no value to keep."""
        if divisor == 0:
            raise _refusal(node, "it divides by 0")
        known = self._known() if divisor.atoms else self.facts
        if known.implies(divisor >= 0):
            return ONE, divisor
        if known.implies(divisor <= 0):
            return -ONE, -divisor
        return select(divisor >= 1, 1, -1), maximum(divisor, -divisor)

    def _choice(self, node: Any, operands: list[Any]) -> Expr:
        """`operands` are a condition and a value for each case, then the value otherwise."""
        result = self._branch(operands[-1])
        for at in range(len(operands) - 3, -1, -2):
            test = self.condition(operands[at])
            if test.parts:
                test = with_guards(test, self._doubtful_divisors(exprs_of(test)))
            if at and self._doubtful_divisors(exprs_of(test)):
                raise _refusal(node, "a later test has a divisor that need not be positive")
            result = select(test, self._branch(operands[at + 1]), result)
        return result

    def _branch(self, node: Any) -> Expr:
        """Its value where it is chosen. It is made to be defined elsewhere too."""
        value = self.number(node)
        return clamped(value, self._doubtful_divisors([value]))

    def _doubtful_divisors(self, exprs: list[Expr]) -> list[Expr]:
        return [d for d in symbolic_divisors(exprs) if not self._known().implies(d >= 1)]

    def fraction(self, node: Any) -> _Fraction:
        if id(node) not in self.numbers:
            raise _refusal(node, "it is a condition; use condition_from_sympy")
        return self.numbers[id(node)]

    def number(self, node: Any) -> Expr:
        return _whole(node, self.fraction(node))

    def condition(self, node: Any) -> Condition:
        if id(node) not in self.conditions:
            raise _refusal(node, "it is not a comparison, or an and, or or not of those")
        return self.conditions[id(node)]


def assumed_of(symbols: Iterable[Any]) -> Facts:
    """What sympy assumes of the signs of its symbols."""
    signed = [symbol for symbol in symbols if symbol.is_nonnegative]
    return Facts(*(variable(s.name) >= (1 if s.is_positive else 0) for s in signed))


def from_sympy(expression: Any, *, facts: FactsLike = None) -> Expr:
    """An equal expression. PyTorch's `FloorDiv`, `ModularIndexing`, `Where` and kin are read too.

    Symbols count as integers, and their assumptions are not kept: state those as facts.
    A division is read for both signs of its divisor, which makes a longer formula, unless the
    symbols' assumptions or `facts` give the sign.
    """
    if not hasattr(expression, "is_Symbol"):
        if isinstance(expression, str):
            raise TypeError("expected a sympy expression; for text use parse")
        return as_expr(expression)
    reading = Reading(facts)
    reading.read(expression)
    return reading.number(expression)


def condition_from_sympy(condition: Any, *, facts: FactsLike = None) -> Condition:
    """An equal condition, from sympy's comparisons, `And`, `Or` and `Not`, or from a bool.

    The sides of each comparison are read as by `from_sympy`.

    >>> import sympy
    >>> n = sympy.Symbol("n", integer=True)
    >>> condition_from_sympy((n > 1) & sympy.Eq(n % 8, 0))
    n > 1 and n mod 8 == 0
    """
    if isinstance(condition, bool):  # what a comparison of two Python integers gives
        return TRUE if condition else FALSE
    if not hasattr(condition, "is_Symbol"):
        raise TypeError(f"expected a sympy condition, not {type(condition).__name__}")
    reading = Reading(facts)
    reading.read(condition)
    return reading.condition(condition)
