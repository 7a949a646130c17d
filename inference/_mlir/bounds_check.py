"""Proves each recorded access in bounds, or finds a run that takes it out of bounds."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from affine import AffineError, Condition, Facts, eq
from affine._values.condition import all_of, conjuncts
from inference._mlir.events import Touched
from inference._mlir.lifting import in_earlier_iterations, on_every_run
from inference._mlir.results import Access
from inference._mlir.scope import Need, Scope


def _connected(names: frozenset[str], facts: Facts) -> frozenset[str]:
    groups = [part.variables for condition in facts.conditions for part in conjuncts(condition)]
    while more := [group for group in groups if group & names and not group <= names]:
        names = names.union(*more)
    return names


def _doubt(touched: Touched, claim: Condition) -> str:
    """Why a counterexample to the claim might not be a real run."""
    guards = all_of([scope.guard for scope in touched.scope.ancestry()])
    names = _connected(claim.variables | guards.variables, touched.facts)
    for name in touched.scope.opaque_in(names):
        op = touched.scope.opaque[name].op
        return f"it depends on a value without a formula, from {op.name} on line {op.line}"
    if any(names & tie.variables for tie in touched.ties):
        return "it depends on sizes that are tied to a value without a formula"
    return "earlier code may stop the run first" if touched.is_uncertain else ""


def _stops(scope: Scope) -> list[Need]:
    return [need for need in scope.needs if not scope.is_about_data(need.condition)]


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


def _ways_to_arrive(touched: Touched) -> Iterator[list[Condition]]:
    """Conditions under which no earlier iteration stops the run, the cheapest first."""
    risky = [s for s in touched.scope.ancestry() if s.loops and (_stops(s) or s.is_uncertain)]
    yield [eq(loop.var, loop.lower) for scope in risky for loop in scope.loops]
    if risky and not any(scope.is_uncertain for scope in risky):
        for lift in (on_every_run, in_earlier_iterations):
            if (conditions := _lifted(risky, lift)) is not None:
                yield conditions


def _reachable_point(touched: Touched, claim: Condition) -> dict[str, int] | None:
    # Sizes that the claim does not mention must still leave the opaque values some room.
    room = touched.scope.kept_aside(name for tie in touched.ties for name in tie.variables)
    for arrival in _ways_to_arrive(touched):
        try:
            point = touched.facts.assume(*touched.ties, *room, *arrival).prove(claim).counterexample
        except AffineError:
            continue
        if point is not None:
            return point
    return None


def verdict_on(touched: Touched, order: list[str]) -> Access:
    """`order` lists the arguments' variables, which a counterexample gives first."""
    op, unknown = touched.op, ""
    if touched.is_dead:
        return Access(op.line, op.column, op.name, True)
    if touched.claims is None:
        return Access(op.line, op.column, op.name, None, "the places it accesses are not followed")
    for claim, why in touched.claims:
        try:
            verdict = touched.facts.prove(claim)
        except AffineError as error:
            unknown = unknown or f"{why}, but {error}"
            continue
        if verdict.holds:
            continue
        doubt = verdict.reason or _doubt(touched, claim)
        point = None if doubt else _reachable_point(touched, claim)
        if point is not None:
            names = [*order, *touched.scope.loop_names()]
            named = tuple((name, point[name]) for name in names if name in point)
            return Access(op.line, op.column, op.name, False, why, named)
        unknown = unknown or f"{why}, but {doubt or 'an earlier iteration may stop the run first'}"
    return Access(op.line, op.column, op.name, None if unknown else True, unknown)


def merged(accesses: list[Access]) -> tuple[Access, ...]:
    """One entry per operation, however often it was reached: the worst."""
    severity = {True: 0, None: 1, False: 2}
    worst: dict[tuple[int, int], Access] = {}
    for access in accesses:
        old = worst.setdefault((access.line, access.column), access)
        if severity[access.holds] > severity[old.holds]:
            worst[access.line, access.column] = access
    return tuple(worst[place] for place in sorted(worst))
