"""`stablehlo.custom_call`: the targets by which JAX asserts and states sizes."""

from __future__ import annotations

import re
from collections.abc import Callable

from affine import Condition, Expr
from inference._frontends.mlir.decoding import Entry, unverified
from inference._frontends.mlir.shape_tensors import (
    common_shape,
    each_result,
    known_sizes,
    shapes_of,
    sizes_in,
    tensor,
)
from inference._interpreter.site import Site
from inference._ir.effects import OUTSIDE
from inference._rules.shapes import picked_shape, require_sizes
from inference._rules.windows import Window, spread_window_counts
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped

_BOILERPLATE = re.compile(
    r"^Input shapes do not match[^.]*\. |\s*(?:Using the following|Please see).*", re.S
)
_ALIAS = re.compile(r"= \[(\d*)\], operand_index = (\d+), operand_tuple_indices = \[\]")


def _assertion(site: Site) -> None:
    """The message refers to the operands after the flag, as `{0}`."""
    (flag,) = site.shaped(site.operands[0]).elements or [None]
    if not isinstance(flag, Condition):
        site.may_stop()
        raise NoFormulaError("what it asserts has no formula")
    values = {str(at): known_sizes(site, value)[0] for at, value in enumerate(site.operands[1:])}

    def shown(place: re.Match[str]) -> str:
        value: Expr | None = values.get(place[1])
        return "?" if value is None else str(value)

    message = _BOILERPLATE.sub("", site.attribute("error_message") or "it asserts so")
    site.enforce(flag, re.sub(r"\{(\d+)\}", shown, message).rstrip(". "))


def _same(site: Site) -> Known:
    return Shaped(site.type(site.operands[0]))


def _top_k(site: Site) -> list[Known]:
    shape, (k,) = site.type(site.operands[0]).shape, sizes_in(site, site.operands[1], 1)
    picked = picked_shape(shape, len(shape) - 1, k, site)
    return [tensor(site, picked, at=at) for at in range(2)]


def _reduce_window(site: Site) -> list[Known]:
    """After the inputs and the starts come the window, strides, both dilations and the padding."""
    count = len(site.results)
    shape = common_shape(site, shapes_of(site, site.operands[:count]))
    kernel, strides, spreads, dilations = (
        sizes_in(site, v, len(shape)) for v in site.operands[2 * count : -1]
    )
    padding = sizes_in(site, site.operands[-1], 2 * len(shape))
    windows = map(Window, kernel, strides, dilations, padding[::2], padding[1::2])
    return each_result(site, spread_window_counts(shape, spreads, windows, site))


def _random_bits(site: Site) -> list[Known]:
    shape = sizes_in(site, site.operands[1])
    require_sizes(shape, site)
    return [_same(site), tensor(site, shape, at=1)]


TARGETS: dict[str, Callable[[Site], list[Known] | Known]] = {
    "shape_assertion": _assertion,
    "stablehlo.dynamic_top_k": _top_k,
    "stablehlo.dynamic_reduce_window": _reduce_window,
    "stablehlo.dynamic_rng_bit_generator": _random_bits,
    **dict.fromkeys(
        ("Sharding", "annotate_device_placement", "LayoutConstraint", "mhlo.erf", "mhlo.tan"), _same
    ),
}


def _unknown_target(site: Site, target: str) -> list[Known]:
    """Its results may still be stated: by operands that hold their shapes, or that they reuse."""
    site.not_followed(f"what its target `{target}` needs is not known")
    site.call_outside(target)
    results: list[Known] = [None] * len(site.results)
    for alias in site.attribute("output_operand_aliases") or ():
        found = _ALIAS.search(alias)
        if found and site.results[at := min(int(found[1] or 0), len(results) - 1)].type.template:
            results[at] = Shaped(site.type(site.operands[int(found[2])]))
    places = site.attribute("indices_of_shape_operands") or ()
    for at, place in enumerate(places if len(places) == len(results) else ()):
        if site.results[at].type.template is not None:
            shape = sizes_in(site, site.operands[place])
            require_sizes(shape, site)
            results[at] = tensor(site, shape, at=at)
    return results


def _custom_call(site: Site) -> list[Known] | Known:
    target = site.attribute("call_target_name")
    return TARGETS[target](site) if target in TARGETS else _unknown_target(site, target)


RULES = {
    "stablehlo.custom_call": Entry(
        unverified(_custom_call),
        """call_target_name has_side_effect backend_config api_version called_computations
        operand_layouts result_layouts output_operand_aliases result_tilings""",
        OUTSIDE,
    )
}
