"""TOSA: the values of type `!tosa.shape`."""

from __future__ import annotations

import operator
from collections.abc import Callable

from affine import Expr, as_expr, ceildiv, maximum, minimum
from inference._frontends.mlir.shape_tensors import common_shape, listed, listing, sizes_in
from inference._frontends.mlir.tosa_operands import tosa
from inference._interpreter.site import Rule, Site
from inference._rules.axes import axis_of
from inference._rules.broadcast import broadcast_shape
from inference._rules.slices import strict_slice
from inference._types.formulas import ONE
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known

_LARGEST_EXPONENT = 62


def _constant(site: Site) -> Known:
    return listing(
        listed(site, "values" if "values" in site.operation.attribute_names() else "value")
    )


def _dim(site: Site) -> Known:
    shape = site.type(site.operands[0]).shape
    return listing([shape[axis_of(site.op, site.attribute("axis"), len(shape))]])


def _binary(function: Callable[[Expr, Expr], Expr], divides: bool = False) -> Rule:
    def rule(site: Site) -> Known:
        first = sizes_in(site, site.operands[0])
        pairs = list(zip(first, sizes_in(site, site.operands[1], len(first)), strict=True))
        for a, b in pairs if divides else ():
            why = "{} must not be negative, and its divisor {} must be positive"
            site.require((a >= 0) & (b >= 1), why, a, b)
        return listing([site.simplify(function(a, b)) for a, b in pairs])

    return rule


def _on_constants(function: Callable[[int], int], least: int, most: int) -> Rule:
    """Powers and logarithms have no formula."""

    def rule(site: Site) -> Known:
        results = []
        for e in sizes_in(site, site.operands[0]):
            site.require((e >= least) & (e <= most), "{} must be from {} to {}", e, least, most)
            is_valid = e.constant is not None and least <= e.constant <= most
            results.append(
                as_expr(function(e.constant or 0)) if is_valid else site.fresh(is_size=True)
            )
        return listing(results)

    return rule


def _slice(site: Site) -> Known:
    sizes, (start,), (count,) = (sizes_in(site, value) for value in site.operands)
    strict_slice(as_expr(len(sizes)), start, start + count, ONE, 0, site)
    if start.constant is None or count.constant is None:
        raise NoFormulaError("its start and size are no constants")
    return listing(sizes[start.constant :][: count.constant])


def _assert_equal(site: Site) -> None:
    shapes = [sizes_in(site, value) for value in site.operands]
    if site.attribute("allow_broadcast"):
        broadcast_shape(shapes, site)
    else:
        common_shape(site, shapes)


RULES = {
    "tosa.const_shape": tosa(_constant, "values value"),
    "tosa.dim": tosa(_dim, "axis"),
    "tosa.add_shape": tosa(_binary(operator.add)),
    "tosa.sub_shape": tosa(_binary(operator.sub)),
    "tosa.mul_shape": tosa(_binary(operator.mul)),
    "tosa.max_shape": tosa(_binary(maximum)),
    "tosa.min_shape": tosa(_binary(minimum)),
    "tosa.div_floor_shape": tosa(_binary(operator.floordiv, divides=True)),
    "tosa.div_ceil_shape": tosa(_binary(ceildiv, divides=True)),
    "tosa.mod_shape": tosa(_binary(operator.mod, divides=True)),
    "tosa.exp2_shape": tosa(_on_constants(lambda n: 1 << n, 0, _LARGEST_EXPONENT)),
    "tosa.log2_floor_shape": tosa(_on_constants(lambda n: n.bit_length() - 1, 1, (1 << 63) - 1)),
    "tosa.log2_ceil_shape": tosa(_on_constants(lambda n: (n - 1).bit_length(), 1, (1 << 63) - 1)),
    "tosa.concat_shape": tosa(
        lambda site: listing([e for v in site.operands for e in sizes_in(site, v)])
    ),
    "tosa.slice_shape": tosa(_slice),
    "tosa.assert_equal_shape": tosa(_assert_equal, "allow_broadcast"),
}
