"""Models with one slip, made at random. Whatever the gate passes must load and run."""

import random

import onnx
import pytest
from inference_.frontends.onnx.runtime import Runner, box, compare, model_of
from inference_.frontends.onnx.test_operators import BY_DATA, CASES, SIDE_OPERANDS
from onnx import AttributeProto, TensorProto, helper

from affine import AffineError
from inference import check, infer

SOUND = [*CASES.values(), *SIDE_OPERANDS.values(), *BY_DATA.values()]
ELEMENTS = [TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT32, TensorProto.INT64]
TEXTS = ["VALID", "SAME_UPPER", "SAME_LOWER", "linear", "cubic", "edge", "max", "other"]


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def change_element(rng, model):
    rng.choice(model.graph.input).type.tensor_type.elem_type = rng.choice(ELEMENTS)


def change_rank(rng, model):
    dims = rng.choice(model.graph.input).type.tensor_type.shape.dim
    dims.pop() if dims and rng.random() < 0.5 else dims.add(dim_value=1)


def change_operand(rng, model):
    node = rng.choice([each for each in nodes_of(model.graph) if each.input])
    names = [each.name for each in model.graph.input]
    names += [each.output[0] for each in model.graph.node if each.op_type == "Constant"]
    at = rng.randrange(len(node.input) + 1)
    node.input[at : at + 1] = rng.choice([[], [rng.choice(names)], [rng.choice(names)]])


def change_attribute(rng, model):
    node = rng.choice(list(nodes_of(model.graph)))
    given = {each.name: each for each in node.attribute}
    kinds = {name: each.type for name, each in given.items()}
    if onnx.defs.has(node.op_type, node.domain) and node.op_type != "Constant":
        declared = onnx.defs.get_schema(node.op_type, 21 + 3 * (node.op_type == "Attention"))
        kinds |= {name: each.type.value for name, each in declared.attributes.items()}
    name = rng.choice(sorted(kinds) or ["extra"])
    length = len(given[name].ints) if name in given else rng.randint(1, 2)
    value = {
        AttributeProto.INTS: [
            rng.randint(-1, 3) for _ in range(length + rng.choice([0, 0, 1]) or 1)
        ],
        AttributeProto.STRING: rng.choice(TEXTS),
        AttributeProto.FLOAT: rng.choice([-1.0, 0.0, 2.0]),
    }.get(kinds.get(name), rng.randint(-2, 3))
    if name in given:
        node.attribute.remove(given[name])
    node.attribute.append(helper.make_attribute(name, value))


def change_opset(rng, model):
    model.opset_import[0].version = rng.randint(7, 23)


SLIPS = [change_element, change_rank, change_operand, change_opset, *[change_attribute] * 3]


def slipped(rng):
    model = model_of(*rng.choice(SOUND))
    rng.choice(SLIPS)(rng, model)
    return model


def window_model(rng):
    """A convolution or a pool, with any mixture of attributes."""
    kernel = rng.randint(1, 3)
    op = rng.choice(["Conv", "ConvTranspose", "MaxPool", "AveragePool", "LpPool"])
    options = {
        "strides": [rng.randint(1, 4)],
        "dilations": [rng.randint(1, 3)],
        "pads": [rng.randint(-1, 3), rng.randint(0, 2)],
        "auto_pad": f'"{rng.choice(TEXTS[:3])}"',
    }
    if op == "ConvTranspose":
        options |= {"output_padding": [rng.randint(0, 3)], "output_shape": [rng.randint(0, 12)]}
    elif op != "Conv":
        options["ceil_mode"] = 1
    chosen = "".join(f", {name} = {value}" for name, value in options.items() if rng.random() < 0.5)
    operands = "x, w" if "Conv" in op else "x"
    body = f"y = {op}<kernel_shape = [{kernel}]{chosen}>({operands})"
    return model_of(f"float[1, 1, a] x, float[1, 1, {kernel}] w", body, rng.choice([19, 22]))


def passes_rightly(model, point):
    """Whether the gate passes it. If so, onnxruntime must run it, and give the sizes foretold."""
    try:
        if not check(model, at=point).ok:
            return False
    except AffineError:
        return False
    try:
        runner = Runner(model)
        arrays = runner.session.run(None, runner.feeds(point))
    except Exception as error:
        # Which element types have a kernel depends on the build and on the device.
        assert "NOT_IMPLEMENTED" in str(error), (point, onnx.printer.to_text(model))
        return False
    compare(infer(model, at=point)[0], dict(zip(runner.names, arrays, strict=True)), dict(point))
    return True


@pytest.mark.parametrize("make", [slipped, window_model])
@pytest.mark.parametrize("seed", range(4))
def test_what_the_gate_passes_runs(make, seed):
    rng, passed = random.Random(seed), 0
    for _ in range(100):
        model = make(rng)
        passed += passes_rightly(model, rng.choice(box(model, range(1, 6))))
    assert 5 <= passed <= 70
