"""Rules that users give for their own operations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from affine import Condition, Expr, Facts
from affine._values.condition import ConditionLike, as_condition
from affine._values.expr import ExprLike, as_expr
from inference._mlir.dialects.shaped import require_sizes
from inference._mlir.dialects.unknown import visit_regions
from inference._mlir.reading.records import Value
from inference._mlir.values import Known, Shaped
from inference._mlir.walk import Rule, Site
from inference._rules.chain import Inferred
from inference._rules.types import MemRefType, TensorType, Type, as_shape


class Operation:
    """One operation of a program, as a user's rule sees it.

    A rule returns one entry per result: a shape, a type, the result of a shape rule, an expression
    for an integer, or None for "no formula".
    """

    def __init__(self, site: Site) -> None:
        self._site = site

    @property
    def name(self) -> str:
        """The operation's name, such as `"my.pool"`."""
        return self._site.op

    @property
    def operands(self) -> tuple[Any, ...]:
        """A symbolic type for a tensor or memref, an `Expr` for an integer, a `Condition` for an
        `i1`, and None for anything else."""
        known = self._site.known(self._site.operands)
        return tuple(
            k.type if isinstance(k, Shaped) else k if isinstance(k, Expr | Condition) else None
            for k in known
        )

    @property
    def attributes(self) -> dict[str, Any]:
        """Numbers, text, tuples, maps and sets; any other attribute is its MLIR text."""
        return {name: self._site.attribute(name) for name in self._site.operation.attribute_names()}

    @property
    def facts(self) -> Facts:
        """What holds where the operation runs."""
        return self._site.facts

    def require(self, condition: ConditionLike, why: str) -> None:
        """State what the operation needs of its operands."""
        self._site.require(as_condition(condition), "{}", why)


UserRule: TypeAlias = Callable[
    [Operation], Sequence[Type | Inferred[Type] | Sequence[ExprLike] | ExprLike | None]
]


def _known_from(site: Site, value: Value, given: Any) -> Known:
    if isinstance(given, Inferred):
        for reason in given.reasons:
            site.require(reason.condition, "{}", reason.why, exact=reason.exact)
        given = given.type
    if given is None:
        return None
    if value.type.template is None:
        return as_condition(given) if value.type.bits == 1 else as_expr(given)
    shape = given.shape if isinstance(given, TensorType | MemRefType) else as_shape(given)
    require_sizes(site, shape)
    return Shaped(
        given if isinstance(given, MemRefType) else TensorType(shape, value.type.template.element)
    )


def adapted(rule: UserRule) -> Rule:
    def run(site: Site) -> list[Known]:
        given = rule(Operation(site))
        if not isinstance(given, list | tuple) or len(given) != len(site.results):
            wanted = f"a list with one entry for each of its {len(site.results)} results"
            raise TypeError(f"the rule for {site.op} must return {wanted}")
        visit_regions(site)
        return [_known_from(site, *pair) for pair in zip(site.results, given, strict=True)]

    return run
