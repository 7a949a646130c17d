"""Boxes that are small enough to enumerate, and that miss no behaviour of some conditions."""

from __future__ import annotations

from affine._deciding.budgets import PERIODIC_VARIABLES
from affine._deciding.knowledge import is_range
from affine._deciding.ranges import EVERYTHING, Interval, stated_interval
from affine._values.bitwise import bits_of
from affine._values.condition import ZERO_VALUED, Condition, exprs_of
from affine._values.expr import MOD, PRODUCT, VARIABLE, XOR, Atom, Expr
from affine._values.polynomial import gcd
from affine._values.traverse import children, mentions, subterms


def period_in(exprs: list[Expr], variable: Atom) -> int | None:
    """A step of the variable that changes none of the expressions, if there is an evident one.

    Each atom gets a `step`, such that moving by `step * m` changes it by a multiple of `m`. That
    holds of the variable, and lasts through sums, products and division by constants.
    """
    steps: dict[Atom, int] = {}
    drifts: dict[Atom, bool] = {}  # whether it changes at all
    for atom in subterms(exprs):
        step, moves = 1, atom is variable
        if atom.kind != VARIABLE and mentions(atom, variable):
            for child in children(atom):
                step = step * steps[child] // gcd(step, steps[child])
                moves = moves or drifts[child]
            if moves and atom.kind == XOR:
                step, moves = step << bits_of(atom), False
            elif moves and atom.kind != PRODUCT:
                if not atom.divisor:
                    return None
                step, moves = step * atom.divisor, atom.kind != MOD
        steps[atom], drifts[atom] = step, moves
    period = 1
    for e in exprs:
        for atom in e.atoms:
            if drifts[atom]:
                return None
            period = period * steps[atom] // gcd(period, steps[atom])
    return period


def _one_period(interval: Interval, period: int) -> Interval:
    first = 0 if interval.high is None else interval.high - period + 1
    first = first if interval.low is None else interval.low
    return interval.meet(Interval(first, first + period - 1))


def window(
    conditions: list[Condition],
    variables: list[Atom],
    bounds: dict[Atom, Interval],
    extra: list[Expr],
    work: int,
) -> dict[Atom, Interval] | None:
    """A box in which the conditions and `extra` take all the values that they take within `bounds`,
    unless its points times their operations exceed `work`."""
    box = {v: bounds.get(v, EVERYTHING) for v in variables}
    exprs = list(extra)
    for c in conditions:
        if is_range(c):
            v = c.expr.atoms[0]
            box[v] = box[v].meet(stated_interval(c.expr, c.kind == ZERO_VALUED))
        else:
            exprs.extend(exprs_of(c))
    size = 1
    for v in variables:
        interval = box[v]
        period = period_in(exprs, v) if len(variables) <= PERIODIC_VARIABLES else None
        if period is not None:
            interval = box[v] = _one_period(interval, period)
        low, high = interval.low, interval.high
        if low is None or high is None:
            return None
        size *= max(high - low + 1, 0)
        if size > work:
            return None
    return box if size * len(subterms(exprs)) <= work else None
