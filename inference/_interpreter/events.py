"""What a run of the pass notes down. A loop that is run again takes back what it noted."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from affine import Loop
from inference._interpreter.scope import Moment, Need, Scope
from inference._ir.effects import Repetition
from inference._ir.operations import Block, Op, Value
from inference._memory.places import Place
from inference._rules.bounds import Claim
from inference._rules.needs import Outcome
from inference._types.types import Shape
from inference._values.known import Known


class Reached(NamedTuple):
    """An operation, and what held just before it. Rewrites get those of the function itself."""

    op: Op
    point: Moment


@dataclass(eq=False)
class Entered:
    """A block starts to run. The events up to the matching `Left` are its own."""

    block: Block
    scope: Scope


class Left(NamedTuple):
    start: Entered


class Recalled(NamedTuple):
    """A call is not followed, as it does just what this earlier run of its callee did."""

    start: Entered


class Defined(NamedTuple):
    value: Value
    known: Known
    is_own: bool  # it is the function's, and not a callee's
    is_dead: bool


class Decided(NamedTuple):
    """What became of a need. Rewrites get those of the function itself."""

    need: Need
    outcome: Outcome
    scope: Scope


class Mode(enum.Enum):
    READ = enum.auto()
    WRITE = enum.auto()
    ATOMIC = enum.auto()  # it reads and writes in one step
    VIEW = enum.auto()  # it touches no element, but those that it names must be in bounds
    ANYTHING = enum.auto()  # it may read or write any memory


class MemoryAccess(NamedTuple):
    """The one record of an access, which `check`, `loops` and `tile` all read.

    It happens on each run of its `point`, which gives its loops, its guard and its time. It then
    reaches `subscripts` of the `operand`, at each iteration of `lanes`. None means that those are
    not known. It is in bounds just if its `claims` hold, and None means that this is not known.
    """

    op: Op
    point: Moment
    mode: Mode
    claims: tuple[Claim, ...] | None = None
    operand: Value | None = None
    place: Place | None = None  # None for a tensor, which is no memory
    shape: Shape | None = None
    subscripts: Shape | None = None
    lanes: tuple[Loop, ...] = ()
    is_optional: bool = False  # the operation may run without it, as when a mask is all off

    @property
    def writes(self) -> bool:
        return self.mode not in (Mode.READ, Mode.VIEW)


class Limit(NamedTuple):
    """A claim that the formulas from here on rest on, such as that a product does not wrap."""

    op: Op
    point: Moment
    claim: Claim


class Called(NamedTuple):
    """A call, with the place of each argument that is a buffer."""

    op: Op
    callee: str
    places: Sequence[Place | None]
    is_outside: bool  # the callee's body is not in the program


@dataclass(eq=False)
class LoopRun:
    """One run of a loop of the function itself. `body` is None if its iterations have no
    formula."""

    op: Op
    point: Moment
    repetition: Repetition
    around: Sequence[LoopRun]
    body: Scope | None = None
    obstacle: str = ""  # why no rule followed it


class Clash(NamedTuple):
    """A need that no run of the function meets."""

    need: Need
    earlier: tuple[Need, ...]


class Unresolved(NamedTuple):
    """A need that could not be restated for the function as a whole."""

    need: Need
    is_refused: bool = False  # it cannot hold, but only some runtimes have it


class Skipped(NamedTuple):
    """Something about an operation that was not followed."""

    op: Op
    why: str
    is_whole: bool = False  # no rule ran for it
    need: Need | None = None  # the need that was dropped, if that is what was not followed


class Worked(NamedTuple):
    """Each run of the operation does as many multiply-adds as the product of `factors`."""

    op: Op
    scope: Scope
    factors: Shape


class Uncounted(NamedTuple):
    """An operation that may do multiply-adds which are not stated."""

    op: Op
    why: str


class Trusted(NamedTuple):
    """What an operation needs of the contents of tensors, which are the caller's to get right."""

    op: Op
    what: str


Remark: TypeAlias = Clash | Unresolved | Skipped | Trusted | Worked | Uncounted
Step: TypeAlias = Reached | Entered | Left | Recalled
Event: TypeAlias = Step | Defined | Decided | MemoryAccess | Limit | Called | LoopRun | Remark
