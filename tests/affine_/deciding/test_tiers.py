"""Each method of the prover decides some claim that all the others leave open."""

import re
from pathlib import Path

import pytest

import affine
from affine import Facts, parse_condition
from affine._deciding import tiers
from affine._deciding.budgets import Effort
from affine._isl.context import OutOfBudgetError

# Every tier runs, but isl gets few cases: it spends seconds on a claim that it cannot decide.
BRIEF = Effort(steps=600, trials=12, splits=80, cases=8, is_exhaustive=True)
DIGITS = ["0 <= t < T", "0 <= h < H", "0 <= d < D"]
OFFSET = "((b * T + t) * H + h) * D + d"
REMAP = "({0} mod 4) * (n floordiv 4) + min({0} mod 4, n mod 4) + {0} floordiv 4"
MANY_ARMS = ", ".join(f"(v{k} - 200) floordiv 192" for k in range(110))
# The claim, the facts, and whether it holds.
WITNESSES = {
    "alternatives": (f"b < 0 or b >= B or {OFFSET} < B * T * H * D", DIGITS, True),
    "cases": (f"{REMAP.format('p')} != {REMAP.format('q')}", ["0 <= q < p < n"], True),
    "corners": (f"min({MANY_ARMS}) <= 0", [], False),
    "digits": (
        f"{OFFSET} != ((c * T + u) * H + g) * D + e",
        [*DIGITS, "0 <= u < T", "0 <= g < H", "0 <= e < D", "b != c or t != u or h != g"],
        True,
    ),
    "elimination": (f"{OFFSET} < B * T * H * D", ["0 <= b < B", *DIGITS], True),
    "enumeration": ("(x * x * x) mod 7 != 3", [], True),
    "isl": ("x * 7 + y * 11 != 59", ["x >= 0", "y >= 0"], True),
    "quotients": ("(n * n * m) mod (t * t * d) == 0", ["n mod t == 0", "m mod d == 0"], True),
    "rephrasing": (
        "(((x * n + j) floordiv (n * k)) mod m) * y * y <= ((x floordiv k) mod m) * y * y + a * a",
        ["0 <= j < n", "k >= 1", "m >= 1"],
        True,
    ),
    "samples": (
        f"x + min({MANY_ARMS}) > 100000",
        ["x * 7 + y * 11 + z * 13 == 100003", "x * 5 - y * 17 + z * 3 == 21"],
        False,
    ),
    "trials": ("x * y != 391", ["x >= 2", "y >= 2"], False),
}


def name_of(tier):
    return tier.method.__name__.removeprefix("by_")


def holds(name):
    claim, given, _ = WITNESSES[name]
    context = Facts(*given)._current()
    helper = None if name == "quotients" else context  # the simplifier changes variables too
    try:
        return tiers.refutation(context.prover, parse_condition(claim), BRIEF, helper) is None
    except OutOfBudgetError:
        return None


@pytest.mark.parametrize("name", WITNESSES)
def test_the_witness(name):
    claim, given, want = WITNESSES[name]
    assert holds(name) is Facts(*given).prove(claim).holds is want


@pytest.mark.skipif(affine.COMPILED, reason="a compiled tier cannot be taken out")
@pytest.mark.parametrize("name", sorted({*map(name_of, tiers.TIERS), *WITNESSES}))
def test_the_witness_is_open_without_its_method(name, monkeypatch):
    monkeypatch.setattr(tiers, "TIERS", [tier for tier in tiers.TIERS if name_of(tier) != name])
    assert holds(name) is None


def test_the_manual_lists_the_tiers_in_their_order():
    page = (Path(__file__).parents[3] / "docs/architecture.md").read_text(encoding="utf-8")
    assert re.findall(r"(?m)^\| \d+ \| `(\w+)`", page) == [name_of(tier) for tier in tiers.TIERS]


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        (["x >= 1", "y >= 1", "z >= 1"], "an upper bound on `x`"),
        (["1 <= x <= 99999", "1 <= y <= 99999", "1 <= z <= 99999"], "a narrower range of `x`"),
    ],
)
def test_an_unknown_verdict_says_what_would_help(given, advice):
    verdict = Facts(*given).prove("x * x * x + y * y * y != z * z * z")
    assert verdict.holds is None and advice in verdict.reason
