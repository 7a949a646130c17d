"""Models as they come: a path, bytes or a `ModelProto`."""

from __future__ import annotations

import importlib
import mmap
import os
from pathlib import Path
from typing import Any, NamedTuple

from affine import AffineError
from inference._frontends.onnx.reading.wire import LARGE, without_weights
from inference._frontends.sources import is_path, starts_with

# A model starts with its `ir_version`, field 1. No text starts with this byte.
_FIRST_BYTE = b"\x08"
# For these, `onnx.save` writes text.
_TEXT_SUFFIXES = ".json .onnxjson .onnxtext .onnxtxt .pbtxt .prototxt .textproto .txtpb".split()


class Model(NamedTuple):
    path: str
    proto: Any
    folder: Path | None = None  # where its external data may lie


def library(module: str = "onnx") -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise AffineError(
            "reading ONNX needs the extra `onnx`: "
            "in the project's folder, run pip install '.[onnx]'"
        ) from None


def is_onnx(source: Any) -> bool:
    if is_path(source) and Path(source).suffix.lower() in (".onnx", *_TEXT_SUFFIXES):
        return True
    return type(source).__name__ == "ModelProto" or starts_with(source, _FIRST_BYTE)


def _parsed(data: bytes | mmap.mmap, path: str, keeps_weights: bool) -> Any:
    onnx, errors = library(), library("google.protobuf.message")
    if data[:40].startswith(b"version https://git-lfs"):
        raise AffineError(f"{path}: this is a Git LFS pointer, not the model; run git lfs pull")
    try:
        is_whole = keeps_weights or len(data) <= LARGE
        return onnx.load_model_from_string(data[:] if is_whole else without_weights(data))
    except (errors.DecodeError, ValueError):
        if Path(path).suffix.lower() in _TEXT_SUFFIXES:
            raise AffineError(
                f"{path}: ONNX is read only in its binary form. If this is a model, convert it: "
                'onnx.save(onnx.load(FILE), "model.onnx")'
            ) from None
        raise AffineError(f"{path}: this is no ONNX model, or it is cut short or damaged") from None


def _read_file(path: Path, keeps_weights: bool) -> Any:
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size <= LARGE:
                return _parsed(file.read(), str(path), keeps_weights)
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                return _parsed(data, str(path), keeps_weights)
    except OSError as error:
        raise AffineError(f"cannot read {path}: {error.strerror}") from None


def load_model(source: Any, name: str = "<input>", keeps_weights: bool = False) -> Model:
    """External data is never loaded here, and large tensors only with `keeps_weights`."""
    if isinstance(source, bytes):
        model = Model(name, _parsed(source, name, keeps_weights))
    elif is_path(source):
        model = Model(str(source), _read_file(Path(source), keeps_weights), Path(source).parent)
    else:
        model = Model(name, source)
    if not model.proto.HasField("graph"):
        raise AffineError(
            f"{model.path}: this is no ONNX model, or it is cut short: it has no graph"
        )
    if not model.proto.opset_import:
        raise AffineError(f"{model.path}: the model imports no opset; is the file cut short?")
    return model
