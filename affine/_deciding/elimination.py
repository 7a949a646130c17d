"""Proves `e >= 0` by replacing one atom at a time with a symbolic bound, products included.

With `0 <= i < n` and `0 <= j < t`, the goal `n*t - i*t - j - 1` becomes `n*t - i*t - t` (from
`j <= t - 1`) and then 0 (from `i <= n - 1`, as the cofactor `-t` is negative). Each step subtracts
a non-negative product from the goal, so success is a proof. Failure means nothing.
"""

from __future__ import annotations

from typing import final

from affine._deciding.budgets import ELIMINATION_DEPTH, LONGEST_GOAL, RELATIONS_PER_ATOM
from affine._deciding.ranges import Ranges, bounding
from affine._deciding.samples import Samples
from affine._values.arithmetic import floordiv
from affine._values.expr import FLOOR, MIN, MOD, PRODUCT, ZERO, Atom, Expr, constant, of_atom, same
from affine._values.polynomial import (
    cancel,
    coefficient,
    cofactor,
    content,
    divide,
    exact_quotient,
    factors_of,
    merge,
    mirror,
    scale,
    shift,
    shrink,
    times,
    without,
)


def definition(atom: Atom) -> list[Expr]:
    """Non-negative expressions that hold by what the atom is, given a positive divisor."""
    own = of_atom(atom)
    if atom.kind >= MIN:
        return [scale(merge(arm, own, -1), 1 if atom.kind == MIN else -1) for arm in atom.args]
    if atom.kind not in (FLOOR, MOD):
        return []
    num, den = atom.args[0], atom.args[1]
    remainder = own if atom.kind == MOD else merge(num, times(den, own), -1)
    return [remainder, merge(mirror(remainder), den, 1)]


def remainder_gap(atom: Atom) -> Expr:
    """`x - d * (x // d) - x mod d`, which is zero, left uncombined."""
    num, den = atom.args[0], atom.args[1]
    return merge(merge(num, times(den, floordiv(num, den)), -1), of_atom(atom), -1)


def _loss(atom: Atom, coeff: int) -> int:
    """0 if the term can be removed exactly, and otherwise more, the more that may lose."""
    if atom.kind >= MIN:
        return 0 if (coeff > 0) == (atom.kind == MIN) else 1
    return abs(coeff) - 1


def _outermost(goal: Expr) -> int:
    best = 0
    for at in range(1, len(goal.atoms)):
        a, b = goal.atoms[at], goal.atoms[best]
        if (a.depth - b.depth or _loss(b, goal.coeffs[best]) - _loss(a, goal.coeffs[at])) >= 0:
            best = at
    return best


@final
class Elimination:
    """One attempt. `steps` caps the goals that it may form."""

    def __init__(self, ranges: Ranges, samples: Samples, steps: int) -> None:
        self.knowledge = samples.knowledge
        self.ranges = ranges
        self.samples = samples
        self.steps = steps
        self.settled: dict[Expr, bool] = {}

    def proves(self, goal: Expr, depth: int = 0) -> bool:
        if not goal.atoms:
            return goal.const >= 0
        goal = shrink(goal, content(goal))
        if self.knowledge.residues:
            modulus, residue = self.ranges.congruence(goal)
            goal = shift(goal, modulus - 1 - residue) if modulus else goal
        if self.ranges.interval(goal).at_least(0):
            return True
        if depth > ELIMINATION_DEPTH or self.steps <= 0 or len(goal.atoms) > LONGEST_GOAL:
            return False
        if goal not in self.settled:
            self.settled[goal] = False  # also ends a cycle of substitutions
            if not self.samples.sees_negative(goal):
                self.steps -= 1
                self.settled[goal] = self._search(goal, depth + 1)
        return self.settled[goal]

    def _search(self, goal: Expr, depth: int) -> bool:
        if self.knowledge.is_box and goal.is_affine:
            return self._from_outside(goal, depth)
        for atom in goal.atoms:
            for fact in self.knowledge.sums_with(atom)[:RELATIONS_PER_ATOM]:
                if self.ranges.interval(merge(goal, fact, -1)).at_least(0):
                    return True
        for weaker in self._with_whole_product(goal):
            if self.proves(weaker, depth):
                return True
        for rounded in self._rounded_up(goal) if depth <= 2 else []:
            if self.proves(rounded, depth + 2):
                return True
        for atom in self._candidates(goal):
            weight, rest = cofactor(goal, atom)
            if self.proves(weight, depth):
                sign = 1
            elif self.proves(scale(weight, -1), depth):
                sign = -1
            else:
                sign = 0
            if sign:
                for fact in self._facts_about(atom):
                    if self._proves_by(fact, atom, goal, scale(weight, sign), sign, depth):
                        return True
                    if self.steps <= 0:
                        return False
            elif self._proves_at_ends(atom, weight, rest, depth):
                return True
            # An extremum is one of its arms.
            if atom.kind >= MIN and sign != (-1 if atom.kind == MIN else 1):
                if all(self.proves(merge(rest, times(weight, arm), 1), depth) for arm in atom.args):
                    return True
            if self.steps <= 0:
                break
        return False

    def _from_outside(self, goal: Expr, depth: int) -> bool:
        """With no facts to choose from, the outermost operation goes first. It is in no other
        term, so little is lost, and what was inside it can then cancel."""
        at = _outermost(goal)
        atom, coeff = goal.atoms[at], goal.coeffs[at]
        if atom.kind >= MIN:
            cases = [merge(without(goal, at), arm, coeff) for arm in atom.args]
            if not _loss(atom, coeff):
                return all(self.proves(case, depth) for case in cases)
            return any(self.proves(case, depth) for case in cases)
        weight, sign = constant(abs(coeff)), 1 if coeff > 0 else -1
        for fact in self._facts_about(atom) if atom.cost else []:
            if self._proves_by(fact, atom, goal, weight, sign, depth):
                return True
        return False

    def _proves_at_ends(self, atom: Atom, weight: Expr, rest: Expr, depth: int) -> bool:
        """`rest + weight * atom` is least at one end of the atom's range, whatever the sign."""
        ends = self.ranges.atom_interval(atom)
        low, high = ends.low, ends.high
        if low is None or high is None or not same(cofactor(weight, atom)[0], ZERO):
            return False
        return self.proves(merge(rest, weight, low), depth) and self.proves(
            merge(rest, weight, high), depth
        )

    def _with_whole_product(self, goal: Expr) -> list[Expr]:
        """Goals that suffice: `a <= a * b`, provided `a >= 0` and `b >= 1`. Used on the one
        negative term, where the facts put a limit on a product that it is part of."""
        negative = [at for at in range(len(goal.atoms)) if goal.coeffs[at] < 0]
        if len(negative) != 1 or self.knowledge.is_box:
            return []
        part, coeff = goal.atoms[negative[0]], goal.coeffs[negative[0]]
        found: list[Expr] = []
        for whole in self.knowledge.limited_products(part):
            others = cancel(whole, part)
            if others and self.ranges.atom_interval(part).at_least(0):
                if all(self.ranges.atom_interval(other).at_least(1) for other in others):
                    found.append(merge(without(goal, negative[0]), of_atom(whole), coeff))
        return found[:RELATIONS_PER_ATOM]

    def _rounded_up(self, goal: Expr) -> list[Expr]:
        """Weaker goals that suffice: a multiple of `d` is non-negative once it exceeds `-d`."""
        found: list[Expr] = []
        for divisor in dict.fromkeys([divisor for _, divisor in self.knowledge.multiples]):
            rest = goal
            for multiple, of in self.knowledge.multiples:
                if same(of, divisor):
                    reduced = divide(rest, multiple)[1]
                    rest = reduced if len(reduced.atoms) < len(rest.atoms) else rest
            rest = divide(rest, divisor)[1]
            if not rest.atoms and rest.const >= 0:
                found.append(merge(shift(goal, -rest.const - 1), divisor, 1))
        return found

    def _candidates(self, goal: Expr) -> list[Atom]:
        """The atoms to eliminate, those of negative terms first, and of these the indices: the
        variables that a fact bounds by other terms, which their numeric bounds would lose."""
        found: dict[Atom, None] = {}
        for at in range(len(goal.atoms) - 1, -1, -1):
            if goal.coeffs[at] < 0 and goal.atoms[at].cost == 0 and not self.knowledge.is_box:
                for factor in factors_of(goal.atoms[at]):
                    if any(coefficient(e, factor) < 0 for e in self.knowledge.sums_with(factor)):
                        found[factor] = None
        for negative in (True, False):
            for at in range(len(goal.atoms) - 1, -1, -1):
                if (goal.coeffs[at] < 0) == negative:
                    atom = goal.atoms[at]
                    if atom.kind == PRODUCT and atom in self.knowledge.relations:
                        found[atom] = None
                    for factor in factors_of(atom):
                        found[factor] = None
        return list(found)

    def _facts_about(self, atom: Atom) -> list[Expr]:
        facts = self.knowledge.sums_with(atom)[:RELATIONS_PER_ATOM] + definition(atom)
        if atom.kind == MOD:
            gap = remainder_gap(atom)
            facts += [gap, scale(gap, -1)]
        return facts + [c.expr for c in bounding(atom, self.ranges.atom_interval(atom))]

    def _proves_by(
        self, fact: Expr, atom: Atom, goal: Expr, weight: Expr, sign: int, depth: int
    ) -> bool:
        """Cancel `atom` between `goal` and `fact`, given `weight >= 0`."""
        lever = scale(cofactor(fact, atom)[0], sign)
        if same(lever, ZERO) or not self.ranges.interval(lever).at_least(1):
            return False
        self.steps -= 1
        ratio = exact_quotient(weight, lever)
        if ratio is not None:
            return self.proves(merge(goal, times(ratio, fact), -1), depth)
        # Over the integers, `goal >= 0` is `lever * goal + lever - 1 >= 0`.
        scaled = shift(times(lever, shift(goal, 1)), -1)
        return self.proves(merge(scaled, times(weight, fact), -1), depth)
