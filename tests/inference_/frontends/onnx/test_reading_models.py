"""Models as users have them: whole, damaged, without weights, or with their own operators."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy
import onnx
import pytest
from inference_.frontends.onnx.runtime import model_of
from onnx import numpy_helper

from affine import AffineError, symbol
from inference import check, infer


def reshaping():
    model = model_of("float[a, 6] x", "m = MatMul(x, w) y = Reshape(m, shape)")
    weights = {"w": numpy.zeros((6, 4), numpy.float32), "shape": numpy.array([-1, 2])}
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in weights.items())
    return model


def result(source, **options):
    return str(infer(source, **options)[0].results[0])


def test_a_path_bytes_and_a_message_give_one_report(tmp_path):
    model, path = reshaping(), tmp_path / "model.bin"
    onnx.save(model, path)
    reports = [
        infer(each).to_json() for each in (model, model.SerializeToString(), path, str(path))
    ]
    assert all(report == reports[0] for report in reports)
    assert [value["shape"] for value in reports[0]["functions"][0]["values"]] == [
        ["a", "4"],
        ["a * 2", "2"],
    ]


def test_large_weights_in_the_file_are_not_read(tmp_path):
    model, path = reshaping(), tmp_path / "model.onnx"
    model.graph.initializer[0].CopyFrom(
        numpy_helper.from_array(numpy.zeros((6, 400_000), "f"), "w")
    )
    onnx.save(model, path)
    infer(reshaping())
    tracemalloc.start()
    found, peak = result(path), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == "tensor<{a * 200000}x2xf32>" and peak < 1_000_000
    path.write_bytes(path.read_bytes()[:5_000_000])
    with pytest.raises(AffineError, match="cut short"):
        infer(path)


def test_the_range_of_a_long_table_of_positions_is_read(tmp_path):
    body = "s = Shape(w) p = Slice(positions, [0], s) y = Gather(x, p)"
    model, path = model_of("float[8000] x, float[n] w", body), tmp_path / "model.onnx"
    model.graph.initializer.append(numpy_helper.from_array(numpy.arange(2, 20_000), "positions"))
    onnx.save(model, path)
    assert str(infer(path)[0].requires) == "(n <= 7998,)"


def test_external_data_is_read_only_from_the_folder_of_the_model(tmp_path):
    path = tmp_path / "inner" / "model.onnx"
    path.parent.mkdir()
    onnx.save(reshaping(), path, save_as_external_data=True, location="data", size_threshold=0)
    assert result(path) == "tensor<{a * 2}x2xf32>"
    (path.parent / "data").rename(tmp_path / "data")
    assert "which is missing" in str(infer(path))
    (path.parent / "link").symlink_to(tmp_path / "data")
    for location in ("../data", str(tmp_path / "data"), "link"):
        model = onnx.load(path, load_external_data=False)
        for tensor in model.graph.initializer:
            tensor.external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        report = infer(path)[0]
        assert "outside the model's folder" in report.unfollowed[0].why and report.opaque
        assert str(report.values[0]) == "tensor<{a}x4xf32>"


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
@pytest.mark.parametrize("suffix", ["onnxtxt", "textproto", "json"])
def test_a_model_that_was_saved_as_text_is_refused_with_the_way_to_convert_it(tmp_path, suffix):
    onnx.save(reshaping(), path := tmp_path / f"model.{suffix}")
    with pytest.raises(AffineError, match=r"only in its binary form.*onnx\.save\(onnx\.load"):
        infer(path)
    onnx.save(onnx.load(path), path := tmp_path / "model.onnx")
    assert result(path) == "tensor<{a * 2}x2xf32>"


def test_a_file_that_is_cut_short_anywhere_is_refused(tmp_path):
    model, path = reshaping(), tmp_path / "model.onnx"
    del model.opset_import[1:]
    data = model.SerializeToString()
    for length in range(len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(AffineError, match="cut short"):
            infer(path)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("p = Add(x, q) q = Relu(p)", "has a cycle: "),
        ("y = Add(x, nowhere)", "node y uses `nowhere`, which is no input"),
        ("y = Relu(x) y = Relu(x)", "`y` is defined twice"),
        ("y = my.Again(x)", "my.Again calls itself"),
    ],
)
def test_a_graph_that_is_not_well_formed_is_refused(body, message):
    again = '<domain: "my", opset_import: ["my": 1]> Again (p) => (q) { q = my.Again(p) }'
    with pytest.raises(AffineError, match=message):
        infer(model_of("float[a] x", body, functions=again))


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("y = Add(x)", "its input `B` is missing"),
        ("y = Concat(x, x)", "`axis` is missing"),
        ("y = Concat<axis = 0.5>(x, x)", "of the wrong kind"),
        ("y = Softmax<axis = 3>(x)", "no axis 3 at rank 1"),
        ("y = Conv(x, x)", "has rank 1, but must have 3 or more"),
    ],
)
def test_a_node_that_cannot_run_is_a_conflict(body, why):
    (conflict,) = infer(model_of("float[a] x", body))[0].conflicts
    assert conflict.reason.node == "y" and why in conflict.reason.why


def test_nodes_may_be_in_any_order():
    model = model_of("float[a] x", "p = Relu(q) q = Concat<axis = 0>(x, x) y = Relu(p)")
    assert result(model) == "tensor<{a * 2}xf32>"


def test_a_dim_that_is_no_identifier_stays_text():
    model = model_of("float[a, a, a] x, float[a, a, a] w", "y = Identity(x)")
    texts = ["n + 1", "?", "x_0", "n + 1", "?", "__import__('os').abort()"]
    dims = [dim for each in model.graph.input for dim in each.type.tensor_type.shape.dim]
    for dim, text in zip(dims, texts, strict=True):
        dim.dim_param = text
    x, w = (list(map(str, each.shape)) for each in infer(model)[0].arguments)
    assert x[0] == w[0] and x[2] == "x_0" and len({*x, *w}) == 5
    assert all(name.isidentifier() for name in x + w)


def test_what_is_not_understood_is_opaque_and_noted():
    model = model_of(
        "float[a] x",
        "p = my.Pool(x) q = com.microsoft.Gelu<speed = 2>(x) y = Concat<axis = 0>(p, x)",
    )
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("p", 1, [7]))
    report = infer(model)[0]
    assert [value.shape for value in report.values] == [
        (symbol("p"),),
        None,
        (symbol("a") + symbol("p"),),
    ]
    assert [(each.node, each.why) for each in report.unfollowed] == [
        ("p", "it has no rule"),
        ("q", "its attribute `speed` is not understood"),
    ]
    assert "requires nothing" not in str(infer(model))
    assert check(model)[0].acceptance.holds is None


def test_a_rule_of_the_user_sees_attributes_and_contents():
    def repeat(op):
        (size,), (times,) = op.operands[0].shape, op.contents[1]
        op.require(size >= op.attributes["least"], "it needs enough to repeat")
        return [[size * times]]

    model = model_of("float[a] x, float[b] w", "s = Shape(w) y = my.Repeat<least = 2>(x, s)")
    report = infer(model, rules={"my.Repeat": repeat})
    assert str(report[0].results[0].shape) == "(a * b,)" and str(report[0].requires) == "(a >= 2,)"
    assert pickle.loads(pickle.dumps(report)) == report


def test_only_the_extra_for_the_format_is_needed(tmp_path):
    onnx.save(reshaping(), path := tmp_path / "model.onnx")

    def without(package):
        code = f"import runpy, sys; sys.modules[{package!r}] = None; "
        code += "runpy.run_module('inference', run_name='__main__')"
        command = [sys.executable, "-c", code, "infer", path]
        return subprocess.run(command, capture_output=True, text=True)

    assert "in the project's folder, run pip install '.[onnx]'" in without("onnx").stderr
    assert "a * 2" in without("iree").stdout
