"""Turns `affine` operations into those of `memref`, `vector` and `scf`, which take any index."""

from __future__ import annotations

from collections.abc import Sequence

from affine import Expr, maximum, minimum
from inference._frontends.mlir.reading.bindings import MlirOp, MlirValue
from inference._ir.operations import Value
from inference._rewriting.body import Body
from inference._rewriting.editing import restating
from inference._rewriting.editing.affine_forms import read_form
from inference._rewriting.editing.editor import terminator
from inference._rewriting.editing.places import is_written
from inference._rewriting.editing.roles import ACCESSES, KEEPS_DIMS, STRICT
from inference._rewriting.emitting.emitter import Emitter

_PLAIN = {
    "affine.load": "memref.load",
    "affine.store": "memref.store",
    "affine.vector_load": "vector.load",
    "affine.vector_store": "vector.store",
    "affine.prefetch": "memref.prefetch",
}


def lower_access(emitter: Emitter, op: MlirOp, subscripts: Sequence[Expr]) -> None:
    """Makes an `affine` access a plain one, at these local subscripts."""
    draft, indices = emitter.editor.draft(op), [emitter.affine(e) for e in subscripts]
    restating.set_subscripts(draft, ACCESSES[op.name], indices, _PLAIN[op.name])


def _lower_for(body: Body, op: MlirOp) -> None:
    editor, emitter = body.editor, Emitter(body, op)
    lower, upper = read_form(editor, op).groups
    first, end = emitter.affine(maximum(*lower), "%start"), emitter.affine(minimum(*upper), "%end")
    restating.set_range(editor.draft(op), first, end, body.available.constant(op.attribute("step")))
    emitter.insert()


def _lower_if(body: Body, op: MlirOp) -> None:
    editor, emitter, form = body.editor, Emitter(body, op), read_form(body.editor, op)
    zero, condition = body.available.constant(0), None
    for (e,), is_zero in zip(form.groups, form.zeros, strict=True):
        relation = "eq" if is_zero else "sge"
        part = emitter.define(f"arith.cmpi {relation}, {emitter.affine(e)}, {zero} : index", "i1")
        condition = (
            emitter.define(f"arith.andi {condition}, {part} : i1", "i1") if condition else part
        )
    restating.set_condition(editor.draft(op), condition or body.available.constant(True, "i1"))
    emitter.insert()


def _dependents(body: Body, value: Value) -> list[MlirOp]:
    """The operations that stop being valid `affine` once the value is no dim."""
    editor, pending = body.editor, [value]
    found: dict[MlirOp, None] = {}
    while pending:
        current = pending.pop()
        assert isinstance(current, MlirValue)
        for user in editor.users.get(current, ()):
            is_bound = (
                user.name != "affine.for" or current in user.operands[: -len(user.results) or None]
            )
            is_index = (
                user.name not in ACCESSES or current in user.operands[ACCESSES[user.name] + 1 :]
            )
            if user in found or not (is_bound and is_index):
                continue
            if user.name in STRICT or user.name in KEEPS_DIMS:
                found[user] = None
                pending += user.results if user.name in KEEPS_DIMS else ()
                pending += user.regions[0][0].arguments[:1] if user.name == "affine.for" else ()
    return [op for op in found if op.name in STRICT]


def can_lose_role(body: Body, value: Value) -> MlirOp | None:
    """An operation that needs the value as a dim, and has no plain twin here."""
    places = body.editor.places
    for op in _dependents(body, value):
        has_twin = op.name in ("affine.for", "affine.if") and not places.is_generic(op)
        if not (op.name in _PLAIN or has_twin) or op.line in body.refused:
            return op
    return None


def lose_role(body: Body, value: Value) -> None:
    """Lowers all that needs the value as a dim."""
    editor = body.editor
    for op in _dependents(body, value):
        if op in body.lowered:
            continue
        body.lowered.add(op)
        if op.name in _PLAIN:
            emitter = Emitter(body, op)
            lower_access(emitter, op, [e for (e,) in read_form(editor, op).groups])
            emitter.insert()
            continue
        (_lower_for if op.name == "affine.for" else _lower_if)(body, op)
        editor.draft(op).rename(op.name.replace("affine", "scf"))
        for block in (block for region in op.regions for block in region):
            if is_written(terminator(block)):
                editor.draft(terminator(block)).rename("scf.yield")
