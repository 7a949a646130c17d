"""Seeded claims, with z3 as the judge of each proof and of each counterexample."""

import itertools
import random

import pytest
from affine_.judge import judged
from affine_.random_formulas import ANY, PIECEWISE, formula

from affine import ContradictionError, Facts, all_of, as_condition, eq

RANGES = ["0 <= x < y", "-3 <= x <= 9", "y mod 4 == 0", "0 <= y < t", "x * t == y", "x != y"]


def check(claim, given):
    try:
        facts = Facts(*given)
    except ContradictionError:
        assert judged("0 == 1", given) is not False
        return None
    verdict = facts.prove(claim)
    if verdict.holds:
        assert judged(claim, given) is not False
    elif verdict.holds is False:
        at = [eq(name, value) for name, value in verdict.counterexample.items()]
        assert judged(~as_condition(claim) & all_of(given), at)
    return verdict.holds


@pytest.mark.parametrize("seed", range(60))
def test_a_bound_of_a_random_formula(seed):
    rng = random.Random(seed)
    given = ["1 <= t <= 9", *rng.sample(RANGES, 2)]
    a, b = (formula(rng, ["x", "y"], 2, rng.choice([ANY, PIECEWISE])) for _ in range(2))
    e = rng.choice([a, f"min({a}, {b})", f"xor({a}, {b}, 3) - {b} mod 8"])
    low, high = Facts("1 <= t <= 9", "-9 <= x <= 9", "-9 <= y <= 9").bounds(e)
    check(f"{e} >= {low}" if low is not None else f"{e} <= {high or 0}", given)


@pytest.mark.parametrize("seed", range(60))
def test_two_addresses_of_a_random_layout(seed):
    """One layout in two has a slip: an index that runs one too far, or a stride one too short."""
    rng = random.Random(seed)
    sizes = [rng.choice([f"n{k}", f"(n{k} + 2)", "4", "6"]) for k in range(rng.randint(2, 4))]
    slip = rng.randrange(1, len(sizes)) if seed % 2 else None
    given, addresses = [f"n{k} >= 1" for k in range(len(sizes))], []
    for index in "ij":
        address = "0"
        for k, size in enumerate(sizes):
            given.append(f"0 <= {index}{k} < {size} + {int(k == slip)}")
            digit = f"{size} - {index}{k}" if (seed + k) % 5 == 0 else f"{index}{k}"
            address = f"({address}) * {size} + {digit}"
        addresses.append(address)
    given += [" or ".join(f"i{k} != j{k}" for k in range(len(sizes)))]
    assert check(" != ".join(addresses), given) is (slip is None)


@pytest.mark.parametrize("seed", range(30))
def test_many_cases_in_two_variables(seed):
    rng = random.Random(seed)
    ends = [0, *sorted(rng.sample(range(1, 500), 12)), 500]
    cases = [
        f"({low} < n <= {high} and n mod 16 {even} 0 and m {single} 1)"
        for low, high in itertools.pairwise(ends)
        for even in ("==", "!=")
        for single in ("==", "!=")
    ]
    claim = " or ".join(rng.sample(cases, len(cases) - seed % 2))
    given = ["1 <= n <= 500", "m >= 1"]
    assert check(claim, given) is judged(claim, given)
