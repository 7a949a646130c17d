"""What `infer` and `check` find, as plain records."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from affine import TRUE, Condition, Expr, Loop
from inference._rules.needs import Requirement
from inference._types.types import Shape, Type

if TYPE_CHECKING:
    from inference._reports.size_records import Acceptance, Gap, Misstatement, Refusal


@dataclass(frozen=True)
class ProgramValue:
    """An SSA value. A tensor or memref has a `type`, and an integer has a `value`."""

    name: str
    line: int
    mlir_type: str
    type: Type | None = None
    value: Expr | None = None

    @property
    def shape(self) -> Shape | None:
        """The formulas of its sizes."""
        return None if self.type is None else self.type.shape

    def __str__(self) -> str:
        if self.type is not None:
            return str(self.type)
        return self.mlir_type if self.value is None else f"{self.mlir_type} {{{self.value}}}"


@dataclass(frozen=True)
class Opaque:
    """A variable that stands for a number without a formula, and the operation that made it."""

    symbol: str
    line: int
    op: str
    node: str = ""
    least: Expr | None = None
    """Its lower bound, where data decides it within a known range."""
    most: Expr | None = None
    """Its upper bound, where data decides it within a known range."""


@dataclass(frozen=True)
class Unfollowed:
    """An operation that was not followed, or not wholly. It may need more than is listed."""

    line: int
    op: str
    why: str
    node: str = ""


@dataclass(frozen=True)
class Forced:
    """A dynamic argument size that the program accepts at one value only."""

    symbol: str
    value: int
    reason: Requirement


@dataclass(frozen=True)
class Conflict:
    """A requirement that can never hold, given the few `earlier` ones and what was assumed."""

    reason: Requirement
    earlier: tuple[Requirement, ...]
    assumed: tuple[Condition, ...]
    operands: tuple[ProgramValue, ...]


@dataclass(frozen=True)
class Access:
    """A load, store, slice or window. `holds` is True (in bounds), False or None (unknown)."""

    line: int
    column: int
    op: str
    holds: bool | None
    why: str = ""
    point: tuple[tuple[str, int], ...] | None = None
    precondition: Condition | None = None
    """For one that is not proved: a condition on the arguments under which it is in bounds."""
    always_fails: bool = False
    """Whether each run that reaches it takes it out of bounds, in one iteration at least."""
    container: str = ""
    """The name of the tensor or memref. Under subviews, casts and calls, it is the buffer's own."""
    subscripts: tuple[Expr, ...] | None = None
    """The element, in the variables of `loops`. None if it is not followed."""
    loops: tuple[Loop, ...] = ()
    """The counted loops around it, outermost first, and then one per dim of a slice or vector."""
    guard: Condition = TRUE
    """The conditions of the branches that it stands in."""
    writes: bool = False
    node: str = ""
    operand: str = ""
    """The name that the operation has for the container, or for its view of that."""
    kind: str = "bounds"
    """What is claimed: `bounds`, or of a Triton kernel also `overflow` or `race`."""
    file: str = ""
    """The Python source of a Triton kernel's access."""

    def __bool__(self) -> bool:
        return self.holds is True

    @property
    def counterexample(self) -> dict[str, int] | None:
        """Sizes and loop indices that a run reaches, and at which it is out of bounds."""
        return None if self.point is None else dict(self.point)


@dataclass(frozen=True)
class Cost:
    """What one run costs, but for the parts that are `left_out`."""

    multiply_adds: Expr
    peak_bytes: Expr
    """The most that the arguments and the computed values take at once, in program order."""
    weight_bytes: Expr
    """The bytes of a model's initializers, which are not in `peak_bytes`."""
    left_out: tuple[Unfollowed, ...] = ()


@dataclass(frozen=True)
class FunctionReport:
    """`infer` leaves `accesses` empty; `check` leaves `results`, `values` and `scalars` empty."""

    name: str
    line: int
    arguments: tuple[ProgramValue, ...]
    results: tuple[ProgramValue, ...]
    values: tuple[ProgramValue, ...]
    """Every tensor and memref that the body defines."""
    scalars: tuple[ProgramValue, ...]
    """Every integer that the body defines and that has a formula."""
    reasons: tuple[Requirement, ...]
    """What the function requires, over its arguments alone."""
    unresolved: tuple[Requirement, ...]
    """What it also requires, but of opaque values or loop variables."""
    opaque: tuple[Opaque, ...]
    """The variables that stand for sizes without a formula."""
    unknowns: tuple[Opaque, ...]
    """The other variables without a formula: strides, offsets, and data that `unresolved` names."""
    forced: tuple[Forced, ...]
    conflicts: tuple[Conflict, ...]
    accesses: tuple[Access, ...]
    assumptions: tuple[Requirement, ...] = ()
    """What the formulas and verdicts rest on, though the program does not enforce it."""
    unfollowed: tuple[Unfollowed, ...] = ()
    preconditions: tuple[Requirement, ...] = ()
    """From `check`: under these, each access that has a `precondition` is in bounds."""
    acceptance: Acceptance | None = None
    """What `check` finds of a range of sizes: always for ONNX, and else with `all_sizes`."""
    misstated: tuple[Misstatement, ...] = ()
    """From `check`: the declared shapes that are untrue."""
    refusal: Refusal | None = None
    """Where the values given by `at` cannot work."""
    cost: Cost | None = None
    """What `infer` finds if it is asked for the cost."""
    checked_in: tuple[str, ...] = ()
    """From `check`, of a launched kernel or a composite's body: the functions that run it. Its
    `accesses` and `assumptions` are repeated from their reports, and are in their variables."""
    outside: tuple[str, ...] = ()
    """The functions that it calls whose bodies are not in the program, and so in no verdict."""
    is_helper: bool = False
    """Whether an exporter made it for its own use. The text of a report then leaves it out."""
    guard_reasons: tuple[Requirement, ...] | None = None
    """Of a PyTorch export: what `program.module()` lets in."""
    gaps: tuple[Gap, ...] = ()
    """From `infer`, of a PyTorch export: a size for each way in which graph and guards differ."""
    dynamic_shapes: str = ""
    """From `infer`, of a PyTorch export: the Python for that argument of `torch.export.export`."""
    beyond_dims: tuple[Condition, ...] = ()
    """What holds of the valid sizes, and `dynamic_shapes` cannot say exactly."""

    @property
    def ok(self) -> bool:
        """Whether nothing clashes or is untrue, and all that `check` was to prove is proved."""
        is_accepted = self.acceptance is None or self.acceptance.holds is True
        is_consistent = not (self.conflicts or self.misstated or self.refusal)
        return is_accepted and is_consistent and all(self.accesses)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def requires(self) -> tuple[Condition, ...]:
        """The conditions of `reasons`."""
        return tuple(reason.condition for reason in self.reasons)

    @property
    def guards(self) -> tuple[Condition, ...]:
        """The conditions of `guard_reasons`."""
        return tuple(reason.condition for reason in self.guard_reasons or ())

    def __repr__(self) -> str:
        fields = ("arguments", "results", "values", "reasons", "conflicts", "accesses")
        counts = [f"{name}: {len(getattr(self, name))}" for name in fields if getattr(self, name)]
        return f"<FunctionReport {', '.join([self.name, *counts])}>"
