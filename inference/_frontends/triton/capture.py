"""Runs the user's function once, on tensors of symbolic size, and records its launches."""

from __future__ import annotations

import dis
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import FrameType, TracebackType
from typing import Any

from affine import Expr, Facts
from inference._frontends.triton.arguments import DTYPES, MULTIPROCESSORS
from inference._frontends.triton.compiling import compiled
from inference._frontends.triton.launches import Launch, Location, Path, Stop, Tensor
from inference._frontends.triton.libraries import module
from inference._frontends.triton.stand_ins import without_a_gpu
from inference._frontends.triton.symbols import NotFollowed, Symbols
from inference._types.types import MemRefType, TensorType, row_major

_MOST_PROGRAMS = ((1 << 31) - 1, 65535, 65535)  # along each axis, as CUDA has it
_LIBRARIES = {"torch", "triton", "sympy", "inference", "affine", *sys.stdlib_module_names}
_MAX_LAUNCHES = 1000
_READS_DATA = ("DataDependentOutputException", "DynamicOutputShapeException")


class _LaunchError(RuntimeError):
    """The GPU's driver would refuse the launch."""


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _place(frames: list[tuple[FrameType, int]], default: Location) -> Location:
    """The innermost line that is the user's."""
    own = [
        Location(f.f_code.co_filename, line) for f, line in frames if _package(f) not in _LIBRARIES
    ]
    return own[-1] if own else default


def _is_deliberate(trace: TracebackType) -> bool:
    """Whether a `raise` or an `assert` made the error, in the user's code or in a check of
    Triton's."""
    while trace.tb_next is not None:
        trace = trace.tb_next
    frame = trace.tb_frame
    is_own = _package(frame) not in _LIBRARIES or frame.f_code.co_name == "__post_init__"
    return is_own and dis.opname[frame.f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"


def _described(error: BaseException) -> str:
    if type(error).__name__ in _READS_DATA:
        return "it reads the contents of a tensor"
    while type(error).__name__ == "CompilationError" and error.__cause__ is not None:
        error = error.__cause__
    message = str(getattr(error, "error_message", None) or error).strip().partition("\n")[0][:200]
    if isinstance(error, NotFollowed | _LaunchError):
        return message
    return f"it raises {type(error).__name__}{': ' if message else ''}{message}"


class _Run:
    """The `Recorder` of one run."""

    def __init__(self, symbols: Symbols, compiled_before: dict[Any, Any]) -> None:
        self.symbols, self._compiled = symbols, compiled_before
        self.launches: list[Launch] = []
        self.counts_multiprocessors = False
        self.failure: Exception | None = None

    def argument(self, given: Any) -> Any:
        number, torch = self.symbols.number, module("torch")
        if not isinstance(given, TensorType | MemRefType):
            return number(given) if isinstance(given, Expr) else given
        strides = given.strides if isinstance(given, MemRefType) else None
        offset = given.offset if isinstance(given, MemRefType) else None
        layout = (
            list(map(number, given.shape)),
            list(map(number, strides or row_major(given.shape))),
        )
        dtype = getattr(torch, DTYPES[given.element])
        if offset is None or offset == 0:
            return torch.empty_strided(*layout, dtype=dtype)
        span = sum((size - 1) * stride for size, stride in zip(*layout, strict=True)) + 1
        whole = torch.empty([number(offset) + torch.sym_max(span, 0)], dtype=dtype)
        return whole.as_strided(*layout, number(offset))

    def launch(self, kernel: Any, grid: Any, given: dict[str, Any]) -> None:
        if len(self.launches) >= _MAX_LAUNCHES:
            raise NotFollowed(f"it makes more than {_MAX_LAUNCHES:,} launches")
        ir, arguments = compiled(kernel, given, self.symbols, self._compiled)
        counts = tuple(map(self.symbols.formula, (grid(given) if callable(grid) else grid)[:3]))
        for axis, (count, most) in enumerate(zip(counts, _MOST_PROGRAMS, strict=False)):
            if not self.symbols.decide(count <= most):
                raise _LaunchError(f"axis {axis} of a grid has at most {most} programs")
        # Allocations are numbered afresh, so that equal launches of different runs compare equal.
        storages = [each.storage for each in arguments if isinstance(each, Tensor)]
        numbered = [
            replace(each, storage=storages.index(each.storage))
            if isinstance(each, Tensor)
            else each
            for each in arguments
        ]
        self.launches.append(Launch(ir, counts, tuple(numbered)))

    def next_power_of_2(self, n: Any) -> int:
        e = self.symbols.formula(n)
        if not self.symbols.decide(e >= 1):
            return 0
        power = 1 << (e.evaluate(self.symbols.point) - 1).bit_length()
        self.symbols.decide((e <= power) if power > 1 else e.eq(1))
        self.symbols.decide(e > power // 2)
        return power

    def multiprocessors(self) -> Any:
        self.counts_multiprocessors = True
        return self.symbols.variable(MULTIPROCESSORS)

    def torch_failed(self, error: Exception) -> None:
        self.failure = self.failure or error


class Capture:
    """Runs `function` on `arguments`. It keeps the kernels that it has compiled."""

    def __init__(self, function: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
        self._function, self._arguments = function, arguments
        self._compiled: dict[Any, Any] = {}
        code = getattr(function, "__code__", None)
        self.location = Location(code.co_filename, code.co_firstlineno) if code else Location("", 0)

    def __call__(self, point: dict[str, int], facts: Facts, is_concrete: bool = False) -> Path:
        run, stop = _Run(Symbols(point, facts, is_concrete), self._compiled), None
        try:
            with without_a_gpu(run, run.symbols.env):
                self._function(**{name: run.argument(x) for name, x in self._arguments.items()})
        except (Exception, NotFollowed, SystemExit) as error:
            stop = self._stop(error)
        # The function may have caught an error that real tensors would not have raised.
        stop = stop if run.failure is None else self._stop(run.failure)
        try:
            guards = run.symbols.guards
        except NotFollowed as error:
            guards, stop = (), self._stop(error)
        return Path(guards, point, tuple(run.launches), stop, run.counts_multiprocessors)

    def _stop(self, error: BaseException) -> Stop:
        trace, errors = error.__traceback__, module("triton.compiler.errors")
        is_refusal = isinstance(error, _LaunchError | errors.CompileTimeAssertionFailure)
        is_refusal |= isinstance(error, Exception) and trace is not None and _is_deliberate(trace)
        place = _place(list(traceback.walk_tb(trace)), self.location)
        return Stop(place, _described(error), is_refusal)
