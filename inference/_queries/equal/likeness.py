"""Guesses at which instances two terms are equal, from the cells that they read.

A guess decides only which claims are tried. Each of those is then proved.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from affine.relations import NotAffineError, Relation
from inference._dataflow.flow import Flow, Node
from inference._dataflow.trace import Apply, Array, Choice, Number, Read, Term

_DEPTH = 2  # how many reads it looks behind


class Likeness:
    def __init__(self, before: Flow, after: Flow) -> None:
        self._before, self._after, self._universe = before, after, before.universe
        self.of = functools.cache(self._of)

    def _any(self, first: int, second: int) -> Relation:
        part = self._universe.part
        return part(first, 0, 0).then(part(second, 0, 0).inverse())

    def of_numbers(self, a: Number, b: Number) -> Relation:
        """This one is exact. It raises `NotAffineError` where isl cannot say."""
        x, y = (self._universe.function(each.nest.variables, [each.formula]) for each in (a, b))
        return x.then(y.inverse())

    def of_operands(
        self, a: Apply, b: Apply, order: Sequence[Term], depth: int = _DEPTH
    ) -> Relation:
        found = self._any(len(a.nest.variables), len(b.nest.variables))
        for x, y in zip(a.arguments, order, strict=False):
            alike = self._before.reach(a.nest, x).then(self.of(x, y, depth))
            found &= alike.then(self._after.reach(b.nest, y).inverse())
        return found.tidied()

    def _of(self, a: Term, b: Term, depth: int = _DEPTH) -> Relation:
        anything = self._any(len(a.nest.variables), len(b.nest.variables))
        if isinstance(a, Read | Choice) or isinstance(b, Read | Choice):
            if isinstance(a, Read) and isinstance(b, Read) and a.array.is_given:
                if a.array.name == b.array.name and b.array.is_given:
                    return self._before.cell(a).then(self._after.cell(b).inverse())
            return self._of_origins(a, b, depth - 1, anything) if depth else anything
        if isinstance(a, Number) and isinstance(b, Number):
            try:
                return self.of_numbers(a, b)
            except NotAffineError:
                return anything
        if isinstance(a, Apply) and isinstance(b, Apply) and a.operator == b.operator:
            found = self.of_operands(a, b, b.arguments, depth)
            if a.operator.commutes:
                found |= self.of_operands(a, b, b.arguments[::-1], depth)
            return found
        return anything - anything

    def _of_origins(self, a: Term, b: Term, depth: int, anything: Relation) -> Relation:
        found = anything - anything
        for x, first in self._origins(self._before, a):
            for y, second in self._origins(self._after, b):
                if isinstance(x, Term) and isinstance(y, Term):
                    found |= first.then(self.of(x, y, depth)).then(second.inverse())
                elif isinstance(x, Array) and isinstance(y, Array) and x.name == y.name:
                    if first.ranks[1] == second.ranks[1]:
                        found |= first.then(second.inverse())
        return found.tidied()

    def _origins(self, flow: Flow, term: Term) -> Sequence[tuple[Node, Relation]]:
        found = flow.origins(term)
        return [(term, flow.reach(term.nest, term))] if found is None else found
