"""Turns canonical formulas into nodes: each atom is given a spelling, and each sum is factored."""

from __future__ import annotations

from functools import reduce

from affine._export.forms.comparisons import comparison, is_nonnegative
from affine._export.forms.divisions import UNSIGNED, Spelling, spellings
from affine._export.forms.factoring import Factoring
from affine._export.forms.idioms import Idiom, idioms_in, simplified_around
from affine._export.forms.nodes import DIVISION, Graph, Node, width_of
from affine._export.forms.polynomials import (
    Polynomial,
    add_to,
    divided,
    divided_by_term,
    length,
    operation_count,
    plus,
    substituted,
    times,
)
from affine._export.forms.scopes import Formula, Scopes
from affine._values.bitwise import bits_of, operands_of, xor_of
from affine._values.condition import ALL, Condition
from affine._values.condition_walks import divisors_of
from affine._values.expr import MIN, PRODUCT, VARIABLE, XOR, Atom, Expr, constant, of_atom
from affine._values.interning import variable_atom
from affine._values.polynomial import Sum, factors_of
from affine._values.traverse import bottom_up_if_deep

_LONGEST_CONTEXT = 256  # terms; in a longer sum, each atom is spelled as if it stood alone
_DEEPEST_SIMPLIFIED = 8


class Lowering:
    """An atom keeps the spelling that suits its first use, so that it is computed once."""

    def __init__(self, scopes: Scopes) -> None:
        self.graph = Graph()
        self._scopes = scopes
        self._factoring = Factoring(self.graph)
        self._sums: dict[Expr, Node] = {}
        self._images: dict[Node, Polynomial] = {}
        # Of the formula at hand:
        self._idioms: list[Idiom] = []
        self._needed_at = 0
        self._is_joined = False

    def formula(self, formula: Expr | Condition, needed_at: int, is_joined: bool = False) -> Node:
        """`needed_at` is the depth of the code that uses it. If it `is_joined` to a condition, it
        may be meant only where that holds."""
        self._needed_at, self._is_joined = needed_at, is_joined
        if isinstance(formula, Expr):
            return self._prepared(formula)
        self._is_joined |= bool(formula.parts)
        return self._prepared(formula)

    def _prepared(self, formula: Formula, without: Idiom | None = None) -> Node:
        outer = self._idioms
        self._idioms = [idiom for idiom in idioms_in(formula, self._scopes) if idiom != without]
        simple = simplified_around(formula, self._idioms, self._scopes)
        node = self._guarded(simple)
        # The simplifier turns `i floordiv 4 < n` into `i < n * 4`, which may overflow.
        if simple != formula and node.width > self._width_of_variables(formula):
            node = min(node, self._guarded(formula), key=lambda each: each.width)
        self._idioms = outer
        return node

    def _width_of_variables(self, formula: Expr | Condition) -> int:
        return max([self._leaf(variable_atom(name)).width for name in formula.variables], default=0)

    def _guarded(self, formula: Formula) -> Node:
        self._is_joined |= isinstance(formula, Condition) and bool(formula.parts)
        safe = self._scopes.guarded(formula, self._needed_at, self._is_joined)
        if safe != formula:  # its truncating divisions have other divisors now
            self._idioms += idioms_in(safe, self._scopes)
        return self._sum(safe) if isinstance(safe, Expr) else self._condition(safe)

    def _condition(self, c: Condition) -> Node:
        if c.kind < ALL:
            p = self._spelled(c.expr)
            const = p.pop((), 0)
            return comparison(self.graph, c, self._factoring.terms(p), const)
        if not c.parts:
            return self.graph.leaf("true" if c.kind == ALL else "false", None, 0, (0, 1))
        parts = sorted(map(self._condition, c.parts), key=_place_in_junction)
        kind = "and" if c.kind == ALL else "or"
        return reduce(lambda a, b: self.graph.operation(kind, a, b), parts)

    def _sum(self, e: Expr) -> Node:
        if e not in self._sums:
            self._sums[e] = self._factoring.node(self._spelled(e))
        return self._sums[e]

    def _leaf(self, atom: Atom) -> Node:
        """A variable, or a stand-in for an atom that is still to be spelled."""
        e = of_atom(atom)
        kind, value = ("var", atom.name) if atom.kind == VARIABLE else ("atom", atom)
        return self.graph.leaf(kind, value, self._scopes.depth_of(e), self._scopes.span(e))

    def _polynomial(self, e: Expr) -> Polynomial:
        p: Polynomial = {
            tuple(sorted(map(self._leaf, factors_of(atom)))): coeff
            for atom, coeff in zip(e.atoms, e.coeffs, strict=True)
        }
        if e.const:
            p[()] = e.const
        return p

    def _spelled(self, e: Expr) -> Polynomial:
        for atom in bottom_up_if_deep(e):
            if atom.kind > PRODUCT and self._leaf(atom) not in self._images:
                self._without_stand_ins(self._polynomial(of_atom(atom)))
        p = self._polynomial(e)
        if len(p) <= _LONGEST_CONTEXT:
            return self._without_stand_ins(self._with_idioms(p))
        total: Polynomial = {}
        for monomial, coeff in p.items():
            add_to(total, self._without_stand_ins({monomial: coeff}))
        return total

    def _with_idioms(self, p: Polynomial) -> Polynomial:
        while True:
            matches = []
            for idiom in self._idioms:
                terms = self._polynomial(idiom.value)
                multiple, rest = divided(p, terms)
                if multiple and length(p) - length(rest) >= length(terms) * len(multiple):
                    matches.append((idiom, multiple, rest))
            if not matches:
                return p
            idiom, multiple, rest = min(matches, key=lambda match: length(match[2]))
            operands = tuple([self._prepared(e, idiom) for e in idiom.operands])
            span, depth = self._scopes.span(idiom.value), self._scopes.depth_of(idiom.value)
            node = self.graph.factor(idiom.kind, operands, span, depth)
            p = plus(rest, times(multiple, {(node,): 1}))

    def _without_stand_ins(self, p: Polynomial) -> Polynomial:
        while True:
            waiting = {f: f.value for m in p for f in m if isinstance(f.value, Atom)}
            if not waiting:
                return p
            # An offset may bring in the atoms of a divisor, which lie deeper.
            leaf = max(waiting, key=lambda f: (waiting[f].depth, waiting[f].kind, waiting[f].size))
            if leaf not in self._images:
                self._images[leaf] = self._image(waiting[leaf], leaf, p)
            image = self._images[leaf]
            changed = substituted(p, leaf, image)
            if len(changed) > _LONGEST_CONTEXT:
                whole = self._factoring.node(self._without_stand_ins(image))
                changed = substituted(p, leaf, {(whole,): 1})
            p = changed

    def _image(self, atom: Atom, leaf: Node, context: Polynomial) -> Polynomial:
        if atom.kind == XOR:
            return {(self._xor(atom),): 1}
        if atom.kind < MIN:
            chosen = self._division(atom, leaf, context)
            span = self._scopes.span((of_atom(atom) - chosen.offset) * chosen.sign)
            operands = tuple(map(self._sum, chosen.operands))
            node = self.graph.factor(chosen.kind, operands, span, leaf.depth)
            return self._polynomial(chosen.offset) | {(node,): chosen.sign}
        is_plain = atom.cost == 1 and all(
            m == (leaf,) and abs(coeff) == 1 for m, coeff in context.items() if leaf in m
        )
        low = None if is_plain else self._lower_of_two_values(atom, leaf)
        if low is None:
            return {(self._extremum(atom, leaf),): 1}
        return self._polynomial(constant(low)) | {(self._flag(atom, low + 1),): 1}

    def _xor(self, atom: Atom) -> Node:
        """The instruction takes operands that are not negative, so each is cut to its bits."""
        operands, bits = operands_of(atom), bits_of(atom)
        node = self._prepared(operands[0] % 2**bits)
        for at in range(1, len(operands)):
            value = xor_of(operands[: at + 1], bits)
            pair = node, self._prepared(operands[at] % 2**bits)
            span, depth = self._scopes.span(value), self._scopes.depth_of(value)
            node = self.graph.factor("xor", pair, span, depth)
        return node

    def _lower_of_two_values(self, atom: Atom, leaf: Node) -> int | None:
        """`k`, if a minimum or maximum is always `k` or `k + 1`, as those of `select` are."""
        limit = atom.args[0].constant
        if limit is None:
            return None
        low, e = limit - (atom.kind == MIN), of_atom(atom)
        return low if self._scopes.facts[leaf.depth].implies((low <= e) & (e <= low + 1)) else None

    def _flag(self, atom: Atom, high: int) -> Node:
        """1 where a minimum or maximum has the higher of its two values, and 0 elsewhere."""
        test = is_nonnegative(of_atom(atom) - high)
        if atom.depth <= _DEEPEST_SIMPLIFIED:
            # Beside `t >= 1`, the simplifier turns a divisor `max(t, 1)` into `t`.
            simple = self._scopes.simplified(test)
            is_exposed = not {*divisors_of([simple], False)} <= {*divisors_of([test], False)}
            test = self._scopes.guarded(simple, self._needed_at, self._is_joined or is_exposed)
        operands = self._condition(test), self.graph.constant(1), self.graph.constant(0)
        return self.graph.factor("select", operands, (0, 1))

    def _extremum(self, atom: Atom, leaf: Node) -> Node:
        kind = "min" if atom.kind == MIN else "max"
        arms = sorted(
            map(self._sum, atom.args), key=lambda n: (n.depth, n.kind == "const", -n.cost)
        )
        result: list[Node] = []
        for depth in sorted({arm.depth for arm in arms}):
            # A balanced tree keeps the text of a wide extremum quadratic.
            level = [arm for arm in arms if arm.depth == depth]
            while len(level) > 1:
                pairs = zip(level[::2], level[1::2], strict=False)
                paired = [self.graph.factor(kind, pair, leaf.span) for pair in pairs]
                level = paired + level[2 * len(paired) :]
            result = [self.graph.factor(kind, (*level, *result), leaf.span)] if result else level
        return result[0]

    def _division(self, atom: Atom, leaf: Node, context: Polynomial) -> Spelling:
        """The cheapest spelling of those that the facts allow."""
        rests: dict[tuple[int, Expr], tuple[int, int, int]] = {}

        def price(spelling: Spelling) -> tuple[int, ...]:
            kind, (num, _), sign, offset = spelling
            if (sign, offset) not in rests:
                # Here the stand-in is the respelled division.
                p = substituted(context, leaf, self._polynomial(offset) | {(leaf,): sign})
                negatives = sum([coeff < 0 for coeff in p.values()])
                cost = operation_count(p) + (negatives == len(p))
                rests[sign, offset] = cost, abs(p.get((), 0)), negatives
            cost, const, negatives = rests[sign, offset]
            cost += operation_count(self._polynomial(num))
            cost += all(coeff < 0 for coeff in (*num.coeffs, num.const - 1))
            if kind not in UNSIGNED:
                cost += DIVISION
            negatives += sum([coeff < 0 for coeff in num.coeffs])
            largest = max(map(abs, (1, *num.coeffs)))
            return (
                width_of(self._scopes.span(num)),
                # Where no fact bounds the variables, a huge number is the likeliest to overflow.
                width_of((0, max(largest, abs(num.const)))),
                cost,
                largest,
                const,
                abs(num.const),
                negatives,
                num.const,
            )

        known = self._scopes.dividing_by(atom.args[1], leaf.depth)
        return next(
            spelling
            for spelling in sorted(spellings(atom, _beside(leaf, context), self._scopes), key=price)
            if spelling.kind not in UNSIGNED or known.implies(spelling.operands[0] >= 0)
        )


def _place_in_junction(part: Node) -> tuple[int, bool]:
    """Outer loops' parts come first, and then `0 <= i` before `i < n`."""
    return part.depth, not part.operands or part.operands[0].kind != "const"


def _beside(leaf: Node, p: Polynomial) -> list[Expr]:
    """Each `k` of plain variables and numbers such that `p` holds a multiple of `leaf + k`."""
    weight = p.get((leaf,))
    if weight is None:
        return []
    multiples = divided_by_term(p, (), weight)[0]
    terms = Sum(multiples.get((), 0))
    for monomial, coeff in multiples.items():
        if len(monomial) == 1 and monomial[0].kind == "var" and monomial[0].depth <= leaf.depth:
            terms.add_term(variable_atom(str(monomial[0].value)), coeff)
    return [constant(terms.const), terms.result()]
