"""The report on a whole program."""

from __future__ import annotations

import functools
from collections.abc import Sequence, Sized
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from inference._reports import rendering
from inference._reports.json_form import fields_json, function_json
from inference._reports.kernels import kernel_text
from inference._reports.records import FunctionReport
from inference._types.notebook import as_code

_MOST_NAMED = 8


class _Named(Protocol):
    @property
    def name(self) -> str: ...


_Function = TypeVar("_Function", bound=_Named)


def _and_more(named: Sized) -> str:
    return ", ..." if len(named) > _MOST_NAMED else ""


def function_at(functions: Sequence[_Function], key: str | int) -> _Function:
    """The function at a position, or the first one of a name."""
    if isinstance(key, int):
        return functions[key]
    for function in functions:
        if function.name == key:
            return function
    names = ", ".join(function.name for function in functions[:_MOST_NAMED])
    error = KeyError(key)
    error.add_note(f"The functions are {names}{_and_more(functions)}.")
    raise error


@dataclass(frozen=True)
class Report:
    """What `infer` or `check` found. `str` gives the text of the command line.

    Index it by a function's name or position. It is true just if it is `ok`.
    """

    path: str
    functions: tuple[FunctionReport, ...]
    is_check: bool
    source: str = field(repr=False)
    unused_rules: tuple[str, ...] = ()
    """The names of the given rules that match no operation of the program."""
    is_python: bool = False
    """Whether the program is a Python function that launches Triton kernels."""

    @property
    def ok(self) -> bool:
        """Whether nothing clashes or is untrue, and all that `check` was to prove is proved."""
        return all(self.functions)

    def __bool__(self) -> bool:
        return self.ok

    def __getitem__(self, key: str | int) -> FunctionReport:
        return function_at(self.functions, key)

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints, as lists and dicts."""
        functions = [function_json(function, self.is_check) for function in self.functions]
        return {"functions": functions} | fields_json(self, "| unused_rules")

    def annotated(self) -> str:
        """The source with each formula as a trailing comment."""
        return rendering.annotated(self.source, self.functions)

    def __str__(self) -> str:
        return rendering.joined(report_parts(self, lambda _, text: text))

    def __repr__(self) -> str:
        names = [function.name for function in self.functions]
        shown = ", ".join(names[:_MOST_NAMED]) + _and_more(names)
        return f"<Report on {self.path}: {shown or 'no functions'}; ok={self.ok}>"

    def _repr_html_(self) -> str:
        return as_code(self, "pre")


def report_parts(report: Report, paint: rendering.Paint) -> list[list[str]]:
    """The lines of each paragraph."""
    page = rendering.Page(report.path, report.source, paint)
    show = page.checked if report.is_check else page.shapes
    if report.is_python:
        show = functools.partial(kernel_text, page)
    shown = [function for function in report.functions if not (function.is_helper and function.ok)]
    parts = [list(show(function)) for function in shown]
    if hidden := len(report.functions) - len(shown):
        parts.append([f"{hidden} private functions of the export are left out; --json has them"])
    return [*parts, *([text] for text in rendering.unused_text(report.unused_rules, paint))]
