"""Proves that a rewritten program does what the given one did."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from affine import Facts, all_of, eq
from inference._frontends.mlir.meanings.table import definition_of, meaning_of, promises_of
from inference._interpreter.front_end import Function
from inference._interpreter.policy import FLOW
from inference._interpreter.signature import Signature
from inference._queries.equal.function import Rules
from inference._queries.equal.pairing import Named, compare_pair
from inference._reports.equality import FunctionEquality
from inference._rewriting.assumptions import Given
from inference._rewriting.unit import Unit
from inference._types.formulas import narrowed
from inference._types.types import formulas_of
from inference._values.known import Shaped, form_of


def _takes_the_same(old: Function, new: Function, given: Given) -> bool:
    """Whether its arguments are the same, but for sizes that the assumptions have made static."""
    first, second = Signature(old, given.names), Signature(new, given.names)
    if len(first.values) != len(second.values):
        return False
    facts = narrowed(Facts(*first.facts), *given.question(old).assume) or Facts()
    for value, a, other, b in zip(
        first.values, first.known, second.values, second.known, strict=True
    ):
        if not (isinstance(a, Shaped) and isinstance(b, Shaped)):
            if value.type.text != other.type.text:
                return False
        elif form_of(a) != form_of(b) or a.type.element != b.type.element:
            return False
        elif not facts.implies(all_of(map(eq, formulas_of(a.type), formulas_of(b.type)))):
            return False
    return True


def verdicts(before: Unit, after: Unit, show: Callable[[str], None]) -> Iterator[FunctionEquality]:
    """A private function that is called is judged within its callers, whose facts it may use."""
    found = dict(after.functions.values())
    for key, function in sorted(before.functions.values(), key=lambda each: each[1].op.line):
        if function.is_private and before.callers(function.op):
            continue
        given, (table, name) = before.given.get(key, Given()), key
        show(f"verifying @{name}")
        if key not in found or not _takes_the_same(function, found[key], given):
            yield FunctionEquality(name, function.op.line, None, "its signature has changed")
            continue
        yield compare_pair(
            Named(before.fronts[table], name, function),
            Named(after.fronts[table], name, found[key]),
            given.question(function)._replace(policy=FLOW),
            Rules(meaning_of, definition_of, promises_of, given.may_alias),
        )
