"""One part of a file as it now is: its functions, and which of them refer to which."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Mapping

from inference._frontends.mlir.front import MlirFrontEnd
from inference._frontends.mlir.functions import LOOSE_CODE
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._frontends.mlir.reading.source import Part
from inference._interpreter.front_end import Function
from inference._interpreter.solution import Solution
from inference._ir.operations import Op
from inference._queries.sharing import shared_arguments
from inference._rewriting.assumptions import FunctionKey, Given, references, symbols_in
from inference._rewriting.editing.places import Places
from inference._rewriting.editing.type_text import Aliases


class Unit:
    """It is analysed once, however many passes look at it."""

    def __init__(self, part: Part, given: Mapping[FunctionKey, Given]) -> None:
        self.part, self.given, self.places = part, given, Places(part)
        self.aliases = Aliases(part, self.places.mask)
        self.fronts = [MlirFrontEnd(module, {}, with_kernels=True) for module in part.modules]
        self.references = references(part, self.places)
        self.solution = functools.cache(self._solution)
        self.shared_arguments = functools.cache(self._shared_arguments)

    def _solution(self, key: FunctionKey) -> Solution:
        front, name = self.fronts[key[0]], key[1]
        return Solution(front, name, self.given.get(key, Given()).question(front.functions()[name]))

    def _shared_arguments(self, table: int) -> dict[str, set[int]]:
        names = self.fronts[table].functions()
        return shared_arguments({name: self.solution((table, name)) for name in names})

    @functools.cached_property
    def functions(self) -> dict[Op, tuple[FunctionKey, Function]]:
        """The functions with a body. A GPU module's are in two tables, and belong to the outer."""
        return {
            function.op: ((at, name), function)
            for at, front in reversed(list(enumerate(self.fronts)))
            for name, function in front.functions().items()
            if name != LOOSE_CODE
        }

    @functools.cached_property
    def _referrers(self) -> dict[str, set[Op]]:
        found: dict[str, set[Op]] = defaultdict(set)
        for op in self.functions:
            assert isinstance(op, MlirOp)
            for start, end in self.places.extent(op).bodies.values():
                for name in symbols_in(self.places, start, end):
                    found[name].add(op)
        return found

    def callers(self, function: Op) -> set[Op | None]:
        """The functions from which it may be reached. None stands for any reference at all."""
        if self.references[function.attribute("sym_name")] <= 0:
            return set()
        found, pending = set[Op | None]([None]), [function]
        while pending:
            fresh = self._referrers.get(pending.pop().attribute("sym_name"), set()) - found
            found |= fresh
            pending += fresh
        return found

    def strays(self) -> list[MlirOp]:
        """Loops and the like that lie in no function, where nothing is known of them."""
        pending, found = [self.part.modules[0].root], []
        while pending:
            ops = pending.pop().inner()
            found += [op for op in ops if op.name.startswith(("affine.", "scf.", "linalg."))]
            pending += [op for op in ops if op.table is not None and op not in found]
        return found
