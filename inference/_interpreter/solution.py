"""Runs the pass over functions. Reports and rewrites are views of the `Solution` that it leaves."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar, cast

from affine import Condition, Expr, Facts
from inference._grouping import grouped
from inference._interpreter.events import Decided, Defined, Event, MemoryAccess, Reached
from inference._interpreter.front_end import FrontEnd
from inference._interpreter.naming import DataSizes
from inference._interpreter.policy import BOUNDS, SHAPES, Policy
from inference._interpreter.regions import run_region
from inference._interpreter.scope import Moment, Scope
from inference._interpreter.signature import Signature
from inference._interpreter.visit import Visit
from inference._interpreter.walk import Walk
from inference._ir.operations import Op, Value
from inference._types.formulas import pin_of
from inference._values.known import Known, Shaped

_Kind = TypeVar("_Kind", bound=Event)


class Question(NamedTuple):
    policy: Policy
    assume: Sequence[Condition] = ()  # each holds in the functions that have all its variables
    names: Mapping[str, str] = {}
    counts_work: bool = False


class Solution:
    """What one function does. All of it rests on the needs that the policy takes to hold: for
    a rewrite, only on what was enforced before the point that is asked about."""

    def __init__(self, front: FrontEnd, name: str, question: Question) -> None:
        self.function, self.policy = front.functions()[name], question.policy
        self.name = self.function.label or name
        self.front, self._asked = front, (name, question)
        self.checked_in: list[Solution] = []  # those that judge its accesses, if it does not
        self.signature = Signature(self.function, question.names)
        variables = self.signature.variables.keys()
        self.assumed = [c for c in question.assume if c.variables <= variables]
        self.pins = dict(filter(None, map(pin_of, self.assumed)))
        self.given = Facts(*self.signature.facts, *self.assumed)
        # Formulas found under a limit that clashes are void, so the run starts over without it.
        refused, retried = set[Op](), set[Op]()
        self.assumed_of_data = [c for c in question.assume if not c.variables <= variables]
        while True:
            count, body = len(refused) + len(retried), self.function.body
            self.data_sizes = DataSizes(body, variables, question.names, self.assumed_of_data)
            parts = self.signature, self.policy, refused, retried, self.data_sizes
            self._run(Walk(front, name, *parts, self.pins, question.counts_work))
            if len(refused) + len(retried) == count:
                break

    def _run(self, walk: Walk) -> None:
        self.log, self.opaque, self.calls = walk.events, walk.opaque, walk.followed
        self.top = Scope(self.given, walk.opaque)
        here, body = Visit(walk, self.function.op, self.top), self.function.body
        for value in self.signature.values:
            if value.type.hides_sizes:
                here.not_followed(f"the sizes of {value.name}, a {value.type.text}, are not read")
        arguments = self.signature.known
        if self.policy.writes_code:  # new code could not name what an argument holds
            arguments = [
                replace(k, contents=None) if isinstance(k, Shaped) and k.elements else k
                for k in arguments
            ]
        returned = run_region(here, body, arguments)
        passed = next((block.passes for block in body if block.exits), ())
        self.returned: list[tuple[Value, Known]] = [
            (value, here.completed(value.type, None) if known is None else known)
            for value, known in zip(passed, returned if passed else (), strict=True)
        ]

    def assuming(self, conditions: Sequence[Condition]) -> Solution:
        """The shapes of the same function, with these in place of what was assumed."""
        name, question = self._asked
        assume = [*conditions, *(self.assumed_of_data if self.function.op.node else ())]
        return Solution(self.front, name, question._replace(policy=SHAPES, assume=assume))

    def beside(self, front: FrontEnd) -> Solution:
        """The same question, put to the function of this name in another table."""
        return Solution(front, *self._asked)

    def events(self, kind: type[_Kind]) -> list[_Kind]:
        """The events of one kind, in order."""
        return cast(list[_Kind], self._by_kind.get(kind, []))

    @functools.cached_property
    def _by_kind(self) -> dict[type, list[Event]]:
        return grouped((type(event), event) for event in self.log)

    @functools.cached_property
    def _known(self) -> dict[Value, Known]:
        return {each.value: each.known for each in self.events(Defined) if each.is_own}

    @functools.cached_property
    def _points(self) -> dict[Op, Moment]:
        return dict(self.events(Reached))

    @functools.cached_property
    def _decided(self) -> dict[Op, list[Decided]]:
        return grouped((each.need.op, each) for each in self.events(Decided))

    def known(self, value: Value) -> Known:
        """What holds of a value of the function itself, where it is defined."""
        return self._known.get(value)

    def point_before(self, op: Op) -> Moment | None:
        """None for an operation that no rule ran, such as mere arithmetic on elements."""
        return self._points.get(op)

    def facts_before(self, op: Op, *about: Expr | Condition) -> Facts:
        """What holds each time that `op` starts. Facts on opaque values come only if asked for."""
        point = self.point_before(op)
        if point is None:
            return self.given
        return point.about(name for formula in about for name in formula.variables)

    def needs(self, op: Op) -> Sequence[Decided]:
        """The needs of an operation of the function itself that took a question to decide."""
        return self._decided.get(op, ())

    @property
    def accesses(self) -> Sequence[MemoryAccess]:
        """The accesses, with those in callees."""
        return self.events(MemoryAccess)


def solve(front: FrontEnd, question: Question) -> list[Solution]:
    """A solution per function. For bounds, a private function that is only ever called is left to
    its callers, which know the sizes that it really gets."""
    functions = front.functions()
    is_check = question.policy is BOUNDS
    private = [name for name, function in functions.items() if is_check and function.is_private]
    done = {name: Solution(front, name, question) for name in functions if name not in private}

    def is_covered(name: str) -> bool:
        visits = [
            [each.calls[op] for each in done.values() if op in each.calls]
            for op in front.users_of(name)
        ]
        return bool(visits) and all(followed and all(followed) for followed in visits)

    while left := [name for name in private if name not in done and not is_covered(name)]:
        # Callers first: checking one may cover the functions that it calls.
        uncalled = [name for name in left if not any(True for _ in front.users_of(name))]
        name = (uncalled or left)[-1]
        done[name] = Solution(front, name, question)
    callers = list(done.values())
    for name in private:
        if name not in done and functions[name].is_listed:
            done[name] = Solution(front, name, question._replace(assume=()))
            users = set(front.users_of(name))
            done[name].checked_in = [each for each in callers if users & each.calls.keys()]
    return [done[name] for name in functions if name in done]
