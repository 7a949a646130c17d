"""Products of matrices, attention, distances and Fourier transforms."""

from __future__ import annotations

from affine import Expr
from inference._frontends.pt2.decoding import Call, Made, tabled
from inference._rules.axes import reduced_shape
from inference._rules.broadcast import broadcast_shape, require_stretches
from inference._rules.contractions import (
    Contraction,
    einsum_labels,
    labelled_product,
    matrix_product,
    pairwise_loops,
    same_size,
)
from inference._rules.needs import divides
from inference._rules.shapes import with_size
from inference._types.formulas import ONE
from inference._types.types import Shape

# The ranks of both sides, for the products that do not broadcast.
_RANKS = {"mm": (2, 2), "bmm": (3, 3), "mv": (2, 1), "dot": (1, 1)}
_RANKS |= {"addmm": (2, 2), "baddbmm": (3, 3), "addmv": (2, 1)}


def _done(call: Call, product: Contraction) -> Made:
    call.site.multiply_adds(*product.loops)
    return call.fresh(product.shape)


def _product(call: Call) -> Made:
    names = [name for name in call.node.arguments if name not in ("alpha", "beta", "out_dtype")]
    ranks = _RANKS.get(call.node.operator.removeprefix("aten.").removesuffix("_"))
    if len(names) not in (2, 3):
        raise call.invalid("it has the wrong number of operands")
    left, right = (
        call.shape(name, *ranks[at:][:1] if ranks else ()) for at, name in enumerate(names[-2:])
    )
    if ranks == (3, 3):
        same_size(left[0], right[0], "batch sizes", call.site)
    product = matrix_product(left, right, call.site)
    if len(names) == 3:
        require_stretches(call.shape(), product.shape, call.site)
    return _done(call, product)


def _linear(call: Call) -> Made:
    product = matrix_product(call.shape(least=1), call.shape("weight", 1, 2)[::-1], call.site)
    if call.has("bias"):
        require_stretches(call.shape("bias"), product.shape, call.site)
    return _done(call, product)


def _einsum(call: Call) -> Shape:
    site, shapes = call.site, [each.shape for each in call.tensors("tensors")]
    labels, result = einsum_labels(site.op, call.raw("equation", str), shapes)
    whole = labelled_product(shapes, labels, result, site)
    for loops in pairwise_loops(labels, result, whole):
        site.multiply_adds(*loops)
    return whole.shape


def _attention(call: Call) -> Made:
    site, query = call.site, call.shape("query", least=2)
    key, value = (call.shape(name, least=2) for name in ("key", "value"))
    if call.number("enable_gqa", 0):
        heads = call.shape("query", least=3)[-3]
        for name in ("key", "value"):
            own = call.shape(name, least=3)[-3]
            call.require_filled(own)
            site.require(
                divides(own, heads, site.facts), "the {} heads must be a multiple of {}", heads, own
            )
        key, value = (with_size(each, len(each) - 3, heads) for each in (key, value))
    scores = matrix_product(query, (*key[:-2], key[-1], key[-2]), site)
    if call.has("attn_mask"):
        require_stretches(call.shape("attn_mask"), scores.shape, site)
    result = matrix_product(scores.shape, value, site)
    site.multiply_adds(*scores.loops)
    site.multiply_adds(*result.loops)
    like, exported = call.formatted(query, [call.first]), call.node.results[0].order
    if like is None or exported is None or not len(query) == len(exported) == len(result.shape):
        return Made(result.shape)
    is_like = like.moving(query) == like._replace(order=exported).moving(query)
    return Made(result.shape, None, like if is_like else None)


def _distances(call: Call) -> Made:
    left, right = call.shape("x1", least=2), call.shape("x2", least=2)
    return _done(call, matrix_product(left, (*right[:-2], right[-1], right[-2]), call.site))


def _pair_distances(call: Call) -> Made:
    count, _ = call.shape("", 2)
    return call.fresh((count * (count - 1) // 2,))


def _similarity(call: Call) -> Made:
    shape = broadcast_shape([call.shape("x1"), call.shape("x2")], call.site)
    return call.fresh(reduced_shape(shape, [call.dim(default=1, rank=len(shape))]))


def _fourier(call: Call) -> Shape:
    name, shape = call.node.operator, call.shape(least=1)
    count = (
        2
        if name.endswith("2")
        else len(call.integers("s", ())) or len(shape)
        if name.endswith("n")
        else 1
    )
    dims = call.dims() or tuple(range(len(shape))[-count:])
    given = call.integers("s" if call.has("s") else "n", ())
    sizes: dict[int, Expr] = {dim: shape[dim] for dim in dims}
    if name.endswith("c2r"):
        sizes[dims[-1]] = call.integer("last_dim_size")
        least = sizes[dims[-1]] // 2 + 1
        call.site.require(shape[dims[-1]] >= least, "it needs {} frequencies", least)
    elif "irfft" in name:
        sizes[dims[-1]] = (shape[dims[-1]] - 1) * 2
    sizes |= {dim: size for dim, size in zip(dims, given, strict=False) if size != -1}
    call.require_filled(*sizes.values())
    call.prefers_filled(*shape)
    if "_rfft" in name or (name.endswith("r2c") and call.number("onesided")):
        sizes[dims[-1]] = sizes[dims[-1]] // 2 + 1
    return tuple(sizes.get(dim, size) for dim, size in enumerate(shape))


def _short_time_fourier(call: Call) -> Shape:
    site, (*batch, length), width = call.site, call.shape("", 1, 2), call.integer("n_fft")
    hop = call.integer("hop_length") if call.has("hop_length") else width // 4
    window = call.integer("win_length") if call.has("win_length") else width
    if call.number("center", 0):
        call.site.not_followed("its own padding is not followed")
        length += width // 2 * 2
    call.expect("window", window)
    call.require_filled(hop, window, *batch)
    site.require(
        (window <= width) & (width <= length), "a frame of {} must fit the size {}", width, length
    )
    is_halved = call.number("onesided", not call.first.element.startswith("complex"))
    result = (
        *batch,
        width // 2 + 1 if is_halved else width,
        site.simplify((length - width) // hop + 1),
    )
    return result if call.element.startswith("complex") else (*result, ONE * 2)


RULES = tabled(
    {
        "matmul " + " ".join(_RANKS): _product,
        "linear": _linear,
        "outer": lambda call: call.fresh((*call.shape("", 1), *call.shape("vec2", 1))),
        "einsum": _einsum,
        "scaled_dot_product_attention": _attention,
        "cdist _cdist_forward": _distances,
        "pdist _pdist_forward": _pair_distances,
        "cosine_similarity": _similarity,
        """_fft_c2c _fft_c2r _fft_r2c fft_fft fft_ifft fft_rfft fft_irfft fft_fft2 fft_ifft2
        fft_rfft2 fft_irfft2 fft_fftn fft_ifftn fft_rfftn fft_irfftn""": _fourier,
        "stft": _short_time_fourier,
    }
)
