"""Questions about a map over a box of indices, `0 <= dim < size`."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

from affine._bounds.ranged import facts_free_of
from affine._bounds.spans import names_known, span_over
from affine._errors import AffineError, ContradictionError
from affine._facts import Facts, FactsLike, as_facts
from affine._layouts.inversion import solve_for_dims
from affine._values.condition import FALSE, Condition, all_of, any_of, eq, ne
from affine._values.expr import ZERO, Expr, ExprLike, as_expr
from affine._values.linear import split_terms
from affine._values.maps import AffineMap, MapLike, as_map, avoiding
from affine._values.signature import numbered_dims
from affine._values.traverse import Probe, UndefinedError, subterms, symbolic_divisors

# In indices times operations: what is tried before a proof, and what after one has failed.
_LIGHT_LISTING = 50_000
_HEAVY_LISTING = 4_000_000


def in_box(indices: Iterable[Expr], shape: Iterable[Expr]) -> list[Condition]:
    return [c for i, size in zip(indices, shape, strict=True) for c in (i >= 0, i < size)]


class Box:
    """A map over the indices `0 <= dim < size` of a shape.

    `map` has its dims renamed clear of `avoid` and of the variables of `shape` and `facts`.
    `taken` holds all those names.

    >>> box = Box("(i) -> (i * 2 + 1)", ["n"])
    >>> box.span(box.map.results[0])
    (1, n * 2 - 1)
    """

    def __init__(
        self,
        layout: MapLike,
        shape: Iterable[ExprLike],
        facts: FactsLike = None,
        avoid: frozenset[str] = frozenset(),
    ) -> None:
        if isinstance(shape, str):
            raise TypeError("a shape must be a sequence of sizes, not one text")
        self.shape = [as_expr(size) for size in shape]
        self.facts = as_facts(facts)
        given = as_map(layout)
        if len(self.shape) != len(given.dims):
            raise AffineError(
                f"{given} takes {len(given.dims)} indices, "
                f"but the shape has {len(self.shape)} sizes"
            )
        outside = names_known(self.facts, *self.shape) | avoid
        self.map = avoiding(given, outside)
        self.taken = outside | {str(v) for v in self.map.dims + self.map.symbols}

    @functools.cached_property
    def inside(self) -> Facts | None:
        """The facts at an index of the box; None if it has no index."""
        try:
            return self.facts.assume(*in_box(self.map.dims, self.shape))
        except ContradictionError:
            return None

    def span(self, e: Expr) -> tuple[Expr, Expr]:
        """Inclusive bounds of `e` over the box, free of the dims."""
        if self.inside is None:
            raise AffineError(f"the box {self.shape} is empty, so the results have no range")
        low = high = self.inside.simplify(e)
        used = [
            (d, size)
            for d, size in zip(self.map.dims, self.shape, strict=True)
            if str(d) in low.variables
        ]
        filled = self.facts.assume(*(size >= 1 for size in self.shape))
        names = {str(d) for d, _ in used}
        moving, fixed = split_terms(low, names)
        if moving.variables <= names and not any(size.atoms for _, size in used):
            least, most = self.inside.bounds(moving)
            if least is not None and most is not None:
                return fixed + least, fixed + most
        for at in reversed(range(len(used))):
            dim, size = used[at]
            known = filled.assume(*in_box(*zip(*used[:at], strict=True))) if at else filled
            span = span_over(low, dim, ZERO, size - 1, known)
            high = span[1] if high == low else span_over(high, dim, ZERO, size - 1, known)[1]
            low = span[0]
        return low, high

    def inverse(self) -> AffineMap | None:
        """A map from each result of the box back to its index, if a formula is found."""
        places = numbered_dims(len(self.map.results), self.taken)
        if self.inside is None:
            return AffineMap(places, [0] * len(self.shape))
        try:
            defined = self.inside.assume(*(d >= 1 for d in symbolic_divisors([*self.map.results])))
        except ContradictionError:
            return None
        solution = solve_for_dims(self.map, places, defined, self.span)
        if solution is None:
            return None
        free = frozenset().union(*(e.variables for e in solution)) - {str(p) for p in places}
        dims = numbered_dims(len(places), free)
        return AffineMap(dims, AffineMap(places, solution)(*dims))

    def apart(self) -> tuple[tuple[Expr, ...], Condition]:
        """A second index, and the claim that it equals the first or lands elsewhere."""
        others = numbered_dims(len(self.shape), self.taken)
        outside = [~c for c in in_box(others, self.shape)]
        differ = [ne(a, b) for a, b in zip(self.map.results, self.map(*others), strict=True)]
        equal = all_of([eq(a, b) for a, b in zip(self.map.dims, others, strict=True)])
        return others, any_of([*outside, *differ, equal])


@dataclass(frozen=True)
class Injectivity:
    """Whether no two indices of a box land on one place. It is truthy only when that is proved.

    When `holds` is False, the two indices of `collision` do, with the symbols at `symbols`.
    """

    holds: bool | None
    collision: tuple[tuple[int, ...], tuple[int, ...]] | None = None
    symbols: tuple[tuple[str, int], ...] = ()
    reason: str = ""

    def __bool__(self) -> bool:
        return self.holds is True


def asked_box(layout: MapLike, shape: Iterable[ExprLike], facts: FactsLike) -> Box:
    """The box of a user's question, in which a fact that names a dim is meant for that dim."""
    box, dims = Box(layout, shape, facts), as_map(layout).dims
    sizes = {name for size in box.shape for name in size.variables}
    if sizes.isdisjoint(names := set(map(str, dims))):
        facts_free_of(names, box.facts, lambda known: known.assume(*in_box(dims, box.shape)))
    return box


def result_ranges(
    layout: MapLike, shape: Iterable[ExprLike], *, facts: FactsLike = None
) -> tuple[tuple[Expr, Expr], ...]:
    """Inclusive bounds of each result over a box that is not empty.

    They are always sound. They are exact for quasi-affine results over constant sizes, and for
    results that are monotonic in each index.

    >>> result_ranges("(i, j) -> (i * 2 + j)", ["n", 3])
    ((0, n * 2),)
    """
    box = asked_box(layout, shape, facts)
    return tuple(box.span(result) for result in box.map.results)


def is_injective(
    layout: MapLike, shape: Iterable[ExprLike], *, facts: FactsLike = None
) -> Injectivity:
    """Whether the map sends the indices of the box to distinct places.

    >>> is_injective("(i, j) -> (i * 3 + j)", [4, 4]).collision
    ((0, 3), (1, 0))
    """
    box = asked_box(layout, shape, facts)
    return Injectivity(True) if box.inverse() is not None else _by_proof(box)


def _by_listing(box: Box, work: int) -> Injectivity | None:
    """By the place of every index, if all is constant and that is within `work`.

    That settles swizzles, on which isl gives up.
    """
    dims = [dim.atoms[0] for dim in box.map.dims]
    names = {dim.name for dim in dims}
    if any(size.atoms for size in box.shape) or any(e.variables - names for e in box.map.results):
        return None
    if math.prod(size.const for size in box.shape) * len(subterms([*box.map.results])) > work:
        return None
    seen: dict[tuple[int, ...], tuple[int, ...]] = {}
    for index in itertools.product(*(range(size.const) for size in box.shape)):
        point = Probe(dict(zip(dims, index, strict=True)))
        try:
            first = seen.setdefault(tuple(point.value(e) for e in box.map.results), index)
        except UndefinedError:
            continue
        if first is not index:
            return Injectivity(False, (first, index), _some_point(box.facts))
    return Injectivity(True)


def _some_point(facts: Facts) -> tuple[tuple[str, int], ...]:
    return tuple((facts.prove(FALSE).counterexample or {}).items())


def _by_proof(box: Box) -> Injectivity:
    if box.inside is None:
        return Injectivity(True)
    listed = _by_listing(box, _LIGHT_LISTING)
    if listed is not None:
        return listed
    others, claim = box.apart()
    verdict = box.inside.prove(claim)
    point = verdict.counterexample
    if point is None:
        listed = None if verdict.holds else _by_listing(box, _HEAVY_LISTING)
        return Injectivity(verdict.holds, reason=verdict.reason) if listed is None else listed
    first, second = sorted(
        tuple(point.pop(str(d)) for d in dims) for dims in (box.map.dims, others)
    )
    return Injectivity(False, (first, second), tuple(point.items()))


def invert(layout: MapLike, shape: Iterable[ExprLike], *, facts: FactsLike = None) -> AffineMap:
    """A map that takes each result of the box back to its index.

    It has the layout's symbols in their order, then any variables of the shape that it needs.

    >>> invert("(i, j) -> (i * 8 + j)", ["n", 8])
    affine_map<(d0) -> (d0 floordiv 8, d0 mod 8)>
    """
    box = asked_box(layout, shape, facts)
    inverse = box.inverse()
    if inverse is not None:
        symbols = tuple(dict.fromkeys(box.map.symbols + inverse.symbols))
        inverse = avoiding(inverse, frozenset(map(str, symbols)))
        return AffineMap(inverse.dims, inverse.results, symbols)
    found = _by_proof(box)
    if found.collision is None:
        raise AffineError(f"no formula was found for the inverse of {as_map(layout)}")
    where = "".join(f", with {name} = {value}" for name, value in found.symbols)
    first, second = found.collision
    raise AffineError(
        f"{as_map(layout)} has no inverse: {first} and {second} land on one place{where}"
    )
