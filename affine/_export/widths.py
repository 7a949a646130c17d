"""Whether code overflows: its instructions are run over formulas, and each value is bounded."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any

from affine._deciding.choices import select
from affine._errors import AffineError, ContradictionError, LimitError
from affine._export.code import Code, Formulas, are_joined, as_formulas, lowered, scopes_of
from affine._export.forms.nodes import UNBOUNDED
from affine._export.forms.scopes import Scopes
from affine._export.languages import C
from affine._facts import FactsLike, Verdict
from affine._loops.loops import Loop
from affine._values.bitwise import MAX_XOR_BITS
from affine._values.condition import FALSE, TRUE, Condition, all_of, eq, ne, remembering
from affine._values.expr import Expr, as_expr, as_int
from affine._values.limits import MAX_LITERAL_BITS
from affine._values.machine import truncdiv, truncmod, xor
from affine._values.operators import ceildiv, maximum, minimum, symbol
from affine._values.traverse import symbolic_divisors

_LONGEST_CHECKED_SUM = 1000

_MEANINGS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
    "div": operator.floordiv,
    "floordiv": operator.floordiv,
    "ceildiv": ceildiv,
    "truncdiv": truncdiv,
    "truncmod": truncmod,
    "rem": operator.mod,
    "mod": operator.mod,
    "min": minimum,
    "max": maximum,
    "select": select,
    "lt": operator.lt,
    "le": operator.le,
    "eq": eq,
    "ne": ne,
    "and": operator.and_,
    "or": operator.or_,
    "true": lambda: TRUE,
    "false": lambda: FALSE,
}
# The value of any other instruction fits if its operands do.
_MAY_OVERFLOW = frozenset({"const", "var", "add", "sub", "mul", "neg"})


def _claims(code: Code, scopes: Scopes, limit: int) -> list[list[Condition]]:
    """For each depth, that the values made there lie in `[-limit - 1, limit]`."""
    claims: list[list[Condition]] = [[] for _ in range(len(code.bounds) + 1)]

    def hold(value: Expr, depth: int) -> None:
        # Every partial sum is a value, so the work grows with the square of the length.
        if len(value.atoms) > _LONGEST_CHECKED_SUM:
            raise LimitError(f"fits_in takes sums of at most {_LONGEST_CHECKED_SUM:,} terms")
        claims[depth] += [value >= -limit - 1, value <= limit]

    language = C(code, inline=True)
    values: list[Any] = []
    for step in code.instructions:
        operands = [values[at] for at in step.operands]
        if isinstance(step.value, int):
            value = as_expr(step.value)
            hold(-value if step.value < 0 else value, 0)  # C negates the literal
        elif step.kind == "xor":
            reach = max([scopes.span(e)[1] for e in operands])
            reach = limit if reach == UNBOUNDED else min(limit, reach)
            value = xor(operands[0], operands[1], min(reach.bit_length(), MAX_XOR_BITS))
        else:
            value = _MEANINGS[step.kind](*operands) if step.value is None else symbol(step.value)
        values.append(value)
        if step.kind in _MAY_OVERFLOW:
            hold(value, step.depth)
        if step.kind == "mod" and language.remainder(step) is C.BIASED:
            claims[step.depth].append((operands[0] < 0) | (value + operands[1] <= limit))
    for depth, (loop, (_, _, stride)) in enumerate(zip(scopes.loops, code.bounds, strict=True), 1):
        hold(loop.var + values[stride], depth)
    return claims


def _unguarded_divisors(formulas: list[Expr | Condition], scopes: Scopes) -> list[list[Expr]]:
    """For each depth, those that the caller must keep positive. Beside a condition there are none:
    that code runs also where the condition fails."""
    needed = [[loop.lower, loop.upper, loop.step] for loop in scopes.loops]
    alone = [] if are_joined(formulas) else formulas
    needed.append([f if isinstance(f, Expr) else f.expr for f in alone])
    return list(map(symbolic_divisors, needed))


def fits_in(
    e: Formulas, bits: int, *, facts: FactsLike = None, loops: Iterable[Loop] = ()
) -> Verdict:
    """Whether every value that the emitted code holds fits a signed integer of `bits` bits.

    Give it the formula or formulas `e`, the `facts` and the `loops` that you give to `to_c`,
    `to_statements` or `to_code`. Both arms of a choice count, and so do the loops' counters.

    >>> fits_in("i * 4096 + j", 32, facts="0 <= i < 4096 and 0 <= j < 4096")
    true
    """
    bits = as_int(bits)
    if not 1 <= bits <= MAX_LITERAL_BITS:
        raise AffineError(f"a width must be from 1 to {MAX_LITERAL_BITS} bits, not {bits}")
    formulas, scopes = as_formulas(e), scopes_of(facts, loops)
    by_depth = _claims(lowered(formulas, scopes), scopes, 2 ** (bits - 1) - 1)
    # A counterexample covers the variables that the simplifier removed.
    given = [symbol(name) for f in formulas for name in sorted(f.variables)]
    divisors = _unguarded_divisors(formulas, scopes)
    verdicts = [Verdict(True)]
    for depth, claims in enumerate(by_depth[: scopes.reached + 1]):
        try:
            known = scopes.facts[depth].assume(*(d >= 1 for d in divisors[depth]))
        except ContradictionError:
            break
        written = given if depth == len(scopes.loops) else []
        verdicts.append(known.prove(remembering(all_of(claims), written)))
        if verdicts[-1].holds is False:
            return verdicts[-1]
    return min(verdicts, key=bool)
