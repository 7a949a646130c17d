"""Convolutions and pools."""

from __future__ import annotations

from affine import Expr, eq, maximum, minimum
from inference._frontends.onnx.decoding import Entry, Use, quantized
from inference._rules.broadcast import require_stretches
from inference._rules.needs import check_count
from inference._rules.shapes import require_same_shape, require_sizes
from inference._rules.slices import equal_part
from inference._rules.windows import (
    Window,
    covering_count,
    require_window,
    transposed_size,
    window_count,
)
from inference._types.formulas import ONE
from inference._types.types import Shape, as_shape, product
from inference._values.known import Known, Shaped

_WINDOW = "auto_pad dilations kernel_shape pads strides"
_CONVOLUTION = f"{_WINDOW} group"


def _padding(use: Use) -> str:
    return use.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def _windows(use: Use, kernel: Shape) -> list[Window]:
    rank = len(kernel)
    strides, dilations = (use.numbers(name, [1] * rank) for name in ("strides", "dilations"))
    pads = use.numbers("pads", [0] * 2 * rank)
    if min(pads, default=0) < 0:
        raise use.invalid(f"its pads {list(pads)} must not be negative")
    if _padding(use) != "NOTSET":
        # The specification forbids the pair, but converters write it for pools, and that runs.
        if "pads" in use.node.attributes and not use.node.name.endswith("Pool"):
            raise use.invalid("it has both `auto_pad` and `pads`")
        pads = (0,) * 2 * rank
    columns = map(as_shape, (strides, dilations, pads[:rank], pads[rank:]))
    return [Window(*row) for row in zip(kernel, *columns, strict=True)]


def _kernel(use: Use, weights: Shape) -> Shape:
    if "kernel_shape" not in use.node.attributes:
        return weights[2:]
    stated = use.numbers("kernel_shape", [1] * (len(weights) - 2))
    return tuple(use.same(*pair, "kernel sizes") for pair in zip(weights[2:], stated, strict=True))


def _covering(use: Use, size: Expr, window: Window, dim: int, is_pool: bool) -> Expr:
    use.runtime_needs_filled(size)
    count = covering_count(size, window, dim, use.site)
    if not is_pool:
        use.runtime_needs(window.dilation.eq(1), "no dilation beside SAME padding")
        return count
    is_reached = (count - 1) * window.stride + window.kernel >= size
    why = "the last window to reach the end of the size {} of dim {}, under SAME padding"
    use.runtime_needs(is_reached, why, size, dim)
    # onnxruntime pads a pool as if it had no dilation.
    return count if window.reach == window.kernel else use.agreed(count, None)


def _counts(use: Use, sizes: Shape, kernel: Shape, is_pool: bool = False) -> list[Expr]:
    site, padding = use.site, _padding(use)
    is_rounded = bool(use.number("ceil_mode", 0))
    counts = []
    for dim, (size, window) in enumerate(zip(sizes, _windows(use, kernel), strict=True), 2):
        if padding.startswith("SAME"):
            counts.append(_covering(use, size, window, dim, is_pool))
            continue
        # Where no window fits, onnxruntime's pools give 0 or 1 of them, or fail.
        count = window_count(size, window, dim, site, ceil=is_rounded, exact=not is_pool)
        if is_pool and site.holds(count <= 0):
            count = use.agreed(count, None)
        elif is_rounded and padding == "VALID":  # here the specification does not round up
            count = use.agreed(window_count(size, window, dim, site, least=None), count)
        counts.append(count)
    return counts


def _convolved(use: Use, weights_at: int, bias_at: int | None) -> Shape:
    batch, channels, *sizes = source = use.shape(0, least=3)
    filters, depth, *_ = weights = use.shape(weights_at, len(source))
    groups, kernel = use.number("group", 1, least=1), _kernel(use, weights)
    why = "the input has {} channels, but the filters are for {}"
    use.site.require(eq(channels, depth * groups), why, channels, depth * groups)
    equal_part(filters, groups, use.site)
    if bias_at is not None:
        use.expect(bias_at, filters)
    shape = (batch, filters, *_counts(use, tuple(sizes), kernel))
    use.site.multiply_adds(*shape, depth, *kernel)
    return shape


def _require_factors(use: Use, filters: Expr, *places: int) -> None:
    """The scales and zero points of the weights: one in all, or one for each filter."""
    for at in filter(use.has, places):
        require_stretches(use.shape(at), (filters,), use.site)


def _of_integers(use: Use) -> Shaped:
    shape = _convolved(use, 1, None)
    use.scalars(2)
    _require_factors(use, shape[1], 3)
    return use.result(shape, "i32")


def _quantized(use: Use) -> Shaped:
    shape = _convolved(use, 3, 8)
    use.scalars(1, 2, 6, 7)
    _require_factors(use, shape[1], 4, 5)
    return use.result(shape, use.element(7))


def _fused(use: Use) -> Shaped:
    shape = _convolved(use, 1, 2)
    use.expect(3, *shape)
    return use.result(shape)


def _deformable(use: Use) -> Shaped:
    batch, _, *sizes = shape = _convolved(use, 1, 3)
    groups = use.number("offset_group", 1, least=1)
    equal_part(use.shape(0)[1], groups, use.site)
    use.runtime_needs_filled(use.shape(0)[1], shape[1])
    points = product(use.shape(1)[2:]) * groups
    use.expect(2, batch, points * len(sizes), *sizes)
    use.expect(4, batch, points, *sizes)
    return use.result(shape)


def _transposed(use: Use) -> Shaped:
    site = use.site
    batch, channels, *sizes = source = use.shape(0, least=3)
    weights = use.shape(1, len(source))
    groups, kernel = use.number("group", 1, least=1), _kernel(use, weights)
    equal_part(use.same(channels, weights[0], "numbers of channels"), groups, site)
    use.expect(2, weights[1] * groups)
    extras = as_shape(use.numbers("output_padding", [0] * len(sizes)))
    stated = as_shape(use.numbers("output_shape", ()))
    if len(stated) == len(source):
        use.runtime_refuses("its `output_shape` must leave out the batch and the channels")
        stated = stated[2:]
    if stated:
        check_count(site.op, "output sizes", len(stated), len(sizes), "spatial dims")
    result = []
    for at, (size, window) in enumerate(zip(sizes, _windows(use, kernel), strict=True)):
        require_window(window, at + 2, site)
        use.runtime_needs_filled(size)
        is_within = (extras[at] >= 0) & (extras[at] < maximum(window.stride, window.dilation))
        why = "the output padding {} must lie between 0 and the stride or the dilation of dim {}"
        site.require(is_within, why, extras[at], at + 2)
        use.runtime_needs(extras[at] < window.stride, "an output padding below the stride")
        if stated:
            site.require(stated[at] >= 1, "the stated size {} must be positive", stated[at])
            reached = (size - 1) * window.stride + window.reach
            why = "the stated size {} within a stride of the covered {}"
            use.runtime_needs(stated[at] < reached + window.stride, why, stated[at], reached)
            result.append(stated[at])
        elif _padding(use).startswith("SAME"):
            # onnxruntime never pads by less than nothing.
            covered = size * window.stride + minimum(window.reach + extras[at] - window.stride, 0)
            result.append(use.agreed(size * window.stride, covered))
        else:
            result.append(transposed_size(size, window, at + 2, site, extras[at]))
    site.multiply_adds(*source, weights[1], *kernel)
    return use.result([batch, weights[1] * groups, *result])


def _pool(use: Use) -> list[Known]:
    shape = use.shape(0, least=3)
    kernel = as_shape(use.numbers("kernel_shape"))
    check_count(use.site.op, "kernel sizes", len(kernel), len(shape) - 2, "spatial dims")
    result = (*shape[:2], *_counts(use, shape[2:], kernel, is_pool=True))
    use.runtime_needs_filled(*shape[1:])
    use.runtime_needs_rank(0, 3, 4, 5)
    for pad, size in zip(use.numbers("pads", ()), kernel * 2, strict=False):
        use.runtime_needs(size > pad, "the pad {} to be smaller than the kernel {}", pad, size)
    return [use.result(result), use.result(result, "i64")]


def _global_pool(use: Use) -> Shaped:
    shape = use.shape(0, least=2)
    use.runtime_needs(len(shape) > 2, "a dim to pool, beside the batch and the channels")
    use.runtime_needs_filled(*shape[1:])
    return use.result([*shape[:2], *[ONE] * (len(shape) - 2)])


def _unpool(use: Use) -> Shaped:
    site, shape = use.site, use.shape(0, least=3)
    use.expect(1, *shape)
    kernel = as_shape(use.numbers("kernel_shape"))
    check_count(site.op, "kernel sizes", len(kernel), len(shape) - 2, "spatial dims")
    pairs = enumerate(zip(shape[2:], _windows(use, kernel), strict=True), 2)
    result = (*shape[:2], *(transposed_size(n, window, dim, site) for dim, (n, window) in pairs))
    if use.has(2):
        covered, result = product(result), use.integers(2)
        check_count(site.op, "output sizes", len(result), len(shape), "dims")
        require_sizes(result, site)
        require_same_shape(shape[:2], result[:2], site)
        why = "the stated shape {} to hold the {} elements that are covered"
        use.runtime_needs(covered <= product(result), why, list(result), covered)
    use.indexes(1, product(result))
    return use.result(result)


def _columns_to_image(use: Use) -> Shaped:
    site, (batch, rows, columns) = use.site, use.shape(0, 3)
    image, block = use.integers(1), use.integers(2)
    check_count(site.op, "block sizes", len(block), len(image), "image sizes")
    require_sizes(image, site)
    use.same(columns, product(_counts(use, image, block)), "numbers of blocks")
    use.runtime_needs_filled(rows)
    cells = product(block)
    site.require(
        eq(rows % cells, 0), "the {} rows must be a multiple of the block's {}", rows, cells
    )
    return use.result([batch, site.simplify(rows // cells), *image])


def _causal(use: Use) -> list[Known]:
    (batch, channels, _), kernel = (shape := use.shape(0, 3)), use.shape(1, 3)[2]
    use.site.require(kernel >= 1, "the kernel {} must be positive", kernel)
    state = batch, channels, (kernel - 1) * use.number("dilation", 1, least=1)
    use.expect(1, channels, 1, kernel)
    use.expect(2, channels)
    use.expect(3, *state)
    use.site.multiply_adds(*shape, kernel)
    return [use.result(shape), use.result(state)]


RULES = {
    "Conv": Entry(lambda use: use.result(_convolved(use, 1, 2)), _CONVOLUTION),
    "ConvInteger": Entry(_of_integers, _CONVOLUTION),
    "QLinearConv": Entry(_quantized, _CONVOLUTION),
    "com.microsoft.FusedConv": Entry(
        _fused, f"{_CONVOLUTION} activation activation_params", types="T T T T"
    ),
    "DeformConv": Entry(_deformable, f"{_CONVOLUTION} offset_group"),
    "ConvTranspose": Entry(_transposed, f"{_CONVOLUTION} output_padding output_shape"),
    "CausalConvWithState": Entry(_causal, "activation dilation"),
    "MaxPool AveragePool LpPool": Entry(
        _pool, f"{_WINDOW} ceil_mode count_include_pad p storage_order"
    ),
    "GlobalMaxPool GlobalAveragePool GlobalLpPool": Entry(_global_pool, "p"),
    "com.microsoft.QLinearAveragePool": quantized(
        _pool, [0], f"{_WINDOW} ceil_mode count_include_pad channels_last", "Q T Q T Q"
    ),
    "com.microsoft.QLinearGlobalAveragePool": quantized(
        _global_pool, [0], "channels_last", "Q T Q T Q"
    ),
    "MaxUnpool": Entry(_unpool, "kernel_shape pads strides"),
    "Col2Im": Entry(_columns_to_image, "dilations pads strides"),
}
