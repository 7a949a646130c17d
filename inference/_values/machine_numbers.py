"""Python's numbers, cut to the types of a machine."""

from __future__ import annotations

import math
import struct

_FORMATS = {"f16": "e", "f32": "f", "f64": "d"}


def as_integer(number: int, bits: int) -> int:
    """The signed value of its lowest bits."""
    half = 1 << (bits - 1)
    return (number + half) % (2 * half) - half


def as_float(number: float, element: str) -> float | None:
    """The nearest value of a float type. None for a type that Python cannot round to."""
    if element not in _FORMATS:
        return None
    try:
        return float(struct.unpack(_FORMATS[element], struct.pack(_FORMATS[element], number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)
