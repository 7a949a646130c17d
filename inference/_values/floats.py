"""Sizes that pass through floats, as upsampling's do. They are followed only while exact.

`precision` is always the number of significant bits of the result.
"""

from __future__ import annotations

import array
import bisect
import functools
import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

from affine import TRUE, Condition, Expr, as_expr, maximum, minimum
from inference._types.formulas import numbers_in, operation_count
from inference._values.evaluator import Evaluator, Real, Wrapping
from inference._values.integers import toward_zero

# Past this, a scale such as 1.7 would be exact for only the very smallest sizes.
_LARGEST_SCALE = 1 << 10
_LARGEST_CONSTANT = 1 << 40
_LEAST_PRECISION = 24
_LEAST_BITS = 32
_LARGEST_TRIED = 1 << 14  # of the products that should be whole
_USEFUL_SIZE = 1 << 13  # a formula for a rounded product holds at least this far
_LARGEST_DOUBLED = 1 << 14  # of the sizes whose product with a double has a formula
_MAX_OPERATIONS = 12
_THROUGH_A_FLOAT = "a size goes through a float, which must hold it exactly"


def float_constant(value: object) -> Real | None:
    if not isinstance(value, float) or not math.isfinite(value):
        return None
    num, den = value.as_integer_ratio()
    is_small = den <= _LARGEST_SCALE and abs(num) <= _LARGEST_CONSTANT
    return Real(as_expr(num), den, TRUE) if is_small else None


def is_unrounded(x: Real) -> bool:
    return x.den & (x.den - 1) == 0


def quotient(num: Expr, den: int, exact: Condition, precision: int) -> Real | None:
    """`num / den` as a float, which is exact while `num` fits the precision."""
    *weights, constant = numbers_in(num)
    content = math.gcd(constant, *weights)
    common = math.gcd(content, den)
    x, scale = Real(num // common, den // common, exact), content // common or 1
    largest = max([x.den, *(abs(weight) // common for weight in weights)])
    if precision < _LEAST_PRECISION or largest > _LARGEST_SCALE:
        return None
    digits = x.num // (scale & -scale) if is_unrounded(x) else x.num
    # A rounded quotient keeps its floor and ceiling while the next multiple of `den` is exact too.
    limit = (1 << precision) - (0 if is_unrounded(x) else x.den + 1)
    return Real(x.num, x.den, exact & (digits <= limit) & (digits >= -limit))


def combined(
    function: Callable[[Expr, Expr], Expr], a: Real, b: Real, precision: int
) -> Real | None:
    """A sum, difference, minimum or maximum."""
    num = function(a.num * b.den, b.num * a.den)
    return quotient(num, a.den * b.den, a.exact & b.exact, precision)


def multiplied(a: Real, b: Real, precision: int) -> Real | None:
    return quotient(a.num * b.num, a.den * b.den, a.exact & b.exact, precision)


def divided(a: Real, b: Real, precision: int) -> Real | None:
    divisor = b.num.constant
    if divisor is None or divisor <= 0:
        return None
    return quotient(a.num * b.den, a.den * divisor, a.exact & b.exact, precision)


def is_exact(site: Evaluator, x: Real) -> bool:
    """Whether the formula may stand for the float, if need be under a stated limit."""
    if site.holds_on_a_machine(x.exact):
        return True
    names = x.exact.variables
    is_of_sizes = not site.is_opaque(x.exact) and site.sizes_behind(names) is not None
    if is_of_sizes or (site.wrapping is Wrapping.SIZES_FIT and site.are_nameable(names)):
        return site.assume_limit(x.exact, _THROUGH_A_FLOAT)
    return site.holds(x.exact)


def to_integer(site: Evaluator, x: Real, bits: int) -> Expr | None:
    """Rounded toward zero."""
    if bits < _LEAST_BITS or not is_exact(site, x):
        return None
    return site.simplify(toward_zero(site, x.num, as_expr(x.den)))


def _single(value: float) -> float:
    """The nearest float of 32 bits. A double holds a sum, product or quotient of two such floats
    so well that rounding twice does no harm."""
    result: float = array.array("f", [value])[0]
    return result


def exactly(value: float, precision: int) -> Real | None:
    """The float of 32 or 64 bits that is nearest to `value`, however many digits it has."""
    value = _single(value) if precision == _LEAST_PRECISION else float(value)
    if not math.isfinite(value):
        return None
    num, den = value.as_integer_ratio()
    return Real(as_expr(num), den, TRUE)


def value_of(x: Real) -> float | None:
    """The value of `x` if it is a constant that was never rounded, and otherwise None."""
    is_known = x.num.constant is not None and x.exact == TRUE and is_unrounded(x)
    return (x.num.constant or 0) / x.den if is_known else None


@functools.lru_cache(maxsize=256)
def _stand_in(scale: float, both_ways: bool) -> tuple[Fraction, int]:
    """A plain fraction for a scale such as 0.7, and the last `n` up to which `n` times that has the
    floor of the 32-bit product. With `both_ways`, it has the ceiling too.

    The scale is off by so little that only products which should be whole can land on the wrong
    side, and those only by rounding the wrong way.
    """
    plain = Fraction(scale).limit_denominator(_LARGEST_SCALE)
    p, q = plain.numerator, plain.denominator
    error = abs(Fraction(scale) - plain) + Fraction(scale) / (1 << _LEAST_PRECISION)
    last = min(math.ceil(1 / (q * error)) - 1, _LARGEST_TRIED * q, 1 << _LEAST_PRECISION)
    for times in range(1, last // q + 1):
        product = _single(scale * (times * q))
        if math.floor(product) != times * p or (both_ways and product != times * p):
            return plain, times * q - 1
    return plain, last


def _times_a_double(whole: Real, scale: float) -> Real | None:
    """`90 * 0.7` is just below 63. Only a product that should be whole can miss, and it does when
    its error has grown past half the gap between floats. That gap doubles at each power of two, so
    there is one range of misses below each."""
    plain = Fraction(scale).limit_denominator(_LARGEST_SCALE)
    (p, q), error, n = plain.as_integer_ratio(), Fraction(scale) - plain, whole.num
    if float(plain) != scale or q & (q - 1) == 0:
        return None
    misses = [as_expr(0)]
    for power in range((_LARGEST_DOUBLED * p // q).bit_length() + 1):
        counts = range(-(-((1 << power) + (error < 0)) // p), ((2 << power) - (error > 0)) // p + 1)
        first = bisect.bisect(counts, False, key=lambda k: k * q * scale != k * p)
        if missed := counts[first:]:
            misses.append(minimum(n - missed[0] * q + 1, missed[-1] * q + 1 - n))
    nudge = minimum(maximum(*misses), 1) * (1 if error > 0 else -1)
    return Real(n * (2 * p) + nudge, 2 * q, whole.exact & (n >= 0) & (n <= _LARGEST_DOUBLED))


def rescaled(a: Real, b: Real, precision: int) -> Real | None:
    """A whole number times a constant whose digits are too many for an exact product."""
    whole, scale = (a, value_of(b)) if value_of(a) is None else (b, value_of(a))
    if whole.den != 1 or scale is None or scale <= 0:
        return None
    if precision != _LEAST_PRECISION:
        return _times_a_double(whole, scale)
    plain, last = _stand_in(scale, True)
    exact = whole.exact & (whole.num >= 0) & (whole.num <= last)
    num, den = whole.num * plain.numerator, plain.denominator
    result = Real(num, den, exact)
    return result if last >= _USEFUL_SIZE and not is_unrounded(result) else None


def scaled_size(site: Evaluator, size: Expr, scale: float) -> Expr | None:
    """`floor(size * scale)`, where both are floats of 32 bits, as is their product."""
    if scale == 1:
        return size
    if size.constant is not None:
        product = _single(_single(size.constant) * scale)
        return as_expr(math.floor(product)) if math.isfinite(product) else None
    num, den = scale.as_integer_ratio()
    if max(num, den) <= _LARGEST_SCALE:
        result, last = size * num // den, (1 << _LEAST_PRECISION) // (num // (num & -num))
    elif (found := _stand_in(scale, False))[1] >= _USEFUL_SIZE:
        result, last = size * found[0].numerator // found[0].denominator, found[1]
    elif operation_count(size) > _MAX_OPERATIONS:
        return None  # its formula would be repeated a dozen times
    else:
        result, last = _rounded_product(size, num, den), _USEFUL_SIZE
    if last * scale > 1 << (_LEAST_PRECISION - 1) and max(num, den) > _LARGEST_SCALE:
        return None
    return site.simplify(result) if site.assume_limit(size <= last, _THROUGH_A_FLOAT) else None


def kept_in_ratio(
    sizes: Sequence[int], wanted: Sequence[int], pick: Callable[[Iterable[float]], float]
) -> list[int]:
    """Each size times the one of the ratios `wanted / sizes` that is picked, rounded half up."""
    ratio = pick(
        _single(_single(new) / _single(old or 1)) for old, new in zip(sizes, wanted, strict=True)
    )
    return [math.floor(_single(ratio * _single(size)) + 0.5) for size in sizes]


def _rounded_product(size: Expr, num: int, den: int) -> Expr:
    """The floor of the rounded product is that of the true one plus half the gap between floats.
    That gap doubles each time that the product passes a power of two."""
    unit = 1 << (_LEAST_PRECISION + 1)
    half_gap = as_expr(den)  # of a product below 1, in units of 1 / (den * unit)
    power = 1
    while (start := -(-power * den // num)) <= _USEFUL_SIZE:
        half_gap += minimum(maximum(size - start + 1, 0), 1) * (den * power)
        power *= 2
    return (size * (num * unit) + half_gap) // (den * unit)
