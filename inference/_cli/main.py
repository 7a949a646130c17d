"""Parses the arguments, runs a command, and turns each failure into a line and a status."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import os
import re
import sys
from collections.abc import Sequence
from typing import Any

import affine
from affine import AffineError
from inference._cli.options import BAD_INPUT, REFUTED, Command, Output
from inference._cli.terminal import painter, progress, standard_input, write_message, write_output
from inference._errors import WrongRewriteError

_INTERRUPTED, _PIPE_CLOSED = 130, 141
_MODULES = {
    "reports": ("infer", "check"),
    "loops": ("loops",),
    "equal": ("equal",),
    "opt": ("opt",),
    "queries": ("simplify", "prove", "draw"),
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        metadata = importlib.import_module("importlib.metadata")
        core = "compiled core" if affine.COMPILED else "pure Python, without the compiled core"
        try:
            print(f"affine-shapes {metadata.version('affine-shapes')} ({core})")
        except metadata.PackageNotFoundError:
            print(f"affine-shapes, not installed ({core})")
        parser.exit()


def _examples(*commands: Command) -> str:
    return "examples:\n" + "\n".join(
        f"  affine-shapes {each.name} {line}" for each in commands for line in each.examples
    )


def _commands(argv: Sequence[str]) -> list[Command]:
    """Only the module of the command that is named is loaded, or else all, for the help."""
    named = [module for module, names in _MODULES.items() if argv and argv[0] in names]
    modules = [importlib.import_module(f"inference._cli.{each}") for each in named or _MODULES]
    return [each for module in modules for each in module.COMMANDS]


def _parser(offered: Sequence[Command]) -> argparse.ArgumentParser:
    raw = argparse.RawDescriptionHelpFormatter
    status = (
        "exit status: 0 all is well; 1 a conflict, or a claim refuted or undecided; 2 bad input"
    )
    parser = argparse.ArgumentParser(
        prog="affine-shapes",
        formatter_class=raw,
        epilog=f"{_examples(*offered)}\n\n{status}",
        description="Formulas, proofs and pictures for the sizes and indices of tensor programs.",
    )
    parser.add_argument(
        "--version", action=_Version, nargs=0, help="show the version and the kind of build"
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for each in offered:
        sub = commands.add_parser(
            each.name,
            help=each.summary,
            description=each.summary,
            epilog=_examples(each),
            formatter_class=raw,
        )
        sub.set_defaults(chosen=each)
        for name, what in each.operands.items():
            sub.add_argument(name, metavar=name.upper(), help=f"{what}, or - for standard input")
        each.add_options(sub)
    return parser


def _protect_leading_minus(argv: Sequence[str]) -> list[str]:
    """`-x floordiv 2` is an expression, but argparse would take `-x` for an option."""
    return [
        f" {arg}" if re.match(r"-(?![oh]$|-|$)", arg) and argv[0] in ("simplify", "prove") else arg
        for arg in argv
    ]


def _run(command: Command, args: argparse.Namespace) -> Output:
    if any(getattr(args, name) == "-" for name in command.operands):
        args.input = standard_input()  # first, as no status line may get in the way of typing
    with progress(command.activity) as show:
        return command.run(args, show)


def _print(output: Output) -> int:
    write_output(output.content)
    for note in output.notes:
        write_message(note)
    return output.status


def main(argv: Sequence[str] | None = None) -> int:
    try:
        given = sys.argv[1:] if argv is None else argv
        args = _parser(_commands(given)).parse_args(_protect_leading_minus(given))
        if sys.stdout is None:
            raise AffineError("cannot write to standard output: it is closed")
        return _print(_run(args.chosen, args))
    except AffineError as error:
        return _fail(str(error), REFUTED if isinstance(error, WrongRewriteError) else BAD_INPUT)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except UnicodeEncodeError as error:
        return _fail(f"the output cannot be written as {error.encoding}; set PYTHONUTF8=1")
    except OSError as error:
        # Python flushes once more at exit, and must find somewhere to write.
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        return _fail(f"input or output failed: {error.strerror}")


def _fail(message: str, status: int = BAD_INPUT) -> int:
    write_message(f"affine-shapes: {painter(sys.stderr)('error', 'error:')} {message}")
    return status
