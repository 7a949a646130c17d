"""Proofs by rewriting and by elimination, which need no solver."""

from __future__ import annotations

from affine._deciding.divisibility import (
    WithoutKnownMultiples,
    is_always_multiple,
    with_exact_factors,
)
from affine._deciding.elimination import Elimination
from affine._deciding.ranges import Ranges
from affine._deciding.samples import Samples
from affine._errors import AffineError
from affine._values.condition import (
    ALL,
    ANY,
    NONNEGATIVE,
    TRUE,
    ZERO_VALUED,
    Condition,
    all_of,
    compare_conditions,
    is_true,
    negate,
    with_expr,
)
from affine._values.condition_walks import map_exprs
from affine._values.expr import MOD, Expr, cost_of, divides, same_atoms
from affine._values.polynomial import merge, mirror, scale, shift
from affine._values.rewriters import WithoutRemainders


def unproved(claim: Condition, ranges: Ranges, samples: Samples, steps: int) -> Condition:
    """What is left to prove: `TRUE`, the claim, or some of its conjuncts."""
    if claim.kind != ALL:
        return TRUE if _holds(claim, ranges, samples, steps) else claim
    left = [part for part in claim.parts if not _holds(part, ranges, samples, steps)]
    return claim if len(left) == len(claim.parts) else all_of(left)


def _holds(claim: Condition, ranges: Ranges, samples: Samples, steps: int) -> bool:
    if claim.kind == ALL:
        return all(_holds(part, ranges, samples, steps) for part in claim.parts)
    if claim.kind == ANY:
        return has_opposites(claim) or any(
            _holds(part, ranges, samples, steps) for part in claim.parts
        )
    knowledge, e = samples.knowledge, claim.expr
    try:
        if knowledge.multiples and cost_of(e):
            reduce = WithoutKnownMultiples(knowledge, ranges)
            if ranges.truth(map_exprs(claim, reduce.apply)):
                return True
            if not e.is_affine and ranges.truth(with_expr(claim, with_exact_factors(e, knowledge))):
                return True
        if claim.kind == ZERO_VALUED and cost_of(e):
            if is_true(map_exprs(claim, WithoutRemainders({}).apply)) or _by_residues(e):
                return True
        elimination = Elimination(ranges, samples, steps)
        if claim.kind == NONNEGATIVE:
            return elimination.proves(e)
        if claim.kind == ZERO_VALUED:
            return elimination.proves(e) and elimination.proves(scale(e, -1))
        return elimination.proves(shift(e, -1)) or elimination.proves(mirror(e))
    except AffineError:  # a limit, or a divisor that the facts make 0
        return False


def has_opposites(claim: Condition) -> bool:
    """Whether two neighbouring alternatives leave out no value of the terms that they share."""
    for at in range(1, len(claim.parts)):
        a, b = claim.parts[at - 1], claim.parts[at]
        if (
            a.kind < ALL
            and b.kind < ALL
            and not divides(a.expr)
            and same_atoms(a.expr.atoms, b.expr.atoms)
        ):
            if a.kind == NONNEGATIVE and b.kind == NONNEGATIVE:
                both = merge(a.expr, b.expr, 1)
                if not both.atoms and both.const >= -1:
                    return True
            elif compare_conditions(negate(a), b) == 0:
                return True
    return False


def _by_residues(zero: Expr) -> bool:
    """Whether `zero` is `x mod d - r` for a polynomial `x` that always leaves `r`."""
    if zero.is_affine or len(zero.atoms) > 1 or zero.atoms[0].kind != MOD:
        return False
    atom = zero.atoms[0]
    if not 0 <= -zero.const < atom.divisor:
        return False
    return is_always_multiple(shift(atom.args[0], zero.const), atom.divisor)
