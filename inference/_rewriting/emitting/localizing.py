"""Restates a formula of the arguments as one of the values at hand, reusing all that it can."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence

from affine import AffineError, Expr, maximum, minimum, total
from affine.view import Const, FloorDiv, Max, Min, Mod, Product, Sum, Var, view
from inference._rewriting.editing.available import Available
from inference._rewriting.editing.values import Ssa

_HUGE = 1 << 48  # such a number describes wrapping, and new code with it might overflow


class UnavailableError(AffineError):
    """A formula cannot be computed here: a variable has no value, or it is too large."""

    def __init__(self) -> None:
        super().__init__("its formula is too large for 64 bits, or for a short run of operations")


def _length(e: Expr) -> int:
    node = view(e)
    return len(node.terms) + bool(node.constant) if isinstance(node, Sum) else int(e != 0)


class Localizer:
    """`hints` are values that a sum is likely to hold a multiple of. `fetch` makes a value for a
    variable that no index holds yet."""

    def __init__(
        self,
        available: Available,
        accepts: Callable[[Ssa], bool],
        hints: Sequence[Ssa],
        fetch: Callable[[Expr], Ssa | None],
    ) -> None:
        self._available, self._accepts, self._fetch = available, accepts, fetch
        usable = [each for each in hints if each.type == "index" and accepts(each)]
        self._hints = {each.formula: each for each in usable if each.formula is not None}
        self._done: dict[Expr, Expr] = {}

    def _find(self, e: Expr) -> Ssa | None:
        return self._hints.get(e) or self._available.find(("index", e), self._accepts)

    def __call__(self, e: Expr) -> Expr:
        if e.constant is not None:
            return e
        if e not in self._done:
            found = self._find(e)
            self._done[e] = found.variable if found else self._rebuilt(e)
        return self._done[e]

    def _rebuilt(self, e: Expr) -> Expr:
        match node := view(e):
            case Var() | Const():
                if value := self._fetch(e):
                    return value.variable
                raise UnavailableError
            case Sum():
                return self._sum(e, node)
            case Product(factors):
                return functools.reduce(operator.mul, map(self, factors))
            case FloorDiv(numerator, divisor):
                return self(numerator) // self(divisor)
            case Mod(numerator, divisor):
                return self(numerator) % self(divisor)
            case Min(arms):
                return minimum(*map(self, arms))
            case Max(arms):
                return maximum(*map(self, arms))
            case _:
                raise UnavailableError

    def _sum(self, e: Expr, node: Sum) -> Expr:
        weights = dict(node.terms)
        if any(abs(number) >= _HUGE for number in (node.constant, *weights.values())):
            raise UnavailableError
        for formula, value in self._hints.items():
            hint = view(formula)
            if isinstance(hint, Sum) and all(term in weights for term, _ in hint.terms):
                times, excess = divmod(weights[hint.terms[0][0]], hint.terms[0][1])
                rest = e - formula * times
                if not excess and _length(rest) < _length(e) - (abs(times) != 1):
                    return value.variable * times + self(rest)
        if node.constant and (found := self._find(e - node.constant)):
            return found.variable + node.constant
        parts = []
        for term, weight in node.terms:
            found = self._find(term * weight)
            parts.append(found.variable if found else self(term) * weight)
        return total([node.constant, *parts])
