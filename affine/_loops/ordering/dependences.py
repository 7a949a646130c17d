"""The pairs of iterations that touch one element, and whether a new order keeps theirs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, cast

from affine._errors import AffineError
from affine._facts import FactsLike, Verdict
from affine._loops.loops import Loop
from affine._loops.nest import Nest
from affine._loops.ordering.legality import KINDS, Schedule
from affine._loops.ordering.pairs import Meeting, Twins, as_order, precedes, sizes_in, times_of
from affine._loops.statements import Accesses, Footprint, LoopStatement, as_footprint, as_statements
from affine._values.condition import (
    Condition,
    all_of,
    exprs_of,
    ne,
)
from affine._values.expr import Expr, as_expr, name_of
from affine._values.maps import MapLike

_DIRECTIONS = {"<=": "<=", "=>": ">=", "<>": "!=", "<=>": "*"}


@dataclass(frozen=True)
class Dependence:
    """An element that `source` touches in one iteration, and `target` in a later one.

    `kind` is "flow" (a write, then a read), "anti" (a read, then a write) or "output". `level` is
    the place of the outermost loop in which the iterations differ. For each loop, `distance` is the
    later value less the earlier one, or None if that varies. `direction` is how the earlier
    iteration compares with the later: `<`, `=`, `>`, `<=`, `>=`, `!=`, or `*` for any way.

    `iterations` are two such, each followed by the values of its access's own loops, at the given
    `sizes`. They are None if the dependence was neither found nor ruled out.
    """

    kind: str
    source: Footprint
    target: Footprint
    level: int
    distance: tuple[Expr | None, ...]
    direction: tuple[str, ...]
    iterations: tuple[tuple[int, ...], tuple[int, ...]] | None = None
    sizes: tuple[tuple[str, int], ...] = ()

    def __repr__(self) -> str:
        pairs = zip(self.distance, self.direction, strict=True)
        vector = ", ".join(way if gap is None else str(gap) for gap, way in pairs)
        doubt = "possible " if self.iterations is None else ""
        return f"{doubt}{self.kind} {self.source} -> {self.target}: ({vector})"


class _Pair(NamedTuple):
    kind: str
    source: Footprint
    target: Footprint
    meeting: Meeting
    variables: tuple[dict[Expr, Expr], dict[Expr, Expr]]  # what each iteration's go by


class _Question:
    def __init__(
        self,
        loops: Iterable[Loop],
        writes: Accesses,
        reads: Accesses,
        facts: FactsLike,
        others: Iterable[Expr] = (),
    ) -> None:
        self.accesses = list(
            dict.fromkeys(
                (as_footprint(each), is_write)
                for given, is_write in ((writes, True), (reads, False))
                for each in given
            )
        )
        footprints = [each for each, _ in self.accesses]
        for each in footprints:
            if len(each.subscripts) != len(footprints[0].subscripts):
                raise AffineError(f"{footprints[0]} and {each} cannot both index one array")
        inner = [loop for each in footprints for loop in each.loops]
        used = [*others, *(e for each in footprints for e in each.subscripts)]
        self.nest = Nest(loops, facts, used, inner, [each.where for each in footprints])
        self.twins = Twins(self.nest)
        self.domains = {each: self._own_domain(each) for each in footprints}

    def _own_domain(self, access: Footprint) -> list[Condition]:
        own = {str(loop.var) for loop in access.loops}
        bounds = [e for loop in access.loops for e in (loop.lower, loop.upper, loop.step)]
        where = self.nest.guards[access.where]
        for e in (*access.subscripts, *exprs_of(where), *bounds):
            if strays := e.variables - own - self.nest.names - self.nest.sizes:
                raise AffineError(f"{access} uses `{min(strays)}`, a loop of another access")
        if not access.loops:
            return [where]
        whole = Nest([*self.nest.loops, *access.loops], self.nest.facts)
        return [*whole.domain(len(self.nest.loops)), where]

    def pairs(self) -> Iterator[_Pair]:
        earlier, later = [], []
        for access, writes in self.accesses:
            own, inner = self.domains[access], [loop.var for loop in access.loops]
            first = {var: var for var in (*self.nest.variables, *inner)}
            second = self.twins.copy | {var: self.twins.copy_of(var) for var in inner}
            place = [e.substitute(second) for e in access.subscripts]
            earlier.append((access, writes, first, self.twins.domain + own))
            later.append((access, writes, second, place, [c.substitute(second) for c in own]))
        for source, wrote, first, domain in earlier:
            for target, writes, second, place, own in later:
                if wrote or writes:
                    variables = [*reversed(second.values()), *reversed(first)]
                    zeros = [a - b for a, b in zip(source.subscripts, place, strict=True)]
                    meeting = Meeting(variables, zeros, domain + own, self.nest.facts)
                    yield _Pair(KINDS[wrote, writes], source, target, meeting, (first, second))


def keeps_dependences(
    loops: Iterable[Loop] | Iterable[LoopStatement],
    order: MapLike | Iterable[MapLike],
    writes: Accesses | None = None,
    reads: Accesses = (),
    *,
    facts: FactsLike = None,
) -> Verdict:
    """Whether any two iterations that touch one element, one of them writing, keep their order.

    `order` maps the variables of `loops` to a time. Times compare lexicographically, and equal
    times run in parallel, so `(i, j) -> (i)` asks whether `j` is parallel. `writes` and `reads` are
    accesses to one array, each a list of subscripts or a `Footprint`. A counterexample has the
    sizes, the earlier iteration, and the later one with a prime after each name.

    In place of the loops it takes a list of `LoopStatement`s, which have their own accesses.
    `order` then has a map for each.

    >>> nest = [Loop("i", 1, "n"), Loop("j", 0, "m")]
    >>> keeps_dependences(nest, "(i, j) -> (i)", [["i * m + j"]], [["(i - 1) * m + j"]])
    true
    >>> keeps_dependences(nest, "(i, j) -> (j, i)", [["i", "j"]], [["i - 1", "j + 1"]])
    false at m = 2, n = 3, i = 1, j = 1, i' = 2, j' = 0
    """
    given = list(loops)
    if (statements := as_statements(given)) is not None:
        if writes is not None or reads:
            raise TypeError("statements have their own accesses, so give no `writes` or `reads`")
        return Schedule(statements, order, facts).keeps_dependences()
    if writes is None:
        raise TypeError("give the `writes` of the nest, such as [['i', 'j']]")
    listed = cast(list[Loop], given)
    times = times_of(as_order(cast(MapLike, order), len(listed)), listed)
    question = _Question(listed, writes, reads, facts, times)
    twins = question.twins
    later = twins.of_later(times)
    at_once = all_of([a.eq(b) for a, b in zip(times, later, strict=True)])
    broken = precedes(twins.earlier, twins.later) & (precedes(later, times) | at_once)
    verdict = Verdict(True)
    for pair in question.pairs():
        found = pair.meeting.search(broken)
        if (point := found.counterexample) is not None:
            shown = sizes_in(point, question.nest)
            for names, mark in zip(pair.variables, ("", "'"), strict=True):
                shown |= {f"{var}{mark}": point[str(name)] for var, name in names.items()}
            why = f"the {pair.kind} dependence from {pair.source} to {pair.target} is broken"
            return Verdict(False, shown, why)
        verdict = verdict if found.holds else found
    return verdict


def find_dependences(
    loops: Iterable[Loop],
    writes: Accesses,
    reads: Accesses = (),
    *,
    facts: FactsLike = None,
    carried_by: Expr | str | None = None,
) -> tuple[Dependence, ...]:
    """Each `Dependence` between different iterations: one for a pair of accesses and a level.

    The arguments are those of `keeps_dependences`. With `carried_by`, the variable of a loop, only
    the dependences at its level are given: if there are none, that loop is parallel.

    >>> nest = [Loop("i", 1, "n"), Loop("j", 0, "m")]
    >>> find_dependences(nest, [["i", "j"]], [["i - 1", "j + 1"], ["i - 1", "0"]])
    (flow [i, j] -> [i - 1, j + 1]: (1, -1), flow [i, j] -> [i - 1, 0]: (1, <=))
    """
    question = _Question(loops, writes, reads, facts)
    names = [str(var) for var in question.nest.variables]
    if carried_by is not None and name_of(carried_by) not in names:
        raise AffineError(f"no loop of the nest counts `{carried_by}`")
    levels = range(len(names)) if carried_by is None else [names.index(name_of(carried_by))]
    twins, found = question.twins, []
    ahead = [b - a for a, b in zip(twins.earlier, twins.later, strict=True)]
    for pair in question.pairs():
        for level in range(max(levels, default=-1) + 1):
            gaps = pair.meeting.values_of(ahead[level])
            if level in levels and any(gap.atoms or gap.const > 0 for gap in gaps):
                found.append(_dependence(question, pair, ahead, level))
            # A later level needs two iterations that agree in this loop.
            if level == max(levels) or not any(gap.atoms or gap.const == 0 for gap in gaps):
                break
            pair.meeting.narrow(ahead[level])
    return tuple(each for each in found if each is not None)


def _dependence(
    question: _Question, pair: _Pair, ahead: list[Expr], level: int
) -> Dependence | None:
    """`ahead` says how much later each loop is. The meeting has those outside `level` at 0."""
    meeting, carried = pair.meeting, ahead[level] >= 1
    verdict = meeting.search(carried)
    if verdict.holds:
        return None
    point = verdict.counterexample
    distance: list[Expr | None] = [as_expr(0)] * level
    direction = ["="] * level
    for gap, sign in list(zip(ahead, question.nest.signs, strict=True))[level:]:
        formulas = [e for e in meeting.values_of(gap) if e.variables <= question.nest.sizes]
        steady: Expr | None
        if point is not None and len(formulas) == len(meeting.ways) == 1 and not formulas[0].atoms:
            steady = formulas[0]
            ways = "<" if steady.const > 0 else ">" if steady.const else "="
        else:
            ways = "<" if len(direction) == level else _signs(gap, meeting, carried, point)
            steady = _steady_value(gap, ways, formulas, meeting, carried, point)
        distance.append(None if steady is None else steady * sign)
        direction.append(_DIRECTIONS.get(ways, ways) or "*")
    shared = pair.kind, pair.source, pair.target, level, tuple(distance), tuple(direction)
    if point is None:
        return Dependence(*shared)
    first, second = (tuple(point[str(v)] for v in names.values()) for names in pair.variables)
    return Dependence(*shared, (first, second), tuple(sizes_in(point, question.nest).items()))


def _signs(gap: Expr, meeting: Meeting, carried: Condition, point: dict[str, int] | None) -> str:
    """Those of `<`, `=` and `>` that are not ruled out."""
    signs = {"<": gap >= 1, "=": gap.eq(0), ">": gap <= -1}
    return "".join(
        way
        for way, c in signs.items()
        if (point and c.evaluate(point)) or not meeting.search(carried & c, is_brief=True)
    )


def _steady_value(
    gap: Expr,
    signs: str,
    formulas: list[Expr],
    meeting: Meeting,
    carried: Condition,
    point: dict[str, int] | None,
) -> Expr | None:
    """What `gap` always is: its value in the example, or one of the `formulas`."""
    if point is None:
        return None
    value = as_expr(gap.evaluate(point))
    if signs == "=":
        return value
    for guess in dict.fromkeys([value, *formulas]):
        is_possible = (guess.atoms or len(signs) == 1) and guess.evaluate(point) == value.const
        if is_possible and meeting.search(carried & ne(gap, guess), is_brief=True):
            return guess
    return None
