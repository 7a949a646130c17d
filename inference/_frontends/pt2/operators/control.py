"""The operators that hold graphs: `cond`, `while_loop`, `scan`, `map`, and mere wrappers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from affine import Condition, eq
from inference._frontends.pt2.decoding import (
    Call,
    Made,
    Result,
    Results,
    layout_of,
    note_layout,
    tabled,
)
from inference._frontends.pt2.layouts import Layout
from inference._interpreter.site import Arm, Site
from inference._ir.operations import Block
from inference._rules.contractions import same_size
from inference._rules.needs import check_count
from inference._types.formulas import ONE, ZERO
from inference._types.types import Shape
from inference._values import scalars, tensors
from inference._values.contents import Bounded
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped
from inference._values.stored import tensor_type


class _Passed(NamedTuple):
    known: Known
    layout: Layout | None = None


def _passed(call: Call, given: Sequence[Any]) -> list[_Passed]:
    found = [call.known(each) for each in given]
    return [
        _Passed(known, call.as_tensor(each).layout if isinstance(known, Shaped) else None)
        for each, known in zip(given, found, strict=True)
    ]


def _listed(call: Call, at: int) -> list[_Passed]:
    return _passed(call, call.raw(str(at), tuple, ()))


def _run(site: Site, block: Block, given: Sequence[_Passed]) -> list[Known]:
    check_count(site.op, "inputs of its graph", len(block.arguments), len(given), "values for it")
    for value, each in zip(block.arguments, given, strict=True):
        if each.layout is not None:
            note_layout(site, value, each.layout)
    return site.run(block, [each.known for each in given])


def _results(found: Sequence[Known]) -> list[Result]:
    return [
        Made(k.type.shape, k.contents or Bounded()) if isinstance(k, Shaped) else k for k in found
    ]


def _flag(site: Site, known: Known) -> Condition:
    if isinstance(known, Shaped):
        for size in known.type.shape:
            site.require(eq(size, 1), "a condition has one element, so {} must be 1", size)
        known = scalars.converted(site, (known.elements or [None])[0], known.type.element, "i1")
    return known if isinstance(known, Condition) else site.bounded(ZERO, ONE) >= 1


def _cond(call: Call) -> Results:
    flag, given = _flag(call.site, call.known(call.raw("0", object))), _listed(call, 3)
    then, otherwise = call.raw("1", Block), call.raw("2", Block)
    check_count(
        call.site.op, "results of a branch", len(then.passes), len(otherwise.passes), "the other's"
    )
    arms: list[Arm] = [
        (flag, lambda inner: _run(inner, then, given)),
        (~flag, lambda inner: _run(inner, otherwise, given)),
    ]
    return _results(call.site.branch(arms))


def _wrapped(call: Call) -> Results:
    site, given = call.site, list(call.node.arguments.values())
    at = next((at for at, each in enumerate(given) if isinstance(each, Block)), None)
    if at is None:
        raise NoFormulaError("it has no graph")
    found = _run(site, given[at], _passed(call, given[at + 1 :]))
    return [
        Made(k.type.shape, k.contents or Bounded(), layout_of(site, value, len(k.type.shape)))
        if isinstance(k, Shaped)
        else k
        for value, k in zip(given[at].passes, found, strict=True)
    ]


def _carried(inits: Sequence[_Passed], values: Sequence[Known]) -> list[_Passed]:
    """PyTorch has made sure that each iteration keeps the strides."""
    return [each._replace(known=known) for each, known in zip(inits, values, strict=True)]


def _while(call: Call) -> Results:
    head, body = call.raw("0", Block), call.raw("1", Block)
    inits, others = _listed(call, 2), _listed(call, 3)
    check_count(call.site.op, "results of its body", len(body.passes), len(inits), "carried values")

    def test(inner: Site, values: list[Known]) -> list[Known]:
        found = _run(inner, head, [*_carried(inits, values), *others])
        return [_flag(inner, next(iter(found), None)), *values]

    def step(inner: Site, values: list[Known]) -> list[Known]:
        return _run(inner, body, [*_carried(inits, values), *others])

    call.site.trust("that each while_loop ends")
    return _results(call.site.while_loop(test, step, [each.known for each in inits]))


def _row(each: _Passed) -> _Passed:
    if not isinstance(known := each.known, Shaped) or not known.type.shape or each.layout is None:
        raise NoFormulaError("it goes along something that has no dim")
    shape = known.type.shape
    layout = each.layout.with_dims(
        range(1, len(shape)),
        None if each.layout.is_row_major(shape) else each.layout.strides(shape)[1:],
    )
    return _Passed(
        Shaped(tensor_type(shape[1:], known.type.element), tensors.some_of(known)), layout
    )


def _scan(call: Call) -> Results:
    """`map` is a scan that carries nothing."""
    site, body, shift = call.site, call.raw("0", Block), int(call.node.name.endswith("scan"))
    inits, wholes, others = (
        _listed(call, 1) if shift else [],
        _listed(call, 1 + shift),
        _listed(call, 2 + shift),
    )
    rows, stacked = list(map(_row, wholes)), list[Known]()
    counts = [each.known.type.shape[0] for each in wholes if isinstance(each.known, Shaped)]
    if not counts or len(body.passes) < len(inits):
        raise call.invalid("it has nothing to go along, or its body gives too few values")
    for count in counts:
        same_size(counts[0], count, "scanned sizes", site)
    call.require_filled(counts[0])

    def step(inner: Site, _: Shape, values: list[Known]) -> list[Known]:
        found = _run(inner, body, [*_carried(inits, values), *rows, *others])
        stacked[:] = found[len(inits) :]
        return found[: len(inits)]

    finals = site.loop(["step"], [(ZERO, counts[0], ONE)], step, [each.known for each in inits])
    shapes = [each.type.shape for each in stacked if isinstance(each, Shaped)]
    if len(shapes) < len(stacked) or not all(site.is_visible(n) for each in shapes for n in each):
        raise NoFormulaError("a result that it stacks may change its size")
    return [*_results(finals), *(Made((counts[0], *shape), Bounded()) for shape in shapes)]


RULES = tabled(
    {
        "/higher_order.cond": _cond,
        "/higher_order.while_loop": _while,
        "/higher_order.scan /higher_order.map_impl": _scan,
        "/higher_order.wrap_with_set_grad_enabled /higher_order.wrap_with_autocast": _wrapped,
    }
)
