"""The exported names that only whole programs and pictures need. They load on first use."""

from affine import stored
from inference._api import check, find_loops, infer, prove_equal, rewrite
from inference._frontends.custom import Operation
from inference._reports.equality import Difference, EqualityReport, FunctionEquality
from inference._reports.loop_records import Carried, FunctionLoops, LoopAccess, ProgramLoop
from inference._reports.loop_report import LoopReport
from inference._reports.pictures.layouts import Picture, draw
from inference._reports.records import (
    Access,
    Conflict,
    Cost,
    Forced,
    FunctionReport,
    Opaque,
    ProgramValue,
    Unfollowed,
)
from inference._reports.report import Report
from inference._reports.size_records import Acceptance, Gap, Misstatement, Refusal
from inference._rewriting.result import Note, Rewritten

__all__ = [
    "Acceptance",
    "Access",
    "Carried",
    "Conflict",
    "Cost",
    "Difference",
    "EqualityReport",
    "Forced",
    "FunctionEquality",
    "FunctionLoops",
    "FunctionReport",
    "Gap",
    "LoopAccess",
    "LoopReport",
    "Misstatement",
    "Note",
    "Opaque",
    "Operation",
    "Picture",
    "ProgramLoop",
    "ProgramValue",
    "Refusal",
    "Report",
    "Rewritten",
    "Unfollowed",
    "check",
    "draw",
    "find_loops",
    "infer",
    "prove_equal",
    "rewrite",
]

stored.register_records("inference", {name: globals()[name] for name in __all__})
