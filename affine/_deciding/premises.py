"""Facts as they are added: checked at once for a clash, and digested when they are needed."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import mypyc_attr

from affine._deciding.backlog import Backlog
from affine._deciding.budgets import QUICKLY_DIGESTED, SLOWLY_DIGESTED
from affine._deciding.consistency import extension, has_points, knowledge_of
from affine._deciding.guards import branch_divisors, guarded_divisors, restated
from affine._deciding.knowledge import NOTHING, Knowledge, flattened, is_positive, positive_divisors
from affine._deciding.ranges import EVERYTHING, Interval, bounding
from affine._deciding.witness import Trials, variables_among
from affine._values.condition import Condition, conjuncts, variables_of
from affine._values.expr import Atom, Expr


@final
@mypyc_attr(acyclic=True)
class Premises:
    """`basis` and a `backlog` of conjuncts. The backlog's values, with the witnesses of `basis` for
    the other variables, are a point that meets them all.

    So a fact that holds at the point joins a large component for the cost of one evaluation.
    """

    def __init__(self, basis: Knowledge, backlog: Backlog | None) -> None:
        self.basis = basis
        self.backlog = backlog
        self.is_restated = False  # for guarded divisors, which further facts may show positive
        self._knowledge: Knowledge | None = basis if backlog is None else None

    def knowledge(self) -> Knowledge:
        found, backlog = self._knowledge, self.backlog
        if found is None:
            assert backlog is not None
            found = self._knowledge = extension(self.basis, backlog.all_facts())
            assert found is not None, "facts that hold at a point cannot clash"
        return found

    def beside(self, variables: list[Atom]) -> list[Condition] | None:
        """All the facts that mention the variables, if they are few and a digest would be slow."""
        backlog = self.backlog
        if self._knowledge is not None or backlog is None:
            return None
        touched = self.basis.touched(variables)
        if backlog.count + len(self.basis.components) <= SLOWLY_DIGESTED:
            return None
        tables = [layer.users for layer in backlog.layers()] + [each.users() for each in touched]
        lists = [table[v] for table in tables for v in variables if v in table]
        if sum([len(each) for each in lists]) > QUICKLY_DIGESTED:
            return None
        ends = [c for v in variables for c in bounding(v, self.basis.bounds.get(v, EVERYTHING))]
        return ends + [c for each in lists for c in each]

    def allows(self, c: Condition, beside: list[Condition]) -> bool:
        """Whether moving only the variables of `c` makes it hold, and keeps all the facts true.

        `beside` are the facts that mention those variables.
        """
        parts = [*beside, *conjuncts(c)]
        return _point_meeting(parts, self.basis, self.backlog, variables_of(c)) is not None

    def assuming(self, earlier: tuple[Condition, ...], given: list[Condition]) -> Premises:
        """With more conditions. `earlier` are its own. Raises `ContradictionError` on a clash."""
        if not self.is_restated:
            parts, granted = flattened(given), positive_divisors(given)
            doubtful = branch_divisors(parts) if granted else None
            if doubtful:
                found = self._if_positive(parts, granted, doubtful)
            else:
                found = self._extended(parts + flattened(granted) if granted else parts)
            if found is not None:
                return found
        return _afresh([*earlier, *given])

    def _extended(self, parts: list[Condition]) -> Premises | None:
        digested = self._knowledge
        basis, backlog = (self.basis, self.backlog) if digested is None else (digested, None)
        if digested is None or _touches_many(basis, parts):
            values = _point_meeting(parts, basis, backlog, [])
            if values is not None:
                return Premises(basis, Backlog(backlog, parts, values))
        knowledge = extension(basis, parts if backlog is None else backlog.all_facts() + parts)
        return None if knowledge is None else Premises(knowledge, None)

    def _if_positive(
        self, parts: list[Condition], granted: list[Condition], doubtful: list[Expr]
    ) -> Premises | None:
        """Intervals usually show that the divisors in branches need no guard. They do not look into
        those branches, so the same digest serves to show it and to answer questions."""
        spared, basis = [is_positive(divisor) for divisor in doubtful], self.knowledge()
        knowledge = basis.extended(parts + flattened([c for c in granted if c not in spared]))
        if knowledge is None:
            return None
        ranges = knowledge.ranges()
        if all(ranges.truth(c) is True or knowledge.has(c) for c in spared):
            if has_points(knowledge, basis):
                return Premises(knowledge, None)
        return None


def _touches_many(knowledge: Knowledge, parts: list[Condition]) -> bool:
    if not knowledge.is_box:
        for c in parts:
            for component in knowledge.touched(variables_of(c)):
                if len(component.facts) > QUICKLY_DIGESTED:
                    return True
    return False


def _point_meeting(
    parts: list[Condition], basis: Knowledge, backlog: Backlog | None, moving: list[Atom]
) -> dict[Atom, int] | None:
    """Values that meet `parts`. A variable that has a value keeps it, unless it is `moving`."""
    variables = variables_among(parts)
    bounds: dict[Atom, Interval] = {}
    for v in variables:
        value = None if backlog is None else backlog.value(v)
        component = basis.components.get(v)
        if value is None and component is not None:
            if component.witness is None:
                return None
            value = component.witness[v]
        is_free = value is None or v in moving
        bounds[v] = basis.bounds.get(v, EVERYTHING) if is_free else Interval(value, value)
    return Trials(parts, variables, bounds, {}).find(0, 2)


def _afresh(conditions: list[Condition]) -> Premises:
    guarded = guarded_divisors(flattened(conditions))
    knowledge = knowledge_of(restated(conditions, guarded) if guarded else conditions)
    premises = Premises(knowledge, None)
    premises.is_restated = len(guarded) > 0
    return premises


NO_PREMISES: Final = Premises(NOTHING, None)
