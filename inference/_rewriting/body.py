"""What a pass works on: one function, with its facts and its editor."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping

from affine import AffineError, Condition, Expr, Facts, Loop
from inference._frontends.mlir.front import effects_of
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._interpreter.events import LoopRun
from inference._interpreter.solution import Solution
from inference._ir.effects import CALLS
from inference._ir.operations import Block, Op, Value
from inference._queries.loops.function import LoopFinder
from inference._rewriting.assumptions import Given
from inference._rewriting.editing.available import Available
from inference._rewriting.editing.editor import Editor, spells_its_regions, within
from inference._rewriting.editing.places import written_in
from inference._rewriting.editing.signatures import FUNCTIONS, run_by
from inference._rewriting.editing.syntax import UneditableError
from inference._rewriting.unit import Unit
from inference._values.known import Known

# A region of any other operation may be isolated from the values around it.
_TRANSPARENT = ("scf.", "affine.", "linalg.", "tensor.", "memref.")


class Body:
    def __init__(self, unit: Unit, function: MlirOp) -> None:
        self.unit, self.function = unit, function
        self.key = unit.functions[function][0] if function in unit.functions else (-1, "")
        self.given = unit.given.get(self.key, Given())
        self.editor = Editor(function, unit.places, unit.aliases, self.known)
        self.available = Available(self.editor, None)
        self.refused: Mapping[int, str] = {}  # lines on which a change was tried, and went wrong
        self.lowered: set[MlirOp] = set()  # no longer `affine`, whatever their names say
        self.notes: list[tuple[MlirOp, str]] = []

    @property
    def may_change(self) -> bool:
        return bool(self.function.regions[0]) and self.function.line not in self.refused

    @functools.cached_property
    def solution(self) -> Solution:
        return self.unit.solution(self.key)

    @functools.cached_property
    def shared_arguments(self) -> set[int]:
        """The arguments for which a call in the program passes memory that overlaps."""
        if not self.unit.callers(self.function):
            return set()
        table, name = self.key
        return self.unit.shared_arguments(table)[name]

    @property
    def needs_word_on_aliases(self) -> bool:
        """Whether it is private, and yet is used in a way that hides what it is given."""
        table, name = self.key
        users = self.unit.fronts[table].users_of(name)
        is_hidden = any(
            effects_of(user) is not CALLS and user.name != "gpu.launch_func" for user in users
        )
        return self.given.may_alias and self.solution.function.is_private and is_hidden

    def refusal(self, op: MlirOp) -> str:
        """Why the operation must stay as it is in this round, if it must."""
        return self.refused.get(op.line) or self.refused.get(self.function.line, "")

    def known(self, value: Value) -> Known:
        return self.solution.known(value)

    def is_reached(self, op: MlirOp) -> bool:
        """Whether the analysis followed the program to here, and some run may get here."""
        point = self.solution.point_before(op)
        return point is not None and not point.is_dead

    def facts(self, op: MlirOp, *about: Expr | Condition) -> Facts:
        return self.solution.facts_before(op, *about)

    def holds(self, op: MlirOp, condition: Condition) -> bool:
        return self.facts(op, condition).implies(condition)

    def simplified(self, op: MlirOp, e: Expr) -> Expr:
        return e if e.constant is not None else self.facts(op, e).simplify(e)

    @functools.cached_property
    def loop_finder(self) -> LoopFinder:
        return LoopFinder(
            self.solution, lambda _: None, self.shared_arguments, self.given.may_alias
        )

    @functools.cached_property
    def _runs(self) -> dict[Op, LoopRun]:
        return {run.op: run for run in self.solution.events(LoopRun)}

    def run_of(self, op: MlirOp) -> LoopRun | None:
        return self._runs.get(op)

    def loop_of(self, op: MlirOp) -> Loop | None:
        """The range of a `for` loop that some run gets to, as formulas of the arguments."""
        run = self.run_of(op)
        is_known = run is not None and not (run.obstacle or run.point.is_dead)
        return run.body.loops[0] if run and run.body and is_known else None

    def stopping(self, op: MlirOp) -> MlirOp | None:
        """An operation within this one, or in a function that it calls, that may end the run."""
        return next((each for each in run_by(op) if effects_of(each).may_stop), None)

    def has_changes(self, op: MlirOp) -> bool:
        """Whether this round has changed the operation, or one within it."""
        editor = self.editor
        return any(
            each in editor.drafts or editor.is_gone(each) or editor.before.get(each)
            for each in (op, *within(op))
        )

    def lies_in_changed(self, op: MlirOp) -> bool:
        """Whether this round has changed an operation around it, which may have copied it."""
        around = op.parent
        while around is not None and around is not self.function:
            if around in self.editor.drafts or self.editor.is_gone(around):
                return True
            around = around.parent
        return False

    def is_transparent_up_from(self, op: MlirOp) -> bool:
        """Whether it may use the values of the function's own level."""
        parent = op.parent
        if parent is None or parent is self.function:
            return True
        return parent.name.startswith(_TRANSPARENT) and self.is_transparent_up_from(parent)

    def note(self, op: MlirOp, why: str) -> None:
        self.notes.append((op, why))

    def visit(
        self, wants: Callable[[MlirOp], bool], change: Callable[[Body, MlirOp], None]
    ) -> None:
        """Offers each wanted operation for a change, in the order of the text."""
        if not any(map(wants, self.editor.ops)):
            return
        for op in filter(wants, self._walk()):
            if op.line not in self.refused and op not in self.lowered:
                try:
                    change(self, op)
                except AffineError as error:
                    if op in self.editor.drafts:  # it may be half changed
                        raise UneditableError(op, str(error)) from None
                    self.note(op, str(error))

    def change_all(self, change: Callable[[Body, MlirOp], None]) -> None:
        """Makes changes that depend on one another, so none can be left out in mid-round."""
        for op in self._walk():
            try:
                change(self, op)
            except AffineError as error:
                raise UneditableError(op, str(error)) from None

    def _walk(self) -> Iterator[MlirOp]:
        """Each operation that is left. Meanwhile `available` has the values that it may use."""
        yield from self._region(self.function, self.function.regions[0], is_isolated=True)

    def _region(self, owner: MlirOp, region: list[Block], is_isolated: bool) -> Iterator[MlirOp]:
        outer = entry = self.available
        for at, block in enumerate(region):
            ops = written_in(block)
            if not ops:
                continue
            # Only the first block is sure to have run before the others.
            is_root = is_isolated and not at
            self.available = Available(self.editor, ops[0]) if is_root else entry.nested()
            entry = entry if at else self.available
            for value in block.arguments:
                self.available.add(value, owner)
            for op in ops:
                yield from self._op(op)
        self.available = outer

    def _op(self, op: MlirOp) -> Iterator[MlirOp]:
        editor = self.editor
        if not editor.is_gone(op):
            yield op
        if op not in editor.erased and spells_its_regions(op):
            for region in op.regions:
                yield from self._region(op, region, not op.name.startswith(_TRANSPARENT))
        for value in op.results:
            self.available.add(value, op)


def bodies_of(unit: Unit) -> list[Body]:
    """A new one for each function, declarations included."""
    ops = [op for module in unit.part.modules for op in module.symbols.values()]
    return [Body(unit, op) for op in ops if op in unit.functions or op.name in FUNCTIONS]
