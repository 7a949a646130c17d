"""What a rule for static types is given, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.operations import Value
from inference._rewriting.editing.draft import Draft
from inference._rewriting.editing.editor import Editor
from inference._rewriting.editing.type_text import Sizes, sizes_of, with_sizes


class Change(NamedTuple):
    operands: Sequence[str]
    results: Sequence[str] = ()
    edit: Callable[[Draft], None] | None = None  # what else must change with the types


class Types(Protocol):
    editor: Editor
    passed: dict[MlirOp, Sequence[str]]

    def sizes(self, op: MlirOp, value: Value) -> Sizes: ...
    def static(self, op: MlirOp, value: Value) -> str: ...
    def at_hand(self, op: MlirOp, value: Value) -> str: ...
    def number(self, op: MlirOp, value: Value) -> int | None: ...


Retyper: TypeAlias = Callable[[Types, MlirOp], Change | None]


def all_static(types: Types, op: MlirOp, values: Sequence[Value]) -> list[str]:
    return [types.static(op, value) for value in values]


def merged(*shapes: Sizes) -> Sizes:
    """Of values that must have one shape."""
    return tuple(
        next((n for n in dims if n is not None), None) for dims in zip(*shapes, strict=True)
    )


def clash(first: Sizes, second: Sizes) -> bool:
    return any(None not in (a, b) and a != b for a, b in zip(first, second, strict=False))


def resized(text: str, sizes: Sizes) -> str:
    return text if sizes_of(text) is None else with_sizes(text, sizes)


def reading(types: Types, op: MlirOp) -> Change:
    """It takes any type, so it is worth no cast."""
    return Change([types.at_hand(op, value) for value in op.operands])


def free(types: Types, op: MlirOp) -> Change:
    return Change(all_static(types, op, op.operands), all_static(types, op, op.results))
