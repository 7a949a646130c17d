"""The arguments that the user's function is run on: types, formulas, and other values as they
are."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from affine import AffineError, Expr, parse
from inference._types.parser import parse_type
from inference._types.types import MemRefType, TensorType, formulas_of, names_in

DTYPES = {
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"{kind}{bits}": f"int{bits}" for kind in ("i", "si") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{"bf16": "bfloat16", "i1": "bool", "f8E4M3FN": "float8_e4m3fn", "f8E5M2": "float8_e5m2"},
}
MULTIPROCESSORS = "multiprocessors"
"""The variable for how many the GPU has, which a function may ask."""
_RESERVED = ("pid0", "pid1", "pid2", MULTIPROCESSORS)


def _read(name: str, given: Any) -> Any:
    if isinstance(given, str):
        text = given.strip()
        if len(text) >= 2 and text[0] == text[-1] and text[0] in "'\"":
            return text[1:-1]
        given = parse_type(text, name) if text.startswith(("tensor<", "memref<")) else parse(text)
    if isinstance(given, TensorType | MemRefType):
        if given.element not in DTYPES:
            raise AffineError(f"argument `{name}`: the elements are one of {', '.join(DTYPES)}")
        if isinstance(given, MemRefType) and given.strides is None:
            raise AffineError(f"argument `{name}`: its layout must have strides")
    return given


def read_arguments(run: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Text is read as a type or a formula, unless it is in quotes of its own."""
    try:
        inspect.signature(run).bind(**given)
    except TypeError as error:
        raise AffineError(f"the arguments do not fit the function: {error}") from None
    arguments = {name: _read(name, each) for name, each in given.items()}
    if taken := [name for name in variables_of(arguments) if name in _RESERVED]:
        raise AffineError(f"the name `{taken[0]}` has a meaning of its own; pick another")
    return arguments


def formulas_in(argument: Any) -> list[Expr]:
    if isinstance(argument, TensorType | MemRefType):
        return list(formulas_of(argument))
    return [argument] if isinstance(argument, Expr) else []


def variables_of(arguments: Mapping[str, Any]) -> list[str]:
    """In the order in which they first stand."""
    formulas = [e for each in arguments.values() for e in formulas_in(each)]
    return list(dict.fromkeys(name for e in formulas for name in sorted(names_in([e]))))
