"""Slices, reshapes, pads and packs, which list their sizes as numbers and operands."""

from __future__ import annotations

from collections.abc import Callable

from inference._frontends.mlir.decoding import DYNAMIC, SLICE
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.operations import Value
from inference._rewriting.editing import restating
from inference._rewriting.editing.draft import Draft
from inference._rewriting.editing.type_text import Sizes, sizes_of, with_sizes
from inference._rewriting.editing.view_types import (
    kept_dims,
    permuted_type,
    reshaped_type,
    slice_type,
    template,
)
from inference._rewriting.passes.retyping.change import (
    Change,
    Types,
    all_static,
    free,
    merged,
    reading,
)

_List = tuple[str, int, Sizes]  # an attribute's name, its first operand, and its new entries


def _entries(op: MlirOp, name: str) -> Sizes:
    return tuple(None if entry == DYNAMIC else entry for entry in op.attribute(name))


def _numbers(types: Types, op: MlirOp, name: str, first: int) -> Sizes:
    """A list of numbers and operands, with each operand that is a constant as that number."""
    found = (types.number(op, value) for value in op.operands[first:])
    numbers = (next(found) if entry is None else entry for entry in _entries(op, name))
    return tuple(None if n is None or n < 0 else n for n in numbers)


def _lists(types: Types, op: MlirOp, names: str) -> list[_List]:
    """The lists whose operands follow the first one, in this order."""
    lists, first = [], 1
    for name in names.split():
        lists.append((name, first, _numbers(types, op, name, first)))
        first += _entries(op, name).count(None)
    return lists


def _folding(op: MlirOp, *lists: _List) -> Callable[[Draft], None]:
    """Writes numbers for operands."""

    def edit(draft: Draft) -> None:
        for name, first, new in reversed(lists):
            pairs = list(zip(_entries(op, name), new, strict=True))
            for at, number in reversed(list(enumerate(n for old, n in pairs if old is None))):
                if number is not None:
                    draft.drop_operand(first + at, number)
            if pairs:
                restating.set_static_list(draft, name, merged(_entries(op, name), new))

    return edit


def _window(types: Types, op: MlirOp, container: int, part: Value) -> tuple[str, str, Change]:
    """The types of the container and of the part, with a change that folds the sizes."""
    offsets, old, steps = (_entries(op, name) for name in SLICE.split())
    first = container + 1 + offsets.count(None)
    sizes, whole = _numbers(types, op, "static_sizes", first), op.operands[container]
    is_parallel = op.name == "tensor.parallel_insert_slice"
    outer = types.editor.value(whole).type if is_parallel else types.static(op, whole)
    if not is_parallel:  # MLIR refuses a static offset into an empty dim, even for an empty slice
        dims = zip(sizes_of(outer) or (), sizes_of(whole.type.text) or (), offsets, strict=True)
        outer = with_sizes(
            outer,
            [was if at is not None and n is not None and at >= n else n for n, was, at in dims],
        )
    kept = kept_dims(whole.type.text, old, steps, part.type.text)
    inner = with_sizes(part.type.text, [sizes[dim] for dim in kept])
    if outer != whole.type.text and outer.startswith("memref"):
        inner = slice_type(outer, offsets, sizes, steps, kept)
    rest = [value.type.text for value in op.operands[container + 1 :]]
    return outer, inner, Change(rest, (), _folding(op, ("static_sizes", first, sizes)))


def extract_slice(types: Types, op: MlirOp) -> Change:
    outer, inner, change = _window(types, op, 0, op.results[0])
    return Change([outer, *change.operands], [inner], change.edit)


def insert_slice(types: Types, op: MlirOp) -> Change:
    outer, inner, change = _window(types, op, 1, op.operands[0])
    return Change([inner, outer, *change.operands], [outer], change.edit)


def reshape(types: Types, op: MlirOp) -> Change:
    """A dim is static exactly if all of its group are."""
    expands, groups = op.name.endswith("expand_shape"), op.attribute("reassociation")
    source, result = op.operands[0], op.results[0]
    short, long = (source, result) if expands else (result, source)
    collapsed, expanded = list(types.sizes(op, short)), list(types.sizes(op, long))
    for at, group in enumerate(groups):
        if (collapsed[at] is None) != any(expanded[dim] is None for dim in group):
            collapsed[at] = (sizes_of(short.type.text) or ())[at]
            for dim in group:
                expanded[dim] = (sizes_of(long.type.text) or ())[dim]
    before, after = (collapsed, expanded) if expands else (expanded, collapsed)
    given = with_sizes(types.editor.value(source).type, before)
    made = with_sizes(result.type.text, after)
    if given.startswith("memref"):
        made = reshaped_type(given, groups, tuple(after), expands)
    lists = [("static_output_shape", 1, tuple(after))] if op.operands[1:] else []
    return Change([given, *(v.type.text for v in op.operands[1:])], [made], _folding(op, *lists))


def transpose(types: Types, op: MlirOp) -> Change:
    source = types.static(op, op.operands[0])
    return Change([source], [permuted_type(source, op.attribute("permutation").dim_positions)])


def reinterpret(types: Types, op: MlirOp) -> Change:
    """Static sizes make the strides of the identity layout static too."""
    lists, text = _lists(types, op, SLICE), op.results[0].type.text
    made = template(text)
    folded = lists if made is not None and made.is_identity else lists[1:2]
    return Change(
        reading(types, op).operands, [with_sizes(text, lists[1][2])], _folding(op, *folded)
    )


def _ends_empty(types: Types, op: MlirOp, last: Value) -> bool:
    """MLIR lowers it to `insert_slice`, and refuses a static offset past the last element."""
    return 0 in types.sizes(op, last) or 0 in types.sizes(op, op.results[0])


def concat(types: Types, op: MlirOp) -> Change | None:
    return None if _ends_empty(types, op, op.operands[-1]) else free(types, op)


def pad(types: Types, op: MlirOp) -> Change | None:
    if _ends_empty(types, op, op.operands[0]):
        return None
    return free(types, op)._replace(edit=_folding(op, *_lists(types, op, "static_low static_high")))


def pack(types: Types, op: MlirOp) -> Change:
    name = "static_inner_tiles"
    first = len(op.operands) - _entries(op, name).count(None)
    tiles = _numbers(types, op, name, first)
    operands = all_static(types, op, op.operands)
    return Change(operands, operands[1:2], _folding(op, (name, first, tiles)))
