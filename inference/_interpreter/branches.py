"""Runs the cases of a branch, and joins what they give."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from inference._interpreter.choice import choose
from inference._interpreter.cursor import Cursor
from inference._interpreter.site import Arm, Site
from inference._values.known import Known


def run_cases(here: Cursor, cases: Sequence[Arm]) -> list[Known]:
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
