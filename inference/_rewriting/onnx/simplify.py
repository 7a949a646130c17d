"""`simplify` for ONNX: drops the nodes that do nothing, and folds constants and shape code.

A round follows the model once, and rebuilds each graph from what that found. Only what holds on
every run of the old model is used, so the new one computes the same wherever the old one ran.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

from affine import Condition
from inference._frontends.onnx.reading.records import GRAPH, GraphNode
from inference._frontends.onnx.reading.source import library
from inference._interpreter.events import Defined
from inference._interpreter.solution import Solution
from inference._ir.operations import Block, Value
from inference._rewriting.onnx.drafts import Draft, Knowledge, graphs_in, is_standard
from inference._rewriting.onnx.folds import FOLDS, by_formula, evaluated
from inference._rewriting.onnx.shape_code import ShapeCode
from inference._values.known import Shaped, only_element

FIRST_OPSET = 9  # before it, `Constant` holds only floats
_MAX_ROUNDS = 8


def _copy(message: Any) -> Any:
    found = type(message)()
    found.CopyFrom(message)
    return found


def count_nodes(nodes: Sequence[Any]) -> int:
    """With those in their graphs, but without constants."""
    inner = [each.g.node for node in nodes for each in node.attribute if each.type == GRAPH]
    return sum(node.op_type != "Constant" for node in nodes) + sum(map(count_nodes, inner))


class _Plan(NamedTuple):
    nodes: int
    write: Callable[[], None]


class _Round:
    def __init__(self, model: Any, solution: Solution, rebuilds: bool) -> None:
        self._knowledge, self._rebuilds = Knowledge(model, solution), rebuilds
        self._lists_weights = model.ir_version < 4  # an initializer must then be an input too
        self._known = {e.value: e.known for e in solution.events(Defined) if not e.is_dead}
        self._names: dict[Value, str] = {}
        self._body = solution.function.body[0]

    def plan(self, graph: Any) -> _Plan:
        return self._graph(Draft(self._knowledge), self._body, graph)

    def _name(self, value: Value) -> str:
        return self._names.get(value, value.name)

    def _define(self, draft: Draft, value: Value, name: str) -> None:
        self._names[value] = name
        if isinstance(known := self._known.get(value), Shaped) and name:
            draft.known.maps[0].setdefault(name, known)

    def _graph(self, draft: Draft, block: Block, graph: Any) -> _Plan:
        code = ShapeCode(draft, self._rebuilds)
        for value in block.arguments:
            self._define(draft, value, value.name)
            code.note(value.name)
        self._block(draft, code, block, is_inlined=False)
        outputs = [each.name for each in graph.output]
        _give_outputs(draft, outputs, list(map(self._name, block.passes)))
        nodes, used = draft.live(outputs)
        return _Plan(count_nodes(nodes), lambda: self._write(graph, draft, nodes, used))

    def _block(self, draft: Draft, code: ShapeCode, block: Block, is_inlined: bool) -> None:
        for node in cast(Sequence[GraphNode], block.ops):
            for edge in node.results:
                # A branch that joins the graph around it may share a name with another branch.
                is_shared = is_inlined and self._knowledge.definitions[edge.name] > 1
                self._define(
                    draft, edge, draft.fresh(edge.name) if is_shared and edge.name else edge.name
                )
            results = self._node(draft, code, node)
            for edge, name in zip(node.results, results, strict=True):
                self._define(draft, edge, name)
                code.note(name)

    def _node(self, draft: Draft, code: ShapeCode, node: GraphNode) -> Sequence[str]:
        names = list(map(self._name, node.results))
        if node.stored is not None:
            return names if hasattr(node.stored, "values") else [draft.keep(node.stored, names[0])]
        if node.name == "Constant" and "value" in node.attributes:
            return [draft.keep(node.attributes["value"].t, names[0])]
        if (branch := self._taken_branch(node)) is not None:
            self._block(draft, code, branch, is_inlined=True)
            return list(map(self._name, branch.passes))
        new = _copy(node.proto)
        new.input[:], new.output[:] = map(self._name, node.operands), names
        for each in (each for each in new.attribute if each.type == GRAPH):
            self._graph(draft.inner(), node.graphs[each.name], each.g).write()
        if not is_standard(new) or node.graphs or node.flaw or not names:
            return draft.add(new)
        if len(names) == 1 and (found := by_formula(draft, new) or code.found(names[0])):
            return [found]
        if node.name == "Constant":
            return _listed_constant(draft, new)
        if len(names) == 1 and node.name in FOLDS and (found := FOLDS[node.name](draft, new)):
            return [found]
        return evaluated(draft, new) or draft.add(new)

    def _taken_branch(self, node: GraphNode) -> Block | None:
        known = self._known.get(node.operands[0]) if node.name == "If" and node.operands else None
        flag = only_element(known)
        if not isinstance(flag, Condition):
            return None
        cases = {"then_branch": flag, "else_branch": ~flag}.items()
        return next((node.graphs.get(name) for name, c in cases if self._knowledge.holds(c)), None)

    def _write(self, graph: Any, draft: Draft, nodes: list[Any], used: set[str]) -> None:
        inputs = {each.name for each in graph.input}
        own = {name: tensor for name, tensor in draft.constants.maps[0].items() if name in used}
        kept = {
            each.name
            for each in graph.initializer
            if each.name in inputs or own.get(each.name) is each
        }
        stored = [_named(tensor, name) for name, tensor in own.items() if name not in kept]
        if self._lists_weights:
            make = library("onnx.helper").make_node
            nodes[:0], stored = [make("Constant", [], [t.name], value=t) for t in stored], []
        for at in reversed(range(len(graph.initializer))):
            if graph.initializer[at].name not in kept:
                del graph.initializer[at]
        graph.initializer.extend(stored)
        del graph.node[:]
        graph.node.extend(nodes)
        made = {name for node in nodes for name in node.output}
        described = [_copy(each) for each in graph.value_info if each.name in made]
        del graph.value_info[:]
        graph.value_info.extend(described)


def _named(tensor: Any, name: str) -> Any:
    found = _copy(tensor)
    found.name = name
    return found


def _listed_constant(draft: Draft, node: Any) -> Sequence[str]:
    (given,) = node.attribute
    kinds = {
        "value_float": "float32",
        "value_floats": "float32",
        "value_int": "int64",
        "value_ints": "int64",
    }
    if given.name not in kinds:
        return draft.add(node)
    values = library("onnx.helper").get_attribute_value(given)
    return [draft.constant(library("numpy").array(values, kinds[given.name]), node.output[0])]


def _give_outputs(draft: Draft, outputs: Sequence[str], values: Sequence[str]) -> None:
    """Each output keeps its name, and is given by a node of its own graph."""
    make, renamed = library("onnx.helper").make_node, dict[str, str]()
    for output, value in dict(zip(outputs, values, strict=True)).items():
        if value in draft.constants and value != output:
            draft.nodes.append(make("Constant", [], [output], value=draft.constants[value]))
        elif value in draft.makers and value not in (*outputs, *renamed):
            renamed[value] = output
        elif value != output:
            draft.nodes.append(make("Identity", [value], [output]))
    for node in draft.nodes if renamed else ():
        graphs = [g for each in node.attribute if each.type == GRAPH for g in graphs_in(each.g)]
        node.output[:] = [renamed.get(name, name) for name in node.output]
        for user in (node, *(each for graph in graphs for each in graph.node)):
            user.input[:] = [renamed.get(name, name) for name in user.input]


def simplified(model: Any, solve: Callable[[Any], Solution]) -> Any:
    """A copy of the model. `solve` follows one under the policy `FOLDING`."""
    model = _copy(model)
    for _ in range(_MAX_ROUNDS):
        before, solution = count_nodes(model.graph.node), solve(model)
        plans = [_Round(model, solution, rebuilds).plan(model.graph) for rebuilds in (False, True)]
        count, write = min(plans, key=lambda plan: plan.nodes)
        write()
        if count >= before:
            break
    return model
