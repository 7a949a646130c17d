"""Adds items to a trace, and keeps tensors in arrays.

A tensor is a value, but copying it at each change would hide that a loop fills it piece by piece.
So a `Tensor` is a window on an array *as of* a mark, and a change is written to the same array.
The old tensor stays what it was, because its reads see no write after its mark. That works for the
newest tensor of an array only, and in the iteration that made it. Any other is first copied.

    %t = tensor.extract_slice %a[%i]      a window on the array of %a, as of the same mark
    %u = linalg.fill outs(%t)             writes through the window, and sets a new mark
    %b = tensor.insert_slice %u into %a   nothing is left to do: %b is the array as of that mark
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

from affine import TRUE, Condition, Expr, LimitError, Loop, as_expr, fresh_name, symbol
from inference._dataflow.trace import (
    Apply,
    Array,
    Choice,
    Item,
    Mark,
    Nest,
    Number,
    Operator,
    Read,
    Source,
    Subscript,
    Term,
    Trace,
    Undefined,
    Write,
)
from inference._ir.operations import Op
from inference._types.formulas import ZERO
from inference._types.types import Shape

MAX_ITEMS = 100_000
SELECT = Operator("select", lambda flag, then, otherwise: then if flag else otherwise, "select")
_Item = TypeVar("_Item", bound=Item)


class Window(NamedTuple):
    """A slice. `kept` has the dim of the whole along which each of its own dims runs."""

    offsets: Shape
    sizes: Shape
    steps: Shape
    kept: tuple[int, ...]

    @property
    def shape(self) -> Shape:
        return tuple(self.sizes[dim] for dim in self.kept)

    def locate(self, index: Shape) -> Shape:
        moved = dict(zip(self.kept, index, strict=True))
        parts = enumerate(zip(self.offsets, self.steps, strict=True))
        return tuple(offset + moved.get(dim, ZERO) * step for dim, (offset, step) in parts)


@dataclass(frozen=True, eq=False)
class Tensor:
    """`cut` is the tensor of which it is a window, as that was before any change to the window."""

    array: Array
    shape: Shape
    mark: Mark
    cut: tuple[Tensor, Window] | None = None

    def locate(self, index: Shape) -> Shape:
        if self.cut is None:
            return (*self.array.leading, *index)
        return self.cut[0].locate(self.cut[1].locate(index))


def constant_of(term: Term) -> Any:
    """The value of a term that has just one; otherwise None."""
    if isinstance(term, Number):
        return term.formula.constant
    if isinstance(term, Apply) and not term.arguments and term.operator.evaluate is not None:
        return term.operator.evaluate()
    return None


def may_be_poison(item: Item | Nest) -> bool:
    """Whether it may be poison though its operands are not."""
    return isinstance(item, Undefined) or (isinstance(item, Apply) and item.operator.may_poison)


class Builder:
    """`op` is the operation that new items are put down to, and `nest` is where they go."""

    def __init__(self, op: Op, sizes: Sequence[str]) -> None:
        self.op, self.nest = op, Nest(None, op)
        self.trace, self.sizes = Trace(self.nest), list(sizes)
        self.newest: dict[Array, Mark] = {}  # the arrays that may be changed here, as they are now
        self._count = itertools.count(1)

    def add(self, kind: Callable[..., _Item], *fields: Any, **named: Any) -> _Item:
        if next(self._count) > MAX_ITEMS:
            raise LimitError(f"it has more than {MAX_ITEMS:,} steps, with its calls followed")
        item = kind(self.nest, self.op, *fields, **named)
        self.nest.items.append(item)
        return item

    @contextlib.contextmanager
    def inside(self, nest: Nest) -> Iterator[Nest]:
        outer, self.nest = self.nest, nest
        try:
            yield nest
        finally:
            self.nest = outer

    def opened(
        self,
        loops: Sequence[Loop] = (),
        guard: Condition = TRUE,
        when: tuple[Term, bool] | None = None,
    ) -> Nest:
        """The innermost of some new nests."""
        nest = self.nest
        layers: list[dict[str, Any]] = [{"loop": loop} for loop in loops]
        for layer in [
            *layers,
            *([{"guard": guard, "when": when}] if guard != TRUE or when else []),
        ]:
            inner = Nest(nest, self.op, **layer)
            nest.items.append(inner)
            nest = inner
        return nest

    @contextlib.contextmanager
    def each_index(self, shape: Shape) -> Iterator[Shape]:
        taken, loops = {*self.sizes, *map(str, self.nest.variables)}, list[Loop]()
        index = []
        for dim, size in enumerate(shape):
            if size != 1:
                loops.append(Loop(symbol(fresh_name(f"x{dim}", taken)), 0, size))
                taken.add(str(loops[-1].var))
            index.append(ZERO if size == 1 else loops[-1].var)
        with self.inside(self.opened(loops)):
            yield tuple(index)

    def number_term(self, formula: Expr | Condition) -> Term:
        if isinstance(formula, Expr):
            return self.add(Number, formula)
        return self.add(Choice, formula, self.add(Number, as_expr(-1)), self.add(Number, ZERO))

    def apply(self, operator: Operator, *operands: Term) -> Term:
        if operator.neutral is not None:
            for kept, other in [operands, operands[::-1]][: 1 + operator.commutes]:
                # Compared as text, 0.0 is not -0.0.
                if repr(constant_of(other)) == repr(operator.neutral):
                    return kept
        return self.add(Apply, operator, operands)

    def write(
        self, array: Array, cell: Sequence[Subscript], value: Term, source: Source | None = None
    ) -> Write:
        outside = len(array.home.ancestry) if array.home else 0
        for nest in reversed(self.nest.ancestry[outside:]):
            if nest.when is not None:
                (flag, wanted), old = nest.when, self.add(Read, array, tuple(cell))
                value = self.apply(SELECT, flag, *((value, old) if wanted else (old, value)))
        return self.add(Write, array, tuple(cell), value, source)

    def marked(self, tensor: Tensor) -> Tensor:
        """The same window, as it is now."""
        self.newest[tensor.array] = mark = self.add(Mark)
        return replace(tensor, mark=mark)

    def holding(self, array: Array) -> Tensor:
        self.newest[array] = mark = self.add(Mark)
        return Tensor(array, array.shape, mark)

    @contextlib.contextmanager
    def repeating(self, nest: Nest) -> Iterator[None]:
        """The next iteration needs the tensors from outside as they are, so none may change."""
        outer, self.newest = self.newest, {}
        with self.inside(nest):
            yield
        self.newest = outer

    def new_tensor(self, name: str, element: str, shape: Shape) -> Tensor:
        return self.holding(Array(name, element, shape, home=self.nest))

    def is_newest(self, tensor: Tensor) -> bool:
        return self.newest.get(tensor.array) is tensor.mark

    def element(self, tensor: Tensor, index: Shape, source: Source | None = None) -> Term:
        return self.add(Read, tensor.array, tensor.locate(index), tensor.mark, source)

    def copy(self, tensor: Tensor, target: Tensor) -> None:
        with self.each_index(tensor.shape) as index:
            self.write(target.array, target.locate(index), self.element(tensor, index))

    def changeable(self, tensor: Tensor, may_be_window: bool = True) -> Tensor:
        """The tensor itself if it may be changed in place, and else a copy."""
        if self.is_newest(tensor) and (may_be_window or tensor.cut is None):
            return tensor
        target = self.new_tensor(tensor.array.name, tensor.array.element, tensor.shape)
        self.copy(tensor, target)
        return self.marked(target)
