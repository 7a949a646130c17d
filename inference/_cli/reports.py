"""`infer` and `check`."""

from __future__ import annotations

import argparse
from collections.abc import Callable

from inference._api import ask, check_kernels, question_for, read_program
from inference._cli import options, python
from inference._cli.options import OK, REFUTED, Command, Output
from inference._interpreter.policy import BOUNDS, SHAPES
from inference._reports.report import report_parts


def _run(args: argparse.Namespace, show: Callable[[str], None]) -> Output:
    given, rules = options.premises(args), options.user_rules(args.rules)
    if python.is_function(args):
        with python.loaded(args) as (run, arguments):
            report = check_kernels(run, arguments, show, args.all_sizes, given, rules=rules)
    else:
        program = read_program(options.program_source(args), rules, "<stdin>")
        policy = BOUNDS if args.command == "check" else SHAPES
        question = question_for(program, policy, given)
        wanted = {"cost": args.cost, "all_sizes": args.all_sizes}
        report = ask(program, question, show, **wanted, values=args.json or args.annotate)
    if args.annotate:
        return Output(report.annotated(), OK if report.ok else REFUTED)
    return options.report_output(args, report, report_parts)


def _infer_options(parser: argparse.ArgumentParser) -> None:
    options.add_program_options(parser)
    parser.add_argument("--cost", action="store_true", help="give multiply-adds and peak bytes too")
    parser.set_defaults(all_sizes=False, argument=[])
    options.add_format(parser).add_argument(
        "--annotate", action="store_true", help="print the source with formulas as comments"
    )


def _check_options(parser: argparse.ArgumentParser) -> None:
    options.add_program_options(parser)
    parser.add_argument(
        "--all-sizes",
        action="store_true",
        help="also prove that it accepts all the assumed sizes (always so for ONNX and .pt2)",
    )
    parser.add_argument(
        "--argument",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a type, a formula or a Python literal for the function (repeatable)",
    )
    parser.set_defaults(cost=False, annotate=False)
    options.add_format(parser)


COMMANDS = [
    Command(
        "infer",
        "give each dynamic size of a program as a formula",
        "following the program",
        {"file": "an MLIR, ONNX or .pt2 file"},
        ["model.mlir --name arg0_0=batch", "model.mlir --at arg0_0=8 --json", "model.onnx --cost"],
        _infer_options,
        _run,
    ),
    Command(
        "check",
        "prove a program's accesses in bounds and a model's sizes valid, or refute them",
        "following the program",
        {"file": "an MLIR, ONNX or .pt2 file; FILE.py:FUNCTION for Triton, which runs that file"},
        [
            'kernel.mlir --assume "arg0_0 >= 1"',
            'model.onnx --assume "1 <= seq <= 2048"',
            "kernels.py:run --argument 'x=tensor<{m}x{n}xf32>' --assume 'm * n <= 1000000'",
        ],
        _check_options,
        _run,
    ),
]
