"""Writes formulas as operations of `arith` or of `affine`.

A *local* formula is one over values, each of which stands in it as its `Ssa.variable`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from affine import Condition, Expr, Facts, as_expr, to_code
from affine.view import FloorDiv, Max, Min, Mod, Node, rewrite, view, walk
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.operations import Value
from inference._rewriting.body import Body
from inference._rewriting.editing.affine_forms import placed, term, values_in
from inference._rewriting.editing.type_text import sizes_of
from inference._rewriting.editing.values import Line, Role, Ssa, listed
from inference._rewriting.emitting import cost
from inference._rewriting.emitting.cost import Price
from inference._rewriting.emitting.localizing import Localizer, UnavailableError
from inference._values.known import Shaped

_MAX_OPERATIONS = 200
_OPERATIONS = {
    **{"add": "addi", "sub": "subi", "mul": "muli", "min": "minsi", "max": "maxsi", "xor": "xori"},
    **{"div": "divui", "rem": "remui", "floordiv": "floordivsi", "ceildiv": "ceildivsi"},
    **{"truncdiv": "divsi", "truncmod": "remsi", "and": "andi", "or": "ori"},
}
_PREDICATES = {"lt": "slt", "le": "sle", "eq": "eq", "ne": "ne"}


class Emitter:
    """Gathers new operations, for the place before `op`. They count once `insert` is called."""

    def __init__(self, body: Body, op: MlirOp, is_nested: bool = False) -> None:
        self.body, self.op, self.editor = body, op, body.editor
        self.role = Role.NONE if is_nested else self.editor.role_at(op)
        self.lines: list[Line] = []
        self._costs = [Price()]
        self._written: dict[str, Ssa] = {}

    @property
    def cost(self) -> Price:
        return cost.summed(self._costs)

    def insert(self, before: MlirOp | None = None) -> None:
        self.editor.insert(before or self.op, self.lines)

    def replace(self, results: Mapping[Value, Ssa]) -> None:
        """Puts these values, and the operations so far, in the place of the operation."""
        fresh = {value for line in self.lines for value in line.results}
        for old, new in results.items():
            (self.editor.succeed if new in fresh else self.editor.substitute)(old, new)
            fresh.discard(new)
        self.insert()
        self.editor.erase(self.op)

    def define(
        self, text: str, type: str = "index", hint: str = "%v", price: Price | None = None
    ) -> Ssa:
        """The result of an operation without effects."""
        if text not in self._written:
            self._written[text] = self.editor.new(type, hint, role=self.role)
            self.lines.append(Line(text, [self._written[text]]))
            self._costs.append(price or cost.of_operation(text.partition(" ")[0]))
        return self._written[text]

    # From formulas of the arguments to local ones, and back.

    def localizer(
        self, accepts: Callable[[Ssa], bool] = lambda _: True, may_fetch: bool = True
    ) -> Localizer:
        fetch = self._fetched if may_fetch else lambda _: None
        return Localizer(self.body.available, accepts, self.editor.operands(self.op), fetch)

    def _fetched(self, variable: Expr) -> Ssa | None:
        available = self.body.available
        source = available.find(("size", variable))
        if source and isinstance(source.known, Shaped) and variable in source.known.type.shape:
            return self.measured(source, source.known.type.shape.index(variable))
        if source := available.find(("integer", variable)):
            value = self.define(f"arith.index_cast {source} : {source.type} to index")
            value.known = variable
            return value
        return None

    def measured(self, source: Ssa, dim: int) -> Ssa:
        """A `dim` operation. That of an argument goes to the start, where all can share it."""
        available, sizes = self.body.available, sizes_of(source.type) or ()
        if (size := sizes[dim]) is not None:
            return available.constant(size)
        formula = source.known.type.shape[dim] if isinstance(source.known, Shaped) else None
        is_argument = source.origin in self.body.function.regions[0][0].arguments
        if is_argument and available.find(("size", formula)) is source:
            index = available.constant(dim, is_at_start=True)
            value = self.editor.new("index", "%dim", known=formula, role=Role.SYMBOL)
            return available.hoist(("index", formula), _dim(source, index), value)
        value = self.define(_dim(source, available.constant(dim)), hint="%dim")
        value.known = formula
        return value

    def new_size(self, source: Ssa, dim: int) -> Ssa:
        """That of a buffer whose shape the pass changes, and which has no formula."""
        value = self.define(_dim(source, self.body.available.constant(dim)), hint="%dim")
        if source.origin is not None and self.editor.roles.is_outermost(source.origin):
            value.role = Role.SYMBOL
        return value

    def meaning(self, e: Expr) -> Expr:
        """A local formula in terms of the arguments, as far as its values have such formulas."""
        values = values_in(self.editor, [e])
        return e.substitute({v.variable: v.formula for v in values if v.formula is not None})

    def is_nonnegative(self, e: Expr) -> bool:
        return self.body.holds(self.op, self.meaning(e) >= 0)

    def needed_arms(self, arms: Iterable[Expr], sign: int) -> list[Expr]:
        """The arms of a minimum, or with the sign -1 of a maximum, that no other makes idle."""
        kept = list(dict.fromkeys(arms))
        for arm in kept[::-1]:
            if any(self.is_nonnegative((arm - other) * sign) for other in kept if other != arm):
                kept.remove(arm)
        return kept

    def _signs(self, formulas: Sequence[Expr]) -> Facts:
        """What is known here of the sign of each numerator."""
        nodes = [view(part) for e in formulas for part in walk(e)]
        known: list[Condition] = []
        for e in dict.fromkeys(n.numerator for n in nodes if isinstance(n, FloorDiv | Mod)):
            if self.is_nonnegative(e):
                known.append(e >= 0)
            elif self.is_nonnegative(-e):
                known.append(e <= 0)
        return Facts(*known)

    # Operations.

    def _value(self, e: Expr, type: str) -> Ssa | None:
        """The value that the formula is, if it needs no operation."""
        if e.constant is not None and abs(e.constant) < 2**63:
            return self.body.available.constant(e.constant, type)
        values = values_in(self.editor, [e])
        return values[0] if len(values) == 1 and values[0].variable == e else None

    def arith(self, e: Expr, type: str = "index", hint: str = "%v") -> Ssa:
        """Each value in the formula must be of this type, and so must every step fit it."""
        if found := self._value(e, type):
            return found
        code, start = to_code(e, facts=self._signs([e])), len(self.editor.values)
        if len(code.instructions) > _MAX_OPERATIONS:
            raise UnavailableError
        values: list[Ssa] = []
        for step in code.instructions:
            operands = [values[at] for at in step.operands]
            values.append(self._instruction(step.kind, step.value, operands, type))
        return self._finished(values[code.results[0]], e, hint, start)

    def _finished(self, result: Ssa, e: Expr, hint: str, start: int) -> Ssa:
        if result.number >= start and result.literal is None:
            result.hint, result.known = hint, self.meaning(e)
        return result

    def binary(self, name: str, a: Ssa, b: Ssa, hint: str = "%v") -> Ssa:
        return self.define(f"arith.{name} {a}, {b} : {a.type}", a.type, hint)

    def _instruction(self, kind: str, value: object, operands: list[Ssa], type: str) -> Ssa:
        constant = self.body.available.constant
        if kind == "var":
            return self.editor.values[int(str(value)[2:])]
        if kind == "const":
            if found := self._value(as_expr(int(str(value))), type):
                return found
            raise UnavailableError
        if kind in ("true", "false"):
            return constant(kind == "true", "i1")
        if kind == "neg":
            return self.binary("subi", constant(0, type), operands[0])
        if kind == "select":
            return self.define(f"arith.select {listed(operands)} : {type}", type)
        if kind in _PREDICATES:
            return self.define(f"arith.cmpi {_PREDICATES[kind]}, {listed(operands)} : {type}", "i1")
        a, b = operands
        if kind != "mod":
            return self.binary(_OPERATIONS[kind], a, b)
        if b.literal is not None and b.literal & (b.literal - 1) == 0:
            return self.binary("andi", a, constant(b.literal - 1, type))
        return self.binary("subi", a, self.binary("muli", self.binary("floordivsi", a, b), b))

    def affine(self, e: Expr, hint: str = "%v") -> Ssa:
        """Emits it in `affine.apply`, `min` and `max`, and in `arith` where no map can say it."""
        if found := self._value(e, "index"):
            return found
        start = len(self.editor.values)

        def chosen(node: Node) -> Expr | None:
            return term(self._choice(node)) if isinstance(node, Min | Max) else None

        rest = rewrite(e, chosen)
        result = self._value(rest, "index") or self._mapped("apply", [rest]) or self.arith(rest)
        return self._finished(result, e, hint, start)

    def entries(self, formulas: Iterable[Expr], hint: str = "%v") -> str:
        """Emits the entries of a list that takes numbers as well as values."""
        return listed(self.affine(e, hint) if e.constant is None else e for e in formulas)

    def _choice(self, node: Min | Max) -> Ssa:
        name = "min" if isinstance(node, Min) else "max"
        found = self._mapped(name, node.operands)
        if found is None:
            found, *others = map(self.arith, node.operands)
            for other in others:
                found = self.binary(f"{name}si", found, other)
        return found

    def _mapped(self, name: str, results: Sequence[Expr]) -> Ssa | None:
        place = placed(self.editor, results, is_strict=False)
        if place is None:
            return None
        text = self.editor.aliases.spelled(place.text(results)) + place.arguments
        value = self.define(f"affine.{name} {text}", price=cost.of_groups([results]))
        if name == "apply" and self.role is not Role.SYMBOL:
            value.role = min((each.role for each in place.operands), default=Role.SYMBOL)
            value.may_be_dim = any(each.may_be_dim for each in place.operands)
        return value


def _dim(source: Ssa, index: Ssa) -> str:
    return f"{source.type.partition('<')[0]}.dim {source}, {index} : {source.type_reference}"
