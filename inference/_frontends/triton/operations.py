"""The operations of Triton's dialect. A tensor is a function of its lanes."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, cast

from affine import FALSE, TRUE, Condition, Expr, all_of, any_of, as_expr, eq
from affine.view import linear_parts
from inference._frontends.mlir.arithmetic import on_any_shape
from inference._frontends.mlir.decoding import Entry, native, needing_nothing, pure
from inference._frontends.mlir.reading.bindings import MlirValue
from inference._frontends.mlir.shape_tensors import element_type
from inference._frontends.tables import by_name
from inference._interpreter.site import Arm, Rule, Site
from inference._ir.effects import CALLS, PURE, UNKNOWN, Effects
from inference._ir.operations import Value, blocks_of
from inference._rules.addresses import Layout
from inference._types.formulas import ONE, ZERO, in_box
from inference._types.types import Shape, dot
from inference._values import tensors
from inference._values.contents import Contents, Formula, Provenance
from inference._values.evaluator import Element, Evaluator, NoFormulaError
from inference._values.known import Known, Shaped, only_element

POINTED = {"tt.load": 1, "tt.store": 2, "tt.atomic_rmw": 2, "tt.atomic_cas": 0}
"""The accesses through pointers, each with the position of its mask, or else 0."""
DESCRIBED = ("tt.descriptor_load", "tt.descriptor_store", "tt.descriptor_reduce")

_HINTS = "cache evict isVolatile sem scope ignore_cta cachePolicy boundaryCheck"


class Buffer(NamedTuple):
    """The tensor that one base variable points to, as the pass's flat buffer `value`."""

    value: Value
    layout: Layout


class Program(NamedTuple):
    """One program of a launch. The launch notes it under this class for the rules."""

    ids: Shape
    grid: Shape
    buffers: Mapping[Expr, Buffer]


def _program(site: Site) -> Program:
    return cast(Program, site.noted(Program))


def _of_axis(pick: Callable[[Program], Shape], default: Expr) -> Entry:
    def rule(site: Site) -> Known:
        values, axis = pick(_program(site)), site.attribute("axis")
        return values[axis] if axis < len(values) else default

    return pure(rule, "axis")


def _result(site: Site, contents: Contents | None) -> Known:
    return Shaped(site.declared(), contents)


def _everywhere(site: Site, value: Element) -> Known:
    """Even a small tensor gets a formula, as a table would have one element for each lane."""
    return _result(site, None if value is None else Formula(lambda *_: value, Provenance.OTHER))


def _range(site: Site) -> Known:
    start = site.attribute("start")
    return _result(site, Formula(lambda _, lane: lane[0] + start, Provenance.OTHER))


def _splat(site: Site) -> Known:
    return _everywhere(site, only_element(site.known(site.operands)[0]))


def splat_constant(site: Site) -> Known:
    """None for any constant but a tensor that repeats one integer."""
    number = native(site).dense_element("value", None) if site.results[0].type.template else None
    if not isinstance(number, int):
        return None
    is_flag = element_type(site.results[0]) == "i1"
    return _everywhere(site, (TRUE if number else FALSE) if is_flag else as_expr(number))


def _moved(move: Callable[[Site, Shaped, Shape], Contents | None]) -> Rule:
    return lambda site: _result(
        site, move(site, site.shaped(site.operands[0]), site.declared().shape)
    )


def _reshape(site: Site, source: Shaped, shape: Shape) -> Contents | None:
    is_shuffled = site.attribute("allow_reorder")
    return None if is_shuffled else tensors.reshaped(site, source, shape)


def _transpose(site: Site, source: Shaped, _: Shape) -> Contents | None:
    return tensors.transposed(site, source, site.attribute("order"))


def _add_to_pointer(site: Site) -> Known:
    def add(_: Evaluator, pointer: Element, offset: Element) -> Element:
        return pointer + offset if isinstance(pointer, Expr) and isinstance(offset, Expr) else None

    return on_any_shape(site, add)


def _bitcast(site: Site) -> Known:
    is_same = site.operands[0].type.text == site.results[0].type.text
    return site.known(site.operands)[0] if is_same else None


def _combining(site: Site) -> Known:
    """A reduction or a scan gives data. Its region is run only for any accesses in it."""
    if not all(
        name.startswith(("arith.", "tt.reduce.", "tt.scan.")) for name in native(site).inner_names()
    ):
        site.run_blindly()
    return None


def _external(site: Site) -> Known:
    if any(element_type(value) == "index" for value in site.operands):
        raise NoFormulaError("it is given a pointer")
    if not site.attribute("pure"):
        raise NoFormulaError("it is not declared pure")
    site.state_effects(PURE)
    return None


def _touch(site: Site, address: Element) -> None:
    """Accesses the tensor whose base the address has, which a choice may decide."""
    buffers, writes = _program(site).buffers, not site.op.endswith("load")
    is_atomic = site.op.startswith("tt.atomic") or site.op.endswith("reduce")
    parts = linear_parts(address, list(buffers)) if isinstance(address, Expr) else None
    if parts is None:
        raise NoFormulaError("its address has no formula")
    factors, offset = parts

    def arm(at: int, buffer: Buffer) -> Arm:
        def run(there: Site) -> list[Known]:
            picked = Effects(writes=lambda _: [buffer.value], is_atomic=is_atomic)
            there.state_effects(picked if writes else Effects(reads=lambda _: [buffer.value]))
            own = there.simplify(offset)
            claims = buffer.layout.claims(own, there.simplify, there.holds)
            there.access(buffer.value, [own], claims=claims)
            there.state_effects(UNKNOWN)
            return []

        return all_of(eq(factor, int(k == at)) for k, factor in enumerate(factors)), run

    arms = [arm(at, each) for at, each in enumerate(buffers.values()) if factors[at] != 0]
    if not site.holds(any_of(guard for guard, _ in arms)):
        raise NoFormulaError("its address is not known to come from one of the kernel's tensors")
    if len(arms) == 1:
        arms[0][1](site)
    else:
        site.branch(arms)


def _each_lane(
    site: Site,
    shape: Shape,
    is_on: Callable[[Site, Shape], Condition],
    address: Callable[[Site, Shape], Element],
) -> Known:
    """The address is evaluated under the mask, as it need not be valid elsewhere."""

    def at_lane(inner: Site, lane: Shape) -> None:
        def run(there: Site) -> list[Known]:
            _touch(there, address(there, lane))
            return []

        inner.branch([(is_on(inner, lane), run)])

    site.each_index(shape, at_lane)
    site.state_effects(PURE)  # each of its accesses is recorded now
    return None


def _lane_of(site: Site, value: Value, lane: Shape) -> Element:
    (known,) = site.known([value])
    return (
        tensors.element_at(site, known, lane) if isinstance(known, Shaped) else only_element(known)
    )


def _through_pointers(site: Site) -> Known:
    pointers, at = site.operands[0], POINTED[site.op]
    masks = site.operands[at:][:1] if at else ()

    def is_on(there: Site, lane: Shape) -> Condition:
        flag = _lane_of(there, masks[0], lane) if masks else TRUE
        return flag if isinstance(flag, Condition) else there.fresh() >= 1

    shape = site.type(pointers).shape if pointers.type.template else ()
    return _each_lane(site, shape, is_on, lambda there, lane: _lane_of(there, pointers, lane))


def _description(site: Site, descriptor: Value, rank: int) -> Sequence[Value]:
    """The base, the sizes and the strides. Those of an argument follow it among the arguments."""
    made = cast(MlirValue, descriptor).definition
    if made is not None and made[0].name == "tt.make_tensor_descriptor":
        return made[0].operands
    function = native(site)
    while function.parent is not None and function.name != "tt.func":
        function = function.parent
    arguments = blocks_of(function)[0].arguments
    if descriptor not in arguments or function.attribute("sym_visibility") != "public":
        raise NoFormulaError("its descriptor is not followed")
    return arguments[arguments.index(descriptor) :][: 1 + rank * 2]


def _through_descriptor(site: Site) -> Known:
    """It touches the part of a block that lies within the sizes that the descriptor states."""
    descriptor = site.operands[0]
    block = tuple(as_expr(int(size)) for size in re.findall(r"(\d+)x", descriptor.type.text))
    rank = len(block)
    base, *layout = site.numbers(_description(site, descriptor, rank))
    corner = site.numbers(site.operands[-rank:])

    def index(lane: Shape) -> list[Expr]:
        return [start + at for start, at in zip(corner, lane, strict=True)]

    return _each_lane(
        site,
        block,
        lambda _, lane: all_of(in_box(index(lane), layout[:rank])),
        lambda _, lane: base + dot(index(lane), layout[rank:]),
    )


def _call(site: Site) -> list[Known]:
    return site.call(site.attribute("callee"), site.known(site.operands))


_ON_DATA = """tt.dot tt.dot_scaled tt.fp_to_fp tt.clampf tt.precise_sqrt tt.precise_divf tt.mulhiui
    tt.histogram tt.gather tt.cat tt.join tt.split tt.unsplat tt.ptr_to_int tt.int_to_ptr
    tt.pointer_cast tt.make_tensor_descriptor tt.print tt.assert tt.return tt.reduce.return
    tt.scan.return gpu.barrier ttg.barrier arith.fptosi arith.fptoui arith.cmpf"""

ON_DATA = by_name({_ON_DATA: needing_nothing()})
"""Whatever their attributes say, these access nothing and give data. A GPU rounds floats its own
way, and runs `tt.assert` only while debugging."""

RULES: dict[str, Entry] = {
    "tt.get_program_id": _of_axis(lambda program: program.ids, ZERO),
    "tt.get_num_programs": _of_axis(lambda program: program.grid, ONE),
    "tt.make_range": pure(_range, "start end"),
    "tt.splat": pure(_splat),
    "tt.expand_dims": pure(_moved(tensors.reshaped), "axis"),
    "tt.broadcast": pure(_moved(tensors.stretched)),
    "tt.reshape": pure(_moved(_reshape), "allow_reorder efficient_layout"),
    "tt.trans": pure(_moved(_transpose), "order"),
    "tt.addptr": pure(_add_to_pointer),
    "tt.bitcast": pure(_bitcast),
    "tt.reduce": pure(_combining, "axis"),
    "tt.scan": pure(_combining, "axis reverse"),
    "tt.call": Entry(_call, "callee arg_attrs res_attrs", CALLS),
    "tt.extern_elementwise": Entry(_external, "libname libpath symbol pure"),
    "tt.elementwise_inline_asm": Entry(_external, "asm_string constraints packed_element pure"),
    **dict.fromkeys(POINTED, Entry(_through_pointers, f"{_HINTS} atomic_rmw_op")),
    **dict.fromkeys(DESCRIBED, Entry(_through_descriptor, f"{_HINTS} kind")),
}
