"""Which integers a flag may make poison. Such a one cannot stand for another with its formula."""

from __future__ import annotations

from affine.view import Var, view
from inference._frontends.mlir.front import effects_of
from inference._frontends.mlir.reading.bindings import MlirOp, MlirValue
from inference._rewriting.editing.editor import Editor
from inference._rewriting.editing.signatures import called_by, run_by

_PROMISES = ("isExact", "nonNeg")


def makes_a_promise(op: MlirOp) -> bool:
    """Whether its result is poison, rather than its run invalid, on some operands."""
    if op.name == "affine.linearize_index":
        return bool(op.attribute("disjoint"))
    if op.name == "affine.delinearize_index":
        return len(op.attribute("static_basis") or op.operands[1:]) == len(op.results)
    if not op.name.startswith(("arith.", "index.")) or not op.results:
        return False
    flags = op.attribute("overflowFlags") or ""
    return "nuw" in flags or "nsw" in flags or any(map(op.attribute, _PROMISES))


class Poison:
    """Values must be asked about in the order of the text."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._hiding: dict[MlirOp, bool] = {}

    def may_be(self, value: MlirValue, op: MlirOp) -> bool:
        """`op` gives the value, as a result or as an argument of one of its regions."""
        if value.definition and (makes_a_promise(op) or self._takes_poison(op)):
            return True
        formula = self._editor.original(value).formula
        if op is self._editor.function or (formula is not None and isinstance(view(formula), Var)):
            return False  # an argument, a counter, an unknown value, or a copy of an earlier one
        return self._hides_a_promise(op) or any(map(self._takes_poison, (op, *op.descendants())))

    def _takes_poison(self, op: MlirOp) -> bool:
        seen = self._editor.old
        return any(value in seen and seen[value].may_be_poison for value in op.operands)

    def _hides_a_promise(self, op: MlirOp) -> bool:
        """Whether there is one in its regions, or in a function that it may come to call. An
        element that it reads may come from anywhere in this function."""
        holders = [v for v in op.operands if v.type.template or v.type.is_vector]
        reads = holders and effects_of(op).sees_elements
        whole = self._editor.function if reads else called_by(op) or op
        if whole.regions and whole not in self._hiding:
            self._hiding[whole] = any(map(makes_a_promise, run_by(whole)))
        return self._hiding.get(whole, False)
