"""Slices that are given by offsets, sizes and strides, each static or an operand."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from inference._frontends.mlir.decoding import DYNAMIC, SLICE, mixed
from inference._interpreter.site import Operands, Site
from inference._ir.operations import Value
from inference._rules.bounds import slice_claims
from inference._types.types import Shape, Type
from inference._values.evaluator import NoFormulaError


def slice_of(site: Operands, dynamic: Sequence[Sequence[Value]]) -> tuple[Shape, Shape, Shape]:
    offsets, sizes, steps = (mixed(site, *x) for x in zip(SLICE.split(), dynamic, strict=True))
    return offsets, sizes, steps


def window(site: Site, container: Value, dynamic: list[list[Value]]) -> tuple[Shape, Shape, Shape]:
    offsets, sizes, steps = slice_of(site, dynamic)
    claims = slice_claims(site.type(container).shape, offsets, sizes, steps)
    site.access(container, offsets, sizes, steps=steps, claims=claims)
    return offsets, sizes, steps


def kept_dims(site: Operands, reduced: Type) -> list[list[int]]:
    """Per dim of a slice's lower-rank type, the dims of the slice that it may stand for. Those
    that are left out have the static size 1."""
    static = site.attribute("static_sizes")
    wanted = [DYNAMIC if size.constant is None else size.constant for size in reduced.shape]
    choices: list[list[int]] = [[] for _ in wanted]

    @functools.cache
    def matches(dim: int, at: int) -> bool:
        if dim == len(static):
            return at == len(wanted)
        is_kept = at < len(wanted) and static[dim] == wanted[at] and matches(dim + 1, at + 1)
        if is_kept:
            choices[at].append(dim)
        return (static[dim] == 1 and matches(dim + 1, at)) or is_kept

    if not matches(0, 0):
        raise NoFormulaError("its type does not match its sizes")
    return choices
