"""`normalize-loops`: each loop counts from 0 by 1, and its body computes the old variable."""

from __future__ import annotations

from collections.abc import Sequence

from affine import Expr, as_expr, maximum
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.operations import INDEX_BITS, Value
from inference._rewriting.body import Body
from inference._rewriting.editing import restating
from inference._rewriting.editing.affine_forms import (
    Form,
    listed_terms,
    read_form,
    term,
    values_in,
    write_form,
)
from inference._rewriting.editing.loop_forms import FOR_LOOPS, inits_of
from inference._rewriting.editing.places import written_in
from inference._rewriting.editing.roles import LOOPS
from inference._rewriting.editing.values import Role, Ssa
from inference._rewriting.emitting.bounds import early_value
from inference._rewriting.emitting.emitter import Emitter
from inference._rewriting.emitting.lowering import can_lose_role, lose_role
from inference._types.formulas import ONE, ZERO, in_signed_range


def _recount(body: Body, op: MlirOp, old: Value, start: Expr, step: Expr, type: str = "") -> None:
    """Gives the loop a new counter, and its old variable the value `start + step * counter`."""
    editor, variable = body.editor, body.editor.original(old)
    if (start, step) == (ZERO, ONE) and not type:
        return
    is_used = variable.origin in editor.users
    counter = editor.new(type or variable.type, f"{old.name}_count")
    counter.role, counter.may_be_dim = variable.role, variable.may_be_dim
    editor.draft(op).redefine(old.name, counter if is_used else None, type)
    if not is_used:
        return
    emitter, formula = Emitter(body, op, is_nested=True), start + step * counter.variable
    value = emitter.affine(formula) if op.name in LOOPS else emitter.arith(formula, counter.type)
    if type:
        value = emitter.define(f"arith.trunci {value} : {type} to {variable.type}", variable.type)
    editor.succeed(old, value)
    emitter.insert(written_in(op.regions[0][0])[0])


def _affine(body: Body, op: MlirOp) -> None:
    editor, groups = body.editor, read_form(body.editor, op).groups
    steps = [op.attribute("step")] if op.name == "affine.for" else op.attribute("steps")
    lowers, uppers = groups[: len(steps)], groups[len(steps) :]
    if all(lower == [0] and step == 1 for lower, step in zip(lowers, steps, strict=True)):
        return
    if min(steps) < 1:
        body.note(op, "its step is not positive")
        return
    emitter, variables = Emitter(body, op), op.regions[0][0].arguments
    lowers = [emitter.needed_arms(arms, -1) for arms in lowers]
    starts = [
        early_value(body, op, maximum(*arms), "%start") if arms[1:] else arms[0] for arms in lowers
    ]
    demoted = [
        variable
        for variable, start in zip(variables, starts, strict=False)
        if any(value.role is Role.NONE for value in values_in(editor, [start]))
    ]
    if blocker := next(filter(None, (can_lose_role(body, each) for each in demoted)), None):
        why = "it starts at a maximum of dims, which is no dim, and {} needs its variable as one"
        body.note(op, why.format(blocker.name))
        return
    counts = [
        emitter.needed_arms([(end - start).ceildiv(step) for end in upper for start in lower], 1)
        for lower, upper, step in zip(lowers, uppers, steps, strict=True)
    ]
    if not write_form(editor, op, Form([[ZERO] for _ in steps] + counts), has_unit_steps=True):
        body.note(op, "its trip count cannot be written as an affine bound")
        return
    for variable, start, step in zip(variables, starts, steps, strict=False):
        _recount(body, op, variable, start, as_expr(step))
    for variable in demoted:
        lose_role(body, variable)


def _count_without_wrapping(
    emitter: Emitter, lower: Expr, upper: Expr, step: Expr, type: str
) -> Ssa:
    """An empty loop may run from the greatest integer to the least, so `upper - lower` may wrap.
    `max(upper, lower) - lower` is always right, if it is read without sign."""
    first, found = emitter.arith(lower, type), emitter.arith(upper, type)
    if not emitter.is_nonnegative(upper - lower):
        found = emitter.binary("maxsi", found, first, "%end")
    if lower != 0:
        found = emitter.binary("subi", found, first, "%trips" if step == 1 else "%distance")
    if step != 1:
        found = emitter.binary("ceildivui", found, emitter.arith(step, type), "%trips")
    return found


def _distance_may_wrap(emitter: Emitter, lower: Expr, upper: Expr) -> bool:
    first, end = emitter.meaning(lower), emitter.meaning(upper)
    are_real = in_signed_range(first, INDEX_BITS) & in_signed_range(end, INDEX_BITS)
    return not emitter.body.holds(emitter.op, ~are_real | in_signed_range(end - first, INDEX_BITS))


def _count(emitter: Emitter, lower: Expr, upper: Expr, step: Expr, type: str = "index") -> Ssa:
    """It may be negative. A loop that never runs may have any step, and must not divide by 0."""
    divisor = step if emitter.is_nonnegative(step - 1) else maximum(step, 1)
    count = (upper - lower).ceildiv(divisor)
    if (number := emitter.body.simplified(emitter.op, emitter.meaning(count)).constant) is not None:
        count = as_expr(max(number, 0))
    elif type != "index" or _distance_may_wrap(emitter, lower, upper):
        return _count_without_wrapping(emitter, lower, upper, divisor, type)
    elif emitter.op.attribute("unsignedCmp") and not emitter.is_nonnegative(count):
        count = maximum(count, 0)
    return emitter.arith(count, type, "%trips")


def _obstacle(emitter: Emitter, ranges: Sequence[Sequence[Expr]], bits: int) -> str:
    for lower, upper, step in ranges:
        if emitter.is_nonnegative(-step):
            return "its step is not positive"
        if emitter.op.attribute("unsignedCmp"):
            if not all(map(emitter.is_nonnegative, (lower, upper, step))):
                return "it compares without sign, and a bound may have its highest bit set"
        if bits != INDEX_BITS and step != 1:
            first, end, stride = map(emitter.meaning, (lower, upper, step))
            last = first + (end - first).ceildiv(maximum(stride, 1)) * stride
            limit, holds = 1 << (bits - 1), emitter.body.holds
            if not any(
                holds(emitter.op, (end <= first) | (e < limit)) for e in (end + stride - 1, last)
            ):
                return f"its counter may overflow {bits} bits on the last step"
    return ""


def _wider_type(emitter: Emitter, lower: Expr, upper: Expr, bits: int) -> str:
    """One that holds the trip count, if the counter's own may not. No run takes 2**63 steps."""
    if bits == INDEX_BITS or emitter.is_nonnegative((1 << (bits - 1)) - 1 - (upper - lower)):
        return ""
    return f"i{max(INDEX_BITS, 2 * bits)}"


def _widened(emitter: Emitter, value: Ssa, wide: str) -> Expr:
    if value.literal is not None:
        return term(value)
    extended = emitter.define(f"arith.extsi {value} : {value.type} to {wide}", wide)
    extended.known = value.known
    return extended.variable


def _scf(body: Body, op: MlirOp) -> None:
    editor, variables = body.editor, op.regions[0][0].arguments
    rank = 1 if op.name == "scf.for" else len(variables)
    operands, type, bits = editor.operands(op), variables[0].type.text, variables[0].type.bits
    ranges = [[term(value) for value in operands[at : 3 * rank : rank]] for at in range(rank)]
    if all((lower, step) == (ZERO, ONE) for lower, _, step in ranges):
        return
    emitter = Emitter(body, op)
    if why := _obstacle(emitter, ranges, bits):
        body.note(op, why)
        return
    if wide := _wider_type(emitter, ranges[0][0], ranges[0][1], bits):  # only `scf.for` is narrow
        ranges = [[_widened(emitter, value, wide) for value in operands[:3]]]
    draft = editor.draft(op)
    for at, (lower, upper, step) in enumerate(ranges):
        if (lower, step) == (ZERO, ONE):
            continue
        zero, one = (body.available.constant(number, wide or type) for number in (0, 1))
        for place, value in enumerate(
            [zero, _count(emitter, lower, upper, step, wide or type), one]
        ):
            draft.set_operand(place * rank + at, value)
        _recount(body, op, variables[at], lower, step, wide)
    restating.set_counter_type(draft, type, wide or type)
    emitter.insert()


def _forall(body: Body, op: MlirOp) -> None:
    editor, operands = body.editor, iter(body.editor.operands(op))
    columns = listed_terms(op, restating.FORALL_LISTS, operands)
    lowers, _, steps = map(op.attribute, restating.FORALL_LISTS)
    if set(lowers) <= {0} and set(steps) <= {1}:
        return
    ranges, emitter = list(zip(*columns, strict=True)), Emitter(body, op)
    if why := _obstacle(emitter, ranges, INDEX_BITS):
        body.note(op, why)
        return
    counts = [_count(emitter, *each) for each in ranges]
    restating.set_forall_counts(editor.draft(op), counts, [*operands])
    for variable, (lower, _, step) in zip(op.regions[0][0].arguments, ranges, strict=False):
        _recount(body, op, variable, lower, step)
    emitter.insert()


_CHANGES = {
    **dict.fromkeys(LOOPS, _affine),
    **{"scf.for": _scf, "scf.parallel": _scf, "scf.forall": _forall},
}


def _drop_trivial(body: Body, op: MlirOp) -> bool:
    """A loop that never runs goes, and one that runs once leaves just its body."""
    editor, loop, block = body.editor, body.loop_of(op), op.regions[0][0]
    if loop is None or not body.holds(op, loop.step >= 1):
        return False
    inits, emitter = inits_of(editor, op), Emitter(body, op)
    pairs: list[tuple[Value, Ssa]]
    if body.holds(op, loop.upper <= loop.lower):
        pairs, is_run = list(zip(op.results, inits, strict=True)), False
    elif body.holds(op, (loop.lower < loop.upper) & (loop.upper <= loop.lower + loop.step)):
        start = editor.operands(op)[0] if op.name == "scf.for" else None
        start = start or emitter.affine(maximum(*read_form(editor, op).groups[0]), "%start")
        pairs, is_run = list(zip(block.arguments, [start, *inits], strict=True)), True
    else:
        return False
    # An `alloca` would outlive the body, and a yielded value may be no valid dim outside it.
    results = zip(op.results, map(editor.value, block.passes), strict=False) if is_run else ()
    has_stack = is_run and any(each.name == "memref.alloca" for each in op.inner())
    if has_stack or not all(editor.fits(new, old) for old, new in (*pairs, *results)):
        return False
    for old, new in pairs:
        editor.substitute(old, new)
    emitter.insert()
    if is_run:
        editor.inline(op, 0)
    else:
        editor.erase(op)
    return True


def _change(body: Body, op: MlirOp) -> None:
    if not (op.name in FOR_LOOPS and _drop_trivial(body, op)):
        _CHANGES[op.name](body, op)


def normalize_loops(body: Body) -> None:
    body.visit(lambda op: op.name in _CHANGES, _change)
