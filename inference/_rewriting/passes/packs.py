"""A `linalg.pack` or `linalg.unpack`: its parts, its text, and one tile of its result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from affine import Expr, eq, maximum, minimum
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._rewriting.body import Body
from inference._rewriting.editing.affine_forms import listed_terms
from inference._rewriting.editing.editor import Editor
from inference._rewriting.editing.type_text import Sizes, sizes_of, with_sizes
from inference._rewriting.editing.values import Line, Ssa, listed
from inference._rewriting.emitting import slicing
from inference._rewriting.emitting.emitter import Emitter
from inference._rules.pack import Packing
from inference._types.formulas import ONE, ZERO

PACK, UNPACK = "linalg.pack", "linalg.unpack"


@dataclass(frozen=True)
class Packed:
    """The tiles of its `packing` are local formulas."""

    op: MlirOp
    source: Ssa
    destination: Ssa
    padding: Ssa | None
    packing: Packing

    @staticmethod
    def of(editor: Editor, op: MlirOp | None) -> Packed | None:
        """None for any other operation, and for one on buffers."""
        if op is None or op.name not in (PACK, UNPACK) or not op.results:
            return None
        source, destination, *rest = editor.operands(op)
        has_padding = op.name == PACK and op.attribute("operandSegmentSizes")[2]
        padding = rest.pop(0) if has_padding else None
        (tiles,) = listed_terms(op, ["static_inner_tiles"], iter(rest))
        dims = op.attribute("inner_dims_pos")
        flat = op.operands[op.name == UNPACK].type.template
        order = op.attribute("outer_dims_perm") or tuple(range(len(flat.shape) if flat else 0))
        return Packed(op, source, destination, padding, Packing(dims, tuple(tiles), order))

    @property
    def is_pack(self) -> bool:
        return self.op.name == PACK

    @property
    def rank(self) -> int:
        """That of the side without tiles."""
        return len(self.packing.order)

    @property
    def tiled(self) -> Ssa:
        """The operand with tiles."""
        return self.destination if self.is_pack else self.source

    @property
    def tile_dims(self) -> Sizes:
        """Its inner sizes. MLIR wants `?` just where the tile is an operand, even a constant."""
        return (sizes_of(self.tiled.type) or ())[self.rank :]

    def tile_of(self, dim: int) -> Expr:
        return dict(zip(self.packing.dims, self.packing.tiles, strict=True)).get(dim, ONE)

    def written(self, emitter: Emitter) -> Ssa:
        """A new operation with these parts, under the name that the file has for it."""
        editor, packing = emitter.editor, self.packing
        name, spelled = editor.places.written_name(self.op), editor.aliases.spelled
        parts = [f"{name} {self.source}"]
        if self.padding is not None:
            parts.append(f"padding_value({self.padding} : {self.padding.type})")
        if list(packing.order) != sorted(packing.order):
            parts.append(f"outer_dims_perm = {list(packing.order)}")
        parts.append(f"inner_dims_pos = {list(packing.dims)}")
        pairs = zip(packing.tiles, self.tile_dims, strict=True)
        tiles = listed(emitter.affine(tile) if size is None else size for tile, size in pairs)
        parts.append(f"inner_tiles = [{tiles}] into {self.destination}")
        parts.append(f": {spelled(self.source.type)} -> {spelled(self.destination.type)}")
        return emitter.define(" ".join(parts), self.destination.type)

    def fills_whole_tiles(self, body: Body, flat: Ssa) -> bool:
        """Whether each tiled size of the side without tiles is proved a multiple of its tile."""
        emitter = Emitter(body, self.op)
        shape = list(map(emitter.meaning, slicing.shape_of(emitter, flat)))
        tiles = [(shape[dim], emitter.meaning(self.tile_of(dim))) for dim in self.packing.dims]
        # Its own tiles are positive on any run that has a meaning.
        return all(body.holds(self.op, (t < 1) | eq(size % maximum(t, 1), 0)) for size, t in tiles)


class PackTile:
    """Makes the operation compute one box of its result, into the same box of a `destination`.

    The box has an offset and a size for each dim but the inner ones of a pack, or None for one that
    is whole. The emitter's `head` lines go before the operation, and its others after.
    """

    def __init__(
        self, emitter: Emitter, packed: Packed, box: Sequence[tuple[Expr, Expr] | None]
    ) -> None:
        self._emitter, self._packed, self._box = emitter, packed, box
        whole = slicing.shape_of(emitter, packed.destination)
        cuts = [*box, *[None] * (len(whole) - len(box))]
        self.offsets = [ZERO if cut is None else cut[0] for cut in cuts]
        self.sizes = [
            size if cut is None else cut[1] for cut, size in zip(cuts, whole, strict=True)
        ]
        self.head: list[Line] = []

    def computed(self, destination: Ssa, is_filled: bool, aligned: Sequence[bool]) -> Ssa:
        """`is_filled` says that the box has elements along each dim that it cuts, and `aligned`
        along which it starts at a whole tile."""
        emitter, packed = self._emitter, self._packed
        skipped = [ZERO] * len(self.sizes)
        if packed.is_pack:
            offsets, sizes = self._unpacked_box(is_filled)
        else:
            for dim, is_aligned in enumerate(aligned):
                skipped[dim] = ZERO if is_aligned else self.offsets[dim] % packed.tile_of(dim)
            offsets, sizes = self._packed_box(skipped)
        name, draft = packed.op.operands[0].name, emitter.editor.draft(packed.op)
        source = slicing.sliced(emitter, packed.source, offsets, sizes, f"{name}_tile")
        if is_cut := any(each != 0 for each in skipped):
            wide = [a + b for a, b in zip(skipped, self.sizes, strict=True)]
            target = slicing.empty(emitter, destination.type, wide, "%whole_tiles")
        else:
            target = slicing.sliced(emitter, destination, self.offsets, self.sizes, "%into")
        operands = [source, target]
        operands[packed.is_pack] = self._with_own_tile_dims(operands[packed.is_pack])
        for at, operand in enumerate(operands):
            draft.set_operand(at, operand)
        draft.results = [result := emitter.editor.new(operands[1].type, "%tile")]
        draft.show_types()
        self.head = list(emitter.lines)
        result = slicing.as_type(emitter, result, target.type)
        return slicing.sliced(emitter, result, skipped, self.sizes, "%cut") if is_cut else result

    @property
    def tail(self) -> list[Line]:
        return self._emitter.lines[len(self.head) :]

    def _with_own_tile_dims(self, tiled: Ssa) -> Ssa:
        sizes = (sizes_of(tiled.type) or ())[: self._packed.rank] + self._packed.tile_dims
        return slicing.as_type(self._emitter, tiled, with_sizes(tiled.type, sizes))

    def _unpacked_box(self, is_filled: bool) -> tuple[list[Expr], list[Expr]]:
        packed, offsets, sizes = self._packed, [], []
        for dim, whole in enumerate(slicing.shape_of(self._emitter, packed.source)):
            cut, tile = self._box[packed.packing.order.index(dim)], packed.tile_of(dim)
            start, size = (ZERO, whole) if cut is None else (cut[0] * tile, cut[1] * tile)
            if cut is not None and packed.padding is not None and tile != 1:
                start = start if is_filled else minimum(start, whole)
                size = minimum(size, whole - start)
            offsets.append(start)
            sizes.append(size)
        return offsets, sizes

    def _packed_box(self, skipped: Sequence[Expr]) -> tuple[list[Expr], list[Expr]]:
        packed, sizes = self._packed, slicing.shape_of(self._emitter, self._packed.source)
        offsets = [ZERO] * len(sizes)
        for at, dim in enumerate(packed.packing.order):
            if (cut := self._box[dim]) is not None:
                tile = packed.tile_of(dim)
                offsets[at], sizes[at] = cut[0] // tile, (skipped[dim] + cut[1]).ceildiv(tile)
        return offsets, sizes


def tile_packed(body: Body, packed: Packed, tile_sizes: Sequence[int]) -> None:
    op, editor = packed.op, body.editor
    outside, inside = Emitter(body, op), Emitter(body, op, is_nested=True)
    box: list[tuple[Expr, Expr] | None] = [None] * packed.rank
    ranges, aligned = {}, []
    for dim, step in enumerate(tile_sizes):
        tile = packed.tile_of(dim).constant
        aligned.append(tile is not None and step % tile == 0 if step else True)
        if step:
            end = slicing.size_of(outside, packed.destination, dim)
            origin = editor.new("index", f"%d{dim}")
            if end == 0:
                body.note(op, "one of its loops is empty")
                return
            is_even = body.holds(op, eq(outside.meaning(end) % step, 0))
            size = ZERO + step if is_even else minimum(step, end - origin.variable)
            box[dim], ranges[origin] = (origin.variable, size), (outside.arith(end), step)
    loops = slicing.TileLoops(outside, ranges, [packed.destination])
    part = PackTile(inside, packed, box)
    result = part.computed(loops.carried[0], True, aligned)
    done = slicing.inserted(inside, result, loops.carried[0], part.offsets, part.sizes)
    loops.close(op, part.head, part.tail, [done])
