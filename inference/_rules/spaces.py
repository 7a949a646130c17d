"""The one answer to "for all indices": a nest of loops, and what can be said of all its points.

A *space* is the set of values that some loop variables take, where a guard holds. A box of indices
is the space whose loops run from 0 by 1. Rules, the pass and the reports all ask a space their
questions, so each gets the same fallbacks.

Take `for i = 0 to n step t` and the claim `i + t <= m`. isl cannot remove `i`, since the step is a
symbol. But the claim is linear in `i`, so it holds throughout if it holds at the first and the last
iteration, and `for_all` gives that condition.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import affine  # whose calls on loop nests load on first use
from affine import (
    TRUE,
    Box,
    Condition,
    Expr,
    Facts,
    Loop,
    all_of,
    eq,
    for_all,
    maximum,
    minimum,
    symbolic_bounds,
)
from affine.view import And, Compare, linear_parts, view
from inference._types.formulas import ONE, narrowed
from inference._types.types import Shape, names_in

_MAX_CORNER_RANK = 3


def within(loops: Iterable[Loop]) -> Condition:
    """Whether the variables are those of an iteration. Each step is positive."""
    return all_of(
        [(p.lower <= p.var) & (p.var < p.upper) & eq((p.var - p.lower) % p.step, 0) for p in loops]
    )


def names_of_loops(loops: Iterable[Loop]) -> frozenset[str]:
    return names_in(e for loop in loops for e in (loop.var, loop.lower, loop.upper, loop.step))


def stepping(loop: Loop, facts: Facts | None = None) -> Loop:
    """A loop that is reached has a positive step. This spells that out, unless the facts say so."""
    if loop.step.constant is not None or (facts is not None and facts.implies(loop.step >= 1)):
        return loop
    return Loop(loop.var, loop.lower, loop.upper, loop.step.maximum(1))


def _last(loop: Loop) -> Expr:
    return loop.lower + (loop.upper - loop.lower - 1) // loop.step * loop.step


def _is_convex(c: Condition, var: Expr) -> bool:
    """Whether the values of `var` that meet `c` have no gaps."""
    node = view(c)
    if isinstance(node, Compare):
        return node.relation != "!=" and linear_parts(node.left - node.right, [var]) is not None
    moving = [part for part in node.parts if str(var) in part.variables]
    return (isinstance(node, And) or len(moving) <= 1) and all(_is_convex(p, var) for p in moving)


@dataclass(frozen=True)
class Space:
    """`loops` are outermost first, and `facts` are about the variables outside them."""

    loops: Sequence[Loop]
    guard: Condition = TRUE
    facts: Facts = field(default_factory=Facts)

    @classmethod
    def of_box(cls, box: Box) -> Space:
        pairs = zip(box.map.dims, box.shape, strict=True)
        return cls([Loop(dim, 0, size) for dim, size in pairs], facts=box.facts)

    @property
    def variables(self) -> Shape:
        return tuple(loop.var for loop in self.loops)

    @functools.cached_property
    def inside(self) -> Facts | None:
        """The facts at a point of the space; None if it has no point."""
        return narrowed(self.facts, within(self.loops), self.guard)

    def for_all(self, claim: Condition) -> Condition | None:
        """Exactly when the claim holds at every point, if that can be said without the loops."""
        guarded = ~self.guard | claim
        # One linear comparison is the usual claim, and is not worth loading isl for.
        is_usual = isinstance(view(guarded), Compare) and all(x.step == 1 for x in self.loops)
        if is_usual and (ends := self.at_the_ends(guarded)) is not None:
            return ends
        projected = for_all(self.variables, ~within(self.loops) | guarded)
        return self.at_the_ends(guarded) if projected is None else projected

    def at_the_ends(self, claim: Condition, excuses_empty: bool = True) -> Condition | None:
        """The claim at the first and the last step of each loop, if that implies it in between."""
        for loop in reversed(self.loops):
            if str(loop.var) in claim.variables:
                if not _is_convex(claim, loop.var):
                    return None
                claim = all_of([claim.substitute({loop.var: e}) for e in (loop.lower, _last(loop))])
            if excuses_empty:
                claim = (loop.upper <= loop.lower) | claim
        return claim

    def linear_span(self, e: Expr) -> tuple[Expr, Expr] | None:
        """The least and the greatest value, if `e` is linear and the loops form a box."""
        parts = linear_parts(e, self.variables)
        ends = names_in(end for loop in self.loops for end in (loop.lower, loop.upper))
        if parts is None or ends & names_in(self.variables):
            return None
        low = high = parts[1]
        for slope, loop in zip(parts[0], self.loops, strict=True):
            start, length = slope * loop.lower, _last(loop) - loop.lower
            low += start + minimum(slope, 0) * length
            high += start + maximum(slope, 0) * length
        return low, high

    def span(self, e: Expr) -> tuple[Expr, Expr]:
        """Bounds on `e` that are free of the loops. They say nothing if the space is empty."""
        return self.linear_span(e) or symbolic_bounds(e, self.loops, facts=self.facts)

    def reaches(self, e: Expr, bound: Expr) -> bool:
        """Whether `e` is proved to equal `bound` at some corner of a box."""
        used = [loop for loop in self.loops if str(loop.var) in e.variables]
        if self.inside is None or len(used) > _MAX_CORNER_RANK:
            return False
        corners = itertools.product(*((loop.lower, _last(loop)) for loop in used))
        names = [loop.var for loop in used]
        values = (e.substitute(dict(zip(names, corner, strict=True))) for corner in corners)
        return any(self.inside.implies(eq(value, bound)) for value in values)

    def count(self, weight: Expr = ONE) -> Expr:
        """The sum of `weight` over all points."""
        # Under a guard, a step may be positive only where that holds.
        nest = self.loops if self.guard == TRUE else [stepping(x, self.facts) for x in self.loops]
        return affine.count_iterations(nest, facts=self.facts, where=self.guard, weight=weight)
