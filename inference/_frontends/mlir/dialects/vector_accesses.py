"""Accesses by vectors. Under a mask, each lane that is on is an access of its own."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from affine import AffineMap, Condition, Expr, all_of, maximum, minimum
from inference._frontends.mlir.decoding import ACCESS_HINTS, Entry, applied, native, segments
from inference._frontends.mlir.lanes import as_tensor, lanes_of, vscale_in
from inference._interpreter.site import Rule, Site
from inference._ir.effects import PASSES_ON, Effects, Gives
from inference._ir.operations import Value
from inference._rules.bounds import Claim, transfer_claims
from inference._rules.reshape import delinearized
from inference._types.formulas import ONE, ZERO, in_box
from inference._types.types import MemRefType, Shape, dot, product, row_major
from inference._values.contents import Contents
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped
from inference._values.tensors import element_at

_TRANSFER = "permutation_map in_bounds"


def _load_or_store(site: Site) -> None:
    vector, container, *operands = [*site.results, *site.operands]
    indexing = site.attribute("map")
    indices = site.numbers(operands) if indexing is None else applied(site, indexing, operands)
    lanes, source = lanes_of(site, vector), site.type(container)
    if source.element.startswith("vector"):
        lanes = ()
    if len(lanes) > len(source.shape):
        raise NoFormulaError("its vector has more dims than its memref")
    site.access(container, indices, lanes)


def _masks(site: Site, own: Sequence[Value]) -> list[Shaped]:
    """Its own masks, and that of a `vector.mask` around it."""
    around = native(site).parent
    outer = around.operands[:1] if around and around.name == "vector.mask" else []
    return [as_tensor(site, mask) for mask in (*own, *outer)]


def _is_on(site: Site, mask: Shaped, lane: Shape) -> Condition:
    """A mask of a vector without dims may have one lane."""
    index = lane or (ZERO,) * len(mask.type.shape)
    flag = element_at(site, mask, index) if len(index) == len(mask.type.shape) else None
    return flag if isinstance(flag, Condition) else site.fresh() >= 1


def _each_lane(
    site: Site, lanes: Shape, masks: Sequence[Shaped], access: Callable[[Site, Shape], None]
) -> None:
    def at_lane(inner: Site, lane: Shape) -> None:
        def run(there: Site) -> list[Known]:
            access(there, lane)
            return []

        inner.branch([(all_of(_is_on(inner, mask, lane) for mask in masks), run)])

    site.each_index(lanes, at_lane)


def _along_dims(
    site: Site,
    container: Value,
    indices: Shape,
    reach: dict[int, Expr],
    padded: Collection[int],
    masks: Sequence[Shaped],
) -> None:
    """The vector moves `reach` elements along some dims. A mask has those dims, in their order."""
    shape, dims = site.type(container).shape, sorted(reach)

    def access(there: Site, start: Shape, counts: dict[int, Expr]) -> None:
        claims = list(transfer_claims(shape, start, counts, padded))
        extents = [counts.get(dim, ONE) for dim in range(len(shape))]
        for dim in padded:
            extents[dim] = minimum(extents[dim], shape[dim] - start[dim])
        there.access(container, start, extents, claims=claims)

    def at_lane(there: Site, lane: Shape) -> None:
        moved = dict(zip(dims, lane, strict=True))
        access(there, tuple(at + moved.get(dim, ZERO) for dim, at in enumerate(indices)), {})

    if masks:
        _each_lane(site, tuple(reach[dim] for dim in dims), masks, at_lane)
    else:
        access(site, indices, reach)


def _is_prefix(site: Site, mask: Shaped) -> bool:
    """Whether the lanes that are on come first."""

    def follows(inner: Site, lane: Shape) -> bool:
        return inner.holds(_is_on(inner, mask, lane) | ~_is_on(inner, mask, (lane[0] + 1,)))

    return len(mask.type.shape) == 1 and site.each_index((mask.type.shape[0] - 1,), follows)


def _masked_load_or_store(site: Site) -> None:
    container, *operands, mask, vector = site.operands
    indices, lanes = site.numbers(operands), lanes_of(site, vector)
    first, masks = len(indices) - len(lanes), _masks(site, [mask])
    if first < 0 or site.type(container).element.startswith("vector"):
        raise NoFormulaError("its vector does not run along its memref's last dims")
    # These two pack the lanes that are on together, which moves none if those come first.
    if "masked" not in site.op and not all(_is_prefix(site, each) for each in masks):
        masks = [Shaped(masks[0].type)]
    _along_dims(site, container, indices, dict(enumerate(lanes, first)), (), masks)


def _transfer(site: Site) -> Known:
    writes = site.op == "vector.transfer_write"
    vector, container, *operands = site.operands if writes else [*site.results, *site.operands]
    try:
        source, permutation = site.type(container), site.attribute("permutation_map")
        lanes = _moving_lanes(site, vector, source.element, permutation)
        promises = site.attribute("in_bounds") or [False] * len(lanes)
        moving = list(zip(permutation.dim_positions, lanes, promises, strict=True))
        reach = {dim: count for dim, count, _ in moving if dim is not None}
        padded = [dim for dim, _, is_promised in moving if dim is not None and not is_promised]
        indices = site.numbers(operands[: len(source.shape)])
        _along_dims(site, container, indices, reach, padded, _masks(site, segments(site)[-1]))
    except NoFormulaError as obstacle:
        site.access_somewhere(container)
        site.not_followed(str(obstacle))
    return Shaped(site.type(container)) if writes else None


def _moving_lanes(site: Site, vector: Value, element: str, permutation: AffineMap) -> Shape:
    """Where the elements are vectors themselves, the last dims are theirs."""
    rank = len(permutation.results)
    own = "vector<" + vector.type.text.removeprefix("vector<").split("x", rank)[-1]
    if element.startswith("vector") and own != element:
        raise NoFormulaError("its vector does not end in the elements of its source")
    return lanes_of(site, vector)[:rank]


def _gather_or_scatter(site: Site) -> Known:
    """Each lane moves from one element by its own offset, which may run on into later rows."""
    container, *operands, offsets, mask, _ = site.operands
    source, start, moves = site.type(container), site.numbers(operands), as_tensor(site, offsets)
    if not start or source.element.startswith("vector"):
        raise NoFormulaError("its offsets do not count the elements of a dim")
    shape, is_dense = source.shape, not isinstance(source, MemRefType) or source.is_identity

    def at_lane(there: Site, lane: Shape) -> None:
        offset = element_at(there, moves, lane)
        offset = offset if isinstance(offset, Expr) else there.fresh()
        index = (*start[:-1], start[-1] + offset)
        is_in_row = there.holds(all_of(in_box(index[-1:], shape[-1:])))
        if is_in_row or (len(shape) == 1 and is_dense):
            there.access(container, index)
        elif is_dense:
            flat, count = dot(index, row_major(shape)), product(shape)
            why = "element {} must lie within the {} elements"
            subscripts = delinearized(flat, tuple(maximum(size, 1) for size in shape))
            claim = Claim((flat >= 0) & (flat < count), why, (flat, count))
            there.access(container, subscripts, claims=[claim])
        else:
            there.access_somewhere(container)
            there.not_followed("its offsets may leave the row of a memref that has gaps")

    _each_lane(site, moves.type.shape, _masks(site, [mask]), at_lane)
    return Shaped(source) if site.op == "vector.scatter" else None


def _masked(site: Site) -> list[Known]:
    """The lanes that are off hold something else, so a vector that it passes on is not known."""
    results = site.run_region(site.operation.regions[0])
    return [None if isinstance(each, Contents) else each for each in results]


def _reading(rule: Rule, attributes: str) -> Entry:
    return Entry(rule, attributes, Effects(reads=0), vscale_in)


def _writing(rule: Rule, attributes: str, at: int) -> Entry:
    return Entry(rule, attributes, Effects(writes=at), vscale_in)


RULES = {
    "affine.vector_load": _reading(_load_or_store, f"map {ACCESS_HINTS}"),
    "affine.vector_store": _writing(_load_or_store, f"map {ACCESS_HINTS}", 1),
    "vector.load": _reading(_load_or_store, ACCESS_HINTS),
    "vector.store": _writing(_load_or_store, ACCESS_HINTS, 1),
    "vector.maskedload": _reading(_masked_load_or_store, "alignment"),
    "vector.maskedstore": _writing(_masked_load_or_store, "alignment", 0),
    "vector.expandload": _reading(_masked_load_or_store, "alignment"),
    "vector.compressstore": _writing(_masked_load_or_store, "alignment", 0),
    "vector.gather": _reading(_gather_or_scatter, "alignment"),
    "vector.scatter": _writing(_gather_or_scatter, "alignment", 0),
    "vector.transfer_read": _reading(_transfer, _TRANSFER),
    "vector.transfer_write": _writing(_transfer, _TRANSFER, 1),
    "vector.mask": Entry(_masked, "", PASSES_ON),
    "vector.type_cast": Entry(lambda _: None, "", Effects(gives=Gives.RETYPED)),
}
