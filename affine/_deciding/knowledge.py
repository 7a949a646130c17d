"""A set of facts, as ranges of lone variables and as components."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import mypyc_attr

from affine._deciding.component import Component
from affine._deciding.ranges import EVERYTHING, Interval, Ranges, bounding, stated_interval
from affine._values.condition import (
    ALL,
    ZERO_VALUED,
    Condition,
    is_false,
    nonnegative,
    variables_of,
)
from affine._values.condition_walks import divisors_of, was_written_with_divisor
from affine._values.expr import VARIABLE, Atom, Expr, same_terms
from affine._values.order import compare_atoms
from affine._values.polynomial import shift
from affine._values.traverse import atom_variables, variables_in

_NO_SUMS: Final[list[Expr]] = []


def is_positive(divisor: Expr) -> Condition:
    return nonnegative(shift(divisor, -1))


def positive_divisors(conditions: list[Condition]) -> list[Condition]:
    """What writing the conditions took for granted: each symbolic divisor is at least 1."""
    if not any(was_written_with_divisor(c) for c in conditions):
        return []
    return [is_positive(divisor) for divisor in divisors_of(conditions, True)]


def flattened(conditions: list[Condition]) -> list[Condition]:
    parts: list[Condition] = []
    for c in conditions:
        if c.kind == ALL:
            for part in c.parts:
                parts.append(part)
        else:
            parts.append(c)
    return parts


def is_range(c: Condition) -> bool:
    return c.kind <= ZERO_VALUED and len(c.expr.atoms) == 1 and c.expr.atoms[0].kind == VARIABLE


def _narrow(bounds: dict[Atom, Interval], c: Condition) -> bool:
    """Take in the range `c`. False if no value is left."""
    variable, stated = c.expr.atoms[0], stated_interval(c.expr, c.kind == ZERO_VALUED)
    old = bounds.get(variable)
    new = bounds[variable] = stated if old is None else old.meet(stated)
    return not new.is_empty()


@final
@mypyc_attr(acyclic=True)
class _Group:
    """A component in the making."""

    def __init__(self, facts: list[Condition], box: dict[Atom, Interval]) -> None:
        self.facts = facts
        self.box = box
        self.is_merged = False


@final
@mypyc_attr(acyclic=True)
class Knowledge:
    """Never changed once it is made, and independent of the order in which its facts came.

    The tables are those of all its components together. `bounds` also has the lone variables.
    """

    def __init__(self, bounds: dict[Atom, Interval], tables: Knowledge | None) -> None:
        self.bounds = bounds
        self.components: dict[Atom, Component] = {} if tables is None else tables.components
        self.residues: dict[Atom, tuple[int, int]] = {} if tables is None else tables.residues
        self.relations: dict[Atom, list[Expr]] = {} if tables is None else tables.relations
        self.multiples: list[tuple[Expr, Expr]] = [] if tables is None else tables.multiples
        self.with_equalities: list[Component] = [] if tables is None else tables.with_equalities
        self.unwitnessed: list[Component] = [] if tables is None else tables.unwitnessed
        self.is_box: bool = tables is None or tables.is_box

    def extended(self, parts: list[Condition]) -> Knowledge | None:
        """With more conjuncts, or None if some range is left empty. Only the components that they
        touch are made anew, and those are `unwitnessed`."""
        new = Knowledge(self.bounds.copy(), self)
        others: list[Condition] = []
        for c in parts:
            if is_range(c) and (self.is_box or c.expr.atoms[0] not in self.components):
                if not _narrow(new.bounds, c):
                    return None
            elif is_false(c):
                return None
            elif c.kind != ALL:
                others.append(c)
        return new if not others or new._regroup(others) else None

    def without(self, components: list[Component]) -> Knowledge:
        new = Knowledge(self.bounds.copy(), self)
        new._own_tables()
        for component in components:
            new._remove(component)
        new._list_multiples()
        return new

    def _own_tables(self) -> None:
        self.components, self.residues = self.components.copy(), self.residues.copy()
        self.relations = self.relations.copy()
        self.with_equalities, self.unwitnessed = list(self.with_equalities), list(self.unwitnessed)

    def _regroup(self, facts: list[Condition]) -> bool:
        self._own_tables()
        groups: list[_Group] = []
        homes: dict[Atom, _Group] = {}
        for c in facts:
            home: _Group | None = None
            for v in variables_of(c):
                group = homes.get(v)
                if group is None:
                    group = self._opened(v, home, homes)
                    if group is not home:
                        groups.append(group)
                home = group if home is None or home is group else _merged(home, group, homes)
            assert home is not None
            if not is_range(c):
                home.facts.append(c)
            elif not _narrow(home.box, c):
                return False
        for group in groups:
            if not group.is_merged:
                component = Component(group.facts, group.box)
                if component.digest.is_empty:
                    return False
                self._add(component)
        self._list_multiples()
        return True

    def _opened(self, v: Atom, home: _Group | None, homes: dict[Atom, _Group]) -> _Group:
        """A group with what is known of `v` so far: `home`, if that is just a range."""
        old = self.components.get(v)
        if old is None:
            group = homes[v] = _Group([], {}) if home is None else home
            group.box[v] = self.bounds.get(v, EVERYTHING)
            return group
        self._remove(old)
        group = _Group(list(old.facts), old.box.copy())
        for each in old.variables:
            homes[each] = group
        return group

    def _remove(self, component: Component) -> None:
        digest = component.digest
        for v in component.variables:
            del self.components[v]
        for atom in digest.bounds:
            del self.bounds[atom]
        for atom in digest.residues:
            del self.residues[atom]
        for atom in digest.relations:
            del self.relations[atom]
        if digest.zeros:
            self.with_equalities.remove(component)
        if component.witness is None:
            self.unwitnessed.remove(component)

    def _add(self, component: Component) -> None:
        digest = component.digest
        for v in component.variables:
            self.components[v] = component
        self.bounds.update(digest.bounds)
        if digest.residues:
            self.residues.update(digest.residues)
        self.relations.update(digest.relations)
        self.unwitnessed.append(component)
        if digest.zeros:
            listed, first = self.with_equalities, component.variables[0]
            at = len(listed)
            while at and compare_atoms(listed[at - 1].variables[0], first) > 0:
                at -= 1
            listed.insert(at, component)

    def _list_multiples(self) -> None:
        self.multiples = [pair for each in self.with_equalities for pair in each.digest.multiples]
        self.is_box = not self.components

    def ranges(self) -> Ranges:
        return Ranges(self.bounds, self.residues)

    def touched(self, variables: list[Atom]) -> list[Component]:
        found: dict[Component, None] = {}
        for v in variables:
            component = self.components.get(v)
            if component is not None:
                found[component] = None
        return list(found)

    def connected(self, variables: list[Atom]) -> list[Condition]:
        """The facts that can bear on the given variables."""
        found = [c for component in self.touched(variables) for c in component.conditions()]
        for v in variables:
            if v not in self.components:
                found.extend(bounding(v, self.bounds.get(v, EVERYTHING)))
        return found

    def sums_with(self, atom: Atom) -> list[Expr]:
        """The sums with a term in `atom` that are known not to be negative."""
        return self.relations.get(atom, _NO_SUMS)

    def limited_products(self, atom: Atom) -> list[Atom]:
        """The products connected to `atom` that some fact bounds from above."""
        first = atom if atom.kind == VARIABLE else atom_variables(atom)[0]
        component = self.components.get(first)
        return [] if component is None else component.digest.limited

    def remainders_near(self, e: Expr) -> list[Atom]:
        """The remainders that the facts connected to `e` compare with other terms."""
        if len(e.atoms) < 2:
            return []
        return [a for each in self.touched(variables_in([e])) for a in each.digest.remainders]

    def states(self, e: Expr) -> bool:
        """Whether one fact says `e >= 0` outright."""
        for fact in self.sums_with(e.atoms[0]):
            if fact.const <= e.const and same_terms(fact, e):
                return True
        return False

    def has(self, c: Condition) -> bool:
        """Whether `c` is one of the facts of a component."""
        component = None if self.is_box else self.components.get(variables_of(c)[0])
        return component is not None and component.states(c)

    def equalities_about(self, e: Expr) -> list[Expr]:
        """The expressions known to be zero that are connected to `e`."""
        if not self.with_equalities:
            return []
        return [zero for each in self.touched(variables_in([e])) for zero in each.digest.zeros]


def _merged(a: _Group, b: _Group, homes: dict[Atom, _Group]) -> _Group:
    large, small = (a, b) if len(a.box) >= len(b.box) else (b, a)
    large.facts.extend(small.facts)
    large.box.update(small.box)
    for v in small.box:
        homes[v] = large
    small.is_merged = True
    return large


NOTHING: Final = Knowledge({}, None)
