"""What the pass asks of a format: its functions, and the rule and the effects of each operation."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from affine import Condition
from inference._interpreter.site import Rule
from inference._ir.effects import Effects
from inference._ir.operations import Block, Op
from inference._values.known import Known


class Function(NamedTuple):
    op: Op
    body: Sequence[Block]
    arguments: Sequence[Known]  # one per argument of the first block, in the format's own names
    given: Sequence[Condition] = ()  # what holds of them, beside that no size is negative
    is_private: bool = False
    parameters: Sequence[str] = ()  # variables that the machine or the launch gives values to
    premises: Sequence[str] = ()  # what is taken for granted of those, in words
    label: str = ""  # its name in a report, if that is not its name in the table
    is_listed: bool = False  # it has a report even where its callers check it, as a kernel has
    exclusive: Collection[int] = ()  # the arguments that it says overlap no other memory
    is_helper: bool = False  # an exporter made it, and its caller's report says all
    guards: Guards | None = None


class Guards(NamedTuple):
    """What a framework tests of the arguments, before it runs a function that it traced."""

    front: FrontEnd  # it has a function of the same name and arguments, which only asserts
    example: Mapping[str, int]  # the value that each variable had for the trace
    spell: Callable[
        [Mapping[str, str]], str
    ]  # how to declare the sizes, given each variable's text


class FrontEnd(Protocol):
    """One table of functions, in some format."""

    def functions(self) -> Mapping[str, Function]: ...
    def rule_for(self, op: Op) -> Rule | None: ...
    def effects(self, op: Op) -> Effects: ...
    def users_of(self, name: str) -> Iterable[Op]:
        """Every operation that names a private function, whether to call it or not."""
