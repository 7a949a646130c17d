"""The result of a rule, and how one rule builds on the result of another."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from affine import AffineMap, Condition, ContradictionError, Expr, Facts, eq
from affine._using.boxes import in_box
from affine._using.facts import FactsLike, as_facts
from affine._using.symbolic_bounds import names_in as names_known
from affine._values.condition import FALSE, TRUE, all_of
from affine._values.expr import ZERO
from affine._values.maps import numbered_dims
from inference._rules.errors import ShapeError
from inference._rules.needs import Ledger, Requirement
from inference._rules.type_parser import as_type
from inference._rules.types import (
    MemRefType,
    Shape,
    Type,
    formulas_of,
    is_unknown,
    like,
    strided_parts,
    with_formulas,
)

_Kind = TypeVar("_Kind", bound=Type, covariant=True)


@dataclass(frozen=True)
class Inferred(Generic[_Kind]):
    """What a rule, or a chain of rules, gives. Pass it to the next rule as its source."""

    type: _Kind
    """The result, with simplified formulas."""
    source_index: AffineMap | None
    """From an index of the result to the index in the chain's first source."""
    has_source: Condition
    """Over the dims of `source_index`: where the element comes from the source and is no padding."""
    reasons: tuple[Requirement, ...]
    """Each of `requires`, with the step that asked for it and why."""
    source: Type
    """The chain's first source."""
    facts: Facts
    """The given facts, the requirements, and that no size is negative."""
    steps: int

    @property
    def requires(self) -> tuple[Condition, ...]:
        """The conditions that could not be proved, under which the result is right."""
        return tuple(reason.condition for reason in self.reasons)

    def __repr__(self) -> str:
        needs = f" if {' and '.join(map(_enclosed, self.requires))}" if self.reasons else ""
        return f"Inferred({self.type}{needs})"


def _enclosed(condition: Condition) -> str:
    return f"({condition})" if condition.parts else str(condition)


Source: TypeAlias = Type | Inferred[Type] | str


def type_of(source: Source) -> Type:
    return source.type if isinstance(source, Inferred) else as_type(source)


class Step(Ledger):
    """One rule applied to a type or to an earlier result."""

    def __init__(self, op: str, source: Source, facts: FactsLike) -> None:
        self.source = type_of(source)
        self.earlier = source if isinstance(source, Inferred) else None
        if self.earlier is None:
            super().__init__(op, facts, self.source.shape)
            return
        known = self.earlier.facts
        added = [c for c in as_facts(facts).conditions if c not in known.conditions]
        super().__init__(op, known.assume(*added), (), self.earlier.reasons, self.earlier.steps)

    def result(
        self,
        result: Type,
        index: Callable[[Shape], Iterable[Expr]] | None,
        has_source: Callable[[Shape, Shape], Condition] | None = None,
    ) -> Inferred[Type]:
        """`index` takes an index of `result` to one of this step's source; `has_source` takes both."""
        result = with_formulas(result, map(self.facts.simplify, formulas_of(result)))
        first = self.source if self.earlier is None else self.earlier.source
        before = self.earlier and self.earlier.source_index
        source_index, real = None, TRUE
        if index is not None and (self.earlier is None or before is not None):
            known = (
                *formulas_of(result),
                *formulas_of(self.source),
                *(before.symbols if before else ()),
            )
            dims = numbered_dims(
                len(result.shape), names_known(self.facts, *known) | _layout_names(self.source)
            )
            source_index, real = AffineMap(dims, [0] * len(first.shape)), FALSE
            # With no index at all, any map is right.
            with contextlib.suppress(ContradictionError):
                filled = [size >= 1 for size in (*result.shape, *self.source.shape)]
                inside = self.facts.assume(*in_box(dims, result.shape), *filled)
                place = tuple(map(inside.simplify, index(dims)))
                real = TRUE if has_source is None else has_source(dims, place)
                if self.earlier and before:
                    real = all_of(
                        [
                            real,
                            self.earlier.has_source.substitute(
                                dict(zip(before.dims, place, strict=True))
                            ),
                        ]
                    )
                    place = tuple(map(inside.simplify, before(*place)))
                source_index, real = AffineMap(dims, place), inside.simplify(real)
        return Inferred(
            result, source_index, real, tuple(self.reasons), first, self.facts, self.step + 1
        )


def _layout_names(source: Type) -> frozenset[str]:
    layout = source.layout if isinstance(source, MemRefType) else None
    return frozenset(map(str, layout.symbols if layout else ()))


def check_declared(
    inferred: Source, declared: Type | str, *, facts: FactsLike = None
) -> Inferred[Type]:
    """Hold a declared result type against the inferred one. A `?` agrees with anything.

    >>> check_declared("tensor<{n ceildiv 8}x8xf32>", "tensor<2x?xf32>").requires
    (n >= 9, n <= 16)
    """
    step, stated = Step("check_declared", inferred, facts), as_type(declared)
    found = step.source
    if like(found, [ZERO] * len(found.shape)) != like(stated, [ZERO] * len(stated.shape)):
        problem = (
            f"{stated.to_mlir()} differs from the inferred {found.to_mlir()} in more than sizes"
        )
        raise ShapeError(step.op, problem, "match its kind, rank, element type and attributes")
    pairs = [
        (f"dim {at}", *pair) for at, pair in enumerate(zip(found.shape, stated.shape, strict=True))
    ]
    if isinstance(found, MemRefType) and isinstance(stated, MemRefType):
        pairs += _layout_pairs(found, stated, step.op)
    for what, formula, wanted in pairs:
        if not is_unknown(wanted):
            why = "{} is {}, and must equal the declared {}"
            step.require(
                eq(formula, wanted), why, what, formula, wanted, hint=f"declare {formula} or `?`"
            )
    return step.result(found, lambda index: index)


def _layout_pairs(found: MemRefType, stated: MemRefType, op: str) -> list[tuple[str, Expr, Expr]]:
    if found.layout == stated.layout and (
        found.layout or (found.is_identity and stated.is_identity)
    ):
        return []
    if stated.is_identity:
        stated = MemRefType(found.shape, found.element)
    (strides, offset), (wanted, start) = strided_parts(found, op), strided_parts(stated, op)
    pairs = [(f"stride {at}", *pair) for at, pair in enumerate(zip(strides, wanted, strict=True))]
    return [*pairs, ("the offset", offset, start)]
