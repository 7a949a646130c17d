"""True linear statements about products, for a solver that sees each product as a variable."""

from __future__ import annotations

from affine._deciding.budgets import LEMMA_PAIRS, LEMMAS, LONGEST_ROW, NEW_PRODUCTS
from affine._values.condition import (
    ALL,
    ZERO_VALUED,
    Condition,
    nonnegative,
    zero_valued,
)
from affine._values.expr import PRODUCT, Atom, Expr, lone_atom, of_atom
from affine._values.polynomial import cancel, degree, merge, mirror, monomial, shift, times


def _degree(e: Expr) -> int:
    return max([degree(atom) for atom in e.atoms], default=0)


def product_lemmas(rows: list[Condition], products: list[Atom], largest: int) -> list[Condition]:
    """Products of rows, up to the degree of `products`: `f >= 0` and `g >= 0` give `f*g >= 0`,
    and `f == 0` gives `f*a == 0`. Those that need the fewest new products come first.
    None has a coefficient beyond `largest`."""
    known, top = set(products), max([degree(atom) for atom in products])
    factors = list(dict.fromkeys([factor for atom in products for factor in atom.factors]))
    rows = [row for row in rows if len(row.expr.atoms) <= LONGEST_ROW]
    linear = [
        row.expr
        for row in rows
        if row.kind != ZERO_VALUED
        and _degree(row.expr) == 1
        and any(a in factors for a in row.expr.atoms)
    ]
    found: dict[Condition, None] = {}
    for atom in products:
        if len(atom.factors) == 2 and atom.factors[0] is atom.factors[1]:
            # No integer lies strictly between k and k + 1.
            root = of_atom(atom.factors[0])
            for k in (-2, -1, 0, 1):
                found[nonnegative(times(shift(root, -k), shift(root, -k - 1)))] = None
    budget, latest = LEMMA_PAIRS, rows
    for _ in range(top - 1):
        made: list[Condition] = []
        for row in latest:
            equality = row.kind == ZERO_VALUED
            if _degree(row.expr) >= top + equality or budget <= 0:
                continue
            for other in [of_atom(factor) for factor in factors] if equality else linear:
                budget -= 1
                product = times(row.expr, other)
                if any(abs(coeff) > largest for coeff in product.coeffs):
                    continue
                lemma = zero_valued(product) if equality else nonnegative(product)
                if lemma not in found and any(_is_relevant(a, products) for a in product.atoms):
                    found[lemma] = None
                    made.append(lemma)
        latest = sorted(made, key=lambda lemma: _novelty(lemma, known))
    return _cheapest(list(found), known)


def _is_relevant(atom: Atom, products: list[Atom]) -> bool:
    return atom.kind == PRODUCT and any(cancel(product, atom) is not None for product in products)


def _novelty(lemma: Condition, known: set[Atom]) -> int:
    return len([atom for atom in lemma.expr.atoms if atom.kind == PRODUCT and atom not in known])


def _cheapest(lemmas: list[Condition], known: set[Atom]) -> list[Condition]:
    chosen: list[Condition] = []
    admitted = set(known)
    for lemma in sorted(lemmas, key=lambda lemma: _novelty(lemma, known)):
        fits = len(admitted) + _novelty(lemma, admitted) <= len(known) + NEW_PRODUCTS
        if lemma.kind < ALL and fits and len(chosen) < LEMMAS:
            admitted.update([atom for atom in lemma.expr.atoms if atom.kind == PRODUCT])
            chosen.append(lemma)
    return chosen


def three_ways(e: Expr) -> list[Condition]:
    return [zero_valued(e), nonnegative(shift(e, -1)), nonnegative(mirror(e))]


def unordered_pair(products: list[Atom], sample: dict[Atom, int]) -> Expr | None:
    """`a - b`, where the sample does not order `a*t` and `b*t` as it orders `a` and `b`."""
    for at, first in enumerate(products):
        for second in products[:at]:
            for shared in first.factors:
                left, right = cancel(first, shared), cancel(second, shared)
                if left is None or right is None:
                    continue
                a, b = lone_atom(monomial(left)), lone_atom(monomial(right))
                if a is None or b is None or a not in sample or b not in sample:
                    continue
                gap, spread, t = (
                    sample[a] - sample[b],
                    sample[first] - sample[second],
                    sample[shared],
                )
                if (spread != 0) if gap == 0 else (t > 0 and spread * (1 if gap > 0 else -1) < t):
                    return merge(of_atom(a), of_atom(b), -1)
    return None
