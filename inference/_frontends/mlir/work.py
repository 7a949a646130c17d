"""The multiply-adds of MLIR's operations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from affine import AffineMap, as_expr
from inference._frontends.mlir.lanes import lanes_of
from inference._frontends.mlir.reading.bindings import MlirOp, MlirValue
from inference._interpreter.site import Rule, Site
from inference._ir.operations import Op, Value
from inference._types.types import Shape
from inference._values.known import Known, Shaped

_SUMS = ("arith.addf", "arith.subf", "arith.addi", "arith.subi", "complex.add")
_PRODUCTS = ("arith.mulf", "arith.muli", "complex.mul", "stablehlo.multiply", "tosa.mul")
_KEEP_A_PRODUCT = (
    "arith.extf",
    "arith.truncf",
    "arith.negf",
    "vector.shape_cast",
    "vector.transpose",
)
_FUSED = ("math.fma", "vector.fma")
_REDUCTIONS = (
    "vector.multi_reduction",
    "vector.reduction",
    "vector.scan",
    "tosa.reduce_sum",
    "stablehlo.reduce",
)
# Sums of integers outside linalg are mostly addresses.
COUNTED = frozenset(
    ["arith.addf", "arith.subf", *_FUSED, *_REDUCTIONS, "vector.contract", "vector.outerproduct"]
)


def _is_product(value: Value) -> bool:
    while (definition := cast(MlirValue, value).definition) is not None:
        op = definition[0]
        if op.name.startswith("linalg.") and op.regions and op.regions[0]:
            value = op.regions[0][0].passes[definition[1]]
        elif op.name in _KEEP_A_PRODUCT:
            value = op.operands[0]
        else:
            return op.name in _PRODUCTS or op.name == "linalg.mul"
    return False


def _is_multiply_add(op: Op) -> bool:
    return op.name in _FUSED or (op.name in _SUMS and any(map(_is_product, op.operands)))


def state_structured(site: Site, maps: Sequence[AffineMap], sizes: Shape) -> None:
    """States the multiply-adds of a structured operation that sums over some loop."""
    if len(set(maps[-1].dim_positions) - {None}) == len(sizes):
        return
    regions = site.operation.regions
    if not (regions and regions[0]):  # MLIR has removed it, and it was a product if it has three
        count = int(len(maps) == 3)
    else:
        pairs = zip(regions[0][0].arguments, site.operands, strict=False)
        products = {argument for argument, operand in pairs if _is_product(operand)}
        count = sum(
            _is_multiply_add(op) or (op.name in _SUMS and not products.isdisjoint(op.operands))
            for op in regions[0][0].ops
        )
    if count:
        site.multiply_adds(as_expr(count), *sizes)


def _sums_products(op: MlirOp) -> bool:
    is_sum = "add" in (op.attribute("kind") or "add")
    is_sum &= all(name.endswith((".add", ".return")) for name in op.inner_names())
    return is_sum and _is_product(op.operands[0])


def _factors(site: Site) -> Shape | None:
    op = cast(MlirOp, site.operation)
    if op.name == "vector.contract":
        maps = zip(site.attribute("indexing_maps"), op.operands, strict=True)
        loops = {
            loop: size
            for indexing, vector in maps
            for loop, size in zip(indexing.dim_positions, lanes_of(site, vector), strict=False)
        }
        return tuple(loops.values())
    is_outer = op.name == "vector.outerproduct" and len(op.operands) == 3
    if not (is_outer or (_sums_products(op) if op.name in _REDUCTIONS else _is_multiply_add(op))):
        return None
    (first,) = site.known(site.operands[:1])
    if isinstance(first, Shaped):
        return first.type.shape
    return lanes_of(site, op.results[0] if is_outer else op.operands[0])


def counting(op: Op, rule: Rule) -> Rule:
    """The rule of one of the `COUNTED`, made to state its work unless linalg's rule has."""
    parent = cast(MlirOp, op).parent
    if parent is not None and parent.name.startswith("linalg."):
        return rule

    def count(site: Site) -> None:
        if (factors := _factors(site)) is not None:
            site.multiply_adds(*factors)

    def run(site: Site) -> list[Known] | Known:
        site.for_cost(lambda: count(site))
        return rule(site)

    return run
