"""Nothing that holds a verdict is true unless it is proved."""

import pytest
from inference_.snippets import B, V, checked, function, inferred

from inference import check, find_loops, infer

FOUR = "memref<4xf32>"


@pytest.mark.parametrize(
    ("index", "is_proved"), [("%c3", True), ("%c4", False), ("%unknown", False)]
)
def test_a_report_and_its_parts_are_true_only_if_proved(index, is_proved):
    body = f"""%unknown = memref.load %at[] : memref<index>
    %x = memref.load %m[{index}] : {FOUR}"""
    report = check(function(f"%m: {FOUR}, %at: memref<index>", body))
    parts = [report, report["f"], report["f"].accesses[-1]]
    assert [bool(part) for part in parts] == [is_proved] * 3


def test_a_report_with_a_conflict_is_false():
    body = f"%e = tensor.empty(%c3) : {V}\n%r = tensor.cast %e : {V} to tensor<{{}}xf32>"
    assert infer(function("", body.format(3))) and not infer(function("", body.format(4)))


@pytest.mark.parametrize(("subscript", "is_parallel"), [("%i", True), ("0", False)])
def test_a_loop_report_is_true_only_if_each_loop_is_parallel(subscript, is_parallel):
    body = f"affine.for %i = 0 to 4 {{ affine.store %zero, %m[{subscript}] : {FOUR} }}"
    report = find_loops(function(f"%m: {FOUR}", body))
    assert [bool(report), bool(report["f"]), bool(report["f"].loops[0])] == [is_parallel] * 3


@pytest.mark.parametrize("kind", ["!llvm.ptr", "!my.handle", "i64", FOUR])
def test_an_operation_that_is_not_followed_is_an_unknown_access(kind):
    report = checked(f"%p: {kind}", f'%x = "my.read"(%p) : ({kind}) -> f32')
    assert [(each.op, each.holds) for each in report.accesses] == [("my.read", None)]
    assert not report


@pytest.mark.parametrize(("index", "holds"), [(1, True), (2, False)])
def test_code_outside_any_function_is_checked(index, holds):
    report = check(f"""%m = memref.alloc() : memref<2xi8>
    %x = affine.load %m[{index}] : memref<2xi8>""")
    assert [each.holds for f in report.functions for each in f.accesses] == [holds]


@pytest.mark.parametrize(("size", "is_ok"), [(6, True), (7, False)])
def test_a_callee_reinterprets_no_more_than_its_caller_allocated(size, is_ok):
    callee = f"""func.func private @g(%m: {B}) {{
      %r = memref.reinterpret_cast %m to offset: [0], sizes: [{size}], strides: [1]
        : {B} to memref<{size}xf32>
      return
    }}"""
    body = f"%n = arith.constant 6 : index\n%m = memref.alloc(%n) : {B}\ncall @g(%m) : ({B}) -> ()"
    assert check(function("", body, callee)).ok is is_ok


def test_the_body_of_an_external_function_is_said_to_be_outside_the_verdict():
    declaration = f"func.func private @print({FOUR})"
    report = check(function(f"%m: {FOUR}", f"call @print(%m) : ({FOUR}) -> ()", declaration))
    assert report.ok and report["f"].outside == ("print",)
    assert "@print" in str(report)


def _peek(rule, index="%c3"):
    body = f'%x = "my.peek"(%m, {index}) : ({FOUR}, index) -> f32'
    return checked(f"%m: {FOUR}", body, rules={"my.peek": lambda op: [rule(op)]})


def test_a_users_rule_must_state_its_accesses():
    assert not _peek(lambda _: None)
    assert _peek(lambda op: op.touches_no_memory())
    assert _peek(lambda op: op.reads(0))
    for index, holds in [("%c3", True), ("%c4", False)]:
        (read,) = _peek(lambda op: op.reads(0, op.operands[1:]), index).accesses
        (write,) = _peek(lambda op: op.writes(0, op.operands[1:]), index).accesses
        assert [(read.holds, read.writes), (write.holds, write.writes)] == [
            (holds, False),
            (holds, True),
        ]


def test_a_rule_that_matches_nothing_is_named():
    report = infer(function("", ""), rules={"my.typo": lambda _: []})
    assert report.unused_rules == ("my.typo",) and "my.typo" in str(report)


def test_an_access_is_given_in_the_buffer_under_its_views():
    view = "memref<4xf32, strided<[3], offset: 2>>"
    body = f"""%v = memref.subview %m[2] [4] [3] : memref<16xf32> to {view}
    affine.for %i = 0 to 4 {{ affine.store %zero, %v[%i] : {view} }}"""
    store = checked("%m: memref<16xf32>", body).accesses[-1]
    assert (store.container, store.operand) == ("%m", "%v")
    assert [store.subscripts[0].evaluate({"i": i}) for i in range(4)] == [2, 5, 8, 11]


def test_a_masked_access_may_be_reached_without_failing():
    body = f"""%mask = vector.create_mask %n : vector<4xi1>
    vector.maskedstore %m[%c8], %mask, %v : {FOUR}, vector<4xi1>, vector<4xf32>"""
    (store,) = checked(f"%m: {FOUR}, %n: index, %v: vector<4xf32>", body).accesses
    assert store.holds is False and not store.always_fails
    assert [store.precondition.evaluate({"arg1": n}) for n in (-1, 0, 1)] == [True, True, False]


def test_a_clone_takes_memory_of_its_own():
    body = f"%r = bufferization.clone %m : {B} to {B}\nmemref.copy %r, %m : {B} to {B}"
    assert inferred(f"%m: {B}", body, cost=True).cost.peak_bytes.evaluate({"arg0_0": 5}) == 40


def test_a_reduction_of_products_counts_its_multiply_adds():
    body = """%p = arith.mulf %v, %v : vector<3x5xf32>
    %r = vector.multi_reduction <add>, %p, %zero [0, 1] : vector<3x5xf32> to f32"""
    assert inferred("%v: vector<3x5xf32>", body, cost=True).cost.multiply_adds == 15
