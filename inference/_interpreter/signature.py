"""The variables of a function's arguments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from affine import Condition, Expr, symbol
from inference._interpreter.front_end import Function
from inference._ir.operations import INDEX_BITS, Block, Op, ValueType
from inference._memory.places import argument_place
from inference._types.formulas import in_signed_range
from inference._types.types import formulas_of, with_formulas
from inference._values.contents import Bounded, Provenance, Table
from inference._values.known import Known, Shaped, retyped, with_place


def numbered_function(op: Op, body: Sequence[Block], is_private: bool = False) -> Function:
    """For a format whose arguments name no sizes: `arg0_1` is dim 1 of argument 0."""
    given: list[Condition] = []
    values = body[0].arguments
    known = [_numbered(f"arg{at}", value.type, given) for at, value in enumerate(values)]
    return Function(op, body, known, given, is_private)


def _numbered(name: str, kind: ValueType, given: list[Condition]) -> Known:
    if kind.template is not None:
        rank = len(kind.template.shape)
        places = [*map(str, range(rank)), *(f"stride{dim}" for dim in range(rank)), "offset"]
        slots = zip(places, formulas_of(kind.template), strict=False)
        formulas = [symbol(f"{name}_{at}") if slot.constant is None else slot for at, slot in slots]
        return Shaped(with_formulas(kind.template, formulas), Bounded(Provenance.INPUTS))
    if not kind.bits:
        return Bounded(Provenance.INPUTS) if kind.is_vector else None
    e = symbol(name)
    # The range of an index would weigh on every query, so it is added only to counterexamples.
    if kind.bits != INDEX_BITS:
        given.append((e >= 0) & (e <= 1) if kind.bits == 1 else in_signed_range(e, kind.bits))
    return e >= 1 if kind.bits == 1 else e


def _variables_of(known: Known) -> list[str]:
    if isinstance(known, Shaped):
        contents = [e for e in known.elements or () if isinstance(e, Expr)]
        return [name for e in (*formulas_of(known.type), *contents) for name in sorted(e.variables)]
    return sorted(known.variables) if isinstance(known, Expr | Condition) else []


class Signature:
    """A function's arguments, in the names that the user chose."""

    def __init__(self, function: Function, renames: Mapping[str, str]) -> None:
        own = [name for known in function.arguments for name in _variables_of(known)]
        own += function.parameters
        self.names = {name: renames.get(name, name) for name in own}  # from the format's own
        self.variables = dict.fromkeys(self.names.values())  # in order
        changed = {old: symbol(new) for old, new in self.names.items() if old != new}
        self.values = list(function.body[0].arguments)
        self.known = [_renamed(known, changed) for known in function.arguments]
        for at, (value, known) in enumerate(zip(self.values, self.known, strict=True)):
            if value.type.is_buffer:
                found = known.type if isinstance(known, Shaped) else None
                place = argument_place(value.name, at, found, at in function.exclusive)
                self.known[at] = with_place(known, place)
        shapes = [known.type.shape for known in self.known if isinstance(known, Shaped)]
        self.sizes = list(dict.fromkeys(e for shape in shapes for e in shape if e.constant is None))
        self.wide = [
            name
            for value, known in zip(self.values, self.known, strict=True)
            if value.type.bits in (0, INDEX_BITS)
            for name in _variables_of(known)
        ]
        self.wide += [self.names[name] for name in function.parameters]
        self.facts = [size >= 0 for size in self.sizes]
        self.facts += [condition.substitute(changed) for condition in function.given]


def _renamed(known: Known, names: Mapping[str, Expr]) -> Known:
    if isinstance(known, Shaped):
        elements = [e.substitute(names) if isinstance(e, Expr) else e for e in known.elements or ()]
        renamed = retyped(known, lambda e: e.substitute(names))
        return (
            replace(renamed, contents=Table(tuple(elements), known.source)) if elements else renamed
        )
    return known.substitute(names) if isinstance(known, Expr | Condition) else known
