"""The `Site` that rules are given, and the running of one operation by its rule."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Self, TypeVar

from affine import FALSE, AffineError, Condition, Expr, LimitError, ParseError
from inference._errors import UserRuleError
from inference._interpreter import calls, choice, iteration, loops, memory, regions
from inference._interpreter.cursor import Cursor
from inference._interpreter.events import LoopRun, Reached
from inference._interpreter.scope import tick
from inference._interpreter.site import Site
from inference._ir.effects import Effects, Repetition
from inference._ir.operations import Block, Op, blocks_of
from inference._memory.places import Allocation
from inference._types.errors import ShapeError
from inference._types.formulas import ZERO
from inference._types.types import Shape
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, with_place

_Result = TypeVar("_Result")


def _problem(error: AffineError) -> str:
    if isinstance(error, ParseError):
        return error.message
    return error.problem if isinstance(error, ShapeError) else str(error)


class Visit(Cursor):
    """`site.py` documents the methods. Those of the larger jobs are their modules' functions."""

    access = memory.access
    access_somewhere = memory.access_somewhere
    sweep = memory.sweep
    load = memory.load
    store = memory.store
    within_allocation = memory.within_allocation
    choose = choice.choose
    branch = regions.run_cases
    loop = loops.run_counted
    while_loop = loops.run_while
    call = calls.call
    call_outside = calls.call_outside

    def visit(self) -> None:
        walk, op, step = self.walk, self.operation, self.step
        walk.ops_run += 1
        if walk.notes_steps:
            walk.events.append(Reached(op, self.scope.now()))
        step.effects, step.time = walk.front.effects(op), tick()
        if step.effects.repeats is None:
            self._follow()
            return
        around = walk.open_loops
        self._open_loop(step.effects.repeats(op))
        try:
            self._follow()
        finally:
            walk.open_loops = around

    def _open_loop(self, repetition: Repetition) -> None:
        walk = self.walk
        for value in repetition.shared:
            walk.shared[value] = Allocation(value.name, tick())
        if not walk.calls:
            self.step.loop = LoopRun(self.operation, self.scope.now(), repetition, walk.open_loops)
            walk.events.append(self.step.loop)
            walk.open_loops = (*walk.open_loops, self.step.loop)

    def _follow(self) -> None:
        rule, step = self.walk.front.rule_for(self.operation), self.step
        try:
            if rule is None:
                self.gives_data = True
                raise NoFormulaError("it has no rule")
            found = rule(self)
            self._bind_results(found if isinstance(found, list) else [found] * len(self.results))
            memory.finish(self, is_followed=True)
            return
        except NoFormulaError as error:
            self._skip(str(error) or "its rule does not cover this use")
        except LimitError as error:
            self.may_stop()
            self._skip(str(error))
        except UserRuleError:
            raise
        except AffineError as error:
            if not step.has_clashed:
                self.require(FALSE, "{}", _problem(error))
        # The results are opaque, but no access in or under the operation goes unmentioned.
        step.is_followed = False
        memory.finish(self, is_followed=False)
        if step.effects.may_stop:
            self.may_stop()
        self.run_blindly()
        self._bind_results([None] * len(self.results))

    def _skip(self, why: str) -> None:
        self.not_followed(why, is_whole=True)
        if self.step.loop is not None:
            self.step.loop.obstacle = why

    def _bind_results(self, results: Sequence[Known]) -> None:
        for at, (value, given) in enumerate(zip(self.results, results, strict=True)):
            known = self.completed(value.type, given)
            if value.type.is_buffer:
                known = with_place(known, memory.place_of_result(self, at, known, given))
            self.define(value, known)

    def choose_number(self, condition: Condition, then: Expr, otherwise: Expr) -> Expr:
        # The layers of a model repeat their choices, each in a scope with the very same facts.
        key = id(facts := self.scope.facts), condition, then, otherwise
        if (found := self.walk.choices.get(key)) is not None:
            return found[0]
        chosen = self.choose(condition, then, otherwise)
        assert isinstance(chosen, Expr)
        if not (self.is_opaque(condition) or any(map(self.is_opaque, (then, otherwise, chosen)))):
            self.walk.choices[key] = chosen, facts
        return chosen

    def each_index(self, shape: Shape, body: Callable[[Self, Shape], _Result]) -> _Result:
        scope, index = iteration.lane_scope(self, shape)
        result = body(self.within(scope), index)
        self.walk.leave(scope)
        return result

    def effects_of(self, op: Op) -> Effects:
        return self.walk.front.effects(op)

    def state_effects(self, effects: Effects) -> None:
        self.step.effects = effects

    def run_region(self, region: Sequence[Block], arguments: Sequence[Known] = ()) -> list[Known]:
        return regions.as_results(self, regions.run_region(self, region, arguments))

    def run_blindly(self) -> None:
        regions.run_blindly(self, blocks_of(self.operation))

    def rehearse(self, trial: Callable[[Site], _Result]) -> _Result:
        first_event = len(self.walk.events)
        try:
            return trial(self.within(regions.blind_scope(self)))
        finally:
            del self.walk.events[first_event:]

    def on_device(self, body: Callable[[Site], object]) -> None:
        def run(inner: Site) -> list[Known]:
            body(inner)
            return []

        # In a branch that may not be taken, its asserts are no facts for the code after it.
        if self.walk.policy.writes_code:
            self.branch([(self.fresh(is_data=True) > ZERO, run)])
        else:
            run(self)

    def over(
        self,
        sizes: Shape,
        body: Callable[[Site, Shape], object],
        needs_nothing: bool = False,
        has_integers: bool = True,
    ) -> None:
        policy = self.walk.policy
        if needs_nothing and not (policy.records_steps or (policy.writes_code and has_integers)):
            return
        inner = self.within(iteration.box_scope(self, sizes))
        inner.gives_data = True
        body(inner, tuple(loop.var for loop in inner.scope.loops))
        self.walk.leave(inner.scope)

    def box_index(self, dim: int) -> Expr | None:
        box = next((scope for scope in self.scope.ancestry() if scope.is_box), None)
        return None if box is None else box.loops[dim].var
