"""Operators that work element by element. Those that indices are computed with keep contents."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from affine import Expr, all_of
from inference._frontends.pt2.decoding import Call, Made, Results, Tensor, tabled
from inference._frontends.pt2.layouts import Layout
from inference._frontends.pt2.reading.records import Edge
from inference._rules.broadcast import broadcast_shape, require_stretches
from inference._rules.shapes import with_size
from inference._rules.slices import equal_part
from inference._types.text import integer_type
from inference._types.types import Shape
from inference._values import scalars, tensors
from inference._values.contents import Bounded, Contents, Provenance
from inference._values.evaluator import Element, Evaluator
from inference._values.integers import Promise
from inference._values.tensors import Scalar

_SIZE = (Promise.SIZE,)
_BINARY = {"add": "add", "sub": "subtract", "mul multiply": "multiply", "pow": "power"}
_BINARY |= {"maximum max.other clamp_min": "max", "minimum min.other clamp_max": "min"}
_BINARY |= {"floor_divide": "floor_divide", "remainder": "modulo", "fmod": "remainder"}
_BINARY |= {f"bitwise_{n} __{n}__ __i{n}__": n for n in ("and", "or", "xor")}
_UNARY = {"neg": "negate", "abs": "abs", "relu": "relu", "sign": "sign", "bitwise_not": "not"}
_UNARY |= {name: name for name in ("floor", "ceil", "sqrt", "log")}
_PLAIN = """acos acosh addcdiv addcmul angle asin asinh atan atan2 atanh bernoulli
    bitwise_left_shift bitwise_right_shift celu copysign cos cosh deg2rad digamma elu
    erf erfc erfinv exp exp2 expm1 exponential fmax fmin frac gelu hardshrink hardsigmoid hardswish
    hardtanh heaviside hypot isclose isfinite isinf isnan isneginf isposinf leaky_relu lerp lgamma
    log10 log1p log2 log_sigmoid logaddexp logit mish nan_to_num native_dropout normal_ polar
    complex rad2deg reciprocal relu6 round rsqrt selu sgn sigmoid signbit silu sin sinc sinh
    softplus softshrink square tan tanh threshold true_divide trunc
    uniform_ xlogy __lshift__ __rshift__"""


def _applied(
    call: Call,
    operands: Sequence[Tensor],
    function: Scalar | None = None,
    source: Provenance | None = None,
) -> Made:
    site = call.site
    if call.node.is_in_place:
        shape = call.shape()
        for each in operands:
            require_stretches(each.shape, shape, site)
        layout: Layout | None = call.first.layout
    else:
        shape = broadcast_shape([each.shape for each in operands], site)
        layout = call.formatted(shape, operands)
    known = [each.known for each in operands]
    contents = function and tensors.mapped(site, function, known, shape, source)
    return Made(shape, contents, layout)


def _plain(call: Call) -> Made:
    given = call.node.arguments.values()
    return _applied(
        call, [call.as_tensor(each) for each in given if isinstance(each, Edge)] or [call.first]
    )


def _in_type(operands: Sequence[Tensor], element: str, function: Scalar) -> Scalar:
    """The operands are first converted to one type."""

    def converted(site: Evaluator, *given: Element) -> Element:
        values = [
            x
            if each.element == element
            else scalars.converted(site, x, each.element, element, _SIZE)
            for x, each in zip(given, operands, strict=True)
        ]
        return None if any(x is None for x in values) else function(site, *values)

    return converted


def _pair(call: Call) -> list[Tensor]:
    return [call.tensor(name) for name in list(call.node.arguments)[:2]]


def _binary(name: str, call: Call, is_swapped: bool = False) -> Made:
    operands, element = _pair(call), call.element
    if len(operands) < 2 or call.raw("alpha", Edge | int | float, 1) != 1:
        return _plain(call)
    if name in scalars.DIVISIONS and integer_type(element) is not None:
        for divisor in operands[1].known.elements or ():
            is_used = all_of(size >= 1 for size in operands[0].shape)
            if isinstance(divisor, Expr):
                call.site.require(~is_used | divisor.ne(0), "the divisor {} must not be 0", divisor)

    def compute(site: Evaluator, a: Element, b: Element) -> Element:
        return scalars.computed(site, name, element, *((b, a) if is_swapped else (a, b)), _SIZE)

    return _applied(call, operands, _in_type(operands, element, compute))


def _divide(call: Call) -> Made:
    mode = call.raw("rounding_mode", str, "")
    if mode and integer_type(call.element) is None:
        return _plain(call)
    return _binary("floor_divide" if mode == "floor" else "divide", call)


def _unary(name: str, call: Call) -> Made:
    operands, element = [call.first], call.element

    def compute(site: Evaluator, x: Element) -> Element:
        return scalars.unary(site, name, element, x, _SIZE)

    return _applied(call, operands, _in_type(operands, element, compute))


def _compare(relation: str, call: Call) -> Made:
    operands = _pair(call)
    if any(integer_type(each.element) is None for each in operands):
        return _applied(call, operands)
    return _applied(
        call,
        operands,
        _in_type(operands, "i64", lambda site, a, b: scalars.compared(site, relation, a, b)),
    )


def _logical(name: str, call: Call) -> Made:
    def compute(site: Evaluator, a: Element, b: Element = None) -> Element:
        return (
            scalars.unary(site, name, "i1", a)
            if b is None
            else scalars.computed(site, name, "i1", a, b)
        )

    operands = _pair(call)
    return _applied(
        call, operands, _in_type(operands, "i1", compute) if call.element == "i1" else None
    )


def _clamp(call: Call) -> Made:
    ends = {
        "max" if name == "min" else "min": call.tensor(name)
        for name in ("min", "max")
        if call.has(name)
    }
    operands, element = [call.first, *ends.values()], call.element

    def clamped(site: Evaluator, x: Element, *bounds: Element) -> Element:
        for name, bound in zip(ends, bounds, strict=True):
            x = scalars.computed(site, name, element, x, bound)
        return x

    return _applied(call, operands, _in_type(operands, element, clamped))


def _chosen(call: Call, flags: Tensor, then: Tensor, otherwise: Tensor) -> Made:
    """The flags only pick among the other two, so no size has a part in it through them."""
    source = then.known.source | otherwise.known.source | (flags.known.source & Provenance.INPUTS)
    element = call.element

    def choose(site: Evaluator, flag: Element, a: Element, b: Element) -> Element:
        pick = _in_type(
            [then, otherwise], element, lambda at, *both: scalars.chosen(at, flag, *both)
        )
        return pick(site, a, b)

    return _applied(call, [flags, then, otherwise], choose, source)


def _where(call: Call) -> Made:
    return _chosen(call, *map(call.tensor, ("condition", "self", "other")))


def _masked_fill(call: Call) -> Made:
    made = _chosen(call, call.tensor("mask"), call.tensor("value"), call.first)
    return made if call.node.is_in_place else call.fresh(made.shape, made.contents)


def _converted(call: Call, source: Tensor, shape: Shape) -> Contents:
    old, new, known = source.element, call.element, source.known
    if old == new:
        return tensors.stretched(call.site, known, shape) or Bounded(known.source)

    def convert(site: Evaluator, x: Element) -> Element:
        return scalars.converted(site, x, old, new, _SIZE)

    return tensors.mapped(call.site, convert, [known], shape) or Bounded(known.source)


def _copy(call: Call) -> Made:
    source = call.first
    return Made(
        source.shape, _converted(call, source, source.shape), call.formatted(source.shape, [source])
    )


def _to(call: Call) -> Made:
    """It gives the tensor itself if it has nothing to change."""
    source, made = call.first, _copy(call)
    if call.element != source.element or call.number("copy", 0) or call.has("memory_format"):
        return made
    return made._replace(layout=source.layout)


def _copy_into(call: Call) -> Made:
    target, source = call.first, call.tensor("src" if call.has("src") else "value")
    require_stretches(source.shape, target.shape, call.site)
    layout = target.layout if call.node.is_in_place else call.formatted(target.shape, [target])
    return Made(target.shape, _converted(call, source, target.shape), layout)


def _dropout(call: Call) -> Made:
    source = call.first
    return (
        _plain(call)
        if call.number("train")
        else Made(source.shape, source.known.contents, source.layout)
    )


def _gated(call: Call) -> Results:
    shape, dim = call.shape(least=1), call.dim(default=-1)
    return with_size(shape, dim, equal_part(shape[dim], 2, call.site))


RULES = tabled(
    {
        _PLAIN: _plain,
        **{names: partial(_binary, name) for names, name in _BINARY.items()},
        **{names: partial(_unary, name) for names, name in _UNARY.items()},
        **{name: partial(_compare, name) for name in scalars.RELATIONS},
        **{f"logical_{name}": partial(_logical, name) for name in ("and", "or", "xor", "not")},
        "rsub": partial(_binary, "subtract", is_swapped=True),
        "div divide": _divide,
        "clamp clip": _clamp,
        "where.self where.Scalar where.ScalarSelf where.ScalarOther": _where,
        "masked_fill": _masked_fill,
        "clone _to_copy lift_fresh_copy": _copy,
        "copy fill": _copy_into,
        "glu": _gated,
    }
) | tabled({"to type_as": _to, "dropout feature_dropout alpha_dropout": _dropout}, is_view=True)
