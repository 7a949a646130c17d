"""`equal`."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path

from affine import AffineError
from inference._api import compare_sources
from inference._cli import options
from inference._cli.options import Command, Output
from inference._frontends.mlir.reading.parsing import load_lean
from inference._reports.equality import equality_parts


def _run(args: argparse.Namespace, show: Callable[[str], None]) -> Output:
    if args.before == args.after == "-":
        raise AffineError("only one of the two programs can come from standard input")
    load_lean()
    before, after = (
        (args.input if name == "-" else Path(name), "<stdin>") for name in (args.before, args.after)
    )
    given = options.premises(args)
    report = compare_sources(before, after, show, args.may_alias, args.reorder_sums, given)
    return options.report_output(args, report, equality_parts)


def _options(parser: argparse.ArgumentParser) -> None:
    options.add_program_options(parser, takes_rules=False)
    options.add_alias(parser)
    parser.add_argument(
        "--reorder-sums", action="store_true", help="sums of floats may be added in any order"
    )
    options.add_format(parser)


COMMANDS = [
    Command(
        "equal",
        "prove that two programs compute the same at all sizes, or refute it",
        "following the programs",
        {"before": "an MLIR file", "after": "the same after a transformation"},
        ["matmul.mlir tiled.mlir --no-alias"],
        _options,
        _run,
    )
]
