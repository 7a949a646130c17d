"""Narrow integers wrap, and whatever is assumed of a width is stated."""

import pytest
from inference_.snippets import B, checked, function, inferred, named, texts, verdicts
from oracle import value

from inference import check

HASH = """%z = arith.constant 0 : i32
%p = arith.cmpi sge, %a, %z : i32
cf.assert %p, "not negative"
%k = arith.constant 1664525 : i32
%n = arith.constant 16 : i32
%h = arith.muli %a, %k {flag} : i32
%r = arith.remsi %h, %n : i32
%i = arith.index_cast %r : i32 to index
%x = memref.load %m[%i] : memref<16xf32>"""
NARROW_SIZE = f"""%n = memref.dim %m, %c0 : {B}
%n32 = arith.index_cast %n : index to i32
%back = arith.index_cast %n32 : i32 to index
scf.for %i = %c0 to %back step %c1 {{ %x = memref.load %m[%i] : {B} }}"""


def stated(report):
    return [str(each.condition) for each in report.assumptions if each.condition.variables]


def counted(lower, upper, step, sign):
    return f"""%lo = arith.constant {lower} : i8
    %hi = arith.constant {upper} : i8
    %step = arith.constant {step} : i8
    %r = scf.for {sign} %k = %lo to %hi step %step iter_args(%s = %c0) -> index : i8 {{
      %i = arith.index_castui %k : i8 to index
      %x = memref.load %m[%i] : memref<128xf32>
      %t = arith.addi %s, %c1 : index
      scf.yield %t : index
    }}"""


def test_a_product_that_wraps_is_refuted_where_it_does():
    (access,) = checked("%m: memref<16xf32>, %a: i32", HASH.format(flag="")).accesses
    product = (access.counterexample["arg1"] * 1664525 + 2**31) % 2**32 - 2**31
    assert product < 0 and product % 16


def test_a_flag_against_overflow_is_used_and_stated():
    report = checked("%m: memref<16xf32>, %a: i32", HASH.format(flag="overflow<nsw>"))
    assert verdicts(report) == [True] and "arg1 <= 1290" in stated(report)


@pytest.mark.parametrize("around", ["{}", '%q = "my.flag"() : () -> i1\nscf.if %q {{\n{}\n}}'])
def test_that_a_size_fits_is_stated_under_any_branch(around):
    report = check(function(f"%m: {B}", around.format(NARROW_SIZE)))
    assert all(verdicts(report[0])) and "the size arg0_0 is taken to fit in 32 bits" in str(report)
    assert "asserts and shapes require" not in str(report)
    whys = [each["why"] for each in report.to_json()["functions"][0]["assumptions"]]
    assert "the size arg0_0 is taken to fit in 32 bits" in whys


def test_a_limit_never_makes_a_branch_dead():
    body = f"""{NARROW_SIZE}
    %big = arith.constant 4294967296 : index
    %p = arith.cmpi sge, %n, %big : index
    scf.if %p {{ %y = memref.load %m[%n] : {B} }}"""
    report = checked(f"%m: {B}", body)
    assert verdicts(report)[1] is False and not stated(report)


@pytest.mark.parametrize(
    ("lower", "upper", "step"), [(0, 200, 1), (0, 128, 1), (130, 250, 5), (200, 3, 1), (0, 0, 1)]
)
def test_an_unsigned_loop(lower, upper, step):
    body, runs = counted(lower, upper, step, "unsigned"), range(lower, upper, step)
    assert verdicts(checked("%m: memref<128xf32>", body)) == [all(k < 128 for k in runs)]
    body = body.replace("128x", "256x")
    assert named(inferred("%m: memref<256xf32>", body)).value == len(runs)


def test_an_unsigned_parallel_loop():
    body = """%end = arith.constant -1 : index
    scf.parallel (%i) = (%c0) to (%end) step (%c1) {
      %x = memref.load %m[%i] : memref<16xf32>
    } {unsignedCmp}"""
    assert verdicts(checked("%m: memref<16xf32>", body)) == [False]


def test_a_loop_whose_counter_overflows_is_not_followed():
    report = checked("%m: memref<128xf32>", counted(0, 127, 100, ""))
    assert verdicts(report) == [None] and "overflow" in report.unfollowed[0].why


def test_a_counterexample_fits_the_arguments():
    body = """%s = arith.constant {} : i64
    %q = arith.shrui %h, %s : i64
    %i = arith.index_cast %q : i64 to index
    %x = memref.load %m[%i] : memref<16xf32>"""
    assert verdicts(checked("%m: memref<16xf32>, %h: i64", body.format(60))) == [True]
    (access,) = checked("%m: memref<16xf32>, %h: i64", body.format(59)).accesses
    assert -(2**63) <= access.counterexample["arg1"] < 0


@pytest.mark.parametrize("a", [-(2**63), -1, 0, 1, 2**63 - 1])
def test_wide_values_wrap_when_cut_or_hashed(a):
    body = """%w = arith.extui %a : i64 to i128
    %r = arith.trunci %w : i128 to i64
    %k = arith.constant 6364136223846793005 : i64
    %h = arith.muli %a, %k : i64"""
    report = inferred("%a: i64", body)
    assert value(named(report).value, {"arg0": a}) == a
    hashed = (a * 6364136223846793005 + 2**63) % 2**64 - 2**63
    assert value(named(report, "%h").value, {"arg0": a}) == hashed


def test_fast_math_gives_no_formula():
    body = """%x = arith.sitofp %a : i32 to f64
    %k = arith.constant 49.0 : f64
    %q = arith.divf %x, %k {} : f64
    %r = arith.fptosi %q : f64 to i64"""
    assert value(named(inferred("%a: i32", body.format(""))).value, {"arg0": 49}) == 1
    assert "%r" not in texts(
        v.name for v in inferred("%a: i32", body.format("fastmath<fast>")).scalars
    )
