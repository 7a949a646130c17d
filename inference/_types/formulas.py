"""Small questions about formulas that types, rules and the pass all ask."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Mapping

from affine import (
    AffineError,
    Condition,
    ContradictionError,
    Expr,
    Facts,
    as_expr,
    fresh_name,
    symbol,
    total,
)
from affine.view import (
    And,
    Compare,
    FloorDiv,
    Max,
    Min,
    Mod,
    Node,
    Or,
    Product,
    Sum,
    Xor,
    linear_parts,
    view,
    walk,
)

ZERO = as_expr(0)
ONE = as_expr(1)
MANY_VARIABLES = 5
_MANY_CASES = 7


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    node = view(condition)
    return node.parts if isinstance(node, And) else (condition,)


def comparisons(condition: Condition) -> list[Condition]:
    node = view(condition)
    if isinstance(node, And | Or):
        return [leaf for part in node.parts for leaf in comparisons(part)]
    return [condition]


def _sides(formula: Expr | Condition) -> list[Expr]:
    if isinstance(formula, Expr):
        return [formula]
    node = view(formula)
    if isinstance(node, Compare):
        return [node.left, node.right]
    return [side for part in node.parts for side in _sides(part)]


def symbolic_divisors(formulas: Iterable[Expr | Condition]) -> list[Expr]:
    """Each distinct divisor that is not a constant, inner ones first."""
    exprs = [e for formula in formulas for e in _sides(formula) if not e.is_affine]
    nodes = [view(subterm) for e in exprs for subterm in walk(e)]
    divisors = [node.divisor for node in nodes if isinstance(node, FloorDiv | Mod)]
    return [divisor for divisor in dict.fromkeys(divisors) if divisor.constant is None]


def operands_of(node: Node) -> tuple[Expr, ...]:
    match node:
        case Sum(terms, _):
            return tuple(term for term, _ in terms)
        case Product(operands) | Min(operands) | Max(operands) | Xor(operands):
            return operands
        case FloorDiv(num, den) | Mod(num, den):
            return num, den
    return ()


@functools.lru_cache(256)  # the layers of a model repeat their sizes
def operation_count(formula: Expr | Condition) -> int:
    """The number of distinct divisions, remainders, minima and maxima."""
    return sum(isinstance(view(part), FloorDiv | Mod | Min | Max) for part in walk(formula))


def is_unwieldy(formula: Expr | Condition) -> bool:
    """Whether it has many variables and many cases: alternatives, arms of one minimum or maximum,
    or choices that multiply. The solver then splits cases until its budget is spent, and learns
    nothing."""
    if len(formula.variables) < MANY_VARIABLES:
        return False
    top = view(formula) if isinstance(formula, Condition) else None
    if isinstance(top, Or) and len(top.parts) > _MANY_CASES:
        return True
    nodes = [view(part) for part in walk(formula)]
    if any(isinstance(node, Min | Max) and len(node.operands) > _MANY_CASES for node in nodes):
        return True
    products = [node.factors for node in nodes if isinstance(node, Product)]
    return any(sum(isinstance(view(e), Min | Max) for e in factors) > 2 for factors in products)


def numbers_in(e: Expr) -> list[int]:
    """The coefficients of its outermost sum, and then its constant."""
    node = view(e)
    if isinstance(node, Sum):
        return [*(weight for _, weight in node.terms), node.constant]
    return [1, 0] if e.constant is None else [e.constant]


def in_signed_range(e: Expr, bits: int) -> Condition:
    """Whether `e` is a value of a signed integer of this width."""
    half = 1 << (bits - 1)
    return (e >= -half) & (e < half)


def narrowed(facts: Facts, *conditions: Condition) -> Facts | None:
    """The facts with these conditions; None if they cannot all hold."""
    try:
        return facts.assume(*conditions)
    except ContradictionError:
        return None


def value_at(formula: Expr | Condition, point: Mapping[str, int]) -> int | None:
    """None if it has no value there, as when a divisor is 0 or the point lacks a variable."""
    try:
        return formula.evaluate(point)
    except AffineError:
        return None


def names_known(facts: Facts, *exprs: Expr) -> frozenset[str]:
    """The variables that the facts or the expressions mention."""
    formulas: list[Expr | Condition] = [*facts.conditions, *exprs]
    return frozenset().union(*(formula.variables for formula in formulas))


def at_most(small: Expr, large: Expr) -> Condition:
    """`small <= large`, written with each term once, on the side where it is positive."""
    gap = large - small
    node = view(gap)
    if not isinstance(node, Sum):
        return gap >= 0
    left = total(term * -weight for term, weight in node.terms if weight < 0)
    return left <= gap + left


def in_box(indices: Iterable[Expr], shape: Iterable[Expr]) -> list[Condition]:
    return [c for i, size in zip(indices, shape, strict=True) for c in (i >= 0, i < size)]


def numbered_dims(count: int, taken: Collection[str] = ()) -> tuple[Expr, ...]:
    """d0, d1, ..., renamed where a name is taken."""
    return tuple(symbol(fresh_name(f"d{i}", taken)) for i in range(count))


def margin_of(condition: Condition) -> Expr | None:
    """`e`, if the condition is `e >= 0`."""
    node = view(condition)
    if isinstance(node, Compare) and node.relation in ("<", "<="):
        return node.right - node.left - int(node.relation == "<")
    return None


def zero_of(condition: Condition) -> Expr | None:
    """`e`, if the condition is `e == 0`."""
    node = view(condition)
    return node.left - node.right if isinstance(node, Compare) and node.relation == "==" else None


def pin_of(condition: Condition) -> tuple[str, int] | None:
    """The variable and its value, if the condition is one such as `h == 33`."""
    zero = zero_of(condition)
    if zero is None or len(zero.variables) != 1:
        return None
    (name,) = zero.variables
    parts = linear_parts(zero, [symbol(name)])
    if parts is None or parts[0][0] not in (1, -1):
        return None
    return name, (-parts[1] * parts[0][0]).constant or 0


def bounded_sum(condition: Condition) -> tuple[Expr | Condition, int]:
    """`e` and `slack`, if the condition is `e + slack >= 0`. Any other stands for itself.

    Of two conditions with one `e`, the one with less slack implies the other.
    """
    margin = margin_of(condition)
    if margin is None:
        return condition, 0
    slack = numbers_in(margin)[-1]
    return margin - slack, slack
