"""`simplify`: index arithmetic, subscripts, bounds and branches, under what holds there."""

from __future__ import annotations

from collections.abc import Callable

from affine import Condition, Expr, all_of
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._rewriting.body import Body
from inference._rewriting.editing.affine_forms import Form, placed, read_form, values_in, write_form
from inference._rewriting.editing.roles import ACCESSES, LOOPS
from inference._rewriting.editing.values import Role, Ssa
from inference._rewriting.emitting import cost
from inference._rewriting.emitting.emitter import Emitter
from inference._rewriting.emitting.localizing import UnavailableError
from inference._rewriting.emitting.savings import COMPUTING, Savings, is_arithmetic, local_formula
from inference._rewriting.passes.branches import BRANCHES, constraints, decided, take_sure_region
from inference._rewriting.passes.packs import PACK, Packed
from inference._rewriting.passes.simplify_packs import drop_needless_padding


def _existing(body: Body, op: MlirOp, result: Ssa) -> Ssa | None:
    """A constant or an earlier value that equals the result."""
    known, available = result.known, body.available
    if isinstance(known, Condition):
        if (answer := decided(body, op, known)) is not None:
            return available.constant(answer, "i1")
        formulas: list[Expr | Condition] = [known, body.facts(op, known).simplify(known)]
    elif isinstance(known, Expr):
        formulas = [known, simple := body.simplified(op, known)]
        if simple.constant is not None:
            fits = result.type != "index" or abs(simple.constant) < 2**63
            return available.constant(simple.constant, result.type) if fits else None
    else:
        return None

    def accepts(value: Ssa) -> bool:
        return result.origin is not None and body.editor.fits(value, result.origin)

    return next(filter(None, (available.find((result.type, e), accepts) for e in formulas)), None)


def _arithmetic(body: Body, op: MlirOp) -> None:
    editor = body.editor
    if op.name == "arith.select":
        condition, *choices = editor.operands(op)
        answer = decided(body, op, condition.known)
        if answer is not None and editor.fits(choices[not answer], op.results[0]):
            editor.substitute(op.results[0], choices[not answer])
            editor.erase(op)
            return
    left = []
    for result in op.results:
        if found := _existing(body, op, editor.original(result)):
            editor.substitute(result, found)
        else:
            left.append(editor.original(result))
    if not left:
        editor.erase(op)
    elif all(each.type == "index" and each.formula is not None for each in left):
        _recompute(body, op, left)


def _recompute(body: Body, op: MlirOp, results: list[Ssa]) -> None:
    """Computes the results anew, if that is cheaper than the operation and what only it uses."""
    savings, is_affine = Savings(body, op), op.name.startswith("affine.")
    formulas = [body.simplified(op, e) for each in results if (e := each.formula) is not None]
    best, choice = savings.old_cost, None
    as_written = [None] if op.name in COMPUTING else []
    for accepts in [*savings.filters(), *as_written]:
        emitter = Emitter(body, op)
        try:
            if accepts is None:
                local = [local_formula(body, op)]
            else:
                local = list(map(emitter.localizer(accepts, may_fetch=False), formulas))
            values = [emitter.affine(e) if is_affine else emitter.arith(e) for e in local]
        except UnavailableError:
            continue
        price = cost.summed([emitter.cost, savings.kept_cost(local)])
        pairs = [(new, old.origin) for new, old in zip(values, results, strict=True) if old.origin]
        if price < best and all(body.editor.fits(*pair) for pair in pairs):
            best, choice = price, (emitter, pairs)
    if choice is not None:
        choice[0].replace({old: new for new, old in choice[1]})


def _restate(body: Body, op: MlirOp, form: Form) -> None:
    """Simplifies each formula of an access, a loop or a branch."""
    savings, emitter = Savings(body, op), Emitter(body, op)

    def simplest(e: Expr, accepts: Callable[[Ssa], bool] | None) -> Expr:
        if accepts is None or any(v.formula is None for v in values_in(body.editor, [e])):
            return e
        localize = emitter.localizer(lambda v: v.role > Role.NONE and accepts(v), may_fetch=False)
        try:
            new = localize(body.simplified(op, emitter.meaning(e)))
        except UnavailableError:
            return e
        return new if placed(body.editor, [new], is_strict=True) else e

    def price(groups: list[list[Expr]]) -> cost.Price:
        kept = savings.kept_cost([e for group in groups for e in group])
        return cost.summed([cost.of_groups(groups), kept])

    options = [
        [[simplest(e, accepts) for e in group] for group in form.groups]
        for accepts in [None, *savings.filters()]
    ]
    best = min(options, key=price)
    is_shorter = op.name == "affine.if" and len(best) < len(read_form(body.editor, op).groups)
    if price(best) < savings.old_cost or is_shorter:
        write_form(body.editor, op, Form(best, form.zeros))


def _branch(body: Body, op: MlirOp) -> None:
    if take_sure_region(body, op) or op.name != "affine.if":
        return
    form, parts = read_form(body.editor, op), constraints(body, op)
    kept = list(range(len(parts)))
    for at in reversed(kept[:]):
        if kept[1:] and body.holds(op, ~all_of(parts[k] for k in kept if k != at) | parts[at]):
            kept.remove(at)
    if kept:
        _restate(body, op, Form([form.groups[at] for at in kept], [form.zeros[at] for at in kept]))


def _change(body: Body, op: MlirOp) -> None:
    if not body.is_reached(op):
        return
    if op.name in BRANCHES:
        _branch(body, op)
    elif (packed := Packed.of(body.editor, op)) is not None:
        drop_needless_padding(body, packed)
    elif op.name in ACCESSES:
        _restate(body, op, read_form(body.editor, op))
    elif op.name in LOOPS:
        groups, emitter = read_form(body.editor, op).groups, Emitter(body, op)
        signs = [-1] * (len(groups) // 2) + [1] * (len(groups) // 2)
        _restate(body, op, Form([emitter.needed_arms(*p) for p in zip(groups, signs, strict=True)]))
    else:
        _arithmetic(body, op)


def _is_wanted(op: MlirOp) -> bool:
    if op.name in BRANCHES or op.name in ACCESSES or op.name in LOOPS:
        return True
    if op.name == PACK:
        return bool(op.results)
    if op.name == "arith.select":
        return op.operands[0].type.bits == 1
    return is_arithmetic(op) and not op.name.endswith("constant")


def simplify(body: Body) -> None:
    body.visit(_is_wanted, _change)
