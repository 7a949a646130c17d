"""The least value of an expression in one variable, by branch and bound.

The solver is exact only for quasi-affine input; this covers products and moving divisors too.
"""

from __future__ import annotations

import contextlib
import heapq
import math

from affine._deciding.consistency import knowledge_of
from affine._values.expr import Atom, Expr, of_atom
from affine._values.rewriters import replace
from affine._values.traverse import Point, UndefinedError

_MAX_SPLITS = 400
_ENUMERATED_WIDTH = 32

# A lower bound on the piece, its width and its first point. Of equal bounds the narrowest is first.
_Piece = tuple[float, int, int]


def _points(e: Expr, var: Atom, places: range | list[int]) -> list[_Piece]:
    pieces: list[_Piece] = []
    for place in places:
        with contextlib.suppress(UndefinedError):
            pieces.append((Point({var: place}).value(e), 0, place))
    return pieces


def _candidates(e: Expr, step: Expr | None, var: Atom, first: int, last: int) -> list[_Piece]:
    """Pieces of `[first, last]`, one of which holds its least value."""
    if last - first < _ENUMERATED_WIDTH:
        return _points(e, var, range(first, last + 1))
    ranges = knowledge_of([of_atom(var) >= first, of_atom(var) <= last]).ranges()
    if step is not None:
        slope = ranges.interval(step)
        if slope.at_least(0) or slope.at_most(0):
            return _points(e, var, [first, last])
    low = ranges.interval(e).low
    return [(-math.inf if low is None else low, last - first, first)]


def least_value(e: Expr, var: Atom, first: int, last: int, *, defined: bool) -> int | None:
    """The least value for `first <= var <= last`, or None if the search gives up.

    `defined` says that every divisor is positive throughout, so that slopes can be trusted.
    """
    step = replace(e, var, of_atom(var) + 1) - e if defined else None
    pending = sorted(_candidates(e, step, var, first, last))
    for _ in range(_MAX_SPLITS):
        if not pending:
            break
        bound, width, start = heapq.heappop(pending)
        if width == 0:
            return int(bound)
        middle = start + width // 2
        for half in ((start, middle), (middle + 1, start + width)):
            for piece in _candidates(e, step, var, *half):
                heapq.heappush(pending, piece)
    return None
