"""Whether two programs of a launch write one element.

Each variable of the second access gets a twin. There is no race if equal offsets imply that each
program id equals its twin. Offsets are compared by their digits in the tensor's strides, which
turns most products back into plain subscripts.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping

from affine import (
    AffineError,
    Expr,
    all_of,
    eq,
    fresh_name,
    symbol,
)
from inference._frontends.triton.launches import Tensor
from inference._interpreter.events import MemoryAccess, Mode
from inference._interpreter.solution import Solution
from inference._ir.operations import Value
from inference._queries.verdicts import Finding
from inference._rules.addresses import Layout
from inference._types.formulas import ZERO, narrowed
from inference._types.types import Shape, names_in

_MAX_PAIRS = 2000


class Races:
    """`tensors` has the tensor and the layout of each buffer of the launch."""

    def __init__(self, solution: Solution, tensors: Mapping[Value, tuple[Tensor, Layout]]) -> None:
        self._solution, self._tensors = solution, tensors
        live = [each for each in solution.accesses if not each.point.is_dead]
        self._writes = [each for each in live if each.writes and not each.op.name.endswith("load")]
        self._between = functools.cache(self._compare)

    def verdict_on(self, access: MemoryAccess) -> Finding:
        """Each pair of accesses is compared once."""
        found, own = Finding(True), [at for at, each in enumerate(self._writes) if each is access]
        for at in range(len(self._writes)) if own else ():
            if self._between.cache_info().currsize > _MAX_PAIRS:
                return Finding(
                    None, f"there are more than {_MAX_PAIRS:,} pairs of stores to compare"
                )
            finding = self._between(*sorted((own[0], at)))
            if finding.holds is False:
                return finding
            found = finding if found.holds else found
        return found

    def _digits(self, access: MemoryAccess, layout: Layout, start: Expr) -> Shape:
        offset = start + (access.subscripts or ())[0]
        return layout.digits(offset, access.point.about(offset.variables).simplify)

    def _compare(self, first: int, second: int) -> Finding:
        a, b = self._writes[first], self._writes[second]
        for each in (a, b):
            if each.operand is None:
                return Finding(
                    None, f"what {each.op.name} on line {each.op.line} writes is not known"
                )
        assert a.operand is not None and b.operand is not None
        (one, layout), (other, _) = self._tensors[a.operand], self._tensors[b.operand]
        if one.storage != other.storage or a.mode is b.mode is Mode.ATOMIC:
            return Finding(True)
        lines = (
            f"line {a.op.line}" if a.op.line == b.op.line else f"lines {a.op.line} and {b.op.line}"
        )
        claim = f"no two programs may write one element of {one.name}, on {lines}"
        if one.element_bytes != other.element_bytes:
            return Finding(None, f"{claim}, but they write elements of unlike widths")
        try:
            here = self._digits(a, layout, ZERO)
            finding = self._meeting(a, here, b, self._digits(b, layout, other.offset - one.offset))
        except AffineError as error:
            finding = Finding(None, str(error))
        return finding if finding.holds else finding._replace(why=f"{claim}, but {finding.why}")

    def _meeting(self, a: MemoryAccess, here: Shape, b: MemoryAccess, there: Shape) -> Finding:
        sizes = self._solution.signature.variables
        ids = [loop.var for loop in a.point.scope.ancestry()[-2].loops]
        own, theirs = (each.point.about(self._solution.opaque) for each in (a, b))
        local = names_in(there) | all_of(theirs.conditions).variables
        taken = {*sizes, *local, *names_in(here), *all_of(own.conditions).variables}
        twin = {n: symbol(fresh_name(f"other_{n}", taken)) for n in sorted(local - sizes.keys())}
        both = narrowed(own, *(each.substitute(twin) for each in theirs.conditions))
        if both is None:
            return Finding(True)
        meets = [eq(x, y.substitute(twin)) for x, y in zip(here, there, strict=True)]
        facts = narrowed(both, *meets)
        for id_ in ids if facts is not None else ():
            assert facts is not None
            same = eq(id_, id_.substitute(twin))
            verdict = facts.prove(same)
            if verdict.holds is None:
                return Finding(None, verdict.reason)
            if (point := verdict.counterexample) is not None:
                guards = all_of(s.guard for each in (a, b) for s in each.point.scope.ancestry())
                deciding = names_in([*here, *there]) | guards.variables
                if a.point.scope.opaque_in(deciding):
                    return Finding(None, "where they write depends on a value without a formula")
                rival = ", ".join(f"{x} = {x.substitute(twin).evaluate(point)}" for x in ids)
                return Finding(
                    False, f"the program with {rival} writes it too", tuple(point.items())
                )
            facts = facts.assume(same)
        return Finding(True)
