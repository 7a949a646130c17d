"""The one way in which a table lists the operations that share an entry."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

_Entry = TypeVar("_Entry")


def by_name(table: Mapping[str, _Entry]) -> dict[str, _Entry]:
    """Each key lists some operations. A name without a dot has the prefix of the one before it.

    So `"memref.alloc alloca"` lists `memref.alloc` and `memref.alloca`.
    """
    found = {}
    for names, entry in table.items():
        prefix = ""
        for name in names.split():
            full = name if "." in name else prefix + name
            found[full], prefix = entry, full[: full.rfind(".") + 1]
    return found
