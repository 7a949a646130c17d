"""`infer` and `check`: the questions that can be asked of a whole program."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, SupportsIndex

from affine import AffineError, Condition, LimitError, eq
from affine._values.condition import ConditionLike, as_condition, conjuncts
from affine._values.expr import as_int, name_of
from affine._values.interning import variable
from inference._mlir import rendering
from inference._mlir.dialects.custom import UserRule
from inference._mlir.dialects.table import rules_with
from inference._mlir.function import Analysis, Question, Signature
from inference._mlir.reading.records import Module, Op, Program
from inference._mlir.reading.source import ProgramSource, read_program
from inference._mlir.results import FunctionReport


@dataclass(frozen=True)
class Report:
    """What `infer` or `check` found. `str` gives the text of the command line.

    Index it by a function's name or position.
    """

    path: str
    functions: tuple[FunctionReport, ...]
    is_check: bool
    source: str = field(repr=False)

    @property
    def ok(self) -> bool:
        """Whether there is no conflict, and every access is proved in bounds."""
        return not any(
            f.conflicts or not all(access.holds for access in f.accesses) for f in self.functions
        )

    def __getitem__(self, key: str | int) -> FunctionReport:
        if isinstance(key, int):
            return self.functions[key]
        for function in self.functions:
            if function.name == key:
                return function
        raise KeyError(key)

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints, as lists and dicts."""
        return {
            "functions": [
                rendering.function_json(function, self.is_check) for function in self.functions
            ]
        }

    def annotated(self) -> str:
        """The source with each formula as a trailing comment."""
        return rendering.annotated(self.source, self.functions)

    def __str__(self) -> str:
        return report_text(self, lambda _, text: text)


def report_text(report: Report, paint: rendering.Paint) -> str:
    page = rendering.Page(report.path, report.source, paint)
    show = page.accesses if report.is_check else page.shapes
    return "\n\n".join("\n".join(show(function)) for function in report.functions)


def _functions(module: Module) -> dict[str, Op]:
    bodies = {name: op for name, op in module.symbols.items() if op.regions and op.regions[0]}
    return {name: op for name, op in bodies.items() if not op.name.startswith("transform.")}


def _conditions(
    program: Program,
    assume: ConditionLike | Iterable[ConditionLike],
    names: Mapping[str, str],
    at: Mapping[str, SupportsIndex],
) -> list[Condition]:
    """What is assumed, in the names in use. Each part must be about some function's arguments."""
    signatures = [
        Signature(op, names).names
        for module in program.modules
        for op in _functions(module).values()
    ]
    if not signatures:
        raise AffineError(f"{program.path}: there is no function with a body")
    standard = {name for signature in signatures for name in signature}
    in_use = dict.fromkeys(name for signature in signatures for name in signature.values())
    known = f"the variables are {', '.join(in_use) or 'none'}"
    for old, new in names.items():
        if old not in standard:
            raise AffineError(f"cannot rename `{old}`: {known}")
        if any(list(signature.values()).count(name_of(new)) > 1 for signature in signatures):
            raise AffineError(
                f"two variables would be named `{new}`; to make them equal, assume so"
            )
    given = [as_condition(c) for c in ([assume] if isinstance(assume, str | Condition) else assume)]
    given += [eq(variable(name), as_int(value)) for name, value in at.items()]
    renames = {old: new for old, new in names.items() if old not in names.values()}
    parts = [part for condition in given for part in conjuncts(condition.substitute(renames))]
    for part in parts:
        if not any(part.variables <= set(signature.values()) for signature in signatures):
            raise AffineError(f"`{part}` is not about the arguments of one function: {known}")
    return parts


def _analyses(module: Module, question: Question) -> list[Analysis]:
    functions = _functions(module)
    private = [
        name
        for name, op in functions.items()
        if question.checking and op.attribute("sym_visibility") == "private"
    ]
    done = {name: Analysis(module, name, question) for name in functions if name not in private}
    # A private function is checked where it is called, with the sizes that it really gets.
    while True:
        covered = set().union(*(each.walk.followed for each in done.values()))
        covered -= set().union(*(each.walk.not_followed for each in done.values()))
        left = [name for name in private if name not in covered and name not in done]
        if not left:
            return [done[name] for name in functions if name in done]
        done[left[-1]] = Analysis(module, left[-1], question)


def ask(
    program: Program,
    checking: bool,
    assume: ConditionLike | Iterable[ConditionLike],
    names: Mapping[str, str] | None,
    at: Mapping[str, SupportsIndex] | None,
    rules: Mapping[str, UserRule] | None,
    progress: Callable[[int, int], None] = lambda *_: None,
) -> Report:
    conditions = _conditions(program, assume, names or {}, at or {})
    question = Question(checking, conditions, names or {}, rules_with(rules or {}), progress)
    try:
        functions = [
            each.report() for module in program.modules for each in _analyses(module, question)
        ]
    except RecursionError:
        raise LimitError(f"{program.path}: its regions and calls are nested too deeply") from None
    return Report(program.path, tuple(functions), checking, program.text)


def infer(
    program: ProgramSource,
    *,
    assume: ConditionLike | Iterable[ConditionLike] = (),
    names: Mapping[str, str] | None = None,
    at: Mapping[str, SupportsIndex] | None = None,
    rules: Mapping[str, UserRule] | None = None,
) -> Report:
    """A formula for each size in a program, and what it requires of its arguments.

    `program` is a path, MLIR text, or a parsed module. `names` renames the arguments' variables
    (`{"arg0_0": "batch"}`), `at` gives them values, and `rules` adds rules by operation name.

    >>> report = infer('''func.func @flat(%x: tensor<?x4xf32>) -> tensor<?xf32> {
    ...   %0 = tensor.collapse_shape %x [[0, 1]] : tensor<?x4xf32> into tensor<?xf32>
    ...   return %0 : tensor<?xf32>
    ... }''', names={"arg0_0": "n"})
    >>> report["flat"].results[0].shape
    (n * 4,)
    """
    return ask(read_program(program), False, assume, names, at, rules)


def check(
    program: ProgramSource,
    *,
    assume: ConditionLike | Iterable[ConditionLike] = (),
    names: Mapping[str, str] | None = None,
    at: Mapping[str, SupportsIndex] | None = None,
    rules: Mapping[str, UserRule] | None = None,
) -> Report:
    """For each access of a program: in bounds at all sizes, a counterexample, or unknown.

    It takes the same arguments as `infer`.
    """
    return ask(read_program(program), True, assume, names, at, rules)
