"""Runs passes over the text of an MLIR program.

A round analyses the text, gathers the edits of a pass, and has MLIR verify the result. Rounds are
repeated until one changes nothing, so a second run of the pass changes nothing either. If MLIR
refuses a result, the round is done again without the operation at fault, or without its function.
"""

from __future__ import annotations

import gc
import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from affine import AffineError, LimitError
from inference._errors import WrongRewriteError
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._frontends.mlir.reading.parsing import MlirSyntaxError
from inference._frontends.mlir.reading.source import MlirSource, Part, read_part
from inference._reports.equality import EqualityReport, verdict_text
from inference._rewriting.assumptions import FunctionKey, Given, Request, assign
from inference._rewriting.body import Body, bodies_of
from inference._rewriting.editing.rendering import edits_of
from inference._rewriting.editing.splice import spliced
from inference._rewriting.editing.syntax import UneditableError
from inference._rewriting.passes.expand_affine import expand_affine
from inference._rewriting.passes.fuse import fuse
from inference._rewriting.passes.normalize_loops import normalize_loops
from inference._rewriting.passes.normalize_memrefs import normalize_memrefs
from inference._rewriting.passes.parallelize import parallelize
from inference._rewriting.passes.peel import peel
from inference._rewriting.passes.record_assumptions import record_assumptions
from inference._rewriting.passes.resolve_sizes import resolve_sizes
from inference._rewriting.passes.simplify import simplify
from inference._rewriting.passes.simplify_packs import simplify_packs
from inference._rewriting.passes.tile import tile
from inference._rewriting.pipeline import PassCall
from inference._rewriting.result import Note, Rewritten
from inference._rewriting.unit import Unit
from inference._rewriting.verifying import verdicts

_MAX_ROUNDS = 32
_ROUNDS = {"tile": 1, "fuse": 256}  # a chain of producers takes two for each
_HEAVY_CHARACTERS = 10**7
_MAX_REFUSALS = 12  # in one function, before all of it is left alone
_RECORD = PassCall("record-assumptions")
_ACROSS_FUNCTIONS = {"normalize-memrefs": normalize_memrefs, "resolve-sizes": resolve_sizes}
_BY_FUNCTION = {
    "normalize-loops": normalize_loops,
    "simplify": simplify,
    "expand-affine": expand_affine,
    "peel": peel,
    "fuse": fuse,
    "parallelize": parallelize,
    "simplify-packs": simplify_packs,
    _RECORD.name: record_assumptions,
}
# These keep the meaning of every value, so that side by side they can share one analysis.
_SHARING = ("simplify", "resolve-sizes")


def _apply(step: PassCall, bodies: Sequence[Body]) -> None:
    if step.name in _ACROSS_FUNCTIONS:
        _ACROSS_FUNCTIONS[step.name](bodies)
        return
    for body in bodies:
        if body.may_change and step.name == "tile":
            tile(body, step.tile_sizes, step.pads)
        elif body.may_change:
            _BY_FUNCTION[step.name](body)


def _stages(steps: Sequence[PassCall]) -> Iterator[list[PassCall]]:
    for is_sharing, group in itertools.groupby(steps, lambda step: step.name in _SHARING):
        alike = list(group)
        yield from [list(dict.fromkeys(alike))] if is_sharing else ([step] for step in alike)


class _Progress:
    """One part of a file, on its way through the passes."""

    def __init__(self, unit: Unit, path: str) -> None:
        self.unit, self._path, self._first = unit, path, unit.part.first_line
        self.origins = list(range(unit.part.text.count("\n") + 1))  # per line, that of the input
        self.notes: list[Note] = []
        self._refused: dict[int, Note] = {}  # by line of the input
        self._name = ""  # of the pass that is running

    def _input_line(self, op: MlirOp) -> int:
        return self.origins[op.line - self._first] + self._first

    def run(self, stage: list[PassCall]) -> None:
        self._refused, self._name = {}, stage[-1].name
        for _ in range(_ROUNDS.get(self._name, _MAX_ROUNDS)):
            before = self.unit
            while (notes := self._round(stage)) is None:
                pass
            if self.unit is before:
                break
        self.notes += [*(notes or ()), *self._refused.values()]
        for op in self.unit.strays():
            why = "it lies outside any function"
            self.notes.append(Note(self._name, op.name, why, self._input_line(op)))

    def record_assumptions(self) -> None:
        """A program that is right only under assumptions must say so, or not be written at all."""
        self._refused, self._name = {}, _RECORD.name
        if any(given.conditions or given.names for given in self.unit.given.values()):
            if self._round([_RECORD]) is None:
                note = next(iter(self._refused.values()))
                raise AffineError(
                    f"{self._path}:{note.line}: what was assumed cannot be recorded: {note.why}"
                )

    def _round(self, stage: list[PassCall]) -> list[Note] | None:
        """None if it must be tried again, with more left alone."""
        bodies, notes, text = bodies_of(self.unit), [], self.unit.part.text
        lines = enumerate(self.origins, self._first) if self._refused else ()
        refused = {at: n.why for at, old in lines if (n := self._refused.get(old + self._first))}
        for body in bodies:
            body.refused = refused
        try:
            for step in stage:
                _apply(step, bodies)
                notes += self._taken(step, bodies)
            edits = {body: found for body in bodies if (found := edits_of(body.editor))}
        except UneditableError as error:
            self._refuse(error.op.line, error.why, bodies)
            return None
        new, origins = spliced(text, itertools.chain(*edits.values())) if edits else (text, [])
        if new == text:
            return notes
        try:
            part = read_part(new, self._first, self._path)
        except MlirSyntaxError as error:
            line = origins[min(error.line, len(origins)) - 1] + self._first
            why = f"MLIR would refuse the result: {error.message.splitlines()[0][:200]}"
            self._refuse(line, why, list(edits))
            return None
        if len(new) > _HEAVY_CHARACTERS:
            gc.collect()  # earlier rounds hold their weights in cycles
        self.unit, self.origins = Unit(part, self.unit.given), [self.origins[at] for at in origins]
        return notes

    def _taken(self, step: PassCall, bodies: Sequence[Body]) -> list[Note]:
        found = [pair for body in bodies for pair in body.notes]
        for body in bodies:
            body.notes = []
        return [Note(step.name, op.name, why, self._input_line(op)) for op, why in found]

    def _refuse(self, line: int, why: str, changed: Sequence[Body]) -> None:
        """Leaves alone the line, or if that has not helped its function, or else all functions."""
        functions = sorted(changed, key=lambda body: body.function.line)
        own = next((b for b in reversed(functions) if b.function.line <= line), functions[0])
        ops = own.editor.ops
        tried = {self._input_line(op) for op in ops} & self._refused.keys() if self._refused else ()
        culprit = [op for op in ops if op.line <= line][-1:] if len(tried) < _MAX_REFUSALS else []
        for suspects in (culprit, [own.function], [body.function for body in functions]):
            found = {self._input_line(op): op.name for op in suspects}
            if fresh := {at: name for at, name in found.items() if at not in self._refused}:
                self._refused |= {at: Note(self._name, op, why, at) for at, op in fresh.items()}
                return
        raise LimitError(f"{self._path}:{self._input_line(own.function)}: {why}")


def _units(parts: Sequence[Part], request: Request) -> list[Unit]:
    """Each with what is assumed of its functions."""
    tables: list[dict[FunctionKey, Given]] = [{} for _ in parts]
    units = [Unit(part, table) for part, table in zip(parts, tables, strict=True)]
    homes = {op: at for at, unit in enumerate(units) for op in unit.functions}
    found = [units[at].functions[op] for op, at in homes.items()]
    functions = [function for _, function in found]
    assigned = assign(request, functions, lambda each: units[homes[each.op]].callers(each.op))
    for (key, function), given in zip(found, assigned, strict=True):
        tables[homes[function.op]][key] = given
    return units


def _as_saved(source: MlirSource, runs: Sequence[_Progress]) -> str:
    """Each line gets the end that the line it comes from had."""
    text = "".join(run.unit.part.text for run in runs)
    if "\r" in source.saved:
        ends = re.findall(r"\r\n|\r|\n", source.saved)
        old = [at + run.unit.part.first_line - 1 for run in runs for at in run.origins[:-1]]
        *lines, last = text.split("\n")
        pairs = zip(lines, old, strict=True)
        text = "".join([*(line + ends[min(at, len(ends) - 1)] for line, at in pairs), last])
    return f"\ufeff{text}" if source.saved.startswith("\ufeff") else text


def _verified(
    path: str, first: Sequence[Unit], runs: Sequence[_Progress], show: Callable[[str], None]
) -> EqualityReport:
    pairs = zip(first, runs, strict=True)
    found = tuple(each for unit, run in pairs for each in verdicts(unit, run.unit, show))
    for each in (each for each in found if each.holds is False):
        problem = f"the rewrite of @{each.name} is wrong, so there is no result"
        raise WrongRewriteError(f"{path}:{each.line}: {problem}: {verdict_text(each)}")
    return EqualityReport(path, "<result>", found)


def rewrite_mlir(
    source: MlirSource, steps: Sequence[PassCall], request: Request, show: Callable[[str], None]
) -> Rewritten:
    """`show` is told what is being done."""
    runs = [_Progress(unit, source.path) for unit in _units(source.parts, request)]
    notes = []
    try:
        first = [run.unit for run in runs]
        for stage in _stages(steps):
            show(f"running {' and '.join(step.name for step in stage)}")
            before = [(run.unit, len(run.notes)) for run in runs]
            for run in runs:
                run.run(stage)
            if stage[0].name == "tile" and before == [(run.unit, len(run.notes)) for run in runs]:
                why = f"no linalg operation has as many loops as sizes ({len(stage[0].tile_sizes)})"
                notes.append(Note("tile", "", why))
        for run, unit in zip(runs, first, strict=True):
            if run.unit is not unit:
                run.record_assumptions()
        equality = _verified(source.path, first, runs, show) if request.verify else None
    except RecursionError:
        raise LimitError(f"{source.path}: its regions and calls are nested too deeply") from None
    notes += sorted((note for run in runs for note in run.notes), key=lambda note: note.line)
    for each in equality.functions if equality is not None else ():
        if not each:
            notes.append(Note("verify", "", f"@{each.name} is not proved: {each.why}", each.line))
    text = _as_saved(source, runs)
    return Rewritten(text, text != source.saved, tuple(dict.fromkeys(notes)), equality=equality)
