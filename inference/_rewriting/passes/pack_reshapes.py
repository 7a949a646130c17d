"""A pack or an unpack that keeps the order of its elements, written as reshapes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from affine import Expr
from inference._rewriting.editing.type_text import sizes_of, with_sizes
from inference._rewriting.editing.values import Ssa
from inference._rewriting.emitting import slicing
from inference._rewriting.emitting.emitter import Emitter
from inference._rewriting.passes.packs import Packed
from inference._types.formulas import ZERO

_Groups = Sequence[Sequence[int]]


def _runs(starts: Sequence[int], rank: int) -> _Groups:
    """The dims, cut before each start but the first."""
    return [range(*ends) for ends in itertools.pairwise([0, *starts[1:], rank])]


def _groups(packed: Packed, sizes: Sequence[int | None]) -> tuple[_Groups, _Groups] | None:
    """How the side without tiles and the side with them collapse to one shape. None if elements
    change places. A dim of size 1 may stand anywhere, and then joins its neighbour."""
    packing = packed.packing
    parts = [*((dim, 0) for dim in packing.order), *((dim, 1) for dim in packing.dims)]
    places = [at for at, size in enumerate(sizes) if size != 1 or parts == sorted(parts)]
    if places != sorted(places, key=parts.__getitem__):
        return None
    starts: dict[int, int] = {}
    for at in places:
        starts.setdefault(parts[at][0], at)
    return _runs(list(starts), packed.rank), _runs(list(starts.values()), len(parts))


def _reshaped(
    emitter: Emitter,
    value: Ssa,
    groups: _Groups,
    sizes: Sequence[Expr],
    expands: bool,
) -> Ssa:
    """`sizes` are those of the side with more dims."""
    if len(groups) == len(sizes):
        return value
    fine = with_sizes(value.type, [size.constant for size in sizes])
    static = [[sizes[dim].constant for dim in group] for group in groups]
    coarse = with_sizes(
        fine, [None if None in each else math.prod(n or 0 for n in each) for each in static]
    )
    old, new = (coarse, fine) if expands else (fine, coarse)
    head = f"{slicing.as_type(emitter, value, old)} {[list(group) for group in groups]}"
    head += f" output_shape [{emitter.entries(sizes)}]" if expands else ""
    name, spelled = "expand" if expands else "collapse", emitter.editor.aliases.spelled
    return emitter.define(f"tensor.{name}_shape {head} : {spelled(old)} into {spelled(new)}", new)


def as_reshape(emitter: Emitter, packed: Packed) -> Ssa | None:
    """The result of the operation, or None if it is to stay."""
    body, packing = emitter.body, packed.packing
    tiled, flat = packed.tiled, packed.source if packed.is_pack else packed.destination
    groups = _groups(packed, sizes_of(tiled.type) or ())
    if groups is None or not packed.rank:
        return None
    flat_groups, tiled_groups = groups
    fine, sizes = slicing.shape_of(emitter, tiled), slicing.shape_of(emitter, flat)
    if packed.is_pack and any(
        sum(fine[dim].constant is None for dim in group) > 1 for group in tiled_groups
    ):
        body.note(packed.op, "MLIR cannot lower a reshape of one dim into two dynamic ones")
        return None
    whole = [
        count * packed.tile_of(dim) if dim in packing.dims or count == 1 else sizes[dim]
        for dim, count in enumerate(packing.unpermuted(tuple(fine)))
    ]
    is_whole = (packed.is_pack and packed.padding is None) or packed.fills_whole_tiles(body, flat)
    zeros, value = [ZERO] * len(sizes), packed.source
    if packed.is_pack:
        if not is_whole:
            high = [a - b for a, b in zip(whole, sizes, strict=True)]
            type = with_sizes(flat.type, [size.constant for size in whole])
            value = slicing.padded(emitter, value, (zeros, high), type, packed.padding, "%padded")
        value = _reshaped(emitter, value, flat_groups, whole, expands=False)
        return _reshaped(emitter, value, tiled_groups, fine, expands=True)
    value = _reshaped(emitter, value, tiled_groups, fine, expands=False)
    value = _reshaped(emitter, value, flat_groups, whole, expands=True)
    return value if is_whole else slicing.sliced(emitter, value, zeros, sizes, "%cut")
