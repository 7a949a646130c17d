"""`If`, `Loop`, `Scan` and `SequenceMap`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import cast

from affine import FALSE, TRUE, Condition, Expr, all_of, maximum, minimum
from affine.view import linear_parts
from inference._frontends.onnx.decoding import Entry, Use
from inference._frontends.onnx.reading.records import Edge
from inference._interpreter.site import Site
from inference._ir.operations import UNKNOWN_ELEMENT, Block, Value
from inference._rules.axes import axis_of, reduced_shape
from inference._rules.needs import check_count
from inference._rules.shapes import require_same_shape
from inference._types.formulas import ONE, ZERO, conjuncts, margin_of
from inference._types.types import Shape
from inference._values import sequences, tensors
from inference._values.contents import Bounded, Provenance, table
from inference._values.known import Known, Listed, Shaped, only_element

_ENDLESS = 1 << 62  # exporters give a `while` loop the largest count that there is


def _graph(use: Use, name: str, inputs: int) -> Block:
    block = use.node.graphs.get(name)
    if block is None:
        raise use.invalid(f"its attribute `{name}` is missing")
    check_count(use.site.op, f"inputs of `{name}`", len(block.arguments), inputs, "values for it")
    return block


def _require_alike(use: Use, what: str, a: Known, b: Known) -> None:
    held = [k.type.element if isinstance(k, Shaped) else UNKNOWN_ELEMENT for k in (a, b)]
    if held[0] != held[1] and UNKNOWN_ELEMENT not in held:
        raise use.invalid(f"{what} hold {held[0]} and {held[1]}, which must be one type")


def _require_declared(use: Use, argument: Value, given: Known, has_shape: bool = True) -> None:
    """A runtime refuses a body whose input is declared unlike what it gets."""
    if not isinstance(given, Shaped):
        return
    stated, found = argument.type.stated, given.type
    fits = TRUE
    if len({cast(Edge, argument).element, found.element} - {UNKNOWN_ELEMENT}) > 1:
        fits = FALSE
    elif stated and has_shape:
        pairs = zip(stated.shape, found.shape, strict=False)
        fixed = [a.eq(b) for a, b in pairs if a is not None and a.constant is not None]
        fits = all_of(fixed) if len(stated.shape) == len(found.shape) else FALSE
    use.runtime_needs(fits, "`{}` to be declared as the {} that it gets", argument.name, found)


def _ones(argument: Value) -> Shape:
    """A body may declare its counter or its condition as a list of one, and then gets that."""
    stated = argument.type.stated
    return (ONE,) if stated and stated.shape else ()


def _flag(known: Known) -> Condition | None:
    return flag if isinstance(flag := only_element(known), Condition) else None


def _condition(use: Use, at: int) -> Condition:
    use.single(at)
    flag = _flag(use.known(at))
    return use.site.bounded(ZERO, ONE) >= 1 if flag is None else flag


def _differ_in_rank(site: Site, *blocks: Block) -> bool:
    """PyTorch exports `squeeze` so."""
    if not any(op.name == "Squeeze" for block in blocks for op in block.ops):
        return False
    results = [site.rehearse(operator.methodcaller("run", block)) for block in blocks]
    ranks = [[len(k.type.shape) if isinstance(k, Shaped) else None for k in r] for r in results]
    return any(None not in pair and pair[0] != pair[1] for pair in zip(*ranks, strict=True))


def _if(use: Use) -> list[Known]:
    site, flag = use.site, _condition(use, 0)
    then, otherwise = _graph(use, "then_branch", 0), _graph(use, "else_branch", 0)
    for block in (then, otherwise):
        check_count(site.op, "results of a branch", len(block.passes), len(site.results), "outputs")
    is_true = True if site.holds(flag) else False if site.holds(~flag) else None
    if is_true is None and _differ_in_rank(site, then, otherwise):
        is_true = site.guess(flag, "its branches differ in rank, so just one is taken to run")
    if is_true is not None:
        taken, other = (then, otherwise) if is_true else (otherwise, then)
        results = site.run(taken)
        # A runtime checks the types of the other branch too, when it loads the model.
        for pair in zip(results, site.rehearse(lambda inner: inner.run(other)), strict=True):
            _require_alike(use, "the results of its branches", *pair)
        return results
    results = site.branch([(flag, lambda s: s.run(then)), (~flag, lambda s: s.run(otherwise))])
    for pair in zip(site.known(then.passes), site.known(otherwise.passes), strict=True):
        _require_alike(use, "the results of its branches", *pair)
    return results


def _repeated(
    site: Site,
    count: Expr,
    inits: Sequence[Known],
    step: Callable[[Site, Expr, list[Known]], list[Known]],
) -> tuple[list[Known], list[Known]]:
    """`step` gives the next carried values, and then others. Gives the final carried values, and
    the others as they are in any one iteration."""
    others: list[Known] = []

    def body(inner: Site, index: Sequence[Expr], carried: list[Known]) -> list[Known]:
        passed = step(inner, index[0], carried)
        others[:] = passed[len(inits) :]
        return passed[: len(inits)]

    finals = site.loop(["iteration"], [(ZERO, count, ONE)], body, inits)
    return finals, others


def _steady(site: Site, known: Known) -> sequences.Alike:
    """The sizes that a value has in every iteration."""
    if not isinstance(known, Shaped):
        return None
    return tuple(size if site.is_visible(size) else None for size in known.type.shape)


def _stacked(use: Use, known: Known, count: Expr, axis: int = 0) -> Known:
    site, alike = use.site, _steady(use.site, known)
    if alike is None or not isinstance(known, Shaped):
        return None
    if None in alike:
        site.not_followed("a result that it stacks may change its size, and must not")
    why = "it is taken to run at least once, or what it stacks would have no shape"
    has_run = not alike or site.holds(count >= 1) or use.assume_usual(count >= 1, why)
    sizes = [site.fresh(is_size=True) if size is None or not has_run else size for size in alike]
    sizes.insert(axis_of(site.op, axis, len(sizes) + 1), count)
    return use.result(
        sizes, known.type.element, Bounded(Provenance.INPUTS) if known.is_data else None
    )


def _appended(body: Block, at: int) -> int | None:
    """Where the body has the one node that touches its carried sequence `at`, if that appends."""
    before, after = body.arguments[at + 2], body.passes[at + 1]
    for place, node in enumerate(body.ops):
        if node.name == "SequenceInsert" and len(node.operands) > 1 and after in node.results:
            return place if node.operands[0] is before else None
    return None


def _trips(use: Use, inits: list[Known], step: Callable[..., list[Known]]) -> Expr:
    """How often a `Loop` runs. `step` gives its condition first after the carried values."""
    site = use.site
    limit = site.simplify(maximum(use.integer(0), 0)) if use.has(0) else None
    if limit is not None and (limit.constant or 0) >= _ENDLESS:
        limit = None
    starts = _condition(use, 1) if use.has(1) else TRUE
    if starts == FALSE:
        return ZERO

    def trial(inner: Site) -> tuple[Condition | None, Expr]:
        indices: list[Expr] = []

        def watched(there: Site, index: Expr, carried: list[Known]) -> list[Known]:
            indices.append(index)
            return step(there, index, carried)

        others = _repeated(inner, inner.bounded(ONE), inits, watched)[1]
        return _flag(others[0]), indices[-1]

    going, index = site.rehearse(trial)
    # Given no condition, the specification ignores that of the body, and onnxruntime does not.
    count = _first_failure(site, going, index, limit) if use.has(1) or going == TRUE else None
    if count is None:
        # Each part of the condition that fails at a known iteration is a limit too.
        for part in conjuncts(going) if going is not None and use.has(1) else ():
            if (earlier := _first_failure(site, part, index, limit)) is not None:
                limit = earlier
        if limit is None:
            site.not_followed("it is not known to end")
        count = site.bounded(ONE if limit is None else minimum(limit, 1), limit)
    chosen = site.choose(starts, count, ZERO)
    return chosen if isinstance(chosen, Expr) else site.bounded(ZERO, limit)


def _first_failure(
    site: Site, going: Condition | None, index: Expr, limit: Expr | None
) -> Expr | None:
    """The number of iterations up to the first after which `going` is false, or up to `limit`."""
    if going is None:
        return None
    counts = [] if limit is None else [limit]
    for part in () if going == TRUE else conjuncts(going):
        margin = ZERO - 1 if part == FALSE else margin_of(part)
        parts = None if margin is None else linear_parts(margin, [index])
        if parts is None or not all(map(site.is_visible, [parts[0][0], parts[1]])):
            return None
        (slope,), first = parts
        if slope == 0 and site.holds(first < 0):
            counts.append(ONE)
        elif site.holds(slope <= -1):
            counts.append(maximum(first // -slope + 2, 1))
        else:
            return None
    return site.simplify(minimum(*counts)) if counts else None


def _loop(use: Use) -> list[Known]:
    site, inits = use.site, [use.known(at) for at in range(2, len(use.node.operands))]
    body = _graph(use, "body", len(inits) + 2)
    if len(body.passes) <= len(inits):
        raise use.invalid("its body gives fewer values than it carries")
    grown = {
        at: body.ops[place].operands[1]
        for at, init in enumerate(inits)
        if isinstance(init, Listed) and (place := _appended(body, at)) is not None
    }
    counter, condition, *arguments = body.arguments
    going, counted = use.result(_ones(condition), "i1", table([TRUE])), _ones(counter)
    _require_declared(use, counter, use.result(counted, "i64"))
    _require_declared(use, condition, use.known(1) if use.has(1) else going)
    for argument, init in zip(arguments, inits, strict=True):
        _require_declared(use, argument, init, has_shape=False)

    def step(inner: Site, index: Expr, carried: list[Known]) -> list[Known]:
        flag, *passed = inner.run(
            body, [use.result(counted, "i64", table([index])), going, *carried]
        )
        return [*passed[: len(inits)], flag, *inner.known(grown.values()), *passed[len(inits) :]]

    count = _trips(use, inits, step)
    finals, (_, *others) = _repeated(site, count, inits, step)
    for pair in zip([going, *inits], site.known(body.passes), strict=False):
        _require_alike(use, "the values before and after an iteration", *pair)
    for at, item in zip(grown, others, strict=False):
        if isinstance(init := inits[at], Listed):
            finals[at] = sequences.extended(init, count, _steady(site, item))
    return [*finals, *(_stacked(use, each, count) for each in others[len(grown) :])]


def _scan(use: Use) -> list[Known]:
    site, operands = use.site, len(use.node.operands)
    body, kept = _graph(use, "body", operands), operands - use.number("num_scan_inputs", least=1)
    if not 0 <= kept <= len(body.passes):
        raise use.invalid("`num_scan_inputs` does not fit its inputs and outputs")
    slices: list[Known] = []
    count = None
    for at, axis in enumerate(use.numbers("scan_input_axes", [0] * (operands - kept)), kept):
        shape = use.shape(at)
        dim = axis_of(site.op, axis, len(shape))
        count = shape[dim] if count is None else use.same(count, shape[dim], "scanned sizes")
        contents = tensors.some_of(use.tensor(at))
        slices.append(use.result(reduced_shape(shape, [dim]), use.element(at), contents))
    assert count is not None
    use.runtime_needs_filled(count)
    inits = [use.known(at) for at in range(kept)]
    for argument, given in zip(body.arguments, [*inits, *slices], strict=True):
        _require_declared(use, argument, given)

    def step(inner: Site, _: Expr, states: list[Known]) -> list[Known]:
        passed = inner.run(body, [*states, *slices])
        for at, (before, after) in enumerate(zip(states, passed, strict=False)):
            if isinstance(before, Shaped) and isinstance(after, Shaped):
                _require_alike(use, "the states before and after an iteration", before, after)
                require_same_shape(before.type.shape, after.type.shape, inner)
                passed[at] = Shaped(before.type, after.contents)
        return passed

    finals, others = _repeated(site, count, inits, step)
    for name, each in (("scan_input_directions", slices), ("scan_output_directions", others)):
        if not set(use.numbers(name, [0] * len(each))) <= {0, 1}:
            raise use.invalid(f"each entry of `{name}` must be 0 or 1")
    axes = use.numbers("scan_output_axes", [0] * len(others))
    return [
        *finals,
        *(_stacked(use, each, count, axis) for each, axis in zip(others, axes, strict=False)),
    ]


def _sequence_map(use: Use) -> list[Known]:
    site, given = use.site, [use.known(at) for at in range(len(use.node.operands))]
    body, count = _graph(use, "body", len(given)), use.sequence(0).length
    for each in given:
        if isinstance(each, Listed):
            use.same(count, each.length, "numbers of items")

    def step(inner: Site, _: Expr, __: list[Known]) -> list[Known]:
        return inner.run(
            body, [sequences.some_item(k, inner) if isinstance(k, Listed) else k for k in given]
        )

    return [
        Listed(
            count, k.type.element if isinstance(k, Shaped) else UNKNOWN_ELEMENT, _steady(site, k)
        )
        for k in _repeated(site, count, [], step)[1]
    ]


_SCAN = """body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes
    scan_output_directions"""

RULES = {
    "If": Entry(_if, "then_branch else_branch"),
    "Loop": Entry(_loop, "body"),
    "Scan": Entry(_scan, _SCAN, since=9),
    "SequenceMap": Entry(_sequence_map, "body"),
}
