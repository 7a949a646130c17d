"""Convolutions, pools and resizing."""

from __future__ import annotations

import re
from collections.abc import Sequence

from affine import FALSE, Expr, all_of, eq
from inference._frontends.pt2.decoding import Call, Made, Results, tabled
from inference._frontends.pt2.numbers import scaled
from inference._rules.contractions import same_size
from inference._rules.needs import any_empty
from inference._rules.shapes import require_sizes
from inference._rules.slices import equal_part
from inference._rules.windows import Window, transposed_size, window_count
from inference._types.formulas import ONE, ZERO
from inference._types.types import Shape, product
from inference._values.evaluator import NoFormulaError


def _spatial_rank(call: Call) -> int:
    found = re.search(r"(\d)d", call.node.operator)
    return int(found[1]) if found else 2


def _split(call: Call, name: str, rank: int) -> tuple[Shape, Expr, Shape]:
    """The batch size, if it has one; the channels; and the other sizes."""
    shape = call.shape(name, rank + 1, rank + 2)
    return shape[: -rank - 1], shape[-rank - 1], shape[-rank:]


def _windows(call: Call, kernel: Shape, default_stride: Shape = ()) -> list[Window]:
    count = len(kernel)
    strides = (
        call.integers("stride", count=count)
        if call.has("stride")
        else default_stride or (ONE,) * count
    )
    dilations = call.integers("dilation", 1, count)
    mode = call.node.arguments.get("padding")
    if mode == "same":
        spans = [(k - 1) * d for k, d in zip(kernel, dilations, strict=True)]
    else:
        spans = [
            n * 2
            for n in (call.integers("padding", 0, count) if mode != "valid" else [ZERO] * count)
        ]
    require_sizes(spans, call.site)
    parts = zip(kernel, strides, dilations, spans, strict=True)
    return [Window(k, stride, d, span // 2, span - span // 2) for k, stride, d, span in parts]


def _convolved(call: Call) -> Shape:
    site, (first, second, *kernel) = call.site, call.shape("weight", 3, 4, 5)
    (batch, channels, sizes), groups = _split(call, "input", len(kernel)), call.integer("groups", 1)
    windows = list(enumerate(zip(sizes, _windows(call, tuple(kernel)), strict=True)))
    is_transposed = "transpose" in call.node.operator or call.number("transposed", 0)
    same_size(channels, first if is_transposed else second * groups, "numbers of channels", site)
    for size in sizes:
        site.require(any_empty([*batch, channels]) | (size >= 1), "the size {} must not be 0", size)
    if is_transposed:
        extra = call.integers("output_padding", 0, len(kernel))
        found = [
            transposed_size(size, window, len(batch) + 1 + dim, site, extra[dim] + 1) - 1
            for dim, (size, window) in windows
        ]
        call.prefers_filled(*found)
    else:
        found = [
            window_count(n, window, len(batch) + 1 + dim, site) for dim, (n, window) in windows
        ]
    site.multiply_adds(*batch, first, second, *kernel, *(sizes if is_transposed else found))
    made = second * groups if is_transposed else first
    call.expect("bias", made)
    return (*batch, made, *found)


def _convolution_gradients(call: Call) -> Results:
    result = _convolved(call)
    call.expect("grad_output", *result)
    call.site.uncounted("the work of a gradient is not counted")
    return [call.shape("input"), call.shape("weight"), (result[1],)]


def _pooled(call: Call) -> Shape:
    site, rank = call.site, _spatial_rank(call)
    (batch, channels, sizes), kernel = (
        _split(call, "self", rank),
        call.integers("kernel_size", count=rank),
    )
    call.require_filled(channels, *sizes)
    found = []
    windows = zip(sizes, _windows(call, kernel, kernel), strict=True)
    for dim, (size, window) in enumerate(windows, len(batch) + 1):
        site.require(window.low * 2 <= window.kernel, "the padding must be at most half the kernel")
        if call.node.operator == "aten.avg_pool3d":
            site.require(
                size >= window.kernel, "the kernel {} must fit the size {}", window.kernel, size
            )
        found.append(window_count(size, window, dim, site, ceil=bool(call.number("ceil_mode", 0))))
    return (*batch, channels, *found)


def _with_places(call: Call, shape: Shape) -> Results:
    return [shape, call.positions(shape, product(call.shape("self")[-_spatial_rank(call) :]))]


def _pool_gradient(call: Call) -> Shape:
    call.expect("grad_output indices", *_pooled(call))
    return call.shape("self")


def _adaptive(call: Call) -> Results:
    site, rank = call.site, _spatial_rank(call)
    (batch, channels, sizes), wanted = (
        _split(call, "self", rank),
        call.integers("output_size", count=rank),
    )
    require_sizes(wanted, site)
    # For one result, an average is a plain mean, which takes an empty operand too.
    is_mean = (
        all_of(eq(size, 1) for size in wanted)
        if call.node.operator.startswith("aten.adaptive_avg")
        else FALSE
    )
    for size in (*sizes, *[channels] * (rank == 1 or "max" in call.node.operator)):
        site.require(is_mean | (size >= 1), "the size {} must not be 0", size)
    return _with_places(call, (*batch, channels, *wanted))


def _adaptive_gradient(call: Call) -> Shape:
    shape, gradient = call.shape("self", 3, 4), call.shape("grad_output", 3, 4)
    call.expect("grad_output", *shape[:-2], *gradient[-2:])
    call.require_filled(*gradient[1:])
    return shape


def _upsample(call: Call) -> Shape:
    batch, channels, *sizes = call.shape("", _spatial_rank(call) + 2)
    wanted: Sequence[Expr | None]
    if call.has("output_size"):
        wanted = call.integers("output_size", count=len(sizes))
    else:
        scales = call.raw("scale_factors", tuple)
        if len(scales) != len(sizes) or not all(isinstance(each, float) for each in scales):
            raise NoFormulaError("its scales are not constant")
        wanted = [scaled(call.site, *pair) for pair in zip(sizes, scales, strict=True)]
    result = [call.site.fresh(is_size=True) if size is None else size for size in wanted]
    call.require_filled(channels, *sizes, *result)
    return (batch, channels, *result)


def _sample_grid(call: Call) -> Made:
    batch, channels, *sizes = call.shape("", 4, 5)
    places = call.shape("grid", len(sizes) + 2)[1:-1]
    call.expect("grid", batch, *places, len(sizes))
    call.require_filled(*sizes)
    return call.fresh((batch, channels, *places))


def _window_counts(call: Call, sizes: Shape) -> tuple[Expr, Expr]:
    """The elements of one window, and the number of windows."""
    kernel = call.integers("kernel_size", count=2)
    pairs = enumerate(zip(sizes, _windows(call, kernel), strict=True))
    return product(kernel), product(window_count(n, w, dim, call.site) for dim, (n, w) in pairs)


def _to_columns(call: Call) -> Made:
    batch, channels, sizes = _split(call, "self", 2)
    call.require_filled(channels, *sizes)
    width, count = _window_counts(call, sizes)
    return call.fresh((*batch, channels * width, count))


def _from_columns(call: Call) -> Made:
    (batch, rows, (columns,)), sizes = (
        _split(call, "self", 1),
        call.integers("output_size", count=2),
    )
    call.require_filled(rows, columns)
    width, count = _window_counts(call, sizes)
    same_size(columns, count, "numbers of windows", call.site)
    return call.fresh((*batch, equal_part(rows, width.constant or 1, call.site), *sizes))


def _each_rank(*names: str) -> str:
    return " ".join(name.format(rank) for name in names for rank in (1, 2, 3))


RULES = tabled(
    {
        "convolution " + _each_rank("conv{}d", "conv_transpose{}d"): _convolved,
        "convolution_backward": _convolution_gradients,
        _each_rank("avg_pool{}d", "max_pool{}d", "max_pool{}d_with_indices"): (
            lambda call: _with_places(call, _pooled(call))
        ),
        "avg_pool2d_backward max_pool2d_with_indices_backward": _pool_gradient,
        "_adaptive_avg_pool2d _adaptive_avg_pool3d "
        + _each_rank("adaptive_avg_pool{}d", "adaptive_max_pool{}d"): _adaptive,
        "_adaptive_avg_pool2d_backward": _adaptive_gradient,
        """upsample_linear1d upsample_bilinear2d upsample_trilinear3d upsample_bicubic2d
        _upsample_bilinear2d_aa _upsample_bicubic2d_aa """
        + _each_rank("upsample_nearest{}d", "_upsample_nearest_exact{}d"): _upsample,
        "grid_sampler grid_sampler_2d grid_sampler_3d": _sample_grid,
        "im2col": _to_columns,
        "col2im": _from_columns,
    }
)
