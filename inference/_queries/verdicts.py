"""Proves each recorded access in bounds, or finds a run that takes it out of bounds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from affine import AffineError, Condition, Expr, Facts, all_of, eq, symbol
from inference._interpreter.events import Defined, MemoryAccess
from inference._interpreter.lifting import in_earlier_iterations, on_every_run
from inference._interpreter.scope import Moment, Need, Scope
from inference._interpreter.solution import Solution
from inference._ir.operations import INDEX_BITS
from inference._rules.needs import place_of
from inference._types.formulas import conjuncts, in_signed_range, value_at

_MAX_RETRIES = 4


class Finding(NamedTuple):
    holds: bool | None
    why: str = ""
    point: tuple[tuple[str, int], ...] | None = None


def _connected(names: frozenset[str], facts: Facts) -> frozenset[str]:
    groups = [part.variables for condition in facts.conditions for part in conjuncts(condition)]
    while more := [group for group in groups if group & names and not group <= names]:
        names = names.union(*more)
    return names


def _doubt(at: Moment, facts: Facts, claim: Condition) -> str:
    """Why a counterexample to the claim might not be a real run."""
    guards = all_of(scope.guard for scope in at.scope.ancestry())
    names = _connected(claim.variables | guards.variables, facts)
    for name in at.scope.opaque_in(names):
        op = at.scope.opaque[name].op
        place = place_of(op.line, op.node)
        return f"it depends on a value without a formula, from {op.name} on {place}"
    if any(names & tie.variables for tie in at.ties):
        return "it depends on sizes that are tied to a value without a formula"
    return "earlier code may stop the run first" if at.is_uncertain else ""


def _stops(scope: Scope) -> list[Need]:
    return [need for need in scope.needs if not scope.is_about_opaque(need.condition)]


def _lifted(
    scopes: list[Scope], lift: Callable[[Scope, Need], Condition | None]
) -> list[Condition] | None:
    conditions = []
    for scope in scopes:
        for need in _stops(scope):
            condition = lift(scope, need)
            if condition is None or scope.opaque_in(condition.variables):
                return None
            conditions.append(condition)
    return conditions


def risky_loops(at: Moment) -> list[Scope]:
    """Those around the point in which an earlier iteration may stop the run."""
    return [s for s in at.scope.ancestry() if s.loops and (_stops(s) or s.is_uncertain)]


def _ways_to_arrive(at: Moment) -> Iterator[list[Condition]]:
    """Conditions under which no earlier iteration stops the run, the cheapest first."""
    risky = risky_loops(at)
    yield [eq(loop.var, loop.lower) for scope in risky for loop in scope.loops]
    if risky and not any(scope.is_uncertain for scope in risky):
        for lift in (on_every_run, in_earlier_iterations):
            if (conditions := _lifted(risky, lift)) is not None:
                yield conditions


class Judge:
    """Gives the verdicts on one function's accesses."""

    def __init__(self, solution: Solution) -> None:
        self.signature = solution.signature
        self.arguments = [symbol(name) for name in self.signature.wide]
        values = [each for each in solution.events(Defined) if each.value.type.bits == INDEX_BITS]
        formulas = dict.fromkeys(each.known for each in values if isinstance(each.known, Expr))
        self.wide = [e for e in formulas if e.constant is None]  # taken never to overflow

    def verdict_on(self, touched: MemoryAccess) -> Finding:
        at, unknown = touched.point, ""
        if at.is_dead:
            return Finding(True)
        if touched.claims is None:
            return Finding(None, "the places it accesses are not followed")
        for claim in touched.claims:
            holds, doubt, point = self.finding(at, claim.condition)
            if holds is False:
                return Finding(False, claim.why, point)
            if holds is None:
                unknown = unknown or f"{claim.why}, but {doubt}"
        return Finding(None if unknown else True, unknown)

    def finding(self, at: Moment, claim: Condition) -> Finding:
        """Whether the claim holds each time that a run gets there. `why` is any doubt."""
        try:
            return self._decide(at, at.about(claim.variables), claim)
        except AffineError as error:
            return Finding(None, str(error))

    def _decide(self, at: Moment, facts: Facts, claim: Condition) -> Finding:
        verdict = facts.prove(claim)
        if verdict.holds is False and _beyond_64_bits(self.arguments, verdict.counterexample):
            facts = facts.assume(*(in_signed_range(e, INDEX_BITS) for e in self.arguments))
            verdict = facts.prove(claim)
        if verdict.holds:
            return Finding(True)
        if doubt := verdict.reason or _doubt(at, facts, claim):
            return Finding(None, doubt)
        # Sizes that the claim does not mention must still leave the opaque values some room.
        room = at.scope.kept_aside(name for tie in at.ties for name in tie.variables)
        doubt = "an earlier iteration may stop the run first"
        for arrival in _ways_to_arrive(at):
            conditions = [*at.ties, *room, *arrival]
            for _ in range(_MAX_RETRIES):
                point = _counterexample(facts, conditions, claim)
                if point is None:
                    break
                too_large = _beyond_64_bits([*self.arguments, *self.wide], point)
                if not too_large:
                    names = [*self.signature.variables, *at.scope.loop_names()]
                    return Finding(False, "", tuple((n, point[n]) for n in names if n in point))
                conditions += [in_signed_range(e, INDEX_BITS) for e in too_large]
                doubt = "it was seen to fail only where 64-bit arithmetic overflows"
        return Finding(None, doubt)


def _counterexample(
    facts: Facts, conditions: list[Condition], claim: Condition
) -> dict[str, int] | None:
    try:
        return facts.assume(*conditions).prove(claim).counterexample
    except AffineError:
        return None


def _beyond_64_bits(formulas: list[Expr], point: dict[str, int] | None) -> list[Expr]:
    """A formula without a value there is of a branch that this run does not take."""
    if not point:
        return []
    values = [(e, value_at(e, point)) for e in formulas if e.variables <= point.keys()]
    return [e for e, value in values if value is not None and not -(1 << 63) <= value < 1 << 63]
