"""Rules that users give for their own operations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from affine import (
    AffineError,
    Condition,
    ConditionLike,
    Expr,
    ExprLike,
    Facts,
    LimitError,
    as_condition,
    as_expr,
)
from inference._chains.chain import Inferred
from inference._errors import UserRuleError
from inference._interpreter.site import Rule, Site
from inference._ir.effects import PURE, Effects
from inference._ir.operations import UNKNOWN_ELEMENT, Value
from inference._rules.needs import place_of
from inference._rules.shapes import require_sizes
from inference._types.errors import ShapeError
from inference._types.types import MemRefType, TensorType, Type, formulas_of
from inference._values.known import Known, Shaped


def _as_seen(value: Value, known: Known) -> Type | Expr | Condition | None:
    if isinstance(known, Shaped):
        # The pass keeps a shape or a buffer view as a list of sizes, but it is no tensor.
        return None if value.type.text.startswith("!") and not value.type.template else known.type
    return known if isinstance(known, Expr | Condition) else None


class Operation:
    """One operation of a program, as a user's rule sees it.

    A rule returns one entry per result: a shape, a type, the result of a shape rule, an expression
    for an integer, or None for "no formula". A size within a shape may be None too.
    """

    def __init__(self, site: Site) -> None:
        self._site = site
        self._read: list[Value] = []
        self._written: list[Value] = []

    @property
    def name(self) -> str:
        """The operation's name, such as `"my.pool"`."""
        return self._site.op

    @property
    def operands(self) -> tuple[Any, ...]:
        """A symbolic type for a tensor or memref, an `Expr` for an integer, a `Condition` for an
        `i1`, and None for anything else."""
        return tuple(map(_as_seen, self._site.operands, self._site.known(self._site.operands)))

    @property
    def contents(self) -> tuple[tuple[Expr | None, ...] | None, ...]:
        """For each operand, its elements in row-major order if it is a small integer tensor that
        is followed, and else None. An element without a formula is None too."""
        known = self._site.known(self._site.operands)
        lists = [k.elements if isinstance(k, Shaped) else None for k in known]
        return tuple(
            None if each is None else tuple(e if isinstance(e, Expr) else None for e in each)
            for each in lists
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
        self._site.require(_in_scope(self._site, as_condition(condition)), "{}", why)

    def reads(self, operand: int, subscripts: Sequence[ExprLike] | None = None) -> None:
        """State that it reads the element of an operand at these subscripts, or else all of it.

        Once a rule states an access, the operation is taken to have no others.
        """
        self._access(self._read, operand, subscripts)

    def writes(self, operand: int, subscripts: Sequence[ExprLike] | None = None) -> None:
        """State that it writes the element of an operand at these subscripts, or else all of it."""
        self._access(self._written, operand, subscripts)

    def touches_no_memory(self) -> None:
        """State that it has no accesses. Unless its rule says so, `check` calls it unknown."""
        self._site.state_effects(PURE)

    def _access(
        self, values: list[Value], operand: int, subscripts: Sequence[ExprLike] | None
    ) -> None:
        site, known = self._site, self._site.known(self._site.operands)
        if not 0 <= operand < len(known) or not isinstance(found := known[operand], Shaped):
            raise AffineError(f"operand {operand} is no tensor or memref of known rank")
        value, shape = site.operands[operand], found.type.shape
        if subscripts is not None and len(subscripts) != len(shape):
            raise AffineError(f"operand {operand} has rank {len(shape)}, not {len(subscripts)}")
        # For this one access the effects have just this operand, so it is recorded in that mode.
        site.state_effects(
            Effects(reads=operand) if values is self._read else Effects(writes=operand)
        )
        if subscripts is None:
            site.access(value, [as_expr(0)] * len(shape), shape, claims=())
        else:
            site.access(value, [_in_scope(site, as_expr(each)) for each in subscripts])
        values.append(value)
        site.state_effects(Effects(reads=lambda _: self._read, writes=lambda _: self._written))


UserRule: TypeAlias = Callable[
    [Operation], Sequence[Type | Inferred[Type] | Sequence[ExprLike | None] | ExprLike | None]
]


_Formula = TypeVar("_Formula", Expr, Condition)


def _in_scope(site: Site, formula: _Formula) -> _Formula:
    """A made-up variable would pass for an argument's, and nothing would ever give it a value."""
    if strangers := sorted(name for name in formula.variables if not site.is_variable(name)):
        raise AffineError(f"`{strangers[0]}` is no variable of the program; None means no formula")
    return formula


def _element_of(value: Value) -> str:
    """The element type as it is declared. A shape alone says nothing of it."""
    declared = value.type.template or value.type.stated
    return UNKNOWN_ELEMENT if declared is None else declared.element


def _known_from(site: Site, value: Value, given: Any) -> Known:
    if isinstance(given, Inferred):
        for reason in given.reasons:
            site.require(_in_scope(site, reason.condition), "{}", reason.why, exact=reason.exact)
        given = given.type
    if given is None:
        return None
    template = value.type.template
    if template is None and not value.type.is_open:
        if value.type.bits == 1:
            return _in_scope(site, as_condition(given))
        return _in_scope(site, as_expr(given))
    if not isinstance(given, TensorType | MemRefType):
        if isinstance(given, list | tuple):
            given = [
                site.fresh(is_size=True, is_data=True) if size is None else size for size in given
            ]
        given = TensorType(given, _element_of(value))
    for formula in formulas_of(given):
        _in_scope(site, formula)
    require_sizes(given.shape, site)
    return Shaped(given)


def _results_from(site: Site, given: Sequence[Any]) -> list[Known]:
    try:
        return [_known_from(site, *pair) for pair in zip(site.results, given, strict=True)]
    except TypeError as error:
        raise UserRuleError(f"the rule for {site.op} gave a wrong result: {error}") from None


def adapted(rule: UserRule) -> Rule:
    def run(site: Site) -> list[Known]:
        try:
            given = rule(Operation(site))
            if not isinstance(given, list | tuple) or len(given) != len(site.results):
                wanted = f"a list with one entry for each of its {len(site.results)} results"
                raise UserRuleError(f"the rule for {site.op} must return {wanted}")
            results = _results_from(site, given)
        except (ShapeError, LimitError, UserRuleError):
            raise
        except AffineError as error:
            place = place_of(site.operation.line, site.operation.node)
            raise UserRuleError(f"{place}: the rule for {site.op} failed: {error}") from error
        site.uncounted("its rule does not say how many it does")
        site.run_blindly()
        return results

    return run
