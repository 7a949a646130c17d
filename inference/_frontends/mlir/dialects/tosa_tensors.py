"""TOSA: element-wise operations, reductions, moves of data, and control flow."""

from __future__ import annotations

from collections.abc import Sequence

from affine import Expr, as_expr, eq
from inference._frontends.mlir import arithmetic
from inference._frontends.mlir.arithmetic import Decoder, computed
from inference._frontends.mlir.decoding import native, unverified
from inference._frontends.mlir.graph_control import flag_in, run_branches, run_while
from inference._frontends.mlir.shape_tensors import (
    common_shape,
    constant_elements,
    joined,
    known_sizes,
    listed,
    permuted,
    reshaped_to,
    shapes_of,
    sizes_in,
    tensor,
)
from inference._frontends.mlir.tosa_operands import (
    access_by_indices,
    gathered_rows,
    given,
    tosa,
)
from inference._interpreter.site import Rule, Site
from inference._ir.effects import OUTSIDE, Effects
from inference._rules.axes import axis_of, reduced_shape
from inference._rules.broadcast import broadcast_shape
from inference._rules.contractions import same_size
from inference._rules.needs import permutation_of
from inference._rules.reshape import reshaped_shape
from inference._rules.shapes import padded_shape
from inference._rules.slices import strict_slice
from inference._types.formulas import ONE
from inference._types.types import Shape, as_shape
from inference._values import tensors
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped

_OPEN = -1  # in a list of sizes, one that is left to be found


def _constant(site: Site) -> Known:
    name = "values" if "values" in site.operation.attribute_names() else "value"
    is_plain = site.declared().element.startswith("i")
    return Shaped(site.declared(), constant_elements(site, name) if is_plain else None)


def _elementwise(count: int, function: Decoder | None = None) -> Rule:
    """Operands past the first `count` are zero points, shifts and tables."""

    def rule(site: Site) -> Known:
        operands = site.operands[:count]
        shape = broadcast_shape(shapes_of(site, operands), site)
        return tensor(site, shape, computed(site, function, operands, shape))

    return rule


def _multiply(site: Site) -> list[Known] | Known:
    shifts: Sequence[object] = [site.attribute("shift") or 0]
    if len(site.operands) > 2:
        shifts = known_sizes(site, site.operands[2])
    return _elementwise(2, arithmetic.binary("multiply") if shifts == [0] else None)(site)


def _cast(site: Site) -> list[Known] | Known:
    """From a float it rounds to the nearest, which is not followed."""
    is_plain = site.operands[0].type.holds_integers and not site.attribute("input_unsigned")
    return _elementwise(
        1, arithmetic.convert if is_plain and site.results[0].type.holds_integers else None
    )(site)


def _rescale(site: Site) -> Known:
    shape, *factors = shapes_of(site, site.operands[:3])
    channels = shape[-1] if shape and site.attribute("per_channel") else ONE
    for factor in factors:
        same_size(factor[0], channels, "numbers of factors and of channels", site)
    return tensor(site, shape)


def _apply_scale(site: Site) -> Known:
    return (
        tensor(site, common_shape(site, shapes_of(site))) if site.results[0].type.template else None
    )


def _reduce(keeps_dim: bool) -> Rule:
    def rule(site: Site) -> Known:
        (shape,) = shapes_of(site)
        dims = [axis_of(site.op, site.attribute("axis"), len(shape))] if shape else []
        return tensor(site, reduced_shape(shape, dims, keeps_dim))

    return rule


def _concat(site: Site) -> Known:
    sources = [site.shaped(value) for value in site.operands]
    return joined(site, sources, axis_of(site.op, site.attribute("axis"), sources[0].type.rank))


def _stated(site: Site, amounts: Shape) -> Shape:
    """An amount that is left open is known only when the program runs."""
    return tuple(site.fresh(is_size=True, is_data=True) if e == _OPEN else e for e in amounts)


def _pad(site: Site) -> Known:
    shape = site.type(site.operands[0]).shape
    amounts = _stated(site, sizes_in(site, site.operands[1], 2 * len(shape)))
    return tensor(site, padded_shape(shape, amounts[::2], amounts[1::2], site, may_cut=False))


def _new_shape(site: Site, source: Shape, at: int) -> Shape:
    is_stated = "new_shape" in site.operation.attribute_names()
    wanted: Sequence[Expr | None] = (
        listed(site, "new_shape") if is_stated else known_sizes(site, site.operands[at])
    )
    is_held = all(size is not None for size in wanted)
    wanted = [None if size == _OPEN else size for size in wanted]
    if is_held and sum(size is None for size in wanted) <= 1:
        return reshaped_shape(source, wanted, site)
    return reshaped_to(site, source, wanted, is_data=True)


def _reshape(site: Site) -> Known:
    source = site.shaped(site.operands[0])
    shape = _new_shape(site, source.type.shape, 1)
    return tensor(site, shape, tensors.reshaped(site, source, shape))


def _slice(site: Site) -> Known:
    source = site.shaped(site.operands[0])
    whole = source.type.shape
    starts = _stated(site, given(site, "start", 1, len(whole)))
    sizes = given(site, "size", 2, len(whole))
    shape = tuple(
        n - at if k == _OPEN else k for n, at, k in zip(whole, starts, sizes, strict=True)
    )
    for dim, (size, start, length) in enumerate(zip(whole, starts, shape, strict=True)):
        strict_slice(size, start, start + length, ONE, dim, site)
    return tensor(site, shape, tensors.sliced(site, source, starts, shape, (ONE,) * len(shape)))


def _tile(site: Site) -> Known:
    shape = site.type(site.operands[0]).shape
    times = _stated(site, given(site, "multiples", 1, len(shape)))
    return tensor(site, [size * count for size, count in zip(shape, times, strict=True)])


def _transpose(site: Site) -> Known:
    source, dims = site.shaped(site.operands[0]), tensors.constants(given(site, "perms", 1))
    if dims is None:
        raise NoFormulaError("its permutation is no constant")
    return permuted(site, permutation_of(site.op, "perms", dims, source.type.rank))


def _gather(site: Site) -> Known:
    return tensor(site, gathered_rows(site, site.type(site.operands[0]).shape, *site.operands[1:]))


def _scatter(site: Site) -> Known:
    target, indices, source = shapes_of(site)
    batch, count, channels = common_shape(site, [source, (*indices, target[2])])
    batch = same_size(target[0], batch, "batch sizes", site)
    site.require(
        count <= target[1], "its {} indices must all differ, among {} rows", count, target[1]
    )
    access_by_indices(site)
    return tensor(site, (batch, target[1], channels))


def _if(site: Site) -> list[Known]:
    condition, *arguments = site.operands
    for size in site.type(condition).shape:
        site.require(eq(size, as_expr(1)), "its condition must have one element")
    flag = flag_in(site, site.shaped(condition))
    return run_branches(site, [flag, ~flag], site.known(arguments))


def _variable_sizes(site: Site) -> Shape:
    """As the variable is declared, which may be more than the operation's own type says."""
    definition = native(site).lookup(site.attribute("name"))
    sizes = None if definition is None else definition.attribute("var_shape")
    if not isinstance(sizes, tuple):
        raise NoFormulaError("the shape of its variable is not known")
    return as_shape(sizes)


def _read(site: Site) -> Known:
    return tensor(site, _stated(site, _variable_sizes(site)))


def _write(site: Site) -> None:
    (shape,), sizes = shapes_of(site), _variable_sizes(site)
    for size, stated in zip(shape, sizes, strict=True):
        if stated != _OPEN:
            same_size(size, stated, "written and declared sizes", site)


def _custom(site: Site) -> Known:
    site.call_outside(site.attribute("operator_name"))
    raise NoFormulaError(f"its operator `{site.attribute('operator_name')}` is not known")


_BINARY: dict[str, Decoder | None] = {
    "add": arithmetic.binary("add"),
    "sub": arithmetic.binary("subtract"),
    "intdiv int_div": arithmetic.binary("divide"),
    "maximum": arithmetic.binary("max"),
    "minimum": arithmetic.binary("min"),
    "logical_and bitwise_and": arithmetic.binary("and"),
    "logical_or bitwise_or": arithmetic.binary("or"),
    "logical_xor bitwise_xor": arithmetic.binary("xor"),
    "equal": arithmetic.compare("eq"),
    "greater": arithmetic.compare("gt"),
    "greater_equal": arithmetic.compare("ge"),
    "arithmetic_right_shift logical_left_shift logical_right_shift pow": None,
}
_UNARY: dict[str, Decoder | None] = {
    "abs": arithmetic.unary("abs"),
    "logical_not bitwise_not": arithmetic.unary("not"),
    "identity": lambda _: lambda _, x: x,
    "ceil clz cos erf exp floor log negate reciprocal rsqrt sigmoid sin table tanh": None,
}
_RESCALE = """scale32 rounding_mode per_channel input_unsigned output_unsigned
    double_round multiplier shift"""

RULES = {
    **{f"tosa.{names}": tosa(_elementwise(2, f), "nan_mode round") for names, f in _BINARY.items()},
    **{f"tosa.{names}": tosa(_elementwise(1, f)) for names, f in _UNARY.items()},
    "tosa.const": tosa(_constant, "values value"),
    "tosa.mul": tosa(_multiply, "shift"),
    "tosa.select": tosa(_elementwise(3, arithmetic.select)),
    "tosa.clamp": tosa(_elementwise(1), "min_val max_val nan_mode min_int max_int min_fp max_fp"),
    "tosa.reverse": tosa(_elementwise(1), "axis"),
    "tosa.cast": tosa(_cast, "input_unsigned"),
    "tosa.rescale": tosa(_rescale, _RESCALE),
    "tosa.apply_scale": tosa(_apply_scale, "rounding_mode double_round"),
    "tosa.argmax argmin": tosa(_reduce(keeps_dim=False), "axis nan_mode"),
    "tosa.reduce_all reduce_any reduce_max reduce_min reduce_prod reduce_product reduce_sum": tosa(
        _reduce(keeps_dim=True), "axis nan_mode"
    ),
    "tosa.concat": tosa(_concat, "axis"),
    "tosa.pad": tosa(_pad),
    "tosa.reshape": tosa(_reshape, "new_shape"),
    "tosa.slice": tosa(_slice, "start size"),
    "tosa.tile": tosa(_tile, "multiples"),
    "tosa.transpose": tosa(_transpose, "perms"),
    "tosa.gather row_gather": tosa(_gather, "", Effects(reads=0)),
    "tosa.scatter": tosa(_scatter, "", Effects(writes=0)),
    "tosa.cond_if": tosa(_if),
    "tosa.while_loop": tosa(run_while),
    "tosa.custom": tosa(_custom, "operator_name domain_name implementation_attrs", OUTSIDE),
    "tosa.variable_read": tosa(_read, "name", OUTSIDE),
    "tosa.variable_write": tosa(unverified(_write), "name", OUTSIDE),
    "tosa.variable yield": tosa(
        lambda _: None, "name sym_name sym_visibility type var_shape initial_value"
    ),
}
