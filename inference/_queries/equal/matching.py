"""Proves that two dataflows give each output the same operations on the same inputs.

A *claim* says that a term of `before` equals one of `after`, at the pairs of instances in a
relation. The first claims are on the outputs. A claim on two operations holds if they are the same
operation and their operands are equal, so it leads to claims on the origins of those operands. It
ends at two inputs, which must be one cell, or at two formulas, which must have one value.

A recurrence would go on for ever, one iteration at a time. So a claim that comes round again is
*widened* to all pairs that meet the linear equations of those seen so far. For a sum over `k` and
the same sum in tiles, the pairs `n - 1` and `n - 2` lead to all pairs with `k == tile * 4 + point`.
That is only a guess, but it is then proved like any claim. The proof is an induction on time, as
each claim rests only on claims about earlier instances.

This is the method of Verdoolaege, Janssens and Bruynooghe, "Equivalence checking of static affine
programs using widening to handle recurrences" (2012).
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Collection, Iterator, Sequence

from affine import Facts, eq, symbol
from affine.relations import NotAffineError, Relation
from affine.view import Or, view
from inference._dataflow.flow import Flow, Node
from inference._dataflow.trace import Apply, Array, Choice, Number, Read, Term, Undefined
from inference._queries.equal.likeness import Likeness
from inference._queries.equal.sums import SumMatcher
from inference._types.formulas import narrowed, numbered_dims

_Pair = tuple[Term, Term]


class MismatchError(Exception):
    """A claim could not be proved. It fails, if at all, only at these `sizes`."""

    def __init__(self, why: str, sizes: Relation) -> None:
        self.why, self.sizes = why, sizes


def _described(node: Node) -> str:
    if isinstance(node, Array):
        name = node.name if node.place is None else node.place.frame.name
        if node.constants is not None:
            return "an element of a constant"
        return f"what {name} held at first" if node.is_given else f"an unwritten element of {name}"
    if isinstance(node, Number):
        return f"the number {node.formula} on line {node.op.line}"
    return f"the value of {node.op.name} on line {node.op.line}"


def _is_undefined(node: Node) -> bool:
    return isinstance(node, Undefined) or (isinstance(node, Array) and not node.is_given)


def _head(term: Term) -> object:
    return term.operator.name if isinstance(term, Apply) else None


class Matcher:
    """`is_excused` tells whether `before` has no valid run at some sizes.

    With `sums`, it also looks for sums in another order, and takes more care over which operand
    goes with which. `covered` gets the instances of the `wanted` terms of `after` that it matches.
    """

    def __init__(
        self,
        flows: tuple[Flow, Flow],
        facts: Facts,
        is_excused: Callable[[Relation], bool],
        wanted: Collection[Term],
        sums: SumMatcher | None = None,
    ) -> None:
        (self.before, self.after), self.universe = flows, flows[0].universe
        self._facts, self._is_excused, self._sums = facts, is_excused, sums
        self._likeness = Likeness(*flows)
        self.covered: dict[Term, Relation | None] = dict.fromkeys(wanted)
        self._claims: dict[_Pair, Relation] = {}
        self._waiting: list[tuple[float, float, int, _Pair]] = []
        self._queued: set[_Pair] = set()
        self._now: tuple[float, float] | None = None

    def prove(self) -> None:
        """Raises `MismatchError` unless all outputs are equal."""
        written = [array for flow in (self.before, self.after) for array in flow.writes]
        for array in {each.name: each for each in written if each.is_output}.values():
            owner = self.before if array in self.before.writes else self.after
            rank = len(owner.writes[array][0].subscripts)
            a, b = (flow.final(array, rank) for flow in (self.before, self.after))
            self._compare(a, b, self.universe.part(rank, 0, rank).at(self.before.sizes))
        # The latest terms go first, so that all claims on a term are in before it is looked at.
        while self._waiting:
            pair = heapq.heappop(self._waiting)[-1]
            self._queued.remove(pair)
            self._now = pair[0].position, pair[1].position
            self._settle(*pair, self._claims[pair])

    def _compare(self, a: Term, b: Term, pairs: Relation) -> None:
        if self._sums is not None and self._sums.operator_of(a, b) is not None:
            self._claim(a, b, pairs)
        else:
            self._compare_origins(a, b, pairs)

    def _compare_origins(self, a: Term, b: Term, pairs: Relation) -> None:
        firsts, seconds = self.before.origins(a), self.after.origins(b)
        for x, back in [(a, None)] if firsts is None else firsts:
            if not (moved := pairs if back is None else back.inverse().then(pairs)):
                continue
            for y, other in [(b, None)] if seconds is None else seconds:
                if both := moved if other is None else moved.then(other):
                    self._claim_nodes(x, y, both)

    def _claim_nodes(self, a: Node, b: Node, pairs: Relation) -> None:
        if not any(isinstance(x, Read) or (isinstance(x, Term) and x.operands) for x in (a, b)):
            self._compare_leaves(a, b, pairs)
            return
        x = self.before.initial(a, pairs.ranks[0]) if isinstance(a, Array) else a
        y = self.after.initial(b, pairs.ranks[1]) if isinstance(b, Array) else b
        if any(isinstance(each, Read | Choice) for each in (a, b)) or (x, y) == (a, b):
            self._claim(x, y, pairs)
        else:
            self._fail(a, b, pairs)

    def _claim(self, a: Term, b: Term, pairs: Relation) -> None:
        known = self._claims.get((a, b))
        if known is not None:
            if pairs <= known:
                return
            pairs |= known
            if self._now is not None and (a.position, b.position) >= self._now:
                first, second = self.before.lifted(a.nest), self.after.lifted(b.nest)
                hull = first.inverse().then(pairs).then(second).hull()
                wider = first.then(hull).then(second.inverse())
                pairs = wider if pairs <= wider else wider | pairs
        self._claims[a, b] = pairs.tidied()
        if (a, b) not in self._queued:
            self._queued.add((a, b))
            heapq.heappush(self._waiting, (-a.position, -b.position, len(self._claims), (a, b)))

    def _settle(self, a: Term, b: Term, pairs: Relation) -> None:
        if self._sums is not None and (found := self._sums.match(a, b, pairs)) is not None:
            for x, y, addends in found:
                self._compare(x, y, addends)
        elif isinstance(a, Read | Choice) or isinstance(b, Read | Choice):
            self._compare_origins(a, b, pairs)
        else:
            for x, y in list(self._operands(a, b, pairs)):
                moved = self.before.reach(a.nest, x).inverse().then(pairs)
                self._compare(x, y, moved.then(self.after.reach(b.nest, y)))

    def _operands(self, a: Term, b: Term, pairs: Relation) -> Iterator[_Pair]:
        """Goes down both terms as far as they are operations in the same loops."""
        stack, seen = [(a, b)], {(a, b)}
        while stack:
            x, y = stack.pop()
            if not (isinstance(x, Apply) and isinstance(y, Apply) and _head(x) == _head(y)):
                self._fail(x, y, pairs)
                continue
            if len(x.arguments) != len(y.arguments):
                self._fail(x, y, pairs)
                continue
            if y in self.covered and (y.nest.is_by_data or not x.nest.is_by_data):
                earlier = self.covered[y]
                self.covered[y] = pairs.targets() if earlier is None else earlier | pairs.targets()
            for pair in zip(x.arguments, self._in_order(x, y, pairs), strict=True):
                if pair not in seen:
                    seen.add(pair)
                    if self._is_near(pair[0], a) and self._is_near(pair[1], b):
                        stack.append(pair)
                    else:
                        yield pair

    def _is_near(self, operand: Term, user: Term) -> bool:
        if not isinstance(operand, Apply) or len(operand.nest.loops) != len(user.nest.loops):
            return False
        return self._sums is None or not operand.operator.associates

    def _in_order(self, a: Apply, b: Apply, pairs: Relation) -> Sequence[Term]:
        """The operands of `b`, swapped if they commute and then look more like those of `a`."""
        straight, swapped = b.arguments, b.arguments[::-1]
        if not b.operator.commutes:
            return straight
        if self._sums is not None:
            is_alike = pairs <= self._likeness.of_operands(a, b, straight)
            return straight if is_alike else swapped
        scores = [
            sum(
                self._outline(x) == self._outline(y) for x, y in zip(a.arguments, each, strict=True)
            )
            for each in (straight, swapped)
        ]
        return swapped if scores[1] > scores[0] else straight

    @staticmethod
    def _outline(term: Term) -> object:
        if isinstance(term, Read):
            return term.array.is_given and term.array.name
        return _head(term) or type(term)

    def _compare_leaves(self, a: Node, b: Node, pairs: Relation) -> None:
        if isinstance(a, Number) and isinstance(b, Number):
            pairs = self._unequal(a, b, pairs)
        elif _is_undefined(a) and _is_undefined(b):
            return
        elif isinstance(a, Array) and isinstance(b, Array):
            if a.name == b.name and a.is_given and b.is_given:
                pairs -= self.universe.part(pairs.ranks[0], 0, pairs.ranks[0])
        elif isinstance(a, Apply) and isinstance(b, Apply) and _head(a) == _head(b):
            return
        self._fail(a, b, pairs)

    def _unequal(self, a: Number, b: Number, pairs: Relation) -> Relation:
        """The pairs at which two formulas may differ."""
        try:
            return pairs - self._likeness.of_numbers(a, b)
        except NotAffineError:
            pass
        names, values = list[str](), []
        for number in (a, b):
            own = list(map(str, number.nest.variables))
            if not number.formula.variables <= {*own, *self.universe.sizes}:
                return pairs
            fresh = numbered_dims(len(own), {*self.universe.sizes, *names})
            names += map(str, fresh)
            values.append(number.formula.substitute(dict(zip(own, fresh, strict=True))))
        where = self.universe.condition(pairs, list(map(symbol, names)))
        for case in node.parts if isinstance(node := view(where), Or) else [where]:
            facts = narrowed(self._facts, case)
            if facts is not None and not facts.prove(eq(*values)):
                return pairs
        return pairs - pairs

    def _fail(self, a: Node, b: Node, pairs: Relation) -> None:
        if pairs and not self._is_excused(pairs.sizes()):
            first, second = _described(a), _described(b)
            if first == second and isinstance(a, Array):
                second = "another element of that"
            why = f"where `before` has {first}, `after` may have {second}"
            raise MismatchError(why, pairs.sizes())
