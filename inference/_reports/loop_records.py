"""What `find_loops` finds, as plain records."""

from __future__ import annotations

from dataclasses import dataclass

from affine import Expr, Loop
from inference._reports.records import Opaque
from inference._rules.needs import Requirement


@dataclass(frozen=True)
class LoopAccess:
    """One run of an access: `container[subscripts]`, with its loops' variables at `iteration`.

    `subscripts` is None for a value that the loop carries.
    """

    line: int
    column: int
    op: str
    container: str
    subscripts: tuple[Expr, ...] | None
    writes: bool
    iteration: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Carried:
    """How the iterations of a loop share the buffer or the carried value `name`.

    `kind` is `reduction` if they only join values into it, by the associative operation `op`. It is
    `scratch` if each iteration writes what it reads, so that it could have a copy of its own. It is
    `recurrence` if any other value flows from one iteration to another, and else `overwritten`.
    """

    name: str
    kind: str
    op: str = ""


@dataclass(frozen=True)
class ProgramLoop:
    """One loop of a program. An operation with several variables has one for each.

    `trip_count` is for one run of the loop, and may use the variables of the `depth` loops around
    it. `runs` is how often its body runs in one call of the function. Where either is None, as
    `loop` may be, `why_uncounted` gives the reason.

    `parallel` is True if no iteration depends on another. It is False if the two `accesses` touch
    one element in different iterations when the arguments have `sizes`, and None if that is not
    known. `why` says which. If it is None only because some buffers may overlap, `needs_apart` has
    those pairs; one name twice stands for a buffer's own elements. The record is true just if the
    loop is proved parallel.
    """

    line: int
    column: int
    op: str
    depth: int
    loop: Loop | None
    trip_count: Expr | None
    runs: Expr | None
    why_uncounted: str
    parallel: bool | None
    why: str = ""
    accesses: tuple[LoopAccess, ...] = ()
    sizes: tuple[tuple[str, int], ...] = ()
    needs_apart: tuple[tuple[str, str], ...] = ()
    carries: tuple[Carried, ...] = ()
    """For a loop that is not parallel, what its iterations share, as far as that is known."""

    def __bool__(self) -> bool:
        return self.parallel is True


@dataclass(frozen=True)
class FunctionLoops:
    """The `loops` of one function in program order, and the `assumptions` that the answers rest on.

    `unknowns` are the variables in them that stand for values without a formula.
    """

    name: str
    line: int
    loops: tuple[ProgramLoop, ...]
    assumptions: tuple[Requirement, ...]
    unknowns: tuple[Opaque, ...]

    @property
    def ok(self) -> bool:
        """Whether each of its loops is proved parallel."""
        return all(self.loops)

    def __bool__(self) -> bool:
        return self.ok
