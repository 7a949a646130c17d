"""`loops`."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable

from inference._api import loops_in
from inference._cli import options
from inference._cli.options import Command, Output
from inference._cli.terminal import painter
from inference._reports.loop_report import loops_text


def _run(args: argparse.Namespace, show: Callable[[str], None]) -> Output:
    given, rules = options.premises(args), options.user_rules(args.rules)
    source = options.program_source(args)
    report = loops_in(source, "<stdin>", show, rules, args.may_alias, given)
    text = json.dumps(report.to_json()) if args.json else loops_text(report, painter(sys.stdout))
    return Output(f"{text}\n")


def _options(parser: argparse.ArgumentParser) -> None:
    options.add_program_options(parser)
    options.add_alias(parser)
    options.add_json(parser)


COMMANDS = [
    Command(
        "loops",
        "count each loop of a program, and say whether it is parallel",
        "following the program",
        {"file": "an MLIR file"},
        ["kernel.mlir --name arg0=n"],
        _options,
        _run,
    )
]
