"""The events of one run of the pass, sorted into a tree of blocks and operations."""

from __future__ import annotations

from dataclasses import dataclass, field

from inference._interpreter.events import (
    Called,
    Decided,
    Defined,
    Entered,
    Left,
    MemoryAccess,
    Reached,
    Recalled,
    Skipped,
    Trusted,
)
from inference._interpreter.scope import Moment, Scope
from inference._interpreter.solution import Solution
from inference._ir.operations import Block, Op, Value
from inference._values.known import Known


@dataclass(eq=False)
class BlockSteps:
    block: Block
    scope: Scope
    known: dict[Value, Known] = field(default_factory=dict)  # of its arguments
    steps: list[OpStep] = field(default_factory=list)


@dataclass(eq=False)
class OpStep:
    """What the pass found on its last visit to an operation."""

    op: Op
    point: Moment
    known: dict[Value, Known] = field(default_factory=dict)  # of its results
    blocks: list[BlockSteps] = field(default_factory=list)
    needs: list[Decided] = field(default_factory=list)
    accesses: list[MemoryAccess] = field(default_factory=list)
    obstacle: str = ""  # why the pass did not follow all of it
    callee: Called | None = None


def steps_of(solution: Solution) -> OpStep:
    """The function itself, as one operation. The policy must record steps."""
    whole = OpStep(solution.function.op, solution.top.now())
    open_blocks: list[BlockSteps] = []
    started: dict[Entered, BlockSteps] = {}
    for event in solution.log:
        # Within a block that has no operation yet, the events are those of its arguments.
        inner = open_blocks[-1] if open_blocks else None
        step = next((block.steps[-1] for block in reversed(open_blocks) if block.steps), whole)
        if isinstance(event, Entered):
            started[event] = BlockSteps(event.block, event.scope)
            step.blocks.append(started[event])
            open_blocks.append(started[event])
        elif isinstance(event, Left):
            del open_blocks[open_blocks.index(started[event.start]) :]
        elif isinstance(event, Recalled):
            step.blocks.append(started[event.start])
        elif isinstance(event, Reached) and inner is not None:
            inner.steps.append(OpStep(event.op, event.point))
        elif isinstance(event, Defined):
            (step if inner is None or inner.steps else inner).known[event.value] = event.known
        elif isinstance(event, Decided):
            step.needs.append(event)
        elif isinstance(event, MemoryAccess):
            step.accesses.append(event)
        elif isinstance(event, Called):
            step.callee = event
        elif isinstance(event, Skipped) and event.need is None:
            step.obstacle = event.why
        elif isinstance(event, Trusted):
            step.obstacle = f"it is only trusted {event.what}"
    return whole
