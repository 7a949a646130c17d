"""What is known at each depth of a nest. Code without loops has the one depth 0."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from typing import TypeVar

from affine._errors import ContradictionError
from affine._export.forms.nodes import Span, clamped
from affine._facts import NO_FACTS, Facts
from affine._loops.loops import Loop
from affine._values.condition import Condition, conjuncts
from affine._values.condition_walks import map_exprs
from affine._values.expr import FLOOR, MOD, ONE, Atom, Expr
from affine._values.extrema import greatest
from affine._values.polynomial import divide
from affine._values.rewriters import NonAffineRewriter, rebuild

Formula = TypeVar("Formula", Expr, Condition)


class Scopes:
    """A fact holds from the loop of its innermost variable on, and so does a loop's range."""

    def __init__(self, facts: Facts, loops: Sequence[Loop]) -> None:
        self.loops = loops
        self._depths = {str(loop.var): depth for depth, loop in enumerate(loops, 1)}
        self._dividing: dict[tuple[int, Expr], Facts] = {}
        self.facts = [facts]
        self.reached = len(loops)  # code at any greater depth never runs
        if loops:
            parts = [part for condition in facts.conditions for part in conjuncts(condition)]
            given: list[list[Condition]] = [[] for _ in range(len(loops) + 1)]
            for part in parts:
                given[self.depth(part.variables)].append(part)
            if len(given[0]) < len(parts):
                self.facts = [Facts(*given[0])]
            for loop, stated in zip(loops, given[1:], strict=True):
                known = self.facts[-1]
                try:
                    known = loop.facts(known).assume(*stated)
                except ContradictionError:
                    self.reached = min(self.reached, len(self.facts) - 1)
                self.facts.append(known)

    def depth(self, variables: Iterable[str]) -> int:
        return max([self._depths.get(name, 0) for name in variables], default=0)

    def depth_of(self, formula: Expr | Condition) -> int:
        return self.depth(formula.variables) if self.loops else 0

    def span(self, e: Expr) -> Span:
        interval = self.facts[self.depth_of(e)]._current().prover.ranges.interval(e)
        return clamped(interval.low, interval.high)

    def dividing_by(self, divisor: Expr, depth: int) -> Facts:
        """The facts where a division runs, which needs its divisor to be positive."""
        known = self.facts[depth]
        if not divisor.atoms:
            return known
        if (depth, divisor) not in self._dividing:
            if not known.implies(divisor >= 1):
                with contextlib.suppress(ContradictionError):
                    known = known.assume(divisor >= 1)
            self._dividing[depth, divisor] = known
        return self._dividing[depth, divisor]

    def simplified(self, formula: Formula, depth: int = 0) -> Formula:
        simple = self.facts[max(depth, self.depth_of(formula))].simplify(formula)
        # The caller may have no other variables in scope.
        return simple if simple.variables <= formula.variables else NO_FACTS.simplify(formula)

    def guarded(self, formula: Formula, needed_at: int, is_joined: bool) -> Formula:
        """The formula with `max(d, 1)` for each divisor that may be 0 where its division runs.

        A division runs more often than it is needed when it is hoisted out of a loop that may be
        empty, and when it `is_joined` to another part of a condition, which may decide that.
        """
        if not needed_at and not is_joined:
            return formula

        def guard(atom: Atom, parts: list[Expr]) -> Expr:
            if atom.kind in (FLOOR, MOD) and parts[1].atoms:
                depth = max(map(self.depth_of, parts))
                may_be_spare = is_joined or depth < needed_at
                if may_be_spare and not self.facts[depth].implies(parts[1] >= 1):
                    (x, d), safe = parts, greatest(parts[1], ONE)
                    # The `d` of `x ceildiv d` stands in the numerator too.
                    parts = [x + (safe - d) * divide(x, d)[0].const, safe]
            return rebuild(atom, parts)

        change = NonAffineRewriter(guard).apply
        return change(formula) if isinstance(formula, Expr) else map_exprs(formula, change)
