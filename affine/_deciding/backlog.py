"""Facts that wait to be digested, with an index by variable and a point that meets them.

A backlog never changes, so any number of `Facts` may share it. It is a stack of layers, each more
than twice as large as the one above. A new fact is a layer of its own, and swallows those below it
that are too small. So 13 facts lie in at most four layers, and each has been copied at most a few
times: adding a fact and looking up a variable both take logarithmic time.
"""

from __future__ import annotations

from typing import final

from affine._values.condition import Condition, variables_of
from affine._values.expr import Atom


@final
class Backlog:
    """The `facts` of one layer and the `values` that it gave to variables, over those `below`."""

    def __init__(
        self, below: Backlog | None, facts: list[Condition], values: dict[Atom, int]
    ) -> None:
        while below is not None and len(below.facts) <= 2 * len(facts):
            facts, values = below.facts + facts, below.values | values
            below = below.below
        self.below: Backlog | None = below
        self.facts: list[Condition] = facts
        self.values: dict[Atom, int] = values
        self.count: int = len(facts) + (0 if below is None else below.count)
        self.users: dict[Atom, list[Condition]] = users_of(facts)

    def layers(self) -> list[Backlog]:
        """The newest first."""
        found: list[Backlog] = []
        layer: Backlog | None = self
        while layer is not None:
            found.append(layer)
            layer = layer.below
        return found

    def all_facts(self) -> list[Condition]:
        layers = self.layers()
        return [c for layer in reversed(layers) for c in layer.facts]

    def value(self, variable: Atom) -> int | None:
        for layer in self.layers():
            if variable in layer.values:
                return layer.values[variable]
        return None


def users_of(facts: list[Condition]) -> dict[Atom, list[Condition]]:
    """The facts that mention each variable."""
    users: dict[Atom, list[Condition]] = {}
    for c in facts:
        for v in variables_of(c):
            users.setdefault(v, []).append(c)
    return users
