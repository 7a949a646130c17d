"""Finds every path that the user's function can take at the assumed sizes.

A *region* is a set of sizes. The function is run at one point of it, which gives guards `a`, `b`,
`c`. That path covers `a and b and c`. What is left is three smaller regions, which have no size in
common: `not a`, `a and not b`, and `a and b and not c`. Each is explored in turn, unless it is
empty.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from affine import FALSE, Condition, Facts
from affine.view import Compare, view
from inference._frontends.triton.capture import Capture
from inference._frontends.triton.launches import Path, Stop
from inference._types.formulas import narrowed

MAX_PATHS = 400
MAX_FIXED = 64  # values of one size that each get a path of their own


class _Region(NamedTuple):
    facts: Facts
    guards: tuple[Condition, ...] = ()


class Covered(NamedTuple):
    """A path, with the facts of just the sizes that take it. Its guards are only those that
    count."""

    path: Path
    facts: Facts


def _fixes_a_size(guard: Condition) -> bool:
    node = view(guard)
    return isinstance(node, Compare) and node.relation == "=="


def _confirmed(path: Path, capture: Capture, facts: Facts) -> Path:
    """A function may raise only because its sizes are symbolic, so it must do so on plain ones
    too."""
    if path.stop is None or not path.stop.is_refusal:
        return path
    again = capture(path.point, facts, is_concrete=True).stop
    if again is not None and again.is_refusal and again.location == path.stop.location:
        return replace(path, stop=again)
    why = f"{path.stop.why}, but only when its sizes are symbolic"
    return replace(path, stop=Stop(path.stop.location, why))


def explore(
    capture: Capture, facts: Facts, names: Sequence[str], show: Callable[[str], None]
) -> Iterator[Covered]:
    """Together they cover all sizes that meet the facts. What is not run has a path that stops."""
    pending, count = deque([_Region(facts)]), 0
    fixed: dict[frozenset[str], set[Condition]] = defaultdict(set)
    while pending:
        region = pending.popleft()
        verdict = region.facts.prove(FALSE)
        if verdict.holds:
            continue
        why = "no such sizes were found" if verdict.counterexample is None else ""
        if count >= MAX_PATHS:
            why = f"it has more than {MAX_PATHS} paths"
        for sizes in (sizes for sizes, values in fixed.items() if len(values) >= MAX_FIXED):
            why = f"it needs {', '.join(sorted(sizes))} as a plain number, with a path per value"
        if why:
            yield Covered(Path(region.guards, {}, (), Stop(capture.location, why)), region.facts)
            continue
        count += 1
        show(f"following path {count}")
        point = dict.fromkeys(names, 0) | (verdict.counterexample or {})
        path = _confirmed(capture(point, region.facts), capture, region.facts)
        inside, guards = region.facts, region.guards
        for guard in path.guards:
            if not inside.implies(guard):
                if (outside := narrowed(inside, ~guard)) is not None:
                    pending.append(_Region(outside, (*guards, ~guard)))
                if _fixes_a_size(guard):
                    fixed[guard.variables].add(guard)
                inside, guards = inside.assume(guard), (*guards, guard)
        last = [guard for guard in path.guards[-1:] if path.stop is not None]
        ordered = (*(guard for guard in guards if guard not in last), *last)
        yield Covered(replace(path, guards=ordered), inside)
