"""StableHLO: branches, loops, calls and tuples."""

from __future__ import annotations

from affine import all_of, as_expr, eq
from inference._frontends.mlir.decoding import (
    Entry,
    callee_of,
    native,
    needing_nothing,
    pure,
    segments,
    unverified,
)
from inference._frontends.mlir.graph_control import flag_in, run_branches, run_while
from inference._frontends.mlir.shape_tensors import (
    common_shape,
    element_type,
    shapes_of,
    sizes_in,
    tensor,
)
from inference._interpreter.site import Site
from inference._ir.effects import (
    CALLS,
    OUTSIDE,
)
from inference._rules.axes import reduced_shape
from inference._types.types import TensorType
from inference._values.known import Known, Shaped


def _if(site: Site) -> list[Known]:
    flag = flag_in(site, site.shaped(site.operands[0]))
    return run_branches(site, [flag, ~flag])


def _case(site: Site) -> list[Known]:
    """An index that names no branch takes the last."""
    (index,) = sizes_in(site, site.operands[0], 1)
    guards = [eq(index, at) for at in range(len(site.operation.regions) - 1)]
    return run_branches(site, [*guards, all_of(~guard for guard in guards)])


def _scan(site: Site) -> list[Known]:
    """Its body gets a slice of each input, and the carries. The slices it gives are stacked."""
    (inputs, starts), dim = segments(site), site.attribute("dimension")
    lengths = [shape[dim : dim + 1] for shape in shapes_of(site, inputs)]
    if (stated := site.attribute("scan_dim_size")) is not None:
        lengths.append((as_expr(stated),))
    length, carries = common_shape(site, lengths), shapes_of(site, starts)
    slices = [reduced_shape(shape, [dim]) for shape in shapes_of(site, inputs)]
    (body,), count = site.operation.regions[0], len(site.results) - len(starts)
    pairs = zip([*slices, *carries], site.operands, strict=True)
    site.run(body, [Shaped(TensorType(shape, element_type(value))) for shape, value in pairs])
    given = shapes_of(site, body.passes)
    shapes = [(*shape[:dim], *length, *shape[dim:]) for shape in given[:count]]
    shapes += [common_shape(site, pair) for pair in zip(carries, given[count:], strict=True)]
    return [tensor(site, shape, at=at) for at, shape in enumerate(shapes)]


def _composite(site: Site) -> list[Known]:
    site.run_blindly()
    return site.call(callee_of(native(site)) or "", site.known(site.operands))


def _bundle(site: Site) -> None:
    site.note((site.results[0], "parts"), site.known(site.operands))


def _part(site: Site) -> Known:
    parts: list[Known] | None = site.noted((site.operands[0], "parts"))
    return None if parts is None else parts[int(site.attribute("index"))]


def _start(site: Site) -> None:
    parts = site.run(site.operation.regions[0][0], site.known(site.operands))
    site.note((site.results[0], "parts"), parts)


def _done(site: Site) -> list[Known] | Known:
    parts: list[Known] | None = site.noted((site.operands[0], "parts"))
    return parts if parts is not None and len(parts) == len(site.results) else None


RULES = {
    "stablehlo.if": pure(_if),
    "stablehlo.case": pure(_case),
    "stablehlo.while": pure(run_while),
    "chlo.scan": pure(
        unverified(_scan),
        "dimension scan_dim_size is_reverse is_associative resultSegmentSizes",
    ),
    "stablehlo.composite": Entry(
        _composite, "name composite_attributes decomposition version", CALLS
    ),
    "stablehlo.optimization_barrier": pure(lambda site: site.known(site.operands)),
    "stablehlo.tuple": pure(_bundle),
    "stablehlo.get_tuple_element": pure(_part, "index"),
    "stablehlo.async_start": Entry(_start, "", OUTSIDE),
    "stablehlo.async_done": Entry(_done, "", OUTSIDE),
    "stablehlo.return": needing_nothing(),
}
