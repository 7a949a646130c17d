"""What an operation does to memory. Each operation says so once, in its table's entry.

An entry says *which* operands are read or written, and which memory a result is. Its rule says
*where* within those operands. If the rule does not, the access is unknown. For example,
`memref.store %v, %m[%i]` has the effects `stores(1)`, and its rule reports the subscript `%i`.

A tensor is a value, so writing one gives a new tensor and changes no memory. It is listed all the
same, because the subscripts must be in bounds.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from inference._ir.operations import Op, Value

Operands: TypeAlias = int | Callable[[Op], Sequence[Value]] | None
"""Some operands: one by its position, those that a function picks, or none."""


class Gives(enum.Enum):
    """Which memory a buffer among the results is."""

    ANY = enum.auto()  # it may be any memory at all
    NEW = enum.auto()  # a new allocation
    GLOBAL = enum.auto()  # the global that the entry's `symbol` names
    PASSED = enum.auto()  # whatever the rule hands on from a region, a callee or an operand
    SAME = enum.auto()  # the operand at the same position, with the same subscripts
    DISTINCT = enum.auto()  # the same, with the promise that the results do not overlap
    WINDOW = enum.auto()  # the part of the first operand that the rule reports as its access
    RESHAPED = enum.auto()  # the first operand's elements, one to one, under other subscripts
    RESTRIDED = enum.auto()  # the first operand's allocation, under any offset and strides
    RETYPED = enum.auto()  # some of the first operand's bytes, as elements of another type

    @property
    def is_view(self) -> bool:
        return self.value >= Gives.SAME.value


class Reach(enum.Enum):
    """What an operation may touch beside the operands that its effects list."""

    NOTHING = enum.auto()
    OUTSIDE = enum.auto()  # anything, but not by subscripts that the program computes
    UNKNOWN = enum.auto()  # anything, perhaps out of bounds


class Repetition(NamedTuple):
    """What ties the iterations of a loop together, beside memory."""

    carried: Sequence[Value] = ()  # arguments of the body that one iteration sets for the next
    shared: Sequence[Value] = ()  # tensors among them, of which each iteration writes a part
    is_sequential: bool = False  # each iteration decides whether there is another


class Effects(NamedTuple):
    """The effects of an operation itself. Those within its regions have their own."""

    reads: Operands = None
    writes: Operands = None
    frees: Operands = None
    gives: Gives = Gives.ANY
    reach: Reach = Reach.NOTHING
    is_whole: bool = False  # it reaches each element of those operands, and no other
    is_atomic: bool = False
    may_stop: bool = False  # it may end the run, as an assert does
    sees_elements: bool = True  # False if it only measures its operands, or hands them to a callee
    element_of: int | None = None  # the operand whose one element the later operands name
    symbol: Callable[[Op], str] | None = None
    repeats: Callable[[Op], Repetition] | None = None  # set for a loop that reports show

    @property
    def names_operands(self) -> bool:
        """Whether it reads, writes, frees or points into some operand."""
        return (self.reads, self.writes, self.frees, self.element_of) != (None,) * 4

    def read_by(self, op: Op) -> Sequence[Value]:
        return _picked(self.reads, op)

    def written_by(self, op: Op) -> Sequence[Value]:
        return _picked(self.writes, op)

    def freed_by(self, op: Op) -> Sequence[Value]:
        return _picked(self.frees, op)

    def changes_nothing(self, op: Op) -> bool:
        """Whether no later operation could tell that this one has run, had it no results."""
        writes_memory = any(
            value.type.is_buffer for value in (*self.written_by(op), *self.freed_by(op))
        )
        return self.reach is Reach.NOTHING and not writes_memory


def _picked(operands: Operands, op: Op) -> Sequence[Value]:
    if operands is None:
        return ()
    return op.operands[operands:][:1] if isinstance(operands, int) else operands(op)


PURE = Effects()
UNKNOWN = Effects(reach=Reach.UNKNOWN)
OUTSIDE = Effects(reach=Reach.OUTSIDE)
ASSERTS = Effects(may_stop=True)
MEASURES = Effects(sees_elements=False)
ALLOCATES = Effects(gives=Gives.NEW)
PASSES_ON = Effects(gives=Gives.PASSED)
CALLS = Effects(gives=Gives.PASSED, sees_elements=False)


def loads(at: int) -> Effects:
    """It reads one element of the operand at this position, by the subscripts that follow."""
    return Effects(reads=at, element_of=at)


def stores(at: int, is_atomic: bool = False) -> Effects:
    """It writes one element of the operand at this position, by the subscripts that follow."""
    return Effects(writes=at, element_of=at, is_atomic=is_atomic)
