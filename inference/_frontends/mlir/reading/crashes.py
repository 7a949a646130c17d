"""Invalid text on which MLIR's parser or verifier would crash, and not report an error."""

from __future__ import annotations

import graphlib
import re

from affine import LimitError
from inference._frontends.mlir.reading.parsing import MlirSyntaxError

MAX_NESTING = 120
_NO_BRACKETS = bytes(set(range(256)) - set(b"<>(){}[]"))
_NEGATIVE_DIM = re.compile(r"broadcast_dimensions\s*=\s*array<\s*i64\s*:[^>]*(?:-|\w{18})")
NO_DIM = "each of the broadcast_dimensions must be a dim of the result, counted from 0"
_NAME = r"%[\w$.-]++"
_USE = rf"{_NAME}(?:\#\d+)?(?!(?::\d+)?\s*=)"
# A brace, a block's label, a string, or an operation on indices with its result and its operands.
_STEP = re.compile(
    rf"""\{{(?:\s*\^)? | [}}^] | "(?:[^"\\\n]++|\\.)*+"
    | ({_NAME}) (?::\d+)? \s*=\s* "?(?: (?:arith|index|math)\.(?!constant)\w++ | \w++\.dim\b
        | affine\.(?:apply|min|max|\w*linearize_index)\b \s*+
          (?:\#[\w$.]++ | affine_map<[^%\n]*\)> | disjoint)? ) "?
      [\s()\[]*+ ({_USE} (?:[\s)]*+ [,\[] \s*+ {_USE})*+)""",
    re.VERBOSE,
)


def _error(message: str, text: str, offset: int) -> MlirSyntaxError:
    lines = text[:offset].split("\n")
    return MlirSyntaxError(message, len(lines), len(lines[-1].encode()) + 1)


def _check_nesting(text: str, path: str) -> None:
    """MLIR's parser recurses on the machine's stack, so it must not see very deep brackets."""
    code = re.sub(r'"(?:[^"\\\n]++|\\.)*+"', "", text).encode(errors="replace")
    code = code.replace(b"->", b"").replace(b"<=", b"").replace(b">=", b"")
    brackets = code.translate(bytes.maketrans(b"<{[>}]", b"((()))"), _NO_BRACKETS).decode()
    for depth in range(MAX_NESTING + 1):
        if "(" * (MAX_NESTING + 1 - depth) in brackets:
            raise LimitError(f"{path}: brackets are nested more than {MAX_NESTING} deep")
        if "()" not in brackets:
            return
        brackets = brackets.replace("()", "")


def _check_broadcasts(text: str) -> None:
    """The verifier of `chlo` indexes memory by these dims, and does not look at their sign."""
    if found := _NEGATIVE_DIM.search(text):
        raise _error(NO_DIM, text, found.start())


def _check_cycles(text: str) -> None:
    """To tell a dim from a symbol, the verifier of `affine` follows operands back with no end."""
    regions: list[dict[str, re.Match[str]] | None] = [{}]
    for step in _STEP.finditer(text) if "affine." in text else ():
        if step[0][0] == "{":
            regions.append({})
        elif step[0] == "^":
            regions[-1] = None  # a cycle is valid in a block that nothing reaches
        elif step[1] and regions[-1] is not None:
            regions[-1][step[1]] = step
        elif step[0] == "}" and len(regions) > 1 and (made := regions.pop()):
            operands = {name: re.findall(_NAME, each[2]) for name, each in made.items()}
            try:
                graphlib.TopologicalSorter(operands).prepare()
            except graphlib.CycleError as error:
                first = min((made[name] for name in error.args[1]), key=re.Match.start)
                raise _error(f"use of {first[1]} to compute itself", text, first.start()) from None


def refuse_what_would_crash(text: str, path: str) -> None:
    """The text has no comments."""
    _check_nesting(text, path)
    _check_broadcasts(text)
    _check_cycles(text)
