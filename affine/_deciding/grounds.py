"""The facts as the tiers read them, and one claim on its way through those tiers."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import mypyc_attr

from affine._deciding.budgets import ALGEBRAIC, Effort
from affine._deciding.digest import with_plain_bounds
from affine._deciding.knowledge import Knowledge
from affine._deciding.quotients import Quotients
from affine._deciding.samples import Samples
from affine._deciding.search import Search
from affine._deciding.witness import Trials, variables_among
from affine._errors import LimitError
from affine._isl.context import OutOfBudgetError
from affine._values.condition import Condition, conjuncts, negate, variables_of
from affine._values.condition_walks import is_affine
from affine._values.expr import Atom, Expr
from affine._values.traverse import Point


@mypyc_attr(acyclic=True)
class Rephraser:
    """Offers a plainer spelling of a claim. The simplifier does, which the prover cannot import."""

    def rephrased(self, claim: Condition) -> Condition:
        raise NotImplementedError


@mypyc_attr(acyclic=True)
class Grounds:
    """Facts that are not known to clash, with what every claim under them can share."""

    def __init__(self, knowledge: Knowledge, effort: Effort) -> None:
        self.knowledge = knowledge
        self.effort = effort  # that of a side condition
        self.ranges = knowledge.ranges()
        self._samples: Samples | None = None
        self._quotients: Quotients | None = None
        self._in_quotients: Grounds | None = None

    def samples(self) -> Samples:
        samples = self._samples
        if samples is None:
            samples = self._samples = Samples(self.knowledge)
        return samples

    def quotients_for(self, exprs: list[Expr]) -> Quotients | None:
        """The change of variables, if it could help with `exprs`. isl needs none for what is
        quasi-affine."""
        if not self.effort.cases or not self.knowledge.with_equalities:
            return None
        if all(e.is_affine for e in exprs) and all(
            not divisor.atoms for _, divisor in self.knowledge.multiples
        ):
            return None
        quotients = self._quotients
        if quotients is None:
            quotients = self._quotients = Quotients(self.knowledge)
        return quotients if any(quotients.may_change(e) for e in exprs) else None

    def in_quotients(self, quotients: Quotients) -> Grounds:
        """The same facts in the new variables."""
        grounds = self._in_quotients
        if grounds is None:
            grounds = self._in_quotients = Grounds(quotients.knowledge(), ALGEBRAIC)
        return grounds

    def remembered(self) -> int:
        sampled = 0 if self._samples is None else self._samples.remembered()
        restated = 0 if self._in_quotients is None else self._in_quotients.remembered()
        return len(self.ranges.intervals) + sampled + restated

    def against(self, claim: Condition) -> list[Condition]:
        """The conditions that a counterexample meets."""
        return [*self.knowledge.connected(variables_of(claim)), *conjuncts(negate(claim))]

    def trials_against(self, claim: Condition) -> Trials:
        conditions, known = self.against(claim), self.knowledge
        variables = variables_among(conditions)
        return Trials(with_plain_bounds(conditions), variables, known.bounds, known.residues)

    def find(self, conditions: list[Condition], cases: int) -> dict[Atom, int] | None:
        """A point that meets the conditions, by isl, or None if there is none."""
        try:
            return Search(conditions, self.ranges, cases).find_point()
        except LimitError as error:
            raise OutOfBudgetError(str(error)) from None


@final
@mypyc_attr(acyclic=True)
class Question:
    """A tier that settles it leaves a `counterexample`, or None for a proof."""

    def __init__(
        self, grounds: Grounds, claim: Condition, effort: Effort, helper: Rephraser | None
    ) -> None:
        self.grounds: Final = grounds
        self.claim = claim  # a tier may drop the conjuncts that it has proved
        self.effort: Final = effort
        self.helper: Final = helper
        self.counterexample: Point | None = None
        self.digits: list[Condition] | None = None  # equalities that any counterexample meets
        self.obstacle = "elimination does not prove it"
        self._trials: Trials | None = None
        self._is_linear = False

    def trials(self) -> Trials:
        trials = self._trials
        if trials is None:
            trials = self._trials = self.grounds.trials_against(self.claim)
            self._is_linear = all(is_affine(c) for c in trials.conditions)
        return trials

    def is_linear(self) -> bool:
        """Whether the claim and the facts connected to it are quasi-affine."""
        self.trials()
        return self._is_linear

    def is_refuted_by(self, values: dict[Atom, int] | None) -> bool:
        """Takes the values, if there are any, for the counterexample."""
        if values is not None:
            self.counterexample = self.grounds.samples().completing(values)
        return values is not None
