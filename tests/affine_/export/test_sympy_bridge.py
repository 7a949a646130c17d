"""The sympy bridge, by value."""

import random
import re
import sys
import types

import pytest
import sympy
from affine_.random_formulas import formula, points
from oracle import assert_same_values, grid, value

from affine import AffineError, Facts, condition_from_sympy, from_sympy, parse_condition, to_sympy

x, y, t = sympy.symbols("x y t", integer=True)

# Stand-ins for the classes of torch.utils._sympy.functions, which are matched by name.
FloorDiv, CeilDiv, CleanDiv, PythonMod, ModularIndexing = (
    type(name, (sympy.Function,), {"is_integer": True})
    for name in ("FloorDiv", "CeilDiv", "CleanDiv", "PythonMod", "ModularIndexing")
)
Where = type("Where", (sympy.Function,), {})


@pytest.mark.parametrize("seed", range(25))
def test_values_survive_both_ways(seed):
    rng = random.Random(seed)
    e = formula(rng, "xy", rng.randint(1, 3))
    there = to_sympy(e)
    back = from_sympy(there)
    for point in points(rng, "xy", 6):
        numbers = {symbol: sympy.Integer(point[symbol.name]) for symbol in (x, y, t)}
        assert there.xreplace(numbers) == value(back, point) == value(e, point), (e, point)


@pytest.mark.parametrize(
    ("given", "want"),
    [
        (sympy.floor(x / 2 + y / 3), "(x * 3 + y * 2) floordiv 6"),
        (sympy.ceiling((x - 1) / t), "(x - 1) ceildiv t"),
        (sympy.floor(x / t + sympy.Rational(1, 2)), "(x * 2 + t) floordiv (t * 2)"),
        (sympy.floor(-x / 4), "(-x) floordiv 4"),
        (sympy.floor(x / t**2), "x floordiv (t * t)"),
        (sympy.Mod(x - 5, t), "(x - 5) mod t"),
        (sympy.Max(x, 2) - sympy.Min(x, y, 0), "max(x, 2) - min(x, y, 0)"),
        (sympy.Abs(x) * (y + 1) ** 2, "max(x, -x) * (y + 1) * (y + 1)"),
        (FloorDiv(x - 3, 4), "(x - 3) floordiv 4"),
        (CeilDiv(x, t) * t, "(x ceildiv t) * t"),
        (CleanDiv(x * t, t) + PythonMod(x, 3), "x + x mod 3"),
        (ModularIndexing(x + 8 * y, 4, t), "((x + y * 8) floordiv 4) mod t"),
        (FloorDiv(ModularIndexing(x, 1, 12), 4), "(x mod 12) floordiv 4"),
        (-7, "-7"),
    ],
)
def test_sympy_and_pytorch_forms_are_read(given, want):
    assert_same_values(from_sympy(given), want, where=["t >= 1"], span=range(-5, 6))


@pytest.mark.parametrize(
    ("given", "python"),
    [
        (sympy.Max(sympy.Mod(x, y), 0), lambda x, y: max(x % y, 0)),
        (sympy.floor(x / y), lambda x, y: x // y),
        (sympy.ceiling(x / -y + 1 / y**3), lambda x, y: -((x * y * y - 1) // y**3)),
        (CeilDiv(x, y) + FloorDiv(x, -2), lambda x, y: -(-x // y) + x // -2),
        (ModularIndexing(x, y, -y), lambda x, y: x // y % -y),
        (sympy.Piecewise((sympy.Mod(x, y), y < 0), (7, True)), lambda x, y: x % y if y < 0 else 7),
    ],
)
def test_a_divisor_may_have_either_sign(given, python):
    read = Facts().simplify(from_sympy(given))
    for point in grid("xy", range(-5, 6)):
        assert point["y"] == 0 or value(read, point) == python(**point), point


def test_a_comparison_keeps_the_sign_of_its_divisor():
    claim = condition_from_sympy(x / y < 1)
    for point in grid("xy", range(-5, 6)):
        assert point["y"] == 0 or claim.evaluate(point) == (point["x"] / point["y"] < 1)


def test_a_known_sign_keeps_a_division_short():
    size = sympy.Symbol("t", integer=True, nonnegative=True)
    assert str(from_sympy(x % size)) == str(from_sympy(x % t, facts="t >= 1")) == "x mod t"
    assert str(Facts("t >= 1").simplify(from_sympy(x % t))) == "x mod t"


def test_the_callers_symbols_are_reused():
    size = sympy.Symbol("n", integer=True, positive=True)
    assert to_sympy("n * 2 + x", [size]) == 2 * size + x


@pytest.mark.parametrize(
    ("given", "subterm"),
    [
        (x / 2, "x/2"),
        (1 + sympy.Mod(x / 2, 3, evaluate=False), "x/2"),
        (y + sympy.sin(x), "sin(x)"),
        (y + 2**x, "2**x"),
        (y + sympy.sqrt(x), "sqrt(x)"),
        (x * sympy.Float(0.5), "0.5"),
        (y + sympy.Symbol("r", integer=False), "r"),
        (y + ModularIndexing(x, 2, 0), "ModularIndexing(x, 2, 0)"),
        (y + FloorDiv(x), "FloorDiv(x)"),
        (x + sympy.Symbol("x", positive=True), "x"),
        (x > 1, "x > 1"),
    ],
)
def test_what_cannot_be_carried_is_named(given, subterm):
    with pytest.raises(AffineError, match=re.escape(f"cannot take `{subterm}")):
        from_sympy(given)


@pytest.mark.parametrize("given", ["x + 1", 1.5, None])
def test_other_types_are_type_errors(given):
    with pytest.raises(TypeError):
        from_sympy(given)


@pytest.mark.parametrize(
    "text",
    ["x < y", "0 <= x < t", "x mod 3 != 1 or not y == x floordiv t", "x <= x", "min(x, 2) > 2 + x"],
)
def test_conditions_survive_both_ways(text):
    there = to_sympy(text)
    back = condition_from_sympy(there)
    assert to_sympy(parse_condition(text)) == there
    for point in grid(["t", "x", "y"], range(-2, 4), ["t >= 1"]):
        numbers = {symbol: sympy.Integer(point[symbol.name]) for symbol in (x, y, t)}
        assert bool(there.xreplace(numbers)) == back.evaluate(point) == value(text, point)


def test_a_comparison_of_fractions_is_read():
    assert condition_from_sympy(x / 2 < y / 3) == parse_condition("x * 3 < y * 2")
    with pytest.raises(AffineError, match="not a comparison"):
        condition_from_sympy(x + 1)


@pytest.mark.parametrize(
    ("given", "want"),
    [
        (Where(x < 0, x + t, x), lambda x, t: x + t if x < 0 else x),
        (Where(t > 0, FloorDiv(x, t), -1), lambda x, t: x // t if t > 0 else -1),
        (Where((x > t) | sympy.Eq(x, 0), 3, t) * 2, lambda x, t: 6 if x > t or x == 0 else t * 2),
        (
            sympy.Piecewise((1, x < 0), (t, x < 2), (x, True)),
            lambda x, t: 1 if x < 0 else t if x < 2 else x,
        ),
        (
            sympy.Piecewise((1, (t > 0) & sympy.Eq(x % t, 0)), (x, True)),
            lambda x, t: 1 if t > 0 and x % t == 0 else x,
        ),
        (
            sympy.Piecewise((1, x < -2), (2, (t < 1) | (sympy.floor(x / t) > 0)), (3, True)),
            lambda x, t: 1 if x < -2 else 2 if t < 1 or x // t > 0 else 3,
        ),
    ],
)
def test_choices_are_read(given, want):
    e = from_sympy(given)
    for point in grid(["t", "x"], range(-3, 4)):
        assert value(e, point) == want(**point)


def as_c_would(node, point):
    """The value of PyTorch's functions, which must never meet a negative numerator."""
    if not node.args:
        return point[node.name] if node.is_Symbol else int(node)
    args, kind = [as_c_would(arg, point) for arg in node.args], type(node).__name__
    if kind in ("FloorDiv", "ModularIndexing"):
        assert args[0] >= 0, (node, point)
        return args[0] // args[1] if kind == "FloorDiv" else args[0] // args[1] % args[2]
    return int(node.func(*args))


@pytest.fixture
def torch_functions(monkeypatch):
    functions = types.SimpleNamespace(
        FloorDiv=FloorDiv, ModularIndexing=ModularIndexing, Min=sympy.Min, Max=sympy.Max
    )
    monkeypatch.setitem(sys.modules, "torch.utils._sympy.functions", functions)


@pytest.mark.parametrize("seed", range(25))
def test_pytorch_forms_have_no_negative_numerator(seed, torch_functions):
    rng = random.Random(seed)
    e, facts = formula(rng, "xy", rng.randint(1, 3)), rng.choice(["x >= 0 and y >= 0", "t >= 1"])
    there = to_sympy(e, torch=True, facts=facts)
    for point in points(rng, "xy", 12):
        if value(facts, point):
            assert as_c_would(there, point) == value(e, point), (e, point)


def test_pytorch_forms_are_plain_where_the_facts_allow(torch_functions):
    i, n = sympy.Symbol("i", nonnegative=True), sympy.Symbol("n", positive=True)
    assert to_sympy("(i floordiv 4) mod n", [i, n], torch=True) == ModularIndexing(i, 4, n)
    rolled = to_sympy("(i + n - 2) mod n", [i, n], torch=True, facts="n >= 2")
    assert rolled == ModularIndexing(i + n - 2, 1, n)
