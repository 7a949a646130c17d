"""The values that an operation may use, found by their formulas."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from affine import FALSE, TRUE, Condition, Expr, as_expr
from inference._frontends.mlir.reading.bindings import MlirOp, MlirValue
from inference._ir.operations import INDEX_BITS, Value
from inference._rewriting.editing.editor import Editor
from inference._rewriting.editing.poison import Poison
from inference._rewriting.editing.values import Line, Role, Ssa
from inference._values.known import Shaped

_MOST_ALIKE = 4  # of one formula, so that a look-up stays quick


class Available:
    """Those of one block, and through `outer` those of the blocks around it."""

    def __init__(
        self, editor: Editor, first: MlirOp | None, outer: Available | None = None
    ) -> None:
        self._editor, self._first, self._outer = editor, first, outer
        self._root: Available = self if outer is None else outer._root
        self._poison: Poison = Poison(editor) if outer is None else outer._poison
        self._values: dict[Hashable, list[Ssa]] = {}

    def nested(self) -> Available:
        return Available(self._editor, None, self)

    def find(self, key: Hashable, accepts: Callable[[Ssa], bool] = lambda _: True) -> Ssa | None:
        """The outermost and earliest one."""
        found = self._outer.find(key, accepts) if self._outer else None
        return found or next(filter(accepts, map(Ssa.resolved, self._values.get(key, ()))), None)

    def remember(self, key: Hashable, value: Ssa) -> None:
        alike = self._values.setdefault(key, [])
        if len(alike) < _MOST_ALIKE and value not in alike:
            alike.append(value)

    def add(self, defined: Value, op: MlirOp) -> None:
        """Files an integer under its type and formula, and a tensor or buffer under each size.

        It is a result of `op`, or an argument of one of its regions.
        """
        assert isinstance(defined, MlirValue)
        is_measurable = defined.type.template and defined.type.text.startswith(("tensor", "memref"))
        if not defined.type.bits and not is_measurable:
            return
        original = self._editor.original(defined)
        value, known = original.resolved(), original.known
        if isinstance(known, Shaped):
            for size in known.type.shape:
                if size.constant is None:
                    self.remember(("size", size), value)
        elif value.literal is not None:
            self.remember(("constant", value.type, value.literal), value)
        else:
            original.may_be_poison = self._poison.may_be(defined, op)
            if isinstance(known, Expr | Condition) and not value.may_be_poison:
                self.remember((value.type, known), value)
                if value.type != "index" and 1 < defined.type.bits <= INDEX_BITS:
                    self.remember(("integer", known), value)

    def hoist(self, key: Hashable, text: str, value: Ssa) -> Ssa:
        """Defines a value at the start of the function, or of the isolated region that this is."""
        assert self._root._first is not None
        self._editor.hoisted[self._root._first].append(Line(text, [value]))
        self._root.remember(key, value)
        return value

    def constant(self, number: int, type: str = "index", is_at_start: bool = False) -> Ssa:
        if found := self.find(
            ("constant", type, number), lambda each: not is_at_start or each.origin is None
        ):
            return found
        text, hint = f"{number} : {type}", f"%c{number}" + ("" if type == "index" else f"_{type}")
        known: Expr | Condition = as_expr(int(number))
        if type == "i1":
            known = TRUE if number else FALSE
            text = "true" if number else "false"
            hint = f"%{text}"
        value = self._editor.new(type, hint, known=known, literal=int(number), role=Role.SYMBOL)
        return self.hoist(("constant", type, number), f"arith.constant {text}", value)
