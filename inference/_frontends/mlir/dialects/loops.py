"""The loops of `scf` and `affine`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import cast

from affine import AffineMap, Expr, as_expr, maximum, minimum
from inference._frontends.mlir.decoding import (
    Entry,
    applied,
    mixed,
    segments,
)
from inference._frontends.mlir.reading.bindings import MlirValue
from inference._interpreter.site import Range, Site
from inference._ir.effects import (
    Effects,
    Gives,
    Repetition,
)
from inference._ir.operations import INDEX_BITS, Op, Value
from inference._types.types import Shape
from inference._values.evaluator import NoFormulaError
from inference._values.integers import as_signed, as_unsigned, counter_fits
from inference._values.known import Known, Shaped


def _run_loop(
    site: Site, ranges: Sequence[Range], inits: Sequence[Value], yields_carried: bool = True
) -> list[Known]:
    block = site.operation.regions[0][0]
    counters = block.arguments[: len(ranges)]
    bits, is_unsigned = counters[0].type.bits, bool(site.attribute("unsignedCmp"))
    if is_unsigned:
        ranges = [
            (as_unsigned(site, a, bits), as_unsigned(site, b, bits), as_unsigned(site, c, bits))
            for a, b, c in ranges
        ]
    for lower, upper, step in ranges if bits != INDEX_BITS else ():
        site.require(step >= 1, "the step {} must be positive", step)
        if not counter_fits(site, lower, upper, step, 1 << (bits - (not is_unsigned))):
            raise NoFormulaError("its counter may overflow")

    def body(inner: Site, indices: Shape, carried: list[Known]) -> list[Known]:
        values = [as_signed(inner, i, bits) if is_unsigned else i for i in indices]
        yielded = inner.run(block, [*values, *carried])
        return yielded if yields_carried else carried

    known = [each if yields_carried else _without_contents(each) for each in site.known(inits)]
    return site.loop([counter.name for counter in counters], ranges, body, known)


def _scf_for(site: Site) -> list[Known]:
    lower, upper, step = site.numbers(site.operands[:3])
    return _run_loop(site, [(lower, upper, step)], site.operands[3:])


def _affine_for(site: Site) -> list[Known]:
    lower, upper, inits = segments(site)
    first = maximum(*applied(site, site.attribute("lowerBoundMap"), lower))
    end = minimum(*applied(site, site.attribute("upperBoundMap"), upper))
    return _run_loop(site, [(first, end, as_expr(site.attribute("step")))], inits)


def _run_parallel(
    site: Site, ranges: Sequence[Range], outputs: Sequence[Value] = ()
) -> list[Known]:
    """Shared outputs keep their shapes; the result of a reduction has no formula."""
    if ranges:
        kept = _run_loop(site, ranges, outputs, yields_carried=False)
    else:
        kept = [*map(_without_contents, site.known(outputs))]
        site.run(site.operation.regions[0][0], kept)
    return kept + [None] * (len(site.results) - len(kept))


def _without_contents(known: Known) -> Known:
    return Shaped(known.type) if isinstance(known, Shaped) else None


def _forall(site: Site) -> list[Known]:
    *dynamic, outputs = segments(site)
    names = ("staticLowerBound", "staticUpperBound", "staticStep")
    lower, upper, step = (mixed(site, *pair) for pair in zip(names, dynamic, strict=True))
    return _run_parallel(site, list(zip(lower, upper, step, strict=True)), outputs)


def _scf_parallel(site: Site) -> list[Known]:
    lower, upper, step = map(site.numbers, segments(site)[:3])
    return _run_parallel(site, list(zip(lower, upper, step, strict=True)))


def _grouped(site: Site, side: str, operands: Sequence[Value]) -> list[list[Expr]]:
    results = iter(applied(site, site.attribute(f"{side}BoundsMap"), operands))
    counts = site.attribute(f"{side}BoundsGroups")
    return [list(itertools.islice(results, count)) for count in counts]


def _affine_parallel(site: Site) -> list[Known]:
    lower_map: AffineMap = site.attribute("lowerBoundsMap")
    split = len(lower_map.dims) + len(lower_map.symbols)
    lower = _grouped(site, "lower", site.operands[:split])
    upper = _grouped(site, "upper", site.operands[split:])
    parts = zip(lower, upper, site.attribute("steps"), strict=True)
    ranges = [(maximum(*low), minimum(*high), as_expr(step)) for low, high, step in parts]
    return _run_parallel(site, ranges)


def _while(site: Site) -> list[Known]:
    (head,), (body,) = site.operation.regions
    return site.while_loop(
        lambda inner, carried: inner.run(head, carried),
        lambda inner, passed: inner.run(body, passed),
        site.known(site.operands),
    )


def _origin(value: Value) -> Value:
    """The value itself, or what inner loops hand through unchanged to give it."""
    while (definition := cast(MlirValue, value).definition) is not None:
        op, at = definition
        if op.name not in ("affine.for", "scf.for") or not _is_kept(op, at):
            break
        value = op.operands[at - len(op.results)]
    return value


def _is_kept(op: Op, at: int) -> bool:
    """Whether each iteration hands on just what it got as this carried value."""
    block, init = op.regions[0][0], op.operands[at - len(op.results)]
    return _origin(block.passes[at]) in (block.arguments[at + 1], _origin(init))


def _carrying(op: Op) -> Repetition:
    arguments = op.regions[0][0].arguments[1:]
    return Repetition([each for at, each in enumerate(arguments) if not _is_kept(op, at)])


def _sharing(op: Op) -> Repetition:
    arguments = op.regions[0][0].arguments
    return Repetition(shared=arguments[len(arguments) - len(op.results) :])


def _repeating(repeats: Callable[[Op], Repetition]) -> Effects:
    return Effects(gives=Gives.PASSED, repeats=repeats)


_FOR, _FORALL = _repeating(_carrying), _repeating(_sharing)
_PARALLEL = _repeating(lambda _: Repetition())

RULES = {
    "scf.for": Entry(_scf_for, "unsignedCmp", _FOR),
    "scf.forall": Entry(_forall, "staticLowerBound staticUpperBound staticStep mapping", _FORALL),
    "scf.parallel": Entry(_scf_parallel, "unsignedCmp", _PARALLEL),
    "scf.while": Entry(_while, "", _repeating(lambda _: Repetition(is_sequential=True))),
    "affine.for": Entry(_affine_for, "lowerBoundMap upperBoundMap step", _FOR),
    "affine.parallel": Entry(
        _affine_parallel,
        "lowerBoundsMap lowerBoundsGroups upperBoundsMap upperBoundsGroups steps reductions",
        _PARALLEL,
    ),
}
