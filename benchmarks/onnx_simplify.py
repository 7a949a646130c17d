"""Compares `opt --simplify` with onnxslim and onnxsim: the nodes that each leaves, and its time.

Constants are not counted, since a tool may hold them as nodes or as initializers.
"""

import argparse
import logging
import multiprocessing
import time
from pathlib import Path

import onnx
import onnxsim
import onnxslim

from inference import infer, rewrite

EXAMPLES = Path(__file__).resolve().parents[1] / "examples" / "models"
TOOLS = {
    "Before": lambda model: model,
    "affine-shapes": lambda model: rewrite(model, ["simplify"]).module,
    "onnxslim": onnxslim.slim,
    "onnxsim": lambda model: onnxsim.simplify(model)[0],
}


def nodes(graph):
    inner = [each.g for node in graph.node for each in node.attribute if each.HasField("g")]
    return sum(node.op_type != "Constant" for node in graph.node) + sum(map(nodes, inner))


def loaded(path):
    """onnxsim refuses an output without a rank, so each gets one."""
    model = onnx.load(path)
    for output, result in zip(model.graph.output, infer(path)[0].results, strict=True):
        if not output.type.tensor_type.HasField("shape"):
            unknown = [onnx.TensorShapeProto.Dimension() for _ in result.shape]
            output.type.tensor_type.shape.CopyFrom(onnx.TensorShapeProto(dim=unknown))
    return model


def run(tool, model):
    start = time.process_time()
    return nodes(TOOLS[tool](model).graph), time.process_time() - start


def cold(function, *arguments):
    """In a fork of its own, so that no cache is warm."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(function, arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="in place of the examples")
    logging.disable(logging.CRITICAL)
    paths = parser.parse_args().models or sorted(EXAMPLES.glob("*.onnx"))
    models = {path.stem: cold(loaded, path) for path in paths}
    rows = {name: [cold(run, tool, model) for tool in TOOLS] for name, model in models.items()}
    columns = zip(*rows.values(), strict=True)
    rows["All"] = [tuple(map(sum, zip(*column, strict=True))) for column in columns]
    print(f"| Graph | {' | '.join(TOOLS)} |\n|{'---|' * (len(TOOLS) + 1)}")
    for name, ((before, _), *after) in rows.items():
        cells = [f"{left} in {seconds:.2f} s" for left, seconds in after]
        print(f"| {name} | {before} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
