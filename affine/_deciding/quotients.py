"""A change of variables that makes divisibility plain algebra.

Given `n mod t == 0`, the points that meet the facts correspond one to one to those of the same
facts with `t * n` in place of `n`, where `n` now stands for the quotient. There `(n * m) // t`
cancels like any common factor. An equation such as `n == k * t` removes `n` altogether.
"""

from __future__ import annotations

from typing import final

from affine._deciding.budgets import QUOTIENT_STEPS
from affine._deciding.digest import stated_multiples
from affine._deciding.knowledge import Knowledge, flattened, positive_divisors
from affine._errors import AffineError
from affine._values.arithmetic import add, floordiv, multiply
from affine._values.condition import (
    ALL,
    NONNEGATIVE,
    ZERO_VALUED,
    Condition,
    junction,
    nonnegative,
    nonzero,
    zero_valued,
)
from affine._values.expr import VARIABLE, ZERO, Atom, Expr, cost_of, mask_of, of_atom
from affine._values.polynomial import scale, without
from affine._values.rewriters import Substitution, replace
from affine._values.traverse import Point, mentions


@final
class _Step:
    """The old `variable` is `product` of the new ones, and the new is `quotient` of the old."""

    def __init__(self, variable: Atom, product: Expr, quotient: Expr) -> None:
        self.variable = variable
        self.product = product
        self.quotient = quotient

    def change(self) -> Substitution:
        return Substitution({self.variable: self.product})


def _restated(c: Condition, change: Substitution) -> Condition:
    # Built afresh, as the sides that `c` was written with speak of the old variables.
    if c.kind >= ALL:
        return junction(c.kind, [_restated(part, change) for part in c.parts])
    e = change.apply(c.expr) if mask_of(c.expr) & change.mask else c.expr
    if c.kind == NONNEGATIVE:
        return nonnegative(e)
    return zero_valued(e) if c.kind == ZERO_VALUED else nonzero(e)


def _step_for(multiple: Expr, divisor: Expr) -> _Step | None:
    """`d` divides `v + s` exactly when `v == d*q - s` for some `q`, if neither mentions `v`.

    Only 0 is a multiple of 0, so that case solves an equation for `v`.
    """
    for at, atom in enumerate(multiple.atoms):
        if atom.kind != VARIABLE or abs(multiple.coeffs[at]) != 1:
            continue
        rest = without(multiple, at)
        if not any(mentions(other, atom) for other in rest.atoms + divisor.atoms):
            product = scale(add(multiply(divisor, of_atom(atom)), rest, -1), multiple.coeffs[at])
            return _Step(atom, product, ZERO if divisor is ZERO else floordiv(multiple, divisor))
    return None


def _next_step(conditions: list[Condition]) -> _Step | None:
    zeros = [c.expr for c in conditions if c.kind == ZERO_VALUED]
    for zero in zeros:
        step = None if zero.is_affine or cost_of(zero) else _step_for(zero, ZERO)
        if step is not None:
            return step
    for zero in zeros:
        for multiple, divisor in stated_multiples(zero):
            step = _step_for(multiple, divisor)
            if step is not None:
                return step
    return None


@final
class Quotients:
    """The facts, and a point that meets them, in the new variables."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.steps: list[_Step] = []
        self.original = knowledge
        self.conditions = [c for each in knowledge.with_equalities for c in each.conditions()]
        self.witness: dict[Atom, int] = {}
        for each in knowledge.with_equalities:
            self.witness.update(each.witness or {})
        self.mask = 0  # of the variables that changed
        try:
            while len(self.steps) < QUOTIENT_STEPS:
                step = _next_step(self.conditions)
                if step is None:
                    break
                self._take(step)
        except AffineError:
            pass  # a step past a limit is merely not taken

    def _take(self, step: _Step) -> None:
        change = step.change()
        conditions = flattened([_restated(c, change) for c in self.conditions])
        if step.variable in self.witness:
            self.witness[step.variable] = Point(self.witness).value(step.quotient)
        self.conditions = conditions
        self.steps.append(step)
        self.mask |= step.variable.mask

    def knowledge(self) -> Knowledge:
        """Raises `AffineError` if the facts now turn out to clash."""
        others = self.original.without(self.original.with_equalities)
        found = others.extended(flattened(self.conditions + positive_divisors(self.conditions)))
        if found is None:
            raise AffineError("the facts cannot all hold")
        for component in found.unwitnessed:
            if all(v in self.witness for v in component.variables):
                component.witness = {v: self.witness[v] for v in component.variables}
        found.unwitnessed = [each for each in found.unwitnessed if each.witness is None]
        return found

    def may_change(self, e: Expr) -> bool:
        return mask_of(e) & self.mask != 0

    def restate(self, c: Condition) -> Condition:
        for step in self.steps:
            c = _restated(c, step.change())
        return c

    def to_new(self, e: Expr) -> Expr:
        for step in self.steps:
            e = replace(e, step.variable, step.product)
        return e

    def to_old(self, e: Expr) -> Expr:
        for step in self.steps[::-1]:
            e = replace(e, step.variable, step.quotient)
        return e
