"""Expressions and conditions taken apart, one level at a time, into nodes for `match`.

>>> view(parse("(i + 3) mod 8"))
Mod(numerator=i + 3, divisor=8)

`build(view(x)) == x` always holds. Which of several equal forms a release picks may change.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, cast, overload

from affine._values.bitwise import bit_by_bit, bits_of, operands_of, xor_of
from affine._values.condition import ALL, Condition, all_of, any_of, as_condition, compare_freely
from affine._values.condition_text import canonical_sides
from affine._values.expr import (
    FLOOR,
    MIN,
    MOD,
    ONE,
    PRODUCT,
    VARIABLE,
    XOR,
    Expr,
    as_expr,
    lone_atom,
    of_atom,
)
from affine._values.linear import linear_parts, split_terms
from affine._values.operators import maximum, minimum, symbol, total

__all__ = [
    "And",
    "Compare",
    "ConditionNode",
    "Const",
    "ExprNode",
    "FloorDiv",
    "Max",
    "Min",
    "Mod",
    "Node",
    "Or",
    "Product",
    "Sum",
    "Var",
    "Xor",
    "build",
    "linear_parts",
    "rewrite",
    "split_terms",
    "view",
    "walk",
]


@dataclass(frozen=True)
class Const:
    """The integer constant `value`."""

    value: int


@dataclass(frozen=True)
class Var:
    """The variable called `name`."""

    name: str


@dataclass(frozen=True)
class Sum:
    """`constant` plus the `terms`, each a term and its coefficient.

    No term is a `Sum` or a `Const`.
    """

    terms: tuple[tuple[Expr, int], ...]
    constant: int


@dataclass(frozen=True)
class Product:
    """Two or more `factors`, repeated for a power. None is a `Product`, a `Sum` or a `Const`."""

    factors: tuple[Expr, ...]


@dataclass(frozen=True)
class FloorDiv:
    """`numerator` over a positive `divisor`, rounded down. A `ceildiv` is seen as one of these."""

    numerator: Expr
    divisor: Expr


@dataclass(frozen=True)
class Mod:
    """The remainder of `numerator` by a positive `divisor`. It is never negative."""

    numerator: Expr
    divisor: Expr


@dataclass(frozen=True)
class Min:
    """The least of two or more `operands`."""

    operands: tuple[Expr, ...]


@dataclass(frozen=True)
class Max:
    """The greatest of two or more `operands`."""

    operands: tuple[Expr, ...]


@dataclass(frozen=True)
class Xor:
    """The exclusive or of the lowest `bits` bits of two or more `operands`."""

    operands: tuple[Expr, ...]
    bits: int

    def bit_by_bit(self) -> Expr:
        """The same value in quotients and remainders, for a reader that has no such operation.

        >>> view(parse("xor(i, j, 2)")).bit_by_bit()
        ((i floordiv 2 + j floordiv 2) mod 2) * 2 + (i + j) mod 2
        """
        return bit_by_bit([as_expr(operand) for operand in self.operands], self.bits)


_Relation: TypeAlias = Literal["<", "<=", "==", "!="]


@dataclass(frozen=True)
class Compare:
    """`left` and `right` in a `relation`, which is `<`, `<=`, `==` or `!=`.

    Equal conditions have equal sides, however they were written.
    """

    left: Expr
    relation: _Relation
    right: Expr


@dataclass(frozen=True)
class And:
    """All the `parts` hold. `TRUE` is the one with no parts."""

    parts: tuple[Condition, ...]


@dataclass(frozen=True)
class Or:
    """One of the `parts` holds. `FALSE` is the one with no parts."""

    parts: tuple[Condition, ...]


ExprNode: TypeAlias = Const | Var | Sum | Product | FloorDiv | Mod | Min | Max | Xor
ConditionNode: TypeAlias = Compare | And | Or
Node: TypeAlias = ExprNode | ConditionNode


@overload
def view(formula: Expr) -> ExprNode: ...
@overload
def view(formula: Condition) -> ConditionNode: ...
def view(formula: Expr | Condition) -> Node:
    """The outermost operation of `formula`, an expression or a condition, with its operands.

    >>> view(parse("i * 4 + 1"))
    Sum(terms=((i, 4),), constant=1)
    """
    if isinstance(formula, Expr):
        return _expr_node(formula)
    if not isinstance(formula, Condition):
        raise TypeError(f"expected an expression or a condition, not {type(formula).__name__}")
    if formula.kind >= ALL:
        return And(formula.parts) if formula.kind == ALL else Or(formula.parts)
    left, relation, right = canonical_sides(formula)
    if relation == ">=":
        return Compare(right, "<=", left)
    return Compare(left, cast("_Relation", relation), right)


def _expr_node(e: Expr) -> ExprNode:
    if not e.atoms:
        return Const(e.const)
    atom = lone_atom(e)
    if atom is None:
        return Sum(tuple(zip(map(of_atom, e.atoms), e.coeffs, strict=True)), e.const)
    if atom.kind == VARIABLE:
        return Var(atom.name)
    if atom.kind == PRODUCT:
        return Product(tuple(map(of_atom, atom.factors)))
    if atom.kind in (FLOOR, MOD):
        return FloorDiv(*atom.args) if atom.kind == FLOOR else Mod(*atom.args)
    if atom.kind == XOR:
        return Xor(tuple(operands_of(atom)), bits_of(atom))
    return Min(atom.args) if atom.kind == MIN else Max(atom.args)


@overload
def build(node: ExprNode) -> Expr: ...
@overload
def build(node: ConditionNode) -> Condition: ...
def build(node: Node) -> Expr | Condition:
    """The formula that `node` stands for, in canonical form. Its operands may be any formulas.

    >>> build(Mod(parse("i * 8 + 3"), parse("4")))
    3
    """
    match node:
        case Const(value):
            return as_expr(value)
        case Var(name):
            return symbol(name)
        case Sum(terms, constant):
            return total([constant, *(as_expr(term) * weight for term, weight in terms)])
        case Product(factors):
            product = ONE
            for factor in factors:
                product *= factor
            return product
        case FloorDiv(numerator, divisor):
            return as_expr(numerator) // divisor
        case Mod(numerator, divisor):
            return as_expr(numerator) % divisor
        case Min(operands):
            return minimum(*operands)
        case Max(operands):
            return maximum(*operands)
        case Xor(operands, bits):
            return xor_of([as_expr(operand) for operand in operands], bits)
        case Compare(left, relation, right):
            return compare_freely(as_expr(left), relation, as_expr(right))
        case And(parts):
            return all_of(parts)
        case Or(parts):
            return any_of(parts)
    raise TypeError(f"expected a node of affine.view, not {type(node).__name__}")


def _operands(node: Node) -> tuple[Expr | Condition, ...]:
    match node:
        case Sum(terms):
            return tuple([term for term, _ in terms])
        case FloorDiv(left, right) | Mod(left, right) | Compare(left, _, right):
            return left, right
        case Product(operands) | Min(operands) | Max(operands) | Xor(operands):
            return operands
        case And(parts) | Or(parts):
            return parts
    return ()


def _with_operands(node: Node, operands: tuple[Any, ...]) -> Node:
    match node:
        case Sum(terms, constant):
            return Sum(tuple(zip(operands, [weight for _, weight in terms], strict=True)), constant)
        case FloorDiv() | Mod():
            return type(node)(*operands)
        case Compare(_, relation, _):
            return Compare(operands[0], relation, operands[1])
        case Xor(_, bits):
            return Xor(operands, bits)
        case Const() | Var():
            return node
    return type(node)(operands)


def _bottom_up(formula: Expr | Condition) -> Iterator[tuple[Expr | Condition, Node]]:
    seen = {formula}
    node = view(formula)
    stack = [(formula, node, iter(_operands(node)))]
    while stack:
        for operand in stack[-1][2]:
            if operand not in seen:
                seen.add(operand)
                node = view(operand)
                stack.append((operand, node, iter(_operands(node))))
                break
        else:
            yield stack.pop()[:2]


@overload
def walk(formula: Expr) -> Iterator[Expr]: ...
@overload
def walk(formula: Condition) -> Iterator[Expr | Condition]: ...
def walk(formula: Expr | Condition) -> Iterator[Expr | Condition]:
    """Each distinct subterm of `formula` once, after its operands. The formula itself comes last.

    >>> list(walk(parse("i mod 4 + i")))
    [i, 4, i mod 4, i + i mod 4]
    """
    return (subterm for subterm, _ in _bottom_up(formula))


_Change: TypeAlias = Callable[[Node], Expr | Condition | int | None]


@overload
def rewrite(formula: Expr, change: _Change) -> Expr: ...
@overload
def rewrite(formula: Condition, change: _Change) -> Condition: ...
def rewrite(formula: Expr | Condition, change: _Change) -> Expr | Condition:
    """`formula` rebuilt from the bottom up, with `change` called once per distinct subterm.

    `change` gets the subterm's node, whose operands are already rewritten. It returns what is to
    stand in its place, or None to keep the node.

    >>> from affine.view import rewrite
    >>> rewrite(parse("i mod 4 + 1"), lambda node: node.numerator if type(node) is Mod else None)
    i + 1
    """
    images: dict[Expr | Condition, Expr | Condition] = {}
    for subterm, node in _bottom_up(formula):
        before = _operands(node)
        after = tuple([images[operand] for operand in before])
        if after != before:
            node = _with_operands(node, after)
        image = change(node)
        if image is None:
            images[subterm] = subterm if after == before else build(node)
        else:
            images[subterm] = as_expr(image) if isinstance(subterm, Expr) else as_condition(image)
    return images[formula]
