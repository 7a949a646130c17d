"""The facts and the variables at one operation: the part of a `Site` that states and asks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from affine import FALSE, TRUE, AffineError, Condition, Expr, Facts, fresh_name, symbol
from inference._interpreter.events import (
    Decided,
    Limit,
    LoopRun,
    Mode,
    Skipped,
    Trusted,
    Uncounted,
    Worked,
)
from inference._interpreter.machine import machine_limits
from inference._interpreter.scope import Kind, Need, Origin, Scope
from inference._interpreter.walk import Walk
from inference._ir.effects import PURE, Effects
from inference._ir.operations import Op, Value
from inference._rules.bounds import Claim
from inference._rules.needs import Outcome
from inference._types.formulas import ZERO, narrowed
from inference._types.types import Shape, names_in
from inference._values.contents import UNBOUNDED
from inference._values.evaluator import Wrapping
from inference._values.known import Known, Shaped, names_of


@dataclass(slots=True)
class OpRun:
    """What one run of an operation has done so far, in whichever scopes its rule has opened."""

    scope: Scope  # where the operation itself stands
    effects: Effects = PURE
    time: int = 0
    is_followed: bool = True
    has_clashed: bool = False
    covered: set[tuple[Value, Mode]] = field(default_factory=set)  # the accesses that it reported
    window: tuple[Shape, Shape, Shape] | None = None  # the offsets, sizes and steps of the last
    loop: LoopRun | None = None


def _at(shown: object, pins: Mapping[str, int]) -> object:
    """A part of a reason, with the values that were given."""
    if isinstance(shown, list):
        return [_at(each, pins) for each in shown]
    with suppress(AffineError):
        return shown.substitute(pins) if isinstance(shown, Expr) else shown
    return shown


class State:
    """`site.py` and `_values/evaluator.py` document the methods."""

    def __init__(self, walk: Walk, op: Op, scope: Scope, step: OpRun | None = None) -> None:
        self.walk, self.operation, self.scope, self.step = walk, op, scope, step or OpRun(scope)
        self.operands, self.results = op.operands, op.results
        self.gives_data = False  # whether what it defines without a formula may be anything
        self.label = op.node  # what its variables are named after

    @property
    def op(self) -> str:
        return self.operation.name

    @property
    def wrapping(self) -> Wrapping:
        return self.walk.policy.wrapping

    @property
    def facts(self) -> Facts:
        if not self.walk.opaque:
            return self.scope.facts
        return self.scope.about_names(n for k in self.known(self.operands) for n in names_of(k))

    def known(self, values: Iterable[Value]) -> list[Known]:
        return [self.walk.known.get(value) for value in values]

    def holds(self, condition: Condition) -> bool:
        return self.scope.about(condition).implies(condition)

    def holds_on_a_machine(self, condition: Condition) -> bool:
        limits, names = machine_limits(self.scope, self.walk.signature, condition.variables)
        facts = narrowed(self.scope.about_names(names), *limits)
        return facts is not None and facts.implies(condition)

    def simplify(self, e: Expr) -> Expr:
        return self.scope.about(e).simplify(e) if e.constant is None else e

    def require(
        self, condition: Condition, why: str, *values: object, hint: str = "", exact: bool = True
    ) -> None:
        if exact or not self.walk.policy.is_strict:
            self.step.has_clashed |= not self._state(condition, why, values, Kind.VALID, exact)

    def enforce(self, condition: Condition, why: str) -> None:
        self.step.has_clashed |= not self._state(condition, "{}", (why,), Kind.ENFORCED, True)

    def assume_limit(self, condition: Condition, why: str, *values: object) -> bool:
        if self.walk.policy.records_limits:
            if condition != TRUE:
                claim = Claim(condition, why, values)
                self.walk.events.append(Limit(self.operation, self.scope.now(), claim))
            return True
        policy = self.walk.policy
        if policy.writes_code or policy.is_strict or self.operation in self.walk.refused:
            return self.holds(condition)
        return self._state(condition, why, values, Kind.LIMIT, False)

    def _state(
        self, condition: Condition, why: str, values: tuple[object, ...], kind: Kind, exact: bool
    ) -> bool:
        """Whether the need can hold."""
        if condition == TRUE or condition in self.scope.settled:
            return True
        pairs = zip(self.operands, self.known(self.operands), strict=True)
        types = tuple((each, known.type) for each, known in pairs if isinstance(known, Shaped))
        if self.walk.pins:
            values = tuple(_at(each, self.walk.pins) for each in values)
        need = Need(condition, self.operation, why, values, kind, exact, types)
        outcome = self.walk.demand(need, self.scope)
        if self.walk.notes_steps:
            self.walk.events.append(Decided(need, outcome, self.scope))
        return outcome is not Outcome.IMPOSSIBLE

    def promise(self, condition: Condition, what: str) -> None:
        if not self.walk.policy.writes_code:
            self.grant(condition)
            self.trust(what)

    def grant(self, condition: Condition) -> None:
        self.scope.define(condition)

    def may_stop(self) -> None:
        self.scope.is_uncertain = True

    def not_followed(self, why: str, is_whole: bool = False) -> None:
        if not self.scope.is_dead:
            self.walk.events.append(Skipped(self.operation, why, is_whole))

    def trust(self, what: str) -> None:
        if not self.scope.is_dead:
            self.walk.events.append(Trusted(self.operation, what))

    def multiply_adds(self, *factors: Expr) -> None:
        if self.walk.counts_work and not self.scope.is_dead:
            self.walk.events.append(Worked(self.operation, self.scope, factors))

    def for_cost(self, count: Callable[[], object]) -> None:
        if self.walk.counts_work:
            count()

    def uncounted(self, why: str) -> None:
        if self.walk.counts_work and not self.scope.is_dead:
            self.walk.events.append(Uncounted(self.operation, why))

    def guess(self, condition: Condition, why: str) -> bool | None:
        is_first = self.operation not in self.walk.retried
        if self.scope.parent is not None or self.is_opaque(condition):
            return None
        if not self.assume_limit(condition if is_first else ~condition, why):
            return None
        self.walk.guessed.append(self.operation)
        return is_first

    def _variable(self, origin: Origin, restricts: bool = False) -> Expr:
        """It is within the ends of its origin. What the user assumes of it holds from here on."""
        walk, assumed = self.walk, list[Condition]()
        if self.operation.node and self.scope.parent is None:
            name = walk.data_sizes.name_for(self.label)
            is_new = not (name in walk.data_sizes.values or name in walk.signature.variables)
            e, assumed = walk.data_sizes.settle(name)
            is_new &= e.constant is None
        else:
            # Elements at a lane are numbered apart, so that they shift no name in a report.
            letter = "e" if origin.is_element and self.scope.is_lanes else "u"
            name = fresh_name(f"{letter}{walk.named[letter]}", walk.signature.variables)
            walk.named[letter] += 1
            e, is_new = symbol(name), True
        if is_new:
            walk.opaque[name] = origin
        inside = self._within(origin, e)
        if not is_new:
            self.require(
                inside, "the size {} that was given for it must be one that it can have", e
            )
        elif inside != TRUE:
            self.scope.define(inside, restricts)
        for condition in assumed:
            if not self.scope.define(condition, restricts=True):
                self.require(FALSE, "its size must allow what was assumed, {}", condition)
        return e

    def _within(self, origin: Origin, e: Expr) -> Condition:
        least, most = ZERO if origin.is_size else origin.least, origin.most
        inside = (TRUE if least is None else e >= least) & (TRUE if most is None else e <= most)
        # The ends of an empty tensor may cross, and that must not rule the empty tensor out.
        if origin.is_element and least is not None and most is not None:
            return inside if self.holds(least <= most) else inside | (least > most)
        return inside

    def fresh(self, is_size: bool = False, is_data: bool = False) -> Expr:
        return self._variable(
            Origin(self.operation, self.scope, is_data or self.gives_data, is_size)
        )

    def bounded(self, least: Expr, most: Expr | None = None) -> Expr:
        origin = Origin(self.operation, self.scope, True, least=least, most=most)
        return self._variable(origin, restricts=True)

    def some_element(self, ends: tuple[Expr, Expr] | None, is_data: bool) -> Expr:
        least, most = (
            None if e is None or abs(e.constant or 0) == UNBOUNDED else e
            for e in ends or (None, None)
        )
        return self._variable(Origin(self.operation, self.scope, is_data, False, least, most, True))

    def ends_of(self, name: str) -> tuple[Expr, Expr] | None:
        origin = self.walk.opaque[name]
        if origin.least is None:
            return None
        return origin.least, ZERO + UNBOUNDED if origin.most is None else origin.most

    def is_opaque(self, formula: Expr | Condition) -> bool:
        return bool(self.scope.opaque_in(formula.variables))

    def grows_without_bound(self, e: Expr) -> bool:
        return any(self.walk.opaque[name].overflows for name in self.scope.opaque_in(e.variables))

    def is_visible(self, formula: Expr | Condition) -> bool:
        around, opaque = self.scope.ancestry(), self.walk.opaque
        return all(
            opaque[name].scope in around if name in opaque else self.is_variable(name)
            for name in formula.variables
        )

    def is_variable(self, name: str) -> bool:
        is_argument = name in self.walk.signature.variables
        return is_argument or name in self.walk.opaque or name in self.scope.loop_names()

    def are_arguments(self, names: Iterable[str]) -> bool:
        lanes = [str(loop.var) for s in self.scope.ancestry() if s.is_lanes for loop in s.loops]
        return all(name in self.walk.signature.variables or name in lanes for name in names)

    def are_nameable(self, names: Iterable[str]) -> bool:
        return self.are_arguments(name for name in names if name not in self.walk.data_sizes.values)

    def sizes_behind(self, names: Iterable[str]) -> Shape | None:
        roots = set(names)
        for name in self.scope.opaque_in(roots):
            if self.walk.opaque[name].is_element and name not in self.walk.data_sizes.values:
                roots = roots - {name} | names_in(self.ends_of(name) or ())
        for loop in (loop for scope in self.scope.ancestry() for loop in scope.loops):
            if str(loop.var) in roots:
                roots = roots - {str(loop.var)} | names_in([loop.lower, loop.upper])
        sizes = tuple(size for size in self.walk.signature.sizes if str(size) in roots)
        return sizes if len(sizes) == len(roots) else None

    def parameter(self, name: str) -> Expr | None:
        if self.walk.policy.writes_code:
            return None
        own, noted = self.walk.signature.names.get(name), self.noted(name)
        return noted if isinstance(noted, Expr) else None if own is None else symbol(own)

    def behind_barrier(self, values: Sequence[Known]) -> list[Known]:
        return [None] * len(values) if self.walk.policy.writes_code else list(values)

    def note(self, key: object, value: Any) -> None:
        self.scope.notes[key] = value

    def noted(self, key: object) -> Any:
        scope: Scope | None = self.scope
        while scope is not None:
            if (found := scope.notes.get(key)) is not None:
                return found
            scope = scope.parent
        return None
