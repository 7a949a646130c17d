"""Operations that make or move the lanes of vectors. Those of integers and flags are followed."""

from __future__ import annotations

from collections.abc import Callable

from affine import Expr, all_of, as_expr
from inference._frontends.mlir.decoding import Entry, mixed, needing_nothing, pure
from inference._frontends.mlir.lanes import as_tensor, lane_type, lanes_of, scales_of, vscale_in
from inference._interpreter.site import Rule, Site
from inference._ir.effects import OUTSIDE
from inference._types.formulas import ONE, ZERO, in_box
from inference._types.text import element_bits
from inference._types.types import Shape, as_shape
from inference._values import integers, tensors
from inference._values.contents import Contents, Formula, Provenance, source_of, table
from inference._values.known import Known, only_element


def _of_integers(rule: Callable[[Site, Shape], Contents | None], attributes: str = "") -> Entry:
    """`rule` also gets the lanes of its result."""

    def run(site: Site) -> Known:
        result = site.results[0]
        return rule(site, lanes_of(site, result)) if result.type.holds_integers else None

    return _entry(run, attributes)


def _step(site: Site, _: Shape) -> Contents:
    bits = element_bits(lane_type(site.results[0])) or 64
    return Formula(lambda there, lane: integers.wrapped(there, lane[0], bits), Provenance.OTHER)


def _below(bounds: Shape) -> Contents:
    """A mask that is on where each index is below its bound. One without dims has one bound."""
    return Formula(
        lambda _, lane: all_of(at < end for at, end in zip(lane or (ZERO,), bounds, strict=True)),
        Provenance.OTHER,
    )


def _constant_mask(site: Site, _: Shape) -> Contents:
    sizes, scales = site.attribute("mask_dim_sizes"), scales_of(site, site.results[0]) or (ONE,)
    return _below(tuple(as_expr(size) * scale for size, scale in zip(sizes, scales, strict=True)))


def _broadcast(site: Site, lanes: Shape) -> Contents | None:
    (source,) = site.operands
    if source.type.is_vector:
        return tensors.stretched(site, as_tensor(site, source), lanes)
    value = only_element(*site.known([source]))
    return Formula(lambda *_: value, source_of(value))


def _transpose(site: Site, _: Shape) -> Contents | None:
    return tensors.transposed(
        site, as_tensor(site, site.operands[0]), site.attribute("permutation")
    )


def _shape_cast(site: Site, lanes: Shape) -> Contents | None:
    return tensors.reshaped(site, as_tensor(site, site.operands[0]), lanes)


def _strided_slice(site: Site, lanes: Shape) -> Contents | None:
    offsets = as_shape(site.attribute("offsets"))
    start = (*offsets, *[ZERO] * (len(lanes) - len(offsets)))
    return tensors.sliced(
        site, as_tensor(site, site.operands[0]), start, lanes, (ONE,) * len(lanes)
    )


def _extract(site: Site) -> Known:
    """A position outside the vector gives an undefined value, of which nothing may be said."""
    result, vector = site.results[0], site.operands[0]
    if not vector.type.holds_integers:
        return None
    source, position = as_tensor(site, vector), mixed(site, "static_position", site.operands[1:])
    if not site.holds(all_of(in_box(position, source.type.shape[: len(position)]))):
        return None
    if not result.type.is_vector:
        return tensors.element_at(site, source, position)
    lanes = lanes_of(site, result)
    if len(position) + len(lanes) != len(source.type.shape):
        return None
    return tensors.reindexed(site, source, lanes, lambda lane: (*position, *lane))


def _part(site: Site) -> None:
    """The position of a scalable part is scaled too. The verifier cannot know if it fits."""
    part, whole = (*site.results, *site.operands)[-2:]
    (count,), (room,) = lanes_of(site, part), lanes_of(site, whole)
    end: Expr = site.attribute("pos") * scales_of(site, part)[0] + count
    site.require(end <= room, "its part must end within the {} lanes, but ends at {}", room, end)


def _entry(rule: Rule, attributes: str = "") -> Entry:
    return pure(rule, attributes, vscale_in)


_ON_LANES = """fastmath inclusive indexing_maps iterator_types kind mask offsets reduction_dim
    reduction_dims static_position strides"""
RULES = {
    "vector.vscale": _entry(lambda site: site.parameter("vscale")),
    "vector.step": _of_integers(_step),
    "vector.create_mask": pure(lambda site: _below(site.numbers(site.operands))),
    "vector.constant_mask": _of_integers(_constant_mask, "mask_dim_sizes"),
    "vector.broadcast splat": _of_integers(_broadcast),
    "vector.from_elements": _of_integers(
        lambda site, _: table(map(only_element, site.known(site.operands)))
    ),
    "vector.transpose": _of_integers(_transpose, "permutation"),
    "vector.shape_cast": _of_integers(_shape_cast),
    "vector.extract_strided_slice": _of_integers(_strided_slice, "offsets sizes strides"),
    "vector.extract": _entry(_extract, "static_position"),
    "vector.scalable.extract insert": _entry(_part, "pos"),
    "vector.print": needing_nothing("punctuation stringLiteral", OUTSIDE),
    """vector.bitcast contract deinterleave fma insert insert_strided_slice interleave
    multi_reduction outerproduct reduction scan shuffle to_elements""": needing_nothing(_ON_LANES),
}
