"""A rewrite rests only on what holds before the place that it changes."""

import re

import pytest
from mlir_opt import mlir_opt, needs_mlir_opt

from affine import AffineError
from inference import rewrite

BOTH = ["simplify", "resolve-sizes"]


def function(arguments, body, result=""):
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 4, 8))
    return f"func.func @f({arguments}){f' -> {result}' * bool(result)} {{\n{constants}{body}\n}}\n"


def stays(text, passes=BOTH, **options):
    return not rewrite(text, passes, **options).changed


def test_an_assert_proves_later_ones_but_not_itself_or_earlier_ones():
    def asserts(*bounds):
        body = "".join(
            f'%{n} = arith.cmpi slt, %n, %c{n} : index\ncf.assert %{n}, "below {n}"\n'
            for n in bounds
        )
        text = rewrite(function("%n: index", body + "return"), BOTH).text
        return [n for n in bounds if f"below {n}" in text]

    assert asserts(4, 8) == [4]
    assert asserts(8, 4) == [8, 4]


def test_an_assert_in_a_loop_that_may_not_run_proves_nothing_after_it():
    body = """%ok = arith.cmpi slt, %n, %c4 : index
    scf.for %i = %c0 to %m step %c1 { cf.assert %ok, "inside" }
    cf.assert %ok, "after"
    return"""
    assert stays(function("%n: index, %m: index", body))
    assert (
        "after"
        not in rewrite(function("%n: index, %m: index", body), BOTH, assume="arg1 >= 1").text
    )


@pytest.mark.parametrize(
    "need",
    [
        "linalg.copy ins(%a : memref<?xf32>) outs(%b : memref<4xf32>)",
        "%x = memref.load %a[%c4] : memref<?xf32>",
        "%x = arith.divui %c8, %n : index",
    ],
)
@pytest.mark.parametrize("is_first", [True, False])
def test_what_an_operation_needs_is_not_taken_to_hold(need, is_first):
    check = '%ok = arith.cmpi uge, %n, %c1 : index\ncf.assert %ok, "not empty"'
    lines = ["%n = memref.dim %a, %c0 : memref<?xf32>", *[need, check][:: 1 if is_first else -1]]
    text = function("%a: memref<?xf32>, %b: memref<4xf32>", "\n".join([*lines, "return"]))
    assert "not empty" in rewrite(text, BOTH).text


@pytest.mark.parametrize("type", ["i8", "i32", "i64"])
def test_an_integer_that_is_no_size_may_wrap(type):
    body = f"""%one = arith.constant 1 : {type}
    %next = arith.addi %x, %one : {type}
    %grew = arith.cmpi sgt, %next, %x : {type}
    return %grew : i1"""
    assert stays(function(f"%x: {type}", body, "i1"))
    assert (
        "%true" in rewrite(function(f"%x: {type}", body, "i1"), BOTH, assume="0 <= arg0 < 100").text
    )


def test_a_size_need_not_fit_32_bits():
    body = """%n = tensor.dim %a, %c0 : tensor<?xf32>
    %narrow = arith.index_cast %n : index to i32
    %back = arith.index_cast %narrow : i32 to index
    return %back : index"""
    text = function("%a: tensor<?xf32>", body, "index")
    assert stays(text)
    assert "return %n" in rewrite(text, BOTH, assume="arg0_0 < 1000").text


def test_a_value_that_may_be_poison_replaces_no_other():
    body = """%a = arith.subi %n, %c1 overflow<nuw> : index
    %b = arith.subi %n, %c1 : index
    return %a, %b : index, index"""
    assert stays(function("%n: index", body, "(index, index)"))


@pytest.mark.parametrize(
    "body",
    [
        "%a = func.call @outer(%n) : (index) -> index\nPLAIN",
        "%a = scf.execute_region -> index {\nFLAGGED\nscf.yield %r : index\n}\nPLAIN",
        "FLAGGED\n%a = scf.execute_region -> index { scf.yield %r : index }\nPLAIN",
        """FLAGGED
        %t = tensor.from_elements %r : tensor<index>
        %a = tensor.extract %t[] : tensor<index>
        PLAIN""",
        """FLAGGED
        %z = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %r) -> index {
          PLAIN
          scf.yield %a : index
        }""",
    ],
)
@pytest.mark.parametrize("flag", ["overflow<nuw>", ""])
def test_poison_is_followed_through_regions_calls_and_elements(body, flag):
    callees = """func.func @inner(%n: index) -> index {
      %c1 = arith.constant 1 : index
      FLAGGED
      return %r : index
    }
    func.func @outer(%n: index) -> index {
      %r = call @inner(%n) : (index) -> index
      return %r : index
    }
    """
    small = {"assume": "-9 <= arg0 <= 9", "function": "f"}
    text = callees + function("%n: index", body + "\nreturn")
    text = text.replace("FLAGGED", f"%r = arith.subi %n, %c1 {flag} : index")
    text = text.replace("PLAIN", '%b = arith.subi %n, %c1 : index\n"use.it"(%b) : (index) -> ()')
    assert ('"use.it"(%b)' in rewrite(text, "simplify", **small).text) == bool(flag)


def test_an_assumption_is_not_taken_of_a_function_that_is_called():
    text = """func.func private @helper(%i: index) -> index {
      %0 = affine.apply affine_map<(i) -> (i mod 4)>(%i)
      return %0 : index
    }
    func.func @kernel(%n: index) -> index {
      %0 = affine.apply affine_map<(i) -> (i mod 4 + 7)>(%n)
      %1 = call @helper(%0) : (index) -> index
      return %1 : index
    }"""
    assert rewrite(text, "simplify", assume="0 <= arg0 < 4").text.count("mod 4") == 1
    text += """func.func @main() {
      %c2 = arith.constant 2 : index
      %0 = call @kernel(%c2) : (index) -> index
      return
    }"""
    assert rewrite(text, "simplify", assume="0 <= arg0 < 4").text.count("mod 4") == 1
    recursive = function("%n: index", "call @f(%c8) : (index) -> ()\nreturn")
    with pytest.raises(AffineError, match="call themselves"):
        rewrite(recursive, "simplify", assume="arg0 < 4")


def test_a_second_run_does_not_pass_a_size_on_to_a_helper():
    text = """func.func @helper(%a: tensor<?xf32>) -> index {
      %c0 = arith.constant 0 : index
      %n = tensor.dim %a, %c0 : tensor<?xf32>
      return %n : index
    }
    func.func @f(%a: tensor<3xf32>, %b: tensor<?xf32>) -> index {
      %n = call @helper(%b) : (tensor<?xf32>) -> index
      return %n : index
    }"""
    assert stays(text, at={"arg0_0": 3})


def test_a_narrow_counter_that_may_overflow_keeps_its_loop():
    body = """%two = arith.constant 2 : i8
    scf.for %i = %a to %b step %two : i8 { "use.it"(%i) : (i8) -> () }
    return"""
    result = rewrite(function("%a: i8, %b: i8", body), "normalize-loops")
    assert not result.changed and "may overflow 8 bits" in result.notes[0].why
    wide = rewrite(function("%a: i8, %b: i8", body), "normalize-loops", assume="arg1 <= 100").text
    assert ": i64 {" in wide and "arith.trunci" in wide  # 200 steps of 1 do not fit


def test_assumptions_that_clash_or_fit_nothing_are_refused():
    text = function("%a: tensor<?x4xf32>", "return")
    for options in ({"at": {"arg0_0": -1}}, {"at": {"arg0_1": 5}}, {"assume": "n >= 1"}):
        with pytest.raises(AffineError):
            rewrite(text, "resolve-sizes", **options)


def test_a_hash_that_grows_in_steps_may_wrap():
    def is_decided(factor):
        body = f"""%n = tensor.dim %a, %c0 : tensor<?xf32>
        %factor = arith.constant {factor} : index
        %once = arith.muli %n, %factor : index
        %twice = arith.muli %once, %factor : index
        %sign = arith.cmpi sge, %twice, %c0 : index
        return %sign : i1"""
        return "cmpi" not in rewrite(function("%a: tensor<?xf32>", body, "i1"), BOTH).text

    assert 2 * 2654435761**2 >= 2**63
    assert is_decided(100) and not is_decided(2654435761)


def test_the_size_after_an_empty_loop_does_not_divide_by_a_step_of_0():
    body = """%one = tensor.empty(%c1) : tensor<?xf32>
    %grown = scf.for %i = %c0 to %n step %step iter_args(%t = %one) -> tensor<?xf32> {
      %more = tensor.concat dim(0) %t, %one : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
      scf.yield %more : tensor<?xf32>
    }
    %size = tensor.dim %grown, %c0 : tensor<?xf32>
    return %size : index"""
    text = rewrite(function("%n: index, %step: index", body, "index"), "resolve-sizes").text
    assert "tensor.dim" not in text and not re.search(r"div\w* %\w+, %step", text)


CLAMP = "%r = arith.minsi %n, %c8 : index\nreturn %r : index"


def test_a_specialized_function_records_what_was_assumed():
    text = function("%n: index", CLAMP, "index")
    once = rewrite(text, "simplify", assume="arg0 <= 7").text
    assert 'affine_shapes.assumes = "arg0 <= 7"' in once and "minsi" not in once
    assert "assumes" not in rewrite(text, "simplify").text


@needs_mlir_opt
@pytest.mark.parametrize("marks", ["", " {}", ' {my.note = "}"}', ' loc("a.py":1:1)'])
@pytest.mark.parametrize("is_generic", [False, True])
def test_assumptions_are_recorded_beside_other_marks(marks, is_generic):
    text = function(f"%n: index{marks}, %m: index", CLAMP, "index")
    text = mlir_opt(text, "--mlir-print-op-generic").stdout if is_generic else text
    once = rewrite(text, "simplify", assume="arg0 <= 7").text
    assert 'affine_shapes.assumes = "arg0 <= 7"' in mlir_opt(once).stdout
    assert ("my.note" in once) == ("my.note" in marks)


def test_an_assumption_that_fits_several_functions_needs_a_choice():
    text = function("%n: index", CLAMP, "index")
    text += text.replace("@f", "@g")
    with pytest.raises(AffineError, match="--function"):
        rewrite(text, "simplify", assume="arg0 <= 7")
    first, second = rewrite(text, "simplify", assume="arg0 <= 7", function="g").text.split("@g")
    assert "minsi" in first and "minsi" not in second


def test_a_float_sum_is_padded_with_a_zero_that_keeps_its_sign():
    body = """%r = linalg.dot ins(%x, %x : tensor<5xf32>, tensor<5xf32>) outs(%o : tensor<f32>)
        -> tensor<f32>
    return %r : tensor<f32>"""
    text = function("%x: tensor<5xf32>, %o: tensor<f32>", body, "tensor<f32>")
    padded = rewrite(text, "tile=2", pad=True).text
    first, second = (
        float(re.search(rf"{name} = arith.constant (\S+)", padded)[1])
        for name in re.findall(r"tensor.yield (%\w+)", padded)
    )
    assert [str(total + first * second) for total in (-0.0, 0.0)] == ["-0.0", "0.0"]
