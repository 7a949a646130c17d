"""The three claims of each access of one launch, with what the prover makes of them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from affine import Condition, Facts
from inference._frontends.triton.front import LAUNCH, KernelFrontEnd
from inference._frontends.triton.launches import Launch, Location
from inference._frontends.triton.slices import Slicer
from inference._interpreter.events import Limit, MemoryAccess, Mode, Skipped
from inference._interpreter.policy import KERNEL, Policy
from inference._interpreter.scope import Moment
from inference._interpreter.solution import Question, Solution
from inference._ir.operations import Op
from inference._kernels.races import Races
from inference._queries.verdicts import Finding, Judge
from inference._rules.bounds import Claim

BOUNDS, OVERFLOW, RACE = "bounds", "overflow", "race"


class Subject(NamedTuple):
    """One claim about one place in a kernel. It may arise in many launches."""

    location: Location
    op: str
    kind: str


class Obligation(NamedTuple):
    """A condition that must hold each time that a run gets to `point`."""

    point: Moment
    claim: Claim


class Instance(NamedTuple):
    """A subject in one launch. `decide` asks the prover. If there are `obligations`, they say all
    that is claimed."""

    subject: Subject
    access: MemoryAccess
    decide: Callable[[], Finding]
    obligations: Sequence[Obligation] = ()


class LaunchClaims:
    """Runs the pass over one launch. With `program`, only the one that has those ids is run."""

    def __init__(
        self,
        launch: Launch,
        sizes: Sequence[str],
        facts: Facts,
        program: Sequence[int] = (),
        policy: Policy = KERNEL,
    ) -> None:
        self.front = KernelFrontEnd(launch, sizes, facts, program)
        self.solution = Solution(self.front, LAUNCH, Question(policy, facts.conditions))
        self._judge, self._slicer = Judge(self.solution), Slicer(self.front.kernel)
        self._finding = functools.cache(self._find)

    def subject(self, op: Op, kind: str) -> Subject:
        return Subject(Location(self.front.kernel.files[op], op.line, op.column), op.name, kind)

    def instances(self) -> Iterator[Instance]:
        races = Races(self.solution, self.front.tensors)
        for access in self.solution.accesses:
            about = functools.partial(self.subject, access.op)
            if access.claims is None or access.mode is Mode.ANYTHING:
                unknown, is_load = (
                    functools.partial(self._unknown, access),
                    access.op.name.endswith("load"),
                )
                for kind in (BOUNDS, OVERFLOW) if is_load else (BOUNDS, OVERFLOW, RACE):
                    yield Instance(about(kind), access, unknown)
                continue
            bounds = [Obligation(access.point, claim) for claim in access.claims]
            for kind, needed in ((BOUNDS, bounds), (OVERFLOW, list(self._limits_of(access)))):
                decide = functools.partial(self._worst, access, needed)
                yield Instance(about(kind), access, decide, needed)
            if access.writes:
                yield Instance(about(RACE), access, functools.partial(races.verdict_on, access))

    def _unknown(self, access: MemoryAccess) -> Finding:
        reasons = [each.why for each in self.solution.events(Skipped) if each.op is access.op]
        return (
            Finding(True)
            if access.point.is_dead
            else Finding(None, (reasons or ["it is not followed"])[0])
        )

    def _limits_of(self, access: MemoryAccess) -> Iterator[Obligation]:
        """That the narrow integers in its address, its mask and the conditions around it fit.

        Those of a tensor arise anew in the lanes of each access, so only its own count.
        """
        deciding, around = self._slicer.of(access.op), access.point.scope.ancestry()
        others = {
            s for each in self.solution.accesses for s in each.point.scope.ancestry() if s.is_lanes
        }
        for op, point, claim in self.solution.events(Limit):
            if point.is_dead or any(
                s in others and s not in around for s in point.scope.ancestry()
            ):
                continue
            named = claim._replace(template=f"{claim.template}, on line {op.line}")
            if op in deciding.in_address and point.scope in around:
                yield Obligation(access.point, named)
            elif op in deciding.elsewhere or op in deciding.in_address:
                yield Obligation(point, named)

    def _worst(self, access: MemoryAccess, obligations: Sequence[Obligation]) -> Finding:
        worst = Finding(True)
        for each in () if access.point.is_dead else obligations:
            finding = self._finding(each.point, each.claim.condition)
            if finding.holds is False:
                return finding._replace(why=each.claim.why)
            if finding.holds is None and worst.holds:
                worst = Finding(None, f"{each.claim.why}, but {finding.why}")
        return worst

    def _find(self, point: Moment, condition: Condition) -> Finding:
        return self._judge.finding(point, condition)
