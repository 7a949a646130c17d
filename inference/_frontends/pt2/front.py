"""Answers the pass for one exported program: its graph, its guards, and the rule for each node."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from affine import AffineError, Expr
from inference._frontends.custom import UserRule, adapted
from inference._frontends.program import Program
from inference._frontends.pt2 import layouts
from inference._frontends.pt2.decoding import Call, Entry, Made, Result, note_layout
from inference._frontends.pt2.guards import enforce_guard
from inference._frontends.pt2.operators import (
    control,
    creation,
    elementwise,
    indexing,
    joining,
    layers,
    products,
    reductions,
    sizes,
    views,
    windows,
)
from inference._frontends.pt2.reading.archive import SCHEMA_MAJOR, Export, load_export
from inference._frontends.pt2.reading.graphs import GraphReader, tensor_kind
from inference._frontends.pt2.reading.inputs import Inputs
from inference._frontends.pt2.reading.mutation import mark_stale
from inference._frontends.pt2.reading.records import Edge, Node
from inference._interpreter.front_end import Function, Guards
from inference._interpreter.site import Rule, Site
from inference._ir.effects import ASSERTS, Effects
from inference._ir.operations import MAX_NAMED_ELEMENTS, Block, Op, blocks_of
from inference._types.types import as_shape
from inference._values import tensors
from inference._values.contents import Bounded, Formula, Provenance
from inference._values.known import Known, Shaped
from inference._values.stored import of_numbers, tensor_type

_TABLES = (
    *(control, creation, elementwise, indexing, joining, layers, products, reductions, sizes),
    *(views, windows),
)
RULES: dict[str, Entry] = {name: entry for table in _TABLES for name, entry in table.RULES.items()}
_NAME = "forward"
_MOST_STORED = 1 << 20  # integers of one weight that are read
_WEIGHTS = ("parameter", "buffer", "tensor_constant")
_LIKE_THE_EXAMPLE = "that each input has its dims in memory in the order of the example's"


def _entry(node: Node) -> Entry | None:
    if "out" in node.arguments:
        return None
    plain = node.operator if node.operator in RULES else node.operator.removesuffix("_")
    overload = node.name.removeprefix(node.operator)
    return RULES.get(plain + overload) or RULES.get(plain)


def _finished(call: Call, edge: Edge, given: Result) -> Known:
    if not isinstance(given, tuple):
        return given
    made, stated = given if isinstance(given, Made) else Made(given), edge.type.stated
    if stated is None:
        return None
    operands = call.operands() if made.layout is None or made.contents is None else []
    placed = [(each.shape, each.layout) for each in operands]
    note_layout(call.site, edge, made.layout or layouts.as_exported(made.shape, edge.order, placed))
    contents = made.contents or Bounded(tensors.computed_source([t.known for t in operands]))
    return Shaped(tensor_type(made.shape, stated.element), contents)


def _by_table(entry: Entry, site: Site) -> list[Known]:
    call = Call(site)
    found, edges = entry.rule(call), call.node.results
    listed: Sequence[Result] = (
        found if isinstance(found, list) else [cast(Result, found)] * len(edges)
    )
    if len(listed) < len(edges):
        raise call.invalid(f"it has {len(edges)} results, but gives {len(listed)}")
    return [_finished(call, *pair) for pair in zip(edges, listed, strict=False)]


class _Table:
    """One function. The reader's own nodes bring their rules with them."""

    def __init__(self, user_rules: Mapping[str, UserRule]) -> None:
        self.user_rules = {
            name.removeprefix("torch.ops."): adapted(r) for name, r in user_rules.items()
        }
        self.own: dict[Op, Rule] = {}
        self.table: dict[str, Function] = {}

    def node(self, name: str, label: str, rule: Rule, *results: Edge) -> Node:
        self.own[node := Node(name, label, results=results)] = rule
        return node

    def functions(self) -> Mapping[str, Function]:
        return self.table

    def rule_for(self, op: Op) -> Rule | None:
        node = cast(Node, op)
        given = (
            self.own.get(op) or self.user_rules.get(op.name) or self.user_rules.get(node.operator)
        )
        if given is not None or (entry := _entry(node)) is None:
            return given
        return functools.partial(_by_table, entry)

    def effects(self, op: Op) -> Effects:
        """A node that is not followed may refuse its inputs."""
        return ASSERTS

    def users_of(self, name: str) -> Iterable[Op]:
        return ()


def _weight(export: Export, name: str, dims: tuple[int, ...], site: Site) -> Known:
    """Its integers are read once something asks for one, unless it has only a few."""
    edge = cast(Edge, site.results[0])
    assert edge.type.stated is not None
    found, count = tensor_type(as_shape(dims), edge.type.stated.element), math.prod(dims)
    note_layout(site, edge, _dense(edge, len(dims)))
    if found.element not in ("i64", "i32", "i1") or count > _MOST_STORED:
        return Shaped(found, Bounded(Provenance.CONSTANT))

    @functools.cache
    def loaded() -> Shaped:
        numbers = export.stored(name)
        is_read = numbers is not None and len(numbers) == count
        return of_numbers(dims, found.element, numbers or []) if is_read else Shaped(found)

    if count <= MAX_NAMED_ELEMENTS:
        return loaded()
    lazy = Formula(lambda there, at: tensors.element_at(there, loaded(), at), Provenance.CONSTANT)
    return Shaped(found, lazy)


def _dense(edge: Edge, rank: int) -> layouts.Layout:
    return layouts.unknown(rank) if edge.order is None else layouts.Layout(edge.order)


def _place_inputs(edges: Sequence[Edge], site: Site) -> list[Known]:
    for edge, known in zip(edges, site.known(edges), strict=True):
        if isinstance(known, Shaped):
            note_layout(site, edge, _dense(edge, len(known.type.shape)))
    return []


def _declared(inputs: Inputs, site: Site) -> list[Known]:
    for what in inputs.unread:
        site.not_followed(f"{what} is not understood")
    names: dict[str, Expr] = {
        name: e for name in inputs.example if (e := site.parameter(name)) is not None
    }
    for condition in inputs.declared:
        site.enforce(condition.substitute(names), "the range that the export declares")
    return []


def _guards(export: Export, inputs: Inputs, main: Function, edges: list[Edge]) -> Guards:
    front, by_path = _Table({}), inputs.by_path()

    def rule(text: str, site: Site) -> list[Known]:
        enforce_guard(site, text, by_path)
        return []

    nodes = [
        front.node("input", "inputs", functools.partial(_place_inputs, edges)),
        front.node("guard", "ranges", functools.partial(_declared, inputs)),
    ]
    for at, text in enumerate(export.model.get("guards_code") or ()):
        nodes.append(front.node("guard", f"guard_{at}", functools.partial(rule, str(text))))
    front.table[_NAME] = Function(main.op, [Block(edges, nodes, ())], main.arguments)
    return Guards(front, inputs.example, inputs.dynamic_shapes)


def _read(export: Export, front: _Table) -> None:
    module, inputs = export.model["graph_module"], Inputs(export.model)
    graph, signature = module["graph"], module["signature"]
    reader, first = GraphReader(graph), list[Node]()
    stored: dict[str, Edge] = {}
    for argument, spec in zip(graph["inputs"], signature["input_specs"], strict=True):
        ((kind, about),), (edge,) = spec.items(), reader.define(argument)
        if kind in _WEIGHTS:
            meta, name = graph["tensor_values"][edge.name], about[f"{kind}_name"]
            dims = tuple(int(size["as_int"]) for size in meta["sizes"])
            edge.type, stored[name] = tensor_kind(meta["dtype"], len(dims), True, True), edge
            rule = functools.partial(_weight, export, name, dims)
            first.append(front.node(kind, edge.name, rule, edge))
        elif kind in ("user_input", "constant_input"):
            inputs.add(edge if edge.type.text else None)
        else:
            first.append(front.node(kind, edge.name, lambda _: None, edge))
    edges = [edge for edge, _ in inputs.leaves if edge is not None]
    first.append(front.node("input", "inputs", functools.partial(_place_inputs, edges)))
    block = reader.block(edges, tuple(first))
    outputs = [about for spec in signature["output_specs"] for about in spec.values()]
    changed = [stored[name] for each in outputs if (name := each.get("buffer_name")) in stored]
    mark_stale(
        block,
        changed,
        is_known=lambda node: _entry(node) is not None,
        is_view=lambda node: (entry := _entry(node)) is not None and entry.is_view,
    )
    has_view = any(name.startswith("aten.view.") for name in _names(block))
    arguments = [known for edge, known in inputs.leaves if edge is not None]
    main = Function(
        Node("graph", _NAME), [block], arguments, premises=[_LIKE_THE_EXAMPLE] * has_view
    )
    front.table[_NAME] = main._replace(guards=_guards(export, inputs, main, edges))


def _names(block: Block) -> set[str]:
    inner = [_names(each) for op in block.ops for each in blocks_of(op)]
    return {name for op in block.ops for name in (op.name, cast(Node, op).operator)}.union(*inner)


def read_export(source: Any, name: str, user_rules: Mapping[str, UserRule]) -> Program:
    export, front = load_export(source, name), _Table(user_rules)
    try:
        if (major := export.model["schema_version"]["major"]) != SCHEMA_MAJOR:
            raise AffineError(
                f"it has version {major} of the format, and only {SCHEMA_MAJOR} is read"
            )
        _read(export, front)
    except AffineError as error:
        raise AffineError(f"{export.path}: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        problem = f"its graph is not well formed: {type(error).__name__}: {error}"
        raise AffineError(f"{export.path}: {problem}") from None
    names = _names(front.table[_NAME].body[0])
    unused = tuple(each for each in user_rules if each.removeprefix("torch.ops.") not in names)
    return Program(export.path, "", [front], is_graph=True, unused_rules=unused)
