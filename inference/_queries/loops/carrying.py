"""What the iterations of a loop hand on to one another, by the loop's dataflow.

Accesses alone show that two iterations meet in a cell. The dataflow shows why:

- A *reduction* only adds to the cell, by one associative operation, and looks at no partial result.
- *Scratch* is written in each iteration before it is read there, so no value flows.
- A *recurrence* is any other value that flows from one iteration to a later one.

The trace also keeps a carried tensor in one array, so its slices can be compared like a buffer's.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from affine import AffineError, Expr, all_of
from affine.relations import Relation, Universe
from inference._dataflow.cells import settle_cells
from inference._dataflow.control import trace_function, trace_operation
from inference._dataflow.execution import Data, FaultError, Run, UnrunnableError
from inference._dataflow.flow import Flow
from inference._dataflow.restating import Restated, strides_in
from inference._dataflow.steps import OpStep, steps_of
from inference._dataflow.trace import Apply, Array, Nest, Operator, Read, Term, Trace, Write
from inference._dataflow.tracer import Meaning
from inference._interpreter.events import LoopRun, MemoryAccess, Mode
from inference._interpreter.solution import Solution
from inference._ir.operations import Op, Value
from inference._memory.places import Allocation, whole
from inference._reports.loop_records import Carried
from inference._types.types import TensorType

_BUDGET = 500_000  # of isl's operations, for one loop
_MOST_STEPS, _SEEDS = 20_000, 8


class Sharing(NamedTuple):
    """How the iterations share one buffer, which is its `allocation`, or one carried `value`."""

    record: Carried
    allocation: Allocation | None
    value: Value | None


def _inside(nest: Nest) -> list[Read | Write]:
    """The accesses of its iterations. A tensor from before the loop is no part of those."""
    found = [item for item in nest.descendants() if isinstance(item, Read | Write)]
    return [
        each
        for each in found
        if not (isinstance(each, Read) and each.as_of and nest not in each.as_of.nest.ancestry)
    ]


def _holder(value: Value, array: Array) -> Allocation:
    return Allocation(value.name, born=0, type=TensorType(array.shape, array.element))


def _partial_results(write: Write, uses: Mapping[Term, int]) -> tuple[Operator, list[Read]] | None:
    """The operator by which a write joins values, and the reads of its own array among those."""
    if not (isinstance(write.value, Apply) and write.value.operator.associates):
        return None
    operator, reads, stack = write.value.operator, [], [(write.value, False)]
    for term, is_shared in stack:
        is_shared |= uses[term] > 1
        for each in term.arguments:
            if isinstance(each, Apply) and each.operator == operator:
                stack += [] if (each, True) in stack else [(each, is_shared)]
            elif isinstance(each, Read) and each.array is write.array:
                if is_shared or uses[each] > 1:
                    return None
                reads.append(each)
    return operator, reads


class _Judge:
    """The dataflow of one loop variable, which is the last of `nest`."""

    def __init__(self, flow: Flow, nest: Nest, checked: Iterable[Term]) -> None:
        self.flow, self.depth = flow, len(nest.loops)
        items = list(nest.descendants())
        self.uses = Counter(
            each for item in items if isinstance(item, Term) for each in item.operands
        )
        self.uses.update(checked)
        self.uses.update(item.value for item in items if isinstance(item, Write))
        self.uses.update(item.when[0] for item in items if isinstance(item, Nest) and item.when)

    def _across(self, first: Read | Write, second: Read | Write, pairs: Relation) -> bool:
        """Whether some of the pairs are in different iterations of this loop."""
        outer, own = (self.flow.together(first, second, d) for d in (self.depth - 1, self.depth))
        return not pairs & outer <= own

    def _reduction(self, accesses: Sequence[Read | Write]) -> Operator | None:
        operators, left = set(), {each for each in accesses if isinstance(each, Read)}
        for write in (each for each in accesses if isinstance(each, Write)):
            operator, reads = _partial_results(write, self.uses) or (None, [])
            if (
                len(reads) != 1
                or reads[0] not in accesses
                or reads[0].subscripts != write.subscripts
            ):
                return None
            # No other write may come between the read and the write that it leads to.
            span = reads[0].position, write.position
            if len(reads[0].nest.loops) != len(write.nest.loops) or any(
                span[0] < each.position < span[1] for each in accesses if isinstance(each, Write)
            ):
                return None
            operators.add(operator)
            left.discard(reads[0])
        return operators.pop() if len(operators) == 1 and self._are_unused(left) else None

    def _are_unused(self, reads: set[Read]) -> bool:
        return not any(self.uses[each] for each in reads)

    def kind_of(self, name: str, accesses: Sequence[Read | Write]) -> Carried | None:
        """None if the iterations do not meet in the array."""
        flow, writes = self.flow, [each for each in accesses if isinstance(each, Write)]
        if not any(
            self._across(a, b, flow.cell(a).then(flow.cell(b).inverse()))
            for a in writes
            for b in accesses
        ):
            return None
        if (operator := self._reduction(accesses)) is not None:
            return Carried(name, "reduction", operator.kind)
        reads = [each for each in accesses if isinstance(each, Read) and self.uses[each]]
        seen = [(read, *pair) for read in reads for pair in flow.seen(read).writes]
        if any(write in writes and self._across(read, write, pairs) for read, write, pairs in seen):
            return Carried(name, "recurrence")
        is_own = all(
            write in writes and pairs <= flow.together(read, write, self.depth)
            for read, write, pairs in seen
        )
        is_scratch = reads and is_own and not any(flow.seen(read).cells for read in reads)
        return Carried(name, "scratch" if is_scratch else "overwritten")


class Carrying:
    """The solution must have recorded its steps. What cannot be traced just gets no answer."""

    def __init__(self, solution: Solution, meaning_of: Callable[[Op], Meaning | None]) -> None:
        self._solution, self._meaning_of = solution, meaning_of
        self._traces: dict[Op | None, Trace | None] = {}

    @functools.cached_property
    def _steps(self) -> dict[Op, OpStep]:
        found = [steps_of(self._solution)]
        for step in found:
            found += [each for block in step.blocks for each in block.steps if not each.callee]
        return {step.op: step for step in found}

    def _trace(self, op: Op | None) -> Trace | None:
        """That of one loop, or of the whole function."""
        if op not in self._traces:
            self._traces[op] = self._traced(op)
        return self._traces[op]

    def _traced(self, op: Op | None) -> Trace | None:
        with suppress(AffineError):
            if op is None:
                return trace_function(self._solution, self._meaning_of)
            if op in self._steps:
                return trace_operation(self._solution, self._meaning_of, self._steps[op])
        return None

    def runs_validly(self, sizes: Mapping[str, int]) -> bool:
        """Whether the function was seen to run to its end at these sizes, on some data."""
        for seed in range(_SEEDS) if (trace := self._trace(None)) else ():
            with suppress(FaultError, UnrunnableError, AffineError):
                return bool(trace and Run(trace, sizes, Data(seed), _MOST_STEPS).go())
        return False

    def _nests(self, run: LoopRun) -> tuple[Trace, list[Nest]] | None:
        if (trace := self._trace(run.op)) is None or run.body is None:
            return None
        nests = [each for each in trace.root.descendants() if isinstance(each, Nest)]
        own = [next((n for n in nests if n.loop is loop), None) for loop in run.body.loops]
        return None if None in own else (trace, [each for each in own if each])

    def tensor_accesses(self, run: LoopRun) -> dict[Value, list[MemoryAccess]]:
        """The accesses to each carried tensor that the loop changes in place."""
        tensors = [value for value in run.repetition.carried if value.type.template is not None]
        if not tensors or (found := self._nests(run)) is None:
            return {}
        (trace, nests), result = found, {}
        for value in (value for value in tensors if value in trace.carried):
            array = trace.carried[value]
            accesses = [each for each in _inside(nests[0]) if each.array is array]
            if all(each.source for each in accesses):
                result[value] = [self._as_access(each, value, run) for each in accesses]
        return result

    def _as_access(self, access: Read | Write, value: Value, run: LoopRun) -> MemoryAccess:
        assert access.source is not None
        point, plain = access.source.point, [e for e in access.subscripts if isinstance(e, Expr)]
        lanes = access.nest.loops[len(point.loops) - len(run.point.loops) :]
        guard = all_of(nest.guard for nest in access.nest.ancestry if nest.op is access.op)
        return MemoryAccess(
            access.op,
            point._replace(scope=point.scope.enter(guard)),
            Mode.WRITE if isinstance(access, Write) else Mode.READ,
            (),
            value,
            whole(_holder(value, access.array)),
            access.array.shape,
            tuple(plain) if len(plain) == len(access.subscripts) else None,
            lanes,
        )

    def sharing(self, run: LoopRun, depth: int) -> list[Sharing]:
        """For the loop variable at `depth` among those of the operation."""
        with suppress(AffineError):
            return list(self._sharing(run, depth))
        return []

    def _sharing(self, run: LoopRun, depth: int) -> Iterator[Sharing]:
        if (found := self._nests(run)) is None:
            return
        (trace, nests), facts = found, run.point.facts
        sizes = [*self._solution.signature.variables, *run.point.scope.loop_names()]
        restated = Restated(trace, facts, sizes, strides_in(trace.accesses()))
        settle_cells([restated], sizes)
        nest, universe = restated.made[nests[depth]], Universe(sizes)
        if restated.tilings or len(nest.loops) != depth + 1:
            return
        values = {trace.carried[v]: v for v in run.repetition.carried if v in trace.carried}
        groups: dict[Array, list[Read | Write]] = {}
        for access in _inside(nest):
            if access.array in values or access.array in trace.buffers:
                groups.setdefault(access.array, []).append(access)
        checked = [restated.made[c.flag] for c in trace.checks() if c.flag in restated.made]
        with universe.budget(_BUDGET):
            judge = _Judge(Flow(restated.root, universe, universe.relation(())), nest, checked)
            for array, accesses in groups.items():
                value, allocation = values.get(array), trace.buffers.get(array)
                name = value.name if value else allocation.name if allocation else ""
                if (record := judge.kind_of(name, accesses)) is not None:
                    is_tensor = value is not None and value.type.template is not None
                    yield Sharing(
                        record, _holder(value, array) if value and is_tensor else allocation, value
                    )
