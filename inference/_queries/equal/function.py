"""Decides whether one function may stand in for another.

Three things are to be proved: `after` is valid wherever `before` is, its parallel loops have no
races, and the outputs match. If any fails, both functions are run in search of a difference.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from affine import AffineError, LimitError
from affine.relations import NotAffineError, Relation, Universe
from inference._dataflow.cells import settle_cells
from inference._dataflow.control import trace_function
from inference._dataflow.flow import Flow
from inference._dataflow.restating import Restated, strides_in
from inference._dataflow.trace import OUTSIDE, Apply, UntracedError
from inference._dataflow.tracer import Meaning
from inference._interpreter.scope import Kind
from inference._interpreter.solution import Solution
from inference._ir.operations import Op
from inference._memory.aliasing import Pair, overlap_text
from inference._queries.equal.hazards import Side, makes_new_promises, needs_apart, races
from inference._queries.equal.matching import Matcher, MismatchError
from inference._queries.equal.refuting import Refuter
from inference._queries.equal.sums import SumMatcher
from inference._queries.equal.validity import Doubt, Validity
from inference._queries.summary import Summary, premise, requirement, split
from inference._reports.equality import FunctionEquality

# In isl's operations, for each attempt at a proof. A million take one or two seconds.
_BUDGET = 3_000_000
_NO_OVERFLOW = "that no arithmetic on sizes and indices overflows 64 bits"
_SEPARATE = "that memref arguments overlap neither one another nor a global"


@dataclass(frozen=True)
class Rules:
    """What a format's operations mean, and what the user allows."""

    meaning_of: Callable[[Op], Meaning | None]
    definition_of: Callable[[Op], object]  # equal for two functions with the very same code
    promises_of: Callable[[Op], Iterable[str]]
    may_alias: bool = True
    reorder_sums: bool = False


class _Gap(NamedTuple):
    """Why a proof failed, and the sizes at which to look for a difference."""

    why: str
    leads: Sequence[Relation] = ()
    is_mismatch: bool = False


def _unknown(before: Solution, why: str) -> FunctionEquality:
    return FunctionEquality(before.name, before.function.op.line, None, why)


class _Comparison:
    def __init__(self, before: Side, after: Side, rules: Rules) -> None:
        self.before, self.after, self.rules = before, after, rules
        self.traces, self.facts = (before.trace, after.trace), before.solution.top.facts
        signatures = (side.solution.signature for side in (before, after))
        self.variables = list(dict.fromkeys(n for each in signatures for n in each.variables))
        self.universe = Universe(self.variables)
        with self.universe.budget(_BUDGET):
            self.validity = Validity(before.trace, self.facts, self.universe)
            self.is_void = self.validity.is_excused(self.validity.sizes)
            self.doubts = list(self.validity.doubts(after.trace))

    def verdict(self) -> FunctionEquality:
        if obstacle := next(self._incomparable(), ""):
            return _unknown(self.before.solution, obstacle)
        gap, hazard = self._prove(), next(self._hazards(), "")
        leads = [] if gap is None else list(gap.leads)
        if gap is not None and (found := self._refute(leads, is_brief=True)) is not None:
            return found
        if hazard:
            gap = _Gap(f"in `after`, {hazard}")
        else:
            pairs = needs_apart(self.before, self.after)
            keeps_all_stores = functools.cache(self._keeps_all_stores)
            if gap is not None and self.doubts and keeps_all_stores():
                return self._proved([])
            if gap is None or (gap.is_mismatch and (gap := self._prove(is_thorough=True)) is None):
                may_overlap = pairs and self.rules.may_alias
                return self._proved([] if may_overlap and keeps_all_stores() else pairs)
        assert gap is not None
        found = self._refute([*gap.leads[:1], *leads], is_brief=False)
        return _unknown(self.before.solution, gap.why) if found is None else found

    def _incomparable(self) -> Iterator[str]:
        before, after = self.traces
        if self.is_void:
            yield "`before` has no valid run at the sizes assumed"
        for name, _ in sorted(before.globals.items() ^ after.globals.items()):
            yield f"the global {name} is not the same in both"
        if (before.outside or after.outside) and before.globals:
            yield "code outside the program may use its globals"

    def _hazards(self) -> Iterator[str]:
        for op, joins in self.after.trace.parallel.items():
            for each in joins:
                if not (each.associates and (self.rules.reorder_sums or not each.rounds)):
                    yield f"{op.name} on line {op.line} may apply {each.kind} in any order"
        old, new = (
            self.rules.promises_of(s.solution.function.op) for s in (self.before, self.after)
        )
        yield from (f"{each} is a new promise" for each in sorted(set(new) - set(old)))
        yield from races(self.after)

    def _keeps_all_stores(self) -> bool:
        """Whether they are equal with all that the caller can reach as one value. No store may
        then move, so nothing rests on aliasing, and each access that is matched is valid."""
        if self.after.trace.parallel or makes_new_promises(self.before, self.after):
            return False
        if not self.after.trace.sweeps <= self.before.trace.sweeps:
            return False
        arrays = (access.array for trace in self.traces for access in trace.accesses())
        shared = {each.name for each in arrays if each.is_output and each.place is not None}
        gap = self._prove(together={*shared, OUTSIDE})
        return gap is None or (gap.is_mismatch and self._prove(True, {*shared, OUTSIDE}) is None)

    def _prove(self, is_thorough: bool = False, together: Iterable[str] = ()) -> _Gap | None:
        leads = [doubt.sizes for doubt in self.doubts[:2]]
        try:
            with self.universe.budget(_BUDGET):
                doubts = self._doubts_after_matching(is_thorough, together)
        except MismatchError as mismatch:
            return _Gap(mismatch.why, [mismatch.sizes, *leads], is_mismatch=True)
        except (LimitError, NotAffineError) as error:
            return _Gap(str(error), leads)
        for check, _ in doubts[:1]:
            place = f"{check.op.name} on line {check.op.line}"
            return _Gap(f"`after` may not be valid: {place}: {check.why}", leads)
        return None

    def _flow(self, trace: Restated) -> Flow:
        flow = Flow(trace.root, self.universe, self.validity.sizes)
        for tiling in trace.tilings:
            if not flow.keeps_order(tiling):
                tiles = f"the tiles of size {tiling.width} on line {tiling.nest.op.line}"
                raise NotAffineError(f"{tiles} could not be put back in order")
        return flow

    def _doubts_after_matching(self, is_thorough: bool, together: Iterable[str]) -> list[Doubt]:
        strides = strides_in(access for trace in self.traces for access in trace.accesses())
        old, new = (Restated(each, self.facts, self.variables, strides) for each in self.traces)
        settle_cells([old, new], self.variables, together)
        flows, is_excused = (self._flow(old), self._flow(new)), self.validity.is_excused
        owners = {doubt.check: new.made.get(doubt.check.owner) for doubt in self.doubts}
        wanted = [owner for owner in owners.values() if isinstance(owner, Apply)]
        sums = SumMatcher(flows, self.rules.reorder_sums, is_excused) if is_thorough else None
        matcher = Matcher(flows, self.facts, is_excused, wanted, sums)
        matcher.prove()

        def is_covered(doubt: Doubt) -> bool:
            owner = owners[doubt.check]
            if not isinstance(owner, Apply) or (covered := matcher.covered[owner]) is None:
                return False
            return is_excused((flows[1].domain(owner.nest) - covered).sizes())

        return [doubt for doubt in self.doubts if not is_covered(doubt)]

    @functools.cached_property
    def _refuter(self) -> Refuter:
        solution, joins = self.before.solution, self.before.joins
        # The sizes of buffers come last, so that they get just the room that the others need.
        order = sorted(self.variables, key=set(map(str, solution.signature.sizes)).__contains__)
        return Refuter(
            self.traces,
            self.validity,
            self.universe,
            order,
            exact_sums=self.rules.reorder_sums or any(each.rounds for each in joins),
            sees_values=all(each.associates for each in joins) and not any(races(self.before)),
        )

    def _refute(self, leads: Sequence[Relation], is_brief: bool) -> FunctionEquality | None:
        with suppress(LimitError), self.universe.budget(_BUDGET):
            if (found := self._refuter.search(leads, is_brief)) is not None:
                point = tuple((name, found.point[name]) for name in self.variables)
                verdict = _unknown(self.before.solution, found.why)
                return replace(verdict, holds=False, point=point, difference=found.difference)
        return None

    def _proved(self, pairs: Sequence[Pair]) -> FunctionEquality:
        """It is proved if the `pairs` do not overlap."""
        solution, function = self.before.solution, self.before.solution.function
        summary = Summary(solution)
        limits = summary.tightest([n for n in split(solution.top.needs) if n.kind is Kind.LIMIT])
        words = [_NO_OVERFLOW, *function.premises]
        if pairs and self.rules.may_alias:
            verdict = _unknown(solution, f"equal if {overlap_text(pairs)}")
            verdict = replace(verdict, needs_apart=tuple(pairs))
        else:
            verdict = replace(_unknown(solution, ""), holds=True)
            words += [_SEPARATE] if pairs else []
        premises = (premise(function.op, why) for why in words)
        return replace(verdict, assumptions=(*map(requirement, limits), *premises))


def compare(before: Solution, after: Solution, rules: Rules) -> FunctionEquality:
    """`after` may have been solved under the facts of a valid run of `before`."""
    sides = []
    for label, solution in (("before", before), ("after", after)):
        try:
            sides.append(Side(solution, trace_function(solution, rules.meaning_of)))
        except (UntracedError, LimitError) as error:
            return _unknown(before, f"in `{label}`, {error}")
    try:
        return _Comparison(sides[0], sides[1], rules).verdict()
    except AffineError as error:
        return _unknown(before, str(error))
