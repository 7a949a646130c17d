"""StableHLO and `chlo`: products, reductions, windows, and the rest of linear algebra."""

from __future__ import annotations

import functools
import re

from affine import Expr, as_expr, eq, minimum
from inference._frontends.mlir import arithmetic
from inference._frontends.mlir.decoding import fields_of, pure
from inference._frontends.mlir.graph_control import run_foreign_body
from inference._frontends.mlir.shape_tensors import (
    common_shape,
    contracted,
    each_result,
    listed,
    shapes_of,
    sizes_in,
    tensor,
)
from inference._interpreter.site import Site
from inference._ir.operations import Value
from inference._rules.axes import reduced_shape
from inference._rules.contractions import Contraction, labelled_product, paired_product, same_size
from inference._rules.shapes import picked_shape, with_size
from inference._rules.slices import equal_part
from inference._rules.windows import Window, spread_window_counts
from inference._types.types import Shape
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped
from inference._values.tensors import reduced

_FOLDS = {
    "stablehlo.add": arithmetic.binary("add"),
    "stablehlo.multiply": arithmetic.binary("multiply"),
    "stablehlo.maximum": arithmetic.binary("max"),
    "stablehlo.minimum": arithmetic.binary("min"),
    "stablehlo.and": arithmetic.binary("and"),
    "stablehlo.or": arithmetic.binary("or"),
}
_PAIRS = """lhs_batching_dimensions rhs_batching_dimensions
    lhs_contracting_dimensions rhs_contracting_dimensions"""
_LAYOUT = re.compile(r"\[([^][]*)\]")


def _dot(site: Site) -> Known:
    left, right = shapes_of(site)
    return contracted(site, paired_product(left, right, (), [(len(left) - 1, 0)], site))


def _paired(
    site: Site, numbers: dict[str, tuple[int, ...]], left: Shape, right: Shape
) -> Contraction:
    a, b, c, d = (numbers.get(name, ()) for name in _PAIRS.split())
    batch, summed = list(zip(a, b, strict=True)), list(zip(c, d, strict=True))
    return paired_product(left, right, batch, summed, site)


def _dot_general(site: Site) -> Known:
    numbers = fields_of(site, "dot_dimension_numbers", _PAIRS)
    return contracted(site, _paired(site, numbers, *shapes_of(site)))


def _ragged_dot(site: Site) -> Known:
    """One dim of the left side is cut into groups. Where that dim is summed over, each group gives
    a result of its own. Where it is neither summed nor a batch, each has its own right side."""
    understood = f"{_PAIRS} lhs_ragged_dimensions rhs_group_dimensions"
    numbers = fields_of(site, "ragged_dot_dimension_numbers", understood)
    left, right, (*outer, groups) = shapes_of(site)
    batch, right_batch, summed, right_summed = (numbers.get(name, ()) for name in _PAIRS.split())
    (ragged,), grouped = numbers["lhs_ragged_dimensions"], numbers.get("rhs_group_dimensions", ())
    if outer:
        order = [*batch, *(summed if ragged in summed else ())]
        order += [dim for dim in range(len(left)) if dim not in (*batch, *summed)]
        common_shape(site, [tuple(left[dim] for dim in order[: order.index(ragged)]), (*outer,)])
    for dim in grouped:
        same_size(right[dim], groups, "numbers of groups", site)
    shape, inner = _paired(site, numbers, left, right)
    own = reduced_shape(right, [*right_batch, *right_summed, *grouped])
    shape = (*shape[: len(left) - len(summed)], *own)
    site.multiply_adds(*shape, *inner)
    site.trust("that the sizes of its groups add up to the dim that they cut")
    return tensor(site, (groups, *shape) if ragged in summed else shape)


def _einsum(site: Site) -> Known:
    """Unlike NumPy's, it stretches no size of 1."""
    found = re.fullmatch(
        r"([A-Za-z,]*)->([A-Za-z]*)", site.attribute("einsum_config").replace(" ", "")
    )
    if found is None or found[1].count(",") != len(site.operands) - 1:
        raise NoFormulaError("its configuration is not one letter for each dim")
    shapes, labels = shapes_of(site), found[1].split(",")
    sizes: dict[str, Expr] = {}
    for shape, names in zip(shapes, labels, strict=True):
        for name, size in zip(names, shape, strict=False):
            sizes[name] = same_size(sizes.get(name, size), size, f"sizes along `{name}`,", site)
    product = labelled_product(shapes, labels, found[2], site)
    return contracted(site, product) if len(shapes) > 1 else tensor(site, product.shape)


def _stated_windows(
    site: Site, sizes: Shape, kernel: Shape, spreading: str, padding: Value | None = None
) -> Shape:
    """`spreading` names the attributes that dilate the input and the kernel."""
    rank, names = len(sizes), ["window_strides", *spreading.split()]
    strides, spreads, dilations = (listed(site, name, 1, rank) for name in names)
    amounts = sizes_in(site, padding, 2 * rank) if padding else listed(site, "padding", 0, 2 * rank)
    windows = map(Window, kernel, strides, dilations, amounts[::2], amounts[1::2])
    return spread_window_counts(sizes, spreads, windows, site)


def _convolution(site: Site) -> Known:
    layouts = [
        text.replace(" ", "").split(",")
        for text in _LAYOUT.findall(site.attribute("dimension_numbers"))
    ]
    shapes = shapes_of(site, site.operands[:2])
    if len(layouts) != 3 or any("?" in layout for layout in layouts):
        raise NoFormulaError("its layouts leave out a dim")
    image, kernel = (dict(zip(*pair, strict=True)) for pair in zip(layouts, shapes, strict=False))
    groups, batches = site.attribute("feature_group_count"), site.attribute("batch_group_count")
    why = "the {} input features must be {} groups of the kernel's {}"
    site.require(eq(image["f"], kernel["i"] * groups), why, image["f"], groups, kernel["i"])
    for count in (groups, batches):
        equal_part(kernel["o"], count, site)
    spatial = [str(dim) for dim in range(len(image) - 2)]
    sizes, window = (tuple(each[dim] for dim in spatial) for each in (image, kernel))
    counts = _stated_windows(site, sizes, window, "lhs_dilation rhs_dilation", *site.operands[2:])
    result = {
        "b": equal_part(image["b"], batches, site),
        "f": kernel["o"],
        **dict(zip(spatial, counts, strict=True)),
    }
    return contracted(
        site, Contraction(tuple(result[dim] for dim in layouts[2]), (kernel["i"], *window))
    )


def _reduce(site: Site) -> list[Known]:
    count, dims = len(site.results), site.attribute("dimensions")
    shape = reduced_shape(common_shape(site, shapes_of(site, site.operands[:count])), dims)
    run_foreign_body(site)
    source, start = site.shaped(site.operands[0]), site.shaped(site.operands[count])
    if count > 1 or source.elements is None or not start.elements:
        return each_result(site, shape)
    body = site.operation.regions[0][0]
    first, fold = body.ops[0], _FOLDS[name](site) if (name := body.ops[0].name) in _FOLDS else None
    is_plain = set(first.operands) == set(body.arguments) and [*body.passes] == [*first.results]
    # The start may be folded in any number of times, so it must change nothing.
    initial = start.elements[0]
    is_plain &= source.type.element == start.type.element
    if fold is None or not is_plain or fold(site, initial, initial) != initial:
        return each_result(site, shape)
    folded = reduced(
        lambda row: functools.reduce(functools.partial(fold, site), row, initial), source, dims
    )
    is_neutral = first.name != "stablehlo.multiply" or initial == 1
    return [tensor(site, shape, folded if is_neutral and source.type.element[0] == "i" else None)]


def _reduce_window(site: Site) -> list[Known]:
    shape = common_shape(site, shapes_of(site, site.operands[: len(site.results)]))
    run_foreign_body(site)
    kernel = listed(site, "window_dimensions")
    return each_result(
        site, _stated_windows(site, shape, kernel, "base_dilations window_dilations")
    )


def _select_and_scatter(site: Site) -> Known:
    shape, source = shapes_of(site, site.operands[:2])
    kernel = listed(site, "window_dimensions", 1, len(shape))
    common_shape(
        site, [_stated_windows(site, shape, kernel, "base_dilations window_dilations"), source]
    )
    run_foreign_body(site)
    return tensor(site, shape)


def _sort(site: Site) -> list[Known]:
    run_foreign_body(site)
    return each_result(site, common_shape(site, shapes_of(site)))


def _top_k(site: Site) -> list[Known]:
    (shape,), k = shapes_of(site), site.attribute("k")
    return each_result(site, picked_shape(shape, len(shape) - 1, as_expr(k), site))


def _batch_norm(site: Site) -> list[Known]:
    """Each operand and result has the input's shape, or one number for each feature."""
    shapes, dim = shapes_of(site), site.attribute("feature_index")
    is_gradient = site.op.endswith("grad")
    shape = common_shape(site, [shapes[0], shapes[-1]] if is_gradient else shapes[:1])
    features = common_shape(site, [shape[dim : dim + 1], *shapes[1 : -1 if is_gradient else None]])
    return [tensor(site, features if at else shape, at=at) for at in range(len(site.results))]


def _square(site: Site, shape: Shape) -> Shape:
    side = same_size(shape[-2], shape[-1], "rows and columns", site)
    return (*shape[:-2], side, side)


def _cholesky(site: Site) -> Known:
    return tensor(site, _square(site, *shapes_of(site)))


def _triangular_solve(site: Site) -> Known:
    matrix, right = shapes_of(site)
    dim = len(right) - (2 if site.attribute("left_side") else 1)
    side = same_size(right[dim], _square(site, matrix)[-1], "inner sizes", site)
    batch = common_shape(site, [right[:-2], matrix[:-2]])
    return tensor(site, (*batch, *with_size(right, dim, side)[-2:]))


def _fft(site: Site) -> Known:
    """The spectrum of a real signal keeps one half of the last dim."""
    (shape,), lengths = shapes_of(site), listed(site, "fft_length")
    kind = re.findall(r"\bI?R?FFT\b", site.attribute("fft_type"))[0]
    if "R" not in kind:
        return tensor(site, shape)
    half = (*lengths[:-1], lengths[-1] // 2 + minimum(lengths[-1], 1))
    given, made = (lengths, half) if kind == "RFFT" else (half, lengths)
    common_shape(site, [shape[-len(lengths) :], given])
    return tensor(site, (*shape[: -len(lengths)], *made))


def _random_bits(site: Site) -> list[Known]:
    return [Shaped(site.type(site.operands[0])), None]


_CONVOLUTION = """dimension_numbers feature_group_count batch_group_count window_strides padding
    lhs_dilation rhs_dilation window_reversal precision_config"""
_WINDOW = "window_dimensions window_strides padding"

RULES = {
    "stablehlo.dot": pure(_dot, "precision_config"),
    "stablehlo.dot_general": pure(_dot_general, "dot_dimension_numbers precision_config algorithm"),
    "stablehlo.einsum unary_einsum": pure(_einsum, "einsum_config"),
    "stablehlo.convolution dynamic_conv": pure(_convolution, _CONVOLUTION),
    "stablehlo.reduce": pure(_reduce, "dimensions"),
    "stablehlo.reduce_window": pure(_reduce_window, f"{_WINDOW} base_dilations window_dilations"),
    "stablehlo.select_and_scatter": pure(_select_and_scatter, _WINDOW),
    "stablehlo.sort": pure(_sort, "dimension is_stable"),
    "stablehlo.batch_norm_grad batch_norm_inference batch_norm_training": pure(
        _batch_norm, "epsilon feature_index"
    ),
    "stablehlo.cholesky": pure(_cholesky, "lower"),
    "stablehlo.triangular_solve": pure(
        _triangular_solve, "left_side lower unit_diagonal transpose_a"
    ),
    "stablehlo.fft": pure(_fft, "fft_type fft_length"),
    "stablehlo.rng_bit_generator": pure(_random_bits, "rng_algorithm"),
    "chlo.ragged_dot": pure(_ragged_dot, "ragged_dot_dimension_numbers precision_config"),
    "chlo.top_k": pure(_top_k, "k is_stable"),
}
