"""What the gate refuses, one kind of fault at a time, and the right values beside those faults."""

import numpy
import onnx
import pytest
from inference_.frontends.onnx.runtime import Runner, agree, box, model_of

from affine import AffineError, LimitError
from inference import check, infer

LINE = "float[1, 2, a] x, float[2, 2, 2] w"
SQUARE = "float[a, a] x"
BRANCHES = """<then_branch = t () => (float[] p) {{ p = Relu(x) }},
    else_branch = e () => (q) {{ {} }}>"""
NEVER_RUN = {
    "unlike elements": ("float[a] x, double[a] w", "y = Add(x, w)"),
    "an element that is not allowed": ("bool[a] x", "y = Neg(x)"),
    "an operator from a later opset": (SQUARE, "y = Gelu(x)", 17),
    "an attribute of another operator": (SQUARE, "y = Elu<gamma = 1.0>(x)"),
    "an input too many": (SQUARE, "y = Relu(x, x)"),
    "an unknown mode": ("float[1, 4, a, a] x", 'y = DepthToSpace<blocksize = 2, mode = "RCD">(x)'),
    "a fused operator on integers": ("int32[a] x", "y = com.microsoft.FastGelu(x)"),
    "interpolating across the batch": (
        "float[1, 1, a, a] x",
        'y = Resize<mode = "linear">(x, , [1.5, 1.0, 2.0, 2.0])',
    ),
    "a scalar for a list": (SQUARE, "v, y = TopK(x, #1)"),
    "unlike ellipses": ("float[a] x, float[2, a] w", 'y = Einsum<equation = "...k,...k">(x, w)'),
    "a negative pad": (LINE, "y = AveragePool<kernel_shape = [2], pads = [0, -1]>(x)"),
    "a pad as wide as the kernel": (LINE, "y = LpPool<kernel_shape = [1], pads = [0, 1]>(x)"),
    "both kinds of padding": (LINE, 'y = Conv<auto_pad = "SAME_LOWER", pads = [0, 0]>(x, w)'),
    "a dilation with same padding": (
        LINE,
        'y = Conv<auto_pad = "SAME_LOWER", dilations = [3]>(x, w)',
    ),
    "an output padding of a stride": (LINE, "y = ConvTranspose<output_padding = [1]>(x, w)"),
    "broadcasting before it was allowed": ("float[a, 2] x, float[2] w", "y = Sum(x, w)", 7),
    "a flaw in a branch that is not taken": (
        SQUARE,
        "f = Less(#0, #1) y = If(f) " + BRANCHES.format("n = Not(x) q = Cast<to = 1>(n)"),
    ),
    "branches of unlike elements": (
        f"{SQUARE}, bool f",
        "y = If(f) " + BRANCHES.format("q = Shape(x)"),
    ),
}


@pytest.mark.parametrize("name", NEVER_RUN)
def test_a_model_that_never_runs_does_not_pass(name):
    model = model_of(*NEVER_RUN[name])
    assert not check(model).ok and not check(model, at={"a": 6}).ok
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        runner = Runner(model)
        runner.session.run(None, runner.feeds({"a": 6}))


def test_a_declared_element_type_binds():
    model = model_of(SQUARE, "y = Shape(x)")
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    assert "holds i64, but is declared to hold f32" in str(check(model))


@pytest.mark.parametrize(
    ("inputs", "body", "condition"),
    [
        (
            LINE,
            'y = MaxPool<kernel_shape = [1], strides = [3], auto_pad = "SAME_LOWER">(x)',
            "mod 3",
        ),
        ("float[a, 3] x, float[3] w", "s = Slice(x, [1], [99]) y = Unique<axis = 1>(s)", "a >= 2"),
        ("uint8[a, 2] x, uint8[2, 2] w, uint8[a] z", "y = MatMulInteger(x, w, z)", "a == 1"),
    ],
)
def test_a_limit_of_onnxruntime_is_a_requirement(inputs, body, condition):
    report = check(model_of(inputs, body))
    assert not report.ok and not report[0].acceptance.reason.exact
    assert condition in str(report[0].acceptance.reason.condition)


def with_default(shape, ir_version=10):
    model = model_of("float[a, 2] x, float[b, 2] cache", "y = Concat<axis = 0>(cache, x)")
    model.graph.initializer.append(onnx.numpy_helper.from_array(numpy.ones(shape, "f"), "cache"))
    model.ir_version = ir_version
    return model


def test_an_initializer_is_only_the_default_of_an_input():
    model = with_default([0, 2])
    assert str(agree(model, box(model, range(1, 3))).results[0]) == "tensor<{a + b}x2xf32>"
    assert str(check(model)[0].acceptance.sizes) == "a >= 1 and b >= 0"
    old = with_default([1, 2], ir_version=3)
    assert str(infer(old)[0].results[0]) == "tensor<{a + 1}x2xf32>"
    with pytest.raises(AffineError, match="default of `cache`"):
        infer(with_default([1, 1]))


def test_a_loop_passes_its_counter_as_the_body_declares_it():
    body = """s = Shape<end = 1>(x) y = Loop(s, "") <body = b (int64[1] i, bool go)
        => (bool on, float[] row) { on = Identity(go) row = Gather(x, i) }>"""
    model = model_of(SQUARE, body)
    assert str(agree(model, box(model, range(1, 4))).results[0]) == "tensor<{a}x1x{a}xf32>"


@pytest.mark.parametrize(("test", "ends"), [("Identity(f)", False), ("And(f, early)", True)])
def test_a_loop_must_be_known_to_end(test, ends):
    body = f"""y = Loop("", f, x) <body = b (int64 i, bool go, float[] v) => (bool on, float[] w)
        {{ early = Less(i, #9) on = {test} w = Neg(v) }}>"""
    assert check(model_of(f"{SQUARE}, bool f", body)).ok == ends


def test_the_verdict_names_the_sizes_past_which_nothing_was_proved():
    report = check(model_of("float[a] x", "y = Resize(x, , [0.7])"))
    sizes = report[0].acceptance.sizes
    assert report.ok and sizes.evaluate({"a": 8192}) and not sizes.evaluate({"a": 10**9})


@pytest.mark.parametrize(
    ("equation", "count"),
    [
        ("ij,jk,kl->il", 2 * 5**3),
        ("ij,jk->ik", 5**3),
        ("ij,kl->ik", 5**2),
        ("ij,ij,ij->", 2 * 5**2),
    ],
)
def test_an_einsum_costs_its_products_in_turn(equation, count):
    operands = ", ".join("x" * (equation.count(",") + 1))
    model = model_of(SQUARE, f'y = Einsum<equation = "{equation}">({operands})')
    assert infer(model, cost=True)[0].cost.multiply_adds.evaluate({"a": 5}) == count


@pytest.mark.parametrize(
    ("start", "end", "step"), [(2, -1, 1), (-9, -1, 1), (-1, 0, -1), (1, 40, 1)]
)
def test_a_chain_of_slices_has_a_short_formula(start, end, step):
    nodes = [f"v{k + 1} = Slice(v{k}, [{start}], [{end}], [0], [{step}])" for k in range(7)]
    model = model_of("float[a] v0", " ".join(nodes))
    assert len(str(agree(model, box(model, range(45))).results[0].shape[0])) < 40


def test_functions_that_double_are_refused_before_they_are_expanded():
    header = '<domain: "my", opset_import: ["": 21, "my": 1]>'
    functions = f"{header} F0 (p) => (q) {{ q = Neg(p) }}" + "".join(
        f"{header} F{k + 1} (p) => (q) {{ t = my.F{k}(p) q = my.F{k}(t) }}" for k in range(25)
    )
    with pytest.raises(LimitError, match="200,000 nodes"):
        infer(model_of(SQUARE, "y = my.F25(x)", functions=functions))


POSITIONS = "n = Size(x) steps = Range(#0, n, #1)"


@pytest.mark.parametrize(
    "places",
    [
        "places = Where(keep, steps, #0)",
        "real = Cast<to = 1>(steps) places = CastLike(real, ids)",
        """places = Loop(n, "") <body = b (int64 i, bool go) => (bool on, int64 at)
            { on = Identity(go) at = Identity(i) }>""",
        "real = Cast<to = 1>(steps) root = Abs(real) places = Cast<to = 7>(root)",
    ],
)
def test_indices_that_sizes_decide_are_not_trusted(places):
    body = f"{POSITIONS} {places} y = Gather([0.5, 1.5, 2.5], places)"
    model = model_of("float[a] x, bool[a] keep, int64[a] ids", body)
    assert not check(model).ok
    runner = Runner(model)
    with pytest.raises(Exception, match="out of data bounds"):
        runner.session.run(None, runner.feeds({"a": 4}) | {"keep": numpy.ones(4, bool)})


def test_indices_from_the_contents_of_an_input_are_the_callers():
    report = check(model_of("int64[a] ids", "y = Gather([0.5, 1.5, 2.5], ids)"))
    assert report.ok and "contents" in str(report)


@pytest.mark.parametrize(("less", "is_ok"), [(1, True), (0, False)])
def test_the_lengths_of_grouped_attention_are_checked_if_sizes_decide_them(less, is_ok):
    body = f"""t = Shape<start = 1, end = 2>(x) u = Cast<to = 6>(t) n = Squeeze(u)
        e = Sub(t, [{less}]) last = Cast<to = 6>(e) y, g, h = com.microsoft.GroupQueryAttention
        <num_heads = 2, kv_num_heads = 1>(x, k, k, , , last, n)"""
    assert check(model_of("float[1, a, 16] x, float[1, a, 8] k", body)).ok == is_ok
