"""Finds the nodes on whose sizes ONNX's own inference, onnxruntime and the truth do not all agree.

A runtime runs that inference when it loads a model, and folds or plans memory by what it finds.
So it must not be handed the numbers from which it would derive an untrue size.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

from inference._frontends.onnx.decoding import DISPUTED_SIZE
from inference._frontends.onnx.reading.graphs import label_of, names_used
from inference._frontends.onnx.reading.source import library
from inference._frontends.onnx.reading.wire import without_weights
from inference._reports.records import FunctionReport


def objections(proto: Any) -> set[int] | None:
    """The places of the nodes that `onnx.checker` would blame, or None if its inference passes."""
    onnx = library()
    light = onnx.load_model_from_string(without_weights(proto.SerializeToString()))
    for at, node in enumerate(light.graph.node):
        node.name = f"<{at}>"
    try:
        onnx.shape_inference.infer_shapes(light, check_type=True, strict_mode=True)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError) as error:
        return set(map(int, re.findall(r"<(\d+)>", str(error))))
    return None


def _labels(node: Any) -> set[str]:
    inner = (each for attribute in node.attribute for each in attribute.g.node)
    return {label_of(node)}.union(*map(_labels, inner))


def disputed_by_runtime(graph: Any, function: FunctionReport) -> set[int]:
    """The places of the nodes that have, or whose bodies have, a size that onnxruntime disputes."""
    blamed = [each.node for each in function.unfollowed if each.why == DISPUTED_SIZE]
    return {
        at
        for at, node in enumerate(graph.node if blamed else ())
        for label in _labels(node)
        if any(each == label or each.startswith(f"{label}/") for each in blamed)
    }


def _reached(start: set[str], following: dict[str, list[str]]) -> set[str]:
    found, waiting = set(start), list(start)
    while waiting:
        new = set(following.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found - {""}


def values_before(graph: Any, places: Collection[int]) -> set[str]:
    """The values from which these nodes' operands are computed, and those operands."""
    sources = {name: list(names_used(node)) for node in graph.node for name in node.output if name}
    return _reached({name for at in places for name in names_used(graph.node[at])}, sources)


def values_after(graph: Any, places: Collection[int]) -> set[str]:
    """These nodes' results, and the values that are computed from them."""
    users: dict[str, list[str]] = {}
    for node in graph.node:
        for name in filter(None, names_used(node)):
            users.setdefault(name, []).extend(node.output)
    return _reached({name for at in places for name in graph.node[at].output}, users)
