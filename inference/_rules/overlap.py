"""Conditions under which a layout gives each element a place of its own."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from affine import Condition, ContradictionError, Expr, is_injective, maximum, ne
from affine._using.boxes import Box
from affine._using.facts import implies
from affine._values.condition import all_of, any_of
from affine._values.expr import MOD, ONE
from affine._values.traverse import subterms
from inference._rules.coverage import everywhere, rises, stays_within
from inference._rules.needs import any_empty
from inference._rules.types import Shape

_MAX_PERMUTED_DIMS = 3
_MAX_FACTORED_STRIDE = 4096

_Move = tuple[Expr, Expr]
"""The size of a dim, and the magnitude of its stride."""


def no_overlap(box: Box, strides: Shape | None) -> tuple[Condition, bool] | None:
    """A condition under which no two indices collide, and whether it is exact."""
    others, claim = box.apart()
    if (condition := everywhere(box, claim, others)) is not None:
        return condition, True
    if strides is None:
        condition = _no_wrap(box)
        return None if condition is None else (condition, False)
    moves = [
        (size, stride if rises(box, stride, size) else maximum(stride, -stride))
        for size, stride in zip(box.shape, strides, strict=True)
        if not implies(box.facts, size <= 1)
    ]
    condition = _coprime_enough(moves)
    exact = condition is not None or len(moves) <= 1
    if condition is None:
        condition = any_of([_nested(order) for order in _orders(moves)])
    return any_of([any_empty(box.shape), condition]), exact


def _coprime_enough(moves: list[_Move]) -> Condition | None:
    """The exact condition for `i * p + j * c`, with `c` a positive constant.

    Two indices collide when they differ by `(c / g, -p / g)` for a common divisor `g`.
    """
    if len(moves) != 2:
        return None
    for (rows, p), (columns, c) in (moves, moves[::-1]):
        if not c.atoms and 1 <= c.const <= _MAX_FACTORED_STRIDE:
            divisors = [g for g in range(1, c.const + 1) if c.const % g == 0]
            return all_of(
                [any_of([ne(p % g, 0), rows <= c // g, p >= columns * g]) for g in divisors]
            )
    return None


def _orders(moves: list[_Move]) -> Iterator[list[_Move]]:
    """Ways to nest the dims, innermost first. Nothing fits inside a stride of 1."""
    units = [move for move in moves if move[1] == 1]
    rest = [move for move in moves if move[1] != 1]
    is_few = len(rest) <= _MAX_PERMUTED_DIMS
    for order in itertools.permutations(rest) if is_few else (rest, rest[::-1]):
        yield [*units, *order]


def _nested(moves: list[_Move]) -> Condition:
    """Enough for distinct places: each stride passes all that the earlier ones reach."""
    reach, clauses = ONE, []
    for size, stride in moves:
        clauses.append((size <= 1) | (stride >= reach))
        reach += stride * (size - 1)
    return all_of(clauses)


def _no_wrap(box: Box) -> Condition | None:
    """That no remainder by a symbol wraps around, if this is enough for distinct places."""
    remainders = [atom.args for atom in subterms(list(box.map.results)) if atom.kind == MOD]
    condition = all_of([stays_within(box, e, d)[0] for e, d in remainders if d.atoms])
    try:
        facts = box.facts.assume(condition)
    except ContradictionError:
        return None
    return condition if is_injective(box.map, box.shape, facts=facts) else None
