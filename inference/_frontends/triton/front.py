"""One launch as a program of the pass: loops over the grid, around the kernel's body."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from affine import FALSE, TRUE, Condition, Expr, Facts, all_of, as_expr, fresh_name, symbol
from inference._frontends.mlir import front as mlir
from inference._frontends.mlir.decoding import native, segments
from inference._frontends.mlir.entries import entry_for
from inference._frontends.mlir.reading.bindings import MlirOp, MlirValue
from inference._frontends.mlir.shape_tensors import element_type
from inference._frontends.triton import operations
from inference._frontends.triton.launches import Integer, Launch, Tensor
from inference._frontends.triton.operations import Buffer, Program
from inference._frontends.triton.reading import read_kernel
from inference._interpreter.front_end import Function
from inference._interpreter.site import Arm, Rule, Site
from inference._ir.effects import PURE, UNKNOWN, Effects
from inference._ir.operations import Block, Op, Value, ValueType, blocks_of
from inference._rules.addresses import Layout
from inference._types.formulas import ONE, ZERO
from inference._types.types import MemRefType, Shape
from inference._values.contents import Bounded
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped

LAUNCH = "(the launch)"
PROGRAM_IDS = ("pid0", "pid1", "pid2")
_BUFFER = ValueType("memref", is_buffer=True)
_BRANCHES = ("cf.br", "cf.cond_br")


@dataclass(frozen=True, eq=False)
class _TensorValue:
    name: str
    line: int = 0
    type: ValueType = _BUFFER


def _with_data(rule: Rule) -> Rule:
    """Integers without a formula still get variables, so that a mask can bound them."""

    def run(site: Site) -> list[Known]:
        found = rule(site)
        results = found if isinstance(found, list) else [found] * len(site.results)
        return [
            Shaped(value.type.template, Bounded())
            if value.type.template and not (isinstance(known, Shaped) and known.contents)
            else known
            for value, known in zip(site.results, results, strict=True)
        ]

    return run


def _jump(site: Site) -> Known:
    """Triton branches only for an early return, so each branch runs to the kernel's end."""

    def arm(guard: Condition, block: Block, given: Sequence[Value]) -> Arm:
        return guard, lambda there: there.run(block, there.known(given))[:0]

    if site.op == "cf.br":
        site.run(native(site).successors()[0], site.known(site.operands))
    else:
        (flag,), *given = segments(site)
        guards = site.flag(flag), ~site.flag(flag)
        site.branch(list(map(arm, guards, native(site).successors(), given)))
    return None


class KernelFrontEnd:
    """`facts` are about the `sizes`. With `program`, only the one that has these ids is run."""

    def __init__(
        self, launch: Launch, sizes: Sequence[str], facts: Facts, program: Sequence[int] = ()
    ) -> None:
        self.kernel, self._launch, self._program = read_kernel(launch.ir), launch, program
        self._shared = mlir.MlirFrontEnd(self.kernel.module, {})
        self.tensors: dict[Value, tuple[Tensor, Layout]] = {}
        self._buffers: dict[Expr, Buffer] = {}
        self._arguments: list[Known] = []
        self._constants: dict[Value, Condition] = {}
        for argument in launch.arguments:
            if isinstance(argument, Tensor):
                self._arguments.append(self._pointer_to(argument, sizes, facts))
            elif isinstance(argument, bool):
                self._arguments.append(TRUE if argument else FALSE)
            else:
                self._arguments.append(None if argument is None else argument.value)
        entry, buffers = self.kernel.entry, self._buffers.values()
        # The pass takes no size to be negative, but the span of an empty view may be.
        spans = [each.layout.span for each in buffers]
        spans = [span if facts.implies(span >= 0) else span.maximum(0) for span in spans]
        launching = Function(
            entry,
            [Block([each.value for each in buffers], [entry], ())],
            [Shaped(MemRefType([span], "i8")) for span in spans],
            parameters=[*sizes, *map(str, self._buffers)],
        )
        self._functions = {**self._shared.functions(), LAUNCH: launching}

    def _pointer_to(self, tensor: Tensor, sizes: Sequence[str], facts: Facts) -> Expr:
        base = symbol(fresh_name(f"_base{len(self._buffers)}", sizes))
        layout = Layout(tensor.name, tensor.shape, tensor.strides, facts)
        self._buffers[base] = Buffer(value := _TensorValue(tensor.name), layout)
        self.tensors[value] = tensor, layout
        return base

    def functions(self) -> Mapping[str, Function]:
        return self._functions

    def users_of(self, name: str) -> Iterable[Op]:
        return ()

    def effects(self, op: Op) -> Effects:
        if op is self.kernel.entry or op.name in operations.ON_DATA:
            return PURE
        if op.name in operations.RULES:
            return operations.RULES[op.name].effects
        # Any other operation may hold a pointer, which looks like a number here.
        return UNKNOWN if entry_for(op.name) is None else mlir.effects_of(op)

    def rule_for(self, op: Op) -> Rule | None:
        if op is self.kernel.entry:
            return self._launched
        if op.name in _BRANCHES and cast(MlirOp, op).parent is self.kernel.entry:
            return _jump
        if op.name in operations.ON_DATA:
            return _with_data(lambda _: None)
        if op.name in operations.RULES:
            rule = mlir.checked_rule(op, operations.RULES[op.name])
            return rule and _with_data(rule)
        rule = self._shared.rule_for(op)
        return rule and _with_data(functools.partial(self._as_in_triton, rule))

    def _launched(self, site: Site) -> Known:
        grid = self._launch.grid

        def run(there: Site, ids: Shape, _: list[Known]) -> list[Known]:
            there.note(Program, Program(ids, grid, self._buffers))
            there.run(self.kernel.entry.regions[0][0], self._arguments)
            return []

        if self._program:
            run(site, tuple(map(as_expr, self._program)), [])
        else:
            site.loop(PROGRAM_IDS[: len(grid)], [(ZERO, count, ONE) for count in grid], run, [])
        return None

    def _as_in_triton(self, rule: Rule, site: Site) -> list[Known] | Known:
        """The shared rule, where that is what the compiled kernel does."""
        if site.op == "arith.constant":
            return operations.splat_constant(site) or rule(site)
        if site.op == "scf.for" and not site.holds(site.number(site.operands[2]) >= 1):
            raise NoFormulaError("its step is not known to be positive")
        is_binary = site.op.startswith("arith.") and len(site.operands) == 2
        return None if is_binary and self._turns_on_constants(site) else rule(site)

    def _turns_on_constants(self, site: Site) -> bool:
        """Whether the result may differ where Triton compiles an argument's value in.

        It then divides as Python does, and does not widen a narrower operand.
        """
        a, b = site.operands
        if site.op in ("arith.divsi", "arith.remsi") and a.type.bits > 1:
            is_plain = (site.number(a) >= 0) & (site.number(b) >= 1)
            if not site.holds(is_plain | ~(self._is_constant(a) & self._is_constant(b))):
                return True
        return site.op != "arith.cmpi" and any(
            _is_widened(one)
            and _made_by(other) != "arith.constant"
            and not site.holds(~self._is_constant(other))
            for one, other in ((a, b), (b, a))
        )

    def _is_constant(self, value: Value) -> Condition:
        """Where Triton may compute the value in Python."""
        if value not in self._constants:
            self._constants[value] = self._find_if_constant(value)
        return self._constants[value]

    def _find_if_constant(self, value: Value) -> Condition:
        if (made := cast(MlirValue, value).definition) is not None:
            op = made[0]
            is_folded = op.name.startswith("arith.") or op.name in ("tt.splat", "scf.if")
            sources = (
                [*op.operands, *(block.passes[made[1]] for block in blocks_of(op))]
                if is_folded
                else []
            )
            return all_of(map(self._is_constant, sources)) if is_folded else FALSE
        own = self.kernel.entry.regions[0][0].arguments
        if value in own:
            argument = self._launch.arguments[own.index(value)]
            return argument.is_constant if isinstance(argument, Integer) else FALSE
        callees = self._shared.functions().values()
        return TRUE if any(value in each.body[0].arguments for each in callees) else FALSE


def _made_by(value: Value) -> str:
    made = cast(MlirValue, value).definition
    return "" if made is None else made[0].name


def _is_widened(value: Value) -> bool:
    made = cast(MlirValue, value).definition
    if made is None or made[0].name not in ("arith.extsi", "arith.extui"):
        return False
    return element_type(made[0].operands[0]) in ("i8", "i16") and element_type(value) == "i32"
