"""Pads the slices of a partial tile at their high ends, so that the operation on them is static."""

from __future__ import annotations

import re
from collections.abc import Sequence

from affine import Expr, as_expr
from affine.view import linear_parts
from inference._rewriting.editing.editor import terminator
from inference._rewriting.editing.type_text import element_of, sizes_of, with_sizes
from inference._rewriting.editing.values import Ssa
from inference._rewriting.emitting import slicing
from inference._rewriting.emitting.emitter import Emitter
from inference._rewriting.passes.structured import Structured
from inference._rewriting.passes.tile_plan import Plan
from inference._types.formulas import ZERO

_INTEGER = re.compile(r"i\d+|index")
_HINTS = {"0.0": "%zero", "-0.0": "%minus_zero"}
_FLOAT = re.compile(r"(?:b|t)?f(?!8E8M0)\d\w*")


def _obstacle(structured: Structured, plan: Plan) -> str:
    op, dims = structured.op, structured.maps[0].dims
    types = [value.type.text for value in op.operands if sizes_of(value.type.text) is not None]
    if not op.results:
        return "a buffer cannot be padded in place"
    if hazard := structured.hazard():
        return f"its {hazard.name} might fail on the padding"
    if not all(_INTEGER.fullmatch(e) or _FLOAT.fullmatch(e) for e in map(element_of, types)):
        return "it is not known what to pad its elements with"
    for windows in plan.windows:
        for parts in (linear_parts(window.subscript, dims) for window in windows):
            if parts is None or parts[1] != 0:
                return "a subscript divides or counts down"
    written = [window.subscript for each in plan.windows[structured.inputs :] for window in each]
    if any(subscript != 0 and subscript not in dims for subscript in written):
        return "an output's subscript is not just one loop"
    return ""


class Padding:
    """`extents` has each loop's extent in a padded tile."""

    def __init__(
        self, emitter: Emitter, structured: Structured, plan: Plan, tiles: Sequence[int]
    ) -> None:
        self._emitter, self._structured, self._plan = emitter, structured, plan
        self.extents, self._masked, op = list(plan.tiling.sizes), [], structured.op
        self._filling: dict[int, str] | None = None  # for the operands that are not padded with 0
        partial = [at for at in plan.origins if self.extents[at].constant is None]
        if partial and (why := _obstacle(structured, plan)):
            emitter.body.note(op, f"it is tiled but not padded: {why}")
            return
        for at in partial:
            filling = structured.neutral_padding(at) if at in structured.reductions else None
            if filling is not None and self._filling in (None, filling):
                self._filling = filling
            elif at in structured.reductions:
                if op.name != "linalg.generic":
                    why = f"its loop {at} is tiled but not padded: padding would change its result"
                    emitter.body.note(op, why)
                    continue
                self._masked.append(at)
            self.extents[at] = as_expr(tiles[at])

    def _constant(self, element: str, literal: str) -> Ssa:
        available = self._emitter.body.available
        if _INTEGER.fullmatch(element):
            return available.constant(int(literal), element)
        number = "0.0" if literal == "0" else literal
        key, hint = (element, number), _HINTS.get(number, "%neutral")
        new = self._emitter.editor.new(element, hint)
        return available.find(key) or available.hoist(
            key, f"arith.constant {number} : {element}", new
        )

    def padded(self, at: int, value: Ssa, hint: str) -> Ssa:
        emitter, windows = self._emitter, self._plan.windows[at]
        dims = self._structured.maps[at].dims
        last = {dim: n - 1 for dim, n in zip(dims, self.extents, strict=True)}
        if self.extents == list(self._plan.tiling.sizes):
            return value
        sizes: list[Expr] = [window.subscript.substitute(last) + 1 for window in windows]
        high = [size - window.size for size, window in zip(sizes, windows, strict=True)]
        if all(each == 0 for each in high):
            return value
        static = [
            size.constant if gain != 0 else old
            for size, gain, old in zip(sizes, high, sizes_of(value.type) or (), strict=True)
        ]
        type, element = with_sizes(value.type, static), element_of(value.type)
        filling = self._constant(element, (self._filling or {}).get(at, "0"))
        ends = [ZERO] * len(high), high
        return slicing.padded(emitter, value, ends, type, filling, f"{hint}_padded")

    def mask_body(self) -> None:
        """Past the end of a reduction, each output keeps its value."""
        block, body = self._structured.block, self._emitter.body
        if not self._masked or block is None:
            return
        last = terminator(block)
        inner, draft = Emitter(body, last), body.editor.draft(last)
        totals = block.arguments[self._structured.inputs :]
        for loop in self._masked:
            index = inner.define(f"linalg.index {loop} : index")
            extent = self._emitter.affine(self._plan.tiling.sizes[loop])
            inside = inner.define(f"arith.cmpi ult, {index}, {extent} : index", "i1", "%inside")
            for at, total in enumerate(map(body.editor.value, totals)):
                text = f"arith.select {inside}, {draft.operands[at]}, {total} : {total.type}"
                draft.set_operand(at, inner.define(text, total.type))
        inner.insert()
