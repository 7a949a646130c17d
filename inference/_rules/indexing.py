"""The indexing maps of a structured operation, given as maps or as einsum text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TypeAlias

from affine import AffineMap, Expr, MapLike, ParseError, as_map, fresh_name, parse, symbol
from inference._rules.needs import check_count
from inference._types.errors import ShapeError
from inference._types.text import read_within
from inference._types.types import Shape, names_in

Maps: TypeAlias = Iterable[MapLike] | str

_EINSUM_TOKEN = re.compile(r"->|\S")


def _closing(text: str, start: int) -> int:
    """The end of the parenthesis that opens at `start`."""
    depth = 0
    for at in range(start, len(text)):
        depth += (text[at] == "(") - (text[at] == ")")
        if not depth:
            return at + 1
    raise ParseError("this `(` is not closed", text, start)


def _subscripts(text: str) -> list[list[Expr]]:
    """The subscripts of each input, and last those of the output."""
    operands: list[list[Expr]] = [[]]
    has_output, end = False, 0
    while token := _EINSUM_TOKEN.search(text, end):
        start, end = token.span()
        if token[0] in (",", "->") and not has_output:
            has_output = token[0] == "->"
            operands.append([])
        elif token[0].isalpha() or token[0] == "(":
            end = _closing(text, start) if token[0] == "(" else end
            operands[-1].append(read_within(parse, text, start, end))
        else:
            raise ParseError("expected a letter or a subscript in parentheses", text, start)
    if not has_output:
        raise ParseError("expected `->` and the output, as in `mk,kn->mn`", text, len(text))
    return operands


def _einsum(text: str) -> list[AffineMap]:
    """`"mk,kn->mn"`. A subscript in parentheses is an expression: `"(h * s + p)c,pcf->hf"`.

    As in linalg, the output's loops come first, and every loop is a whole subscript somewhere.
    Any other name, such as `s`, is a symbol.
    """
    operands = _subscripts(text)
    subscripts = [e for operand in (operands[-1], *operands[:-1]) for e in operand]
    names = dict.fromkeys(name for e in subscripts for name in sorted(e.variables))
    whole = set(map(str, subscripts))
    return [AffineMap([name for name in names if name in whole], operand) for operand in operands]


def _renamed(dims: Shape, avoid: frozenset[str]) -> Shape:
    """A dim that clashes gains an underscore, so that messages still show the user's names."""
    taken, result = set(avoid | names_in(dims)), []
    for dim in dims:
        name = fresh_name(str(dim), taken) if str(dim) in avoid else str(dim)
        taken.add(name)
        result.append(symbol(name))
    return tuple(result)


def maps_of(op: str, maps: Maps, avoid: frozenset[str] = frozenset()) -> list[AffineMap]:
    """The maps, over one tuple of dims whose names are clear of `avoid` and of every symbol."""
    given = _einsum(maps) if isinstance(maps, str) else [as_map(each) for each in maps]
    if not given:
        raise ShapeError(op, "there are no indexing maps")
    dims = _renamed(given[0].dims, avoid | names_in(s for each in given for s in each.symbols))
    for at, each in enumerate(given):
        check_count(op, f"loops in map {at}", len(each.dims), len(dims), "loops in map 0")
    return [
        each if each.dims == dims else AffineMap(dims, each(*dims), each.symbols) for each in given
    ]
