"""`shape`: shapes and sizes as values. One that would be an error value is a need that fails."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from affine import FALSE, TRUE, Condition, Expr, all_of, as_expr, eq, maximum, minimum
from inference._frontends.mlir.decoding import Entry, needing_nothing, pure
from inference._frontends.mlir.shape_tensors import (
    common_shape,
    listed,
    listing,
    shapes_of,
    size_at,
    sizes_in,
)
from inference._interpreter.site import Rule, Site
from inference._ir.effects import (
    ASSERTS,
    PASSES_ON,
)
from inference._ir.operations import Value
from inference._rules.broadcast import are_broadcastable, broadcast_shape
from inference._rules.needs import check_count
from inference._types.types import Shape, product
from inference._values import integers, scalars
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped


def _held(site: Site, values: Sequence[Value] | None = None) -> list[Shape]:
    return [sizes_in(site, value) for value in (site.operands if values is None else values)]


def _is_size(site: Site) -> bool:
    return site.operands[0].type.text in ("index", "!shape.size")


def _on_sizes(function: integers.Binary) -> Rule:
    return lambda site: function(site, *site.numbers(site.operands))


def _divide(site: Site) -> Known:
    size, divisor = site.numbers(site.operands)
    scalars.require_divisor(site, divisor)
    return integers.floor_quotient(site, size, divisor)


def _extreme(pick: Callable[[Expr, Expr], Expr]) -> Rule:
    def rule(site: Site) -> Known:
        if _is_size(site):
            return site.simplify(pick(*site.numbers(site.operands)))
        first, second = _held(site)
        check_count(site.op, "sizes", len(second), len(first), "sizes of the other shape")
        return listing([site.simplify(size) for size in map(pick, first, second)])

    return rule


def _meet(site: Site) -> Known:
    if _is_size(site):
        return common_shape(site, [(size,) for size in site.numbers(site.operands)])[0]
    return listing(common_shape(site, _held(site)))


def _are_equal(site: Site) -> Condition:
    first, *others = _held(site) or [()]
    if any(len(shape) != len(first) for shape in others):
        return FALSE
    return all_of(eq(a, b) for shape in others for a, b in zip(first, shape, strict=True))


def _are_broadcastable(site: Site) -> Condition:
    return are_broadcastable(_held(site))


def _constraint(test: Callable[[Site], Condition], why: str) -> Entry:
    def rule(site: Site) -> Known:
        site.require(test(site), "{}", site.attribute("msg") or why)
        return TRUE

    return Entry(rule, "msg", ASSERTS)


def _witnesses(site: Site) -> Condition:
    """One without a formula has been listed as not followed."""
    return all_of(each for each in site.known(site.operands) if isinstance(each, Condition))


def _assuming(site: Site) -> list[Known]:
    site.require(_witnesses(site), "its witness must pass")
    return site.run_region(site.operation.regions[0])


def _split(site: Site) -> list[Known]:
    (shape,), at = _held(site, site.operands[:1]), site.number(site.operands[1]).constant
    if at is None:
        raise NoFormulaError("the place of its split is no constant")
    why = "the rank is {}, so it cannot split at {}"
    site.require(TRUE if abs(at) <= len(shape) else FALSE, why, len(shape), at)
    return [listing(shape[:at]), listing(shape[at:])]


def _same(site: Site) -> Known:
    (known,) = site.known(site.operands)
    return listing(sizes_in(site, site.operands[0])) if isinstance(known, Shaped) else known


RULES = {
    "shape.shape_of": pure(lambda site: listing(*shapes_of(site))),
    "shape.const_shape": pure(lambda site: listing(listed(site, "shape")), "shape"),
    "shape.const_size": pure(lambda site: as_expr(site.attribute("value")), "value"),
    "shape.from_extents": pure(lambda site: listing(site.numbers(site.operands))),
    "shape.from_extent_tensor to_extent_tensor value_as_shape index_to_size size_to_index": pure(
        _same
    ),
    "shape.dim": pure(lambda site: size_at(site, site.type(site.operands[0]).shape)),
    "shape.get_extent": pure(lambda site: size_at(site, sizes_in(site, site.operands[0]))),
    "shape.rank": pure(lambda site: as_expr(len(*_held(site)))),
    "shape.num_elements": pure(lambda site: product(*_held(site))),
    "shape.add": pure(_on_sizes(integers.add)),
    "shape.mul": pure(_on_sizes(integers.multiply)),
    "shape.div": pure(_divide),
    "shape.max": pure(_extreme(maximum)),
    "shape.min": pure(_extreme(minimum)),
    "shape.broadcast": pure(
        lambda site: listing(broadcast_shape(_held(site) or [()], site)), "error"
    ),
    "shape.concat": pure(lambda site: listing([e for shape in _held(site) for e in shape])),
    "shape.split_at": pure(_split),
    "shape.meet any": pure(_meet, "error"),
    "shape.shape_eq": pure(_are_equal),
    "shape.is_broadcastable": pure(_are_broadcastable),
    "shape.cstr_eq": _constraint(_are_equal, "the shapes must be equal"),
    "shape.cstr_broadcastable": _constraint(
        _are_broadcastable, "the sizes of each dim must be equal unless one is 1"
    ),
    "shape.cstr_require": _constraint(lambda site: site.flag(site.operands[0]), "it requires so"),
    "shape.const_witness": pure(
        lambda site: TRUE if site.attribute("passing") else FALSE, "passing"
    ),
    "shape.assuming_all": pure(_witnesses),
    "shape.assuming": Entry(_assuming, "", PASSES_ON),
    "shape.assuming_yield": needing_nothing(),
}
