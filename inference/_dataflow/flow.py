"""The dataflow of a restated trace: for each instance of a read, the write that it sees.

The *time* of an instance lists, for each loop around it, that loop's position and its variable,
and then the item's own position. So instances run in the lexicographic order of their times, and
isl can find the last write to a cell before a read.

An *origin* of a value is where it was computed or given, with copies and choices seen through. In

    for i = 0 to n:  t[0] = a[i] * 2.0;  b[i] = t[0]

the final `b[x]` has two: the product at `i = x` where `0 <= x < n`, and else the input `b[x]`.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from affine import Expr, all_of, as_expr
from affine.relations import Access, Relation, Universe
from affine.view import Sum, build, view
from inference._dataflow.restating import Tiling
from inference._dataflow.trace import (
    Array,
    Choice,
    Item,
    Nest,
    Read,
    Term,
    Write,
    formulas_in,
)
from inference._interpreter.scope import tick
from inference._types.formulas import ZERO, numbered_dims, operation_count

_MOST_MARKS = 6

Node: TypeAlias = Term | Array
"""An array stands for its contents at the start. Its instances are its cells."""


class Origin(NamedTuple):
    node: Node
    instances: Relation  # a function, from those of the value to those of the node


class Seen(NamedTuple):
    """What the instances of a read see: some write, or else the `cells` as they were at first."""

    writes: list[tuple[Write, Relation]]
    cells: Relation


class Flow:
    """`sizes` are those that the question is about."""

    def __init__(self, root: Nest, universe: Universe, sizes: Relation) -> None:
        self.root, self.universe, self.sizes = root, universe, sizes
        self.writes: dict[Array, list[Write]] = {}
        self.reads: dict[Array, list[Read]] = {}
        items = list(root.descendants())
        for item in items:
            if isinstance(item, Write):
                self.writes.setdefault(item.array, []).append(item)
            elif isinstance(item, Read):
                self.reads.setdefault(item.array, []).append(item)
        ranked = sorted({item.position for item in items})
        self._rank = {position: rank for rank, position in enumerate(ranked)}
        self.domain, self.seen = functools.cache(self._domain), functools.cache(self._seen)
        self.initial, self.lifted = functools.cache(self._initial), functools.cache(self._lifted)
        self._origins: dict[Term, list[Origin]] = {}
        self._open: set[Term] = set()
        self._times: dict[tuple[Item, Nest, int], Relation] = {}

    def _domain(self, nest: Nest) -> Relation:
        """The instances of the items in a nest, as points."""
        where = all_of(each.own_condition for each in nest.ancestry)
        return self.universe.relation(nest.variables, (), where).at(self.sizes).tidied()

    def _lifted(self, nest: Nest) -> Relation:
        """Each instance of the nest, followed by the divisions, minima and maxima in the subscripts
        there. A loop that starts at `n floordiv 4 * 4` is linear in those."""
        accesses = (i for each in nest.ancestry for i in each.items if isinstance(i, Read | Write))
        sums = [view(e) for access in accesses for e in formulas_in(access)]
        terms = [
            [t for t, _ in node.terms] if isinstance(node, Sum) else [build(node)] for node in sums
        ]
        marks = dict.fromkeys(term for each in terms for term in each if operation_count(term))
        values = [*nest.variables, *list(marks)[:_MOST_MARKS]]
        return self.universe.function(nest.variables, values).within(self.domain(nest))

    def cell(self, access: Read | Write) -> Relation:
        reached = self.universe.function(access.nest.variables, formulas_in(access))
        return reached.within(self.domain(access.nest))

    def _time(self, item: Item, nest: Nest, length: int) -> Relation:
        """The item's time, for each instance of a nest within its own."""
        if (item, nest, length) not in self._times:
            time: list[Expr] = []
            for each in item.nest.ancestry:
                if each.loop is not None:
                    time += [as_expr(self._rank[each.position]), each.loop.var]
            time.append(as_expr(self._rank.get(item.position, len(self._rank))))
            time += [ZERO] * (length - len(time))
            self._times[item, nest, length] = self.universe.function(nest.variables, time)
        return self._times[item, nest, length]

    def _timed(self, accesses: Sequence[Read | Write]) -> list[Access]:
        length = 2 * max(len(each.nest.loops) for each in accesses) + 1
        moments = [each.as_of or each if isinstance(each, Read) else each for each in accesses]
        return [
            Access(self.cell(each), self._time(moment, each.nest, length))
            for each, moment in zip(accesses, moments, strict=True)
        ]

    def earlier(self, later: Read | Write, access: Read | Write) -> Relation:
        """From each instance of `later` to those of `access` that reach its cell before it."""
        second, first = self._timed([later, access])
        return second.cell.then(first.cell.inverse()) & second.time.later_than(first.time)

    def last_writes(self, read: Read, writes: Iterable[Write]) -> Seen:
        """What the read would see if these were the only writes."""
        moment = read.as_of or read
        listed = [write for write in writes if not _is_after(write, moment)]
        if not listed:
            return Seen([], self.cell(read))
        sink, *sources = self._timed([read, *listed])
        found, unseen = self.universe.last_writes(sink, sources)
        pairs = zip(listed, found, strict=True)
        return Seen([(w, each) for w, each in pairs if each is not None], sink.cell.within(unseen))

    def _seen(self, read: Read) -> Seen:
        return self.last_writes(read, self.writes.get(read.array, ()))

    def reach(self, user: Nest, term: Term) -> Relation:
        """From the instances of a nest to those of a term that its items use."""
        return self.universe.part(len(user.variables), 0, len(term.nest.variables))

    def cases(self, choice: Choice) -> list[tuple[Term, Relation]]:
        variables, found = choice.nest.variables, []
        for term, where in ((choice.then, choice.condition), (choice.otherwise, ~choice.condition)):
            taken = self.universe.relation(variables, (), where) & self.domain(choice.nest)
            found.append((term, self.reach(choice.nest, term).within(taken)))
        return found

    def copied_from(self, term: Term) -> list[tuple[Node, Relation]] | None:
        """One step back from a read or a choice. None for any other term."""
        if isinstance(term, Choice):
            return list(self.cases(term))
        if not isinstance(term, Read):
            return None
        seen = self.seen(term)
        steps: list[tuple[Node, Relation]] = [
            (write.value, each.then(self.reach(write.nest, write.value)))
            for write, each in seen.writes
        ]
        return [*steps, (term.array, seen.cells)]

    def origins(self, term: Term) -> list[Origin] | None:
        """None for a term that is its own origin. Where copies go round in a circle, one of those
        reads stands as an origin."""
        if term not in self._origins:
            if term in self._open or (steps := self.copied_from(term)) is None:
                return None
            self._open.add(term)
            found: dict[Node, Relation] = {}
            for node, step in steps:
                further = self.origins(node) if isinstance(node, Term) else None
                for last, rest in [(node, None)] if further is None else further:
                    if whole := step if rest is None else step.then(rest):
                        found[last] = found[last] | whole if last in found else whole
            self._open.remove(term)
            self._origins[term] = [Origin(node, each.tidied()) for node, each in found.items()]
        return self._origins[term]

    def _everywhere(self, array: Array, rank: int, position: float) -> Read:
        nest = _Everywhere(self.root, self.root.op)
        nest.cell = numbered_dims(rank, self.universe.sizes)
        return Read(nest, self.root.op, array, nest.cell, position=position)

    def _initial(self, array: Array, rank: int) -> Read:
        """A read of each cell of an array, before all else."""
        return self._everywhere(array, rank, self.root.position)

    def final(self, output: Array, rank: int) -> Read:
        """A read of each cell of the output of this name, after all else."""
        own = (each for each in self.writes if each.is_output and each.name == output.name)
        return self._everywhere(next(own, output), rank, tick())

    def keeps_order(self, tiling: Tiling) -> bool:
        """Whether the tiles compute what the one loop over all of them does.

        That is so if no access depends on one at a later point of that loop. It then stays after
        all those that it depends on, as their tiles are no later than its own.
        """
        outer, groups = len(tiling.nest.loops), dict[Array, list[tuple[Read | Write, int]]]()
        for item in tiling.nest.descendants():
            if isinstance(item, Read) and item.as_of is not None:
                if tiling.nest not in item.as_of.nest.ancestry:
                    continue
                if not set(tiling.points) & set(item.as_of.nest.ancestry):
                    return False
            if isinstance(item, Read | Write):
                point = next((each for each in item.nest.ancestry if each in tiling.points), None)
                if point is None:
                    return False
                groups.setdefault(item.array, []).append((item, len(point.loops) - 1))
        for accesses in groups.values():
            for later, at in accesses:
                for earlier, other in accesses:
                    if isinstance(later, Write) or isinstance(earlier, Write):
                        a, b = (each.nest.variables for each in (later, earlier))
                        pairs = self.earlier(later, earlier) & self.together(later, earlier, outer)
                        points = self.universe.function(b, [b[other]])
                        if pairs & points.later_than(self.universe.function(a, [a[at]])).inverse():
                            return False
        return True

    def together(self, first: Item, second: Item, depth: int) -> Relation:
        """The pairs of instances that are in one iteration of the outermost loops."""
        a, b = (self.universe.part(len(each.nest.variables), 0, depth) for each in (first, second))
        return a.then(b.inverse())


class _Everywhere(Nest):
    """A nest with an instance for each tuple of integers, which all run at one time."""

    cell: tuple[Expr, ...]

    @functools.cached_property
    def variables(self) -> tuple[Expr, ...]:
        return self.cell


def _is_after(write: Write, moment: Item) -> bool:
    """Whether each instance of the write is after each instance of the other item."""
    loops = [
        [nest for nest in item.nest.ancestry if nest.loop is not None] for item in (write, moment)
    ]
    starts = [
        nests[0].position if nests else item.position
        for nests, item in zip(loops, (write, moment), strict=True)
    ]
    return starts[0] > starts[1]
