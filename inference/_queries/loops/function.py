"""The loops of each function of one symbol table."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace

from affine import Facts, Loop
from inference._dataflow.tracer import Meaning
from inference._grouping import grouped
from inference._interpreter.events import Clash, LoopRun, Trusted, Unresolved
from inference._interpreter.front_end import FrontEnd
from inference._interpreter.policy import BOUNDS, FLOW
from inference._interpreter.scope import Kind, Scope
from inference._interpreter.solution import Question, Solution
from inference._ir.operations import Op, Value, blocks_of
from inference._memory.aliasing import Pair, overlap_text
from inference._queries.loops.carrying import Carrying
from inference._queries.loops.counts import Counter
from inference._queries.loops.parallel import Answer, LoopJudge, Setting
from inference._queries.sharing import shared_arguments
from inference._queries.summary import Summary, premise, requirement, split
from inference._reports.loop_records import Carried, FunctionLoops, ProgramLoop
from inference._reports.records import Opaque
from inference._rules.needs import Requirement
from inference._rules.spaces import names_of_loops
from inference._types.types import MemRefType, names_in

_VALID = "that the run is valid: each access is in bounds, and no index arithmetic overflows"
_SEPARATE = "that each memref argument has an allocation of its own, which is no global"
_PARTLY = "that memref arguments have allocations of their own, but for those that calls share: {}"
_APART = "that the strides of each argument keep its elements apart"
_UNEVEN = "its range changes from one test of a `while` to the next"


def loops_of(
    front: FrontEnd,
    question: Question,
    meaning_of: Callable[[Op], Meaning | None],
    may_alias: bool,
    progress: Callable[[str], None],
) -> Iterator[FunctionLoops]:
    solutions = {
        name: Solution(
            front, name, question._replace(policy=FLOW if _has_loops(front, f.op) else BOUNDS)
        )
        for name, f in front.functions().items()
    }
    shared = shared_arguments(solutions)
    for name, solution in solutions.items():
        finder = LoopFinder(solution, meaning_of, shared[name], may_alias)
        loops, by_op = list[ProgramLoop](), grouped((x.op, x) for x in solution.events(LoopRun))
        for done, runs in enumerate(by_op.values()):
            progress(f"judged {done} of {len(by_op)} loops of @{solution.name}")
            loops += _joined([list(finder.records(run)) for run in runs])
        assumptions = (
            _assumptions(solution, finder.counter, shared[name], may_alias) if loops else ()
        )
        line, unknowns = solution.function.op.line, _unknowns(solution, loops)
        yield FunctionLoops(solution.name, line, tuple(loops), tuple(assumptions), unknowns)


def _has_loops(front: FrontEnd, op: Op) -> bool:
    inner = (each for block in blocks_of(op) for each in block.ops)
    return any(front.effects(each).repeats or _has_loops(front, each) for each in inner)


class LoopFinder:
    """It learns from the dataflow only if the solution has recorded its steps."""

    def __init__(
        self,
        solution: Solution,
        meaning_of: Callable[[Op], Meaning | None],
        shared: Collection[int],
        may_alias: bool,
    ) -> None:
        self.solution, self.may_alias, self.counter = solution, may_alias, Counter(solution)
        self.carrying = Carrying(solution, meaning_of)
        valid = functools.cache(self._valid)
        self.setting = Setting(solution, shared, valid, self.carrying.runs_validly)
        self.touches = grouped((s, a) for a in solution.accesses for s in a.point.scope.ancestry())

    def _valid(self) -> Facts | None:
        shapes = self.solution.assuming(self.solution.assumed)
        return None if shapes.events(Clash) else shapes.top.facts

    def records(self, run: LoopRun) -> Iterator[ProgramLoop]:
        place, body = (run.op.line, run.op.column, run.op.name), run.body
        depth = sum(map(_width, run.around))
        if body is None or run.obstacle:
            why = run.obstacle or "no formula was found for its iterations"
            yield ProgramLoop(*place, depth, None, None, None, why, None, why)
            return
        for at, loop in enumerate(body.loops):
            trips, runs, why = self.counter.count(run, body, at)
            answer = self._with_word(self.answer(run, body, at))
            if not run.point.is_dead:
                facts = run.point.about(names_of_loops([loop]))
                loop = Loop(
                    loop.var, facts.simplify(loop.lower), facts.simplify(loop.upper), loop.step
                )
            yield ProgramLoop(*place, depth + at, loop, trips, runs, why, **answer._asdict())

    def answer(
        self, run: LoopRun, body: Scope, depth: int, reduced: Iterable[Value] = ()
    ) -> Answer:
        """On the variable at `depth` among those of one operation, apart from the values that it
        has `reduced`."""
        tensors = self.carrying.tensor_accesses(run)
        touches = [*self.touches.get(body, ()), *(a for found in tensors.values() for a in found)]
        judge = functools.partial(LoopJudge, self.setting, run, body, touches, depth)
        answer = judge([*tensors, *reduced]).answer()
        if answer.parallel is not False:
            return answer
        sharing = self.carrying.sharing(run, depth)
        carries = tuple(each.record for each in sharing)
        harmless = [each for each in sharing if each.record.kind in ("reduction", "scratch")]
        if harmless:
            excused = [part for each in harmless for part in (each.allocation, each.value)]
            rest = judge([*tensors, *excused]).answer()
            why = _harmless_text([each.record for each in harmless], rest, self.may_alias)
            answer = rest if rest.parallel is False else answer._replace(why=why)
        return answer._replace(carries=carries)

    def _with_word(self, answer: Answer) -> Answer:
        """An answer that needs buffers to be apart is True only on the user's word that they
        are."""
        if not (answer.needs_apart and self.may_alias):
            return answer._replace(needs_apart=())
        return answer._replace(parallel=None, why=_parallel_if(answer.needs_apart))


def _harmless_text(shared: Iterable[Carried], rest: Answer, may_alias: bool) -> str:
    """`rest` is the answer for the loop without these."""
    parts, changes = [], dict[str, None]()
    for each in shared:
        if each.kind == "scratch":
            parts.append(f"{each.name} is only reused")
            changes["with a private copy for each iteration"] = None
        else:
            parts.append(f"{each.name} is a reduction by {each.op}")
            rounding = ", which rounds otherwise" if each.op.endswith("addf") else ""
            changes[f"as a reduction{rounding}"] = None
    if not rest.parallel:
        return f"{', and '.join(parts)}; beside that, {rest.why}"
    unless = f", if {overlap_text(rest.needs_apart)}" if rest.needs_apart and may_alias else ""
    return f"{', and '.join(parts)}; it can run in parallel {' and '.join(changes)}{unless}"


def _parallel_if(pairs: Iterable[Pair]) -> str:
    return f"parallel if {overlap_text(pairs)}"


def _joined(runs: list[list[ProgramLoop]]) -> list[ProgramLoop]:
    """The test of a `while` is followed once for the iterations, and once more for its end."""
    if len(runs) == 1:
        return runs[0]
    for records in runs:
        if records[0].loop is None:
            return records
    return [functools.reduce(_both, records) for records in zip(*runs, strict=True)]


def _both(first: ProgramLoop, last: ProgramLoop) -> ProgramLoop:
    ranks = (False, None, True)
    worst = min(first, last, key=lambda each: (ranks.index(each.parallel), bool(each.needs_apart)))
    if first.needs_apart and last.needs_apart and first.needs_apart != last.needs_apart:
        pairs = tuple(sorted({*first.needs_apart, *last.needs_apart}))
        worst = replace(worst, needs_apart=pairs, why=_parallel_if(pairs))
    runs = None if first.runs is None or last.runs is None else first.runs + last.runs
    why = first.why_uncounted or last.why_uncounted
    if (first.loop, first.trip_count) == (last.loop, last.trip_count):
        return replace(worst, runs=runs, why_uncounted=why)
    return replace(worst, loop=None, trip_count=None, runs=runs, why_uncounted=why or _UNEVEN)


def _width(run: LoopRun) -> int:
    return 1 if run.body is None or run.obstacle else len(run.body.loops)


def _assumptions(
    solution: Solution, counter: Counter, shared: Collection[int], may_alias: bool
) -> Iterator[Requirement]:
    op, signature = solution.function.op, solution.signature
    needs = [*split(solution.top.needs), *(each.need for each in solution.events(Unresolved))]
    summary = Summary(solution)
    limits = summary.tightest([need for need in needs if need.kind is Kind.LIMIT])
    yield from dict.fromkeys(map(requirement, [*summary.needs, *limits]))
    for step, run in counter.steps.items():
        yield premise(run.op, "a step is positive", step)
    words = [_VALID, *solution.function.premises, *(e.what for e in solution.events(Trusted))]
    buffers = [v for v in signature.values if v.type.is_buffer]
    if buffers and not may_alias:
        names = ", ".join(signature.values[at].name for at in sorted(shared))
        words.append(_PARTLY.format(names) if names else _SEPARATE)
        types = [value.type.template for value in buffers]
        if any(isinstance(t, MemRefType) and not t.is_identity for t in types):
            words.append(_APART)
    yield from (premise(op, why) for why in dict.fromkeys(words))


def _unknowns(solution: Solution, loops: list[ProgramLoop]) -> tuple[Opaque, ...]:
    formulas = [e for each in loops for e in (each.trip_count, each.runs) if e is not None]
    formulas += [e for each in loops for access in each.accesses for e in access.subscripts or ()]
    names = names_in(formulas) | names_of_loops(each.loop for each in loops if each.loop)
    origins = ((name, origin.op) for name, origin in solution.opaque.items() if name in names)
    return tuple(Opaque(name, op.line, op.name, op.node) for name, op in origins)
