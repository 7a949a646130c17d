"""A program that has been read, in any format."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from inference._interpreter.front_end import FrontEnd


class Program(NamedTuple):
    path: str
    text: str  # empty in a format that has no lines
    modules: Sequence[FrontEnd]
    is_graph: bool = False  # it has no accesses, so `check` asks only which sizes it accepts
    unused_rules: tuple[str, ...] = ()  # the user's rules whose operation it does not have
