"""The constructors for sums, products, quotients and remainders.

Each identity here holds for every numerator and every positive divisor; those that need facts are
the simplifier's. Rebuilding an atom from its own arguments gives that atom, and any part of a
canonical sum is canonical, so printed text parses back to an equal value.
"""

from __future__ import annotations

from affine._errors import AffineError
from affine._values.expr import (
    FLOOR,
    MOD,
    PRODUCT,
    ZERO,
    Atom,
    Expr,
    constant,
    cost_of,
    of_atom,
    same,
)
from affine._values.interning import division_atom, operation_atom
from affine._values.limits import checked
from affine._values.polynomial import (
    LONG_SUM,
    Sum,
    cancel,
    coefficient,
    content,
    divide,
    is_lopsided,
    merge,
    mirror,
    scale,
    shift,
    shrink,
    split_multiples,
    term,
    times,
    times_atom,
    without,
    without_multiples,
)


def add(a: Expr, b: Expr, factor: int = 1) -> Expr:
    """`a + b * factor`."""
    if a is ZERO:
        return scale(b, factor)
    merged = merge(a, b, factor)
    if len(merged.atoms) < 2 or merged.atoms[-1].kind < MOD or not a.atoms or not b.atoms:
        return merged
    if is_lopsided(a, b) and not any(_may_pair(merged, atom) for atom in b.atoms):
        return merged
    return recombine(merged)


def subtract(a: Expr, b: Expr) -> Expr:
    return add(a, b, -1)


def multiply(a: Expr, b: Expr) -> Expr:
    return recombine(times(a, b)) if a.atoms and b.atoms else times(a, b)


def finish(terms: Sum) -> Expr:
    return recombine(terms.result())


def total(parts: list[Expr]) -> Expr:
    terms = Sum()
    for part in parts:
        terms.add(part)
    return finish(terms)


def _is_plain(num: Expr, divisor: int) -> bool:
    """Whether this is the common division of a sum of variables, to which no identity applies."""
    if divisor <= 0:
        raise AffineError(f"a divisor must be positive, but this one is {divisor}")
    if not num.atoms or num.atoms[-1].kind >= FLOOR or not 0 <= num.const < divisor:
        return False
    has_unit = False
    for coeff in num.coeffs:
        if coeff < 0 or (coeff >= divisor and coeff % divisor == 0):
            return False
        has_unit = has_unit or coeff == 1
    return has_unit


def floordiv(num: Expr, den: Expr) -> Expr:
    return _symbolic_floordiv(num, den) if den.atoms else floordiv_by(num, den.const)


def ceildiv(num: Expr, den: Expr) -> Expr:
    """`x ceildiv d == (x - 1) floordiv d + 1`."""
    return shift(floordiv(shift(num, -1), den), 1)


def mod(num: Expr, den: Expr) -> Expr:
    return _symbolic_mod(num, den) if den.atoms else mod_by(num, den.const)


def floordiv_by(num: Expr, divisor: int) -> Expr:
    if _is_plain(num, divisor):
        return of_atom(division_atom(FLOOR, num, divisor))
    if divisor == 1:
        return num
    # (d*q + r) // d == q + r // d
    whole, rest = split_multiples(num, divisor)
    if not rest.atoms:
        return whole
    # (g*x + k) // (g*d) == (x + k // g) // d
    common = content(rest, divisor)
    rest, divisor = shrink(rest, common), divisor // common
    if rest.coeffs[0] < 0:
        # x // d == -((d - 1 - x) // d)
        return add(whole, _reduced_floordiv(shift(mirror(rest), divisor), divisor), -1)
    return add(whole, _reduced_floordiv(rest, divisor))


def _reduced_floordiv(num: Expr, divisor: int) -> Expr:
    at = _inner_quotient(num, True)
    if at >= 0:
        return _merge_quotients(num, at, constant(divisor))
    inner = num.atoms[0]
    if len(num.atoms) == 1 and inner.kind == MOD and num.coeffs[0] == 1 and num.const == 0:
        if inner.divisor and inner.divisor % divisor == 0:
            # (x mod (d*m)) // d == (x // d) mod m: one spelling for a digit
            return mod_by(floordiv_by(inner.args[0], divisor), inner.divisor // divisor)
    return of_atom(division_atom(FLOOR, num, divisor))


def _inner_quotient(num: Expr, constant_divisor: bool) -> int:
    """The place of a term `±(y floordiv a)` that can merge with an outer division, or -1."""
    for at in range(len(num.atoms) - 1, -1, -1):
        atom = num.atoms[at]
        if atom.kind < FLOOR:
            break
        if atom.kind == FLOOR and (num.coeffs[at] == 1 or num.coeffs[at] == -1):
            if atom.divisor:
                return at
            # A symbolic divisor is copied onto the other terms, which must not cost anything.
            cheap = cost_of(atom.args[1]) == 0 and len(atom.args[1].atoms) == 1
            if cheap and atom.args[1].const == 0 and (len(num.atoms) == 1 or not constant_divisor):
                if cost_of(num) == atom.cost:
                    return at
    return -1


def _merge_quotients(num: Expr, at: int, den: Expr) -> Expr:
    """`(y // a + s) // d == (y + a*s) // (a*d)`, and `-(y // a) == (a - 1 - y) // a`."""
    inner, inner_den = num.atoms[at].args[0], num.atoms[at].args[1]
    if num.coeffs[at] < 0:
        inner = add(mirror(inner), inner_den)
    return floordiv(add(inner, multiply(without(num, at), inner_den)), multiply(inner_den, den))


def mod_by(num: Expr, divisor: int) -> Expr:
    if _is_plain(num, divisor):
        return of_atom(division_atom(MOD, num, divisor))
    # (d*q + r) mod d == r mod d
    rest = without_multiples(num, divisor)
    # Beside other terms, an inner remainder is a digit whose range the simplifier wants to see.
    while len(rest.atoms) == 1 and inner_remainder(rest, divisor) == 0:
        # (k * (y mod m) + s) mod d == (k*y + s) mod d, when d divides k*m
        rest = add(constant(rest.const), rest.atoms[0].args[0], rest.coeffs[0])
        rest = without_multiples(rest, divisor)
    if not rest.atoms:
        return rest
    # (g*x + k) mod (g*d) == g * ((x + k // g) mod d) + k mod g
    common = content(rest, divisor)
    low = rest.const % common
    rest, divisor = shrink(rest, common), divisor // common
    if rest.coeffs[0] < 0:
        # x mod d == d - 1 - (d - 1 - x) mod d
        atom = division_atom(MOD, shift(mirror(rest), divisor), divisor)
        return Expr((atom,), (-common,), common * (divisor - 1) + low)
    return shift(term(division_atom(MOD, rest, divisor), common), low)


def inner_remainder(num: Expr, divisor: int) -> int:
    """The place of a term `k * (y mod m)` such that `divisor` divides `k*m`, or -1."""
    for at in range(len(num.atoms) - 1, -1, -1):
        atom = num.atoms[at]
        if atom.kind < MOD:
            break
        if atom.kind == MOD and atom.divisor and (num.coeffs[at] * atom.divisor) % divisor == 0:
            return at
    return -1


def _take_multiples(num: Expr, den: Expr) -> tuple[Expr, Expr]:
    """`(q, r)` with `num == den*q + r`, where `q` is 0 unless that shortens the numerator."""
    whole, rest = divide(num, den)
    if len(rest.atoms) < len(num.atoms):
        return recombine(whole), recombine(rest)
    return ZERO, num


def _common_content(num: Expr, den: Expr) -> int:
    return content(num, content(den, abs(den.const)))


def _symbolic_floordiv(num: Expr, den: Expr) -> Expr:
    whole, rest = _take_multiples(num, den)
    if same(rest, ZERO):
        return whole
    common = _common_content(rest, den)
    if common > 1:
        return add(whole, floordiv(shrink(rest, common), shrink(den, common)))
    if cost_of(den) == 0:
        at = _inner_quotient(rest, False)
        if at >= 0:
            return add(whole, _merge_quotients(rest, at, den))
    if rest.coeffs[0] < 0 if rest.atoms else rest.const < -1:
        # x // d == -((-x - 1) // d) - 1
        return add(whole, mirror(_quotient_atom(mirror(rest), den)))
    return add(whole, _quotient_atom(rest, den))


def _quotient_atom(num: Expr, den: Expr) -> Expr:
    # `(x - 1) // d` is kept as `(x - 1 + d) // d - 1`, so that `x ceildiv d` is a single atom
    # and products of tile counts stay single terms.
    if num.atoms and num.const < 0 and den.const == 0 and cost_of(den) == 0:
        raised = merge(num, den, 1)
        if same(_take_multiples(raised, den)[1], num):
            return shift(of_atom(operation_atom(FLOOR, (raised, den))), -1)
    return of_atom(operation_atom(FLOOR, (num, den)))


def _symbolic_mod(num: Expr, den: Expr) -> Expr:
    rest = _take_multiples(num, den)[1]
    if same(rest, ZERO):
        return ZERO
    common = _common_content(rest, den)
    if common > 1:
        return shift(
            scale(mod(shrink(rest, common), shrink(den, common)), common), rest.const % common
        )
    for at in range(len(rest.atoms)):
        inner = rest.atoms[at]
        if inner.kind == MOD and not inner.divisor:
            if same(divide(scale(inner.args[1], rest.coeffs[at]), den)[1], ZERO):
                return mod(add(without(rest, at), inner.args[0], rest.coeffs[at]), den)
    if rest.atoms and rest.coeffs[0] < 0 and cost_of(den) == 0:
        return merge(shift(den, -1), of_atom(operation_atom(MOD, (mirror(rest), den))), -1)
    return of_atom(operation_atom(MOD, (rest, den)))


def _may_pair(e: Expr, atom: Atom) -> bool:
    """A quick test, for long sums, of whether the term of `atom` could recombine with another."""
    if atom.cost == 0:
        return False
    coeff = coefficient(e, atom)
    if not atom.divisor or abs(coeff) > 1:
        return True
    weight = coeff * atom.divisor
    return atom.kind == MOD and (weight in e.coeffs or -weight in e.coeffs)


def recombine(e: Expr) -> Expr:
    """Join each remainder with the quotient or the digit above it, wherever both occur."""
    while len(e.atoms) > 1 and e.atoms[-1].kind >= MOD:
        joined = _join_one_pair(e)
        if joined is None:
            break
        e = joined
    return e


def _join_one_pair(e: Expr) -> Expr | None:
    count = len(e.atoms)
    by_weight = _places_by_weight(e) if count > LONG_SUM else None
    for at in range(count - 1, -1, -1):
        low = e.atoms[at]
        if low.kind < MOD:
            break
        if low.kind > MOD:
            continue
        joined = None
        if not low.divisor:
            joined = _join_symbolic(e, low, e.coeffs[at])
        elif by_weight is None:
            weight = e.coeffs[at] * low.divisor
            opposite = -weight
            for other, coeff in enumerate(e.coeffs):
                if (coeff == weight or coeff == opposite) and joined is None:
                    joined = _join_digits(e, at, other)
        else:
            for other in by_weight.get(abs(e.coeffs[at] * low.divisor), []):
                if joined is None:
                    joined = _join_digits(e, at, other)
        if joined is not None:
            return joined
    return None


def _places_by_weight(e: Expr) -> dict[int, list[int]]:
    places: dict[int, list[int]] = {}
    for at in range(len(e.atoms)):
        if e.atoms[at].divisor:
            places.setdefault(abs(e.coeffs[at]), []).append(at)
    return places


def _join_digits(e: Expr, low_at: int, high_at: int) -> Expr | None:
    """`d * (x // d) + x mod d == x`, and `d * (y mod m) + x mod d == (d*y + x mod d) mod (d*m)`.

    The second holds because `0 <= x mod d < d`, and is used when the first then applies inside.
    Both leave one remainder fewer.
    """
    low, high = e.atoms[low_at], e.atoms[high_at]
    if not high.divisor or low.mask & ~high.mask:
        return None
    weight, base = e.coeffs[low_at], low.divisor
    sign = 1 if e.coeffs[high_at] == weight * base else -1
    joined = None
    if high.kind == FLOOR:
        joined = _undivide(high, sign, low)
    else:
        digit = high.args[0] if sign > 0 else mirror(high.args[0])
        for at, inner in enumerate(digit.atoms):
            if inner.kind == FLOOR and inner.divisor and abs(digit.coeffs[at]) == 1:
                joined = _undivide(inner, digit.coeffs[at], low)
                if joined is not None:
                    joined = mod_by(
                        add(joined, without(digit, at), base), checked(base * high.divisor)
                    )
                    if sign < 0:
                        joined = shift(joined, -base * (high.divisor - 1))
                    break
    if joined is None:
        return None
    if len(e.atoms) == 2:
        return shift(scale(joined, weight), e.const)
    return merge(without(without(e, max(low_at, high_at)), min(low_at, high_at)), joined, weight)


def _undivide(quotient: Atom, sign: int, low: Atom) -> Expr | None:
    """`sign * d * quotient + low` with both atoms gone, if `low` is the matching `x mod d`."""
    base = low.divisor
    if quotient.divisor % base or low.mask & ~quotient.mask:
        return None
    whole = quotient.args[0]
    if quotient.divisor == base and same(whole, low.args[0]):
        return whole if sign > 0 else None
    if quotient.divisor != base:
        whole = floordiv_by(whole, quotient.divisor // base)
    remainder = mod_by(whole, base)
    if coefficient(remainder, low) != sign:
        return None
    return scale(shift(whole, -remainder.const), sign)


def _may_hold_quotient(e: Expr, divisor: Atom, low: Atom) -> bool:
    """Whether some term is `divisor` times a quotient, with the variables of the remainder."""
    for atom in e.atoms:
        if atom.kind == PRODUCT and atom.divides and atom.mask == low.mask:
            left = cancel(atom, divisor)
            if left is not None and len(left) == 1 and left[0].kind == FLOOR:
                return True
    return False


def _join_symbolic(e: Expr, low: Atom, weight: int) -> Expr | None:
    """`d * (x // d) + x mod d == x` for a divisor of one symbolic term."""
    num, den = low.args[0], low.args[1]
    if len(den.atoms) > 1 or den.const or not _may_hold_quotient(e, den.atoms[0], low):
        return None
    quotient = floordiv(num, den)
    if len(quotient.atoms) != 1:
        return None
    wanted = weight * den.coeffs[0] * quotient.coeffs[0]
    if coefficient(e, times_atom(den.atoms[0], quotient.atoms[0])) != wanted:
        return None
    return merge(e, merge(merge(num, times(den, quotient), -1), term(low, 1), -1), weight)
