"""Nodes and their values, as the pass sees them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from inference._frontends.onnx.reading.source import library
from inference._frontends.onnx.reading.variables import text_of
from inference._ir.operations import UNKNOWN_ELEMENT, Block, ValueType

# The numbers of `AttributeProto.AttributeType`.
FLOAT, INT, STRING, TENSOR, GRAPH, FLOATS, INTS, STRINGS = range(1, 9)
SPARSE_TENSOR = 11

INNER = ValueType("", is_open=True, is_inner=True)


@dataclass(eq=False, slots=True)
class Edge:
    """A value."""

    name: str
    type: ValueType
    maker: GraphNode | None = None
    element: str = UNKNOWN_ELEMENT  # as it is declared; a runtime holds the model to this
    line: int = 0


ABSENT = Edge("", INNER)
"""In place of an optional operand that is left out."""


@dataclass(eq=False, slots=True)
class GraphNode:
    """`name` is the operator's, after its domain unless that is the default."""

    name: str
    node: str
    operands: Sequence[Edge] = ()
    results: Sequence[Edge] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)  # each an `AttributeProto`
    opset: int = 0  # of its domain
    graphs: Mapping[str, Block] = field(default_factory=dict)  # by the name of their attribute
    body: Block | None = None  # of the model's own function that it calls
    stored: Any = None  # the `TensorProto` or `SparseTensorProto` of an initializer
    proto: Any = None  # the `NodeProto` that it was read from
    flaw: str = ""  # how it was found to break its schema, if it was
    line: int = 0
    column: int = 0

    @property
    def regions(self) -> Sequence[Sequence[Block]]:
        return [[self.body]] if self.body else [[block] for block in self.graphs.values()]

    def attribute(self, name: str) -> Any:
        """A number, text or a tuple of those. A tensor or a graph is ONNX's own message."""
        if name not in self.attributes:
            return None
        value = library("onnx.helper").get_attribute_value(self.attributes[name])
        if isinstance(value, list):
            return tuple(text_of(each) if isinstance(each, bytes) else each for each in value)
        return text_of(value) if isinstance(value, bytes) else value

    def attribute_names(self) -> Sequence[str]:
        return list(self.attributes)
