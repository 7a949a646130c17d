"""Whether facts can all hold, and if not, which few of them clash."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from affine._deciding.budgets import WITNESS_CASES, WITNESS_TRIALS
from affine._deciding.component import Component
from affine._deciding.knowledge import NOTHING, Knowledge, flattened, positive_divisors
from affine._deciding.ranges import Ranges
from affine._deciding.search import Search
from affine._errors import ContradictionError, LimitError
from affine._isl.context import OutOfBudgetError
from affine._values.condition import Condition, in_order, is_true

_Item = TypeVar("_Item")


def _is_witnessed(component: Component, cases: int) -> bool | None:
    """Looks for a point of a new component. False if it has none, and None if that stays open."""
    point = component.trials(component.facts).find(0, 1 + WITNESS_TRIALS)
    if point is None:
        if not cases:
            return None
        try:
            ranges = Ranges(component.digest.bounds, {})
            point = Search(component.conditions(), ranges, cases).find_point()
        except (OutOfBudgetError, LimitError):
            return None
        if point is None:
            return False
        for v in component.variables:
            point.setdefault(v, 0)  # only facts that always hold mention it
    component.witness = point
    return True


def extension(
    earlier: Knowledge, parts: list[Condition], cases: int = WITNESS_CASES
) -> Knowledge | None:
    """`earlier` with more conjuncts, or None if they are shown to clash. isl may use `cases`."""
    knowledge = earlier.extended(parts)
    return knowledge if knowledge is not None and has_points(knowledge, earlier, cases) else None


def has_points(new: Knowledge, earlier: Knowledge, cases: int = WITNESS_CASES) -> bool:
    """Gives witnesses to the components that `earlier` lacks. False if one has no point."""
    if new.unwitnessed is earlier.unwitnessed:
        return True
    for component in new.unwitnessed:
        if component not in earlier.unwitnessed and _is_witnessed(component, cases) is False:
            return False
    new.unwitnessed = [component for component in new.unwitnessed if component.witness is None]
    return True


def _clashes(parts: list[Condition]) -> bool:
    return extension(NOTHING, parts + flattened(positive_divisors(parts))) is None


def minimal_subset(items: list[_Item], suffices: Callable[[list[_Item]], bool]) -> list[_Item]:
    """A subset that still suffices and from which no item can be spared."""
    chunk = max(len(items) // 2, 1)
    while True:
        at = 0
        while at < len(items):
            rest = items[:at] + items[at + chunk :]
            if suffices(rest):
                items = rest
            else:
                at += chunk
        if chunk == 1:
            return items
        chunk //= 2


def contradiction(parts: list[Condition]) -> ContradictionError:
    """The error for conjuncts that clash. It names a few that suffice."""
    ordered = in_order([c for c in dict.fromkeys(parts) if not is_true(c)])
    return ContradictionError(tuple(minimal_subset(ordered, _clashes)))


def knowledge_of(conditions: list[Condition]) -> Knowledge:
    """Raises `ContradictionError` if the conditions are shown to clash."""
    parts = flattened(conditions + positive_divisors(conditions))
    knowledge = extension(NOTHING, parts)
    if knowledge is None:
        raise contradiction(parts)
    return knowledge
