"""Operators that work along whole dims: reductions, running sums, sorting and softmax."""

from __future__ import annotations

from affine import Expr
from inference._frontends.pt2.decoding import Call, Made, Results, tabled
from inference._rules.axes import reduced_shape
from inference._rules.shapes import picked_shape, with_size
from inference._types.formulas import ONE
from inference._types.text import integer_type
from inference._types.types import Shape, product
from inference._values import tensors
from inference._values.contents import Bounded, Contents, Provenance, table
from inference._values.extremes import extremes_of, sums_of


def _reduced(call: Call) -> tuple[Shape, Shape]:
    """The result's shape, and the sizes that are reduced. No dims stand for all."""
    shape = call.shape()
    keeps_all = call.node.name.endswith(".dims") and call.node.arguments.get("dim") == ()
    dims = () if keeps_all else call.dims() or range(len(shape))
    return reduced_shape(shape, dims, bool(call.number("keepdim", 0))), tuple(
        shape[d] for d in dims
    )


def _reduce(call: Call) -> Made:
    return call.fresh(_reduced(call)[0])


def _sums(call: Call, fewest: Expr, most: Expr) -> Contents:
    """A sum grows with its dim, so it is no longer the caller's alone."""
    source = call.first.known
    ends = sums_of(call.site, source, fewest, most) if call.element == "i64" else None
    return Bounded(source.source | Provenance.OTHER, ends)


def _sum(call: Call) -> Made:
    shape, sizes = _reduced(call)
    return call.fresh(shape, _sums(call, product(sizes), product(sizes)))


def _extreme(call: Call) -> Results:
    site, source, (shape, sizes) = call.site, call.first, _reduced(call)
    call.require_filled(*sizes)
    contents, name = tensors.some_of(source.known), call.node.operator.removeprefix("aten.")
    if not shape and integer_type(source.element) and name.lstrip("a") in ("min", "max"):
        if (ends := extremes_of(site, source.known)) is not None and ends.is_reached:
            contents = table([ends.least if name.endswith("min") else ends.greatest])
    values, places = call.fresh(shape, contents), call.positions(shape, product(sizes))
    return [places] if name.startswith("arg") else [values, values if name == "aminmax" else places]


def _norm(call: Call) -> Made:
    """An infinite or a negative order has no value for no elements."""
    shape, sizes = _reduced(call)
    order = call.raw("ord" if call.has("ord") else "p", int | float, 2)
    if not 0 <= order < float("inf"):
        call.require_filled(*sizes)
    return call.fresh(shape)


def _length(call: Call, default: int | None = None) -> Expr:
    return (call.shape() or (ONE,))[call.dim() if default is None else call.dim(default=default)]


def _running(call: Call) -> Results:
    shape, length = call.shape(), _length(call)
    if call.node.operator.startswith("aten.cumsum"):
        return call.fresh(shape, _sums(call, ONE, length))
    return [call.fresh(shape, Bounded()), call.positions(shape, length)]


def _softmax(call: Call) -> Made:
    call.dim()
    return call.fresh(call.shape())


def _sort(call: Call) -> Results:
    source, places = call.first, call.positions(call.shape(), _length(call, -1))
    values = Made(source.shape, tensors.some_of(source.known, is_onto=True))
    return [places] if call.node.operator == "aten.argsort" else [values, places]


def _top(call: Call) -> Results:
    shape = picked_shape(call.shape(least=1), call.dim(default=-1), call.integer("k"), call.site)
    return [
        call.fresh(shape, tensors.some_of(call.first.known)),
        call.positions(shape, _length(call, -1)),
    ]


def _sample(call: Call) -> Made:
    shape, count = call.shape("", 1, 2), call.integer("num_samples")
    call.require_filled(count, shape[-1])
    if not call.number("replacement", 0):
        picked_shape(shape, len(shape) - 1, count, call.site)
    return call.positions(with_size(shape, len(shape) - 1, count), shape[-1])


RULES = tabled(
    {
        "mean nanmean nansum prod any all var std var_mean std_mean logsumexp": _reduce,
        "sum": _sum,
        "max min amax amin aminmax argmax argmin median.dim": _extreme,
        "linalg_vector_norm norm": _norm,
        "cumsum cumprod logcumsumexp cummax cummin": _running,
        "softmax log_softmax _softmax _log_softmax _safe_softmax": _softmax,
        "sort argsort": _sort,
        "topk": _top,
        "multinomial": _sample,
    }
)
