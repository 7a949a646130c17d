"""The entry of each operation, gathered from the tables in `dialects/`."""

from __future__ import annotations

import functools
import importlib

from inference._frontends.mlir.decoding import Entry
from inference._frontends.tables import by_name

_CORE = "affine_ops arith control floats linalg loops memref shaped tensor vector_accesses"
_HLO = "hlo_algebra hlo_collectives hlo_control hlo_custom hlo_elementwise hlo_movement"
_IREE = "iree_numbers iree_tensors"
# Most programs use few dialects, so these tables load when their dialect is first met.
_FURTHER_TABLES = {
    "chlo": _HLO,
    "flow": _IREE,
    "gpu": "gpu",
    "hal": _IREE,
    "iree_tensor_ext": _IREE,
    "shape": "shape",
    "stablehlo": _HLO,
    "tosa": "tosa_shapes tosa_tensors tosa_windows",
    "util": _IREE,
    "vector": "vector_lanes",
}
_ENTRIES: dict[str, Entry] = {}


@functools.cache
def _load(tables: str) -> None:
    for name in tables.split():
        module = importlib.import_module(f"inference._frontends.mlir.dialects.{name}")
        _ENTRIES.update(by_name(module.RULES))


def entry_for(name: str) -> Entry | None:
    if name in _ENTRIES:
        return _ENTRIES[name]
    dialect = name.partition(".")[0]
    _load(_FURTHER_TABLES.get(dialect, _CORE))
    return _ENTRIES.get(name) or _ENTRIES.get(f"{dialect}.*")


def all_entries() -> dict[str, Entry]:
    """By an operation's name, or by `dialect.*` for the rest of a dialect."""
    for tables in _FURTHER_TABLES.values():
        _load(tables)
    return _ENTRIES


_load(_CORE)
