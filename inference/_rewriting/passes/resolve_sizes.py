"""`resolve-sizes`: each `dim` becomes its formula, proved asserts go, and constant sizes become
static."""

from __future__ import annotations

from collections.abc import Sequence

from affine import Condition, Expr
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._rewriting.body import Body
from inference._rewriting.editing.values import Ssa
from inference._rewriting.emitting.emitter import Emitter
from inference._rewriting.emitting.localizing import UnavailableError
from inference._rewriting.passes.branches import BRANCHES, take_sure_region
from inference._rewriting.passes.constant_arguments import fix_constant_arguments
from inference._rewriting.passes.static_hlo import is_dynamic, make_operation_static
from inference._rewriting.passes.static_signatures import private_calls, static_signatures
from inference._rewriting.passes.static_types import make_static
from inference._values.known import Shaped, only_element

_MEASURING = ("tensor.dim", "memref.dim", "tensor.rank", "memref.rank")


def _is_assert(op: MlirOp) -> bool:
    if op.name == "stablehlo.custom_call" and op.operands and not op.results:
        return bool(op.attribute("call_target_name") == "shape_assertion")
    return op.name == "cf.assert"


def _has_dynamic_size(op: MlirOp) -> bool:
    return any("?" in value.type.text for value in op.results)


def _assert(body: Body, op: MlirOp) -> None:
    condition = only_element(body.known(op.operands[0]))
    if not isinstance(condition, Condition):
        return
    if body.holds(op, condition):
        body.editor.erase(op)
    elif body.holds(op, ~condition):
        body.note(op, "it fails whenever it is reached")


def _is_first_measure(body: Body, op: MlirOp, size: Expr) -> bool:
    """Whether it measures the very value in which the variable `size` first appears."""
    source = body.editor.operands(op)[0]
    is_bare = size.variables == {str(size)}
    is_first = body.available.find(("size", size)) is source
    return is_bare and is_first and body.available.find(("index", size)) is None


def _origin(body: Body, size: Expr) -> str:
    if not (names := body.solution.top.opaque_in(size.variables)):
        return ""
    maker = body.solution.opaque[names[0]].op
    return f"the size comes from {maker.name}, which gives no formula for it"


def _measure(body: Body, op: MlirOp) -> None:
    editor, (result,), known = body.editor, op.results, body.known(op.results[0])
    if not isinstance(known, Expr) or not isinstance(body.known(op.operands[0]), Shaped):
        return
    simple = body.simplified(op, known)
    if simple.constant is None and _is_first_measure(body, op, known):
        if why := _origin(body, known):
            body.note(op, why)
        return

    def fits(value: Ssa) -> bool:
        return editor.fits(value, result)

    is_chosen = len(op.operands) > 1 and editor.operands(op)[1].literal is None
    for formula in dict.fromkeys([simple] if is_chosen else [simple, known]):
        for in_affine in (False, True) if editor.roles.matter else (False,):
            emitter = Emitter(body, op)
            try:
                local = emitter.localizer(fits if in_affine else lambda _: True)(formula)
                value = emitter.affine(local) if in_affine else emitter.arith(local)
            except UnavailableError:
                continue
            if fits(value):
                emitter.replace({result: value})
                return
    body.note(op, _origin(body, known) or "its formula cannot be computed at this place")


def _is_wanted(op: MlirOp) -> bool:
    if op.name in BRANCHES:  # the region that never runs would keep a size dynamic
        return _has_dynamic_size(op)
    return _is_assert(op) or op.name in _MEASURING


def _change(body: Body, op: MlirOp) -> None:
    if not body.is_reached(op):
        return
    if op.name in BRANCHES:
        take_sure_region(body, op)
    else:
        (_assert if _is_assert(op) else _measure)(body, op)


def resolve_sizes(bodies: Sequence[Body]) -> None:
    calls = private_calls(bodies)
    signatures = static_signatures(bodies, calls)
    for body in bodies:
        if body.may_change:
            body.visit(_is_wanted, _change)
            make_static(body, signatures)
            if not (body.editor.drafts or body.editor.erased):
                body.visit(is_dynamic, make_operation_static)
        if body in calls and any(_has_dynamic_size(op) or is_dynamic(op) for op in body.editor.ops):
            fix_constant_arguments(body, calls[body])
