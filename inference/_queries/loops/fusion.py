"""Whether two loops over one range may run as one.

Each iteration of the second then comes before the later iterations of the first. So no element may
be touched by both of those, if either writes it.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence

from affine import Expr, Footprint, Loop, find_dependences, fresh_name, symbol
from inference._interpreter.events import LoopRun, MemoryAccess, Mode
from inference._interpreter.scope import Scope
from inference._memory.aliasing import Pair, apart_if, meeting
from inference._queries.loops.footprints import route_of
from inference._queries.loops.parallel import MAX_PAIRS, named_access
from inference._rules.spaces import names_of_loops, stepping
from inference._types.types import Shape


def _footprint(touch: MemoryAccess, place: Shape, body: Scope, var: Expr) -> Footprint:
    """In terms of the variable of the joined loop."""
    found, meant = route_of(touch, body).footprint(place, body)[0], {body.loops[0].var: var}
    loops = [
        Loop(x.var, *(e.substitute(meant) for e in (x.lower, x.upper, x.step))) for x in found.loops
    ]
    return Footprint(
        [e.substitute(meant) for e in found.subscripts], loops, found.where.substitute(meant)
    )


def fusion_obstacle(
    runs: tuple[LoopRun, LoopRun],
    touches: Sequence[Sequence[MemoryAccess]],
    shared: Collection[int],
) -> tuple[str, set[Pair]]:
    """Why they may not be joined, if they may not; and else the buffers that must be apart."""
    first, second = (run.body for run in runs)
    since, needs_apart = runs[1].point.time, set[Pair]()
    assert first is not None and second is not None
    live = [
        [t for t in side if (t.place or t.mode is Mode.ANYTHING) and t.mode is not Mode.VIEW]
        for side in touches
    ]
    pairs = [(a, b) for a, b in itertools.product(*live) if a.writes or b.writes]
    if len(pairs) > MAX_PAIRS:
        return f"they have more than {MAX_PAIRS:,} pairs of accesses to compare", needs_apart
    taken = set(runs[0].point.scope.opaque).union(
        *(c.variables for c in runs[1].point.facts.conditions)
    )
    taken.update(*(names_of_loops([*t.point.loops, *t.lanes]) for side in live for t in side))
    own = stepping(second.loops[0])
    loop = Loop(symbol(fresh_name("joined", taken)), own.lower, own.upper, own.step)
    for a, b in pairs:
        if a.place is None or b.place is None:
            op = (a if a.place is None else b).op
            return f"what {op.name} on line {op.line} does is not known", needs_apart
        if (apart := apart_if(a.place, b.place, shared, since)) is not None:
            needs_apart |= apart
            continue
        both = f"{named_access(b)}, would run before {named_access(a)},"
        places = None
        if a.subscripts is not None and b.subscripts is not None:
            places = meeting(a.place, a.subscripts, b.place, b.subscripts, shared, since)
        if places is None:
            return f"{both} and they may touch the same memory", needs_apart
        early = _footprint(a, places.first, first, loop.var)
        late = _footprint(b, places.second, second, loop.var)
        names = early.where.variables | late.where.variables | names_of_loops([loop])
        facts = runs[1].point.about(names)
        for each in find_dependences([loop], [late], [early], facts=facts):
            if each.kind == "flow":  # from the second loop's access to a later one of the first's
                doubt = "might touch" if each.iterations is None or places.doubt else "touches"
                return f"{both} and {doubt} the same element", needs_apart
        needs_apart |= places.rests_on
    return "", needs_apart
