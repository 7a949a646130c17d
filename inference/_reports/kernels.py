"""The text of a report on a Python function that launches Triton kernels."""

from __future__ import annotations

import linecache
from collections.abc import Iterator

from affine import TRUE, all_of
from inference._reports.records import Access, FunctionReport
from inference._reports.rendering import Page, Paint, needs_text, printable, values_text

_FAULTS = {"bounds": "goes out of bounds", "overflow": "overflows", "race": "is a race"}
_UNDECIDED = {"bounds": "may go out of bounds", "overflow": "may overflow", "race": "may be a race"}
_CAST = "  cast an operand there with .to(tl.int64), before it is multiplied or added"


def _fault(access: Access, paint: Paint) -> Iterator[str]:
    page = Page(access.file, "".join(linecache.getlines(access.file)), paint)
    what = _FAULTS if access.holds is False else _UNDECIDED
    yield page.heading(access, "error", f"{access.op} {what[access.kind]}: {access.why}")
    yield from page.excerpt(access.line, access.column)
    if access.point:
        yield f"  at {values_text(access.point)}"
    if access.kind == "overflow" and access.holds is False:
        yield _CAST


def kernel_text(page: Page, function: FunctionReport) -> Iterator[str]:
    shown = set()
    for access in function.accesses:
        # Several claims often fail for one cause, and the first of them shows it.
        is_shared = access.kind != "bounds" and access.holds is False
        cause = access.file, access.why, 0 if is_shared else access.line
        if not access.holds and cause not in shown:
            shown.add(cause)
            yield from _fault(access, page.paint)
    verdicts, covered = [access.holds for access in function.accesses], function.acceptance
    tally = "{} claims proved, {} refuted, {} unknown".format(
        *map(verdicts.count, (True, False, None))
    )
    sizes = "" if covered is None or covered.sizes == TRUE else f", for {covered.sizes}"
    yield f"{printable(function.name)}: {tally}{sizes}"
    if covered is not None and not covered:
        at = f" at {values_text(covered.point)}" if covered.point else ""
        yield page.message("error", f"{covered.why}{at}", function.line)
    if function.preconditions:
        is_whole = all(each.holds or each.precondition is not None for each in function.accesses)
        subject = "all its claims hold" if is_whole else "some more of its claims hold"
        yield f"{subject} if {all_of(each.condition for each in function.preconditions)}"
    yield from needs_text("it requires", function.reasons)
    yield from page.caveats(function)
