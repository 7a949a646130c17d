"""Operators that sample an image at new places."""

from __future__ import annotations

from collections.abc import Sequence

from affine import FALSE, Expr, all_of, as_expr, eq, maximum, minimum
from inference._frontends.onnx.decoding import Entry, Use
from inference._rules.axes import axes_of
from inference._rules.needs import check_count
from inference._rules.shapes import require_sizes, with_sizes
from inference._types.formulas import ZERO
from inference._types.types import Shape, as_shape, product
from inference._values import floats, tensors
from inference._values.evaluator import Element, NoFormulaError, Real
from inference._values.known import Shaped

_PLACES = "half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric"
_RESIZE = f"""antialias axes cubic_coeff_a exclude_outside extrapolation_value
    coordinate_transformation_mode={_PLACES}|tf_half_pixel_for_nn|tf_crop_and_resize
    keep_aspect_ratio_policy mode=nearest|linear|cubic
    nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil"""
_LARGEST_KEPT_IN_RATIO = 1 << 22  # a size times a size, below which floats round as fractions do


def _is_given(use: Use, at: int) -> bool:
    """Older opsets want an empty tensor in place of an operand that is left out."""
    return use.has(at) and use.shape(at) != (ZERO,)


def _scaled(use: Use, size: Expr, scale: Element) -> Expr:
    value = floats.value_of(scale) if isinstance(scale, Real) else None
    if value is not None and value <= 0:
        raise use.invalid(f"the scale {value} must be positive")
    result = None if value is None else floats.scaled_size(use.site, size, value)
    return use.site.fresh(is_size=True) if result is None else result


def _by_scales(use: Use, sizes: Shape, at: int) -> Shape:
    if use.node.attribute("keep_aspect_ratio_policy") not in (None, "stretch"):
        use.runtime_refuses("it has both scales and a `keep_aspect_ratio_policy`")
    use.expect(at, len(sizes))
    scales = use.tensor(at).elements or [None] * len(sizes)
    check_count(use.site.op, "scales", len(scales), len(sizes), "axes")
    return tuple(_scaled(use, *pair) for pair in zip(sizes, scales, strict=True))


def _in_ratio(use: Use, sizes: Shape, wanted: Shape, is_within: bool) -> Shape:
    """Each size times the least or the greatest of `wanted / sizes`, rounded half up."""
    site = use.site
    for size in sizes:
        site.require(size >= 1, "the size {} must not be 0, as its ratio is kept", size)
    before, after = tensors.constants(sizes), tensors.constants(wanted)
    if before is not None and after is not None:
        return as_shape(floats.kept_in_ratio(before, after, min if is_within else max))
    result: list[Expr] = []
    for at, (size, goal) in enumerate(zip(sizes, wanted, strict=True)):
        others = [pair for k, pair in enumerate(zip(sizes, wanted, strict=True)) if k != at]
        # Rounding keeps the order, so the extreme ratio gives the extreme size.
        options = [(2 * size * new + old) // (2 * old) for old, new in others]
        is_clear = all_of(
            ((2 * size * new + old) % (2 * old) >= 1) & (size * new < _LARGEST_KEPT_IN_RATIO)
            for old, new in others
        )
        why = "a size that keeps its ratio goes through a float, which may round a half either way"
        if not use.assume_usual(is_clear & (goal < _LARGEST_KEPT_IN_RATIO), why):
            result.append(site.fresh(is_size=True))
        else:
            result.append(minimum(goal, *options) if is_within else maximum(goal, *options))
    return tuple(result)


def _by_sizes(use: Use, sizes: Shape) -> Shape:
    wanted = use.integers(3)
    check_count(use.site.op, "sizes", len(wanted), len(sizes), "axes")
    require_sizes(wanted, use.site)
    policy = use.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
    if policy != "stretch":
        kept = _in_ratio(use, sizes, wanted, policy == "not_larger")
        # onnxruntime passes over a negative axis when it keeps a ratio.
        is_disputed = min(use.numbers("axes", ()), default=0) < 0
        return tuple(use.agreed(size, None) for size in kept) if is_disputed else kept
    for old, new in zip(sizes, wanted, strict=True):
        if old != new:
            why = "onnxruntime resizes nothing to or from 0, and here {} becomes {}"
            is_filled = (old >= 1) & (new >= 1)
            use.site.require(is_filled | eq(old + new, 0), why, old, new, exact=False)
    return wanted


def _stretched(use: Use, dims: Sequence[int]) -> list[int]:
    """The dims whose scale may not be 1, even where rounding leaves their size as it was."""
    if _is_given(use, 3):
        is_in_ratio = use.node.attribute("keep_aspect_ratio_policy") not in (None, "stretch")
        return list(dims) if is_in_ratio else []
    scales = use.tensor(len(use.node.operands[:3]) - 1).elements or ()
    pairs = zip(dims, scales, strict=False)
    return [dim for dim, x in pairs if isinstance(x, Real) and floats.value_of(x) != 1]


def _require_images(use: Use, old: Shape, new: Shape, dims: Sequence[int]) -> None:
    """An exporter may have fixed the batch among the sizes. Channels come second, or last of 4."""
    mode = use.node.attribute("mode")
    if len(old) >= 4 and mode in ("linear", "cubic"):
        stretched, pairs = _stretched(use, dims), enumerate(zip(old, new, strict=True))
        batch, second, *_, last = (FALSE if dim in stretched else eq(*pair) for dim, pair in pairs)
        if mode == "cubic":  # it then only enlarges
            last &= (new[1] >= old[1]) & (new[2] >= old[2])
        why = "onnxruntime interpolates across no batch or channels, and here {} becomes {}"
        is_kept = batch & (second | last if len(old) == 4 else second)
        use.site.require(is_kept, why, list(old), list(new), exact=False)


def _require_options(use: Use, axes: int) -> None:
    """onnxruntime has only some combinations of a mode, a rank and the other attributes."""
    mode, rank = use.choice("mode", "nearest", "linear", "cubic"), len(use.shape(0, least=1))
    is_smoothed = bool(use.number("antialias", 0))
    use.runtime_needs(mode != "nearest" or not is_smoothed, "interpolation beside `antialias`")
    if use.number("exclude_outside", 0):
        why = "`antialias` or the cubic mode beside `exclude_outside`"
        use.runtime_needs(mode == "cubic" or is_smoothed, why)
    if mode != "nearest":
        use.runtime_needs_rank(0, *((2, 4) if mode == "cubic" else (2, 3, 4, 5)))
    if use.node.attribute("coordinate_transformation_mode") == "tf_crop_and_resize":
        count = product(use.shape(1))
        why = "the region's {} numbers to be a start and an end for each axis"
        use.runtime_needs(eq(count, 2 * axes) | eq(count, 2 * rank), why, count)


def _resize(use: Use) -> Shaped:
    shape = use.shape(0)
    dims = axes_of(use.site.op, use.numbers("axes", ()) or range(len(shape)), len(shape))
    sizes = tuple(shape[dim] for dim in dims)
    if use.node.opset < 11 or use.node.name == "Upsample":
        new = _by_scales(use, sizes, 1)
    elif _is_given(use, 3):
        if _is_given(use, 2):
            raise use.invalid("it has both scales and sizes")
        new = _by_sizes(use, sizes)
    elif use.node.attribute("coordinate_transformation_mode") == "tf_crop_and_resize":
        new, region = _by_scales(use, sizes, 2), use.tensor(1).elements or ()
        ends = [floats.value_of(x) if isinstance(x, Real) else None for x in region]
        if ends != [0] * len(sizes) + [1] * len(sizes):
            raise NoFormulaError("runtimes differ on whether the region scales the size too")
    else:
        new = _by_scales(use, sizes, 2)
    result = with_sizes(shape, dims, new)
    _require_images(use, shape, result, dims)
    _require_options(use, len(dims))
    return use.result(result)


def _grid_sample(use: Use) -> Shaped:
    batch, channels, *sizes = shape = use.shape(0, least=3)
    prefix = "bi" if use.node.opset < 20 else ""
    use.choice("mode", f"{prefix}linear", "nearest", f"{prefix}cubic")
    places = use.shape(1, len(shape))[1:-1]
    use.expect(1, batch, *places, len(sizes))
    use.runtime_needs_filled(*sizes)
    return use.result([batch, channels, *places])


def _affine_grid(use: Use) -> Shaped:
    wanted = use.integers(1)
    if len(wanted) not in (4, 5):
        raise use.invalid(f"it takes 4 or 5 sizes, not {len(wanted)}")
    require_sizes(wanted, use.site)
    batch, _, *sizes = wanted
    use.expect(0, batch, len(sizes), len(sizes) + 1)
    return use.result([batch, *sizes, as_expr(len(sizes))])


def _roi_align(use: Use) -> Shaped:
    (batch, channels, _, _), regions = use.shape(0, 4), use.shape(1, 2)[0]
    use.expect(1, regions, 4)
    use.expect(2, regions)
    use.indexes(2, batch)
    use.number("sampling_ratio", 0, least=0)
    sides = [use.number(name, 1, least=1) for name in ("output_height", "output_width")]
    return use.result([regions, channels, *as_shape(sides)])


def _roi_pool(use: Use) -> Shaped:
    channels, regions = use.shape(0, 4)[1], use.shape(1, 2)[0]
    use.expect(1, regions, 5)
    sides = as_shape(use.numbers("pooled_shape"))
    check_count(use.site.op, "pooled sizes", len(sides), 2, "spatial dims")
    return use.result([regions, channels, *sides])


_ALIGN = """coordinate_transformation_mode=half_pixel|output_half_pixel mode=avg|max output_height
    output_width sampling_ratio spatial_scale"""

RULES = {
    "Resize": Entry(_resize, _RESIZE),
    "Upsample": Entry(_resize, "mode=nearest|linear", since=9),
    "GridSample": Entry(_grid_sample, "align_corners mode padding_mode=zeros|border|reflection"),
    "AffineGrid": Entry(_affine_grid, "align_corners"),
    "RoiAlign": Entry(_roi_align, _ALIGN),
    "MaxRoiPool": Entry(_roi_pool, "pooled_shape spatial_scale"),
}
