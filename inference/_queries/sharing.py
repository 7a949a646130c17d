"""The arguments for which the program's own calls pass memory that overlaps."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping

from inference._interpreter.events import Called
from inference._interpreter.scope import tick
from inference._interpreter.solution import Solution
from inference._memory.aliasing import apart_if


def _overlapping(call: Called, shared: set[int]) -> Iterator[int]:
    """The arguments that are given memory which another argument or a global may be too, or whose
    own elements may meet. `shared` are such arguments of the caller."""
    places = {at: place for at, place in enumerate(call.places) if place is not None}
    for at, place in places.items():
        found = place.frame.allocations
        is_apart = place.is_one_to_one and place.frame.keeps_apart
        if found is None or not is_apart or any(x.is_global or x.argument in shared for x in found):
            yield at
    for (at, a), (other, b) in itertools.combinations(places.items(), 2):
        if apart_if(a, b, shared, tick()) is None:
            yield from (at, other)


def shared_arguments(solutions: Mapping[str, Solution]) -> dict[str, set[int]]:
    """The shared arguments of each function. Sharing is handed on through calls and recursion."""
    shared = {name: set[int]() for name in solutions}
    pending = dict.fromkeys(solutions)
    while pending:
        name = pending.popitem()[0]
        for call in solutions[name].events(Called):
            found = set(_overlapping(call, shared[name]))
            if call.callee in shared and not found <= shared[call.callee]:
                shared[call.callee] |= found
                pending[call.callee] = None
    return shared
