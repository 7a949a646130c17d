"""Bounds over one variable and over a nest, against enumeration."""

import contextlib
import random

import pytest
from affine_.random_formulas import ANY, PIECEWISE, formula, points
from oracle import Undefined, grid, names, operations, value

from affine import AffineError, Loop, subst_with_max, subst_with_min, symbolic_bounds


def span(e, lower, upper, facts=None):
    return tuple(f(e, "d", lower, upper, facts=facts) for f in (subst_with_min, subst_with_max))


def compare(e, lower, upper, at, facts=None, exact=False):
    low, high = span(e, lower, upper, facts)
    assert "d" not in names(low, high)
    for point in at:
        places = range(value(lower, point), value(upper, point) + 1)
        if seen := [value(e, point | {"d": d}) for d in places]:
            got = value(low, point), value(high, point)
            assert got[0] <= min(seen) and max(seen) <= got[1], (e, low, high, point)
            assert not exact or got == (min(seen), max(seen)), (e, low, high, point)


def monotonic(rng, depth):
    """A formula that never falls as `d` rises, given `t >= 1`."""
    if depth == 0:
        return rng.choice(["d", "d * 2", "d + n", "d * t"])
    a, b = monotonic(rng, depth - 1), monotonic(rng, rng.randrange(depth))
    divisor = rng.choice(["2", "3", "t"])
    return rng.choice(
        [
            f"({a}) + ({b})",
            f"({a}) floordiv {divisor}",
            f"({a}) ceildiv {divisor}",
            f"min({a}, {b})",
            f"max({a}, n)",
            f"({a}) - ({a}) mod {divisor}",
        ]
    )


@pytest.mark.parametrize("seed", range(20))
def test_bounds_are_sound(seed):
    rng = random.Random(seed)
    e = formula(rng, ["d", "d", "n"], rng.randint(1, 3))
    lower, upper = rng.choice([("a", "b"), ("0", "n"), ("-3", "4"), ("a", "a + t")])
    compare(e, lower, upper, points(rng, "abn", 40), "t >= 1")


@pytest.mark.parametrize("seed", range(20))
def test_bounds_are_exact_when_all_else_is_constant(seed):
    rng = random.Random(seed)
    e = formula(rng, ["d"], rng.randint(1, 4), (*PIECEWISE, "*"))
    lower = rng.randint(-40, 5)
    compare(e, lower, lower + rng.choice([0, 1, 7, 90]), [{}], exact=True)


@pytest.mark.parametrize("seed", range(15))
def test_bounds_are_exact_when_monotonic(seed):
    rng = random.Random(seed)
    e = f"({monotonic(rng, rng.randint(1, 2))}) * {rng.choice(['1', '-2', 's'])}"
    compare(e, "a", "b", points(rng, "abns", 60), "t >= 1", exact=True)


def test_a2_a_remainder_is_not_bounded_by_its_values_at_the_ends():
    assert span("d mod 4", 1, 6) == (0, 3)
    compare("d mod 4", "a", "b", grid("ab"))


def test_a3_a_factor_of_unknown_sign_may_swap_the_ends():
    assert [value(bound, {"s": -1}) for bound in span("d * s", 1, 6)] == [-6, -1]
    compare("d * s", 1, 6, grid("s"), exact=True)


def test_a_polynomial_is_exact_over_a_range_too_wide_to_enumerate():
    assert span("d * d - d * 6", -100, 10**9) == (-9, 10**18 - 6 * 10**9)
    assert span("d * d * d - d * 300", -15, 10**7)[0] == -2000


def test_a_moving_divisor_counts_only_where_it_is_positive():
    assert span("12 floordiv d", -2, 5) == (2, 12)
    at = grid("abn", range(-4, 6), ["a >= 1"])
    compare("n floordiv d", "a", "b", at, exact=True)
    compare("(n + d) mod d", "a", "b", at)


@pytest.mark.parametrize("seed", range(15))
def test_bounds_hold_wherever_a_moving_divisor_is_positive(seed):
    rng = random.Random(seed)
    divisor = rng.choice(["d", "(d + 2)", "(5 - d)", "(d + n)", "(d * 2 - 1)"])
    division = rng.choice(["floordiv", "ceildiv", "mod"])
    variables = rng.choice(["d", "dn"])
    e = f"{formula(rng, variables, 1, PIECEWISE)} {division} {divisor} + d * {rng.randint(-1, 1)}"
    lower, upper = rng.choice([("a", "b"), ("-3", "4"), ("-50", "60"), ("1", "n")])
    low, high = span(e, lower, upper)
    for point in points(rng, "abn", 20):
        seen = []
        for d in range(value(lower, point), value(upper, point) + 1):
            with contextlib.suppress(Undefined):
                seen.append(value(e, point | {"d": d}))
        if seen:
            assert value(low, point) <= min(seen) and max(seen) <= value(high, point), (e, point)


def test_a_factor_of_unknown_sign_keeps_a_monotonic_bound_exact():
    compare("(d - d mod 2) * (s - 1)", "a", "b", grid("abs", range(-3, 5)), exact=True)


def test_nested_remainders_give_a_small_bound():
    e = "d"
    for _ in range(5):
        e = f"(({e}) * 2 + n) floordiv 3 mod 1000"
    compare(e, "a", "b", grid("abn", [-70, 0, 1, 20]))
    assert all(operations(bound) < operations(e) * 4 for bound in span(e, "a", "b"))


def test_a_fact_that_would_narrow_the_range_is_refused():
    assert span("d mod 4", 0, 9, "0 <= d < 20") == (0, 3)
    with pytest.raises(AffineError, match="would narrow the range of `d`"):
        span("d mod 4", 0, 9, "d == 1")


def test_bad_ranges_are_refused():
    with pytest.raises(AffineError, match="from `5` to `0` is empty"):
        span("d", 5, 0)
    with pytest.raises(AffineError, match="cannot depend on `d`"):
        span("d", 0, "d + 1")


def iterations(nest, point):
    if not nest:
        return [point]
    (var, *parts), *inner = nest
    places = range(*(value(part, point) for part in parts))
    return [each for x in places for each in iterations(inner, point | {var: x})]


def compare_over_nest(e, nest, at, exact=False):
    low, high = symbolic_bounds(e, [Loop(*loop) for loop in nest], facts="t >= 1")
    assert not {"i", "j"} & set(names(low, high))
    for point in at:
        if seen := [value(e, each) for each in iterations(nest, point)]:
            got = value(low, point), value(high, point)
            assert got[0] <= min(seen) and max(seen) <= got[1], (e, nest, low, high, point)
            assert not exact or got == (min(seen), max(seen)), (e, nest, low, high, point)


@pytest.mark.parametrize("seed", range(12))
def test_bounds_over_a_nest_are_sound(seed):
    rng = random.Random(seed)
    outer = rng.choice([("0", "n", "1"), ("a", "n", "3"), ("n", "-2", "-2"), ("0", "n", "t")])
    inner = rng.choice([("0", "i", "1"), ("i", "min(i + t, n + 1)", "1"), ("5", "i", "-2")])
    e = formula(rng, ["i", "j", "i", "j", "n"], rng.randint(1, 2), ANY)
    compare_over_nest(e, [("i", *outer), ("j", *inner)], points(rng, "an", 25))


def test_bounds_over_tiles_and_triangles_are_exact():
    at = grid("nt", range(-1, 9), ["t >= 1"])
    tiled = [("i", 0, "n", "t"), ("j", "i", "min(i + t, n)", 1)]
    compare_over_nest("j", tiled, at, exact=True)
    compare_over_nest("j - i", tiled, at, exact=True)
    compare_over_nest("i - j", [("i", 0, "n", 1), ("j", 0, "i", 1)], at, exact=True)


def test_a_divisor_may_be_zero_where_the_inner_loop_is_empty():
    compare_over_nest("n floordiv (i - j)", [("i", 0, "n", 1), ("j", 0, "i", 1)], grid("n"))


def test_a_nest_that_never_runs_has_no_bounds():
    with pytest.raises(AffineError, match="over `j` never runs"):
        symbolic_bounds("j", [Loop("i", 0, 4), Loop("j", 4, "i")])
