"""What TOSA's tables share: tensors are never empty, and lists come as attributes or operands."""

from __future__ import annotations

from collections.abc import Sequence

from inference._frontends.mlir.decoding import Entry, native, unverified
from inference._frontends.mlir.shape_tensors import listed, sizes_in
from inference._interpreter.site import Rule, Site
from inference._ir.effects import PURE, Effects
from inference._ir.operations import Value
from inference._rules.axes import require_filled
from inference._rules.contractions import same_size
from inference._types.formulas import ONE
from inference._types.types import Shape
from inference._values.known import Known, Shaped

# Before version 1.0, these stood where there are now zero points among the operands.
_EARLY_ATTRIBUTES = "quantization_info input_zp output_zp weight_zp input1_zp a_zp b_zp"


def is_early(site: Site) -> bool:
    """Whether the program is from before TOSA 1.0, whose spelling the bindings do not verify."""
    return native(site).is_legacy


def given(site: Site, attribute: str, at: int, count: int | None = None) -> Shape:
    """A list that was an attribute in one version of TOSA, and is an operand in another."""
    if attribute in site.operation.attribute_names():
        return listed(site, attribute)
    return sizes_in(site, site.operands[at], count)


def lists(site: Site, attributes: str, first: int) -> list[Shape]:
    """Several such lists, whose operands start at `first`."""
    return [given(site, name, at) for at, name in enumerate(attributes.split(), first)]


def access_by_indices(site: Site) -> None:
    site.access_somewhere(site.operands[0])
    site.not_followed("its indices, which are data, must lie within their dim")


def gathered_rows(site: Site, values: Shape, indices: Value, count: Value | None = None) -> Shape:
    """One row for each index, or as many as `count` holds."""
    (batch, picks), rows = site.type(indices).shape, sizes_in(site, count, 1)[0] if count else ONE
    why = "the {} rows must be from 1 to {}"
    site.require((rows >= 1) & (rows <= values[1]), why, rows, values[1])
    access_by_indices(site)
    return same_size(values[0], batch, "batch sizes", site), picks * rows, values[2]


def _require_filled(site: Site, values: Sequence[Value], found: Sequence[Known]) -> None:
    for value, known in zip(values, found, strict=False):
        if value.type.text.startswith("tensor<") and isinstance(known, Shaped):
            require_filled(known.type.shape, range(len(known.type.shape)), site)


def _on_filled(rule: Rule) -> Rule:
    def run(site: Site) -> list[Known] | Known:
        _require_filled(site, site.operands, site.known(site.operands))
        found = (unverified(rule) if is_early(site) else rule)(site)
        _require_filled(site, site.results, found if isinstance(found, list) else [found])
        return found

    return run


def tosa(rule: Rule, attributes: str = "", effects: Effects = PURE) -> Entry:
    return Entry(_on_filled(rule), f"{attributes} {_EARLY_ATTRIBUTES}", effects)
