"""Complete search for an integer point, or for an optimum, by branching over isl's polyhedra.

Every operation becomes a dimension with the rows that define it, which is exact for quasi-affine
input. Disjunctions (`or`, `!=`, which arm an extremum takes) are branched on only when a sample
breaks them. A product starts as an unconstrained dimension and is tightened by lemmas and splits,
so emptiness is still a proof, but a sample counts only once the original conditions hold at it.
"""

from __future__ import annotations

from typing import final

from affine._deciding.budgets import (
    ATOMS_PER_CASE,
    CASES_PER_HEAVY,
    CASES_PER_HEAVY_CALL,
    FEW_CHOICES,
    HEAVY_COEFFICIENT,
    LEMMA_CASES,
    LEMMA_OPERATIONS,
    LIGHT_COEFFICIENT,
    SEARCH_ATOMS,
    SPLIT_DEPTH,
)
from affine._deciding.elimination import definition, remainder_gap
from affine._deciding.lemmas import product_lemmas, three_ways, unordered_pair
from affine._deciding.ranges import Interval, Ranges, bounding, stated_interval
from affine._deciding.witness import all_hold
from affine._isl.context import OutOfBudgetError
from affine._isl.polyhedra import Allowance, Polyhedron
from affine._values.bitwise import bit_by_bit, operands_of
from affine._values.condition import (
    ALL,
    NONZERO,
    ZERO_VALUED,
    Condition,
    all_of,
    any_of,
    exprs_of,
    negate,
    nonnegative,
    zero_valued,
)
from affine._values.condition_walks import holds_at
from affine._values.expr import MIN, MOD, PRODUCT, VARIABLE, XOR, Atom, Expr, of_atom
from affine._values.polynomial import cofactor, merge, mirror, scale, shift
from affine._values.traverse import Point, subterms


def _rows_and_choices(conditions: list[Condition]) -> tuple[list[Condition], list[Condition]]:
    rows: list[Condition] = []
    choices: list[Condition] = []
    pending = conditions[::-1]
    while pending:
        c = pending.pop()
        if c.kind == ALL:
            pending.extend(c.parts)
        elif c.kind < NONZERO:
            rows.append(c)
        else:
            choices.append(c)
    return rows, choices


def _options(choice: Condition) -> list[Condition]:
    if choice.kind == NONZERO:
        return [nonnegative(shift(choice.expr, -1)), nonnegative(mirror(choice.expr))]
    return list(choice.parts)


def _ranges_of(rows: list[Condition]) -> Ranges | None:
    """What the rows on a single atom say, or None if they clash."""
    given: dict[Atom, Interval] = {}
    for row in rows:
        if len(row.expr.atoms) == 1:
            atom, stated = row.expr.atoms[0], stated_interval(row.expr, row.kind == ZERO_VALUED)
            known = given[atom] = stated.meet(given.get(atom, stated))
            if known.is_empty():
                return None
    return Ranges(given, {})


@final
class _Node:
    def __init__(
        self, region: Polyhedron, rows: list[Condition], choices: list[Condition], splits: int
    ) -> None:
        self.region = region
        self.rows = rows
        self.choices = choices
        self.splits = splits

    def child(self, conditions: list[Condition], splits: int = 0) -> _Node:
        rows, choices = _rows_and_choices(conditions)
        choices = self.choices + choices
        return _Node(self.region.meet(rows), self.rows + rows, choices, self.splits + splits)

    def branches(self, choice: Condition) -> list[_Node]:
        rest = [other for other in self.choices if other is not choice]
        node = _Node(self.region, self.rows, rest, self.splits)
        options = _options(choice)
        if len(self.choices) <= FEW_CHOICES:
            return [node.child([option]) for option in reversed(options)]
        # Among many choices, cases that overlap would each be refuted again and again.
        found: list[_Node] = []
        for at, option in enumerate(options):
            earlier = [negate(other) for other in options[:at] if other.kind < ALL]
            case = node.case([option, *[c for c in earlier if c.kind < NONZERO]])
            if case is not None:
                found.append(case)
        return found[::-1]

    def case(self, conditions: list[Condition]) -> _Node | None:
        """The child, with each choice that intervals leave one option taken. None if one has none.

        A choice that intervals show to hold is kept, as the polyhedron may not know as much.
        """
        rows, choices = _rows_and_choices(conditions)
        choices = self.choices + choices
        while True:
            ranges = _ranges_of(self.rows + rows)
            if ranges is None:
                return None
            forced: list[Condition] = []
            left: list[Condition] = []
            for choice in choices:
                options = _options(choice)
                possible = [option for option in options if ranges.truth(option) is not False]
                if not possible:
                    return None
                if len(possible) == 1:
                    forced.append(possible[0])
                else:
                    left.append(choice if len(possible) == len(options) else any_of(possible))
            more, opened = _rows_and_choices(forced)
            rows, choices = rows + more, left + opened
            if not forced:
                news = [row for row in dict.fromkeys(rows) if row not in self.rows]
                return _Node(self.region.meet(news), self.rows + news, choices, self.splits)

    def broken_choice(self, sample: dict[Atom, int]) -> Condition | None:
        relaxed = Point(sample)
        relaxed.computed = sample
        for choice in self.choices:
            if not holds_at(choice, relaxed):
                return choice
        return None


def _by_cases(product: Atom, ranges: Ranges) -> Condition | None:
    """The exact definition of a product with a factor of two values, such as a select's flag."""
    for factor in product.factors:
        interval = ranges.atom_interval(factor)
        if interval.low is not None and interval.at_most(interval.low + 1):
            rest = cofactor(of_atom(product), factor)[0]
            cases: list[Condition] = []
            for value in (interval.low, interval.low + 1):
                is_value = zero_valued(shift(of_atom(factor), -value))
                cases.append(all_of([is_value, zero_valued(merge(of_atom(product), rest, -value))]))
            return any_of(cases)
    return None


def _defining(atom: Atom, ranges: Ranges) -> list[Condition]:
    gaps = definition(atom)
    rows = [nonnegative(gap) for gap in gaps]
    if atom.kind == MOD:
        rows.append(zero_valued(remainder_gap(atom)))
    if atom.kind >= MIN:
        rows.append(any_of([nonnegative(scale(gap, -1)) for gap in gaps]))
    if atom.kind == XOR:
        spelled = bit_by_bit(operands_of(atom), ranges.bits_in_use(atom))
        rows.append(zero_valued(merge(of_atom(atom), spelled, -1)))
    cases = _by_cases(atom, ranges)
    if cases is not None:
        rows.append(cases)
    if not atom.affine or atom.kind >= MIN:
        for inner in atom.factors or (atom,):
            rows += bounding(inner, ranges.atom_interval(inner))
    return rows


@final
class Search:
    """One query. `cases` caps the polyhedra that it may examine."""

    def __init__(self, conditions: list[Condition], ranges: Ranges, cases: int) -> None:
        self.conditions = conditions
        self.ranges = ranges
        self.cases_left = cases
        self.allowance = Allowance(1 + cases // CASES_PER_HEAVY_CALL)
        self.heavy_left = cases // CASES_PER_HEAVY
        self.products: list[Atom] = []
        self.node_cost = 1

    def _root(self, extra: list[Expr]) -> _Node:
        formula = list(self.conditions)
        atoms: dict[Atom, None] = {}
        exprs = extra + [e for c in formula for e in exprs_of(c)]
        while exprs:
            new = [atom for atom in subterms(exprs) if atom not in atoms]
            if len(atoms) + len(new) > SEARCH_ATOMS:
                raise OutOfBudgetError(f"it involves more than {SEARCH_ATOMS} operations")
            atoms.update(dict.fromkeys(new))
            rows = [row for atom in new for row in _defining(atom, self.ranges)]
            formula += rows
            exprs = [e for row in rows for e in exprs_of(row)]
        self.products = [
            atom for atom in atoms if atom.kind == PRODUCT and _by_cases(atom, self.ranges) is None
        ]
        self.node_cost = 1 + len(atoms) // ATOMS_PER_CASE
        root = _Node(Polyhedron.over(list(atoms)), [], [], 0)
        return root.child(list(dict.fromkeys(formula)))

    def _spend(self, amount: int) -> None:
        self.cases_left -= amount * self.node_cost
        if self.cases_left < 0:
            raise OutOfBudgetError(
                "no proof or counterexample was found for its products or symbolic divisors"
                if self.products
                else "it needs more case splits than the budget allows"
            )

    def _with_lemmas(self, node: _Node) -> Polyhedron:
        self._spend(LEMMA_CASES)
        largest = HEAVY_COEFFICIENT if self.heavy_left else LIGHT_COEFFICIENT
        lemmas = product_lemmas(node.rows, self.products, largest)
        if any(abs(coeff) > LIGHT_COEFFICIENT for lemma in lemmas for coeff in lemma.expr.coeffs):
            self.heavy_left -= 1
        atoms = list(node.region.dims) + [a for lemma in lemmas for a in lemma.expr.atoms]
        return Polyhedron.over(atoms, LEMMA_OPERATIONS).meet(node.rows + lemmas)

    def _tighter_sample(self, node: _Node, sample: dict[Atom, int]) -> dict[Atom, int] | None:
        region = self._with_lemmas(node)
        try:
            return region.sample(self.allowance)
        except OutOfBudgetError:
            self._spend(LEMMA_CASES * LEMMA_CASES)
            return sample

    def _real_point(self, sample: dict[Atom, int]) -> dict[Atom, int] | None:
        values = {atom: value for atom, value in sample.items() if atom.kind == VARIABLE}
        return values if all_hold(self.conditions, values) else None

    def find_point(self) -> dict[Atom, int] | None:
        """A point at which the conditions hold, or None if there is none."""
        stack = [self._root([])]
        abandoned = False
        while stack:
            node = stack.pop()
            self._spend(1)
            sample = node.region.sample(self.allowance)
            if sample is not None and self.products and node.broken_choice(sample) is None:
                if self._real_point(sample) is None:
                    sample = self._tighter_sample(node, sample)
            if sample is None:
                continue
            point = self._real_point(sample)
            if point is not None:
                return point
            choice = node.broken_choice(sample)
            if choice is not None:
                stack += node.branches(choice)
            elif node.splits < SPLIT_DEPTH:
                stack += [node.child([way], 1) for way in reversed(self._split(node, sample))]
            else:
                abandoned = True
        if abandoned:
            self._spend(self.cases_left + 1)
        return None

    def _split(self, node: _Node, sample: dict[Atom, int]) -> list[Condition]:
        """Cases that cover everything, in each of which the lemmas say more about a product."""
        gap = unordered_pair(self.products, {atom: sample[atom] for atom in node.region.dims})
        if gap is not None and not any(way in node.rows for way in three_ways(gap)):
            return three_ways(gap)
        for product in self.products:
            value = 1
            for factor in product.factors:
                value *= sample[factor]
            if value == sample[product]:
                continue
            open_factors: list[tuple[int, int, Atom]] = []
            for factor in product.factors:
                own = of_atom(factor)
                low, high = (
                    node.region.maximum(scale(own, -1), self.allowance),
                    node.region.maximum(own, self.allowance),
                )
                if low is None or high is None or -low < high:
                    smallest = Interval(None if low is None else -low, high).nearest(0)
                    width = 1 << 40 if low is None or high is None else high + low
                    open_factors.append((width + abs(smallest), smallest, factor))
            if open_factors:
                _, smallest, factor = min(open_factors, key=lambda entry: entry[0])
                return three_ways(shift(of_atom(factor), -smallest))
        # The factors are all fixed, but no row says so yet for the lemmas to multiply.
        for product in self.products:
            for factor in product.factors:
                ways = three_ways(shift(of_atom(factor), -sample[factor]))
                if ways[0] not in node.rows:
                    return ways
        raise OutOfBudgetError("no proof or counterexample was found for its products")

    def upper_bound(self, e: Expr) -> int | None:
        """The greatest value of `e` (an upper bound, if there are products), or None."""
        best: int | None = None
        stack = [self._root([e])]
        while stack:
            node = stack.pop()
            self._spend(2)
            region = self._with_lemmas(node) if self.products else node.region
            if best is not None:
                region = region.meet([nonnegative(shift(e, -best - 1))])
            sample = region.sample(self.allowance)
            if sample is None:
                continue
            top = region.maximum(e, self.allowance)
            if top is None:
                if not node.choices:
                    return None
                stack += node.branches(node.choices[0])
                continue
            sample = region.meet([nonnegative(shift(e, -top))]).sample(self.allowance) or sample
            choice = node.broken_choice(sample)
            if choice is None:
                best = top
            else:
                stack += node.branches(choice)
        if best is None:
            raise OutOfBudgetError("the facts have no point")
        return best
