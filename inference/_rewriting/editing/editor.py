"""Gathers the changes to one function. Nothing happens to the text until all are known."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from inference._frontends.mlir.reading.bindings import MlirOp, MlirValue
from inference._grouping import grouped
from inference._ir.operations import Block, Value
from inference._rewriting.editing.draft import Draft
from inference._rewriting.editing.places import Places, is_written, written_in
from inference._rewriting.editing.roles import CONSTANTS, Roles
from inference._rewriting.editing.type_text import Aliases
from inference._rewriting.editing.values import Line, Role, Ssa
from inference._values.known import Known

_SPELLS_ITS_BODY = ("linalg.generic", "linalg.map", "linalg.reduce")


def spells_its_regions(op: MlirOp) -> bool:
    """A named `linalg` operation has a region too, which uses nothing from outside."""
    return not op.name.startswith("linalg.") or op.name in _SPELLS_ITS_BODY


def within(op: MlirOp) -> Iterator[MlirOp]:
    """All that is spelled out under an operation, in the order of the text."""
    for inner in op.inner() if spells_its_regions(op) else ():
        if is_written(inner):
            yield inner
            yield from within(inner)


def terminator(block: Block) -> MlirOp:
    return cast(MlirOp, block.ops[-1])


class Editor:
    def __init__(
        self, function: MlirOp, places: Places, aliases: Aliases, known: Callable[[Value], Known]
    ) -> None:
        self.function, self.places, self.aliases, self._known = function, places, aliases, known
        self.values: list[Ssa] = []
        self.old: dict[MlirValue, Ssa] = {}
        self.drafts: dict[MlirOp, Draft] = {}
        self.erased: set[MlirOp] = set()
        self.inlined: dict[MlirOp, int] = {}  # with the region that takes its place
        self.hoisted: dict[MlirOp, list[Line]] = defaultdict(list)  # these precede `before`
        self.before: dict[MlirOp, list[Line]] = defaultdict(list)
        self.after: dict[MlirOp, list[Line]] = defaultdict(list)

    @functools.cached_property
    def ops(self) -> list[MlirOp]:
        return list(within(self.function))

    @functools.cached_property
    def users(self) -> dict[Value, list[MlirOp]]:
        """In the function as it was read, once for each use."""
        return grouped((value, op) for op in self.ops for value in op.operands)

    @functools.cached_property
    def roles(self) -> Roles:
        return Roles(self.function, self.ops)

    def new(self, type: str, hint: str = "%v", **fields: Any) -> Ssa:
        self.values.append(Ssa(len(self.values), type, hint=hint, **fields))
        return self.values[-1]

    def original(self, value: Value) -> Ssa:
        """The value as the program defines it, even if its uses have gone to another."""
        assert isinstance(value, MlirValue)
        found = self.old.get(value)
        if found is None:
            found = self.old[value] = self.new(value.type.text, origin=value, heir_of=value)
            found.known = self._known(value)
            if value.type.text == "index":
                found.role, found.may_be_dim = self.roles.of(value), self.roles.may_be_dim(value)
            if value.type.bits and value.definition and value.definition[0].name in CONSTANTS:
                found.literal = int(value.definition[0].attribute("value"))
        return found

    def value(self, value: Value) -> Ssa:
        return self.original(value).resolved()

    def operands(self, op: MlirOp) -> list[Ssa]:
        if op in self.drafts:
            return [value.resolved() for value in self.drafts[op].operands]
        return [self.value(value) for value in op.operands]

    def draft(self, op: MlirOp) -> Draft:
        if op not in self.drafts:
            results = [self.original(value) for value in op.results]
            self.drafts[op] = Draft(op, self.places, self.aliases, self.operands(op), results)
        return self.drafts[op]

    def is_gone(self, op: MlirOp) -> bool:
        return op in self.erased or op in self.inlined

    def fits(self, new: Ssa, old: Value) -> bool:
        """Whether `affine` accepts the new value wherever the old one may stand."""
        if new.type != "index" or not self.roles.matter:
            return True
        is_refused = new.may_be_dim and old in self.roles.pinned
        return new.role >= self.original(old).role and not is_refused

    def substitute(self, old: Value, new: Ssa) -> None:
        current = self.value(old)
        if current is not new:
            current.replacement, new.has_new_uses = new, True

    def succeed(self, old: Value, new: Ssa) -> None:
        """Puts a new value in the place of one that is no longer defined, and under its name."""
        current = self.value(old)
        new.heir_of, new.hint, new.known = current.heir_of, old.name, current.known
        self.substitute(old, new)

    def erase(self, op: MlirOp) -> None:
        self.erased.add(op)
        self.erased.update(within(op))

    def insert(self, op: MlirOp, lines: Sequence[Line]) -> None:
        """Before the operation, or before its parent if that allows nothing else beside it."""
        if op.parent is not None and op.parent.name == "scf.forall.in_parallel":
            op = op.parent
        self.before[op] += lines

    def role_at(self, op: MlirOp) -> Role:
        """That of any value which is defined beside this operation."""
        return Role.SYMBOL if op.parent is self.function else Role.NONE

    def inline(self, op: MlirOp, region: int) -> None:
        """Puts the one block of a region in the place of the operation."""
        blocks = op.regions[region]
        ops = [each for block in blocks for each in written_in(block) if each is not block.ops[-1]]
        for old, new in zip(op.results, blocks[0].passes if blocks else (), strict=False):
            self.substitute(old, self.value(new))
        if not ops:
            self.erase(op)
            return
        kept = {each for outer in ops for each in (outer, *within(outer))}
        self.erased.update(each for each in within(op) if each not in kept)
        self.inlined[op] = region
        # Its names were its own, and later code may use them again.
        start, end = self.places.extent(op).past, self.places.extent(self.function).end
        for inner in ops:
            names = (re.escape(value.name.partition("#")[0]) for value in inner.results)
            pattern = re.compile(rf"(?:{'|'.join(names)})(?![\w$.-])")
            if inner.results and pattern.search(self.places.mask, start, end):
                for value in map(self.original, inner.results):
                    value.heir_of, value.hint = None, cast(MlirValue, value.origin).name
