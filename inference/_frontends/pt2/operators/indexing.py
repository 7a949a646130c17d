"""Gathers, scatters, and the operators whose sizes the contents of a mask decide."""

from __future__ import annotations

from affine import Expr, all_of, as_expr, minimum
from inference._frontends.pt2 import layouts
from inference._frontends.pt2.decoding import Call, Made, Results, tabled
from inference._frontends.pt2.reading.records import Edge
from inference._rules.axes import reduced_shape
from inference._rules.broadcast import broadcast_shape, require_stretches
from inference._rules.gathers import taken_shape
from inference._rules.needs import any_empty, check_count
from inference._rules.shapes import require_same_shape, with_size
from inference._types.formulas import ONE, ZERO
from inference._types.types import Shape, product
from inference._values import scalars, tensors
from inference._values.contents import Bounded, Extremes, Formula, Provenance
from inference._values.evaluator import Evaluator, NoFormulaError


def _updated(call: Call) -> Made:
    """The first operand, with some of its elements replaced."""
    target = call.first
    return Made(target.shape, None, target.layout if call.node.is_in_place else None)


def _count(call: Call, mask: Edge) -> Expr:
    """How many elements are set. Each use of one mask gets the same variable."""
    site, flags = call.site, call.as_tensor(mask)
    found: Expr | None = None if mask in call.node.stale else site.noted(("count", mask))
    if found is None:
        found = scalars.counted(site, flags.known.elements, flags.element)
    if found is None:
        found = site.bounded(ZERO, site.simplify(product(flags.shape)))
    if mask not in call.node.stale:
        site.note(("count", mask), found)
    return found


def _nonzero(call: Call) -> Results:
    shape, count = call.shape(), _count(call, call.raw(next(iter(call.node.arguments)), Edge))
    if call.node.operator != "aten.nonzero":
        return [
            call.positions((count,), size)._replace(layout=layouts.unknown(1))
            for size in shape or (ONE,)
        ]
    result = count, as_expr(len(shape))

    def element(site: Evaluator, index: Shape) -> Expr | None:
        dim = index[1].constant
        return None if dim is None else site.some_element((ZERO, shape[dim] - 1), False)

    return Made(result, Formula(element, Provenance.OTHER), layouts.unknown(2))


def _masked_select(call: Call) -> Made:
    site, mask = call.site, call.shape("mask")
    shape = broadcast_shape([call.shape(), mask], site)
    count = (
        _count(call, call.raw("mask", Edge))
        if shape == mask
        else site.bounded(ZERO, product(shape))
    )
    return call.fresh((count,), tensors.some_of(call.first.known))


def _unique(call: Call) -> Results:
    site, shape = call.site, call.shape()
    dim = call.dim() if call.has("dim") else None
    size = product(shape) if dim is None else shape[dim]
    if dim is not None:
        call.require_filled(*reduced_shape(shape, [dim]))
    count = site.bounded(site.simplify(minimum(size, 1)), size)
    values = (count,) if dim is None else with_size(shape, dim, count)
    # Whether a result that was not asked for is empty depends on the kernel.
    inverse = (
        (shape if dim is None else (size,))
        if call.number("return_inverse", 0)
        else (site.fresh(True),)
    )
    counts = count if call.number("return_counts", 0) else site.fresh(True)
    made = Made(values, tensors.some_of(call.first.known, is_onto=True))
    return [
        made,
        call.positions(inverse, count),
        Made((counts,), Bounded(Provenance.OTHER, Extremes(ONE, size))),
    ]


def _indexed(call: Call) -> Shape:
    """The shape that a list of index tensors picks, as in NumPy."""
    site, shape, dim = call.site, call.shape(), 0
    lists, used, pending = list[Shape](), list[int](), []
    for given in call.raw("indices", tuple):
        index = None if given is None else call.as_tensor(given)
        width = len(index.shape) if index and index.element in ("i1", "ui8") else 1
        if dim + width > len(shape):
            raise call.invalid(f"it has too many indices for the rank {len(shape)}")
        if index is not None:
            if index.element not in ("i1", "ui8"):
                lists.append(index.shape)
                pending.append((index, shape[dim]))
            elif width:
                require_same_shape(shape[dim : dim + width], index.shape, site)
                lists.append((_count(call, given),))
            else:
                raise NoFormulaError("a mask without dims is not followed")
            used += range(dim, dim + width)
        dim += width
    picked, rest = broadcast_shape(lists or [()], site), reduced_shape(shape, used)
    start = used[0] if used and used[-1] - used[0] == len(used) - 1 else 0
    for index, size in pending:
        site.require(
            any_empty(picked) | (size >= 1), "the size {} must not be 0, as it is indexed", size
        )
        call.indexes(index, size, from_back=True, unless=any_empty((*picked, *rest)))
    return (*rest[:start], *picked, *rest[start:])


def _index_put(call: Call) -> Made:
    picked, values = _indexed(call), call.shape("values")
    require_stretches(values, picked, call.site)
    return _updated(call)


def _index_select(call: Call) -> Made:
    shape, dim, index = call.shape(least=1), call.dim(), call.tensor("index")
    result = with_size(shape, dim, product(call.shape("index", 0, 1)))
    call.indexes(index, shape[dim])
    return call.fresh(result, tensors.some_of(call.first.known))


def _index_update(call: Call) -> Made:
    picked = _index_select(call).shape
    if call.has("source"):
        require_same_shape(picked, call.shape("source"), call.site)
    return _updated(call)


def _embedding(call: Call) -> Made:
    table, indices = call.shape("weight", 2), call.tensor("indices")
    call.indexes(indices, table[0])
    return call.fresh(taken_shape(table, indices.shape, 0), tensors.some_of(call.first.known))


def _embedding_gradient(call: Call) -> Made:
    *places, width = call.shape(least=1)
    call.prefers_filled(width)
    call.expect("indices", *places)
    call.indexes(call.tensor("indices"), call.integer("num_weights"))
    return call.fresh((call.integer("num_weights"), width))


def _bags(call: Call) -> Results:
    site, (rows, width), (count,) = call.site, call.shape("weight", 2), call.shape("indices", 1)
    (starts,), has_last = call.shape("offsets", 1), call.number("include_last_offset", 0)
    call.prefers_filled(starts)
    call.indexes(call.tensor("indices"), rows)
    call.indexes(call.tensor("offsets"), count + 1)
    call.expect("per_sample_weights", count)
    call.require_filled(*[starts] * has_last)
    # The others serve only the backward pass, and their sizes depend on the kernel.
    others = [
        (site.fresh(True),) * len(e.type.stated.shape)
        for e in call.node.results[1:]
        if e.type.stated
    ]
    return [call.fresh((starts - has_last, width)), *others]


def _along(call: Call, *sources: str) -> Shape:
    """Nothing is checked of an empty index."""
    site, dim, index = call.site, call.dim(), call.tensor("index")
    shape, sizes = call.shape() or (ONE,), index.shape or (ONE,)
    check_count(site.op, "dims of the index", len(sizes), len(shape), "dims of the source")
    for whole in (
        with_size(shape, dim, sizes[dim]),
        *(call.shape(name) for name in sources if call.has(name)),
    ):
        fits = all_of(a <= b for a, b in zip(sizes, whole, strict=False))
        site.require(
            any_empty(sizes) | fits,
            "the index's shape {} must fit within {}",
            list(sizes),
            list(whole),
        )
    call.indexes(index, shape[dim])
    return index.shape


def _scatter(call: Call) -> Made:
    _along(call, "src")
    return _updated(call)


def _take_along(call: Call) -> Made:
    shape, index, dim = call.shape(least=1), call.tensor("indices"), call.dim()
    check_count(
        call.site.op, "dims of the index", len(index.shape), len(shape), "dims of the source"
    )
    result = broadcast_shape([with_size(shape, dim, ONE), index.shape], call.site)
    call.indexes(index, shape[dim], from_back=True, unless=any_empty(result))
    return call.fresh(result, tensors.some_of(call.first.known))


def _scatter_part(call: Call) -> Made:
    shape, dim = call.shape(least=1), call.dim(default=0)
    if call.has("index"):
        call.place(shape[dim])
        call.expect("src", *reduced_shape(shape, [dim]))
    else:
        call.expect("src", *with_size(shape, dim, call.run(shape[dim]).length))
    return _updated(call)


def _masked_scatter(call: Call) -> Made:
    site, mask = call.site, call.shape("mask")
    shape = broadcast_shape([call.shape(), mask], site)
    if not site.holds(product(call.shape("source")) >= product(shape)):
        call.trusts(
            call.tensor("mask"), "that a mask has no more flags set than its source has elements"
        )
    return call.fresh(shape)


def _one_hot(call: Call) -> Made:
    source, classes = call.first, call.integer("num_classes", -1)
    if classes == -1:
        call.require_filled(*source.shape)
        classes = call.site.bounded(ONE)
    else:
        call.require_filled(classes)
        call.indexes(source, classes)
    return call.fresh((*source.shape, classes), Bounded(source.known.source, Extremes(ZERO, ONE)))


def _buckets(call: Call) -> Made:
    shape = call.shape("self")
    *batch, size = call.shape(
        "boundaries" if call.has("boundaries") else "sorted_sequence", least=1
    )
    if batch:
        require_same_shape(tuple(batch), shape[:-1], call.site)
    return call.positions(shape, size + 1)


RULES = tabled(
    {
        "nonzero nonzero_numpy where.default": _nonzero,
        "masked_select": _masked_select,
        "_unique _unique2 unique_dim unique_consecutive": _unique,
        "index.Tensor": lambda call: Made(_indexed(call), tensors.some_of(call.first.known)),
        "index_put": _index_put,
        "index_select": _index_select,
        "index_add index_copy index_fill": _index_update,
        "embedding": _embedding,
        "embedding_dense_backward": _embedding_gradient,
        "_embedding_bag _embedding_bag_forward_only embedding_bag": _bags,
        "gather": lambda call: call.fresh(_along(call), tensors.some_of(call.first.known)),
        "scatter scatter_add scatter_reduce": _scatter,
        "take_along_dim": _take_along,
        "select_scatter slice_scatter": _scatter_part,
        "masked_scatter": _masked_scatter,
        "one_hot": _one_hot,
        "bucketize searchsorted": _buckets,
    }
)
