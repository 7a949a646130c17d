"""Normalization, recurrent layers and losses."""

from __future__ import annotations

from affine import eq
from inference._frontends.indices import without_ignored
from inference._frontends.pt2.decoding import Call, Results, tabled
from inference._rules.broadcast import broadcast_shape
from inference._rules.contractions import same_size
from inference._rules.shapes import require_same_shape
from inference._rules.slices import equal_part
from inference._types.formulas import ONE, ZERO
from inference._types.types import Shape, product
from inference._values.evaluator import NoFormulaError

_PER_CHANNEL = "weight bias running_mean running_var"


def _layer_norm(call: Call) -> Results:
    tail = call.integers("normalized_shape")
    shape = call.shape("input", least=max(len(tail), 1))
    require_same_shape(tail, shape[len(shape) - len(tail) :], call.site)
    call.expect("weight bias", *tail)
    moments = (*shape[: len(shape) - len(tail)], *[ONE] * len(tail))
    if call.has("grad_out"):
        call.expect("grad_out", *shape)
        call.expect("mean rstd", *moments)
        return [call.fresh(shape), tail, tail]
    return [shape if "rms" in call.node.operator else call.fresh(shape), moments, moments]


def _batch_norm(call: Call) -> Results:
    shape = call.shape(least=2)
    call.expect(_PER_CHANNEL, shape[1])
    if call.node.operator.startswith("aten._native") and call.number("training", 0):
        call.require_filled(*shape)
    # Outside training, whether the statistics are empty depends on the kernel.
    count = (
        shape[1]
        if call.number("training", 0) or len(call.node.results) == 1
        else call.site.bounded(ZERO, shape[1])
    )
    return [shape, (count,), (count,), shape[1:2], shape[1:2]]


def _instance_norm(call: Call) -> Shape:
    shape = call.shape(least=2)
    call.expect(_PER_CHANNEL, shape[1])
    call.prefers_filled(*shape[:2])
    return shape


def _group_norm(call: Call) -> Results:
    shape = batch, channels, *rest = call.shape("input", least=2)
    if (groups := call.number("group" if call.has("group") else "num_groups")) < 1:
        raise call.invalid("the number of groups must be positive")
    equal_part(channels, groups, call.site)
    call.expect("weight bias", channels)
    for name, size in (("N", batch), ("C", channels), ("HxW", product(rest))):
        if call.has(name):
            same_size(call.integer(name), size, f"sizes for `{name}`", call.site)
    if call.has("grad_out"):
        call.expect("grad_out", *shape)
        call.expect("mean rstd", batch, groups)
        return [shape, (channels,), (channels,)]
    return [shape, (batch, ONE * groups), (batch, ONE * groups)]


def _prelu(call: Call) -> Shape:
    shape, count = call.shape(), product(call.shape("weight", 0, 1))
    channels = shape[1] if len(shape) > 1 else ONE
    call.site.require(
        eq(count, 1) | eq(count, channels), "it needs a slope for each of {} channels", channels
    )
    return shape


def _recurrent(call: Call) -> Results:
    if call.has("batch_sizes"):
        raise NoFormulaError("a packed sequence is not followed")
    site, (*lead, features), weights = call.site, call.shape("", 3), call.tensors("params")
    steps, batch = lead[::-1] if call.number("batch_first") else lead
    is_lstm, ways = call.node.operator == "aten.lstm", 1 + call.number("bidirectional")
    states = call.tensors("hx") if is_lstm else [call.tensor("hx")]
    if not weights or any(len(each.shape) != 3 for each in states) or len(weights[0].shape) != 2:
        raise call.invalid("its weights or its states have the wrong rank")
    call.require_filled(steps)
    same_size(features, weights[0].shape[1], "numbers of features", site)
    for each in states:
        require_same_shape((ONE * ways * call.number("num_layers"), batch), each.shape[:2], site)
    for each in weights:
        if len(each.shape) == 2:
            site.multiply_adds(steps, batch, *each.shape)
    return [(*lead, states[0].shape[2] * ways), *(each.shape for each in states)]


def _cell(call: Call) -> Results:
    (batch, features), (gates, inputs) = call.shape("", 2), call.shape("w_ih", 2)
    states = call.tensors("hx") if call.node.operator == "aten.lstm_cell" else [call.tensor("hx")]
    hidden = call.shape("w_hh", 2)[1]
    same_size(features, inputs, "numbers of features", call.site)
    for each in states:
        require_same_shape((batch, hidden), each.shape, call.site)
    call.site.multiply_adds(batch, gates, features + hidden)
    return call.fresh((batch, hidden))


def _pointwise_loss(call: Call) -> Shape:
    shape = call.shape()
    if "cross_entropy" in call.node.operator:
        call.expect("target", *shape)
    shape = broadcast_shape([shape, call.shape("target")], call.site)
    return () if call.number("reduction", 1) else shape


def _class_loss(call: Call) -> Results:
    scores, target = call.shape(least=1), call.tensor("target")
    at = int(len(scores) > 1)
    places = (*scores[:at], *scores[at + 1 :])
    call.expect("weight", scores[at])
    call.expect("target", *(places if target.element == "i64" else scores))
    if target.element == "i64":
        kept = without_ignored(call.site, target.known, call.number("ignore_index", -100))
        call.indexes(target._replace(known=kept), scores[at])
    return [() if call.number("reduction", 1) else places, ()]


RULES = tabled(
    {
        "layer_norm native_layer_norm native_layer_norm_backward rms_norm": _layer_norm,
        """batch_norm native_batch_norm _native_batch_norm_legit
        _native_batch_norm_legit_no_training _native_batch_norm_legit_functional""": _batch_norm,
        "instance_norm": _instance_norm,
        "group_norm native_group_norm native_group_norm_backward": _group_norm,
        "prelu": _prelu,
        "_weight_norm": lambda call: broadcast_shape([call.shape("v"), call.shape("g")], call.site),
        "lstm gru rnn_tanh rnn_relu": _recurrent,
        "lstm_cell gru_cell": _cell,
        """mse_loss l1_loss smooth_l1_loss huber_loss binary_cross_entropy
        binary_cross_entropy_with_logits""": _pointwise_loss,
        "cross_entropy_loss nll_loss nll_loss_nd nll_loss_forward": _class_loss,
    }
)
