"""Turns graphs and functions into blocks, and refuses those that are not well formed."""

from __future__ import annotations

import graphlib
from collections import ChainMap
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from affine import AffineError, Expr, LimitError
from inference._frontends.onnx.reading.records import ABSENT, GRAPH, INNER, Edge, GraphNode
from inference._frontends.onnx.reading.source import Model
from inference._frontends.onnx.reading.tensors import element_name
from inference._frontends.onnx.reading.variables import Variables, text_of
from inference._interpreter.front_end import Function
from inference._ir.operations import Block, ValueType
from inference._values.contents import Bounded, Provenance
from inference._values.known import Known, Shaped
from inference._values.stored import tensor_type

MAX_INLINED_NODES = 200_000
_MAX_NESTING = 32
_FIRST_WITH_DEFAULTS = 4  # of the IR versions
_WEIGHT = ValueType("", is_open=True, is_inner=True, is_weight=True)
_SHOWN = ValueType("tensor of unknown rank", is_open=True)


@dataclass(frozen=True)
class _Context:
    """What the nodes of one graph or function body are read in."""

    values: MutableMapping[str, Edge]
    opsets: Mapping[str, int]
    prefix: str = ""  # of the names of its nodes
    bound: Mapping[str, Any] = field(default_factory=dict)  # the attributes of the call
    callers: tuple[object, ...] = ()
    declared: Mapping[str, Any] = field(default_factory=dict)
    depth: int = 0


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _opsets(imports: Any) -> dict[str, int]:
    return {_domain(each.domain): each.version for each in imports}


def names_used(node: Any) -> Iterator[str]:
    """Its inputs, and those of the nodes in its graphs."""
    yield from node.input
    for attribute in node.attribute:
        if attribute.type == GRAPH:
            own = {name for inner in attribute.g.node for name in inner.output}
            own |= {each.name for each in (*attribute.g.input, *attribute.g.initializer)}
            used = [name for inner in attribute.g.node for name in names_used(inner)]
            used += [each.name for each in attribute.g.output]
            yield from (name for name in used if name not in own)


def label_of(node: Any) -> str:
    """A node need not have a name, but its outputs do."""
    return text_of(node.name or next(filter(None, node.output), node.op_type))


def inputs_of(proto: Any) -> list[Any]:
    """The inputs that a caller can give. An initializer of the same name is only a default, except
    in old models, which had to list each weight as an input."""
    graph = proto.graph
    stored = {each.name for each in graph.initializer}
    stored |= {each.values.name for each in graph.sparse_initializer}
    has_defaults = proto.ir_version >= _FIRST_WITH_DEFAULTS
    return [each for each in graph.input if has_defaults or each.name not in stored]


class _OutOfOrderError(AffineError):
    """A value is used that has no definition so far."""


class GraphReader:
    def __init__(self, model: Model) -> None:
        self.model = model
        graph = model.proto.graph
        self._defaults = {each.name: each for each in graph.initializer}
        self._defaults |= {each.values.name: each for each in graph.sparse_initializer}
        self._inputs = inputs_of(model.proto)
        self.variables = Variables(self._inputs)
        self._functions = {
            (_domain(f.domain), f.name, f.overload): f for f in model.proto.functions
        }
        self._expansions: dict[object, int] = {}
        self._inlined = 0
        self._sorts = False

    def _refusal(self, problem: str, kind: type[AffineError] = AffineError) -> AffineError:
        return kind(
            f"{self.model.path}: " + "".join(c if c.isprintable() else " " for c in problem)
        )

    def main(self) -> Function:
        graph, opsets = self.model.proto.graph, _opsets(self.model.proto.opset_import)
        try:
            block = self._graph(graph, _Context({}, opsets))
        except _OutOfOrderError:
            # The specification wants nodes in order, but runtimes sort them.
            self._sorts, self._inlined = True, 0
            block = self._graph(graph, _Context({}, opsets))
        name = text_of(graph.name) or "main"
        arguments = list(map(self._argument, self._inputs))
        empty = [size >= 0 for each in self._inputs for size in self._empty_by_default(each)]
        return Function(GraphNode("graph", name), [block], arguments, given=empty)

    def _empty_by_default(self, declared: Any) -> list[Expr]:
        """The sizes that are 0 unless the input is given. Its default must fit what it declares."""
        default, shape = self._defaults.get(declared.name), self.variables.shapes.get(declared.name)
        if default is None or shape is None:
            return []
        pairs = list(zip(shape, default.dims, strict=False))
        fits = len(shape) == len(default.dims) and all(a.constant in (None, b) for a, b in pairs)
        code = getattr(default, "values", default).data_type
        if not fits or code != declared.type.tensor_type.elem_type:
            raise self._refusal(f"the default of `{text_of(declared.name)}` is not of its type")
        return [size for size, count in pairs if count == 0 and size.constant is None]

    def _argument(self, declared: Any) -> Known:
        shape = self.variables.shapes.get(declared.name)
        if shape is None:
            return None
        element = element_name(declared.type.tensor_type.elem_type)
        # The default of an input is the model's own, so nobody vouches for the indices in it.
        source = Provenance.OTHER if declared.name in self._defaults else Provenance.INPUTS
        return Shaped(tensor_type(shape, element), Bounded(source))

    def _edge(self, name: str, context: _Context, is_input: bool = False) -> Edge:
        kind, declared = INNER if context.depth else _SHOWN, context.declared.get(name)
        if not name:
            return Edge("", INNER)
        edge = Edge(text_of(name), kind)
        if declared is not None:
            form = declared.WhichOneof("value") or "tensor_type"
            text = kind.text if form == "tensor_type" else form.removesuffix("_type")
            stated = self.variables.stated(declared)
            hides_sizes = is_input and stated is None and not context.depth
            edge.type = ValueType(
                text, is_open=True, hides_sizes=hides_sizes, stated=stated, is_inner=kind.is_inner
            )
            edge.element = element_name(declared.tensor_type.elem_type)
        if is_input and not context.depth and name in self._defaults:
            # Unless the caller gives it, its contents are the model's own, and so are not trusted.
            edge.type = edge.type._replace(is_weight=True)
        return self._defined(name, edge, context)

    def _defined(self, name: str, edge: Edge, context: _Context) -> Edge:
        values = context.values
        if name in (values.maps[0] if isinstance(values, ChainMap) else values):
            raise self._refusal(f"the value `{edge.name}` is defined twice")
        values[name] = edge
        return edge

    def _used(self, name: str, context: _Context, user: str) -> Edge:
        edge = context.values.get(name) if name else ABSENT
        if edge is None:
            problem = (
                f"{user} uses `{text_of(name)}`, which is no input, initializer or node output"
            )
            raise self._refusal(problem, AffineError if self._sorts else _OutOfOrderError)
        return edge

    def _graph(self, graph: Any, context: _Context) -> Block:
        declared = {each.name: each.type for each in graph.value_info}
        for each in (*graph.output, *graph.input):
            if each.type.tensor_type.HasField("shape") or each.name not in declared:
                declared[each.name] = each.type
        context = replace(context, declared=declared)
        # An old model lists the initializers of a subgraph among its inputs too.
        own = {each.name for each in graph.initializer}
        inputs = [e for e in graph.input if e.name not in own] if context.depth else self._inputs
        arguments = [self._edge(each.name, context, is_input=True) for each in inputs]
        stored = [(each.name, each) for each in graph.initializer]
        stored += [(each.values.name, each) for each in graph.sparse_initializer]
        given = set() if context.depth else {each.name for each in inputs}
        nodes = [
            GraphNode(
                "initializer",
                edge.name,
                results=[self._defined(name, edge, context)],
                stored=tensor,
            )
            for name, tensor in stored
            if name not in given
            for edge in [Edge(text_of(name), _WEIGHT)]
        ]
        nodes += [self._node(each, context) for each in self._ordered(graph.node)]
        passes = [self._used(each.name, context, "the graph's output") for each in graph.output]
        return Block(arguments, nodes, passes)

    def _ordered(self, nodes: Sequence[Any]) -> Sequence[Any]:
        if not self._sorts:
            return nodes
        makers = {name: at for at, node in enumerate(nodes) for name in node.output if name}
        before = {
            at: [makers[name] for name in names_used(node) if name in makers]
            for at, node in enumerate(nodes)
        }
        try:
            return [nodes[at] for at in graphlib.TopologicalSorter(before).static_order()]
        except graphlib.CycleError as error:
            cycle = " -> ".join(label_of(nodes[at]) for at in error.args[1])
            raise self._refusal(f"the graph has a cycle: {cycle}") from None

    def _node(self, proto: Any, context: _Context) -> GraphNode:
        domain, kind, label = _domain(proto.domain), proto.op_type, context.prefix + label_of(proto)
        operands = [self._used(name, context, f"node {label}") for name in proto.input]
        attributes = {}
        for each in proto.attribute:
            given = context.bound.get(each.ref_attr_name) if each.ref_attr_name else each
            if given is not None:
                attributes[text_of(each.name)] = given
        name = f"{text_of(domain)}.{text_of(kind)}" if domain else text_of(kind)
        node = GraphNode(name, label, operands, (), attributes, context.opsets.get(domain, 0))
        node.proto = proto
        if graphs := {key: each.g for key, each in attributes.items() if each.type == GRAPH}:
            node.graphs = {key: self._subgraph(g, context) for key, g in graphs.items()}
        key = domain, kind, proto.overload
        if self._functions and key in self._functions:
            if key in context.callers:
                raise self._refusal(f"the function {name} calls itself")
            node.body = self.inlined(self._functions[key], node, (*context.callers, key))
        node.results = [self._edge(output, context) for output in proto.output]
        for edge in node.results:
            edge.maker = node
        return node

    def _subgraph(self, graph: Any, context: _Context) -> Block:
        if context.depth >= _MAX_NESTING:
            raise self._refusal(f"graphs are nested more than {_MAX_NESTING} deep", LimitError)
        inner = replace(context, values=ChainMap({}, context.values), depth=context.depth + 1)
        return self._graph(graph, inner)

    def _expanded(self, nodes: Sequence[Any], depth: int = 0) -> int:
        """How many nodes there are once each call is replaced by its function's body."""
        count = len(nodes)
        for node in nodes if depth <= 2 * _MAX_NESTING else ():
            graphs = [each.g for each in node.attribute if each.type == GRAPH]
            count += sum(self._expanded(graph.node, depth + 1) for graph in graphs)
            key = _domain(node.domain), node.op_type, node.overload
            if key in self._functions and key not in self._expansions:
                self._expansions[key] = 0  # a function that calls itself is refused when it is read
                self._expansions[key] = self._expanded(self._functions[key].node, depth + 1)
            count += self._expansions.get(key, 0)
        return count

    def inlined(self, function: Any, call: GraphNode, callers: tuple[object, ...] = ()) -> Block:
        """The body of a `FunctionProto`, on the operands and the attributes of one call."""
        if len(callers) <= 1:  # the count takes in the calls further down
            self._inlined += self._expanded(function.node)
        if self._inlined > MAX_INLINED_NODES or len(callers) > _MAX_NESTING:
            limits = f"{MAX_INLINED_NODES:,} nodes, or nest more than {_MAX_NESTING} deep"
            raise self._refusal(f"its functions expand to more than {limits}", LimitError)
        values = dict.fromkeys(function.input, ABSENT)
        values.update(zip(function.input, call.operands, strict=False))
        opsets = {**_opsets(self.model.proto.opset_import), **_opsets(function.opset_import)}
        bound = {**{each.name: each for each in function.attribute_proto}, **call.attributes}
        context = _Context(values, opsets, f"{call.node}/", bound, callers, depth=len(callers) + 1)
        nodes = [self._node(each, context) for each in self._ordered(function.node)]
        user = f"the function {call.name}"
        return Block((), nodes, [self._used(name, context, user) for name in function.output])
