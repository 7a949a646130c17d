"""Arithmetic on PyTorch's symbolic integers. A compile repeats each operation hundreds of times."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from affine._torch.formulas import Formula, SizeWriter, read
from affine._torch.knowledge import Answer, Knowledge, hints_of, safely
from affine._torch.pytorch import PyTorch
from affine._values.condition import compare
from affine._values.expr import Expr
from affine._values.traverse import symbolic_divisors


class _Use(NamedTuple):
    """Two operands, as PyTorch has them and as formulas. `both` says what those rest on."""

    torch: PyTorch
    knowledge: Knowledge
    a: Any
    b: Any
    x: Expr
    y: Expr
    both: Formula

    def answer(self, relation: str) -> Answer:
        claim = self.both._replace(value=compare(self.x, relation, self.y))
        return self.knowledge.answer(self.a.shape_env, claim)


def _comparison(relation: str, use: _Use) -> Any:
    answer, sympy = use.answer(relation), use.torch.sympy
    if answer is Answer.VARIES:  # so sympy would search in vain for its value
        return sympy.Rel(use.a.expr, use.b.expr, relation, evaluate=False)
    return None if answer is Answer.UNKNOWN else sympy.sympify(answer is Answer.TRUE)


def _extremum(relations: tuple[str, str], use: _Use) -> Any:
    pairs = zip((use.a, use.b), relations, strict=True)
    return next((node.expr for node, wins in pairs if use.answer(wins) is Answer.TRUE), None)


def _division(divided: Callable[[Expr, Expr], Expr], use: _Use) -> Any:
    """A division by a size, as in a `view` with -1, often leaves a plain size."""
    env, symbols = use.a.shape_env, use.both.symbols
    if not use.y.atoms or hints_of(env, symbols) is None:
        return None
    facts = use.knowledge.facts(env, symbols)
    if not use.both.is_defined(facts) or not facts.implies(use.y >= 1):
        return None
    result = facts.simplify(divided(use.x, use.y))
    return None if symbolic_divisors([result]) else SizeWriter(list(symbols)).sum(result)


class _Operator(NamedTuple):
    compute: Callable[[int, int], int | bool]
    decide: Callable[[_Use], Any] | None = None  # gives a sympy formula, or None


_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
OPERATORS = {
    **{name: _Operator(getattr(operator, name)) for name in ("add", "sub", "mul")},
    **{
        name: _Operator(getattr(operator, name), functools.partial(_comparison, relation))
        for name, relation in _RELATIONS.items()
    },
    "sym_min": _Operator(min, functools.partial(_extremum, ("<=", ">="))),
    "sym_max": _Operator(max, functools.partial(_extremum, (">=", "<="))),
    "int_floordiv": _Operator(operator.floordiv, functools.partial(_division, operator.floordiv)),
    "mod": _Operator(operator.mod, functools.partial(_division, operator.mod)),
}


def _decided(
    torch: PyTorch, decide: Callable[[_Use], Any], knowledge: Knowledge, a: Any, b: Any
) -> Any:
    x, y = read(a.expr), read(b.expr)
    if not (x and y and isinstance(x.value, Expr) and isinstance(y.value, Expr)):
        return None
    both = Formula(x.value, x.divisors | y.divisors, x.symbols | y.symbols)
    use = _Use(torch, knowledge, a, b, x.value, y.value, both)
    return safely(lambda: decide(use)) if both.symbols else None


def remembering(torch: PyTorch, name: str, own: Any) -> Any:
    (compute, decide), node = OPERATORS[name], torch.node

    def apply(a: Any, b: Any) -> Any:
        # Only integers of the example are taken, and a tracer must see each operation.
        is_plain = type(b) is node and type(a._hint) is type(b._hint) is int
        if not is_plain or torch.tracer() or not (knowledge := torch.knowledge(a.shape_env)):
            return own(a, b)
        env, hint, key = a.shape_env, compute(a._hint, b._hint), (name, a._expr, b._expr)
        results = knowledge.results(env)
        if (found := results.get(key)) is None:
            formula = _decided(torch, decide, knowledge, a, b) if decide else None
            made = own(a, b) if formula is None else node(formula, env, type(hint), hint)
            # Equal formulas become one object, which sympy compares at once.
            formula = knowledge.interned.setdefault(made.expr, made.expr)
            found = results[key] = formula, made._optimized_summation and made.expr is made._expr
        result = node(found[0], env, type(hint), hint, optimized_summation=found[1])
        result._expr_cache, result._expr_ver = found[0], env._replacements_version_counter
        return result

    return apply


def quick_formula(own: Any) -> Any:
    """`SymNode.expr`. PyTorch first asks whether the formula is a number, which walks all of it."""

    def current(node: Any) -> Any:
        version = node.shape_env._replacements_version_counter if node.shape_env else None
        if version == 0:
            return node._expr
        return node._expr_cache if version == node._expr_ver else own.fget(node)

    return property(current)


def quick_constant(own: Any) -> Any:
    """`SymNode.maybe_as_int`. A sum or a product that has a symbol mostly ends in one."""

    def constant(node: Any) -> Any:
        last = node.expr
        while last._args:
            last = last._args[-1]
        return None if last.is_Symbol else own(node)

    return constant
