"""Branches whose outcome is known."""

from __future__ import annotations

from affine import FALSE, TRUE, Condition, Expr, all_of, eq, ne
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._rewriting.body import Body
from inference._rewriting.editing.affine_forms import read_form
from inference._rewriting.emitting.emitter import Emitter

BRANCHES = ("scf.if", "affine.if", "scf.index_switch")


def decided(body: Body, op: MlirOp, condition: object) -> bool | None:
    if not isinstance(condition, Condition):
        return None
    if condition == TRUE or (condition != FALSE and body.holds(op, condition)):
        return True
    return False if condition == FALSE or body.holds(op, ~condition) else None


def constraints(body: Body, op: MlirOp) -> list[Condition]:
    """The constraints of an `affine.if`."""
    form, meaning = read_form(body.editor, op), Emitter(body, op).meaning
    pairs = zip(form.groups, form.zeros, strict=True)
    return [eq(meaning(e), 0) if is_zero else meaning(e) >= 0 for (e,), is_zero in pairs]


def _guards(body: Body, op: MlirOp) -> list[Condition]:
    """The guard of each region."""
    if op.name == "affine.if":
        known: object = all_of(constraints(body, op))
    else:
        known = body.editor.operands(op)[0].known
    if isinstance(known, Expr):
        cases = op.attribute("cases")
        return [all_of(ne(known, case) for case in cases), *(eq(known, case) for case in cases)]
    return [known, ~known] if isinstance(known, Condition) else []


def take_sure_region(body: Body, op: MlirOp) -> bool:
    """Puts the region that is sure to run in the place of its branch, if there is one, and unless
    `affine` would refuse what it yields."""
    editor = body.editor
    region = next((at for at, guard in enumerate(_guards(body, op)) if body.holds(op, guard)), None)
    if region is None:
        return False
    blocks = op.regions[region]
    pairs = zip(blocks[0].passes if blocks else (), op.results, strict=False)
    fits = op.parent is body.function or all(editor.fits(editor.value(v), old) for v, old in pairs)
    if fits:
        editor.inline(op, region)
    return fits
