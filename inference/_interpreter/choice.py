"""A choice between two values, as an exact formula."""

from __future__ import annotations

import math

from affine import Condition, Expr, all_of, as_expr, eq, maximum, minimum, select, symbol, total
from affine.view import Product, Sum, view, walk
from inference._interpreter.cursor import Cursor
from inference._interpreter.scope import tick
from inference._memory.places import one_of
from inference._types.formulas import (
    ZERO,
    conjuncts,
    narrowed,
    operands_of,
    operation_count,
    symbolic_divisors,
)
from inference._types.types import formulas_of
from inference._values import scalars, tensors
from inference._values.contents import Formula, Provenance
from inference._values.evaluator import Element, Evaluator
from inference._values.known import (
    Known,
    Leaf,
    Shaped,
    form_of,
    leaves,
    place_of_value,
    with_leaves,
    with_place,
)

# In subterms, counted as often as they are written.
_LARGEST_ORDERED = 100  # for trying whether the choice is one arm, a minimum or a maximum
_LARGEST_DOUBLED = 120  # a chain that uses each choice twice in the next doubles at every step
_LARGEST = 4000
_MOST_SOURCES = 8
_MOST_CONDITIONS = 7


def choose_number(here: Cursor, c: Condition, then: Expr, otherwise: Expr) -> Expr:
    if then == otherwise:
        return then
    size = max(_size(then), _size(otherwise))
    if size <= _LARGEST_ORDERED:
        plain = _without_flag(here, c, then, otherwise)
        if plain is None and operation_count(then) and operation_count(otherwise):
            plain = _by_narrower_arms(here, c, then, otherwise)
        if plain is not None:
            return plain
    flagged = _with_flags(here, c, then, otherwise)
    if flagged is None:
        return _named(here, then, otherwise)
    chosen = here.simplify(flagged)
    if size > _LARGEST_DOUBLED // 2 and _size(chosen) > min(size * 7 // 4, _LARGEST):
        return _named(here, then, otherwise)
    return chosen


def _size(e: Expr) -> int:
    sizes: dict[Expr, int] = {}
    for subterm in walk(e):
        operands = operands_of(view(subterm))
        sizes[subterm] = 1 + sum(sizes[operand] for operand in operands)
    return sizes[e]


def _without_flag(here: Cursor, c: Condition, then: Expr, otherwise: Expr) -> Expr | None:
    if here.holds(c | eq(then, otherwise)):
        return then
    if here.holds(~c | eq(then, otherwise)):
        return otherwise
    for gap, pick in ((otherwise - then, minimum), (then - otherwise, maximum)):
        if here.holds((~c | (gap >= 0)) & (c | (gap <= 0))):
            return here.simplify(pick(then, otherwise))
    return None


def _by_narrower_arms(here: Cursor, c: Condition, then: Expr, otherwise: Expr) -> Expr | None:
    """An arm may be plainer where it is taken, and then serve for both. That reads back a rounded
    division from the selects that it is lowered to."""
    facts = here.scope.about_names(c.variables | then.variables | otherwise.variables)
    for taken, arm, other in ((c, then, otherwise), (~c, otherwise, then)):
        plain = (narrowed(facts, taken) or facts).simplify(arm)
        if plain != arm and not symbolic_divisors([plain]) and here.holds(taken | eq(plain, other)):
            return plain
    return None


def _flagged_terms(here: Cursor, e: Expr) -> dict[tuple[Expr, ...], Expr]:
    """`e` as a sum of weights, each under the factors of its terms that are always 0 or 1."""
    node = view(e)
    terms, constant = (node.terms, node.constant) if isinstance(node, Sum) else (((e, 1),), 0)
    groups: dict[tuple[Expr, ...], Expr] = {(): as_expr(constant)}
    for term, coeff in terms:
        inner = view(term)
        factors = inner.factors if isinstance(inner, Product) else (term,)
        flags = tuple(f for f in factors if f.constant is None and here.holds((f >= 0) & (f <= 1)))
        weight = math.prod((f for f in factors if f not in flags), start=as_expr(coeff))
        groups[flags] = groups.get(flags, 0) + weight
    return groups


def _with_flags(here: Cursor, c: Condition, then: Expr, otherwise: Expr) -> Expr | None:
    """`select`, but a flag of an inner choice takes in the outer condition, rather than being
    multiplied by its flag. So a chain of cases has one term a case, and not twice as many.
    None if a case would depend on too many conditions."""
    firsts, seconds = _flagged_terms(here, then), _flagged_terms(here, otherwise)
    terms = [select(c, firsts.pop(()), seconds.pop(()))]
    for flags in firsts | seconds:
        first, second = firsts.get(flags, ZERO), seconds.get(flags, ZERO)
        if first == second:
            terms.append(math.prod(flags, start=first))
            continue
        for weight, side in ((first, c), (second, ~c)):
            if weight != 0:
                both = all_of([side, *(flag >= 1 for flag in flags)])
                # One part may make a divisor of another positive, but a flag evaluates them all.
                both = here.scope.total(here.scope.about(both).simplify(both))
                if len(conjuncts(both)) > _MOST_CONDITIONS:
                    return None
                terms.append(select(both, weight, 0))
    return total(terms)


def _named(here: Cursor, then: Expr, otherwise: Expr) -> Expr:
    """A new variable for the choice, of which only plain bounds are kept: by constants, and by the
    variables that it is made from. Its formula would slow down every later question."""
    name, facts = here.fresh(), here.scope.about_names(then.variables | otherwise.variables)
    (low, high), (other_low, other_high) = facts.bounds(then), facts.bounds(otherwise)
    known = [] if low is None or other_low is None else [name >= min(low, other_low)]
    known += [] if high is None or other_high is None else [name <= max(high, other_high)]
    for source in map(symbol, sorted(then.variables & otherwise.variables)[-_MOST_SOURCES:]):
        if facts.implies((then <= source) & (otherwise <= source)):
            known.append(name <= source)
        elif facts.implies((then >= source) & (otherwise >= source)):
            known.append(name >= source)
    here.scope.define(all_of(known))
    return name


def _choose_leaf(here: Cursor, c: Condition, then: Leaf, otherwise: Leaf) -> Leaf:
    safe = here.scope.total
    if isinstance(then, Expr) and isinstance(otherwise, Expr):
        return choose_number(here, c, safe(then), safe(otherwise))
    if isinstance(then, Condition) and isinstance(otherwise, Condition):
        return (c & safe(then)) | (~c & safe(otherwise))
    return None


def _by_element(here: Cursor, c: Condition, then: Shaped, otherwise: Shaped) -> Shaped | None:
    """The choice between two tensors of one type whose elements both have formulas."""
    if then.type != otherwise.type or not all(
        isinstance(each.contents, Formula) for each in (then, otherwise)
    ):
        return None

    def safe(e: Element) -> Element:
        if isinstance(e, Expr):
            return here.scope.total(e)
        return here.scope.total(e) if isinstance(e, Condition) else None

    def element(there: Evaluator, first: Element, second: Element) -> Element:
        return scalars.chosen(there, c, safe(first), safe(second))

    return Shaped(then.type, tensors.mapped(here, element, [then, otherwise], then.type.shape))


def choose(here: Cursor, condition: Condition, then: Known, otherwise: Known) -> Known:
    """`then` where `condition` holds, else `otherwise`. Either may come from an inner scope."""
    if here.holds(condition):
        return then
    if here.holds(~condition):
        return otherwise
    chosen: Known = None
    if form_of(then) == form_of(otherwise):
        firsts, seconds, source = leaves(then), leaves(otherwise), Provenance.OTHER
        if isinstance(then, Shaped) and isinstance(otherwise, Shaped):
            source = then.source | otherwise.source
            if then.type.shape != otherwise.type.shape:  # their elements do not pair up
                firsts = list(formulas_of(then.type))
        pairs = zip(firsts, seconds, strict=False)
        chosen = with_leaves(then, [_choose_leaf(here, condition, *pair) for pair in pairs], source)
        if isinstance(then, Shaped) and isinstance(otherwise, Shaped):
            chosen = _by_element(here, condition, then, otherwise) or chosen
    places = place_of_value(then), place_of_value(otherwise)
    if places[0] == places[1] or (either := places[0] or places[1]) is None:
        return with_place(chosen, places[0])
    found = chosen.type if isinstance(chosen, Shaped) else None
    return with_place(chosen, one_of(places, either.frame.name, found, tick()))
