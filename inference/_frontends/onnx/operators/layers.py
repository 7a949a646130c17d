"""Normalizations, biased activations and recurrent layers."""

from __future__ import annotations

from functools import partial

from affine import as_expr
from inference._frontends.onnx.decoding import Entry, Use
from inference._rules.axes import reduced_shape
from inference._rules.broadcast import require_stretches
from inference._rules.slices import equal_part
from inference._types.formulas import ONE
from inference._values.known import Known, Shaped

_RECURRENT = """activation_alpha activation_beta activations clip direction hidden_size layout
    input_forget linear_before_reset"""


def _batch_normalization(use: Use) -> list[Known]:
    shape = use.shape(0, least=1)
    channels = shape[1] if len(shape) > 1 else ONE
    for at in range(1, 5):
        use.expect(at, channels)
    return [use.result(shape), *[use.result([channels], use.element(3))] * 4]


def _instance_normalization(use: Use) -> Shaped:
    shape = use.shape(0, least=3)
    use.runtime_needs_filled(*shape[2:])
    for at in (1, 2):
        use.expect(at, shape[1])
    return use.result(shape)


def _group_normalization(use: Use) -> Shaped:
    shape, groups = use.shape(0, least=2), use.number("num_groups", least=1)
    equal_part(shape[1], groups, use.site)
    use.runtime_needs_filled(*shape)
    for at in (1, 2):
        use.expect(at, shape[1] if use.node.opset >= 21 else groups)
    return use.result(shape)


def _layer_normalization(use: Use) -> list[Known]:
    shape = use.shape(0)
    dims = range(use.axis(len(shape), -1), len(shape))
    for at in filter(use.has, (1, 2)):
        require_stretches(use.shape(at), shape, use.site)
    use.runtime_needs_filled(*shape[dims.start :])
    statistic = use.result(reduced_shape(shape, dims, True), use.data_type("stash_type", "f32"))
    element = use.element(0 if use.node.name == "LayerNormalization" else 1)
    return [use.result(shape, element), statistic, statistic]


def _skip_normalization(use: Use) -> list[Known]:
    shape, skip = use.shape(0, 2, 3), use.shape(1, 2, 3)
    use.expect(1, *skip[:-2], *shape[-2:])
    require_stretches(skip, shape, use.site)
    use.runtime_needs_filled(shape[-1])
    use.tensor(2)
    for at in range(2, 5):
        use.expect(at, shape[-1])
    statistic = use.result([*shape[:-1], ONE], "f32")
    return [use.result(shape), statistic, statistic, use.result(shape)]


def _biased(use: Use) -> Shaped:
    if use.has(1) or use.node.name.endswith("BiasGelu"):
        use.tensor(1)
        use.expect(1, use.shape(0, least=1)[-1])
    return use.result(use.shape(0))


def _recurrent(gates: int, use: Use, is_turned: bool = False) -> list[Known]:
    """With `is_turned`, the last two dims of each weight are swapped."""
    site, order = use.site, -1 if is_turned else 1
    is_batch_first = use.number("layout", 0)
    use.runtime_needs(not is_batch_first, "the layout 0, with the sequence before the batch")
    use.runtime_needs_positive("clip")
    first, second, width = use.shape(0, 3)
    length, batch = (second, first) if is_batch_first else (first, second)
    ways = as_expr(1 + (use.choice("direction", "forward", "reverse", "bidirectional")[0] == "b"))
    count = len(use.node.attribute("activations") or ())
    if count and count != (wanted := ways * {1: 1, 3: 2, 4: 3}[gates]) and (gates, count) != (1, 2):
        raise use.invalid(f"it has {count} activations, but must have {wanted}")
    hidden = use.shape(2, 3)[1:][::order][1]
    if "hidden_size" in use.node.attributes:
        hidden = use.same(hidden, use.number("hidden_size", least=1), "hidden sizes")
    use.expect(1, ways, *(hidden * gates, width)[::order])
    use.expect(2, ways, *(hidden * gates, hidden)[::order])
    use.expect(3, ways, hidden * gates * 2)
    use.expect(4, batch)
    use.runtime_needs_filled(*{3: (length, batch, width), 4: (batch,)}.get(gates, ()))
    if use.has(4):
        use.indexes(4, length + 1)
    state = (batch, ways, hidden) if is_batch_first else (ways, batch, hidden)
    use.expect(5, *state)
    use.expect(6, *state)
    use.expect(7, ways, hidden * 3)
    site.multiply_adds(length, batch, ways, hidden * gates, width + hidden)
    every = (batch, length, ways, hidden) if is_batch_first else (length, *state)
    return [use.result(every), use.result(state), use.result(state)]


_SKIPPING = "com.microsoft.SkipLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization"
_GELUS = "com.microsoft.Gelu BiasGelu FastGelu QuickGelu"
# onnxruntime has these two at every opset, and ONNX has the first from opset 17 on.
_BY_LAYER = "LayerNormalization SimplifiedLayerNormalization"

RULES = {
    "BatchNormalization": Entry(_batch_normalization, "epsilon momentum training_mode"),
    "InstanceNormalization": Entry(_instance_normalization, "epsilon"),
    "GroupNormalization": Entry(_group_normalization, "epsilon num_groups stash_type"),
    _BY_LAYER: Entry(_layer_normalization, "axis epsilon stash_type", types="T * *"),
    "RMSNormalization": Entry(_layer_normalization, "axis epsilon stash_type"),
    _SKIPPING: Entry(_skip_normalization, "epsilon", types="T T T T T"),
    _GELUS: Entry(_biased, "alpha", types="T T"),
    "RNN": Entry(partial(_recurrent, 1), _RECURRENT),
    "GRU": Entry(partial(_recurrent, 3), _RECURRENT),
    "LSTM": Entry(partial(_recurrent, 4), _RECURRENT),
    "com.microsoft.DynamicQuantizeLSTM": Entry(
        partial(_recurrent, 4, is_turned=True),
        _RECURRENT,
        types="f32 i8|ui8 i8|ui8 f32 i32 f32 f32 f32 f32 i8|ui8 f32 i8|ui8",
    ),
}
