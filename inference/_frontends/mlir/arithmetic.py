"""Element-wise operations of any dialect, decoded to the one table of scalar operations.

The graph dialects compute sizes in small tensors, mostly in 32 bits. There, a result that comes
from the arguments is taken to fit.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from affine import Expr
from inference._frontends.mlir.decoding import elementwise
from inference._frontends.mlir.lanes import as_tensor, lanes_of
from inference._frontends.mlir.shape_tensors import element_type, operand
from inference._interpreter.site import Site
from inference._ir.operations import Value
from inference._types.types import Shape, TensorType
from inference._values import scalars, tensors
from inference._values.contents import Contents, table
from inference._values.evaluator import Element, Evaluator
from inference._values.integers import Promise
from inference._values.known import Known, Shaped, only_element
from inference._values.tensors import Scalar

Decoder: TypeAlias = Callable[[Site], Scalar]
"""Reads an operation's types and attributes, and gives what it does to single elements."""

_SIZE = (Promise.SIZE,)


def in_type(site: Evaluator, e: Expr, element: str) -> Element:
    """What an integer type makes of a size or a constant."""
    return scalars.converted(site, e, "index", element, _SIZE)


def binary(name: str, is_unsigned: bool = False) -> Decoder:
    def decode(site: Site) -> Scalar:
        element = element_type(site.results[0])
        return lambda there, a, b: scalars.settled(
            there, scalars.computed(there, name, element, a, b, _SIZE, is_unsigned)
        )

    return decode


def unary(name: str) -> Decoder:
    def decode(site: Site) -> Scalar:
        element = element_type(site.results[0])
        return lambda there, x: scalars.unary(there, name, element, x, _SIZE)

    return decode


def compare(relation: str, is_unsigned: bool = False) -> Decoder:
    def compared(there: Evaluator, a: Element, b: Element) -> Element:
        return scalars.settled(there, scalars.compared(there, relation, a, b, is_unsigned))

    return lambda _: compared


def clamp(site: Site) -> Scalar:
    least, greatest = binary("min")(site), binary("max")(site)
    return lambda there, low, x, high: least(there, greatest(there, x, low), high)


def convert(site: Site) -> Scalar:
    old, new = element_type(site.operands[0]), element_type(site.results[0])
    return lambda there, x: scalars.converted(there, x, old, new, _SIZE)


def select(_: Site) -> Scalar:
    return scalars.chosen


def computed(
    site: Site, decoder: Decoder | None, operands: Sequence[Value], shape: Shape
) -> Contents | None:
    """The contents of a result, from those of the tensors that are broadcast to its shape."""
    if decoder is None:
        return None
    return tensors.mapped(site, decoder(site), [operand(site, value) for value in operands], shape)


def on_any_shape(site: Site, function: Scalar) -> Known:
    """The result of an operation that takes scalars, vectors or tensors alike."""
    kind = site.results[0].type
    if kind.bits or kind.precision:
        given = list(map(only_element, site.known(site.operands)))
        return None if any(e is None for e in given) else function(site, *given)
    result = elementwise(site)
    if not kind.holds_integers:
        return result
    operands, op = [_as_operand(site, value) for value in site.operands], site.operation

    def element(there: Evaluator, *given: Element) -> Element:
        return function(there.on_behalf_of(op), *given)

    if result is None:
        return tensors.mapped(site, element, operands, lanes_of(site, site.results[0]))
    return Shaped(result.type, tensors.mapped(site, element, operands, result.type.shape))


def _as_operand(site: Site, value: Value) -> Shaped:
    (known,) = site.known([value])
    if value.type.is_vector:
        return as_tensor(site, value)
    if isinstance(known, Shaped):
        return known
    return Shaped(TensorType((), element_type(value)), table([only_element(known)]))
