"""The types of a function's arguments and results."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from inference._frontends.mlir.reading.bindings import MlirOp
from inference._rewriting.editing.editor import Editor
from inference._rewriting.editing.syntax import groups, items, masked, skipped
from inference._rewriting.editing.type_text import sizes_of
from inference._rewriting.editing.values import Ssa, listed

FUNCTIONS = ("func.func", "util.func")
_CALLS = ("func.call", "util.call")
RETURNS = ("func.return", "util.return")


def called_by(op: MlirOp) -> MlirOp | None:
    return op.lookup(op.attribute("callee")) if op.name in _CALLS else None


def run_by(op: MlirOp) -> Iterator[MlirOp]:
    """The operation, those within it, and those of each function that it may come to call."""
    ops, callees = [op], {op}
    for each in ops:
        yield each
        ops += each.inner()
        if (callee := called_by(each)) is not None and callee not in callees:
            callees.add(callee)
            ops.append(callee)


def signature_of(function: MlirOp) -> tuple[list[str], list[str]]:
    text = function.attribute_text("function_type")
    mask = masked(text)
    inputs = groups(mask, "(")[0]
    start = skipped(mask, mask.index("->", inputs[1]) + 2)
    results = items(mask, (start, len(mask))) if mask[start] == "(" else [(start, len(mask))]
    return [text[a:b] for a, b in items(mask, inputs)], [text[a:b] for a, b in results]


def set_signature(
    editor: Editor, inputs: Sequence[str], results: Sequence[str], extra: Sequence[Ssa] = ()
) -> None:
    """`extra` are further arguments, after those that it has."""
    function, draft = editor.function, editor.draft(editor.function)
    old = [text for side in signature_of(function) for text in side]
    if draft.is_generic:
        more = [value.type for value in extra]
        draft.set_attribute("function_type", draft.function_type([*inputs, *more], results))
        for block in function.regions[0][:1]:
            for value, new in zip(block.arguments, inputs, strict=True):
                if new != value.type.text:
                    draft.redefine(value.name, type=new)
    else:
        draft.retype(
            *([t for t in side if sizes_of(t) is not None] for side in (old, [*inputs, *results]))
        )
    if extra:
        start = draft.find(r"\^[\w$.-]+").end() if draft.is_generic else 0
        end = draft.group("(", 0, start)[1] - 1
        draft.put((end, end), ", " + listed(f"{value}: {value.type}" for value in extra))
