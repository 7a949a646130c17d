"""The part of `resolve-sizes` that turns StableHLO's dynamic operations into static ones.

XLA compiles only those. An operation changes once its types are static, and the operands that give
its sizes are constant.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from affine import Expr
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.operations import Value
from inference._rewriting.body import Body
from inference._rewriting.editing.copying import types_of
from inference._rewriting.editing.splice import shift
from inference._rewriting.editing.type_text import sizes_of
from inference._rewriting.editing.values import Line, Ssa, listed
from inference._rewriting.emitting.emitter import Emitter
from inference._values.known import Shaped

_Maker = Callable[[Emitter, MlirOp, list[Ssa]], str | None]


def _numbers(emitter: Emitter, *values: Value) -> list[list[int]] | None:
    body, lists = emitter.body, []
    for known in map(body.known, values):
        given = known.elements if isinstance(known, Shaped) else None
        found = [
            body.simplified(emitter.op, e).constant for e in given or () if isinstance(e, Expr)
        ]
        lists.append([number for number in found if number is not None])
        if given is None or len(lists[-1]) < len(given):
            return None
    return lists


def _generic(
    emitter: Emitter,
    name: str,
    operands: Sequence[Ssa],
    properties: Sequence[str],
    region: str = "",
) -> str:
    editor = emitter.editor
    results = types_of(editor, map(editor.value, emitter.op.results))
    marks = f" <{{{listed(properties)}}}>" if properties else ""
    signature = f"({types_of(editor, operands)}) -> ({results})"
    return f'"{name}"({listed(operands)}){marks}{region} : {signature}'


def _array(name: str, numbers: Sequence[int]) -> str:
    return f"{name} = array<i64{': ' * bool(numbers)}{listed(numbers)}>"


def _padding(numbers: Sequence[int]) -> str:
    pairs = [list(numbers[at : at + 2]) for at in range(0, len(numbers), 2)]
    return f"padding = dense<{pairs or ''}> : tensor<{len(pairs)}x2xi64>"


def _kept(op: MlirOp, *dropped: str) -> list[str]:
    names = [n for n in op.attribute_names() if op.is_inherent(n) and not n.startswith(dropped)]
    return [f"{name} = {op.attribute_text(name)}" for name in names]


def _without_shape(emitter: Emitter, op: MlirOp, operands: list[Ssa]) -> str:
    """The type of its result says all that its last operand did."""
    return _generic(emitter, op.name.replace("dynamic_", ""), operands[:-1], _kept(op, "known_"))


def _with_lists(name: str, *attributes: str) -> _Maker:
    """Its last operands become these attributes."""

    def make(emitter: Emitter, op: MlirOp, operands: list[Ssa]) -> str | None:
        lists = _numbers(emitter, *op.operands[-len(attributes) :])
        if lists is None:
            return None
        pairs = zip(attributes, lists, strict=True)
        given = [_padding(each) if key == "padding" else _array(key, each) for key, each in pairs]
        return _generic(
            emitter, name, operands[: -len(attributes)], [*_kept(op, "padding"), *given]
        )

    return make


def _slice(emitter: Emitter, op: MlirOp, operands: list[Ssa]) -> str | None:
    """Starts that change, as in a loop, go to `dynamic_slice`, whose sizes alone are static."""
    fixed = _with_lists("stablehlo.slice", "start_indices", "limit_indices", "strides")
    steps, (source, starts, *_) = _numbers(emitter, op.operands[3]), operands
    if (text := fixed(emitter, op, operands)) or steps is None or set(steps[0]) - {1}:
        return text
    element, places = starts.type.rpartition("x")[2].removesuffix(">"), []
    for at in range(len(steps[0])):
        one, alone = f"tensor<1x{element}>", f"tensor<{element}>"
        part = emitter.define(
            f"stablehlo.slice {starts} [{at}:{at + 1}] : ({starts.type}) -> {one}", one, "%part"
        )
        places.append(
            emitter.define(f"stablehlo.reshape {part} : ({one}) -> {alone}", alone, "%start")
        )
    sizes = [size or 0 for size in sizes_of(op.results[0].type.text) or ()]
    return _generic(
        emitter, "stablehlo.dynamic_slice", [source, *places], [_array("slice_sizes", sizes)]
    )


def _reduce_window(emitter: Emitter, op: MlirOp, operands: list[Ssa]) -> str | None:
    editor, count = emitter.editor, len(op.results)
    if (lists := _numbers(emitter, *op.operands[2 * count :])) is None:
        return None
    names = "window_dimensions", "window_strides", "base_dilations", "window_dilations"
    properties = [*map(_array, names, lists), _padding(lists[-1])]
    starts = operands[count : 2 * count]
    given, made = (
        [editor.new(each.type, hint) for each in starts * n]
        for hint, n in (("%item", 2), ("%joined", 1))
    )
    callee = op.attribute_text("called_computations").strip("[]")
    region = (
        f" ({{\n^bb0({listed(f'{each}: {each.type}' for each in given)}):{shift(2)}\n"
        f"{listed(made)} = func.call {callee}({listed(given)}) : "
        f"({types_of(editor, given)}) -> ({types_of(editor, made)})\n"
        f"stablehlo.return {listed(made)} : {types_of(editor, made)}{shift(-2)}\n}})"
    )
    return _generic(emitter, "stablehlo.reduce_window", operands[: 2 * count], properties, region)


def _top_k(emitter: Emitter, op: MlirOp, operands: list[Ssa]) -> str:
    count = (sizes_of(op.results[0].type.text) or (0,))[-1]
    return _generic(emitter, "chlo.top_k", operands[:1], [f"k = {count} : i64"])


def _random_bits(emitter: Emitter, op: MlirOp, operands: list[Ssa]) -> str:
    algorithm = f"rng_algorithm = {op.attribute_text('rng_algorithm')}"
    return _generic(emitter, "stablehlo.rng_bit_generator", operands[:1], [algorithm])


# By the name of an operation, or by the target of a custom call.
_STATIC: dict[str, _Maker] = {
    **{f"stablehlo.dynamic_{n}": _without_shape for n in ("reshape", "broadcast_in_dim", "iota")},
    "stablehlo.dynamic_pad": _with_lists(
        "stablehlo.pad", "edge_padding_low", "edge_padding_high", "interior_padding"
    ),
    "stablehlo.dynamic_gather": _with_lists("stablehlo.gather", "slice_sizes"),
    "stablehlo.dynamic_conv": _with_lists("stablehlo.convolution", "padding"),
    "stablehlo.real_dynamic_slice": _slice,
    "stablehlo.dynamic_reduce_window": _reduce_window,
    "stablehlo.dynamic_top_k": _top_k,
    "stablehlo.dynamic_rng_bit_generator": _random_bits,
}


def _kind(op: MlirOp) -> str:
    return str(op.attribute("call_target_name")) if op.name == "stablehlo.custom_call" else op.name


def is_dynamic(op: MlirOp) -> bool:
    """Whether it is a dynamic operation whose types are all static."""
    return _kind(op) in _STATIC and not any("?" in v.type.text for v in (*op.operands, *op.results))


def make_operation_static(body: Body, op: MlirOp) -> None:
    emitter, editor = Emitter(body, op), body.editor
    if (text := _STATIC[_kind(op)](emitter, op, editor.operands(op))) is None:
        body.note(op, "the operands that give its sizes are not constant")
        return
    results = [editor.new(value.type.text, value.name) for value in op.results]
    emitter.lines.append(Line(text, results))
    emitter.replace(dict(zip(op.results, results, strict=True)))
