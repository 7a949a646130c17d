"""Exported programs as they come: a path, the bytes of a `.pt2`, or an `ExportedProgram`."""

from __future__ import annotations

import contextlib
import copy
import importlib
import io
import json
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from affine import AffineError, LimitError
from inference._frontends.sources import is_path

MAX_MEMBER_BYTES = 1 << 28
SCHEMA_MAJOR = 8
_CODES = {5: "q", 4: "i", 12: "?"}  # of `struct`, by the number of each type that is read


@dataclass(frozen=True)
class Export:
    """`stored` gives the integers of a weight by its name, in row-major order, or else None."""

    path: str
    model: Any  # the JSON
    stored: Callable[[str], list[int] | None]


class _Archive:
    def __init__(self, source: bytes | Path, path: str) -> None:
        self._source, self.path = source, path

    @contextlib.contextmanager
    def opened(self) -> Iterator[zipfile.ZipFile]:
        source = self._source
        try:
            with zipfile.ZipFile(
                io.BytesIO(source) if isinstance(source, bytes) else source
            ) as opened:
                yield opened
        except AffineError:
            raise
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise AffineError(f"cannot read {self.path}: {error.strerror}") from None
        except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError):
            problem = "this is no .pt2 archive, or it is cut short or damaged"
            raise AffineError(f"{self.path}: {problem}") from None

    def member(self, opened: zipfile.ZipFile, name: str) -> bytes:
        if opened.getinfo(name).file_size > MAX_MEMBER_BYTES:
            raise LimitError(f"{self.path}: its {name} has more than {MAX_MEMBER_BYTES:,} bytes")
        with opened.open(name) as file:
            return file.read(MAX_MEMBER_BYTES)

    def model(self) -> tuple[Any, str]:
        """The JSON of its one program, and the name of that member."""
        with self.opened() as opened:
            names = [name for name in opened.namelist() if Path(name).match("*/models/*.json")]
            if len(names) != 1:
                found = f"{len(names)} exported programs" if names else "no exported program"
                advice = "save one with torch.export.save, in PyTorch 2.8 or later"
                raise AffineError(f"{self.path}: this archive has {found}; {advice}")
            return json.loads(self.member(opened, names[0])), names[0]

    def stored(self, model: str, name: str) -> list[int] | None:
        root, stem = model.rpartition("/models/")[0], Path(model).stem
        with self.opened() as opened, contextlib.suppress(LookupError, TypeError, struct.error):
            for kind in ("weights", "constants"):
                folder = f"{root}/data/{kind}"
                listed = json.loads(self.member(opened, f"{folder}/{stem}_{kind}_config.json"))
                if (entry := listed["config"].get(name)) and not entry["use_pickle"]:
                    data = self.member(opened, f"{folder}/{entry['path_name']}")
                    is_big = self.member(opened, f"{root}/byteorder") == b"big"
                    return _elements(data, entry["tensor_meta"], ">" if is_big else "<")
        return None


def _elements(data: bytes, meta: Any, byte_order: str) -> list[int]:
    places = [meta["storage_offset"]["as_int"]]
    for size, stride in zip(meta["sizes"], meta["strides"], strict=True):
        places = [at + k * stride["as_int"] for at in places for k in range(size["as_int"])]
    element = struct.Struct(byte_order + _CODES[meta["dtype"]])
    return [element.unpack_from(data, at * element.size)[0] for at in places]


def _from_program(program: Any, name: str) -> Export:
    """Saving it whole would copy all its weights."""
    try:
        # The type that it returns, such as a model's own class, may have no name to be saved under.
        bare, call = copy.copy(program), program.module_call_graph[0]
        signature = replace(call.signature, out_spec=call.signature.in_spec)
        bare._module_call_graph = [replace(call, signature=signature)]
        graph = importlib.import_module("torch._export.serde.serialize").serialize(
            bare,
            serialize_state_dict=False,
            serialize_constants=False,
            serialize_example_inputs=False,
        )
    except Exception as error:
        problem = f"PyTorch cannot write out this program's graph: {error}".splitlines()[0]
        raise AffineError(problem) from error

    def stored(key: str) -> list[int] | None:
        tensor = program.state_dict.get(key, program.constants.get(key))
        is_real = type(tensor).__name__ in ("Tensor", "Parameter") and not tensor.is_meta
        return tensor.flatten().tolist() if is_real else None

    return Export(name, json.loads(graph.exported_program), stored)


def load_export(source: Any, name: str = "<input>") -> Export:
    if not (isinstance(source, bytes) or is_path(source)):
        return _from_program(source, name)
    archive = (
        _Archive(source, name) if isinstance(source, bytes) else _Archive(Path(source), str(source))
    )
    model, member = archive.model()
    return Export(archive.path, model, lambda key: archive.stored(member, key))
