"""Products of matrices."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from affine import FALSE, TRUE, Expr, all_of, as_expr, eq
from inference._frontends.onnx.decoding import Entry, Use
from inference._rules.axes import reduced_shape
from inference._rules.broadcast import require_stretches
from inference._rules.contractions import (
    einsum_labels,
    labelled_product,
    matrix_product,
    pairwise_loops,
)
from inference._rules.shapes import with_size
from inference._types.formulas import ONE
from inference._types.types import Shape, product
from inference._values.known import Shaped

_GEMM = "alpha beta transA transB"
_ACTIVATION = "activation activation_alpha activation_beta activation_gamma"


def _multiplied(use: Use, left: Shape, right: Shape) -> Shape:
    found = matrix_product(left, right, use.site)
    use.site.multiply_adds(*found.loops)
    return found.shape


def _matmul(use: Use, right_at: int = 1, element: str = "") -> Shaped:
    return use.result(_multiplied(use, use.shape(0), use.shape(right_at)), element)


def _require_factors(use: Use, matrix_at: int, *places: int) -> None:
    """Scales and zero points: one in all, or one for each left row or each right column."""
    shape = use.shape(matrix_at, least=1)
    summed = max(len(shape) - 2, 0) if matrix_at else len(shape) - 1
    lines = (ONE, *reduced_shape(shape, [summed]))[-1:]
    for factors in map(use.shape, filter(use.has, places)):
        if any(size != 1 for size in factors):
            each = lines if len(factors) == 1 else with_size(shape, summed, ONE)
            require_stretches(factors, each, use.site)


def _require_runtime_factors(
    use: Use, right_at: int, left: Sequence[int], right: Sequence[int]
) -> None:
    """onnxruntime has no factors by row, and does not broadcast those by column."""
    for at in filter(use.has, left):
        use.runtime_needs_rank(at, 0, 1)
        use.runtime_needs(product(use.shape(at)).eq(1), "one scale and zero point for all rows")
    matrix = use.shape(right_at)
    for factors in map(use.shape, filter(use.has, right)):
        fits = FALSE
        if len(factors) <= 1:
            fits = TRUE if len(matrix) == 2 else product(factors).eq(1)
        elif len(factors) == len(matrix):
            fits = all_of(map(eq, factors, with_size(matrix, len(matrix) - 2, ONE)))
        why = "the factors {} to be one in all, or one for each column of {}"
        use.runtime_needs(fits, why, list(factors), list(matrix))


def _of_integers(use: Use) -> Shaped:
    _require_runtime_factors(use, 1, [2], [3])
    _require_factors(use, 0, 2)
    _require_factors(use, 1, 3)
    return _matmul(use, element="i32")


def _quantized(use: Use) -> Shaped:
    _require_factors(use, 0, 1, 2)
    _require_factors(use, 3, 4, 5)
    _require_runtime_factors(use, 3, [1, 2], [4, 5])
    use.scalars(6, 7)
    return _matmul(use, 3, use.element(7))


def _turned(use: Use, at: int, side: str) -> Shape:
    shape = use.shape(at)
    if use.number(f"transBatch{side}", 0) and len(shape) > 2:
        shape = (*shape[1:-1], shape[0], shape[-1])
    return (*shape[:-2], *shape[-2:][::-1]) if use.number(f"trans{side}", 0) else shape


def _fused(use: Use) -> Shaped:
    return use.result(_multiplied(use, _turned(use, 0, "A"), _turned(use, 1, "B")))


def _gemm(use: Use) -> Shaped:
    use.shape(1, 2)
    if use.node.opset < 29:
        use.shape(0, 2)
    result = _fused(use)
    if use.has(2):
        require_stretches(use.shape(2), result.type.shape, use.site)
    return result


def _to_floats(element_at: int, scale_at: int, zero_at: int, bias_at: int, use: Use) -> Shaped:
    _require_factors(use, 1, scale_at, zero_at)
    result = _matmul(use, element=use.element(element_at))
    use.expect(bias_at, use.shape(1)[-1])
    return result


def _integers_to_floats(use: Use) -> Shaped:
    result = _to_floats(2, 3, 5, 6, use)
    require_stretches(use.shape(2), result.type.shape, use.site)
    use.single(4)
    return result


def _quantized_gemm(use: Use) -> Shaped:
    use.scalars(1, 2, 7, 8)
    use.shape(0, 2)
    shape = _gemm(use.with_operands([0, 3, 6])).type.shape
    for at in filter(use.has, (4, 5)):
        require_stretches(use.shape(at), shape[1:], use.site)
    return use.result(shape, use.element(8) if use.has(8) else "f32")


def _four_bits(use: Use) -> Shaped:
    depth, columns = (as_expr(use.number(name, least=0)) for name in "KN")
    use.expect(1, (depth * columns).ceildiv(2))
    use.expect(2, (depth * columns).ceildiv(use.number("block_size", least=1)))
    return use.result(_multiplied(use, use.shape(0), (depth, columns)))


def _expect_or_flat(use: Use, at: int, *sizes: Expr) -> None:
    """Older exporters list the same elements at a lower rank."""
    if use.has(at) and len(shape := use.shape(at)) < len(sizes):
        use.same(product(shape), product(sizes), f"numbers of elements of input {at}")
    else:
        use.expect(at, *sizes)


def _few_bits(use: Use) -> Shaped:
    """Each column of the weights is packed into bytes by blocks, with a scale for each block."""
    depth, columns = (as_expr(use.number(name, least=0)) for name in "KN")
    bits, block = use.number("bits", 4, least=1), use.number("block_size", least=1)
    blocks = depth.ceildiv(block)
    _expect_or_flat(use, 1, columns, blocks, as_expr(block * bits).ceildiv(8))
    _expect_or_flat(use, 2, columns, blocks)
    if use.has(3) and use.element(3) == use.element(1):  # the zero points are packed too
        _expect_or_flat(use, 3, columns, (blocks * bits).ceildiv(8))
    elif use.has(3) and use.element(3) == use.element(2):
        _expect_or_flat(use, 3, columns, blocks)
    if use.has(4):
        (count,), why = use.shape(4, 1), "its {} group indices must number {} or {}"
        padded = blocks * block
        use.site.require(count.eq(depth) | count.eq(padded), why, count, depth, padded)
    use.expect(5, columns)
    return use.result(_multiplied(use, use.shape(0), (depth, columns)))


def _grouped(use: Use) -> Shaped:
    (rows, inner), choices = use.shape(0, 2), use.shape(2, 2)[1]
    groups, *matrix = use.shape(1, 3)
    depth, columns = matrix[::-1] if use.number("transB", 0) else matrix
    use.same(inner, depth, "inner sizes")
    use.expect(2, rows, choices)
    use.expect(3, groups, columns)
    use.indexes(2, groups)
    use.site.multiply_adds(rows, choices, columns, inner)
    return use.result([rows, choices, columns])


def _einsum(use: Use) -> Shaped:
    shapes = [each.type.shape for each in use.tensors()]
    labels, result = einsum_labels(use.site.op, use.choice("equation"), shapes)
    found = labelled_product(shapes, labels, result, use.site)
    for loops in pairwise_loops(labels, result, found):
        use.site.multiply_adds(*loops)
    return use.result(found.shape)


RULES = {
    "MatMul": Entry(_matmul),
    "MatMulInteger": Entry(_of_integers),
    "QLinearMatMul": Entry(_quantized),
    "Gemm": Entry(_gemm, _GEMM),
    "GroupedMatMul": Entry(_grouped, "transB"),
    "Einsum": Entry(_einsum, "equation"),
    "com.microsoft.FusedMatMul": Entry(
        _fused, "alpha transA transB transBatchA transBatchB", types="T T"
    ),
    "com.microsoft.FusedGemm": Entry(_gemm, f"{_GEMM} {_ACTIVATION}", types="T T T"),
    "com.microsoft.DynamicQuantizeMatMul": Entry(
        partial(_to_floats, 0, 2, 3, 4), types="T i8|ui8 T i8|ui8 T"
    ),
    "com.microsoft.MatMulIntegerToFloat": Entry(
        _integers_to_floats, types="i8|ui8 i8|ui8 T T i8|ui8 i8|ui8 T"
    ),
    "com.microsoft.QGemm": Entry(
        _quantized_gemm, "alpha transA transB", types="i8|ui8 T i8|ui8 i8|ui8 T i8|ui8 i32 T i8|ui8"
    ),
    "com.microsoft.MatMulBnb4": Entry(_four_bits, "K N block_size quant_type", types="T ui8 T"),
    "com.microsoft.MatMulNBits": Entry(
        _few_bits, "K N bits block_size accuracy_level", types="T ui8 T ui8|f32|f16|bf16 i32 T"
    ),
}
