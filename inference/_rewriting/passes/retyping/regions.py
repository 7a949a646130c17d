"""Loops and branches, whose regions must yield the types of their results."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.operations import Value
from inference._rewriting.editing.draft import Draft
from inference._rewriting.editing.editor import terminator
from inference._rewriting.editing.type_text import sizes_of
from inference._rewriting.passes.retyping.change import (
    Change,
    Types,
    all_static,
    clash,
    resized,
)
from inference._rewriting.passes.static_signatures import common


def _yielding(types: Types, op: MlirOp, wanted: Sequence[str]) -> list[str]:
    """The types of the results. A region that never ends may yield other sizes, and must be valid
    all the same."""
    blocks = [block for region in op.regions for block in region if block.exits]
    results = list(wanted)
    for block in blocks if op.name != "scf.forall" else ():
        for at, value in enumerate(block.passes):
            if clash(types.sizes(op, value), sizes_of(wanted[at]) or ()):
                results[at] = op.results[at].type.text
        types.passed[terminator(block)] = results
    return results


def branch(types: Types, op: MlirOp) -> Change:
    results = _yielding(types, op, all_static(types, op, op.results))
    return Change([value.type.text for value in op.operands], results)


def _agreed(types: Types, op: MlirOp, *lists: Sequence[Value]) -> list[str]:
    """The types of values that take one another's place."""
    rows = zip(*lists, strict=True)
    return [resized(vs[0].type.text, common(*(types.sizes(op, v) for v in vs))) for vs in rows]


def _retyped(types: Types, *regions: tuple[Sequence[Value], list[str]]) -> Callable[[Draft], None]:
    """Gives the arguments of each region their types, and the edit that shows those."""
    arguments = [(at, *pair) for at, each in enumerate(regions) for pair in zip(*each, strict=True)]
    for _, argument, text in arguments:
        types.editor.original(argument).type = text

    def edit(draft: Draft) -> None:
        is_shown = draft.is_generic or draft.op.name != "stablehlo.while"
        for region, argument, text in arguments if is_shown else ():
            draft.redefine(argument.name, type=text, region=region)

    return edit


def loop(types: Types, op: MlirOp) -> Change:
    """A carried value is as static as it is at the start of each iteration, and at the end."""
    arguments, kept = op.regions[0][0].arguments, len(op.operands) - len(op.results)
    carried = arguments[len(arguments) - len(op.results) :]
    results = _yielding(types, op, _agreed(types, op, op.results, op.operands[kept:], carried))
    operands = [*(value.type.text for value in op.operands[:kept]), *results]
    return Change(operands, results, _retyped(types, (carried, results)))


def while_loop(types: Types, op: MlirOp) -> Change:
    """Its operands go round through the first region, and its results through the second."""
    (head,), (body,) = op.regions
    results = operands = _agreed(types, op, op.operands, head.arguments, body.passes)
    if op.name != "stablehlo.while":  # whose head only tests, and passes nothing on
        results = _agreed(types, op, op.results, body.arguments, head.passes[1:])
        types.passed[terminator(head)] = ["i1", *results]
    types.passed[terminator(body)] = operands
    edit = _retyped(types, (head.arguments, operands), (body.arguments, results))
    return Change(operands, results, edit)
