"""What a report says of the sizes that a function takes."""

from __future__ import annotations

from dataclasses import dataclass

from affine import TRUE, Condition, Expr
from inference._rules.needs import Requirement
from inference._types.types import Shape


@dataclass(frozen=True)
class Acceptance:
    """Whether a function accepts all the `sizes` in question: True, False, or None with `why`."""

    holds: bool | None
    why: str = ""
    point: tuple[tuple[str, int], ...] | None = None
    reason: Requirement | None = None
    """The first requirement that the counterexample breaks. If it is not exact, `holds` is None."""
    sizes: Condition = TRUE
    """What was assumed, and that each size of which nothing was assumed is not 0."""

    def __bool__(self) -> bool:
        return self.holds is True

    @property
    def counterexample(self) -> dict[str, int] | None:
        """Sizes at which it fails."""
        return None if self.point is None else dict(self.point)


@dataclass(frozen=True)
class Misstatement:
    """A value whose declared shape differs at `point` from the one that it has.

    In `declared`, None is a size that is left open.
    """

    name: str
    declared: tuple[Expr | None, ...]
    shape: Shape
    point: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Refusal:
    """The given values `point` break the requirements `broken`. Those in `nearest` break none."""

    point: tuple[tuple[str, int], ...]
    broken: tuple[Requirement, ...]
    nearest: tuple[tuple[tuple[str, int], ...], ...]


@dataclass(frozen=True)
class Gap:
    """Sizes at which a graph and its guards disagree. If `is_guard`, the graph runs there and the
    guard `reason` refuses. Otherwise the guards pass, and the graph's `reason` fails."""

    reason: Requirement
    point: tuple[tuple[str, int], ...]
    is_guard: bool
