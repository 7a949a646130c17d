"""Holds a node against its operator's schema, so that the rules need only speak of sizes.

A node that breaks the schema is an error. ONNX's own inference is asked too, on ranks alone. Its
objection is only a doubt, because a runtime that knows fewer ranks than we do may run the node.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from affine import FALSE
from inference._frontends.onnx.decoding import Entry, Use
from inference._frontends.onnx.reading import records
from inference._frontends.onnx.reading.records import ABSENT, GraphNode
from inference._frontends.onnx.reading.schemas import installed_opset, schema_of
from inference._frontends.onnx.reading.source import library
from inference._frontends.onnx.reading.tensors import ELEMENTS
from inference._interpreter.site import Site
from inference._ir.operations import UNKNOWN_ELEMENT
from inference._types.errors import ShapeError
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Listed, Shaped, Wrapped

_FLOATS = ("f32", "f16", "bf16", "f64")
# The inference of the first takes a list of unknown contents for an empty one. That of the second
# refuses a signal of two dims, which exporters write and onnxruntime runs.
_MISJUDGED = ("Resize", "STFT")
# Runtimes differ on what these attributes mean if they are neither 0 nor 1.
_FLAGS = frozenset(
    """align_corners allowzero antialias ceil_mode center_point_box count_include_pad
    exclude_outside exclusive fmod interleaved inverse is_causal keepdims largest layout new_axis
    noop_with_empty_axes onesided reverse saturate select_last_index sorted storage_order
    training_mode""".split()
)
_BULKY = (records.TENSOR, records.GRAPH, records.SPARSE_TENSOR)


class _Form(NamedTuple):
    """What a schema can tell of a value. Only a tensor has a rank."""

    element: str
    rank: int | None = None
    container: str = ""


_UNKNOWN = _Form(UNKNOWN_ELEMENT)


def _form(known: Known) -> _Form:
    if isinstance(known, Shaped):
        return _Form(known.type.element, len(known.type.shape))
    if isinstance(known, Listed):
        return _Form(known.element, container="seq(")
    if isinstance(known, Wrapped):
        content = _form(known.content)
        return _Form(content.element, container=f"optional({content.container}")
    return _UNKNOWN


def _spelled(form: _Form) -> str | None:
    """The type as schemas spell it, or None if it is not known."""
    names = library().TensorProto.DataType
    if form.element not in ELEMENTS[1:] or ELEMENTS.index(form.element) not in names.values():
        return None
    element = names.Name(ELEMENTS.index(form.element)).lower()
    return f"{form.container}tensor({element})" + ")" * form.container.count("(")


def _count_problem(side: str, formals: Any, forms: list[_Form | None], most: int) -> str | None:
    if len(forms) > most:
        return f"it has {len(forms)} {side}s, but may have at most {most}"
    for at, formal in enumerate(formals):
        is_variadic = formal.option.name == "Variadic"
        is_needed = formal.option.name == "Single" or (is_variadic and formal.min_arity)
        if is_needed and (at >= len(forms) or (forms[at] is None and not is_variadic)):
            return f"its {side} `{formal.name}` is missing"
    return None


@functools.lru_cache(maxsize=4096)
def _type_problem(
    name: str,
    opset: int,
    inputs: tuple[_Form | None, ...],
    outputs: tuple[_Form | None, ...] | None,
) -> str | None:
    """None stands for a value that is left out, or for outputs that are not yet known."""
    schema = schema_of(name, opset)
    sides = [("input", schema.inputs, inputs, schema.max_input)]
    if outputs is not None:
        sides.append(("output", schema.outputs, outputs, schema.max_output))
    bound: dict[str, tuple[str, str]] = {}
    for side, formals, forms, most in sides:
        if problem := _count_problem(side, formals, list(forms), most):
            return problem
        for at, form in enumerate(forms):
            formal = formals[min(at, len(formals) - 1)]
            if form is None or (found := _spelled(form)) is None:
                continue
            subject = f"its {side} `{formal.name}` is a {found}"
            if found not in formal.types:
                allowed = ", ".join(sorted(formal.types)) if len(formal.types) < 5 else ""
                return f"{subject}, which opset {opset} does not allow" + (
                    allowed and f"; it takes {allowed}"
                )
            if formal.is_homogeneous or formal.option.name != "Variadic":
                other, first = bound.setdefault(formal.type_str, (formal.name, found))
                if first != found:
                    return f"{subject}, but must have the type of `{other}`, {first}"
    return None


@functools.lru_cache(maxsize=4096)
def _attribute_problem(name: str, opset: int, given: tuple[tuple[str, int], ...]) -> str | None:
    declared = schema_of(name, opset).attributes
    for key, kind in given:
        if key not in declared:
            return f"it has no attribute `{key}` at opset {opset}"
        if kind != declared[key].type.value:
            return f"its attribute `{key}` is of the wrong kind"
    missing = sorted({key for key, each in declared.items() if each.required} - dict(given).keys())
    return f"its attribute `{missing[0]}` is missing" if missing else None


@functools.lru_cache(maxsize=4096)
def _objection(
    name: str,
    opset: int,
    attributes: tuple[tuple[str, bytes], ...],
    inputs: tuple[_Form | None, ...],
    outputs: tuple[bool, ...],
) -> str | None:
    """What ONNX's own inference has against a node whose sizes it is not told."""
    onnx, schema = library(), schema_of(name, opset)
    if any(form and (form.rank is None or _spelled(form) is None) for form in inputs):
        return None
    names = [f"x{at}" if form else "" for at, form in enumerate(inputs)]
    results = [f"y{at}" if is_used else "" for at, is_used in enumerate(outputs)]
    node = onnx.helper.make_node(schema.name, names, results, domain=schema.domain)
    for key, data in attributes:
        node.attribute.append(onnx.AttributeProto.FromString(data))
        node.attribute[-1].name = key
    types = {
        each: onnx.helper.make_tensor_type_proto(
            ELEMENTS.index(form.element), [None] * (form.rank or 0)
        )
        for each, form in zip(names, inputs, strict=True)
        if form
    }
    imports = [onnx.helper.make_opsetid(schema.domain, opset)]
    try:
        onnx.shape_inference.infer_node_outputs(schema, node, types, opset_imports=imports)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        return " ".join(re.sub(r"\[\w+Error\]", "", str(error)).split())
    except (IndexError, KeyError, RuntimeError, ValueError):
        return None  # the package could not judge the node
    return None


def _inputs(use: Use) -> tuple[_Form | None, ...]:
    operands = use.node.operands
    pairs = zip(operands, use.site.known(operands), strict=True)
    return tuple([None if edge is ABSENT else _form(known) for edge, known in pairs])


def _flawed(use: Use, problem: str) -> ShapeError:
    use.node.flaw = problem
    return use.invalid(problem)


def _nodes_under(node: GraphNode) -> Iterator[GraphNode]:
    for inner in (cast(GraphNode, op) for (block,) in node.regions for op in block.ops):
        yield inner
        yield from _nodes_under(inner)


def _check_contributed(use: Use, types: tuple[str, ...]) -> None:
    """`Entry` says how `types` are spelled."""
    forms, shared = _inputs(use), None
    if len(forms) > len(types):
        use.site.not_followed(f"only its first {len(types)} inputs are understood")
    for at, (form, wanted) in enumerate(zip(forms, types, strict=False)):
        if form is None or form.element == UNKNOWN_ELEMENT or wanted == "*":
            continue
        allowed = (shared or _FLOATS) if wanted == "T" else wanted.split("|")
        if form.element not in allowed:
            problem = f"holds {form.element}, but must hold {' or '.join(allowed)}"
            raise _flawed(use, f"its input {at} {problem}")
        shared = (form.element,) if wanted == "T" else shared


def check_node(use: Use, entry: Entry | None) -> None:
    """Runs before the rule, which may then rely on the kinds and the number of what it reads."""
    node = use.node
    for name in sorted(_FLAGS.intersection(node.attributes)) if entry else ():
        if node.attributes[name].i not in (0, 1):
            raise NoFormulaError(f"its attribute `{name}` is neither 0 nor 1")
    if schema_of(node.name, node.opset) is not None:
        kinds = tuple([(key, each.type) for key, each in node.attributes.items()])
        problem = _attribute_problem(node.name, node.opset, kinds)
        if problem := problem or _type_problem(node.name, node.opset, _inputs(use), None):
            raise _flawed(use, problem)
    elif entry is not None and entry.types:
        _check_contributed(use, entry.types)
    elif entry is not None and node.opset > installed_opset():
        use.site.not_followed(f"its types are not checked: upgrade `onnx` for opset {node.opset}")
    elif entry is not None and node.opset:
        raise _flawed(use, f"there is no such operator at opset {node.opset}")


def check_declared(site: Site, results: list[Known]) -> None:
    """A runtime holds a model to the element types that it declares, though not to the sizes."""
    for edge, known in zip(cast(GraphNode, site.operation).results, results, strict=True):
        if isinstance(known, Shaped) and edge.element != (found := known.type.element):
            if UNKNOWN_ELEMENT not in (edge.element, found):
                why = "`{}` holds {}, but is declared to hold {}"
                site.require(FALSE, why, edge.name, found, edge.element, exact=False)


def check_results(use: Use, results: list[Known]) -> None:
    """Runs after the rule, which has refused the attributes that could crash ONNX's inference."""
    node = use.node
    check_declared(use.site, results)
    # A flaw keeps the model from loading, even at sizes for which its branch is not taken.
    for inner in _nodes_under(node) if node.graphs else ():
        if inner.flaw:
            use.runtime_refuses(f"node {inner.node}, {inner.name}, is invalid: {inner.flaw}")
    if schema_of(node.name, node.opset) is None:
        return
    inputs, pairs = _inputs(use), zip(node.results, results, strict=True)
    outputs = tuple([_form(known) if edge.name else None for edge, known in pairs])
    if problem := _type_problem(node.name, node.opset, inputs, outputs):
        raise _flawed(use, problem)
    is_light = not any(each.type in _BULKY for each in node.attributes.values())
    if inputs and is_light and node.name not in _MISJUDGED:
        given = tuple([(key, each.SerializeToString()) for key, each in node.attributes.items()])
        used = tuple([form is not None for form in outputs])
        if objection := _objection(node.name, node.opset, given, inputs, used):
            use.runtime_refuses(f"ONNX's own inference objects: {objection}")
