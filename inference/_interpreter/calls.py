"""Follows a call into its callee, once for equal arguments."""

from __future__ import annotations

from collections.abc import Sequence

from inference._interpreter.cursor import Cursor
from inference._interpreter.events import Called, Entered, Recalled, Unresolved, Worked
from inference._interpreter.memory import touch_anything
from inference._interpreter.regions import as_results, run_region
from inference._interpreter.scope import Need
from inference._values.contents import Table
from inference._values.evaluator import NoFormulaError, Real, Rough
from inference._values.known import Known, Shaped, leaves, place_of_value

_MAX_CALL_DEPTH = 48  # each level takes about ten of Python's thousand frames
_MAX_INLINED_OPS = 200_000


def _obstacle(here: Cursor, name: str) -> str:
    walk = here.walk
    if name in (walk.function, *walk.calls):
        return "the call is recursive"
    if len(walk.calls) >= _MAX_CALL_DEPTH:
        return f"calls are nested more than {_MAX_CALL_DEPTH} deep"
    if walk.ops_run > _MAX_INLINED_OPS:
        return f"more than {_MAX_INLINED_OPS:,} operations were followed already"
    return ""


def call_outside(here: Cursor, name: str) -> None:
    here.walk.events.append(Called(here.operation, name, (), is_outside=True))
    touch_anything(here, is_checked=False)


def _is_repeatable(here: Cursor, known: Known, opaque: int) -> bool:
    """Whether an equal call gives the very same value, and not new data or new memory."""
    if isinstance(known, Shaped):
        if known.place is not None or not isinstance(known.contents, Table | None):
            return False
    elif known is not None and not leaves(known):
        return False
    held = [*leaves(known), *(known.elements or () if isinstance(known, Shaped) else ())]
    return opaque == len(here.walk.opaque) or not any(
        isinstance(e, Rough) or here.is_opaque(e.num if isinstance(e, Real) else e)
        for e in held
        if e is not None
    )


def call(here: Cursor, name: str, arguments: Sequence[Known]) -> list[Known]:
    walk, op = here.walk, here.operation
    callee = walk.front.functions().get(name)
    if callee is None:
        here.gives_data = True
        call_outside(here, name)
        raise NoFormulaError(f"the body of {name} is not in the program")
    walk.events.append(Called(op, name, list(map(place_of_value, arguments)), is_outside=False))
    obstacle = _obstacle(here, name)
    walk.followed[op] = walk.followed.get(op, True) and not obstacle
    if obstacle:
        here.may_stop()
        touch_anything(here, is_checked=True)
        if not here.scope.is_dead:
            need = Need(here.fresh() >= 1, op, "what {} needs must hold", (name,))
            walk.events.append(Unresolved(need))
        raise NoFormulaError(obstacle)
    # In one scope, an equal call needs and touches just what the first one did.
    key = "call", name, tuple(arguments), walk.has_written, walk.is_probing, walk.is_sketching
    if key in here.scope.notes:
        results, start = here.scope.notes[key]
        if isinstance(start, Entered):
            walk.events.append(Recalled(start))
        return as_results(here, results)
    first_event, opaque = len(walk.events), len(walk.opaque)
    walk.calls.append(name)
    try:
        results = run_region(here, callee.body, arguments)
    finally:
        walk.calls.pop()
    has_work = walk.counts_work and any(type(e) is Worked for e in walk.events[first_event:])
    if not has_work and all(_is_repeatable(here, known, opaque) for known in results):
        here.note(key, (results, next(iter(walk.events[first_event : first_event + 1]), None)))
    return as_results(here, results)
