"""Turns the JSON of a graph into a block. Of what the file says of a result, it keeps only the
element type and the order in memory: the sizes there hold only under the guards."""

from __future__ import annotations

import functools
import re
from typing import Any

from affine import AffineError
from inference._frontends.pt2.reading.records import Edge, Node
from inference._ir.operations import UNKNOWN_ELEMENT, Block, Stated, ValueType

# By the number of each `ScalarType` of the schema, as MLIR spells it.
_COMMON = "ui8 i8 i16 i32 i64 f16 f32 f64 complex<f16> complex<f32> complex<f64> i1 bf16"
_RARE = "ui16 f8E4M3FN f8E5M2 f8E4M3FNUZ f8E5M2FNUZ f8E8M0FNU ui32 ui64"
_ELEMENTS = dict(enumerate(_COMMON.split(), 1)) | dict(enumerate(_RARE.split(), 28))
_NUMBERS = {
    "as_sym_int": ("i64", 64, 0),
    "as_sym_bool": ("i1", 1, 0),
    "as_sym_float": ("f64", 0, 53),
}
_CONSTANTS = {"as_int": int, "as_float": float, "as_bool": bool, "as_string": str}
_CONSTANTS |= dict.fromkeys(("as_scalar_type", "as_memory_format", "as_layout"), int)
_FRAME = re.compile(r'^\s*File "(.*)", line (\d+)', re.M)
_IN_TORCH = re.compile(r"[/\\]torch[/\\]|^<")


def example_of(size: Any) -> int | None:
    """The value that a stored size had for the example inputs."""
    found = size if "as_int" in size else size["as_expr"].get("hint")
    return int(found["as_int"]) if found else None


def _order(meta: Any) -> tuple[int, ...] | None:
    sizes, strides = ([example_of(each) for each in meta[key]] for key in ("sizes", "strides"))
    if None in sizes or None in strides:
        return None
    moving = sorted(
        (d for d, size in enumerate(sizes) if size != 1), key=lambda d: -(strides[d] or 0)
    )
    step = 1
    for dim in reversed(moving):
        if strides[dim] != step:
            return None
        step *= sizes[dim] or 1
    places = iter(moving)
    return tuple(dim if size == 1 else next(places) for dim, size in enumerate(sizes))


@functools.cache
def tensor_kind(code: int, rank: int, is_inner: bool, is_weight: bool = False) -> ValueType:
    stated = Stated(_ELEMENTS.get(code, UNKNOWN_ELEMENT), (None,) * rank, is_claim=False)
    return ValueType("tensor", is_open=True, stated=stated, is_inner=is_inner, is_weight=is_weight)


def _label(node: Any, results: list[Edge]) -> str:
    """The node's name, with the innermost line of the user's own source if the file has that."""
    name = node.get("name") or (results[0].name if results else node["target"].split(".")[-2])
    frames = _FRAME.findall(node["metadata"].get("stack_trace", ""))
    own = [frame for frame in frames if not _IN_TORCH.search(frame[0])]
    return f"{name} at {':'.join(own[-1])}" if own else str(name)


class GraphReader:
    """One graph. A graph within it has names of its own, and gets all that it uses as inputs."""

    def __init__(self, graph: Any, is_inner: bool = False) -> None:
        self._graph, self._is_inner = graph, is_inner
        self._edges: dict[str, Edge] = {}

    def define(self, argument: Any) -> list[Edge]:
        ((kind, given),) = argument.items()
        if kind in ("as_tensors", "as_sym_ints", "as_sym_bools", "as_sym_floats"):
            return [edge for each in given for edge in self.define({kind[:-1]: each})]
        if kind == "as_tensor":
            meta = self._graph["tensor_values"][given["name"]]
            type = tensor_kind(meta["dtype"], len(meta["sizes"]), self._is_inner)
            edge = Edge(str(given["name"]), type, _order(meta))
        elif kind in _NUMBERS and "as_name" in given:
            edge = Edge(str(given["as_name"]), ValueType(*_NUMBERS[kind], is_inner=self._is_inner))
        else:
            edge = Edge(given.get("name", "") if isinstance(given, dict) else "", _UNREAD)
        self._edges[edge.name] = edge
        return [edge]

    def _used(self, name: str) -> Edge:
        if name not in self._edges:
            raise AffineError(f"`{name}` is used, but no input or earlier node gives it")
        return self._edges[name]

    def _decoded(self, argument: Any, node: Node) -> Any:
        ((kind, given),) = argument.items()
        if kind in _CONSTANTS:
            return _CONSTANTS[kind](given)
        if kind == "as_graph":
            inner = GraphReader(given["graph"], is_inner=True)
            block = inner.block(
                [e for each in given["graph"]["inputs"] for e in inner.define(each)]
            )
            node.regions = [*node.regions, [block]]
            return block
        if kind in ("as_tensor", "as_name"):
            node.operands = [
                *node.operands,
                self._used(given if kind == "as_name" else given["name"]),
            ]
            return node.operands[-1]
        if kind in (*_NUMBERS, "as_optional_tensor"):
            return self._decoded(given, node)
        if isinstance(given, list) and kind.endswith("s") and "_lists" not in kind:
            return tuple([self._decoded({kind[:-1]: each}, node) for each in given])
        return None if kind == "as_none" else str(given)

    def _node(self, stored: Any) -> Node:
        node = Node(stored["target"].removeprefix("torch.ops."), "")
        node.arguments = {
            each["name"] or str(at): self._decoded(each["arg"], node)
            for at, each in enumerate(stored["inputs"])
        }
        node.results = results = [e for each in stored["outputs"] for e in self.define(each)]
        node.node = _label(stored, results)
        return node

    def block(self, arguments: list[Edge], first: tuple[Node, ...] = ()) -> Block:
        nodes, passes = [*first, *map(self._node, self._graph["nodes"])], []
        for each in self._graph["outputs"]:
            if isinstance(value := self._decoded(each, Node("", "")), Edge):
                passes.append(value)
            elif self._is_inner:  # its place among the results counts
                passes.append(Edge("", _UNREAD))
        return Block(arguments, nodes, passes)


_UNREAD = ValueType("", is_inner=True)
