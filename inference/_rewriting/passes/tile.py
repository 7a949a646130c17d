"""`tile`: a structured operation becomes loops over its tiles, and runs on the slices of each."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from affine import AffineMap, Expr
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._rewriting.body import Body
from inference._rewriting.editing.editor import spells_its_regions
from inference._rewriting.editing.places import written_in
from inference._rewriting.editing.type_text import element_of
from inference._rewriting.editing.values import Ssa, listed
from inference._rewriting.editing.view_types import is_sliceable
from inference._rewriting.emitting import slicing
from inference._rewriting.emitting.emitter import Emitter
from inference._rewriting.passes.packs import PACK, UNPACK, Packed, tile_packed
from inference._rewriting.passes.structured import Structured
from inference._rewriting.passes.tile_overlap import overlap
from inference._rewriting.passes.tile_padding import Padding
from inference._rewriting.passes.tile_plan import Plan, TileWindow, plan_tiles
from inference._types.formulas import ZERO


def _is_fixed(window: TileWindow, structured: Structured) -> bool:
    """Whether the subscript is the same in every tile. A map of `linalg` can have no symbols."""
    return window.subscript.variables <= {str(dim) for dim in structured.maps[0].dims}


def _keeps_order(tile_sizes: Sequence[int]) -> bool:
    """Whether loops that are tiled so run their iterations in the order that they had."""
    return not any(list(itertools.dropwhile(lambda size: size == 1, tile_sizes))[1:])


def _obstacle(emitter: Emitter, structured: Structured, tile_sizes: Sequence[int]) -> str:
    for value in structured.op.operands:
        if value.type.is_vector or (value.type.template and not is_sliceable(value.type.text)):
            return f"no slice can be taken of a {value.type.text}"
    if effect := structured.effect():
        return f"its {effect.name} would run in another order"
    keeps_reductions = _keeps_order([tile_sizes[at] for at in structured.reductions])
    if not keeps_reductions and structured.combiners() is None:
        return "its reduction would run in another order, and is no plain sum, product or extremum"
    return (
        "" if _keeps_order(tile_sizes) else overlap(emitter.body, structured.op, keeps_reductions)
    )


class Tiler:
    """Makes the operation run on one tile. The emitter gathers what must stand before it."""

    def __init__(self, emitter: Emitter, structured: Structured, plan: Plan) -> None:
        self._inside, self._structured, self._plan = emitter, structured, plan
        self._body, self._editor, self._op = emitter.body, emitter.editor, structured.op
        self._spelled = self._editor.aliases.spelled

    def _box(self, at: int) -> tuple[list[Expr], list[Expr]]:
        return [w.offset for w in self._plan.windows[at]], [w.size for w in self._plan.windows[at]]

    def restate(self, wholes: Sequence[Ssa], padding: Padding | None = None) -> list[Ssa]:
        """It takes its tile of each of the `wholes`. Those slices are given back."""
        op, editor, draft, parts = self._op, self._editor, self._editor.draft(self._op), []
        for at, (part, windows) in enumerate(zip(wholes, self._plan.windows, strict=True)):
            hint = f"{op.operands[at].name}_tile"
            if not all(window.is_whole for window in windows):
                part = slicing.sliced(self._inside, part, *self._box(at), hint)
            parts.append(part)
            draft.set_operand(at, padding.padded(at, part, hint) if padding and windows else part)
        self._restate_maps()
        self._restate_body(parts)
        if padding:
            padding.mask_body()
        outputs = draft.operands[self._structured.inputs :][: len(op.results)]
        draft.results = [editor.new(value.type, "%tile") for value in outputs]
        draft.show_types()
        return parts

    def put_back(self, at: int, new: Ssa, part: Ssa, whole: Ssa) -> Ssa:
        offsets, sizes = self._box(at)
        if self._editor.draft(self._op).operands[at] is not part:
            new = slicing.sliced(self._inside, new, [ZERO] * len(sizes), sizes, "%unpadded")
        return new if part is whole else slicing.inserted(self._inside, new, whole, offsets, sizes)

    def _restate_maps(self) -> None:
        """An operand whose subscript differs between tiles is read in the body instead."""
        structured, draft = self._structured, self._editor.draft(self._op)
        for at in reversed(range(len(structured.maps))):
            old = structured.maps[at]
            results = tuple(
                w.subscript if _is_fixed(w, structured) else ZERO for w in self._plan.windows[at]
            )
            if results != old.results:
                draft.set_item(
                    "indexing_maps", at, self._spelled(str(AffineMap(old.dims, results)))
                )

    def _restate_body(self, parts: Sequence[Ssa]) -> None:
        structured, editor = self._structured, self._editor
        for op in structured.own_indices():
            if origin := self._plan.origins.get(op.attribute("dim")):
                emitter = Emitter(self._body, op)
                index = emitter.define(f"linalg.index {op.attribute('dim')} : index", hint="%index")
                emitter.replace({op.results[0]: emitter.affine(origin.variable + index.variable)})
        for at, windows in enumerate(self._plan.windows):
            if structured.block is None or all(_is_fixed(window, structured) for window in windows):
                continue
            emitter, part = Emitter(self._body, written_in(structured.block)[0]), parts[at]
            dims = enumerate(structured.maps[at].dims)
            here = {
                d: emitter.define(f"linalg.index {k} : index", hint="%index").variable
                for k, d in dims
            }
            places = listed(
                emitter.affine(window.subscript.substitute(here), "%at") for window in windows
            )
            name = "tensor.extract" if part.type.startswith("tensor") else "memref.load"
            text = f"{name} {part}[{places}] : {self._spelled(part.type)}"
            argument = structured.block.arguments[at]
            editor.substitute(
                argument, emitter.define(text, element_of(part.type), f"{argument.name}_read")
            )
            editor.before[emitter.op][:0] = emitter.lines


def _end(outside: Emitter, plan: Plan, loop: int) -> Ssa:
    """Without iterations no subscript need be in bounds, so no slice may then be taken."""
    end, zero = outside.arith(plan.ends[loop]), outside.body.available.constant(0)
    for size in plan.guards if loop == min(plan.ends) else ():
        test = f"arith.cmpi sgt, {outside.arith(size)}, {zero} : index"
        runs = outside.define(test, "i1", "%runs")
        end = outside.define(f"arith.select {runs}, {end}, {zero} : index", hint="%end")
    return end


def _tile_structured(
    outside: Emitter, structured: Structured, plan: Plan, tiles: Sequence[int], pads: bool
) -> None:
    op, inputs, editor = structured.op, structured.inputs, outside.editor
    inside, operands = Emitter(outside.body, op, is_nested=True), editor.operands(op)
    ranges = {origin: (_end(outside, plan, at), tiles[at]) for at, origin in plan.origins.items()}
    loops = slicing.TileLoops(outside, ranges, operands[inputs:] if op.results else [])
    wholes = operands[:inputs] + (loops.carried or operands[inputs:])
    tiler = Tiler(inside, structured, plan)
    parts = tiler.restate(wholes, Padding(inside, structured, plan, tiles) if pads else None)
    count, results = len(inside.lines), enumerate(editor.draft(op).results, inputs)
    done = [tiler.put_back(at, new, parts[at], wholes[at]) for at, new in results]
    loops.close(op, inside.lines[:count], inside.lines[count:], done)


def tile(body: Body, tile_sizes: Sequence[int], pads: bool) -> None:
    def change(_: Body, op: MlirOp) -> None:
        if (packed := Packed.of(body.editor, op)) is not None and packed.rank == len(tile_sizes):
            tile_packed(body, packed, tile_sizes)
        elif op.name in (PACK, UNPACK) and not op.results:
            body.note(op, "a pack or an unpack is tiled only on tensors")
        structured = Structured.of(op)
        if structured is None or len(structured.maps[0].dims) != len(tile_sizes):
            return
        emitter = Emitter(body, op)
        why = _obstacle(emitter, structured, tile_sizes)
        plan = why or plan_tiles(emitter, structured, tile_sizes)
        if isinstance(plan, str):
            body.note(op, plan)
        elif not all(
            _is_fixed(w, structured) for each in plan.windows[structured.inputs :] for w in each
        ):
            why = "an output's subscript would differ from tile to tile; "
            body.note(op, why + "choose sizes that divide its loops and that its divisors divide")
        elif not spells_its_regions(op) and any(structured.own_indices()):
            body.note(op, "it reads its own indices, which only linalg.generic can shift")
        else:
            _tile_structured(emitter, structured, plan, tile_sizes, pads)

    body.visit(lambda op: op.name.startswith("linalg."), change)
