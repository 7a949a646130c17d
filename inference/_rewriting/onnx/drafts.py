"""One graph as it is being rebuilt, node by node, with what is known of each value so far."""

from __future__ import annotations

import functools
import math
from collections import ChainMap, Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from affine import Condition, Expr
from inference._frontends.onnx.reading.graphs import names_used
from inference._frontends.onnx.reading.records import GRAPH
from inference._frontends.onnx.reading.source import library
from inference._frontends.onnx.reading.tensors import EXTERNAL
from inference._interpreter.solution import Solution
from inference._queries.summary import Summary
from inference._types.types import Shape
from inference._values.known import Shaped

_MOST_SHARED = 256  # elements of a constant that is compared with the others
# Two such nodes on the same operands may give other results.
_RANDOM = ("Random", "Bernoulli", "Multinomial", "Dropout")


def graphs_in(graph: Any) -> Iterator[Any]:
    """The graph, and all those within its nodes."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.type == GRAPH:
                yield from graphs_in(attribute.g)


def is_standard(node: Any) -> bool:
    return node.domain in ("", "ai.onnx")


def is_repeatable(node: Any) -> bool:
    has_graphs = any(each.type == GRAPH for each in node.attribute)
    return is_standard(node) and not has_graphs and not node.op_type.startswith(_RANDOM)


def attribute(node: Any, name: str, default: Any = None) -> Any:
    found = next((each for each in node.attribute if each.name == name), None)
    return default if found is None else library("onnx.helper").get_attribute_value(found)


class Knowledge:
    """What holds on each run of the model that gets to its end."""

    def __init__(self, model: Any, solution: Solution) -> None:
        self.solution, self.tidy = solution, Summary(solution).tidy
        self.opset = next((e.version for e in model.opset_import if is_standard(e)), 0)
        self.definitions = Counter(
            name
            for graph in graphs_in(model.graph)
            for name in (
                *(each for node in graph.node for each in node.output),
                *(each.name for each in (*graph.input, *graph.initializer)),
            )
        )
        self.holds: Callable[[Condition], bool] = functools.cache(
            lambda condition: solution.top.about(condition).implies(condition)
        )


@dataclass
class Draft:
    """A graph within a node sees the values of the draft around it, but reuses no node there."""

    knowledge: Knowledge
    known: ChainMap[str, Shaped] = field(default_factory=ChainMap)
    constants: ChainMap[str, Any] = field(default_factory=ChainMap)  # each a `TensorProto`
    taken: set[str] = field(default_factory=set)  # the names that are new, in any graph
    nodes: list[Any] = field(default_factory=list)
    makers: dict[str, Any] = field(default_factory=dict)
    _alike: dict[object, Any] = field(default_factory=dict)

    def inner(self) -> Draft:
        return Draft(self.knowledge, self.known.new_child(), self.constants.new_child(), self.taken)

    def fresh(self, stem: str) -> str:
        count = len(self.taken)
        while (name := f"{stem}_{count}") in self.taken or name in self.knowledge.definitions:
            count += 1
        self.taken.add(name)
        return name

    def shape(self, name: str) -> Shape | None:
        found = self.known.get(name)
        return None if found is None else tuple(map(self.knowledge.tidy, found.type.shape))

    def element(self, name: str) -> str | None:
        return self.known[name].type.element if name in self.known else None

    def integers(self, name: str) -> Shape | None:
        """The formulas of a short list of integers, or of one."""
        found = self.known.get(name)
        listed = () if found is None else found.elements
        numbers = [self.knowledge.tidy(e) for e in listed or () if isinstance(e, Expr)]
        return (
            tuple(numbers) if found and listed is not None and len(numbers) == len(listed) else None
        )

    def array(self, name: str) -> Any:
        """The contents of a constant, or None."""
        tensor = self.constants.get(name)
        if tensor is None or tensor.data_location == EXTERNAL:
            return None
        return library("onnx.numpy_helper").to_array(tensor)

    def maker(self, name: str, *kinds: str) -> Any:
        node = self.makers.get(name)
        return node if node is not None and is_standard(node) and node.op_type in kinds else None

    def keep(self, tensor: Any, name: str) -> str:
        """Gives the name of an equal constant instead, if there is one."""
        if math.prod(tensor.dims) <= _MOST_SHARED and tensor.data_location != EXTERNAL:
            array = library("onnx.numpy_helper").to_array(tensor)
            contents = repr(array.tolist()) if array.dtype.kind == "O" else array.tobytes()
            first: str = self._alike.setdefault((tensor.data_type, array.shape, contents), name)
            if first != name:
                return first
        self.constants[name] = tensor
        return name

    def constant(self, values: Any, name: str = "") -> str:
        """Python's integers become 64-bit ones."""
        array = library("numpy").asarray(values, None if hasattr(values, "dtype") else "int64")
        return self.keep(
            library("onnx.numpy_helper").from_array(array), name or self.fresh("constant")
        )

    def add(self, node: Any) -> Sequence[str]:
        """Gives the names of its results, which are those of an equal node if there is one."""
        if is_repeatable(node):
            marks = tuple(sorted(each.SerializeToString() for each in node.attribute))
            key = node.op_type, tuple(node.input), marks, tuple(map(bool, node.output))
            if (first := self._alike.setdefault(key, node)) is not node:
                return list(first.output)
        self.nodes.append(node)
        self.makers |= dict.fromkeys(filter(None, node.output), node)
        return list(node.output)

    def emit(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = self.fresh(kind)
        node = library("onnx.helper").make_node(kind, inputs, [name], name, **attributes)
        return self.add(node)[0]

    def live(self, outputs: Sequence[str]) -> tuple[list[Any], set[str]]:
        """The nodes that the outputs need, and the names that those use. An operator of another
        domain may have an effect, and so stays."""
        wanted, nodes = set(outputs), []
        for node in reversed(self.nodes):
            if not wanted.isdisjoint(filter(None, node.output)) or not is_standard(node):
                wanted.update(names_used(node))
                nodes.append(node)
        return nodes[::-1], wanted
