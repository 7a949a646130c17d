"""Facts together with what has been worked out from them. All of it may be dropped and redone."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import mypyc_attr

from affine._deciding.budgets import ALGEBRAIC, QUICK, Effort
from affine._deciding.consistency import contradiction, extension
from affine._deciding.grounds import Rephraser
from affine._deciding.knowledge import flattened, is_positive, positive_divisors
from affine._deciding.prover import Prover
from affine._deciding.tiers import refutation
from affine._errors import AffineError, LimitError
from affine._isl.context import OutOfBudgetError
from affine._simplifying.simplifier import Simplifier
from affine._values.condition import Condition, exprs_of
from affine._values.condition_walks import map_exprs
from affine._values.expr import Atom, Expr, cost_of, size_of
from affine._values.polynomial import shift
from affine._values.traverse import symbolic_divisors, variables_in

_MAX_REMEMBERED: Final = 20_000
_MAX_EXTENSIONS: Final = 64
_LARGEST_REPHRASED: Final = 2000


@final
@mypyc_attr(acyclic=True)
class Context(Rephraser):
    def __init__(self, prover: Prover) -> None:
        self.prover = prover
        self.images: dict[Atom, Expr] = {}
        self.compact_images: dict[Atom, Expr] = {}
        self.extensions: dict[tuple[Condition, ...], Context] = {}
        self.second_answers: dict[tuple[Condition, int], bool] = {}
        self.restated: Context | None = None

    def is_full(self) -> bool:
        restated = self.restated
        if restated is not None and restated.is_full():
            return True
        return len(self.images) + self.prover.remembered() > _MAX_REMEMBERED

    def assuming(self, conditions: list[Condition]) -> Context | None:
        """None if the conditions clash with the facts."""
        if not conditions:
            return self
        key = tuple(conditions)
        found = self.extensions.get(key)
        if found is None or found.is_full():
            if len(self.extensions) > _MAX_EXTENSIONS:
                self.extensions = {}
            parts = flattened(conditions + positive_divisors(conditions))
            knowledge = extension(self.prover.knowledge, parts)
            if knowledge is None:
                return None
            found = self.extensions[key] = Context(Prover(knowledge, QUICK))
        return found

    def doubtful_divisors(self, exprs: list[Expr]) -> list[Expr]:
        return [d for d in symbolic_divisors(exprs) if not self.prover.nonnegative(shift(d, -1))]

    def where_defined(self, exprs: list[Expr]) -> Context:
        """These facts, and that each divisor in `exprs` is positive."""
        doubtful = self.doubtful_divisors(exprs)
        if not doubtful:
            return self
        wanted = [is_positive(divisor) for divisor in doubtful]
        found = self.assuming(wanted)
        if found is None:
            names = ", ".join([f"`{divisor}`" for divisor in doubtful])
            clash = contradiction(self.prover.knowledge.connected(variables_in(doubtful)) + wanted)
            raise AffineError(f"a divisor must be positive ({names}), but {clash}")
        return found

    def rephrased(self, claim: Condition) -> Condition:
        try:
            if sum([size_of(e) for e in exprs_of(claim)]) <= _LARGEST_REPHRASED:
                return map_exprs(claim, self.simplify)
        except AffineError:  # a limit, or a divisor that the facts make 0
            pass
        return claim

    def proves(self, claim: Condition, effort: Effort) -> bool:
        """What the prover leaves open is tried again, with `effort` and the simplifier's help."""
        known = self.prover.decides(claim)
        if known is None:
            key = (claim, effort.cases)
            known = self.second_answers.get(key)
            if known is None:
                known = self.second_answers[key] = self._second_answer(claim, effort)
        return known

    def _second_answer(self, claim: Condition, effort: Effort) -> bool:
        if not effort.is_exhaustive:
            return self.prover.proves(self.rephrased(claim))
        try:
            return refutation(self.prover, claim, effort, self) is None
        except (OutOfBudgetError, LimitError):
            return False

    def simplify(self, e: Expr) -> Expr:
        simplifier = Simplifier(self.prover, self.images, False)
        while e.atoms:
            better = simplifier.improve(e)
            if self.prover.knowledge.is_box and cost_of(better) == 0:
                return better
            if better is e and cost_of(e) > 1:
                better = Simplifier(self.prover, self.compact_images, True).improve(e)
            if better is e and self.prover.knowledge.multiples and cost_of(e):
                better = self._through_quotients(e, simplifier)
            if better is e:
                break
            e = better
        return e

    def _through_quotients(self, e: Expr, simplifier: Simplifier) -> Expr:
        """Something cheaper, found with each known multiple spelled as a product, or else `e`."""
        quotients = self.prover.quotients_for([e])
        if quotients is None:
            return e
        try:
            if self.restated is None:
                self.restated = Context(
                    Prover(self.prover.in_quotients(quotients).knowledge, ALGEBRAIC)
                )
            found = quotients.to_old(self.restated.simplify(quotients.to_new(e)))
            found = simplifier.improve(found)
        except AffineError:  # a spelling past a limit is merely not offered
            return e
        return found if cost_of(found) < cost_of(e) else e
