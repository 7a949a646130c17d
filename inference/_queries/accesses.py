"""One entry per access: its verdict, its loops, and what would make it safe."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from affine import (
    FALSE,
    TRUE,
    AffineError,
    Condition,
    Facts,
    all_of,
)
from inference._grouping import grouped
from inference._interpreter.events import MemoryAccess, Skipped, Unresolved
from inference._interpreter.lifting import strongest
from inference._interpreter.scope import Kind, Need, Scope
from inference._interpreter.solution import Solution
from inference._ir.operations import Op, Value
from inference._queries.preconditions import Lifter
from inference._queries.summary import Summary, split
from inference._queries.verdicts import Finding, Judge, risky_loops
from inference._reports.records import Access
from inference._types.formulas import narrowed

_Key = tuple[Op, Value | None, bool]  # an operation, its operand, and whether it writes that
SEVERITY = {True: 0, None: 1, False: 2}


class _Remedy(NamedTuple):
    """A `condition` on the arguments, under which `claim` holds on every run of `scope`."""

    condition: Condition
    claim: Need
    scope: Scope


def _sufficient(remedies: list[_Remedy]) -> list[Need]:
    """Their conditions, but for those of claims that a stronger one in the same scope implies."""
    claims = grouped((each.scope, each.claim) for each in remedies)
    lifted = {(scope, claim.condition): condition for condition, claim, scope in remedies}
    return [
        claim._replace(condition=lifted[scope, claim.condition])
        for scope, alike in claims.items()
        for claim in strongest(alike)
    ]


def _is_shown(access: MemoryAccess) -> bool:
    """One that names no element and has nothing to prove, such as a deallocation, is left out."""
    return access.claims != () or access.subscripts is not None


def _record(access: MemoryAccess, finding: Finding) -> Access:
    """An access through a window is given in the subscripts of the buffer under it."""
    op, at, place, subscripts = access.op, access.point, access.place, access.subscripts
    operand = container = "" if access.operand is None else access.operand.name
    if place is not None and access.operand is not None and access.operand.type.is_buffer:
        container = place.frame.name
        subscripts = None if subscripts is None else place.locate(subscripts)
    return Access(
        op.line,
        op.column,
        op.name,
        *finding,
        container=container,
        subscripts=subscripts,
        loops=(*at.loops, *access.lanes),
        guard=at.guard,
        writes=access.writes,
        node=op.node,
        operand=operand,
    )


def _unsettled(solution: Solution, summary: Summary) -> dict[Op, Need]:
    """The operations on memory that have a need which is neither proved nor a requirement."""
    needs = [each.need for each in solution.events(Unresolved)]
    needs += [each.need for each in solution.events(Skipped) if each.need is not None]
    found = {}
    for need in (*needs, *summary.on_opaque):
        effects = solution.front.effects(need.op)
        operands = (*effects.read_by(need.op), *effects.written_by(need.op))
        operands = tuple(need.op.operands[:1]) if effects.gives.is_view else operands
        if need.kind is Kind.VALID and any(value.type.is_buffer for value in operands):
            found[need.op] = need
    return found


class AccessVerdicts:
    """`records` are in the order of the program; an access that is reached more than once has its
    worst verdict. Under `preconditions`, each of them that has a `precondition` is in bounds."""

    def __init__(
        self, solution: Solution, summary: Summary, progress: Callable[[str], None]
    ) -> None:
        self._lifter = Lifter()
        judge, touches = Judge(solution), list(filter(_is_shown, solution.accesses))
        worst: dict[_Key, Access] = {}
        remedies: dict[_Key, list[_Remedy] | None] = {}
        for done, touched in enumerate(touches):
            progress(f"checked {done} of {len(touches)} accesses")
            access = _record(touched, judge.verdict_on(touched))
            key = touched.op, touched.operand, touched.writes
            if not access.holds:
                needs = self._needs_of(touched)
                if self._always_fails(touched, needs):
                    access, needs = replace(access, always_fails=access.holds is False), None
                earlier = remedies.get(key, [])
                remedies[key] = None if needs is None or earlier is None else earlier + needs
            old = worst.setdefault(key, access)
            if SEVERITY[access.holds] > SEVERITY[old.holds]:
                worst[key] = access
            elif not access.always_fails:
                worst[key] = replace(old, always_fails=False)
        doubted = {op for (op, *_), access in worst.items() if not access.holds}
        for op, need in _unsettled(solution, summary).items():
            why = f"{need.why}, but that rests on values without a formula"
            if op not in doubted:
                key = next((key for key in worst if key[0] is op), (op, None, False))
                old = worst.get(key, Access(op.line, op.column, op.name, None, node=op.node))
                worst[key] = replace(old, holds=None, why=why)
        wanted = self._compatible(
            {key: needs for key, needs in remedies.items() if needs}, summary.facts
        )
        for key, needs in list(wanted.items()):
            condition = solution.given.simplify(all_of(need.condition for need in needs))
            if condition == FALSE:
                del wanted[key]
            else:
                worst[key] = replace(worst[key], precondition=condition)
        # Not restated under the requirements: an access may come before the assert that has one.
        sufficient = split(_sufficient([each for needs in wanted.values() for each in needs]))
        self.preconditions = summary.minimal(sufficient, solution.given, drops_clashes=False)
        self.records = tuple(sorted(worst.values(), key=lambda each: (each.line, each.column)))

    def _needs_of(self, touched: MemoryAccess) -> list[_Remedy] | None:
        """What the arguments must meet for it to be in bounds, if that can be said."""
        if touched.claims is None:
            return None
        at, needs = touched.point, []
        try:
            for claim in split(
                Need(claim.condition, touched.op, claim.template, claim.values)
                for claim in touched.claims
                if not at.facts.implies(claim.condition)
            ):
                lifted = self._lifter.lift(at.scope, claim)
                if lifted is None or at.scope.opaque_in(lifted.variables):
                    return None
                needs.append(_Remedy(lifted, claim, at.scope))
        except AffineError:
            return None
        return needs

    def _always_fails(self, touched: MemoryAccess, needs: list[_Remedy] | None) -> bool:
        """Whether it could be safe only by not being reached."""
        at = touched.point
        if touched.is_optional:
            return False
        if narrowed(at.facts, *(claim.condition for claim in touched.claims or ())) is None:
            return True
        if needs is None or risky_loops(at) or at.scope.opaque_in(at.guard.variables):
            return False
        return narrowed(at.facts, *(need.condition for need in needs)) is None

    def _compatible(
        self, remedies: dict[_Key, list[_Remedy]], facts: Facts
    ) -> dict[_Key, list[_Remedy]]:
        """The remedies that can hold together with the requirements, the earliest first."""
        every = strongest(
            [r.claim._replace(condition=r.condition) for found in remedies.values() for r in found]
        )
        if len(every) < len(remedies) and narrowed(facts, *(need.condition for need in every)):
            return remedies  # as for unrolled code, where one at a time would be slow
        kept, seen = {}, {TRUE}
        for key, needs in remedies.items():
            new = [need.condition for need in needs if need.condition not in seen]
            if (more := narrowed(facts, *(c for c in new if not facts.implies(c)))) is not None:
                facts, kept[key] = more, needs
                seen.update(new)
        return kept
