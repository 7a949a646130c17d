"""Operators that show the same memory under other subscripts."""

from __future__ import annotations

from collections.abc import Sequence

from affine import FALSE, Expr, ceildiv, eq, maximum, minimum
from inference._frontends.pt2 import layouts
from inference._frontends.pt2.decoding import Call, Made, Results, Tensor, tabled
from inference._frontends.pt2.layouts import Layout
from inference._rules.axes import axes_of, reduced_shape
from inference._rules.broadcast import broadcast_shape, require_stretches
from inference._rules.needs import any_empty, permutation_of
from inference._rules.reshape import reshaped_shape
from inference._rules.shapes import require_sizes, with_size
from inference._rules.slices import Run, clamped_slice, equal_part, require_parts
from inference._rules.strides import broadcast_strides
from inference._types.formulas import ONE, ZERO
from inference._types.text import element_bits
from inference._types.types import Shape, dot, product
from inference._values import tensors
from inference._values.contents import Bounded
from inference._values.evaluator import NoFormulaError


def _itself(call: Call) -> Made:
    source = call.first
    return Made(source.shape, source.known.contents, source.layout)


def _contiguous(call: Call) -> Made:
    made = _itself(call)
    return made._replace(layout=call.formatted(made.shape, ()))


def _wanted(call: Call, sizes: Shape) -> list[Expr | None]:
    why = "the new size {} is taken not to be -1, which would have it inferred"
    for size in sizes:
        if size.constant is None and not call.site.assume_limit(size.ne(-1), why, size):
            if not call.site.holds(eq(size, -1)):
                raise NoFormulaError(f"the new size {size} may be -1")
    return [None if call.site.simplify(size) == -1 else size for size in sizes]


def _rearranged(call: Call, shape: Shape) -> Made:
    site, source = call.site, call.first
    found = layouts.viewed(source.shape, source.layout, shape, site)
    if call.node.operator.removesuffix("_as") in ("aten.view", "aten._unsafe_view"):
        doubt, shown = source.layout.doubt, (list(source.shape), list(shape))
        why = "the strides of {} must allow a view as {}; reshape would copy where they do not"
        site.require(doubt | found.needs, why, *shown)
        why = "the strides of {} are not known at all sizes, and must allow a view as {}"
        site.require(~doubt | found.surely, why, *shown, exact=False)
    return Made(shape, tensors.reshaped(site, source.known, shape), found.layout)


def _reshape(call: Call) -> Made:
    name = next((each for each in ("size", "shape") if each in call.node.arguments), "")
    sizes = call.integers(name) if name else call.shape("other")
    return _rearranged(call, reshaped_shape(call.shape(), _wanted(call, sizes), call.site))


def _flatten(call: Call) -> Made:
    shape, start, end = call.shape() or (ONE,), call.dim("start_dim", 0), call.dim("end_dim", -1)
    if start > end:
        raise call.invalid("its first dim comes after its last")
    return _rearranged(call, (*shape[:start], product(shape[start : end + 1]), *shape[end + 1 :]))


def _unflatten(call: Call) -> Made:
    shape, dim = call.shape(least=1), call.dim()
    parts = reshaped_shape((shape[dim],), _wanted(call, call.integers("sizes")), call.site)
    return _rearranged(call, (*shape[:dim], *parts, *shape[dim + 1 :]))


def _with_dims(call: Call, sources: Sequence[int | None]) -> Made:
    """Dims of size 1 come or go."""
    source = call.first
    shape = tuple(ONE if dim is None else source.shape[dim] for dim in sources)
    contents = tensors.reshaped(call.site, source.known, shape)
    return Made(shape, contents, source.layout.with_dims(sources))


def _is_unit(call: Call, size: Expr) -> bool:
    if call.site.holds(eq(size, 1)):
        return True
    why = "the size {} is taken not to be 1, as its dim would then be dropped"
    if not call.site.assume_limit(size.ne(1), why, size):
        raise NoFormulaError(f"its rank depends on whether {size} is 1")
    return False


def _squeeze(call: Call) -> Made:
    shape = call.shape()
    dims = call.dims() if "dim" in call.node.arguments else range(len(shape))
    dropped = [dim for dim in dims if _is_unit(call, shape[dim])]
    return _with_dims(call, [dim for dim in range(len(shape)) if dim not in dropped])


def _unsqueeze(call: Call) -> Made:
    dims: list[int | None] = [*range(len(call.shape()))]
    dims.insert(call.dim(rank=len(dims) + 1), None)
    return _with_dims(call, dims)


def _permuted(call: Call, order: Sequence[int]) -> Made:
    source = call.first
    shape = tuple(source.shape[dim] for dim in order)
    contents = tensors.transposed(call.site, source.known, order)
    return Made(shape, contents, source.layout.with_dims(order))


def _permute(call: Call) -> Made:
    return _permuted(
        call, permutation_of(call.site.op, "dims", call.dims("dims"), len(call.shape()))
    )


def _transpose(call: Call) -> Made:
    rank, names = len(call.shape()), list(call.node.arguments)[1:]
    a, b = map(call.dim, names) if len(names) == 2 else (max(rank - 2, 0), rank - 1)
    return _permuted(call, [b if dim == a else a if dim == b else dim for dim in range(rank)])


def _move(call: Call) -> Made:
    moved = dict(zip(call.dims("destination"), call.dims("source"), strict=False))
    rest = (dim for dim in range(len(call.shape())) if dim not in moved.values())
    return _permuted(
        call, [moved[d] if d in moved else next(rest) for d in range(len(call.shape()))]
    )


def _stretched(call: Call, source: Tensor, shape: Shape) -> Made:
    site, own, layout = call.site, source.shape, source.layout
    new = len(shape) - len(own)
    strides = None
    if shape != (ONE,) * new + own:
        places = range(new, len(shape))
        strides = broadcast_strides(own, layout.strides(own), shape, places, site.facts)
    contents = tensors.stretched(site, source.known, shape)
    return Made(shape, contents, layout.with_dims([*[None] * new, *range(len(own))], strides))


def _expand(call: Call) -> Made:
    source = call.first
    given = (
        _wanted(call, call.integers("size"))
        if "size" in call.node.arguments
        else call.shape("other")
    )
    old = [*[-ONE] * (len(given) - len(source.shape)), *source.shape]
    shape = tuple(own if size is None else size for size, own in zip(given, old, strict=False))
    require_sizes(shape, call.site)
    require_stretches(source.shape, shape, call.site)
    return _stretched(call, source, shape)


def _broadcast(call: Call) -> Results:
    sources = call.tensors("tensors")
    shape = broadcast_shape([each.shape for each in sources] or [()], call.site)
    return [_stretched(call, each, shape) for each in sources]


def _mesh(call: Call) -> Results:
    sources = call.tensors("tensors")
    dims = list(range(len(sources)))
    if call.raw("indexing", str, "ij") == "xy":
        dims[:2] = dims[1::-1]
    shape = tuple(product(sources[dim].shape) for dim in dims)
    return [
        Made(
            shape,
            tensors.stretched(call.site, each.known, shape, [dim][: len(each.shape)]),
            layouts.unknown(len(shape)),
        )
        for each, dim in zip(sources, dims, strict=True)
    ]


def _part(call: Call, dim: int, run: Run) -> Made:
    (known, layout), shape = call.first, call.shape(least=1)
    if run == (ZERO, shape[dim], ONE):
        return _itself(call)
    sizes, strides = with_size(shape, dim, run.length), layout.strides(shape)
    offsets, steps = with_size((ZERO,) * len(shape), dim, run.first), (ONE,) * len(shape)
    contents = tensors.sliced(call.site, known, offsets, sizes, with_size(steps, dim, run.step))
    if layout.gapped is None and run.step == 1 and layout.moving(shape)[:1] == [dim]:
        return Made(sizes, contents, layout)
    return Made(
        sizes, contents, layout._replace(gapped=with_size(strides, dim, strides[dim] * run.step))
    )


def _slice(call: Call) -> Made:
    dim = call.dim(default=0)
    return _part(call, dim, call.run(call.shape(least=1)[dim]))


def _narrow(call: Call) -> Made:
    dim, start, length = call.dim(), call.integer("start"), call.integer("length")
    size = call.shape(least=1)[dim]
    first = call.site.choose_number(start < 0, start + size, start)
    fits = (first >= 0) & (length >= 0) & (first + length <= size)
    call.site.require(
        fits, "the {} elements from {} must lie within the size {}", length, start, size
    )
    return _part(call, dim, Run(first, length, ONE))


def _picked(call: Call, dim: int, index: Expr) -> Made:
    (known, layout), shape = call.first, call.shape(least=1)
    rest, kept = reduced_shape(shape, [dim]), [d for d in range(len(shape)) if d != dim]
    contents = tensors.reindexed(call.site, known, rest, lambda at: (*at[:dim], index, *at[dim:]))
    is_dense = layout.gapped is None and dim not in layout.moving(shape)[1:]
    strides = None if is_dense else reduced_shape(layout.strides(shape), [dim])
    return Made(rest, contents, layout.with_dims(kept, strides))


def _select(call: Call) -> Made:
    dim = call.dim()
    return _picked(call, dim, call.place(call.shape(least=1)[dim]))


def _require_pieces(call: Call, count: Expr) -> int:
    """The graph takes a fixed number of pieces, and ignores any more."""
    used = len(call.node.results)
    call.site.require(count >= used, "it must give the {} pieces that the graph takes", used)
    return used


def _unbind(call: Call) -> Results:
    dim = call.dim(default=0)
    count = _require_pieces(call, call.shape(least=1)[dim])
    return [_picked(call, dim, ZERO + at) for at in range(count)]


def _pieces(call: Call, ends: Sequence[Expr]) -> Results:
    dim, simplify = call.dim(default=0), call.site.simplify
    pairs = zip([ZERO, *ends], ends, strict=False)
    return [_part(call, dim, Run(start, simplify(end - start), ONE)) for start, end in pairs]


def _split(call: Call) -> Results:
    site, size = call.site, call.shape(least=1)[call.dim(default=0)]
    name = next(iter(list(call.node.arguments)[1:]), "")
    if isinstance(call.raw(name, object), tuple):
        parts = call.integers(name)
        require_parts(size, parts, site)
        return _pieces(call, [sum(parts[: at + 1], ZERO) for at in range(len(parts))])
    given, used = call.integer(name), len(call.node.results)
    is_chunk = name == "chunks"
    site.require(
        (given >= 1) | (FALSE if is_chunk else eq(size, 0) & eq(given, 0)),
        "`{}` must be positive",
        name,
    )
    part = site.simplify(ceildiv(size, maximum(given, 1))) if is_chunk else given
    has_last = (size > part * (used - 1)) | (eq(size, 0) & ((given if is_chunk else ONE) >= used))
    site.require(has_last, "the size {} must give the {} pieces that the graph takes", size, used)
    return _pieces(call, [*(part * at for at in range(1, used)), minimum(part * used, size)])


def _tensor_split(call: Call) -> Results:
    dim = call.dim(default=0)
    size = call.shape(least=1)[dim]
    if call.has("sections"):
        count = call.integer("sections")
        places = range(1, _require_pieces(call, count) + 1)
        return _pieces(call, [size // count * at + minimum(size % count, at) for at in places])
    cuts = call.integers("indices")
    pairs = zip([ZERO, *cuts], [*cuts, size], strict=True)
    return [_part(call, dim, clamped_slice(size, *pair, ONE, call.site)) for pair in pairs]


def _diagonal(call: Call) -> Made:
    shape, offset = call.shape(least=2), call.integer("offset", 0)
    a, b = dims = axes_of(
        call.site.op, [call.number("dim1", 0), call.number("dim2", 1)], len(shape)
    )
    length = minimum(shape[a] + minimum(offset, 0), shape[b] - maximum(offset, 0))
    result = (*reduced_shape(shape, dims), call.site.simplify(maximum(length, 0)))
    return Made(result, tensors.some_of(call.first.known), layouts.unknown(len(result)))


def _unfold(call: Call) -> Made:
    site, (known, layout), dim = call.site, call.first, call.dim("dimension")
    shape, size, step = call.shape(least=1), call.integer("size"), call.integer("step")
    site.require(step >= 1, "the step {} must be positive", step)
    site.require(
        (size >= 0) & (size <= shape[dim]), "a window of {} must fit the size {}", size, shape[dim]
    )
    result = (*with_size(shape, dim, site.simplify((shape[dim] - size) // step + 1)), size)
    old, at = layout.strides(shape), layout.order.index(dim) + 1
    order = (*layout.order[:at], len(shape), *layout.order[at:])
    strides = (*with_size(old, dim, old[dim] * step), old[dim])
    return Made(result, tensors.some_of(known), Layout(order, strides, layout.doubt))


def _as_strided(call: Call) -> Made:
    """Its storage may be larger than the source, but no more is known of that."""
    site, source, shape = call.site, call.first, call.integers("size")
    strides, offset = call.integers("stride", count=len(shape)), call.integer("storage_offset", 0)
    require_sizes([*shape, *strides, offset], site)
    last = offset + dot([size - 1 for size in shape], strides)
    why = "its last element, {}, must lie within the {} of its source"
    site.require(
        any_empty(shape) | (last < product(source.shape)),
        why,
        last,
        product(source.shape),
        exact=False,
    )
    if source.layout.gapped is not None or source.layout.doubt != FALSE:
        site.not_followed("the size of the storage under its source is not known")
    return Made(shape, Bounded(), layouts.unknown(len(shape)))


def _retyped(call: Call) -> Made:
    """Its last dim is cut into, or joined from, elements of another width."""
    source, name = call.first, call.node.operator
    shape = source.shape
    if name == "aten.view_as_real":
        return Made((*shape, ONE * 2), Bounded(), _with_pair(source))
    old, new = element_bits(source.element) or 0, element_bits(call.element) or 0
    if name != "aten.view_as_complex" and max(old, 8) == max(new, 8):
        return Made(shape, Bounded(), source.layout)
    if (
        source.layout.gapped is not None
        or source.layout.doubt != FALSE
        or source.layout.order[-1:] != (len(shape) - 1,)
    ):
        call.site.not_followed("whether its strides allow it is not known")
    if name == "aten.view_as_complex":
        call.prefers_filled(*shape)
        call.site.require(eq(call.shape(least=1)[-1], 2), "its last size must be 2")
        return _with_dims_of(source, shape[:-1])
    bits = call.shape(least=1)[-1] * max(old, 8)
    return Made(
        (*shape[:-1], equal_part(bits, max(new, 8), call.site)),
        Bounded(),
        source.layout._replace(gapped=None),
    )


def _with_pair(source: Tensor) -> Layout:
    order, gapped, doubt = source.layout
    return Layout((*order, len(order)), gapped and (*(stride * 2 for stride in gapped), ONE), doubt)


def _with_dims_of(source: Tensor, shape: Shape) -> Made:
    return Made(shape, Bounded(), source.layout._replace(gapped=None).with_dims(range(len(shape))))


def _part_of_complex(call: Call) -> Made:
    source = call.first
    if not source.element.startswith("complex"):
        return _itself(call)
    strides = tuple(stride * 2 for stride in source.layout.strides(source.shape))
    return Made(source.shape, None, source.layout._replace(gapped=strides))


_RULES = {
    "alias detach lift_fresh resolve_conj resolve_neg conj _conj requires_grad_": _itself,
    "contiguous": _contiguous,
    "view _unsafe_view view_as reshape reshape_as": _reshape,
    "flatten.using_ints ravel": _flatten,
    "unflatten.int": _unflatten,
    "squeeze": _squeeze,
    "unsqueeze": _unsqueeze,
    "permute": _permute,
    "transpose swapaxes swapdims t mT": _transpose,
    "numpy_T": lambda call: _permuted(call, range(len(call.shape()))[::-1]),
    "movedim moveaxis": _move,
    "expand expand_as broadcast_to": _expand,
    "broadcast_tensors": _broadcast,
    "meshgrid": _mesh,
    "slice.Tensor": _slice,
    "narrow.default": _narrow,
    "select.int": _select,
    "unbind.int": _unbind,
    "split split_with_sizes unsafe_split chunk unsafe_chunk": _split,
    "tensor_split.sections tensor_split.indices": _tensor_split,
    "diagonal": _diagonal,
    "unfold": _unfold,
    "as_strided": _as_strided,
    "view.dtype view_as_real view_as_complex": _retyped,
    "real imag": _part_of_complex,
}
RULES = tabled(_RULES, is_view=True)
