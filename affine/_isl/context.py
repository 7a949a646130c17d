"""isl itself, loaded on first use, with one context a thread and a budget for each call."""

from __future__ import annotations

import importlib
import threading
from typing import Any, Final

# isl counts pivots and allocations, so this budget gives the same answers on any machine.
OPERATIONS_PER_CALL: Final = 60_000
_THREAD: Final = threading.local()
_LOADED: Final[list[Any]] = []
_MACHINE_INT: Final = 1 << 30


class OutOfBudgetError(Exception):
    """A search gave up. It says why, and never reaches the caller of the library."""


def islpy() -> Any:
    if not _LOADED:
        _LOADED.append(importlib.import_module("islpy"))
    return _LOADED[0]


def thread_context() -> Any:
    # An isl context must stay in one thread.
    if not hasattr(_THREAD, "context"):
        _THREAD.context = islpy().Context()
    return _THREAD.context


def isl_value(number: int, context: Any) -> Any:
    return number if abs(number) < _MACHINE_INT else islpy().Val(str(number), context)


def python_int(value: Any) -> int:
    text = value.to_str()
    if text is None:  # printing allocates, which counts against the budget
        raise islpy().Error("isl reached its operation budget")
    return int(text)


def within_budget(call: Any, *arguments: Any, operations: int = OPERATIONS_PER_CALL) -> Any:
    context = thread_context()
    context.reset_operations()
    context.set_max_operations(operations)
    try:
        return call(*arguments)
    except islpy().Error:
        raise OutOfBudgetError("isl reached its operation budget") from None
    finally:
        context.set_max_operations(0)
        context.reset_operations()
