"""The exported names of the shape calls. They load on first use."""

from affine import stored
from inference._chains.chain import Inferred
from inference._chains.classify import (
    ContractionDims,
    ConvolutionDims,
    contraction_dims,
    convolution_dims,
    transpose_permutation,
)
from inference._chains.declared import check_declared
from inference._chains.domain import Domain, iteration_domain
from inference._chains.growing import broadcast, concat, pad
from inference._chains.layout import normalize_access, normalize_memref
from inference._chains.pack import (
    is_like_pad,
    needs_padding,
    outer_dims,
    pack,
    pack_padding,
    tiled_outer_dims,
    transpose_packing,
    unpack,
)
from inference._chains.reshape import (
    collapse,
    collapse_is_view,
    expand,
    groups_between,
    reshape,
    unit_dim_groups,
)
from inference._chains.tiling import Slice, Tiling, can_reuse_padding, is_tiled, producer_tile, tile
from inference._chains.views import extract_slice, subscript, transpose

__all__ = [
    "ContractionDims",
    "ConvolutionDims",
    "Domain",
    "Inferred",
    "Slice",
    "Tiling",
    "broadcast",
    "can_reuse_padding",
    "check_declared",
    "collapse",
    "collapse_is_view",
    "concat",
    "contraction_dims",
    "convolution_dims",
    "expand",
    "extract_slice",
    "groups_between",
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
    "producer_tile",
    "reshape",
    "subscript",
    "tile",
    "tiled_outer_dims",
    "transpose",
    "transpose_packing",
    "transpose_permutation",
    "unit_dim_groups",
    "unpack",
]

stored.register_records("inference", {name: globals()[name] for name in __all__})
