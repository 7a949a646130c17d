"""Takes a claim apart by its flags: the subterms with two values, of which choices are made."""

from __future__ import annotations

from typing import final

from affine._deciding.budgets import FEW_FLAGS
from affine._deciding.consistency import extension
from affine._deciding.knowledge import NOTHING, Knowledge, flattened, positive_divisors
from affine._deciding.ranges import Interval, Ranges
from affine._values.condition import Condition, exprs_of, zero_valued
from affine._values.condition_walks import map_exprs
from affine._values.expr import FLOOR, MIN, MOD, Atom, Expr, constant, of_atom
from affine._values.polynomial import shift
from affine._values.rewriters import Substitution
from affine._values.traverse import subterms


@final
class Case:
    """A claim that is left to prove, with the facts of its case."""

    def __init__(self, knowledge: Knowledge, claim: Condition) -> None:
        self.knowledge = knowledge
        self.claim = claim


def _has_few_values(atom: Atom, ranges: Ranges, most: int) -> bool:
    interval = ranges.atom_interval(atom)
    low = interval.low
    return low is not None and interval.at_most(low + most - 1) and not interval.at_most(low)


def flag_of(conditions: list[Condition], ranges: Ranges, most: int) -> Atom | None:
    """The flag that is worth splitting on first: one with no other inside it.

    A factor or a divisor counts as one with up to `most` values, since each makes it a constant.
    """
    atoms = subterms([e for c in conditions for e in exprs_of(c)])
    factors = {factor: None for atom in atoms for factor in atom.factors}
    flags = [a for a in atoms if (a.kind >= MIN or a in factors) and _has_few_values(a, ranges, 2)]
    if len(flags) > FEW_FLAGS or any(flag in factors for flag in flags):
        return flags[0]
    if most > 2:
        divisors = [a for atom in atoms if atom.kind in (FLOOR, MOD) for a in atom.args[1].atoms]
        for atom in atoms:
            if (atom in factors or atom in divisors) and _has_few_values(atom, ranges, most):
                return atom
    return None


def without_constants(claim: Condition, ranges: Ranges) -> Condition:
    """The claim with each subterm that has only one value replaced by it."""
    images: dict[Atom, Expr] = {}
    for atom in subterms(exprs_of(claim)):
        value = ranges.atom_interval(atom).only_value()
        if value is not None:
            images[atom] = constant(value)
    return map_exprs(claim, Substitution(images).apply) if images else claim


def split(
    knowledge: Knowledge, claim: Condition, variables: list[Atom], flag: Atom, ends: Interval
) -> list[Case]:
    """A case for each value of the flag within its `ends`, less those that clash with the facts.

    They keep all the facts on `variables`, so that a point of one case is a point of the whole.
    """
    facts = knowledge.connected(variables)
    cases: list[Case] = []
    for value in range(ends.low or 0, (ends.high or 0) + 1):
        change = Substitution({flag: constant(value)})
        stated = [map_exprs(c, change.apply) for c in facts]
        stated.append(zero_valued(shift(of_atom(flag), -value)))
        known = extension(NOTHING, flattened(stated + positive_divisors(stated)), 0)
        if known is not None:
            cases.append(Case(known, map_exprs(claim, change.apply)))
    return cases
