"""Fourier transforms, and the windows and filters that go with them."""

from __future__ import annotations

from affine import Expr, as_expr
from inference._frontends.onnx.decoding import Entry, Use
from inference._rules.axes import axis_of
from inference._rules.shapes import require_sizes, with_size
from inference._rules.windows import Window, window_count
from inference._values.known import Shaped

_COMPLEX = as_expr(2)


def _require_parts(use: Use, parts: Expr) -> None:
    why = "the last size {} must be 1 for real numbers, or 2 for complex ones"
    use.site.require((parts >= 1) & (parts <= 2), why, parts)


def _dft(use: Use) -> Shaped:
    site, shape = use.site, use.shape(0, least=2)
    _require_parts(use, shape[-1])
    (axis, *_) = use.fixed(2, ranks=[0]) or [use.number("axis", 1 if use.node.opset < 20 else -2)]
    dim = axis_of(site.op, axis, len(shape))
    if dim == len(shape) - 1:
        raise use.invalid("the last dim holds the parts of a number, and cannot be transformed")
    is_halved, is_inverse = use.number("onesided", 0), use.number("inverse", 0)
    length = (shape[dim] - 1) * 2 if is_halved and is_inverse else shape[dim]
    length = use.integer(1, [0]) if use.has(1) else length
    site.require(length >= 1, "the length {} must be positive", length)
    if is_halved:
        use.same(shape[-1], 1 + bool(is_inverse), "numbers of parts")
    if is_halved and is_inverse:
        return use.result([*with_size(shape, dim, length)[:-1], as_expr(1)])
    bins = length // 2 + 1 if is_halved else length
    return use.result([*with_size(shape, dim, bins)[:-1], _COMPLEX])


def _stft(use: Use) -> Shaped:
    batch, length, *parts = use.shape(0, 2, 3)  # PyTorch leaves out the last dim of a real signal
    for size in parts:
        _require_parts(use, size)
    frame = use.integer(3) if use.has(3) else use.shape(2, 1)[0] if use.has(2) else length
    use.expect(2, frame)
    frames = window_count(length, Window(frame, use.integer(1)), 1, use.site)
    bins = frame // 2 + 1 if use.number("onesided", 1) else frame
    return use.result([batch, frames, bins, _COMPLEX])


def _window(use: Use) -> Shaped:
    shape = [use.integer(0, [0])]
    require_sizes(shape, use.site)
    return use.result(shape, use.data_type("output_datatype", "f32"))


def _mel_weights(use: Use) -> Shaped:
    use.scalars(2, 3, 4)
    shape = [use.integer(1, [0]) // 2 + 1, use.integer(0, [0])]
    require_sizes(shape, use.site)
    return use.result(shape, use.data_type("output_datatype", "f32"))


RULES = {
    "DFT": Entry(_dft, "axis inverse onesided"),
    "STFT": Entry(_stft, "onesided"),
    "BlackmanWindow HammingWindow HannWindow": Entry(
        _window, "alpha beta output_datatype periodic"
    ),
    "MelWeightMatrix": Entry(_mel_weights, "output_datatype"),
}
