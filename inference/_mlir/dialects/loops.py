"""Counted loops, and the values that they carry."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from affine import AffineMap, Expr, Loop, eq, maximum, minimum
from affine._values.condition import all_of
from affine._values.expr import ONE, ZERO, constant
from inference._mlir.dialects.affine_ops import applied
from inference._mlir.dialects.choice import choose_number
from inference._mlir.reading.records import Block, Value
from inference._mlir.scope import Scope
from inference._mlir.values import Known, Shaped
from inference._mlir.walk import Rule, Site
from inference._rules.types import Shape, formulas_of, with_formulas

_Range = tuple[Expr, Expr, Expr]
_Slot = tuple[int, int]  # a carried value, and one of its formulas
_WORTH_A_VISIT = frozenset(
    {"cf.assert", "tensor.extract", "memref.load", "memref.store", "func.call"}
)


def _enter(site: Site, names: Sequence[str], ranges: Sequence[_Range]) -> Scope:
    loops: list[Loop] = []
    for name, (lower, upper, step) in zip(names, ranges, strict=True):
        site.require(step >= 1, "the step {} must be positive", step)
        loops.append(
            Loop(site.loop_variable(name, [loop.var for loop in loops]), lower, upper, step)
        )
    inside = [
        (p.lower <= p.var) & (p.var < p.upper) & eq((p.var - p.lower) % p.step, 0) for p in loops
    ]
    return site.scope.enter(all_of(inside), tuple(loops))


def box_scope(site: Site, sizes: Shape) -> Scope:
    """The scope of the implicit loops of a structured operation."""
    scope = _enter(
        site, [f"d{at}" for at in range(len(sizes))], [(ZERO, size, ONE) for size in sizes]
    )
    scope.is_box = True
    return scope


def run_over_box(site: Site, sizes: Shape, indices_are_arguments: bool = False) -> None:
    """Runs an element-wise body, if it asserts or accesses anything."""
    if site.operation.holds_any(_WORTH_A_VISIT):
        scope, body = box_scope(site, sizes), site.operation.regions[0][0]
        for at, argument in enumerate(body.arguments):
            site.within(scope).bind(
                argument, scope.loops[at].var if indices_are_arguments else None
            )
        site.walk.run(body, scope)
        site.walk.leave(scope)


def formulas_in(known: Known) -> Shape:
    return (
        formulas_of(known.type)
        if isinstance(known, Shaped)
        else (known,)
        if isinstance(known, Expr)
        else ()
    )


def patched(values: Sequence[Known], changes: dict[_Slot, Expr]) -> list[Known]:
    """The values with some formulas replaced. What has no formulas, such as a flag, is forgotten."""
    result: list[Known] = []
    for at, known in enumerate(values):
        formulas = [changes.get((at, k), e) for k, e in enumerate(formulas_in(known))]
        if isinstance(known, Shaped):
            result.append(Shaped(with_formulas(known.type, formulas)))
        else:
            result.append(formulas[0] if formulas else None)
    return result


def drifting(site: Site, before: Sequence[Known], after: Sequence[Known]) -> list[_Slot]:
    """The formulas that one run of a body is not proved to keep."""
    return [
        (at, k)
        for at, (old, new) in enumerate(zip(before, after, strict=True))
        for k, (a, b) in enumerate(
            itertools.zip_longest(formulas_in(old), formulas_in(new)[: len(formulas_in(old))])
        )
        if not site.scope.is_dead and (b is None or not (a == b or site.holds(eq(a, b))))
    ]


def stand_ins(site: Site, values: Sequence[Known], slots: Sequence[_Slot]) -> dict[_Slot, Expr]:
    def is_size(known: Known, k: int) -> bool:
        return isinstance(known, Shaped) and k < len(known.type.shape)

    return {(at, k): site.fresh(is_size(values[at], k)) for at, k in slots}


class _Carrier:
    """Finds what the carried values are in each iteration, by induction.

    The body is first run on the guess that nothing changes. A formula that does change gets a
    stand-in, and if the body then adds a fixed amount to it, or overwrites it, a closed form.
    """

    def __init__(self, site: Site, ranges: Sequence[_Range], inits: Sequence[Value]) -> None:
        self.site, self.ranges = site, ranges
        self.body: Block = site.operation.regions[0][0]
        self.inits = patched([site.walk.known.get(value) for value in inits], {})
        self.first_event = len(site.walk.events)
        self.updates: dict[_Slot, tuple[Expr, bool]] = {}  # the amount added, or the new value
        self.unknown: list[_Slot] = []

    def _after(self, site: Site, loop: Loop, count: Expr) -> dict[_Slot, Expr]:
        """The changing formulas once `count` iterations are done."""
        formulas = stand_ins(site, self.inits, self.unknown)
        for (at, k), (e, adds) in self.updates.items():
            start = formulas_in(self.inits[at])[k]
            latest = site.scope.total(
                e.substitute({loop.var: loop.lower + (count - 1) * loop.step})
            )
            formulas[at, k] = (
                site.simplify(start + latest * count)
                if adds
                else choose_number(site, count >= 1, latest, start)
            )
        return formulas

    def _run(self) -> tuple[Site, list[Known], list[Known]]:
        del self.site.walk.events[self.first_event :]
        counters = self.body.arguments[: len(self.ranges)]
        scope = _enter(self.site, [counter.name for counter in counters], self.ranges)
        inner, loop = self.site.within(scope), scope.loops[0]
        carried = patched(
            self.inits, self._after(inner, loop, (loop.var - loop.lower) // loop.step)
        )
        for argument, known in zip(
            self.body.arguments, [*(each.var for each in scope.loops), *carried], strict=False
        ):
            inner.bind(argument, known)
        return inner, carried, self.site.walk.run(self.body, scope)

    def results(self, yields_carried: bool) -> list[Known]:
        inner, carried, yielded = self._run()
        while yields_carried:
            more = [slot for slot in drifting(inner, carried, yielded) if slot not in self.unknown]
            if not more:
                break
            self.unknown += more
            inner, carried, yielded = self._run()
        if self._find_closed_forms(inner.scope, carried, yielded):
            inner = self._run()[0]
        self.site.walk.leave(inner.scope)
        loop = inner.scope.loops[0]
        count = maximum(0, (loop.upper - loop.lower).ceildiv(loop.step))
        return patched(self.inits, self._after(self.site, loop, count))

    def _find_closed_forms(self, scope: Scope, carried: list[Known], yielded: list[Known]) -> bool:
        for at, k in list(self.unknown):
            for new in formulas_in(yielded[at])[k : k + 1]:
                gain = new - formulas_in(carried[at])[k]
                adds = (
                    not scope.varies(gain.variables)
                    and str(scope.loops[0].var) not in gain.variables
                )
                if adds or not scope.varies(new.variables):
                    self.updates[at, k] = gain if adds else new, adds
                    self.unknown.remove((at, k))
        return bool(self.updates)


def _scf_for(site: Site) -> list[Known]:
    lower, upper, step = site.numbers(site.operands[:3])
    if site.attribute("unsignedCmp") and not site.holds((lower >= 0) & (upper >= 0)):
        site.require(
            (lower >= 0) & (upper >= 0),
            "unsigned bounds are followed only below 2^63",
            is_limit=True,
        )
    return _Carrier(site, [(lower, upper, step)], site.operands[3:]).results(True)


def _affine_for(site: Site) -> list[Known]:
    lower, upper, inits = site.segments()
    first = maximum(*applied(site, site.attribute("lowerBoundMap"), lower))
    end = minimum(*applied(site, site.attribute("upperBoundMap"), upper))
    return _Carrier(site, [(first, end, constant(site.attribute("step")))], inits).results(True)


def _run_parallel(
    site: Site, ranges: Sequence[_Range], outputs: Sequence[Value] = ()
) -> list[Known]:
    """Shared outputs keep their shapes; the result of a reduction has no formula."""
    kept = _Carrier(site, ranges, outputs).results(False) if ranges else []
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
