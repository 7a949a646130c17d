"""Loops against Python's `range`."""

import pickle
import random

import pytest
from affine_.random_formulas import AFFINE, PIECEWISE, formula, points
from oracle import grid, holds, names, operations, value, values

from affine import AffineError, Facts, Loop, normalize_for, normalize_nest, normalize_parallel

STEPS = ["1", "1", "2", "3", "8", "-1", "-3", "t", "-t", "t * 2"]


def places(parts, point):
    return list(range(*values(parts, point)))


def replayed(result, point):
    count = value(result.trip_count, point)
    assert count >= 0
    return [value(result.index, point | {str(result.var): k}) for k in range(count)]


def random_parts(rng, variables):
    bounds = [formula(rng, variables, rng.randint(0, 2), PIECEWISE) for _ in range(2)]
    return (*bounds, rng.choice(STEPS))


@pytest.mark.parametrize("seed", range(30))
def test_normalized_loops_visit_the_same_values(seed):
    rng = random.Random(seed)
    loops = {var: random_parts(rng, "abn") for var in "ij"}
    results = normalize_parallel([Loop(v, *parts) for v, parts in loops.items()], facts="t >= 1")
    for point in points(rng, "abn", 20):
        for parts, result in zip(loops.values(), results, strict=True):
            want = places(parts, point)
            assert replayed(result, point) == want, (parts, point)
            assert not result.runs_once or len(want) == 1
            assert not result.runs_never or not want


@pytest.mark.parametrize("seed", range(15))
def test_a_normalized_nest_visits_the_same_pairs(seed):
    rng = random.Random(seed)
    outer, inner = random_parts(rng, "an"), random_parts(rng, "iin")
    first, second = normalize_nest([Loop("i", *outer), Loop("j", *inner)], facts="t >= 1")
    for point in points(rng, "an", 8):
        assert replayed(first, point) == places(outer, point)
        for k, i in enumerate(places(outer, point)[:12]):
            assert replayed(second, point | {"i": k}) == places(inner, point | {"i": i})


@pytest.mark.parametrize("seed", range(15))
def test_the_facts_of_a_loop_hold_at_exactly_its_values(seed):
    rng = random.Random(seed)
    parts = (formula(rng, "a", 1, PIECEWISE), "n", rng.choice(STEPS))
    conditions = Loop("i", *parts).facts("t >= 1").conditions
    for point in points(rng, "an", 6):
        inside = {i for i in range(-20, 20) if holds(conditions, point | {"i": i})}
        assert inside == set(places(parts, point)) & set(range(-20, 20))


def test_the_facts_of_a_loop_simplify_its_body():
    assert Loop("i", 0, "n", 8).facts().simplify("i mod 8 + min(i, n)").evaluate({"i": 16}) == 16


def assert_maps_give_the_loop(loop, at):
    lower, upper = loop.bound_maps(facts="t >= 1")
    assert not any(word in f"{lower}{upper}" for word in ("min", "max"))
    for point in at:
        got = range(max(values(lower.results, point)), min(values(upper.results, point)))
        assert got == range(*values([loop.lower, loop.upper], point)), (loop, point)


@pytest.mark.parametrize("seed", range(20))
def test_what_affine_for_can_hold_it_can_hold_once_normalized(seed):
    rng = random.Random(seed)
    lower, upper = (
        f"{word}({', '.join(formula(rng, 'abn', 1, AFFINE) for _ in range(rng.randint(2, 3)))})"
        if rng.random() < 0.7
        else formula(rng, "abn", 1, AFFINE)
        for word in ("max", "min")
    )
    loop, at = Loop("i", lower, upper, rng.choice([1, 2, 3, "t"])), points(rng, "abn", 30)
    assert_maps_give_the_loop(loop, at)
    assert_maps_give_the_loop(normalize_for(loop, facts="t >= 1").loop, at)


def test_bound_maps_lift_extrema_through_sums_and_factors_of_known_sign():
    loop = Loop("i", "1 - min(a, n) * t", "min(a, 4) * t + min(n, 2)")
    assert_maps_give_the_loop(loop, grid("ant", range(-2, 6), ["t >= 1"]))


def test_outer_variables_can_be_dims_of_the_bound_maps():
    lower, upper = Loop("j", "i", "min(i + 8, n)").bound_maps(["i"])
    assert (lower.evaluate([16]), sorted(upper.evaluate([16], [20]))) == ((16,), [20, 24])


@pytest.mark.parametrize(
    ("loop", "message"),
    [
        (Loop("i", "min(a, b)", "n"), "only max below"),
        (Loop("i", 0, "min(a, b) mod 4"), "only max below"),
        (Loop("i", "n", 0, -1), "cannot count down"),
    ],
)
def test_bounds_that_affine_for_lacks_are_refused(loop, message):
    with pytest.raises(AffineError, match=message):
        loop.bound_maps()


def test_a4_several_lower_bounds_and_parallel_extrema_are_normalized():
    parts = [("max(a, 1)", "min(n, 7)", 3), (0, "min(a, n)", 2)]
    results = normalize_parallel([Loop("i", *parts[0]), Loop("j", *parts[1])])
    assert results[0] == normalize_for(Loop("i", *parts[0]))
    for point in grid("an"):
        assert [replayed(r, point) for r in results] == [places(p, point) for p in parts]


def test_a5_trip_counts_are_clamped_and_steps_are_checked():
    assert normalize_for(Loop("i", 7, 2, 3)).trip_count == 0
    assert replayed(normalize_parallel([Loop("i", 7, 2, -3)])[0], {}) == [7, 4]
    with pytest.raises(AffineError, match=r"step .* is 0"):
        Loop("i", 0, 4, 0)
    with pytest.raises(AffineError, match="sign of the step `s`"):
        normalize_for(Loop("i", 0, 4, "s"))


def test_facts_remove_the_clamp():
    assert operations(normalize_for(Loop("i", "a", "n", 3), facts="a <= n").trip_count) == 1
    _, inner = normalize_nest([Loop("i", 0, "n", 8), Loop("j", "i", "min(i + 8, n)")])
    assert operations(inner.trip_count) == 1


@pytest.mark.parametrize(
    ("parts", "once", "never"),
    [
        (("a", "a + t", "t"), True, False),
        (("a", "a + 3", 4), True, False),
        (("a", "min(a, n)", 1), False, True),
        ((0, "t", -1), False, True),
        ((0, "t", 1), False, False),
    ],
)
def test_single_and_empty_loops_are_recognized(parts, once, never):
    result = normalize_for(Loop("i", *parts), facts="t >= 1")
    assert (result.runs_once, result.runs_never) == (once, never)


@pytest.mark.parametrize("fact", ["n < (i + 1) * 4", "0 <= j < 2", "n floordiv 4 <= i < m"])
def test_facts_about_the_old_variables_do_not_leak_into_the_result(fact):
    parts = ("n floordiv 4", "m", 1)
    result, _ = normalize_parallel([Loop("i", *parts), Loop("j", 0, 2)], facts=Facts(fact))
    assert names(result.trip_count) == ["m", "n"]
    assert all(replayed(result, point) == places(parts, point) for point in grid("mn"))


def test_ill_scoped_loops_are_refused():
    outer, inner = Loop("i", 0, "n"), Loop("j", 0, "i")
    with pytest.raises(AffineError, match="use normalize_nest"):
        normalize_parallel([outer, inner])
    with pytest.raises(AffineError, match="outermost first"):
        normalize_nest([inner, outer])
    with pytest.raises(AffineError, match="two loops count `i`"):
        normalize_nest([outer, outer])
    with pytest.raises(AffineError, match="cannot mention `i`"):
        Loop("i", 0, "i + 1")
    with pytest.raises(TypeError, match="expected a Loop"):
        normalize_for(("i", 0, 4))


def test_loops_and_results_are_values():
    loop = Loop("i", "max(a, 0)", "n", 2)
    for original in loop, normalize_for(loop):
        assert {pickle.loads(pickle.dumps(original))} == {original}
