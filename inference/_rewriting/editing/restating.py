"""Restates the parts of an operation: its subscripts, its range, its condition or its sizes.

A pass says what the operation is to be, in values and numbers. Only this package knows how that is
spelled, in the custom and in the generic form. The rest of the operation keeps its bytes.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from inference._frontends.mlir.decoding import DYNAMIC
from inference._rewriting.editing.affine_forms import set_span
from inference._rewriting.editing.draft import Draft
from inference._rewriting.editing.syntax import closing, groups
from inference._rewriting.editing.values import Ssa, listed

FORALL_LISTS = ("staticLowerBound", "staticUpperBound", "staticStep")


def set_static_list(draft: Draft, name: str, entries: Sequence[int | None]) -> None:
    """None stands for an entry that an operand gives. A custom form shows them among its
    operands."""
    if draft.is_generic:
        numbers = (DYNAMIC if entry is None else entry for entry in entries)
        draft.set_attribute(name, f"array<i64: {listed(numbers)}>")


def set_subscripts(draft: Draft, buffer_at: int, indices: Sequence[Ssa], name: str = "") -> None:
    """With a `name`, an `affine` access becomes that plain one, which has no map."""
    operands = [*draft.operands[: buffer_at + 1], *indices]
    if draft.is_generic:
        draft.set_generic(operands)
    else:
        draft.put(draft.group("["), f"[{listed(indices)}]")
        draft.operands = operands
    if name:
        draft.rename(name)
        if draft.is_generic:
            draft.drop_attribute("map")


def set_allocation_sizes(draft: Draft, sizes: Sequence[Ssa]) -> None:
    """It gets these dynamic sizes, and no symbols of a layout."""
    if draft.is_generic:
        draft.set_generic(sizes, [len(sizes), 0])
        return
    start, end = draft.group("(")
    symbols = [past for at, past in groups(draft.head, "[") if not draft.head[end:at].strip()]
    draft.put((start, symbols[0] if symbols else end), f"({listed(sizes)})")
    draft.operands = list(sizes)


def drop_padding(draft: Draft) -> None:
    """Takes the padding value from a pack."""
    if draft.is_generic:
        draft.drop_operand(2)
        draft.show_types()
    else:
        draft.put((draft.find(r"\s*padding_value").start(), draft.group("(")[1]), "")
        del draft.operands[2]


def set_row_major(draft: Draft, sizes: Sequence[int]) -> None:
    """Makes a `memref.reinterpret_cast` without dynamic parts view the start of its memory."""
    strides = [math.prod(sizes[at + 1 :]) for at in range(len(sizes))]
    lists = {"static_offsets": [0], "static_sizes": list(sizes), "static_strides": strides}
    for at, (name, entries) in enumerate(lists.items()):
        if draft.is_generic:
            set_static_list(draft, name, entries)
        else:
            draft.put(draft.group("[", at), str(entries))


def set_counter_type(draft: Draft, old: str, new: str) -> None:
    """For an `scf` loop whose bounds have been replaced by values of the type `new`."""
    if draft.is_generic:
        draft.show_types()
    elif new != old:
        draft.put(draft.find(rf":\s*({old})\s*\{{").span(1), new)


def set_forall_counts(draft: Draft, counts: Sequence[Ssa], outputs: Sequence[Ssa]) -> None:
    """Each variable of an `scf.forall` runs from 0 to its count, by 1."""
    dynamic = [count for count in counts if count.literal is None]
    if draft.is_generic:
        draft.set_generic([*dynamic, *outputs], [0, len(dynamic), 0, len(outputs)])
    else:
        shown = listed(count if count.literal is None else count.literal for count in counts)
        draft.put((draft.group("(")[1], draft.group("(", 3)[1]), f" in ({shown})")
        draft.operands = [*dynamic, *outputs]
    ends = [count.literal for count in counts]
    lists: list[Sequence[int | None]] = [[0] * len(ends), ends, [1] * len(ends)]
    for name, entries in zip(FORALL_LISTS, lists, strict=True):
        set_static_list(draft, name, entries)


def set_range(draft: Draft, lower: Ssa, upper: Ssa, step: Ssa) -> None:
    """Gives an `affine.for` in custom form the range of an `scf.for`."""
    draft.operands = [lower, upper, step, *draft.carried]
    # Only the newest MLIR reads a location on the counter of an `scf.for`.
    if location := re.match(r"[^=]*?(\s+loc\()", draft.head):
        draft.put((location.start(1), closing(draft.head, location.end() - 1)), "")
    past = draft.find(r"\s*(?:(?<![\w#$.-])iter_args\b|\{)").start()
    draft.put((draft.find(r"=\s*").end(), past), f"{lower} to {upper} step {step}")


def set_condition(draft: Draft, flag: Ssa) -> None:
    """Gives an `affine.if` in custom form the condition of an `scf.if`."""
    draft.operands = [flag]
    draft.put(set_span(draft), str(flag))
