"""Conditions under which a layout gives each element a place of its own."""

from __future__ import annotations

import itertools

from affine import (
    TRUE,
    Box,
    Condition,
    Expr,
    Loop,
    all_of,
    any_of,
    is_injective,
    maximum,
    ne,
)
from affine.view import Mod, view, walk
from inference._rules.coverage import rises, stays_within
from inference._rules.needs import any_empty
from inference._rules.spaces import Space
from inference._types.formulas import ONE, narrowed
from inference._types.types import Shape

_MAX_PERMUTED_DIMS = 3
_MAX_FACTORED_STRIDE = 4096

_Move = tuple[Expr, Expr]
"""The size of a dim, and the magnitude of its stride."""


def no_overlap(box: Box, strides: Shape | None) -> tuple[Condition, bool] | None:
    """A condition under which no two indices collide, and whether it is exact."""
    others, claim = box.apart()
    twice = [*zip(box.map.dims, box.shape, strict=True), *zip(others, box.shape, strict=True)]
    if (condition := Space([Loop(dim, 0, size) for dim, size in twice]).for_all(claim)) is not None:
        return condition, True
    if strides is None:
        condition = _no_wrap(box)
        return None if condition is None else (condition, False)
    moves = [move for move in zip(box.shape, strides, strict=True) if not _is_unit(move[0], box)]
    unsigned = [(n, s if rises(box, s, n) else maximum(s, -s)) for n, s in moves]
    condition = _nested(unsigned) if len(moves) <= 1 else _coprime_enough(unsigned)
    if condition is not None:
        return any_empty(box.shape) | condition, True
    forward = [(n, -s if box.facts.implies(s <= 0) else s) for n, s in moves]
    return any_empty(box.shape) | _any_nesting(forward, box), False


def _is_unit(size: Expr, box: Box) -> bool:
    return box.facts.implies(size <= 1)


def _coprime_enough(moves: list[_Move]) -> Condition | None:
    """The exact condition for `i * p + j * c`, with `c` a positive constant.

    Two indices collide when they differ by `(c / g, -p / g)` for a common divisor `g`.
    """
    if len(moves) != 2:
        return None
    for (rows, p), (columns, stride) in (moves, moves[::-1]):
        if (c := stride.constant) is not None and 1 <= c <= _MAX_FACTORED_STRIDE:
            divisors = [g for g in range(1, c + 1) if c % g == 0]
            return all_of(
                [any_of([ne(p % g, 0), rows <= c // g, p >= columns * g]) for g in divisors]
            )
    return None


def _any_nesting(moves: list[_Move], box: Box) -> Condition:
    """That the dims nest. Past two dims only one order is offered, as near row-major as can be."""
    units = [move for move in moves if move[1] == 1]  # nothing fits inside a stride of 1
    rest = [move for move in reversed(moves) if move[1] != 1]
    is_few = len(rest) <= _MAX_PERMUTED_DIMS
    orders = itertools.permutations(rest) if is_few else (rest, rest[::-1])
    nestings = [_nested([*units, *order]) for order in orders]
    if box.inside is None or any(box.inside.implies(each) for each in nestings):
        return TRUE
    possible = [each for each in nestings if not box.inside.implies(~each)]
    return any_of(possible[: 2 if len(moves) == 2 else 1])


def _nested(moves: list[_Move]) -> Condition:
    """Enough for distinct places: each stride passes all that the earlier ones reach."""
    reach, clauses = ONE, []
    for size, stride in moves:
        clauses.append((size <= 1) | (stride >= reach))
        reach += stride * (size - 1)
    return all_of(clauses)


def _no_wrap(box: Box) -> Condition | None:
    """That no remainder by a symbol wraps around, if this is enough for distinct places."""
    nodes = dict.fromkeys(view(part) for result in box.map.results for part in walk(result))
    remainders = [node for node in nodes if isinstance(node, Mod) and node.divisor.constant is None]
    condition = all_of(stays_within(box, each.numerator, each.divisor)[0] for each in remainders)
    facts = narrowed(box.facts, condition)
    return condition if facts and is_injective(box.map, box.shape, facts=facts) else None
