"""Nodes and their values, as the pass sees them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from inference._ir.operations import Block, ValueType


@dataclass(eq=False, slots=True)
class Edge:
    """A tensor or a number. `order` has the dims of a tensor from the outermost in memory, as they
    were for the example inputs. It is None if the tensor had gaps, or the file does not tell."""

    name: str
    type: ValueType
    order: tuple[int, ...] | None = None
    line: int = 0


@dataclass(eq=False, slots=True)
class Node:
    """An argument is an `Edge`, a `Block`, a constant, or a tuple of those. The file leaves out
    each that has its default."""

    name: str  # such as `aten.slice.Tensor`
    node: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    results: Sequence[Edge] = ()
    operands: Sequence[Edge] = ()
    regions: Sequence[Sequence[Block]] = ()
    stale: frozenset[Edge] = frozenset()  # the operands that were changed in place since their node
    line: int = 0
    column: int = 0

    @property
    def operator(self) -> str:
        """Its name without the overload."""
        return ".".join(self.name.split(".")[:2])

    @property
    def is_in_place(self) -> bool:
        """Whether it changes its first operand, as `add_` and `__iand__` do."""
        name = self.operator
        return name.startswith("aten.__i") or (name.endswith("_") and not name.endswith("__"))

    def attribute(self, name: str) -> Any:
        return self.arguments[name] if name in self.attribute_names() else None

    def attribute_names(self) -> Sequence[str]:
        return [name for name, value in self.arguments.items() if not _is_computed(value)]


def _is_computed(value: Any) -> bool:
    return any(map(_is_computed, value)) if type(value) is tuple else type(value) in (Edge, Block)
