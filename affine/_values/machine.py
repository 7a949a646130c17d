"""Operations that generated code contains, as exact formulas."""

from __future__ import annotations

from typing import SupportsIndex

from affine._values.arithmetic import ceildiv
from affine._values.bitwise import xor_of
from affine._values.expr import ZERO, Expr, ExprLike, as_expr, as_int
from affine._values.extrema import greatest, least


def _is_negative(divisor: Expr) -> bool:
    return not divisor.atoms and divisor.const < 0


def truncdiv(numerator: ExprLike, divisor: ExprLike) -> Expr:
    """The quotient of `numerator` and `divisor`, rounded toward zero as by C's `/`.

    The divisor is a constant other than 0, or a formula that is positive.

    >>> truncdiv(-7, 2), truncdiv("x", 4)
    (-3, min(0, x) ceildiv 4 + max(0, x) floordiv 4)
    """
    x, d = as_expr(numerator), as_expr(divisor)
    if _is_negative(d):
        return -truncdiv(x, -d)
    return greatest(x, ZERO) // d + ceildiv(least(x, ZERO), d)


def truncmod(numerator: ExprLike, divisor: ExprLike) -> Expr:
    """What `truncdiv` by the `divisor` leaves over, as by C's `%`. It has the `numerator`'s sign.

    >>> truncmod(-7, 2), Facts("x >= 0").simplify(truncmod("x", 4))
    (-1, x mod 4)
    """
    x, d = as_expr(numerator), as_expr(divisor)
    if _is_negative(d):
        d = -d
    return greatest(x, ZERO) % d - (-least(x, ZERO)) % d


def xor(a: ExprLike, b: ExprLike, bits: SupportsIndex) -> Expr:
    """The exclusive or of the lowest `bits` bits of `a` and `b`, from 0 to `2**bits - 1`.

    It is `a ^ b` for values in that range. A negative one is read in two's complement.

    >>> xor(6, 3, bits=3), xor("i", "j mod 8", bits=3)
    (5, xor(i, j, 3))
    """
    return xor_of([as_expr(a), as_expr(b)], as_int(bits))
