"""Answers the pass for one model: its graph, and which rule runs for which node."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from typing import Any, cast

from inference._frontends.custom import UserRule, adapted
from inference._frontends.onnx.decoding import Results, Use
from inference._frontends.onnx.operators import (
    arithmetic,
    attention,
    constants,
    control,
    elementwise,
    fused_attention,
    indexing,
    layers,
    products,
    quantization,
    reductions,
    resampling,
    selections,
    sequences,
    shapes,
    signal,
    windows,
)
from inference._frontends.onnx.reading.graphs import GraphReader
from inference._frontends.onnx.reading.records import ABSENT, GraphNode
from inference._frontends.onnx.reading.schemas import NEWEST_OPSET, function_body, is_revised
from inference._frontends.onnx.reading.source import Model, load_model
from inference._frontends.onnx.validity import check_declared, check_node, check_results
from inference._frontends.program import Program
from inference._frontends.tables import by_name
from inference._interpreter.front_end import Function
from inference._interpreter.site import Rule, Site
from inference._ir.effects import ASSERTS, Effects
from inference._ir.operations import Block, Op, blocks_of
from inference._types.errors import ShapeError
from inference._values.contents import Bounded
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped

_TABLES = (
    *(arithmetic, attention, constants, control, elementwise, fused_attention, indexing, layers),
    *(products, quantization, reductions, resampling, selections, sequences, shapes, signal),
    windows,
)
RULES = by_name({names: entry for table in _TABLES for names, entry in table.RULES.items()})


def _fitted(site: Site, found: Results) -> list[Known]:
    if not isinstance(found, list):
        return [found] * len(site.results)
    if len(site.results) > len(found):
        raise ShapeError(site.op, f"it has {len(site.results)} outputs, but gives {len(found)}")
    return found[: len(site.results)]


def _with_source(use: Use, known: Known) -> Known:
    """Contents that a rule says nothing of are made from those of all its operands."""
    if isinstance(known, Shaped) and known.contents is None:
        return Shaped(known.type, Bounded(use.source()))
    return known


def _call(body: Block, site: Site) -> list[Known] | Known:
    results = _fitted(site, site.run(body))
    check_declared(site, results)
    return results


class OnnxFrontEnd:
    def __init__(
        self, reader: GraphReader, user_rules: Mapping[str, UserRule], covers_rare_cases: bool
    ) -> None:
        self._reader, self._covers_rare_cases = reader, covers_rare_cases
        self._user_rules = {name: adapted(rule) for name, rule in user_rules.items()}
        main = reader.main()
        self._functions = {main.op.node: main}

    def functions(self) -> Mapping[str, Function]:
        return self._functions

    def rule_for(self, op: Op) -> Rule | None:
        body = cast(GraphNode, op).body
        if op.name in self._user_rules:
            return self._user_rules[op.name]
        return self._by_table if body is None else functools.partial(_call, body)

    def _by_table(self, site: Site) -> list[Known] | Known:
        use = Use(site, self._reader.model.folder, self._covers_rare_cases)
        node = use.node
        if node.stored is not None:
            return constants.initializer(use)
        entry = RULES.get(node.name)
        check_node(use, entry)
        if entry is None or (node.opset > NEWEST_OPSET and is_revised(node)):
            return self._by_definition(site, node)
        if node.opset < entry.since:
            raise NoFormulaError(f"it is not followed at opset {node.opset}")
        for name in node.attributes:
            if name not in entry.attributes:
                raise NoFormulaError(f"its attribute `{name}` is not understood")
            if options := entry.attributes[name]:
                use.choice(name, *options)
        results = _fitted(site, entry.rule(use))
        check_results(use, results)
        return results if node.graphs else [_with_source(use, each) for each in results]

    def _by_definition(self, site: Site, node: GraphNode) -> list[Known] | Known:
        """An operator that the specification defines by a function."""
        known = site.known(node.operands)
        if all(
            isinstance(k, Shaped) or e is ABSENT for k, e in zip(known, node.operands, strict=True)
        ):
            types = [k.type if isinstance(k, Shaped) else None for k in known]
            if (function := function_body(node, types)) is not None:
                return _call(self._reader.inlined(function, node), site)
        raise NoFormulaError("it has no rule")

    def effects(self, op: Op) -> Effects:
        """A graph has no memory, but a node that is not followed may refuse its inputs."""
        return ASSERTS

    def unused_rules(self) -> tuple[str, ...]:
        names: set[str] = set()
        blocks = [block for each in self._functions.values() for block in each.body]
        for block in blocks if self._user_rules else ():
            for op in block.ops:
                names.add(op.name)
                blocks += [*blocks_of(op), *filter(None, [cast(GraphNode, op).body])]
        return tuple(name for name in self._user_rules if name not in names)

    def users_of(self, name: str) -> Iterable[Op]:
        return ()


def read_onnx(source: Any, name: str, user_rules: Mapping[str, UserRule]) -> Program:
    return program_of(load_model(source, name), user_rules)


def program_of(
    model: Model, user_rules: Mapping[str, UserRule], covers_rare_cases: bool = False
) -> Program:
    """With `covers_rare_cases`, no formula rests on an operator doing what it usually does."""
    front = OnnxFrontEnd(GraphReader(model), user_rules, covers_rare_cases)
    return Program(model.path, "", [front], is_graph=True, unused_rules=front.unused_rules())
