"""Finds the operands whose contents an operator such as `add_` has changed through some view."""

from __future__ import annotations

from collections.abc import Callable, Collection

from inference._frontends.pt2.reading.records import Edge, Node
from inference._ir.operations import Block, Value, blocks_of

_KEEP_CONTENTS = ("aten.detach_", "aten.requires_grad_")


def _written(node: Node, is_known: Callable[[Node], bool]) -> list[Edge]:
    if node.is_in_place:
        return [] if node.operator in _KEEP_CONTENTS else list(node.operands[:1])
    inner = [op for block in blocks_of(node) for op in block.ops if isinstance(op, Node)]
    may_write = not is_known(node) or any(_written(op, is_known) for op in inner)
    return list(node.operands) if may_write else []


def mark_stale(
    block: Block,
    changed: Collection[Value],
    is_known: Callable[[Node], bool],
    is_view: Callable[[Node], bool],
) -> None:
    """`changed` are values that an earlier call may have left with other contents."""
    nodes = [op for op in block.ops if isinstance(op, Node)]
    bases: dict[Value, frozenset[Value]] = {value: frozenset([value]) for value in block.arguments}
    writes = [_written(node, is_known) for node in nodes]
    for node, written in zip(nodes, writes, strict=True):
        shared = node.operands if node.regions else written or node.operands[: is_view(node)]
        own = frozenset[Value]().union(*(bases[edge] for edge in shared))
        bases |= {edge: own or frozenset([edge]) for edge in node.results}
    # What is stored with the program keeps a change until the next call.
    ever = {base for written in writes for edge in written for base in bases[edge]} | set(changed)
    last = {base: len(nodes) for base in ever if base.type.is_weight}
    born: dict[Value, int] = {}
    for at, (node, written) in enumerate(zip(nodes, writes, strict=True)):
        node.stale = frozenset(
            edge
            for edge in node.operands
            if any(last.get(base, -1) > born.get(edge, -1) for base in bases[edge])
        )
        born |= dict.fromkeys(node.results, at)
        last |= {b: max(at, last.get(b, at)) for edge in written for b in bases[edge]}
        for inner in blocks_of(node):
            mark_stale(inner, (), is_known, is_view)
