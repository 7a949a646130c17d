"""Loops and branches, whose regions must yield the types of their results."""

from __future__ import annotations

from collections.abc import Sequence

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


def loop(types: Types, op: MlirOp) -> Change:
    """A carried value is as static as it is at the start of each iteration, and at the end."""
    block, count = op.regions[0][0], len(op.results)
    kept = len(op.operands) - count
    carried = list(
        zip(
            op.operands[kept:],
            block.arguments[len(block.arguments) - count :],
            op.results,
            strict=True,
        )
    )
    results = [
        resized(vs[2].type.text, common(*(types.sizes(op, v) for v in vs))) for vs in carried
    ]
    results = _yielding(types, op, results)
    for (_, argument, _), text in zip(carried, results, strict=True):
        types.editor.original(argument).type = text

    def edit(draft: Draft) -> None:
        for (_, argument, _), text in zip(carried, results, strict=True):
            draft.redefine(argument.name, type=text)

    return Change([*(value.type.text for value in op.operands[:kept]), *results], results, edit)


def while_loop(types: Types, op: MlirOp) -> Change:
    """Its operands go round through the first region, and its results through the second."""
    (head,), (body,) = op.regions

    def agreed(*lists: Sequence[Value]) -> list[str]:
        rows = zip(*lists, strict=True)
        return [resized(vs[0].type.text, common(*(types.sizes(op, v) for v in vs))) for vs in rows]

    operands = agreed(op.operands, head.arguments, body.passes)
    if is_hlo := op.name == "stablehlo.while":  # whose head only tests, and passes nothing on
        results = operands
    else:
        results = agreed(op.results, body.arguments, head.passes[1:])
        types.passed[terminator(head)] = ["i1", *results]
    types.passed[terminator(body)] = operands
    arguments = [
        (region, argument, text)
        for region, (block, texts) in enumerate([(head, operands), (body, results)])
        for argument, text in zip(block.arguments, texts, strict=True)
    ]
    for _, argument, text in arguments:
        types.editor.original(argument).type = text

    def edit(draft: Draft) -> None:
        for region, argument, text in arguments if draft.is_generic or not is_hlo else ():
            draft.redefine(argument.name, type=text, region=region)

    return Change(operands, results, edit)
