"""StableHLO and `chlo`: constants, and operations that work element by element."""

from __future__ import annotations

import re

from affine import Expr, as_expr
from inference._frontends.mlir import arithmetic
from inference._frontends.mlir.arithmetic import Decoder, computed
from inference._frontends.mlir.decoding import pure
from inference._frontends.mlir.graph_control import run_foreign_body
from inference._frontends.mlir.shape_tensors import (
    common_shape,
    constant_elements,
    element_type,
    shapes_of,
    tensor,
)
from inference._interpreter.site import Rule, Site
from inference._rules.broadcast import broadcast_shape
from inference._rules.contractions import same_size
from inference._rules.needs import check_count, positions
from inference._types.formulas import ONE
from inference._types.text import element_bits
from inference._values import floats, tensors
from inference._values.contents import table
from inference._values.evaluator import Element, NoFormulaError
from inference._values.known import Known, Shaped
from inference._values.tensors import Scalar


def _constant(site: Site) -> Known:
    declared, held = site.declared(), constant_elements(site, "value")
    if held is not None and declared.element != "i1":
        numbers = [e for e in held.elements if isinstance(e, Expr)]
        held = table(arithmetic.in_type(site, e, declared.element) for e in numbers)
    return Shaped(declared, held)


def _constant_like(site: Site) -> Known:
    shape, value = site.type(site.operands[0]).shape, site.attribute("value")
    element: Element = floats.float_constant(value)
    if type(value) is int:
        element = arithmetic.in_type(site, as_expr(value), element_type(site.results[0]))
    return tensor(site, shape, tensors.filled(site, shape, element))


def _alike(function: Decoder | None = None, scalar: tuple[int, ...] = ()) -> Rule:
    """All operands have one shape, but that those at the places `scalar` may have rank 0."""

    def rule(site: Site) -> Known:
        shapes = [shape for at, shape in enumerate(shapes_of(site)) if shape or at not in scalar]
        shape = common_shape(site, shapes)
        return tensor(site, shape, computed(site, function, site.operands, shape))

    return rule


def _broadcasting(function: Decoder | None) -> Rule:
    def rule(site: Site) -> Known:
        shapes, dims = shapes_of(site), site.attribute("broadcast_dimensions")
        rank = max(map(len, shapes))
        if dims is None or all(len(shape) in (0, rank) for shape in shapes):
            shape = broadcast_shape(shapes, site)
            return tensor(site, shape, computed(site, function, site.operands, shape))
        low, high = sorted(shapes, key=len)
        check_count(site.op, "broadcast dimensions", len(dims), len(low), "dims at the lower rank")
        sizes = dict(zip(positions(site.op, "broadcast_dimensions", dims, rank), low, strict=True))
        return tensor(
            site, broadcast_shape([high, tuple(sizes.get(dim, ONE) for dim in range(rank))], site)
        )

    return rule


def _compare(site: Site) -> Scalar:
    """A total order differs only on NaN and -0, which are not followed."""
    (relation,) = re.findall(r"\b(?:EQ|NE|[LG][TE])\b", site.attribute("comparison_direction"))
    kind = site.attribute("compare_type") or ""
    if "TOTALORDER" in kind and not site.operands[0].type.holds_integers:
        return lambda *_: None
    return arithmetic.compare(relation.lower(), is_unsigned="UNSIGNED" in kind)(site)


def _bitcast(site: Site) -> Known:
    """Between widths, the last dim holds the narrow elements of each wide one."""
    source, declared = site.type(site.operands[0]), site.declared()
    old, new = element_bits(source.element), element_bits(declared.element)
    if len(declared.shape) == len(source.shape):
        return tensor(site, source.shape)
    if not old or not new:
        raise NoFormulaError("the widths of its elements are not known")
    if new < old:
        return tensor(site, (*source.shape, as_expr(old // new)))
    same_size(source.shape[-1], as_expr(new // old), "numbers of parts in an element", site)
    return tensor(site, source.shape[:-1])


def _map(site: Site) -> Known:
    run_foreign_body(site)
    return tensor(site, common_shape(site, shapes_of(site)))


_BINARY: dict[str, Decoder | None] = {
    **{
        name: arithmetic.binary(name)
        for name in "add and divide multiply or remainder shift_left subtract xor".split()
    },
    "compare": _compare,
    "maximum": arithmetic.binary("max"),
    "minimum": arithmetic.binary("min"),
    "shift_right_arithmetic": arithmetic.binary("shift_right"),
    "shift_right_logical": arithmetic.binary("shift_right", is_unsigned=True),
    **dict.fromkeys(("atan2", "complex", "power")),
}
_UNARY: dict[str, Decoder | None] = {
    **{name: arithmetic.unary(name) for name in "abs ceil floor negate not sign".split()},
    "convert": arithmetic.convert,
}
_ONLY_SHAPES = """stablehlo.cbrt cosine count_leading_zeros exp2 exponential exponential_minus_one
    fma imag is_finite log log2 log_plus_one logistic popcnt real round_nearest_afz
    round_nearest_even rsqrt sine sqrt tan tanh uniform_dequantize uniform_quantize"""
_SPECIAL_FUNCTIONS = """chlo._asin_acos_kernel acos acosh asin asinh atan atanh bessel_i1e conj
    cosh digamma erf erf_inv erfc is_inf is_neg_inf is_pos_inf lgamma mulhi next_after polygamma
    sinh square tan zeta"""
_COMPARISON = "comparison_direction compare_type"

RULES = {
    **{f"stablehlo.{name}": pure(_alike(f), _COMPARISON) for name, f in (_BINARY | _UNARY).items()},
    _ONLY_SHAPES: pure(_alike(), "result_accuracy"),
    "stablehlo.constant chlo.constant": pure(_constant, "value"),
    "stablehlo.select": pure(_alike(arithmetic.select, scalar=(0,))),
    "stablehlo.clamp": pure(_alike(arithmetic.clamp, scalar=(0, 2))),
    "stablehlo.reduce_precision": pure(_alike(), "exponent_bits mantissa_bits"),
    "stablehlo.bitcast_convert": pure(_bitcast),
    "stablehlo.map": pure(_map, "dimensions"),
    _SPECIAL_FUNCTIONS: pure(_alike()),
    **{
        f"chlo.broadcast_{name}": pure(_broadcasting(f), f"broadcast_dimensions {_COMPARISON}")
        for name, f in (_BINARY | dict.fromkeys(("next_after", "polygamma", "zeta"))).items()
    },
    "chlo.broadcast_select": pure(_broadcasting(arithmetic.select)),
    "chlo.constant_like": pure(_constant_like, "value"),
}
