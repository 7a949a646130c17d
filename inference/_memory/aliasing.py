"""Whether two buffers overlap, and when two of their elements are one.

Buffers in different allocations are apart, with one exception: a caller may pass one piece of
memory for two arguments, or pass a global. The answer then rests on someone's word that it does
not.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable
from typing import NamedTuple

from inference._memory.places import Allocation, Place
from inference._types.types import Shape

Pair = tuple[str, str]
"""Two buffers that must not overlap. One name twice means that its own elements must not."""


def overlap_text(pairs: Iterable[Pair]) -> str:
    subjects = [f"the elements of {a}" if a == b else f"{a} and {b}" for a, b in pairs]
    return ", and ".join(f"{each} do not overlap" for each in subjects)


def _may_be_passed(a: Allocation, b: Allocation) -> bool:
    return a.argument is not None and (b.argument is not None or b.is_global)


def apart_if(a: Place, b: Place, shared: Collection[int], since: int) -> set[Pair] | None:
    """The pairs that must not overlap for the two places to be apart; None if they may overlap.

    `shared` are the arguments for which the program itself passes overlapping memory. A promise
    counts only if it was made before the time `since`, as one in a loop holds for one iteration.
    """
    for (time, number), (then, other) in itertools.product(a.promises, b.promises):
        if time == then < since and number != other:
            return set()
    first, second = a.frame.allocations, b.frame.allocations
    if first is None or second is None or first & second:
        return None
    pairs = set()
    for x, y in itertools.product(first, second):
        if not (_may_be_passed(x, y) or _may_be_passed(y, x)):
            continue
        if all(each.is_global or each.argument in shared for each in (x, y)):
            return None
        if not (x.is_exclusive or y.is_exclusive):
            x, y = sorted((x, y), key=lambda each: (each.is_global, each.argument or 0))
            pairs.add((x.name, y.name))
    return pairs


class Coincidence(NamedTuple):
    """Two tuples that are equal wherever two accesses reach one element.

    That is so if no two elements of the buffers in `rests_on` overlap. With no `doubt`, the tuples
    are equal only there.
    """

    first: Shape
    second: Shape
    rests_on: frozenset[Pair] = frozenset()
    doubt: str = ""


def meeting(
    a: Place, at_a: Shape, b: Place, at_b: Shape, shared: Collection[int], since: int
) -> Coincidence | None:
    """Compares subscripts into two places, across all that runs from the time `since` on.

    None if nothing relates them.
    """
    first, second = a.locate(at_a), b.locate(at_b)
    free = [each for each in a.frame.allocations or () if each.has_free_strides]
    is_trusted = not any(each.argument in shared for each in free)
    is_same = a.frame == b.frame and a.frame.born < since
    if is_same and a.frame.keeps_apart and (is_trusted or not a.frame.is_one_to_one):
        rests_on = [(each.name, each.name) for each in free if a.frame.is_one_to_one]
        return Coincidence(first, second, frozenset(rests_on))
    if is_same or (a.frame.anchor is not None and a.frame.anchor == b.frame.anchor):
        one, other = a.frame.address(first), b.frame.address(second)
        if one is not None and other is not None:
            doubt = "meet only if strides let them" if free and is_trusted else ""
            return Coincidence((one,), (other,), doubt=doubt)
    return None
