"""Each rewrite rule gives some result that the simplifier would miss without it."""

import pytest
from affine_.judge import are_equal
from affine_.simplifying.knockouts import knock_out, rules

import affine
from affine import Facts, parse

# The expression, the facts, and the result.
WITNESSES = {
    "absorb_low_digits": ("((x floordiv 3) mod 2) * 3 - x mod 3", [], "3 - (x + 3) mod 6"),
    "add_separate_bits": ("xor(i * 8, j, 6)", ["0 <= i < 8", "0 <= j < 8"], "i * 8 + j"),
    "cancel_exact_quotient": ("(n * 2) floordiv ((n * 2) floordiv t)", ["(n * 2) mod t == 0"], "t"),
    "chain_exact_quotients": (
        "(b floordiv m) * (m floordiv d)",
        ["b mod m == 0", "m mod d == 0"],
        "b floordiv d",
    ),
    "constant_quotient": ("x mod 8", ["-8 <= x < 0"], "x + 8"),
    "divide_arms": ("min(x * 4, y * 4) floordiv 4", [], "min(x, y)"),
    "drop_high_bits": ("xor(i, j, 32)", ["0 <= i < 8", "0 <= j < 8"], "xor(i, j, 3)"),
    "drop_inner_remainder": ("((x mod 16) * 3 + j) mod 8", [], "(x * 3 + j) mod 8"),
    "drop_known_multiple": ("(n + j) mod 4", ["n mod 8 == 0"], "j mod 4"),
    "drop_losing_arms": ("min(i + 1, n)", ["i < n"], "i + 1"),
    "drop_low_digit": ("(i * 4 + j) floordiv 8", ["0 <= j < 4"], "i floordiv 2"),
    "drop_rounding": ("(x + ((x floordiv 3) mod 2) * 3) floordiv 42", [], "(x + 3) floordiv 42"),
    "hermite": ("x floordiv 3 + (x + 1) floordiv 3 + (x + 2) floordiv 3", [], "x"),
    "in_terms_of": ("min(a + c, b + c) + max(a, b)", [], "a + b + c"),
    "join_halves": ("x floordiv 3 - x floordiv 6", [], "(x + 3) floordiv 6"),
    "keep_quotient": ("(x + j) floordiv 8", ["0 <= x mod 8 + j < 8"], "x floordiv 8"),
    "lift_remainder": ("(x mod (n * m)) floordiv n", [], "(x floordiv n) mod m"),
    "lower_constant": ("(n + 3) floordiv 8", ["n mod 4 == 0"], "n floordiv 8"),
    "open_inner_remainder": (
        "w * (x floordiv (w * 4)) + (x mod (w * 4)) floordiv 4",
        [],
        "x floordiv 4",
    ),
    "open_remainder": ("(x + (-x) mod n) floordiv n", [], "x ceildiv n"),
    "parity_to_quotients": ("(x + 1) floordiv 2 - x mod 2", [], "x floordiv 2"),
    "product_of_extrema": ("min(x, y) * max(x, y)", [], "x * y"),
    "pull_common_arms": ("min(max(x, y), max(x, z))", [], "max(x, min(y, z))"),
    "pull_common_terms": ("min(x mod 2 + a, x mod 2 + b)", [], "x mod 2 + min(a, b)"),
    "quotient_of_digit": ("((x floordiv 4) mod 7) floordiv 2", [], "(x mod 28) floordiv 8"),
    "quotient_to_remainder": ("x - (x floordiv 8) * 8", [], "x mod 8"),
    "reduce_coefficients": ("(x * 9 + y) floordiv 8", ["0 <= x <= 3", "0 <= y <= 4"], "x"),
    "remainder_to_quotient": ("(x floordiv 6) * 4 - x mod 6", [], "(x floordiv 6) * 10 - x"),
    "round_up_by_parity": (
        "(x floordiv 2 + x mod 2 + y) floordiv 3",
        [],
        "(x + y * 2 + 1) floordiv 6",
    ),
    "share_division": ("min(x floordiv 2, y floordiv 2)", [], "min(x, y) floordiv 2"),
    "spellings_by_equalities": ("m floordiv s", ["m == b * s"], "b"),
    "subtract_remainders": ("(x + j) mod 8 - x mod 8", ["x mod 4 == 0", "0 <= j < 4"], "j"),
    "two_valued": ("x mod 4", ["3 <= x <= 4"], "12 - x * 3"),
}


@pytest.mark.parametrize(("text", "facts", "want"), WITNESSES.values(), ids=WITNESSES)
def test_the_witness(text, facts, want):
    assert Facts(*facts).simplify(text) == parse(want)
    assert are_equal(want, text, facts)


@pytest.mark.skipif(affine.COMPILED, reason="a compiled rule cannot be taken out")
@pytest.mark.parametrize("name", sorted(rules().keys() | WITNESSES.keys()))
def test_the_witness_fails_without_its_rule(name, monkeypatch):
    text, facts, want = WITNESSES[name]
    knock_out(name, monkeypatch)
    assert Facts(*facts).simplify(text) != parse(want)
