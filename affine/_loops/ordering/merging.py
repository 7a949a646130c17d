"""Puts statements that were each reordered by itself into one nest.

Where all of them have a constant time, they follow one another. Elsewhere they share a loop that
covers the range of each, and each gets a guard for its own part of that.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from affine._errors import AffineError
from affine._facts import Facts
from affine._loops.loops import Loop, membership
from affine._loops.nest import assuming
from affine._loops.ordering.legality import Schedule, Time
from affine._loops.statements import Footprint, LoopStatement
from affine._values.condition import Condition, all_of, conjuncts
from affine._values.expr import Expr
from affine._values.interning import variable
from affine._values.operators import maximum, minimum
from affine._values.signature import Names, as_variables
from affine._values.traverse import fresh_name

Reordered = tuple[Sequence[Loop], Sequence[Expr], Condition]
"""New loops, the values of the old variables, and a guard."""


class _Placed(NamedTuple):
    """A statement on its way in. `values` has what each variable of its time has become."""

    statement: LoopStatement
    time: Time
    nest: Reordered
    values: Mapping[Expr, Expr]
    guard: Condition


def time_variables(schedule: Schedule, names: Names | None) -> Sequence[Expr]:
    count = len(schedule.times[0])
    if names is None:
        taken = schedule.program.taken.union(*(e.variables for t in schedule.times for e in t))
        return [variable(fresh_name(f"t{at}", taken)) for at in range(count)]
    found = as_variables(names)
    if taken := schedule.program.sizes.intersection(map(str, found)):
        raise AffineError(f"`{min(taken)}` is a size of the nest, so it cannot name a loop")
    return found


def _moved(loop: Loop, values: Mapping[Expr, Expr], var: Expr | None = None) -> Loop:
    parts = (e.substitute(values) for e in (loop.lower, loop.upper, loop.step))
    return Loop(loop.var if var is None else var, *parts)


def _finished(each: _Placed, loops: list[Loop], depth: int, facts: Facts) -> LoopStatement:
    old, (own, index, guard) = each.statement, each.nest
    meant = {x.var: e.substitute(each.values) for x, e in zip(old.loops, index, strict=True)}
    loops = loops + [_moved(loop, each.values) for loop in own[depth:]]
    where = all_of(
        c for c in conjuncts(each.guard & guard.substitute(each.values)) if not facts.implies(c)
    )

    def restated(access: Footprint) -> Footprint:
        if shared := {x.var for x in access.loops} & {x.var for x in loops}:
            raise AffineError(f"two loops count `{shared.pop()}`; choose other names")
        inner = [_moved(loop, meant) for loop in access.loops]
        subscripts = [e.substitute(meant) for e in access.subscripts]
        return Footprint(subscripts, inner, access.where.substitute(meant))

    writes, reads = (
        {name: list(map(restated, found)) for name, found in side}
        for side in (old.writes, old.reads)
    )
    formulas = {name: e.substitute(meant) for name, e in old.formulas}
    return LoopStatement(
        loops,
        writes,
        reads,
        where=where,
        is_reduction=old.is_reduction,
        formulas=formulas,
        body=old.body,
    )


class _Merger:
    def __init__(self, schedule: Schedule, variables: Sequence[Expr]) -> None:
        self._variables, self._program = variables, schedule.program
        self._used: set[str] = set()

    def _variable(self, depth: int) -> Expr:
        """Two loops that follow one another must differ, or they would be taken for one."""
        name, others = (
            str(self._variables[depth]),
            {*self._program.taken, *map(str, self._variables)},
        )
        self._used.add(
            name := fresh_name(name, self._used | others) if name in self._used else name
        )
        return variable(name)

    def place(
        self, group: Sequence[_Placed], loops: list[Loop], depth: int, facts: Facts
    ) -> Iterator[LoopStatement]:
        if depth == len(self._variables):
            yield from (_finished(each, loops, depth, facts) for each in group)
            return
        times = [each.time[depth].constant for each in group]
        own = [_moved(each.nest[0][depth], each.values) for each in group]
        if None not in times:
            ranked = sorted(zip(group, own, strict=True), key=lambda p: p[0].time[depth].const)
            for value, found in itertools.groupby(ranked, key=lambda p: p[0].time[depth]):
                part = [self._within(each, loop, value, facts) for each, loop in found]
                yield from self.place(part, loops, depth + 1, facts)
            return
        new = self._variable(depth)
        shared = _moved(own[0], {}, new)
        if len(set(own)) > 1:
            lower, upper = minimum(*(x.lower for x in own)), maximum(*(x.upper for x in own))
            shared = Loop(new, facts.simplify(lower), facts.simplify(upper))
        inside = assuming(facts, [membership(shared, facts)])
        if inside is not None:
            part = [self._within(each, x, new, facts) for each, x in zip(group, own, strict=True)]
            yield from self.place(part, [*loops, shared], depth + 1, inside)

    @staticmethod
    def _within(each: _Placed, loop: Loop, value: Expr, facts: Facts) -> _Placed:
        guard = each.guard & membership(loop, facts).substitute({loop.var: value})
        return each._replace(values={**each.values, loop.var: value}, guard=guard)


def merged(
    schedule: Schedule, variables: Sequence[Expr], nests: Sequence[Reordered]
) -> tuple[LoopStatement, ...]:
    parts = zip(schedule.program.statements, schedule.times, nests, strict=True)
    group = [_Placed(*each, {}, all_of([])) for each in parts]
    return tuple(_Merger(schedule, variables).place(group, [], 0, schedule.program.facts))
