"""The one object through which users simplify, prove, bound and solve."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final, SupportsIndex, TypeAlias, cast, final, overload

from affine._deciding.advice import advice
from affine._deciding.budgets import FULL, QUICK
from affine._deciding.counterexamples import Refutation
from affine._deciding.guards import further_claims
from affine._deciding.knowledge import flattened, is_positive
from affine._deciding.optimum import bounds
from affine._deciding.premises import NO_PREMISES, Premises
from affine._deciding.prover import Prover
from affine._deciding.tiers import refutation
from affine._deciding.verdict import Verdict as Verdict
from affine._deciding.verdict import refuted_by
from affine._errors import AffineError, ContradictionError, LimitError
from affine._isl.context import OutOfBudgetError
from affine._simplifying import solving
from affine._simplifying.conditions import simplify_condition
from affine._simplifying.context import Context
from affine._simplifying.nearby import implied_nearby, simplified_nearby
from affine._simplifying.settling import settled
from affine._values.condition import (
    ALL,
    FALSE,
    TRUE,
    Condition,
    ConditionArgument,
    as_condition,
    conjuncts,
    exprs_of,
    is_false,
    is_true,
    junction,
    negate,
    remembering,
    written_exprs,
)
from affine._values.condition_text import as_written
from affine._values.condition_walks import divisors_of, was_written_with_divisor
from affine._values.expr import (
    PRODUCT,
    Expr,
    ExprLike,
    as_expr,
    cost_of,
    depth_of,
    divides,
    name_of,
    of_atom,
    same,
    size_of,
)
from affine._values.interning import division_by, variable_atom
from affine._values.maps import AffineMap, as_map, is_from_bindings
from affine._values.parser import parse_either
from affine._values.printer import operations_printed
from affine._values.traverse import subterms, symbolic_divisors, variables_in

_LARGEST_COMPARED: Final = 500
_LARGEST_ASKED: Final = 60
_PROVED: Final = Verdict(True)
_WITHOUT_A_POINT: Final = Verdict(
    None, None, "it is not proved, but no point that meets all the facts was found"
)


def _is_settled_by_guard(c: Condition, context: Context) -> bool:
    """Whether a part that is sure to be defined decides the whole, as in `t >= 1 and ...`."""
    return any(
        not context.doubtful_divisors(exprs_of(part))
        and context.prover.proves(negate(part) if c.kind == ALL else part)
        for part in c.parts
    )


def _simplifies_to_true(claim: Condition, context: Context) -> bool:
    try:
        is_small = sum([size_of(e) for e in exprs_of(claim)]) <= _LARGEST_COMPARED
        return is_small and is_true(simplify_condition(claim, context))
    except AffineError:  # a limit
        return False


def _prints_longer(result: Expr, e: Expr) -> bool:
    """The printer factors products, so fewer operations in the terms can still print as more."""
    if e.is_affine or cost_of(result) == 0 or size_of(e) > _LARGEST_COMPARED or same(result, e):
        return False
    at_least = len([atom for atom in subterms([e]) if atom.kind > PRODUCT])
    if cost_of(result) <= at_least:
        return False
    printed = operations_printed(result)
    return printed > at_least and printed > operations_printed(e)


def _cancelled_divisors(earlier: tuple[Condition, ...], given: list[Condition]) -> list[Condition]:
    """`d >= 1` for each divisor that the canonical form lost, which equality and pickles need."""
    taken = divisors_of(given, True)
    if len(taken) == len(divisors_of(given, False)):
        return []
    parts = flattened([*earlier, *given])
    evident = set(parts + [is_positive(divisor) for divisor in divisors_of(parts, False)])
    return [c for c in dict.fromkeys([is_positive(d) for d in taken]) if c not in evident]


def _gather(value: object, found: list[Condition]) -> None:
    if isinstance(value, Condition) and not is_false(value):
        found.append(value)
    elif isinstance(value, Facts):
        found.extend(value.conditions)
    elif not isinstance(value, str | bytes) and isinstance(value, Iterable):
        for each in value:
            _gather(each if isinstance(each, str | Facts) else as_condition(each), found)
    else:
        condition = as_condition(value)
        if is_false(condition):
            text = value if isinstance(value, str) else as_written(condition)
            raise ContradictionError((condition,), " ".join(text.split()))
        found.append(condition)


@final
class Facts:
    """What is known of some variables. Facts that clash raise `ContradictionError`.

    Each argument is a condition, its text, other `Facts`, or a list of those.

    >>> facts = Facts("0 <= j < n")
    >>> facts.simplify("(i * n + j) floordiv n")
    i
    >>> facts.prove("j + 1 < n")
    false at j = 0, n = 1
    """

    def __init__(self, *conditions: FactsArgument) -> None:
        earlier: tuple[Condition, ...] = ()
        premises = NO_PREMISES
        given: list[Condition] = []
        for value in conditions:
            if isinstance(value, Facts) and not earlier and not given:
                earlier, premises = value.conditions, value._premises
            else:
                _gather(value, given)
        self._premises: Premises = premises.assuming(earlier, given) if given else premises
        self._context: Context | None = None
        if any(was_written_with_divisor(c) for c in given):
            given += _cancelled_divisors(earlier, given)
        self.conditions: Final[tuple[Condition, ...]] = earlier + tuple(given)

    def _current(self) -> Context:
        context = self._context
        if context is None or context.is_full():
            context = self._context = Context(Prover(self._premises.knowledge(), QUICK))
        return context

    def _defining(self, condition: Condition) -> Context:
        """The facts alone, once they are seen to let the divisors of `condition` be positive.

        That is not assumed, so that `t >= 1` survives beside a division by `t`.
        """
        context = self._current()
        try:
            context.where_defined(exprs_of(condition))
        except AffineError:
            if not _is_settled_by_guard(condition, context):
                raise
        return context

    def assume(self, *conditions: FactsArgument) -> Facts:
        """These facts and the given ones, which are as for `Facts`.

        What is known of other variables is shared, and not worked out again.
        """
        return Facts(self, *conditions) if conditions else self

    @overload
    def simplify(self, value: Condition) -> Condition: ...
    @overload
    def simplify(self, value: AffineMap) -> AffineMap: ...
    @overload
    def simplify(self, value: Expr | SupportsIndex) -> Expr: ...
    @overload
    def simplify(self, value: str) -> Expr | Condition | AffineMap: ...
    def simplify(self, value: object) -> object:
        """An equal expression, condition or map with as few operations as can be found."""
        if isinstance(value, Expr):
            return self._simplify(value)
        if isinstance(value, str):
            value = AffineMap.parse(value) if "->" in value else parse_either(value)
        elif is_from_bindings(value):
            value = as_map(value)
        if isinstance(value, Condition):
            return self._simplify_condition(value)
        if isinstance(value, AffineMap):
            return AffineMap(value.dims, [self._simplify(e) for e in value.results], value.symbols)
        return self._simplify(as_expr(value))

    def _simplify_condition(self, condition: Condition) -> Condition:
        if self._premises.backlog is not None:
            nearby = simplified_nearby(condition, self._premises)
            if nearby is not None:
                return nearby
        context = self._defining(condition)
        result = simplify_condition(condition, context)
        if (
            result.kind < ALL
            and depth_of(result.expr) > 1
            and size_of(result.expr) <= _LARGEST_ASKED
        ):
            if not context.doubtful_divisors([result.expr]):
                if context.proves(result, FULL):
                    return TRUE
                if context.proves(negate(result), FULL):
                    return FALSE
        return result

    def _simplify(self, e: Expr) -> Expr:
        if not e.atoms:
            return e
        base = self._current()
        context = base.where_defined([e]) if divides(e) else base
        result = settled(context.simplify(e), context)
        # With a divisor gone, less is taken for granted; the result must stand under that too.
        while context is not base and base.where_defined([result]) is not context:
            context = base.where_defined([result])
            result = settled(context.simplify(result), context)
        return e if _prints_longer(result, e) else result

    def prove(self, claim: ConditionArgument) -> Verdict:
        """Whether the claim holds wherever the facts do."""
        condition = as_condition(claim)
        context = self._current()
        has_divisor = was_written_with_divisor(condition)
        written = written_exprs(condition) if has_divisor else []
        if has_divisor:
            try:
                context = context.where_defined(written)
            except AffineError:
                guarded = self._by_guards(condition)
                if guarded is None:
                    raise
                return guarded
        try:
            point = refutation(context.prover, condition, FULL, context)
        except (OutOfBudgetError, LimitError) as error:
            if not _simplifies_to_true(condition, context):
                return Verdict(None, None, f"{error}; {advice(context.prover, condition)}")
            point = None
        if point is not None:
            found = Refutation(context.prover, self.conditions, condition, point)
            return refuted_by(found) if found.is_complete() else _WITHOUT_A_POINT
        for further in self._further_claims(condition):
            # A divisor that cancelled is still taken to be positive, and a point covers all names.
            shown = symbolic_divisors(exprs_of(condition))
            kept = [division_by(d) for d in symbolic_divisors(written) if d not in shown]
            kept += [of_atom(variable) for variable in variables_in(written)]
            verdict = self.prove(remembering(further, kept))
            if not verdict.holds:
                return verdict
        return _PROVED

    def _by_guards(self, claim: Condition) -> Verdict | None:
        """The verdict, if the parts that are sure to be defined decide the whole."""
        context = self._current()
        guards = [c for c in claim.parts if not context.doubtful_divisors(written_exprs(c))]
        if not guards:
            return None
        names = [of_atom(variable) for variable in variables_in(written_exprs(claim))]
        verdict = self.prove(remembering(junction(claim.kind, guards), names))
        return verdict if verdict.holds is (claim.kind != ALL) else None

    def _further_claims(self, claim: Condition) -> list[Condition]:
        doubtful = self._current().doubtful_divisors(exprs_of(claim)) if claim.parts else []
        return further_claims(claim, doubtful) if doubtful else []

    def implies(self, claim: ConditionArgument) -> bool:
        """Whether a small effort proves the claim. False means only that it does not."""
        condition = as_condition(claim)
        if self._premises.backlog is not None:
            nearby = implied_nearby(condition, self._premises)
            if nearby is not None:
                return nearby
        if not self._current().proves(condition, QUICK):
            return False
        for further in self._further_claims(condition):
            if not self.implies(further):
                return False
        return True

    def bounds(self, expression: ExprLike) -> tuple[int | None, int | None]:
        """The least and the greatest value, or None for no bound. Exact for quasi-affine input."""
        e = as_expr(expression)
        context = self._current().where_defined([e])
        plain = e if e.is_affine else context.simplify(e)
        interval = bounds(context.prover, plain)
        if not plain.is_affine and not same(plain, e):
            interval = interval.meet(bounds(context.prover, e))
        return interval.low, interval.high

    def solve(self, condition: ConditionArgument, var: Expr | str) -> Condition:
        """The same condition, said of `var` as plainly as possible.

        >>> Facts().solve("(n * 6) mod 8 == 0", "n")
        n mod 4 == 0
        """
        given = as_condition(condition)
        return solving.solve(given, variable_atom(name_of(var)), self._defining(given))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Facts) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> frozenset[Condition]:
        return frozenset([part for condition in self.conditions for part in conjuncts(condition)])

    def __repr__(self) -> str:
        return f"Facts({', '.join([repr(str(condition)) for condition in self.conditions])})"


FactsArgument: TypeAlias = ConditionArgument | Facts | Iterable[Facts | Condition | str]
FactsLike: TypeAlias = Facts | Condition | str | Iterable[Condition | str] | None

NO_FACTS: Final = Facts()


def decides(facts: Facts, claim: Condition) -> bool | None:
    """Whether the claim always holds, or None if a small effort does not tell. The facts must
    prove its divisors positive."""
    return facts._current().prover.decides(claim)


def as_facts(value: object) -> Facts:
    """Facts from facts, a condition, its text, a list of those, or None for no facts."""
    if value is None:
        return NO_FACTS
    return value if isinstance(value, Facts) else Facts(cast(FactsArgument, value))
