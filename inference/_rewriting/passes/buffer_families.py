"""The buffers with a layout, in families that must change their type together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from inference._frontends.mlir.entries import all_entries
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.operations import Value, blocks_of
from inference._rewriting.body import Body
from inference._rewriting.editing.roles import ACCESSES
from inference._rewriting.editing.signatures import FUNCTIONS, RETURNS, called_by, signature_of
from inference._rewriting.editing.view_types import template
from inference._rewriting.passes.branches import BRANCHES
from inference._types.types import layout_map

ALLOCATIONS = ("memref.alloc", "memref.alloca")
RECAST = "memref.reinterpret_cast"
# The accesses to one element, each with the place of its buffer among the operands. A vector's
# elements must stay neighbours, which a layout need not keep.
ELEMENT_ACCESSES = {
    name: at
    for name, entry in all_entries().items()
    if (at := entry.effects.element_of) is not None and not name.startswith("tensor.")
}
AFFINE_ACCESSES = {name: at for name, at in ELEMENT_ACCESSES.items() if name in ACCESSES}
PLAIN_ACCESSES = {name: at for name, at in ELEMENT_ACCESSES.items() if name not in ACCESSES}
_BRANCHES = (*BRANCHES, "scf.execute_region")
_LOOPS = ("scf.for", "affine.for")


class SignatureSlot(NamedTuple):
    """An argument or a result in a signature."""

    function: MlirOp
    is_result: bool
    at: int


@dataclass(eq=False)
class Family:
    type: str
    members: list[Value | SignatureSlot]
    anchors: list[tuple[Body, MlirOp]] = field(default_factory=list)  # what states the layout
    obstacle: str = ""


def has_layout(text: str) -> bool:
    found = template(text) if text.startswith("memref") else None
    return found is not None and not found.is_identity


class Families:
    def __init__(self, bodies: Sequence[Body]) -> None:
        self.of: dict[Value | SignatureSlot, Family] = {}
        self.bodies = {body.function: body for body in bodies}
        self.calls: dict[MlirOp, list[tuple[Body, MlirOp]]] = {}
        for body in bodies:
            for op in body.editor.ops:
                if any(has_layout(value.type.text) for value in (*op.operands, *op.results)):
                    self._operation(body, op)
                for block in () if op.name in _LOOPS else blocks_of(op):
                    self._block(block.arguments, f"it is an argument of a region of {op.name}")
        for body in bodies:
            self._function(body)

    def _family(self, member: Value | SignatureSlot, type: str) -> Family:
        if member not in self.of:
            self.of[member] = Family(type, [member])
        return self.of[member]

    def _join(self, value: Value, *others: Value | SignatureSlot) -> None:
        if not has_layout(value.type.text):
            return
        for other in others:
            pair = [self._family(each, value.type.text) for each in (value, other)]
            small, large = sorted(pair, key=lambda family: len(family.members))
            if small is not large:
                large.members += small.members
                large.anchors += small.anchors
                large.obstacle = large.obstacle or small.obstacle
                self.of.update(dict.fromkeys(small.members, large))

    def _block(self, values: Iterable[Value], why: str) -> None:
        for value in values:
            if has_layout(value.type.text):
                family = self._family(value, value.type.text)
                family.obstacle = family.obstacle or why

    def _operation(self, body: Body, op: MlirOp) -> None:
        operands: list[Value] = list(op.operands)
        results: list[Value] = list(op.results)
        parent, callee = op.parent, called_by(op)
        if op.name in ALLOCATIONS:
            self._family(results[0], results[0].type.text).anchors.append((body, op))
            results = []
        elif op.name == RECAST and has_layout(text := results[0].type.text):
            family = self._family(results.pop(), text)
            family.anchors.append((body, op))
            if len(operands) > 1 or "?" in text:
                family.obstacle = "its offset, sizes and strides are not all numbers"
        elif op.name in ELEMENT_ACCESSES:
            del operands[ELEMENT_ACCESSES[op.name]]
        elif op.name in ("memref.dim", "memref.dealloc"):
            operands = []
        elif callee in self.bodies and callee is not None:
            self.calls.setdefault(callee, []).append((body, op))
            for is_result, values in enumerate((operands, results)):
                for at, value in enumerate(values):
                    self._join(value, SignatureSlot(callee, bool(is_result), at))
            operands = results = []
        elif op.name in RETURNS and parent is body.function:
            for at, value in enumerate(operands):
                self._join(value, SignatureSlot(body.function, True, at))
            operands = []
        elif op.name.endswith(".yield") and parent and parent.name in (*_BRANCHES, *_LOOPS):
            for value, result in zip(operands, parent.results, strict=True):
                self._join(value, result)
            operands = []
        elif op.name in _LOOPS:
            inits, arguments = operands[len(operands) - len(results) :], op.regions[0][0].arguments
            for value, *others in zip(results, inits, arguments[1:], strict=True):
                self._join(value, *others)
            operands = results = []
        elif op.name in _BRANCHES:
            results = []
        elif self._passes_on(op):
            first, *others = (v for v in (*operands, *results) if has_layout(v.type.text))
            self._join(first, first, *others)
            operands = results = []
        self._block(operands, f"the buffer goes to {op.name}, which would see its layout")
        self._block(results, f"the buffer may come from {op.name}, which sets its layout")
        if refusal := body.refusal(op):
            self._block([*op.operands, *op.results], refusal)

    @staticmethod
    def _passes_on(op: MlirOp) -> bool:
        if op.name != "memref.copy":
            return op.name in ("arith.select", "memref.assume_alignment")
        source, target = (value.type.text for value in op.operands)
        found = template(source)
        # The two then have their elements at the same places.
        return source == target and found is not None and not layout_map(found).symbols

    def _function(self, body: Body) -> None:
        function, name = body.function, body.function.attribute("sym_name")
        for at, block in enumerate(function.regions[0]):
            for place, value in enumerate(block.arguments if not at else ()):
                self._join(value, SignatureSlot(function, False, place))
            self._block(block.arguments if at else (), "it is an argument of a block")
        if function.attribute("function_type") is None:
            return
        why = body.refusal(function)
        if function.name not in FUNCTIONS or function.attribute("sym_visibility") != "private":
            why = f"the buffer is in the signature of @{name}, which is not private"
        elif body.unit.references[name] > len(self.calls.get(function, ())):
            why = f"@{name} is used other than by a call"
        elif body.given.conditions:
            why = f"what is assumed of @{name} speaks of its present signature"
        for is_result, texts in enumerate(signature_of(function)):
            for at, text in enumerate(texts):
                if has_layout(text):
                    family = self._family(SignatureSlot(function, bool(is_result), at), text)
                    family.anchors.append((body, function))
                    family.obstacle = family.obstacle or why
