"""TOSA's rules, held against `mlir-opt-22 --tosa-infer-shapes` on concrete sizes.

An operation that is newer than that is held against the bindings' own verifier and folder.
"""

import itertools
import re
from math import prod

import pytest
from inference_.frontends.mlir.single_operations import (
    Case,
    assert_work,
    disagreements,
    predictions,
    tensor,
)
from inference_.snippets import M, V, checked, inferred, named, texts, verdicts
from iree.compiler import ir, passmanager
from mlir_opt import mlir_opt, needs_mlir_opt
from oracle import holds

from inference import infer, rewrite
from inference._frontends.mlir.entries import all_entries
from inference._frontends.mlir.reading.upgrades import upgraded


class Dialect:
    @staticmethod
    def constant(emit, value, kind):
        return emit("tosa.const", [], f"values = {value}", kind)

    @staticmethod
    def sizes(emit, entries):
        values = f"values = dense<{entries}> : {tensor([len(entries)], 'index')}"
        return emit("tosa.const_shape", [], values, f"!tosa.shape<{len(entries)}>")


def cases(names, *rest, **options):
    return [Case(f"tosa.{name}", *rest, **options) for name in names.split()]


def array(**lists):
    return ", ".join(f"{name} = array<i64: {str(each)[1:-1]}>" for name, each in lists.items())


ZERO, ZEROS, AXIS = "=[0.0]", "=[0.0] =[0.0]", "axis = 1 : i32"
POOL = array(kernel=[3, 2], stride=[2, 1], pad=[1, 0, 0, 1])
CONV = f"acc_type = f32, {array(stride=[2, 1], dilation=[1, 2], pad=[1, 0, 1, 2])}"
BLOCKS, DATA, SCALE = "block_size = #tosa.block_size<BLOCK_SIZE_32>", "f8E4M3FN", "f8E8M0FNU"
RESCALE = "scale32 = true, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, per_channel = true, input_unsigned = false, output_unsigned = false"
R3, R4 = "?,?,?", "?,?,?,?"
SAME_CHANNELS = "s[0][-1] == s[1][-1]"
TWICE = "{ ^bb0(%x: $1): %y = tosa.concat %x, %x {axis = 0 : i32} : ($1, $1) -> tensor<?xf32> tosa.yield %y : tensor<?xf32> }"

CASES = [
    *cases("abs ceil cos erf exp floor identity log reciprocal rsqrt sigmoid sin tanh", "a,2", "?,?"),
    *cases("bitwise_not clz", "a:i32", "?:i32"),
    *cases("logical_not", "a:i1", "?:i1"),
    *cases("add sub maximum minimum pow", "a,b b,a", "?,?"),
    *cases("intdiv bitwise_and bitwise_or bitwise_xor logical_left_shift logical_right_shift", "a:i32 b:i32", "?:i32"),
    *cases("arithmetic_right_shift", "a:i32 b:i32", "?:i32", "round = true"),
    *cases("logical_and logical_or logical_xor", "a:i1 b:i1", "?:i1"),
    *cases("equal greater greater_equal", "a b", "?:i1"),
    *cases("mul", "a,1 b,c =[0]:i8", "?,?"),
    *cases("select", "a:i1 b c", "?"),
    *cases("negate", f"a {ZEROS}", "?"),
    *cases("clamp", "a", "?", "min_val = 0.0 : f32, max_val = 1.0 : f32"),
    *cases("table", "a:i8 256:i8", "?:i8"),
    *cases("cast", "a", "?:i32"),
    *cases("const", "", "2", "values = dense<1.0> : tensor<2xf32>"),
    *cases("rescale", "a,b:i8 b:i32 b:i8 =[0]:i8 =[0]:i8", "?,?:i8", RESCALE),
    *cases("apply_scale", "a:i32 a:i32 a:i8", "?:i32", "rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>", expected="[s[0]]"),
    *cases("reverse", "a,b", "?,?", AXIS),
    *cases("argmax", "a,b,c", "?,?:i32", AXIS),
    *cases("reduce_max reduce_min reduce_product reduce_sum", "a,b", "?,?", AXIS),
    *cases("reduce_all reduce_any", "a,b:i1", "?,?:i1", AXIS),
    *cases("concat", "a,b a,c", "?,?", AXIS),
    *cases("pad", f"a,b @1,2,0,3 {ZERO}", "?,?"),
    *cases("reshape", "a,b @3,-1", "?,?", valid={"a": 3}),
    *cases("reshape", "a,b @2,2", "2,2", valid={"a": 1}),
    *cases("slice", "a,b @1,2 @2,-1", "?,?", unchecked="s[0][0] >= 3 and s[0][1] > 2"),
    *cases("tile", "a,b @2,3", "?,?"),
    *cases("transpose", "a,b,2", R3, "perms = array<i32: 2, 0, 1>"),
    *cases("gather", "a,b,c a,d:i32", R3),
    *cases("scatter", "a,b,c a,d:i32 a,d,c", R3),
    *cases("cond_if", ":i1 a", "?", "", f"{TWICE}, {TWICE}"),
    *cases("while_loop", "a", "?", "", '{ ^bb0(%x: $0): %no = "tosa.const"() {values = dense<false> : tensor<i1>} : () -> tensor<i1> tosa.yield %no : tensor<i1> }, { ^bb0(%x: $0): tosa.yield %x : $0 }'),
    *cases("matmul", f"a,b,c a,c,d {ZEROS}", R3, unchecked="s[0][0] == s[1][0] and s[0][2] == s[1][1]"),
    *cases("max_pool2d", "a,b,c,2", R4, POOL),
    *cases("avg_pool2d", f"a,b,c,2 {ZEROS}", R4, f"{POOL}, acc_type = f32"),
    *cases("conv2d", f"1,a,b,c d,3,e,c d {ZEROS}", R4, CONV, unchecked=SAME_CHANNELS),
    *cases("conv3d", f"1,a,b,2,c 2,d,1,2,c 1 {ZEROS}", "?,?,?,?,?", f"acc_type = f32, {array(stride=[2, 1, 1], dilation=[1, 2, 1], pad=[0, 0, 1, 0, 0, 0])}", unchecked=SAME_CHANNELS),
    *cases("depthwise_conv2d", f"1,a,b,c 3,2,c,2 d {ZEROS}", R4, CONV, unchecked="s[0][3] == s[1][2]", valid={"c": 2}),
    *cases("transpose_conv2d", f"1,a,b,c d,e,2,c d {ZEROS}", R4, f"acc_type = f32, {array(stride=[2, 3], out_pad=[-1, 0, 1, 2])}", unchecked=SAME_CHANNELS),
    *cases("resize", "1,a,b,2 @3,2,4,1 @1,0 @0,2", R4, "mode = #tosa.resize_mode<BILINEAR>", unchecked="s[0][1] % 2 == 0"),
    *cases("fft2d", "a,4,8 a,4,8", f"{R3} {R3}", "inverse = false"),
    *cases("rfft2d", "a,4,8", f"{R3} {R3}"),
    *cases("cast_to_block_scaled", "a,64", f"?,?:{DATA} ?,?:{SCALE}", BLOCKS),
    *cases("cast_from_block_scaled", f"a,64:{DATA} a,b:{SCALE}", "?,?", BLOCKS, valid={"b": 2}),
    *cases("matmul_t_block_scaled", f"a,b,32:{DATA} a,b,1:{SCALE} c,d,32:{DATA} c,d,1:{SCALE}", R3, BLOCKS),
]  # fmt: skip
NEWER = [
    *cases("argmin", "a,b", "?:i32", AXIS),
    *cases("matmul_t", f"a,b,c d,2,c {ZEROS}", R3),
    *cases("max_pool2d_adaptive", "1,a,b,2 @3,2 @2,1 @1,0,0,1", R4),
    *cases("avg_pool2d_adaptive", f"1,a,b,2 {ZEROS} @3,2 @2,1 @1,0,0,1", R4, "acc_type = f32"),
    *cases("row_gather", "a,b,c a,d:i32 =[2]:i32", R3),
    *cases("row_gather_block_scaled", f"a,b,64:{DATA} a,b,2:{SCALE} a,c:i32 =[2]:i32", f"{R3}:{DATA} {R3}:{SCALE}", BLOCKS),
    *cases("reshape_block_scaled", f"a,64:{DATA} a,2:{SCALE} @8,32", f"?,?:{DATA} ?,?:{SCALE}", BLOCKS),
    *cases("conv2d_block_scaled", f"1,a,b,32:{DATA} 1,a,b,1:{SCALE} c,3,2,32:{DATA} c,3,2,1:{SCALE} c @1,0,0,0 @2,1 @1,1", R4, BLOCKS),
]  # fmt: skip
CONTEXT = ir.Context()
CONTEXT.allow_unregistered_dialects = True
CONTEXT.enable_multithreading(False)
SIZES = (0, 1, 1, 2, 3, 4, 4, 6)
ON_SHAPES = [f"{name}_shape" for name in "add sub mul max min div_floor div_ceil mod".split()]
ON_CONSTANTS = ["exp2_shape", "log2_floor_shape", "log2_ceil_shape"]
EARLY = "fully_connected int_div reduce_prod".split()
BELOW = """assert_equal_shape concat_shape const_shape custom dim slice_shape variable variable_read
    variable_write yield""".split()
ONE, TWO = "!tosa.shape<1>", "!tosa.shape<2>"


def inferred_by_mlir(programs):
    done = mlir_opt(
        "\n// -----\n".join(programs), "--split-input-file", "--tosa-infer-shapes", check=False
    )
    for printed in done.stdout.split("// -----\n"):
        made = [
            line
            for line in printed.split("\n")
            if re.search(r"tosa\.\w+ ?.* -> |\} *$", line)
            and "tosa." in line
            and not line.startswith("      ")
        ]
        types = (
            re.findall(r"tensor<((?:[\d?-]+x)*)", made[-1].rpartition("->")[2]) if made else None
        )
        yield types and [
            [max(int(size.replace("?", "-1")), -1) for size in each.split("x")[:-1]]
            for each in types
        ]


@needs_mlir_opt
def test_against_mlirs_inference():
    points = [list(case.points(SIZES)) for case in CASES]
    programs = [
        case.text(Dialect, p) for case, each in zip(CASES, points, strict=True) for p in each
    ]
    wrong = list(disagreements(CASES, Dialect, points, inferred_by_mlir(programs)))
    assert not wrong, "\n".join(map(str, wrong))


@needs_mlir_opt
def test_each_operation_is_read_as_mlir_22_prints_it():
    text = "\n".join(
        case.text(Dialect).replace("@main", f"@f{at}") for at, case in enumerate(CASES)
    )
    printed = infer(mlir_opt(text).stdout)
    for ours, theirs in zip(infer(text).functions, printed.functions, strict=True):
        assert [r.shape for r in ours.results] == [r.shape for r in theirs.results]


def verifies(text):
    try:
        return bool(ir.Module.parse(text, CONTEXT))
    except ir.MLIRError:
        return False


@pytest.mark.parametrize("case", NEWER, ids=lambda case: case.op)
def test_against_the_newer_verifier(case):
    points = list(case.points(SIZES))
    valid = [
        pair
        for pair in zip(points, predictions(case.text(Dialect), points), strict=True)
        if pair[1]
    ]
    assert valid
    for shapes, results in valid:
        assert verifies(case.text(Dialect, shapes, results))
        for dim in (1, 2) if len(results[0]) == 4 else range(len(results[0])):
            larger = [[size + (at == dim) for at, size in enumerate(shape)] for shape in results]
            assert not verifies(case.text(Dialect, shapes, larger))


def test_each_operation_has_a_rule_and_each_rule_a_case():
    from iree.compiler.dialects import _tosa_ops_gen

    ours = {name for name in all_entries() if name.startswith("tosa.")}
    defined = {getattr(each, "OPERATION_NAME", None) for each in vars(_tosa_ops_gen).values()}
    assert ours == defined - {None} | {f"tosa.{name}" for name in EARLY}
    others = [*ON_SHAPES, *ON_CONSTANTS, *EARLY, *BELOW]
    assert ours == {case.op for case in CASES + NEWER} | {f"tosa.{name}" for name in others}


DIMS = f"""%a = tosa.dim %m {{axis = 0 : i32}} : ({M}) -> {ONE}
%b = tosa.dim %m {{axis = 1 : i32}} : ({M}) -> {ONE}"""
TILED = f"%r = tosa.tile %x, %s : (tensor<1xf32>, {ONE}) -> {V}"


def tiled_by(body):
    return inferred(f"%m: {M}, %x: tensor<1xf32>", f"{DIMS}\n{body}\n{TILED}")


def folded(body, a, b):
    """The one size in %s, as the bindings' MLIR folds it where %m is `a` by `b`."""
    use = f'%r = "my.use"(%s) : ({ONE}) -> {V}'
    text = f"func.func @f(%m: {M}) -> {V} {{ {DIMS} {body} {use} return %r : {V} }}"
    text = text.replace(M, f"tensor<{a}x{b}xf32>")
    module = ir.Module.parse(upgraded(text), CONTEXT)
    passmanager.PassManager.parse("builtin.module(canonicalize)", CONTEXT).run(module.operation)
    (size,) = re.findall(r"const_shape .*dense<(-?\d+)>", str(module))
    return int(size)


PICK = f"""%both = tosa.concat_shape %a, %b : ({ONE}, {ONE}) -> {TWO}
%one = "tosa.const"() {{values = dense<1> : tensor<1xi32>}} : () -> tensor<1xi32>
%s = tosa.slice_shape %both, %one, %one : ({TWO}, tensor<1xi32>, tensor<1xi32>) -> {ONE}"""


@pytest.mark.parametrize(
    "body", [*(f"%s = tosa.{name} %a, %b : ({ONE}, {ONE}) -> {ONE}" for name in ON_SHAPES), PICK]
)
def test_arithmetic_on_shapes(body):
    report = tiled_by(body)
    for a, b in itertools.product((1, 2, 3, 7), repeat=2):
        point, size = {"arg0_0": a, "arg0_1": b}, folded(body, a, b)
        assert holds(report.requires, point) == (size >= 1)
        assert size < 1 or named(report).shape[0].evaluate(point) == size


@pytest.mark.parametrize("name", ON_CONSTANTS)
def test_powers_and_logarithms_of_constants(name):
    for given in (2, 5, 8):
        body = f"""%k = tosa.const_shape {{values = dense<{given}> : tensor<1xindex>}} : () -> {ONE}
        %s = tosa.{name} %k : ({ONE}) -> {ONE}"""
        assert named(tiled_by(body)).shape == (folded(body, 1, 1),)
    assert tiled_by(f"%s = tosa.{name} %a : ({ONE}) -> {ONE}").opaque


def test_an_assert_on_shapes():
    body = (
        f"{DIMS} tosa.assert_equal_shape %a, %b {{allow_broadcast = true}} : ({ONE}, {ONE}) -> ()"
    )
    requires = inferred(f"%m: {M}", body).requires
    for a, b in itertools.product(range(1, 4), repeat=2):
        assert holds(requires, {"arg0_0": a, "arg0_1": b}) == (a == b or 1 in (a, b))


def test_what_has_no_formula():
    body = f"""tosa.variable_write @state, %v : {V}
    %a = tosa.variable_read @state : {V}
    %b = tosa.custom %v {{operator_name = "mine", domain_name = "", implementation_attrs = ""}} : ({V}) -> {V}"""
    report = inferred(f"%v: {V}", body, f"tosa.variable @state : {V}")
    assert len(report.opaque) == 2 and "mine" in report.unfollowed[0].why


def test_a_variable_keeps_its_declared_sizes():
    body = f"tosa.variable_write @state, %m : {M} %r = tosa.variable_read @state : {M}"
    report = inferred(f"%m: {M}", body, "tosa.variable @state : tensor<2x?xf32>")
    assert named(report).shape[0] == 2
    for a, b in itertools.product(range(1, 4), repeat=2):
        static = f"""tosa.variable @state : tensor<2x?xf32>
        func.func @f(%m: {M}) {{ tosa.variable_write @state, %m : {M} return }}"""
        is_valid = verifies(static.replace(M, f"tensor<{a}x{b}xf32>"))
        assert holds(report.requires, {"arg0_0": a, "arg0_1": b}) == is_valid == (a == 2)


def test_an_unranked_result_gets_its_rank():
    body = f"""%a = tosa.tanh %m : ({M}) -> tensor<*xf32>
    %r = tosa.concat %a, %a {{axis = 1 : i32}} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>"""
    assert texts(named(inferred(f"%m: {M}", body)).shape) == ["arg0_0", "arg0_1 * 2"]


def test_a_gather_is_an_unknown_access():
    body = "%r = tosa.gather %x, %i : (tensor<1x4x2xf32>, tensor<1x3xi32>) -> tensor<1x3x2xf32>"
    assert verdicts(checked("%x: tensor<1x4x2xf32>, %i: tensor<1x3xi32>", body)) == [None]


IMAGE = "tensor<1x?x?x2xf32>"
BEFORE_VERSION_1 = f"""func.func @f(%x: {IMAGE}, %w: tensor<4x3x3x2xf32>, %b: tensor<4xf32>, %d: tensor<4x4xf32>, %n: tensor<?xi32>) {{
  %perms = "tosa.const"() <{{value = dense<[1, 0]> : tensor<2xi32>}}> : () -> tensor<2xi32>
  %c = tosa.conv2d %x, %w, %b {{dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 1>}}
    : ({IMAGE}, tensor<4x3x3x2xf32>, tensor<4xf32>) -> tensor<1x?x?x4xf32>
  %p = tosa.reduce_prod %c {{axis = 2 : i32}} : (tensor<1x?x?x4xf32>) -> tensor<1x?x1x4xf32>
  %f = tosa.reshape %p {{new_shape = array<i64: -1, 4>}} : (tensor<1x?x1x4xf32>) -> tensor<?x4xf32>
  %g = tosa.fully_connected %f, %d, %b : (tensor<?x4xf32>, tensor<4x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  %t = tosa.tile %g {{multiples = array<i64: 1, 2>}} : (tensor<?x4xf32>) -> tensor<?x8xf32>
  %r = tosa.transpose %t, %perms : (tensor<?x8xf32>, tensor<2xi32>) -> tensor<8x?xf32>
  %q = tosa.int_div %n, %n : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  return
}}"""


def test_tosa_from_before_version_1():
    report = infer(BEFORE_VERSION_1)["f"]
    assert not (report.unfollowed or report.opaque)
    assert [named(report).shape[1].evaluate({"arg0_1": h}) for h in (3, 4, 5)] == [1, 1, 2]
    broken = infer(BEFORE_VERSION_1.replace("stride = array<i64: 2, 1>", "stride = array<i64: 2>"))
    assert [each.op for each in broken["f"].unfollowed] == ["tosa.conv2d"]


@pytest.mark.parametrize(
    ("name", "work"),
    [
        ("matmul", lambda s, r: prod(r) * s[0][2]),
        ("conv2d", lambda s, r: prod(r) * prod(s[1][1:])),
        ("depthwise_conv2d", lambda s, r: prod(r) * prod(s[1][:2])),
        ("transpose_conv2d", lambda s, r: prod(s[0][:3]) * prod(s[1])),
    ],
)
def test_multiply_adds(name, work):
    (case,) = [each for each in CASES if each.op == f"tosa.{name}"]
    assert_work(case, Dialect, work)


def test_a_rewrite_does_not_rest_on_equal_batch_sizes():
    """Later versions of TOSA broadcast them."""
    left, right, zero = "tensor<1x2x2xf32>", "tensor<?x2x2xf32>", "tensor<1xf32>"
    text = f"""func.func @f(%a: {left}, %b: {right}, %z: {zero}) -> index {{
      %c0 = arith.constant 0 : index
      %r = tosa.matmul %a, %b, %z, %z : ({left}, {right}, {zero}, {zero}) -> {right}
      %n = tensor.dim %r, %c0 : {right}
      return %n : index
    }}"""
    assert "tensor.dim %b" in rewrite(text, ["resolve-sizes"]).text
