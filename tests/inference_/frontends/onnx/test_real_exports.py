"""What exports of speech, text and quantized models do with sizes, against onnxruntime."""

import numpy
import onnx
import pytest
from inference_.frontends.onnx.runtime import Runner, agree, box, model_of
from onnxruntime import quantization

from affine import AffineError, symbol
from inference import check, infer

SIZE = "s = Shape(x) n = Gather(s, #0)"


def gate(model, assume, points):
    """The verdict, which must agree with runs at these points."""
    verdict, runner = check(model, assume=assume)[0].acceptance, Runner(model)
    assert not verdict.holds or all(map(runner.run, points))
    return verdict.holds


def buckets(rows):
    body = f"""{SIZE} r = Range(#0, n, #1) f = Cast<to = 1>(r) q = Div(f, #4.0) l = Log(q)
        m = Mul(l, #3.0) k = Cast<to = 7>(m) far = Add(k, #4) capped = Min(far, #9)
        near = Less(r, #4) bucket = Where(near, r, capped) y = Gather(table, bucket)"""
    return model_of(f"float[a] x, float[{rows}, 2] table", body)


def test_logarithmic_buckets_fit_a_table_that_has_the_last_one():
    points = [{"a": size} for size in (1, 4, 5, 300)]
    assert gate(buckets(10), "1 <= a <= 300", points)
    assert not gate(buckets(9), "1 <= a <= 300", points)
    assert Runner(buckets(9)).run({"a": 300}) is None


@pytest.mark.parametrize(("most", "holds"), [(7.0, True), (8.0, False)])
def test_a_clipped_float_is_an_index_within_its_clip(most, holds):
    body = f"""{SIZE} r = Range(#0, n, #1) f = Cast<to = 1>(r) e = Exp(f) c = Clip(e, #0.0, #{most})
        k = Cast<to = 7>(c) y = Gather(table, k)"""
    model = model_of("float[a] x, float[8] table", body)
    assert bool(gate(model, "1 <= a <= 9", box(model, range(1, 10)))) == holds


@pytest.mark.parametrize("step", ["h = Mul(f, #0.5) g = Round(h)", "h = Sqrt(f) g = Floor(h)"])
def test_a_size_through_a_rounding_or_a_root(step):
    body = f"s = Shape(x) f = Cast<to = 1>(s) {step} k = Cast<to = 7>(g) y = ConstantOfShape(k)"
    model = model_of("float[a] x", body)
    agree(model, box(model, range(40)))


def selecting():
    return model_of("float[a] x", "picked = NonZero(x) y = Gather<axis = 1>(picked, #2)")


def test_a_size_that_data_decides_is_named_after_its_node():
    (function,) = infer(selecting())
    assert [(each.symbol, each.most) for each in function.opaque] == [("picked", symbol("a"))]
    assert not check(selecting()).ok


def test_such_a_size_can_be_renamed_bounded_and_fixed():
    assert check(selecting(), names={"picked": "hits"}, assume="hits >= 3").ok
    assert not check(selecting(), assume="picked >= 2").ok
    shapes = {each.name: each.shape for each in infer(selecting(), at={"picked": 5})[0].values}
    assert shapes["picked"] == (1, 5)
    assert not infer(selecting(), at={"picked": 2}).ok


def test_a_name_that_no_size_has_is_refused():
    with pytest.raises(AffineError, match="picket"):
        infer(selecting(), assume="picket >= 3")


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self._left = iter(
            [{"x": numpy.random.default_rng(0).normal(size=(1, 2, 6, 6)).astype("f")}]
        )

    def get_next(self):
        return next(self._left, None)


def test_what_the_quantizer_writes_is_followed(tmp_path):
    body = """c = Conv<strides = [2, 2]>(x, k) r = LeakyRelu(c) g = Sigmoid(c) m = Mul(r, g)
        t = Add(m, c) j = Concat<axis = 1>(t, c) p = AveragePool<kernel_shape = [2, 2]>(j)
        o = Softmax(p) y = GlobalAveragePool(o)"""
    model = model_of("float[b, 2, h, w] x", body)
    del model.opset_import[1:]
    model.graph.initializer.append(onnx.numpy_helper.from_array(numpy.ones((3, 2, 2, 2), "f"), "k"))
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", 1, None))
    path, kind = tmp_path / "quantized.onnx", quantization.QuantType.QUInt8
    form = quantization.QuantFormat.QOperator
    quantization.quantize_static(model, path, Samples(), form, activation_type=kind)
    quantized = onnx.load(path)
    assert sum(node.domain == "com.microsoft" for node in quantized.graph.node) >= 7
    report = agree(quantized, box(quantized, (1, 2, 4, 5, 7)))
    assert not report.unfollowed and not report.opaque


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("ends", ["[-2], n", "n, [-2]", "[-2], [-1]", "[-1], [-3]", "[-3], [4]"])
def test_a_slice_of_what_is_always_empty_is_empty(ends, step):
    model = model_of("float[a] x, float[0] e", f"n = Shape(x) y = Slice(e, {ends}, [0], [{step}])")
    assert agree(model, box(model, range(4))).results[0].shape == (0,)


def test_a_pool_whose_window_never_fits_has_no_formula():
    model = model_of("float[a, 2, 1] x", "y = MaxPool<strides = [3], kernel_shape = [3]>(x)")
    assert agree(model, box(model, range(3))).opaque and not check(model).ok


def test_a_size_that_works_only_for_an_empty_batch_is_refused():
    body = "s = Shape(x) b = Gather(s, [0]) t = Gather(s, [1]) k = Div(t, [3])"
    model = model_of(
        "float[batch, t] x",
        f"{body} n = Concat<axis = 0>(b, k, [3]) y = Reshape<allowzero = 1>(x, n)",
    )
    report = infer(model, at={"t": 7})
    assert not report.ok and [dict(each) for each in report[0].refusal.nearest] == [
        {"t": 6},
        {"t": 9},
    ]
    assert infer(model, at={"t": 6}).ok and infer(model, at={"t": 7, "batch": 0}).ok
