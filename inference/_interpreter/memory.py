"""Joins an operation's stated effects to what its rule found: records accesses, and places results.

A rule reports where it accesses an operand. `finish` then goes through the effects, and records
each operand that the rule left out as an access at unknown places. So a rule that fails, or forgets
an operand, can make a verdict unknown but never wrong.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from affine import AffineMap, Box, Condition, Expr, Loop, all_of
from inference._interpreter.cursor import Cursor
from inference._interpreter.events import MemoryAccess, Mode
from inference._interpreter.iteration import box_scope
from inference._interpreter.scope import Scope, tick
from inference._ir.effects import PURE, Gives, Reach
from inference._ir.operations import Value
from inference._memory.places import BEFORE_THE_RUN, Allocation, Place, one_of, whole
from inference._rules.bounds import Claim, element_claims, strided_claim
from inference._rules.coverage import stays_within
from inference._rules.domain import WINDOW, windows
from inference._types.formulas import ONE, ZERO, in_box
from inference._types.types import MemRefType, Shape
from inference._values import tensors
from inference._values.contents import Bounded
from inference._values.evaluator import Element, Real
from inference._values.known import Known, Shaped, place_of_value


def _mode(here: Cursor, container: Value) -> Mode:
    effects, op = here.step.effects, here.operation
    if container in effects.written_by(op):
        return Mode.ATOMIC if effects.is_atomic else Mode.WRITE
    return Mode.VIEW if effects.gives.is_view and effects.reads is None else Mode.READ


def _record(
    here: Cursor,
    mode: Mode,
    operand: Value,
    claims: tuple[Claim, ...] | None = None,
    subscripts: Shape | None = None,
    lanes: tuple[Loop, ...] = (),
    scope: Scope | None = None,
) -> None:
    known = here.walk.known.get(operand)
    place, shape = place_of_value(known), known.type.shape if isinstance(known, Shaped) else None
    here.step.covered.add((operand, mode))
    here.walk.has_written |= operand.type.is_buffer and mode not in (Mode.READ, Mode.VIEW)
    if not here.walk.policy.trusts_accesses:
        inner = scope or here.scope
        where = operand, place, shape, subscripts, lanes
        is_optional = inner is not here.step.scope
        here.walk.events.append(
            MemoryAccess(here.operation, inner.now(), mode, claims, *where, is_optional)
        )


def _block(
    here: Cursor, starts: Shape, extents: Shape, steps: Shape
) -> tuple[Shape, tuple[Loop, ...]]:
    """The subscripts of a block of elements, and the lanes that run over it."""
    subscripts, lanes = list(starts), []
    for dim, (count, step) in enumerate(zip(extents, steps, strict=True)):
        if count != 1 and not here.walk.policy.trusts_accesses:
            lanes.append(Loop(here.loop_variable(f"lane{dim}"), 0, count))
            subscripts[dim] += lanes[-1].var * step
    return tuple(subscripts), tuple(lanes)


def _everywhere(here: Cursor, shape: Shape) -> tuple[Shape, tuple[Loop, ...]]:
    return _block(here, (ZERO,) * len(shape), shape, (ONE,) * len(shape))


def _require(here: Cursor, claims: Iterable[Claim]) -> None:
    for claim in claims if here.walk.policy.trusts_accesses else ():
        here.require(claim.condition, claim.template, *claim.values, exact=claim.exact)


def access(
    here: Cursor,
    container: Value,
    indices: Sequence[Expr],
    extents: Sequence[Expr] = (),
    *,
    steps: Sequence[Expr] = (),
    claims: Iterable[Claim] | None = None,
) -> None:
    shape = here.type(container).shape
    reach, apart = ((*[ONE] * (len(shape) - len(given)), *given) for given in (extents, steps))
    listed = tuple(element_claims(shape, indices, reach) if claims is None else claims)
    here.step.window = tuple(indices), reach, apart
    _record(here, _mode(here, container), container, listed, *_block(here, *here.step.window))
    _require(here, listed)


def access_somewhere(here: Cursor, container: Value) -> None:
    _record(here, _mode(here, container), container)


def touch_anything(here: Cursor, is_checked: bool) -> None:
    """If it `is_checked`, it might go out of bounds, and so it is an unknown access."""
    here.walk.has_written = True
    if not here.walk.policy.trusts_accesses:
        claims = None if is_checked else ()
        here.walk.events.append(
            MemoryAccess(here.operation, here.scope.now(), Mode.ANYTHING, claims)
        )


def load(here: Cursor, container: Value, indices: Sequence[Expr]) -> Element:
    access(here, container, indices)
    source, index = here.shaped(container), tuple(indices)
    if source.elements is not None:
        index = tuple(map(here.simplify, index))
    if container.type.is_buffer and source.elements is None:
        here.gives_data = source.is_data and not (here.walk.has_written or here.scope.loop_names())
        return None
    # Contents say nothing of what lies outside them.
    is_plain = source.contents is None or (isinstance(source.contents, Bounded) and source.is_data)
    here.gives_data = source.is_data
    if is_plain or here.holds(all_of(in_box(index, source.type.shape))):
        return tensors.element_at(here, source, index)
    return None


def store(here: Cursor, value: Value, container: Value, indices: Sequence[Expr]) -> Known:
    access(here, container, indices)
    target, (known,) = here.shaped(container), here.known([value])
    is_listed = target.elements is not None
    if not (is_listed or (container.type.holds_integers and not container.type.is_buffer)):
        return Shaped(target.type)
    element = known if isinstance(known, Expr | Condition | Real) else None
    after = tensors.replaced(target, list(map(here.simplify, indices)), element)
    if container.type.is_buffer:
        here.walk.known[container] = replace(target, contents=after)
    return Shaped(target.type, after)


def within_allocation(
    here: Cursor, container: Value, offset: Expr, sizes: Shape, strides: Shape
) -> None:
    place = place_of_value(here.walk.known.get(container))
    allocation = place and place.frame.anchor
    found = allocation and allocation.type
    if isinstance(found, MemRefType) and found.strides is not None:
        claim = strided_claim(found, offset, sizes, strides)
        # Around a strided buffer there may be more, so a view that reaches past it is not refuted.
        if found.is_identity or here.holds(claim.condition):
            _record(here, Mode.VIEW, container, (claim,))
            _require(here, [claim])
            return
    _record(here, Mode.VIEW, container)
    here.not_followed("whether its result lies within the allocation is not known")


def sweep(here: Cursor, maps: Sequence[AffineMap], shapes: Sequence[Shape], sizes: Shape) -> None:
    """Only a subscript that is more than one loop can leave its dim."""
    if here.walk.policy.trusts_accesses and here.noted(("windowless", id(maps))):
        return
    found = list(windows(maps, shapes))
    if not found:
        here.note(("windowless", id(maps)), maps)
    if here.walk.policy.trusts_accesses:
        for operand, dim, subscript, size in found:
            if subscript != 0 or size != 1:
                box = Box(AffineMap(maps[0].dims, [subscript]), sizes, here.facts, size.variables)
                condition, exact = stays_within(box, box.map.results[0], size)
                here.require(condition, WINDOW, subscript, operand, size, dim, exact=exact)
        return
    windowed = {window[0] for window in found} if not here.walk.policy.writes_code else set()
    places = map(place_of_value, here.known(here.operands))
    wanted = [at for at, place in enumerate(places) if place is not None or at in windowed]
    if not wanted:
        return
    scope, lanes = (box_scope(here, sizes), ()) if windowed else (here.scope, _box(here, sizes))
    index = [loop.var for loop in lanes or (scope.loops if windowed else ())]
    first_output = len(here.operands) - len(here.step.effects.written_by(here.operation))
    for at in wanted:
        place = maps[at](*index)
        claims = tuple(
            Claim((place[dim] >= 0) & (place[dim] < size), WINDOW, (place[dim], at, size, dim))
            for owner, dim, _, size in found
            if owner == at
        )
        mode = Mode.WRITE if at >= first_output else Mode.READ
        _record(here, mode, here.operands[at], claims, place, lanes, scope)


def _box(here: Cursor, sizes: Shape) -> tuple[Loop, ...]:
    return tuple(Loop(here.loop_variable(f"d{at}"), 0, size) for at, size in enumerate(sizes))


def finish(here: Cursor, is_followed: bool) -> None:
    """Records each access that the effects have and the rule did not report."""
    effects, op, covered = here.step.effects, here.operation, here.step.covered
    if effects is PURE and not here.walk.shared:
        return
    if effects.reach is not Reach.NOTHING:
        touch_anything(here, is_checked=effects.reach is Reach.UNKNOWN)
    if is_followed and (here.walk.policy.trusts_accesses or not here.walk.has_places):
        here.walk.has_written |= here.walk.has_places and not effects.changes_nothing(op)
        return
    written = Mode.ATOMIC if effects.is_atomic else Mode.WRITE
    stated = [(value, Mode.READ) for value in effects.read_by(op)]
    stated += [(value, written) for value in effects.written_by(op)]
    for value, mode in dict.fromkeys(stated):
        known = here.walk.known.get(value)
        is_shaped = value.type.is_buffer or value.type.template or value.type.hides_sizes
        # A rule that runs reports each access to a tensor that could be out of bounds.
        if (value, mode) in covered or not (value.type.is_buffer if is_followed else is_shaped):
            continue
        if is_followed and effects.is_whole:
            everywhere = _everywhere(here, known.type.shape) if isinstance(known, Shaped) else ()
            _record(here, mode, value, (), *everywhere)
        else:
            _record(here, mode, value)
            covered.update(each for each in stated if not each[0].type.is_buffer)
    for value in effects.freed_by(op):
        _record(here, Mode.WRITE, value, ())
    if not is_followed and effects.gives.is_view and op.operands[0].type.is_buffer:
        place = place_of_value(here.walk.known.get(op.operands[0]))
        anchor = None if place is None else place.frame.anchor
        # The sizes that a cast gives an argument are the caller's promise, as its type's are.
        if effects.gives is not Gives.SAME or anchor is None or anchor.argument is None:
            _record(here, Mode.VIEW, op.operands[0])
    for value in op.operands if effects.sees_elements else ():
        is_shared = not value.type.is_buffer and place_of_value(here.walk.known.get(value))
        if is_shared and (value, Mode.READ) not in covered and not _is_only_written(here, value):
            _record(here, Mode.READ, value, ())


def _is_only_written(here: Cursor, tensor: Value) -> bool:
    """Any use of a tensor that iterations share reads it, but for the one that puts a part back."""
    return not here.results and tensor not in here.step.effects.read_by(here.operation)


def place_of_result(here: Cursor, at: int, found: Known, given: Known) -> Place:
    """`given` is what the rule gave for a buffer, and `found` is that with its type completed."""
    effects, op, name = here.step.effects, here.operation, here.results[at].name
    shaped, now = found.type if isinstance(found, Shaped) else None, tick()
    if effects.gives is Gives.NEW:
        return whole(Allocation(name, now, type=shaped))
    if effects.gives is Gives.GLOBAL and effects.symbol is not None:
        return whole(Allocation(f"@{effects.symbol(op)}", BEFORE_THE_RUN, type=shaped))
    if not effects.gives.is_view:
        place = place_of_value(given) if effects.gives is Gives.PASSED else None
        return place or one_of([None], name, shaped, now)
    is_paired = effects.gives in (Gives.SAME, Gives.DISTINCT)
    source = here.walk.known.get(op.operands[at if is_paired else 0])
    place = place_of_value(source)
    if place is None or shaped is None or not isinstance(source, Shaped):
        return (
            place if place and is_paired and shaped is None else one_of([place], name, shaped, now)
        )
    if is_paired:
        place = place.cast(name, shaped, now)
        promise = {(here.step.time, at)} if effects.gives is Gives.DISTINCT else set()
        return place._replace(promises=place.promises | promise)
    if effects.gives is Gives.RETYPED or not here.step.is_followed:
        return one_of([place], name, shaped, now)
    if effects.gives is Gives.WINDOW and here.step.window is not None:
        if (part := place.window(*here.step.window, shaped.shape)) is not None:
            return part
    return place.reframed(name, shaped, now, is_one_to_one=effects.gives is Gives.RESHAPED)
