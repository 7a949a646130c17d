"""Turns the steps of the pass into a trace. It names no operation: a table gives their meanings.

What the pass has a formula for is a `Number`. Allocations, views, loads, stores and calls follow
from an operation's effects. Any other operation needs a `Meaning`, and without one nothing is
claimed of the function.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from affine import Condition, Expr, all_of, symbol
from affine.view import split_terms
from inference._dataflow.buffers import Buffers
from inference._dataflow.builder import Builder, Tensor
from inference._dataflow.steps import BlockSteps, OpStep
from inference._dataflow.trace import (
    Apply,
    Array,
    Check,
    Nest,
    Operator,
    Read,
    Source,
    Subscript,
    Term,
    UntracedError,
    Write,
)
from inference._interpreter.scope import Kind, Scope
from inference._interpreter.solution import Solution
from inference._ir.operations import Op, Value
from inference._rules.needs import Outcome
from inference._types.formulas import conjuncts
from inference._types.types import Shape, Type
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped

Traced: TypeAlias = Term | Tensor | None
"""None stands for a buffer, or for an integer with a formula. The pass knows all about those."""
Meaning: TypeAlias = Callable[["Tracer"], Sequence[Traced]]
"""Adds what an operation does to the trace, and gives its results. It may raise
`NoFormulaError`."""

_OFFSET = Operator("offset", int.__add__)


class Tracer(Builder):
    def __init__(
        self,
        solution: Solution,
        meaning_of: Callable[[Op], Meaning | None],
        checks_branches: bool = False,
    ) -> None:
        super().__init__(solution.function.op, list(solution.signature.variables))
        self.checks_branches = checks_branches  # whether a condition may be poison
        self.solution, self.scope, self._meaning_of = solution, solution.top, meaning_of
        self.step = OpStep(self.op, solution.top.now())
        self.known: dict[Value, Known] = {}
        self.values: dict[Value, Traced] = {}
        self.buffers = Buffers(self, solution)
        self._opaque: dict[Expr | Condition, Term] = {}  # by the formula that the pass has for it
        self._opaque_of: dict[BlockSteps, set[Expr | Condition]] = {}
        self.wrapping: set[Value] = set()  # data whose formula would hold only without overflow
        self.dropping: list[Op] = []  # each has a result whose formula leaves out some data

    @property
    def operation(self) -> Op:
        return self.op

    @property
    def operands(self) -> Sequence[Value]:
        return self.op.operands

    @property
    def results(self) -> Sequence[Value]:
        return self.op.results

    def attribute(self, name: str) -> Any:
        return self.op.attribute(name)

    def is_plain(self, formula: Expr | Condition) -> bool:
        """Whether it is made of the sizes and the loops' variables alone."""
        return not self.scope.opaque_in(formula.variables)

    def formula(self, value: Value) -> Expr | Condition | None:
        known = None if value in self.wrapping else self.known.get(value)
        return known if isinstance(known, Expr | Condition) and self.is_plain(known) else None

    def number(self, value: Value) -> Expr:
        if not isinstance(formula := self.formula(value), Expr):
            raise NoFormulaError(f"data decides {value.name}")
        return formula

    def type(self, value: Value) -> Type:
        known = self.known.get(value)
        if not isinstance(known, Shaped) or not all(map(self.is_plain, known.type.shape)):
            raise NoFormulaError(f"the sizes of {value.name} have no formula")
        return known.type

    def term(self, value: Value) -> Term:
        if (formula := self.formula(value)) is not None:
            return self.number_term(formula)
        if not isinstance(found := self.values.get(value), Term):
            raise NoFormulaError(f"a value of type {value.type.text} is not traced")
        return found

    def tensor(self, value: Value) -> Tensor:
        if not isinstance(found := self.values.get(value), Tensor):
            raise NoFormulaError(f"a value of type {value.type.text} is not traced")
        return found

    def traced(self, value: Value) -> Traced:
        if value.type.is_buffer:
            return None
        return self.term(value) if value.type.template is None else self.tensor(value)

    def define(self, value: Value, traced: Traced) -> None:
        self.values[value], known = traced, self.known.get(value)
        if isinstance(traced, Term) and isinstance(known, Expr | Condition):
            if not self.is_plain(known) and self._visible(known) is None:
                self._opaque[known] = traced

    def _visible(self, formula: Expr | Condition) -> Term | None:
        term = self._opaque.get(formula)
        return term if term is not None and term.nest in self.nest.ancestry else None

    def computed(self, formula: Expr | Condition) -> Term:
        """A term for a formula in which some variables stand for data."""
        if self.is_plain(formula):
            return self.number_term(formula)
        if (term := self._visible(formula)) is not None:
            return term
        names = sorted(formula.variables, key=lambda name: (len(name), name))
        variables = [symbol(name) for name in names]
        if variables == [formula]:
            raise NoFormulaError("it gives or takes a number that is not followed")
        spelled = formula.substitute({v: symbol(f"x{at}") for at, v in enumerate(variables)})

        def evaluate(*values: int) -> Any:
            return formula.evaluate(dict(zip(names, values, strict=True)))

        return self.add(Apply, Operator(str(spelled), evaluate), (*map(self.computed, variables),))

    def subscript(self, e: Expr) -> Subscript:
        if self.is_plain(e):
            return e
        data, rest = split_terms(e, [*map(symbol, self.scope.opaque_in(e.variables))])
        return self.add(Apply, _OFFSET, (self.computed(data), self.number_term(rest)))

    def source(self, operand: Value) -> Source:
        return Source(operand, self.step.point)

    def _cell(self, value: Value, index: Shape, writes: bool) -> tuple[Array, Shape]:
        if value.type.is_buffer:
            return self.buffers.cell(self.known.get(value), index, writes)
        return self.tensor(value).array, self.tensor(value).locate(index)

    def load(self, container: Value, index: Shape) -> Read:
        array, cell = self._cell(container, index, False)
        mark = None if container.type.is_buffer else self.tensor(container).mark
        return self.add(Read, array, (*map(self.subscript, cell),), mark, self.source(container))

    def note_sweep(self) -> None:
        """The operation goes over its buffers in an order that is not defined if they overlap."""
        names = [
            self.buffers.array(self.known.get(v)).name for v in self.operands if v.type.is_buffer
        ]
        if names:
            self.trace.sweeps.add((self.op.name, *names))

    def target(self, container: Value) -> Target:
        return Target(self, container)

    def entered(self, scope: Scope) -> Nest:
        """The nest for a scope within the present one."""
        nest, around = self.nest, scope.ancestry()
        for inner in reversed(around[: around.index(self.scope)]):
            if inner.is_blind or not self.is_plain(inner.guard):
                raise NoFormulaError("how often its body runs has no formula")
            with self.inside(nest):
                nest = self.opened(inner.loops) if inner.loops else self.opened(guard=inner.guard)
        return nest

    def bind(self, steps: BlockSteps, arguments: Sequence[Traced] = ()) -> None:
        self.known |= steps.known
        for value, traced in zip(steps.block.arguments, arguments, strict=False):
            self.define(value, traced)

    def run(self, steps: BlockSteps, arguments: Sequence[Traced] = ()) -> bool:
        """Traces a block in the present nest. It is False if no valid run gets to its end."""
        outer = self.op, self.step, self.scope
        self.bind(steps, arguments)
        try:
            self.scope = steps.scope
            return all(map(self.follow, steps.steps))
        finally:
            self.op, self.step, self.scope = outer

    def follow(self, step: OpStep) -> bool:
        """Traces one operation. It is False if no valid run gets past it."""
        if step.point.is_dead:
            return False
        self.op, self.step = step.op, step
        self.known |= step.known
        try:
            checks = self._checks()
            if any(n.outcome is Outcome.IMPOSSIBLE and n.scope is self.scope for n in step.needs):
                if not any(n.need.kind is Kind.LIMIT for n in step.needs):
                    return False
            results = self._results(checks)
        except NoFormulaError as error:
            raise UntracedError(step.op, str(error)) from None
        for value, traced in zip(step.op.results, results, strict=False):
            self.define(value, traced)
        if self._drops_data():
            self.dropping.append(step.op)
        return True

    def _drops_data(self) -> bool:
        """Whether a formula, as that of `x * 0`, may hide that an operand is poison."""
        op = self.op
        data = any(value.type.bits and self.formula(value) is None for value in op.operands)
        if not data or op.regions or self.step.callee is not None:
            return False
        return any(self.formula(result) is not None for result in op.results)

    def _checks(self) -> list[Check]:
        checks = []
        for need, outcome, scope in self.step.needs:
            is_refused = need.kind is Kind.LIMIT and outcome is Outcome.IMPOSSIBLE
            if outcome is Outcome.PROVED or is_refused:
                continue
            if not need.exact and need.kind is not Kind.LIMIT:
                raise NoFormulaError("what it needs is known only roughly")
            checks.append(self._check(scope, need.condition, need.why, False, need.kind))
        for access in self.step.accesses:
            if access.claims is None or not all(claim.exact for claim in access.claims):
                if access.claims is None or not access.point.facts.implies(
                    all_of(claim.condition for claim in access.claims)
                ):
                    raise NoFormulaError(self.step.obstacle or "where it reaches is not known")
            for claim in access.claims if not access.point.is_dead else ():
                for part in conjuncts(claim.condition):
                    if not access.point.facts.implies(part):
                        checks.append(self._check(access.point.scope, part, claim.why, True))
        return checks

    def _check(
        self, scope: Scope, claim: Condition, why: str, is_access: bool, kind: Kind = Kind.VALID
    ) -> Check:
        with self.inside(self.entered(scope)):
            flag = None if self.is_plain(claim) else self.computed(claim)
            return self.add(Check, claim, why, is_access, kind is Kind.LIMIT, flag)

    def _results(self, checks: Sequence[Check]) -> Sequence[Traced]:
        op, step = self.op, self.step
        effects, meaning = self.solution.front.effects(op), self._meaning_of(op)
        if meaning is not None:
            return self._owning(checks, meaning(self))
        if step.callee is not None and step.callee.is_outside:
            return self._called_outside(step.callee.callee)
        if step.obstacle:
            raise NoFormulaError(step.obstacle)
        if step.callee is not None:
            return self.inline([self.passed(value) for value in op.operands])
        if effects.element_of is not None and not effects.is_atomic:
            return self._element(checks) if step.accesses else ()
        if self.buffers.follow(op, effects, self.known):
            return ()
        if op.regions or not effects.changes_nothing(op):
            raise NoFormulaError("what it computes is not known")
        return [*map(self._by_formula, op.results)]

    def _by_formula(self, result: Value) -> Traced:
        if self.formula(result) is not None:
            return None
        if not isinstance(known := self.known.get(result), Expr):
            raise NoFormulaError("what it computes is not known")
        olds = (old for old in map(self.known.get, self.operands) if isinstance(old, Expr))
        if any(self.scope.opaque_in(old.variables - known.variables) for old in olds):
            self.dropping.append(self.op)
        return self.computed(known)

    def passed(self, value: Value) -> Traced:
        """What a block or a callee gets for it, where the pass hands on any formula itself."""
        return None if self.formula(value) is not None else self.traced(value)

    def inline(self, arguments: Sequence[Traced] = ()) -> Sequence[Traced]:
        """Traces the one block that the operation runs once."""
        if len(self.step.blocks) != 1:
            raise NoFormulaError("branches between blocks are not followed")
        (steps,) = self.step.blocks
        # The pass reuses the steps of an earlier call, whose variables now stand for other data.
        for formula in self._opaque_of.get(steps, ()):
            self._opaque.pop(formula, None)
        earlier = set(self._opaque)
        with self.buffers.stack_frame():
            if not self.run(steps, arguments):
                raise NoFormulaError("no valid run gets past it")
        self._opaque_of[steps] = self._opaque.keys() - earlier
        return [self.passed(value) for value in steps.block.passes[: len(self.results)]]

    def _owning(self, checks: Sequence[Check], results: Sequence[Traced]) -> Sequence[Traced]:
        """An operation that can fail is the same as another only under the same flags."""
        own = next(iter(results), None)
        if checks and isinstance(own, Apply) and own.op is self.op:
            own = flagged(self, own)
            for check in checks:
                check.owner = own
            return [own, *results[1:]]
        return results

    def _element(self, checks: Sequence[Check]) -> Sequence[Traced]:
        (access,) = self.step.accesses[:1]
        container, index = access.operand, access.subscripts
        if container is None or index is None or access.lanes:
            raise NoFormulaError("it reaches more than one element")
        item: Read | Write
        if access.writes:
            target = self.target(container)
            item = target.store(index, self.term(self.operands[0]))
            results: list[Traced] = [target.result()]
        else:
            item = self.load(container, index)
            results = [item]
        # An access that is valid in the whole array may still miss a window on it.
        is_cut = not container.type.is_buffer and self.tensor(container).cut is not None
        is_whole = not is_cut and (not container.type.is_buffer or access.place == item.array.place)
        for check in checks if is_whole else ():
            check.owner = item
        return results

    def _called_outside(self, name: str) -> Sequence[Traced]:
        """The code outside is one more output, which each call changes in some unknown way."""
        world = self.buffers.world
        given = (self.add(Read, world, ()), *map(self.term, self.operands))
        if any(value.type.template or value.type.is_buffer for value in self.results):
            raise NoFormulaError(f"the body of {name} is not in the program")
        self.trace.outside.append(name)
        types = [[value.type.text for value in each] for each in (self.operands, self.results)]
        call = f"call @{name} {types}"
        logged = Operator(call, lambda *values: zlib.crc32(f"{call}{values}".encode()))
        self.write(world, (), self.apply(logged, *given))
        return [self.apply(Operator(f"{call}#{at}"), *given) for at in range(len(self.results))]


class Target:
    """A buffer or a tensor that an operation writes to."""

    def __init__(self, tracer: Tracer, container: Value) -> None:
        self._tracer, self._container = tracer, container
        is_buffer = container.type.is_buffer
        self.tensor = None if is_buffer else tracer.changeable(tracer.tensor(container))

    def _cell(self, index: Shape, writes: bool) -> tuple[Array, tuple[Subscript, ...]]:
        tracer = self._tracer
        if self.tensor is None:
            array, cell = tracer.buffers.cell(tracer.known.get(self._container), index, writes)
        else:
            array, cell = self.tensor.array, self.tensor.locate(index)
        return array, (*map(tracer.subscript, cell),)

    def load(self, index: Shape) -> Read:
        """It sees what the operation has stored so far."""
        source = self._tracer.source(self._container)
        return self._tracer.add(Read, *self._cell(index, False), None, source)

    def store(self, index: Shape, value: Term) -> Write:
        source = self._tracer.source(self._container)
        return self._tracer.write(*self._cell(index, True), value, source)

    def result(self) -> Tensor | None:
        return None if self.tensor is None else self._tracer.marked(self.tensor)


def flagged(builder: Builder, term: Apply) -> Apply:
    """The term, with each flag that it runs under as one more operand."""
    flags = [nest.when for nest in builder.nest.ancestry if nest.when]
    if not flags:
        return term
    count, evaluate = len(term.arguments), term.operator.evaluate
    name = f"{term.operator.name} under {[wanted for _, wanted in flags]}"
    operator = Operator(name, evaluate and (lambda *values: evaluate(*values[:count])))
    return builder.add(Apply, operator, (*term.arguments, *(flag for flag, _ in flags)))
