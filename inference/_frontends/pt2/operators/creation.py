"""Operators that make a tensor from sizes, or in the shape of another."""

from __future__ import annotations

import math

from affine import Expr, as_expr
from inference._frontends.pt2 import layouts
from inference._frontends.pt2.decoding import Call, Made, tabled
from inference._rules.shapes import require_sizes
from inference._rules.slices import stepped_count
from inference._types.formulas import ONE, ZERO
from inference._types.types import Shape
from inference._values import floats, scalars, tensors
from inference._values.contents import Bounded, Contents, Extremes, Provenance
from inference._values.evaluator import Element, Evaluator, NoFormulaError, Real
from inference._values.integers import Promise

_VALUES = {"zero": ZERO, "ones": ONE}


def _contents(call: Call, shape: Shape) -> Contents:
    site, name = call.site, call.node.operator
    if "randint" in name:
        low, high = call.integer("low", 0), call.integer("high")
        site.require(low < high, "the least number {} must be below {}", low, high)
        return Bounded(Provenance.OTHER, Extremes(low, high - 1))
    value: Element = next((each for word, each in _VALUES.items() if word in name), None)
    for key in filter(call.has, ("fill_value", "s")):
        value = call.scalar(key)
    value = scalars.converted(
        site, value, "f64" if isinstance(value, Real) else "i64", call.element
    )
    return tensors.filled(site, shape, value) or Bounded()


def _of_size(call: Call) -> Made:
    shape = call.integers("size", ())
    require_sizes(shape, call.site)
    layout = layouts.unknown(len(shape)) if call.has("stride") else call.formatted(shape, ())
    return Made(shape, _contents(call, shape), layout)


def _like(call: Call) -> Made:
    source = call.first
    layout = source.layout if call.node.is_in_place else call.formatted(source.shape, [source])
    return Made(source.shape, _contents(call, source.shape), layout)


def _arange(call: Call) -> Made:
    site, given = call.site, [call.scalar("start", 0), call.scalar("end"), call.scalar("step", 1)]
    values = [floats.value_of(x) if isinstance(x, Real) else None for x in given]
    whole = [
        x if v is None or v % 1 else as_expr(int(v)) for x, v in zip(given, values, strict=True)
    ]
    start, end, step = whole
    if not (isinstance(start, Expr) and isinstance(end, Expr) and isinstance(step, Expr)):
        numbers = [
            x.constant if isinstance(x, Expr) else v for x, v in zip(whole, values, strict=True)
        ]
        low, high, rise = numbers
        if low is None or high is None or not rise or (high - low) / rise < 0:
            raise NoFormulaError("its length is computed in floats")
        return call.fresh((as_expr(math.ceil((high - low) / rise)),), Bounded())
    is_ordered = ((step > 0) & (start <= end)) | ((step < 0) & (start >= end))
    site.require(is_ordered, "the step {} must lead from {} toward {}", step, start, end)
    shape, element = (stepped_count(start, end, step, site),), call.element

    def at(there: Evaluator, index: Shape) -> Element:
        return scalars.converted(there, start + index[0] * step, "i64", element, [Promise.SIZE])

    return call.fresh(shape, tensors.generated(site, shape, at) or Bounded())


def _counted(call: Call) -> Made:
    count = call.integer(next(filter(call.has, ("steps", "window_length")), "n"))
    shape = (
        (count, call.integer("m") if call.has("m") else count)
        if "eye" in call.node.name
        else (count,)
    )
    require_sizes(shape, call.site)
    ends = Extremes(ZERO, count - 1, True) if call.node.operator == "aten.randperm" else None
    return call.fresh(shape, Bounded(Provenance.OTHER, ends))


RULES = tabled(
    {
        """empty empty_strided zeros ones full rand randn randint new_empty new_zeros new_ones
        new_full scalar_tensor resize_""": _of_size,
        "empty_like zeros_like ones_like full_like rand_like randn_like randint_like zero_": _like,
        "arange": _arange,
        "eye linspace logspace randperm hann_window hamming_window blackman_window": _counted,
    }
)
