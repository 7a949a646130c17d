"""Each family of operators against onnxruntime, at every point of a small box of sizes."""

import numpy
import onnx
import pytest
from inference_.frontends.onnx.runtime import Runner, agree, box, model_of

from inference import check, infer
from inference._frontends.onnx.front import RULES
from inference._frontends.onnx.reading.schemas import NEWEST_OPSET

VECTORS = "float[a] x, float[b] w"
MATRIX = "float[a, b] x"
MATRICES = "float[a, b] x, float[c, 2] w"
LINE = "float[1, 2, a] x, float[2, 2, 3] w"
LENGTH = "s = Shape(w) n = Squeeze(s)"
HUGE = 2**63 - 1

CASES = {
    "broadcast": (
        f"{VECTORS}, float[c] z",
        "p = Add(x, w) q = Max(p, z, x) f = Less(q, w) y = Where(f, p, z)",
    ),
    "expand": (VECTORS, "s = Shape(w) t = Concat<axis = 0>([2], s) y = Expand(x, t)"),
    "reshape, copied and inferred": (MATRIX, "y = Reshape(x, [0, 2, -1])"),
    "reshape by sizes": (MATRICES, "s = Shape(w) y = Reshape<allowzero = 1>(x, s)"),
    "flatten and tile": (MATRICES, "s = Shape(w) t = Tile(x, s) y = Flatten<axis = -2>(t)"),
    "squeeze": (MATRIX, "u = Unsqueeze(x, [-1, 0]) y = Squeeze(u, [0, 2])"),
    "concat": (MATRICES, "y = Concat<axis = -2>(x, w, x)"),
    "split": (MATRIX, "p, q, r = Split<num_outputs = 3>(x) y, z = Split<axis = 1>(q, [1, 2])"),
    "slice back": (MATRIX, f"y = Slice(x, [-2, -4], [-{HUGE}, 0], [0, 1], [-2, -1])"),
    "slice by a size": (VECTORS, "s = Shape(w) e = Sub(s, [3]) y = Slice(x, e, s, [0], [2])"),
    "slice to the end": (MATRIX, f"y = Slice(x, [1, -3], [{HUGE}, 2147483647])"),
    "pad that cuts": (MATRIX, "y = Pad(x, [-2, 1, -1, 0])"),
    "pad by the edge": (MATRIX, 'y = Pad<mode = "edge">(x, [2, 1], , [-1])'),
    "pad by reflection": (MATRIX, 'y = Pad<mode = "reflect">(x, [0, 2, 0, 1])'),
    "pad to a multiple": (
        VECTORS,
        """s = Shape(x) m = Mod(s, [3]) g = Sub([3], m) r = Mod(g, [3])
        p = Concat<axis = 0>([0], r) y = Pad(x, p)""",
    ),
    "gather at constants": (MATRIX, "y = Gather<axis = 1>(x, [1, -3])"),
    "gather a range": (VECTORS, f"{LENGTH} r = Range(#0, n, #2) i = Add(r, #1) y = Gather(x, i)"),
    "gather part of a range": (
        VECTORS,
        f"{LENGTH} r = Range(#0, n, #1) i = Slice(r, [1], [-1]) y = Gather(x, i)",
    ),
    "gather a falling range": (VECTORS, f"{LENGTH} r = Range(n, #-2, #-1) y = Gather(x, r)"),
    "gather counted ones": (
        VECTORS,
        """s = Shape(w) o = ConstantOfShape<value = int64[1] {1}>(s) i = CumSum(o, #0)
        y = Gather(x, i)""",
    ),
    "gather by data": ("float[a, 2] x, int64[b] i", "y = Gather(x, i)"),
    "gather by coordinates": (
        MATRIX + ", float[c] w",
        f"""{LENGTH} r = Range(#0, n, #1) u = Unsqueeze(r, [1]) v = Mul(u, #2)
        i = Concat<axis = 1>(u, v) y = GatherND(x, i)""",
    ),
    "scatter": ("float[a, b] x, int64[1, 1] i, float[1, c] u", "y = ScatterND(x, i, u)"),
    "reductions": (MATRIX, "m = ReduceMean<keepdims = 0>(x, [-1]) y = ArgMax(m)"),
    "top k": (VECTORS, "s = Shape(w) v, y = TopK(x, s)"),
    "product of sizes": (MATRIX, "s = Shape(x) n = ReduceProd(s) y = ConstantOfShape(n)"),
    "matmul": ("float[a, 2, b] x, float[c, 2, 3] w", "y = MatMul(x, w)"),
    "gemm": (MATRICES, "y = Gemm<transA = 1>(x, w, [1.0, 2.0])"),
    "einsum": (MATRICES, 'y = Einsum<equation = "...i,j...">(x, w)'),
    "convolution": (LINE, "y = Conv<strides = [2], dilations = [2], pads = [0, 1]>(x, w)"),
    "same convolution": (LINE, 'y = Conv<strides = [3], auto_pad = "SAME_LOWER">(x, w)'),
    "transposed convolution": (
        LINE,
        "y = ConvTranspose<strides = [2], pads = [2, 2], output_padding = [1]>(x, w)",
    ),
    "pool": (
        LINE,
        "y = MaxPool<kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1>(x)",
    ),
    "space and depth": (
        "float[1, a, b, 2] x",
        "d = SpaceToDepth<blocksize = 2>(x) y = DepthToSpace<blocksize = 4>(d)",
    ),
    "resize by sizes": (VECTORS, "s = Shape(w) y = Resize(x, , , s)"),
    "sizes through floats": (
        VECTORS,
        """s = Shape(x) f = Cast<to = 1>(s) h = Div(f, #3.0) u = Ceil(h)
        t = Cast<to = 7>(u) y = ConstantOfShape(t)""",
    ),
    "a choice of sizes": (
        VECTORS,
        """s = Shape(x) t = Shape(w) f = Greater(s, t) d = Sub(s, t) m = Where(f, d, [2])
        y = ConstantOfShape(m)""",
    ),
    "division toward zero": (
        VECTORS,
        "s = Shape(x) t = Shape(w) d = Sub(s, [3]) q = Div(d, t) m = Abs(q) y = ConstantOfShape(m)",
    ),
    "a float range": (VECTORS, f"{LENGTH} f = Cast<to = 1>(n) y = Range(#0.5, f, #1.5)"),
    "normalization": (f"{MATRIX}, float[2] g", "y, m, d = LayerNormalization(x, g)"),
    "lstm": (
        "float[3, 2, a] x, float[2, 8, b] w, float[2, 8, 2] r",
        'y, h, c = LSTM<hidden_size = 2, direction = "bidirectional">(x, w, r)',
    ),
    "fourier": ("float[1, a, 1] x", "f = STFT(x, #2, , #4) y = DFT<onesided = 1>(x)"),
    "fused": (
        "float[a, 2, 3] x, float[2, b] w",
        "m = com.microsoft.FusedMatMul<transA = 1>(x, w) y = com.microsoft.FastGelu(m)",
    ),
    "fused attention": (
        "float[a, b, 4] x, float[4, 12] w, float[12] s, int32[a, c] m, float[2, a, 2, 1, 2] p",
        "y, n = com.microsoft.Attention<num_heads = 2>(x, w, s, m, p)",
    ),
    "multi-head attention": (
        "float[1, a, 4] x, float[1, b, 4] k, float[1, 2, c, 2] p",
        "y, n, m = com.microsoft.MultiHeadAttention<num_heads = 2>(x, k, k, , , , p, p)",
    ),
    "grouped attention": (
        "float[a, b, 16] x, float[a, b, 8] k, float[a, 1, c, 8] p",
        """s = Shape<start = 1, end = 2>(x) o = Shape<start = 2, end = 3>(p) t = Add(s, o)
        u = Cast<to = 6>(t) n = Squeeze(u) e = Sub(t, [1]) r = Shape<end = 1>(x) f = Expand(e, r)
        l = Cast<to = 6>(f) y, g, h = com.microsoft.GroupQueryAttention
        <num_heads = 2, kv_num_heads = 1>(x, k, k, p, p, l, n)""",
    ),
    "rotation": (
        "float[1, a, 8] x, int64[1, b] i, float[c, 2] t",
        "y = com.microsoft.RotaryEmbedding(x, i, t, t)",
    ),
    "embedding": (
        "int32[a, b] i, float[3, 2] w, float[c, 2] p, float[2] g",
        "y, m = com.microsoft.EmbedLayerNormalization(i, , w, p, , g, g)",
    ),
    "sequence": (
        MATRICES,
        """s = SequenceConstruct(x, w) t = SequenceInsert(s, x, #0) e = SequenceErase(t)
        y = ConcatFromSequence<axis = 0>(t)""",
    ),
    "split to a sequence": (
        MATRIX,
        """s = SplitToSequence<keepdims = 0>(x) p = SequenceAt(s, #-2)
        y = ConcatFromSequence<axis = 1, new_axis = 1>(s)""",
    ),
    "if by a size": (
        VECTORS,
        f"""{LENGTH} f = Greater(n, #2) t = If(f) <
        then_branch = a () => (int64[1] p) {{ m = Add(x, w) p = Shape(m) }},
        else_branch = b () => (int64[1] q) {{ q = Mul(s, s) }}> y = ConstantOfShape(t)""",
    ),
    "for loop": (
        VECTORS,
        f"""{LENGTH} y, z = Loop(n, , x) <body = b (int64 i, bool go, float[] v)
        => (bool on, float[] grown, float e) {{ on = Identity(go) e = Gather(x, i)
        grown = Concat<axis = 0>(v, x) }}>""",
    ),
    "while loop": (
        VECTORS,
        f"""{LENGTH} f = Less(#0, n) k, y = Loop(#{HUGE}, f, #0, x) <body = b
        (int64 i, bool go, int64 j, float[] v) => (bool on, int64 next, float[] grown) {{
        next = Add(j, #2) on = Less(next, n) grown = Concat<axis = 0>(v, w) }}>""",
    ),
    "loop that appends": (
        VECTORS,
        f"""{LENGTH} e = SequenceEmpty() l = Loop(n, , e) <body = b
        (int64 i, bool go, seq(float[]) v) => (bool on, seq(float[]) more) {{ on = Identity(go)
        more = SequenceInsert(v, x) }}> y = ConcatFromSequence<axis = 0>(l)""",
    ),
    "scan": (
        "float[3] x, float[a, b] w",
        """y, z = Scan<num_scan_inputs = 1, scan_output_axes = [1],
        body = b (float[] v, float[] r) => (float[] sum, float[] out) { sum = Add(v, r)
        out = Concat<axis = 0>(r, r) }>(x, w)""",
    ),
}
# Operands beside the data, whose sizes give none to the result, but must fit all the same.
FEW_BITS = "com.microsoft.MatMulNBits<K = 20, N = 1, bits = 4, block_size = 16>"
SIDE_OPERANDS = {
    "if": (
        "float[2] x, bool[a] f",
        """y = If(f) <then_branch = t () => (float[] p) { p = Relu(x) },
        else_branch = e () => (float[] q) { q = Neg(x) }>""",
    ),
    "clip": ("float[2] x, float[a] l, float[b] h", "y = Clip(x, l, h)"),
    "pad": (VECTORS, "y = Pad(x, [1, 1], w)"),
    "triangle": ("float[2, 2] x, int64[a] k", "y = Trilu(x, k)"),
    "quantize": ("float[2, a] x, float[b] s, uint8[c] z", "y = QuantizeLinear(x, s, z)"),
    "quantize with no axis": ("float[2] x, float[a] s, uint8 z", "y = QuantizeLinear(x, s, z)"),
    "integer matmul": (
        "uint8[1, 2] x, uint8[2, a] w, uint8[b] p, uint8[c] q",
        "y = MatMulInteger(x, w, p, q)",
    ),
    "quantized matmul": (
        "uint8[1, 2] x, uint8[2, a] w, float s, uint8 z, float[b] t, uint8[b] u, float[c] r",
        "y = QLinearMatMul(x, s, z, w, t, u, r, z)",
    ),
    "quantized convolution": (
        "uint8[1, 1, 2] x, uint8[2, 1, 1] w, float[a] s, uint8 z, float[b] t, uint8[c] u",
        "y = QLinearConv(x, s, z, w, t, u, s, z)",
    ),
    "attention": (
        "float[a, 1, b, 2] q, float[a, 1, 2, 2] k, float[b, c] m",
        "y = Attention(q, k, k, m)",
        24,
    ),
    "resize to a fixed batch": (
        "float[a, b, 2, c] x",
        'y = Resize<mode = "linear">(x, , , [1, 2, 4, 3])',
    ),
    "cubic resize": ("float[1, a, b, c] x", 'y = Resize<mode = "cubic">(x, , , [1, 2, 2, 3])'),
    "rotation of whole heads": (
        "float[1, 1, a] z, int64[b] i, float[2, c] t",
        "x = Pad(z, [0, 0, 0, 0, 0, 1]) y = com.microsoft.RotaryEmbedding(x, i, t, t)",
    ),
    "rotation of a part": (
        "float[1, 1, a] z, int64[1] i, float[2, c] t",
        """x = Tile(z, [1, 1, 3])
        y = com.microsoft.RotaryEmbedding<num_heads = 2, rotary_embedding_dim = 2>(x, i, t, t)""",
    ),
    "integers to floats": (
        "uint8[2, 2] x, uint8[2, 3] w, float[a] s, float[b] t, uint8[c] z",
        "y = com.microsoft.MatMulIntegerToFloat(x, w, s, t, z)",
    ),
    "weights of few bits": (
        "float[1, 20] x, uint8[a, b, 8] v, float[c, d] s",
        f"w = Pad(v, [1, 1, 0, 0, 0, 0]) y = {FEW_BITS}(x, w, s)",
    ),
    "packed zero points": (
        "float[1, 20] x, uint8[1, 2, 8] w, float[a] s, uint8[b, c] z",
        f"y = {FEW_BITS}(x, w, s, z)",
    ),
    "plain zero points": (
        "float[1, 20] x, uint8[1, 2, 8] w, float[1, 2] s, float[a] z",
        f"y = {FEW_BITS}(x, w, s, z)",
    ),
    "unpool": (
        "float[a, b, 1] x, int64[a, b, 1] i",
        "y = MaxUnpool<kernel_shape = [2]>(x, i, [2, 2, 2])",
    ),
    "any flag": ("bool[2, a] x", "y = ReduceMax(x, [1])"),
    "groups": ("float[a, 2, b] x, float[2] g", "y = GroupNormalization<num_groups = 2>(x, g, g)"),
}
BY_DATA = {
    "nonzero": (
        MATRIX,
        "n = NonZero(x) t = Transpose(n) g = GatherND(x, t) y = Concat<axis = 0>(g, g)",
    ),
    "one mask twice": (
        MATRIX,
        "f = Cast<to = 9>(x) t = Transpose(f) p = NonZero(x) q = NonZero(t) y = Add(p, q)",
    ),
    "unique": (MATRIX, "y, i, j, n = Unique(x)"),
    "compress": ("float[a, 2] x, bool[b] f", "y = Compress<axis = 0>(x, f)"),
    "suppression": ("float[1, a, 4] x, float[1, b, a] s", "y = NonMaxSuppression(x, s, [2])"),
}


@pytest.mark.parametrize("name", CASES)
def test_every_size_has_a_formula(name):
    model = model_of(*CASES[name])
    # onnxruntime does not compare empty operands of a concatenation, and may crash on fused ones.
    least = int(name in ("concat", "sequence") or "com.microsoft" in CASES[name][1])
    points = box(model, range(least, 9))
    points = points if len(points) < 100 else box(model, range(least, 4))
    report = agree(model, points)
    assert any(all(need.evaluate(point) for need in report.requires) for point in points)
    assert not (report.unfollowed or report.opaque or report.unresolved)
    assert report.results[0].shape is not None


@pytest.mark.parametrize("name", SIDE_OPERANDS)
def test_what_is_required_is_just_what_runs(name):
    model = model_of(*SIDE_OPERANDS[name])
    report, runner = infer(model)[0], Runner(model)
    assert not (report.unfollowed or report.unresolved)
    for point in box(model, range(4)):
        is_met = all(need.evaluate(point) for need in report.requires)
        assert is_met == (runner.run(point) is not None), point


@pytest.mark.parametrize(("name", "gates"), [("GRU", 3), ("LSTM", 4)])
def test_an_empty_batch_on_which_onnxruntime_aborts_is_refused(name, gates):
    weights = f"float[1, {gates}, 1] w"
    model = model_of(f"float[2, a, 1] x, {weights}", f"y = {name}<hidden_size = 1>(x, w, w)")
    (reason,) = agree(model, box(model, range(1, 4))).reasons
    assert (str(reason.condition), reason.exact) == ("a >= 1", False)


@pytest.mark.parametrize("name", BY_DATA)
def test_a_size_that_data_decides_has_bounds(name):
    model = model_of(*BY_DATA[name])
    (opaque,) = agree(model, box(model, range(1, 5))).opaque
    assert opaque.least is not None and opaque.most is not None


@pytest.mark.parametrize("scale", [0.5, 0.7, 0.9, 1.3, 1 / 3, 1.5, 2.1, 0.123])
def test_a_scale_multiplies_as_a_float_of_32_bits(scale):
    model = model_of("float[a] x", f"y = Resize(x, , [{scale:.9f}])")
    report = agree(model, [{"a": size} for size in (1, 10, 20, 30, 90, 170, 1000)])
    (limit,), sizes = report.assumptions, range(0, 8193, 5)
    wanted = (numpy.array(sizes, numpy.float32) * numpy.float32(scale)).astype(int)
    assert limit.condition.evaluate({"a": 8192})
    assert [report.results[0].shape[0].evaluate({"a": size}) for size in sizes] == wanted.tolist()


@pytest.mark.parametrize(
    ("body", "size"),
    [
        (f"y = Slice(x, [-1], [{HUGE}], [2], [-1])", 0),
        ('y = MaxPool<kernel_shape = [3], dilations = [2], auto_pad = "SAME_UPPER">(x)', 8),
        ('y = ConvTranspose<strides = [4], auto_pad = "SAME_UPPER">(x, w)', 32),
        ('y = MaxPool<kernel_shape = [3], strides = [2], ceil_mode = 1, auto_pad = "VALID">(x)', 3),
    ],
)
def test_a_size_on_which_onnxruntime_departs_has_no_formula(body, size):
    model = model_of(LINE, body)
    report = infer(model, at={"a": 8})[0]
    assert size != Runner(model).run({"a": 8})["y"].shape[2]
    assert report.results[0].shape[2].constant is None and "differ" in report.unfollowed[0].why
    assert not check(model, at={"a": 8}).ok


def test_positions_that_count_the_tokens_limit_the_length():
    body = """e = Equal(ids, #1) n = Not(e) m = Cast<to = 6>(n) c = CumSum(m, #1) k = Mul(c, m)
        l = Cast<to = 7>(k) p = Add(l, #1) y = Gather(table, p)"""
    model = model_of("int64[1, a] ids, float[6, 2] table", body)
    (reason,) = agree(model, box(model, range(9))).reasons
    assert (str(reason.condition), reason.exact) == ("a <= 4", False)


def test_a_ratio_is_kept():
    model = model_of(MATRIX, 'y = Resize<keep_aspect_ratio_policy = "not_larger">(x, , , [7, 9])')
    assert not agree(model, box(model, range(1, 9))).opaque


def test_a_size_of_0_that_would_be_copied_is_assumed_away_or_else_followed():
    model = model_of(
        MATRICES, "s = Shape<end = 1>(w) t = Concat<axis = 0>(s, [-1]) y = Reshape(x, t)"
    )
    assert "would copy" in agree(model, box(model, range(4))).assumptions[0].why
    assert infer(model, at={"a": 3, "b": 5, "c": 0})[0].results[0].shape == (3, 5)


def test_each_operator_has_a_rule_that_knows_its_attributes():
    for schema in onnx.defs.get_all_schemas_with_history():
        if schema.domain or schema.since_version > NEWEST_OPSET:
            continue
        if (
            schema.since_version >= 11
            or onnx.defs.get_schema(schema.name, 11).since_version == schema.since_version
        ):
            assert RULES[schema.name].attributes.keys() >= schema.attributes.keys(), schema.name


def test_an_operator_without_a_rule_is_followed_through_its_definition(monkeypatch):
    monkeypatch.delitem(RULES, "CenterCropPad")
    monkeypatch.delitem(RULES, "Softsign")
    model = model_of(MATRIX, "s = Softsign(x) y = CenterCropPad<axes = [1]>(s, [3])")
    assert str(agree(model, box(model, range(1, 6))).results[0]) == "tensor<{a}x3xf32>"


def test_a_function_of_the_model_gets_its_attributes():
    twice = """<domain: "my", opset_import: ["": 21]>
        Twice <along: int = 0> (p) => (q) { q = Concat<axis: int = @along>(p, p) }"""
    model = model_of(MATRIX, "t = my.Twice(x) y = my.Twice<along = 1>(t)", functions=twice)
    report = agree(model, box(model, range(3)))
    assert [str(value) for value in report.values] == [
        "tensor<{a * 2}x{b}xf32>",
        "tensor<{a * 2}x{b * 2}xf32>",
    ]
