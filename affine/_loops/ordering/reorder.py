"""The nest that runs the iterations of another in a new order."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast, overload

from affine._errors import AffineError, ContradictionError
from affine._facts import Facts, FactsLike
from affine._loops.loops import Loop, facts_outside, symbolic_bounds, well_scoped
from affine._loops.nest import Nest
from affine._loops.ordering.lattice import Lattice, Level, NoLatticeError
from affine._loops.ordering.legality import Schedule
from affine._loops.ordering.merging import merged, time_variables
from affine._loops.ordering.pairs import (
    Meeting,
    Twins,
    as_order,
    describe,
    precedes,
    sizes_in,
    times_of,
)
from affine._loops.ordering.scanning import Scan
from affine._loops.rows import solve_row
from affine._loops.splitting import narrowed
from affine._loops.statements import LoopStatement, as_statements
from affine._values.condition import TRUE, Condition, ConditionLike, all_of, as_condition, conjuncts
from affine._values.condition_walks import map_exprs
from affine._values.expr import ZERO, Expr, cost_of, size_of
from affine._values.linear import linear_parts
from affine._values.maps import AffineMap, MapLike
from affine._values.operators import maximum, minimum
from affine._values.signature import Names, as_variables


@dataclass(frozen=True)
class ReorderedNest:
    """New `loops`, outermost first, whose body runs where `guard` holds.

    `index` has the values of the old variables. The first loops run over the results of the order,
    one each. Any further loop searches for the one iteration that has that time.
    """

    loops: tuple[Loop, ...]
    index: tuple[Expr, ...]
    guard: Condition


@overload
def reorder_nest(
    loops: Iterable[Loop],
    order: MapLike,
    *,
    facts: FactsLike = None,
    names: Names | None = None,
    where: ConditionLike = TRUE,
) -> ReorderedNest: ...
@overload
def reorder_nest(
    loops: Iterable[LoopStatement],
    order: Iterable[MapLike],
    *,
    facts: FactsLike = None,
    names: Names | None = None,
) -> tuple[LoopStatement, ...]: ...
def reorder_nest(
    loops: Iterable[Loop] | Iterable[LoopStatement],
    order: MapLike | Iterable[MapLike],
    *,
    facts: FactsLike = None,
    names: Names | None = None,
    where: ConditionLike = TRUE,
) -> ReorderedNest | tuple[LoopStatement, ...]:
    """The nest that runs the same iterations, sorted by the time that `order` gives each.

    `order` maps the variables of `loops` to a tuple, and must be one to one. `names` are for the
    new variables, one for each result; by default a result that is an old variable keeps its name.
    Whether the new order is legal is for `keeps_dependences` to say. Only the iterations that meet
    `where` are run, and that condition goes into the bounds as far as it can.

    For a list of `LoopStatement`s, `order` has a map for each, and the result is such a list too.

    >>> nest = reorder_nest([Loop("i", 0, "n"), Loop("j", 0, "m")], "(i, j) -> (i + j, i)")
    >>> nest.loops
    (for t0 = 0 to m + n - 1, for i = max(0, t0 - m + 1) to min(n, t0 + 1))
    >>> nest.index, nest.guard
    ((i, t0 - i), True)
    """
    given = list(loops)
    if (statements := as_statements(given)) is None:
        listed = well_scoped(cast(list[Loop], given), nested=True)
        return _reordered_where(listed, cast(MapLike, order), facts, names, as_condition(where))
    if as_condition(where) != TRUE:
        raise TypeError("statements have their own conditions, so give no `where`")
    schedule = Schedule(statements, order, facts)
    variables = time_variables(schedule, names)
    nests = [
        _reordered_where(list(each.loops), time, facts, variables, each.where)
        for each, time in zip(statements, schedule.maps, strict=True)
    ]
    return merged(schedule, variables, [(each.loops, each.index, each.guard) for each in nests])


def _reordered_where(
    loops: list[Loop], order: MapLike, facts: FactsLike, names: Names | None, where: Condition
) -> ReorderedNest:
    if where == TRUE:
        return _reordered(loops, order, facts, names)
    narrow, rest = narrowed(loops, where, facts_outside(loops, facts))
    nest = _reordered(narrow, order, facts, names)
    if shared := (rest.variables - {str(x.var) for x in loops}) & {str(x.var) for x in nest.loops}:
        raise AffineError(f"`{min(shared)}` is a size of the nest, so it cannot name a loop")
    moved = rest.substitute({loop.var: e for loop, e in zip(loops, nest.index, strict=True)})
    return ReorderedNest(nest.loops, nest.index, nest.guard & moved)


def _reordered(
    listed: list[Loop], order: MapLike, facts: FactsLike, names: Names | None
) -> ReorderedNest:
    given = as_order(order, len(listed))
    times = times_of(given, listed)
    nest = Nest(listed, facts, times)
    for slope in (
        s for e in times for s in (linear_parts(e, nest.variables) or [()])[0] if s.atoms
    ):
        if (known := nest.positive_inside(slope, len(listed))) is not None:
            _check_one_to_one(nest, given, times)
            return _where_positive(_reordered(listed, given, known, names), slope)
    variables = _new_variables(nest, times, names)
    try:
        lattice = _lattice(nest, times, variables)
    except NoLatticeError as error:
        _check_one_to_one(nest, given, times)
        raise AffineError(str(error)) from None
    if len(lattice.levels) > len(times):
        _check_one_to_one(nest, given, times)
    scan = Scan(lattice.rows, lattice.levels, nest.facts)
    try:
        if not scan.is_empty:
            scan.add_shadows([] if scan.is_polyhedral else _rough_rows(nest, lattice))
        if not scan.is_empty:
            return _assembled(nest, lattice, scan)
    except ContradictionError:
        pass
    return ReorderedNest(tuple(Loop(var, 0, 0) for var in variables), (ZERO,) * len(listed), TRUE)


def _where_positive(nest: ReorderedNest, size: Expr) -> ReorderedNest:
    """A nest that was made for a positive size, with nothing to do for any other."""
    safe = {size: size.maximum(1)}
    parts = ((x.var, *(e.substitute(safe) for e in (x.lower, x.upper, x.step))) for x in nest.loops)
    index = tuple(e.substitute(safe) for e in nest.index)
    guard = nest.guard.substitute(safe) & (size >= 1)
    return ReorderedNest(tuple(Loop(*each) for each in parts), index, guard)


def _new_variables(nest: Nest, times: Sequence[Expr], names: Names | None) -> Sequence[Expr]:
    if names is None:
        return [
            e if e in nest.variables and e not in times[:at] else nest.fresh(f"t{at}")
            for at, e in enumerate(times)
        ]
    variables = as_variables(names)
    if len(variables) != len(times):
        raise AffineError(
            f"the order has {len(times)} results, but there are {len(variables)} names"
        )
    if taken := nest.sizes.intersection(map(str, variables)):
        raise AffineError(f"`{min(taken)}` is a size of the nest, so it cannot name a loop")
    nest.taken.update(map(str, variables))
    return variables


def _lattice(nest: Nest, times: Sequence[Expr], variables: Sequence[Expr]) -> Lattice:
    """With as few strides left to the guard as can be: none, the irregular ones, or all."""
    strided = [loop for loop in nest.loops if loop.step not in (1, -1)]
    irregular = [x for x in strided if x.step.atoms or not linear_parts(x.lower, nest.variables)]
    for relaxed in ([], irregular):
        with contextlib.suppress(NoLatticeError):
            return Lattice(nest, times, variables, [loop.var for loop in relaxed])
    return Lattice(nest, times, variables, [loop.var for loop in strided])


def _check_one_to_one(nest: Nest, order: AffineMap, times: Sequence[Expr]) -> None:
    twins = Twins(nest)
    zeros = [a - b for a, b in zip(times, twins.of_later(times), strict=True)]
    meeting = Meeting([*twins.copy.values(), *twins.copy], zeros, twins.domain, nest.facts)
    verdict = meeting.search(precedes(twins.earlier, twins.later))
    if (point := verdict.counterexample) is not None:
        first, second = (
            describe({str(var): e.evaluate(point) for var, e in zip(twins.copy, each, strict=True)})
            for each in (twins.copy, twins.copy.values())
        )
        sizes = describe(sizes_in(point, nest))
        raise AffineError(
            f"{order} is not one to one: ({first}) and ({second}) have the same time"
            + (f", with {sizes}" if sizes else "")
        )
    if not verdict.holds:
        raise AffineError(f"{order} could not be proved to be one to one: {verdict.reason}")


def _assembled(nest: Nest, lattice: Lattice, scan: Scan) -> ReorderedNest:
    """Raises `ContradictionError` if it finds that there is no iteration."""
    if not all(all(scan.sides(at)) for at in range(len(lattice.levels))):
        raise AffineError("no bounds were found for a loop of the new nest")
    scan.prune()
    loops: list[Loop] = []
    fixed: dict[Expr, Expr] = {}
    guards = [map_exprs(all_of([lattice.guard, *(r >= 0 for r in scan.guard)]), lattice.in_times)]

    def outside() -> Facts:
        return nest.facts.assume(*Nest(loops, nest.facts).domain())

    for at, level in enumerate(lattice.levels):
        lowers, uppers = _bounds(lattice, level, list(scan.bounds[at]), fixed)
        value = _only_value(lowers, uppers, outside()) if at >= len(lattice.times) else None
        if value is None:
            loops.append(_loop(lattice, level, lowers, uppers))
        else:
            fixed[level.var] = value
            guards += [*(value >= low for low in lowers), *(value < high for high in uppers)]
    index = [lattice.in_times(e).substitute(fixed) for e in lattice.index]
    guard = all_of(guards).substitute(fixed)
    if guard != TRUE or fixed:
        inside = outside()
        guard = all_of(c for c in conjuncts(guard) if not inside.implies(c))
        index = [inside.simplify(e) for e in index]
    return ReorderedNest(tuple(loops), tuple(index), nest.facts.simplify(guard))


def _rough_rows(nest: Nest, lattice: Lattice) -> list[Expr]:
    """Rows that keep each old variable and each time within its range over the whole nest."""
    nest.facts.assume(*nest.domain())  # raises if there is no iteration, and so no range
    now = [offset + step * var for var, step, offset in lattice.levels]
    ranged = zip((*nest.variables, *lattice.written), (*lattice.index, *now), strict=False)
    rows = []
    for old, new in dict(ranged).items():
        low, high = symbolic_bounds(old, nest.loops, facts=nest.facts)
        rows += [new - low, high - new]
    return rows


def _bounds(
    lattice: Lattice, level: Level, rows: list[Expr], fixed: dict[Expr, Expr]
) -> tuple[list[Expr], list[Expr]]:
    lowers: list[Expr] = []
    uppers: list[Expr] = []
    facts = lattice.nest.facts
    for row in rows:
        solved = solve_row(lattice.scaled(row)[0], level.var, (), facts)
        if solved is None:
            raise AffineError(f"the sign of `{level.var}` in `{row >= 0}` is not known")
        bound = solved.bound.substitute(fixed)
        (lowers if solved.is_lower else uppers).append(
            facts.simplify(bound) if cost_of(bound) else bound
        )
    return lowers, uppers


def _only_value(lowers: list[Expr], uppers: list[Expr], known: Facts) -> Expr | None:
    """A formula that the variable equals whenever its range is not empty."""
    for low in sorted(lowers, key=size_of):
        if any(known.implies(high - low <= 1) for high in uppers):
            return low
    first = maximum(*lowers)
    return first if known.implies(minimum(*uppers) - first <= 1) else None


def _loop(lattice: Lattice, level: Level, lowers: list[Expr], uppers: list[Expr]) -> Loop:
    lower = maximum(*lowers)
    if level.step != 1:
        # Each arm is moved up to the next value of the loop, so the bound stays a plain maximum.
        offset, facts = lattice.in_times(level.offset), lattice.nest.facts
        lower = maximum(*(facts.simplify(low + (offset - low) % level.step) for low in lowers))
    return Loop(level.var, lower, minimum(*uppers), level.step)
