"""The operations on single values: how each is told from others, its laws, and how it is run."""

from __future__ import annotations

import functools
import math
import operator
import re
from collections.abc import Callable
from typing import Any

from inference._dataflow.builder import SELECT
from inference._dataflow.trace import Operator
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.operations import Value
from inference._types.text import integer_type
from inference._values.machine_numbers import as_float, as_integer

_Function = Callable[..., Any]


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _divided(a: float, b: float) -> float:
    if b:
        return a / b
    return math.copysign(math.inf, a) * math.copysign(1, b) if a and a == a else math.nan


def _extreme(pick: _Function, keeps_nan: bool) -> _Function:
    def extreme(a: float, b: float) -> float | None:
        if a != a or b != b:
            return math.nan if keeps_nan else b if a != a else a
        if a == b and repr(a) != repr(b) and not keeps_nan:
            return None  # either zero may be given
        return float(pick(a, b, key=lambda x: (x, math.copysign(1, x))))

    return extreme


_SIGNED: dict[str, _Function] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "minsi": min,
    "maxsi": max,
    "divsi": _quotient,
    "remsi": lambda a, b: a - _quotient(a, b) * b,
    "floordivsi": operator.floordiv,
    "ceildivsi": lambda a, b: -(-a // b),
    "shli": operator.lshift,
    "shrsi": operator.rshift,
    "absi": abs,
    **dict.fromkeys(("extsi", "trunci", "index_cast", "fptosi"), int),
    "sitofp": float,
}
_UNSIGNED: dict[str, _Function] = {
    "minui": min,
    "maxui": max,
    "divui": operator.floordiv,
    "remui": operator.mod,
    "ceildivui": _SIGNED["ceildivsi"],
    "shrui": operator.rshift,
    **dict.fromkeys(("extui", "index_castui"), int),
    "uitofp": float,
}
# IEEE 754 says how these round, so their constants can be folded.
_EXACT: dict[str, _Function] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": _divided,
    "negf": operator.neg,
    "absf": abs,
    "sqrt": lambda x: math.sqrt(x) if x >= 0 else math.nan,
    "maximumf": _extreme(max, True),
    "minimumf": _extreme(min, True),
    "maxnumf": _extreme(max, False),
    "minnumf": _extreme(min, False),
    **dict.fromkeys(("extf", "truncf"), float),
}
_ROUGH: dict[str, _Function] = {
    **{name: getattr(math, name) for name in "exp log sin cos tanh erf".split()},
    "powf": math.pow,
}
_ASSOCIATIVE = "addi muli andi ori xori minsi maxsi minui maxui maximumf minimumf addf".split()
_COMMUTATIVE = [*_ASSOCIATIVE, "mulf", "maxnumf", "minnumf"]
_NEUTRAL = {"addi": 0, "subi": 0, "muli": 1, "ori": 0, "xori": 0, "andi": -1}
_NEUTRAL_FLOAT = {"addf": -0.0, "subf": 0.0, "mulf": 1.0, "divf": 1.0}
_POISONING_OPERATIONS = re.compile(r"\w+\.(shl|shr|fpto)\w*")
_POISONING_FLAGS = re.compile(r"\b(nsw|nuw|nnan|ninf|fast(?=>)|isExact|nonNeg)\b")
_ORDERS = [operator.lt, operator.le, operator.gt, operator.ge]
_INTEGER_TESTS = [operator.eq, operator.ne, *_ORDERS, *_ORDERS]
# By the number of each predicate: whether it holds for a less, an equal, a greater and a NaN.
_FLOAT_TESTS = "0000 0100 0010 0110 1000 1100 1010 1110 0101 0011 0111 1001 1101 1011 0001 1111"


def _function(name: str, predicate: Any, bits: int) -> _Function | None:
    """`bits` is the width of the operands."""
    mask = (1 << bits) - 1
    if name == "cmpf":
        table = _FLOAT_TESTS.split()[predicate]
        return lambda a, b: int(table[0 if a < b else 1 if a == b else 2 if a > b else 3])
    test = _INTEGER_TESTS[predicate] if name == "cmpi" else None
    if name in _UNSIGNED or (test and predicate >= len(_INTEGER_TESTS) - len(_ORDERS)):
        unsigned = test or _UNSIGNED[name]
        return lambda *operands: unsigned(*(x & mask for x in operands))
    return test or _SIGNED.get(name) or _EXACT.get(name) or _ROUGH.get(name)


def _evaluator(name: str, predicate: Any, source: str, result: str) -> _Function | None:
    before, after = integer_type(source), integer_type(result)
    if (function := _function(name, predicate, before.bits if before else 0)) is None:
        return None

    def evaluate(*operands: Any) -> Any:
        if name.startswith("sh") and before and not 0 <= operands[1] < before.bits:
            return None
        if name.endswith("tofp") and result != "f64" and abs(function(*operands)) >= 2**53:
            return None  # Python's float would round it a first time
        try:
            value = function(*operands)
        except (ArithmeticError, ValueError):
            return None
        if value is None or after is None:
            return None if value is None else as_float(value, result)
        wrapped = as_integer(value, after.bits)
        return None if name == "fptosi" and wrapped != value else wrapped

    return evaluate


@functools.cache
def named_operator(
    kind: str, sources: tuple[str, ...], result: str, attributes: tuple[tuple[str, Any], ...] = ()
) -> Operator:
    """Any attribute but a predicate may loosen the meaning, so then no law and no value is
    known."""
    name, given = kind.partition(".")[2], dict(attributes)
    predicate = given.pop("predicate", None)
    if kind == "arith.select":
        return SELECT
    full = f"{kind}{dict(attributes) or ''} : {', '.join(sources)} -> {result}"
    poisons = bool(_POISONING_OPERATIONS.fullmatch(kind) or _POISONING_FLAGS.search(full))
    if given or not kind.startswith(("arith.", "math.")):
        return Operator(full, kind=kind, commutes=name in _COMMUTATIVE, may_poison=poisons)
    is_float = integer_type(result) is None
    return Operator(
        full,
        _evaluator(name, predicate, sources[0], result),
        kind,
        commutes=name in _COMMUTATIVE,
        associates=name in _ASSOCIATIVE,
        rounds=name == "addf",
        neutral=(_NEUTRAL_FLOAT if is_float else _NEUTRAL if result != "i1" else {}).get(name),
        is_product=name in ("muli", "mulf"),
        may_poison=poisons,
    )


def scalar_type(value: Value) -> str:
    return value.type.text if value.type.template is None else value.type.template.element


def operator_of(op: MlirOp, result: int = 0) -> Operator:
    # As text, 0.0 is not -0.0, and a NaN keeps its payload.
    given = [
        (name, op.attribute(name) if name == "predicate" else op.attribute_text(name))
        for name in op.attribute_names()
        if op.is_inherent(name)
    ]
    attributes = [(name, value) for name, value in given if not str(value).endswith("<none>")]
    attributes += [("result", result)] if result else []
    sources = tuple(map(scalar_type, op.operands))
    return named_operator(op.name, sources, scalar_type(op.results[result]), tuple(attributes))


def may_give_poison(op: MlirOp) -> bool:
    """Whether it is arithmetic that turns some plain operands into poison."""
    is_arithmetic = op.name.startswith(("arith.", "math.", "complex.", "index."))
    return is_arithmetic and bool(op.operands) and operator_of(op).may_poison


def may_fold(each: Operator) -> bool:
    return each.evaluate is not None and each.kind.partition(".")[2] not in _ROUGH


def float_constant(value: float, element: str) -> Operator:
    return Operator(f"{value.hex()} : {element}", lambda: as_float(value, element))
