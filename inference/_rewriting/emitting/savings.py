"""What a program would save without an operation, and without all that only it uses."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from affine import Expr, maximum, minimum
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._rewriting.body import Body
from inference._rewriting.editing.affine_forms import read_form, values_in
from inference._rewriting.editing.roles import MAPS
from inference._rewriting.editing.values import Ssa
from inference._rewriting.emitting import cost
from inference._rewriting.emitting.cost import Price

COMPUTING = ("affine.apply", "affine.min", "affine.max")
_DIGITS = ("affine.linearize_index", "affine.delinearize_index")
_MAX_FREED = 16  # so that a long chain is not gone through once for each of its links


def is_arithmetic(op: MlirOp) -> bool:
    """Whether it only computes integers."""
    if op.name in COMPUTING or op.name in _DIGITS:
        return True
    is_pure = op.name.startswith(("arith.", "index.")) and bool(op.results)
    return is_pure and all(value.type.bits for value in op.results)


def local_formula(body: Body, op: MlirOp) -> Expr:
    """The formula of an `affine.apply`, `min` or `max`."""
    (arms,) = read_form(body.editor, op).groups
    return (minimum if op.name == "affine.min" else maximum)(*arms) if arms[1:] else arms[0]


def _cost_of(body: Body, op: MlirOp) -> Price:
    if op.name in MAPS:
        groups = read_form(body.editor, op).groups
        written = sum(cost.divisions_in(op.attribute_text(name)) for name in MAPS[op.name])
        choices = sum(len(group) - 1 for group in groups)
        return cost.of_groups(groups)._replace(slow=written + choices)
    if op.name == "affine.delinearize_index":
        return Price(2 * len(op.results) - 2, 0, 1)
    if op.name == "affine.linearize_index":
        return Price(0, 2 * op.attribute("operandSegmentSizes")[0] - 2, 1)
    return cost.of_operation(op.name)


class Savings:
    def __init__(self, body: Body, op: MlirOp) -> None:
        self._body, self._op = body, op
        self._freed = {op: _cost_of(body, op)}
        pending = [op]
        while pending and len(self._freed) < _MAX_FREED:
            for source in self._sources(body.editor.operands(pending.pop(0))):
                if source not in self._freed and self._is_freed(source):
                    self._freed[source] = _cost_of(body, source)
                    pending.append(source)
        self.old_cost = cost.summed(self._freed.values())

    @staticmethod
    def _sources(values: Iterable[Ssa]) -> list[MlirOp]:
        return [value.maker for value in values if value.maker]

    def _is_freed(self, source: MlirOp) -> bool:
        """Work is never drawn into a loop from outside it."""
        editor = self._body.editor
        if source.parent is not self._op.parent or not is_arithmetic(source):
            return False
        return all(
            not editor.original(value).has_new_uses
            and all(user in self._freed for user in editor.users.get(value, ()))
            for value in source.results
        )

    def filters(self) -> list[Callable[[Ssa], bool]]:
        """Which values new code may use: any, or only those that stay in any case."""

        def stays(value: Ssa) -> bool:
            return value.maker not in self._freed

        return [lambda _: True, stays] if len(self._freed) > 1 else [lambda _: True]

    def kept_cost(self, formulas: Iterable[Expr]) -> Price:
        """The price of what these local formulas would keep in use."""
        editor, kept = self._body.editor, {}
        pending = self._sources(values_in(editor, formulas))
        while pending:
            source = pending.pop()
            if source in self._freed and source not in kept:
                kept[source] = self._freed[source]
                pending += self._sources(editor.operands(source))
        return cost.summed([Price(), *kept.values()])
