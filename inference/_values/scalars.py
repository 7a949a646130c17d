"""The one table of operations on single integers, flags and floats, for all formats.

A front end decodes its operation to a name of this table and an element type, such as `"divide"`
and `"i32"`. A scalar, an element of a small tensor and a lane of a vector then get the same
formula.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

from affine import (
    FALSE,
    TRUE,
    Condition,
    Expr,
    as_expr,
    ceildiv,
    eq,
    maximum,
    minimum,
    ne,
    select,
    total,
)
from inference._rules.needs import Needs
from inference._types.formulas import ONE, ZERO, operation_count
from inference._types.text import integer_type
from inference._values import bits, floats, integers, rough
from inference._values.evaluator import Element, Evaluator, Real, Rough
from inference._values.integers import Promise

PRECISION = {"f32": 24, "f64": 53}
RELATIONS: dict[str, Callable[[Expr, Expr], Condition]] = {
    "eq": eq,
    "ne": ne,
    **{name: getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
}
_MAX_OPERATIONS = 60  # a longer formula is that of a hash, not of a size


class _Operation(NamedTuple):
    """`at_most` names the operands that an unsigned result is no larger than."""

    on_integers: integers.Binary
    on_flags: Callable[[Condition, Condition], Condition] | None = None
    on_reals: Callable[[Real, Real, int], Real | None] | None = None
    on_constant_floats: Callable[[float, float], float] | None = None
    at_most: tuple[int, ...] = ()
    floored: Callable[[Expr, Expr], Expr] | None = None  # the same, had it rounded down


def _differ(a: Condition, b: Condition) -> Condition:
    return (a & ~b) | (~a & b)


def _product(a: Real, b: Real, precision: int) -> Real | None:
    return floats.multiplied(a, b, precision) or floats.rescaled(a, b, precision)


_OPERATIONS = {
    "add": _Operation(
        integers.add, operator.or_, partial(floats.combined, operator.add), operator.add
    ),
    "subtract": _Operation(
        integers.subtract, None, partial(floats.combined, operator.sub), operator.sub
    ),
    "multiply": _Operation(integers.multiply, operator.and_, _product, operator.mul),
    "divide": _Operation(
        integers.truncated_quotient,
        None,
        floats.divided,
        operator.truediv,
        floored=operator.floordiv,
    ),
    "remainder": _Operation(integers.truncated_remainder, floored=operator.mod),
    "floor_divide": _Operation(integers.floor_quotient, at_most=(0,)),
    "ceil_divide": _Operation(integers.ceiling_quotient, at_most=(0,)),
    "modulo": _Operation(integers.floor_remainder, at_most=(0, 1)),
    "min": _Operation(
        integers.least, operator.and_, partial(floats.combined, minimum), min, (0, 1)
    ),
    "max": _Operation(integers.greatest, operator.or_, partial(floats.combined, maximum), max),
    "power": _Operation(integers.power),
    "and": _Operation(bits.bitwise_and, operator.and_),
    "or": _Operation(bits.bitwise_or, operator.or_),
    "xor": _Operation(bits.bitwise_xor, _differ),
    "shift_left": _Operation(integers.shift_left),
    "shift_right": _Operation(integers.shift_right, at_most=(0,)),
}
DIVISIONS = frozenset(["divide", "remainder", "floor_divide", "ceil_divide", "modulo"])


def require_divisor(needs: Needs, divisor: Element) -> None:
    """For a format in which dividing by 0 is a fault. Without it, such a result has no formula."""
    if isinstance(divisor, Expr):
        needs.require(divisor.ne(0), "the divisor {} must not be 0", divisor)


def computed(
    site: Evaluator,
    name: str,
    element: str,
    a: Element,
    b: Element,
    promises: Collection[Promise] = (),
    is_unsigned: bool = False,
) -> Element:
    """The result has the type `element`. With `is_unsigned`, its bits are read without sign."""
    operation = _OPERATIONS[name]
    if isinstance(a, Condition) and isinstance(b, Condition) and operation.on_flags is not None:
        return operation.on_flags(a, b)
    if isinstance(a, Rough) or isinstance(b, Rough):
        return rough.computed(name, a, b) if element in PRECISION else None
    if isinstance(a, Real) and isinstance(b, Real) and element in PRECISION:
        return _on_reals(operation, a, b, PRECISION[element])
    kind, function = integer_type(element), operation.on_integers
    if kind is None or not (isinstance(a, Expr) and isinstance(b, Expr)):
        return None
    if name.startswith("shift") and not (b.constant is not None and 0 <= b.constant < kind.bits):
        return None
    if kind.is_unsigned:
        return _if_small(site, function(site, a, b), kind.bits)
    if is_unsigned:
        return integers.unsigned(site, function, a, b, kind.bits, operation.at_most)
    result = integers.signed(site, function, a, b, kind.bits, promises)
    if result is None or result.constant is not None:
        return result
    if Promise.SIZE in promises and operation_count(result) > _MAX_OPERATIONS:
        return None
    if operation.floored is not None and site.holds(b >= 1) and not site.holds(a >= 0):
        site.note(("floored", result), operation.floored(a, b))
    return result


def _if_small(site: Evaluator, e: Expr | None, bits: int) -> Expr | None:
    """A value of an unsigned type is followed while it would fit the signed type too."""
    return e if e is not None and site.holds((e >= 0) & (e < 1 << (bits - 1))) else None


def _on_reals(operation: _Operation, a: Real, b: Real, precision: int) -> Real | None:
    if operation.on_reals is None or not (floats.is_unrounded(a) and floats.is_unrounded(b)):
        return None
    x, y = floats.value_of(a), floats.value_of(b)
    if x is None or y is None or operation.on_constant_floats is None:
        return operation.on_reals(a, b, precision)
    try:
        return floats.exactly(operation.on_constant_floats(x, y), precision)
    except ZeroDivisionError:
        return None


def unary(
    site: Evaluator, name: str, element: str, x: Element, promises: Collection[Promise] = ()
) -> Element:
    """`name` is one of negate, abs, relu, sign, not, floor, ceil, round, sqrt and log."""
    binary = partial(computed, site, element=element, promises=promises)
    if name in ("floor", "ceil", "round"):
        return _rounded(name, element, x)
    if name == "log":
        return rough.logarithm(site, x) if element in PRECISION else None
    if name == "sqrt":
        value = floats.value_of(x) if isinstance(x, Real) and element in PRECISION else None
        if value is None or value < 0:
            return None
        return floats.exactly(math.sqrt(value), PRECISION[element])
    if name == "not":
        return ~x if isinstance(x, Condition) else binary("subtract", a=-ONE, b=x)
    if name == "sign":
        return site.simplify(minimum(maximum(x, -1), 1)) if isinstance(x, Expr) else None
    if name == "relu":
        return binary("max", a=x, b=converted(site, ZERO, "index", element))
    negated = (
        Real(-x.num, x.den, x.exact) if isinstance(x, Real) else binary("subtract", a=ZERO, b=x)
    )
    return negated if name == "negate" else binary("max", a=x, b=negated)


def _rounded(name: str, element: str, x: Element) -> Element:
    if not isinstance(x, Real) or x.den == 1:
        return rough.whole(x) if isinstance(x, Rough) else x
    if name != "round":
        return Real(ceildiv(x.num, x.den) if name == "ceil" else x.num // x.den, 1, x.exact)
    if (value := floats.value_of(x)) is not None:
        return floats.exactly(round(value), PRECISION[element])
    # A half goes to the even neighbour.
    nearest = (x.num * 2 + x.den - 1 + x.num // x.den % 2) // (x.den * 2)
    return Real(nearest, 1, x.exact) if floats.is_unrounded(x) else None


def compared(
    site: Evaluator, relation: str, a: Element, b: Element, is_unsigned: bool = False
) -> Element:
    """`relation` is a key of `RELATIONS`. Among flags, a set one is the greater."""
    if isinstance(a, Condition) and isinstance(b, Condition):
        a, b = select(a, 1, 0), select(b, 1, 0)
    elif isinstance(a, Real) and isinstance(b, Real):
        if not all(floats.is_unrounded(x) and floats.is_exact(site, x) for x in (a, b)):
            return None
        return RELATIONS[relation](a.num * b.den, b.num * a.den)
    if not (isinstance(a, Expr) and isinstance(b, Expr)):
        return None
    result = RELATIONS[relation](a, b)
    is_ordered = is_unsigned and relation not in ("eq", "ne")
    return integers.compare_unsigned(site, a, b, result) if is_ordered else result


def settled(site: Evaluator, flag: Element) -> Element:
    """The flag as a constant, if the facts decide it."""
    if not isinstance(flag, Condition) or not flag.variables:
        return flag
    return TRUE if site.holds(flag) else FALSE if site.holds(~flag) else flag


def chosen(site: Evaluator, flag: Element, then: Element, otherwise: Element) -> Element:
    if not (isinstance(then, Expr) and isinstance(otherwise, Expr)):
        flag = settled(site, flag)  # a choice between numbers does that itself
    if flag == TRUE or flag == FALSE:
        return then if flag == TRUE else otherwise
    if not isinstance(flag, Condition):
        return None
    if isinstance(then, Condition) and isinstance(otherwise, Condition):
        return (flag & then) | (~flag & otherwise)
    if not (isinstance(then, Expr) and isinstance(otherwise, Expr)):
        return None
    # Exporters floor a quotient or a remainder by correcting the truncated one with a select.
    floored: Expr | None = site.noted(("floored", otherwise))
    if floored is not None:
        if site.holds(~flag | eq(then, floored)) and site.holds(flag | eq(otherwise, floored)):
            return site.simplify(floored)
    return site.choose_number(flag, then, otherwise)


def counted(site: Evaluator, given: Sequence[Element] | None, element: str) -> Expr | None:
    """How many are not 0, if that is a formula of the arguments."""
    flags = [converted(site, x, element, "i1") for x in given or ()]
    known = [x for x in flags if isinstance(x, Condition) and site.are_arguments(x.variables)]
    if given is None or len(known) < len(given):
        return None
    return site.simplify(total(select(flag, 1, 0) for flag in known))


def converted(
    site: Evaluator, x: Element, old: str, new: str, promises: Collection[Promise] = ()
) -> Element:
    """The value of `x`, which has the type `old`, in the type `new`. Any number but 0 is true."""
    if isinstance(x, Condition):
        number = site.choose_number(x, ONE, ZERO)
        return x if new == "i1" else converted(site, number, "i2", new)
    if isinstance(x, Real):
        return _from_real(site, x, new)
    if isinstance(x, Rough):
        kind = integer_type(new)
        return None if kind is None or kind.is_unsigned else rough.to_integer(site, x, kind.bits)
    if x is None:
        return None
    if new in PRECISION:
        if x.constant is not None and abs(x.constant) <= 1 << PRECISION["f64"]:
            return floats.exactly(x.constant, PRECISION[new])
        return floats.quotient(x, 1, TRUE, PRECISION[new])
    before, after = integer_type(old), integer_type(new)
    if before is None or after is None:
        return None
    if after.bits == 1:
        return settled(site, x.ne(0))
    if after.is_unsigned:
        return _if_small(site, x, after.bits)
    if before.bits + before.is_unsigned <= after.bits:
        return x
    return integers.narrowed(site, x, after.bits, promises)


def _from_real(site: Evaluator, x: Real, element: str) -> Element:
    value, kind = floats.value_of(x), integer_type(element)
    if element in PRECISION:
        if value is not None:
            return floats.exactly(value, PRECISION[element])
        is_plain = floats.is_unrounded(x)
        return floats.quotient(x.num, x.den, x.exact, PRECISION[element]) if is_plain else None
    if kind is None:
        return None
    if kind.bits == 1:
        return settled(site, compared(site, "ne", x, Real(ZERO, 1, TRUE)))
    if value is not None:
        least = 0 if kind.is_unsigned else -(1 << (kind.bits - 1))
        return as_expr(int(value)) if least <= int(value) < 1 << (kind.bits - 1) else None
    # A float that does not fit gives no defined number, so a narrow result has no formula.
    result = None if kind.is_unsigned else floats.to_integer(site, x, kind.bits)
    return converted(site, result, "i64", element, [Promise.SIZE])
