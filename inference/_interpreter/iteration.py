"""Opens the scope of a loop nest, whether it is written out or implied by an operation."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from affine import Loop
from inference._interpreter.cursor import Cursor
from inference._interpreter.scope import Scope
from inference._interpreter.site import Range
from inference._rules.spaces import within
from inference._types.formulas import ONE, ZERO
from inference._types.types import Shape

# The layers of a model repeat their loops.
_loop, _within = functools.lru_cache(64)(Loop), functools.lru_cache(64)(within)


def loop_scope(here: Cursor, names: Sequence[str], ranges: Sequence[Range]) -> Scope:
    loops: list[Loop] = []
    for name, (lower, upper, step) in zip(names, ranges, strict=True):
        if step != 1:
            here.require(step >= 1, "the step {} must be positive", step)
        var = here.loop_variable(name, [loop.var for loop in loops])
        loops.append(_loop(var, lower, upper, step))
    return here.walk.enter(here.scope, _within(tuple(loops)), tuple(loops))


def box_scope(here: Cursor, sizes: Shape) -> Scope:
    """The scope of the implicit loops of a structured operation."""
    names = [f"d{at}" for at in range(len(sizes))]
    scope = loop_scope(here, names, [(ZERO, size, ONE) for size in sizes])
    scope.is_box = True
    return scope


def lane_scope(here: Cursor, shape: Shape) -> tuple[Scope, Shape]:
    """The scope of one index of a tensor or a vector, and that index. A dim of size 1 has no
    loop."""
    dims = [dim for dim, size in enumerate(shape) if size != 1]
    scope = loop_scope(here, [f"lane{d}" for d in dims], [(ZERO, shape[d], ONE) for d in dims])
    scope.is_lanes = True
    moving = dict(zip(dims, scope.loops, strict=True))
    return scope, tuple(moving[d].var if d in moving else ZERO for d in range(len(shape)))
