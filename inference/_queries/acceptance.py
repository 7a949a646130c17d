"""Whether a function accepts all the sizes that were assumed, or else sizes at which it fails."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from affine import FALSE, AffineError, Condition, Facts, all_of
from inference._interpreter.events import Clash, Skipped, Unresolved
from inference._interpreter.scope import Kind, Need
from inference._interpreter.solution import Solution
from inference._ir.operations import Op
from inference._queries.summary import Summary, requirement, split
from inference._reports.size_records import Acceptance
from inference._rules.needs import place_of
from inference._types.formulas import narrowed, value_at

_MAX_REGIONS = 12
# A limit that only larger sizes break narrows the verdict, unless those sizes are asked about.
_MODEST_SIZE = 4096


def sizes_in_question(solution: Solution) -> list[Condition]:
    """What was assumed, and that each other size is not 0 unless the program says it may be."""
    named = frozenset[str]().union(*(condition.variables for condition in solution.assumed))
    unnamed = [size for size in solution.signature.sizes if not size.variables & named]
    given = {
        condition.substitute(solution.signature.names) for condition in solution.function.given
    }
    return [*solution.assumed, *(size >= int((size >= 0) not in given) for size in unnamed)]


def _undecided(op: Op, why: str) -> Acceptance:
    return Acceptance(None, f"{place_of(op.line, op.node)}, {op.name}: {why}")


class _Gate:
    """Formulas hold only within their limits. What lies outside one is a region to solve anew."""

    def __init__(self) -> None:
        self.regions = 0
        self.limits: list[Condition] = []  # those outside which nothing was proved

    def verdict(self, solution: Solution, summary: Summary, facts: Facts) -> Acceptance:
        limits = summary.tightest([n for n in split(solution.top.needs) if n.kind is Kind.LIMIT])
        plain = [n for n in limits if not solution.top.opaque_in(n.condition.variables)]
        verdict = Acceptance(True)
        if (within := narrowed(facts, *(limit.condition for limit in plain))) is not None:
            verdict = self._within_limits(solution, summary, within)
        for at, limit in enumerate(plain):
            if verdict.holds is False or verdict.point:
                break
            outside = self._outside(solution, facts, limit, plain[:at])
            verdict = outside if outside.point or verdict.holds else verdict
        return verdict

    def _within_limits(self, solution: Solution, summary: Summary, facts: Facts) -> Acceptance:
        needs = [need for need in summary.all_needs if need.kind is not Kind.LIMIT]
        unresolved = [event.need for event in solution.events(Unresolved)]
        hopeless = [clash.need for clash in solution.events(Clash)]
        hopeless += [event.need for event in solution.events(Unresolved) if event.is_refused]
        # A size at which it surely fails is worth more than one at which a runtime may.
        likely = narrowed(facts, *(need.condition for need in needs if not need.exact))
        if hopeless:
            return _failure(
                solution, (likely or facts).prove(FALSE).counterexample, needs, hopeless[0]
            )
        doubts = []
        for region in dict.fromkeys([likely or facts, facts]):
            for need in summary.needs:
                if need.kind is not Kind.LIMIT:
                    verdict = region.prove(need.condition)
                    if verdict.holds is False:
                        return _failure(solution, verdict.counterexample, needs, need)
                    if not verdict.holds:
                        doubts.append(_undecided(need.op, f"{need.why}; {verdict.reason}"))
        for need in (*summary.on_opaque, *unresolved):
            names = solution.top.opaque_in(need.condition.variables)
            is_nameable = names and all(name in solution.data_sizes.values for name in names)
            data = f"what data makes of {', '.join(names)}"
            cause = data if is_nameable else "values without a formula"
            doubts.append(_undecided(need.op, f"{need.why}; that rests on {cause}"))
        doubts += [_undecided(each.op, each.why) for each in solution.events(Skipped)]
        return doubts[0] if doubts else Acceptance(True)

    def _outside(
        self, solution: Solution, facts: Facts, limit: Need, met: list[Need]
    ) -> Acceptance:
        open_ended = [size for size in solution.signature.sizes if facts.bounds(size)[1] is None]
        modest = narrowed(facts, *(size <= _MODEST_SIZE for size in open_ended)) or facts
        beyond = [*(each.condition for each in met), ~limit.condition]
        region = narrowed(facts, *beyond)
        if region is None:
            return Acceptance(True)
        if modest.implies(limit.condition):
            self.limits.append(limit.condition)
            return Acceptance(True)
        self.regions += 1
        if self.regions > _MAX_REGIONS:
            return _undecided(limit.op, f"{limit.why}, and the sizes do not ensure that")
        try:
            other = solution.assuming(region.conditions)
            return self.verdict(other, Summary(other), other.given)
        except AffineError as error:
            return _undecided(limit.op, str(error))


def _failure(
    solution: Solution, found: dict[str, int] | None, needs: Sequence[Need], last: Need
) -> Acceptance:
    """`needs` are in the order of the program, so the first that is false is where a run ends."""
    if found is None:
        return _undecided(last.op, last.why)
    point = {name: found.get(name, 0) for name in solution.signature.variables}
    first = next((need for need in needs if value_at(need.condition, point) is False), last)
    reason = requirement(first)
    return Acceptance(False if first.exact else None, reason.why, tuple(point.items()), reason)


def acceptance_of(solution: Solution, summary: Summary) -> Acceptance:
    """`solution` must be for the policy `SHAPES`."""
    sizes = sizes_in_question(solution)
    facts = narrowed(solution.given, *sizes) or solution.given
    gate = _Gate()
    verdict = gate.verdict(solution, summary, facts)
    sizes += solution.assumed_of_data if solution.function.op.node else []
    return replace(verdict, sizes=all_of([*sizes, *(gate.limits if verdict.holds else ())]))
