"""What the commands share: how one is declared, and the options that several take."""

from __future__ import annotations

import argparse
import json
import runpy
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from affine import AffineError, parse_condition
from inference._api import Premises, is_graph
from inference._cli.terminal import painter
from inference._frontends.mlir.reading.parsing import load_lean
from inference._reports.github import github_annotations
from inference._reports.rendering import Paint, joined

OK, REFUTED, BAD_INPUT = 0, 1, 2


class Output(NamedTuple):
    """What a command has to say once its work is done. `notes` are for standard error."""

    content: str | bytes = ""
    status: int = OK
    notes: Sequence[str] = ()


class Command(NamedTuple):
    """`run` prints nothing. It may tell its callback how far it is, in place of `activity`.

    If an operand is `-`, then `args.input` has the bytes of standard input.
    """

    name: str
    summary: str
    activity: str
    operands: Mapping[str, str]  # what each is, by its name
    examples: Sequence[str]
    add_options: Callable[[argparse.ArgumentParser], None]
    run: Callable[[argparse.Namespace, Callable[[str], None]], Output]


def _repeated(parser: argparse.ArgumentParser, flag: str, metavar: str, summary: str) -> None:
    parser.add_argument(
        flag, action="append", default=[], metavar=metavar, help=f"{summary} (repeatable)"
    )


def add_assume(parser: argparse.ArgumentParser) -> None:
    _repeated(parser, "--assume", "CONDITION", "take this as given")


def add_at(parser: argparse.ArgumentParser) -> None:
    _repeated(parser, "--at", "NAME=VALUE", "give a variable a value")


def add_alias(parser: argparse.ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "--no-alias",
        dest="may_alias",
        action="store_false",
        help="your word that memref arguments overlap neither one another nor a global",
    )
    either.add_argument(
        "--may-alias",
        action="store_true",
        default=True,
        help="memref arguments may overlap (the default)",
    )


def add_json(parser: Any) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_format(parser: argparse.ArgumentParser) -> Any:
    """Gives the group of the options that choose the form of the output."""
    either = parser.add_mutually_exclusive_group()
    add_json(either)
    summary = "`github` prints each error as an annotation of a pull request"
    either.add_argument("--format", choices=["text", "github"], default="text", help=summary)
    return either


def report_output(
    args: argparse.Namespace, report: Any, parts: Callable[[Any, Paint], list[list[str]]]
) -> Output:
    """`parts` gives the lines of each paragraph of the report's text."""
    if args.json:
        lines = [json.dumps(report.to_json())]
    elif args.format == "github":
        lines = list(github_annotations(parts(report, painter(None))))
    else:
        lines = [joined(parts(report, painter(sys.stdout)))]
    return Output("".join(f"{line}\n" for line in lines), OK if report.ok else REFUTED)


def add_program_options(parser: argparse.ArgumentParser, takes_rules: bool = True) -> None:
    add_assume(parser)
    _repeated(
        parser, "--name", "OLD=NEW", "rename an argument's variable; two with one name are one"
    )
    add_at(parser)
    if takes_rules:
        summary = "run this file, and use the rules in its dict RULES"
        parser.add_argument("--rules", metavar="FILE.py", help=summary)


def premises(args: argparse.Namespace) -> Premises:
    assumed = [parse_condition(text) for text in args.assume]
    return Premises(assumed, _pairs(args.name, "--name", "arg0_0=batch"), sizes(args.at))


def program_source(args: argparse.Namespace) -> bytes | Path:
    source: bytes | Path = args.input if args.file == "-" else Path(args.file)
    if not is_graph(source):
        load_lean()
    return source


def _pairs(items: Sequence[str], option: str, example: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in (part for each in items for part in each.split(",")):
        name, equals, value = (piece.strip() for piece in item.partition("="))
        if not (name and equals and value) or pairs.setdefault(name, value) != value:
            raise AffineError(f"{option} takes one value per name, as in {example}; found `{item}`")
    return pairs


def sizes(items: Sequence[str]) -> dict[str, int]:
    try:
        return {name: int(value) for name, value in _pairs(items, "--at", "n=8").items()}
    except ValueError:
        raise AffineError(f"--at takes integers, as in n=8; found `{' '.join(items)}`") from None


def _reporting_failure(rule: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def run(operation: Any) -> Any:
        try:
            return rule(operation)
        except AffineError:
            raise
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[:2][-1]  # the rule's own
            place = f"at {frame.filename}:{frame.lineno}"
            raise AffineError(f"{described(error)}, {place}") from None

    return run


def described(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())


def user_rules(path: str | None) -> dict[str, Any]:
    if path is None:
        return {}
    wanted = "--rules takes a Python file that defines the dict RULES, of functions by name"
    try:
        rules = runpy.run_path(path).get("RULES")
    except (Exception, SystemExit) as error:
        raise AffineError(f"{wanted}, but {path} failed with {described(error)}") from None
    if not isinstance(rules, Mapping) or not all(map(callable, rules.values())):
        raise AffineError(f"{wanted}, but {path} does not")
    return {name: _reporting_failure(rule) for name, rule in rules.items()}
