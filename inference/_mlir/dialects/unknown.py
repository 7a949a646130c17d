"""Operations without a rule, and those whose rule gives up."""

from __future__ import annotations

from inference._mlir.dialects.regions import run_blindly
from inference._mlir.values import Known
from inference._mlir.walk import Site

_TERMINATORS = ("yield", "return", "scf.condition", "scf.reduce")
_ACCESSES = frozenset(
    f"{dialect}.{name}"
    for dialect, names in {
        "affine": "load store vector_load vector_store dma_start",
        "memref": "load store subview atomic_rmw generic_atomic_rmw dma_start",
        "tensor": "extract insert extract_slice insert_slice parallel_insert_slice gather scatter",
        "vector": """load store transfer_read transfer_write maskedload maskedstore gather scatter
            expandload compressstore""",
    }.items()
    for name in names.split()
)


def visit_regions(site: Site) -> None:
    run_blindly(site, [block for region in site.operation.regions for block in region])


def _may_be_an_assert(site: Site) -> bool:
    if site.results or site.op.endswith(_TERMINATORS):
        return False
    return any(value.type.bits == 1 for value in site.operands)


def unfollowed(site: Site) -> Known:
    """The results are opaque, but no access in or under the operation goes unmentioned."""
    if site.op in _ACCESSES or site.op.startswith("linalg."):
        site.access(None)
    site.scope.is_uncertain |= _may_be_an_assert(site)
    visit_regions(site)
    return None
