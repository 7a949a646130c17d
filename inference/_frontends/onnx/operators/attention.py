"""Attention, and the rotation of its queries and keys."""

from __future__ import annotations

from affine import Expr, as_expr, eq
from inference._frontends.onnx.decoding import Entry, Use
from inference._rules.broadcast import require_stretches
from inference._rules.slices import equal_part
from inference._types.types import Shape
from inference._values.known import Known, Shaped


def _by_head(use: Use, at: int, heads: str | int) -> Shape:
    """Batch, heads, length and width. At rank 3, `heads` is their number or its attribute."""
    shape = use.shape(at, 3, 4)
    if len(shape) == 4:
        return shape
    count = use.number(heads, least=1) if isinstance(heads, str) else heads
    return shape[0], as_expr(count), shape[1], equal_part(shape[2], count, use.site)


def _require_groups(use: Use, many: Expr, few: Expr) -> None:
    use.site.require(few >= 1, "the number of heads, {}, must be positive", few)
    if few != 0:
        use.site.require(eq(many % few, 0), "the {} heads must be a multiple of {}", many, few)


def _attention(use: Use) -> list[Known]:
    site = use.site
    batch, heads, length, width = _by_head(use, 0, "q_num_heads")
    keys, values = (_by_head(use, at, "kv_num_heads") for at in (1, 2))
    _, shared, total, depth = values
    for name, count in (("q_num_heads", heads), ("kv_num_heads", shared)):
        if (stated := use.number(name, 0)) > 0:
            use.runtime_needs(eq(count, stated), "the {} heads to be its `{}`", count, name)
    for at in (1, 2):
        use.runtime_needs_rank(at, len(use.shape(0)))
    use.runtime_needs_positive("scale")
    use.runtime_needs_rank(3, 2, 3, 4)
    for size in (keys[0], values[0]):
        use.same(batch, size, "batch sizes")
    use.same(keys[1], shared, "numbers of heads")
    use.same(keys[2], total, "lengths")
    use.same(keys[3], width, "head sizes")
    _require_groups(use, heads, shared)
    use.runtime_needs_filled(batch, heads, length, total, width, depth)
    use.paired(4, 5)
    if use.has(4):
        past = use.shape(4, 4)[2]
        use.expect(4, batch, shared, past, width)
        use.expect(5, batch, shared, past, depth)
        total += past
    if use.has(3):
        *rows, covered = use.shape(3, least=1)
        require_stretches(tuple(rows), (batch, heads, length), site)
        for size in rows[-1:]:
            why = "the mask's {} rows to be one for each of the {} queries"
            use.runtime_needs(eq(size, length), why, size, length)
        fits = covered <= total if use.node.opset >= 24 else eq(covered, total)
        site.require(fits | eq(covered, 1), "the mask covers {} of {} keys", covered, total)
        why = "the mask's {} columns to be one for each of the {} keys"
        use.runtime_needs(eq(covered, total), why, covered, total)
    if use.has(6):
        use.expect(6, batch)
        use.indexes(6, total + 1)
    site.multiply_adds(batch, heads, length, total, width + depth)
    is_packed = len(use.shape(0)) == 3
    return [
        use.result((batch, length, heads * depth) if is_packed else (batch, heads, length, depth)),
        use.result((batch, shared, total, width)),
        use.result((batch, shared, total, depth), use.element(2)),
        use.result((batch, heads, length, total)),
    ]


def _linear_attention(use: Use) -> list[Known]:
    site, shared = use.site, use.number("kv_num_heads", least=1)
    own = use.number("v_num_heads", 0, least=0)
    states = own or shared
    for at in range(3):
        use.shape(at, 3)
    batch, heads, length, width = _by_head(use, 0, "q_num_heads")
    depth = _by_head(use, 2, states)[3]
    _require_groups(use, as_expr(own) if own else heads, as_expr(shared))
    use.expect(1, batch, length, width * shared)
    use.expect(2, batch, length, depth * states)
    site.require(
        (width >= 1) & (depth >= 1), "the head sizes {} and {} must be positive", width, depth
    )
    state = batch, as_expr(states), width, depth
    use.expect(3, *state)
    for at, other in ((4, width * states), (5, as_expr(1))):
        if use.has(at):
            last = use.shape(at, 3)[2]
            use.expect(at, batch, length, last)
            why = "the last size {} of its input {} must be {} or {}"
            site.require(eq(last, states) | eq(last, other), why, last, at, states, other)
    outputs = as_expr(own) if own else heads
    is_delta = "delta" in use.choice("update_rule", "gated_delta", "delta", "gated", "linear")
    site.multiply_adds(batch, length, outputs + states * (1 + is_delta), width, depth)
    element = use.element(3 if use.has(3) else 0)
    return [
        use.result((batch, length, outputs * depth)),
        use.result(state, element),
        use.result((batch, length, *state[1:]), element),
    ]


def _rotary(use: Use) -> Shaped:
    batch, _, length, width = _by_head(use, 0, "num_heads")
    use.number("num_heads", 0, least=0)
    turned = as_expr(use.number("rotary_embedding_dim", 0, least=0) or width)
    use.site.require(turned <= width, "{} elements are turned, of only {}", turned, width)
    half = equal_part(turned, 2, use.site)
    table: Shape = (batch, length, half)
    if use.has(3):
        table = (use.shape(1, 2)[0], half)
        use.expect(3, batch, length)
        why = "the length {} not to exceed the {} positions of the rotation"
        use.runtime_needs(length <= table[0], why, length, table[0])
        use.indexes(3, table[0])
    use.expect(1, *table)
    use.expect(2, *table)
    return use.result(use.shape(0))


_HEADS = "kv_num_heads q_num_heads scale"
_SCORES = (
    "is_causal left_window_size right_window_size qk_matmul_output_mode softcap softmax_precision"
)

RULES = {
    "Attention": Entry(_attention, f"{_HEADS} {_SCORES}"),
    "LinearAttention": Entry(_linear_attention, f"{_HEADS} v_num_heads chunk_size update_rule"),
    "RotaryEmbedding": Entry(_rotary, "interleaved num_heads rotary_embedding_dim"),
}
