"""Restates what a loop or a branch needs as a condition on the code around it."""

from __future__ import annotations

from collections.abc import Iterable

from affine import Condition, Loop, all_of, fresh_name, symbol
from inference._interpreter.scope import Kind, Need, Scope
from inference._rules.spaces import Space
from inference._types.formulas import bounded_sum


def strongest(needs: Iterable[Need]) -> list[Need]:
    """Among needs that differ only by a constant, as in an unrolled loop, one implies the rest."""
    found: dict[object, tuple[int, Need]] = {}
    for need in needs:
        side, slack = bounded_sum(need.condition)
        key = side, need.kind, need.exact
        # Each operation whose limit clashes must be known, so limits are never merged here.
        place = (key, need.op, slack) if need.kind is Kind.LIMIT else key
        if place not in found or slack < found[place][0]:
            found.pop(place, None)
            found[place] = slack, need
    return [need for _, need in found.values()]


def on_every_run(scope: Scope, need: Need) -> Condition | None:
    """What the parent scope must give for `need` to hold on every run of this one."""
    assert scope.parent is not None
    if scope.loops and scope.varies(need.condition.variables):
        return None
    lifted = None
    if need.kind is Kind.LIMIT and scope.loops:
        # A limit is far from real sizes, so it need not excuse loops that never run.
        lifted = scope.space.at_the_ends(need.condition, excuses_empty=False)
    if lifted is None:
        lifted = scope.space.for_all(need.condition)
    return None if lifted is None else scope.parent.total(lifted)


def in_earlier_iterations(scope: Scope, need: Need) -> Condition | None:
    """When `need` has held in each iteration before the one that the scope's variables name."""
    if scope.varies(need.condition.variables):
        return None
    taken = need.condition.variables | scope.guard.variables
    parts = []
    for depth, current in enumerate(scope.loops):
        # An earlier iteration agrees with this one outside some loop, and is behind in that loop.
        moving = scope.loops[depth:]
        past = {p.var: symbol(fresh_name(f"past{at}", taken)) for at, p in enumerate(moving)}
        loops = [
            Loop(past[p.var], p.lower, p.var if p is current else p.upper, p.step) for p in moving
        ]
        part = Space(loops).for_all(need.condition.substitute(past))
        if part is None:
            return None
        parts.append(part)
    return scope.total(all_of(parts))
