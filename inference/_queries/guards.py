"""Sets what a function needs beside what its guards let in.

The guards are a small function of their own, whose asserts the pass turns into requirements. So
they get the same plain form, and the same gate.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from affine import FALSE, Condition, Facts, all_of
from inference._interpreter.events import Clash, Skipped
from inference._interpreter.scope import Kind, Need
from inference._interpreter.solution import Solution
from inference._queries.acceptance import acceptance_of
from inference._queries.dims import Dims, named_dims
from inference._queries.nearest import refusal_of
from inference._queries.summary import Summary, requirement
from inference._reports.records import FunctionReport, Unfollowed
from inference._reports.size_records import Acceptance, Gap
from inference._types.formulas import narrowed


def _own(solution: Solution, summary: Summary) -> list[Need]:
    clashes = [each.need._replace(condition=FALSE) for each in solution.events(Clash)]
    return [need for need in summary.needs if need.kind is not Kind.LIMIT] + clashes


def _limits(summary: Summary) -> list[Condition]:
    return [need.condition for need in summary.all_needs if need.kind is Kind.LIMIT]


def _gaps(
    solution: Solution, facts: Facts, met: Sequence[Need], broken: Sequence[Need], is_guard: bool
) -> Iterator[Gap]:
    """For each of `broken`, sizes that break it and meet all of `met`: if it can be, no other."""
    sizes, names = solution.signature.sizes, solution.signature.variables
    within = narrowed(facts, *(need.condition for need in met), *(size >= 1 for size in sizes))
    for need in broken if within is not None else ():
        others = [each.condition for each in broken if each is not need]
        for wanted in ([*others, *(size >= 2 for size in sizes)], others, []):
            there = within and narrowed(within, *wanted)
            if there is not None and (point := there.prove(need.condition).counterexample):
                found = tuple((name, point.get(name, 1)) for name in names)
                yield Gap(requirement(need), found, is_guard)
                break


def _joined(first: Acceptance, second: Acceptance) -> Acceptance:
    if first and second:
        return replace(first, sizes=all_of([first.sizes, second.sizes]))
    return min(first, second, key=lambda each: (each.holds is not False, each.holds is True))


def with_guards(report: FunctionReport, solution: Solution, summary: Summary) -> FunctionReport:
    guards = solution.function.guards
    assert guards is not None
    guarded = solution.beside(guards.front)
    tested = Summary(guarded)
    needs, allowed = _own(solution, summary), _own(guarded, tested)
    unread = [Unfollowed(0, e.op.name, e.why, e.op.node) for e in guarded.events(Skipped)]
    report = replace(
        report,
        guard_reasons=tuple(map(requirement, allowed)),
        unfollowed=(*report.unfollowed, *unread),
    )
    if report.acceptance is not None:
        is_refused = report.refusal is not None or guarded.events(Clash)
        return replace(
            report,
            acceptance=_joined(report.acceptance, acceptance_of(guarded, tested)),
            refusal=refusal_of(solution, guards.front) if is_refused else None,
        )
    facts = narrowed(solution.given, *_limits(summary), *_limits(tested)) or solution.given
    gaps = [
        *_gaps(solution, facts, needs, allowed, is_guard=True),
        *_gaps(solution, facts, allowed, needs, is_guard=False),
    ]
    # Under given values the formulas say little of other sizes, but the example must be among them.
    names = solution.signature.names
    example = {names[name]: value for name, value in guards.example.items()}
    dims = Dims({}, ()) if unread else named_dims([*needs, *allowed], solution.assumed, example)
    spelled = guards.spell(
        {old: dims.texts[new] for old, new in names.items() if new in dims.texts}
    )
    return replace(
        report,
        gaps=tuple(gaps),
        dynamic_shapes=spelled if dims.texts else "",
        beyond_dims=dims.beyond,
    )
