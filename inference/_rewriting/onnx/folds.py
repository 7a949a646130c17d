"""What makes one node needless or simpler. Each fold gives the name of a value that can stand for
the node's result, or None. It may also change the node in place."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Any

from affine import FALSE, TRUE, Expr, eq
from inference._frontends.onnx.reading.source import library
from inference._frontends.onnx.reading.tensors import ELEMENTS
from inference._rewriting.onnx.drafts import Draft, attribute
from inference._types.types import Shape
from inference._values import tensors

_MOST_FOLDED = 1024  # elements by which a constant may outgrow those that it is made from
_RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")
# For these, ONNX's reference gives what a runtime does: each result is exact or rounded once.
_EVALUATED = frozenset(
    """Abs Add And Ceil Concat ConstantOfShape Equal Expand Flatten Floor Gather Greater
    GreaterOrEqual Less LessOrEqual Mul Neg Not Or Reciprocal Reshape Slice Split Sqrt Squeeze Sub
    Tile Transpose Trilu Unsqueeze Where Xor Div Cast CastLike Range""".split()
)
_NUMPY = {"i64": "int64", "i32": "int32", "i1": "bool"}
# The types that hold each value of another.
_WIDER = {"i1": "i32 i64 f32 f64", "i32": "i64 f64", "f16": "f32 f64", "f32": "f64", "bf16": "f32"}
_PAST_ALL_SIZES = (1 << 63) - 1


def _become(node: Any, kind: str, *inputs: str, **attributes: Any) -> None:
    node.CopyFrom(
        library("onnx.helper").make_node(kind, inputs, node.output, node.name, **attributes)
    )


def _same(draft: Draft, a: Shape | None, b: Shape | None) -> bool:
    if a is None or b is None or len(a) != len(b):
        return False
    return all(x == y or draft.knowledge.holds(eq(x, y)) for x, y in zip(a, b, strict=True))


def _has_its_shape(draft: Draft, node: Any, source: str) -> bool:
    return _same(draft, draft.shape(source), draft.shape(node.output[0]))


def by_formula(draft: Draft, node: Any) -> str | None:
    """Integers and flags whose formulas are constant."""
    name = node.output[0]
    found, dims = draft.known.get(name), tensors.constants(draft.shape(name) or ())
    if found is None or found.elements is None or dims is None or found.type.element not in _NUMPY:
        return None
    values: Sequence[Any] | None = tensors.constants(draft.integers(name) or [None])
    if found.type.element == "i1" and all(flag in (TRUE, FALSE) for flag in found.elements):
        values = [flag == TRUE for flag in found.elements]
    if values is None or len(values) != math.prod(dims):
        return None
    array = library("numpy").array(values, _NUMPY[found.type.element])
    return draft.constant(array.reshape(dims), name)


def evaluated(draft: Draft, node: Any) -> list[str] | None:
    """All its operands are constants, and its results are not much larger."""
    names = list(filter(None, node.input))
    if node.op_type not in _EVALUATED or not all(name in draft.constants for name in names):
        return None
    dims = [
        tensors.constants(shape) if (shape := draft.shape(n)) is not None else None
        for n in node.output
    ]
    room = sum(math.prod(draft.constants[name].dims) for name in names) + _MOST_FOLDED
    arrays = {name: draft.array(name) for name in names}
    if None in dims or sum(math.prod(each or ()) for each in dims) > room:
        return None
    kinds = {"V" if each is None else each.dtype.kind for each in arrays.values()}
    is_float_result = (draft.element(node.output[0]) or "").startswith(("f16", "f32", "f64"))
    is_exact = {
        "Div": is_float_result,  # the reference divides integers as floats
        "Range": not is_float_result,
        **dict.fromkeys(("Cast", "CastLike"), is_float_result or "f" not in kinds),
    }
    if not kinds <= set("biuf") or not is_exact.get(node.op_type, True):
        return None
    numpy, opsets = library("numpy"), {"": draft.knowledge.opset}
    with contextlib.suppress(Exception), numpy.errstate(all="ignore"):  # the node then stays
        found = library("onnx.reference").ReferenceEvaluator(node, opsets=opsets).run(None, arrays)
        found = list(map(numpy.asarray, found))
        elements = [
            ELEMENTS[library("onnx.helper").np_dtype_to_tensor_dtype(a.dtype)] for a in found
        ]
        if [a.shape for a in found] == dims and elements == list(map(draft.element, node.output)):
            return [draft.constant(*pair) for pair in zip(found, node.output, strict=True)]
    return None


def _target(draft: Draft, old: Shape | None, new: Shape | None) -> list[int] | None:
    """A constant for `Reshape`: 0 copies a size, and -1 takes what is left."""
    if old is None or new is None:
        return None
    holds = draft.knowledge.holds
    copied = [_same(draft, old[at : at + 1], (size,)) for at, size in enumerate(new)]
    entries = [
        size.constant or (0 if is_copied else -1)
        for size, is_copied in zip(new, copied, strict=True)
    ]
    others = [size for size, entry in zip(new, entries, strict=True) if entry != -1]
    is_clear = -1 not in entries or all(holds(size >= 1) for size in others)
    return entries if len(others) >= len(new) - 1 and is_clear else None


def _reshape(draft: Draft, node: Any) -> str | None:
    sources, new = [node.input[0]], draft.shape(node.output[0])
    while (maker := draft.maker(sources[-1], *_RESHAPES)) is not None:
        sources.append(maker.input[0])
    if found := next((each for each in sources[::-1] if _has_its_shape(draft, node, each)), None):
        return str(found)
    is_dynamic = node.op_type == "Reshape" and node.input[1] not in draft.constants
    for source in sources[::-1] if is_dynamic else sources[:0:-1]:
        if (target := _target(draft, draft.shape(source), new)) is not None:
            _become(node, "Reshape", source, draft.constant(target))
            return None
    if node.op_type == "Reshape" and (given := draft.integers(node.input[1])) is not None:
        if attribute(node, "allowzero") or all(draft.knowledge.holds(e.ne(0)) for e in given):
            node.input[0] = sources[-1]
    elif node.op_type == "Unsqueeze" and (maker := draft.maker(node.input[0], "Unsqueeze")):
        _join_unsqueezes(draft, maker, node, len(new or ()))
    return None


def _join_unsqueezes(draft: Draft, first: Any, node: Any, rank: int) -> None:
    inner, outer = (
        draft.array(each.input[-1]) if each.input[1:] else None for each in (first, node)
    )
    if inner is not None and outer is not None and rank:
        axes = [int(axis) % rank for axis in outer.flat]
        kept = [dim for dim in range(rank) if dim not in axes]
        axes += [kept[axis] for axis in inner.flat]
        _become(node, "Unsqueeze", first.input[0], draft.constant(sorted(axes)))


def _expand(draft: Draft, node: Any) -> str | None:
    old, new = draft.shape(node.input[0]), draft.shape(node.output[0])
    if _same(draft, old, new):
        return str(node.input[0])
    if old is not None and new is not None and node.input[1] not in draft.constants:
        own: list[Expr | None] = [*[None] * (len(new) - len(old)), *old]
        entries = [1 if a == b else b.constant for a, b in zip(own, new, strict=True)]
        if None not in entries:
            node.input[1] = draft.constant(entries)
    return None


def _lists_of_slice(draft: Draft, node: Any) -> list[list[int]] | None:
    """Its starts, ends, axes and steps, if they are constant."""
    given = [draft.array(name) for name in [*node.input[1:], "", ""][:4]]
    if any(array is None and name for array, name in zip(given, node.input[1:], strict=False)):
        return None
    if (shape := draft.shape(node.input[0])) is None or given[0] is None:
        return None
    usual = [[], [], range(len(given[0])), [1] * len(given[0])]
    starts, ends, axes, steps = (
        list(map(int, u if a is None else a)) for a, u in zip(given, usual, strict=True)
    )
    return [starts, ends, [axis % len(shape) for axis in axes], steps]


def _slice(draft: Draft, node: Any) -> str | None:
    if len(node.input) < 3:
        return None
    starts, ends = draft.integers(node.input[1]), draft.integers(node.input[2])
    axes, steps = (draft.array(name) if name else None for name in [*node.input[3:], "", ""][:2])
    if any(name and name not in draft.constants for name in node.input[3:]):
        return None
    is_forward = steps is None or all(steps > 0)
    if is_forward and _has_its_shape(draft, node, node.input[0]):
        return str(node.input[0])
    shape = draft.shape(node.input[0])
    if is_forward and shape and starts and ends and draft.element(node.input[2]) == "i64":
        sizes = [shape[axis] for axis in (range(len(ends)) if axes is None else axes)]
        for at, given in enumerate((starts, ends), 1):
            fixed = [_fixed_end(draft, *pair) for pair in zip(given, sizes, strict=True)]
            if node.input[at] not in draft.constants and None not in fixed:
                node.input[at] = draft.constant(fixed)
    first = draft.maker(node.input[0], "Slice")
    if first and (a := _lists_of_slice(draft, first)) and (b := _lists_of_slice(draft, node)):
        if set(a[2]).isdisjoint(b[2]):
            lists = (draft.constant(x + y) for x, y in zip(a, b, strict=True))
            _become(node, "Slice", first.input[0], *lists)
    return None


def _fixed_end(draft: Draft, end: Expr, size: Expr) -> int | None:
    """A constant that picks the same place of a dim, going forward."""
    if end.constant is not None or draft.knowledge.holds(end >= size):
        return _PAST_ALL_SIZES if end.constant is None else end.constant
    back = (end - size).constant
    return back if back is not None and draft.knowledge.holds(end >= 0) else None


def _transpose(draft: Draft, node: Any) -> str | None:
    order, first = attribute(node, "perm"), draft.maker(node.input[0], "Transpose")
    if order and first and (earlier := attribute(first, "perm")):
        _become(node, "Transpose", first.input[0], perm=(order := [earlier[dim] for dim in order]))
    return node.input[0] if order and order == sorted(order) else None


def _cast(draft: Draft, node: Any) -> str | None:
    new, first = draft.element(node.output[0]), draft.maker(node.input[0], "Cast")
    if new not in ELEMENTS[1:]:
        return None
    if first and new == draft.element(first.input[0]):
        if draft.element(node.input[0]) in _WIDER.get(new or "", "").split():
            return str(first.input[0])
    if node.op_type == "CastLike" and not node.attribute:
        _become(node, "Cast", node.input[0], to=ELEMENTS.index(new or ""))
    return node.input[0] if new == draft.element(node.input[0]) else None


def _is_all(draft: Draft, name: str, value: int) -> bool:
    """Whether a constant has only this number. Adding 0.0 would change a -0.0."""
    tensor = draft.constants.get(name)
    if (
        tensor is None
        or math.prod(tensor.dims) > _MOST_FOLDED
        or (array := draft.array(name)) is None
    ):
        return False
    return bool((array == value).all()) and (value != 0 or array.dtype.kind in "biu")


def _neutral(value: int, commutes: bool = True) -> Callable[[Draft, Any], str | None]:
    def fold(draft: Draft, node: Any) -> str | None:
        for kept, other in [node.input, node.input[::-1]][: 1 + commutes]:
            if _is_all(draft, other, value) and _has_its_shape(draft, node, kept):
                return str(kept)
        return None

    return fold


def _where(draft: Draft, node: Any) -> str | None:
    for flag, kept in ((1, node.input[1]), (0, node.input[2])):
        if _is_all(draft, node.input[0], flag) and _has_its_shape(draft, node, kept):
            return str(kept)
    return None


def _concat(draft: Draft, node: Any) -> str | None:
    axis, parts = attribute(node, "axis"), []
    for name in node.input:
        first, shape = draft.maker(name, "Concat"), draft.shape(name)
        if first is not None and attribute(first, "axis") == axis and draft.integers(name):
            parts += first.input
        elif not shape or shape[axis] != 0:
            parts.append(name)
    node.input[:] = parts or node.input[:1]
    return node.input[0] if len(node.input) == 1 else None


def _if_same_shape(draft: Draft, node: Any) -> str | None:
    return node.input[0] if _has_its_shape(draft, node, node.input[0]) else None


FOLDS: dict[str, Callable[[Draft, Any], str | None]] = {
    **dict.fromkeys(_RESHAPES, _reshape),
    **dict.fromkeys(("Cast", "CastLike"), _cast),
    **dict.fromkeys(("Tile", "Split"), _if_same_shape),
    **dict.fromkeys(("Mul", "And"), _neutral(1)),
    **dict.fromkeys(("Add", "Or"), _neutral(0)),
    **dict.fromkeys(("Div", "Pow"), _neutral(1, commutes=False)),
    "Sub": _neutral(0, commutes=False),
    "Identity": lambda _, node: node.input[0],
    "Dropout": lambda _, node: None if any(node.input[2:]) else node.input[0],
    "Pad": lambda d, node: (
        node.input[0] if node.input[1:] and _is_all(d, node.input[1], 0) else None
    ),
    "Expand": _expand,
    "Slice": _slice,
    "Transpose": _transpose,
    "Where": _where,
    "Concat": _concat,
}
"""For a node with one result."""
