"""Accesses by whole vectors, and the masks that shorten them."""

from __future__ import annotations

from affine import AffineMap, Condition, Expr, minimum
from affine._values.condition import FALSE
from affine._values.expr import ONE, constant
from inference._mlir.dialects.accesses import touch
from inference._mlir.dialects.affine_ops import applied
from inference._mlir.dialects.regions import run_inline
from inference._mlir.reading.records import Value
from inference._mlir.values import Known, Mask, Shaped
from inference._mlir.walk import NoFormulaError, Rule, Site
from inference._rules.needs import any_empty


def _load_or_store(site: Site) -> Known:
    vector, container, *operands = [*site.results, *site.operands]
    indexing = site.attribute("map")
    indices = site.numbers(operands) if indexing is None else applied(site, indexing, operands)
    if vector.type.lanes is None:
        raise NoFormulaError
    of_vectors = site.type(container).element.startswith("vector")
    touch(site, container, indices, () if of_vectors else vector.type.lanes)
    return None


def _transfer_claims(site: Site, masks: list[Value]) -> list[tuple[Condition, str]] | None:
    """A dim that `in_bounds` does not vouch for is padded, and so is never left."""
    vector, container, *operands = site.operands
    if site.op == "vector.transfer_read":
        vector, (container, *operands) = site.results[0], site.operands
    source, lanes = site.type(container), vector.type.lanes
    if lanes is None or source.element.startswith("vector"):
        return None
    permutation: AffineMap = site.attribute("permutation_map")
    promises = site.attribute("in_bounds") or [False] * len(lanes)
    moving = list(zip(permutation.dim_positions, lanes, promises, strict=True))
    reach: dict[int, Expr] = {dim: constant(count) for dim, count, _ in moving if dim is not None}
    is_off = FALSE
    for mask in site.known(masks):
        if not isinstance(mask, Mask) or len(mask.bounds) != len(reach):
            return None
        # A mask's dims are those of the source that the vector moves along, in their order.
        for dim, bound in zip(sorted(reach), mask.bounds, strict=True):
            reach[dim] = minimum(reach[dim], bound)
        is_off |= any_empty(mask.bounds)
    padded = {dim for dim, _, promised in moving if not promised}
    indices = site.numbers(operands[: len(source.shape)])
    return [
        (
            is_off | ((index >= 0) & (index + reach.get(dim, ONE) <= size)),
            f"the lanes from index {index} must lie within the size {size} of dim {dim}",
        )
        for dim, (index, size) in enumerate(zip(indices, source.shape, strict=True))
        if dim not in padded
    ]


def _transfer(site: Site, outer_mask: Value | None = None) -> Known:
    masks = site.segments()[-1] if outer_mask is None else [outer_mask]
    site.access(_transfer_claims(site, masks))
    return Shaped(site.type(site.operands[1])) if site.op == "vector.transfer_write" else None


def _masked(site: Site) -> list[Known] | Known:
    op = site.operation.regions[0][0].ops[0]
    if op.name not in ("vector.transfer_read", "vector.transfer_write"):
        return run_inline(site)
    return _transfer(Site(site.walk, op, site.scope), site.operands[0])


def _constant_mask(site: Site) -> Known:
    return Mask(tuple(map(constant, site.attribute("mask_dim_sizes"))))


RULES: dict[str, Rule] = {
    "affine.vector_load": _load_or_store,
    "affine.vector_store": _load_or_store,
    "vector.load": _load_or_store,
    "vector.store": _load_or_store,
    "vector.transfer_read": _transfer,
    "vector.transfer_write": _transfer,
    "vector.mask": _masked,
    "vector.create_mask": lambda site: Mask(site.numbers(site.operands)),
    "vector.constant_mask": _constant_mask,
}
