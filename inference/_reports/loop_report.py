"""The report on the loops of a whole program, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from inference._reports.json_form import record_json
from inference._reports.loop_records import FunctionLoops, LoopAccess, ProgramLoop
from inference._reports.rendering import (
    Paint,
    needs_text,
    opaque_text,
    printable,
    unused_text,
    values_text,
)
from inference._reports.report import function_at
from inference._types.notebook import as_code

_VERDICTS = {
    True: ("good", "parallel"),
    False: ("error", "not parallel"),
    None: ("warning", "unknown"),
}


@dataclass(frozen=True)
class LoopReport:
    """What `find_loops` found. `str` gives the text of the command line.

    Index it by a function's name or position. It is true just if it is `ok`.
    """

    path: str
    functions: tuple[FunctionLoops, ...]
    unused_rules: tuple[str, ...] = ()
    """The names of the given rules that match no operation of the program."""

    @property
    def ok(self) -> bool:
        """Whether each loop of the program is proved parallel."""
        return all(self.functions)

    def __bool__(self) -> bool:
        return self.ok

    def __getitem__(self, key: str | int) -> FunctionLoops:
        return function_at(self.functions, key)

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints, as lists and dicts."""
        return record_json(self)

    def __str__(self) -> str:
        return loops_text(self, lambda _, text: text)

    def __repr__(self) -> str:
        return f"<LoopReport on {self.path}: {sum(len(f.loops) for f in self.functions)} loops>"

    def _repr_html_(self) -> str:
        return as_code(self, "pre")


def _access_text(access: LoopAccess) -> str:
    place = "" if access.subscripts is None else str(list(access.subscripts))
    verb = "writes" if access.writes else "reads"
    return f"line {access.line} {verb} {access.container}{place} at {values_text(access.iteration)}"


def _loop_text(each: ProgramLoop, paint: Paint) -> Iterator[str]:
    indent, (role, verdict) = "  " * (each.depth + 1), _VERDICTS[each.parallel]
    why = each.why
    if each.needs_apart:
        verdict, why = printable(why), ""
    yield f"{indent}{each.loop or each.op}  (line {each.line})  {paint(role, verdict)}"
    counts = {"trips": each.trip_count, "in all": each.runs}
    notes = ["; ".join(f"{word}: {'unknown' if e is None else e}" for word, e in counts.items())]
    notes += dict.fromkeys(filter(None, [each.why_uncounted, why]))
    notes += [f"  {_access_text(access)}" for access in each.accesses]
    if each.sizes:
        notes.append(f"  with {values_text(each.sizes)}")
    yield from (f"{indent}| {printable(note)}" for note in notes)


def _function_text(function: FunctionLoops, paint: Paint) -> Iterator[str]:
    yield paint("strong", f"@{printable(function.name)}") + ("" if function.loops else ": no loops")
    for each in function.loops:
        yield from _loop_text(each, paint)
    yield from needs_text("assumes", function.assumptions)
    yield from opaque_text(function.unknowns)


def loops_text(report: LoopReport, paint: Paint) -> str:
    parts = ["\n".join(_function_text(each, paint)) for each in report.functions]
    return "\n\n".join([*parts, *unused_text(report.unused_rules, paint)])
