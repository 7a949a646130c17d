"""Which function each assumption is about.

Variables are named by position, so `arg0 <= 8` fits a helper as well as the kernel that it was
meant for. A rewrite takes it only of the functions that nothing in the program refers to, or if it
fits none of those, of the outermost ones that it does fit. If that leaves several, the user must
name one.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from affine import FALSE, AffineError, Condition, Expr, as_expr
from affine.view import Compare, view
from inference._frontends.mlir.reading.source import Part
from inference._frontends.program import Program
from inference._interpreter.front_end import Function
from inference._interpreter.policy import REWRITE
from inference._interpreter.signature import Signature
from inference._interpreter.solution import Question
from inference._ir.operations import Op
from inference._rewriting.editing.places import Places
from inference._rewriting.editing.type_text import sizes_of

FunctionKey = tuple[int, str]  # the place of its symbol table in the part, and its name

_REFERENCE = re.compile(r'@(?:[\w$.-]+|"_*")')


def symbols_in(places: Places, start: int, end: int) -> Counter[str]:
    spans = (found.span() for found in _REFERENCE.finditer(places.mask, start, end))
    return Counter(places.text[first + 1 : past].strip('"') for first, past in spans)


def references(part: Part, places: Places) -> Counter[str]:
    """How often each symbol is named, its definition aside."""
    counts = symbols_in(places, 0, len(places.mask))
    for module in part.modules:
        counts.subtract(name for name, op in module.symbols.items() if not places.is_generic(op))
    return counts


def static_sizes(function: Function, names: Mapping[str, str]) -> dict[str, Expr]:
    """The static sizes of its arguments, under the names that they would have as a `?`."""
    found = {
        f"arg{at}_{dim}": as_expr(size)
        for at, value in enumerate(function.body[0].arguments)
        for dim, size in enumerate(sizes_of(value.type.text) or ())
        if size is not None
    }
    return {names.get(name, name): size for name, size in found.items()}


class Request(NamedTuple):
    """What the user has said of a program. The question is about `function` alone, if one is
    named."""

    question: Question
    function: str | None = None
    may_alias: bool = True
    verify: bool = False


@dataclass
class Given:
    """What the user has said of one function."""

    names: Mapping[str, str] = field(default_factory=dict)
    conditions: list[Condition] = field(default_factory=list)
    may_alias: bool = True

    @property
    def fixes_a_size(self) -> bool:
        """Whether the function is being specialized, so that its signature may change."""
        nodes = [view(c) for c in self.conditions if len(c.variables) == 1]
        return any(isinstance(node, Compare) and node.relation == "==" for node in nodes)

    def question(self, function: Function) -> Question:
        """An earlier pass may have made some of the variables static."""
        fixed = static_sizes(function, self.names)
        parts = [condition.substitute(fixed) for condition in self.conditions]
        return Question(REWRITE, parts, self.names)


def _fits_once_static(condition: Condition, function: Function, names: Mapping[str, str]) -> bool:
    restated = condition.substitute(static_sizes(function, names))
    return restated != FALSE and restated.variables <= Signature(function, names).variables.keys()


def assign(
    request: Request, functions: Sequence[Function], callers: Callable[[Function], set[Op | None]]
) -> list[Given]:
    """One entry for each function. `callers` gives all that refers to one, directly or not."""
    question, wanted = request.question, request.function and request.function.removeprefix("@")
    found = [Given(question.names, may_alias=request.may_alias) for _ in functions]
    named = [each for each in functions if wanted in (None, each.label)]
    if not named and wanted is not None:
        raise AffineError(f"there is no function `{wanted}`; there are {_listed(functions)}")
    for condition in question.assume:
        fitting = [f for f in named if _fits_once_static(condition, f, question.names)]
        if condition.variables and not fitting and wanted is not None:
            raise AffineError(f"`{condition}` is not about the arguments of @{wanted}")
        ops = {each.op for each in fitting}
        chosen = {each.op for each in fitting if not callers(each)}
        chosen = chosen or {each.op for each in fitting if callers(each).isdisjoint(ops)}
        if condition.variables and not chosen:
            raise AffineError(
                f"`{condition}` fits only functions that call themselves or one another"
            )
        takers = [
            (function, given)
            for function, given in zip(functions, found, strict=True)
            if function.op in chosen
            if condition.variables <= Signature(function, question.names).variables.keys()
        ]
        if condition.variables and len(takers) > 1:
            names = _listed([function for function, _ in takers])
            raise AffineError(
                f"`{condition}` fits {names}; pick one with --function, or `function=`"
            )
        for _, given in takers:
            given.conditions.append(condition)
    return found


def _listed(functions: Sequence[Function]) -> str:
    return ", ".join(f"@{each.label}" for each in functions)


def without_static(
    program: Program, conditions: Sequence[Condition], names: Mapping[str, str]
) -> tuple[list[Condition], dict[str, str]]:
    """The conditions and names, less what they say of sizes that are static and agree. So the same
    command can run again on its own output."""
    functions = [each for module in program.modules for each in module.functions().values()]
    signatures = [Signature(each, names) for each in functions]
    result = []
    for condition in conditions:
        if not any(condition.variables <= each.variables.keys() for each in signatures):
            restated = (condition.substitute(static_sizes(each, names)) for each in functions)
            condition = next((c for c in restated if c not in (FALSE, condition)), condition)
        result.append(condition)
    static = {name for each in functions for name in static_sizes(each, {})}
    static -= {name for each in signatures for name in each.names}
    return result, {old: new for old, new in names.items() if old not in static}
