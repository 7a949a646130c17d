"""The exported names that only loop nests and generated code need. They load on first use."""

from affine import stored
from affine._export.code import Code, Instruction, to_code
from affine._export.source import to_c, to_python
from affine._export.statements import Statements, to_statements
from affine._export.widths import fits_in
from affine._layouts.strides import Strided, find_strides
from affine._loops.counting.count import count_iterations
from affine._loops.ordering.dependences import (
    Dependence,
    find_dependences,
    keeps_dependences,
)
from affine._loops.ordering.reorder import ReorderedNest, reorder_nest
from affine._loops.ordering.scheduling import Order, find_order
from affine._loops.splitting import split_loop
from affine._loops.statements import Footprint, LoopStatement

__all__ = [
    "Code",
    "Dependence",
    "Footprint",
    "Instruction",
    "LoopStatement",
    "Order",
    "ReorderedNest",
    "Statements",
    "Strided",
    "count_iterations",
    "find_dependences",
    "find_order",
    "find_strides",
    "fits_in",
    "keeps_dependences",
    "reorder_nest",
    "split_loop",
    "to_c",
    "to_code",
    "to_python",
    "to_statements",
]

stored.register_records("affine", {name: globals()[name] for name in __all__})
