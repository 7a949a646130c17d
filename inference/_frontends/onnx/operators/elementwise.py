"""Operators that keep or broadcast shapes, and whose elements never become sizes."""

from __future__ import annotations

from functools import partial

from inference._frontends.onnx.decoding import Entry, Use, quantized
from inference._rules.broadcast import require_stretches
from inference._rules.shapes import require_same_shape
from inference._values.known import Known, Shaped


def _unary(use: Use, element: str = "") -> Shaped:
    source = use.tensor(0).type
    return use.result(source.shape, element) if element else Shaped(source)


def _along_axis(use: Use) -> Shaped:
    rank = len(use.shape(0))
    # Before opset 13 a softmax splits the dims in two at its axis, which is 1 unless it is given.
    is_old = use.node.opset < 13 and use.node.name in ("Softmax", "LogSoftmax", "Hardmax")
    use.axis(rank, 1 if is_old else -1)
    return _unary(use)


def _by_norm(use: Use) -> Shaped:
    if use.number("p", 2) not in (1, 2):
        raise use.invalid("its attribute `p` must be 1 or 2")
    return _along_axis(use)


def _by_neighbours(use: Use) -> Shaped:
    shape = use.shape(0, least=2)
    use.runtime_needs(use.number("size", least=1) % 2 == 1, "an odd `size`")
    use.runtime_needs_positive("alpha", "beta")
    use.runtime_needs_rank(0, 4)
    return use.result(shape)


def _by_variance(use: Use) -> Shaped:
    rank = len(use.shape(0))
    for axis in use.numbers("axes", ()) or (0, 2, 3):
        use.runtime_needs(-rank <= axis < rank, "its axis {} to lie within the rank {}", axis, rank)
    return _unary(use)


def _broadcast(use: Use) -> Shaped:
    return use.result(use.broadcast([each.type.shape for each in use.tensors()], since=8))


def _gated(use: Use) -> Shaped:
    require_same_shape(use.shape(0), use.shape(1), use.site)
    return _unary(use)


def _prelu(use: Use) -> Shaped:
    require_stretches(use.shape(1), use.shape(0), use.site)
    return _unary(use)


def _dropout(use: Use) -> list[Known]:
    use.scalars(1, 2)
    return [_unary(use), _unary(use, "i1" if use.node.opset >= 10 else "")]


def _triangle(use: Use) -> Shaped:
    use.scalars(1)
    return use.result(use.shape(0, least=2))


_PLAIN = """Acos Acosh Asin Asinh Atan Atanh BitwiseNot Cos Cosh Erf Exp Expm1 HardSwish Log1p
    Mish Reciprocal Sigmoid Sin Sinh Softplus Softsign Tan Tanh"""
_ACTIVATIONS = "Celu Elu Gelu HardSigmoid LeakyRelu Selu Shrink Swish ThresholdedRelu"

RULES = {
    _PLAIN: Entry(_unary),
    _ACTIVATIONS: Entry(_unary, "alpha beta gamma bias lambd approximate=none|tanh"),
    "Softmax LogSoftmax Hardmax LogCumSumExp": Entry(_along_axis, "axis"),
    "LpNormalization": Entry(_by_norm, "axis p"),
    "LRN": Entry(_by_neighbours, "alpha beta bias size"),
    "MeanVarianceNormalization": Entry(_by_variance, "axes epsilon"),
    "IsNaN": Entry(partial(_unary, element="i1")),
    "IsInf": Entry(partial(_unary, element="i1"), "detect_negative detect_positive"),
    "RegexFullMatch": Entry(partial(_unary, element="i1"), "pattern"),
    "BitCast": Entry(lambda use: _unary(use, use.data_type("to")), "to"),
    "BitwiseAnd BitwiseOr BitwiseXor Mean StringConcat": Entry(_broadcast),
    "BitShift": Entry(_broadcast, "direction=LEFT|RIGHT"),
    "GeGLU SwiGLU": Entry(_gated, "alpha approximate"),
    "PRelu": Entry(_prelu, since=7),
    "Dropout": Entry(_dropout, "ratio seed"),
    "com.microsoft.QLinearAdd QLinearMul": quantized(_broadcast, [0, 3], "", "Q T Q Q T Q T Q"),
    "com.microsoft.QLinearWhere": quantized(_broadcast, [1, 4, 0], "", "i1 Q T Q Q T Q T Q"),
    "com.microsoft.QLinearSigmoid": quantized(_unary, [0], "", "Q T Q T Q"),
    "com.microsoft.QLinearLeakyRelu": quantized(_unary, [0], "alpha", "Q T Q T Q"),
    "com.microsoft.QLinearSoftmax": quantized(_along_axis, [0], "axis opset", "Q T Q T Q"),
    "Trilu": Entry(_triangle, "upper"),
}
