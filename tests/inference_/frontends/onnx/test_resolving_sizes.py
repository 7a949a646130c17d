"""`resolve-sizes` on models: the result is valid, declares the truth, and computes the same."""

import pickle
from pathlib import Path

import numpy
import onnx
import onnxruntime
import pytest
from inference_.frontends.onnx.runtime import Runner, model_of

from affine import AffineError, parse
from inference import check, rewrite
from inference._cli.main import main

MODELS = Path(__file__).parents[4] / "examples" / "models"
POINTS = {
    "unet": {"batch": 2, "h": 8, "w": 12},
    "bert": {"batch": 2, "seq": 5},
    "lstm": {"batch": 1, "seq": 4},
    "detector": {"h": 32, "w": 40},
}


def dims(declared):
    return [dim.dim_param or dim.dim_value for dim in declared.type.tensor_type.shape.dim]


@pytest.mark.parametrize("is_static", [False, True])
@pytest.mark.parametrize("name", POINTS)
def test_the_result_is_valid_true_and_computes_the_same(name, is_static):
    model, point = onnx.load(MODELS / f"{name}.onnx"), POINTS[name]
    result = rewrite(model, ["resolve-sizes"], at=point if is_static else None)
    assert result.changed and model == onnx.load(MODELS / f"{name}.onnx")
    assert pickle.loads(pickle.dumps(result)) == result
    onnx.checker.check_model(result.data, full_check=True)
    runner, graph = Runner(model), result.module.graph
    arrays = runner.run(point)
    outputs = onnxruntime.InferenceSession(result.data).run(None, runner.feeds(point))
    for declared, array in zip(graph.output, outputs, strict=True):
        numpy.testing.assert_allclose(array, arrays[declared.name], atol=1e-5)
    shapes = {each.name: dims(each) for each in (*graph.value_info, *graph.output)}
    for value, array in arrays.items():
        for text, size in zip(shapes[value], array.shape, strict=True):
            if (formula := parse(str(text))).variables <= point.keys():
                assert formula.evaluate(point) == size and (text == size or not is_static)
    assert not check(result.data)[0].misstated
    assert not rewrite(result.data, ["resolve-sizes"]).changed


def test_names_are_written_to_the_inputs():
    model = model_of("float[a, ?] x, float[b] w", "y = Concat<axis = 0>(w, w)")
    graph = rewrite(model, "resolve-sizes", names={"a": "b", "b": "a"}).module.graph
    assert list(map(dims, [*graph.input, *graph.output])) == [["b", "x_1"], ["a"], ["a * 2"]]


def test_the_command_writes_a_file_or_else_leaves_it(tmp_path, capsys):
    output, command = tmp_path / "out.onnx", ["opt", str(MODELS / "unet.onnx"), "--resolve-sizes"]
    assert main([*command, "--at", "h=33", "-o", str(output)]) == 2 and not output.exists()
    assert "h = 32; or h = 36" in capsys.readouterr().err
    assert main([*command, "--at", "h=32", "-o", str(output)]) == 0
    assert dims(onnx.load(output).graph.output[0]) == ["batch", 4, 32, "w"]
    with pytest.raises(AffineError, match="a pass for MLIR"):
        rewrite(output, ["peel"])


def test_a_pickle_keeps_the_model():
    result = rewrite(model_of("float[a] x", "y = Neg(x)"), "resolve-sizes")
    assert pickle.loads(pickle.dumps(result)).module == result.module


def test_the_model_records_what_was_assumed():
    model = model_of("float[a, b] x", "y = Slice(x, [0], [3])")
    once = rewrite(model, "resolve-sizes", assume="a >= 3").module
    twice = rewrite(once, "resolve-sizes", at={"b": 2}, assume="a >= 3").module
    assert dims(once.graph.output[0]) == [3, "b"]
    assert [(each.key, each.value) for each in twice.metadata_props] == [
        ("affine_shapes.assumes", "a >= 3; b == 2")
    ]


@pytest.mark.parametrize(
    "attributes",
    [
        "kernel_shape = [3], strides = [3], pads = [1, 1], ceil_mode = 1",
        'kernel_shape = [2], dilations = [3], auto_pad = "SAME_LOWER"',
    ],
)
def test_a_disputed_size_changes_no_result_and_passes_the_checker(attributes):
    model = model_of("float[1, 1, a] x", f"p = MaxPool<{attributes}>(x) y = Shape(p)", 19)
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", 7, [3]))
    result, runner = rewrite(model, "resolve-sizes", at={"a": 8}), Runner(model)
    onnx.checker.check_model(result.data, full_check=True)
    (found,) = onnxruntime.InferenceSession(result.data).run(None, runner.feeds({"a": 8}))
    assert found.tolist() == runner.run({"a": 8})["y"].tolist() and result.notes


def test_no_rank_is_declared_that_a_size_of_1_would_change():
    model = model_of("float[a, 1] x", "y = Squeeze(x)")
    assert not rewrite(model, "resolve-sizes").module.graph.output[0].HasField("type")
    assert dims(rewrite(model, "resolve-sizes", assume="a >= 2").module.graph.output[0]) == ["a"]


def test_a_name_in_a_body_is_not_taken_for_the_input_s_size():
    body = """y = Loop(#2, , x) <body = b (int64 i, bool go, float[a] v)
        => (bool on, float[a] w) { on = Identity(go) w = Concat<axis = 0>(v, v) }>"""
    graph = rewrite(model_of("float[a] x", body), "resolve-sizes", at={"a": 3}).module.graph
    assert not graph.node[-1].attribute[0].g.input[2].type.tensor_type.shape.dim[0].ListFields()


@pytest.mark.parametrize("in_attribute", [False, True])
def test_a_written_model_finds_its_weights_and_leaves_them(tmp_path, capsys, in_attribute):
    weight = onnx.numpy_helper.from_array(numpy.ones((40, 40), numpy.float32), "w")
    model = model_of("float[a, 40] x", "y = MatMul(x, w)")
    if in_attribute:
        model.graph.node.insert(0, onnx.helper.make_node("Constant", [], ["w"], value=weight))
    else:
        model.graph.initializer.append(weight)
    source, weights, far = tmp_path / "m.onnx", tmp_path / "m.data", tmp_path / "far"
    onnx.save(model, source, save_as_external_data=True, location="m.data", convert_attribute=True)
    before, command = weights.read_bytes(), ["opt", str(source), "--resolve-sizes", "-o"]
    far.mkdir()
    (tmp_path / "link").symlink_to(weights)
    for target in (weights, tmp_path / "link", far / "m.onnx", "-"):
        assert main([*command, str(target)]) == 2
    assert weights.read_bytes() == before and not list(far.iterdir())
    (far / "m.data").write_bytes(before[::-1])
    assert main([*command, str(far / "m.onnx")]) == 2
    (far / "m.data").write_bytes(before)
    for target in (far / "m.onnx", tmp_path / "sized.onnx", source):
        assert main([*command, str(target)]) == 0 and onnx.load(target)
