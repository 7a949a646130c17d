"""What an access touches in one iteration of a loop around it."""

from __future__ import annotations

from typing import NamedTuple

from affine import Condition, Footprint, Loop, all_of
from inference._interpreter.events import MemoryAccess
from inference._interpreter.scope import Scope
from inference._rules.spaces import names_of_loops, stepping
from inference._types.types import Shape, names_in

_ANY_VALUE = 1 << 128  # past the range of any integer that can be a subscript


class Route(NamedTuple):
    """The loops and conditions between a loop's body and an access, with the access's lanes.

    With `doubt`, they allow more than the access may do.
    """

    touch: MemoryAccess
    loops: tuple[Loop, ...]
    guard: Condition
    doubt: str

    def footprint(self, subscripts: Shape, body: Scope) -> tuple[Footprint, frozenset[str]]:
        """Also the variables that decide where it goes, which its buffer's sizes do not."""
        at, shape = self.touch.point, self.touch.shape or ()
        deciding = names_in(subscripts) | names_of_loops(self.loops) | self.guard.variables
        places = zip(self.touch.subscripts or (), shape, strict=False)
        inside = [(e >= 0) & (e < size) for e, size in places]
        names = deciding.union(*(c.variables for c in inside))
        ranges = at.scope.kept_aside([name for name in names if body.varies([name])], at.time)
        where = all_of([self.guard, *inside, *ranges])
        # A value without a formula that is made anew in the body may be anything, each time.
        varying = sorted(name for name in names | where.variables if body.varies([name]))
        loops = [Loop(name, -_ANY_VALUE, _ANY_VALUE) for name in varying]
        return Footprint(subscripts, [*loops, *self.loops], where), deciding


def route_of(touch: MemoryAccess, body: Scope) -> Route:
    """The access must be run within the body's scope."""
    scopes = touch.point.scope.ancestry()
    between = scopes[: scopes.index(body)][::-1]
    loops = [loop for scope in between if not scope.is_blind for loop in scope.loops]
    guard = all_of(scope.guard for scope in between if not scope.loops)
    doubt = "runs an unknown number of times" if any(s.is_blind for s in between) else ""
    return Route(touch, (*map(stepping, loops), *touch.lanes), guard, doubt)
