"""Floats that have only bounds, as after a clip or a logarithm. Some become sizes or indices."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from affine import TRUE, Expr, as_expr
from inference._values import floats
from inference._values.contents import UNBOUNDED
from inference._values.evaluator import Element, Evaluator, Real, Rough

_ROUNDING = 1e-5  # of a bound, which is more than any float of 32 bits is off by
_LARGEST_LOGARITHM = 45.0  # of a 64-bit integer
_CONVERTIBLE = "that no float which becomes an integer is NaN or too large for it"
_OPERATIONS: dict[str, Callable[[float, float], float]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "min": min,
    "max": max,
}


def _bounds(x: Element) -> Rough | None:
    value = floats.value_of(x) if isinstance(x, Real) else None
    return x if isinstance(x, Rough) else None if value is None else Rough(value, value)


def computed(name: str, x: Element, y: Element) -> Rough | None:
    a, b = _bounds(x), _bounds(y)
    if a is None or b is None or name not in _OPERATIONS:
        return None
    if name == "divide" and b.low <= 0 <= b.high:
        return None
    corners = [_OPERATIONS[name](p, q) for p in (a.low, a.high) for q in (b.low, b.high)]
    if any(map(math.isnan, corners)):
        return None
    low, high = min(corners), max(corners)
    if name not in ("min", "max"):
        low, high = (
            end * (1 + math.copysign(_ROUNDING, end * side)) for end, side in ((low, -1), (high, 1))
        )
    return Rough(low, high, a.given & b.given)


def whole(x: Rough) -> Rough:
    """After any rounding to a whole number."""
    low = x.low if math.isinf(x.low) else math.floor(x.low)
    return Rough(low, x.high if math.isinf(x.high) else math.ceil(x.high), x.given)


def logarithm(site: Evaluator, x: Element) -> Rough | None:
    if isinstance(x, Real) and floats.is_exact(site, x):
        return Rough(0.0, _LARGEST_LOGARITHM, x.num >= x.den)
    return None


def to_integer(site: Evaluator, x: Rough, bits: int) -> Expr | None:
    """Rounded toward zero."""
    low, high = (int(max(-UNBOUNDED, min(end, UNBOUNDED))) for end in (x.low, x.high))
    if bits < 32:
        return None
    if max(-low, high) == UNBOUNDED:
        site.trust(_CONVERTIBLE)
    if x.given == TRUE:
        return site.some_element((as_expr(low), as_expr(high)), is_data=True)
    e = site.some_element(None, is_data=False)
    site.grant(~x.given | ((e >= low) & (e <= high)))
    return e
