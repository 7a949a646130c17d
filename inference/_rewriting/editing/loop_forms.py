"""Restates the head and the end of a `for` loop: to carry more values, or to run in parallel."""

from __future__ import annotations

from collections.abc import Sequence

from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.operations import Block
from inference._rewriting.editing.affine_forms import parallel_bound, read_form, write_form
from inference._rewriting.editing.copying import types_of
from inference._rewriting.editing.draft import Draft
from inference._rewriting.editing.editor import Editor, terminator
from inference._rewriting.editing.places import is_written, written_in
from inference._rewriting.editing.splice import shift
from inference._rewriting.editing.syntax import UneditableError, masked
from inference._rewriting.editing.values import Line, Ssa, listed

FOR_LOOPS = ("scf.for", "affine.for")


def inits_of(editor: Editor, op: MlirOp) -> list[Ssa]:
    return editor.operands(op)[len(op.operands) - len(op.results) :]


def loses_annotations(editor: Editor, op: MlirOp) -> bool:
    """Whether a new head would drop some attribute that the loop has for other tools."""
    marks = (name for name in op.attribute_names() if not op.is_inherent(name))
    return editor.places.is_generic(op) and any(name != "operandSegmentSizes" for name in marks)


def _set_head(editor: Editor, op: MlirOp, head: str, results: Sequence[Ssa]) -> Draft:
    """The loop is in its custom form from then on."""
    draft = editor.draft(op)
    if draft.is_generic:
        draft.pieces[-1] = draft.pieces[-1][: masked(draft.pieces[-1]).index("}") + 1]
    types = f" -> ({types_of(editor, results)})" if results else ""
    draft.pieces[0] = head.replace(" -> ()", types) + " {"
    draft.is_generic, draft.results = False, list(results)
    return draft


def set_end(editor: Editor, block: Block, text: str) -> None:
    """Without a text, the block ends as its operation implies."""
    last, lines = terminator(block), [Line(text, is_pure=False)] if text else []
    if is_written(last):
        editor.insert(last, lines)
        editor.erase(last)
    elif text:
        editor.after[written_in(block)[-1]] += [Line("", is_pure=False), *lines]


def set_carried(
    editor: Editor, op: MlirOp, pairs: Sequence[tuple[object, Ssa]], results: Sequence[Ssa]
) -> None:
    """Each pair has the name of an argument of the body, and its first value."""
    counter, operands = op.regions[0][0].arguments[0], editor.operands(op)
    carried = f" iter_args({listed(f'{name} = {init}' for name, init in pairs)}) -> ()"
    inits = [init for _, init in pairs]
    if op.name == "scf.for":
        kind = "" if counter.type.text == "index" else f" : {counter.type.text}"
        head = "scf.for {} = {} to {} step {}".format(counter.name, *operands[:3])
        _set_head(editor, op, head + carried + kind, results).operands = operands[:3] + inits
        return
    form, step = read_form(editor, op), op.attribute("step")
    head = f"affine.for {counter.name} = 0 to 0" + ("" if step == 1 else f" step {step}")
    _set_head(editor, op, head + carried, results).operands = inits
    if not write_form(editor, op, form):
        raise UneditableError(op)


def make_affine_parallel(
    editor: Editor, op: MlirOp, kinds: Sequence[str], terms: Sequence[Ssa], results: Sequence[Ssa]
) -> None:
    """The results start from the neutral element of each kind of reduction."""
    (lower, upper), block = read_form(editor, op).groups, op.regions[0][0]
    bounds = f"({parallel_bound(editor, 'max', lower)}) to ({parallel_bound(editor, 'min', upper)})"
    head, step = f"affine.parallel ({block.arguments[0].name}) = {bounds}", op.attribute("step")
    head += "" if step == 1 else f" step ({step})"
    head += f""" reduce ({listed(f'"{kind}"' for kind in kinds)}) -> ()""" if kinds else ""
    _set_head(editor, op, head, results)
    set_end(
        editor, block, f"affine.yield {listed(terms)} : {types_of(editor, terms)}" if terms else ""
    )


def make_scf_parallel(
    editor: Editor,
    op: MlirOp,
    bounds: Sequence[Ssa],
    joins: Sequence[tuple[str, Ssa]],
    results: Sequence[Ssa],
) -> None:
    """Each of the `joins` is the operation of a reduction, and what an iteration adds to it."""
    block, inits = op.regions[0][0], inits_of(editor, op)
    head = "scf.parallel ({}) = ({}) to ({}) step ({})".format(block.arguments[0].name, *bounds)
    _set_head(editor, op, head + (f" init ({listed(inits)}) -> ()" if inits else ""), results)
    regions, terms = [], [term for _, term in joins]
    for name, term in joins:
        a, b, joined = (editor.new(term.type, hint) for hint in ("%left", "%right", "%joined"))
        regions.append(
            f"{{\n^bb0({a}: {term.type}, {b}: {term.type}):{shift(2)}\n"
            f"{joined} = {name} {a}, {b} : {term.type}\n"
            f"scf.reduce.return {joined} : {term.type}{shift(-2)}\n}}"
        )
    end = f"scf.reduce({listed(terms)} : {types_of(editor, terms)}) {listed(regions)}"
    set_end(editor, block, end if joins else "")
