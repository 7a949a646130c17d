"""The operations, values and blocks of a program, in any format.

Operations and values are told apart by identity. Their places serve only to be shown.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from affine import Expr
from inference._types.types import Type

INDEX_BITS = 64
UNKNOWN_ELEMENT = "unknown"
MAX_TRACKED_ELEMENTS = 64
MAX_NAMED_ELEMENTS = 8  # an open tensor of so few integers gets a variable for each unknown one


class Stated(NamedTuple):
    """The type that a program states for a tensor, though nothing holds it to that."""

    element: str
    shape: tuple[Expr | None, ...]  # None for a size that it leaves open
    is_claim: bool = True  # False if it is only what one run had, and so cannot be untrue


class ValueType(NamedTuple):
    """What a program declares of a value."""

    text: str
    bits: int = 0  # of an integer or an index
    precision: int = 0  # the significant bits of a float
    template: Type | None = None  # of a ranked tensor or memref, with a variable for each `?`
    is_buffer: bool = False  # it refers to memory
    is_vector: bool = False
    holds_integers: bool = False
    is_open: bool = False  # nothing is declared, so the type is whatever a rule finds
    is_unranked: bool = False  # a tensor, with the rank that a rule finds
    hides_sizes: bool = False  # it has dynamic sizes that are not read
    stated: Stated | None = None  # of an open value
    is_inner: bool = False  # reports leave it out
    is_weight: bool = False  # it is stored with the program


class Value(Protocol):
    @property
    def type(self) -> ValueType: ...
    @property
    def name(self) -> str: ...
    @property
    def line(self) -> int: ...


class Block(NamedTuple):
    arguments: Sequence[Value]
    ops: Sequence[Op]
    passes: Sequence[Value]  # what it hands on when it ends
    exits: bool = True  # whether it then leaves its region, rather than going to another block


class Op(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def line(self) -> int:
        """0 in a format that has no lines, as is `column`."""

    @property
    def column(self) -> int: ...
    @property
    def node(self) -> str:
        """What a format without lines calls this one operation."""

    @property
    def operands(self) -> Sequence[Value]: ...
    @property
    def results(self) -> Sequence[Value]: ...
    @property
    def regions(self) -> Sequence[Sequence[Block]]: ...
    def attribute(self, name: str) -> Any:
        """A number, text, tuple, map or set; None if it is absent, or is a large constant."""

    def attribute_names(self) -> Sequence[str]: ...


def blocks_of(op: Op) -> list[Block]:
    return [block for region in op.regions for block in region]


def values_used_by(op: Op) -> Iterator[Value]:
    """Its operands, and each value that is used within its regions."""
    yield from op.operands
    for block in blocks_of(op):
        yield from block.passes
        for inner in block.ops:
            yield from values_used_by(inner)
