"""Compares sums whatever the order of their addends. The same serves for any operation that is
associative and commutative, such as a product or a maximum of integers.

A sum is taken apart into `Addends`: a term, and all its instances that go into the sum. For a cell
that is updated in a loop, those are its last plain write and each update since:

    s = 0; for k = 0 to n: s = s + a[k]        the addends of s are 0, and a[k] for 0 <= k < n

Two sums are equal if their addends pair up one to one, each with an equal one. Addends that are
zero are left out, so a padded sum equals the plain one.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

from affine import eq
from affine.relations import NotAffineError, Relation
from inference._dataflow.builder import constant_of, may_be_poison
from inference._dataflow.flow import Flow
from inference._dataflow.trace import Apply, Array, Choice, Number, Operator, Read, Term, Write
from inference._queries.equal.likeness import Likeness

_MOST_ADDENDS = 64


class Addends(NamedTuple):
    """`paths` go from an instance of the sum to tuples that end in an instance of the term. What
    stands before that tells apart the ways in which one instance is added more than once."""

    term: Term
    paths: Relation


class _TooManyError(Exception):
    pass


class _Sums:
    """The sums by one operator in one function."""

    def __init__(self, flow: Flow, operator: Operator) -> None:
        self._flow, self._operator, self._part = flow, operator, flow.universe.part
        self._has_poison = any(map(may_be_poison, flow.root.descendants()))
        self.addends = functools.cache(self._addends)
        self._update = functools.cache(self._addends_of_update)

    def _through(self, step: Relation, found: list[Addends]) -> list[Addends]:
        if step.is_function():
            reached = [Addends(term, step.then(paths)) for term, paths in found]
        else:
            kept = self._part(step.ranks[1], 0, step.ranks[1])
            reached = [Addends(term, step.then(kept.beside(paths))) for term, paths in found]
        return [Addends(term, paths.tidied()) for term, paths in reached if paths]

    def _addends(self, term: Term, closed: frozenset[Array] = frozenset()) -> list[Addends]:
        """A read of a `closed` array is an addend as it stands, since that is being taken apart."""
        flow, found = self._flow, list[Addends]()
        if isinstance(term, Apply) and term.operator == self._operator:
            for each in term.arguments:
                found += self._through(flow.reach(term.nest, each), self.addends(each, closed))
        elif isinstance(term, Choice):
            for each, step in flow.cases(term):
                found += self._through(step, self.addends(each, closed))
        elif isinstance(term, Read) and term.array not in closed and term.array in flow.writes:
            found = self._of_read(term, closed | {term.array})
        else:
            return [Addends(term, flow.reach(term.nest, term))]
        if len(found) > _MOST_ADDENDS:
            raise _TooManyError
        return found

    def _of_write(self, write: Write, closed: frozenset[Array]) -> list[Addends]:
        step = self._flow.reach(write.nest, write.value).within(self._flow.domain(write.nest))
        return self._through(step, self.addends(write.value, closed))

    def _addends_of_update(self, write: Write, closed: frozenset[Array]) -> list[Addends] | None:
        """What the write adds to its cell. None unless it adds to just what that held before."""
        flow, found = self._flow, self._of_write(write, closed)
        own = Read(write.nest, write.op, write.array, write.subscripts, position=write.position)
        for at, (term, paths) in enumerate(found):
            if isinstance(term, Read) and term.array is write.array and paths.is_function():
                step = paths.then(self._tail(paths, term))
                if flow.cell(write) <= step.then(flow.cell(term)):
                    seen = {w: step.then(each) for w, each in flow.seen(term).writes}
                    latest = dict(flow.seen(own).writes)
                    if all(w in seen and each <= seen[w] for w, each in latest.items()):
                        return found[:at] + found[at + 1 :]
        return None

    def _tail(self, paths: Relation, term: Term) -> Relation:
        rank = paths.ranks[1]
        return self._part(rank, rank - len(term.nest.variables), rank)

    def _of_read(self, read: Read, closed: frozenset[Array]) -> list[Addends]:
        flow = self._flow
        updates = {write: self._update(write, closed) for write in flow.writes[read.array]}
        plain = flow.last_writes(read, [write for write, each in updates.items() if each is None])
        found = self._through(plain.cells, [self._at_first(read, plain.cells)])
        for write, step in plain.writes:
            found += self._through(step, self._of_write(write, closed))
        for write, added in updates.items():
            if added is not None:
                since = flow.earlier(read, write)
                for start, step in plain.writes:
                    since -= step.then(flow.earlier(start, write))
                found += self._through(since.tidied(), added)
        return found

    def _at_first(self, read: Read, cells: Relation) -> Addends:
        term = self._flow.initial(read.array, cells.ranks[1])
        return Addends(term, self._flow.reach(term.nest, term))

    def neutral(self, term: Term, depth: int = 2) -> Relation:
        """The instances at which an addend is known to change nothing."""
        return self._equal_to(term, self._operator.neutral, depth)

    def _equal_to(self, term: Term, value: object, depth: int) -> Relation:
        flow, everywhere = self._flow, self._flow.domain(term.nest)
        found = everywhere - everywhere
        if isinstance(term, Number) and isinstance(value, int):
            try:
                return flow.universe.relation(term.nest.variables, (), eq(term.formula, value))
            except NotAffineError:
                return found
        if value is not None and constant_of(term) == value:
            return everywhere
        if isinstance(term, Apply) and term.operator.is_product and value == 0:
            x, y = (
                flow.reach(term.nest, each)
                .within(None, self._equal_to(each, value, depth))
                .sources()
                for each in term.arguments
            )
            # Zero times a float may be NaN, and zero times poison is poison.
            return x & y if self._operator.rounds or self._has_poison else x | y
        for node, step in (flow.origins(term) or ()) if depth else ():
            if isinstance(node, Term):
                found |= step.within(None, self._equal_to(node, value, depth - 1)).sources()
        return found


class _Unpaired:
    """The addends of one kind that have no partner yet, as tuples: the two sums, then a path."""

    def __init__(self, sums: _Sums, flow: Flow, addends: Addends, to_sum: Relation) -> None:
        self.term, part, (count, _) = addends.term, flow.universe.part, to_sum.ranks
        points = to_sum.then(addends.paths).as_points()
        rank = points.ranks[0]
        self.sum = part(rank, 0, count)
        self.instance = part(rank, rank - len(self.term.nest.variables), rank)
        self.left = (
            points - self.instance.within(None, sums.neutral(self.term)).sources()
        ).tidied()


class SumMatcher:
    """`may_round` allows sums of floats too."""

    def __init__(
        self, flows: tuple[Flow, Flow], may_round: bool, is_excused: Callable[[Relation], bool]
    ) -> None:
        self._flows, self._may_round, self._is_excused = flows, may_round, is_excused
        self._likeness, self._sums = Likeness(*flows), functools.cache(_Sums)

    def operator_of(self, a: Term, b: Term) -> Operator | None:
        """The operator by which one of the terms is a sum, if there is one."""
        for flow, term in zip(self._flows, (a, b), strict=True):
            for node in [term, *(node for node, _ in flow.origins(term) or ())]:
                if isinstance(node, Apply) and node.operator.associates:
                    if self._may_round or not node.operator.rounds:
                        return node.operator
        return None

    def match(self, a: Term, b: Term, pairs: Relation) -> list[tuple[Term, Term, Relation]] | None:
        """Claims on addends, from which it follows that two sums are equal. None if none is
        found."""
        if (operator := self.operator_of(a, b)) is None:
            return None
        (first, second), points, part = pairs.ranks, pairs.as_points(), self._flows[0].universe.part
        ends, sides = ((0, first), (first, first + second)), []
        for flow, term, (start, end) in zip(self._flows, (a, b), ends, strict=True):
            sums, to_sum = self._sums(flow, operator), part(first + second, start, end)
            try:
                found = sums.addends(term)
            except _TooManyError:
                return None
            sides.append([_Unpaired(sums, flow, each, to_sum.within(points)) for each in found])
        claims = []
        for x in sides[0]:
            for y in sides[1]:
                if x.left and y.left and (paired := self._paired(x, y)):
                    x.left = (x.left - paired.sources()).tidied()
                    y.left = (y.left - paired.targets()).tidied()
                    instances = x.instance.inverse().then(paired).then(y.instance)
                    claims.append((x.term, y.term, instances.tidied()))
        left = [each.left for side in sides for each in side if each.left]
        return claims if all(self._is_excused(each.sizes()) for each in left) else None

    def _paired(self, x: _Unpaired, y: _Unpaired) -> Relation | None:
        alike = x.instance.then(self._likeness.of(x.term, y.term)).then(y.instance.inverse())
        paired = (alike & x.sum.then(y.sum.inverse())).within(x.left, y.left).tidied()
        return paired if paired.is_function() and paired.inverse().is_function() else None
