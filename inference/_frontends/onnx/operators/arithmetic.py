"""Elementwise operators that exporters compute sizes and indices with."""

from __future__ import annotations

import functools
from functools import partial

from inference._frontends.onnx.decoding import Entry, Use
from inference._values import scalars, tensors
from inference._values.contents import Bounded, Provenance
from inference._values.evaluator import Element, Evaluator
from inference._values.integers import Promise
from inference._values.known import Shaped, only_element
from inference._values.tensors import Scalar

_SIZE = (Promise.SIZE,)
_CASTS = "saturate round_mode"


def _combined(use: Use, name: str, a: Shaped, b: Shaped, since: int = 7) -> Shaped:
    site, element = use.site, a.type.element
    shape = use.broadcast([a.type.shape, b.type.shape], since)
    if name in scalars.DIVISIONS and a.elements is not None:
        for divisor in b.elements or ():
            scalars.require_divisor(site, divisor)

    def compute(there: Evaluator, x: Element, y: Element) -> Element:
        return scalars.computed(there, name, element, x, y, _SIZE)

    return use.result(shape, element, tensors.mapped(site, compute, [a, b], shape))


def _binary(name: str, use: Use) -> Shaped:
    return _combined(use, name, use.tensor(0), use.tensor(1))


def _variadic(name: str, use: Use) -> Shaped:
    return functools.reduce(partial(_combined, use, name, since=8), use.tensors())


def _mod(use: Use) -> Shaped:
    if use.element() in scalars.PRECISION and use.node.opset < 28 and not use.number("fmod", 0):
        raise use.invalid("its attribute `fmod` must be 1 for floats")
    return _binary("remainder" if use.number("fmod", 0) else "modulo", use)


def _clip(use: Use) -> Shaped:
    source = result = use.tensor(0)
    if use.node.attributes:
        return Shaped(source.type)
    use.scalars(1, 2)
    for at, name in ((1, "max"), (2, "min")):
        if use.has(at):
            bound = use.tensor(at)
            scalar = use.result((), use.element(), tensors.reshaped(use.site, bound, ()))
            result = _combined(use, name, result, scalar)
    ends = [only_element(use.tensor(at)) if use.has(at) else None for at in (1, 2)]
    if use.element() not in scalars.PRECISION or (use.has(2) and ends[1] is None):
        return result
    return Shaped(result.type, tensors.clipped(result, *ends))


def _mapped(
    use: Use, function: Scalar, element: str = "", source: Provenance | None = None
) -> Shaped:
    operands = use.tensors()
    shape = use.broadcast([each.type.shape for each in operands])
    return use.result(shape, element, tensors.mapped(use.site, function, operands, shape, source))


def _unary(name: str) -> Entry:
    def rule(use: Use) -> Shaped:
        element = use.element()
        return _mapped(use, lambda there, x: scalars.unary(there, name, element, x, _SIZE))

    return Entry(rule)


def _comparison(relation: str) -> Entry:
    def compare(site: Evaluator, a: Element, b: Element) -> Element:
        return scalars.settled(site, scalars.compared(site, relation, a, b))

    def rule(use: Use) -> Shaped:
        result = _mapped(use, compare, "i1")
        return Shaped(result.type, tensors.flags_of(use.tensors(), result.contents))

    return Entry(rule)


def _where(use: Use) -> Shaped:
    """The flags only pick among the other two, so no size has a part in it through them."""
    source = (
        use.tensor(1).source | use.tensor(2).source | (use.tensor(0).source & Provenance.INPUTS)
    )
    return _mapped(use, scalars.chosen, use.element(1), source)


def _cast(use: Use, element: str) -> Shaped:
    source = use.tensor(0)
    if element == (old := source.type.element):
        return source

    def convert(there: Evaluator, x: Element) -> Element:
        return scalars.converted(there, x, old, element, _SIZE)

    shape = source.type.shape
    contents = tensors.mapped(use.site, convert, [source], shape)
    return use.result(shape, element, contents or Bounded(source.source))


RULES = {
    "Add": Entry(partial(_binary, "add")),
    "Sub": Entry(partial(_binary, "subtract")),
    "Mul": Entry(partial(_binary, "multiply")),
    "Div": Entry(partial(_binary, "divide")),
    "Pow": Entry(partial(_binary, "power")),
    "Mod": Entry(_mod, "fmod"),
    "Sum": Entry(partial(_variadic, "add")),
    "Min": Entry(partial(_variadic, "min")),
    "Max": Entry(partial(_variadic, "max")),
    "Clip": Entry(_clip, "min max"),
    "Neg": _unary("negate"),
    "Abs": _unary("abs"),
    "Relu": _unary("relu"),
    "Sign": _unary("sign"),
    "Sqrt": _unary("sqrt"),
    "Log": _unary("log"),
    "Round": _unary("round"),
    "Floor": _unary("floor"),
    "Ceil": _unary("ceil"),
    "Equal": _comparison("eq"),
    "Less": _comparison("lt"),
    "LessOrEqual": _comparison("le"),
    "Greater": _comparison("gt"),
    "GreaterOrEqual": _comparison("ge"),
    "Not": _unary("not"),
    "And": Entry(partial(_binary, "and")),
    "Or": Entry(partial(_binary, "or")),
    "Xor": Entry(partial(_binary, "xor")),
    "Where": Entry(_where),
    "Cast": Entry(lambda use: _cast(use, use.data_type("to")), f"to {_CASTS}", since=6),
    "CastLike": Entry(lambda use: _cast(use, use.element(1)), _CASTS),
}
