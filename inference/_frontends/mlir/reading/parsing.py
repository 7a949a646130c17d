"""Loads MLIR's Python bindings, and has them parse and print whole modules."""

from __future__ import annotations

import functools
import importlib
import io
import re
import sys
import threading
import types
from collections.abc import Sequence
from typing import Any

from affine import AffineError
from inference._ir.operations import MAX_TRACKED_ELEMENTS

_SHARED, _SHARED_BYTES = threading.local(), 1 << 21
_COMPILER_TOOLS = "iree.compiler.tools"
_LOCATION = re.compile(r'"-":(\d+):(\d+)')


class MlirSyntaxError(Exception):
    def __init__(self, message: str, line: int, column: int) -> None:
        self.message, self.line, self.column = message, line, column


@functools.cache
def ir_module() -> Any:
    try:
        return importlib.import_module("iree.compiler.ir")
    except ImportError:
        raise AffineError(
            "reading MLIR needs the extra `mlir`: "
            "in the project's folder, run pip install '.[mlir]'"
        ) from None


@functools.cache
def linalg_module() -> Any:
    return importlib.import_module("iree.compiler._mlir_libs._mlirDialectsLinalg")


def load_lean() -> None:
    """Loads the bindings without the modules that they can do without, and without a Python class
    per operation. That halves their cost, but affects the whole process: it is for the command
    line."""
    stand_ins: dict[str, Any] = {"numpy": None, _COMPILER_TOOLS: types.ModuleType(_COMPILER_TOOLS)}
    unloaded = stand_ins.keys() - sys.modules.keys()
    sys.modules.update({name: stand_ins[name] for name in unloaded})
    try:
        ir_module()._globals.dialect_search_modules = []
    finally:
        for name in unloaded:
            del sys.modules[name]


def _context(source: str | bytes) -> Any:
    """Loading dialects takes longer than reading a kernel, so small texts share one. It frees
    nothing, and would rename a second resource of one name, so all else gets its own."""
    is_small = isinstance(source, str) and len(source) < _SHARED_BYTES and "resource" not in source
    if is_small and getattr(_SHARED, "room", 0) > len(source):
        _SHARED.room -= len(source)
        return _SHARED.context
    # This loads all dialects. The parser could not, as some load only when another needs them.
    context = ir_module().Context()
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = True
    if is_small:
        _SHARED.context, _SHARED.room = context, _SHARED_BYTES - len(source)
    return context


@functools.lru_cache
def is_registered(name: str) -> bool:
    return bool(_context(name).is_registered_operation(name))


def parse(source: str | bytes) -> Any:
    ir = ir_module()
    try:
        return ir.Module.parse(source, _context(source))
    except ir.MLIRError as error:
        first = next(iter(error.error_diagnostics), None)
        place = _LOCATION.search(str(first.location)) if first else None
        line, column = map(int, place.groups()) if place else (1, 1)
        raise MlirSyntaxError(first.message if first else str(error), line, column) from None


def printed(module: Any, is_whole: bool = False) -> str:
    """The text of a module or operation from any build of the bindings. Unless it is to be whole,
    it has no weights and no locations."""
    lean = {"large_elements_limit": MAX_TRACKED_ELEMENTS, "large_resource_limit": 0}
    text: str = module.operation.get_asm(**({"enable_debug_info": True} if is_whole else lean))
    return text


def parsed_beside(module: Any, text: str) -> Any:
    """A module of the same build of the bindings, and in the same context, as the one given."""
    context = module.operation.context
    homes = (sys.modules[kind.__module__] for kind in type(context).__mro__)
    return next(home for home in homes if hasattr(home, "Module")).Module.parse(text, context)


def reprinted_types(text: str, written: Sequence[str]) -> list[str]:
    """As the bindings print these types, which may use the aliases of the text."""
    module = parse(f'{text}\n"holder.of"() {{types = [{", ".join(written)}]}} : () -> ()')
    holder = list(module.body.operations)[-1]
    return [str(each) for each in holder.attributes["types"]]


def own_bytecode() -> bytes:
    """An empty module, as this build of MLIR writes it."""
    stream = io.BytesIO()
    parse("").operation.write_bytecode(stream)
    return stream.getvalue()


def bytecode_as_text(data: bytes, is_whole: bool = False) -> str:
    return printed(parse(data), is_whole)
