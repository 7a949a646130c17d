"""The reports on a program's functions, of which some are checked as part of their callers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from inference._interpreter.solution import Solution
from inference._queries.accesses import SEVERITY
from inference._queries.function import Extras, function_report
from inference._reports.records import FunctionReport


def _as_called(solution: Solution, callers: Sequence[FunctionReport]) -> FunctionReport:
    """Each access has its worst verdict among the callers. Any conflict is theirs to report."""
    places = {(each.op.line, each.op.column) for each in solution.accesses}
    found = [each for caller in callers for each in caller.accesses]
    found.sort(key=lambda each: (each.line, each.column, SEVERITY[each.holds]))
    worst = {(each.line, each.column, each.operand, each.writes): each for each in found}
    return replace(
        function_report(solution, lambda _: None, Extras()),
        checked_in=tuple(caller.name for caller in callers),
        accesses=tuple(access for place, access in worst.items() if place[:2] in places),
        assumptions=tuple(dict.fromkeys(each for c in callers for each in c.assumptions)),
        conflicts=(),
        refusal=None,
    )


def reports_of(
    solutions: Sequence[Solution], progress: Callable[[str], None], extras: Extras
) -> tuple[FunctionReport, ...]:
    own = {s: function_report(s, progress, extras) for s in solutions if not s.checked_in}
    return tuple(
        own[s] if s in own else _as_called(s, [own[caller] for caller in s.checked_in])
        for s in solutions
    )
