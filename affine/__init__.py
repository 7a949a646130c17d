"""Symbolic index arithmetic: expressions, maps, facts, proofs, loops and code.

>>> Facts("0 <= j < n").simplify("(i * n + j) mod n")
j
"""

import importlib as _importlib
import inspect as _inspect
import typing as _typing

from affine._values import operators as _operators  # isort: skip  # noqa: F401
from affine import stored as _stored
from affine import view as view
from affine._bounds.projection import for_all
from affine._bounds.spans import subst_with_max, subst_with_min
from affine._deciding.choices import select
from affine._errors import AffineError, ContradictionError, LimitError, ParseError
from affine._export.isl_bridge import from_isl, to_isl
from affine._export.sympy_bridge import to_sympy
from affine._export.sympy_reading import condition_from_sympy, from_sympy
from affine._facts import Facts, FactsLike, Verdict, as_facts
from affine._layouts.boxes import Box, Injectivity, invert, is_injective, result_ranges
from affine._layouts.tiles import Tile, find_tiles
from affine._loops.loops import (
    Loop,
    NormalizedLoop,
    normalize_for,
    normalize_nest,
    normalize_parallel,
    symbolic_bounds,
)
from affine._values import expr as _expr
from affine._values.condition import (
    FALSE,
    TRUE,
    Condition,
    ConditionLike,
    all_of,
    any_of,
    as_condition,
    eq,
    ne,
)
from affine._values.expr import Expr, ExprLike, as_expr
from affine._values.machine import truncdiv, truncmod, xor
from affine._values.maps import AffineMap, MapLike, as_map
from affine._values.operators import ceildiv, maximum, minimum, symbol, symbols, total
from affine._values.parser import parse, parse_condition
from affine._values.sets import IntegerSet
from affine._values.traverse import fresh_name

if _typing.TYPE_CHECKING:
    from affine._on_demand import (
        Code,
        Dependence,
        Footprint,
        Instruction,
        LoopStatement,
        Order,
        ReorderedNest,
        Statements,
        Strided,
        count_iterations,
        find_dependences,
        find_order,
        find_strides,
        fits_in,
        keeps_dependences,
        reorder_nest,
        split_loop,
        to_c,
        to_code,
        to_python,
        to_statements,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'affine' has no attribute {name!r}")
        return getattr(_importlib.import_module("affine._on_demand"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


COMPILED: bool = not _expr.__file__.endswith(".py")
"""Whether the core compiled by mypyc is in use, rather than the same source as plain Python."""

if not COMPILED:  # for the compiled core, compiling/docstrings.py does the same
    for _made_by_calls in Expr, Condition:
        vars(_made_by_calls.__init__)["__signature__"] = _inspect.signature(lambda self: None)

__all__ = [
    "COMPILED",
    "FALSE",
    "TRUE",
    "AffineError",
    "AffineMap",
    "Box",
    "Code",
    "Condition",
    "ConditionLike",
    "ContradictionError",
    "Dependence",
    "Expr",
    "ExprLike",
    "Facts",
    "FactsLike",
    "Footprint",
    "Injectivity",
    "Instruction",
    "IntegerSet",
    "LimitError",
    "Loop",
    "LoopStatement",
    "MapLike",
    "NormalizedLoop",
    "Order",
    "ParseError",
    "ReorderedNest",
    "Statements",
    "Strided",
    "Tile",
    "Verdict",
    "all_of",
    "any_of",
    "as_condition",
    "as_expr",
    "as_facts",
    "as_map",
    "ceildiv",
    "condition_from_sympy",
    "count_iterations",
    "eq",
    "find_dependences",
    "find_order",
    "find_strides",
    "find_tiles",
    "fits_in",
    "for_all",
    "fresh_name",
    "from_isl",
    "from_sympy",
    "invert",
    "is_injective",
    "keeps_dependences",
    "maximum",
    "minimum",
    "ne",
    "normalize_for",
    "normalize_nest",
    "normalize_parallel",
    "parse",
    "parse_condition",
    "reorder_nest",
    "result_ranges",
    "select",
    "split_loop",
    "subst_with_max",
    "subst_with_min",
    "symbol",
    "symbolic_bounds",
    "symbols",
    "to_c",
    "to_code",
    "to_isl",
    "to_python",
    "to_statements",
    "to_sympy",
    "total",
    "truncdiv",
    "truncmod",
    "xor",
]

_stored.register_records(__name__, {name: globals().get(name) for name in __all__})
