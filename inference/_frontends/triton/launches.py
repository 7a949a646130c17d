"""What a run of the user's function leaves: plain records, which need neither torch nor Triton."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from affine import FALSE, Condition, Expr
from inference._types.types import Shape


class Location(NamedTuple):
    """A place in Python source."""

    file: str
    line: int
    column: int = 0


@dataclass(frozen=True)
class Tensor:
    """A kernel's argument. It starts `offset` elements into the allocation numbered `storage`."""

    name: str
    shape: Shape
    strides: Shape
    offset: Expr
    storage: int
    element_bytes: int


@dataclass(frozen=True)
class Integer:
    """A kernel's argument. Where `is_constant` holds, Triton would compile its value in."""

    value: Expr
    is_constant: Condition = FALSE


Argument: TypeAlias = Tensor | Integer | bool | None
"""None stands for a float, whose value is not followed."""


@dataclass(frozen=True)
class Launch:
    """`ir` is the kernel as generic MLIR of Triton's dialect, with one parameter per argument."""

    ir: str
    grid: Shape
    arguments: tuple[Argument, ...]


class Stop(NamedTuple):
    """Why a run ended early. It `is_refusal` if the function itself raises at these sizes."""

    location: Location
    why: str
    is_refusal: bool = False


@dataclass(frozen=True)
class Path:
    """At all sizes that meet `guards`, the function makes these launches, and then may stop.

    `point` has some such sizes. The guards are in the order in which the run asked about them.
    """

    guards: tuple[Condition, ...]
    point: dict[str, int]
    launches: tuple[Launch, ...] = ()
    stop: Stop | None = None
    counts_multiprocessors: bool = False  # it has asked how many the GPU has
