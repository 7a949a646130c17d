"""Simplifies conditions under facts."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import mypyc_attr

from affine._deciding.algebra import has_opposites
from affine._deciding.digest import unwrapped
from affine._deciding.exactness import has_product_of_quotient
from affine._errors import AffineError, LimitError
from affine._simplifying.context import Context
from affine._values.arithmetic import add, recombine
from affine._values.condition import (
    ALL,
    ANY,
    CONDITION_ORDER,
    FALSE,
    NONNEGATIVE,
    NONZERO,
    TRUE,
    ZERO_VALUED,
    Condition,
    all_of,
    any_of,
    junction,
    negate,
    nonnegative,
    variables_of,
    with_expr,
    written_exprs,
    zero_valued,
)
from affine._values.condition_walks import accepts, was_written_with_divisor
from affine._values.expr import MOD, PRODUCT, cost_of, depth_of, of_atom, same, size_of
from affine._values.polynomial import cofactor, common_factors, scale, shift

_MAX_PARTS_IN_CONTEXT: Final = 40
_COSTLIEST_SPLIT: Final = 12
_LARGEST_TABULATED: Final = 64
_VISITS: Final = 300
_VISITS_PER_PART: Final = 40


def measure(c: Condition) -> tuple[int, int]:
    cost, size = cost_of(c.expr), size_of(c.expr)
    for part in c.parts:
        more_cost, more_size = measure(part)
        cost, size = cost + more_cost, size + more_size
    return cost, size


def _is_smaller(a: Condition, b: Condition) -> bool:
    (a_cost, a_size), (b_cost, b_size) = measure(a), measure(b)
    return a_cost < b_cost or (a_cost == b_cost and a_size < b_size)


@final
@mypyc_attr(acyclic=True)
class _Budget:
    """The visits that are left. Each level of nesting would multiply their number."""

    def __init__(self, visits: int) -> None:
        self.visits = visits


def simplify_condition(c: Condition, context: Context) -> Condition:
    return _to_fixpoint(c, context, _Budget(_VISITS + _VISITS_PER_PART * c.size))


def _to_fixpoint(c: Condition, context: Context, budget: _Budget) -> Condition:
    """Rewrites until nothing changes, never accepting a larger condition."""
    seen = [c]
    while True:
        result = _simplify_once(c, context, budget)
        if result is c or _is_smaller(c, result):
            return c
        if result.kind >= ALL and not result.parts:
            return result
        if result in seen:
            return min(seen[seen.index(result) :], key=CONDITION_ORDER)
        seen.append(result)
        c = result


def _simplify_once(c: Condition, context: Context, budget: _Budget) -> Condition:
    if budget.visits <= 0:
        return c
    budget.visits -= 1
    if c.kind == ALL:
        return FALSE if has_opposites(negate(c)) else _conjunction(list(c.parts), context, budget)
    if c.kind == ANY:
        if has_opposites(c):
            return TRUE
        return negate(_conjunction(list(negate(c).parts), context, budget))
    if c.kind == NONZERO:
        for side in (c.expr, scale(c.expr, -1)):
            # `x != 0` is `x >= 1`, provided `x >= 0`; a remainder reads better as it is.
            if side.atoms[-1].kind != MOD and context.prover.nonnegative(side):
                return _simplify_once(nonnegative(shift(side, -1)), context, budget)
        return negate(_simplify_once(negate(c), context, budget))
    try:
        c = with_expr(c, context.simplify(c.expr))
    except LimitError:
        raise
    except AffineError:  # the facts fix a divisor at 0 or less, so a guard beside it must decide
        return c
    if c.kind >= ALL:
        return c
    if context.prover.knowledge.is_box and c.kind == NONNEGATIVE and depth_of(c.expr) == 1:
        truth = context.prover.ranges.truth(c)  # exact for a sum of variables in a box
        return c if truth is None else TRUE if truth else FALSE
    if context.prover.proves(c):
        return TRUE
    if context.prover.proves(negate(c)):
        return FALSE
    if depth_of(c.expr) == 1:
        return c
    result = _cancel_factor(c, context)
    result = _undo_operation(c, context) if result is None else result
    result = _by_divisor(c, context) if result is None else result
    result = _as_remainders(c, context) if result is None else result
    result = _one_sided(c, context, budget) if result is None else result
    result = _split_flag(c, context, budget) if result is None else result
    return c if result is None else result


def _cancel_factor(c: Condition, context: Context) -> Condition | None:
    """`a*x >= 0` is `x >= 0`, and `a*x == 0` is `x == 0`, provided `a >= 1`. A product of
    non-negative factors is positive when each is."""
    for factor in common_factors(c.expr):
        rest = recombine(cofactor(c.expr, factor)[0])
        if rest.atoms and context.prover.nonnegative(shift(of_atom(factor), -1)):
            return with_expr(c, rest)
    if c.kind == NONNEGATIVE and c.expr.const == -1 and c.expr.coeffs == (1,):
        atom = c.expr.atoms[0]
        if atom.kind == PRODUCT and all(
            context.prover.nonnegative(of_atom(f)) for f in atom.factors
        ):
            return all_of([nonnegative(shift(of_atom(factor), -1)) for factor in atom.factors])
    return None


def _undo_operation(c: Condition, context: Context) -> Condition | None:
    """`x // d >= s` is `x >= d*s`, and the like, where that leaves fewer operations."""
    if c.kind != NONNEGATIVE or context.doubtful_divisors([c.expr]):
        return None
    parts = unwrapped(c.expr)
    if not parts or sum([cost_of(part) for part in parts]) >= cost_of(c.expr):
        return None
    return all_of([nonnegative(part) for part in parts])


def _by_divisor(c: Condition, context: Context) -> Condition | None:
    """`P(k mod d)` for a constant `k >= 0` is `P(k)` once `d > k`, and a table of `d` up to there.
    Used where it holds for one run of `d`."""
    atom = c.expr.atoms[0]
    if len(c.expr.atoms) > 1 or atom.kind != MOD or atom.args[0].atoms:
        return None
    k, den = atom.args[0].const, atom.args[1]
    if not 0 <= k <= _LARGEST_TABULATED or context.doubtful_divisors([c.expr]):
        return None
    run = [d for d in range(1, k + 2) if accepts(c.kind, c.expr.coeffs[0] * (k % d) + c.expr.const)]
    if not run or run[-1] - run[0] + 1 != len(run):
        return None
    ends = [nonnegative(shift(den, -run[0]))] if run[0] > 1 else []
    return all_of(ends if run[-1] > k else [*ends, nonnegative(shift(scale(den, -1), run[-1]))])


def _as_remainders(c: Condition, context: Context) -> Condition | None:
    """An equation of products is the remainders that it fixes, provided that they give it back."""
    if c.kind != ZERO_VALUED or not has_product_of_quotient(c.expr):
        return None
    within = None if context.doubtful_divisors([c.expr]) else context.assuming([c])
    if within is None:
        return None
    exact = [
        fixed
        for each in within.prover.knowledge.touched(variables_of(c))
        for fixed in each.digest.exact
        if not context.prover.proves(fixed)
    ]
    given = context.assuming(exact) if exact else None
    return all_of(exact) if given is not None and given.prover.proves(c) else None


def _one_sided(c: Condition, context: Context, budget: _Budget) -> Condition | None:
    """`x == 0` is `x <= 0`, provided `x >= 0`; used where the inequality is simpler."""
    if c.kind != ZERO_VALUED or cost_of(c.expr) == 0:
        return None
    for sign in (1, -1):
        if context.prover.nonnegative(scale(c.expr, sign)):
            other_side = _simplify_once(nonnegative(scale(c.expr, -sign)), context, budget)
            if _is_smaller(other_side, c):
                return other_side
    return None


def _split_flag(c: Condition, context: Context, budget: _Budget) -> Condition | None:
    """`P(f)` is `(f <= k and P(k)) or (f > k and P(k + 1))`, provided `k <= f <= k + 1`. Used to
    take the flag of a select out of a product."""
    if cost_of(c.expr) > _COSTLIEST_SPLIT:
        return None
    for factor in [f for atom in c.expr.atoms for f in atom.factors if f.cost]:
        interval, flag = context.prover.ranges.atom_interval(factor), of_atom(factor)
        weight, rest = cofactor(c.expr, factor)
        if interval.low is None or not interval.at_most(interval.low + 1):
            continue
        if cost_of(weight) or any(atom.kind == PRODUCT for atom in weight.atoms):
            continue
        is_high = nonnegative(shift(flag, -interval.low - 1))
        low, high = (with_expr(c, add(rest, weight, interval.low + k)) for k in (0, 1))
        cases = all_of([any_of([is_high, low]), any_of([negate(is_high), high])])
        result = _simplify_once(cases, context, budget)
        return result if _is_smaller(result, c) else None
    return None


def _conjunction(parts: list[Condition], context: Context, budget: _Budget) -> Condition:
    """Each part is simplified where the others hold, which keeps the whole equivalent."""
    flat = junction(ALL, [_to_fixpoint(part, context, budget) for part in parts])
    if flat.kind != ALL or len(flat.parts) > _MAX_PARTS_IN_CONTEXT:
        return flat
    parts = sorted(_join_opposites(list(flat.parts)), key=measure)
    # A part that keeps a divisor positive would look redundant beside that division.
    if was_written_with_divisor(flat) and context.doubtful_divisors(written_exprs(flat)):
        return all_of(parts)
    for at in range(len(parts) - 1, -1, -1):
        if budget.visits <= 0:
            break
        others = context.assuming(parts[:at] + parts[at + 1 :])
        if others is None:
            return FALSE
        parts[at] = _to_fixpoint(parts[at], others, budget)
        # The others may just have turned a divisor `max(t, 1)` into `t`, and must then stay.
        if context.doubtful_divisors(written_exprs(parts[at])):
            break
    return all_of(parts)


def _join_opposites(parts: list[Condition]) -> list[Condition]:
    """`x >= 0 and x <= 0` is `x == 0`; `x >= 0 and x != 0` is `x >= 1`."""
    kept: list[Condition] = []
    for part in parts:
        for at, other in enumerate(kept):
            joined = _join(part, other) or _join(other, part)
            if joined:
                kept[at] = joined[0]
                break
        else:
            kept.append(part)
    return kept


def _join(a: Condition, b: Condition) -> list[Condition]:
    if a.kind != NONNEGATIVE or b.kind not in (NONNEGATIVE, NONZERO):
        return []
    opposite = same(scale(a.expr, -1), b.expr)
    if b.kind == NONNEGATIVE:
        return [zero_valued(a.expr)] if opposite else []
    return [nonnegative(shift(a.expr, -1))] if opposite or same(a.expr, b.expr) else []
