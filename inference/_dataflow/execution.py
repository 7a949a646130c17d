"""Runs a trace at given sizes, on made-up data. That confirms a difference between two functions.

A value of None is one that no one can rely on: the result of an operation that is not evaluated
here, or anything computed from one. Such values are never compared.
"""

from __future__ import annotations

import bisect
import functools
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from affine import Expr
from affine.view import Var, view
from inference._dataflow.builder import SELECT
from inference._dataflow.trace import (
    Apply,
    Array,
    Check,
    Choice,
    Item,
    Mark,
    Nest,
    Number,
    Read,
    Term,
    Trace,
    Write,
)
from inference._ir.operations import Op
from inference._types.formulas import numbers_in
from inference._types.text import integer_type
from inference._values.machine_numbers import as_float, as_integer

Cell = tuple[int, ...]
_GRID = float(1 << 20)  # sums of multiples of its inverse are exact, up to a size of as much


class FaultError(Exception):
    """The run is not valid."""

    def __init__(self, op: Op, why: str, is_access: bool = False) -> None:
        self.op, self.why, self.is_access = op, why, is_access


class UnrunnableError(Exception):
    """It cannot be told whether the run is valid, or it takes too many steps."""


@dataclass(frozen=True)
class Data:
    """How the inputs are made up. `small` numbers serve as indices, and have ties.

    With `exact_sums`, all floats are rounded to a grid, on which their sums do not round. With
    `trusts_garbage`, memory that was never written holds numbers like any input.
    """

    seed: int
    small: bool = False
    exact_sums: bool = False
    trusts_garbage: bool = False

    def number(self, name: str, cell: Cell, element: str) -> Any:
        source = random.Random(f"{self.seed} {name} {cell}")
        if (kind := integer_type(element)) is not None:
            return as_integer(source.getrandbits(1 if self.small else kind.bits), kind.bits)
        return as_float(
            (1 + source.random()) * (1 if self.small else source.choice((1, -1))), element
        )


@functools.lru_cache(maxsize=4096)
def _evaluator(e: Expr) -> Callable[[Mapping[str, int]], int]:
    """Most subscripts are a variable plus a constant, which this reads several times as fast."""
    offset = numbers_in(e)[-1]
    if e.constant is not None:
        return lambda _: offset
    if isinstance(node := view(e - offset), Var):
        name = node.name
        return lambda point: point[name] + offset
    return e.evaluate


class Stored(NamedTuple):
    time: int
    value: Any
    op: Op | None  # None for what was there at the start


class Run:
    """Raises `FaultError` or `UnrunnableError`."""

    def __init__(self, trace: Trace, sizes: Mapping[str, int], data: Data, most_steps: int) -> None:
        self.steps, self._most_steps, self._data = 0, most_steps, data
        self._point, self._values = dict(sizes), dict[Item, Any]()
        self._memory: dict[Array, dict[Cell, list[Stored]]] = {}
        self._trace = trace

    def go(self) -> Run:
        self._nest(self._trace.root)
        return self

    def outputs(self) -> dict[str, tuple[Array, dict[Cell, Stored]]]:
        """The last write to each cell of each output."""
        return {
            array.name: (array, {cell: s[-1] for cell, s in cells.items() if s[-1].op is not None})
            for array, cells in self._memory.items()
            if array.is_output
        }

    def initial(self, array: Array, cell: Cell) -> Stored:
        if array.constants is not None:
            value = array.constants(cell)
        elif array.is_given or self._data.trusts_garbage:
            value = self._data.number(array.name, cell, array.element)
        else:
            value = None
        return Stored(-1, self._gridded(value), None)

    def _gridded(self, value: Any) -> Any:
        if not (self._data.exact_sums and isinstance(value, float)):
            return value
        return round(value * _GRID) / _GRID if abs(value) < _GRID else None

    def _nest(self, nest: Nest) -> None:
        point, loop = self._point, nest.loop
        if loop is not None:
            name = str(loop.var)
            for value in range(
                *(_evaluator(e)(point) for e in (loop.lower, loop.upper, loop.step))
            ):
                point[name] = value
                self._items(nest)
        elif nest.when is not None:
            if bool(self._sure(nest.when[0])) == nest.when[1]:
                self._items(nest)
        elif nest.guard.evaluate(point):
            self._items(nest)

    def _sure(self, term: Term) -> Any:
        if (value := self._values.get(term)) is None:
            raise UnrunnableError
        return value

    def _cell(self, access: Read | Write) -> Cell:
        point = self._point
        return tuple(
            [
                self._sure(e) if isinstance(e, Term) else _evaluator(e)(point)
                for e in access.subscripts
            ]
        )

    def _items(self, nest: Nest) -> None:
        values = self._values
        if self.steps > self._most_steps:
            raise UnrunnableError
        self.steps += 1
        for item in nest.items:
            self.steps += 1
            if isinstance(item, Apply):
                values[item] = self._applied(item)
            elif isinstance(item, Read):
                values[item] = self._read(item)
            elif isinstance(item, Write):
                stores = self._memory.setdefault(item.array, {}).setdefault(self._cell(item), [])
                stores.append(Stored(self.steps, values.get(item.value), item.op))
            elif isinstance(item, Nest):
                self._nest(item)
            elif isinstance(item, Number):
                values[item] = _evaluator(item.formula)(self._point)
            elif isinstance(item, Choice):
                taken = item.then if item.condition.evaluate(self._point) else item.otherwise
                values[item] = values.get(taken)
            elif isinstance(item, Mark):
                values[item] = self.steps
            elif isinstance(item, Check):
                self._check(item)

    def _check(self, check: Check) -> None:
        if not (self._sure(check.flag) if check.flag else check.condition.evaluate(self._point)):
            if check.is_limit:
                raise UnrunnableError
            raise FaultError(check.op, check.why, check.is_access)

    def _applied(self, term: Apply) -> Any:
        operands, evaluate = list(map(self._values.get, term.arguments)), term.operator.evaluate
        if term.operator is SELECT and operands[0] is not None:
            return operands[1 if operands[0] else 2]
        if evaluate is None or None in operands:
            return None
        if self._data.exact_sums and term.operator.kind.endswith("addf"):
            return self._gridded(sum(operands))
        return self._gridded(evaluate(*operands))

    def _read(self, read: Read) -> Any:
        cell = self._cell(read)
        stores = self._memory.setdefault(read.array, {}).setdefault(cell, [])
        count = len(stores)
        if read.as_of is not None:
            count = bisect.bisect(stores, self._values[read.as_of], key=lambda each: each.time)
        if not count:
            stores.insert(0, self.initial(read.array, cell))
        return stores[max(count - 1, 0)].value
