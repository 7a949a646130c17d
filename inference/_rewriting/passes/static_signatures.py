"""The part of `resolve-sizes` that decides which signatures become static.

That of a function which the program does not call follows from the sizes that the user fixes. That
of a private function follows from all its calls. Any other stays, since callers rely on it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from inference._frontends.mlir.reading.bindings import MlirOp
from inference._grouping import grouped
from inference._ir.operations import Value
from inference._rewriting.body import Body
from inference._rewriting.editing.editor import terminator
from inference._rewriting.editing.signatures import FUNCTIONS, RETURNS, called_by, signature_of
from inference._rewriting.editing.type_text import Sizes, sizes_of, with_sizes
from inference._values.known import Shaped

Call = tuple[Body, MlirOp]


class StaticSignature(NamedTuple):
    inputs: list[str]
    results: list[str]
    is_news: bool  # the analysis of the function's own body did not know these inputs


def constant_sizes(body: Body, op: MlirOp, value: Value) -> Sizes:
    """Those of a tensor or buffer that are constant by the time that `op` runs."""
    declared = sizes_of(body.editor.value(value).type) or ()
    if None not in declared or not isinstance(known := body.known(value), Shaped):
        return declared
    found = (body.simplified(op, size).constant for size in known.type.shape)
    return tuple(
        new if old is None and new is not None and 0 <= new < 2**63 else old
        for old, new in zip(declared, found, strict=True)
    )


def common(*shapes: Sizes) -> Sizes:
    """The sizes of values that take one another's place."""
    return tuple(dims[0] if len(set(dims)) == 1 else None for dims in zip(*shapes, strict=True))


def _agreed(types: Sequence[str], users: Iterable[Call]) -> list[str]:
    """The types, as static as the operands of all these calls or returns are."""
    agreed, listed = list(types), list(users)
    for at, text in enumerate(types):
        if listed and None in (sizes_of(text) or ()):
            shapes = (constant_sizes(body, op, op.operands[at]) for body, op in listed)
            agreed[at] = with_sizes(text, common(*shapes))
    return agreed


def exits(body: Body) -> list[MlirOp]:
    return [op for op in map(terminator, body.function.regions[0]) if op.name in RETURNS]


def _inputs(body: Body, old: list[str], calls: Sequence[Call]) -> list[str] | None:
    function = body.function
    references = body.unit.references[function.attribute("sym_name")]
    if not references and body.given.fixes_a_size:
        arguments = zip(old, function.regions[0][0].arguments, strict=True)
        return [
            with_sizes(text, constant_sizes(body, function, value)) if sizes_of(text) else text
            for text, value in arguments
        ]
    if calls:
        return _agreed(old, calls)
    if body.given.fixes_a_size and any("?" in text for text in old):
        body.note(function, "the program refers to it, so its signature is not made static")
    return None


def private_calls(bodies: Sequence[Body]) -> dict[Body, list[Call]]:
    """The calls of each private function that nothing but calls refers to."""
    calls = grouped((called_by(op), (body, op)) for body in bodies for op in body.editor.ops)
    return {
        body: found
        for body in bodies
        if (found := calls.get(body.function))
        and body.may_change
        and body.function.attribute("sym_visibility") == "private"
        and len(found) == body.unit.references[body.function.attribute("sym_name")]
        and not any(caller.refusal(op) for caller, op in found)
    }


def static_signatures(
    bodies: Sequence[Body], calls: Mapping[Body, Sequence[Call]]
) -> dict[MlirOp, StaticSignature]:
    """The new signature of each function whose own changes. `calls` are the `private_calls`."""
    found = {}
    for body in bodies:
        function = body.function
        if function.name not in FUNCTIONS or not body.may_change:
            continue
        old = signature_of(function)
        if (inputs := _inputs(body, old[0], calls.get(body, ()))) is not None:
            results = _agreed(old[1], ((body, op) for op in exits(body)))
            if (inputs, results) != old:
                is_news = body in calls and inputs != old[0]
                found[function] = StaticSignature(inputs, results, is_news)
    return found
