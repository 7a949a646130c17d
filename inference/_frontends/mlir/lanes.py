"""The lanes of a vector. A scalable dim has `vscale` times those that its type shows."""

from __future__ import annotations

from collections.abc import Iterator

from affine import symbol
from inference._frontends.mlir.decoding import Parameter
from inference._frontends.mlir.reading.bindings import VECTOR_DIMS, MlirOp
from inference._interpreter.site import Site
from inference._ir.operations import Value
from inference._types.formulas import ONE
from inference._types.types import Shape, TensorType
from inference._values.contents import Contents
from inference._values.evaluator import NoFormulaError
from inference._values.known import Shaped

_VSCALE = Parameter(
    "vscale", symbol("vscale") >= 1, "that vscale is one positive number throughout a run"
)


def _dims(text: str) -> list[str]:
    """The dims as they are written, where a scalable one is in brackets."""
    found = VECTOR_DIMS.match(text)
    return found[1].split("x")[:-1] if found else []


def vscale_in(op: MlirOp) -> Iterator[Parameter]:
    dims = [dim for value in (*op.operands, *op.results) for dim in _dims(value.type.text)]
    if op.name == "vector.vscale" or any(dim.startswith("[") for dim in dims):
        yield _VSCALE


def scales_of(site: Site, vector: Value) -> Shape:
    """Each dim has the scale `vscale` or 1."""
    vscale, is_scalable = site.parameter("vscale"), [d[0] == "[" for d in _dims(vector.type.text)]
    if vscale is None and any(is_scalable):
        raise NoFormulaError(f"the lanes of a {vector.type.text} are not counted")
    return tuple(vscale if each and vscale is not None else ONE for each in is_scalable)


def lanes_of(site: Site, vector: Value) -> Shape:
    pairs = zip(_dims(vector.type.text), scales_of(site, vector), strict=True)
    return tuple(int(dim.strip("[]")) * scale for dim, scale in pairs)


def lane_type(vector: Value) -> str:
    return VECTOR_DIMS.sub("", vector.type.text)[:-1]


def as_tensor(site: Site, vector: Value) -> Shaped:
    """A vector as a tensor of its lanes, which is how contents are worked with."""
    (known,) = site.known([vector])
    contents = known if isinstance(known, Contents) else None
    return Shaped(TensorType(lanes_of(site, vector), lane_type(vector)), contents)
