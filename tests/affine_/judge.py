"""z3 as a judge of formulas. It reads them through `affine.view`, and computes on its own."""

import itertools
import math
from functools import reduce

import z3

from affine import as_condition, eq
from affine.view import (
    And,
    Compare,
    Const,
    FloorDiv,
    Max,
    Min,
    Mod,
    Or,
    Product,
    Sum,
    Var,
    Xor,
    view,
    walk,
)

_STEPS = 300_000  # z3's own count, so that a verdict does not depend on the machine's speed
_SIZES = (1, 2, 3, 4)
_RELATIONS = {"<": "__lt__", "<=": "__le__", "==": "__eq__", "!=": "__ne__"}


def _term(node, known):
    match node:
        case Const(value):
            return z3.IntVal(value)
        case Var(name):
            return z3.Int(name)
        case Sum(terms, constant):
            return z3.Sum([known[term] * weight for term, weight in terms]) + constant
        case Product(factors):
            return z3.Product([known[factor] for factor in factors])
        case FloorDiv(x, d):
            return known[x] / known[d]
        case Mod(x, d):
            return known[x] % known[d]
        case Min(arms):
            return reduce(lambda a, b: z3.If(a < b, a, b), [known[arm] for arm in arms])
        case Max(arms):
            return reduce(lambda a, b: z3.If(a > b, a, b), [known[arm] for arm in arms])
        case Xor(operands, bits):
            odd = [[known[x] / 2**k % 2 == 1 for x in operands] for k in range(bits)]
            return z3.Sum([z3.If(reduce(z3.Xor, odd[k]), 2**k, 0) for k in range(bits)])
        case Compare(left, relation, right):
            return getattr(known[left], _RELATIONS[relation])(known[right])
        case And(parts) | Or(parts):
            return (z3.And if isinstance(node, And) else z3.Or)([known[part] for part in parts])


def _check(constraint):
    for method in (6, 2):  # z3's two solvers for arithmetic fail on different remainders
        solver = z3.SimpleSolver()
        solver.set("rlimit", _STEPS, "arith.solver", method)
        if (answer := solver.check(constraint)) != z3.unknown:
            break
    return answer


def _period(formulas):
    nodes = map(view, formulas)
    return math.lcm(*(n.divisor.constant or 1 for n in nodes if isinstance(n, Mod)))


def judged(claim, facts=()):
    """Whether the claim holds where the facts do and all divisors are positive; None if z3 fails.

    z3 seldom decides a division by a variable, so it is then asked for a few values of those.
    Where it fails on remainders by constants, it is asked for each residue of one variable.
    """
    claim, facts = as_condition(claim), [as_condition(fact) for fact in facts]
    known, divisors = {}, set()
    for part in itertools.chain.from_iterable(map(walk, [claim, *facts])):
        known[part] = _term(node := view(part), known)
        if isinstance(node, FloorDiv | Mod):
            divisors.add(node.divisor)
    positive = [known[d] >= 1 for d in sorted(divisors, key=str)]
    against = z3.And(z3.Not(known[claim]), *positive, *(known[fact] for fact in facts))
    names = sorted({name for d in divisors for name in d.variables})
    answers = [_check(against)]
    if answers == [z3.unknown]:
        cases = itertools.product(map(z3.IntVal, _SIZES), repeat=len(names))
        fixed = [z3.substitute(against, *zip(map(z3.Int, names), c, strict=True)) for c in cases]
        answers = list(map(_check, fixed))
    if answers == [z3.unknown] and claim.variables:
        first, period = z3.Int(min(claim.variables)), _period(known)
        cases = [z3.substitute(against, (first, first * period + k)) for k in range(period)]
        answers = [_check(z3.simplify(case)) for case in cases]
    return False if z3.sat in answers else None if z3.unknown in answers else True


def are_equal(a, b, facts=()):
    return judged(eq(a, b), facts)
