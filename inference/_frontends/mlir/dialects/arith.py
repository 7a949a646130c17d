"""Integer `arith` and `index` operations, on scalars, vectors and tensors. An `i1` is a flag."""

from __future__ import annotations

import re

from affine import FALSE, TRUE, Condition, Expr, as_expr
from inference._frontends.mlir.arithmetic import on_any_shape
from inference._frontends.mlir.decoding import Entry, elementwise, native, pure
from inference._frontends.mlir.shape_tensors import constant_elements, element_type
from inference._interpreter.site import Rule, Site
from inference._ir.effects import PASSES_ON
from inference._ir.operations import INDEX_BITS, Value
from inference._types.formulas import ONE, ZERO
from inference._types.text import element_bits
from inference._values import integers, scalars
from inference._values.contents import Formula, Provenance
from inference._values.evaluator import Element, Evaluator, NoFormulaError
from inference._values.floats import float_constant
from inference._values.integers import Promise
from inference._values.known import Known, Shaped

_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge".split()
_PROMISES = {"nsw": Promise.SIGNED, "nuw": Promise.UNSIGNED}


def _promises(site: Site) -> list[Promise]:
    flags = re.findall(r"\w+", (site.attribute("overflowFlags") or "").partition("<")[2])
    if unknown := set(flags) - {"none", *_PROMISES}:
        raise NoFormulaError(f"its flag `{min(unknown)}` is not understood")
    return [_PROMISES[flag] for flag in flags if flag != "none"]


def _width(value: Value) -> int:
    return element_bits(element_type(value)) or 0


def _require_defined(site: Site, bits: int, is_unsigned: bool) -> None:
    a, b = site.numbers(site.operands)
    if not is_unsigned:
        integers.require_quotient_fits(site, a, b, bits)
    scalars.require_divisor(site, integers.as_unsigned(site, b, bits) if is_unsigned else b)


def _binary(name: str, on_flags: str = "", is_unsigned: bool = False) -> Rule:
    """`on_flags` names what it amounts to on an `i1`."""

    def rule(site: Site) -> Known:
        element, bits = element_type(site.results[0]), site.results[0].type.bits
        if element == "i1" and not on_flags:
            raise NoFormulaError("it is not followed on an i1")
        if bits > 1 and name in scalars.DIVISIONS:
            _require_defined(site, bits, is_unsigned)
        own, promises = on_flags if element == "i1" else name, _promises(site)
        return on_any_shape(
            site,
            lambda there, a, b: scalars.computed(there, own, element, a, b, promises, is_unsigned),
        )

    return rule


def _unsigned(name: str, on_flags: str = "") -> Rule:
    return _binary(name, on_flags, is_unsigned=True)


def _constant(site: Site) -> Known:
    kind = site.results[0].type
    if kind.template is not None:
        return Shaped(kind.template, constant_elements(site, "value"))
    if kind.is_vector:
        return _constant_vector(site) if kind.holds_integers else None
    if kind.precision:
        return float_constant(site.attribute("value"))
    if not kind.bits or kind.bits > INDEX_BITS:
        return None
    if kind.bits == 1:
        return TRUE if site.attribute("value") else FALSE
    return integers.wrapped(site, as_expr(site.attribute("value")), kind.bits)


def _constant_vector(site: Site) -> Known:
    """One that is the same in all lanes has a formula, whatever its length."""
    number = native(site).dense_element("value", None)
    if not isinstance(number, int):
        return constant_elements(site, "value")
    value = (TRUE if number else FALSE) if _width(site.results[0]) == 1 else as_expr(number)
    return Formula(lambda *_: value, Provenance.CONSTANT)


def _as_number(site: Evaluator, x: Element, is_signed: bool) -> Element:
    return (
        site.choose_number(x, -ONE if is_signed else ONE, ZERO) if isinstance(x, Condition) else x
    )


def _cast(is_signed: bool) -> Rule:
    def rule(site: Site) -> Known:
        old, new = element_type(site.operands[0]), element_type(site.results[0])
        width, bits, promises = _width(site.operands[0]), _width(site.results[0]), _promises(site)

        def cast(there: Evaluator, x: Element) -> Element:
            e = _as_number(there, x, is_signed)
            if not isinstance(e, Expr):
                return None
            if not is_signed and 1 < width < bits:
                return integers.as_unsigned(there, e, width)
            return (e % 2).eq(1) if bits == 1 else scalars.converted(there, e, old, new, promises)

        return on_any_shape(site, cast)

    return rule


def _compare(site: Site) -> Known:
    given = site.attribute("predicate" if site.op == "arith.cmpi" else "pred")
    predicate = _PREDICATES[given] if isinstance(given, int) else re.findall(r"\w+", given)[-1]

    def compare(there: Evaluator, *operands: Element) -> Element:
        a, b = (_as_number(there, x, is_signed=True) for x in operands)
        return scalars.compared(there, predicate[-2:], a, b, is_unsigned=predicate[0] == "u")

    return on_any_shape(site, compare)


def _select(site: Site) -> Known:
    flag, kind = site.operands[0], site.results[0].type
    if kind.bits or kind.is_vector or not flag.type.bits:
        return on_any_shape(site, scalars.chosen)
    then, otherwise = site.known(site.operands[1:])
    if then is None and otherwise is None:
        return None
    return site.choose(site.flag(flag), then, otherwise)


# `isExact` and `nonNeg` only make some results poison, which may stand for the plain value.
RULES = {
    "arith.addi index.add": pure(_binary("add", "xor"), "overflowFlags"),
    "arith.subi index.sub": pure(_binary("subtract", "xor"), "overflowFlags"),
    "arith.muli index.mul": pure(_binary("multiply", "and"), "overflowFlags"),
    "arith.divsi index.divs": pure(_binary("divide"), "isExact"),
    "arith.floordivsi index.floordivs": pure(_binary("floor_divide")),
    "arith.ceildivsi index.ceildivs": pure(_binary("ceil_divide")),
    "arith.remsi index.rems": pure(_binary("remainder")),
    "arith.minsi index.mins": pure(_binary("min", "or")),
    "arith.maxsi index.maxs": pure(_binary("max", "and")),
    "arith.divui index.divu": pure(_unsigned("floor_divide"), "isExact"),
    "arith.ceildivui index.ceildivu": pure(_unsigned("ceil_divide")),
    "arith.remui index.remu": pure(_unsigned("modulo")),
    "arith.minui index.minu": pure(_unsigned("min", "and")),
    "arith.maxui index.maxu": pure(_unsigned("max", "or")),
    "arith.shli index.shl": pure(_binary("shift_left"), "overflowFlags"),
    "arith.shrsi index.shrs": pure(_binary("shift_right"), "isExact"),
    "arith.shrui index.shru": pure(_unsigned("shift_right"), "isExact"),
    "arith.andi index.and": pure(_binary("and", "and")),
    "arith.ori index.or": pure(_binary("or", "or")),
    "arith.xori index.xor": pure(_binary("xor", "xor")),
    "arith.extsi arith.index_cast index.casts": pure(_cast(True)),
    "arith.extui arith.index_castui index.castu": pure(_cast(False), "nonNeg"),
    "arith.constant index.constant index.bool.constant": pure(_constant, "value"),
    "arith.cmpi index.cmp": pure(_compare, "predicate pred"),
    "arith.trunci": pure(_cast(True), "overflowFlags"),
    "arith.select": Entry(_select, "", PASSES_ON),
    "arith.* math.* complex.*": pure(elementwise, "fastmath roundingmode predicate value"),
}
