"""Operators that make a tensor from attributes or from sizes."""

from __future__ import annotations

import math
from typing import Any

from affine import Expr, as_expr, ceildiv, maximum
from inference._frontends.onnx.decoding import Entry, Use
from inference._frontends.onnx.reading import records
from inference._frontends.onnx.reading.tensors import element_name, stored_tensor
from inference._rules.shapes import require_sizes
from inference._rules.slices import stepped_count
from inference._types.text import integer_type
from inference._types.types import as_shape
from inference._values import floats, scalars, tensors
from inference._values.contents import Bounded
from inference._values.evaluator import Element, Real
from inference._values.known import Shaped, only_element
from inference._values.stored import of_numbers

_LISTED = {
    "value_int": "i64",
    "value_ints": "i64",
    "value_float": "f32",
    "value_floats": "f32",
    "value_string": "!onnx.String",
    "value_strings": "!onnx.String",
}
_RANDOM = "dtype seed mean scale high low"


def _stored(use: Use, tensor: Any) -> Shaped:
    if hasattr(tensor, "values"):  # it is sparse
        return use.result(as_shape(tensor.dims), element_name(tensor.values.data_type))
    known, problem = stored_tensor(tensor, use.folder)
    if problem:
        use.site.not_followed(problem)
    return known


def _constant(use: Use) -> Shaped:
    if len(use.node.attributes) != 1:
        raise use.invalid("it must have exactly one attribute")
    ((name, given),) = use.node.attributes.items()
    if name not in _LISTED:
        is_sparse = name == "sparse_value"
        use.raw(name, records.SPARSE_TENSOR if is_sparse else records.TENSOR)
        return _stored(use, given.sparse_tensor if is_sparse else given.t)
    value, element = use.node.attribute(name), _LISTED[name]
    dims, numbers = ((len(value),), list(value)) if isinstance(value, tuple) else ((), [value])
    if not all(type(number) is (int if element == "i64" else float) for number in numbers):
        return use.result(as_shape(dims), element)
    return of_numbers(dims, element, numbers)


def _of_shape(use: Use) -> Shaped:
    use.shape(0, 1)
    shape = use.integers(0)
    require_sizes(shape, use.site)
    given = use.raw("value", records.TENSOR, is_required=False)
    fill = of_numbers((1,), "f32", [0.0]) if given is None else _stored(use, given.t)
    if fill.type.shape != as_shape([1]):
        use.runtime_refuses("its attribute `value` must be a list of one element")
    value = only_element(fill)
    return use.result(shape, fill.type.element, tensors.filled(use.site, shape, value))


def _float_count(use: Use, start: Element, limit: Element, delta: Element) -> Expr | None:
    """The difference is taken in the type of the operands, and divided as a double."""
    gap = scalars.computed(use.site, "subtract", use.element(), limit, start)
    step = floats.value_of(delta) if isinstance(delta, Real) else None
    if step == 0:
        raise use.invalid("the step must not be 0")
    if not (isinstance(gap, Real) and isinstance(delta, Real) and step):
        return None
    if (length := floats.value_of(gap)) is not None:
        return as_expr(max(math.ceil(length / step), 0)) if math.isfinite(length / step) else None
    if floats.float_constant(step) is None or not floats.is_exact(use.site, gap):
        return None
    sign = 1 if step > 0 else -1
    count = ceildiv(gap.num * delta.den * sign, delta.num * gap.den * sign)
    return use.site.simplify(maximum(count, 0))


def _range(use: Use) -> Shaped:
    use.single(0, 1, 2)
    site, given = use.site, [only_element(use.tensor(at)) for at in range(3)]
    # The operands must be scalars, but that is only enforced on constants and on 16-bit floats.
    is_constant = not any(edge.maker and edge.maker.operands for edge in use.node.operands)
    for at in range(3):
        use.runtime_needs_rank(at, *((0,) if is_constant or "f16" in use.element() else (0, 1)))
    if integer_type(use.element()) is None:
        count = _float_count(use, *given)
        return use.result([site.fresh(is_size=True) if count is None else count], "", Bounded())
    start, limit, step = map(use.integer, range(3))
    length = stepped_count(start, limit, step, site)
    contents = tensors.generated(site, (length,), lambda _, at: start + at[0] * step)
    return use.result([length], "", contents)


def _random(use: Use) -> Shaped:
    return use.result(as_shape(use.numbers("shape")), use.data_type("dtype", "f32"))


def _like(use: Use) -> Shaped:
    return use.result(use.shape(0), use.data_type("dtype", use.element()), Bounded())


def _eye(use: Use) -> Shaped:
    use.shape(0, 2)
    return _like(use)


def _multinomial(use: Use) -> Shaped:
    batch, classes = use.shape(0, 2)
    use.site.require(classes >= 1, "the number of classes, {}, must not be 0", classes)
    count = as_expr(use.number("sample_size", 1, least=0))
    return use.result([batch, count], use.data_type("dtype", "i32"))


def initializer(use: Use) -> Shaped:
    return _stored(use, use.node.stored)


RULES = {
    "Constant": Entry(_constant, " ".join(["value", "sparse_value", *_LISTED])),
    "ConstantOfShape": Entry(_of_shape, "value"),
    "Range": Entry(_range, "stash_type"),
    "EyeLike": Entry(_eye, "dtype k"),
    "Multinomial": Entry(_multinomial, "dtype sample_size seed"),
    "RandomNormal RandomUniform": Entry(_random, f"{_RANDOM} shape"),
    "RandomNormalLike RandomUniformLike Bernoulli": Entry(_like, _RANDOM),
}
