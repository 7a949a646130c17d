"""The operators into which onnxruntime's optimizer fuses a transformer, in their usual forms."""

from __future__ import annotations

from affine import Expr, as_expr, eq, maximum
from inference._frontends.indices import require_within
from inference._frontends.onnx.decoding import Entry, Use, quantized
from inference._rules.broadcast import require_stretches
from inference._rules.slices import equal_part
from inference._types.formulas import ZERO
from inference._types.types import Shape
from inference._values.contents import Provenance
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped


def _only_plain(use: Use, *unfollowed: int) -> None:
    if any(map(use.has, unfollowed)) or len(use.shape(0)) != 3:
        raise NoFormulaError("its rule does not cover this form of it")


def _require_bias(use: Use, at: int, batch: Expr, heads: int, length: Expr, total: Expr) -> None:
    if use.has(at):
        leading = use.shape(at, 4)[:2]
        require_stretches(leading, (batch, as_expr(heads)), use.site)
        use.expect(at, *leading, length, total)


def _require_mask(use: Use, at: int, batch: Expr, length: Expr, total: Expr) -> None:
    if use.has(at):
        rank = len(use.shape(at))
        if rank > 3 or (rank == 1 and not use.site.holds(eq(use.shape(at)[0], batch))):
            use.site.not_followed("this form of its mask is not followed")
        elif rank == 2 and "Head" not in use.node.name:
            require_stretches(use.shape(at)[1:], (total,), use.site)
            use.same(use.shape(at)[0], batch, "batch sizes")
        elif rank != 1:
            use.expect(at, batch, *[length] * (rank - 2), total)


def _projecting(use: Use) -> list[Known]:
    _only_plain(use, 6)
    site, heads = use.site, use.number("num_heads", least=1)
    (batch, length, width), merged = use.shape(0), use.shape(1, 2)[1]
    hidden = equal_part(merged, 3, site)
    size = equal_part(hidden, heads, site)
    use.expect(1, width, merged)
    use.expect(2, merged)
    past = use.shape(4, 5)[3] if use.has(4) else ZERO
    use.expect(4, 2, batch, heads, past, size)
    _require_mask(use, 3, batch, length, past + length)
    _require_bias(use, 5, batch, heads, length, past + length)
    use.runtime_needs_filled(batch, length)
    site.multiply_adds(batch, length, hidden, width * 3 + (past + length) * 2)
    present = as_expr(2), batch, as_expr(heads), past + length, size
    return [use.result([batch, length, hidden]), use.result(present)]


def _quantized_attention(use: Use) -> list[Known]:
    use.scalars(3, 6)
    for at in filter(use.has, (4, 7)):
        require_stretches(use.shape(at), use.shape(1, 2)[1:], use.site)
    return _retyped(use, _projecting(use.with_operands([0, 1, 2, 5, 8])), use.element(2))


def _retyped(use: Use, results: list[Known], element: str) -> list[Known]:
    shapes = [each.type for each in results if isinstance(each, Shaped)]
    return [
        use.result(each.shape, element if "i8" in each.element else each.element) for each in shapes
    ]


def _multi_head(use: Use) -> list[Known]:
    _only_plain(use, 8, 9)
    if not (use.has(1) and use.has(2) and len(use.shape(1)) == len(use.shape(2)) == 3):
        raise NoFormulaError("its rule does not cover this form of it")
    site, heads = use.site, use.number("num_heads", least=1)
    (batch, length, hidden), (_, keys, depth) = use.shape(0), use.shape(2)
    sizes = [equal_part(each, heads, site) for each in (hidden, depth)]
    use.expect(1, batch, keys, hidden)
    use.expect(2, batch, keys, depth)
    use.expect(3, hidden * 2 + depth)
    use.paired(6, 7)
    past = use.shape(6, 4)[2] if use.has(6) else ZERO
    for at, size in enumerate(sizes, 6):
        use.expect(at, batch, heads, past, size)
    _require_mask(use, 4, batch, length, past + keys)
    _require_bias(use, 5, batch, heads, length, past + keys)
    use.runtime_needs_filled(batch, length, keys)
    site.multiply_adds(batch, length, past + keys, hidden + depth)
    rest = [(past + keys, sizes[0]), (past + keys, sizes[1]), (length, past + keys)]
    others = (use.result([batch, as_expr(heads), *last]) for last in rest)
    return [use.result([batch, length, depth]), *others]


def _grouped(use: Use) -> list[Known]:
    _only_plain(use, *range(12, len(use.node.operands)))
    site, (batch, length, hidden) = use.site, use.shape(0)
    heads, shared = use.number("num_heads", least=1), use.number("kv_num_heads", least=1)
    equal_part(as_expr(heads), shared, site)
    size = equal_part(hidden, heads if use.has(1) else heads + 2 * shared, site)
    use.paired(3, 4)
    use.paired(7, 8)
    past, total = use.shape(3, 4)[2] if use.has(3) else ZERO, use.integer(6)
    for at in (1, 2):
        use.expect(at, batch, length, size * shared)
        use.expect(at + 2, batch, shared, past, size)
    use.runtime_needs_filled(batch, length)
    why = "the total length {} must cover the {} new tokens, and no more than those and the past {}"
    site.require((total >= length) & (total <= past + length), why, total, length, past)
    why = "onnxruntime takes several new tokens after a past only in a batch of 1, not {}"
    site.require((batch <= 1) | (length <= 1) | eq(total, length), why, batch, exact=False)
    if use.has(7):
        why = "the total length {} must not exceed the {} positions of the rotation"
        site.require(total <= use.shape(7, 2)[0], why, total, use.shape(7)[0])
    _require_bias(use, 10, batch, heads, length, total)
    if Provenance.INPUTS in use.tensor(5).source:
        site.trust("that the length given for each sequence lies within the total")
    else:
        require_within(site, use.tensor(5), ZERO, total)  # each is the place of its last token
    site.multiply_adds(batch, length, total, size * heads * 2)
    present = use.result([batch, as_expr(shared), site.simplify(maximum(past, total)), size])
    return [use.result([batch, length, size * heads]), present, present]


def _require_heads(use: Use, shape: Shape, half: Expr) -> None:
    """Each head has its first elements turned, or all of them, and the table is for `half`."""
    site, (heads, turned) = use.site, (use.number(name, 0, least=0) for name in _ROTATED.split())
    use.runtime_needs_filled(half, shape[-1])
    if len(shape) == 3 and not heads:
        why = "the size {} must be a multiple of the {} elements that are turned"
        site.require(eq(shape[-1] % maximum(half * 2, 1), 0), why, shape[-1], half * 2)
        return
    width = shape[-1] if len(shape) == 4 else equal_part(shape[-1], heads, site)
    site.require(width >= turned, "{} elements are turned, of only {}", turned, width)
    fits = eq(half, (turned or width) // 2) | eq(half, width // 2)
    site.require(fits, "the table's {} columns must be half of what is turned", half)


def _rotary(use: Use) -> Shaped:
    site, shape, table = use.site, use.shape(0, 3, 4), use.shape(2, 2)
    length, positions = shape[-2], use.tensor(1)
    use.expect(3, *table)
    _require_heads(use, shape, table[1])
    why = "the length {} must not exceed the {} positions of the rotation"
    site.require(length <= table[0], why, length, table[0])
    is_offset = len(positions.type.shape) < 2
    if is_offset:
        use.single(1)
    else:
        use.expect(1, shape[0], length)
    room = table[0] - length + 1 if is_offset else table[0]
    use.indexes(1, room)
    return use.result(shape)


def _embedding(use: Use) -> list[Known]:
    (batch, length), hidden = use.shape(0, 2), use.shape(2, 2)[1]
    for ids, table in ((0, 2), (1, 4), (8, 3)):
        if use.has(table):
            use.expect(table, rows := use.shape(table, 2)[0], hidden)
            if use.has(ids):
                use.indexes(ids, rows)
    if use.has(8):
        require_stretches(use.shape(8, 2)[:1], (batch,), use.site)
        use.same(use.shape(8)[1], length, "lengths")
    else:
        why = "the length {} must not exceed the {} positions of the table"
        use.site.require((length <= use.shape(3)[0]) | (batch <= 0), why, length, use.shape(3)[0])
    for at in (1, 7):
        use.expect(at, batch, length)
    for at in (5, 6):
        use.tensor(at)
        use.expect(at, hidden)
    result = use.result([batch, length, hidden], use.element(2))
    return [result, use.result([batch], "i32"), result]


_ROTATED = "num_heads rotary_embedding_dim"
_COMMON = "num_heads scale mask_filter_value unidirectional"
_GROUPED = """num_heads kv_num_heads scale softcap do_rotary rotary_interleaved local_window_size
    smooth_softmax"""

RULES = {
    "com.microsoft.Attention": Entry(_projecting, _COMMON, types="T T T i32 T T i32"),
    "com.microsoft.QAttention": Entry(
        _quantized_attention, _COMMON, types="i8|ui8 i8|ui8 T T T i32 i8|ui8 i8|ui8 T"
    ),
    "com.microsoft.QEmbedLayerNormalization": quantized(
        lambda use: _retyped(use, _embedding(use), "f32"),
        range(8),
        "epsilon mask_index_type",
        "i32 i32 Q Q Q Q Q i32 T T T T T Q Q Q Q Q",
    ),
    "com.microsoft.MultiHeadAttention": Entry(
        _multi_head, _COMMON, types="T T T T i32 T T T i32 i32"
    ),
    "com.microsoft.GroupQueryAttention": Entry(
        _grouped, _GROUPED, types="T T T T T i32 i32 T T i64 T T * * * *"
    ),
    "com.microsoft.RotaryEmbedding": Entry(
        _rotary, f"{_ROTATED} interleaved scale", types="T i64 T T"
    ),
    "com.microsoft.EmbedLayerNormalization": Entry(
        _embedding, "epsilon mask_index_type", types="i32 i32 T T T T T i32 i32"
    ),
}
