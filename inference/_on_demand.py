"""The exported names that only whole programs and pictures need. They load on first use."""

from affine import stored
from inference._mlir.dialects.custom import Operation
from inference._mlir.program import Report, check, infer
from inference._mlir.results import Access, Conflict, Forced, FunctionReport, Opaque, ProgramValue
from inference._pictures import Picture, draw

__all__ = [
    "Access",
    "Conflict",
    "Forced",
    "FunctionReport",
    "Opaque",
    "Operation",
    "Picture",
    "ProgramValue",
    "Report",
    "check",
    "draw",
    "infer",
]

stored.register_records("inference", {name: globals()[name] for name in __all__})
