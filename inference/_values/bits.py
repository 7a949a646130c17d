"""`and`, `or` and `xor` on integers: exact where one side has few bits to look at, else bounded."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable

from affine import Expr, all_of, as_expr, minimum, total
from inference._values.evaluator import Evaluator
from inference._values.integers import Binary

_MAX_RUNS = 4  # of ones, in a constant
_MAX_DIGITS = 5  # of a variable; each adds two divisions to the formula


def _masked(e: Expr, mask: int) -> Expr | None:
    """`e & mask`: each run of ones in the mask keeps one digit of `e`."""
    if mask < 0:
        rest = _masked(e, ~mask)
        return None if rest is None else e - rest
    runs = [(1 << run.start(), 1 << len(run[0])) for run in re.finditer("1+", f"{mask:b}"[::-1])]
    return total(e // unit % base * unit for unit, base in runs) if len(runs) <= _MAX_RUNS else None


def _width(site: Evaluator, e: Expr) -> int | None:
    """The fewest bits that are known to hold `e`, if it is not negative."""
    low, high = 0, 63
    if not site.holds((e >= 0) & (e < 1 << high)):
        return None
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if site.holds(e < 1 << middle) else (middle + 1, high)
    return high


def _by_digits(a: Expr, b: Expr, width: int, overlaps: int) -> Expr:
    """The result digit by digit, where `b` has `width` bits. Only `and` drops the bits of `a` above
    those."""

    def digit(unit: int) -> Expr:
        differ = (a // unit + b // unit) % 2
        both = minimum(a // unit % 2, b // unit % 2)
        return (both, differ + both, differ)[overlaps] * unit

    low = total(digit(1 << at) for at in range(width))
    return low + a // (1 << width) * (1 << width) if overlaps else low


def _bounded(
    site: Evaluator, a: Expr, b: Expr, widths: list[int | None], overlaps: int
) -> Expr | None:
    natural = [e for e in (a, b) if site.holds(e >= 0)]
    if len(natural) < (2 if overlaps else 1):
        return None
    result = site.fresh()
    if not overlaps:
        site.grant(all_of([result >= 0, *(result <= e for e in natural)]))
        return result
    facts = [result >= 0, result <= a + b]
    facts += [result >= a, result >= b] if overlaps == 1 else [result >= a - b, result >= b - a]
    if known := [width for width in widths if width is not None]:
        # Above the narrower side's bits, the result is the other side.
        unit, wide = 1 << min(known), b if widths[0] == min(known) else a
        facts.append((result // unit).eq(wide // unit))
        facts += [result < 1 << max(known)] if len(known) == 2 else []
    site.grant(all_of(facts))
    return result


def _bitwise(function: Callable[[int, int], int], overlaps: int) -> Binary:
    """`a | b` is `a + b` less `a & b` once, and `a ^ b` less it twice: those are the overlaps."""

    def combine(site: Evaluator, a: Expr, b: Expr) -> Expr | None:
        e, mask = (a, b.constant) if a.constant is None else (b, a.constant)
        if mask is not None and e.constant is not None:
            return as_expr(function(e.constant, mask))
        if mask is not None and (common := _masked(e, mask)) is not None:
            return e + mask - common * overlaps if overlaps else common
        widths = [_width(site, a), _width(site, b)]
        for wide, narrow, width in ((b, a, widths[0]), (a, b, widths[1])):
            if width is None or any(w is not None and w < width for w in widths):
                continue
            if site.holds((wide % (1 << width)).eq(0)):  # they share no bit
                return a + b if overlaps else as_expr(0)
            if width <= _MAX_DIGITS:
                return site.simplify(_by_digits(wide, narrow, width, overlaps))
        return _bounded(site, a, b, widths, overlaps)

    return combine


bitwise_and = _bitwise(operator.and_, 0)
bitwise_or = _bitwise(operator.or_, 1)
bitwise_xor = _bitwise(operator.xor, 2)
