"""What the installed `onnx` package says of an operator."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from inference._frontends.onnx.reading.records import GraphNode
from inference._frontends.onnx.reading.source import library
from inference._frontends.onnx.reading.tensors import ELEMENTS
from inference._types.types import Type

NEWEST_OPSET = 29
"""The last that the tables were written against."""


def installed_opset() -> int:
    return int(library("onnx.defs").onnx_opset_version())


@functools.lru_cache(maxsize=1024)
def schema_of(operator: str, opset: int) -> Any:
    """The `OpSchema`, or None if the package has none."""
    defs = library("onnx.defs")
    domain, _, name = operator.rpartition(".")
    if not 0 < opset <= installed_opset() or not defs.has(name, opset, domain):
        return None
    return defs.get_schema(name, opset, domain)


def is_revised(node: GraphNode) -> bool:
    """Whether the operator may have changed since `NEWEST_OPSET`."""
    schema = schema_of(node.name, node.opset)
    return schema is None or bool(schema.since_version > NEWEST_OPSET)


def _type_message(found: Type | None) -> bytes:
    if found is None:
        return b""
    code = ELEMENTS.index(found.element) if found.element in ELEMENTS else 0
    sizes = [size.constant for size in found.shape]
    return bytes(library("onnx.helper").make_tensor_type_proto(code, sizes).SerializeToString())


def function_body(node: GraphNode, types: Sequence[Type | None]) -> Any:
    """The `FunctionProto` that defines it, with the defaults of its attributes; or None."""
    onnx, schema = library(), schema_of(node.name, node.opset)
    if schema is None or not schema.attributes.keys() >= node.attributes.keys():
        return None
    call = onnx.helper.make_node(
        schema.name, [edge.name for edge in node.operands], [edge.name for edge in node.results]
    )
    for name, given in node.attributes.items():
        call.attribute.append(given)
        call.attribute[-1].name = name
    try:
        if schema.has_context_dependent_function:
            messages = list(map(_type_message, types))
            data = schema.get_context_dependent_function(call.SerializeToString(), messages)
            function = onnx.FunctionProto.FromString(data)
        else:
            function = schema.function_body if schema.has_function else None
    except (ValueError, RuntimeError):
        return None
    if function is None or not function.node:
        return None
    defaults = [each.default_value for each in schema.attributes.values()]
    function.attribute_proto.extend(each for each in defaults if each.name)
    return function
