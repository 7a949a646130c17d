"""Sequences of tensors, and optional values."""

from __future__ import annotations

from affine import FALSE, TRUE, Expr, ceildiv, eq
from inference._frontends.onnx.decoding import Entry, Use
from inference._ir.operations import MAX_TRACKED_ELEMENTS, UNKNOWN_ELEMENT
from inference._rules.axes import reduced_shape
from inference._rules.shapes import concatenated_shape, require_same_shape, with_size
from inference._rules.slices import require_parts
from inference._types.formulas import ONE
from inference._values import sequences
from inference._values.contents import table
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Listed, Shaped, Wrapped


def _position(use: Use, at: int, length: Expr, room: int = 0) -> int | None:
    """Counted from the front, if it is constant. Without one, it is the last. `room` is 1 if the
    place after the last item counts too."""
    index = use.integer(at) if use.has(at) else length - 1 + room
    why = "the position {} must lie within the {} items"
    use.site.require((index >= -length) & (index < length + room), why, index, length)
    at_front = use.site.simplify(index).constant
    if at_front is None or length.constant is None:
        return None
    return at_front + length.constant if at_front < 0 else at_front


def _empty(use: Use) -> Listed:
    return sequences.of_items((), use.data_type("dtype", "f32"))


def _insert(use: Use) -> Listed:
    source = use.sequence(0)
    if len({source.element, use.element(1)} - {UNKNOWN_ELEMENT}) > 1:
        raise use.invalid(f"it puts {use.element(1)} into a sequence of {source.element}")
    return sequences.inserted(source, use.tensor(1), _position(use, 2, source.length, room=1))


def _erase(use: Use) -> Listed:
    source = use.sequence(0)
    at = _position(use, 1, source.length)
    if source.items is None or at is None:
        return Listed(source.length - 1, source.element, source.alike)
    return sequences.of_items((*source.items[:at], *source.items[at + 1 :]), source.element)


def _at(use: Use) -> Known:
    source = use.sequence(0)
    at = _position(use, 1, source.length)
    if source.items is not None and at is not None and 0 <= at < len(source.items):
        return source.items[at]
    return sequences.some_item(source, use.site)


def _split(use: Use) -> Listed:
    site, shape, element = use.site, use.shape(0), use.element()
    dim = use.axis(len(shape), 0)
    size = shape[dim]
    if not use.has(1):
        return Listed(size, element, reduced_shape(shape, [dim], bool(use.number("keepdims", 1))))
    parts = use.integers(1, [0, 1])
    if use.shape(1, 0, 1):
        require_parts(size, parts, site)
    else:
        site.require(parts[0] >= 1, "the size {} of each part must be positive", parts[0])
        count = site.simplify(ceildiv(size, parts[0]))
        if count.constant is None or count.constant > MAX_TRACKED_ELEMENTS:
            each = parts[0] if site.holds(eq(size % parts[0], 0)) else None
            return Listed(count, element, (*shape[:dim], each, *shape[dim + 1 :]), cut=(dim, size))
        last = size - parts[0] * (count - 1)
        parts = (*parts * (count.constant - 1), last)[: count.constant]
    return sequences.of_items([use.result(with_size(shape, dim, part)) for part in parts], element)


def _concat(use: Use) -> Shaped:
    site, source, is_stacked = use.site, use.sequence(0), use.number("new_axis", 0)
    site.require(source.length >= 1, "the number of items, {}, must not be 0", source.length)
    if source.items:
        shapes = [item.type.shape for item in source.items]
        dim = use.axis(len(shapes[0]) + is_stacked)
        if not is_stacked:
            return use.result(concatenated_shape(shapes, dim, site), source.element)
        for other in shapes[1:]:
            require_same_shape(shapes[0], other, site)
        return use.result([*shapes[0][:dim], source.length, *shapes[0][dim:]], source.element)
    if source.alike is None:
        raise NoFormulaError("the rank of the items is not known")
    dim, sizes = use.axis(len(source.alike) + is_stacked), list(source.alike)
    if is_stacked:
        sizes.insert(dim, ONE)
    if any(size is None for at, size in enumerate(sizes) if at != dim):
        site.not_followed("the items may differ in their sizes")
    sizes[dim] = None if (each := sizes[dim]) is None else each * source.length
    if source.cut is not None and source.cut[0] == dim and not is_stacked:
        sizes[dim] = source.cut[1]
    return use.result([site.fresh(True) if n is None else n for n in sizes], source.element)


def _optional(use: Use) -> Wrapped:
    return Wrapped(TRUE, use.known(0)) if use.has(0) else Wrapped(FALSE, None)


def _has_element(use: Use) -> Shaped:
    known = use.known(0) if use.has(0) else Wrapped(FALSE, None)
    flag = known.is_present if isinstance(known, Wrapped) else None if known is None else TRUE
    return use.result((), "i1", table([flag]))


def _get_element(use: Use) -> Known:
    known = use.known(0)
    if known is None:
        raise NoFormulaError("the value is not known to be there")
    if not isinstance(known, Wrapped):
        return known
    use.site.require(known.is_present, "the optional value must be there")
    return known.content


RULES = {
    "SequenceEmpty": Entry(_empty, "dtype"),
    "SequenceConstruct": Entry(lambda use: sequences.of_items(use.tensors(), use.element())),
    "SequenceInsert": Entry(_insert),
    "SequenceErase": Entry(_erase),
    "SequenceAt": Entry(_at),
    "SequenceLength": Entry(lambda use: use.result((), "i64", table([use.sequence(0).length]))),
    "SplitToSequence": Entry(_split, "axis keepdims"),
    "ConcatFromSequence": Entry(_concat, "axis new_axis"),
    "Optional": Entry(_optional, "type"),
    "OptionalHasElement": Entry(_has_element),
    "OptionalGetElement": Entry(_get_element),
}
