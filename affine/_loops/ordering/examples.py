"""Decides whether a condition on two iterations can hold, by affine questions wherever they do.

The prover is slow on symbolic strides and tiles, but most questions about those have a short proof
or a small example.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from affine._bounds.spans import names_known
from affine._errors import AffineError
from affine._facts import Facts, Verdict, decides
from affine._values.condition import Condition, all_of, any_of, eq, exprs_of
from affine._values.condition_walks import is_affine
from affine._values.expr import FLOOR, MOD, PRODUCT, Expr, of_atom
from affine._values.interning import variable
from affine._values.traverse import atom_names, fresh_name, subterms

_SMALL = 5
_MOST_GUESSES = 16
_FEW_QUOTIENTS = 12


def refuted(wanted: Condition, facts: Facts, variables: Sequence[Expr], is_brief: bool) -> Verdict:
    """The verdict on the claim that `wanted` never holds.

    A brief search only wants the proof, and spends little on products.
    """
    if is_affine(wanted):
        if is_brief and (holds := decides(facts, ~wanted)) is not None:
            return Verdict(holds or None)
        return facts.prove(~wanted) if is_brief else _affine_verdict(wanted, facts)
    if is_brief:
        return Verdict(facts.implies(~wanted) or None)
    relaxed = _with_ordered_quotients(wanted, facts)
    if relaxed is not None and facts.prove(~relaxed):
        return Verdict(True)
    for values in _small_strides(wanted, facts, variables):
        try:
            fixed = all_of([wanted.substitute(values), *itertools.starmap(eq, values.items())])
        except AffineError:  # a divisor is not positive there
            continue
        if is_affine(fixed) and (verdict := _affine_verdict(fixed, facts)).holds is False:
            return verdict
    return facts.prove(~wanted)


def _affine_verdict(wanted: Condition, facts: Facts) -> Verdict:
    """With an example that a person can follow by hand, if there is such."""
    verdict = facts.prove(~wanted)
    point = verdict.counterexample or {}
    large = [variable(name) for name in wanted.variables if abs(point.get(name, 0)) > _SMALL]
    if large:
        near = [c for var in large for c in (var >= -_SMALL, var <= _SMALL)]
        if (smaller := facts.prove(~all_of([wanted, *near]))).holds is False:
            return smaller
    return verdict


def _with_ordered_quotients(wanted: Condition, facts: Facts) -> Condition | None:
    """A weaker condition that is affine, if only quotients by sizes keep `wanted` from being so.

    Each becomes a variable, of which this much is known: `x <= y` gives `x // t <= y // t`.
    """
    atoms = [a for a in subterms(exprs_of(wanted)) if a.kind == FLOOR and not a.divisor]
    if not atoms:
        return None
    taken = names_known(facts, *exprs_of(wanted))
    names = {of_atom(a): variable(fresh_name(f"q{k}", taken)) for k, a in enumerate(atoms)}
    ordered = [
        any_of([a.args[0] > b.args[0], of_atom(a) <= of_atom(b)])
        for a, b in itertools.permutations(atoms, 2)
        if a.args[1] == b.args[1]
        if len(atoms) <= _FEW_QUOTIENTS or not (a.args[0] - b.args[0]).atoms
    ]
    relaxed = all_of([wanted, *ordered]).substitute(names)
    return relaxed if is_affine(relaxed) else None


def _small_strides(
    wanted: Condition, facts: Facts, variables: Sequence[Expr]
) -> Iterator[dict[Expr, int]]:
    """A few small values for the sizes that stand in products and divisors."""
    names: set[str] = set()
    for atom in subterms(exprs_of(wanted)):
        if atom.kind == PRODUCT:
            names |= atom_names(atom)
        elif atom.kind in (FLOOR, MOD):
            names |= atom.args[1].variables
    sizes = [variable(name) for name in sorted(names - set(map(str, variables)))]
    options = []
    for size in sizes:
        low = facts.bounds(size)[0]
        first = max(low or 1, 1)
        options.append([first + 1, first, first + 2, first + 3 if (low or 0) > 0 else 0])
    alike = [(k,) * len(sizes) for k in range(4)]
    mixed = itertools.islice(itertools.product(range(4), repeat=len(sizes)), _MOST_GUESSES)
    for picks in dict.fromkeys([*alike, *mixed]) if sizes else ():
        yield {size: each[k] for size, each, k in zip(sizes, options, picks, strict=True)}
