"""A report says "in bounds" and "requires nothing" only of what it followed."""

import pickle
from dataclasses import replace

import pytest
from inference_.snippets import B, V, checked, function, inferred, named, texts, verdicts
from oracle import holds

from inference import ProgramSyntaxError, UserRuleError, check, infer
from inference._frontends.mlir.entries import all_entries

CALLEE = """func.func private @a(%m: memref<4xf32>, %i: index) {
  %x = memref.load %m[%i] : memref<4xf32>
  {}
  return
}"""
CALL = "func.call @a(%m, %c0) : (memref<4xf32>, index) -> ()"


@pytest.mark.parametrize(
    ("arguments", "body", "after", "said"),
    [
        ("", '"my.op"() : () -> ()', "", "my.op: it has no rule"),
        ("", '%p = "my.op"() : () -> i1\ncf.assert %p, "so"', "", "cf.assert: its need is about"),
        ("%x: !torch.vtensor<[?,5],f32>", "", "", "the sizes of %x"),
        ("%x: tensor<*xf32>", "", "", "the sizes of %x"),
        ("", "func.call @g() : () -> ()", "func.func private @g()", "the body of g is not"),
        ("", "func.call @f() : () -> ()", "", "the call is recursive"),
    ],
)
def test_it_says_what_it_left(arguments, body, after, said):
    text = str(infer(function(arguments, body, after)))
    assert said in text and "requires nothing" not in text


def test_what_was_all_followed_requires_nothing():
    assert "requires nothing" in str(infer(function(f"%v: {V}", f"%r = math.exp %v : {V}")))


def test_an_attribute_that_a_rule_does_not_declare_makes_it_opaque(monkeypatch):
    monkeypatch.setitem(all_entries(), "scf.for", replace(all_entries()["scf.for"], attributes=""))
    body = "scf.for {} %i = %c0 to %c4 step %c1 {{ %x = memref.load %m[%i] : memref<4xf32> }} {}"
    for sign, notes, verdict in [
        ("", "", True),
        ("", "{my.mark = 1, tag}", True),
        ("unsigned", "", None),
    ]:
        report = checked("%m: memref<4xf32>", body.format(sign, notes))
        assert verdicts(report) == [verdict]
    assert "`unsignedCmp` is not understood" in report.unfollowed[0].why


@pytest.mark.parametrize(
    ("other_use", "is_safe"),
    [
        ("", True),
        ('"my.launch"() {callee = @a} : () -> ()', False),
        ('"my.table"() {entries = [{target = @a}]} : () -> ()', False),
        ("%p = func.constant @a : (memref<4xf32>, index) -> ()", False),
    ],
)
def test_a_private_function_is_covered_only_by_calls(other_use, is_safe):
    text = function("%m: memref<4xf32>", f"{CALL}\n{other_use}", CALLEE.replace("{}", ""))
    assert check(text).ok == is_safe


def test_recursion_leaves_an_unresolved_need():
    again = "func.call @a(%m, %i) : (memref<4xf32>, index) -> ()"
    assert inferred("%m: memref<4xf32>", CALL, CALLEE.replace("{}", again)).unresolved


def test_an_unknown_operation_with_a_buffer_and_an_index_is_an_unknown_access():
    report = checked(f"%m: {B}", f'"my.poke"(%m, %c1) : ({B}, index) -> ()')
    assert [access.holds for access in report.accesses] == [None]


def test_a_flag_that_a_loop_keeps_is_still_required():
    body = """%p = arith.cmpi sgt, %k, %c1 : index
    %r = affine.for %i = 0 to %n iter_args(%q = %p) -> i1 { affine.yield %q : i1 }
    cf.assert %r, "k > 1\""""
    assert texts(inferred("%n: index, %k: index", body).requires) == ["arg1 >= 2"]


def test_no_counterexample_passes_a_need_on_a_value_without_a_formula():
    body = f"""%r = scf.for %i = %c0 to %c2 step %c1 iter_args(%d = %b) -> index {{
      %q = arith.remui %c8, %d : index
      scf.yield %q : index
    }}
    %x = tensor.extract %t[%b] : {V}"""
    assert verdicts(checked(f"%t: {V}, %b: index", body)) == [None]


def test_requires_stays_over_the_arguments_after_a_conflict():
    body = f"""%u = "my.op"() : () -> index
    %x = tensor.extract %t[%u] : {V}
    %p = arith.cmpi slt, %u, %c0 : index
    cf.assert %p, "negative\""""
    report = inferred(f"%t: {V}", body)
    assert report.conflicts and not holds(report.requires, {"arg0_0": 3})


def test_a_step_stays_required_beside_a_need_that_divided_by_it():
    body = f"""%lo = arith.constant -2 : index
    scf.for %i = %lo to %n step %s {{ %x = tensor.extract %t[%i] : {V} }}"""
    requires = inferred(f"%t: {V}, %n: index, %s: index", body).requires
    for step in (-1, 0, 1, 2):
        assert holds(requires, {"arg0_0": 5, "arg1": -4, "arg2": step}) == (step >= 1)


def test_the_head_of_a_while_is_described_on_its_last_run_too():
    body = """%w = scf.while (%i = %c0) : (index) -> index {
      %r = arith.minsi %i, %c8 : index
      %p = arith.cmpi slt, %i, %c4 : index
      scf.condition(%p) %i : index
    } do {
    ^bb0(%j: index):
      %next = arith.addi %j, %c4 : index
      scf.yield %next : index
    }"""
    formula = named(inferred("", body)).value
    assert [formula.evaluate({"iteration": k}) for k in (0, 1)] == [0, 4]


@pytest.mark.parametrize(
    ("module", "kind"),
    [
        ("inference._mlir.walk", UserRuleError),
        ("inference._mlir.reading.source", ProgramSyntaxError),
    ],
)
def test_errors_that_the_first_release_pickled_still_open(module, kind):
    error = pickle.loads(f"c{module}\n{kind.__name__}\n(Vbad\ntR.".encode())
    assert type(error) is kind and "bad" in str(error)
    assert b"._" not in pickle.dumps(error)
