"""The files beside a model in which its tensors keep their data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from inference._frontends.onnx.reading.tensors import EXTERNAL
from inference._frontends.onnx.reading.variables import text_of


def _in_sparse(tensors: Iterable[Any]) -> Iterator[Any]:
    return (part for each in tensors for part in (each.values, each.indices))


def _in_attributes(attributes: Iterable[Any]) -> Iterator[Any]:
    for each in attributes:
        yield from (each.t, *each.tensors, *_in_sparse([each.sparse_tensor, *each.sparse_tensors]))
        for graph in [each.g] * each.HasField("g") + list(each.graphs):
            yield from _in_graph(graph)


def _in_graph(graph: Any) -> Iterator[Any]:
    yield from (*graph.initializer, *_in_sparse(graph.sparse_initializer))
    yield from _in_attributes(each for node in graph.node for each in node.attribute)


def external_locations(proto: Any) -> list[str]:
    """Each is a path from the model's folder, and is listed once."""
    tensors = list(_in_graph(proto.graph))
    for function in proto.functions:
        tensors += _in_attributes(function.attribute_proto)
        tensors += _in_attributes(each for node in function.node for each in node.attribute)
    entries = (e for each in tensors if each.data_location == EXTERNAL for e in each.external_data)
    return list(dict.fromkeys(text_of(e.value) for e in entries if e.key == "location"))
