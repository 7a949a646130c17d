"""Searches for two iterations of a nest that meet some equations and conditions."""

from __future__ import annotations

from collections.abc import Sequence

from affine._errors import AffineError
from affine._facts import Facts, Verdict
from affine._loops.loops import Loop, well_scoped
from affine._loops.nest import Nest, assuming
from affine._loops.ordering.examples import refuted
from affine._values.condition import (
    FALSE,
    ZERO_VALUED,
    Condition,
    all_of,
    any_of,
    conjuncts,
    eq,
    is_false,
    is_true,
    zero_valued,
)
from affine._values.expr import MOD, VARIABLE, Expr
from affine._values.linear import linear_parts
from affine._values.maps import AffineMap, MapLike, as_map
from affine._values.polynomial import coefficient, degree, divide
from affine._values.traverse import mentions, variables_in

_NEVER = Verdict(True)
_MOST_CARRIES = 3  # how many rows apart two flattened subscripts may be, and still be taken apart


def as_order(order: MapLike, depth: int) -> AffineMap:
    given = as_map(order)
    if len(given.dims) != depth:
        raise AffineError(f"{given} takes {len(given.dims)} indices, but the nest is {depth} deep")
    return given


def times_of(order: AffineMap, loops: Sequence[Loop]) -> tuple[Expr, ...]:
    variables = [loop.var for loop in well_scoped(loops, nested=True)]
    if shared := [symbol for symbol in order.symbols if symbol in variables]:
        raise AffineError(f"`{shared[0]}` is a symbol of {order}, and also a loop's variable")
    for dim, variable in zip(order.dims, variables, strict=True):
        if dim != variable and dim in variables:
            listed = ", ".join(map(str, variables))
            raise AffineError(f"{order} lists the loops out of turn; its dims must be ({listed})")
    return order(*variables)


def precedes(first: Sequence[Expr], second: Sequence[Expr]) -> Condition:
    """The condition that one tuple is lexicographically less than the other."""
    equal = [eq(a, b) for a, b in zip(first, second, strict=True)]
    return any_of([all_of([*equal[:at], first[at] < second[at]]) for at in range(len(first))])


class Twins:
    """A nest's variables, which stand for an earlier iteration, and a copy for a later one."""

    def __init__(self, nest: Nest) -> None:
        self._nest, self._copies = nest, dict[Expr, Expr]()
        self.copy: dict[Expr, Expr] = {var: self.copy_of(var) for var in nest.variables}
        self.earlier = [var * sign for var, sign in zip(self.copy, nest.signs, strict=True)]
        self.later = self.of_later(self.earlier)
        domain = nest.domain()
        self.domain = domain + [c.substitute(self.copy) for c in domain]

    def copy_of(self, var: Expr) -> Expr:
        if var not in self._copies:
            self._copies[var] = self._nest.fresh(f"{var}_")
        return self._copies[var]

    def of_later(self, exprs: Sequence[Expr]) -> list[Expr]:
        return [e.substitute(self.copy) for e in exprs]


class _Way:
    """One way to meet some equations: values for some variables, and the equations left."""

    def __init__(self, values: dict[Expr, Expr], zeros: list[Expr]) -> None:
        self.values, self.zeros = values, zeros
        self.condition: Condition | None = None  # with the domain; it is made when it is needed


def _has_clashing_steps(domain: Condition) -> bool:
    """The classic GCD test: `j mod 2 == 0` rules out `(j + 1) mod 2 == 0`. It spares isl."""
    offsets: dict[tuple[Expr, int], int] = {}
    for part in conjuncts(domain):
        if part.kind != ZERO_VALUED or part.expr.coeffs != (1,):
            continue
        atom = part.expr.atoms[0]
        if atom.kind == MOD and (step := atom.divisor):
            done = atom.args[0]
            offset = (done.const + part.expr.const) % step
            if offsets.setdefault((done - done.const, step), offset) != offset:
                return True
    return False


class Meeting:
    """Two iterations at which each of `zeros` is 0. `domain` says that they are iterations."""

    def __init__(
        self, variables: list[Expr], zeros: list[Expr], domain: list[Condition], facts: Facts
    ) -> None:
        self.variables, self.zeros, self.domain, self.facts = variables, zeros, domain, facts
        self.ways = self._cases(zeros, {})

    def narrow(self, zero: Expr) -> None:
        """Adds an equation. Those that are solved already are not solved again."""
        ways: list[_Way] = []
        for way in self.ways:
            if (left := zero.substitute(way.values)).atoms:
                ways += self._cases([left, *way.zeros], way.values)
            elif left.const == 0:
                ways.append(way)
        self.zeros, self.ways = [zero, *self.zeros], ways

    def search(self, wanted: Condition, is_brief: bool = False) -> Verdict:
        """The verdict on the claim that `wanted` holds for no such pair."""
        verdict = _NEVER
        for way in self.ways:
            if is_false(rest := wanted.substitute(way.values)):
                continue
            if way.condition is None:
                within = all_of(self.domain).substitute(way.values)
                within = FALSE if _has_clashing_steps(within) else within
                way.condition = all_of([*(eq(e, 0) for e in way.zeros), within])
            if is_false(way.condition):
                continue
            found = refuted(rest & way.condition, self.facts, self.variables, is_brief)
            if is_brief and not found.holds:
                return Verdict(None)
            if (point := found.counterexample) is not None:
                return Verdict(False, self._completed(point, way.values))
            verdict = verdict if found.holds else found
        return verdict

    def values_of(self, e: Expr) -> list[Expr]:
        """What the equations alone make of `e`, in each way to meet them."""
        return [e.substitute(way.values) for way in self.ways]

    def _completed(self, point: dict[str, int], values: dict[Expr, Expr]) -> dict[str, int]:
        """With a value for each variable that was solved for, or that nothing constrains."""
        used = variables_in([*self.zeros, *self.variables, *values.values()])
        point = {each.name: 0 for each in used} | point
        return point | {str(var): value.evaluate(point) for var, value in values.items()}

    def _cases(self, zeros: list[Expr], values: dict[Expr, Expr]) -> list[_Way]:
        left = []
        for zero in zeros:
            if is_false(equation := zero_valued(zero)):
                return []
            if not is_true(equation):
                left.append(equation.expr)
        for at, zero in enumerate(left):
            if (solved := self._solved(zero)) is not None:
                values = {var: e.substitute(solved) for var, e in values.items()} | solved
                del left[at]
                return self._cases([e.substitute(solved) for e in left], values)
        for at, zero in enumerate(left):
            if not zero.is_affine and (splits := self._unflattened(zero, values)) is not None:
                del left[at]
                return [way for split in splits for way in self._cases([*split, *left], values)]
        return [_Way(values, left)]

    def _solved(self, zero: Expr) -> dict[Expr, Expr] | None:
        """One variable in terms of the others, if that brings no product or quotient of them."""
        for atom in zero.atoms:
            if atom.kind != VARIABLE and any(mentions(atom, v.atoms[0]) for v in self.variables):
                return None
        for var in self.variables:
            if (slope := coefficient(zero, var.atoms[0])) in (1, -1):
                return {var: var - zero * slope}
        return None

    def _unflattened(self, zero: Expr, values: dict[Expr, Expr]) -> list[list[Expr]] | None:
        """`s*a + b == 0` as the cases `a == k and b == -k*s`, if `b` is within a few times `s`.

        Strict bounds of `b` on both sides make `s` positive, and so bound `a`.
        """
        parts = linear_parts(zero, self.variables)
        known = assuming(self.facts, [c.substitute(values) for c in self.domain])
        if known is None:
            return []
        slopes = dict.fromkeys(s if s.coeffs[0] > 0 else -s for s in (parts or [()])[0] if s.atoms)
        for stride in sorted(slopes, key=lambda s: max(map(degree, s.atoms))):
            rows, rest = divide(zero, stride)
            carries = range(_MOST_CARRIES + 1)
            most = next((k for k in carries if known.implies(-rest < stride * (k + 1))), None)
            if most is None:
                continue
            least = next((-k for k in carries if known.implies(rest < stride * (k + 1))), None)
            if least is not None:
                return [[rows - k, rest + stride * k] for k in range(least, most + 1)]
        return None


def sizes_in(point: dict[str, int], nest: Nest) -> dict[str, int]:
    return {name: point.get(name, 0) for name in sorted(nest.sizes)}


def describe(point: dict[str, int]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in point.items())
