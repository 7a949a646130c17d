"""`parallelize`: each `for` loop that is proved parallel becomes a parallel one."""

from __future__ import annotations

from typing import NamedTuple

from affine import maximum, minimum
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.operations import Value
from inference._memory.aliasing import overlap_text
from inference._rewriting.body import Body
from inference._rewriting.editing.affine_forms import read_form
from inference._rewriting.editing.editor import terminator
from inference._rewriting.editing.loop_forms import (
    FOR_LOOPS,
    inits_of,
    loses_annotations,
    make_affine_parallel,
    make_scf_parallel,
)
from inference._rewriting.editing.poison import makes_a_promise
from inference._rewriting.editing.values import Line
from inference._rewriting.emitting.emitter import Emitter
from inference._rewriting.emitting.lowering import can_lose_role, lose_role

_JOINS = [f"arith.{name}" for name in "addi muli andi ori xori minsi maxsi minui maxui".split()]
_AFFINE_JOINS = _JOINS[:4]  # which `affine.parallel` takes in every MLIR that is read


class _Reduction(NamedTuple):
    join: MlirOp
    term: Value


def _reduction(body: Body, loop: MlirOp, at: int) -> _Reduction | str:
    """How the loop joins terms into one of its carried values, or why that is no reduction."""
    block, users = loop.regions[0][0], body.editor.users
    total, new = block.arguments[at + 1], block.passes[at]
    join = next(iter(users.get(total, ())), None)
    if total.type.template is not None:
        return f"it carries {total.name}, and a parallel loop carries only numbers"
    if join is None or join.parent is not loop or list(join.results) != [new]:
        return f"it carries {total.name} from each iteration to the next"
    if len(users[total]) > 1 or users[new] != [terminator(block)]:
        return f"it uses the partial results of {total.name}"
    if total.type.precision:
        return f"{total.name} is a float, which would round otherwise in another order"
    if join.name not in _JOINS or not total.type.bits:
        return f"it carries {total.name} through {join.name}, whose order matters"
    if makes_a_promise(join):
        return f"{total.name} is promised not to overflow, which another order may not keep"
    return _Reduction(join, join.operands[join.operands[0] is total])


def _obstacle(body: Body, op: MlirOp) -> str:
    run, counter = body.run_of(op), op.regions[0][0].arguments[0]
    if run is None or run.body is None or run.obstacle:
        return (run and run.obstacle) or "no formula was found for its iterations"
    if counter.type.text != "index" or op.attribute("unsignedCmp"):
        return "a parallel loop counts a signed index"
    if stop := body.stopping(op):
        return f"its {stop.name} on line {stop.line} may stop the run, which shows the order"
    if loses_annotations(body.editor, op):
        return "it has attributes of another tool, in the generic form"
    answer = body.loop_finder.answer(run, run.body, 0, op.regions[0][0].arguments[1:])
    if not answer.parallel:
        return answer.why
    if answer.needs_apart and body.given.may_alias:
        return f"it is parallel if {overlap_text(answer.needs_apart)}; --no-alias says so"
    return ""


def _change(body: Body, op: MlirOp) -> None:
    editor, block = body.editor, op.regions[0][0]
    if not body.is_reached(op) or len(block.ops) == 1:
        return
    found = [_reduction(body, op, at) for at in range(len(op.results))]
    if why := next((each for each in found if isinstance(each, str)), "") or _obstacle(body, op):
        body.note(op, why)
        return
    reductions = [each for each in found if isinstance(each, _Reduction)]
    joins = [(each.join.name, editor.value(each.term)) for each in reductions]
    stays_affine = op.name == "affine.for" and all(
        name in _AFFINE_JOINS and term.type != "index" for name, term in joins
    )
    if op.name == "affine.for" and not stays_affine:
        if blocker := can_lose_role(body, block.arguments[0]):
            body.note(
                op, f"it needs an scf.parallel, but {blocker.name} takes its variable as a dim"
            )
            return
    emitter, inits = Emitter(body, op), inits_of(editor, op)
    results = totals = [editor.new(value.type.text, value.name) for value in op.results]
    if stays_affine:
        kinds = [name.removeprefix("arith.") for name, _ in joins]
        make_affine_parallel(editor, op, kinds, [term for _, term in joins], results)
        totals = [emitter.binary(*each) for each in zip(kinds, inits, results, strict=True)]
        editor.after[op] += [Line("", is_pure=False), *emitter.lines] if totals else []
    else:
        bounds = editor.operands(op)[:3]
        if op.name == "affine.for":
            lower, upper = read_form(editor, op).groups
            bounds = [
                emitter.affine(maximum(*lower), "%start"),
                emitter.affine(minimum(*upper), "%end"),
            ]
            bounds.append(body.available.constant(op.attribute("step")))
            lose_role(body, block.arguments[0])
        make_scf_parallel(editor, op, bounds, joins, results)
        emitter.insert()
    for each in reductions:
        editor.erase(each.join)
    for old, new in zip(op.results, totals, strict=True):
        editor.succeed(old, new)


def parallelize(body: Body) -> None:
    body.visit(lambda op: op.name in FOR_LOOPS, _change)
