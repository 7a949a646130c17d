"""Element types, and what is known of a stored tensor."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

from affine import Expr, as_expr
from inference._frontends.onnx.reading.source import library
from inference._frontends.onnx.reading.wire import MAX_INDICES
from inference._ir.operations import MAX_NAMED_ELEMENTS, MAX_TRACKED_ELEMENTS, UNKNOWN_ELEMENT
from inference._values.contents import Bounded, Provenance
from inference._values.known import Shaped
from inference._values.scalars import PRECISION
from inference._values.stored import of_numbers, tensor_type

# By the number of each `TensorProto.DataType`, as MLIR spells it.
ELEMENTS = (
    UNKNOWN_ELEMENT,
    *"""f32 ui8 i8 ui16 i16 i32 i64 !onnx.String i1 f16 f64 ui32 ui64 complex<f32> complex<f64> bf16
    f8E4M3FN f8E4M3FNUZ f8E5M2 f8E5M2FNUZ ui4 i4 f4E2M1FN f8E8M0FNU ui2 i2 f6E2M3FN f6E3M2FN
    """.split(),
)
_INDICES = {"i64": 8, "i32": 4}  # with their bytes
_BYTES = {**_INDICES, "i1": 1, "f32": 4, "f64": 8}  # of the types whose contents may matter
EXTERNAL = 1  # `TensorProto.EXTERNAL`


def element_name(code: int) -> str:
    return ELEMENTS[code] if 0 <= code < len(ELEMENTS) else UNKNOWN_ELEMENT


def _external_bytes(tensor: Any, length: int, folder: Path | None) -> bytes:
    """Raises `ValueError` unless they lie in a regular file within the folder."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    if folder is None:
        raise ValueError("its data is external, and the model was not given by its path")
    try:
        path = (folder / location).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise ValueError(f"its data is in {location!r}, outside the model's folder")
        if not path.is_file():
            raise ValueError(f"its data is in {location!r}, which is missing")
        with path.open("rb") as file:
            file.seek(int(entries.get("offset", 0)))
            return bytes(file.read(length))
    except (OSError, OverflowError, RuntimeError, TypeError):
        raise ValueError(f"its data is in {location!r}, which cannot be read") from None


def _numbers(tensor: Any, length: int, folder: Path | None) -> list[Any]:
    if tensor.data_location == EXTERNAL:
        data = _external_bytes(tensor, length, folder)
        tensor = type(tensor)(dims=tensor.dims, data_type=tensor.data_type, raw_data=data)
    try:
        numbers: list[Any] = library("onnx.numpy_helper").to_array(tensor).ravel().tolist()
    except (ValueError, TypeError):
        raise ValueError("its data does not match its shape") from None
    return numbers


def stored_tensor(tensor: Any, folder: Path | None) -> tuple[Shaped, str]:
    """What is known of it, and why integers that a shape may need could not be read."""
    dims, element = tuple(tensor.dims), element_name(tensor.data_type)
    count, width = math.prod(dims), _BYTES.get(element, 0)
    is_wanted = 0 < width and count <= MAX_INDICES and min(dims, default=0) >= 0
    if element in PRECISION:
        is_wanted &= count <= MAX_NAMED_ELEMENTS and len(dims) <= 1
    elif element == "i1":
        is_wanted &= count <= MAX_TRACKED_ELEMENTS
    problem = ""
    if is_wanted:
        try:
            return of_numbers(dims, element, _numbers(tensor, count * width, folder)), ""
        except ValueError as error:
            problem = str(error) if element == "i64" else ""
    shape: tuple[Expr, ...] = tuple(map(as_expr, dims))
    return Shaped(
        tensor_type(shape, element), Bounded(Provenance.OTHER if problem else Provenance.CONSTANT)
    ), problem
