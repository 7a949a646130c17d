"""Builds small models from text, and holds a report on one against runs in onnxruntime."""

import itertools
import re

import numpy
import onnx
import onnxruntime

from inference import infer, rewrite

onnxruntime.set_default_logger_severity(4)


def model_of(inputs, body, opset=21, functions=""):
    """`body` is in ONNX's text form, but that `[1, 2]`, `#3` or `#0.5` may stand as an operand."""
    constants = []

    def constant(found):
        text = found[0].lstrip("#")
        kind = ("float" if "." in text else "int") + "s" * text.startswith("[")
        constants.append(f"c{len(constants)} = Constant<value_{kind} = {text}>()")
        return f"c{len(constants) - 1}"

    body = re.sub(r"(?:(?<=\()|(?<=, ))(?:\[[-\d., ]+\]|#-?[\d.]+)(?=[,)])", constant, body)
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "my": 1]>'
        f"main ({inputs}) => () {{ {' '.join(constants)} {body} }} {functions}"
    )
    model.graph.output.add(name=model.graph.node[-1].output[0])
    return model


class Runner:
    """Gives the shape of each tensor that a node of the main graph makes, or None for a failure."""

    def __init__(self, model):
        self.model = onnx.ModelProto.FromString(model.SerializeToString())
        graph = self.model.graph
        del graph.output[:], graph.value_info[:]
        self.names = [name for node in graph.node for name in node.output if name]
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in self.names)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.enable_mem_reuse = False
        self.session = onnxruntime.InferenceSession(self.model.SerializeToString(), options)

    def feeds(self, point):
        random, feeds = numpy.random.default_rng(sum(point.values())), {}
        for each in self.model.graph.input:
            tensor = each.type.tensor_type
            shape = [point[d.dim_param] if d.dim_param else d.dim_value for d in tensor.shape.dim]
            kind = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            data = random.integers(-1, 2, shape) * (kind.kind not in "iu")  # 0 is a safe index
            feeds[each.name] = numpy.asarray(data).astype(kind)
        return feeds

    def run(self, point):
        try:
            return dict(zip(self.names, self.session.run(None, self.feeds(point)), strict=True))
        except Exception:
            return None


def box(model, sizes):
    dims = (d for each in model.graph.input for d in each.type.tensor_type.shape.dim)
    names = list(dict.fromkeys(d.dim_param for d in dims if d.dim_param))
    return [dict(zip(names, p, strict=True)) for p in itertools.product(sizes, repeat=len(names))]


def compare(report, arrays, point):
    bounds = {each.symbol: each for each in report.opaque}
    for value in report.values:
        array = arrays[value.name]
        if value.shape is None or not isinstance(array, numpy.ndarray):
            continue
        for formula, size in zip(value.shape, array.shape, strict=True):
            if (opaque := bounds.get(str(formula))) and opaque.symbol not in point:
                point[opaque.symbol] = size
                for end, sign in ((opaque.least, 1), (opaque.most, -1)):
                    if end is not None and end.variables <= point.keys():
                        assert (size - end.evaluate(point)) * sign >= 0, (opaque, point)
            if formula.variables <= point.keys():
                assert formula.evaluate(point) == size, (value.name, formula, size, point)


def agree(model, points):
    """Formulas are right where the requirements hold, and exact ones hold just where it runs."""
    report, runner = infer(model)[0], Runner(model)
    is_whole = not (report.unfollowed or report.unresolved)
    for point in points:
        arrays = runner.run(point)
        broken = next((r for r in report.reasons if not r.condition.evaluate(point)), None)
        if arrays is None:
            assert broken or not is_whole, ("it fails", point, report.requires)
        elif broken is None:
            compare(report, arrays, dict(point))
        elif all(r.exact for r in (*report.reasons, *report.assumptions) if r.condition.variables):
            raise AssertionError(("it runs", point, broken))
    return report


def outputs_at(model, points):
    """Distinct elements show a wrong order. None if the model does not run."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    for sizes in points:
        feeds = {}
        for each in model.graph.input:
            tensor = each.type.tensor_type
            shape = [sizes[d.dim_param] if d.dim_param else d.dim_value for d in tensor.shape.dim]
            kind = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            data = numpy.random.default_rng(0).normal(size=shape) * (kind.kind not in "iu")
            feeds[each.name] = numpy.asarray(data).astype(kind)
        try:
            yield session.run(None, feeds)
        except Exception:
            yield None


def simplified(model, points):
    """The simplified model, which gives the same bits wherever the old one runs."""
    new = rewrite(model, ["simplify"]).module
    pairs = zip(points, outputs_at(model, points), outputs_at(new, points), strict=True)
    for point, before, after in pairs:
        assert before is None or after is not None, ("it no longer runs", point)
        for a, b in zip(before or (), after or (), strict=False):
            numpy.testing.assert_array_equal(b, a, str(point), strict=True)
    return new
