"""Relations between tuples of integers, which depend on sizes. All of them share one budget.

A *relation* holds pairs of tuples, such as `{(i, j) -> (i + 1) : 0 <= j < i < n}`. One whose
second tuple is empty is a set of *points*. If both are empty, it is a set of *sizes*.

isl has no products. One of sizes alone, such as `n * m`, is given to isl as a further size that may
have any value. So what is proved empty is empty, but a point of a relation may be no real one.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from affine._errors import AffineError, LimitError
from affine._isl.context import isl_value, islpy
from affine._isl.reading import Reader
from affine._isl.writing import Spelling
from affine._values.condition import TRUE, Condition, exprs_of
from affine._values.expr import FLOOR, MOD, PRODUCT, VARIABLE, Atom, Expr, of_atom
from affine._values.interning import variable
from affine._values.traverse import subterms


class NotAffineError(AffineError):
    """A formula multiplies or divides a tuple's variable by something that is not a constant."""


class Relation:
    def __init__(self, pairs: Any) -> None:
        self._pairs = pairs

    def __bool__(self) -> bool:
        return not self._pairs.is_empty()

    def __repr__(self) -> str:
        return f"Relation({self._pairs})"

    def __and__(self, other: Relation) -> Relation:
        return Relation(self._pairs.intersect(other._pairs))

    def __or__(self, other: Relation) -> Relation:
        return Relation(self._pairs.union(other._pairs))

    def __sub__(self, other: Relation) -> Relation:
        return Relation(self._pairs.subtract(other._pairs))

    def __le__(self, other: Relation) -> bool:
        return bool(self._pairs.is_subset(other._pairs))

    @property
    def ranks(self) -> tuple[int, int]:
        """The lengths of its first and its second tuples."""
        kinds = islpy().dim_type
        return self._pairs.dim(kinds.in_), self._pairs.dim(kinds.out)

    def tidied(self) -> Relation:
        """The same pairs, in as few pieces as isl finds."""
        return Relation(self._pairs.coalesce())

    def then(self, other: Relation) -> Relation:
        """`a -> c`, wherever this has `a -> b` and the other has `b -> c`."""
        return Relation(self._pairs.apply_range(other._pairs))

    def inverse(self) -> Relation:
        return Relation(self._pairs.reverse())

    def beside(self, other: Relation) -> Relation:
        """`a -> (b, c)`, wherever this has `a -> b` and the other has `a -> c`."""
        return Relation(self._pairs.flat_range_product(other._pairs))

    def sources(self) -> Relation:
        """The points that are the first tuple of some pair."""
        return Relation(islpy().Map.from_domain(self._pairs.domain()))

    def targets(self) -> Relation:
        return Relation(islpy().Map.from_domain(self._pairs.range()))

    def as_points(self) -> Relation:
        """Each pair as one point."""
        return Relation(islpy().Map.from_domain(self._pairs.wrap().flatten()))

    def sizes(self) -> Relation:
        """The sizes at which it has some pair."""
        isl = islpy()
        return Relation(isl.Map.from_domain(isl.Set.from_params(self._pairs.params())))

    def within(self, sources: Relation | None, targets: Relation | None = None) -> Relation:
        pairs = self._pairs
        if sources is not None:
            pairs = pairs.intersect_domain(sources._pairs.domain())
        if targets is not None:
            pairs = pairs.intersect_range(targets._pairs.domain())
        return Relation(pairs)

    def at(self, sizes: Relation) -> Relation:
        return Relation(self._pairs.intersect_params(sizes._pairs.params()))

    def hull(self) -> Relation:
        """All pairs that meet each linear equation which its own pairs meet."""
        return Relation(islpy().Map.from_basic_map(self._pairs.affine_hull().remove_divs()))

    def is_function(self) -> bool:
        return bool(self._pairs.is_single_valued())

    def later_than(self, other: Relation) -> Relation:
        """`a -> b`, where the time that this gives `a` is after the one the other gives `b`."""
        return Relation(self._pairs.lex_gt_map(other._pairs))


class Access(NamedTuple):
    """Two relations from the runs of one access: to the cell that each reaches, and to its time."""

    cell: Relation
    time: Relation


def _are_last(
    read: Access, writes: Sequence[Access], seen: Sequence[Relation | None], unseen: Relation
) -> bool:
    """Confirms a dataflow by simpler operations, since isl's lexicographic maximum can be wrong.

    In islpy 2026.2 it is so for three tiled loops, if their tiles are written with strides.
    """
    isl, moments = islpy(), read.time
    later = Relation(isl.Map.lex_lt(moments._pairs.get_space().range()))
    touching = [read.cell.then(write.cell.inverse()).then(write.time) for write in writes]
    earlier = functools.reduce(Relation.__or__, touching) & moments.then(later.inverse())
    found = [each.then(w.time) for each, w in zip(seen, writes, strict=True) if each is not None]
    last = functools.reduce(Relation.__or__, found, earlier - earlier)
    return (
        last <= earlier
        and not last.then(later) & earlier
        and not earlier.within(unseen)
        and read.cell.sources() <= unseen | last.sources()
    )


class Universe:
    """Makes relations over some `sizes`. They may not be mixed with those of another universe."""

    def __init__(self, sizes: Collection[str]) -> None:
        self.sizes = frozenset(sizes)
        self._context = islpy().Context()
        self._names: dict[Atom, str] = {}
        self._made: dict[str, Relation] = {}

    @contextlib.contextmanager
    def budget(self, operations: int) -> Iterator[None]:
        """Raises `LimitError` once the work within has taken so many of isl's operations."""
        self._context.reset_operations()
        self._context.set_max_operations(operations)
        try:
            yield
        except islpy().Error:
            raise LimitError("the work ran out of its budget") from None
        finally:
            self._context.set_max_operations(0)

    def _spelling(self, dims: Sequence[Expr], exprs: list[Expr]) -> tuple[Spelling, str]:
        """Also gives the list of the sizes that are used."""
        names, sizes = {dim.atoms[0]: f"v{at}" for at, dim in enumerate(dims)}, []
        moving = {str(dim) for dim in dims}
        for atom in subterms(exprs):
            is_beyond_isl = atom.kind == PRODUCT or (atom.kind in (FLOOR, MOD) and not atom.divisor)
            if atom not in names and (atom.kind == VARIABLE or is_beyond_isl):
                used = of_atom(atom).variables
                if not (used <= self.sizes and used.isdisjoint(moving)):
                    raise NotAffineError(f"`{of_atom(atom)}` is not affine in the loops' variables")
                names[atom] = self._names.setdefault(atom, f"p{len(self._names)}")
                sizes.append(names[atom])
        return Spelling(exprs, names), ", ".join(sizes)

    def relation(
        self, source: Sequence[Expr], target: Sequence[Expr] = (), where: Condition = TRUE
    ) -> Relation:
        """The pairs of values of two tuples of distinct variables that meet a condition."""
        return self.function(source, target, where, target)

    def function(
        self,
        source: Sequence[Expr],
        values: Sequence[Expr],
        where: Condition = TRUE,
        free: Sequence[Expr] = (),
    ) -> Relation:
        """From variables to the values of formulas. The `free` variables may have any value."""
        spelling, sizes = self._spelling([*source, *free], [*values, *exprs_of(where)])
        first = ", ".join(f"v{at}" for at in range(len(source)))
        if free:
            second = ", ".join(f"v{len(source) + at}" for at in range(len(free)))
        else:
            second = ", ".join(f"({spelling.sum(e)})" for e in values)
        text = f"[{sizes}] -> {{ [{first}] -> [{second}] : {spelling.condition(where)} }}"
        if text not in self._made:
            self._made[text] = Relation(islpy().Map(text, self._context).coalesce())
        return self._made[text]

    def part(self, rank: int, start: int, end: int) -> Relation:
        """From each tuple of this length to a slice of it."""
        dims = [variable(f"d{at}") for at in range(rank)]
        return self.function(dims, dims[start:end])

    def condition(self, relation: Relation, variables: Sequence[Expr]) -> Condition:
        """What the `variables` must meet to be a pair, first tuple first."""
        points = relation._pairs.wrap().flatten()
        reader = Reader(points, islpy().dim_type.set, lambda e: e)
        meant = {variable(name): of_atom(atom) for atom, name in self._names.items()}
        meant |= dict(zip(reader.dims, variables, strict=True))
        return reader.condition(points).substitute(meant)

    def last_writes(
        self, read: Access, writes: Sequence[Access]
    ) -> tuple[list[Relation | None], Relation]:
        """For each write, the relation from runs of the read to the run of it that they see. Also
        gives the runs of the read that see no write. All times have one length."""
        isl = islpy()

        def named(relation: Relation, name: str) -> Any:
            return isl.UnionMap.from_map(relation._pairs.set_tuple_name(isl.dim_type.in_, name))

        sink, times = named(read.cell, "read"), named(read.time, "read")
        sources = isl.UnionMap.empty(sink.get_space())
        for at, write in enumerate(writes):
            sources = sources.union(named(write.cell, f"w{at}"))
            times = times.union(named(write.time, f"w{at}"))
        asked = isl.UnionAccessInfo.from_sink(sink).set_must_source(sources)
        flow = asked.set_schedule_map(times).compute_flow()

        def plain(pairs: Any) -> Relation:
            return Relation(pairs.reset_tuple_id(isl.dim_type.in_).reset_tuple_id(isl.dim_type.out))

        seen: list[Relation | None] = [None] * len(writes)
        found = flow.get_must_dependence().get_map_list()
        for pairs in map(found.get_at, range(len(found))):
            at = int(pairs.get_tuple_name(isl.dim_type.in_)[1:])
            seen[at] = plain(pairs).inverse().tidied()
        unseen, found = read.cell - read.cell, flow.get_must_no_source().get_map_list()
        for pairs in map(found.get_at, range(len(found))):
            unseen = plain(pairs)
        unseen = unseen.sources().tidied()
        if not _are_last(read, writes, seen, unseen):
            raise LimitError("isl's dataflow could not be confirmed")
        return seen, unseen

    def schedule(
        self, domains: Sequence[Relation], dependences: Mapping[tuple[int, int], Relation]
    ) -> list[Any]:
        """The time that isl's scheduler gives the points of each domain, as one of its maps.

        `dependences` go from points of one domain to the points of another that must follow them.
        """
        isl, kinds = islpy(), islpy().dim_type
        points, order = isl.UnionSet("{ }", self._context), isl.UnionMap("{ }", self._context)
        for at, each in enumerate(domains):
            points = points.union(each._pairs.domain().set_tuple_name(f"s{at}"))
        for (first, second), each in dependences.items():
            pairs = each._pairs.set_tuple_name(kinds.in_, f"s{first}")
            order = order.union(pairs.set_tuple_name(kinds.out, f"s{second}"))
        wishes = isl.ScheduleConstraints.on_domain(points).set_validity(order)
        found = wishes.set_proximity(order).set_coincidence(order).compute_schedule().get_map()
        listed = found.get_map_list()
        times = {m.get_tuple_name(kinds.in_): m for m in map(listed.get_at, range(len(listed)))}
        return [times.get(f"s{at}") for at in range(len(domains))]

    def values(self, function: Any, variables: Sequence[Expr]) -> list[Expr]:
        """The results of one of isl's maps that has a single formula for each."""
        results = islpy().PwMultiAff.from_map(function)
        reader, found = Reader(results, islpy().dim_type.in_, lambda e: e), []
        meant = {variable(name): of_atom(atom) for atom, name in self._names.items()}
        meant |= dict(zip(reader.dims, variables, strict=True))
        for at in range(results.dim(islpy().dim_type.out)):
            numerator, divisor = reader.scaled(results.get_pw_aff(at).get_pieces()[0][1])
            found.append((numerator // divisor).substitute(meant))
        return found

    def nearest(self, sizes: Relation, wishes: Mapping[str, int]) -> dict[str, int]:
        """A point of a set of sizes that is not empty. Each size in turn gets the value wished for,
        or else the next one above that it can have, or else the next one below."""
        kinds, found = islpy().dim_type, dict(wishes)
        points = sizes._pairs.domain()
        names = points.get_var_names(kinds.param)
        points = points.move_dims(kinds.set, 0, kinds.param, 0, len(names))
        for name, wish in wishes.items():
            if (own := self._names.get(variable(name).atoms[0])) in names:
                found[name] = self._closest(points, names.index(own), wish)
                points = self._between(points, names.index(own), found[name], found[name])
        return found

    def _between(self, points: Any, at: int, one: int, other: int | None) -> Any:
        low, high = (one, None) if other is None else sorted((one, other))
        kind = islpy().dim_type.set
        points = points.lower_bound_val(kind, at, isl_value(low, self._context))
        if high is None:
            return points
        return points.upper_bound_val(kind, at, isl_value(high, self._context))

    def _closest(self, points: Any, at: int, wish: int) -> int:
        """It bisects, since isl's own minimum is wrong for a set with an empty piece."""
        sign = -1 if self._between(points, at, wish, None).is_empty() else 1
        missed, reached = -1, 0
        while self._between(points, at, wish, wish + sign * reached).is_empty():
            missed, reached = reached, reached * 2 + 1
        while reached - missed > 1:
            middle = (missed + reached) // 2
            if self._between(points, at, wish, wish + sign * middle).is_empty():
                missed = middle
            else:
                reached = middle
        return wish + sign * reached
