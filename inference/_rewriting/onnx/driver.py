"""Runs passes over an ONNX model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from affine import AffineError
from inference._frontends.onnx.front import program_of
from inference._frontends.onnx.reading.external import external_locations
from inference._frontends.onnx.reading.source import Model
from inference._frontends.program import Program
from inference._interpreter.events import Clash, Skipped
from inference._interpreter.policy import FOLDING
from inference._interpreter.solution import Question, Solution, solve
from inference._queries.function import check_names
from inference._reports.report import Report
from inference._rewriting.onnx.drafts import is_standard
from inference._rewriting.onnx.simplify import FIRST_OPSET, simplified
from inference._rewriting.onnx.sizes import record, resolved
from inference._rewriting.pipeline import PassCall
from inference._rewriting.result import Note, Rewritten, with_module

_PASSES = ("simplify", "resolve-sizes")


def check_steps(steps: Sequence[PassCall]) -> None:
    if others := [step.name for step in steps if step.name not in _PASSES]:
        raise AffineError(
            f"{others[0]} is a pass for MLIR; those for ONNX are {' and '.join(_PASSES)}"
        )


def _simplified(model: Model, question: Question) -> tuple[Any, list[Note]]:
    if any(is_standard(e) and e.version < FIRST_OPSET for e in model.proto.opset_import):
        return model.proto, [Note("simplify", "", f"it needs opset {FIRST_OPSET} or later")]
    solutions: list[Solution] = []

    def followed(proto: Any) -> Solution:
        (front,) = program_of(model._replace(proto=proto), {}, covers_rare_cases=True).modules
        solutions.extend(solve(front, question._replace(policy=FOLDING)))
        if len(solutions) == 1:
            check_names(solutions[0], question)
        for need in (clash.need for clash in solutions[-1].events(Clash)):
            raise AffineError(
                f"the model cannot run, so it is not simplified: node {need.op.node}: {need.why}"
            )
        return solutions[-1]

    proto = simplified(model.proto, followed)
    record(proto, question.assume)
    skipped = dict.fromkeys(
        (e.op.name, e.why, e.op.node) for e in solutions[-1].events(Skipped) if e.is_whole
    )
    return proto, [Note("simplify", op, why, node=node) for op, why, node in skipped]


def rewrite_onnx(
    model: Model,
    steps: Sequence[PassCall],
    question: Question,
    ask: Callable[[Program, Question], Report],
) -> Rewritten:
    """The model must have been read with its weights. `ask` gives the report of `infer`."""
    original, notes = model.proto, list[Note]()
    # Declaring the sizes renames them, so that pass goes last.
    for name in (name for name in _PASSES if any(step.name == name for step in steps)):
        if name == "simplify":
            proto, more = _simplified(model, question)
        else:
            report = ask(program_of(model, {}, covers_rare_cases=True), question)
            proto, more = resolved(model.proto, report, question.assume)
        model, notes = model._replace(proto=proto), notes + more
    if steps and external_locations(model.proto):
        why = "its external data is not copied, and must lie beside the result"
        notes.append(Note(steps[-1].name, "", why))
    result = Rewritten("", model.proto != original, tuple(notes), model.proto.SerializeToString())
    return with_module(result, lambda: model.proto) if steps else result
