"""Boils what a function asked for down to a few requirements that a person can act on."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

from affine import FALSE, TRUE, AffineError, Condition, ContradictionError, Expr, Facts, eq, symbol
from affine.view import Max, Min, Product, linear_parts, view, walk
from inference._interpreter.events import Clash
from inference._interpreter.scope import Kind, Need
from inference._interpreter.solution import Solution
from inference._ir.operations import Op
from inference._reports.records import Conflict, Forced, ProgramValue
from inference._rules.broadcast import without_broadcast
from inference._rules.needs import Requirement, as_it_reads, plainest
from inference._types.formulas import (
    MANY_VARIABLES,
    bounded_sum,
    conjuncts,
    is_unwieldy,
    narrowed,
    symbolic_divisors,
    zero_of,
)

_MAX_CROSS_CHECKED = 48


def requirement(need: Need) -> Requirement:
    op, is_exact = need.op, need.exact and need.kind is not Kind.LIMIT
    return Requirement(need.condition, op.name, need.why, 0, op.line, is_exact, op.node)


def premise(op: Op, why: str, condition: Condition = TRUE) -> Requirement:
    """What an answer rests on, though no operation needs it."""
    return Requirement(condition, op.name, why, 0, op.line, False, op.node)


def split(needs: Iterable[Need]) -> list[Need]:
    return [need._replace(condition=part) for need in needs for part in conjuncts(need.condition)]


def _divides(need: Need) -> bool:
    return bool(symbolic_divisors([need.condition]))


def _is_heavy(need: Need) -> bool:
    """Products of many variables, or of choices between quotients by a variable. As a fact it would
    slow each query, and settle next to none."""
    products = [node for part in walk(need.condition) if isinstance(node := view(part), Product)]
    if len(need.condition.variables) > MANY_VARIABLES:
        return bool(products)
    choices = [e for node in products for e in node.factors if isinstance(view(e), Min | Max)]
    return is_unwieldy(need.condition) or bool(symbolic_divisors(choices))


def _clashing(conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """A few of the conditions' parts that cannot all hold; none if they can."""
    try:
        Facts(*conditions)
    except ContradictionError as clash:
        return clash.conditions
    return ()


def _with(given: Facts, conditions: Sequence[Condition]) -> Facts:
    """Needs that passed one by one may clash in another order. Then none is taken as a fact."""
    return narrowed(given, *conditions) or given


class Summary:
    """What one function requires. `given` are the facts before its first operation."""

    def __init__(self, solution: Solution) -> None:
        self.given, top = solution.given, solution.top
        self.seniority = {name: rank for rank, name in enumerate(solution.signature.variables)}
        needs = split(top.needs)
        self.on_opaque = [need for need in needs if top.opaque_in(need.condition.variables)]
        # An opaque size that must equal a formula is that formula from then on.
        defined = self._definitions(need.condition for need in needs) if self.on_opaque else {}
        tied = {name: e for name, e in defined.items() if name in top.opaque}
        needs = [
            need._replace(condition=as_it_reads(need.condition.substitute(tied)))
            if top.opaque_in(need.condition.variables)
            else need
            for need in needs
        ]
        self.all_needs = [
            need
            for need in needs
            if not top.opaque_in(need.condition.variables) and need.condition != TRUE
        ]
        self.needs = self.minimal(self.all_needs, self.given)
        light = [need.condition for need in self.needs if not _is_heavy(need)]
        self._light = self.facts if len(light) == len(self.needs) else _with(self.given, light)
        self._equal = self._definitions(need.condition for need in self.needs)
        self.tidy = functools.cache(self._tidy)

    @functools.cached_property
    def facts(self) -> Facts:
        """With the heavy requirements, which a report of shapes alone never needs."""
        return _with(self.given, [need.condition for need in self.needs])

    def _definitions(self, conditions: Iterable[Condition]) -> dict[str, Expr]:
        """One variable per equality, said in those that remain: the earliest arguments."""
        images: dict[str, Expr] = {}
        for condition in conditions:
            if (zero := zero_of(condition)) is None:
                continue
            zero = zero.substitute({name: images[name] for name in zero.variables & images.keys()})
            for name in sorted(zero.variables, key=self._rank, reverse=True):
                parts = linear_parts(zero, [symbol(name)])
                if parts is not None and parts[0][0] in (1, -1):
                    image = -parts[1] * parts[0][0]
                    for old in [old for old, e in images.items() if name in e.variables]:
                        images[old] = images[old].substitute({name: image})
                    images[name] = image
                    break
        return images

    def _rank(self, name: str) -> tuple[int, int, str]:
        return self.seniority.get(name, len(self.seniority)), len(name), name

    def _tidy(self, e: Expr) -> Expr:
        """The plainest formula for `e` wherever the requirements hold."""
        try:
            if e.constant is not None:
                return e
            e = e.substitute(self._equal)
            if is_unwieldy(e):
                return e
            return without_broadcast(self._light.simplify(e), self._light)
        except AffineError:
            return e

    def minimal(self, needs: list[Need], given: Facts, *, drops_clashes: bool = True) -> list[Need]:
        """Each is restated where the others hold, earliest first, which keeps the whole exact.

        `drops_clashes` leaves out one that clashes with those before it, unless it is heavy.
        """
        kept = _uncovered(needs, given if drops_clashes else None)
        at = 0
        while at < len(kept) <= _MAX_CROSS_CHECKED:
            need = kept[at]
            if is_unwieldy(need.condition):
                at += 1
                continue
            # A division would vouch for its own divisor, so it cannot stand in for a plain need.
            others = [
                as_it_reads(other.condition)
                for other in kept
                if other is not need and (_divides(need) or not _divides(other))
                if other.kind is not Kind.LIMIT or need.kind is Kind.LIMIT
                if (other.exact or not need.exact) and not _is_heavy(other)
            ]
            plain = plainest(need.condition, _with(given, others))
            plain = need.condition if plain == FALSE else plain
            parts = [need._replace(condition=self._oriented(part)) for part in conjuncts(plain)]
            kept[at : at + 1] = parts
            at += len(parts)
        return sorted(kept, key=_divides)

    def tightest(self, limits: list[Need]) -> list[Need]:
        """Each limit that no other covers. A later requirement never stands in for one, since
        code before that requirement may rest on the limit."""
        plain = [need for need in limits if need.condition.variables <= self.seniority.keys()]
        return self.minimal(plain, self.given) + [need for need in limits if need not in plain]

    def _oriented(self, condition: Condition) -> Condition:
        """An equality with the latest argument alone on its left."""
        for name, e in self._definitions([condition]).items():
            return eq(symbol(name), e)
        return condition

    def forced(self, sizes: Sequence[Expr]) -> list[Forced]:
        found = []
        for size in sizes:
            value = self.tidy(size).constant
            if value is None or self.given.implies(eq(size, value)):
                continue
            for count, need in enumerate(self.all_needs, 1):
                facts = _with(self.given, [each.condition for each in self.all_needs[:count]])
                if facts.implies(eq(size, value)):
                    found.append(Forced(str(size), value, requirement(need)))
                    break
        return sorted(found, key=lambda each: each.reason.line or 0)

    def conflict(self, clash: Clash, assumed: Sequence[Condition]) -> Conflict:
        need, earlier = clash.need, clash.earlier
        background = [c for c in self.given.conditions if c not in assumed]
        suspects = [*assumed, *(each.condition for each in earlier)]
        culprits: set[Condition] = set()
        if not _clashing([*background, need.condition]):
            culprits = set(_clashing([*background, *suspects, need.condition]))

        def is_culprit(condition: Condition) -> bool:
            return not culprits.isdisjoint(conjuncts(condition))

        operands = dict(need.operands).items()
        return Conflict(
            requirement(need),
            tuple(requirement(each) for each in earlier if is_culprit(each.condition)),
            tuple(filter(is_culprit, assumed)),
            tuple(ProgramValue(v.name, v.line, v.type.text, found) for v, found in operands),
        )


def _uncovered(needs: Sequence[Need], given: Facts | None) -> list[Need]:
    """Drops each need that another implies by a constant, and with `given`, each that clashes.

    A limit never stands in for a need of the program's own.
    """
    kept: dict[tuple[object, bool], tuple[int, Need]] = {}
    heavy = {need.condition for need in needs if _is_heavy(need)}
    for need in needs:
        side, slack = bounded_sum(need.condition)
        is_limit = need.kind is Kind.LIMIT
        rivals = [kept[key][0] for key in {(side, False), (side, is_limit)} if key in kept]
        if any(other <= slack for other in rivals):
            continue
        if given is not None and need.condition not in heavy and len(kept) <= _MAX_CROSS_CHECKED:
            light = [old.condition for _, old in kept.values() if old.condition not in heavy]
            if narrowed(given, *light, need.condition) is None:
                continue
        for key in {(side, True), (side, is_limit)}:
            if key in kept and slack <= kept[key][0]:
                del kept[key]
        kept[side, is_limit] = slack, need
    return [need for _, need in kept.values()]
