"""Facts that mention a variable which a call itself runs over a range."""

from __future__ import annotations

from collections.abc import Callable, Collection

from affine._errors import AffineError, ContradictionError
from affine._facts import Facts
from affine._values.condition import conjuncts


def facts_free_of(
    names: Collection[str], facts: Facts, within: Callable[[Facts], Facts], advice: str = ""
) -> Facts:
    """The facts that say nothing of these variables. `within` adds the variables' ranges to those.

    Any other fact must follow from the ranges. If it did not, an answer for the whole range could
    break it, so it is refused.
    """
    parts = [part for condition in facts.conditions for part in conjuncts(condition)]
    moving = [part for part in parts if not part.variables.isdisjoint(names)]
    if not moving:
        return facts
    outside = Facts(*(part for part in parts if part.variables.isdisjoint(names)))
    try:
        inside = within(outside)
    except ContradictionError:  # the range is empty, so there is nothing to narrow
        return outside
    for part in moving:
        if not inside.prove(part):
            name = min(part.variables.intersection(names))
            raise AffineError(
                f"the fact `{part}` would narrow the range of `{name}`; "
                f"state it in that range{advice}"
            )
    return outside
