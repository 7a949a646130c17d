"""Runs the blocks of a region: once, as cases of a branch, or an unknown number of times."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from affine import Loop
from inference._interpreter.choice import choose
from inference._interpreter.cursor import Cursor
from inference._interpreter.scope import Scope
from inference._interpreter.site import Arm, Site
from inference._ir.operations import Block
from inference._values.known import Known


def blind_scope(here: Cursor) -> Scope:
    """The scope of code that runs an unknown number of times, perhaps never."""
    scope = here.scope.enter(here.fresh() >= 1, (Loop(here.loop_variable("run"), 0, 1),))
    scope.is_blind = True
    return scope


def run_blindly(here: Cursor, blocks: Sequence[Block]) -> list[list[Known]]:
    """Runs each block with opaque arguments, and gives what each passes on."""
    # A value may be used above its definition, and must not have its formula from an earlier run.
    for block in blocks:
        for value in (*block.arguments, *(result for op in block.ops for result in op.results)):
            here.walk.known.pop(value, None)
    outcomes = []
    for block in blocks:
        scope = blind_scope(here)
        outcomes.append(here.within(scope).run(block))
        here.walk.abandon(scope, here.scope)
    return outcomes


def run_region(
    here: Cursor, region: Sequence[Block], arguments: Sequence[Known] = ()
) -> list[Known]:
    """A region that is entered once. Past its first block, branches are not followed."""
    results = here.run(region[0], arguments)
    if len(region) == 1:
        return results
    outcomes = [results, *run_blindly(here, region[1:])]
    here.may_stop()  # its branches may go round for ever
    exits = [values for block, values in zip(region, outcomes, strict=True) if block.exits]
    columns = zip(*exits, strict=False)
    return [first if all(each == first for each in rest) else None for first, *rest in columns]


def as_results(here: Cursor, values: list[Known]) -> list[Known]:
    """A region that never ends passes nothing on."""
    return values if len(values) == len(here.results) else [None] * len(here.results)


def run_cases(here: Cursor, cases: Sequence[Arm]) -> list[Known]:
    """Runs the cases of a branch, and joins what they give."""
    outcomes = []
    for guard, body in cases:
        scope = here.walk.enter(here.scope, guard)
        outcomes.append((guard, scope, body(cast(Site, here.within(scope)))))
    for _, scope, _ in outcomes:
        here.walk.leave(scope)
    live = [outcome for outcome in outcomes if not outcome[1].is_dead] or outcomes
    results = live[-1][2]
    for guard, _, values in reversed(live[:-1]):
        results = [choose(here, guard, *pair) for pair in zip(values, results, strict=True)]
    return list(results)
