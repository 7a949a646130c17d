"""Slices whose ends are clamped as in Python, and the parts of a split."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from affine import Expr, as_expr, ceildiv, eq, maximum, minimum, select, total
from inference._rules.needs import Needs, divides
from inference._types.errors import ShapeError
from inference._types.formulas import ZERO


class Run(NamedTuple):
    """`length` indices, `step` apart, from `first`."""

    first: Expr
    length: Expr
    step: Expr


def _place(index: Expr, size: Expr, low: int, high: Expr, needs: Needs) -> Expr:
    """Where an end lies, counted from the back if it is negative, and then clamped."""
    ahead, behind = minimum(index, high), maximum(index + size, low)
    if index.constant is not None:
        return ahead if index.constant >= 0 else minimum(behind, high) if low == 0 else behind
    if index == size:
        return high
    if needs.facts.implies(index >= 0):
        return ahead
    behind = minimum(behind, high)
    return behind if needs.facts.implies(index < 0) else select(index < 0, behind, ahead)


def stepped_count(first: Expr, end: Expr, step: Expr, needs: Needs) -> Expr:
    """`len(range(first, end, step))`."""
    needs.require(step.ne(0), "the step {} must not be 0", step)
    if step == 0:
        raise ShapeError(needs.op, "the step must not be 0")
    facts = needs.facts
    if facts.implies(step >= 1):
        count = ceildiv(end - first, step)
    elif facts.implies(step <= -1):
        count = ceildiv(first - end, -step)
    else:
        count = ceildiv(select(step >= 1, end - first, first - end), maximum(step, -step, 1))
    return facts.simplify(maximum(count, 0))


def _between(size: Expr, start: Expr, end: Expr, is_forward: bool, needs: Needs) -> Expr | None:
    """How far a slice reaches, or something below 1 if it is empty. None if a sign is not known.

    Each end is left unclamped on the side where the slice is empty anyway. So the size appears
    once in `x[1:-1]`, and a chain of slices does not double its formula at every step.
    """
    near, far = (start, end) if is_forward else (end, start)
    shift = int(not is_forward)  # a backward slice covers what lies above `end`, up to `start`

    def is_from_back(index: Expr) -> bool | None:
        if index == size or needs.facts.implies(index >= 0):
            return False
        return True if needs.facts.implies(index < 0) else None

    is_near_back, is_far_back = is_from_back(near), is_from_back(far)
    if is_near_back is None or is_far_back is None:
        return None
    lows = [near + size + shift, ZERO] if is_near_back else [near + shift]
    highs = [far + size + shift] if is_far_back else [far + shift, size]
    return minimum(*(above - below for above in highs for below in lows))


def clamped_slice(
    size: Expr,
    start: Expr | None,
    end: Expr | None,
    step: Expr,
    needs: Needs,
    keeps_first: bool = False,
) -> Run:
    """`range(size)[start:end:step]`.

    With `keeps_first`, a backward slice that starts before the front starts at index 0.
    """

    def run(backward: bool) -> tuple[Expr, Expr]:
        low, high = (-1, size - 1) if backward else (0, size)
        front, back = (high, as_expr(low)) if backward else (ZERO, high)
        first_low = 0 if keeps_first else low
        first = front if start is None else _place(start, size, first_low, high, needs)
        return first, back if end is None else _place(end, size, low, high, needs)

    if needs.facts.implies(step >= 0):
        first, stop = run(False)
    elif needs.facts.implies(step <= 0):
        first, stop = run(True)
    else:
        first, stop = (select(step >= 0, *pair) for pair in zip(run(False), run(True), strict=True))
    is_forward = needs.facts.implies(step >= 0)
    if start is not None and end is not None and (is_forward or needs.facts.implies(step <= 0)):
        is_plain = is_forward or not keeps_first or start == -1 or needs.facts.implies(start >= 0)
        reach = _between(size, start, end, is_forward, needs) if is_plain else None
        if reach is not None:
            length = stepped_count(ZERO, reach if is_forward else -reach, step, needs)
            return Run(first, length, step)
    return Run(first, stepped_count(first, stop, step, needs), step)


def strict_slice(size: Expr, start: Expr, end: Expr, step: Expr, dim: int, needs: Needs) -> Run:
    """A forward slice whose ends must lie within the dim, in order."""
    needs.require(step >= 1, "the step {} of dim {} must be positive", step, dim)
    why = "the slice from {} to {} must lie within the size {} of dim {}"
    needs.require((start >= 0) & (start <= end) & (end <= size), why, start, end, size, dim)
    return Run(start, stepped_count(start, end, step, needs), step)


def require_parts(size: Expr, parts: Sequence[Expr], needs: Needs) -> None:
    for part in parts:
        needs.require(part >= 0, "the part {} must not be negative", part)
    why = "the parts {} must add up to the size {}"
    needs.require(eq(size, total(parts)), why, list(parts), size)


def equal_part(size: Expr, count: int, needs: Needs) -> Expr:
    why = "the size {} must split into {} equal parts"
    needs.require(divides(as_expr(count), size, needs.facts), why, size, count)
    return needs.facts.simplify(size // count)


def parts_rounded_up(size: Expr, count: int, needs: Needs) -> list[Expr]:
    """Equal parts, but that the last takes what is left."""
    part = needs.facts.simplify(ceildiv(size, count))
    last = needs.facts.simplify(size - part * (count - 1))
    why = "the size {} must hold {} parts of {} before the last"
    needs.require(last >= 0, why, size, count - 1, part)
    return [*[part] * (count - 1), last]
