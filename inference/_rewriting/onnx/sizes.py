"""Writes the formulas of an ONNX model's sizes into its declared shapes. No node changes."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from affine import AffineError, Condition, Expr
from inference._frontends.onnx.reading.graphs import label_of
from inference._frontends.onnx.reading.source import library
from inference._frontends.onnx.reading.tensors import ELEMENTS
from inference._frontends.onnx.reading.variables import is_shared_name, text_of
from inference._reports.records import FunctionReport
from inference._reports.report import Report
from inference._rewriting.onnx.disputes import (
    disputed_by_runtime,
    objections,
    values_after,
    values_before,
)
from inference._rewriting.onnx.drafts import graphs_in
from inference._rewriting.result import Note
from inference._types.types import Type

_PASS = "resolve-sizes"
_ASSUMES = "affine_shapes.assumes"  # the key in the model's metadata


def _write(dim: Any, size: Expr) -> None:
    if size.constant is None:
        dim.dim_param = str(size)
    else:
        dim.dim_value = size.constant


def _declare(declared: Any, found: Type, opaque: frozenset[str]) -> None:
    """A number that is declared says more than a variable for a size that was not found."""
    tensor = declared.type.tensor_type
    tensor.elem_type = tensor.elem_type or ELEMENTS.index(found.element)
    if len(tensor.shape.dim) != len(found.shape):
        del tensor.shape.dim[:]
        tensor.shape.dim.extend(library().TensorShapeProto.Dimension() for _ in found.shape)
    tensor.shape.SetInParent()
    for dim, size in zip(tensor.shape.dim, found.shape, strict=True):
        if not (size.variables & opaque and dim.HasField("dim_value") and dim.dim_value >= 0):
            _write(dim, size)


def _rename(graph: Any, sizes: Mapping[str, Expr], taken: frozenset[str], kept: set[str]) -> None:
    """Runtimes take dims with one name to be equal, so no old name may get a new meaning.

    Only an input is held to its names. Elsewhere one may be untrue, so it is dropped if it changes.
    """
    for inner in graphs_in(graph):
        for at, declared in enumerate((*inner.input, *inner.value_info, *inner.output)):
            is_input = inner is graph and at < len(graph.input)
            for dim in declared.type.tensor_type.shape.dim:
                size = sizes.get(dim.dim_param)
                if is_input and size is not None:
                    if size.constant is None or declared.name not in kept:
                        _write(dim, size)
                    elif dim.dim_param in taken:
                        dim.ClearField("dim_param")
                elif dim.dim_param in taken if size is None else str(size) != dim.dim_param:
                    dim.ClearField("dim_param")


def _input_sizes(graph: Any, function: FunctionReport) -> dict[str, Expr]:
    """What has become of each name of an input's dim."""
    shapes = {argument.name: argument.shape for argument in function.arguments}
    return {
        dim.dim_param: size
        for declared in graph.input
        for dim, size in zip(
            declared.type.tensor_type.shape.dim, shapes.get(declared.name) or (), strict=False
        )
        if is_shared_name(text_of(dim.dim_param))
    }


def _resolved(original: Any, function: FunctionReport, kept: set[str]) -> Any:
    """A copy of the model with its sizes declared, but for those of the values in `kept`."""
    proto = library().ModelProto()
    proto.CopyFrom(original)
    graph = proto.graph
    types = {v.name: v.type for v in (*function.arguments, *function.values) if v.type is not None}
    opaque = frozenset(each.symbol for each in function.opaque)
    taken = frozenset(str(size) for each in types.values() for size in each.shape)
    _rename(graph, _input_sizes(graph, function), taken, kept)
    types = {name: found for name, found in types.items() if name not in kept}
    listed = {each.name for each in (*graph.input, *graph.value_info, *graph.output)}
    for name, found in types.items():
        if name not in listed and found.element in ELEMENTS[1:]:
            graph.value_info.add(name=name)
    for declared in (*graph.input, *graph.value_info, *graph.output):
        found_type = types.get(declared.name)
        if found_type is not None and declared.type.WhichOneof("value") in (None, "tensor_type"):
            _declare(declared, found_type, opaque)
    return proto


def _acceptably_resolved(original: Any, function: FunctionReport) -> tuple[Any, set[int]]:
    """Also gives the places of the disputed nodes, around which sizes were left as they were."""
    graph = original.graph
    disputed = disputed_by_runtime(graph, function)
    kept = values_before(graph, disputed) if disputed else set()
    is_checked = functools.cache(lambda: objections(original) is None)
    while True:
        proto = _resolved(original, function, kept)
        blamed = objections(proto)
        if blamed is None or not is_checked():
            return proto, disputed
        disputed |= blamed
        more = values_before(graph, blamed) - kept or values_after(graph, blamed) - kept
        if not more:
            raise AffineError("onnx.checker would refuse the model with its sizes declared")
        kept |= more


def _check_defaults(graph: Any, function: FunctionReport) -> None:
    shapes = {argument.name: argument.shape or () for argument in function.arguments}
    for default in graph.initializer:
        pairs = zip(shapes.get(default.name, ()), default.dims, strict=False)
        if any(size.constant not in (None, count) for size, count in pairs):
            problem = f"has a default of shape {list(default.dims)}, which would no longer fit it"
            raise AffineError(f"the input `{text_of(default.name)}` {problem}")


def record(proto: Any, conditions: Iterable[Condition]) -> None:
    """The model itself says for which sizes it is right."""
    texts = [str(condition) for condition in conditions if condition.variables]
    if texts:
        entry = next((each for each in proto.metadata_props if each.key == _ASSUMES), None)
        entry = entry or proto.metadata_props.add(key=_ASSUMES)
        entry.value = "; ".join(dict.fromkeys(filter(None, [*entry.value.split("; "), *texts])))


def _notes(proto: Any, function: FunctionReport, disputed: set[int]) -> Iterator[Note]:
    for each in function.unfollowed:
        yield Note(_PASS, each.op, each.why, node=each.node)
    for node in (proto.graph.node[at] for at in sorted(disputed)):
        why = "the sizes that lead to it stay as they were, or ONNX would infer an untrue one here"
        yield Note(_PASS, text_of(node.op_type), why, node=label_of(node))
    for need in function.assumptions:
        if need.condition.variables:
            yield Note(_PASS, "", f"the shapes hold only if {need.condition}: {need.why}")


def resolved(model: Any, report: Report, assumed: Sequence[Condition]) -> tuple[Any, list[Note]]:
    """A copy of the model with its sizes declared. `report` is from `infer` on it."""
    (function,) = report.functions
    if not report.ok:
        raise AffineError(f"the model cannot run, so its sizes are not resolved\n{report}")
    _check_defaults(model.graph, function)
    proto, disputed = _acceptably_resolved(model, function)
    record(proto, [*assumed, *(need.condition for need in function.assumptions)])
    return proto, list(_notes(proto, function, disputed))
