"""Traces loops with the values that they carry, branches with their results, and a whole function.

A carried value lives in an array. A number gets one of a single cell, which is read at the start of
each iteration and written at its end. A loop within takes that same array over, if it can.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from affine import TRUE, Expr
from inference._dataflow.builder import SELECT, Tensor, may_be_poison
from inference._dataflow.steps import BlockSteps, OpStep, steps_of
from inference._dataflow.trace import (
    Apply,
    Array,
    Check,
    Choice,
    Mark,
    Nest,
    Operator,
    Read,
    Term,
    Trace,
    UntracedError,
)
from inference._dataflow.tracer import Meaning, Traced, Tracer, flagged
from inference._interpreter.events import Unresolved
from inference._interpreter.scope import Kind
from inference._interpreter.solution import Solution
from inference._ir.operations import Op, Value, blocks_of, values_used_by
from inference._types.types import Shape
from inference._values.evaluator import NoFormulaError

_BRANCH = Operator("branch", lambda flag: flag)


def _held(tracer: Tracer, value: Traced, like: Value) -> Tensor | None:
    """The tensor that a number was read from, or a new one that holds it."""
    if not isinstance(value, Term):
        return value
    if isinstance(value, Read) and value.source is None and value.as_of is not None:
        if tracer.is_newest(cell := Tensor(value.array, (), value.as_of)):
            return cell
    cell = tracer.new_tensor(like.name, like.type.text, ())
    tracer.write(cell.array, cell.locate(()), value)
    return tracer.marked(cell)


def _seen(tracer: Tracer, store: Tensor | None, value: Value) -> Traced:
    if store is None or value.type.template is None:
        return store and tracer.element(store, ())
    return replace(store, shape=tracer.type(value).shape)


def _put(tracer: Tracer, value: Traced, store: Tensor) -> None:
    if isinstance(value, Tensor):
        if not (value.array is store.array and value.cut is store.cut and tracer.is_newest(value)):
            tracer.copy(value, store)
    elif value is not None:
        if not (isinstance(value, Read) and value.as_of is tracer.newest.get(store.array, value)):
            tracer.write(store.array, store.locate(()), value)


def loop(
    tracer: Tracer,
    inits: Sequence[Traced],
    carried: Sequence[Value],
    next_values: Callable[[Sequence[Traced]], Sequence[Traced]],
) -> list[Traced]:
    """`carried` are arguments of the body, or the results for a loop whose body has none for them.

    `next_values` is called at the end of the body, with the values that the iteration started from.
    """
    if len(tracer.step.blocks) != 1 or tracer.step.obstacle:
        raise NoFormulaError(tracer.step.obstacle or "its body is not one block")
    (body,), results = tracer.step.blocks, tracer.results
    tracer.bind(body)
    stores: list[Tensor | None] = []
    for init, value, result in zip(inits, carried, results, strict=True):
        store = None
        if tracer.formula(value) is None or tracer.formula(result) is None:
            store = _held(tracer, init, value)
        if store is not None:
            keeps_shape = value.type.template is None or store.shape == tracer.type(value).shape
            store = tracer.changeable(store, may_be_window=keeps_shape)
            del tracer.newest[store.array]  # no other carried value may take it over
            tracer.trace.carried[value] = store.array
        stores.append(store)
    with tracer.repeating(tracer.entered(body.scope)):
        starts = [store and tracer.marked(store) for store in stores]
        values = [_seen(tracer, *pair) for pair in zip(starts, carried, strict=True)]
        for value, traced in zip(carried, values, strict=True):
            tracer.define(value, traced)
        if tracer.run(body):
            for start, traced in zip(starts, next_values(values), strict=True):
                if start is not None:
                    _put(tracer, traced, start)
    ends = [store and tracer.marked(store) for store in stores]
    return [_seen(tracer, *pair) for pair in zip(ends, results, strict=True)]


class _Arm:
    """One case of a branch, once it is traced. `values` is None if no valid run gets to its end."""

    def __init__(self, tracer: Tracer, steps: BlockSteps, nest: Nest) -> None:
        self.nest, self.guard = nest, steps.scope.guard
        self.values: list[Traced] | None = None
        outer, tracer.newest = tracer.newest, dict(tracer.newest)
        with tracer.inside(nest):
            if tracer.run(steps):
                self.values = list(map(tracer.traced, steps.block.passes[: len(tracer.results)]))
        self.newest, tracer.newest = tracer.newest, outer


def _joined_tensor(
    tracer: Tracer, arms: Sequence[tuple[_Arm, Tensor]], result: Value, before: dict[Array, Mark]
) -> Tensor:
    first, shape = arms[0][1], tracer.type(result).shape
    if first.array in before and all(
        (each.array, each.cut, each.mark) == (first.array, first.cut, arm.newest.get(each.array))
        for arm, each in arms
    ):
        return tracer.marked(replace(first, shape=shape))
    target = tracer.new_tensor(result.name, first.array.element, shape)
    for arm, each in arms:
        with tracer.inside(arm.nest):
            tracer.copy(each, target)
    return tracer.marked(target)


def _branched_on(tracer: Tracer, flag: Term) -> Term:
    """A branch on poison is not valid. So one is safe only where the other function has it too."""
    term = flagged(tracer, tracer.add(Apply, _BRANCH, (flag,)))
    why, passes = "its condition must not be poison", tracer.number_term(TRUE)
    tracer.add(Check, TRUE, why, flag=passes).owner = term
    return term


def branch(tracer: Tracer, flag: Value | None = None) -> list[Traced]:
    """The cases exclude one another. If data decides between two, `flag` picks the first."""
    if tracer.step.obstacle:
        raise NoFormulaError(tracer.step.obstacle)
    by_data = None if flag is None or tracer.formula(flag) is not None else tracer.term(flag)
    if by_data is not None and tracer.checks_branches:
        by_data = _branched_on(tracer, by_data)
    arms, before = [], dict(tracer.newest)
    for steps in tracer.step.blocks:
        if by_data is None:
            nest = tracer.entered(steps.scope)
        else:
            nest = tracer.opened(when=(by_data, steps.block is tracer.op.regions[0][0]))
        arms.append(_Arm(tracer, steps, nest))
    for array, mark in before.items():
        if any(arm.newest.get(array) is not mark for arm in arms):
            del tracer.newest[array]
    results: list[Traced] = []
    for at, result in enumerate(tracer.results):
        given = [(arm, arm.values[at]) for arm in arms if arm.values is not None]
        tensors = [(arm, each) for arm, each in given if isinstance(each, Tensor)]
        terms = [(arm.guard, each) for arm, each in given if isinstance(each, Term)]
        if not given:
            raise NoFormulaError("no valid run gets past it")
        if not terms:
            results.append(_joined_tensor(tracer, tensors, result, before) if tensors else None)
            continue
        chosen = terms[-1][1]
        for guard, term in reversed(terms[:-1]):
            if by_data is None:
                chosen = tracer.add(Choice, guard, term, chosen)
            else:
                chosen = tracer.apply(SELECT, by_data, term, chosen)
        results.append(chosen)
    return results


def _argument(tracer: Tracer, name: str, value: Value) -> Traced:
    if value.type.is_buffer or tracer.formula(value) is not None:
        return None
    if value.type.template is None:
        return tracer.add(Read, Array(name, value.type.text, is_given=True), ())
    found = tracer.type(value)
    return tracer.holding(Array(name, found.element, found.shape, is_given=True))


def _output(tracer: Tracer, name: str, cell: Shape, value: Term | Expr, element: str) -> None:
    array = Array(name, element, is_given=True, is_output=True)
    tracer.write(array, cell, tracer.number_term(value) if isinstance(value, Expr) else value)


def _returned(tracer: Tracer, at: int, value: Value, earlier: list[Array]) -> None:
    """A result is written to outputs of its own. `earlier` has the buffers returned so far."""
    name = f"result {at}"
    if value.type.template is None and not value.type.is_buffer:
        _output(tracer, name, (), tracer.term(value), value.type.text)
        return
    found = tracer.type(value)
    for dim, size in enumerate(found.shape):
        _output(tracer, f"dim {dim} of {name}", (), size, "index")
    array = tracer.buffers.array(tracer.known.get(value)) if value.type.is_buffer else None
    if array is not None and (array in earlier or array in tracer.buffers.on_stack):
        raise NoFormulaError(f"it returns {value.name} twice, or from its stack")
    if array is not None and not array.is_given:
        if not tracer.buffers.allocation(tracer.known.get(value))[0].frame.keeps_apart:
            raise NoFormulaError(f"the elements of {value.name} may overlap")
    earlier += [array] if array is not None and not array.is_given else []
    with tracer.each_index(found.shape) as index:
        read = tracer.load(value, index)
        _output(tracer, name, index, read, found.element)
        if array is not None and array.is_given:
            # The caller can tell a view of its own buffer from a copy.
            place = Operator(f"an element of {array.name}", lambda *cell: (array.name, cell))
            cell = [tracer.number_term(e) if isinstance(e, Expr) else e for e in read.subscripts]
            _output(tracer, f"the place of {name}", index, tracer.apply(place, *cell), "")


def _check_limits(tracer: Tracer) -> None:
    """A limit may ask for more once it is lifted out of a loop, and later formulas rest on that."""
    solution = tracer.solution
    for need in (each.need for each in solution.events(Unresolved)):
        if need.kind is Kind.LIMIT and tracer.is_plain(need.condition):
            raise UntracedError(need.op, f"{need.why}, which the sizes alone do not decide")
    for need in solution.top.needs:
        if need.kind is Kind.LIMIT and tracer.is_plain(need.condition):
            tracer.add(Check, need.condition, need.why, is_limit=True).op = need.op


def trace_operation(
    solution: Solution, meaning_of: Callable[[Op], Meaning | None], step: OpStep
) -> Trace:
    """One operation of the function by itself. All that it uses from outside is an input."""
    tracer, op = Tracer(solution, meaning_of), step.op
    tracer.scope, tracer.sizes = step.point.scope, [*tracer.sizes, *step.point.scope.loop_names()]
    inner = [op]
    for each in inner:
        inner += [inner_op for block in blocks_of(each) for inner_op in block.ops]
    own = {value for each in inner for value in each.results}
    own |= {value for each in inner for block in blocks_of(each) for value in block.arguments}
    for at, value in enumerate(v for v in dict.fromkeys(values_used_by(op)) if v not in own):
        tracer.known[value] = solution.known(value)
        with suppress(NoFormulaError):  # the first use of it then says why
            tracer.define(value, _argument(tracer, f"{value.name} {at}", value))
    tracer.follow(step)
    return tracer.trace


def trace_function(solution: Solution, meaning_of: Callable[[Op], Meaning | None]) -> Trace:
    """Raises `UntracedError` unless all that the function does is followed."""
    trace = _traced_whole(tracer := Tracer(solution, meaning_of))
    if not any(map(may_be_poison, trace.root.descendants())):
        return trace
    if tracer.dropping:
        raise UntracedError(tracer.dropping[0], "its formula drops an operand that may be poison")
    if any(isinstance(each, Nest) and each.when for each in trace.root.descendants()):
        return _traced_whole(Tracer(solution, meaning_of, checks_branches=True))
    return trace


def _traced_whole(tracer: Tracer) -> Trace:
    whole = steps_of(tracer.solution)
    try:
        if len(whole.blocks) != 1:
            raise NoFormulaError("branches between blocks are not followed")
        (body,) = whole.blocks
        tracer.bind(body)
        _check_limits(tracer)
        given = [_argument(tracer, f"arg{at}", v) for at, v in enumerate(body.block.arguments)]
        if tracer.run(body, given):
            tracer.op, earlier = body.block.ops[-1], list[Array]()
            for at, value in enumerate(body.block.passes):
                _returned(tracer, at, value, earlier)
    except NoFormulaError as error:
        raise UntracedError(tracer.op, str(error)) from None
    return tracer.trace
