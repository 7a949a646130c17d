"""`simplify`, `prove` and `draw`: the commands that need no program."""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Callable
from typing import Any

import affine
from affine import AffineError, AffineMap, Expr, Facts, Loop
from inference._chains.pack import pack
from inference._chains.tiling import tile
from inference._cli import options
from inference._cli.options import OK, REFUTED, Command, Output
from inference._types.parser import parse_type

_LOOP = re.compile(r"\s*(\w+)\s*=(.+?)\bto\b(.+?)(?:\bstep\b(.+))?", re.S)


def _query(args: argparse.Namespace, text: str) -> str:
    return str(args.input, "utf-8-sig", errors="replace") if text == "-" else text


def _simplify(args: argparse.Namespace, _: Callable[[str], None]) -> Output:
    result = str(Facts(*args.assume).simplify(_query(args, args.expression)))
    return Output(f"{json.dumps({'result': result}) if args.json else result}\n")


def _prove(args: argparse.Namespace, _: Callable[[str], None]) -> Output:
    verdict = Facts(*args.assume).prove(_query(args, args.claim))
    fields = {name: getattr(verdict, name) for name in ("holds", "counterexample", "reason")}
    return Output(f"{json.dumps(fields) if args.json else verdict}\n", OK if verdict else REFUTED)


def _nest(text: str) -> list[Loop]:
    """Loops as they print: `for i = 0 to n, for j = 0 to i step 2`."""
    loops = []
    for part in re.split(r"(?:^|[\s,;]+)for\s", text.strip())[1:]:
        if (found := _LOOP.fullmatch(part)) is None:
            raise AffineError(
                f"expected `for VAR = LOWER to UPPER [step STEP]`, found `for {part}`"
            )
        loops.append(Loop(*found.groups("1")))
    return loops


def _subscripts(text: str) -> list[Expr]:
    """With or without their brackets. A comma within parentheses separates none."""
    parts: list[str] = []
    for piece in text.strip().removeprefix("[").removesuffix("]").split(","):
        is_open = bool(parts) and parts[-1].count("(") > parts[-1].count(")")
        parts.append(f"{parts.pop()},{piece}" if is_open else piece)
    return [] if parts == [""] else [affine.parse(part) for part in parts]


def _subject(args: argparse.Namespace) -> Any:
    text = _query(args, args.type)
    if text.split()[:1] == ["for"]:
        if args.pack or args.tile:
            raise AffineError("--pack and --tile take a type; tile a nest with --order")
        return _nest(text)
    subject: Any = parse_type(text, name="dim")
    rank = len(subject.shape)
    tiles = [affine.parse(text) for text in (args.pack or args.tile or "").split(",") if text]
    if (args.pack or args.tile) and len(tiles) != rank:
        raise AffineError(f"give {rank} tile sizes, one per dim; 0 leaves a dim whole")
    if args.pack:
        dims = [dim for dim in range(rank) if tiles[dim] != 0]
        subject = pack(subject, dims, [tiles[dim] for dim in dims], padding=True)
    elif args.tile:
        subject = tile([AffineMap.identity(rank)], subject.shape, tiles)
    return subject


def _draw(args: argparse.Namespace, _: Callable[[str], None]) -> Output:
    # It loads on demand, with the calls on loop nests, as no other command has a use for it.
    from inference._reports.pictures.layouts import draw

    writes, reads = (list(map(_subscripts, texts)) for texts in (args.write, args.read))
    at = options.sizes(args.at)
    picture = draw(_subject(args), at, order=args.order, writes=writes, reads=reads)
    if args.output is None:
        return Output(picture.svg)
    try:
        picture.save(args.output)
    except OSError as error:
        raise AffineError(f"cannot write {args.output}: {error.strerror}") from None
    return Output()


def _query_options(parser: argparse.ArgumentParser) -> None:
    options.add_assume(parser)
    options.add_json(parser)


def _draw_options(parser: argparse.ArgumentParser) -> None:
    options.add_at(parser)
    cut = parser.add_mutually_exclusive_group()
    cut.add_argument(
        "--pack", metavar="TILES", help="pack with padding by these tile sizes, one per dim"
    )
    cut.add_argument("--tile", metavar="TILES", help="tile the loops over the type by these sizes")
    parser.add_argument("--order", metavar="MAP", help="run a nest's iterations in this order")
    for verb in ("write", "read"):
        summary = f"each iteration of a nest {verb}s this element (repeatable)"
        parser.add_argument(
            f"--{verb}", action="append", default=[], metavar="SUBSCRIPTS", help=summary
        )
    parser.add_argument("-o", "--output", metavar="FILE", help="write here, not to standard output")


COMMANDS = [
    Command(
        "simplify",
        "simplify an expression, a condition or a map",
        "simplifying",
        {"expression": "the text"},
        ['"(i * n + j) floordiv n" --assume "0 <= j < n"'],
        _query_options,
        _simplify,
    ),
    Command(
        "prove",
        "prove a claim, or give a counterexample",
        "proving",
        {"claim": "the condition"},
        ['"i * t < n" --assume "t >= 1" --assume "0 <= i < n ceildiv t"'],
        _query_options,
        _prove,
    ),
    Command(
        "draw",
        "draw a layout, a pack, a tiling or a loop nest as SVG",
        "drawing",
        {"type": "a tensor or memref type, or one or two loops"},
        [
            '"tensor<6x{n}xf32>" --at n=10 --pack 4,4 -o pack.svg',
            '"for i = 1 to 6, for j = 0 to 6" --write "i, j" --read "i - 1, j + 1" -o nest.svg',
        ],
        _draw_options,
        _draw,
    ),
]
