"""Holds what `infer` and `check` say of a program against its runs."""

import random
import re
from dataclasses import dataclass

from affine import AffineError
from differential.generate import random_arguments
from differential.program import ASSERT, BOUNDS, DIVISION, INVALID, signed, unsigned
from inference import check, infer

_FAILURES = (ASSERT, BOUNDS, INVALID)
_MAX_VALUES = 300  # judged in one run


@dataclass(frozen=True)
class Finding:
    kind: str
    line: int
    detail: str
    point: dict

    def __str__(self):
        return f"{self.kind}, line {self.line}: {self.detail}; at {self.point}"


def _value(formula, point):
    """None where it has no value: it names an opaque variable, or divides by 0 or less."""
    try:
        return formula.evaluate(point) if formula.variables <= point.keys() else None
    except AffineError:
        return None


def _met(requirements, point):
    return all(_value(each.condition, point) for each in requirements)


def _fits(number, kind):
    if kind == "size":
        return 0 <= number < 2**63
    return number in (0, 1) if kind == "i1" else number == signed(number, kind)


class Claims:
    """All that the library says of one program. `tally` counts what was put to the test."""

    def __init__(self, program, tally):
        self.program, self.tally, self.parameters = program, tally, program.parameters
        self.inferred, checked = infer(program.text)["f"], check(program.text)
        self.checked = checked["f"]
        self.accesses = self.checked.accesses
        self.values = {v.name: v for v in (*self.inferred.values, *self.inferred.scalars)}
        self.unsigned_counters = set(re.findall(r"for unsigned (%\w+)", program.text))
        self.origins = {u.symbol: u.line for u in (*self.inferred.opaque, *self.inferred.unknowns)}

    def _arguments_of(self, access):
        return tuple(access.counterexample.get(name, 1) for name in self.parameters)

    def _is_possible(self, numbers):
        return all(map(_fits, numbers, self.parameters.values()))

    def arguments(self, count=16):
        """The counterexamples, and random tuples of which up to half meet the requirements."""
        rng = random.Random(self.program.seed)
        tuples = [random_arguments(rng, self.program) for _ in range(4 * count)]
        meeting = [
            each
            for each in tuples[count // 2 :]
            if _met(self.inferred.reasons, dict(zip(self.parameters, each, strict=True)))
        ]
        refuting = [self._arguments_of(each) for each in self.accesses if each.holds is False]
        chosen = tuples[: count // 2] + (meeting + tuples[count // 2 :])[: count // 2]
        return list(dict.fromkeys([*filter(self._is_possible, refuting), *chosen]))

    def findings(self, runs):
        for run in runs:
            self.tally["runs"] += 1
            self.tally[f"runs: {run.fault[0] if run.fault else 'succeeded'}"] += 1
            for judge in (self._requirements, self._formulas, self._verdicts):
                for kind, line, detail in judge(run):
                    yield Finding(kind, line, detail, run.point)
        by_arguments = {tuple(run.point.values()): run for run in runs}
        for access in self.accesses:
            self.tally[f"verdicts: {access.holds}"] += 1
            if access.holds is False:
                run = by_arguments.get(self._arguments_of(access))
                if problem := self._counterexample(access, run):
                    yield Finding(problem[0], access.line, problem[1], access.counterexample)

    def _requirements(self, run):
        report = self.inferred
        inexact = [each for each in report.reasons if not each.exact]
        if not _met([*inexact, *report.assumptions], run.point):
            return
        broken = [each for each in report.reasons if not _value(each.condition, run.point)]
        if not run.fault:
            for each in [*(conflict.reason for conflict in report.conflicts), *broken][:1]:
                yield "requires too much", each.line, f"the run succeeds without {each}"
        elif run.fault[0] in _FAILURES and not broken and not report.conflicts:
            gaps = report.unresolved, report.opaque, report.unfollowed
            if not any(gaps):
                yield "requires too little", run.fault[1], f"{run.fault[0]}, {report.requires}"

    def _formulas(self, run):
        report = self.inferred
        if report.conflicts or not _met(report.reasons, run.point):
            return
        if not _met(report.assumptions, run.point):
            return
        if any(not each.exact for each in report.unresolved):
            return
        point, sizes = dict(run.point), {}
        for probe, line, value in run.seen[:_MAX_VALUES]:
            # Formulas name a loop's variable as the program does, and read it as the loop does.
            is_unsigned = probe.name in self.unsigned_counters
            point[probe.name[1:]] = unsigned(value, probe.kind) if is_unsigned else value
            sizes[probe.name] = value
            if (formula := self._formula(probe, sizes)) is None:
                continue
            if self.origins.get(str(formula)) == self.values[probe.owner.name].line:
                point[str(formula)] = value
            if formula.variables <= point.keys():
                self.tally["formulas"] += 1
                if _value(formula, point) != value:
                    yield (
                        "wrong formula",
                        line,
                        f"{probe.name} is {value}, not {formula}",
                    )
                    return

    def _formula(self, probe, sizes):
        found = self.values.get(probe.owner.name)
        if found is None or probe.part == "value":
            return found and found.value
        if probe.part == "size":
            return found.shape[probe.dim]
        if probe.part == "offset":
            return found.type.offset
        # No index tells the strides of a dim of size 1 apart.
        size = probe.owner.sizes[probe.dim]
        return found.type.strides[probe.dim] if sizes.get(size, size) > 1 else None

    def _verdicts(self, run):
        report = self.checked
        if not _met(report.assumptions, run.point):
            return
        outside = {line for line, _ in run.outside}
        for line in outside - {access.line for access in self.accesses}:
            yield "access not listed", line, "it is out of bounds"
        if run.ending == INVALID and run.ends_at_access:
            outside.add(run.last_line)
        for access in self.accesses:
            self.tally["in bounds, and reached"] += bool(access.holds and access.line in run.safe)
            is_clean = access.line in run.safe - outside and not run.ending
            if is_clean and access.always_fails:
                yield "false 'always fails'", access.line, "it is in bounds in each iteration"
        # An operation has an access for each operand, and a run does not say which one failed.
        for line in outside & {access.line for access in self.accesses}:
            remedies = [a.precondition for a in self.accesses if a.line == line and not a.holds]
            if not remedies:
                yield "false 'in bounds'", line, "it is out of bounds"
            elif any(each is None for each in remedies):
                continue
            elif all(_value(each, run.point) for each in remedies):
                yield "weak precondition", line, f"it is out of bounds, yet {remedies}"
            elif _met(report.preconditions, run.point):
                yield "weak preconditions", line, f"out of bounds, yet {report.preconditions}"

    def _counterexample(self, access, run):
        if run is None:
            return "impossible counterexample", "a value lies outside its type"
        wanted = {f"%{k}": n for k, n in access.counterexample.items() if k not in self.parameters}

        def agrees(values):
            return all(
                name not in values or unsigned(values[name] - n, self._kind(name)) == 0
                for name, n in wanted.items()
            )

        arrived = any(line == access.line and agrees(values) for line, values in run.outside)
        if arrived or (run.ending, run.last_line) == (INVALID, access.line):
            self.tally["counterexamples confirmed"] += 1
            return None
        if run.ending in (None, ASSERT, INVALID, DIVISION) and not run.ends_at_access:
            ending = f"{run.ending} on line {run.last_line}" if run.ending else "it returns"
            return "false counterexample", f"not out of bounds there; {ending}"
        self.tally["counterexamples without evidence"] += 1
        return None

    def _kind(self, name):
        steps = (line.step for line in self.program.lines)
        return next(step.kind for step in steps if getattr(step, "name", None) == name)
