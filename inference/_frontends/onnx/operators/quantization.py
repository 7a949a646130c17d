"""Quantizing, and packing small codes into words."""

from __future__ import annotations

import math

from affine import Expr, ceildiv, eq
from inference._frontends.onnx.decoding import Entry, Use
from inference._rules.shapes import with_size
from inference._rules.slices import equal_part
from inference._types.types import as_shape
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped

_SCALED = "axis block_size output_dtype precision saturate"
_CODES = "i4|ui4|i8|ui8|i16|ui16"
_PACKED = "axis bits group_size radix"
# For each format of GGUF, the elements and the bytes of one block.
_BLOCKS = {
    f"gguf:{name}": (count, size)
    for count, sizes in {
        32: {
            "q4_0": 18,
            "q4_1": 20,
            "q5_0": 22,
            "q5_1": 24,
            "q8_0": 34,
            "q8_1": 36,
            "iq4_nl": 18,
            "mxfp4": 17,
        },
        64: {"nvfp4": 36, "q2_0": 18},
        128: {"q1_0": 18},
        256: {
            **{"q2_k": 84, "q3_k": 110, "q4_k": 144, "q5_k": 176, "q6_k": 210, "q8_k": 292},
            **{"iq1_s": 50, "iq1_m": 56, "iq2_xxs": 66, "iq2_xs": 74, "iq2_s": 82, "iq3_xxs": 98},
            **{"iq3_s": 110, "iq4_xs": 136, "tq1_0": 54, "tq2_0": 66},
        },
    }.items()
    for name, size in sizes.items()
}
_LARGEST_GROUP = 63


def _require_scales(use: Use) -> None:
    """One for the whole tensor, one for each index of an axis, or one for each block along it."""
    shape, scales, block = use.shape(0), use.shape(1), use.number("block_size", 0, least=0)
    has_axis = -len(shape) <= use.number("axis", 1) < len(shape)
    if block:
        dim = use.axis(len(shape), 1)
        use.expect(1, *with_size(shape, dim, ceildiv(shape[dim], block)))
    if not has_axis or all(size == 1 for size in scales) or (use.has(2) and not use.shape(2)):
        use.scalars(1, 2)
        return
    if not block:
        (count,), size = use.shape(1, 1), shape[use.axis(len(shape), 1)]
        why = "there are {} scales, but must be 1 or {}"
        use.site.require(eq(count, 1) | eq(count, size), why, count, size)
    use.expect(2, *scales)


def _quantize(use: Use) -> Shaped:
    _require_scales(use)
    element = use.element(2) if use.has(2) else use.data_type("output_dtype", "ui8")
    return use.result(use.shape(0), element)


def _dequantize(use: Use) -> Shaped:
    _require_scales(use)
    return use.result(use.shape(0), use.data_type("output_dtype", use.element(1)))


def _quantize_dynamically(use: Use) -> list[Known]:
    return [use.result(use.shape(0), "ui8"), use.result((), "f32"), use.result((), "ui8")]


def _words(use: Use, codes: Expr, word: str) -> Expr:
    """How many words hold so many codes."""
    if "bits" in use.node.attributes:
        group, bits = 1, use.number("bits", least=1)
    else:
        group = use.number("group_size", least=1)
        if group > _LARGEST_GROUP:
            raise use.invalid(f"a group has more than {_LARGEST_GROUP} codes")
        bits = (use.number("radix", least=2) ** group - 1).bit_length()
    return use.site.simplify(ceildiv(ceildiv(codes, group) * bits, 32 if word == "ui32" else 8))


def _pack(use: Use) -> Shaped:
    shape, word = use.shape(0), use.data_type("output_type", "ui8")
    dim = use.axis(len(shape), -1)
    return use.result(with_size(shape, dim, _words(use, shape[dim], word)), word)


def _unpack(use: Use) -> Shaped:
    shape, count = use.shape(0), use.integer(1)
    dim = use.axis(len(shape), -1)
    use.site.require(count >= 0, "the count {} must not be negative", count)
    use.same(shape[dim], _words(use, count, use.element()), "numbers of words")
    return use.result(with_size(shape, dim, count), "ui8")


def _dequantize_packed(use: Use) -> Shaped:
    dims, block = use.numbers("shape"), _BLOCKS.get(use.choice("format"))
    if block is None or not dims:
        raise NoFormulaError("its format is not known")
    shape = as_shape(dims)
    blocks = equal_part(shape[-1], block[0], use.site) * math.prod(dims[:-1])
    use.expect(0, blocks * block[1])
    return use.result(shape, use.data_type("output_dtype", "f32"))


RULES = {
    "QuantizeLinear": Entry(_quantize, _SCALED),
    "DequantizeLinear": Entry(_dequantize, _SCALED),
    "com.microsoft.QuantizeLinear": Entry(_quantize, "axis", types=f"T T {_CODES}"),
    "com.microsoft.DequantizeLinear": Entry(
        _dequantize, "axis", types=f"{_CODES}|i32 T {_CODES}|i32"
    ),
    "DynamicQuantizeLinear": Entry(_quantize_dynamically),
    "Pack": Entry(_pack, f"{_PACKED} output_type"),
    "Unpack": Entry(_unpack, _PACKED),
    "DequantizePacked": Entry(_dequantize_packed, "format output_dtype shape"),
}
