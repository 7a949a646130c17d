"""`simplify-packs`: packs and unpacks cancel, take in transposes and pads, or become reshapes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from affine import all_of, eq, maximum
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._rewriting.body import Body
from inference._rewriting.editing import restating
from inference._rewriting.editing.editor import terminator
from inference._rewriting.editing.values import Ssa
from inference._rewriting.emitting import slicing
from inference._rewriting.emitting.emitter import Emitter
from inference._rewriting.passes.pack_reshapes import as_reshape
from inference._rewriting.passes.packs import PACK, UNPACK, Packed
from inference._rewriting.passes.producers import PAD, pad_widths, readers, retire
from inference._rules.pack import Packing
from inference._types.formulas import ZERO

TRANSPOSE = "linalg.transpose"


def _maker(body: Body, value: Ssa, name: str) -> MlirOp | None:
    """The operation of this name that gives the value, unless this round has changed it."""
    op = value.maker
    return op if op is not None and op.name == name and not body.has_changes(op) else None


def _replace(emitter: Emitter, new: Ssa, producer: MlirOp | None = None) -> bool:
    op = emitter.op
    emitter.replace({op.results[0]: slicing.as_type(emitter, new, op.results[0].type.text)})
    if producer is not None:
        retire(emitter.body, producer, [op])
    return True


def _meant(emitter: Emitter, packing: Packing) -> Packing:
    tiles = (emitter.body.simplified(emitter.op, emitter.meaning(e)) for e in packing.tiles)
    return packing._replace(tiles=tuple(tiles))


def _cancel(body: Body, outer: Packed) -> bool:
    inner = Packed.of(body.editor, _maker(body, outer.source, UNPACK if outer.is_pack else PACK))
    emitter = Emitter(body, outer.op)
    if inner is None:
        return False
    if _meant(emitter, inner.packing) != _meant(emitter, outer.packing):
        return False
    if outer.is_pack:
        if outer.padding is None or outer.fills_whole_tiles(body, outer.source):
            return _replace(emitter, inner.source, inner.op)
        body.note(outer.op, "it undoes an unpack, but may put other padding in a partial tile")
        return False
    sizes, whole = (slicing.shape_of(emitter, v) for v in (outer.destination, inner.source))
    pairs = [(emitter.meaning(a), emitter.meaning(b)) for a, b in zip(sizes, whole, strict=True)]
    if body.holds(outer.op, all_of(eq(a, b) for a, b in pairs)):
        return _replace(emitter, inner.source, inner.op)
    if inner.padding is None or body.holds(
        outer.op, all_of(pairs[d][0] <= pairs[d][1] for d in inner.packing.dims)
    ):
        part = slicing.sliced(emitter, inner.source, [ZERO] * len(sizes), sizes, "%cut")
        return _replace(emitter, part, inner.op)
    body.note(outer.op, "it undoes a pack, but its result may hold some of the padding")
    return False


def _with_flat_dims(packing: Packing, moved: Sequence[int]) -> Packing:
    """Each dim `d` of the side without tiles has become the dim `moved[d]`."""
    dims, order = (tuple(moved[dim] for dim in each) for each in (packing.dims, packing.order))
    return Packing(dims, packing.tiles, order)


def _with_packed_dims(packing: Packing, taken: Sequence[int]) -> Packing | None:
    """Each dim `d` of the side with tiles is the old `taken[d]`. None if a tile moves outward."""
    rank = len(packing.order)
    if any(dim >= rank for dim in taken[:rank]):
        return None
    inner = [dim - rank for dim in taken[rank:]]
    dims, tiles = tuple(packing.dims[at] for at in inner), tuple(packing.tiles[at] for at in inner)
    return Packing(dims, tiles, tuple(packing.order[dim] for dim in taken[:rank]))


def _inverse(permutation: Sequence[int]) -> list[int]:
    return sorted(range(len(permutation)), key=permutation.__getitem__)


def _transpose_before(body: Body, packed: Packed) -> bool:
    if (op := _maker(body, packed.source, TRANSPOSE)) is None:
        return False
    taken, emitter = op.attribute("permutation"), Emitter(body, packed.op)
    if packed.is_pack:
        packing: Packing | None = _with_flat_dims(packed.packing, taken)
    else:
        packing = _with_packed_dims(packed.packing, _inverse(taken))
    if packing is None:
        body.note(packed.op, "the transpose before it swaps a tile with an outer dim")
        return False
    new = replace(packed, source=body.editor.operands(op)[0], packing=packing)
    return _replace(emitter, new.written(emitter), op)


def _transpose_after(body: Body, op: MlirOp) -> None:
    source, destination = body.editor.operands(op)
    packed = Packed.of(body.editor, _maker(body, source, PACK) or _maker(body, source, UNPACK))
    if packed is None or readers(body, packed.op) != [op]:
        return
    taken, emitter = op.attribute("permutation"), Emitter(body, op)
    if packed.is_pack:
        packing = _with_packed_dims(packed.packing, taken)
    else:
        packing = _with_flat_dims(packed.packing, _inverse(taken))
    if packing is None:
        body.note(op, "it swaps a tile of the pack before it with an outer dim")
    else:
        new = replace(packed, destination=destination, packing=packing)
        _replace(emitter, new.written(emitter), packed.op)


def _is_same_value(a: Ssa, b: Ssa) -> bool:
    makers = [each.maker for each in (a, b) if each.maker and each.maker.name == "arith.constant"]
    return a is b or (len(makers) == 2 and len({op.attribute_text("value") for op in makers}) == 1)


def _pad_before(body: Body, packed: Packed) -> bool:
    op, editor = _maker(body, packed.source, PAD) if packed.is_pack else None, body.editor
    if op is None:
        return False
    emitter, block, (low, high) = Emitter(body, packed.op), op.regions[0][0], pad_widths(body, op)
    source, filling = editor.operands(op)[0], editor.operands(terminator(block))[0]
    if len(block.ops) > 1 or block.passes[0] in block.arguments or op.attribute("nofold"):
        why = "computes its elements, or is marked to stay"
    elif packed.padding is not None and not _is_same_value(packed.padding, filling):
        why = "has another value than its own padding"
    else:
        sizes, claims = map(emitter.meaning, slicing.shape_of(emitter, source)), []
        for dim, size in enumerate(sizes):
            tile = maximum(emitter.meaning(packed.tile_of(dim)), 1)
            more = emitter.meaning(high[dim])
            claims += [
                eq(emitter.meaning(low[dim]), 0),
                eq((size + more).ceildiv(tile), size.ceildiv(tile)),
            ]
        if body.holds(packed.op, all_of(claims)):
            new = replace(packed, source=source, padding=filling)
            return _replace(emitter, new.written(emitter), op)
        why = "may do more than fill the last tiles"
    body.note(packed.op, f"the pad before it {why}")
    return False


def drop_needless_padding(body: Body, packed: Packed) -> bool:
    if packed.padding is None or not packed.fills_whole_tiles(body, packed.source):
        return False
    restating.drop_padding(body.editor.draft(packed.op))
    return True


_FOLDS: Sequence[Callable[[Body, Packed], bool]] = (
    _cancel,
    _transpose_before,
    _pad_before,
    drop_needless_padding,
)


def _change(body: Body, op: MlirOp) -> None:
    if not op.results or not body.is_reached(op):
        return
    if op.name == TRANSPOSE:
        _transpose_after(body, op)
    elif (packed := Packed.of(body.editor, op)) is not None:
        any(fold(body, packed) for fold in _FOLDS)


def _reshape(body: Body, op: MlirOp) -> None:
    if (packed := Packed.of(body.editor, op)) is not None and body.is_reached(op):
        emitter = Emitter(body, op)
        if (result := as_reshape(emitter, packed)) is not None:
            _replace(emitter, result)


def simplify_packs(body: Body) -> None:
    body.visit(lambda op: op.name in (PACK, UNPACK, TRANSPOSE), _change)
    # Reshapes come last, since a pack that has become one cancels nothing.
    if not (body.editor.drafts or body.editor.erased):
        body.visit(lambda op: op.name in (PACK, UNPACK), _reshape)
