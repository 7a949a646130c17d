"""The variables for the dims of a graph's inputs, and the types that it states for its values."""

from __future__ import annotations

import keyword
import re
from collections.abc import Sequence
from typing import Any

from affine import Expr, as_expr, fresh_name, symbol
from inference._frontends.onnx.reading.tensors import element_name
from inference._ir.operations import Stated

_OPERATORS = ("min", "max", "mod", "floordiv", "ceildiv")


def text_of(field: str | bytes) -> str:
    """Protobuf gives bytes for a string that is not UTF-8."""
    return field if isinstance(field, str) else field.decode(errors="replace")


def _is_name(text: str) -> bool:
    is_word = text.isidentifier() and re.fullmatch(r"\w+", text) is not None
    return is_word and not keyword.iskeyword(text) and text not in _OPERATORS


def is_shared_name(text: str) -> bool:
    """Converters write `?`, `-1` or `None` for each dim that they know nothing of."""
    return _is_name(text) or (any(map(str.isalpha, text)) and text != "None")


class Variables:
    """A `dim_param` that is an identifier is its own variable. Any other dynamic dim is named after
    its place, as in `x_0`, and shares that name with the dims that have the same text."""

    def __init__(self, inputs: Sequence[Any]) -> None:
        self.by_text: dict[str, Expr] = {}
        self.shapes: dict[str, tuple[Expr, ...]] = {}
        ranked = [each for each in inputs if each.type.tensor_type.HasField("shape")]
        texts = {text_of(d.dim_param) for each in ranked for d in each.type.tensor_type.shape.dim}
        self._taken = set(filter(_is_name, texts))
        for each in ranked:
            dims = enumerate(each.type.tensor_type.shape.dim)
            self.shapes[each.name] = tuple(self._size(each.name, at, dim) for at, dim in dims)

    def _size(self, owner: str, at: int, dim: Any) -> Expr:
        if dim.HasField("dim_value") and dim.dim_value >= 0:
            return as_expr(dim.dim_value)
        text = text_of(dim.dim_param)
        if text in self.by_text:
            return self.by_text[text]
        name = text
        if not _is_name(text):
            stem = re.sub(r"\W+", "_", text_of(owner), flags=re.ASCII).strip("_")
            name = fresh_name(f"{stem if stem[:1].isalpha() else 'x' + stem}_{at}", self._taken)
            self._taken.add(name)
        if is_shared_name(text):
            self.by_text[text] = symbol(name)
        return symbol(name)

    def stated(self, declared: Any) -> Stated | None:
        """The type that a `TypeProto` states. Text that names no input's dim leaves a size open."""
        tensor = declared.tensor_type
        if not tensor.HasField("shape"):
            return None
        shape = [
            as_expr(dim.dim_value)
            if dim.HasField("dim_value") and dim.dim_value >= 0
            else self.by_text.get(dim.dim_param)
            for dim in tensor.shape.dim
        ]
        return Stated(element_name(tensor.elem_type), tuple(shape))
