"""Which operations decide where an access goes, and whether it happens.

What a load gives is data, which may be anything. So a slice ends at a load.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, cast

from inference._frontends.mlir.reading.bindings import MlirOp, MlirValue
from inference._frontends.triton.operations import DESCRIBED, POINTED
from inference._frontends.triton.reading import Kernel
from inference._ir.operations import Op, Value, blocks_of

_CONTROL_OPERANDS = {"scf.for": 3, "scf.if": 1}


class Slice(NamedTuple):
    """The results of `in_address` matter only if the access happens, and those of `elsewhere`
    always: they are in its mask or a condition around it, or come from another iteration."""

    in_address: set[Op]
    elsewhere: set[Op]


def _passed(op: Op) -> list[Value]:
    return [value for block in blocks_of(op) for value in block.passes]


class Slicer:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel, ops = kernel, list(kernel.module.root.descendants())
        self._owners = {
            value: (op, at)
            for op in ops
            for block in blocks_of(op)
            for at, value in enumerate(block.arguments)
        }
        self._calls = [op for op in ops if op.name == "tt.call"]

    def of(self, access: Op) -> Slice:
        mask: Sequence[Value]
        if access.name in DESCRIBED:
            address, mask = [v for v in access.operands if v.type.template is None], []
        else:
            at = POINTED.get(access.name)
            address, mask = list(access.operands[:1]), access.operands[at:][:1] if at else []
        near, further = set[Op](), [*mask, *self._deciding(cast(MlirOp, access))]
        for value in address:
            op = (cast(MlirValue, value).definition or (None,))[0]
            if op is None or op.regions or op.name == "tt.call":
                further.append(value)
            elif op not in near:
                near.add(op)
                address += self._sources(value)
        starts = [cast(MlirOp, access), *self._calls]
        around = {op for each in starts for op in _ancestry(each) if op.name == "scf.for"}
        elsewhere = self._closure(further) | around
        return Slice(near - elsewhere, elsewhere)

    def _closure(self, values: Iterable[Value]) -> set[Op]:
        seen = dict.fromkeys(values)
        pending = list(seen)
        while pending:
            new = [each for each in self._sources(pending.pop()) if each not in seen]
            seen.update(dict.fromkeys(new))
            pending += new
        return {found[0] for value in seen if (found := cast(MlirValue, value).definition)}

    def _deciding(self, op: MlirOp) -> Iterator[Value]:
        """The values that say whether, and how often, the operation runs."""
        for around in _ancestry(op):
            if around.name in _CONTROL_OPERANDS:
                yield from around.operands[: _CONTROL_OPERANDS[around.name]]
            elif around.name == "scf.while":
                yield _passed(around)[0]
            elif around.name != "tt.func":
                yield from (*around.operands, *_passed(around))
            else:
                yield from (x.operands[0] for x in around.inner() if x.name == "cf.cond_br")
                for call in self._calls_of(around):
                    yield from self._deciding(call)

    def _calls_of(self, function: Op) -> list[MlirOp]:
        name = function.attribute("sym_name")
        return [call for call in self._calls if call.attribute("callee") == name]

    def _sources(self, value: Value) -> list[Value]:
        op, at = cast(MlirValue, value).definition or self._owners[value]
        is_result = value in op.results
        if op.name in POINTED or op.name in DESCRIBED:
            return []
        if op.name == "scf.for":
            at -= not is_result
            return [*op.operands[:3], *((op.operands[3 + at], _passed(op)[at]) if at >= 0 else ())]
        if op.name == "scf.while":
            head, body = blocks_of(op)
            is_carried = value in head.arguments
            return [
                head.passes[0],
                *((op.operands[at], body.passes[at]) if is_carried else [head.passes[at + 1]]),
            ]
        if op.name == "scf.if":
            return [op.operands[0], *(block.passes[at] for block in blocks_of(op))]
        if op.name == "tt.call":
            return _passed(self._kernel.module.symbols[op.attribute("callee")])
        if op.name == "tt.func":
            given: list[Value] = [
                call.operands[at] for call in self._calls_of(op) if at < len(call.operands)
            ]
            return given if value in op.regions[0][0].arguments else _passed(op)
        return [*op.operands, *_passed(op)]


def _ancestry(op: MlirOp) -> Iterator[MlirOp]:
    while op.parent is not None and op.parent.table is None:
        yield (op := op.parent)
