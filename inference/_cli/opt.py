"""`opt`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from affine import AffineError
from inference._api import rewrite_source
from inference._cli import options
from inference._cli.destination import check_destination
from inference._cli.options import OK, REFUTED, Command, Output
from inference._cli.terminal import painter
from inference._files import write_whole
from inference._frontends.onnx.reading.external import external_locations
from inference._rewriting.pipeline import SUMMARIES, steps_of
from inference._rewriting.result import Note, Rewritten


def _write(name: str, result: Rewritten, source: bytes | Path) -> None:
    try:
        if result.data:
            path = source if isinstance(source, Path) else None
            check_destination(path, Path(name), external_locations(result.module))
        write_whole(Path(name), result.data or result.text.encode())
    except OSError as error:
        raise AffineError(f"cannot write {name}: {error.strerror}") from None


def _note_text(note: Note, path: str) -> str:
    place, op = (f":{note.line}" if note.line else ""), (f"{note.op}: " if note.op else "")
    place = f": node {ascii(note.node)[1:-1]}" if note.node else place
    return f"{path}{place}: {painter(sys.stderr)('note', 'note:')} {note.pass_name}: {op}{note.why}"


def _run(args: argparse.Namespace, show: Callable[[str], None]) -> Output:
    steps, given = steps_of(args.passes, args.pad), options.premises(args)
    source, name = options.program_source(args), "<stdin>" if args.file == "-" else args.file
    result = rewrite_source(
        source, steps, name, show, given, args.function, args.may_alias, args.verify
    )
    status = OK if result.equality is None or result.equality.ok else REFUTED
    notes = [_note_text(note, name) for note in result.notes]
    if not steps:
        notes.append(_note_text(Note("opt", "", "no pass is given; try --resolve-sizes"), name))
    if args.output != "-":
        _write(args.output, result, source)
        return Output("", status, notes)
    if result.data and sys.stdout.isatty():
        raise AffineError("an ONNX model is not text; name a file for it with -o")
    if result.data and external_locations(result.module):
        raise AffineError("the model must lie beside its external data; name a file with -o")
    return Output(result.data or result.text.encode(), status, notes)


def _add_options(parser: argparse.ArgumentParser) -> None:
    passes = parser.add_argument_group("passes, which run in the order given")
    for name, summary in SUMMARIES.items():
        common: dict[str, Any] = {"dest": "passes", "default": [], "help": summary}
        if name == "tile":
            passes.add_argument(
                "--tile", action="append", type="tile={}".format, metavar="SIZES", **common
            )
        else:
            passes.add_argument(f"--{name}", action="append_const", const=name, **common)
    parser.add_argument("--pad", action="store_true", help="pad partial tiles to a static size")
    options.add_program_options(parser, takes_rules=False)
    parser.add_argument(
        "--function", metavar="NAME", help="the one function that --assume and --at are about"
    )
    options.add_alias(parser)
    parser.add_argument(
        "--verify",
        action="store_true",
        help="prove the result equal to the input; name the functions for which that fails",
    )
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="write to this file")


COMMANDS = [
    Command(
        "opt",
        "rewrite a program, and print the result",
        "reading the program",
        {"file": "an MLIR or ONNX file"},
        [
            "model.mlir --simplify --resolve-sizes --at arg0_0=8 -o static.mlir",
            "kernel.mlir --tile 4,0,8 --expand-affine",
            "model.onnx --resolve-sizes -o sized.onnx",
        ],
        _add_options,
        _run,
    )
]
