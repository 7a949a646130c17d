"""What `prove_equal` finds, as records, text and JSON."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from inference._reports.json_form import record_json
from inference._reports.rendering import Page, Paint, joined, needs_text, printable, values_text
from inference._reports.report import function_at
from inference._rules.needs import Requirement
from inference._types.notebook import as_code

_VERDICTS = {True: "equal", False: "not equal", None: "unknown"}


@dataclass(frozen=True)
class Difference:
    """The first element that differs: `container[subscripts]`, of an argument or a result.

    Each line is that of the last write to it in one program, and is None if there was none.
    """

    container: str
    subscripts: tuple[int, ...]
    before_line: int | None
    after_line: int | None


@dataclass(frozen=True)
class FunctionEquality:
    """The verdict on one pair of functions. It is true just if they are proved equal.

    `holds` is False only if both were run at the `counterexample`, and `after` gave a `difference`
    or was not valid there. Unless `holds` is True, `why` gives the reason. If it is None only
    because some buffers may overlap, `needs_apart` has those pairs. `line` is in `before`.
    """

    name: str
    line: int
    holds: bool | None
    why: str = ""
    point: tuple[tuple[str, int], ...] | None = None
    difference: Difference | None = None
    needs_apart: tuple[tuple[str, str], ...] = ()
    assumptions: tuple[Requirement, ...] = ()

    @property
    def counterexample(self) -> dict[str, int] | None:
        """A value for each variable of the arguments."""
        return None if self.point is None else dict(self.point)

    def __bool__(self) -> bool:
        return self.holds is True


@dataclass(frozen=True)
class EqualityReport:
    """What `prove_equal` found for the programs at two paths. `str` gives the command's text.

    Index it by a function's name or position. It is true just if it is `ok`.
    """

    before: str
    after: str
    functions: tuple[FunctionEquality, ...]

    @property
    def ok(self) -> bool:
        """Whether each function is proved equal."""
        return all(self.functions)

    def __bool__(self) -> bool:
        return self.ok

    def __getitem__(self, key: str | int) -> FunctionEquality:
        return function_at(self.functions, key)

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints, as lists and dicts."""
        return record_json(self)

    def __str__(self) -> str:
        return joined(equality_parts(self, lambda _, text: text))

    def __repr__(self) -> str:
        return f"<EqualityReport on {self.before} and {self.after}: ok={self.ok}>"

    def _repr_html_(self) -> str:
        return as_code(self, "pre")


def verdict_text(function: FunctionEquality) -> str:
    at = f", at {values_text(function.point)}" if function.point else ""
    return printable(function.why + at)


def _function_text(function: FunctionEquality, page: Page) -> Iterator[str]:
    verdict = function.why if function.needs_apart else _VERDICTS[function.holds]
    if function.holds:
        name = page.paint("strong", f"@{printable(function.name)}")
        yield f"{name}: {page.paint('good', verdict)}"
    else:
        yield page.message("error", f"@{function.name}: {verdict}", function.line)
    if function.needs_apart:
        yield "  give your word that they do not with --no-alias, or `may_alias=False`"
    elif function.why:
        yield f"  {printable(function.why)}"
    if function.point:
        yield f"  at {values_text(function.point)}"
    yield from needs_text("assumes", function.assumptions)


def equality_parts(report: EqualityReport, paint: Paint) -> list[list[str]]:
    page = Page(report.before, "", paint)
    return [list(_function_text(each, page)) for each in report.functions]
