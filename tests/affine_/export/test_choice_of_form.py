"""The code is no worse than its source."""

import functools
import pickle
import random
import re
import runpy
from pathlib import Path

import pytest
from affine_.export.machines import DIVISIONS, count, held_by, needs_cc, run_c
from affine_.random_formulas import formula
from oracle import grid, holds, value

from affine import (
    fits_in,
    select,
    symbols,
    to_c,
    to_code,
    to_python,
    total,
    truncdiv,
    truncmod,
    xor,
)

MOST = 2**31 - 1
HASH = functools.reduce(lambda e, name: f"(({e}) * 31 + {name}) mod 1009", "abcdefghijklmnop")


@pytest.mark.parametrize("seed", range(30))
def test_a_row_major_address_takes_one_multiplication_less_than_its_rank(seed):
    rng = random.Random(seed)
    rank = rng.randint(2, 7)
    names = rng.sample("abcdefghijklmnopqrstuvw", rank * 2)
    address, first = names[0], names[rank]
    for index, n in zip(names[1:rank], names[rank + 1 :], strict=True):
        size = rng.choice([n, n, first, f"({n} + 2)", f"({n} ceildiv 4)", f"({n} + {first})", 3])
        address = f"({address}) * {size} + {index}" + rng.choice(["", "", " + 1"])
    code, point = to_code(address), {name: rng.randint(-9, 9) for name in names}
    assert count(code, "mul") <= rank - 1
    assert held_by(code, point)[-1] == value(address, point)


@pytest.mark.parametrize(
    ("e", "facts", "want"),
    [
        ("(i - j) * n", None, "((i - j) * n)"),
        ("i * 4 + j * 4", None, "((i + j) * 4)"),
        ("(n - 1 - i) floordiv 4", "0 <= i < n", "((n - i - 1) / 4)"),
        ("(a - 1 - i) floordiv t", "0 <= i < a", "((a - i - 1) / t)"),
        ("((n - 1 - i) mod t) * m", "0 <= i < n", "(((n - i - 1) % t) * m)"),
        ("(i + n - 2) mod n", "i >= 0 and n >= 2", "((i + n - 2) % n)"),
        ("(a * 4 + c - b) floordiv 4", "a * 4 + c >= b", "((a * 4 + c - b) / 4)"),
        ("n ceildiv t", "n >= 0", "((n + t - 1) / t)"),
        ("n ceildiv t", None, "(n / t + (n % t > 0))"),
        ("n mod 3 == 0", None, "(n % 3 == 0)"),
        ("i + 8 <= n or i == 0", None, "(i == 0 || i + 8 <= n)"),
        ("i < n", "i < n", "1"),
        (select("i < n", 8, 0), "i <= n", "(i < n ? 8 : 0)"),
        (select("i != j", "a", select("k < n", 7, "c")), None, "(i != j ? a : (k < n ? 7 : c))"),
        (truncdiv("x", 4) < symbols("c")[0], None, "(x / 4 < c)"),
        (truncmod("x - y", "d") * "m", None, "(((x - y) % d) * m)"),
        (xor("a", "b", 8) * 16, "0 <= a < 256 and 0 <= b < 200", "((a ^ b) * 16)"),
        (xor("a", 1, 5), "0 <= a < 32", "(a ^ 1)"),
        (xor("a", 21, 5) * 4, "a >= 0", "(((a % 32) ^ 21) * 4)"),
        (xor(xor("a", "b", 3), "c", 3), None, "((a & 7) ^ (b & 7) ^ (c & 7))"),
        (xor(xor("a", 6, 3), "b", 3), "0 <= a < 8 and 0 <= b < 8", "(a ^ b ^ 6)"),
        (f"max(0, min(1, x - {2**63 - 1})) * 5", None, f"(x > {2**63 - 1} ? 5 : 0)"),
        (
            xor("c floordiv 8", "r mod 8", 3) * 8 + "r * 64 + c mod 8",
            "0 <= c < 64 and r >= 0",
            "(((r % 8) ^ (c / 8)) * 8 + r * 64 + c % 8)",
        ),
    ],
    ids=lambda each: str(each)[:30],
)
def test_code_reads_as_its_source(e, facts, want):
    assert to_c(e, facts=facts) == want


@pytest.mark.parametrize(
    ("e", "facts"),
    [
        ("(n - 1 - i) floordiv 4", f"0 <= i < n <= {MOST}"),
        ("(i - j) * n", "0 <= j <= i <= j + 3 and i < 1000000 and 0 <= n <= 1000000"),
        ("n ceildiv 8", f"0 <= n <= {MOST}"),
        ("n ceildiv t", f"0 <= n <= {MOST} and 1 <= t <= {MOST}"),
        ("(i - 1) floordiv 4 + (i - 1) mod 3", f"0 <= i <= {MOST}"),
        ("a - c + b", f"0 <= a <= c <= {MOST} and 0 <= b <= {MOST}"),
        ("i - j < 4", f"0 <= i <= {MOST} and 0 <= j <= {MOST}"),
        ("i floordiv 4 < n", f"0 <= i <= {MOST} and 0 <= n <= {MOST}"),
        (HASH, " and ".join(f"0 <= {name} < 256" for name in "abcdefghijklmnop")),
        ("(i - 1) * 4", f"1 <= i <= {2**29}"),
    ],
)
def test_code_does_not_overflow_where_its_source_cannot(e, facts):
    assert fits_in(e, 32, facts=facts)


@pytest.mark.parametrize("seed", range(25))
def test_the_operations_do_not_depend_on_names(seed):
    rng = random.Random(seed)
    texts = formula(rng, "xyz", 3), rng.choice(["t >= 1", "t >= 1 and 0 <= x < y and z >= 0"])

    def kinds(names):
        renamed = dict(zip("xyzt", names, strict=True))
        e, facts = (re.sub(r"\b[xyzt]\b", lambda m: renamed[m[0]], text) for text in texts)
        return sorted(step.kind for step in to_code(e, facts=facts).instructions if step.operands)

    assert kinds("xyzt") == kinds("dcba") == kinds("bdac")


@pytest.mark.parametrize(
    "text", ["t == 0 or n mod t == 0", "t >= 1 and n ceildiv t < 2", "t <= 1 or n mod (t - 1) > 0"]
)
def test_a_guarded_divisor_is_safe_in_every_back_end(text):
    code = to_code(text)
    for point in grid("nt", range(-3, 5), ["t >= 0"]):
        assert held_by(code, point)[-1] == eval(to_python(text), {}, point) == holds([text], point)


@needs_cc
def test_choices_between_literals_are_computed_in_64_bits(tmp_path):
    big = 2_000_000_000
    sums = total(select(f"{name} < 1", big, 0) for name in "xyz")
    product = select("x < 1", big, 1) * select("y < 1", big, 1)
    at = [dict.fromkeys("xyz", 0)]
    assert run_c(tmp_path, [(to_c(sums), at), (to_c(product), at)]) == [big * 3, big * big]


@needs_cc
def test_large_numbers_that_the_source_does_not_have_stay_out_of_the_code(tmp_path):
    cases = [
        (HASH, None, dict.fromkeys("abcdefghijklmnop", 250)),
        (f"(-x) mod {2**63 - 1}", "x >= 0", {"x": 5}),
        (f"x ceildiv {2**62 + 1}", "x >= 0", {"x": 2**62}),
    ]
    got = run_c(tmp_path, [(to_c(e, facts=facts), [at]) for e, facts, at in cases])
    assert got == [value(e, at) for e, _, at in cases]


def test_quotient_and_remainder_share_their_numerator():
    code = to_code(["(n - 1 - i) floordiv t", "(n - 1 - i) mod t"], facts="0 <= i < n")
    assert (count(code, "sub", "add"), count(code, *DIVISIONS)) == (2, 2)
    assert pickle.loads(pickle.dumps(code)) == code


@needs_cc
def test_chains_take_fewer_operations_than_their_direct_translation():
    benchmark = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/emitted_code.py"))
    counts, wrong = benchmark["measure"](range(20))
    direct, ours, shared, statements = (sum(map(sum, each)) for each in counts.values())
    assert not wrong and ours < direct and statements < shared
