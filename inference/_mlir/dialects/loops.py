"""The counted loops of `scf` and `affine`."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from affine import AffineMap, Expr, maximum, minimum
from affine._values.expr import constant
from inference._mlir.dialects.affine_ops import applied
from inference._mlir.dialects.carried import Carrier, carried_in
from inference._mlir.dialects.iteration import Range
from inference._mlir.dialects.regions import run_block
from inference._mlir.reading.records import Value
from inference._mlir.values import Known
from inference._mlir.walk import Rule, Site


def _run_loop(
    site: Site, ranges: Sequence[Range], inits: Sequence[Value], yields_carried: bool = True
) -> list[Known]:
    body = site.operation.regions[0][0]
    names = [counter.name for counter in body.arguments[: len(ranges)]]

    def iteration(inner: Site, carried: list[Known]) -> list[Known]:
        yielded = run_block(inner, body, [*(loop.var for loop in inner.scope.loops), *carried])
        return yielded if yields_carried else carried

    return Carrier(site, names, ranges, carried_in(site, inits), iteration).results()


def _scf_for(site: Site) -> list[Known]:
    lower, upper, step = site.numbers(site.operands[:3])
    if site.attribute("unsignedCmp") and not site.holds((lower >= 0) & (upper >= 0)):
        site.require(
            (lower >= 0) & (upper >= 0),
            "unsigned bounds are followed only below 2^63",
            is_limit=True,
        )
    return _run_loop(site, [(lower, upper, step)], site.operands[3:])


def _affine_for(site: Site) -> list[Known]:
    lower, upper, inits = site.segments()
    first = maximum(*applied(site, site.attribute("lowerBoundMap"), lower))
    end = minimum(*applied(site, site.attribute("upperBoundMap"), upper))
    return _run_loop(site, [(first, end, constant(site.attribute("step")))], inits)


def _run_parallel(
    site: Site, ranges: Sequence[Range], outputs: Sequence[Value] = ()
) -> list[Known]:
    """Shared outputs keep their shapes; the result of a reduction has no formula."""
    kept = carried_in(site, outputs)
    if ranges:
        kept = _run_loop(site, ranges, outputs, yields_carried=False)
    else:
        run_block(site, site.operation.regions[0][0], kept)
    return kept + [None] * (len(site.results) - len(kept))


def _forall(site: Site) -> list[Known]:
    *dynamic, outputs = site.segments()
    names = ("staticLowerBound", "staticUpperBound", "staticStep")
    lower, upper, step = (site.mixed(*pair) for pair in zip(names, dynamic, strict=True))
    return _run_parallel(site, list(zip(lower, upper, step, strict=True)), outputs)


def _scf_parallel(site: Site) -> list[Known]:
    lower, upper, step = map(site.numbers, site.segments()[:3])
    return _run_parallel(site, list(zip(lower, upper, step, strict=True)))


def _grouped(site: Site, side: str, operands: Sequence[Value]) -> list[list[Expr]]:
    results = iter(applied(site, site.attribute(f"{side}BoundsMap"), operands))
    return [
        list(itertools.islice(results, count)) for count in site.attribute(f"{side}BoundsGroups")
    ]


def _affine_parallel(site: Site) -> list[Known]:
    lower_map: AffineMap = site.attribute("lowerBoundsMap")
    split = len(lower_map.dims) + len(lower_map.symbols)
    lower, upper = (
        _grouped(site, "lower", site.operands[:split]),
        _grouped(site, "upper", site.operands[split:]),
    )
    parts = zip(lower, upper, site.attribute("steps"), strict=True)
    return _run_parallel(
        site, [(maximum(*low), minimum(*high), constant(step)) for low, high, step in parts]
    )


RULES: dict[str, Rule] = {
    "scf.for": _scf_for,
    "scf.forall": _forall,
    "scf.parallel": _scf_parallel,
    "affine.for": _affine_for,
    "affine.parallel": _affine_parallel,
}
