"""Simplifies expressions under facts: atoms from the inside out, then the sums that hold them."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import mypyc_attr

from affine._deciding.prover import Prover
from affine._deciding.ranges import EVERYTHING
from affine._simplifying.rules import division as division_rules
from affine._simplifying.rules import extrema as extremum_rules
from affine._simplifying.rules import sums as sum_rules
from affine._simplifying.rules import xors as xor_rules
from affine._simplifying.rules.equalities import spellings_by_equalities
from affine._values.condition import zero_valued
from affine._values.expr import (
    FLOOR,
    MIN,
    PRODUCT,
    VARIABLE,
    XOR,
    Atom,
    Expr,
    constant,
    cost_of,
    has_exact_interval,
    lone_atom,
    of_atom,
    same,
    size_of,
)
from affine._values.extrema import extremum
from affine._values.polynomial import factors_of, shift
from affine._values.rewriters import Rewriter, rebuild

_MAX_NESTING: Final = 64
_LARGEST_RESPELLED: Final = 400


def smaller(a: Expr, b: Expr) -> bool:
    """The order in which results improve. It is well-founded, so simplifying ends."""
    return (cost_of(a) - cost_of(b) or size_of(a) - size_of(b) or _weight(a) - _weight(b)) < 0


def _weight(e: Expr) -> int:
    weight = 0
    for atom in e.atoms:
        weight += atom.weight
    return weight


def _excess(a: Atom, b: Atom) -> int:
    return a.cost - b.cost or a.size - b.size or a.weight - b.weight


def _largest_factor(e: Expr) -> Atom | None:
    best: Atom | None = None
    for atom in e.atoms:
        for factor in factors_of(atom):
            if best is None or _excess(factor, best) > 0:
                best = factor
    return best


def _descends(e: Expr, atom: Atom | None, strictly: bool) -> bool:
    """Whether no factor in `e` exceeds `atom`. Recursing only then keeps the recursion finite."""
    largest = _largest_factor(e)
    return largest is None or (atom is not None and _excess(largest, atom) < (0 if strictly else 1))


@final
@mypyc_attr(acyclic=True)
class Simplifier(Rewriter):
    """One pass. `images` may be shared between queries, as an image depends only on the facts.

    A pass that is not `compacting` keeps sums as mixed-radix digits, which the range rules need.
    A compacting one then trades that shape for fewer operations: `(x // 4) * 8 + x mod 4` becomes
    `x * 2 - x mod 4`.
    """

    def __init__(self, prover: Prover, images: dict[Atom, Expr], compacting: bool) -> None:
        super().__init__(images)
        self.prover = prover
        self.compacting = compacting
        self.is_box = prover.knowledge.is_box
        self.nesting = 0

    def improve(self, e: Expr) -> Expr:
        """Something smaller than `e`, or `e` itself."""
        best = self.apply(e)
        if not self.compacting:
            if not self.is_box:
                for spelling in spellings_by_equalities(e, self.prover.knowledge):
                    candidate = self.apply(spelling)
                    if smaller(candidate, best):
                        best = candidate
            if len(best.atoms) > 1 and (not self.is_box or sum_rules.may_respell(best, True)):
                best = self._if_constant(best)
        return best if best is not e and smaller(best, e) else e

    def sum(self, e: Expr) -> Expr:
        e = self._termwise(e)
        while sum_rules.may_respell(e, self.is_box) and size_of(e) <= _LARGEST_RESPELLED:
            best = e
            for spelling in sum_rules.respellings(e, self.prover):
                if _descends(spelling, _largest_factor(e), False):
                    spelling = self._termwise(spelling)
                if cost_of(spelling) < cost_of(best) or size_of(spelling) < size_of(best):
                    if smaller(spelling, best) and (self.compacting or self._as_tight(spelling, e)):
                        best = spelling
            if best is e:
                break
            e = best
        return e

    def _as_tight(self, new: Expr, old: Expr) -> bool:
        after, before = self.prover.ranges.interval(new), self.prover.ranges.interval(old)
        return (before.low is None or after.at_least(before.low)) and (
            before.high is None or after.at_most(before.high)
        )

    def _is_fixed(self, variable: Atom) -> bool:
        return self.prover.ranges.given.get(variable, EVERYTHING).only_value() is not None

    def _has_fixed(self, monomial: Atom) -> bool:
        return self._is_fixed(monomial) or any(self._is_fixed(f) for f in monomial.factors)

    def _termwise(self, e: Expr) -> Expr:
        for atom in e.atoms:
            if atom.kind == VARIABLE:
                if self._is_fixed(atom):
                    return Rewriter.sum(self, e)
            elif lone_atom(self.image(atom)) is not atom:
                return Rewriter.sum(self, e)
        return e

    def rewrite(self, atom: Atom) -> Expr:
        if self.is_box and atom.cost == 0 and not self._has_fixed(atom):
            return of_atom(atom)
        value = self.prover.ranges.atom_interval(atom).only_value()
        if value is not None:
            return constant(value)
        if atom.kind == VARIABLE or self.nesting > _MAX_NESTING:
            return of_atom(atom)
        if atom.cost == 0 and not self._has_fixed(atom):
            return of_atom(atom)
        self.nesting += 1
        image = self._operation(atom)
        self.nesting -= 1
        return image

    def _operation(self, atom: Atom) -> Expr:
        parts = self.parts(atom)
        if atom.kind == PRODUCT:
            return rebuild(atom, parts)
        if not all(same(parts[i], atom.args[i]) for i in range(len(parts))):
            rebuilt = rebuild(atom, parts)
            if _descends(rebuilt, atom, True):
                return self.sum(rebuilt)
        if atom.kind >= MIN:
            arms = extremum_rules.drop_losing_arms(atom.kind, list(atom.args), self.prover)
            kept = of_atom(atom) if len(arms) == len(atom.args) else extremum(atom.kind, arms)
            cheaper = extremum_rules.cheaper_spelling(
                atom.kind, arms, cost_of(kept), self.compacting
            )
            return self._if_constant(kept) if cheaper is None else cheaper
        if atom.kind == XOR:
            plainer = xor_rules.add_separate_bits(atom, self.prover)
            if plainer is None:
                plainer = xor_rules.drop_high_bits(atom, self.prover)
            return self._if_constant(of_atom(atom)) if plainer is None else self.sum(plainer)
        num, den = atom.args[0], atom.args[1]
        if self.compacting:
            result = division_rules.quotient_of_digit(num, den) if atom.kind == FLOOR else None
            return result if result is not None and cost_of(result) < atom.cost else of_atom(atom)
        for rule in division_rules.rules_for(atom, self.is_box):
            result = rule(atom.kind, num, den, self.prover)
            if result is not None and _descends(result, atom, True):
                result = self.sum(result)
                if cost_of(result) <= atom.cost:
                    return result
        return self._if_constant(of_atom(atom))

    def _if_constant(self, e: Expr) -> Expr:
        """The value of `e` if it has but one, guessed from samples and then proved."""
        if self.compacting or (self.is_box and cost_of(e) <= 1 and e.is_affine):
            return e
        if self.is_box and has_exact_interval(e):
            value = self.prover.ranges.interval(e).only_value()
            return e if value is None else constant(value)
        guess = self.prover.samples().only_value(e)
        if guess is not None and self.prover.proves(zero_valued(shift(e, -guess))):
            return constant(guess)
        return e
