"""The table of meanings, with those of scalars, constants and control flow."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from affine import FALSE, TRUE, as_expr
from inference._dataflow import control
from inference._dataflow.builder import Tensor, constant_of
from inference._dataflow.trace import Array, Mark, Operator, Term, Undefined
from inference._dataflow.tracer import Meaning, Traced, Tracer
from inference._frontends.mlir.decoding import is_mere_arithmetic, native
from inference._frontends.mlir.meanings import tensors
from inference._frontends.mlir.meanings.flags import keeps_its_promises
from inference._frontends.mlir.meanings.operators import (
    float_constant,
    may_fold,
    named_operator,
    operator_of,
)
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.operations import Op, Value
from inference._types.text import integer_type
from inference._types.types import Type, row_major
from inference._values.evaluator import NoFormulaError
from inference._values.machine_numbers import as_integer

_LINKING = ("llvm.emit_c_interface", "llvm.linkage")  # these promise nothing
# By its name in `affine.parallel`: the operation of a reduction, and the value that it starts from.
_REDUCTIONS: dict[str, tuple[str, Any]] = {
    "addi": ("addi", lambda _: 0),
    "muli": ("muli", lambda _: 1),
    "andi": ("andi", lambda _: -1),
    "ori": ("ori", lambda _: 0),
    "xori": ("xori", lambda _: 0),
    "maxs": ("maxsi", lambda bits: -(1 << (bits - 1))),
    "mins": ("minsi", lambda bits: (1 << (bits - 1)) - 1),
    "maxu": ("maxui", lambda _: 0),
    "minu": ("minui", lambda _: -1),
    "addf": ("addf", lambda _: 0.0),
    "maximumf": ("maximumf", lambda _: -math.inf),
    "minimumf": ("minimumf", lambda _: math.inf),
}


def _literal(tracer: Tracer, value: Any, element: str) -> Term:
    if (kind := integer_type(element)) is not None:
        return tracer.number_term(as_expr(as_integer(int(value), kind.bits)))
    return tracer.apply(float_constant(value, element))


def _applied(tracer: Tracer, operator: Operator, operands: Sequence[Term], element: str) -> Term:
    constants = list(map(constant_of, operands))
    if operator.evaluate is not None and None not in constants:
        if not may_fold(operator):  # a compiler may fold it, and round the last bit either way
            return tracer.apply(replace(operator, evaluate=None), *operands)
        if (value := operator.evaluate(*constants)) is not None and value == value:
            return _literal(tracer, value, element)
    return tracer.apply(operator, *operands)


def _note_wrapping(tracer: Tracer) -> None:
    """The pass takes 64 bits never to overflow. That is fair for indices, but not for data."""
    signature, (result, *_) = tracer.solution.signature, tracer.results
    wide = {f"arg{at}" for at, value in enumerate(signature.values) if value.type.text == "i64"}
    wide = {signature.names.get(name, name) for name in wide}

    def is_data(value: Value) -> bool:
        formula = tracer.formula(value)
        is_wide = value.type.text == "i64" and (formula is None or bool(formula.variables & wide))
        return is_wide or value in tracer.wrapping

    tracer.wrapping.difference_update(tracer.results)
    data = list(filter(is_data, tracer.operands))
    is_exact = result.type.bits == 1 and all(value in signature.values for value in data)
    if data and result.type.text != "index" and not is_exact:
        if result.type.bits == 1 and tracer.formula(result) in (TRUE, FALSE):
            raise NoFormulaError("it is decided only if its 64-bit operands have not wrapped")
        tracer.wrapping.update(tracer.results)


def _scalar(tracer: Tracer) -> Sequence[Traced]:
    op, results = native(tracer), tracer.results
    if any(value.type.is_vector or value.type.is_buffer for value in (*op.operands, *results)):
        if all(value.type.is_buffer for value in results):
            return ()
        raise NoFormulaError("vectors are not traced")
    if results[0].type.template is not None:
        if not is_mere_arithmetic(op.name) or tracer.step.obstacle or len(results) > 1:
            raise NoFormulaError("it is not traced on tensors")
        return tensors.elementwise(tracer, operator_of(op))
    _note_wrapping(tracer)
    if all(tracer.formula(value) is not None for value in results):
        if not keeps_its_promises(tracer):
            raise NoFormulaError("what its flags promise is not proved")
        return ()
    is_checked = not (tracer.step.obstacle or op.name.startswith("math."))
    if not (is_mere_arithmetic(op.name) or is_checked):
        raise NoFormulaError("when it is defined is not known")
    operands = list(map(tracer.term, op.operands))
    return [
        _applied(tracer, operator_of(op, at), operands, value.type.text)
        for at, value in enumerate(results)
    ]


def _fixed_array(op: MlirOp, attribute: str, found: Type) -> Array:
    """Equal constants get equal names."""
    kind = integer_type(found.element)
    strides = [stride.constant or 0 for stride in row_major(found.shape)]

    def constants(cell: tuple[int, ...]) -> Any:
        value = op.dense_element(attribute, sum(map(int.__mul__, cell, strides)))
        return value if value is None or kind is None else as_integer(int(value), kind.bits)

    name = f"constant {op.attribute_digest(attribute)}"
    return Array(name, found.element, found.shape, is_given=True, constants=constants)


def _constant(tracer: Tracer) -> Sequence[Traced]:
    op, (result,) = native(tracer), tracer.results
    if tracer.formula(result) is not None:
        return ()
    if result.type.template is None:
        value = op.attribute("value")
        if result.type.precision and value == value:
            return [_literal(tracer, value, result.type.text)]
        return [tracer.apply(Operator(op.attribute_text("value")))]
    array = _fixed_array(op, "value", tracer.type(result))
    value = op.dense_element("value", None)
    if value is None or value != value:
        return [Tensor(array, array.shape, tracer.add(Mark))]  # which is never changed in place
    return tensors.generated(tracer, lambda _: _literal(tracer, value, array.element))


def _global(tracer: Tracer) -> Sequence[Traced]:
    """Two globals hold the same at the start if they are defined alike."""
    allocation = tracer.buffers.allocation(tracer.known.get(tracer.results[0]))[1]
    definition = native(tracer).lookup(tracer.attribute("name"))
    if allocation not in tracer.buffers.arrays and definition is not None and allocation.type:
        array, fixed = tracer.buffers.add(allocation, allocation.name, True), None
        if "initial_value" in definition.attribute_names():
            if definition.attribute("initial_value") is not True:  # which means uninitialized
                fixed = _fixed_array(definition, "initial_value", allocation.type)
        if fixed is not None and definition.attribute("constant"):
            array.name, array.constants, array.is_output = fixed.name, fixed.constants, False
        else:
            start = fixed.name if fixed else definition.attribute("initial_value")
            tracer.trace.globals[array.name] = f"{allocation.type} {start}"
    return ()


def _on_stack(tracer: Tracer) -> Sequence[Traced]:
    allocation = tracer.buffers.allocation(tracer.known.get(tracer.results[0]))[1]
    tracer.buffers.on_stack.append(tracer.buffers.add(allocation, allocation.name, False))
    return ()


def _undefined(tracer: Tracer) -> Sequence[Traced]:
    if tracer.results[0].type.template is not None:
        raise NoFormulaError("it is not traced on tensors")
    return [tracer.add(Undefined)]


def _tail(values: Sequence[Value], count: int) -> Sequence[Value]:
    return values[len(values) - count :]


def _for(tracer: Tracer) -> Sequence[Traced]:
    block, count = tracer.op.regions[0][0], len(tracer.results)
    inits = list(map(tracer.traced, _tail(tracer.operands, count)))
    return control.loop(
        tracer, inits, block.arguments[1:], lambda _: list(map(tracer.traced, block.passes))
    )


def _forall(tracer: Tracer) -> Sequence[Traced]:
    """Each insertion into a shared tensor gives that tensor its next value."""
    shared = _tail(tracer.op.regions[0][0].arguments, len(tracer.results))
    inits = list(map(tracer.traced, _tail(tracer.operands, len(shared))))
    tracer.trace.parallel[tracer.op] = []
    return control.loop(tracer, inits, shared, lambda _: list(map(tracer.traced, shared)))


def _reducing(tracer: Tracer, inits: Sequence[Traced], joins: list[Operator]) -> Sequence[Traced]:
    tracer.trace.parallel[tracer.op], passes = joins, tracer.op.regions[0][0].passes

    def joined(values: Sequence[Traced]) -> list[Traced]:
        parts = zip(joins, values, passes, strict=True)
        return [tracer.apply(f, cast(Term, so_far), tracer.term(new)) for f, so_far, new in parts]

    return control.loop(tracer, inits, tracer.results, joined)


def _scf_parallel(tracer: Tracer) -> Sequence[Traced]:
    joins = []
    for (block,), result in zip(
        tracer.op.regions[0][0].ops[-1].regions, tracer.results, strict=False
    ):
        first = cast(MlirOp, block.ops[0])
        is_plain = set(first.operands) == set(block.arguments) and block.passes == first.results
        if len(block.ops) != 2 or not is_plain or not (result.type.bits or result.type.precision):
            raise NoFormulaError("its reduction is not one operation on two numbers")
        joins.append(operator_of(first))
    inits = list(map(tracer.traced, _tail(tracer.operands, len(tracer.results))))
    return _reducing(tracer, inits, joins)


def _affine_parallel(tracer: Tracer) -> Sequence[Traced]:
    listed = re.search(r'reduce \(("[^)]*)\)', native(tracer).text(with_regions=False))
    inits, joins = [], []
    for kind, result in zip(
        re.findall(r"\w+", listed[1] if listed else ""), tracer.results, strict=True
    ):
        if kind not in _REDUCTIONS:
            raise NoFormulaError(f"its reduction by {kind} is not traced")
        (name, first), element = _REDUCTIONS[kind], result.type.text
        inits.append(_literal(tracer, first(result.type.bits), element))
        joins.append(named_operator(f"arith.{name}", (element, element), element))
    return _reducing(tracer, inits, joins)


def _nothing(_: Tracer) -> Sequence[Traced]:
    return ()


_MEANINGS: dict[str, Meaning] = {
    **tensors.MEANINGS,
    **dict.fromkeys(("arith.*", "math.*", "complex.*", "index.*"), _scalar),
    "arith.constant": _constant,
    "llvm.mlir.undef": _undefined,
    "ub.poison": _undefined,
    "memref.alloca": _on_stack,
    "memref.get_global": _global,
    "scf.for": _for,
    "affine.for": _for,
    "scf.forall": _forall,
    "scf.parallel": _scf_parallel,
    "affine.parallel": _affine_parallel,
    "scf.reduce": _nothing,  # its loop gives it its meaning
    "scf.if": lambda tracer: control.branch(tracer, tracer.operands[0]),
    "affine.if": control.branch,
    "scf.index_switch": control.branch,
    **dict.fromkeys(
        ("scf.execute_region", "scf.forall.in_parallel", "memref.alloca_scope"), Tracer.inline
    ),
}


def _with_callees(function: Op) -> list[MlirOp]:
    found = [cast(MlirOp, function)]
    for op in found:
        names = [name for inner in op.descendants() for name in inner.symbols_named()]
        found += dict.fromkeys(e for name in names if (e := op.lookup(name)) and e not in found)
    return found


def definition_of(function: Op) -> tuple[str, ...]:
    """The text of a function and of each symbol that it reaches, whatever its values are called."""
    return tuple(op.digest() for op in _with_callees(function))


def promises_of(function: Op) -> Iterator[str]:
    """What it tells a compiler about memory, and no proof checks."""
    for each in _with_callees(function):
        owner = "" if each is function else f" of @{each.attribute('sym_name')}"
        for name in each.attribute_names():
            if name.startswith("llvm.") and name not in _LINKING:
                yield f"{name}{owner}"
        for at, marks in enumerate(each.attribute("arg_attrs") or ()):
            for mark in re.findall(r"llvm\.[^,}]+", marks):
                if owner or mark != "llvm.noalias":  # which the proof does take into account
                    yield f"{mark} for argument {at}{owner}"
        arguments = each.regions[0][0].arguments if each.regions and each.regions[0] else []
        for op in each.descendants():
            if op.name in ("memref.assume_alignment", "memref.distinct_objects"):
                about = [arguments.index(v) if v in arguments else "local" for v in op.operands]
                yield f"{op.name} {op.attribute('alignment') or ''} for arguments {about}{owner}"


def meaning_of(op: Op) -> Meaning | None:
    if op.name in ("linalg.yield", "linalg.index"):
        return None
    return _MEANINGS.get(op.name) or _MEANINGS.get(op.name.partition(".")[0] + ".*")
