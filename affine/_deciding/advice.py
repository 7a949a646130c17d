"""What a user can add to the facts, where a claim is left open."""

from __future__ import annotations

from affine._deciding.grounds import Grounds
from affine._deciding.ranges import EVERYTHING
from affine._values.condition import Condition, exprs_of
from affine._values.expr import FLOOR, MOD, Atom, of_atom
from affine._values.order import sort_atoms
from affine._values.traverse import subterms, variables_in


def _troubles(conditions: list[Condition]) -> dict[Atom, int]:
    """For each variable, the number of products and symbolic divisors that it is in."""
    counts: dict[Atom, int] = {}
    for atom in subterms([e for c in conditions for e in exprs_of(c)]):
        parts = [of_atom(factor) for factor in atom.factors]
        if atom.kind in (FLOOR, MOD):
            parts.append(atom.args[1])
        for v in variables_in(parts):
            counts[v] = counts.get(v, 0) + 1
    return counts


def advice(grounds: Grounds, claim: Condition) -> str:
    """A box can be enumerated, and a product with a constant is linear."""
    counts = _troubles(grounds.against(claim))
    if not counts:
        return "asking about one case or one part at a time may help"
    variables = list(counts)
    sort_atoms(variables)
    variables.sort(key=lambda v: -counts[v])
    for v in variables:
        known = grounds.knowledge.bounds.get(v, EVERYTHING)
        if known.low is None or known.high is None:
            side = "a lower" if known.low is None else "an upper"
            return f"{side} bound on `{v.name}`, or its value, may help"
    return f"a narrower range of `{variables[0].name}`, or its value, may help"
