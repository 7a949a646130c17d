"""Integers of a fixed width. Each is known by its signed value.

An operation is first done on unbounded integers. What becomes of a result that may not fit depends
on the run's `Wrapping`. For `a + b` in 32 bits, `check` gives the exact `(a + b + 2^31) mod 2^32 -
2^31`. `infer` gives `a + b` and lists that it must fit, if both come from the arguments. A rewrite
gets `a + b` if that is proved to fit, and otherwise no formula. A kernel gets `a + b`, and the
claim that it fits.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Collection
from typing import TypeAlias

from affine import Condition, Expr, all_of, as_expr, ceildiv, maximum, minimum, select, truncdiv
from inference._ir.operations import INDEX_BITS
from inference._rules.needs import Needs
from inference._types.formulas import in_signed_range, numbers_in
from inference._values.evaluator import Evaluator, Wrapping

Binary: TypeAlias = Callable[[Evaluator, Expr, Expr], Expr | None]
"""An operation on unbounded integers. It gives None where there is no formula."""

_SIZE_BITS = 32
_HASH_FACTOR = 1 << 32  # no size is multiplied by this much, but hashes are, and they do overflow
_LARGEST_EXPONENT = 62
_FITS = "{} must fit in {} bits"
_BY_ITS_FLAG = "by its flag, {} is taken not to overflow {} bits"


class Promise(enum.Enum):
    """Why a result may be taken to fit its width."""

    SIGNED = enum.auto()  # a flag says that it does not overflow
    UNSIGNED = enum.auto()  # a flag says so of its operands read without sign
    SIZE = enum.auto()  # the format computes sizes in this type, so one from the arguments fits


def _modular(site: Evaluator, e: Expr, bits: int) -> Expr:
    if e.constant is None and site.holds(in_signed_range(e, bits)):
        return e
    half = 1 << (bits - 1)
    return (e + half) % (2 * half) - half


def _is_size(site: Evaluator, e: Expr, bits: int, promises: Collection[Promise]) -> bool:
    """Whether a narrow result is assumed to fit, as one that is computed from the arguments."""
    may_assume = Promise.SIZE in promises or site.wrapping is Wrapping.SIZES_FIT
    if not (may_assume and _SIZE_BITS <= bits < INDEX_BITS and site.are_arguments(e.variables)):
        return False
    return e.constant is None and site.assume_limit(in_signed_range(e, bits), _FITS, e, bits)


def _is_claimed(site: Evaluator, e: Expr, bits: int) -> bool:
    is_open = site.wrapping is Wrapping.CLAIMED and bits < INDEX_BITS
    return is_open and site.assume_limit(in_signed_range(e, bits), _FITS, e, bits)


def wrapped(site: Evaluator, e: Expr, bits: int, promises: Collection[Promise] = ()) -> Expr:
    """The value that arithmetic on `bits` bits gives for `e`."""
    if e.constant is None and (bits == INDEX_BITS or _is_size(site, e, bits, promises)):
        return e
    return _modular(site, e, bits)


def narrowed(site: Evaluator, e: Expr, bits: int, promises: Collection[Promise] = ()) -> Expr:
    """`e` with its high bits cut off. The size of a tensor is taken to fit 32 bits."""
    if _is_claimed(site, e, bits):
        return e
    fits = in_signed_range(e, bits)
    if Promise.SIGNED in promises and site.assume_limit(fits, _BY_ITS_FLAG, e, bits):
        return e
    if _is_size(site, e, bits, promises):
        return e
    is_open = _SIZE_BITS <= bits < INDEX_BITS and not site.holds(fits)
    sizes = site.sizes_behind(e.variables) if is_open else None
    if sizes and site.holds(fits | ~all_of(size < 1 << (bits - 1) for size in sizes)):
        why = "the size {} is taken to fit in {} bits"
        if all(site.assume_limit(size < 1 << (bits - 1), why, size, bits) for size in sizes):
            return e
    return _modular(site, e, bits)


def as_unsigned(site: Evaluator, e: Expr, bits: int) -> Expr:
    if site.holds(e >= 0):
        return e
    # A wide integer has no known range, so a remainder would stay even once its sign is known.
    return e % (1 << bits) if bits != INDEX_BITS else select(e < 0, e + (1 << bits), e)


def as_signed(site: Evaluator, e: Expr, bits: int) -> Expr:
    """The signed value of the unsigned one, `e`."""
    return site.simplify(select(e >= 1 << (bits - 1), e - (1 << bits), e))


def signed(
    site: Evaluator,
    function: Binary,
    a: Expr,
    b: Expr,
    bits: int,
    promises: Collection[Promise] = (),
) -> Expr | None:
    """The result of an operation on the signed values of its operands."""
    e = function(site, a, b)
    if e is None or _is_claimed(site, e, bits):
        return e
    if e.constant is not None:
        return _modular(site, e, bits)
    multiplies, fits = function in (multiply, shift_left, power), in_signed_range(e, bits)
    grows = multiplies or function in (add, subtract)
    if site.wrapping is Wrapping.PROVED:
        # What wraps has a large formula, of which a rewrite could make no use.
        if bits != INDEX_BITS:
            return e if site.holds(fits) else None
        is_sure = not grows or Promise.SIGNED in promises
        real = in_signed_range(a, bits) & in_signed_range(b, bits)
        return e if is_sure or site.holds_on_a_machine(fits | ~real) else None
    if bits == INDEX_BITS:
        is_hash = multiplies and max(map(abs, numbers_in(e)[:-1])) >= _HASH_FACTOR
        overflows = grows and Promise.SIGNED not in promises and site.grows_without_bound(e)
        return _modular(site, e, bits) if is_hash or overflows else e
    if Promise.SIGNED in promises and site.assume_limit(fits, _BY_ITS_FLAG, e, bits):
        return e
    if Promise.UNSIGNED in promises:
        exact = function(site, as_unsigned(site, a, bits), as_unsigned(site, b, bits))
        if exact is not None:
            site.assume_limit((exact >= 0) & (exact < 1 << bits), _BY_ITS_FLAG, exact, bits)
    if Promise.SIZE in promises and site.is_opaque(e):
        return narrowed(site, e, bits)
    return wrapped(site, e, bits, promises)


def unsigned(
    site: Evaluator, function: Binary, a: Expr, b: Expr, bits: int, at_most: Collection[int]
) -> Expr | None:
    """The result is no larger than the largest operand, nor than those that `at_most` names."""
    result = function(site, as_unsigned(site, a, bits), as_unsigned(site, b, bits))
    is_small = [site.holds(e >= 0) for e in (a, b)]
    if result is None or all(is_small) or any(is_small[at] for at in at_most):
        return result
    return as_signed(site, result, bits)


def compare_unsigned(site: Evaluator, a: Expr, b: Expr, as_signed_values: Condition) -> Condition:
    """A negative number is a huge unsigned one, so operands of unlike sign compare backwards."""
    if site.holds((a >= 0) & (b >= 0)):
        return as_signed_values
    alike = ((a >= 0) & (b >= 0)) | ((a < 0) & (b < 0))
    return (alike & as_signed_values) | (~alike & ~as_signed_values)


def require_quotient_fits(needs: Needs, num: Expr, den: Expr, bits: int) -> None:
    if bits != INDEX_BITS and den.constant in (None, -1):
        least = -(1 << (bits - 1))
        needs.require(num.ne(least) | den.ne(-1), "{} divided by -1 does not fit", least)


def add(_: Evaluator, a: Expr, b: Expr) -> Expr:
    return a + b


def subtract(_: Evaluator, a: Expr, b: Expr) -> Expr:
    return a - b


def multiply(_: Evaluator, a: Expr, b: Expr) -> Expr:
    return a * b


def least(site: Evaluator, a: Expr, b: Expr) -> Expr:
    return site.simplify(minimum(a, b))


def greatest(site: Evaluator, a: Expr, b: Expr) -> Expr:
    return site.simplify(maximum(a, b))


def toward_zero(site: Evaluator, num: Expr, den: Expr) -> Expr:
    """The quotient by a positive divisor, rounded toward zero."""
    if site.holds(num >= 0):
        return num // den
    if site.holds(num <= 0):
        return ceildiv(num, den)
    return truncdiv(num, den)


def _quotient(rounding: Callable[[Evaluator, Expr, Expr], Expr]) -> Binary:
    def divide(site: Evaluator, num: Expr, den: Expr) -> Expr | None:
        if den == 0 or (den.constant is None and not site.holds(den.ne(0))):
            return None
        if den.constant is not None and den.constant < 0:
            num, den = -num, -den
        if (whole := num // den) * den == num:  # it divides the formula, whatever its sign
            return whole
        if site.holds(den >= 1):
            return site.simplify(rounding(site, num, den))
        if site.wrapping is Wrapping.PROVED:
            return None  # a choice by the divisor's sign is slow, and never simpler
        size = site.simplify(maximum(den, -den))
        if size == 0:
            return None
        if site.holds(den <= -1):
            return site.simplify(rounding(site, -num, size))
        return site.choose_number(den >= 1, rounding(site, num, size), rounding(site, -num, size))

    return divide


floor_quotient = _quotient(lambda _, a, b: a // b)
ceiling_quotient = _quotient(lambda _, a, b: ceildiv(a, b))
truncated_quotient = _quotient(toward_zero)


def _remainder(divide: Binary, is_floor: bool) -> Binary:
    def remainder(site: Evaluator, num: Expr, den: Expr) -> Expr | None:
        quotient = divide(site, num, den)
        if quotient is None:
            return None
        is_plain = site.holds(den >= 1) and (is_floor or site.holds(num >= 0))
        return site.simplify(num % den if is_plain else num - quotient * den)

    return remainder


floor_remainder = _remainder(floor_quotient, True)
truncated_remainder = _remainder(truncated_quotient, False)


def power(_: Evaluator, base: Expr, exponent: Expr) -> Expr | None:
    count = exponent.constant
    if count is None or not 0 <= count <= (4 if base.constant is None else _LARGEST_EXPONENT):
        return None
    result = as_expr(1)
    for _count in range(count):
        result *= base
    return result


def shift_left(_: Evaluator, a: Expr, amount: Expr) -> Expr:
    """The amount is a constant within the width."""
    return a * (1 << (amount.constant or 0))


def shift_right(_: Evaluator, a: Expr, amount: Expr) -> Expr:
    """The amount is a constant within the width."""
    return a // (1 << (amount.constant or 0))


def counter_fits(site: Evaluator, lower: Expr, upper: Expr, step: Expr, end: int) -> bool:
    """Whether a counter stays below `end` on its last step too, as it must not to wrap round."""
    if site.holds((upper <= lower) | (upper + step <= end)):
        return True
    if not site.holds(step >= 1):
        return False
    past = lower + (upper - lower).ceildiv(step) * step
    why = "the loop's counter is taken not to overflow on its last step"
    return site.assume_limit((upper <= lower) | (past < end), why)
