"""A pytest plugin. Where `assert check(...)` fails, it shows the whole report."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from inference._reports.report import Report


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(
    call: pytest.CallInfo[None],
) -> Generator[None, Any, None]:
    outcome = (yield).get_result()
    if call.excinfo is not None and call.excinfo.errisinstance(AssertionError):
        # pytest keeps each part of a failed assertion among the variables of its frame.
        held = call.excinfo.traceback[-1].locals.values()
        for report in {id(each): each for each in held if isinstance(each, Report)}.values():
            if not report.ok:
                outcome.sections.append(("affine-shapes report", str(report)))
