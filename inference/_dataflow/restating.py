"""Restates a trace so that isl can read it: with no product of a loop's variable and a size.

Each step keeps the meaning of every valid run.

- A loop whose step is not 1 counts its iterations instead.
- A loop over tiles of `t` iterations goes, and the loop within a tile runs over all of them. That
  changes the order, so it leaves a `Tiling`, which the dataflow must confirm.
- One loop to `n * m` becomes two, if `m` is a stride or a divisor somewhere.

`cells.py` does the same for subscripts.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from affine import Condition, Expr, Facts, Loop, eq, fresh_name, minimum, symbol
from affine.view import FloorDiv, Mod, Product, Sum, linear_parts, view, walk
from inference._dataflow.trace import (
    Apply,
    Check,
    Choice,
    Item,
    Nest,
    Number,
    Read,
    Term,
    Trace,
    Write,
    formulas_in,
)
from inference._types.formulas import ONE, ZERO, narrowed, symbolic_divisors

_Formula = TypeVar("_Formula", Expr, Condition)


def is_linear(formula: Expr | Condition, sizes: Collection[str]) -> bool:
    """Whether each product and each division by a size is of the sizes alone."""
    if isinstance(formula, Expr) and formula.is_affine:
        return True
    for part in walk(formula):
        node = view(part)
        is_division = isinstance(node, FloorDiv | Mod) and node.divisor.constant is None
        if (is_division or isinstance(node, Product)) and not part.variables <= set(sizes):
            return False
    return True


def strides_in(accesses: Iterable[Read | Write]) -> list[Expr]:
    """The sizes by which subscripts multiply or divide a loop's variable, simplest first."""
    found: list[Expr] = []
    for access in accesses:
        moving = set(map(str, access.nest.variables))
        for e in (e for e in formulas_in(access) if not e.is_affine):
            parts = linear_parts(e, access.nest.variables)
            sizes = [*symbolic_divisors([e]), *(parts[0] if parts else ())]
            found += [each for each in sizes if each.variables and not each.variables & moving]
    bare = [n.terms[0][0] for n in map(view, found) if isinstance(n, Sum) and not n.constant]
    return sorted(dict.fromkeys([*bare, *found]), key=lambda e: len(str(e)))


@dataclass(eq=False)
class Tiling:
    """A loop over tiles that was taken out. `points` are the loops that now cover all tiles."""

    nest: Nest
    counter: Expr
    extent: Expr
    width: Expr
    points: list[Nest] = field(default_factory=list)


@dataclass(frozen=True)
class _Context:
    """What holds within a nest, and what its old variables have become."""

    facts: Callable[[], Facts]
    meant: Mapping[Expr, Expr]
    tilings: tuple[Tiling, ...] = ()  # those that still wait for their loop

    def assuming(self, condition: Condition) -> _Context:
        def facts() -> Facts:
            return narrowed(self.facts(), condition) or self.facts()

        return replace(self, facts=functools.cache(facts))


class Restated:
    """A trace with its loops restated. `made` has the new item for each old one.

    `facts_at` gives the facts at an access. Checks are left out, but are taken to hold.
    """

    def __init__(
        self, trace: Trace, facts: Facts, sizes: Collection[str], strides: Sequence[Expr]
    ) -> None:
        self._sizes, self._strides = sizes, strides
        self.root = Nest(None, trace.root.op, position=trace.root.position)
        self.made: dict[Any, Any] = {None: None}
        self.facts_at: dict[Read | Write, Callable[[], Facts]] = {}
        self.tilings: list[Tiling] = []
        self._fill(trace.root, self.root, _Context(lambda: facts, {}))

    def _plain(self, formula: _Formula, context: _Context) -> _Formula:
        new = formula.substitute(context.meant) if context.meant else formula
        return new if is_linear(new, self._sizes) else context.facts().simplify(new)

    def _fill(self, old: Nest, new: Nest, context: _Context) -> None:
        for item in old.items:
            if isinstance(item, Nest):
                self._fill(item, *self._nest(item, new, context))
            elif not isinstance(item, Check):
                self.made[item] = self._item(item, new, context)
                new.items.append(self.made[item])
            elif item.flag is None and not (item.is_access or new.is_by_data):
                context = context.assuming(item.condition.substitute(context.meant))

    def _item(self, item: Item, nest: Nest, context: _Context) -> Item:
        made, new = self.made, replace(item, nest=nest)
        if isinstance(new, Number):
            new.formula = new.formula.substitute(context.meant)
        elif isinstance(new, Apply):
            new.arguments = tuple(made[each] for each in new.arguments)
        elif isinstance(new, Choice):
            new.condition = self._plain(new.condition, context)
            new.then, new.otherwise = made[new.then], made[new.otherwise]
        elif isinstance(new, Read | Write):
            self.facts_at[new] = context.facts
            new.subscripts = tuple(
                made[e] if isinstance(e, Term) else self._plain(e, context) for e in new.subscripts
            )
            if isinstance(new, Read):
                new.as_of = made[new.as_of]
            else:
                new.value = made[new.value]
        return new

    def _nest(self, old: Nest, parent: Nest, context: _Context) -> tuple[Nest, _Context]:
        def opened(around: Nest, **fields: Any) -> Nest:
            around.items.append(Nest(around, old.op, position=old.position, **fields))
            self.made[old] = around.items[-1]
            return self.made[old]  # type: ignore[no-any-return]

        if old.loop is None:
            guard = self._plain(old.guard, context)
            when = old.when and (self.made[old.when[0]], old.when[1])
            return opened(parent, guard=guard, when=when), context.assuming(guard)
        var, loop = old.loop.var, old.loop
        lower, upper, step = (self._plain(e, context) for e in (loop.lower, loop.upper, loop.step))
        value, names = var, {*self._sizes, *map(str, parent.variables)}
        names |= {str(each.counter) for each in context.tilings}
        var = symbol(fresh_name(str(var), names))
        loops, tiling = [Loop(var, lower, upper, step)], None
        if step.constant not in (None, 1):
            value, count = lower + var * step, (upper - lower).ceildiv(step)
            nest = opened(parent, loop=Loop(var, 0, count), span=(var >= 0) & (value < upper))
            inside = replace(context, meant={**context.meant, loop.var: value})
            return nest, inside.assuming(nest.own_condition)
        if step.constant is None:
            count = context.facts().simplify((upper - lower).ceildiv(step))
            loops, value = [Loop(var, 0, count)], lower + var * step
            tiling = (upper - lower, step)
        elif (tile := self._tile_of(loops[0], context)) is not None:
            nest = opened(parent, loop=Loop(var, 0, tile.extent))
            tile.points.append(nest)
            value = lower + var - tile.counter * tile.width
            start = tile.counter * tile.width
            inside = context.assuming((var >= start) & (var < start + tile.width))
            waiting = tuple(each for each in context.tilings if each is not tile)
            inside = replace(inside, meant={**context.meant, loop.var: value}, tilings=waiting)
            return nest, inside.assuming(nest.own_condition)
        elif step == 1 and (parts := self._split(var, upper - lower, context, names)):
            loops, value = parts[0], lower + parts[1]
        else:
            value, tiling = var, _as_tiles(upper) if (lower, step) == (ZERO, ONE) else None
        meant = {old: new for old, new in {**context.meant, loop.var: value}.items() if old != new}
        context = replace(context, meant=meant)
        if tiling is not None and _has_tiles(old, tiling[1]):
            self.tilings.append(Tiling(opened(parent), var, *tiling))
            context = replace(context, tilings=(*context.tilings, self.tilings[-1]))
            return self.tilings[-1].nest, context.assuming(
                (var >= 0) & (var * tiling[1] < tiling[0]) & (tiling[1] >= 1)
            )
        for each in loops:
            parent = opened(parent, loop=each)
            context = context.assuming(parent.own_condition)
        return parent, context

    def _tile_of(self, loop: Loop, context: _Context) -> Tiling | None:
        """The tiling of which the loop runs over one tile."""
        for tiling in context.tilings if loop.step == 1 else ():
            length = minimum(tiling.width, tiling.extent - tiling.counter * tiling.width)
            if context.facts().implies(eq(loop.upper - loop.lower, length)):
                return tiling
        return None

    def _split(
        self, var: Expr, count: Expr, context: _Context, names: Collection[str]
    ) -> tuple[list[Loop], Expr] | None:
        """Loops that together count to a product, and the count that they stand for."""
        loops, value, weight, strides = list[Loop](), ZERO, ONE, list(self._strides)
        while strides and not count.is_affine:
            stride = strides.pop(0)
            rest = count // stride
            if rest.constant is not None or rest * stride != count:
                continue
            if context.facts().implies((stride >= 0) | (rest >= 0)):
                taken = {*names, str(var), *(str(each.var) for each in loops)}
                loops.insert(0, Loop(symbol(fresh_name(f"{var}_low", taken)), 0, stride))
                value, weight, count = value + loops[0].var * weight, weight * stride, rest
                strides = [s // stride if s // stride * stride == s else s for s in strides]
        return ([Loop(var, 0, count), *loops], value + var * weight) if loops else None

    def accesses(self) -> Iterator[Read | Write]:
        return (item for item in self.root.descendants() if isinstance(item, Read | Write))


def _as_tiles(count: Expr) -> tuple[Expr, Expr] | None:
    """`n` and `t`, if the count is `n ceildiv t` for a size `t`."""
    for part in walk(count):
        if isinstance(node := view(part), FloorDiv) and node.divisor.constant is None:
            for extent in (node.numerator + 1, node.numerator - node.divisor + 1, -node.numerator):
                if extent.ceildiv(node.divisor) == count:
                    return extent, node.divisor
    return None


def _has_tiles(nest: Nest, width: Expr) -> bool:
    """Whether the length of some loop within depends on the width."""
    inner = [each.loop for each in nest.descendants() if isinstance(each, Nest) and each.loop]
    return any(width.variables <= (loop.upper - loop.lower).variables for loop in inner)
