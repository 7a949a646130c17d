"""Tensor and memref types whose sizes, strides and offsets are formulas."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, cast

from affine import AffineMap, Expr, ExprLike, MapLike, as_expr, as_map, total
from affine.view import linear_parts
from inference._types.errors import ShapeError
from inference._types.formulas import ONE, ZERO, numbered_dims
from inference._types.notebook import as_code
from inference._types.text import element_text, is_attribute, is_tied_to_rank, memory_space_of
from inference._types.unknowns import UNKNOWNS

Shape: TypeAlias = tuple[Expr, ...]

_Entry = TypeVar("_Entry")


def entries(values: Iterable[_Entry], what: str) -> Iterable[_Entry]:
    """Guards against one text, which would pass as a sequence of letters."""
    if isinstance(values, str | bytes):
        raise TypeError(f"{what} must be a sequence of expressions, not one text")
    return values


def as_shape(sizes: Iterable[ExprLike], what: str = "sizes") -> Shape:
    return tuple(map(as_expr, entries(sizes, what)))


def product(sizes: Iterable[Expr]) -> Expr:
    result = ONE
    for size in sizes:
        result *= size
    return result


def row_major(shape: Shape) -> Shape:
    strides = [ONE]
    for size in reversed(shape[1:]):
        strides.append(strides[-1] * size)
    return tuple(reversed(strides)) if shape else ()


def dot(left: Iterable[Expr], right: Iterable[Expr]) -> Expr:
    return total(a * b for a, b in zip(left, right, strict=True))


def names_in(exprs: Iterable[Expr]) -> frozenset[str]:
    return frozenset().union(*(e.variables for e in exprs if e.constant is None))


def _checked_attribute(kind: str, text: str | None) -> str | None:
    if not is_attribute(text):
        raise ShapeError(kind, f"{text!r} is not one MLIR attribute", "put it in double quotes")
    return text or None


def _checked_shape(kind: str, shape: Iterable[ExprLike], element: str) -> Shape:
    sizes = as_shape(shape, "shape")
    if not isinstance(element, str):
        raise TypeError(f"an element type is text such as 'f32', not {type(element).__name__}")
    if not element.strip():
        raise ShapeError(kind, "the element type is empty", "give one such as `f32`")
    for dim, size in enumerate(sizes):
        if (size.constant or 0) < 0:
            raise ShapeError(kind, f"dim {dim} has the negative size {size}")
    UNKNOWNS.reserve(names_in(sizes))
    return sizes


def _formula(e: Expr) -> str:
    return f"{{{e}}}" if e.constant is None else str(e)


def _question(e: Expr) -> str:
    return "?" if e.constant is None else str(e)


def _text(
    kind: str, shape: Shape, show: Callable[[Expr], str], element: str, *rest: str | None
) -> str:
    sizes = "".join(f"{show(size)}x" for size in shape)
    return f"{kind}<{sizes}{', '.join(filter(None, [element_text(element), *rest]))}>"


@dataclass(frozen=True, init=False)
class TensorType:
    """A ranked tensor, with a formula for each size of `shape`.

    `element` and `encoding` are MLIR's text.

    >>> t = TensorType(["n ceildiv 8", 8], "f32")
    >>> t, t.to_mlir()
    (tensor<{n ceildiv 8}x8xf32>, 'tensor<?x8xf32>')
    """

    shape: Shape
    element: str
    encoding: str | None

    def __init__(
        self, shape: Iterable[ExprLike], element: str, encoding: str | None = None
    ) -> None:
        if not isinstance(encoding, str | None):
            raise TypeError(f"an encoding is MLIR's text, not {type(encoding).__name__}")
        object.__setattr__(self, "shape", _checked_shape("tensor", shape, element))
        object.__setattr__(self, "element", element)
        object.__setattr__(self, "encoding", _checked_attribute("tensor", (encoding or "").strip()))

    @property
    def rank(self) -> int:
        """The number of dims."""
        return len(self.shape)

    def substitute(self, mapping: Mapping[Any, ExprLike]) -> TensorType:
        """The type with the variables of `mapping` replaced by expressions, all at once.

        >>> TensorType(["n ceildiv 8", 8], "f32").substitute({"n": 20})
        tensor<3x8xf32>
        """
        shape = [size.substitute(mapping) for size in self.shape]
        return TensorType(shape, self.element, self.encoding)

    def _repr_html_(self) -> str:
        return as_code(self)

    def to_mlir(self) -> str:
        """The type as MLIR writes it, with `?` for each formula."""
        return _text("tensor", self.shape, _question, self.element, self.encoding)

    def __repr__(self) -> str:
        return _text("tensor", self.shape, _formula, self.element, self.encoding)


@dataclass(frozen=True, init=False)
class MemRefType:
    """A ranked buffer: row-major, or with `strides` and an `offset`, or with a `layout` map.

    `shape` has a formula for each size. `element` and `memory_space` are MLIR's text. `strides` and
    `offset` are also derived for a row-major buffer and from a linear layout map. For any other map
    they are None.

    >>> MemRefType(["m", "n"], "f32").strides
    (n, 1)
    >>> MemRefType(["m", 4], "f32", strides=["p", 1], offset=8)
    memref<{m}x4xf32, strided<[{p}, 1], offset: 8>>
    """

    shape: Shape
    element: str
    strides: Shape | None
    offset: Expr | None
    layout: AffineMap | None
    memory_space: str | None
    is_identity: bool
    """Whether the type names no layout at all."""

    def __init__(
        self,
        shape: Iterable[ExprLike],
        element: str,
        strides: Iterable[ExprLike] | None = None,
        offset: ExprLike | None = None,
        *,
        layout: MapLike | None = None,
        memory_space: str | int | None = None,
    ) -> None:
        sizes = _checked_shape("memref", shape, element)
        is_strided = strides is not None or offset is not None
        given = None if layout is None else as_map(layout)
        if given is not None and is_strided:
            raise ShapeError("memref", "it has both strides and a layout map", "give only one")
        steps: Shape | None = row_major(sizes) if strides is None else as_shape(strides, "strides")
        start: Expr | None = ZERO if offset is None else as_expr(offset)
        rank = len(steps or ()) if given is None else len(given.dims)
        if rank != len(sizes):
            raise ShapeError("memref", f"its layout is for {rank} dims, but it has {len(sizes)}")
        if given is not None and given.is_identity:
            given = None
        elif given is not None:
            steps, start = _strided_form(given) or (None, None)
        UNKNOWNS.reserve(names_in([*(steps or ()), ZERO if start is None else start]))
        space = _checked_attribute("memref", memory_space_of(memory_space))
        values = (sizes, element, steps, start, given, space, given is None and not is_strided)
        for name, value in zip(self.__dataclass_fields__, values, strict=True):
            object.__setattr__(self, name, value)

    @property
    def rank(self) -> int:
        """The number of dims."""
        return len(self.shape)

    def substitute(self, mapping: Mapping[Any, ExprLike]) -> MemRefType:
        """The type with the variables of `mapping` replaced by expressions, all at once: in its
        sizes, strides and offset, and among the symbols of its layout.

        >>> MemRefType(["m", 4], "f32", strides=["p", 1]).substitute({"p": "m * 2"})
        memref<{m}x4xf32, strided<[{m * 2}, 1]>>
        """
        formulas = [e.substitute(mapping) for e in formulas_of(self)]
        if self.layout is None:
            return cast("MemRefType", with_formulas(self, formulas))
        images = {name: name.substitute(mapping) for name in self.layout.symbols}
        layout = self.layout.substitute(images)
        return MemRefType(formulas, self.element, layout=layout, memory_space=self.memory_space)

    def _repr_html_(self) -> str:
        return as_code(self)

    def to_mlir(self) -> str:
        """The type as MLIR writes it, with `?` for each formula."""
        return self._show(_question)

    def __repr__(self) -> str:
        return self._show(_formula)

    def _show(self, show: Callable[[Expr], str]) -> str:
        layout = None if self.layout is None else str(self.layout)
        if not self.is_identity and layout is None:
            strides, offset = strided_parts(self, "memref")
            start = "" if offset == 0 else f", offset: {show(offset)}"
            layout = f"strided<[{', '.join(map(show, strides))}]{start}>"
        return _text("memref", self.shape, show, self.element, layout, self.memory_space)


Type: TypeAlias = TensorType | MemRefType


def _strided_form(layout: AffineMap) -> tuple[Shape, Expr] | None:
    return linear_parts(layout.results[0], layout.dims) if len(layout.results) == 1 else None


def strided_parts(source: MemRefType, op: str) -> tuple[Shape, Expr]:
    if source.strides is None or source.offset is None:
        problem = f"the layout {source.layout} has no strides"
        raise ShapeError(op, problem, "apply normalize_memref first")
    return source.strides, source.offset


def layout_map(source: MemRefType) -> AffineMap:
    """The map from an index to its place, which `normalize_memref` sends each access through."""
    if source.layout is not None:
        return source.layout
    if source.is_identity:
        return AffineMap.identity(len(source.shape))
    strides, offset = strided_parts(source, "memref")
    dims = numbered_dims(len(strides), names_in([*strides, offset]))
    return AffineMap(dims, [dot(dims, strides) + offset])


def like(
    source: Type,
    shape: Iterable[Expr],
    strides: Iterable[Expr] | None = None,
    offset: Expr | None = None,
) -> Type:
    """A type of the same kind, element and memory space, and the encoding if it can apply."""
    if isinstance(source, TensorType):
        sizes, encoding = tuple(shape), source.encoding
        if encoding and len(sizes) != len(source.shape) and is_tied_to_rank(encoding):
            encoding = None
        return TensorType(sizes, source.element, encoding)
    return MemRefType(shape, source.element, strides, offset, memory_space=source.memory_space)


def formulas_of(source: Type) -> Shape:
    """Its sizes, then the strides and the offset if it states them."""
    if isinstance(source, TensorType) or source.is_identity or source.layout is not None:
        return source.shape
    strides, offset = strided_parts(source, "memref")
    return (*source.shape, *strides, offset)


def with_formulas(source: Type, formulas: Iterable[Expr]) -> Type:
    """The inverse of `formulas_of`."""
    new, rank = tuple(formulas), len(source.shape)
    if new == formulas_of(source):
        return source
    if len(new) > rank:
        return like(source, new[:rank], new[rank:-1], new[-1])
    if isinstance(source, MemRefType) and source.layout is not None:
        return MemRefType(
            new, source.element, layout=source.layout, memory_space=source.memory_space
        )
    return like(source, new)


def constructor_fields(source: MemRefType) -> dict[str, object]:
    stated = not source.is_identity and source.layout is None
    return {
        "shape": source.shape,
        "element": source.element,
        "strides": source.strides if stated else None,
        "offset": source.offset if stated else None,
        "layout": source.layout,
        "memory_space": source.memory_space,
    }
