"""The functions of a symbol table, each with its variables.

Beside its arguments' sizes, those are the parameters that its operations read, such as `vscale`,
and the numbers that some arguments hold.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from affine import Condition, Expr, symbol
from inference._frontends.mlir.decoding import Parameter, callee_of, qualified
from inference._frontends.mlir.entries import entry_for
from inference._frontends.mlir.lanes import vscale_in
from inference._frontends.mlir.reading.bindings import MlirOp, Module
from inference._frontends.mlir.shape_tensors import stated_bounds
from inference._frontends.mlir.work import COUNTED
from inference._interpreter.front_end import Function
from inference._interpreter.signature import numbered_function
from inference._ir.effects import Effects, Reach
from inference._ir.operations import MAX_TRACKED_ELEMENTS, Block, Op, Value
from inference._types.types import TensorType
from inference._values.contents import table
from inference._values.known import Known, Shaped

_LAUNCH, _COMPOSITE = "gpu.launch_func", "stablehlo.composite"
_NOALIAS = re.compile(r"[{,] ?llvm\.noalias[,}]")
LOOSE_CODE = "(outside any function)"
_JAX_DIMENSION = re.compile(r'jax\.global_constant = "[^_]')


def is_for_kernels(module: Module) -> bool:
    """A GPU module's functions belong to the table around it, which launches them."""
    homes = [op.parent for op in module.symbols.values()]
    return any(home is not None and home.name == "gpu.module" for home in homes)


def _gpu_modules(module: Module) -> Iterator[MlirOp]:
    homes = [module.root]
    for home in homes:
        homes += [op for op in home.inner() if op.table is not None]
        if home.name == "gpu.module" and home.table and home.parent and home.parent.table is module:
            yield home


class _Survey:
    """Finds the parameters of functions, with those of their callees."""

    def __init__(self, definitions: Mapping[str, MlirOp]) -> None:
        self._definitions = definitions
        self._found: dict[str, dict[Parameter, None]] = {name: {} for name in definitions}
        self._callers: dict[str, list[tuple[str, frozenset[str]]]] = defaultdict(list)
        self.run_by: dict[str, set[str]] = defaultdict(set)  # the callees of each kind of operation
        for name, op in definitions.items():
            self._within(name, op, frozenset())
        pending = [(name, each) for name, found in self._found.items() for each in found]
        for callee, each in pending:
            for caller, provided in self._callers[callee]:
                if each.name not in provided and each not in self._found[caller]:
                    self._found[caller][each] = None
                    pending.append((caller, each))

    def of_function(self, name: str) -> list[Parameter]:
        """With what the function itself states of them."""
        op, found = self._definitions[name], self._found[name]
        entry, names = entry_for(op.name), {each.name for each in found}
        stated = entry.brings(op) if entry is not None and entry.brings is not None else ()
        return [*found, *(each for each in stated if each.name in names)]

    def _within(self, function: str, op: MlirOp, provided: frozenset[str]) -> None:
        for inner in op.inner():
            # Most of a model is the bodies of these, which are read only if they are run.
            if inner.name.startswith("linalg."):
                continue
            entry = entry_for(inner.name)
            set_here = provided.union(entry.provides) if entry and entry.provides else provided
            if inner.regions:
                self._within(function, inner, set_here)
            if inner.name.endswith(("call", _LAUNCH, _COMPOSITE)) and (callee := callee_of(inner)):
                self._callers[callee].append((function, set_here))
                self.run_by[inner.name].add(callee)
            if entry is not None and entry.brings is not None:
                brought = (each for each in entry.brings(inner) if each.name not in provided)
                self._found[function].update(dict.fromkeys(brought))
            if inner.name in COUNTED or any(
                v.type.is_vector and v.type.holds_integers for v in inner.results
            ):
                self._found[function].update(dict.fromkeys(vscale_in(inner)))


def _held_by(function: MlirOp, at: int, argument: Value) -> list[Expr]:
    """Variables for the dims of one of IREE's buffer views, or for a size that JAX passes on."""
    if argument.type.text == "!hal.buffer_view":
        asking = [op for op in function.inner() if op.name == "hal.buffer_view.dim"]
        dims = [op.attribute("index") for op in asking if op.operands[0] is argument]
        rank = min(max(dims, default=-1) + 1, MAX_TRACKED_ELEMENTS)
        return [symbol(f"arg{at}_{dim}") for dim in range(rank)]
    if argument.type.text in ("tensor<i32>", "tensor<i64>"):
        marks = (function.attribute("arg_attrs") or ())[at : at + 1]
        return [symbol(f"arg{at}")] if marks and _JAX_DIMENSION.search(marks[0]) else []
    return []


def _function(op: MlirOp, name: str, survey: _Survey) -> Function:
    parameters, is_launched = survey.of_function(name), name in survey.run_by[_LAUNCH]
    is_private = is_launched or op.attribute("sym_visibility") == "private"
    plain = numbered_function(op, op.regions[0], is_private)
    is_from_jax = (
        op.parent is not None and op.parent.attribute("jax.uses_shape_polymorphism") is not None
    )
    arguments: list[Known] = list(plain.arguments)
    given: list[Condition] = [*plain.given, *(each.fact for each in parameters)]
    for at, value in enumerate(plain.body[0].arguments):
        if isinstance(known := arguments[at], Shaped):
            bounds = stated_bounds(value).items()
            given += [known.type.shape[dim] <= bound for dim, bound in bounds]
        if held := _held_by(op, at, value):
            arguments[at] = Shaped(
                value.type.template or TensorType([len(held)], "index"), table(held)
            )
            given += [size >= 0 for size in held]
            given += [size < 1 << 31 for size in held if value.type.text == "tensor<i32>"]
    return plain._replace(
        arguments=arguments,
        given=given,
        parameters=tuple(dict.fromkeys(each.name for each in parameters if each.name)),
        premises=tuple(dict.fromkeys(each.premise for each in parameters if each.premise)),
        label=op.attribute("sym_name"),
        is_helper=is_private and is_from_jax,
        exclusive=[
            at for at, marks in enumerate(op.attribute("arg_attrs") or ()) if _NOALIAS.search(marks)
        ],
        is_listed=is_launched or name in survey.run_by[_COMPOSITE],
    )


def _is_function(op: MlirOp) -> bool:
    is_script = op.name.startswith("transform.")
    return bool(op.regions) and op.attribute("function_type") is not None and not is_script


def loose_code(module: Module, effects_of: Callable[[Op], Effects]) -> Function | None:
    """The operations that stand beside the functions, as one more function, if any may access
    something. Those of a GPU module are taken with the table around it."""
    ops = [
        op
        for home in (module.home, *_gpu_modules(module))
        for op in home.inner()
        if op.table is None and not op.name.startswith("transform.")
        if not (_is_function(op) and op.attribute("sym_name") is not None)
    ]
    found = (effects_of(each) for op in ops for each in (op, *op.descendants()))
    if not any(
        each.reach is Reach.UNKNOWN
        or each.gives.is_view
        or not each.sees_elements
        or (each.reads, each.writes) != (None, None)
        for each in found
    ):
        return None
    return Function(module.home, [Block((), ops, ())], (), label=LOOSE_CODE)


def functions_of(module: Module, with_kernels: bool) -> dict[str, Function]:
    symbols = dict(module.symbols)
    for home in _gpu_modules(module) if with_kernels else ():
        for name, op in home.table.symbols.items() if home.table else ():
            symbols[qualified(op, name)] = op
    definitions = {name: op for name, op in symbols.items() if _is_function(op) and op.regions[0]}
    survey = _Survey(definitions)
    return {name: _function(op, name, survey) for name, op in definitions.items()}
