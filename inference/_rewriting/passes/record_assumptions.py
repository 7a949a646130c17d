"""Writes what was assumed of the arguments beside them, since the function now rests on that."""

from __future__ import annotations

import re

from affine import TRUE, all_of, as_condition, symbol
from inference._interpreter.signature import Signature
from inference._rewriting.body import Body
from inference._types.formulas import conjuncts

ATTRIBUTE = "affine_shapes.assumes"


def record_assumptions(body: Body) -> None:
    """A size that has become static needs no record, and the rest go by their standard names."""
    if body.function not in body.unit.functions:
        return
    function = body.unit.functions[body.function][1]
    standard: dict[str, list[str]] = {}
    for old, new in Signature(function, body.given.names).names.items():
        standard.setdefault(new, []).append(old)
    assumed = all_of(body.given.question(function).assume)
    assumed = assumed.substitute({new: symbol(olds[0]) for new, olds in standard.items()})
    merged = [
        symbol(other).eq(symbol(first)) for first, *rest in standard.values() for other in rest
    ]
    marks = (body.function.attribute("arg_attrs") or [""])[0]
    earlier = found[1] if (found := re.search(rf'{ATTRIBUTE} = "(.*?)"', marks)) else ""
    parts = [*conjuncts(as_condition(earlier) if earlier else TRUE), *conjuncts(assumed), *merged]
    text = str(all_of(parts))
    if parts and text != earlier:
        body.editor.draft(body.function).mark_first_argument(ATTRIBUTE, f'"{text}"')
