"""The report on a Python function: its requirements, the sizes that were covered, and its
claims."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from affine import TRUE, AffineError, Condition, ContradictionError, Expr, Facts, all_of, symbol
from inference._frontends.triton import libraries
from inference._frontends.triton.arguments import (
    MULTIPROCESSORS,
    formulas_in,
    read_arguments,
    variables_of,
)
from inference._frontends.triton.capture import Capture
from inference._frontends.triton.compiling import CAPABILITY
from inference._frontends.triton.launches import Launch, Stop
from inference._frontends.triton.paths import Covered, explore
from inference._kernels.verdicts import Verdicts
from inference._reports.records import Access, FunctionReport, ProgramValue, Unfollowed
from inference._reports.report import Report
from inference._reports.size_records import Acceptance
from inference._rules.needs import Requirement
from inference._types.formulas import narrowed
from inference._types.types import MemRefType, TensorType

_LARGEST_BITS = 48  # no machine has a tensor with so many elements
_MOST_MULTIPROCESSORS = 1024
_PREMISES = (
    "that i64 arithmetic never overflows, and that each size is below 2^48",
    "that the function's tensor arguments do not overlap",
    f"that the GPU is NVIDIA's, with the compute capability {CAPABILITY / 10}",
)


def _sizes_in_question(
    arguments: Mapping[str, Any], assumed: Sequence[Condition]
) -> list[Condition]:
    """What was assumed, and that each other size is not 0."""
    named = all_of(assumed).variables
    types = [each for each in arguments.values() if isinstance(each, TensorType | MemRefType)]
    sizes = [size for each in types for size in each.shape if not size.variables & named]
    return [*assumed, *dict.fromkeys(size >= 1 for size in sizes if size.constant is None)]


def _facts(arguments: Mapping[str, Any], asked: Sequence[Condition]) -> Facts:
    names, count = variables_of(arguments), symbol(MULTIPROCESSORS)
    for each in asked:
        if strangers := sorted(each.variables - {*names, MULTIPROCESSORS}):
            known = f"the variables are {', '.join(names) or 'none'}"
            raise AffineError(
                f"`{each}` is not about the arguments: there is no `{strangers[0]}`, and {known}"
            )
    layouts = [
        e for each in arguments.values() if not isinstance(each, Expr) for e in formulas_in(each)
    ]
    end = 1 << _LARGEST_BITS
    limits = [(e > -end) & (e < end) for e in map(symbol, names)]
    try:
        facts = Facts(*asked, (count >= 1) & (count <= _MOST_MULTIPROCESSORS))
        for each in [*(e >= 0 for e in layouts), *limits]:
            facts = facts if facts.implies(each) else facts.assume(each)
    except ContradictionError:
        raise AffineError(f"no sizes meet what is assumed: {all_of(asked)}") from None
    return facts


def _requirements(paths: Sequence[Covered], given: Facts, home: str) -> list[Requirement]:
    """That no path is taken on which the function raises. Its last guard alone often says that."""
    others = [each.facts for each in paths if not (each.path.stop and each.path.stop.is_refusal)]
    found: dict[Condition, Stop] = {}
    for path, _ in paths:
        if path.stop is not None and path.stop.is_refusal:
            tried = (~guard for guard in reversed(path.guards))
            alone = next((c for c in tried if all(each.implies(c) for each in others)), None)
            found.setdefault(
                given.simplify(~all_of(path.guards) if alone is None else alone), path.stop
            )
    for condition in list(found):
        rest = narrowed(given, *(other for other in found if other != condition))
        if rest is None or rest.implies(condition):
            del found[condition]
    return [
        Requirement(
            condition,
            "the function" if stop.location.file == home else stop.location.file,
            stop.why,
            line=stop.location.line,
        )
        for condition, stop in found.items()
    ]


def _not_covered(paths: Sequence[Covered], given: Facts, home: str) -> Iterator[Unfollowed]:
    regions: dict[Stop, list[Condition]] = {}
    for path, _ in paths:
        if path.stop is not None and not path.stop.is_refusal:
            regions.setdefault(path.stop, []).append(all_of(path.guards))
    for stop, (first, *more) in regions.items():
        sizes = given.simplify(first)
        where = (
            "" if sizes == TRUE else f", where {sizes}" + (", and at other sizes" if more else "")
        )
        op = "the function" if stop.location.file == home else stop.location.file
        yield Unfollowed(stop.location.line, op, f"{stop.why}{where}")


def _coverage(
    paths: Sequence[Covered], gaps: Sequence[Unfollowed], sizes: Condition, all_sizes: bool
) -> Acceptance:
    """Whether the claims speak for all the sizes in question."""
    refused = [path for path, _ in paths if path.stop is not None and path.stop.is_refusal]
    if refused and (all_sizes or len(refused) == len(paths)):
        point = tuple(pair for pair in refused[0].point.items() if pair[0] != MULTIPROCESSORS)
        return Acceptance(False, refused[0].stop.why if refused[0].stop else "", point, sizes=sizes)
    if gaps:
        return Acceptance(None, "some sizes were not followed", sizes=sizes)
    if not any(path.launches for path, _ in paths):
        return Acceptance(None, "it launches no Triton kernel", sizes=sizes)
    return Acceptance(True, sizes=sizes)


def _described(name: str, given: Any, line: int) -> ProgramValue:
    if isinstance(given, TensorType | MemRefType):
        return ProgramValue(name, line, given.to_mlir(), given)
    return ProgramValue(
        name, line, type(given).__name__, None, given if isinstance(given, Expr) else None
    )


def _preconditions(accesses: Sequence[Access], given: Facts) -> list[Requirement]:
    found: dict[Condition, Access] = {}
    for each in accesses:
        if each.precondition is not None:
            found.setdefault(each.precondition, each)
    for condition in list(found):
        rest = narrowed(given, *(other for other in found if other != condition))
        if rest is not None and rest.implies(condition):
            del found[condition]
    return [Requirement(c, each.op, each.why, line=each.line) for c, each in found.items()]


def check_function(
    run: Callable[..., Any],
    given: Mapping[str, Any],
    assumed: Sequence[Condition],
    all_sizes: bool = False,
    show: Callable[[str], None] = lambda _: None,
) -> Report:
    """`show` is told what is being done."""
    if type(run).__module__.startswith("triton.runtime."):
        raise AffineError("this is a Triton kernel; give the Python function that launches it")
    arguments = read_arguments(run, given)
    asked = _sizes_in_question(arguments, assumed)
    facts, names = _facts(arguments, asked), [*variables_of(arguments), MULTIPROCESSORS]
    libraries.load()
    capture = Capture(run, arguments)
    paths = list(explore(capture, facts, names, show))

    @functools.cache
    def launches_at(*values: int) -> Sequence[Launch]:
        return capture(dict(zip(names, values, strict=True)), facts, is_concrete=True).launches

    verdicts = Verdicts(names, facts, lambda point: launches_at(*(point.get(n, 1) for n in names)))
    for done, (path, inside) in enumerate(paths):
        show(f"reading the kernels of path {done + 1} of {len(paths)}")
        for launch in dict.fromkeys(path.launches):
            verdicts.add(launch, inside)
    accesses = verdicts.accesses(show)
    if not any(path.counts_multiprocessors for path, _ in paths):
        accesses = [
            replace(
                each, point=each.point and tuple(p for p in each.point if p[0] != MULTIPROCESSORS)
            )
            for each in accesses
        ]
    (home, line, _), name = capture.location, getattr(run, "__name__", type(run).__name__)
    gaps = tuple(_not_covered(paths, facts, home))
    function = FunctionReport(
        name,
        line,
        tuple(_described(*pair, line) for pair in arguments.items()),
        results=(),
        values=(),
        scalars=(),
        reasons=tuple(_requirements(paths, facts, home)),
        unresolved=(),
        opaque=(),
        unknowns=(),
        forced=(),
        conflicts=(),
        accesses=tuple(accesses),
        assumptions=tuple(
            Requirement(TRUE, name, why, line=line, exact=False) for why in _PREMISES
        ),
        unfollowed=gaps,
        preconditions=tuple(_preconditions(accesses, facts)),
        acceptance=_coverage(paths, gaps, all_of(asked), all_sizes),
    )
    return Report(home, (function,), True, "", is_python=True)
