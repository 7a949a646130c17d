"""Loops, their normalization, and bounds over a nest."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass

from affine._bounds.lifting import has_extremum, lifted_arms
from affine._bounds.ranged import facts_free_of
from affine._bounds.spans import span_over
from affine._errors import AffineError, ContradictionError
from affine._facts import Facts, FactsLike, as_facts
from affine._values.condition import Condition, eq
from affine._values.expr import MAX, MIN, ZERO, Expr, ExprLike, as_expr, name_of
from affine._values.extrema import extremum, greatest
from affine._values.interning import variable
from affine._values.maps import AffineMap
from affine._values.signature import Names


@dataclass(frozen=True, init=False)
class Loop:
    """`for var in range(lower, upper, step)`. The step may be symbolic if facts give its sign.

    >>> Loop("i", 2, "n", 3).facts()
    Facts('2 <= i < n and (i + 1) mod 3 == 0')
    """

    var: Expr
    lower: Expr
    upper: Expr
    step: Expr

    def __init__(
        self, var: Expr | str, lower: ExprLike, upper: ExprLike, step: ExprLike = 1
    ) -> None:
        name = name_of(var)
        object.__setattr__(self, "var", variable(name))
        for field, value in (("lower", lower), ("upper", upper), ("step", step)):
            object.__setattr__(self, field, as_expr(value))
            if name in getattr(self, field).variables:
                raise AffineError(f"the {field} of the loop over `{name}` cannot mention `{name}`")
        if self.step == 0:
            raise AffineError(f"the step of the loop over `{name}` is 0")

    def facts(self, facts: FactsLike = None) -> Facts:
        """The given facts, and the range and stride that hold of `var` inside the body."""
        known = as_facts(facts)
        return known.assume(membership(self, known))

    def bound_maps(
        self, dims: Names = (), *, facts: FactsLike = None
    ) -> tuple[AffineMap, AffineMap]:
        """The bounds as `affine.for` takes them: the loop runs from the greatest result of the
        first map up to the least result of the second.

        Give the variables of the enclosing loops as `dims`; all others become symbols.

        >>> Loop("j", "i", "min(i + 8, n)").bound_maps("i")
        (affine_map<(i) -> (i)>, affine_map<(i)[n] -> (i + 8, n)>)
        """
        known = facts_outside([self], facts)
        if direction(self, known) < 0:
            raise AffineError(
                f"affine.for cannot count down; normalize the loop over `{self.var}` first"
            )
        upper = _unclamped(self.upper, MAX, self.lower, known)
        lower = _unclamped(self.lower, MIN, upper, known)
        lowers = AffineMap(dims, _bound_results(lower, MAX, known))
        return lowers, AffineMap(lowers.dims, _bound_results(upper, MIN, known))

    def __repr__(self) -> str:
        step = "" if self.step == 1 else f" step {self.step}"
        return f"for {self.var} = {self.lower} to {self.upper}{step}"


def _unclamped(bound: Expr, kind: int, other_bound: Expr, facts: Facts) -> Expr:
    """`bound` less the arms that would leave the loop empty, such as the 0 of a trip count.

    `range(a, max(b, c)) == range(a, c)` provided `b <= a`, and likewise for a minimum below.
    """
    arms = lifted_arms(bound, kind, facts)
    sign = 1 if kind == MAX else -1
    kept = [arm for arm in arms if not facts.implies((arm - other_bound) * sign <= 0)]
    return bound if len(kept) == len(arms) else extremum(kind, kept or arms[:1])


def _bound_results(bound: Expr, kind: int, facts: Facts) -> list[Expr]:
    arms = lifted_arms(bound, kind, facts)
    if any(has_extremum(arm) for arm in arms):
        arms = lifted_arms(facts.simplify(bound), kind, facts)
    if any(has_extremum(arm) for arm in arms):
        raise AffineError(f"affine.for cannot take `{bound}`: it has only max below and min above")
    return arms


@dataclass(frozen=True)
class NormalizedLoop:
    """A loop whose `var` counts from 0 to `trip_count`; `index` is the value it had before.

    `runs_once` and `runs_never` are True where the facts prove that.
    """

    var: Expr
    trip_count: Expr
    index: Expr
    runs_once: bool
    runs_never: bool

    @property
    def loop(self) -> Loop:
        """The new loop."""
        return Loop(self.var, 0, self.trip_count)


def facts_outside(loops: list[Loop], facts: FactsLike, inner: Iterable[Loop] = ()) -> Facts:
    """The facts that say nothing of the variables of `loops`, or of the `inner` loops of accesses.

    The others must only repeat the ranges of `loops`, as those of `Loop.facts` do.
    """
    names = {str(loop.var) for loop in (*loops, *inner)}

    def within(known: Facts) -> Facts:
        for loop in loops:
            known = loop.facts(known)
        return known

    advice = ", or as the `where=` of `count_iterations` or of a `Footprint`"
    return facts_free_of(names, as_facts(facts), within, advice)


def well_scoped(loops: Iterable[Loop], *, nested: bool) -> list[Loop]:
    """The loops, once checked to use only the variables of enclosing loops, and only if nested."""
    listed = list(loops)
    for loop in listed:
        if not isinstance(loop, Loop):
            raise TypeError(f"expected a Loop, not {type(loop).__name__}")
    names = [str(loop.var) for loop in listed]
    for at, loop in enumerate(listed):
        if names.index(names[at]) != at:
            raise AffineError(f"two loops count `{loop.var}`")
        used = loop.lower.variables | loop.upper.variables | loop.step.variables
        for name in names[at:] if nested else names:
            if name in used:
                advice = "list loops outermost first" if nested else "use normalize_nest"
                raise AffineError(
                    f"the bounds of the loop over `{loop.var}` use `{name}`; {advice}"
                )
    return listed


def direction(loop: Loop, facts: Facts) -> int:
    """1 if the loop counts up, -1 if it counts down."""
    if facts.prove(loop.step >= 1):
        return 1
    if facts.prove(loop.step <= -1):
        return -1
    raise AffineError(
        f"the sign of the step `{loop.step}` of the loop over `{loop.var}` is not known; "
        f"add the fact `{loop.step} >= 1` or `{loop.step} <= -1`"
    )


def membership(loop: Loop, facts: Facts) -> Condition:
    """The condition that `loop.var` is one of the loop's values."""
    sign = direction(loop, facts)
    on_step = eq((loop.var - loop.lower) % (loop.step * sign), 0)
    if sign > 0:
        return (loop.lower <= loop.var) & (loop.var < loop.upper) & on_step
    return (loop.upper < loop.var) & (loop.var <= loop.lower) & on_step


def _unclamped_count(loop: Loop, facts: Facts) -> Expr:
    sign = direction(loop, facts)
    return ((loop.upper - loop.lower) * sign).ceildiv(loop.step * sign)


def _normalized(loop: Loop, facts: Facts) -> NormalizedLoop:
    count = facts.simplify(greatest(ZERO, facts.simplify(_unclamped_count(loop, facts))))
    index = facts.simplify(loop.lower) + facts.simplify(loop.step) * loop.var
    return NormalizedLoop(
        loop.var, count, index, facts.implies(eq(count, 1)), facts.implies(count <= 0)
    )


def normalize_for(loop: Loop, *, facts: FactsLike = None) -> NormalizedLoop:
    """The loop restated to count from 0 in steps of 1.

    >>> result = normalize_for(Loop("i", 2, "n", 3), facts="n >= 2")
    >>> result.trip_count, result.index
    (n floordiv 3, i * 3 + 2)
    """
    return normalize_parallel([loop], facts=facts)[0]


def normalize_parallel(
    loops: Iterable[Loop], *, facts: FactsLike = None
) -> tuple[NormalizedLoop, ...]:
    """`normalize_for` on each of several loops that do not depend on one another."""
    listed = well_scoped(loops, nested=False)
    known = facts_outside(listed, facts)
    return tuple(_normalized(loop, known) for loop in listed)


def normalize_nest(loops: Iterable[Loop], *, facts: FactsLike = None) -> tuple[NormalizedLoop, ...]:
    """Normalize loops, outermost first, whose bounds may use the outer variables.

    Each result is in terms of the new outer variables.
    """
    listed = well_scoped(loops, nested=True)
    known = facts_outside(listed, facts)
    indices: dict[Expr, Expr] = {}
    results = []
    for loop in listed:
        parts = (part.substitute(indices) for part in (loop.lower, loop.upper, loop.step))
        result = _normalized(Loop(loop.var, *parts), known)
        results.append(result)
        indices[loop.var] = result.index
        with contextlib.suppress(ContradictionError):  # a loop that never runs teaches nothing
            known = result.loop.facts(known)
    return tuple(results)


def symbolic_bounds(
    e: ExprLike, loops: Iterable[Loop], *, facts: FactsLike = None
) -> tuple[Expr, Expr]:
    """A lower and an upper bound of `e` over a nest (outermost first), free of its variables.

    They are valid wherever the nest runs at all.

    >>> symbolic_bounds("i + j", [Loop("i", 0, "n"), Loop("j", 0, "i + 1")])
    (0, n * 2 - 2)
    """
    listed = well_scoped(loops, nested=True)
    scopes = [facts_outside(listed, facts)]
    for loop in listed:
        try:
            scopes.append(loop.facts(scopes[-1]))
        except ContradictionError:
            raise AffineError(
                f"the loop over `{loop.var}` never runs, so there are no bounds"
            ) from None
    low = high = as_expr(e)
    for loop, known in reversed(list(zip(listed, scopes, strict=False))):
        last = known.simplify(_unclamped_count(loop, known)) - 1
        counted = {loop.var: loop.lower + loop.step * loop.var}
        span = span_over(low.substitute(counted), loop.var, ZERO, last, known)
        if high != low:
            span = span[0], span_over(high.substitute(counted), loop.var, ZERO, last, known)[1]
        low, high = span
    return low, high
