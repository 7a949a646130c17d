"""The private functions of PyTorch that are replaced. Each hook answers what it can prove, and
calls PyTorch's own function for the rest."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from affine._export.sympy_bridge import to_sympy
from affine._torch.formulas import SizeWriter, read
from affine._torch.knowledge import Answer, Knowledge, safely
from affine._torch.operators import OPERATORS, quick_constant, quick_formula, remembering
from affine._torch.pytorch import PyTorch
from affine._values.condition import as_condition
from affine._values.expr import Expr
from affine._values.interning import variable


class Hook(NamedTuple):
    owner: Any
    name: str
    make: Callable[[Any], Any]  # from what PyTorch has there


def hooks() -> Iterator[Hook]:
    torch = PyTorch()
    yield Hook(torch.env, "_maybe_evaluate_static", functools.partial(_static_value, torch))
    yield Hook(torch.env, "get_pruned_guards", functools.partial(_cached_guards, torch))
    for name in OPERATORS:
        yield Hook(torch.node, f"_{name}", functools.partial(remembering, torch, name))
    yield Hook(torch.node, "expr", quick_formula)
    yield Hook(torch.node, "maybe_as_int", quick_constant)
    sizevars = torch.sizevars.SizeVarAllocator
    yield Hook(sizevars, "_simplify_with_ranges", functools.partial(_index, torch))
    yield Hook(torch.sizevars, "sympy", _with_quick_strides)


def _static_value(torch: PyTorch, own: Any) -> Any:
    """Whether a condition has one value at all sizes, so that it needs no guard."""

    @functools.wraps(own)  # which also copies its `cache_clear`
    def evaluate(env: Any, expr: Any, **options: Any) -> Any:
        is_plain = not any(options.values()) and isinstance(expr, torch.sympy.Basic)
        knowledge = torch.knowledge(env) if is_plain else None
        if knowledge and (claim := read(env.replace(expr))):
            # With no axioms PyTorch asks whether to keep a guard, so no guard may be a fact.
            answer = knowledge.answer(env, claim, with_guards=options.get("axioms") is None)
            if answer in (Answer.TRUE, Answer.FALSE):
                return torch.sympy.sympify(answer is Answer.TRUE)
            if answer is Answer.VARIES and not env.frozen:  # a frozen one may have more axioms
                return None
        return own(env, expr, **options)

    return evaluate


def _cached_guards(torch: PyTorch, own: Any) -> Any:
    """The guards that are stored with a compiled graph, to be checked before it is reused."""

    def pruned(env: Any, sizes: Any) -> Any:
        symbols, guards = {size.node.expr for size in sizes}, own(env, sizes)
        knowledge, writer = torch.knowledge(env), SizeWriter(list(env.var_to_range))
        return guards + [
            guard._replace(expr=writer.condition(as_condition(each.value)))
            for each, guard in (knowledge.consequences if knowledge else {}).items()
            if each.symbols <= symbols and guard not in guards
        ]

    return pruned


def _simplified(knowledge: Knowledge, env: Any, index: Any, sizes: dict[Any, Any]) -> Any:
    if not (formula := read(index)) or not isinstance(formula.value, Expr):
        return None
    loops = {each.name: read(size) for each, size in sizes.items() if each in formula.symbols}
    symbols = formula.symbols.union(*(size.symbols for size in loops.values() if size))
    facts = knowledge.facts(env, symbols)
    facts = facts.assume(
        (variable(name) >= 0) & (variable(name) < size.value)
        for name, size in loops.items()
        if size and isinstance(size.value, Expr) and size.is_defined(facts)
    )
    if not formula.is_defined(facts):
        return None
    return to_sympy(facts.simplify(formula.value), symbols, torch=True, facts=facts)


def _index(torch: PyTorch, own: Any) -> Any:
    """An index of Inductor, within the ranges of its loops."""

    def simplify(sizevars: Any, index: Any, ranges: dict[Any, Any]) -> Any:
        def stated(value: Any) -> Any:
            return torch.sympy.sympify(value).xreplace(sizevars.replacements)

        env, given, found = sizevars.shape_env, stated(index), None
        # `Identity` keeps a term from being expanded, which could overflow.
        if (knowledge := torch.knowledge(env)) and not given.has(torch.functions.Identity):
            sizes = {each: stated(size) for each, size in ranges.items()}
            found = safely(lambda: _simplified(knowledge, env, given, sizes))
        return own(sizevars, index, ranges) if found is None else found

    return simplify


def _with_quick_strides(sympy: Any) -> Any:
    """Inductor finds a stride by `sympy.simplify` of a difference, where expanding is enough."""
    quick = types.ModuleType("sympy")
    vars(quick).update(vars(sympy), simplify=sympy.expand)
    return quick
