"""A set of facts, digested into the forms that the deciding tiers read."""

from __future__ import annotations

from typing import Final, final

from affine._deciding.ranges import EVERYTHING, Interval, Ranges
from affine._values.arithmetic import add, multiply
from affine._values.condition import (
    CONDITION_ORDER,
    NONNEGATIVE,
    NONZERO,
    ZERO_VALUED,
    Condition,
    exprs_of,
    is_true,
    nonnegative,
    written_exprs,
)
from affine._values.expr import (
    FLOOR,
    MIN,
    MOD,
    PRODUCT,
    VARIABLE,
    ZERO,
    Atom,
    Expr,
    cost_of,
    of_atom,
    same,
    same_terms,
)
from affine._values.extrema import arms_of
from affine._values.polynomial import (
    content,
    divide,
    factors_of,
    gcd,
    merge,
    mirror,
    scale,
    shift,
    shrink,
    without,
)
from affine._values.traverse import symbolic_divisors, variables_in

_PROPAGATION_ROUNDS: Final = 4
_UNWRAP_DEPTH: Final = 6
_LONGEST_PROPAGATED: Final = 32
_LONGEST_CONGRUENCE: Final = 4


def positive_divisors(conditions: list[Condition]) -> list[Condition]:
    """What writing the conditions took for granted: each symbolic divisor is at least 1."""
    exprs = [e for condition in conditions for e in written_exprs(condition)]
    return [nonnegative(shift(divisor, -1)) for divisor in symbolic_divisors(exprs)]


def unwrapped(e: Expr) -> list[Expr]:
    """Expressions that are all non-negative exactly when `e` is, with one operation undone.

    `x // d >= s` is `x >= d*s`, `x // d <= s` is `x < d*s + d`, and `min(a, b) >= s` is both.
    """
    if not e.atoms:
        return []
    atom, coeff = e.atoms[-1], e.coeffs[-1]
    if atom.kind == FLOOR and coeff in (1, -1):
        num, den, rest = atom.args[0], atom.args[1], without(e, len(e.atoms) - 1)
        if coeff == 1:
            return [add(num, multiply(den, rest))]
        return [add(mirror(num), multiply(den, shift(rest, 1)))]
    arms = arms_of(e, MIN)
    return arms if len(arms) > 1 else []


def stated_multiples(zero: Expr) -> list[tuple[Expr, Expr]]:
    """Pairs `(x, d)` where `d` divides `x`, given `zero == 0`, and `x` is not just 0.

    `zero` is read modulo each divisor `d` of its terms, where `y mod d` is `y`. So `n mod t == 0`
    and `(n // t) * t == n` say the same, and `x mod t == y mod t` gives `x - y`.
    """
    found: list[tuple[Expr, Expr]] = []
    if len(zero.atoms) == 1 and zero.atoms[0].kind == MOD:
        found.append((shift(zero.atoms[0].args[0], zero.const), zero.atoms[0].args[1]))
    elif not zero.is_affine and len(zero.atoms) <= _LONGEST_CONGRUENCE:
        factors = [f for atom in zero.atoms for f in factors_of(atom) if not f.divisor]
        for divisor in dict.fromkeys([f.args[1] for f in factors if f.kind in (FLOOR, MOD)]):
            rest = zero
            for atom, coeff in zip(zero.atoms, zero.coeffs, strict=True):
                if atom.kind == MOD and same(atom.args[1], divisor):
                    rest = merge(merge(rest, of_atom(atom), -coeff), atom.args[0], coeff)
            rest = divide(rest, divisor)[1]
            if cost_of(rest) == 0:
                found.append((rest, divisor))
    return [pair for pair in found if not same(pair[0], ZERO)]


def _bounds_one_variable(c: Condition) -> bool:
    if c.kind > ZERO_VALUED or len(c.expr.atoms) != 1 or c.expr.atoms[0].kind != VARIABLE:
        return False
    return all(e.is_affine for e in c.written)


@final
class Component:
    """Facts that share variables with one another and with no others."""

    def __init__(self) -> None:
        self.conditions: list[Condition] = []
        self.variables: list[Atom] = []


@final
class Knowledge:
    """`conditions` are conjuncts. All that is derived from them is independent of their order."""

    def __init__(self, conditions: list[Condition]) -> None:
        self.conditions = conditions
        self.bounds: dict[Atom, Interval] = {}
        self.residues: dict[Atom, tuple[int, int]] = {}
        self.relations: dict[Atom, list[Expr]] = {}  # non-negative sums, under each of their atoms
        self.multiples: list[tuple[Expr, Expr]] = []  # (x, d) where d divides x
        self.has_equalities = False
        self.components: dict[Atom, Component] = {}
        self.is_box = all(_bounds_one_variable(c) for c in conditions)
        if self.is_box:
            for c in conditions:
                self._bound_atom(c.expr, c.kind == ZERO_VALUED)
            return
        stated = [c for c in conditions + positive_divisors(conditions) if not is_true(c)]
        self.conditions = sorted(dict.fromkeys(stated), key=CONDITION_ORDER)
        self._group()
        for c in self.conditions:
            self._digest(c)
        self._propagate()

    def ranges(self) -> Ranges:
        return Ranges(self.bounds, self.residues)

    def has_empty_range(self) -> bool:
        return any(interval.is_empty() for interval in self.bounds.values())

    def connected(self, variables: list[Atom]) -> list[Condition]:
        """The facts that can bear on the given variables."""
        if not self.is_box:
            groups = dict.fromkeys([self.components[v] for v in variables if v in self.components])
            return [c for group in groups for c in group.conditions]
        return [c for v in variables for c in bounding(v, self.bounds.get(v, EVERYTHING))]

    def states(self, e: Expr) -> bool:
        """Whether one fact says `e >= 0` outright."""
        for fact in self.relations.get(e.atoms[0], []):
            if fact.const <= e.const and same_terms(fact, e):
                return True
        return False

    def equalities_about(self, e: Expr) -> list[Expr]:
        """The expressions known to be zero that are connected to `e`."""
        if not self.has_equalities:
            return []
        return [c.expr for c in self.connected(variables_in([e])) if c.kind == ZERO_VALUED]

    def _group(self) -> None:
        for c in self.conditions:
            variables = variables_in(exprs_of(c))
            groups = list(
                dict.fromkeys([self.components[v] for v in variables if v in self.components])
            )
            home = max(groups, key=lambda group: len(group.variables)) if groups else Component()
            newcomers = [v for v in variables if v not in self.components]
            for group in groups:
                if group is not home:
                    home.conditions.extend(group.conditions)
                    newcomers.extend(group.variables)
            home.conditions.append(c)
            home.variables.extend(newcomers)
            for v in newcomers:
                self.components[v] = home

    def _digest(self, c: Condition) -> None:
        if c.kind == NONNEGATIVE:
            self._learn(c.expr, 0)
        elif c.kind == ZERO_VALUED:
            self._learn(c.expr, 0)
            self._learn(scale(c.expr, -1), 0)
            self.has_equalities = True
            self._learn_divisibility(c.expr)

    def _learn(self, e: Expr, depth: int) -> None:
        if not e.atoms:
            return
        e = shrink(e, content(e))
        if len(e.atoms) == 1:
            self._bound_atom(e, False)
        else:
            for atom in e.atoms:
                self.relations.setdefault(atom, []).append(e)
        if depth < _UNWRAP_DEPTH:
            for consequence in unwrapped(e):
                self._learn(consequence, depth + 1)

    def _bound_atom(self, e: Expr, exact: bool) -> None:
        rising = e.coeffs[0] > 0
        edge = -e.const if rising else e.const
        self._narrow(
            e.atoms[0],
            Interval(edge if rising or exact else None, edge if exact or not rising else None),
        )

    def _narrow(self, atom: Atom, interval: Interval) -> bool:
        old = self.bounds.get(atom)
        new = self.bounds[atom] = interval if old is None else old.meet(interval)
        return old is None or new.low != old.low or new.high != old.high

    def _learn_divisibility(self, e: Expr) -> None:
        if len(e.atoms) == 1 and e.atoms[0].kind == MOD and e.const < 0:
            self._learn(shift(e.atoms[0].args[1], e.const - 1), 0)  # `x mod d == r` needs `d > r`
        for multiple, divisor in stated_multiples(e):
            self.multiples.append((multiple, divisor))
            if not divisor.atoms and len(multiple.atoms) == 1:
                self._learn_residue(
                    multiple.atoms[0], multiple.coeffs[0], multiple.const, divisor.const
                )
        if 1 < len(e.atoms) <= _LONGEST_PROPAGATED:
            for at in range(len(e.atoms)):
                self._learn_residue(e.atoms[at], e.coeffs[at], e.const, content(without(e, at)))

    def _learn_residue(self, atom: Atom, coeff: int, const: int, modulus: int) -> None:
        """From `coeff * atom + const == 0 (mod modulus)`, joined with what is known already."""
        if modulus <= 1 or gcd(coeff, modulus) != 1:
            return
        residue = -const * pow(coeff, -1, modulus) % modulus
        old_modulus, old_residue = self.residues.get(atom, (1, 0))
        shared = gcd(modulus, old_modulus)
        if (residue - old_residue) % shared == 0:
            extra = modulus // shared
            steps = (
                (residue - old_residue) // shared * pow(old_modulus // shared, -1, extra) % extra
            )
            self.residues[atom] = (old_modulus * extra, old_residue + old_modulus * steps)

    def _propagate(self) -> None:
        sums = list(dict.fromkeys([e for group in self.relations.values() for e in group]))
        sums = [e for e in sums if len(e.atoms) <= _LONGEST_PROPAGATED]
        for _ in range(_PROPAGATION_ROUNDS):
            changed, ranges = False, self.ranges()
            for e in sums:
                for at in range(len(e.atoms)):
                    room, coeff = ranges.interval(without(e, at)).high, e.coeffs[at]
                    if room is not None:
                        edge = room // abs(coeff)
                        found = Interval(-edge, None) if coeff > 0 else Interval(None, edge)
                        changed |= self._narrow(e.atoms[at], found)
            changed |= self._trim_ends(self.ranges())
            if not changed:
                break
            sums.reverse()

    def _trim_ends(self, ranges: Ranges) -> bool:
        """Move bounds past the values that a `!=`, a residue or a non-zero product rules out."""
        changed = False
        for c in self.conditions:
            if c.kind == NONZERO:
                interval = ranges.interval(c.expr)
                if len(c.expr.atoms) == 1 and (interval.low == 0 or interval.high == 0):
                    self._bound_atom(
                        shift(c.expr, -1) if interval.low == 0 else mirror(c.expr), False
                    )
                    changed = True
        for atom, (modulus, residue) in self.residues.items():
            known = self.bounds.get(atom, EVERYTHING)
            low = None if known.low is None else known.low + (residue - known.low) % modulus
            high = None if known.high is None else known.high - (known.high - residue) % modulus
            changed |= self._narrow(atom, Interval(low, high))
        for atom, interval in list(self.bounds.items()):
            if atom.kind == PRODUCT and interval.at_least(1):
                for factor in atom.factors:
                    if ranges.atom_interval(factor).low == 0:
                        changed |= self._narrow(factor, Interval(1, None))
        return changed


def bounding(atom: Atom, interval: Interval) -> list[Condition]:
    """The conditions that keep `atom` within `interval`."""
    found: list[Condition] = []
    if interval.low is not None:
        found.append(nonnegative(Expr((atom,), (1,), -interval.low)))
    if interval.high is not None:
        found.append(nonnegative(Expr((atom,), (-1,), interval.high)))
    return found
