"""Compiles one launch as far as Triton's first IR, which needs no GPU."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from affine import FALSE, TRUE, Expr, eq
from inference._frontends.triton.launches import Argument, Integer, Tensor
from inference._frontends.triton.libraries import module
from inference._frontends.triton.symbols import NotFollowed, Symbols
from inference._types.formulas import in_signed_range
from inference._types.text import integer_type

CAPABILITY = 90
_CONSTANT = "constexpr"


def target() -> Any:
    return module("triton.backends.compiler").GPUTarget("cuda", CAPABILITY, 32)


def _generic_ir(kernel: Any, signature: dict[str, Any], constants: dict[Any, Any]) -> str:
    native, compiler = module("triton._C.libtriton"), module("triton.compiler")
    backend, context = compiler.make_backend(target()), native.ir.context()
    with warnings.catch_warnings(action="ignore"):  # they are about code that is never generated
        options = backend.parse_options({"sanitize_overflow": False})
    native.ir.load_dialects(context)
    backend.load_dialects(context)
    made = compiler.ASTSource(kernel, signature, constants).make_ir(
        target(),
        options,
        backend.get_codegen_implementation(options),
        backend.get_module_map(),
        context,
    )
    passes = native.ir.pass_manager(context)
    native.passes.common.add_inliner(passes)
    native.passes.common.add_symbol_dce(passes)
    passes.run(made, "inline")
    # No option asks for the generic form, but a module that fails its verifier is printed so.
    made.set_attr("generic", native.ir.builder(context).get_unit_attr())
    text = str(made)
    if '"tt.func"' not in text:
        raise NotFollowed("this release of Triton does not print its IR in generic form")
    return text.replace("}) {generic}", "})")


class Specialization:
    """The types that Triton gives the arguments of a launch, and the constants that it compiles in.

    A size that is passed as a `tl.constexpr` is compiled as an argument, so that it stays symbolic.
    Those that are `fixed` are compiled in, at the value that they have on this run.
    """

    def __init__(
        self, kernel: Any, given: Mapping[str, Any], symbols: Symbols, fixed: Collection[str]
    ) -> None:
        self._kernel, self._symbols, self._fixed = kernel, symbols, fixed
        self.arguments: list[Argument] = []
        self.open: list[str] = []  # the constants that have stayed symbolic
        self.pins: list[Any] = []  # the symbolic integers that were compiled in
        self._constants: dict[tuple[int, ...], Any] = {}
        self._signature = {
            each.name: self._type_of(each, (each.num,), given[each.name]) for each in kernel.params
        }

    def compile(self, cache: dict[Any, Any]) -> str:
        """Raises Triton's own error."""
        key = self._kernel.fn, repr(self._signature), repr(self._constants)
        if key not in cache:
            try:
                cache[key] = _generic_ir(self._kernel, self._signature, self._constants)
            except module("triton.compiler.errors").CompilationError as error:
                cache[key] = error
        if isinstance(cache[key], Exception):
            raise cache[key]
        return str(cache[key])

    def _type_of(self, parameter: Any, path: tuple[int, ...], value: Any) -> Any:
        torch, language = module("torch"), module("triton.language")
        is_constant = parameter.is_constexpr or isinstance(value, language.constexpr)
        value = value.value if isinstance(value, language.constexpr) else value
        value = bool(value) if isinstance(value, torch.SymBool) else value
        if isinstance(value, torch.SymInt) and self._symbols.formula(value).constant is not None:
            value = self._symbols.formula(value).constant
        if isinstance(value, tuple) and not is_constant:
            types = [self._type_of(parameter, (*path, at), x) for at, x in enumerate(value)]
            return type(value)(*types) if hasattr(value, "_fields") else tuple(types)
        if is_constant and isinstance(value, torch.SymInt | torch.SymFloat):
            is_constant = parameter.name in self._fixed
            self.open += [] if is_constant else [parameter.name]
        if isinstance(value, torch.Tensor) and not is_constant:
            self.arguments.append(self._tensor(parameter.name, value))
            return f"*{module('triton._utils').canonicalize_dtype(value.dtype)}"
        if isinstance(value, bool | float | torch.SymFloat) and not is_constant:
            self.arguments.append(value if isinstance(value, bool) else None)
            return parameter.annotation_type or ("u1" if isinstance(value, bool) else "fp32")
        if isinstance(value, int | torch.SymInt) and not is_constant:
            e = self._symbols.formula(value)
            if e != 1 or parameter.do_not_specialize or parameter.annotation_type:
                return self._integer(parameter, e)
        elif type(value).__name__ == "TensorDescriptor":
            return self._descriptor(parameter.name, value)
        elif not (is_constant or value is None or isinstance(value, str) or callable(value)):
            raise NotFollowed(f"`{parameter.name}` is a {type(value).__name__}, which is not read")
        self._constants[path] = self._concrete(value)
        return _CONSTANT

    def _concrete(self, value: Any) -> Any:
        torch = module("torch")
        if type(value) in (tuple, torch.Size):
            return tuple(map(self._concrete, value))
        if isinstance(value, torch.SymInt | torch.SymFloat):
            self.pins.append(value)
            return value.node.hint
        return value

    def _integer(self, parameter: Any, e: Expr) -> str:
        declared = parameter.annotation_type
        if declared.startswith(("fp", "bf")):
            self.arguments.append(None)
            return str(declared)
        kind = integer_type(declared.replace("u", "ui") or "i32")
        fits = (
            kind is not None
            and kind.bits > 1
            and self._symbols.decide(in_signed_range(e, kind.bits))
        )
        is_constant = parameter.name in self.open
        if not fits and (declared or is_constant):
            raise NotFollowed(f"`{parameter.name}` does not fit in {declared or 'i32'}")
        is_one = FALSE if parameter.do_not_specialize or declared else eq(e, 1)
        self.arguments.append(Integer(e, TRUE if is_constant else is_one))
        return str(declared or ("i32" if fits else "i64"))

    def _tensor(self, name: str, value: Any) -> Tensor:
        shape, strides = (
            tuple(map(self._symbols.formula, x)) for x in (value.shape, value.stride())
        )
        offset = self._symbols.formula(value.storage_offset())
        storage = value.untyped_storage()._cdata
        return Tensor(name, shape, strides, offset, storage, value.element_size())

    def _descriptor(self, name: str, value: Any) -> str:
        numbers = [self._symbols.formula(each) for each in (*value.shape, *value.strides)]
        if not all(
            self._symbols.decide(in_signed_range(e, 32)) for e in numbers[: len(value.shape)]
        ):
            raise NotFollowed(f"a size of `{name}` does not fit in i32")
        self.arguments += [self._tensor(name, value.base), *map(Integer, numbers)]
        element = module("triton._utils").canonicalize_dtype(value.base.dtype)
        return f"tensordesc<{element}{[int(size) for size in value.block_shape]}>"


def _picked_by_truth(kernel: Any) -> set[str]:
    """The names in a value such as `n or 1`, which Triton computes otherwise for a constant."""
    nodes = list(ast.walk(kernel.parse()))
    tests = [node.test for node in nodes if isinstance(node, ast.If | ast.IfExp)]
    choices = [node for node in nodes if isinstance(node, ast.BoolOp) and node not in tests]
    return {each.id for node in choices for each in node.values if isinstance(each, ast.Name)}


def _attempts(names: list[str]) -> Iterator[Collection[str]]:
    yield from ([name] for name in names if len(names) > 1)
    yield names


def compiled(
    kernel: Any, given: Mapping[str, Any], symbols: Symbols, cache: dict[Any, Any]
) -> tuple[str, tuple[Argument, ...]]:
    """The IR and the arguments of a launch. It fixes as few sizes as the kernel lets it."""
    errors = module("triton.compiler.errors")
    chosen = Specialization(kernel, given, symbols, always := _picked_by_truth(kernel))
    for fixed in _attempts(chosen.open) if chosen.open else ():
        try:
            chosen.compile(cache)
            break
        except errors.CompilationError:
            chosen = Specialization(kernel, given, symbols, {*always, *fixed})
    for each in chosen.pins:
        bool(each == each.node.hint)  # asking this makes it a guard
    return chosen.compile(cache), tuple(chosen.arguments)
