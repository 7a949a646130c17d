"""Pairs the functions of two programs by name, and compares each pair."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from affine import AffineError
from inference._interpreter.front_end import FrontEnd, Function
from inference._interpreter.solution import Question, Solution
from inference._queries.equal.function import Rules, compare
from inference._reports.equality import FunctionEquality


class Named(NamedTuple):
    front: FrontEnd
    name: str
    function: Function


def functions_by_name(modules: Sequence[FrontEnd]) -> dict[tuple[str, int], Named]:
    """Where several modules have a function of one name, a count tells those apart."""
    found: dict[tuple[str, int], Named] = {}
    counts: dict[str, int] = {}
    for front in modules:
        for name, function in front.functions().items():
            if function.op.attribute("function_type") is not None:
                counts[name] = counts.get(name, 0) + 1
                found[name, counts[name]] = Named(front, name, function)
    return found


def signature_of(named: Named) -> str:
    return str(named.function.op.attribute("function_type"))


def compare_pair(before: Named, after: Named, question: Question, rules: Rules) -> FunctionEquality:
    function = before.function
    if rules.definition_of(function.op) == rules.definition_of(after.function.op):
        return FunctionEquality(function.label or before.name, function.op.line, True)
    first = Solution(before.front, before.name, question)
    given = question._replace(assume=first.top.facts.conditions)
    return compare(first, Solution(after.front, after.name, given), rules)


def _verdicts(
    firsts: dict[tuple[str, int], Named],
    seconds: dict[tuple[str, int], Named],
    question: Question,
    rules: Rules,
    progress: Callable[[str], None],
) -> Iterator[FunctionEquality]:
    for key, before in firsts.items():
        progress(f"comparing @{before.name}")
        if key in seconds:
            yield compare_pair(before, seconds[key], question, rules)
        elif not before.function.is_private:
            why = "`after` has no function of this name"
            yield FunctionEquality(before.name, before.function.op.line, None, why)


def compare_programs(
    before: Sequence[FrontEnd],
    after: Sequence[FrontEnd],
    question: Question,
    rules: Rules,
    progress: Callable[[str], None],
) -> tuple[FunctionEquality, ...]:
    firsts, seconds = functions_by_name(before), functions_by_name(after)
    common = [key for key in firsts if key in seconds]
    if not common:
        one, other = (
            ", ".join(f"@{n}" for n, _ in list(s)[:8]) or "none" for s in (firsts, seconds)
        )
        raise AffineError(f"no function is in both programs: one has {one}, and the other {other}")
    for key in common:
        old, new = signature_of(firsts[key]), signature_of(seconds[key])
        if old != new:
            raise AffineError(f"the signatures of @{key[0]} differ: {old} has become {new}")
    return tuple(_verdicts(firsts, seconds, question, rules, progress))
