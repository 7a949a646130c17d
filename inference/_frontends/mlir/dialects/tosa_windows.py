"""TOSA: products, convolutions, pools and resizes, and their forms on block-scaled data."""

from __future__ import annotations

import re
from collections.abc import Sequence

from affine import Expr
from inference._frontends.mlir.shape_tensors import (
    common_shape,
    contracted,
    listed,
    shapes_of,
    sizes_in,
    tensor,
)
from inference._frontends.mlir.tosa_operands import gathered_rows, is_early, lists, tosa
from inference._interpreter.site import Site
from inference._ir.effects import Effects
from inference._rules.broadcast import require_stretches
from inference._rules.contractions import Contraction, matrix_product, paired_product, same_size
from inference._rules.needs import divides
from inference._rules.reshape import reshaped_shape
from inference._rules.slices import equal_part
from inference._rules.windows import Window, transposed_size, window_count
from inference._types.formulas import ONE
from inference._types.types import Shape
from inference._values.known import Known


def _swapped(shape: Shape) -> Shape:
    return (*shape[:-2], shape[-1], shape[-2])


def _matmul(site: Site) -> Known:
    """TOSA 1.0 has one batch dim, which must agree. Only later versions broadcast."""
    left, right = shapes_of(site, site.operands[:2])
    if len(left) == len(right) == 3 and None in (left[0].constant, right[0].constant):
        batch = same_size(left[0], right[0], "batch sizes", site)
        if site.holds(left[0].eq(right[0])):  # if not, the result must be right in either version
            left, right = (batch, *left[1:]), (batch, *right[1:])
    return contracted(site, matrix_product(left, right, site))


def _matmul_transposed(site: Site) -> Known:
    left, right = shapes_of(site, site.operands[:2])
    return contracted(site, matrix_product(left, _swapped(right), site))


def _fully_connected(site: Site) -> Known:
    source, weights, bias = shapes_of(site)
    require_stretches(bias, weights[:1], site)
    return contracted(site, paired_product(source, weights, (), [(1, 1)], site))


def _require_whole_steps(site: Site, room: Expr, step: Expr, dim: int) -> None:
    if step != 1 and not is_early(site):
        why = "steps of {} must cover dim {} exactly, but they have {} to go"
        site.require(divides(step, room, site.facts), why, step, dim, room)


def _counts(
    site: Site,
    sizes: Shape,
    kernel: Shape,
    strides: Shape,
    padding: Shape,
    dilations: Sequence[Expr] = (),
) -> list[Expr]:
    windows = map(
        Window, kernel, strides, dilations or [ONE] * len(kernel), padding[::2], padding[1::2]
    )
    counts = []
    for dim, (size, window) in enumerate(zip(sizes, windows, strict=True), 1):
        counts.append(window_count(size, window, dim, site))
        _require_whole_steps(
            site, size + window.low + window.high - window.reach, window.stride, dim
        )
    return counts


def _pool(site: Site) -> Known:
    shape, first = site.type(site.operands[0]).shape, len(site.operands) - 3
    kernel, strides, padding = lists(site, "kernel stride pad", first)
    return tensor(site, (shape[0], *_counts(site, shape[1:3], kernel, strides, padding), shape[3]))


def _convolved(site: Site, image: Shape, weights: Shape, bias: Shape) -> Known:
    first = len(site.operands) - 3
    padding, strides, dilations = lists(site, "pad stride dilation", first)
    if site.op == "tosa.depthwise_conv2d":
        channels = same_size(image[-1], weights[2], "numbers of input channels", site)
        kernel, outputs, summed = weights[:2], channels * weights[3], weights[:2]
    else:
        channels = same_size(image[-1], weights[-1], "numbers of input channels", site)
        kernel, outputs, summed = weights[1:-1], weights[0], (channels, *weights[1:-1])
    require_stretches(bias, (outputs,), site)
    counts = _counts(site, image[1:-1], kernel, strides, padding, dilations)
    return contracted(site, Contraction((image[0], *counts, outputs), summed))


def _convolution(site: Site) -> Known:
    return _convolved(site, *shapes_of(site, site.operands[:3]))


def _transposed_convolution(site: Site) -> Known:
    """Its padding adds to the result."""
    image, weights, bias = shapes_of(site, site.operands[:3])
    channels = same_size(image[3], weights[3], "numbers of input channels", site)
    require_stretches(bias, weights[:1], site)
    strides, padding = listed(site, "stride"), listed(site, "out_pad")
    sizes = []
    for at, (low, high) in enumerate(zip(padding[::2], padding[1::2], strict=True)):
        kernel = weights[at + 1]
        site.require(
            (kernel > -low) & (kernel > -high), "it must cut off less than the kernel's {}", kernel
        )
        window = Window(kernel, strides[at], ONE, -low, -high)
        sizes.append(transposed_size(image[at + 1], window, at + 1, site))
    site.multiply_adds(*image[:3], channels, *weights[:3])
    return tensor(site, (image[0], *sizes, weights[0]))


def _resize(site: Site) -> Known:
    shape, declared = site.type(site.operands[0]).shape, site.results[0].type.template
    scale, offsets, borders = lists(site, "scale offset border", 1)
    sizes = []
    for dim, (up, down, offset, border) in enumerate(
        zip(scale[::2], scale[1::2], offsets, borders, strict=True), 1
    ):
        if shape[dim] == 1 and declared is not None and declared.shape[dim].constant is not None:
            # MLIR lets a single row or column stretch to any size.
            sizes.append(declared.shape[dim])
            continue
        site.require((up >= 1) & (down >= 1), "the scale {} / {} must be positive", up, down)
        room = (shape[dim] - 1) * up - offset + border
        _require_whole_steps(site, room, down, dim)
        sizes.append(site.simplify(room // down + 1))
    return tensor(site, (shape[0], *sizes, shape[3]))


def _fft(site: Site) -> list[Known]:
    batch, height, width = common_shape(site, shapes_of(site))
    if height.constant is None or width.constant is None:
        site.not_followed("its height and width must be powers of two")
    width = width // 2 + 1 if site.op == "tosa.rfft2d" else width
    return [tensor(site, (batch, height, width), at=at) for at in range(2)]


def _scales_of(site: Site, data: Shape) -> Shape:
    """One scale goes with each block along the last dim."""
    block = int(re.findall(r"\d+", site.attribute("block_size"))[-1])
    return (*data[:-1], equal_part(data[-1], block, site))


def _scaled(site: Site, at: int) -> Shape:
    """The shape of the data at this place among the operands, which its scales follow."""
    data, scales = shapes_of(site, site.operands[at : at + 2])
    common_shape(site, [scales, _scales_of(site, data)])
    return data


def _with_scales(site: Site, data: Shape) -> list[Known]:
    return [
        tensor(site, _scales_of(site, data) if at else data, at=at)
        for at in range(len(site.results))
    ]


def _data(site: Site) -> Shape:
    """Of an operation that takes scales just if it gives them."""
    return _scaled(site, 0) if len(site.results) > 1 else site.type(site.operands[0]).shape


def _scaled_matmul(site: Site) -> Known:
    left, right = _scaled(site, 0), _scaled(site, 2)
    require_stretches(right[:1], left[:1], site)
    return contracted(site, paired_product(left, right[1:], (), [(2, 1)], site))


def _scaled_reshape(site: Site) -> list[Known]:
    sizes = sizes_in(site, site.operands[-1])
    return _with_scales(
        site, reshaped_shape(_data(site), [None if e == -1 else e for e in sizes], site)
    )


def _scaled_gather(site: Site) -> list[Known]:
    return _with_scales(site, gathered_rows(site, _data(site), *site.operands[-2:]))


_CONVOLUTION = "pad stride dilation acc_type local_bound"

RULES = {
    "tosa.matmul": tosa(_matmul),
    "tosa.matmul_t": tosa(_matmul_transposed),
    "tosa.fully_connected": tosa(_fully_connected),
    "tosa.avg_pool2d max_pool2d avg_pool2d_adaptive max_pool2d_adaptive": tosa(
        _pool, "kernel stride pad acc_type nan_mode"
    ),
    "tosa.conv2d conv3d depthwise_conv2d": tosa(_convolution, _CONVOLUTION),
    "tosa.transpose_conv2d": tosa(
        _transposed_convolution, "out_pad out_shape stride acc_type local_bound"
    ),
    "tosa.resize": tosa(_resize, "mode scale offset border"),
    "tosa.fft2d rfft2d": tosa(_fft, "inverse local_bound"),
    "tosa.cast_to_block_scaled": tosa(
        lambda site: _with_scales(site, *shapes_of(site)), "block_size"
    ),
    "tosa.cast_from_block_scaled": tosa(lambda site: tensor(site, _scaled(site, 0)), "block_size"),
    "tosa.matmul_t_block_scaled": tosa(_scaled_matmul, "block_size"),
    "tosa.conv2d_block_scaled": tosa(
        lambda site: _convolved(
            site, _scaled(site, 0), _scaled(site, 2), site.type(site.operands[4]).shape
        ),
        "block_size",
    ),
    "tosa.reshape_block_scaled": tosa(_scaled_reshape, "block_size"),
    "tosa.row_gather_block_scaled": tosa(_scaled_gather, "block_size", Effects(reads=0)),
}
