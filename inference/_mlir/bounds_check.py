"""Proves each recorded access in bounds, or finds a run that takes it out of bounds."""

from __future__ import annotations

from affine import AffineError, Condition, Facts, eq
from affine._values.condition import all_of, conjuncts
from inference._mlir.results import Access
from inference._mlir.walk import Touched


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
    if names & touched.entangled:
        return "it depends on sizes that are tied to a value without a formula"
    return "earlier code may stop the run first" if touched.is_uncertain else ""


def _reachable_point(touched: Touched, claim: Condition) -> dict[str, int] | None:
    """A counterexample that no earlier iteration keeps the run from reaching."""
    risky = [scope for scope in touched.scope.ancestry() if scope.loops and scope.lifted]
    never_stops = [condition for scope in risky for condition in scope.lifted]
    at_once = [eq(loop.var, loop.lower) for scope in risky for loop in scope.loops]
    for extra in (never_stops, at_once):
        known = [c for c in extra if c is not None and not touched.scope.opaque_in(c.variables)]
        try:
            point = (
                touched.facts.assume(*known).prove(claim).counterexample
                if len(known) == len(extra)
                else None
            )
        except AffineError:
            point = None
        if point is not None:
            return point
    return None


def verdict_on(touched: Touched, order: list[str]) -> Access:
    """`order` lists the arguments' variables, which a counterexample gives first."""
    op, unknown = touched.op, ""
    for claim, why in () if touched.is_dead else touched.claims:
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
            loops = [
                str(loop.var)
                for scope in reversed(touched.scope.ancestry())
                for loop in scope.loops
            ]
            named = tuple(
                (name, point[name]) for name in dict.fromkeys([*order, *loops]) if name in point
            )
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
