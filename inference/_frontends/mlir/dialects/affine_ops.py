"""The `affine` operations that compute indices or access memory."""

from __future__ import annotations

from collections.abc import Sequence

from affine import TRUE, maximum, minimum
from inference._frontends.mlir.decoding import (
    ACCESS_HINTS,
    Entry,
    applied,
    mixed,
    needing_nothing,
    pure,
    segments,
)
from inference._interpreter.site import Site
from inference._ir.effects import (
    Effects,
    loads,
    stores,
)
from inference._ir.operations import Value
from inference._rules.reshape import delinearized
from inference._types.formulas import ONE
from inference._types.types import Shape, dot, product, row_major
from inference._values.known import Known


def _apply(site: Site) -> Known:
    results = applied(site, site.attribute("map"), site.operands)
    if site.op == "affine.apply":
        return site.simplify(results[0])
    return site.simplify((minimum if site.op == "affine.min" else maximum)(*results))


def _load(site: Site) -> Known:
    return site.load(site.operands[0], applied(site, site.attribute("map"), site.operands[1:]))


def _store(site: Site) -> None:
    value, container, *operands = site.operands
    site.store(value, container, applied(site, site.attribute("map"), operands))


def _basis(site: Site, dynamic: Sequence[Value]) -> Shape:
    """One size per digit, but that the outermost may be left out."""
    if site.attribute("static_basis") is None:
        return site.numbers(dynamic)
    return mixed(site, "static_basis", dynamic)


def _linearize(site: Site) -> Known:
    indices, dynamic = segments(site)
    basis = _basis(site, dynamic)
    if site.attribute("disjoint"):
        digits = reversed(list(enumerate(site.numbers(indices))))
        for (at, index), size in zip(digits, reversed(basis), strict=False):
            why = "the index {} of a disjoint sum must lie within its size {}"
            # The first index may be negative, since no digit stands above it.
            site.require((index < size) & (index >= 0 if at else TRUE), why, index, size)
    return dot(site.numbers(indices), row_major((ONE, *basis)[-len(indices) :]))


def _delinearize(site: Site) -> list[Known]:
    index, basis = site.number(site.operands[0]), _basis(site, site.operands[1:])
    for size in basis:
        site.require(size >= 1, "the basis size {} must be positive", size)
    if len(basis) == len(site.results):
        why = "the index {} must lie within its basis, of {} places"
        site.require((index >= 0) & (index < product(basis)), why, index, product(basis))
    digits = delinearized(index, (ONE, *basis)[-len(site.results) :])
    return [site.simplify(digit) for digit in digits]


RULES = {
    "affine.apply min max": pure(_apply, "map"),
    "affine.load": Entry(_load, f"map {ACCESS_HINTS}", loads(0)),
    "affine.store": Entry(_store, f"map {ACCESS_HINTS}", stores(1)),
    "affine.linearize_index": pure(_linearize, "static_basis disjoint"),
    "affine.delinearize_index": pure(_delinearize, "static_basis"),
    "affine.prefetch": needing_nothing(
        "map isDataCache isWrite localityHint", Effects(element_of=0)
    ),
}
