"""What is true of every run on a real machine. A rewrite assumes no more against overflow.

No tensor has 2^48 elements, and no run takes 2^48 steps. So `i * t + j` cannot wrap in the body of
`for i = 0 to n, for j = 0 to t`, whatever `n` and `t` are: it counts the iterations so far.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from affine import Condition, Loop, symbol
from inference._interpreter.scope import Scope
from inference._interpreter.signature import Signature
from inference._ir.operations import INDEX_BITS
from inference._types.formulas import ONE, ZERO, in_signed_range
from inference._types.types import names_in, product
from inference._values.known import Shaped

_LIMIT = 1 << 48


def _steps_so_far(scope: Scope) -> Iterator[Condition]:
    """One limit for each run of loops, from the innermost out, that do the same in each
    iteration."""
    done, each, inner = ZERO, ONE, list[Loop]()
    for around in scope.ancestry():
        for loop in () if around.is_blind else reversed(around.loops):
            ends = names_in(e for x in inner for e in (x.lower, x.upper, x.step))
            if str(loop.var) in ends or around.varies(ends):
                done, each, inner = ZERO, ONE, []
            yield loop.var - loop.lower < loop.step * _LIMIT
            if loop.step.constant is None:
                done, each, inner = ZERO, ONE, []
                continue
            done += (loop.var - loop.lower) // loop.step * each
            each *= (loop.upper - loop.lower).ceildiv(loop.step)
            if inner:
                yield done < _LIMIT
            inner.append(loop)
        if around.is_blind or not around.loops:  # earlier iterations may have skipped it
            done, each, inner = ZERO, ONE, []


def machine_limits(
    scope: Scope, signature: Signature, about: Iterable[str]
) -> tuple[list[Condition], set[str]]:
    """The limits that bear on some variables, and all the variables that they mention."""
    names, limits = set(about), []
    for loop in (loop for around in scope.ancestry() for loop in reversed(around.loops)):
        if str(loop.var) in names:
            names |= names_in([loop.lower, loop.upper, loop.step])
            limits.append(in_signed_range(loop.upper, INDEX_BITS))
    counters = names.intersection(scope.loop_names())
    for limit in _steps_so_far(scope) if counters else ():
        if limit.variables & counters:
            limits.append(limit)
    for known in signature.known:
        if isinstance(known, Shaped) and len(names_in(known.type.shape) & names) > 1:
            limits.append(product(known.type.shape) < _LIMIT)
    for e in map(symbol, sorted(names)):
        origin = scope.opaque.get(str(e))
        is_size = e in signature.sizes or (origin is not None and origin.is_size)
        limits.append(e < _LIMIT if is_size else in_signed_range(e, INDEX_BITS))
    return limits, names
