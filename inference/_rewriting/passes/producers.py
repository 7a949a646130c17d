"""The operations that give a tensor: what else uses that, and how one is taken out."""

from __future__ import annotations

from collections.abc import Collection

from affine import Expr
from inference._frontends.mlir.front import effects_of
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._rewriting.body import Body
from inference._rewriting.editing.affine_forms import listed_terms
from inference._rewriting.emitting.emitter import Emitter

PAD = "tensor.pad"


def pad_widths(body: Body, op: MlirOp) -> list[list[Expr]]:
    """The low and the high padding, as local formulas."""
    return listed_terms(op, ("static_low", "static_high"), iter(body.editor.operands(op)[1:]))


def _is_measure(body: Body, user: MlirOp) -> bool:
    return user.name == "tensor.dim" and body.editor.operands(user)[1].literal is not None


def readers(body: Body, producer: MlirOp) -> list[MlirOp]:
    """The operations that use more of its one result than a size."""
    users = body.editor.users.get(producer.results[0], ())
    return [user for user in users if not _is_measure(body, user)]


def measure_elsewhere(body: Body, producer: MlirOp) -> None:
    """Each size of its result is read from its operands instead."""
    editor = body.editor
    for user in editor.users.get(producer.results[0], ()):
        if not _is_measure(body, user) or editor.is_gone(user):
            continue
        if producer.name != PAD:
            (output,) = effects_of(producer).written_by(producer)
            editor.draft(user).set_operand(0, editor.value(output))
            continue
        emitter, dim = Emitter(body, user), editor.operands(user)[1].literal or 0
        low, high = pad_widths(body, producer)
        if 0 <= dim < len(low):
            size = emitter.new_size(editor.operands(producer)[0], dim).variable
            emitter.replace({user.results[0]: emitter.affine(size + low[dim] + high[dim])})


def retire(body: Body, producer: MlirOp, gone: Collection[MlirOp]) -> None:
    """Erases the producer, if those that are `gone` were its only readers."""
    is_reused = body.editor.original(producer.results[0]).has_new_uses
    if not is_reused and all(user in gone for user in readers(body, producer)):
        measure_elsewhere(body, producer)
        body.editor.erase(producer)
