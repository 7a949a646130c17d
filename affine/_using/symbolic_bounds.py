"""Bounds of an expression over the range of one variable, as formulas in the others."""

from __future__ import annotations

from affine._errors import AffineError
from affine._using.facts import Facts, FactsLike, as_facts, implies
from affine._values.arithmetic import floordiv, mod, total
from affine._values.condition import exprs_of
from affine._values.expr import (
    FLOOR,
    MIN,
    MOD,
    ONE,
    PRODUCT,
    ZERO,
    Atom,
    Expr,
    ExprLike,
    as_expr,
    constant,
    name_of,
    of_atom,
)
from affine._values.extrema import extremum, greatest, least
from affine._values.interning import variable_atom
from affine._values.operators import maximum, minimum
from affine._values.polynomial import cofactor, factors_of
from affine._values.traverse import fresh_name, mentions, replace, subterms

_Span = tuple[Expr, Expr]
_LARGEST_STUDIED = 60


def names_in(facts: Facts, *exprs: Expr) -> frozenset[str]:
    stated = [e for condition in facts.conditions for e in exprs_of(condition)]
    return frozenset().union(*(e.variables for e in (*stated, *exprs)))


class _Sweep:
    """Bounds over `lower <= var <= upper`, a range that is taken not to be empty."""

    def __init__(
        self, var: Atom, lower: Expr, upper: Expr, facts: Facts, taken: frozenset[str]
    ) -> None:
        self.var, self.lower, self.upper = var, lower, upper
        self.outside = facts.assume(lower <= upper)
        self.inside = self.outside.assume(lower <= of_atom(var), of_atom(var) <= upper)
        self.other = of_atom(variable_atom(fresh_name(f"{var.name}_", taken)))
        self.spans: dict[Atom, _Span] = {}

    def depends(self, e: Expr) -> bool:
        return any(mentions(atom, self.var) for atom in e.atoms)

    def span(self, e: Expr) -> _Span:
        if not self.depends(e):
            return e, e
        found = self._at_ends(e) or self._exactly(e) or self._termwise(e)
        return self.outside.simplify(found[0]), self.outside.simplify(found[1])

    def _at_ends(self, e: Expr) -> _Span | None:
        """The values at the two ends, if `e` is monotonic."""
        direction = 0
        if not self._is_plainly_monotonic(e):
            if len(subterms([e])) > _LARGEST_STUDIED:
                return None
            here = of_atom(self.var)
            step = replace(e, self.var, here + 1) - e
            stuck = here >= self.upper
            if implies(self.inside, stuck | (step >= 0)):
                direction = 1
            elif implies(self.inside, stuck | (step <= 0)):
                direction = -1
            else:
                elsewhere = (self.other < self.lower) | (self.other >= self.upper)
                one_way = (step <= 0) | (replace(step, self.var, self.other) >= 0)
                if not implies(self.inside, stuck | elsewhere | one_way):
                    return None
        first, last = replace(e, self.var, self.lower), replace(e, self.var, self.upper)
        if direction == 0:
            direction = self._plain_direction(e)
        if direction == 0:
            return least(first, last), greatest(first, last)
        return (first, last) if direction > 0 else (last, first)

    def _carrier(self, e: Expr) -> tuple[Atom, Expr] | None:
        """The one factor that mentions the variable, with the constant weight it has in `e`."""
        found = {f for atom in e.atoms for f in factors_of(atom) if mentions(f, self.var)}
        if len(found) != 1:
            return None
        (atom,) = found
        weight = cofactor(e, atom)[0]
        return None if self.depends(weight) else (atom, weight)

    def _chain(self, e: Expr) -> list[Expr] | None:
        """The weights on the way down to the variable, if it is reached one monotonic way only."""
        weights = []
        while (carrier := self._carrier(e)) is not None:
            atom, weight = carrier
            weights.append(weight)
            if atom is self.var:
                return weights
            moving = [arg for arg in atom.args if self.depends(arg)]
            if (
                atom.kind == MOD
                or len(moving) > 1
                or (atom.kind == FLOOR and moving[0] is not atom.args[0])
            ):
                break
            e = moving[0]
        return None

    def _is_plainly_monotonic(self, e: Expr) -> bool:
        return self._chain(e) is not None

    def _plain_direction(self, e: Expr) -> int:
        weights = self._chain(e)
        direction = 0 if weights is None else 1
        for weight in weights or ():
            direction *= (
                1 if implies(self.outside, weight >= 0) else -implies(self.outside, weight <= 0)
            )
        return direction

    def _exactly(self, e: Expr) -> _Span | None:
        """The true extremes, if all else in the moving terms and the range is constant."""
        moving = total(
            [
                of_atom(a) * k
                for a, k in zip(e.atoms, e.coeffs, strict=True)
                if mentions(a, self.var)
            ]
        )
        if moving.variables != {self.var.name} or self.lower.atoms or self.upper.atoms:
            return None
        low, high = self.inside.bounds(moving)
        if low is None or high is None:
            return None
        return e - moving + constant(low), e - moving + constant(high)

    def _termwise(self, e: Expr) -> _Span:
        for atom in subterms([e]):
            if atom not in self.spans and mentions(atom, self.var):
                self.spans[atom] = self._operation(atom)
        lows, highs = [constant(e.const)], [constant(e.const)]
        for atom, coeff in zip(e.atoms, e.coeffs, strict=True):
            low, high = self._atom_span(atom)
            lows.append((low if coeff > 0 else high) * coeff)
            highs.append((high if coeff > 0 else low) * coeff)
        return total(lows), total(highs)

    def _atom_span(self, atom: Atom) -> _Span:
        return self.spans.get(atom) or (of_atom(atom), of_atom(atom))

    def _operation(self, atom: Atom) -> _Span:
        if atom is self.var:
            return self.lower, self.upper
        if atom.kind == PRODUCT:
            product = ONE, ONE
            for factor in atom.factors:
                corners = [a * b for a in product for b in self._atom_span(factor)]
                product = (
                    self.outside.simplify(minimum(*corners)),
                    self.outside.simplify(maximum(*corners)),
                )
            return product
        spans = [self.span(arg) for arg in atom.args]
        if atom.kind >= MIN:
            lows, highs = zip(*spans, strict=True)
            return extremum(atom.kind, list(lows)), extremum(atom.kind, list(highs))
        (low, high), divisors = spans
        if self.depends(atom.args[1]):
            divisors = greatest(divisors[0], ONE), greatest(divisors[1], ONE)
        if atom.kind == FLOOR:
            return minimum(*(floordiv(low, d) for d in divisors)), maximum(
                *(floordiv(high, d) for d in divisors)
            )
        den = divisors[1]
        if self.depends(atom.args[1]):
            return ZERO, den - 1
        # A remainder climbs with its numerator until it wraps.
        return greatest(ZERO, mod(high, den) - (high - low)), least(
            den - 1, mod(low, den) + (high - low)
        )


def span_over(e: Expr, var: Expr | str, lower: Expr, upper: Expr, facts: Facts) -> _Span:
    """A lower and an upper bound of `e` for `lower <= var <= upper`."""
    name = name_of(var)
    if name in lower.variables | upper.variables:
        raise AffineError(f"the range of `{name}` cannot depend on `{name}` itself")
    if name not in e.variables:
        return e, e
    # Facts about `var` would hold at only some points of the range, so it is renamed clear of them.
    taken = names_in(facts, e, lower, upper)
    inner = variable_atom(fresh_name(name, taken) if name in names_in(facts) else name)
    e = replace(e, variable_atom(name), of_atom(inner))
    sweep = _Sweep(inner, lower, upper, facts, taken | {inner.name})
    return sweep.span(sweep.inside.simplify(e))


def subst_with_min(
    e: ExprLike, var: Expr | str, lower: ExprLike, upper: ExprLike, *, facts: FactsLike = None
) -> Expr:
    """A lower bound of `e` for `lower <= var <= upper`, free of `var`.

    It is the least value if `e` is monotonic in `var`, or if all else is constant.

    >>> subst_with_min("n - i * 2", "i", 0, "k")
    n - k * 2
    """
    return span_over(as_expr(e), var, as_expr(lower), as_expr(upper), as_facts(facts))[0]


def subst_with_max(
    e: ExprLike, var: Expr | str, lower: ExprLike, upper: ExprLike, *, facts: FactsLike = None
) -> Expr:
    """An upper bound of `e` for `lower <= var <= upper`; the mirror of `subst_with_min`."""
    return span_over(as_expr(e), var, as_expr(lower), as_expr(upper), as_facts(facts))[1]
