"""z3 proves what each rewrite rule gives, for a range of constants.

The constants also move the facts across the rule's side condition, so a rule that asked for too
little would fire where it is wrong.
"""

import inspect
import itertools
import string

import pytest
from affine_.judge import are_equal, judged
from affine_.simplifying.knockouts import replace_rule, rules

import affine
from affine import ContradictionError, Facts, as_expr, parse_condition
from affine._simplifying.rules.division import divided
from affine._values.expr import of_atom
from affine._values.extrema import extremum
from affine._values.traverse import variables_in

CONSTANTS = {"a": (2, 3, 4), "b": (2, 5), "k": (-1, 0, 1)}
# For each rule, an expression and its facts.
FAMILIES = {
    "absorb_low_digits": ["((x floordiv {a} + {k}) mod {b}) * {a} - x mod {a}"],
    "add_separate_bits": ["xor(i * {a}, j, {b})", "{k} <= j <= {a} - 1 + {k}"],
    "cancel_exact_quotient": [
        "(n * {a}) floordiv ((n * {a}) floordiv t)",
        "(n * {a} + {k}) mod t == 0",
    ],
    "chain_exact_quotients": [
        "(x floordiv m) * ((m * {a}) floordiv d)",
        "(x + {k}) mod m == 0",
        "(m * {a}) mod d == 0",
    ],
    "constant_quotient": ["x mod {a} + x floordiv {a}", "{a} * {b} <= x < {a} * {b} + {a} + {k}"],
    "divide_arms": ["min(x * {a} + {k}, y * {a}) floordiv {a}"],
    "drop_high_bits": ["xor(i, j, {b})", "{k} <= i < {a}", "0 <= j <= {a}"],
    "drop_inner_remainder": ["((x mod ({a} * {b} + {k})) * 3 + j) mod {a}"],
    "drop_known_multiple": [
        "(n + j) mod {a} + (n + {k}) floordiv {a}",
        "n mod ({a} * {b}) == {k} + 1",
    ],
    "drop_losing_arms": ["min(i + {a}, n) + max(i, n - {a})", "i + {a} + {k} <= n"],
    "drop_low_digit": ["(i * {a} + j) floordiv ({a} * {b})", "{k} <= j < {a} + {k} * {k}"],
    "drop_rounding": ["(x - ((x floordiv {a}) mod {b}) * {a} + {k}) floordiv ({a} * {b})"],
    "hermite": ["x floordiv {a} + (x + 1) floordiv {a} + (x + 2 + {k}) floordiv {a}"],
    "in_terms_of": ["min(x + z + {k}, y + z) + max(x, y) * {a}"],
    "join_halves": ["(x + {b}) floordiv {a} - (x + {b} + {k}) floordiv ({a} * 2)"],
    "keep_quotient": ["(x + j) floordiv {a}", "{a} * {b} <= x mod {a} + j < {a} * {b} + {a} + {k}"],
    "lift_remainder": ["((x mod (n * {b})) * {a} + j) floordiv n", "0 <= j < {a} + {k}"],
    "lower_constant": ["(n + {a} - 1 + {k}) floordiv ({a} * {b})", "n mod {a} == 0"],
    "open_inner_remainder": ["w * (x floordiv (w * {a})) + (x mod (w * {a}) + {k}) floordiv {a}"],
    "open_remainder": ["(x + y + (-x + {k}) mod ({a} * {b})) floordiv {a}"],
    "parity_to_quotients": ["(x + {k}) floordiv 2 * {a} - x mod 2"],
    "product_of_extrema": ["min(x, y + {k}) * max(x, y) * {a}"],
    "pull_common_arms": ["min(max(x, y), max(x + {k}, z * {a}))"],
    "pull_common_terms": ["min(x mod {a} + y, x mod {a} + z + {k})"],
    "quotient_of_digit": ["((x floordiv {a} + {k}) mod 7) floordiv {b}"],
    "quotient_to_remainder": ["x - ((x + {k}) floordiv {a}) * {a} * {b}"],
    "reduce_coefficients": [
        "(x * ({a} * 4 + 1) + y) floordiv ({a} * 4)",
        "0 <= x <= {a}",
        "0 <= y < {a} * 3 + {k}",
    ],
    "remainder_to_quotient": ["(x floordiv {a}) * {b} - (x + {k}) mod {a}"],
    "round_up_by_parity": ["(x floordiv 2 + x mod 2 + y + {k}) floordiv {a}"],
    "share_division": ["min(x floordiv {a} + {k}, y floordiv {a}, z)"],
    "spellings_by_equalities": ["m floordiv {a} + m mod {b}", "m == x * {a} + {k}"],
    "subtract_remainders": [
        "(x + j) mod ({a} * {b}) - x mod ({a} * {b})",
        "x mod {a} == 0",
        "0 <= j < {a} + {k}",
    ],
    "two_valued": ["(x * {b}) mod {a} + x floordiv {a}", "{a} - 1 <= x <= {a} + {k}"],
}
# The same for the rules on conditions.
CONDITIONS = [
    ["n * x >= n * {a}", "n >= {k}"],
    ["x * y >= 1", "x >= {k}", "y >= 0"],
    ["x floordiv {a} + {k} >= y"],
    ["min(x, y + {k}) >= {a}"],
    ["max(x, {k}) == 0"],
    ["x floordiv {a} != 0", "x >= {k}"],
    ["max(0, min(1, x)) * (y - {a}) >= {k}"],
    ["{a} mod t == {k} + 1", "t >= 1"],
    ["{a} mod t >= {b}", "t >= 1"],
    ["h * w == (h floordiv {a}) * (w floordiv {b}) * {a} * {b}", "{k} <= h < 12", "1 <= w < 12"],
    ["h * w == (h ceildiv {a}) * (w ceildiv {b}) * {a} * {b}", "{k} <= h < 12", "1 <= w < 12"],
]


def instances(family):
    names = sorted(
        {name for text in family for _, name, _, _ in string.Formatter().parse(text)} - {None}
    )
    for values in itertools.product(*(CONSTANTS[name] for name in names)):
        text, *given = (each.format(**dict(zip(names, values, strict=True))) for each in family)
        try:
            yield text, Facts(*given)
        except ContradictionError:
            continue


def subject_of(call):
    """The expression that a rule was asked to respell."""
    if "arms" in call:
        return extremum(call["kind"], call["arms"])
    if "num" in call:
        num, den = call["num"], call["den"]
        return divided(call["kind"], num, den) if "kind" in call else num // den
    return call["e"] if "e" in call else of_atom(call["atom"])


def offers(name, call, result):
    if name == "drop_losing_arms":
        return [extremum(call["kind"], result)]
    return result if isinstance(result, list) else [] if result is None else [result]


@pytest.mark.skipif(affine.COMPILED, reason="a compiled rule cannot be watched")
@pytest.mark.parametrize("name", sorted(rules().keys() | FAMILIES.keys()))
def test_all_that_a_rule_offers_is_equal(name, monkeypatch):
    rule, firings = rules()[name], {}

    def watched(*arguments):
        call, result = inspect.signature(rule).bind(*arguments).arguments, rule(*arguments)
        knowledge = call["prover"].knowledge if "prover" in call else call.get("knowledge")
        for offer in offers(name, call, result):
            subject = subject_of(call)
            facts = knowledge.connected(variables_in([subject, offer])) if knowledge else []
            firings[subject, offer, tuple(facts)] = None
        return result

    replace_rule(name, watched, monkeypatch)
    for text, facts in instances(FAMILIES[name]):
        facts.simplify(text)
    assert len(firings) >= 2
    assert [firing for firing in firings if are_equal(*firing) is not True] == []


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_the_simplified_expression_is_equal(family):
    for text, facts in instances(family):
        assert are_equal(facts.simplify(text), as_expr(text), facts.conditions), (text, facts)


@pytest.mark.parametrize("family", CONDITIONS, ids=lambda family: family[0])
def test_the_simplified_condition_is_equivalent(family):
    pairs = [(parse_condition(text), facts) for text, facts in instances(family)]
    for c, facts in pairs:
        plain = facts.simplify(c)
        assert judged((c & plain) | (~c & ~plain), facts.conditions), (c, facts)
    assert any(facts.simplify(c) != c for c, facts in pairs)
