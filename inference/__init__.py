"""Shape inference with a formula for every size and the exact conditions under which it holds.

>>> pack("tensor<{m}x64xf32>", [0], [8], padding=True).type
tensor<{m ceildiv 8}x64x8xf32>
"""

import importlib as _importlib
import typing as _typing

from affine import stored as _stored
from inference._errors import ProgramSyntaxError, UserRuleError
from inference._rules.needs import Requirement
from inference._types.errors import ShapeError
from inference._types.parser import parse_type
from inference._types.text import with_attributes_quoted as _with_attributes_quoted
from inference._types.types import MemRefType, TensorType
from inference._types.types import constructor_fields as _constructor_fields
from inference._types.unknowns import UNKNOWNS as _UNKNOWNS

if _typing.TYPE_CHECKING:
    from inference._chains.exported import *
    from inference._on_demand import *
else:
    # Most uses need either the shape calls or whole programs, so each loads on first use.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'inference' has no attribute {name!r}")
        home = _importlib.import_module("inference._chains.exported")
        if name not in home.__all__:
            home = _importlib.import_module("inference._on_demand")
        return globals().setdefault(name, getattr(home, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Acceptance",
    "Access",
    "Carried",
    "Conflict",
    "ContractionDims",
    "ConvolutionDims",
    "Cost",
    "Difference",
    "Domain",
    "EqualityReport",
    "Forced",
    "FunctionEquality",
    "FunctionLoops",
    "FunctionReport",
    "Gap",
    "Inferred",
    "LoopAccess",
    "LoopReport",
    "MemRefType",
    "Misstatement",
    "Note",
    "Opaque",
    "Operation",
    "Picture",
    "ProgramLoop",
    "ProgramSyntaxError",
    "ProgramValue",
    "Refusal",
    "Report",
    "Requirement",
    "Rewritten",
    "ShapeError",
    "Slice",
    "TensorType",
    "Tiling",
    "Unfollowed",
    "UserRuleError",
    "broadcast",
    "can_reuse_padding",
    "check",
    "check_declared",
    "collapse",
    "collapse_is_view",
    "concat",
    "contraction_dims",
    "convolution_dims",
    "draw",
    "expand",
    "extract_slice",
    "find_loops",
    "groups_between",
    "infer",
    "is_like_pad",
    "is_tiled",
    "iteration_domain",
    "needs_padding",
    "normalize_access",
    "normalize_memref",
    "outer_dims",
    "pack",
    "pack_padding",
    "pad",
    "parse_type",
    "producer_tile",
    "prove_equal",
    "reshape",
    "rewrite",
    "subscript",
    "tile",
    "tiled_outer_dims",
    "transpose",
    "transpose_packing",
    "transpose_permutation",
    "unit_dim_groups",
    "unpack",
]

_stored.register_records(__name__, {name: globals().get(name) for name in __all__})
_stored.register("inference.MemRefType", MemRefType, _constructor_fields)
_stored.register_migration("inference.TensorType", _with_attributes_quoted)
_stored.register_migration("inference.MemRefType", _with_attributes_quoted)
_stored.register_local_names(_UNKNOWNS.marked, _UNKNOWNS.unmarked)
