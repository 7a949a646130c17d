"""Reads a guard, which is Python text such as `L['x'].size()[1] <= 16`. It is parsed, never run."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Mapping

from affine import FALSE, TRUE, Condition, Expr, all_of
from inference._frontends.pt2.decoding import layout_of, literal
from inference._frontends.pt2.numbers import FUNCTIONS
from inference._frontends.pt2.reading.records import Edge
from inference._interpreter.site import Arm, Site
from inference._types.formulas import ZERO
from inference._values.evaluator import Element, NoFormulaError
from inference._values.known import Known, Shaped

_LONGEST_SHOWN = 80
_OPERATORS = dict(
    zip(
        "Add Sub Mult Div FloorDiv Mod Pow BitAnd BitOr BitXor LShift RShift USub UAdd Not".split(),
        "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift neg pos not".split(),
        strict=True,
    )
)
_OPERATORS |= {"Eq": "eq", "NotEq": "ne", "Lt": "lt", "LtE": "le", "Gt": "gt", "GtE": "ge"}


def _unread() -> NoFormulaError:
    return NoFormulaError("a guard has a part that is not understood")


class _Reader:
    def __init__(self, site: Site, inputs: Mapping[str, Edge | None]) -> None:
        self._site, self._inputs = site, inputs

    def _input(self, tree: ast.expr) -> Edge:
        keys: list[str] = []
        while not isinstance(tree, ast.Name):
            match tree:
                case ast.Subscript(inner, ast.Constant(key)):
                    tree, keys = inner, [str(key), *keys]
                case ast.Attribute(inner, name):
                    tree, keys = inner, [name, *keys]
                case _:
                    raise _unread()
        # The signature that was saved has lost the name of any `**kwargs`.
        names = ["_".join(keys), *(["_".join(keys[1:])] if keys[:1] == ["kwargs"] else [])]
        if tree.id != "L" or not (found := [e for name in names if (e := self._inputs.get(name))]):
            raise _unread()
        return found[0]

    def _measure(self, tensor: ast.expr, what: str, dim: int) -> Element:
        edge = self._input(tensor)
        (known,) = self._site.known([edge])
        if not isinstance(known, Shaped) or not 0 <= dim < len(shape := known.type.shape):
            raise _unread()
        if what == "size":
            return shape[dim]
        layout = layout_of(self._site, edge, len(shape))
        return layout.strides(shape)[dim] if layout.doubt == FALSE else None

    def _applied(self, name: str, *operands: Element) -> Element:
        try:
            return FUNCTIONS[name](self._site, *operands)
        except (KeyError, TypeError):
            raise _unread() from None

    def flag(self, tree: ast.expr) -> Condition:
        if not isinstance(found := self.value(tree), Condition):
            raise _unread()
        return found

    def _either(self, first: ast.expr, rest: list[ast.expr], is_or: bool) -> Known:
        """The rest may divide by 0 where the first part settles it."""
        flag, operator = self.flag(first), ast.Or() if is_or else ast.And()

        def later(inner: Site) -> list[Known]:
            tree = ast.BoolOp(operator, rest) if len(rest) > 1 else rest[0]
            return [_Reader(inner, self._inputs).flag(tree)]

        settles = flag if is_or else ~flag
        arms: list[Arm] = [(settles, lambda _: [TRUE if is_or else FALSE]), (~settles, later)]
        return self._site.branch(arms)[0]

    def value(self, tree: ast.expr) -> Element:
        match tree:
            case ast.Constant(number):
                return literal(number)
            case ast.Subscript(
                ast.Call(ast.Attribute(tensor, "size" | "stride" as what)), ast.Constant(int(dim))
            ):
                return self._measure(tensor, what, dim)
            case ast.Call(ast.Attribute(_, "storage_offset")):
                return ZERO
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("math" | "torch"), name), given):
                return self._applied(name.removeprefix("sym_"), *map(self.value, given))
            case ast.BinOp(left, op, right):
                name = _OPERATORS.get(type(op).__name__, "")
                return self._applied(name, self.value(left), self.value(right))
            case ast.UnaryOp(sign, operand):
                return self._applied(_OPERATORS.get(type(sign).__name__, ""), self.value(operand))
            case ast.Compare(left, relations, others):
                pairs = itertools.pairwise(map(self.value, [left, *others]))
                names = (_OPERATORS.get(type(each).__name__, "") for each in relations)
                parts = [self._applied(n, *pair) for n, pair in zip(names, pairs, strict=True)]
                flags = [each for each in parts if isinstance(each, Condition)]
                return all_of(flags) if len(flags) == len(parts) else None
            case ast.BoolOp(joint, [first, *rest]):
                found = self._either(first, rest, isinstance(joint, ast.Or))
                return found if isinstance(found, Condition) else None
            case ast.IfExp(test, then, otherwise):
                return self._applied("ite", *map(self.value, (test, then, otherwise)))
        (known,) = self._site.known([self._input(tree)])
        return known if isinstance(known, Expr) else None


def enforce_guard(site: Site, text: str, inputs: Mapping[str, Edge | None]) -> None:
    try:
        flag = _Reader(site, inputs).flag(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise _unread() from None
    site.enforce(flag, text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]} ...")
