"""What an operator needs of a tensor of indices: that each lies within the dim that it indexes."""

from __future__ import annotations

from affine import Condition, Expr
from inference._interpreter.site import Site
from inference._rules.needs import any_empty
from inference._types.formulas import ZERO, at_most
from inference._types.types import Shape
from inference._values.contents import Extremes, Formula, Provenance, is_far
from inference._values.evaluator import Element, Evaluator
from inference._values.extremes import extremes_of
from inference._values.known import Shaped
from inference._values.tensors import element_at, mapped

_INDICES_ARE_DATA = "that indices which come from the inputs' contents lie within their dims"


def _fit(ends: Extremes, low: Expr, size: Expr) -> Condition:
    return (ends.least >= low) & at_most(ends.greatest + 1, size)


def _require_each(site: Site, indices: Shaped, low: Expr, size: Expr) -> bool:
    """Requires it of the formula at each index, if the contents have one. Gives whether they do."""

    def require(there: Site, index: Shape) -> bool:
        e = element_at(there, indices, index)
        if not isinstance(e, Expr) or there.is_opaque(e):
            return isinstance(e, Expr) and there.holds((e >= low) & (e < size))
        there.require((e >= low) & (e < size), "the index {} must lie within the size {}", e, size)
        return True

    return isinstance(indices.contents, Formula) and site.each_index(indices.type.shape, require)


def without_ignored(site: Site, labels: Shaped, ignored: int) -> Shaped:
    """The labels of a loss, with the first class in place of each that is ignored."""

    def kept(there: Evaluator, label: Element) -> Element:
        return (
            there.choose_number(label.eq(ignored), ZERO, label) if isinstance(label, Expr) else None
        )

    return Shaped(labels.type, mapped(site, kept, [labels], labels.type.shape))


def require_within(site: Site, indices: Shaped, low: Expr, size: Expr) -> None:
    """The indices must lie from `low` to below `size`. Only those that are data are trusted to."""
    ends, is_unused = extremes_of(site, indices), any_empty(indices.type.shape)
    if ends is not None and is_far(ends.greatest) and not ends.is_reached:
        ends = None
    if indices.is_data and ends is not None and site.is_opaque(ends.least + ends.greatest):
        ends = None if ends.is_reached else ends  # they only name the caller's own numbers
    if ends is not None and ends.is_reached:
        shown = "index {0}" if ends.least == ends.greatest else "indices {0} to {1}"
        why = f"the {shown} must lie within the size {{2}}"
        site.require(is_unused | _fit(ends, low, size), why, ends.least, ends.greatest, size)
        return
    if ends is not None and site.holds(is_unused | _fit(ends, low, size)):
        return
    if not indices.is_data and _require_each(site, indices, low, size):
        return
    if ends is None or site.is_opaque(ends.least + ends.greatest):
        site.require(is_unused | (size >= 1), "the size {} must not be 0, as it is indexed", size)
    else:
        some_fits = (size >= 1) & (ends.least < size) & (ends.greatest >= low)
        why = "its indices are from {} to {}, and must lie within the size {}"
        site.require(is_unused | some_fits, why, ends.least, ends.greatest, size)
    if indices.is_data:
        site.trust(_INDICES_ARE_DATA)
    elif ends and Provenance.INPUTS in indices.source and not site.holds(~_fit(ends, low, size)):
        why = "the inputs' contents may take an index to {}, and it must be below {}"
        site.require(is_unused | _fit(ends, low, size), why, ends.greatest, size, exact=False)
    else:
        site.not_followed("the range of its indices is not known")
