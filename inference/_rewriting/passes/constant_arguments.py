"""The part of `resolve-sizes` that gives a private function the integers which all its calls pass.

JAX hands each size to its helpers as such an argument. The signature stays as it is.
"""

from __future__ import annotations

from collections.abc import Sequence

from affine import Expr
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.operations import Value
from inference._rewriting.body import Body
from inference._rewriting.editing.places import written_in
from inference._rewriting.editing.values import Line, Role
from inference._rewriting.passes.static_signatures import Call
from inference._values.known import only_element


def _number(body: Body, call: MlirOp, value: Value) -> int | None:
    """The constant value of an integer, or of a tensor's only element."""
    known = only_element(body.known(value))
    if not isinstance(known, Expr) or not body.is_reached(call):
        return None
    number = body.simplified(call, known).constant
    return number if number is not None and 0 <= number < 2**31 else None


def _definition(body: Body, type: str, number: int) -> str | None:
    """Narrower types hold no sizes."""
    if type in ("index", "i32", "i64"):
        return f"arith.constant {number} : {type}"
    is_hlo = any(op.name.startswith("stablehlo.") for op in body.editor.ops)
    if type in ("tensor<i32>", "tensor<i64>"):
        return f"{'stablehlo' if is_hlo else 'arith'}.constant dense<{number}> : {type}"
    return None


def fix_constant_arguments(body: Body, calls: Sequence[Call]) -> None:
    """`calls` are all the references to the function. The next round knows the constants."""
    editor, entry = body.editor, body.function.regions[0][0]
    for at, argument in enumerate(entry.arguments):
        if argument not in editor.users:
            continue
        number, *others = {_number(caller, call, call.operands[at]) for caller, call in calls}
        if number is None or others or not (text := _definition(body, argument.type.text, number)):
            continue
        value = editor.new(argument.type.text, f"%c{number}", role=Role.SYMBOL)
        editor.hoisted[written_in(entry)[0]].append(Line(text, [value]))
        editor.substitute(argument, value)
