"""The indexing maps of a structured operation, given as maps or as einsum text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TypeAlias

from affine import AffineMap, Expr, ParseError
from affine._values.maps import MapLike, as_map, avoiding
from affine._values.parser import Reader
from inference._rules.errors import ShapeError

Maps: TypeAlias = Iterable[MapLike] | str

_EINSUM_TOKEN = re.compile(r"\([^()]*\)|->|\S")


def _einsum(text: str) -> list[AffineMap]:
    """`"mk,kn->mn"`. A subscript in parentheses is an expression: `"(h * 2 + p)c,pcf->hf"`."""
    operands: list[list[Expr]] = [[]]
    arrows = 0
    for token in _EINSUM_TOKEN.finditer(text):
        if token[0] in (",", "->") and not arrows:
            arrows += token[0] == "->"
            operands.append([])
        elif token[0].isalpha() or len(token[0]) > 2:
            reader = Reader(text, token.start(), token.end())
            operands[-1].append(reader.expression())
        else:
            raise ParseError("expected a letter or a subscript in parentheses", text, token.start())
    if not arrows:
        raise ParseError(
            "expected `->` and the output's subscripts, as in `mk,kn->mn`", text, len(text)
        )
    # As in linalg, the output's loops come first.
    subscripts = [e for operand in (operands[-1], *operands[:-1]) for e in operand]
    loops = list(dict.fromkeys(name for e in subscripts for name in sorted(e.variables)))
    return [AffineMap(loops, operand) for operand in operands]


def maps_of(op: str, maps: Maps, avoid: frozenset[str] = frozenset()) -> list[AffineMap]:
    """The maps, over one tuple of dims whose names are clear of `avoid` and of every symbol."""
    given = _einsum(maps) if isinstance(maps, str) else [as_map(each) for each in maps]
    if not given:
        raise ShapeError(op, "there are no indexing maps")
    dims = avoiding(given[0], avoid | {str(s) for each in given for s in each.symbols}).dims
    for at, each in enumerate(given):
        if len(each.dims) != len(dims):
            raise ShapeError(op, f"map {at} has {len(each.dims)} loops, but map 0 has {len(dims)}")
    return [
        each if each.dims == dims else AffineMap(dims, each(*dims), each.symbols) for each in given
    ]
