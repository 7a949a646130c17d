"""From a nest, a condition and a weight to independent cells, and from their sums to a formula."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from contextlib import suppress

from affine._errors import AffineError
from affine._facts import Facts, FactsLike
from affine._loops.counting.cells import Cell, with_quotient_named
from affine._loops.counting.chunks import innermost_length, with_chunks_joined
from affine._loops.counting.summation import Summation
from affine._loops.counting.sums import Ratio
from affine._loops.counting.untiling import untiled
from affine._loops.loops import Loop
from affine._loops.nest import Nest, assuming
from affine._loops.rows import unit_steps
from affine._values.condition import (
    ALL,
    ANY,
    NONNEGATIVE,
    TRUE,
    ZERO_VALUED,
    Condition,
    ConditionLike,
    all_of,
    as_condition,
    conjuncts,
)
from affine._values.condition_walks import map_exprs
from affine._values.expr import (
    FLOOR,
    MIN,
    MOD,
    ONE,
    ZERO,
    Atom,
    Expr,
    ExprLike,
    as_expr,
    of_atom,
    size_of,
)
from affine._values.extrema import extremum
from affine._values.linear import split_terms
from affine._values.polynomial import Sum, factors_of, monomial
from affine._values.rewriters import without_xors
from affine._values.selection import indicator

_LONG = 150  # operations and variables
_MOST_RETRIES = 3


def count_iterations(
    loops: Iterable[Loop],
    *,
    facts: FactsLike = None,
    where: ConditionLike = TRUE,
    weight: ExprLike = 1,
) -> Expr:
    """How often the body of a nest runs, as one formula that is exact wherever the facts hold.

    `loops` are outermost first, and may be empty for some sizes. Only the iterations that meet
    `where` count, and each counts for `weight`; both may use the loops' variables. A count that
    has no formula raises `AffineError` with the reason.

    >>> count_iterations([Loop("i", 0, "n"), Loop("j", 0, "i + 1")], facts="n >= 0")
    (n * n + n) floordiv 2
    >>> count_iterations([Loop("i", 0, "n", "t")], weight="min(t, n - i)", facts="t >= 1")
    max(0, n)
    """
    guard, each = as_condition(where), as_expr(weight)
    nest = Nest(loops, facts, [each], guards=[guard])
    guard = nest.guards[guard]
    for at, loop in enumerate(nest.loops):
        outer = [e for x in nest.loops[:at] for e in (x.lower, x.upper, x.step)]
        is_own = loop.step.atoms and all(e.variables.isdisjoint(loop.step.variables) for e in outer)
        if is_own and (known := nest.positive_inside(loop.step, at)) is not None:
            count = count_iterations(nest.loops, facts=known, where=guard, weight=each)
            return count.substitute({loop.step: loop.step.maximum(1)})
    if (joined := with_chunks_joined(nest, guard, each)) is not None:
        return count_iterations(joined, facts=nest.facts, where=guard, weight=each)
    if (length := innermost_length(nest, guard, each)) is not None:
        return count_iterations(
            nest.loops[:-1], facts=nest.facts, where=guard, weight=each * length
        )
    rows, indices = unit_steps(nest)
    rows, each = [without_xors(row) for row in rows], without_xors(each.substitute(indices))
    guard = map_exprs(guard.substitute(indices), without_xors)
    of_sizes = all_of([c for c in conjuncts(guard) if not c.variables & nest.names])
    moving = [c for c in conjuncts(guard) if c.variables & nest.names]
    summation, result = Summation(nest), ZERO
    whole = Cell(tuple(map(str, nest.variables)), (), Ratio(each))
    for option in _disjoint_rows(all_of(moving), summation):
        for factor, cell in _monomials(whole.with_rows([*rows, *option]), nest):
            result += factor * _count(cell, summation)
    return result if of_sizes == TRUE else result * nest.facts.simplify(indicator(of_sizes))


def _disjoint_rows(c: Condition, summation: Summation) -> list[list[Expr]]:
    """Lists of rows, of which exactly one holds where the condition does, and none elsewhere."""
    if c.kind == NONNEGATIVE:
        return [[c.expr]]
    if c.kind < ALL:
        return [[c.expr, -c.expr]] if c.kind == ZERO_VALUED else [[c.expr - 1], [-c.expr - 1]]
    options: list[list[Expr]] = [] if c.kind == ANY else [[]]
    for at, part in enumerate(c.parts):
        if c.kind == ANY:
            more = _disjoint_rows(all_of([part, *(~other for other in c.parts[:at])]), summation)
            options += more
        else:
            more = _disjoint_rows(part, summation)
            summation.spend(len(options) * max(len(more) - 1, 0))
            options = [first + second for first in options for second in more]
    return options


def _monomials(cell: Cell, nest: Nest) -> Iterator[tuple[Expr, Cell]]:
    """Cells whose weights are single products, each with a factor that is free of variables.

    A minimum that is never negative, such as the size of a tile, becomes a loop of that length.
    """
    weight, known = cell.weight.top, None
    if any(cell.operations(MIN)):
        known = assuming(nest.facts, cell.conditions(cell.rows))
        weight = _with_plain_minima(cell)
    groups: dict[tuple[Atom, ...], Sum] = {(): Sum(weight.const)}
    for term, coeff in zip(weight.atoms, weight.coeffs, strict=True):
        moving = tuple(f for f in factors_of(term) if cell.moves(of_atom(f)))
        fixed = [f for f in factors_of(term) if f not in moving]
        groups.setdefault(moving, Sum()).add(monomial(fixed), coeff)
    for moving, terms in groups.items():
        if (factor := terms.result()) != 0:
            yield factor, _with_loops_for(moving, cell, nest, known)


def _with_plain_minima(cell: Cell) -> Expr:
    """The weight, with `min(i + t, n) - i` as `min(t, n - i)` wherever that saves terms."""
    weight = cell.weight.top
    for atom in cell.operations(MIN):
        for shift in [split_terms(arm, cell.names)[0] for arm in atom.args]:
            shifted = extremum(MIN, [arm - shift for arm in atom.args]) + shift
            other = weight.substitute({of_atom(atom): shifted})
            weight = other if len(other.atoms) < len(weight.atoms) else weight
    return weight


def _with_loops_for(factors: tuple[Atom, ...], cell: Cell, nest: Nest, known: Facts | None) -> Cell:
    names, rows, weight = list(cell.names), list(cell.rows), ONE
    for factor in map(of_atom, factors):
        if factor.atoms[0].kind == MIN and known is not None and known.implies(factor >= 0):
            var = nest.fresh("k")
            names.append(str(var))
            rows += [var, factor - var - 1]
        else:
            weight *= factor
    wider = Cell(tuple(names), cell.rows, Ratio(weight))
    return wider if len(names) == len(cell.names) else wider.with_rows(rows)


def _count(cell: Cell, summation: Summation) -> Expr:
    if cell.is_plainly_empty:
        return ZERO
    result = ONE
    for part in _independent(cell):
        if len(part.names) > 1:
            part = untiled(part, summation.facts)
        for piece in _independent(_without_quotients(part, summation.nest)):
            result = Ratio(result * _shortest_sum(piece, summation)).top
            if result == 0:
                return result
    return result


def _shortest_sum(cell: Cell, summation: Summation) -> Expr:
    """The order of summation is a guess, so a long formula is worth trying others for."""
    best = summation.total([cell]).whole()
    for name in cell.names[:_MOST_RETRIES]:
        if size_of(best) > _LONG:
            with suppress(AffineError):
                best = min(best, Summation(summation.nest, name).total([cell]).whole(), key=size_of)
    return best


def _without_quotients(cell: Cell, nest: Nest) -> Cell:
    """The same sum, with a variable for each quotient that stands in a row, or in a remainder."""
    while True:
        in_rows = dataclasses.replace(cell, weight=Ratio(ONE)).operations(FLOOR)
        for atom in (*cell.operations(MOD), *in_rows):
            if not cell.moves(atom.args[1]):
                cell = with_quotient_named(cell, atom, nest.fresh("q"))
                break
        else:
            return cell


def _independent(cell: Cell) -> list[Cell]:
    """Cells that share no variable, and whose sums multiply to that of this one."""
    top = cell.weight.top
    is_product = len(top.atoms) == 1 and top == of_atom(top.atoms[0])
    factors = [of_atom(f) for f in factors_of(top.atoms[0])] if is_product else [top]
    groups = [{name} for name in cell.names]
    for e in (*cell.rows, *factors):
        used = e.variables
        if len(linked := [group for group in groups if group & used]) > 1:
            groups = [g for g in groups if g not in linked] + [set().union(*linked)]
    if len(groups) < 2:
        return [cell]
    parts = []
    for group in (*groups, set()):

        def belongs(e: Expr, group: set[str] = group) -> bool:
            return bool(e.variables & group) if group else not cell.moves(e)

        weight = ONE
        for factor in filter(belongs, factors):
            weight *= factor
        names = tuple(name for name in cell.names if name in group)
        parts.append(Cell(names, tuple(filter(belongs, cell.rows)), Ratio(weight)))
    return parts
