"""The statements of a nest, and the elements that each touches."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from affine._errors import AffineError
from affine._loops.loops import Loop, well_scoped
from affine._values.condition import TRUE, Condition, ConditionLike, as_condition
from affine._values.expr import Expr, ExprLike, as_expr
from affine._values.parser import parse_either


@dataclass(frozen=True, init=False)
class Footprint:
    """The elements that an access touches in one iteration of a nest.

    They are its `subscripts`, at each iteration of its own inner `loops` at which `where` holds.
    That describes a vector, a statement under an `if`, or a nest that is not perfect.

    >>> Footprint(["i", "k"], [Loop("k", 0, "i")])
    [i, k] for k = 0 to i
    """

    subscripts: tuple[Expr, ...]
    loops: tuple[Loop, ...]
    where: Condition

    def __init__(
        self,
        subscripts: Iterable[ExprLike],
        loops: Iterable[Loop] = (),
        where: ConditionLike = TRUE,
    ) -> None:
        if isinstance(subscripts, str | Expr):
            raise TypeError(f"an access must be a list of subscripts, such as [{subscripts!r}]")
        object.__setattr__(self, "subscripts", tuple(map(as_expr, subscripts)))
        object.__setattr__(self, "loops", tuple(loops))
        object.__setattr__(self, "where", as_condition(where))

    def __repr__(self) -> str:
        guard = [] if self.where == TRUE else [f"if {self.where}"]
        return " ".join([str(list(self.subscripts)), *map(str, self.loops), *guard])


Accesses: TypeAlias = Iterable[Footprint | Iterable[ExprLike]]


_ByArray: TypeAlias = Mapping[str, Accesses] | Iterable[tuple[str, Accesses]]
_Named: TypeAlias = Mapping[str, ExprLike | Condition] | Iterable[tuple[str, ExprLike | Condition]]


def as_footprint(access: Footprint | Iterable[ExprLike]) -> Footprint:
    return access if isinstance(access, Footprint) else Footprint(access)


def as_formula(value: object) -> Expr | Condition:
    if isinstance(value, str):
        return parse_either(value)
    return value if isinstance(value, Condition) else as_expr(value)


def _by_array(given: _ByArray) -> tuple[tuple[str, tuple[Footprint, ...]], ...]:
    if isinstance(given, list) and not all(isinstance(each, tuple) for each in given):
        raise TypeError("expected accesses by the name of their array, such as {'a': [['i', 'j']]}")
    return tuple((name, tuple(map(as_footprint, found))) for name, found in dict(given).items())


@dataclass(frozen=True, init=False)
class LoopStatement:
    """One statement of a nest that has several. It runs in its `loops`, wherever `where` holds.

    A list of them is in the order of the program. Two neighbours stand in the same loops as far as
    their `loops` start alike, so give a loop that only follows another a variable of its own.

    `writes` and `reads` have the accesses to each array. One that `is_reduction` only adds to the
    element that it writes, so its iterations may do that in any order. For `to_statements`, `body`
    is its code, which may use the names of the `formulas`.

    >>> LoopStatement([Loop("i", 1, "n")], {"b": [["i"]]}, {"a": [["i - 1"], ["i"]]})
    for i = 1 to n: b[i] from a[i - 1], a[i]
    """

    loops: tuple[Loop, ...]
    writes: tuple[tuple[str, tuple[Footprint, ...]], ...]
    reads: tuple[tuple[str, tuple[Footprint, ...]], ...]
    where: Condition
    is_reduction: bool
    formulas: tuple[tuple[str, Expr | Condition], ...]
    body: str

    def __init__(
        self,
        loops: Iterable[Loop],
        writes: _ByArray = (),
        reads: _ByArray = (),
        *,
        where: ConditionLike = TRUE,
        is_reduction: bool = False,
        formulas: _Named = (),
        body: str = "",
    ) -> None:
        object.__setattr__(self, "loops", tuple(well_scoped(loops, nested=True)))
        object.__setattr__(self, "writes", _by_array(writes))
        object.__setattr__(self, "reads", _by_array(reads))
        object.__setattr__(self, "where", as_condition(where))
        object.__setattr__(self, "is_reduction", bool(is_reduction))
        named = tuple((name, as_formula(each)) for name, each in dict(formulas).items())
        object.__setattr__(self, "formulas", named)
        object.__setattr__(self, "body", body)
        if is_reduction and sum(len(found) for _, found in self.writes) != 1:
            raise AffineError(f"a reduction writes one element, but this does not: {self}")

    def __repr__(self) -> str:
        written, read = (
            ", ".join(f"{name}{access}" for name, found in side for access in found)
            for side in (self.writes, self.reads)
        )
        head = [*map(str, self.loops), *([] if self.where == TRUE else [f"if {self.where}"])]
        return f"{', '.join(head)}: {written or 'nothing'}" + (f" from {read}" if read else "")


def as_statements(given: Iterable[object]) -> list[LoopStatement] | None:
    """None if they are not statements. Raises if their names would be ambiguous."""
    listed = list(given)
    found = [each for each in listed if isinstance(each, LoopStatement)]
    if not found:
        return None
    if len(found) < len(listed):
        raise TypeError("expected loops or statements, but not both in one list")
    counters = {str(loop.var) for each in found for loop in each.loops}
    for each in found:
        if strays := _free_names(each) & counters:
            raise AffineError(
                f"`{min(strays)}` is the variable of another statement's loop: {each}"
            )
    return found


def _free_names(statement: LoopStatement) -> set[str]:
    def names(loops: Iterable[Loop], formulas: Iterable[Expr | Condition]) -> set[str]:
        return {name for each in formulas for name in each.variables}.union(
            *(e.variables for loop in loops for e in (loop.lower, loop.upper, loop.step))
        )

    found = names(statement.loops, [statement.where, *dict(statement.formulas).values()])
    for _, accesses in (*statement.writes, *statement.reads):
        for each in accesses:
            own = {str(loop.var) for loop in each.loops}
            found |= names(each.loops, [each.where, *each.subscripts]) - own
    return found - {str(loop.var) for loop in statement.loops}


def sizes_of(statements: Iterable[LoopStatement]) -> set[str]:
    return set[str]().union(*map(_free_names, statements))


def shared_depth(first: LoopStatement, second: LoopStatement) -> int:
    """How many loops stand around both of two neighbours."""
    pairs = enumerate(zip(first.loops, second.loops, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first.loops), len(second.loops)))


def positions(statements: Sequence[LoopStatement]) -> list[list[int]]:
    """For each statement, the place of each of its loops among its siblings, and then its own."""
    found = [[0] * (len(statements[0].loops) + 1)]
    for previous, each in itertools.pairwise(statements):
        depth, last = shared_depth(previous, each), found[-1]
        found.append([*last[:depth], last[depth] + 1, *[0] * (len(each.loops) - depth)])
    return found
