"""Bounds for an `affine` loop that its own maps cannot compute."""

from __future__ import annotations

from collections.abc import Sequence

from affine import Expr
from affine.view import Max, Min, Node, build, rewrite
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._rewriting.body import Body
from inference._rewriting.editing.affine_forms import term, values_in
from inference._rewriting.emitting.emitter import Emitter
from inference._types.formulas import symbolic_divisors


def early_value(body: Body, op: MlirOp, e: Expr, hint: str) -> Expr:
    """A value for a local formula. It is a symbol if it can stand outside all loops."""
    editor, outermost = body.editor, op
    while outermost.parent is not body.function and outermost.parent is not None:
        outermost = outermost.parent
    values = values_in(editor, [e])
    is_early = all(v.origin is not None and editor.roles.is_outermost(v.origin) for v in values)
    may_move = is_early and body.is_transparent_up_from(op) and not symbolic_divisors([e])
    emitter = Emitter(body, outermost if may_move else op)
    value = emitter.affine(e, hint)
    emitter.insert()
    return term(value)


def affine_arms(body: Body, op: MlirOp, arms: Sequence[Expr]) -> list[Expr]:
    """The arms of a bound, with a value for each minimum or maximum within them."""

    def named(node: Node) -> Expr | None:
        return early_value(body, op, build(node), "%cut") if isinstance(node, Min | Max) else None

    return [rewrite(arm, named) for arm in arms]
