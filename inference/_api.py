"""What can be asked of whole programs: `infer`, `check`, `rewrite`, `find_loops`, `prove_equal`."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex

from affine import AffineError, Condition, ConditionLike, LimitError, as_condition, eq, symbol
from inference._frontends.mlir.front import MlirFrontEnd, read_mlir
from inference._frontends.mlir.reading.parsing import parsed_beside
from inference._frontends.mlir.reading.source import ProgramSource, read_source
from inference._frontends.onnx.reading.source import is_onnx, load_model
from inference._frontends.program import Program
from inference._frontends.sources import is_export
from inference._interpreter.policy import BOUNDS, FLOW, REWRITE, SHAPES, Policy
from inference._interpreter.signature import Signature
from inference._interpreter.solution import Question, solve
from inference._queries.callers import reports_of
from inference._queries.function import Extras, check_names
from inference._reports.report import Report
from inference._types.formulas import conjuncts

# What only one call needs is imported by that call, since loading it all would slow each command.
if TYPE_CHECKING:
    from inference._frontends.custom import UserRule
    from inference._reports.equality import EqualityReport
    from inference._reports.loop_report import LoopReport
    from inference._rewriting.pipeline import PassCall
    from inference._rewriting.result import Rewritten


def _quiet(_: str) -> None:
    """Only the command line shows how far it is."""


def is_graph(source: ProgramSource) -> bool:
    return is_onnx(source) or is_export(source)


def read_program(
    source: ProgramSource, rules: Mapping[str, UserRule] | None = None, name: str = "<input>"
) -> Program:
    if is_export(source):
        from inference._frontends.pt2.front import read_export

        return read_export(source, name, rules or {})
    if is_onnx(source):
        from inference._frontends.onnx.front import read_onnx

        return read_onnx(source, name, rules or {})
    return read_mlir(source, name, rules or {})


class Premises(NamedTuple):
    """What the user says of a program's arguments, as every call takes it."""

    assume: ConditionLike | Iterable[ConditionLike] = ()
    names: Mapping[str, str] | None = None
    at: Mapping[str, SupportsIndex] | None = None

    def conditions(self, names: Mapping[str, str]) -> list[Condition]:
        """Each part of what is assumed, once the variables have these names."""
        assume, _, at = self
        if isinstance(at, str):
            raise TypeError('`at` takes a dict, as in at={"n": 8}, and not text')
        given = [
            as_condition(c) for c in ([assume] if isinstance(assume, str | Condition) else assume)
        ]
        given += [eq(symbol(name), operator.index(value)) for name, value in (at or {}).items()]
        renames = {old: new for old, new in names.items() if old not in names.values()}
        return [part for condition in given for part in conjuncts(condition.substitute(renames))]


def question_for(program: Program, policy: Policy, premises: Premises) -> Question:
    """Each part of what is assumed must be about some function's arguments."""
    names = {old: str(symbol(str(new))) for old, new in (premises.names or {}).items()}
    signatures = [
        Signature(function, names).names
        for module in program.modules
        for function in module.functions().values()
    ]
    if not signatures:
        raise AffineError(f"{program.path}: there is no function with a body")
    if program.is_graph:  # the sizes that data decides are known only once it has been followed
        return Question(policy, premises.conditions(names), names)
    standard = {name for signature in signatures for name in signature}
    in_use = dict.fromkeys(name for signature in signatures for name in signature.values())
    known = f"the variables are {', '.join(in_use) or 'none'}"
    if strangers := [old for old in names if old not in standard]:
        raise AffineError(f"cannot rename `{strangers[0]}`: {known}")
    parts = premises.conditions(names)
    for part in parts:
        if strangers := sorted(part.variables - in_use.keys()):
            what = f"`{part}` is not about the arguments of one function"
            raise AffineError(f"{what}: there is no `{strangers[0]}`, and {known}")
        if not any(part.variables <= set(signature.values()) for signature in signatures):
            raise AffineError(f"`{part}` is not about the arguments of one function: {known}")
    return Question(policy, parts, names)


@contextlib.contextmanager
def _limited_depth(program: Program) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise LimitError(f"{program.path}: its regions and calls are nested too deeply") from None


def ask(
    program: Program,
    question: Question,
    show: Callable[[str], None] = _quiet,
    *,
    cost: bool = False,
    all_sizes: bool = False,
    values: bool = True,
) -> Report:
    is_check = question.policy is BOUNDS
    extras = Extras(
        acceptance=is_check and (all_sizes or program.is_graph), cost=cost, values=values
    )
    policy = SHAPES if program.is_graph and is_check else question.policy
    question = question._replace(policy=policy, counts_work=cost)
    with _limited_depth(program):
        solutions = [each for module in program.modules for each in solve(module, question)]
        for each in solutions if program.is_graph else ():
            check_names(each, question)
        functions = reports_of(solutions, show, extras)
    return Report(program.path, functions, is_check, program.text, program.unused_rules)


def infer(
    program: ProgramSource,
    *,
    assume: ConditionLike | Iterable[ConditionLike] = (),
    names: Mapping[str, str] | None = None,
    at: Mapping[str, SupportsIndex] | None = None,
    rules: Mapping[str, UserRule] | None = None,
    cost: bool = False,
) -> Report:
    """A formula for each size in a program, and what it requires of its arguments.

    `program` is a path, MLIR text, a parsed module, the bytes of a model, a `ModelProto` or an
    `ExportedProgram`.

    `names` renames the arguments' variables (`{"arg0_0": "batch"}`), and two with one name are one.
    `at` gives them values, and `rules` adds rules by operation name. With `cost`, each function's
    report has its multiply-adds and its peak bytes too.

    >>> report = infer('''func.func @flat(%x: tensor<?x4xf32>) -> tensor<?xf32> {
    ...   %0 = tensor.collapse_shape %x [[0, 1]] : tensor<?x4xf32> into tensor<?xf32>
    ...   return %0 : tensor<?xf32>
    ... }''', names={"arg0_0": "n"})
    >>> report["flat"].results[0].shape
    (n * 4,)
    """
    read = read_program(program, rules)
    return ask(read, question_for(read, SHAPES, Premises(assume, names, at)), cost=cost)


def check_kernels(
    run: Callable[..., object],
    arguments: Mapping[str, Any],
    show: Callable[[str], None],
    all_sizes: bool,
    premises: Premises,
    rules: Mapping[str, UserRule] | None = None,
) -> Report:
    """`show` is told what is being done."""
    from inference._kernels.function import check_function

    if premises.names or rules:
        raise AffineError("a Python function takes no names or rules; its arguments name its sizes")
    return check_function(run, arguments, premises.conditions({}), all_sizes, show)


def check(
    program: ProgramSource | Callable[..., object],
    *,
    assume: ConditionLike | Iterable[ConditionLike] = (),
    names: Mapping[str, str] | None = None,
    at: Mapping[str, SupportsIndex] | None = None,
    rules: Mapping[str, UserRule] | None = None,
    all_sizes: bool = False,
    arguments: Mapping[str, Any] | None = None,
) -> Report:
    """For each access of a program: in bounds at all sizes, a counterexample, or unknown.

    With `all_sizes`, and always for ONNX and PyTorch, it also proves that the program accepts all
    the sizes that `assume` allows, or gives some that it refuses. The rest is as for `infer`.

    `program` may also be a Python function that launches Triton kernels. It is then run on
    `arguments`, such as `{"x": "tensor<{m}x{n}xf32>"}`. Each load and store is also proved not to
    overflow, and each store not to race.
    """
    if callable(program) and not is_export(program):
        premises = Premises(assume, names, at)
        return check_kernels(program, arguments or {}, _quiet, all_sizes, premises, rules)
    if arguments is not None:
        raise AffineError("only a Python function takes `arguments`")
    read = read_program(program, rules)
    return ask(read, question_for(read, BOUNDS, Premises(assume, names, at)), all_sizes=all_sizes)


def rewrite_source(
    source: ProgramSource,
    steps: Sequence[PassCall],
    name: str,
    show: Callable[[str], None],
    premises: Premises,
    function: str | None = None,
    may_alias: bool = True,
    verify: bool = False,
) -> Rewritten:
    """Chooses the format. `show` is told what is being done."""
    from inference._frontends.onnx.front import program_of
    from inference._rewriting.assumptions import Request, without_static
    from inference._rewriting.driver import rewrite_mlir
    from inference._rewriting.onnx.driver import check_steps, rewrite_onnx
    from inference._rewriting.result import with_module

    if is_export(source):
        raise AffineError("a PyTorch export cannot be rewritten; `infer` and `check` take one")
    if is_onnx(source):
        if verify:
            raise AffineError("only a rewrite of MLIR can be verified")
        check_steps(steps)
        model = load_model(source, name, keeps_weights=True)
        question = question_for(program_of(model, {}), SHAPES, premises)
        return rewrite_onnx(model, steps, question, ask)
    read = read_source(source, name, is_whole=True)
    program = Program(read.path, read.text, [MlirFrontEnd(each, {}) for each in read.modules])
    question = Question(REWRITE)
    names = premises.names or {}
    if (given := premises.conditions(names)) or names:
        question = question_for(program, REWRITE, Premises(*without_static(program, given, names)))
    result = rewrite_mlir(read, steps, Request(question, function, may_alias, verify), show)
    if hasattr(source, "operation"):
        return with_module(result, functools.partial(parsed_beside, source, result.text))
    return result


def rewrite(
    program: ProgramSource,
    passes: str | Iterable[str],
    *,
    assume: ConditionLike | Iterable[ConditionLike] = (),
    names: Mapping[str, str] | None = None,
    at: Mapping[str, SupportsIndex] | None = None,
    pad: bool = False,
    function: str | None = None,
    may_alias: bool = True,
    verify: bool = False,
) -> Rewritten:
    """The program after some passes. It does the same as before, for all that `assume` allows.

    `passes` run in order. They are `normalize-loops`, `normalize-memrefs`, `simplify`,
    `resolve-sizes`, `expand-affine`, `peel`, `fuse`, `parallelize`, `simplify-packs`, and `tile`
    with a size for each loop, as in `tile=4,0,8`.

    `pad` has `tile` pad partial tiles to a static size. `function` names the one function that
    `assume` and `at` are about, and `may_alias` is as for `find_loops`. The others are those of
    `infer`. The program that is given is not changed. ONNX takes `simplify` and `resolve-sizes`.

    With `verify`, the result's `equality` says which functions are proved to do what they did. If
    one is found to differ, that is an `AffineError`.

    >>> print(rewrite('''func.func @f(%i: index) -> index {
    ...   %0 = affine.apply affine_map<(i) -> (i mod 8)>(%i)
    ...   return %0 : index
    ... }''', ["simplify"], assume="0 <= arg0 < 8").text)
    func.func @f(%i: index {affine_shapes.assumes = "0 <= arg0 < 8"}) -> index {
      return %i : index
    }
    """
    from inference._rewriting.pipeline import steps_of

    steps = steps_of(passes, pad)
    premises = Premises(assume, names, at)
    return rewrite_source(program, steps, "<input>", _quiet, premises, function, may_alias, verify)


def compare_sources(
    before: tuple[ProgramSource, str],
    after: tuple[ProgramSource, str],
    show: Callable[[str], None],
    may_alias: bool,
    reorder_sums: bool,
    premises: Premises,
) -> EqualityReport:
    """Each program comes with the name that it has if it is no file."""
    from inference._frontends.mlir.meanings.table import definition_of, meaning_of, promises_of
    from inference._queries.equal.function import Rules
    from inference._queries.equal.pairing import compare_programs
    from inference._reports.equality import EqualityReport

    if is_graph(before[0]) or is_graph(after[0]):
        raise AffineError("only MLIR programs can be compared")
    first, second = (read_mlir(*each, {}, is_whole=True) for each in (before, after))
    question = question_for(first, FLOW, premises)
    rules = Rules(meaning_of, definition_of, promises_of, may_alias, reorder_sums)
    with _limited_depth(first):
        found = compare_programs(first.modules, second.modules, question, rules, show)
    return EqualityReport(first.path, second.path, found)


def prove_equal(
    before: ProgramSource,
    after: ProgramSource,
    *,
    assume: ConditionLike | Iterable[ConditionLike] = (),
    names: Mapping[str, str] | None = None,
    at: Mapping[str, SupportsIndex] | None = None,
    may_alias: bool = True,
    reorder_sums: bool = False,
) -> EqualityReport:
    """For each function of two MLIR programs: equal at all sizes, a counterexample, or unknown.

    Equal means that wherever `before` has a valid run, `after` has one too, with the same results
    and the same final contents of its buffers, bit for bit. With `reorder_sums`, sums of floats may
    be added in another order, as sums of integers always may. `may_alias` is as for `find_loops`,
    and the other arguments are those of `infer`.

    >>> clear = '''func.func @clear(%m: memref<?xi32>, %n: index) {
    ...   %zero = arith.constant 0 : i32
    ...   affine.for %i = 0 to %n {
    ...     affine.store %zero, %m[%i] : memref<?xi32>
    ...   }
    ...   return
    ... }'''
    >>> prove_equal(clear, clear.replace("[%i]", "[symbol(%n) - 1 - %i]")).ok
    True
    >>> prove_equal(clear, clear.replace("= 0 to", "= 1 to"))["clear"].counterexample
    {'arg0_0': 1, 'arg1': 1}
    """
    sources = (before, "<before>"), (after, "<after>")
    return compare_sources(*sources, _quiet, may_alias, reorder_sums, Premises(assume, names, at))


def loops_in(
    source: ProgramSource,
    name: str,
    show: Callable[[str], None],
    rules: Mapping[str, UserRule] | None,
    may_alias: bool,
    premises: Premises,
) -> LoopReport:
    """`show` is told what is being done."""
    from inference._frontends.mlir.meanings.table import meaning_of
    from inference._queries.loops.function import loops_of
    from inference._reports.loop_report import LoopReport

    if is_graph(source):
        raise AffineError("only the loops of MLIR can be reported")
    program = read_mlir(source, name, rules or {})
    question = question_for(program, BOUNDS, premises)
    with _limited_depth(program):
        found = [
            f for m in program.modules for f in loops_of(m, question, meaning_of, may_alias, show)
        ]
    return LoopReport(program.path, tuple(found), program.unused_rules)


def find_loops(
    program: ProgramSource,
    *,
    assume: ConditionLike | Iterable[ConditionLike] = (),
    names: Mapping[str, str] | None = None,
    at: Mapping[str, SupportsIndex] | None = None,
    rules: Mapping[str, UserRule] | None = None,
    may_alias: bool = True,
) -> LoopReport:
    """For each `affine` and `scf` loop: how often it runs, and whether it is parallel.

    A loop that is parallel only if some buffers do not overlap is not called parallel, and names
    them. `may_alias=False` is your word that memref arguments overlap neither one another nor a
    global. The other arguments are those of `infer`.

    >>> (loop,) = find_loops('''func.func @shift(%m: memref<?xf32>, %n: index) {
    ...   affine.for %i = 1 to %n {
    ...     %0 = affine.load %m[%i - 1] : memref<?xf32>
    ...     affine.store %0, %m[%i] : memref<?xf32>
    ...   }
    ...   return
    ... }''', names={"arg1": "n"})["shift"].loops
    >>> loop.runs, loop.parallel, [access.iteration for access in loop.accesses]
    (max(0, n - 1), False, [(('i', 1),), (('i', 2),)])
    """
    return loops_in(program, "<input>", _quiet, rules, may_alias, Premises(assume, names, at))
