"""What GPU kernels and windowed models ask: races, overflows, paths and padded windows."""

import operator

import pytest
from affine_.judge import are_equal
from oracle import holds, value

from affine import (
    AffineError,
    Facts,
    Loop,
    count_iterations,
    is_injective,
    minimum,
    ne,
    parse,
    parse_condition,
    symbols,
    truncdiv,
    truncmod,
)

HEAD = "(({y} floordiv H * T + {p} * 128 + {i}) * H + {y} mod H) * 64 + {d}"
LANES = (
    "0 <= {y} < B * H and {p} >= 0 and 0 <= {i} < 128 and {p} * 128 + {i} < T and 0 <= {d} < {n}"
)


@pytest.mark.parametrize(("lanes", "want"), [(64, True), (65, False)])
def test_two_programs_of_an_attention_kernel_store_apart(lanes, want):
    ids = [dict(zip("ypid", names, strict=True)) for names in ("ypid", "zqje")]
    given = ["B >= 1 and H >= 1", "y != z or p != q", *(LANES.format(n=lanes, **i) for i in ids)]
    claim = " != ".join(HEAD.format(**i) for i in ids)
    verdict = Facts(*given).prove(claim)
    assert verdict.holds is want
    assert want or (
        holds(given, verdict.counterexample) and not value(claim, verdict.counterexample)
    )


def test_a_digit_may_be_a_sum_below_a_multiple_of_a_size():
    facts = Facts(
        "64 < t <= 128 and (1 mod t) * 4 != 0 and (p != q or g != f)",
        "p >= 0 and 0 <= g < 8 and k >= 0 and 0 <= i < 512 and k * 512 + i < t * 4",
        "q >= 0 and 0 <= f < 8 and l >= 0 and 0 <= j < 512 and l * 512 + j < t * 4",
    )
    assert facts.prove("(p * 8 + g) * t * 4 + k * 512 + i != (q * 8 + f) * t * 4 + l * 512 + j")


@pytest.mark.parametrize("group", [4, 8, "G"])
def test_the_grouped_order_of_a_matmul_gives_each_program_its_own_tile(group):
    def tile(pid):
        first, rank = pid // (parse("C") * group) * group, pid % (parse("C") * group)
        height = minimum(group, "R" - first)
        return first + rank % height, rank // height

    facts = Facts("R >= 1", "C >= 1", "G >= 1", "0 <= p < q < R * C")
    (row, column), (other_row, other_column) = map(tile, symbols("p q"))
    assert facts.prove(ne(row, other_row) | ne(column, other_column))
    assert facts.prove(ne(row, other_row)).holds is False


@pytest.mark.parametrize(
    ("quotient", "rest"), [(operator.floordiv, operator.mod), (truncdiv, truncmod)]
)
def test_the_tiles_of_a_grouped_matmul_do_not_overlap(quotient, rest):
    rows, columns = parse("M ceildiv 64"), parse("N ceildiv 32")
    given, addresses = ["M >= 1", "N >= 1", "p != q"], []
    for pid, i, j in (symbols("p i j"), symbols("q k l")):
        first = quotient(pid, columns * 8) * 8
        height = minimum(rows - first, 8)
        row = (first + rest(pid, height)) * 64 + i
        column = quotient(rest(pid, columns * 8), height) * 32 + j
        given += [f"0 <= {pid} < {rows * columns} and 0 <= {i} < 64 and 0 <= {j} < 32"]
        given += [row < "M", column < "N"]
        addresses.append(row * "N" + column)
    assert Facts(*given).prove(ne(*addresses))


@pytest.mark.parametrize(
    ("layout", "shape", "facts"),
    [
        (
            "(p)[n] -> ((p mod 4) * (n floordiv 4) + min(p mod 4, n mod 4) + p floordiv 4)",
            ["n"],
            [],
        ),
        ("(b, t, h)[r, s] -> (b * r + t * s + h)", ["B", "T", "H"], ["s >= H", "r >= T * s"]),
        ("(y, x)[H, W, s] -> (((y + s) mod H) * W + (x + s) mod W)", ["H", "W"], []),
        ("(r, c)[s] -> (r * s + xor(c, r, 5))", ["R", 32], ["s >= 32"]),
    ],
)
def test_a_layout_of_symbolic_sizes_is_injective(layout, shape, facts):
    assert is_injective(layout, shape, facts=facts)


@pytest.mark.parametrize(("tokens", "want"), [(17476, True), (17477, False)])
def test_an_overflow_at_the_largest_sizes(tokens, want):
    given = ["1 <= B <= 16", f"1 <= T <= {tokens}", "1 <= H <= 64", "0 <= y < B * H"]
    claim = "(y floordiv H * T * H + y mod H) * 128 <= 2147483647"
    verdict = Facts(*given).prove(claim)
    assert verdict.holds is want
    assert want or (
        holds(given, verdict.counterexample) and not value(claim, verdict.counterexample)
    )


@pytest.mark.parametrize("rounded", ["floordiv", "ceildiv"])
def test_equal_products_make_their_divisions_exact(rounded):
    equal = f"h * w == (h {rounded} 4) * (w {rounded} 4) * 16"
    positive = Facts("h >= 1", "w >= 1")
    assert positive.assume(equal).simplify("h mod 4 + w mod 4") == 0
    assert positive.simplify(equal) == parse_condition("h mod 4 == 0 and w mod 4 == 0")
    assert Facts("h >= 0", "w >= 0", equal).prove("h mod 4 == 0").counterexample["w"] == 0


@pytest.mark.parametrize("rounded", ["floordiv", "ceildiv"])
def test_windows_of_patches_divide_the_patches(rounded):
    rows, columns = "(h floordiv 3)", "(w floordiv 3)"
    equal = f"{rows} * {columns} == ({rows} {rounded} 4) * ({columns} {rounded} 4) * 16"
    plain = Facts("h >= 3", "w >= 3").simplify(f"b == 0 or {equal}")
    assert plain == parse_condition(f"b == 0 or ({rows} mod 4 == 0 and {columns} mod 4 == 0)")


def test_a_guard_decides_a_claim_whose_divisor_the_facts_rule_out():
    facts = Facts("t == 0")
    assert facts.prove("t == 0 or n mod t == 0")
    assert facts.prove("t >= 1 and n mod t == 0").counterexample == {"n": 0, "t": 0}
    with pytest.raises(AffineError, match="divisor must be positive"):
        facts.prove("n >= 0 or n mod t == 0")


@pytest.mark.parametrize(
    ("text", "given", "want"),
    [
        ("n - (n - a) mod t", ["t >= 1"], "n - (n - a) mod t"),
        ("k - (-1) ceildiv b", [], "k + 1 floordiv b"),
        ("(p - ((p floordiv 3) mod 7) * 3) floordiv 21", [], "p floordiv 21"),
        ("(p + t - 2) floordiv 10", ["2 <= p mod 10 + t < 12"], "p floordiv 10"),
        ("(o + min(4, n - o) + 7) mod 8 - o mod 8 + 1", ["o mod 4 == 0", "o < n"], "min(4, n - o)"),
    ],
)
def test_a_result_reads_as_a_person_would_write_it(text, given, want):
    assert str(Facts(*given).simplify(text)) == want
    assert are_equal(text, want, given)


def test_a_size_that_does_not_divide_one_has_a_lower_bound():
    assert Facts("n >= 3").solve("1 mod (n floordiv 3) != 0", "n") == parse_condition("n >= 6")


@pytest.mark.parametrize(
    ("lower", "upper"),
    [
        ("(b * n) floordiv g", "((b + 1) * n) floordiv g"),
        ("b * (n ceildiv g)", "min(n, (b + 1) * (n ceildiv g))"),
    ],
)
def test_chunks_count_back_to_the_whole(lower, upper):
    nest = [Loop("b", 0, "g"), Loop("i", lower, upper)]
    assert count_iterations(nest, facts="g >= 1 and n >= 0") == parse("n")
    some = count_iterations([Loop("b", 1, "k"), nest[1]], facts="g >= 1 and n >= 0")
    for at in ({"g": g, "n": n, "k": k} for g in (1, 3) for n in (0, 4, 7) for k in range(-1, 6)):
        ends = [[value(end, at | {"b": b}) for end in (lower, upper)] for b in range(1, at["k"])]
        assert value(some, at) == sum(len(range(*pair)) for pair in ends)


def test_a_halo_is_counted_once_a_tile():
    nest = [Loop("a", 0, "n", 4), Loop("y", 0, "min(4, n - a) * 2 + 1")]
    assert count_iterations(nest, facts="n >= 0") == parse("n * 2 + n ceildiv 4")
