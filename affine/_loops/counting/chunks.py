"""Takes a loop out of a nest before it is summed, where the sum would hide a plain answer.

Worker `b` of `g` takes the **chunk** from `b * n // g` up to `(b + 1) * n // g`. Each chunk starts
where the one before it ends, so together they are one loop from 0 to `g * n // g`, which is `n`.
"""

from __future__ import annotations

from affine._loops.loops import Loop
from affine._loops.nest import Nest, assuming
from affine._values.condition import Condition
from affine._values.expr import MIN, Expr, lone_atom
from affine._values.extrema import arms_of, extremum
from affine._values.traverse import subterms, symbolic_divisors


def with_chunks_joined(nest: Nest, guard: Condition, weight: Expr) -> list[Loop] | None:
    """The loops, with one in place of a loop over chunks and the loop within a chunk."""
    loops = list(nest.loops)
    for at in range(len(loops) - 1):
        others = [e for loop in loops[at + 2 :] for e in (loop.lower, loop.upper, loop.step)]
        if str(loops[at].var) not in guard.variables.union(
            *(e.variables for e in (weight, *others))
        ):
            joined = _joined(nest, at)
            if joined is not None:
                return [*loops[:at], joined, *loops[at + 2 :]]
    return None


def _joined(nest: Nest, at: int) -> Loop | None:
    outer, inner = nest.loops[at], nest.loops[at + 1]
    name, start = str(outer.var), inner.lower
    if outer.step != 1 or inner.step != 1 or name not in start.variables:
        return None
    if any(divisor.variables & nest.names for divisor in symbolic_divisors([start, inner.upper])):
        return None
    following = start.substitute({name: outer.var + 1})
    arms = arms_of(inner.upper, MIN)
    limits = [arm for arm in arms if name not in arm.variables]
    if [arm for arm in arms if name in arm.variables] != [following]:
        return None
    outside = assuming(nest.facts, Nest(nest.loops[:at], nest.facts).domain())
    if outside is None:
        return None
    # With no chunk at all, the joined loop must be empty too.
    end = outer.upper if outside.implies(outer.lower <= outer.upper) else None
    end = outer.upper.maximum(outer.lower) if end is None else end
    if not outside.implies((outer.var < outer.lower) | (outer.var >= end) | (start <= following)):
        return None
    first, last = (start.substitute({name: edge}) for edge in (outer.lower, end))
    return Loop(inner.var, first, outside.simplify(extremum(MIN, [last, *limits])))


def innermost_length(nest: Nest, guard: Condition, weight: Expr) -> Expr | None:
    """The trip count of the innermost loop, if it is a multiple of a tile's size plus a halo.

    As a weight, each of its terms is summed apart, and the sizes of tiles sum back to the whole.
    """
    if len(nest.loops) < 2:
        return None
    loop = nest.loops[-1]
    length = loop.upper - loop.lower
    if loop.step != 1 or str(loop.var) in guard.variables | weight.variables:
        return None
    if lone_atom(length) is not None or not any(atom.kind == MIN for atom in length.atoms):
        return None
    if sum(atom.cost > 0 for atom in subterms([length])) > 1 or symbolic_divisors([length]):
        return None
    inside = assuming(nest.facts, Nest(nest.loops[:-1], nest.facts).domain())
    return length if inside is not None and inside.implies(length >= 0) else None
