"""Operators that give or test single numbers: sizes, Python's arithmetic, and asserts."""

from __future__ import annotations

from affine import FALSE, Condition, Expr, all_of, eq
from inference._frontends.pt2 import layouts
from inference._frontends.pt2.decoding import Call, Results, tabled
from inference._frontends.pt2.numbers import FUNCTIONS
from inference._rules.shapes import require_same_shape
from inference._types.formulas import ONE, ZERO
from inference._types.types import product
from inference._values import scalars, tensors
from inference._values.evaluator import Element, NoFormulaError
from inference._values.extremes import extremes_of

_IN_MATH = ("floor", "ceil", "trunc")
_IN_TORCH = ("min", "max", "int", "float", "not", "ite")


def _python(call: Call) -> Element:
    name = call.node.name.rpartition(".")[2].removeprefix("sym_")
    try:
        return FUNCTIONS[name](call.site, *map(call.scalar, call.node.arguments))
    except TypeError:
        raise NoFormulaError("it has the wrong number of operands") from None


def _stride(call: Call) -> Expr | None:
    """That of a dim of size 1, or of an empty tensor, may be anything."""
    (_, layout), shape, dim = call.first, call.shape(least=1), call.dim()
    is_sure = ~layout.doubt & (shape[dim] >= 2) & all_of(size >= 1 for size in shape)
    return layout.strides(shape)[dim] if call.site.holds(is_sure) else None


def _is_contiguous(call: Call) -> Condition | None:
    (_, layout), shape = call.first, call.shape()
    is_known = layout.gapped is None and layout.doubt == FALSE and not call.has("memory_format")
    return layouts.is_contiguous(shape, layout) if is_known else None


def _item(call: Call) -> Element:
    site, source = call.site, call.first
    for size in source.shape:
        site.require(eq(size, 1), "it takes one element, so the size {} must be 1", size)
    kind = call.node.results[0].type.text if call.node.results else ""
    found = tensors.element_at(site, source.known, [ZERO] * len(source.shape))
    if found is not None and not (isinstance(found, Expr | Condition) and site.is_opaque(found)):
        return scalars.converted(site, found, source.element, kind)
    if kind == "i1":
        return site.bounded(ZERO, ONE) >= 1
    ends = extremes_of(site, source.known) if kind == "i64" else None
    if ends is not None and not site.is_opaque(ends.least + ends.greatest):
        return site.bounded(ends.least, ends.greatest)
    return site.fresh(is_data=True) if kind == "i64" else None


def _assert(call: Call) -> Results:
    flag = call.scalar("self")
    if not isinstance(flag, Condition):
        raise NoFormulaError("its condition has no formula")
    call.site.enforce(flag, call.raw("assert_msg", str, "an assert"))
    return []


def _assert_tensor(call: Call) -> Results:
    source = call.first.known
    flag = (source.elements or [None])[0]
    if isinstance(flag, Condition) and not call.site.is_opaque(flag):
        call.site.enforce(flag, call.raw("assert_msg", str, "an assert"))
    elif source.is_data:
        call.site.trust("that the asserts on the inputs' contents hold")
    else:
        call.site.not_followed("its condition has no formula")
    return []


def _constrain(call: Call) -> Results:
    value = call.integer("size")
    if call.has("min") or call.node.operator.endswith("for_size"):
        call.site.enforce(value >= call.integer("min", 0), "the least value that it allows")
    if call.has("max"):
        call.site.enforce(value <= call.integer("max"), "the greatest value that it allows")
    return []


def _assert_metadata(call: Call) -> Results:
    if call.has("size"):
        require_same_shape(call.integers("size"), call.shape(), call.site)
    if call.has("stride"):
        call.site.not_followed("the strides that it asserts are not compared")
    return []


_IN_OPERATOR = [name for name in FUNCTIONS if name not in (*_IN_MATH, *_IN_TORCH, "round")]
_PYTHON = [
    "/builtins.round",
    *(f"/math.{name}" for name in _IN_MATH),
    *(f"/torch.sym_{name}" for name in _IN_TORCH),
    *(f"/_operator.{name}" for name in _IN_OPERATOR),
]
RULES = tabled(
    {
        " ".join(_PYTHON): _python,
        "sym_size.int": lambda call: call.shape(least=1)[call.dim()],
        "sym_numel": lambda call: product(call.shape()),
        "sym_stride.int": _stride,
        "sym_storage_offset": lambda _: None,
        "sym_is_contiguous": _is_contiguous,
        "item _local_scalar_dense": _item,
        "_assert_scalar": _assert,
        "_assert_async": _assert_tensor,
        "sym_constrain_range sym_constrain_range_for_size": _constrain,
        "_assert_tensor_metadata": _assert_metadata,
    }
)
