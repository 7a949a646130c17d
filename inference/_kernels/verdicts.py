"""One verdict for each claim about each place, over all the launches that have it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from affine import Expr, Facts
from inference._frontends.triton.front import PROGRAM_IDS
from inference._frontends.triton.launches import Launch
from inference._kernels.claims import BOUNDS, OVERFLOW, RACE, Instance, LaunchClaims, Subject
from inference._kernels.replay import is_confirmed
from inference._kernels.thresholds import threshold
from inference._queries.verdicts import Finding
from inference._reports.records import Access
from inference._types.types import product

Replay = Callable[[dict[str, int]], Sequence[Launch]]
"""The launches of a run on plain sizes."""

_KINDS = (BOUNDS, OVERFLOW, RACE)
_MAX_DOUBTS = 4  # launches that are still asked about, in the hope of a counterexample


class Verdicts:
    """`given` is what is assumed of the `sizes`."""

    def __init__(self, sizes: Sequence[str], given: Facts, replay: Replay) -> None:
        self._sizes, self._given, self._replay = sizes, given, replay
        self._instances: dict[Subject, list[Instance]] = {}
        self._counts: dict[Expr, None] = {}

    def add(self, launch: Launch, facts: Facts) -> None:
        """The launch is made at all the sizes that meet the facts."""
        claims = LaunchClaims(launch, self._sizes, facts)
        self._counts.update(
            (product(each.shape), None) for each, _ in claims.front.tensors.values()
        )
        for each in claims.instances():
            self._instances.setdefault(each.subject, []).append(each)

    def accesses(self, show: Callable[[str], None] = lambda _: None) -> list[Access]:
        subjects = sorted(self._instances, key=lambda x: (x.location, x.op, _KINDS.index(x.kind)))
        found = []
        for done, subject in enumerate(subjects):
            show(f"checked {done} of {len(subjects)} claims")
            found.append(self._record(subject))
        return found

    def _worst(self, subject: Subject) -> tuple[Instance, Finding]:
        instances = self._instances[subject]
        doubts = []
        for each in instances:
            finding = each.decide()
            if finding.holds is False:
                values = dict(finding.point or ())
                point = {n: values[n] for n in (*self._sizes, *PROGRAM_IDS) if n in values}
                if is_confirmed(self._replay(point), subject, point):
                    return each, finding._replace(point=tuple(point.items()))
                why = "no launch was seen in which that changes the access"
                finding = Finding(None, f"{finding.why}; that is not proved, but {why}")
            if finding.holds is None:
                doubts.append((each, finding))
            if len(doubts) >= _MAX_DOUBTS:
                break
        return doubts[0] if doubts else (instances[-1], Finding(True))

    def _record(self, subject: Subject) -> Access:
        instance, finding = self._worst(subject)
        access, (file, line, column) = instance.access, subject.location
        remedy = None
        if not finding.holds and subject.kind != RACE and access.claims is not None:
            counts = sorted(self._counts, key=lambda e: (len(e.variables), str(e)))
            instances = self._instances[subject]
            if all(each.access.claims is not None for each in instances):
                remedy = threshold(instances, counts, self._given, self._sizes)
        name = "" if access.operand is None else access.operand.name
        return Access(
            line,
            column,
            subject.op,
            *finding,
            precondition=remedy,
            container=name,
            subscripts=access.subscripts,
            loops=access.point.loops,
            guard=access.point.guard,
            writes=access.writes,
            operand=name,
            kind=subject.kind,
            file=file,
        )
