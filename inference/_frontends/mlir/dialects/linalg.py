"""`linalg`: structured operations through their indexing maps, and pack and unpack."""

from __future__ import annotations

from collections.abc import Sequence, Sized

from affine import AffineMap, Condition, Expr
from inference._frontends.mlir.decoding import (
    Entry,
    copy_into,
    mixed,
    native,
    pure,
    run_body,
    segments,
)
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._frontends.mlir.reading.upgrades import CONTRACTIONS, ELEMENTWISE
from inference._frontends.mlir.work import state_structured
from inference._interpreter.site import Site
from inference._ir.effects import (
    Effects,
)
from inference._ir.operations import Op, Value
from inference._rules.domain import bare_sizes
from inference._rules.indexing import maps_of
from inference._rules.pack import packed_shape, packing_of, unpacked_shape, unpacking_of
from inference._rules.shapes import require_same_shape
from inference._types.types import Shape, product
from inference._values import tensors
from inference._values.contents import table
from inference._values.evaluator import Element, NoFormulaError
from inference._values.known import Known, Shaped, only_element


def structured_maps(op: MlirOp, shapes: Sequence[Sized]) -> tuple[AffineMap, ...]:
    name = op.name.removeprefix("linalg.")
    if name in CONTRACTIONS:
        return tuple(maps_of(op.name, CONTRACTIONS[name]))
    maps = op.indexing_maps()
    if maps is not None:
        return maps
    if name not in ELEMENTWISE and name != "map":
        raise NoFormulaError("it has no indexing maps")
    whole = AffineMap.identity(len(shapes[-1]))
    return tuple(whole if shape else AffineMap(whole.dims, ()) for shape in shapes)


def _loop_sizes(site: Site, maps: tuple[AffineMap, ...], shapes: tuple[Shape, ...]) -> Shape:
    """The layers of a model repeat their maps and shapes, so sizes that need nothing are kept."""
    key = "loop sizes", id(maps), shapes
    earlier: tuple[Shape, object] | None = site.noted(key)
    if earlier is not None:
        return earlier[0]
    if any(len(each.results) != len(shape) for each, shape in zip(maps, shapes, strict=True)):
        raise NoFormulaError("it indexes into a vector")
    known = bare_sizes([each.dim_positions for each in maps], shapes, site)
    if len(known) < len(maps[0].dims) or any(each.symbols for each in maps):
        raise NoFormulaError("its operands do not give the size of each loop")
    sizes = tuple(known[loop] for loop in range(len(known)))
    pairs = [
        (loop, size)
        for each, shape in zip(maps, shapes, strict=True)
        for loop, size in zip(each.dim_positions, shape, strict=True)
    ]
    if all(loop is None or size == sizes[loop] for loop, size in pairs):
        site.note(key, (sizes, maps))  # it keeps the maps alive, so that their identity is theirs
    return sizes


def _structured(site: Site) -> list[Known]:
    if any(value.type.hides_sizes for value in site.operands):
        raise NoFormulaError("the sizes of an operand are not read")
    shapes = [() if v.type.template is None else site.type(v).shape for v in site.operands]
    maps = structured_maps(native(site), shapes)
    sizes = _loop_sizes(site, maps, tuple(shapes))
    site.sweep(maps, shapes, sizes)
    site.for_cost(lambda: state_structured(site, maps, sizes))
    outputs = site.operands[len(site.operands) - len(site.results) :]
    if site.op == "linalg.fill" and outputs:
        return [_filled(site, outputs[0])]
    if outputs and all(size == 1 for size in sizes) and site.operation.regions:
        is_known = any(only_element(each) is not None for each in site.known(site.operands))
        if is_known or any(value.type.holds_integers for value in outputs):
            return _once(site, sizes, outputs)

    def body(inner: Site, _: Shape) -> None:
        # The body sees a scalar operand itself, and some element of any other.
        scalars = zip(site.operands, site.known(site.operands), strict=True)
        arguments = [known if value.type.bits else None for value, known in scalars]
        inner.run(site.operation.regions[0][0], arguments)

    run_body(site, sizes, body)
    return [Shaped(site.type(value)) for value in outputs]


def _filled(site: Site, output: Value) -> Known:
    result, value = site.type(output), only_element(site.known(site.operands)[0])
    is_kept = value is not None and result.element == site.operands[0].type.text
    return Shaped(result, tensors.filled(site, result.shape, value) if is_kept else None)


def _once(site: Site, sizes: Shape, outputs: Sequence[Value]) -> list[Known]:
    """The body runs once. Exporters compute sizes so, in tensors of one element."""
    body = site.operation.regions[0][0]
    arguments = list(map(only_element, site.known(site.operands)))
    yielded: list[Element] = []

    def run(inner: Site, index: Shape) -> None:
        at_zero = dict.fromkeys(index, 0)
        for each in map(only_element, inner.run(body, arguments)):
            if isinstance(each, Expr | Condition):
                yielded.append(each.substitute(at_zero))
            else:
                yielded.append(None if index else each)

    site.over(sizes, run)
    types = [site.type(value) for value in outputs]
    return [
        Shaped(t, table([e]) if product(t.shape) == 1 else None)
        for t, e in zip(types, yielded, strict=True)
    ]


def _attributes(site: Site, dynamic: list[Value]) -> tuple[tuple[int, ...], Shape, tuple[int, ...]]:
    tiles = mixed(site, "static_inner_tiles", dynamic)
    return site.attribute("inner_dims_pos"), tiles, site.attribute("outer_dims_perm") or ()


def _pack(site: Site) -> Known:
    (source,), (target,), padding, dynamic = segments(site)
    shape, result = site.type(source).shape, site.type(target)
    packing = packing_of(site, len(shape), *_attributes(site, dynamic))
    require_same_shape(packed_shape(shape, packing, bool(padding), site), result.shape, site)
    return Shaped(result)


def _unpack(site: Site) -> Known:
    source, target, *dynamic = site.operands
    packed, result = site.type(source).shape, site.type(target)
    packing = unpacking_of(site, packed, *_attributes(site, dynamic))
    unpacked_shape(packed, packing, result.shape, site)
    return Shaped(result)


def _inputs(op: Op) -> Sequence[Value]:
    count = len(op.operands)
    default = count // 2 if op.name == "linalg.reduce" else count - 1
    return op.operands[: (op.attribute("operandSegmentSizes") or [default])[0]]


def _outputs(op: Op) -> Sequence[Value]:
    return op.operands[len(_inputs(op)) :]


_MOVES = Effects(reads=0, writes=1, is_whole=True)
_PACKING = "inner_dims_pos outer_dims_perm static_inner_tiles"
# The first line is what the maps are made from, and the second bears only on the elements.
_STRUCTURED = """indexing_maps strides dilations dimensions permutation
    iterator_types cast kind fun doc library_call"""

RULES = {
    "linalg.index": pure(lambda site: site.box_index(site.attribute("dim")), "dim"),
    "linalg.pack": Entry(_pack, _PACKING, _MOVES),
    "linalg.unpack": Entry(_unpack, _PACKING, _MOVES),
    "linalg.softmax": Entry(copy_into, "dimension", _MOVES),
    "linalg.*": Entry(_structured, _STRUCTURED, Effects(reads=_inputs, writes=_outputs)),
}
