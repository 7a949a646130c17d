"""The prover as its callers see it. `tiers.py` has the methods and their order."""

from __future__ import annotations

from typing import final

from mypy_extensions import mypyc_attr

from affine._deciding.budgets import Effort
from affine._deciding.grounds import Grounds
from affine._deciding.knowledge import Knowledge
from affine._deciding.tiers import decided
from affine._values.condition import NONNEGATIVE, Condition, nonnegative
from affine._values.expr import Expr, depth_of, has_exact_interval


@final
@mypyc_attr(acyclic=True)
class Prover(Grounds):
    """Answers side conditions with a small effort, and remembers the answers."""

    def __init__(self, knowledge: Knowledge, effort: Effort) -> None:
        super().__init__(knowledge, effort)
        self.has_doubts = False  # whether `decides` has ever left a claim open
        self._decided: dict[Condition, bool | None] = {}

    def remembered(self) -> int:
        return len(self._decided) + Grounds.remembered(self)

    def nonnegative(self, e: Expr) -> bool:
        """Whether `e >= 0` is proved with a small effort."""
        if self.ranges.interval(e).at_least(0):
            return True
        if not e.atoms or (self.knowledge.is_box and (depth_of(e) == 1 or has_exact_interval(e))):
            return False
        if len(e.atoms) > 1 and self.knowledge.states(e):
            return True
        return self.proves(nonnegative(e))

    def proves(self, claim: Condition) -> bool:
        """Whether the claim is proved with a small effort."""
        return self.decides(claim) is True

    def decides(self, claim: Condition) -> bool | None:
        """Whether the claim always holds, or None if a small effort does not tell."""
        known = self.ranges.truth(claim)
        if known is not None:
            return known
        if claim.kind == NONNEGATIVE and self.knowledge.is_box and has_exact_interval(claim.expr):
            return False
        if self._decided and claim in self._decided:
            return self._decided[claim]
        known = self._decided[claim] = decided(self, claim)
        if known is None:
            self.has_doubts = True
        return known
