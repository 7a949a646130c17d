"""Sizes that pass through floats, as upsampling's do. They are followed only while exact."""

from __future__ import annotations

import math
from collections.abc import Callable

from affine import Condition, Expr, ceildiv, maximum, minimum
from affine._values.condition import TRUE
from affine._values.expr import constant
from affine._values.polynomial import content
from inference._mlir.reading.records import Value
from inference._mlir.values import Known, Real
from inference._mlir.walk import NoFormulaError, Rule, Site

# Past this, a scale such as 1.7 would be exact for only the very smallest sizes.
_LARGEST_SCALE = 1 << 10
_LARGEST_CONSTANT = 1 << 40
_LEAST_PRECISION = 24


def float_constant(value: object) -> Real | None:
    if not isinstance(value, float) or not math.isfinite(value):
        return None
    num, den = value.as_integer_ratio()
    return (
        Real(constant(num), den, TRUE)
        if den <= _LARGEST_SCALE and abs(num) <= _LARGEST_CONSTANT
        else None
    )


def _is_dyadic(den: int) -> bool:
    return den & (den - 1) == 0


def _real(site: Site, value: Value, rounded_ok: bool = False) -> Real:
    known = site.walk.known.get(value)
    if not isinstance(known, Real) or not (rounded_ok or _is_dyadic(known.den)):
        raise NoFormulaError
    return known


def _made(site: Site, num: Expr, den: int, exact: Condition) -> Real:
    """`num / den` as this operation's result, which is exact while `num` fits the precision."""
    precision = site.results[0].type.precision
    common = content(num, math.gcd(num.const, den))
    num, den = num // common, den // common
    scale = content(num, abs(num.const)) or 1
    digits = num // (scale & -scale) if _is_dyadic(den) else num
    if precision < _LEAST_PRECISION or max([den, *map(abs, num.coeffs)]) > _LARGEST_SCALE:
        raise NoFormulaError
    # A rounded quotient keeps its floor and ceiling while the next multiple of `den` is exact too.
    limit = (1 << precision) - (0 if _is_dyadic(den) else den + 1)
    return Real(num, den, exact & (digits <= limit) & (digits >= -limit))


def _from_integer(site: Site) -> Known:
    e = site.number(site.operands[0])
    return _made(site, e, 1, e >= 0 if site.op == "arith.uitofp" else TRUE)


def _to_integer(site: Site) -> Known:
    x = _real(site, site.operands[0], rounded_ok=True)
    if (
        site.results[0].type.bits < 32
        or site.scope.opaque_in(x.exact.variables)
        or site.holds(~x.exact)
    ):
        return None
    site.require(x.exact, "a size goes through a float, which must hold it exactly", is_limit=True)
    if site.has_clashed:
        return None
    return site.simplify(maximum(x.num, 0) // x.den + ceildiv(minimum(x.num, 0), x.den))


def _over_common(function: Callable[[Expr, Expr], Expr]) -> Rule:
    def rule(site: Site) -> Known:
        a, b = (_real(site, value) for value in site.operands)
        return _made(site, function(a.num * b.den, b.num * a.den), a.den * b.den, a.exact & b.exact)

    return rule


def _multiply(site: Site) -> Known:
    a, b = (_real(site, value) for value in site.operands)
    return _made(site, a.num * b.num, a.den * b.den, a.exact & b.exact)


def _divide(site: Site) -> Known:
    a, b = (_real(site, value) for value in site.operands)
    if b.num.atoms or b.num.const <= 0:
        return None
    return _made(site, a.num * b.den, a.den * b.num.const, a.exact & b.exact)


def _rounding(function: Callable[[Expr, int], Expr]) -> Rule:
    def rule(site: Site) -> Known:
        x = _real(site, site.operands[0], rounded_ok=True)
        return Real(function(x.num, x.den), 1, x.exact)

    return rule


def _resize(site: Site) -> Known:
    x = _real(site, site.operands[0])
    return _made(site, -x.num if site.op == "arith.negf" else x.num, x.den, x.exact)


SCALAR_RULES: dict[str, Rule] = {
    "arith.sitofp": _from_integer,
    "arith.uitofp": _from_integer,
    "arith.fptosi": _to_integer,
    "arith.addf": _over_common(lambda a, b: a + b),
    "arith.subf": _over_common(lambda a, b: a - b),
    "arith.maximumf": _over_common(maximum),
    "arith.maxnumf": _over_common(maximum),
    "arith.minimumf": _over_common(minimum),
    "arith.minnumf": _over_common(minimum),
    "arith.mulf": _multiply,
    "arith.divf": _divide,
    "arith.extf": _resize,
    "arith.truncf": _resize,
    "arith.negf": _resize,
    "math.floor": _rounding(lambda num, den: num // den),
    "math.ceil": _rounding(ceildiv),
}
