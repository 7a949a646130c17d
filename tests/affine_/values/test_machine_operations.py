"""Truncating division and xor, against Python's own arithmetic."""

import itertools
import math
import pickle

import pytest
from oracle import grid, value

from affine import (
    AffineError,
    AffineMap,
    Facts,
    Loop,
    ParseError,
    count_iterations,
    eq,
    from_isl,
    invert,
    is_injective,
    parse,
    result_ranges,
    symbols,
    to_isl,
    to_sympy,
    truncdiv,
    truncmod,
    xor,
)
from affine.view import Xor, build, view


@pytest.mark.parametrize("divisor", [1, 2, 5, -1, -3, "d", "d * 2 + 1"])
@pytest.mark.parametrize("x", ["x", "3 - x * 2", "max(x, -2)", "x floordiv 2", "-7"])
def test_truncation_is_that_of_c(x, divisor):
    quotient, rest = truncdiv(x, divisor), truncmod(x, divisor)
    for point in grid("xd", range(-7, 8), ["1 <= d <= 4"]):
        top, bottom = value(x, point), value(divisor, point)
        assert value(quotient, point) == math.trunc(top / bottom)
        assert value(rest, point) == math.fmod(top, bottom)


@pytest.mark.parametrize("bits", [0, 1, 3, 6])
@pytest.mark.parametrize(("a", "b"), [("x", "y"), ("x * 2 + y", "y mod 4"), ("x", "5"), ("x", "x")])
def test_xor_is_that_of_the_lowest_bits(a, b, bits):
    e, spelled = xor(a, b, bits), Xor((a, b), bits).bit_by_bit()
    assert parse(str(e)) == build(view(e)) == pickle.loads(pickle.dumps(e)) == e
    for point in grid("xy", range(-9, 10)):
        assert (
            e.evaluate(point)
            == value(spelled, point)
            == (value(a, point) ^ value(b, point)) % 2**bits
        )


@pytest.mark.parametrize(("inner", "outer"), [(3, 3), (2, 4), (4, 2)])
@pytest.mark.parametrize("b", ["y", "5", "y mod 2", "(y mod 2) * 2 + (x mod 2) * 2", "x"])
def test_a_nested_xor_is_that_of_the_lowest_bits(b, inner, outer):
    for e in xor(xor("x", b, inner), "y + 1", outer), xor("y + 1", xor(b, "x", inner), outer):
        for at in grid("xy", range(-5, 6)):
            want = ((at["x"] ^ value(b, at)) % 2**inner ^ at["y"] + 1) % 2**outer
            assert e.evaluate(at) == want
        assert parse(str(e)) == e


def test_nested_xors_have_one_form_in_which_equal_operands_cancel():
    x, y, z = symbols("x y z")
    assert xor(xor(x, y, 16), z, 16) == xor(x, xor(z, y, 16), 16)
    assert xor(xor(x, y, 16), y, 16) == x % 2**16
    assert xor(xor(x, 5, 8), 6, 8) == xor(x, 3, 8)


def test_claims_about_them_are_proved():
    row, col = symbols("row col")
    assert Facts().prove(eq(truncdiv(-row, 4), -truncdiv(row, 4)))
    assert Facts().bounds(truncmod(row, 4)) == (-3, 3)
    assert is_injective(AffineMap([row, col], [row * 8 + xor(col, row % 8, 3)]), [64, 8])
    assert is_injective(AffineMap([row, col], [row * 32 + xor(col, row, 5)]), [32, 32])
    clash = is_injective(AffineMap([row, col], [row * 31 + xor(col, row, 5)]), [32, 32]).collision
    assert len({r * 31 + (c ^ r) for r, c in clash}) == 1 < len(set(clash))


def test_a_swizzle_of_any_number_of_rows_has_no_collision():
    facts = Facts(f"0 <= c < {2**20} and 0 <= d < {2**20}", "c != d or r != s")
    assert facts.prove(f"r * {2**20} + xor(c, r, 20) != s * {2**20} + xor(d, s, 20)")


@pytest.mark.parametrize(
    ("layout", "shape"),
    [
        ("(r, c) -> (r, xor(c, r, 3))", [8, 8]),
        ("(r, c) -> (r * 64 + xor(c floordiv 8, r, 3) * 8 + c mod 8)", [16, 64]),
        ("(i) -> (xor(i mod 8, i floordiv 8, 3) + (i floordiv 8) * 8)", [64]),
        ("(i) -> (xor(i, ((i floordiv 16) mod 4) * 4, 6))", [64]),
        ("(i) -> (xor(i, i floordiv 4, 6))", [64]),
        ("(i) -> (i + (i floordiv 32) * 4)", [256]),
        ("(i) -> (i + (i floordiv 8) * 2 + (i floordiv 64) * 16)", [256]),
        ("(r, c) -> (r * 16 + c + (r floordiv 4) * 3)", [16, 16]),
    ],
)
def test_a_swizzled_or_padded_layout_is_inverted(layout, shape):
    forward, inverse = AffineMap.parse(layout), invert(layout, shape)
    for index in itertools.product(*map(range, shape)):
        assert inverse.evaluate(forward.evaluate(index)) == index


def test_methods_that_know_only_divisions_take_an_xor():
    e, values = parse("xor(i, n, 2)"), {(i, n): (i ^ n) % 4 for i in range(6) for n in range(6)}
    through_isl, formula = from_isl(to_isl(e)), to_sympy(e)
    ((low, high),) = result_ranges("(i)[n] -> (xor(i, n, 2))", [6])
    for (i, n), want in values.items():
        at = {"i": i, "n": n}
        assert through_isl.evaluate(at) == want
        assert formula.subs({s: at[s.name] for s in formula.free_symbols}) == want
        assert low.evaluate(at) <= want <= high.evaluate(at)
    count = count_iterations([Loop("i", 0, 6)], weight="xor(i, 1, 2)")
    assert count == sum(values[i, 1] for i in range(6))


@pytest.mark.parametrize("text", ["xor(a, b)", "xor(a, b, c)", "xor(a, b, 1, 2)"])
def test_an_xor_needs_its_number_of_bits(text):
    with pytest.raises(ParseError, match="number of bits"):
        parse(text)


def test_a_divisor_of_zero_and_a_bad_width_are_refused():
    for refused in truncdiv, truncmod:
        with pytest.raises(AffineError, match="divisor"):
            refused("x", 0)
    for bits in -1, 129:
        with pytest.raises(AffineError, match="from 0 to 128 bits"):
            xor("x", "y", bits)
