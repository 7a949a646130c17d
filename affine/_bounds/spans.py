"""Bounds of an expression over the range of one variable, as formulas in the others."""

from __future__ import annotations

from affine._bounds.bisection import least_value
from affine._bounds.ranged import facts_free_of
from affine._errors import AffineError, ContradictionError
from affine._facts import Facts, FactsLike, as_facts
from affine._simplifying.solving import carrier_of
from affine._values.arithmetic import floordiv, mod, total
from affine._values.condition import exprs_of
from affine._values.expr import (
    FLOOR,
    MIN,
    MOD,
    ONE,
    PRODUCT,
    XOR,
    ZERO,
    Atom,
    Expr,
    ExprLike,
    as_expr,
    constant,
    cost_of,
    name_of,
    of_atom,
)
from affine._values.extrema import extremum, greatest, least
from affine._values.interning import variable_atom
from affine._values.linear import split_terms
from affine._values.operators import maximum, minimum
from affine._values.polynomial import (
    cofactor,
    common_factors,
    content,
    exact_quotient,
    factors_of,
    product_of,
)
from affine._values.rewriters import WithoutRemainders, replace
from affine._values.traverse import fresh_name, mentions, subterms, symbolic_divisors

_Span = tuple[Expr, Expr]

# Limits in operations. Past them a bound is still sound, but is found term by term.
_COSTLIEST_STUDIED = 10  # for asking the prover about the slope
_COSTLIEST_COMPARED = 5  # for comparing the slopes at two points, which takes four copies
_COSTLIEST_WIDTH = 4  # for narrowing a remainder; with no limit, nested ones grow exponentially


def names_known(facts: Facts, *exprs: Expr) -> frozenset[str]:
    """The variables that the facts or the expressions mention."""
    stated = [e for condition in facts.conditions for e in exprs_of(condition)]
    return frozenset().union(*(e.variables for e in (*stated, *exprs)))


class _Sweep:
    """Bounds over `lower <= var <= upper`, a range that is taken not to be empty."""

    def __init__(
        self, var: Atom, lower: Expr, upper: Expr, facts: Facts, taken: frozenset[str]
    ) -> None:
        self.var, self.lower, self.upper = var, lower, upper
        try:
            self.outside = facts.assume(lower <= upper)
        except ContradictionError:
            raise AffineError(
                f"the range from `{lower}` to `{upper}` is empty, so there is nothing to bound"
            ) from None
        self.inside = self.outside.assume(lower <= of_atom(var), of_atom(var) <= upper)
        self.other = of_atom(variable_atom(fresh_name(f"{var.name}_", taken)))
        self.spans: dict[Atom, _Span] = {}

    def depends(self, e: Expr) -> bool:
        return any(mentions(atom, self.var) for atom in e.atoms)

    def span(self, e: Expr) -> _Span:
        if not self.depends(e):
            return e, e
        if e.is_affine:
            found = self._at_ends(e) or self._exactly(e)
        else:  # a search of a constant range is cheaper than a proof about the slope of a product
            found = self._exactly(e) or self._at_ends(e) or self._scaled(e)
        found = found or self._termwise(e)
        return self.outside.simplify(found[0]), self.outside.simplify(found[1])

    def _is_defined_throughout(self, e: Expr) -> bool:
        """Whether each divisor that moves with the variable is proved to stay positive."""
        moving = [divisor for divisor in symbolic_divisors([e]) if self.depends(divisor)]
        return all(self.inside.implies(divisor >= 1) for divisor in moving)

    def _at_ends(self, e: Expr) -> _Span | None:
        """The values at the two ends, if `e` is monotonic."""
        weights = self._chain(e)
        if weights is None:  # `x - x mod t` reaches `x` only through its quotient
            weights = self._chain(WithoutRemainders({}).apply(e))
        direction = self._proved_direction(e) if weights is None else self._sign_of_all(weights)
        if direction is None:
            return None
        first, last = replace(e, self.var, self.lower), replace(e, self.var, self.upper)
        if direction == 0:
            return least(first, last), greatest(first, last)
        return (first, last) if direction > 0 else (last, first)

    def _proved_direction(self, e: Expr) -> int | None:
        """1 if `e` never falls, -1 if it never rises, 0 if the other variables decide which."""
        cost = cost_of(split_terms(e, {self.var.name})[0])
        if cost > _COSTLIEST_STUDIED or not self._is_defined_throughout(e):
            return None
        here = of_atom(self.var)
        step = replace(e, self.var, here + 1) - e
        at_end = here >= self.upper
        for direction in (1, -1):
            if self.inside.implies(at_end | (step * direction >= 0)):
                return direction
        if cost > _COSTLIEST_COMPARED:
            return None
        # No rise here together with a fall at some other point.
        other_has_no_step = (self.other < self.lower) | (self.other >= self.upper)
        one_way = (step <= 0) | (replace(step, self.var, self.other) >= 0)
        return 0 if self.inside.implies(at_end | other_has_no_step | one_way) else None

    def _chain(self, e: Expr) -> list[Expr] | None:
        """The weights on the way down to the variable, if it is reached one monotonic way only."""
        weights = []
        while (carrier := carrier_of(e, self.var)) is not None:
            atom, weight, _ = carrier
            weights.append(weight)
            if atom is self.var:
                return weights
            moving = [arg for arg in atom.args if self.depends(arg)]
            if (
                atom.kind in (MOD, XOR)
                or len(moving) > 1
                or (atom.kind == FLOOR and moving[0] is not atom.args[0])
            ):
                break
            e = moving[0]
        return None

    def _sign_of_all(self, weights: list[Expr]) -> int:
        """The sign of the product, or 0 if that of some weight is not known."""
        sign = 1
        for weight in weights:
            if not self.outside.implies(weight >= 0):
                sign *= -1 if self.outside.implies(weight <= 0) else 0
        return sign

    def _scaled(self, e: Expr) -> _Span | None:
        """`w * x` for a fixed `w` of either sign has its extremes where `x` has its own."""
        moving, fixed = split_terms(e, {self.var.name})
        first = next(f for f in factors_of(moving.atoms[0]) if mentions(f, self.var))
        shared = [of_atom(f) for f in common_factors(moving) if not mentions(f, self.var)]
        leading = cofactor(moving, first)[0]
        for weight in (product_of(shared), leading // (content(leading, abs(leading.const)) or 1)):
            if weight.atoms and not self.depends(weight):
                x = exact_quotient(moving, weight)
                if x is not None:
                    ends = [end * weight for end in self.span(x)]
                    return fixed + least(*ends), fixed + greatest(*ends)
        return None

    def _exactly(self, e: Expr) -> _Span | None:
        """The true extremes, if all else in the moving terms and the range is constant."""
        moving, fixed = split_terms(e, {self.var.name})
        if moving.variables != {self.var.name} or self.lower.atoms or self.upper.atoms:
            return None
        low, high = self._extremes(moving)
        if low is None or high is None:
            return None
        return fixed + low, fixed + high

    def _extremes(self, e: Expr) -> tuple[int | None, int | None]:
        if e.is_affine:
            return self.inside.bounds(e)
        ends, defined = (self.lower.const, self.upper.const), self._is_defined_throughout(e)
        low, negated_high = (least_value(x, self.var, *ends, defined=defined) for x in (e, -e))
        if low is not None and negated_high is not None:
            return low, -negated_high
        rough_low, rough_high = self.inside.bounds(e)
        return (
            rough_low if low is None else low,
            rough_high if negated_high is None else -negated_high,
        )

    def _termwise(self, e: Expr) -> _Span:
        """Interval arithmetic on formulas: sound, but blind to how the terms move together."""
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
        if atom.kind == XOR:
            least_value, most = self.inside.bounds(of_atom(atom))
            assert least_value is not None and most is not None, "its bits bound it"
            return constant(least_value), constant(most)
        spans = [self.span(arg) for arg in atom.args]
        if atom.kind >= MIN:
            lows, highs = zip(*spans, strict=True)
            return extremum(atom.kind, list(lows)), extremum(atom.kind, list(highs))
        (low, high), divisors = spans
        divisor_moves = self.depends(atom.args[1])
        if divisor_moves:  # it is positive wherever it is used, whatever its bounds say
            divisors = greatest(divisors[0], ONE), greatest(divisors[1], ONE)
        if atom.kind == FLOOR:
            lowest = minimum(*(floordiv(low, den) for den in divisors))
            return lowest, maximum(*(floordiv(high, den) for den in divisors))
        den = divisors[1]
        width = high - low
        if divisor_moves or cost_of(width) > _COSTLIEST_WIDTH:
            return ZERO, den - 1
        # A remainder climbs with its numerator until it wraps.
        return greatest(ZERO, mod(high, den) - width), least(den - 1, mod(low, den) + width)


def span_over(e: Expr, var: Expr | str, lower: Expr, upper: Expr, facts: Facts) -> _Span:
    """A lower and an upper bound of `e` for `lower <= var <= upper`."""
    name = name_of(var)
    if name in lower.variables | upper.variables:
        raise AffineError(f"the range of `{name}` cannot depend on `{name}` itself")
    if name not in e.variables:
        return e, e
    # Facts about `var` may hold at only some points of the range, so it is renamed clear of them.
    taken = names_known(facts, e, lower, upper)
    inner = variable_atom(fresh_name(name, taken) if name in names_known(facts) else name)
    e = replace(e, variable_atom(name), of_atom(inner))
    sweep = _Sweep(inner, lower, upper, facts, taken | {inner.name})
    return sweep.span(sweep.inside.simplify(e))


def _span_given(
    e: ExprLike, var: Expr | str, lower: ExprLike, upper: ExprLike, facts: FactsLike
) -> _Span:
    first, last, moving = as_expr(lower), as_expr(upper), as_expr(var)
    known = as_facts(facts)
    if moving.variables.isdisjoint(first.variables | last.variables):
        inside = (first <= moving) & (moving <= last)
        known = facts_free_of(moving.variables, known, lambda outside: outside.assume(inside))
    return span_over(as_expr(e), var, first, last, known)


def subst_with_min(
    e: ExprLike, var: Expr | str, lower: ExprLike, upper: ExprLike, *, facts: FactsLike = None
) -> Expr:
    """A lower bound of `e` for `lower <= var <= upper`, free of `var`.

    It is the least value if `e` is monotonic in `var`, or if all else is constant. The range
    is taken not to be empty, and a fact that would narrow it is refused.

    >>> subst_with_min("n - i * 2", "i", 0, "k")
    n - k * 2
    """
    return _span_given(e, var, lower, upper, facts)[0]


def subst_with_max(
    e: ExprLike, var: Expr | str, lower: ExprLike, upper: ExprLike, *, facts: FactsLike = None
) -> Expr:
    """An upper bound of `e` for `lower <= var <= upper`; the mirror of `subst_with_min`."""
    return _span_given(e, var, lower, upper, facts)[1]
