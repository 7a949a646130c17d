"""The report on one function."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from affine import FALSE, TRUE, AffineError, Condition, Expr, all_of, parse
from affine.view import Const, Var, view
from inference._interpreter.events import Called, Clash, Defined, Skipped, Trusted, Unresolved
from inference._interpreter.policy import BOUNDS, SHAPES
from inference._interpreter.scope import Kind, Need
from inference._interpreter.solution import Question, Solution
from inference._interpreter.walk import about_data
from inference._ir.operations import INDEX_BITS, Value
from inference._queries.accesses import AccessVerdicts
from inference._queries.summary import Summary, premise, requirement, split
from inference._reports.records import Access, FunctionReport, Opaque, ProgramValue, Unfollowed
from inference._rules.needs import Requirement
from inference._rules.spaces import names_of_loops
from inference._types.types import Type, formulas_of, names_in, with_formulas
from inference._values.known import Known, Shaped, names_of

# What only some reports have is imported for those, since loading it all would slow each command.

_NO_OVERFLOW = "that index and i64 arithmetic never overflows"


def _type_of(value: Value, known: Known) -> Type | None:
    is_shown = value.type.template is not None or value.type.is_open or value.type.is_unranked
    return known.type if isinstance(known, Shaped) and is_shown else None


def _describer(tidy: Callable[[Expr], Expr]) -> Callable[[Value, Known], ProgramValue]:
    seen: dict[int, tuple[Type, Type]] = {}  # by identity, as thousands of values share a few types

    def tidy_type(found: Type) -> Type:
        if id(found) not in seen:
            seen[id(found)] = found, tidied(found)
        return seen[id(found)][1]

    def tidied(found: Type) -> Type:
        formulas = [tidy(e) for e in formulas_of(found)]
        # Where a size is negative the code does not run, and its formula says more than a number.
        is_valid = all((e.constant or 0) >= 0 for e in formulas[: len(found.shape)])
        return with_formulas(found, formulas) if is_valid else found

    def describe(value: Value, known: Known) -> ProgramValue:
        name, line, text, found = value.name, value.line, value.type.text, _type_of(value, known)
        if isinstance(known, Expr):
            return ProgramValue(name, line, text, value=tidy(known))
        return ProgramValue(name, line, text, None if found is None else tidy_type(found))

    return describe


def _is_computed(e: Known) -> bool:
    return isinstance(e, Expr) and not isinstance(view(e), Const | Var)


def _overflow_assumption(solution: Solution) -> list[Requirement]:
    """Stated wherever there are verdicts, and 64-bit arithmetic that they could rest on."""
    touches = [each for each in solution.accesses if each.claims != () or each.subscripts]
    formulas = [e for each in touches for e in each.subscripts or ()]
    formulas += [e for each in touches for p in each.point.loops for e in (p.lower, p.upper)]
    values = [d.known for d in solution.events(Defined) if d.value.type.bits == INDEX_BITS]
    has_steps = any(loop.step != 1 for each in touches for loop in each.point.loops)
    is_guarded = any(each.point.guard != TRUE for each in touches)
    if touches and (has_steps or is_guarded or any(map(_is_computed, [*formulas, *values]))):
        return [premise(solution.function.op, _NO_OVERFLOW)]
    return []


def _premises(solution: Solution) -> list[Requirement]:
    """Each once, with the first operation that has it."""
    first = dict.fromkeys(solution.function.premises, solution.function.op)
    for op, what in solution.events(Trusted):
        first.setdefault(what, op)
    return [premise(op, why) for why, op in first.items()]


def _names_in_accesses(accesses: Iterable[Access]) -> frozenset[str]:
    formulas = [e for each in accesses for e in each.subscripts or ()]
    around = (names_of_loops(each.loops) | each.guard.variables for each in accesses)
    return names_in(formulas).union(*around)


def _origins(solution: Solution, names: frozenset[str]) -> tuple[Opaque, ...]:
    held = {
        name: Opaque(name, value.line, "input", value.name)
        for value in (solution.signature.values if names else ())
        if value.type.is_open
        for name in names_of(solution.known(value)) & names
    }
    return tuple(
        held.get(name)
        or Opaque(name, origin.op.line, origin.op.name, origin.op.node, origin.least, origin.most)
        for name, origin in solution.opaque.items()
        if name in names
    )


def _unfollowed(skipped: Iterable[Skipped]) -> tuple[Unfollowed, ...]:
    distinct = dict.fromkeys((each.op, each.why) for each in skipped)
    return tuple(Unfollowed(op.line, op.name, why, op.node) for op, why in distinct)


def _requirements(needs: Iterable[Need]) -> tuple[Requirement, ...]:
    return tuple(dict.fromkeys(map(requirement, needs)))


def check_names(solution: Solution, question: Question) -> None:
    """Each name that the user gave must be that of an input's size, or of one that data decides."""
    sizes, own = solution.data_sizes, solution.signature
    strangers = [name for name in question.names if name not in (*own.names, *sizes.standard)]
    known = {*own.variables, *sizes.values}
    strangers += sorted(name for each in sizes.pending for name in each.variables - known)
    if strangers:
        types = [e.known.type for e in solution.events(Defined) if isinstance(e.known, Shaped)]
        shown = names_in(size for each in types for size in each.shape)
        names = ", ".join([*own.variables, *(name for name in sizes.values if name in shown)])
        raise AffineError(f"there is no `{strangers[0]}`: the variables are {names or 'none'}")


class Extras(NamedTuple):
    """What is asked of a function beside its shapes or its accesses."""

    acceptance: bool = False
    cost: bool = False
    values: bool = True  # the text of a report shows none


def _with_refusal(report: FunctionReport, solution: Solution) -> FunctionReport:
    """Under `h == 33`, the rule `h mod 4 == 0` reads `h == 32`, so it is put back as it was."""
    from inference._queries.nearest import refusal_of

    if (refusal := refusal_of(solution)) is None:
        return report
    rules = {(rule.line, rule.node, rule.op): rule for rule in reversed(refusal.broken)}
    conflicts = [
        replace(each, reason=rules.pop((r.line, r.node, r.op), r))
        for each in report.conflicts
        for r in [each.reason]
    ]
    met = report.reasons[: len(report.reasons) - len(conflicts)]
    return replace(
        report, refusal=refusal, conflicts=tuple(conflicts), reasons=(*met, *refusal.broken)
    )


def _not_empty(report: FunctionReport, solution: Solution) -> list[Condition]:
    """Given values that work only for an empty batch do not work, unless the user spoke of it."""
    named = all_of(solution.assumed).variables
    emptied = [parse(each.symbol) for each in report.forced if each.value == 0 and named]
    return [size >= 1 for size in emptied if named.isdisjoint(size.variables)]


def function_report(
    solution: Solution, progress: Callable[[str], None], extras: Extras
) -> FunctionReport:
    summary = Summary(solution)
    report = _main_report(solution, summary, progress, extras)
    # A model is meant for a runtime, so sizes that only that one refuses are refused too.
    is_refused = any(each.is_refused and each.need.op.node for each in solution.events(Unresolved))
    if report.conflicts or is_refused:
        report = _with_refusal(report, solution)
    elif not extras.acceptance and (filled := _not_empty(report, solution)):
        report = _with_refusal(report, solution.assuming([*solution.assumed, *filled]))
    if extras.cost and not report.conflicts:
        from inference._queries.cost import cost_of

        report = replace(report, cost=cost_of(solution, summary))
    if extras.acceptance:
        from inference._queries.acceptance import acceptance_of
        from inference._queries.stated import misstatements

        if solution.policy is not SHAPES:
            solution = solution.assuming(solution.assumed)
            summary = Summary(solution)
        untrue = () if report.conflicts else tuple(misstatements(solution, summary))
        report = replace(report, acceptance=acceptance_of(solution, summary), misstated=untrue)
    if solution.function.guards is not None:
        from inference._queries.guards import with_guards

        report = with_guards(report, solution, summary)
    return report


def _main_report(
    solution: Solution, summary: Summary, progress: Callable[[str], None], extras: Extras
) -> FunctionReport:
    signature, has_accesses = solution.signature, solution.policy is BOUNDS
    judges = has_accesses and not solution.checked_in
    accesses = AccessVerdicts(solution, summary, progress) if judges else None
    is_check = extras.acceptance or has_accesses
    arguments = set(signature.values)
    defined = [
        (each.value, each.known)
        for each in ([] if is_check else solution.events(Defined))
        if each.is_own and not (each.is_dead or each.value in arguments or each.value.type.is_inner)
    ]
    results = [] if is_check else solution.returned
    in_sizes = in_types = frozenset[str]()
    if solution.opaque:
        types = {found for pair in (*defined, *results) if (found := _type_of(*pair)) is not None}
        in_sizes = names_in({size for each in types for size in each.shape})
        in_types = names_in({e for each in types for e in formulas_of(each)})

    unresolved = [event.need for event in solution.events(Unresolved)]
    limits = [n for n in split(solution.top.needs) + unresolved if n.kind is Kind.LIMIT]
    skipped, named = [*solution.events(Skipped)], in_types.union(signature.variables)
    nameable = {*signature.variables, *solution.data_sizes.values}
    for need in summary.on_opaque:
        if need.condition.variables & named or (is_check and need.condition.variables <= nameable):
            unresolved.append(need)
        elif need.kind is not Kind.LIMIT:
            skipped.append(about_data(need))
    conflicts = [summary.conflict(clash, solution.assumed) for clash in solution.events(Clash)]
    shown = in_types.union(*(need.condition.variables for need in unresolved + limits))
    shown = shown.union(*(conflict.reason.condition.variables for conflict in conflicts))
    shown |= _names_in_accesses(accesses.records if accesses and solution.opaque else ())
    hidden = solution.opaque.keys() - shown
    as_given = _describer(solution.given.simplify if solution.assumed else lambda e: e)
    as_required = _describer(summary.tidy)

    def describe(value: Value, known: Known) -> ProgramValue:
        is_nameless = isinstance(known, Expr) and not hidden.isdisjoint(known.variables)
        return as_required(value, None if is_nameless else known)

    def over_arguments(reason: Requirement) -> Requirement:
        is_plain = reason.condition.variables <= signature.variables.keys()
        return reason if is_plain else replace(reason, condition=FALSE)

    values = [
        describe(value, known)
        for value, known in (defined if extras.values else ())
        if isinstance(known, Expr | Shaped) or value.type.is_open
    ]
    is_open = {value.name for value, _ in defined if value.type.is_open}
    assumptions = (*_requirements(summary.tightest(limits)), *_premises(solution))
    return FunctionReport(
        name=solution.name,
        line=solution.function.op.line,
        arguments=tuple(map(as_given, signature.values, signature.known)),
        results=tuple(describe(*pair) for pair in results),
        values=tuple(v for v in values if v.type is not None or v.name in is_open),
        scalars=tuple(value for value in values if value.value is not None),
        reasons=(*_requirements(summary.needs), *(over_arguments(c.reason) for c in conflicts)),
        unresolved=_requirements(unresolved),
        opaque=_origins(solution, in_sizes),
        unknowns=_origins(solution, shown - in_sizes),
        forced=tuple(summary.forced(signature.sizes)),
        conflicts=tuple(conflicts),
        accesses=accesses.records if accesses else (),
        assumptions=(*assumptions, *(_overflow_assumption(solution) if is_check else ())),
        unfollowed=_unfollowed(skipped),
        outside=tuple(
            dict.fromkeys(each.callee for each in solution.events(Called) if each.is_outside)
        ),
        is_helper=solution.function.is_helper,
        preconditions=_requirements(accesses.preconditions if accesses else ()),
    )
