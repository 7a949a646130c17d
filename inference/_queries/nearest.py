"""For sizes that a function refuses: the rules that they break, and the nearest sizes that work."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from affine import FALSE, AffineError, Condition, Facts, eq, symbol
from inference._interpreter.events import Clash
from inference._interpreter.front_end import FrontEnd
from inference._interpreter.scope import Kind
from inference._interpreter.solution import Solution
from inference._queries.summary import Summary, requirement
from inference._reports.size_records import Refusal
from inference._types.formulas import narrowed, pin_of

_MAX_TRIED = 256  # sizes, where the bounds of a nonlinear rule are not tight


def _next_value(facts: Facts, name: str, start: int, step: int) -> int | None:
    """The first that the facts allow, from `start` in the direction of `step`."""
    e = symbol(name)
    side = narrowed(facts, e >= start if step > 0 else e <= start)
    edge = None if side is None else side.bounds(e)[step < 0]
    for value in () if edge is None else range(edge, edge + step * _MAX_TRIED, step):
        there = narrowed(facts, eq(e, value))
        if there is not None and there.prove(FALSE).holds is False:
            return value
    return None


def _nearest(
    facts: Facts, pins: Mapping[str, int], step: int
) -> tuple[tuple[str, int], ...] | None:
    """The first sizes stay if they can. The others move in the direction of `step`, if they can."""
    found = {}
    for name, wanted in pins.items():
        value = _next_value(facts, name, wanted, step)
        value = _next_value(facts, name, wanted, -step) if value is None else value
        if value is None:
            return None
        found[name], facts = value, facts.assume(eq(symbol(name), value))
    return tuple(found.items())


def refusal_of(solution: Solution, guards: FrontEnd | None = None) -> Refusal | None:
    """None unless the function has sizes that work, and the given values are to blame."""
    if not (pins := solution.pins):
        return None
    general = solution.assuming([c for c in solution.assumed if pin_of(c) is None])
    summary = Summary(general)
    if general.events(Clash):
        return None
    held: Sequence[Condition] = [eq(symbol(name), value) for name, value in pins.items()]
    at = general.given.assume(*held)
    tests = [] if guards is None else Summary(general.beside(guards)).needs
    tests = [test for test in tests if all(test.condition != n.condition for n in summary.needs)]
    needs = [need for need in (*summary.needs, *tests) if need.kind is not Kind.LIMIT]
    try:
        facts = summary.facts.assume(*(need.condition for need in tests))
        broken = [need for need in needs if narrowed(at, need.condition) is None]
        if not broken and narrowed(at, *(need.condition for need in needs)) is None:
            broken = [need for need in needs if not at.implies(need.condition)]
        points = dict.fromkeys(_nearest(facts, pins, step) for step in (-1, 1))
    except AffineError:
        return None
    if not broken:
        return None
    return Refusal(
        tuple(pins.items()), tuple(map(requirement, broken)), tuple(filter(None, points))
    )
