"""Finds the shapes that a program states of its values, and that are untrue."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from affine import FALSE, AffineError, Expr, all_of, eq
from inference._interpreter.events import Defined
from inference._interpreter.solution import Solution
from inference._queries.acceptance import sizes_in_question
from inference._queries.summary import Summary
from inference._reports.size_records import Misstatement
from inference._types.types import Shape
from inference._values.known import Shaped

_Point = tuple[tuple[str, int], ...]


def misstatements(solution: Solution, summary: Summary) -> Iterator[Misstatement]:
    """Only those with a counterexample among the sizes in question that the function accepts."""
    signature = solution.signature
    try:
        facts = summary.facts.assume(*sizes_in_question(solution))
    except AffineError:
        return

    @functools.cache
    def refutation(stated: tuple[Expr | None, ...], found: Shape) -> _Point | None:
        pairs = [(a, b) for a, b in zip(stated, found, strict=False) if a is not None and a != b]
        claims = [eq(a, b) for a, b in pairs if b.variables <= signature.variables.keys()]
        if len(stated) == len(found) and not claims:
            return None
        point = facts.prove(all_of(claims) if len(stated) == len(found) else FALSE).counterexample
        if point is None:
            return None
        return tuple((name, point[name]) for name in signature.variables if name in point)

    for each in solution.events(Defined):
        kind, known = each.value.type, each.known
        is_shown = not (kind.is_inner or each.is_dead)
        if kind.stated and kind.stated.is_claim and is_shown and isinstance(known, Shaped):
            stated = tuple(
                None if e is None else e.substitute(signature.names) for e in kind.stated.shape
            )
            found = tuple(map(summary.tidy, known.type.shape))
            if (point := refutation(stated, found)) is not None:
                yield Misstatement(each.value.name, stated, found, point)
