"""The state of one run of the pass, and what becomes of each need on it."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from affine import Condition, Expr, Facts, Loop
from inference._interpreter.events import Clash, Event, LoopRun, Skipped, Unresolved
from inference._interpreter.front_end import FrontEnd
from inference._interpreter.lifting import on_every_run, strongest
from inference._interpreter.naming import DataSizes
from inference._interpreter.policy import Policy
from inference._interpreter.scope import Kind, Need, Origin, Scope
from inference._interpreter.signature import Signature
from inference._ir.operations import Op, Value
from inference._memory.places import Allocation
from inference._rules.needs import Outcome, decide
from inference._types.formulas import conjuncts, is_unwieldy, narrowed
from inference._types.types import Type, with_formulas
from inference._values.known import Known


def about_data(need: Need) -> Skipped:
    why = f"its need is about a value without a formula ({need.why})"
    return Skipped(need.op, why, need=need)


@dataclass
class Walk:
    front: FrontEnd
    function: str
    signature: Signature
    policy: Policy
    refused: set[Op]  # those whose limits clashed, on this run or an earlier one
    retried: set[Op]  # those whose first guess came before a clash
    data_sizes: DataSizes
    pins: Mapping[str, int]  # the variables that were given values
    counts_work: bool = False
    known: dict[Value, Known] = field(default_factory=dict)
    opaque: dict[str, Origin] = field(default_factory=dict)
    named: Counter[str] = field(default_factory=Counter)  # opaque variables, by their letter
    guessed: list[Op] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    followed: dict[Op, bool] = field(default_factory=dict)  # per call, whether it always was
    ops_run: int = 0
    has_written: bool = False  # a buffer may no longer hold what the caller put there
    has_places: bool = False  # until some value has one, no effects need to be looked at
    shared: dict[Value, Allocation] = field(default_factory=dict)  # tensors that loops fill
    open_loops: tuple[LoopRun, ...] = ()
    # Per loop, what was found of its carried values the last time that it ran.
    guesses: dict[Op, dict[Any, Any]] = field(default_factory=dict)
    is_sketching: bool = False  # only guesses for carried values are wanted, so no need is stated
    is_probing: bool = False  # only what a block passes on is wanted
    # Each choice is kept with the facts that it was made under, whose identity is in its key.
    choices: dict[tuple[int, Condition, Expr, Expr], tuple[Expr, Facts]] = field(
        default_factory=dict
    )
    # A model has thousands of values, but few distinct types.
    filled: Callable[[Type, tuple[Expr, ...]], Type] = field(
        default_factory=lambda: functools.cache(with_formulas)
    )
    declared_as: dict[int, Type] = field(default_factory=dict)  # by the identity of a filled type

    @property
    def notes_steps(self) -> bool:
        """Whether each operation and each need is an event."""
        return self.policy.records_steps or (self.policy.writes_code and not self.calls)

    def demand(self, need: Need, scope: Scope) -> Outcome:
        """Makes the need hold from here on, if the policy allows that and it can hold."""
        condition = need.condition
        if scope.is_dead or self.is_sketching or condition in scope.settled:
            return Outcome.PROVED
        facts = scope.about(condition)
        if not self.policy.trusts_needs and need.kind is not Kind.ENFORCED:
            return Outcome.PROVED if facts.implies(condition) else Outcome.REQUIRED
        if self.policy.trusts_accesses and is_unwieldy(condition):
            if not (facts.implies(condition) or facts.implies(~condition)):
                _list_only(need, scope)
                return Outcome.REQUIRED
        outcome, plain, extended = decide(condition, facts, _simplified)
        if outcome is Outcome.REQUIRED:
            outcome = self._require(need._replace(condition=plain), scope, facts, extended)
        if outcome is Outcome.IMPOSSIBLE:
            self._refuse(need, scope)
        else:
            scope.settled.add(condition)
        return outcome

    def _require(self, need: Need, scope: Scope, facts: Facts, extended: Facts) -> Outcome:
        opaque = scope.opaque_in(need.condition.variables)
        if facts is scope.facts and not opaque:
            scope.adopt(extended)
        elif not scope.define(need.condition, restricts=True):
            return Outcome.IMPOSSIBLE
        scope.needs.append(need)
        # The arguments fix such a value, so no run is free to choose one that meets the need.
        if not all(self.opaque[name].is_data for name in opaque):
            scope.is_uncertain = True
        return Outcome.REQUIRED

    def _refuse(self, need: Need, scope: Scope) -> None:
        if need.kind is Kind.LIMIT:
            return
        self._blame_limits(need.condition, scope)
        if self.guessed and scope.parent is None and need.exact:
            # Only the first clash of a run counts, and none may be put down to a guess in the end.
            last, self.guessed = self.guessed[-1], []
            (self.refused if last in self.retried else self.retried).add(last)
        if not need.exact:
            scope.is_uncertain = True
            self.events.append(Unresolved(need, is_refused=scope.parent is None))
        elif scope.parent is None:
            scope.is_uncertain = True
            self.events.append(Clash(need, tuple(scope.needs)))
        else:
            scope.needs.append(need)
            scope.is_dead = True
            if need.kind is Kind.VALID:
                scope.broken_by = need
                for outer in scope.ancestry()[1:]:
                    outer.broken_within = need

    def _blame_limits(self, condition: Condition, scope: Scope) -> None:
        """If only limits keep the condition from holding, the next run goes without them."""
        limits = [n for s in scope.ancestry() for n in s.needs if n.kind is Kind.LIMIT]
        if not limits:
            return
        assumed = {part for limit in limits for part in conjuncts(limit.condition)}
        stated = [part for c in scope.about(condition).conditions for part in conjuncts(c)]
        if narrowed(Facts(), *(part for part in stated if part not in assumed), condition):
            self.refused.update(limit.op for limit in limits)

    def enter(self, scope: Scope, guard: Condition, loops: tuple[Loop, ...] = ()) -> Scope:
        inner = scope.enter(guard, loops)
        if inner.is_dead and not scope.is_dead:
            self._blame_limits(guard, scope)
        return inner

    def leave(self, scope: Scope) -> None:
        """Hands the needs of a finished loop or branch to the scope around it."""
        parent = scope.parent
        assert parent is not None
        if scope.is_uncertain:
            parent.is_uncertain = True
        for need in strongest(scope.needs):
            lifted = on_every_run(scope, need)
            is_of_branch = not scope.loops and need.kind is not Kind.LIMIT
            if lifted is not None and is_of_branch and is_unwieldy(lifted):
                # It was open within the branch, so it is open outside too.
                _list_only(need._replace(condition=lifted), parent)
            elif lifted is not None:
                outcome = self.demand(need._replace(condition=lifted), parent)
                if outcome is Outcome.IMPOSSIBLE and need.kind is Kind.LIMIT:
                    self.refused.add(need.op)
            elif need.kind is not Kind.LIMIT and scope.is_about_opaque(need.condition):
                self.events.append(about_data(need))
            else:
                parent.is_uncertain = True
                self.events.append(Unresolved(need))

    def abandon(self, scope: Scope, around: Scope) -> None:
        """Reports the needs of code whose runs cannot be counted, rather than lifting them."""
        if scope.needs or scope.is_uncertain:
            around.is_uncertain = True
        self.events.extend(Unresolved(need) for need in scope.needs)


def _list_only(need: Need, scope: Scope) -> None:
    """The need is reported, but as a fact it would slow each later question."""
    scope.needs.append(need)
    scope.settled.add(need.condition)
    scope.is_uncertain = True


def _simplified(condition: Condition, facts: Facts) -> Condition:
    return facts.simplify(condition)
