"""A trace changes tensors in place, reuses the steps of a call, and takes formulas from the pass.
None of that may show in a verdict."""

import pytest
from inference_.snippets import function
from mlir_opt import mlir_opt, needs_mlir_opt

from inference import find_loops, prove_equal

T2, T4, M4 = "tensor<2xf32>", "tensor<4xf32>", "memref<4xf32>"
LOOP = "scf.for %i = %c0 to %c4 step %c1"


def returning(arguments, kind, body, after=""):
    text = function(arguments, body).replace(") {", f") -> {kind} {{", 1)
    return text.replace("return", f"return %r : {kind}") + after


def holds(before, after):
    return prove_equal(before, after)["f"].holds


def looked_up(second):
    call = "func.call @g({}, %d) : (f32, tensor<9xf32>) -> f32"
    body = f"%x = {call.format('%p')}\n%y = {call.format(second)}\n%r = arith.subf %x, %y : f32"
    callee = """func.func private @g(%x: f32, %d: tensor<9xf32>) -> f32 {
      %n = arith.fptosi %x : f32 to i32
      %i = arith.index_cast %n : i32 to index
      %v = tensor.extract %d[%i] : tensor<9xf32>
      return %v : f32 }"""
    return returning("%p: f32, %q: f32, %d: tensor<9xf32>", "f32", body, callee)


DOUBLED_CONSTANT = function(
    f"%o: {M4}",
    f"""{LOOP} {{
      %k = arith.constant dense<[1.0, 2.0]> : {T2}
      %v = tensor.extract %k[%c0] : {T2}
      %w = arith.addf %v, %v : f32
      %u = tensor.insert %w into %k[%c0] : {T2}
      %x = tensor.extract %u[%c0] : {T2}
      memref.store %x, %o[%i] : {M4} }}""",
)
DEAD_WRITE_BESIDE_A_WINDOW = returning(
    f"%a: {T4}",
    T4,
    f"""%w = tensor.extract_slice %a[0][2][1] : {T4} to {T2}
    %e = {LOOP} iter_args(%t = %w) -> {T2} {{
      %b = tensor.insert_slice %t into %a[0][2][1] : {T2} into {T4}
      %c = tensor.insert %zero into %b[%c3] : {T4}
      scf.yield %t : {T2} }}
    %r = tensor.insert_slice %e into %a[0][2][1] : {T2} into {T4}""",
)
NAMED = returning(f"%a: {T4}", T4, f"%r = linalg.exp ins(%a : {T4}) outs(%a : {T4}) -> {T4}")


@needs_mlir_opt
@pytest.mark.parametrize(
    ("text", "flag"),
    [
        (looked_up("%q"), "--inline"),
        (DOUBLED_CONSTANT, "--loop-invariant-code-motion"),
        (DEAD_WRITE_BESIDE_A_WINDOW, "--canonicalize"),
        (NAMED, "--canonicalize"),
    ],
    ids=["inlined", "hoisted", "cleaned", "named"],
)
def test_a_right_pass_is_proved(text, flag):
    assert holds(text, mlir_opt(text, flag).stdout)


def test_each_call_has_its_own_data():
    assert not holds(looked_up("%q"), looked_up("%p"))


def test_each_generated_element_starts_afresh():
    def total(name, first):
        return f"""{name} = scf.for %j = %c0 to %c4 step %c1 iter_args(%p = {first}) -> f32 {{
          %v = tensor.extract %a[%j] : {T4}
          %q = arith.addf %p, %v : f32
          scf.yield %q : f32 }}\n"""

    each = f"{total('%x', '%s')}tensor.yield %x : f32"
    generated = f"%r = tensor.generate {{ ^bb0(%i: index):\n{each} }} : {T4}"
    before = returning(f"%a: {T4}", T4, total("%s", "%zero") + generated)
    for first, is_same in (("%s", True), ("%run", False)):
        filled = f"""%r, %l = {LOOP} iter_args(%t = %a, %run = %s) -> ({T4}, f32) {{
          {total("%x", first)} %u = tensor.insert %x into %t[%i] : {T4}
          scf.yield %u, %x : {T4}, f32 }}"""
        assert holds(before, returning(f"%a: {T4}", T4, total("%s", "%zero") + filled)) is is_same


def test_a_copy_needs_its_buffers_apart():
    loop = f"{LOOP} {{ %v = memref.load %a[%i] : {M4}\nmemref.store %v, %b[%i] : {M4} }}"
    texts = [
        function(f"%a: {M4}, %b: {M4}", b) for b in (loop, f"memref.copy %a, %b : {M4} to {M4}")
    ]
    assert prove_equal(*texts)["f"].why == "equal if %a and %b do not overlap"


@pytest.mark.parametrize(
    ("marks", "more"),
    [
        ("{llvm.readonly}", ""),
        ("{llvm.align = 64}", ""),
        ("", f"%x = memref.assume_alignment %a, 4096 : {M4}"),
        ("", f"%x, %y = memref.distinct_objects %a, %a : {M4}, {M4}"),
        ("", "%p = ub.poison : i1\nscf.if %p { }"),
    ],
)
def test_what_after_newly_relies_on_is_not_proved(marks, more):
    store = f"memref.store %zero, %a[%c0] : {M4}"
    assert not holds(
        function(f"%a: {M4}", store), function(f"%a: {M4} {marks}", f"{more}\n{store}")
    )


@pytest.mark.parametrize("source", ["%x", "%loaded"])
@pytest.mark.parametrize(
    "body",
    [
        "%y = arith.shli {x}, %k : i64\n%r = arith.shrsi %y, %k : i64",
        "%y = arith.addi {x}, %k : i64\n%more = arith.cmpi sgt, %y, {x} : i64\n"
        "%r = arith.select %more, {x}, %k : i64",
        "%y = arith.addi {x}, %k overflow<nsw> : i64\n%r = arith.subi %y, %k : i64",
    ],
)
def test_data_of_64_bits_wraps(source, body):
    head = "%k = arith.constant 8 : i64\n%loaded = memref.load %m[] : memref<i64>\n"
    bodies = f"%r = arith.ori {source}, {source} : i64", body.format(x=source)
    assert not holds(*(returning("%x: i64, %m: memref<i64>", "i64", head + b) for b in bodies))


@needs_mlir_opt
@pytest.mark.parametrize(
    "body",
    [
        "%k = arith.constant 0.3 : f32\n%r = math.tanh %k : f32",
        f"%k = arith.constant {2**62 + 2**38 + 1} : i64\n%r = arith.sitofp %k : i64 to f32",
    ],
)
def test_a_right_fold_is_not_refuted(body):
    text = returning("", "f32", body)
    assert holds(text, mlir_opt(text, "--canonicalize").stdout) is not False


def test_adding_to_a_value_from_before_the_loop_is_no_reduction():
    body = f"""%r = {LOOP} iter_args(%t = %a) -> {T4} {{
      %v = tensor.extract %a[%c0] : {T4}
      %s = arith.addf %v, %zero : f32
      %u = tensor.insert %s into %t[%c0] : {T4}
      scf.yield %u : {T4} }}"""
    (loop,) = find_loops(returning(f"%a: {T4}", T4, body))["f"].loops
    assert [each.kind for each in loop.carries] == ["overwritten"]
