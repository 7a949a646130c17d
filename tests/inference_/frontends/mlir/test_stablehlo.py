"""StableHLO's rules, held against JAX on concrete sizes.

`JAX_PYTHON` may name another Python that has JAX.
"""

import importlib.util
import itertools
import json
import os
import subprocess
import sys
from math import prod
from pathlib import Path

import pytest
from inference_.frontends.mlir.single_operations import assert_work, disagreements, predictions
from inference_.frontends.mlir.stablehlo_cases import ADD, CASES, GROUPS, Dialect, F
from inference_.snippets import M, V, checked, function, inferred, named, texts, verdicts
from oracle import holds

from inference import ProgramSyntaxError, check
from inference._frontends.mlir.entries import all_entries

needs_jax = pytest.mark.skipif(
    "JAX_PYTHON" not in os.environ and importlib.util.find_spec("jax") is None,
    reason="JAX is not installed",
)
N, N2, FLAG = "tensor<i32>", "tensor<2xi32>", "tensor<i1>"
EXPORTED_AT = [(2, 3), (3, 8), (9, 5)]
# These have no shape of their own to infer, and are tested below.
STRUCTURAL = "async_done async_start composite get_tuple_element return tuple".split()
UNREAD_BY_JAX = "collective_reduce exp2 fma log2 uniform_dequantize uniform_quantize".split()

# Each computes %r from the numbers %a and %b.
COMPUTATIONS = [
    *(
        f"%r = stablehlo.{name} %a, %b : {N}"
        for name in "add subtract multiply maximum minimum".split()
    ),
    *(f"%r = stablehlo.{name} %a : {N}" for name in "abs negate not sign".split()),
    *(
        f"%k = stablehlo.constant dense<{k}> : {N} %r = stablehlo.{name} %a, %k : {N}"
        for name in "divide remainder and or xor".split()
        for k in (2, -3)
    ),
    *(
        f"%k = stablehlo.constant dense<1> : {N} %m = stablehlo.{first} %a : {N} %r = stablehlo.shift_{name} %m, %k : {N}"
        for first, name in (
            ("negate", "left"),
            ("negate", "right_arithmetic"),
            ("abs", "right_logical"),
        )
    ),
    *(
        f"%p = stablehlo.compare {relation}, %a, %b : ({N}, {N}) -> {FLAG} %r = stablehlo.convert %p : ({FLAG}) -> {N}"
        for relation in "EQ NE LT LE GT GE".split()
    ),
    *(
        f"""%p = stablehlo.convert %a : ({N}) -> {FLAG} %q = stablehlo.convert %b : ({N}) -> {FLAG}
        %s = stablehlo.{name} %p, %q : {FLAG} %r = stablehlo.select %s, %a, %b : {FLAG}, {N}"""
        for name in "add multiply maximum minimum and or xor".split()
    ),
    f"%k = stablehlo.constant dense<1> : {N} %r = stablehlo.clamp %a, %b, %k : {N}",
    f"%k = stablehlo.constant dense<100> : {N} %m = stablehlo.multiply %a, %k : {N} %s = stablehlo.convert %m : ({N}) -> tensor<i8> %r = stablehlo.convert %s : (tensor<i8>) -> {N}",
    *(
        f"""%x = stablehlo.broadcast_in_dim %a, dims = [] : ({N}) -> {N2} %i = stablehlo.iota dim = 0 : {N2}
        %y = stablehlo.add %x, %i : {N2} %z = stablehlo.reverse %y, dims = [0] : {N2} {last}"""
        for last in (
            f"%s = stablehlo.slice %z [0:1] : ({N2}) -> tensor<1xi32> %r = stablehlo.reshape %s : (tensor<1xi32>) -> {N}",
            f"%k = stablehlo.constant dense<5> : {N} %s = stablehlo.dynamic_slice %z, %k, sizes = [1] : ({N2}, {N}) -> tensor<1xi32> %r = stablehlo.reshape %s : (tensor<1xi32>) -> {N}",
            f"%k = stablehlo.constant dense<1> : {N} %r = stablehlo.reduce(%z init: %k) applies stablehlo.multiply across dimensions = [0] : ({N2}, {N}) -> {N}",
        )
    ),
    f"""%one = stablehlo.constant dense<1> : {N} %two = stablehlo.constant dense<2> : {N}
    %w:2 = stablehlo.while(%i = %a, %end = %b) : {N}, {N}
    cond {{ %p = stablehlo.compare LT, %i, %end : ({N}, {N}) -> {FLAG} stablehlo.return %p : {FLAG} }}
    do {{ %j = stablehlo.add %i, %one : {N} stablehlo.return %j, %end : {N}, {N} }}
    %r = stablehlo.add %w#0, %two : {N}""",
    f'%r = "stablehlo.case"(%a) ({{ stablehlo.return %b : {N} }}, {{ stablehlo.return %a : {N} }}) : ({N}) -> {N}',
]
NUMBERS = list(itertools.product((-3, -1, 0, 1, 4), (-2, 0, 1, 3)))


def on_constants(computation, a, b):
    given = f"%a = stablehlo.constant dense<{a}> : {N} %b = stablehlo.constant dense<{b}> : {N}"
    return f"func.func @main() -> {N} {{ {given} {computation}\n return %r : {N} }}"


def formula_of(computation):
    body = f"""%a = tensor.from_elements %arg0 : {N} %b = tensor.from_elements %arg1 : {N}
    {computation}
    %result = tensor.extract %r[] : {N}"""
    return named(inferred("%arg0: i32, %arg1: i32", body), "%result").value


def ask_jax(**request):
    command = [
        os.environ.get("JAX_PYTHON", sys.executable),
        Path(__file__).with_name("jax_oracle.py"),
    ]
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "PYTHONSAFEPATH": "1"}
    done = subprocess.run(
        command, input=json.dumps(request), capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)


def wrong_numbers(answers):
    for computation in COMPUTATIONS:
        formula = formula_of(computation)
        for a, b in NUMBERS:
            if [formula.evaluate({"arg0": a, "arg1": b})] != next(answers):
                yield computation, a, b


def wrong_exports(exports):
    for name, (text, shapes) in exports.items():
        points = [[list(point)] for point in (*EXPORTED_AT, (1, 3), (2, 2))]
        if predictions(text, points) != [*shapes, None, None] or not check(text).ok:
            yield name


@needs_jax
def test_against_jax():
    """One test, since JAX takes seconds to load."""
    points = [list(case.points((0, 1, 2, 3, 4, 6))) for case in CASES]
    answer = ask_jax(
        refine=[
            case.text(Dialect, p) for case, each in zip(CASES, points, strict=True) for p in each
        ],
        evaluate=[on_constants(each, a, b) for each in COMPUTATIONS for a, b in NUMBERS],
        export=EXPORTED_AT,
    )
    assert set(answer["names"]) <= all_entries().keys()
    wrong = [*disagreements(CASES, Dialect, points, iter(answer["refined"]))]
    wrong += [*wrong_numbers(iter(answer["evaluated"])), *wrong_exports(answer["exported"])]
    assert not wrong, "\n".join(map(str, wrong))


def test_each_rule_has_a_case():
    tested = {case.op for case in CASES} | {
        f"stablehlo.{name}" for name in STRUCTURAL + UNREAD_BY_JAX
    }
    assert tested == {name for name in all_entries() if name.startswith(("stablehlo.", "chlo."))}


@pytest.mark.parametrize(
    "body",
    [
        f"%t = stablehlo.tuple %w, %v : tuple<{V}, {V}> %r = stablehlo.get_tuple_element %t[1] : (tuple<{V}, {V}>) -> {V}",
        f'%r = stablehlo.composite "my.second" %w, %v {{decomposition = @second}} : ({V}, {V}) -> {V}',
        f"""%f = "stablehlo.async_start"(%v) ({{ ^bb0(%x: {V}):
          %y = "stablehlo.collective_permute"(%x) {{source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>}} : ({V}) -> {V}
          stablehlo.return %y : {V} }}) : ({V}) -> !stablehlo.future<{V}>
        %r = "stablehlo.async_done"(%f) : (!stablehlo.future<{V}>) -> {V}""",
        f'%r = "stablehlo.collective_reduce"(%v) ({ADD}) {{{GROUPS}}} : ({V}) -> {V}',
        f'%r = "stablehlo.exp2"(%v) : ({V}) -> {V}',
        f'%r = "stablehlo.log2"(%v) : ({V}) -> {V}',
        f'%r = "stablehlo.fma"(%v, %v, %v) : ({V}, {V}, {V}) -> {V}',
        f"""%q = stablehlo.uniform_quantize %v : ({V}) -> tensor<?x!quant.uniform<i8:f32, 0.5>>
        %r = stablehlo.uniform_dequantize %q : (tensor<?x!quant.uniform<i8:f32, 0.5>>) -> {V}""",
        f"%r = stablehlo.custom_call @Sharding(%v) : ({V}) -> {V}",
    ],
)
def test_what_passes_a_shape_on(body):
    callee = f"func.func private @second(%a: {V}, %b: {V}) -> {V} {{ return %b : {V} }}"
    report = inferred(f"%v: {V}, %w: {V}", body, callee)
    assert texts(named(report).shape) == ["arg0_0"] and not report.unfollowed


def test_a_size_from_data_is_one_variable():
    body = f"""%s = stablehlo.reshape %n : ({N}) -> tensor<1xi32>
    %t = stablehlo.broadcast_in_dim %n, dims = [] : ({N}) -> tensor<1xi32>
    %a = stablehlo.dynamic_iota %s, dim = 0 : (tensor<1xi32>) -> {V}
    %b = stablehlo.dynamic_iota %t, dim = 0 : (tensor<1xi32>) -> {V}
    %r = stablehlo.concatenate %a, %b, dim = 0 : ({V}, {V}) -> {V}"""
    report = inferred(f"%n: {N}", body)
    assert texts(named(report).shape) == ["u0 * 2"] and not report.requires


@pytest.mark.parametrize("kind", ["expanding", "nonexpanding"])
def test_what_a_broadcast_says_of_a_dim_is_required(kind):
    body = f"""%s = stablehlo.constant dense<[2, 3]> : {N2}
    %r = stablehlo.dynamic_broadcast_in_dim %v, %s, dims = [1]
      {{known_{kind}_dimensions = array<i64: 0>}} : ({V}, {N2}) -> {M}"""
    requires = inferred(f"%v: {V}", body).requires
    accepted = [n for n in range(5) if holds(requires, {"arg0_0": n})]
    assert accepted == [1 if kind == "expanding" else 3]


def test_dividing_by_zero_is_no_fault():
    body = f"""%n = stablehlo.get_dimension_size %v, dim = 0 : ({V}) -> {N}
    %r = stablehlo.divide %n, %n : {N}"""
    assert holds(inferred(f"%v: {V}", body).requires, {"arg0_0": 0})


@pytest.mark.parametrize(
    "target",
    ["stablehlo.dynamic_top_k", "stablehlo.dynamic_reduce_window", "shape_assertion", "other"],
)
def test_a_custom_call_that_is_not_understood_is_listed(target):
    report = inferred(f"%v: {V}", f"%r = stablehlo.custom_call @{target}(%v) : ({V}) -> {V}")
    assert report.opaque and [each.op for each in report.unfollowed] == ["stablehlo.custom_call"]


@pytest.mark.parametrize(
    ("name", "work"),
    [
        ("dot_general", lambda s, r: prod(r) * s[0][2]),
        ("convolution", lambda s, r: prod(r) * prod(s[1][:2])),
    ],
)
def test_multiply_adds(name, work):
    for case in (each for each in CASES if each.op == f"stablehlo.{name}"):
        assert_work(case, Dialect, work)


@pytest.mark.parametrize("room", [8, 9])
def test_a_bounded_argument_stays_within_its_bound(room):
    bounded = "tensor<?x?xf32, #stablehlo.bounds<?, 8>>"
    body = f"%n = tensor.dim %x, %c1 : {bounded} %r = memref.load %m[%n] : memref<{room}xf32>"
    (access,) = checked(f"%x: {bounded}, %m: memref<{room}xf32>", body).accesses
    assert access.holds if room == 9 else access.counterexample["arg0_1"] == 8


def test_an_access_deep_within_a_body_is_found():
    body = f"""%r = "stablehlo.map"(%v) ({{ ^bb0(%x: {F}):
      %y = "stablehlo.case"(%k) ({{
        %e = tensor.extract %v[%c8] : {V}
        stablehlo.return %x : {F} }}) : ({N}) -> {F}
      stablehlo.return %y : {F} }}) {{dimensions = array<i64: 0>}} : ({V}) -> {V}"""
    (verdict,) = verdicts(checked(f"%v: {V}, %k: {N}", body))
    assert not verdict


def test_the_body_of_a_composite_keeps_its_report():
    call = 'stablehlo.composite "my.first" %v {decomposition = @first} : (tensor<4xf32>) -> ()'
    callee = """func.func private @first(%v: tensor<4xf32>) {
      %c3 = arith.constant 3 : index %e = tensor.extract %v[%c3] : tensor<4xf32> return }"""
    report = check(function("%v: tensor<4xf32>", call, callee))["first"]
    assert report.checked_in == ("f",) and verdicts(report) == [True]


@pytest.mark.parametrize("dim", [-1, -(10**9), 2**64 - 10**9])
def test_a_negative_broadcast_dimension_is_refused_before_the_verifier_sees_it(dim):
    dims = f"broadcast_dimensions = array<i64: {dim}>"
    body = f"%r = chlo.broadcast_add %v, %m {{{dims}}} : ({V}, {M}) -> {M}"
    with pytest.raises(ProgramSyntaxError, match=":2:33: each of the broadcast_dimensions"):
        inferred(f"%v: {V}, %m: {M}", body)
