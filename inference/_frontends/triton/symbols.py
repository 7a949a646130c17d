"""Sizes as torch's symbolic integers, and the guards that a run on them gathers.

A run has one concrete `point`. Whenever code asks a question of a size, it gets the answer at that
point, and the answer becomes a *guard*. The run is then the same at all sizes that meet the guards.
"""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

from affine import (
    AffineError,
    Condition,
    Expr,
    Facts,
    all_of,
    as_expr,
    condition_from_sympy,
    eq,
    from_sympy,
    symbol,
)
from affine.view import Const, FloorDiv, Min, Mod, Product, Sum, Var, Xor, view
from inference._frontends.triton.libraries import module
from inference._types.formulas import conjuncts

_EXACT_IN_A_FLOAT = 1 << 53


class NotFollowed(BaseException):
    """Ends a run that cannot be followed. The user's `except Exception` does not catch it."""


class Symbols:
    """The sizes of one run. They are constants if the run `is_concrete`."""

    def __init__(self, point: dict[str, int], facts: Facts, is_concrete: bool) -> None:
        shapes = module("torch.fx.experimental.symbolic_shapes")
        self.point, self.facts, self._is_concrete = point, facts, is_concrete
        self.env = shapes.ShapeEnv(
            duck_shape=False,
            specialize_zero_one=False,
            allow_scalar_outputs=False,
            allow_dynamic_output_shape_ops=False,
        )
        self._made: dict[str, Any] = {}
        self._own: dict[Any, Any] = {}  # for each of torch's symbols, one under the user's name
        self._guards: dict[Condition, None] = {}
        self._read = 0  # how many of torch's guards are among those

    def variable(self, name: str) -> Any:
        if self._is_concrete:
            return self.point[name]
        if name not in self._made:
            shapes, sympy = module("torch.fx.experimental.symbolic_shapes"), module("sympy")
            made = self.env.create_symbol(
                self.point[name],
                module("torch._dynamo.source").ConstantSource(name),
                dynamic_dim=shapes.DimDynamic.DYNAMIC,
                positive=self.facts.implies(symbol(name) >= 1) or None,
                do_not_specialize_zero_one=True,
            )
            self._own[made] = sympy.Symbol(name, **made.assumptions0)
            self._made[name] = self.env.create_symintnode(made, hint=self.point[name])
        return self._made[name]

    def number(self, e: Expr) -> Any:
        """The formula as an integer that Python code can compute with."""
        node, torch = view(e), module("torch")
        if isinstance(node, Const | Var):
            return self.variable(node.name) if isinstance(node, Var) else node.value
        if isinstance(node, Sum):
            return sum((self.number(term) * k for term, k in node.terms), start=node.constant)
        if isinstance(node, Product):
            return math.prod(map(self.number, node.factors))
        if isinstance(node, FloorDiv | Mod):
            divide = operator.floordiv if isinstance(node, FloorDiv) else operator.mod
            return divide(self.number(node.numerator), self.number(node.divisor))
        if isinstance(node, Xor):
            raise AffineError(f"the size or number {e} has an xor, which torch cannot follow")
        pick = torch.sym_min if isinstance(node, Min) else torch.sym_max
        return functools.reduce(pick, map(self.number, node.operands))

    def formula(self, number: Any) -> Expr:
        """The formula of an integer. One that has none is fixed at its value."""
        if not isinstance(number, module("torch").SymInt):
            return as_expr(operator.index(number))
        given = self._without_floats(number.node.expr)
        try:
            return self.facts.simplify(from_sympy(given, facts=self.facts))
        except AffineError:
            self._fix(given)
            return as_expr(int(number.node.hint))

    def _without_floats(self, given: Any) -> Any:
        """`math.ceil(a / b)` is a quotient of integers, as long as a float holds them exactly."""
        functions = module("torch.utils._sympy.functions")
        signs = {functions.CeilToInt: -1, functions.FloorToInt: 1}

        def is_rounded(e: Any) -> bool:
            return type(e) in signs and isinstance(e.args[0], functions.IntTrueDiv)

        def exactly(e: Any) -> Any:
            (a, b), sign = e.args[0].args, signs[type(e)]
            try:
                both = [from_sympy(each, facts=self.facts) for each in (a, b)]
            except AffineError:
                return e
            fits = all_of((x > -_EXACT_IN_A_FLOAT) & (x < _EXACT_IN_A_FLOAT) for x in both)
            return sign * functions.FloorDiv(sign * a, b) if self.facts.implies(fits) else e

        return given.xreplace(self._own).replace(is_rounded, exactly)

    def _fix(self, given: Any) -> None:
        for name in sorted(map(str, given.free_symbols)):
            if name not in self.point:
                raise NotFollowed("a size depends on the contents of a tensor")
            self._guards[eq(symbol(name), self.point[name])] = None

    def decide(self, condition: Condition) -> bool:
        """Whether it holds at the point, which becomes a guard."""
        holds = condition.evaluate(self.point)
        self._catch_up()
        self._guards.update(dict.fromkeys(conjuncts(condition if holds else ~condition)))
        return holds

    def _catch_up(self) -> None:
        new, self._read = self.env.guards[self._read :], len(self.env.guards)
        for guard in new:
            given = self._without_floats(guard.expr)
            try:
                found = condition_from_sympy(given, facts=self.facts)
                is_read = found.evaluate(self.point)
            except AffineError:
                is_read = False
            if is_read:
                self._guards[found] = None
            else:
                self._fix(given)

    @property
    def guards(self) -> tuple[Condition, ...]:
        self._catch_up()
        return tuple(self._guards)
