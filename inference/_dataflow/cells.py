"""Gives each access of some restated traces a cell that isl can read.

The flat subscript `i * m + j` becomes the two subscripts `i` and `j`, if `0 <= j < m` at every
access. Where that fails, as for a subscript that data decides, the whole array becomes one value,
with operators that get and put an element. That loses only the freedom to reorder its stores. An
array that the traces share gets the same treatment in all of them.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from affine import Expr
from inference._dataflow.restating import Restated, is_linear, strides_in
from inference._dataflow.trace import (
    Apply,
    Array,
    Choice,
    Item,
    Nest,
    Number,
    Operator,
    Read,
    Term,
    Write,
)
from inference._types.types import Shape

_Access = tuple[Restated, Read | Write]


def _digits(accesses: Sequence[_Access], flat: Shape, sizes: Collection[str]) -> list[Shape] | None:
    """The digits of one subscript of each access, by the same strides for all."""
    if all(is_linear(e, sizes) for e in flat):
        return [(e,) for e in flat]
    pairs = list(zip(accesses, flat, strict=True))
    facts = [trace.facts_at[access]() for trace, access in accesses]
    for stride in strides_in(replace(access, subscripts=(e,)) for (_, access), e in pairs):
        if not all(each.implies(stride >= 1) for each in facts):
            continue
        high = tuple(each.simplify(e // stride) for each, e in zip(facts, flat, strict=True))
        low = [e - q * stride for e, q in zip(flat, high, strict=True)]
        if all(is_linear(e, sizes) for e in low) and (found := _digits(accesses, high, sizes)):
            return [(*digits, last) for digits, last in zip(found, low, strict=True)]
    return None


def _split(accesses: Sequence[_Access], sizes: Collection[str]) -> bool:
    """Splits the flat subscripts of one array. It is False, and changes nothing, if some stay."""
    columns = []
    for column in zip(*(access.subscripts for _, access in accesses), strict=True):
        flat = tuple(e for e in column if isinstance(e, Expr))
        if len(flat) < len(column) or (found := _digits(accesses, flat, sizes)) is None:
            return False
        columns.append(found)
    for at, (_, access) in enumerate(accesses):
        access.subscripts = tuple(e for column in columns for e in column[at])
    return True


def _as_one_value(trace: Restated, wholes: dict[Array, Array]) -> None:
    """Each access to an array among the keys becomes one of the value that it is part of."""
    renamed: dict[Item, Item] = {}

    def restated(access: Read | Write) -> list[Item]:
        array, where = access.array, (access.nest, access.op)
        whole, count = wholes[array], len(array.leading)
        index = [e if isinstance(e, Term) else Number(*where, e) for e in access.subscripts[count:]]
        # With these among its operands, an access is valid wherever an equal one is.
        sizes = [Number(*where, e) for e in array.shape if not array.is_given]
        flags = [nest.when for nest in access.nest.ancestry if nest.when]
        name = f"{array.name if array.is_given else array.element} {[w for _, w in flags]}"
        cell, mark = access.subscripts[:count], access.as_of if isinstance(access, Read) else None
        state = Read(*where, whole, cell, mark)
        operands = (state, *index, *sizes, *(flag for flag, _ in flags))
        if isinstance(access, Read):
            renamed[access] = Apply(*where, Operator(f"get {name}"), operands)
            return [*(e for e in index if isinstance(e, Number)), *sizes, state, renamed[access]]
        renamed[access] = put = Apply(*where, Operator(f"put {name}"), (*operands, access.value))
        numbers = [e for e in index if isinstance(e, Number)]
        return [*numbers, *sizes, state, put, Write(*where, whole, cell, put)]

    nests = [trace.root, *(each for each in trace.root.descendants() if isinstance(each, Nest))]
    for nest in nests:
        items: list[Item | Nest] = []
        for item in nest.items:
            if isinstance(item, Read | Write) and item.array in wholes:
                made = restated(item)
                # They take the access's place in the order, which is dense enough for them.
                for at, each in enumerate(made, 1):
                    each.position = item.position - 1 + at / len(made)
                items += made
            else:
                items.append(item)
        nest.items = items

    def new(term: Term) -> Term:
        return found if isinstance(found := renamed.get(term), Term) else term

    for item in trace.root.descendants():
        if isinstance(item, Apply):
            item.arguments = tuple(map(new, item.arguments))
        elif isinstance(item, Choice):
            item.then, item.otherwise = new(item.then), new(item.otherwise)
        elif isinstance(item, Write):
            item.value = new(item.value)
    trace.made = {old: renamed.get(item, item) for old, item in trace.made.items()}


def settle_cells(
    traces: Sequence[Restated], sizes: Collection[str], together: Iterable[str] = ()
) -> None:
    """The given arrays that are named in `together` may overlap, so they become one value."""
    groups: dict[str | Array, list[_Access]] = {}
    for trace in traces:
        for access in trace.accesses():
            key = access.array.name if access.array.is_given else access.array
            groups.setdefault(key, []).append((trace, access))
    memory, shared = Array("memory", "", is_given=True, is_output=True), set(together)
    wholes: dict[Array, Array] = {}
    for key, accesses in groups.items():
        if key in shared or not _split(accesses, sizes):
            for array in {access.array for _, access in accesses}:
                wholes[array] = memory if key in shared else replace(array, shape=())
    for trace in traces if wholes else ():
        _as_one_value(trace, wholes)
