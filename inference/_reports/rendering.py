"""Reports as text for people, and as comments in the source."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from affine import FALSE, TRUE, Expr, Facts, as_expr
from affine.view import Max, Sum, view
from inference._grouping import grouped
from inference._reports.records import (
    Access,
    Conflict,
    FunctionReport,
    Opaque,
    ProgramValue,
    Unfollowed,
)
from inference._rules.needs import Requirement, place_of
from inference._types.formulas import narrowed

if TYPE_CHECKING:
    from inference._reports.size_records import Acceptance

Paint = Callable[[str, str], str]
"""Takes a role (`"error"`, `"warning"`, `"good"` or `"strong"`) and the text that has it."""

_EXCERPT = 160
_NOTHING_FOUND = "no requirement on its arguments was found, but not everything was followed"


def printable(text: str) -> str:
    """A file's own text must not steer the terminal."""
    return "".join(c if c.isprintable() else " " for c in text)


def joined(paragraphs: Iterable[Iterable[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in paragraphs)


def needs_text(title: str, needs: Sequence[Requirement]) -> Iterator[str]:
    if needs:
        yield title
    shown = ["" if need.condition == TRUE else str(need.condition) for need in needs]
    width = min(max(map(len, shown), default=0), 40)
    for condition, need in zip(shown, needs, strict=True):
        cause = printable(f"{place_of(need.line, need.node)}, {need.op}: {need.why}")
        yield f"  {condition:{width}}  {cause}" if condition else f"  {printable(need.why)}"


class Heading(str):
    """A line of the form `file:line: error: text`, with its parts. Indented lines explain it."""

    level: str
    text: str
    place: dict[str, str | int | None]


class Page:
    """The text of a report on the file at `path`."""

    def __init__(self, path: str, source: str, paint: Paint) -> None:
        self.path, self.lines, self.paint = path, source.split("\n"), paint

    def heading(self, at: Requirement | Access, level: str, message: str) -> Heading:
        return self.message(level, message, at.line, getattr(at, "column", 0), at.node)

    def message(
        self, level: str, text: str, line: int | None = 0, column: int | None = 0, node: str = ""
    ) -> Heading:
        parts = (self.path, line, column, node and f" node {node}")
        place = printable(":".join(str(part) for part in parts if part))
        label = f"{self.paint('strong', place + ':')} {self.paint(level, level + ':')}"
        heading = Heading(f"{label} {printable(text)}")
        heading.level, heading.text = level, f"node {node}: {text}" if node else text
        heading.place = {"file": self.path, "line": line, "col": column}
        return heading

    def excerpt(self, line: int | None, column: int | None = None) -> Iterator[str]:
        if not line or line > len(self.lines):
            return
        text = printable(self.lines[line - 1])
        indent = len(text) - len(text.lstrip())
        more = " ..." if len(text.rstrip()) > indent + _EXCERPT else ""
        yield f"  {text[indent : indent + _EXCERPT].rstrip()}{more}"
        if column is not None and indent < column <= indent + _EXCERPT:
            yield " " * (column + 1 - indent) + self.paint("good", "^")

    def _conflict(self, function: FunctionReport, conflict: Conflict) -> Iterator[str]:
        reason = conflict.reason
        yield self.heading(reason, "error", f"{reason.op}: {reason.why}; that can never hold")
        yield from self.excerpt(reason.line)
        for earlier in conflict.earlier:
            yield self.heading(
                earlier, "note", f"{earlier.op} needs {earlier.condition}: {earlier.why}"
            )
            yield from self.excerpt(earlier.line)
        for condition in conflict.assumed:
            yield f"  it was assumed that {condition}"
        for operand in conflict.operands:
            origin = f", from line {operand.line}" if operand.line else ""
            yield printable(f"  {operand.name} is {operand}{origin}")
        for name in sorted(reason.condition.variables):
            if role := _role(function, name):
                yield f"  {name} is {role}"

    def caveats(self, function: FunctionReport) -> Iterator[str]:
        yield from needs_text("assumes", function.assumptions)
        yield from _notes("not followed", function.unfollowed)

    def _errors(self, function: FunctionReport) -> Iterator[str]:
        """Where given values are to blame, the rules that they break say more than each clash."""
        refusal = function.refusal
        for conflict in function.conflicts if refusal is None else ():
            yield from self._conflict(function, conflict)
        if refusal is not None:
            for rule in refusal.broken:
                values = values_text(p for p in refusal.point if p[0] in rule.condition.variables)
                yield self.heading(rule, "error", f"{rule.condition} is required, but {values}")
                yield from self.excerpt(rule.line)
                yield printable(f"  {rule.op}: {rule.why}")
            if refusal.nearest:
                nearest = "; or ".join(map(values_text, refusal.nearest))
                yield f"the nearest sizes that work: {nearest}"

    def shapes(self, function: FunctionReport) -> Iterator[str]:
        yield from self._errors(function)
        if function.refusal is not None:
            return
        for forced in function.forced:
            reason = forced.reason
            size = f"{forced.symbol} ({_role(function, forced.symbol)})"
            what = f"{size} is declared dynamic but is forced to {forced.value}"
            yield self.heading(reason, "warning", what)
            yield f"  {reason.op}: {printable(reason.why)}"
        arguments = [f"{argument.name}: {argument}" for argument in function.arguments]
        if len(arguments) > 2:
            arguments = [f"\n    {argument}" for argument in arguments]
        yield self.paint(
            "strong", f"@{printable(function.name)}"
        ) + f"({', '.join(arguments)})".replace(" \n", "\n")
        yield from (f"  -> {result}" for result in function.results)
        required, unresolved = (
            _enforced(function, x) for x in (function.reasons, function.unresolved)
        )
        yield from needs_text("requires", required)
        if not required:
            is_whole = not (function.unfollowed or unresolved)
            yield "requires nothing of its arguments" if is_whole else _NOTHING_FOUND
        yield from needs_text("also requires, of opaque values or within loops", unresolved)
        yield from _guards(function)
        yield from self.caveats(function)
        yield from opaque_text([*function.opaque, *function.unknowns])
        if (cost := function.cost) is not None:
            yield "cost"
            yield f"  multiply-adds  {_term_by_term(cost.multiply_adds)}"
            peak = view(cost.peak_bytes)
            if isinstance(peak, Max):
                yield "  peak bytes     the greatest of"
                yield from (f"    {_term_by_term(amount)}" for amount in peak.operands)
            else:
                yield f"  peak bytes     {_term_by_term(cost.peak_bytes)}"
            if cost.weight_bytes != 0:
                yield f"  weight bytes   {cost.weight_bytes}"
            yield from _notes("the cost leaves out", cost.left_out)

    def _access(self, access: Access) -> Iterator[str]:
        what = "goes out of bounds"
        if access.holds is None:
            what = "is not decided"
        elif access.always_fails:
            what += " in every run that reaches it"
        yield self.heading(access, "error", f"{access.op} {what}: {access.why}")
        yield from self.excerpt(access.line, access.column)
        if access.point:
            yield f"  at {values_text(access.point)}"

    def _acceptance(self, function: FunctionReport, verdict: Acceptance) -> Iterator[str]:
        for each in function.misstated:
            declared = ", ".join("?" if size is None else str(size) for size in each.declared)
            problem = f"{each.name} is declared as [{declared}], but is {list(each.shape)}"
            yield self.message("error", problem)
            if each.point:
                yield f"  they differ at {values_text(each.point)}"
        if verdict.reason is not None and not (function.conflicts or function.refusal):
            reason, verb = verdict.reason, "fails" if verdict.holds is False else "may fail"
            at = values_text(verdict.point or ())
            yield self.heading(reason, "error", f"{reason.op} {verb}{at and ' at '}{at}")
            yield from self.excerpt(reason.line)
            yield printable(f"  {reason.why}")
        outcome = {True: "accepts", False: "does not accept", None: "is not proved to accept"}
        sizes = "its inputs" if verdict.sizes == TRUE else f"all sizes with {verdict.sizes}"
        summary = f"@{printable(function.name)} {outcome[verdict.holds]} {sizes}"
        is_unexplained = not verdict.holds and verdict.reason is None
        yield self.message("error", summary, function.line) if is_unexplained else summary
        if verdict.holds is None and verdict.reason is None:
            yield printable(f"  {verdict.why}")

    def checked(self, function: FunctionReport) -> Iterator[str]:
        if function.checked_in:
            callers = ", ".join(f"@{printable(name)}" for name in function.checked_in)
            yield f"{_tally(function)}, as part of {callers}, assuming that nothing else runs it"
            return
        yield from self._errors(function)
        required, verdict = _enforced(function, function.reasons), function.acceptance
        if verdict is None or function.accesses:
            yield from self._accesses(function)
        if verdict is None:
            yield from needs_text("given what its asserts and shapes require", required)
        else:
            yield from self._acceptance(function, verdict)
            given = narrowed(Facts(), verdict.sizes) or Facts()
            required = [need for need in required if not given.implies(need.condition)]
            yield from needs_text("it requires", () if function.refusal else required)
            of_data = [
                each for each in function.unresolved if each.node and each.condition.variables
            ]
            yield from needs_text(
                "it also requires, of sizes that data decides", _enforced(function, of_data)
            )
            yield from () if function.refusal else _guards(function)
        yield from self.caveats(function)
        if verdict is not None and verdict.holds is None:
            sizes = [each for each in function.unknowns if each.node]
            yield from opaque_text(sizes, "bound these with --assume, as far as your data allows")

    def _accesses(self, function: FunctionReport) -> Iterator[str]:
        # One of those that a precondition mends is enough to show why it is needed.
        mended = [access for access in function.accesses if access.precondition is not None]
        for access in function.accesses:
            if not access.holds and (access.precondition is None or access is mended[0]):
                yield from self._access(access)
        yield _tally(function)
        places = ", ".join(dict.fromkeys(printable(str(a.line or a.node)) for a in mended))
        subject = f"the access on line {places} is"
        if len(mended) > 1:
            subject = f"the {len(mended)} accesses on lines {places} are"
        yield from needs_text(f"{subject} in bounds if", function.preconditions)


def _guards(function: FunctionReport) -> Iterator[str]:
    if function.guard_reasons is None:
        return
    yield "its guards allow" if function.guard_reasons else "its guards let in all sizes"
    yield from dict.fromkeys(f"  {'no sizes' if c == FALSE else c}" for c in function.guards)
    titles = {
        False: "the guards let in sizes at which the graph fails",
        True: "the guards refuse sizes at which the graph runs, though the model may differ",
    }
    for is_guard, title in titles.items():
        gaps = [gap for gap in function.gaps if gap.is_guard is is_guard]
        yield from [title] * bool(gaps)
        yield from (f"  {values_text(gap.point)} breaks {gap.reason.condition}" for gap in gaps)
    if function.dynamic_shapes:
        yield "to export it with named dims"
        yield printable(f"  dynamic_shapes={function.dynamic_shapes}")
    for condition in function.beyond_dims:
        yield f"  these Dims do not say exactly that {condition}"


def _tally(function: FunctionReport) -> str:
    verdicts = [access.holds for access in function.accesses]
    tally = "@{}: {} in bounds, {} out of bounds, {} unknown".format(
        printable(function.name), *map(verdicts.count, (True, False, None))
    )
    callees = printable(", ".join(f"@{name}" for name in function.outside))
    return f"{tally}; what {callees} may do is outside this verdict" if callees else tally


def unused_text(rules: Sequence[str], paint: Paint) -> Iterator[str]:
    if rules:
        yield "\n".join(
            f"{paint('warning', 'warning:')} the rule for `{printable(name)}` matches no operation"
            for name in rules
        )


def values_text(point: Iterable[tuple[str, int]]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in point)


def _term_by_term(amount: Expr) -> str:
    """Printed as a whole, a polynomial may be factored past recognition."""
    node = view(amount)
    if not isinstance(node, Sum):
        return str(amount)
    terms = [(term * abs(weight), weight) for term, weight in node.terms]
    if node.constant:
        terms.append((as_expr(abs(node.constant)), node.constant))
    signed = " ".join(
        f"{'+' if weight > 0 else '-'} {term}"
        for term, weight in sorted(terms, key=lambda pair: pair[1] < 0)
    )
    return signed.removeprefix("+ ")


def opaque_text(values: Sequence[Opaque], title: str = "no formula for") -> Iterator[str]:
    if values:
        yield title
    for each in values:
        ends = " <= ".join(str(e) for e in (each.least, each.symbol, each.most) if e is not None)
        yield printable(f"  {ends}  {place_of(each.line, each.node)}, {each.op}")


def _notes(title: str, notes: Sequence[Unfollowed]) -> Iterator[str]:
    alike = grouped(((each.op, each.why), each) for each in notes)
    if alike:
        yield title
    for first, *others in alike.values():
        more = f" and {len(others)} more" if others else ""
        yield printable(f"  {place_of(first.line, first.node)}{more}, {first.op}: {first.why}")


def _enforced(function: FunctionReport, needs: Sequence[Requirement]) -> list[Requirement]:
    """Those that the program itself has, rather than our formulas."""
    assumed = {(each.line, each.node, each.why) for each in function.assumptions}
    return [need for need in needs if (need.line, need.node, need.why) not in assumed]


def _role(function: FunctionReport, name: str) -> str:
    for argument in function.arguments:
        for dim, size in enumerate(argument.shape or ()):
            if str(size) == name:
                return f"dim {dim} of {argument.name}"
        if str(argument.value) == name:
            return argument.name
    return ""


def _comment(value: ProgramValue) -> str | None:
    if value.value is not None:
        return f"{value.name} = {value.value}" if value.value.constant is None else None
    is_symbolic = "?" in value.mlir_type and value.type is not None
    return f"{value.name}: {value.type}" if is_symbolic else None


def annotated(source: str, functions: Sequence[FunctionReport]) -> str:
    if not source:  # a format without lines gets a listing
        values = [value for each in functions for value in (*each.arguments, *each.values)]
        return "".join(printable(f"{value.name}: {value}") + "\n" for value in values)
    notes: dict[int, list[str]] = {}
    for function in functions:
        for value in (*function.arguments, *function.values, *function.scalars):
            if comment := _comment(value):
                notes.setdefault(value.line, []).append(comment)
        for need in (*function.reasons, *function.unresolved):
            notes.setdefault(need.line or 0, []).append(f"requires {need.condition}")
    lines = source.split("\n")
    notes.pop(0, None)
    for line, comments in notes.items():
        lines[line - 1] = lines[line - 1].rstrip() + f"  // {printable('; '.join(comments))}"
    return "\n".join(lines)
