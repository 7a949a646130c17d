"""The arrays behind buffers. The pass knows each buffer's place, so views need no work here."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping

from affine import is_injective
from inference._dataflow.builder import Builder
from inference._dataflow.trace import OUTSIDE, Array
from inference._interpreter.solution import Solution
from inference._ir.effects import Effects, Gives
from inference._ir.operations import Op, Value
from inference._memory.places import Allocation, Place, whole
from inference._rules.reshape import delinearized
from inference._types.types import MemRefType, Shape, layout_map
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, place_of_value


class Buffers:
    def __init__(self, builder: Builder, solution: Solution) -> None:
        self._builder, self._facts = builder, solution.top.facts
        self.arrays: dict[Allocation, Array] = {}
        self.world = Array(OUTSIDE, "i64", is_given=True, is_output=True)
        self.on_stack: list[Array] = []
        self._freed: set[Array] = set()

    @contextlib.contextmanager
    def stack_frame(self) -> Iterator[None]:
        depth = len(self.on_stack)
        yield
        self._freed.update(self.on_stack[depth:])

    def allocation(self, known: Known) -> tuple[Place, Allocation]:
        place = place_of_value(known)
        if place is None or place.frame.anchor is None or place.frame.anchor.type is None:
            raise NoFormulaError("which memory it uses is not known")
        return place, place.frame.anchor

    def add(self, allocation: Allocation, name: str, is_given: bool) -> Array:
        found, place = allocation.type, whole(allocation)
        assert found is not None
        home = None if is_given else self._builder.nest
        array = Array(name, found.element, found.shape, is_given, is_given, home, place)
        if not place.frame.keeps_apart:
            assert isinstance(found, MemRefType)
            if not is_injective(layout_map(found), found.shape, facts=self._facts):
                raise NoFormulaError(f"the elements of {allocation.name} may overlap")
        self.arrays[allocation], self._builder.trace.buffers[array] = array, allocation
        return array

    def array(self, known: Known) -> Array:
        allocation = self.allocation(known)[1]
        if allocation not in self.arrays:
            name = allocation.name if allocation.argument is None else f"arg{allocation.argument}"
            self.add(allocation, name, is_given=True)
        if self.arrays[allocation] in self._freed:
            raise NoFormulaError(f"{allocation.name} may have been freed")
        return self.arrays[allocation]

    def cell(self, known: Known, index: Shape, writes: bool) -> tuple[Array, Shape]:
        (place, allocation), array = self.allocation(known), self.array(known)
        if array.constants is None:
            self._builder.trace.touched[place, writes] = None
        elif writes:
            raise NoFormulaError(f"it writes to {allocation.name}, which is a constant")
        cell = place.locate(index)
        if array.place is not None and place.frame != array.place.frame:
            found, address = allocation.type, place.frame.address(cell)
            if address is None or not (isinstance(found, MemRefType) and found.is_identity):
                raise NoFormulaError(f"its place within {allocation.name} has no formula")
            cell = tuple(delinearized(address, found.shape)) if found.shape else ()
        return array, (*array.leading, *cell)

    def follow(self, op: Op, effects: Effects, known: Mapping[Value, Known]) -> bool:
        """Traces an operation that only allocates, frees or takes views. False for any other."""
        if effects.reads is not None or effects.writes is not None or op.regions:
            return False
        if effects.frees is not None and not op.results:
            for value in effects.freed_by(op):
                array = self.array(known.get(value))
                if self.allocation(known.get(value))[0] != array.place:
                    raise NoFormulaError(f"it frees a view of {array.name}")
                if array.home is not self._builder.nest or array in self.on_stack:
                    raise NoFormulaError(f"it frees {array.name}, which its block did not allocate")
                self._freed.add(array)
            return True
        if effects.gives is Gives.NEW and effects.frees is None:
            allocation = self.allocation(known.get(op.results[0]))[1]
            self.add(allocation, allocation.name, is_given=False)
            return True
        return effects.gives.is_view and op.operands[0].type.is_buffer
