"""Restates a claim of one point as a condition on the function's arguments that suffices for it."""

from __future__ import annotations

from affine import Condition
from inference._interpreter.lifting import on_every_run
from inference._interpreter.scope import Need, Scope


class Lifter:
    """Accesses in one loop share their claims, so it keeps what it has found."""

    def __init__(self) -> None:
        self._lifted: dict[tuple[Scope, Condition], Condition | None] = {}

    def lift(self, scope: Scope, need: Need) -> Condition | None:
        if scope.parent is None:
            return need.condition
        key = scope, need.condition
        if key not in self._lifted:
            # Whatever data decides, a condition that is met anyway suffices.
            is_by_data = bool(scope.opaque_in(scope.guard.variables))
            if is_by_data and (scope.is_blind or not scope.loops):
                outer: Condition | None = need.condition
            else:
                outer = on_every_run(scope, need)
            if outer is not None and not scope.loops and outer != need.condition:
                # A guard that the loops around cannot lift is dropped, which only asks for more.
                if self.lift(scope.parent, need._replace(condition=outer)) is None:
                    outer = need.condition
            if outer is not None:
                outer = self.lift(scope.parent, need._replace(condition=outer))
            self._lifted[key] = outer
        return self._lifted[key]
