"""Tensors as the graph dialects use them: their shapes, and the sizes that small ones hold."""

from __future__ import annotations

import re
from collections.abc import Sequence

from affine import FALSE, TRUE, Expr, as_expr
from inference._frontends.mlir.lanes import lane_type
from inference._interpreter.site import Site
from inference._ir.operations import MAX_TRACKED_ELEMENTS, Value
from inference._rules.contractions import Contraction, same_size
from inference._rules.needs import check_count
from inference._rules.reshape import reshaped_shape
from inference._rules.shapes import concatenated_shape, require_same_count, require_sizes
from inference._types.formulas import in_signed_range
from inference._types.types import Shape, TensorType
from inference._values import tensors
from inference._values.contents import Contents, Formula, Table, table
from inference._values.evaluator import Element, NoFormulaError
from inference._values.known import Known, Shaped

_SIZE_TYPES = ("i32", "i64", "index")
_BOUNDS = re.compile(r"#stablehlo\.bounds<([\d?, ]+)>")
_LENGTH = re.compile(r"!tosa\.shape<(\d+)>")


def element_type(value: Value) -> str:
    if value.type.template is not None:
        return value.type.template.element
    if value.type.is_vector:
        return lane_type(value)
    if value.type.bits or value.type.precision:
        return value.type.text
    return value.type.text[len("tensor<*x") : -1] if value.type.is_unranked else "index"


def stated_bounds(value: Value) -> dict[int, int]:
    """The largest size of each dim that one of StableHLO's bounded types allows."""
    found = _BOUNDS.fullmatch(getattr(value.type.template, "encoding", None) or "")
    entries = found[1].split(", ") if found else []
    return {dim: int(entry) for dim, entry in enumerate(entries) if entry != "?"}


def shapes_of(site: Site, values: Sequence[Value] | None = None) -> list[Shape]:
    return [site.type(value).shape for value in (site.operands if values is None else values)]


def tensor(
    site: Site, shape: Sequence[Expr], contents: Contents | None = None, at: int = 0
) -> Shaped:
    """A result of this shape."""
    return Shaped(TensorType(shape, element_type(site.results[at])), contents)


def each_result(site: Site, shape: Shape) -> list[Known]:
    """All the results have this shape."""
    return [tensor(site, shape, at=at) for at in range(len(site.results))]


def static_sizes(site: Site) -> list[Expr | None]:
    """The sizes that its result is declared with, and None for each `?`."""
    return [None if size.constant is None else size for size in site.declared().shape]


def joined(site: Site, sources: Sequence[Shaped], dim: int) -> Shaped:
    shape = concatenated_shape([each.type.shape for each in sources], dim, site)
    return tensor(site, shape, tensors.concatenated(site, sources, dim, shape))


def permuted(site: Site, order: Sequence[int]) -> Shaped:
    source = site.shaped(site.operands[0])
    shape = [source.type.shape[dim] for dim in order]
    return tensor(site, shape, tensors.transposed(site, source, order))


def contracted(site: Site, product: Contraction) -> Shaped:
    """The result of a product, whose multiply-adds are counted."""
    site.multiply_adds(*product.loops)
    return tensor(site, product.shape)


def listing(sizes: Sequence[Element]) -> Shaped:
    """A shape as a value."""
    return Shaped(TensorType([len(sizes)], "index"), table(sizes))


def common_shape(site: Site, shapes: Sequence[Shape]) -> Shape:
    """They must all be equal."""
    result = shapes[0]
    for shape in shapes[1:]:
        if shape != result:
            check_count(site.op, "dims", len(shape), len(result), "dims of the other operand")
            pairs = enumerate(zip(result, shape, strict=True))
            result = tuple(same_size(a, b, f"sizes of dim {dim},", site) for dim, (a, b) in pairs)
    return result


def _numbers(site: Site, source: Shaped) -> list[Expr | None]:
    """The elements of a small tensor, with None for each that has no formula."""
    indices = tensors.indices_of(tensors.small_shape(source.type.shape) or ())
    given = source.elements or [
        tensors.element_at(site, source, index) if isinstance(source.contents, Formula) else None
        for index in indices
    ]
    return [e if isinstance(e, Expr) else None for e in given]


def _named(site: Site, value: Value, source: Shaped) -> Shaped:
    """With a variable for each element that has no formula, and the same one at each use."""
    if source.elements is not None and all(isinstance(e, Expr) for e in source.elements):
        return source
    earlier: tuple[Shaped, Shaped] | None = site.noted(value)
    if earlier is not None and earlier[0] is source:
        return earlier[1]

    def variable() -> Expr:
        e = site.fresh(is_data=source.is_data)
        if source.type.element == "i32":
            site.grant(in_signed_range(e, 32))
        return e

    given = tuple(variable() if e is None else e for e in _numbers(site, source))
    named = Shaped(source.type, Table(given, source.source))
    site.note(value, (source, named))
    return named


def operand(site: Site, value: Value) -> Shaped:
    """A single integer may well become a size, so it gets a variable if it has no formula."""
    source = site.shaped(value)
    is_single = source.type.element in _SIZE_TYPES and source.type.shape in ((), (as_expr(1),))
    return _named(site, value, source) if is_single else source


def _holder(site: Site, value: Value) -> Shaped:
    length = _LENGTH.fullmatch(value.type.text)
    if length and site.known([value]) == [None] and int(length[1]) <= MAX_TRACKED_ELEMENTS:
        return listing([None] * int(length[1]))
    source = site.shaped(value)
    if tensors.small_shape(source.type.shape) is None:
        raise NoFormulaError("the number of sizes in an operand is not known")
    return source


def known_sizes(site: Site, value: Value) -> list[Expr | None]:
    """The numbers that a small tensor or a shape holds, with None for each without a formula."""
    return _numbers(site, _holder(site, value))


def sizes_in(site: Site, value: Value, count: int | None = None) -> Shape:
    """The numbers that a small tensor or a shape holds. There must be `count` of them."""
    elements = _named(site, value, _holder(site, value)).elements or ()
    if count is not None:
        check_count(site.op, f"sizes in {value.name}", len(elements), count, "sizes needed")
    return tuple(e for e in elements if isinstance(e, Expr))


def listed(site: Site, name: str, default: int = 0, count: int = 0) -> Shape:
    """The numbers of an attribute. If it is absent, `count` times the default."""
    numbers = site.attribute(name)
    if numbers is None and name in site.operation.attribute_names():
        raise NoFormulaError(f"its attribute `{name}` is too long to be read")
    return tuple(map(as_expr, numbers or [default] * count))


def reshaped_to(
    site: Site, source: Shape | None, wanted: Sequence[Expr | None], is_data: bool
) -> Shape:
    """A shape that a tensor holds. A size without a formula is None, as is an unknown source."""
    declared = site.results[0].type.template
    if declared is not None and len(declared.shape) == len(wanted):
        pairs = zip(wanted, declared.shape, strict=True)
        wanted = [
            slot if size is None and slot.constant is not None else size for size, slot in pairs
        ]
    others = [size for size in wanted if size is not None]
    is_fixed = len(others) == len(wanted) - 1 and all(site.holds(size >= 1) for size in others)
    if source is not None and is_fixed:
        site.trust("the size that its shape holds keeps the number of elements")
        return reshaped_shape(source, wanted, site)
    found = tuple(site.fresh(True, is_data) if size is None else size for size in wanted)
    require_sizes(found, site)
    if source is None:
        site.not_followed("the number of elements in its source is not known")
    else:
        require_same_count(source, found, site)
    return found


def constant_elements(site: Site, attribute: str) -> Table | None:
    """The elements of a small tensor or vector of integers or flags, which the attribute holds."""
    kind = site.results[0].type
    numbers = site.attribute(attribute) if kind.holds_integers else None
    if not isinstance(numbers, tuple):
        return None
    if element_type(site.results[0]) == "i1":
        return table(TRUE if flag else FALSE for flag in numbers)
    return table(map(as_expr, numbers))


def size_at(site: Site, shape: Shape) -> Known:
    """The size of the dim that the second operand names."""
    index = site.number(site.operands[1])
    why = "the rank is {}, so there is no dim {}"
    site.require((index >= 0) & (index < len(shape)), why, len(shape), index)
    if index.constant is not None:
        return shape[index.constant] if 0 <= index.constant < len(shape) else None
    size: Known = shape[0] if shape else None
    for dim in range(1, len(shape)):
        size = site.choose(index >= dim, shape[dim], size)
    return size
