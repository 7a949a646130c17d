"""Operators that copy elements into a new arrangement: joins, repeats, flips and padding."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from affine import Expr, all_of, any_of, eq, maximum, minimum, total
from inference._frontends.pt2.decoding import Call, Made, Results, Tensor, tabled
from inference._rules.needs import any_empty
from inference._rules.shapes import (
    concatenated_shape,
    padded_shape,
    require_same_shape,
    require_sizes,
    with_size,
)
from inference._rules.slices import equal_part
from inference._types.formulas import ONE, ZERO
from inference._types.types import Shape, product
from inference._values import scalars, tensors
from inference._values.contents import Bounded, Provenance
from inference._values.evaluator import NoFormulaError
from inference._values.known import Shaped
from inference._values.stored import tensor_type


def _joined(call: Call, parts: Sequence[Shaped], dim: int) -> Made:
    shape = concatenated_shape([each.type.shape for each in parts], dim, call.site)
    is_alike = all(each.type.element == call.element for each in parts)
    return Made(shape, tensors.concatenated(call.site, parts, dim, shape) if is_alike else None)


def _given(call: Call) -> list[Tensor]:
    if not (parts := call.tensors("tensors")):
        raise call.invalid("it has no tensor to join")
    return parts


def _cat(call: Call) -> Made:
    """An empty tensor of one dim is skipped, whatever the rank of the others."""
    parts = _given(call)
    rank = max(len(each.shape) for each in parts)
    for each in parts:
        if len(each.shape) == 1 < rank:
            call.site.require(eq(each.shape[0], 0), "a tensor of another rank must be empty")
    kept = [each.known for each in parts if len(each.shape) != 1 or rank == 1]
    if not rank:
        raise call.invalid("a tensor without dims cannot be joined")
    return _joined(call, kept, call.dim(default=0, rank=rank))


def _reshaped(call: Call, source: Tensor, shape: Shape) -> Shaped:
    return Shaped(
        tensor_type(shape, source.element), tensors.reshaped(call.site, source.known, shape)
    )


def _stack(call: Call) -> Made:
    parts = _given(call)
    shape, dim = parts[0].shape, call.dim(default=0, rank=len(parts[0].shape) + 1)
    for each in parts:
        require_same_shape(shape, each.shape, call.site)
    return _joined(
        call, [_reshaped(call, each, (*shape[:dim], ONE, *shape[dim:])) for each in parts], dim
    )


def _stack_flat(call: Call) -> Made:
    least = 2 if call.node.operator == "aten.vstack" else 1
    parts = [_reshaped(call, t, (ONE,) * (least - len(t.shape)) + t.shape) for t in _given(call)]
    return _joined(call, parts, int(least == 1 and len(parts[0].type.shape) > 1))


def _repeat(call: Call) -> Made:
    source, is_tile = call.first, call.node.operator == "aten.tile"
    times = call.integers("dims" if is_tile else "repeats")
    extra = len(times) - len(source.shape)
    if extra < 0 and not is_tile:
        raise call.invalid("it has fewer repeats than dims")
    require_sizes(times, call.site)
    pairs = zip((ONE,) * extra + source.shape, (ONE,) * -extra + times, strict=True)
    shape, periods = tuple(a * b for a, b in pairs), [maximum(size, 1) for size in source.shape]

    def origin(index: Shape) -> list[Expr]:
        return list(map(operator.mod, index[max(extra, 0) :], periods))

    return call.fresh(shape, tensors.reindexed(call.site, source.known, shape, origin, True))


def _repeat_each(call: Call) -> Made:
    site, source, repeats = call.site, call.first, call.tensor("repeats")
    shape, dim = (source.shape, call.dim()) if call.has("dim") else ((product(source.shape),), 0)
    if all(size == 1 for size in repeats.shape) and call.has("self"):
        times = (repeats.known.elements or [None])[0]
        count = shape[dim] * (times if isinstance(times, Expr) else site.bounded(ZERO))
        require_sizes([times] if isinstance(times, Expr) else [], site)
    else:
        fits = any_of(eq(size, each) for size in repeats.shape for each in (shape[dim], ONE))
        site.require(fits, "it needs a number of repeats for each of the {}", shape[dim])
        listed = [e for e in repeats.known.elements or () if isinstance(e, Expr)]
        is_listed = listed and len(listed) == repeats.shape[0].constant
        require_sizes(listed, site)
        if not is_listed:
            call.trusts(repeats, "that its numbers of repeats are not negative, and add up")
        count = (
            total(listed)
            if is_listed
            else call.integer("output_size")
            if call.has("output_size")
            else site.bounded(ZERO)
        )
    if call.has("output_size"):
        site.require(eq(count, call.integer("output_size")), "it must give its `output_size`")
    result = with_size(shape, dim, count)
    return (
        Made(result, tensors.some_of(source.known))
        if call.has("self")
        else call.positions(result, shape[0])
    )


def _flip(call: Call) -> Made:
    source, dims = call.first, call.dims("dims")
    shape = source.shape

    def origin(index: Shape) -> list[Expr]:
        return [shape[dim] - 1 - at if dim in dims else at for dim, at in enumerate(index)]

    contents = tensors.reindexed(call.site, source.known, shape, origin, True)
    return Made(shape, contents, call.formatted(shape, [source]))


def _roll(call: Call) -> Made:
    call.dims("dims")
    return Made(call.shape(), tensors.some_of(call.first.known, is_onto=True))


def _triangle(call: Call) -> Made:
    made = call.fresh(call.shape(least=2), Bounded(call.first.known.source | Provenance.OTHER))
    return made._replace(layout=call.first.layout) if call.node.is_in_place else made


def _pad(call: Call) -> Made:
    site, source, name = call.site, call.first, call.node.operator
    shape, amounts = (
        source.shape,
        call.integers("pad" if "pad" in call.node.arguments else "padding"),
    )
    mode = call.raw(
        "mode",
        str,
        "reflect" if "reflect" in name else "replicate" if "replic" in name else "constant",
    )
    kept = len(shape) - len(amounts) // 2
    if len(amounts) % 2 or kept < 0 or (mode != "constant" and kept not in (1, 2)):
        raise call.invalid(f"{len(amounts)} amounts of padding do not suit the rank {len(shape)}")
    low, high = ((ZERO,) * kept + amounts[side::2][::-1] for side in (0, 1))
    result = tuple(map(site.simplify, padded_shape(shape, low, high, site, may_cut=True)))
    if mode != "constant" and not site.holds(all_of(each >= 0 for each in amounts)):
        site.not_followed("padding that cuts and copies at once is not followed")
    for size, before, after in zip(shape[kept:], low[kept:], high[kept:], strict=True):
        if mode == "constant":
            left = size + minimum(before, 0) + minimum(after, 0)
            site.require(left >= 0, "it must not cut more than the size {}", size)
        elif mode != "replicate":
            most, why = size - int(mode == "reflect"), "the padding {} must be at most {}"
            site.require(maximum(before, after) <= most, why, maximum(before, after), most)
    if mode in ("reflect", "replicate"):
        call.require_filled(*shape[kept - 1 :])
    if mode != "constant":
        return Made(result, tensors.some_of(source.known))
    fill = scalars.converted(site, call.scalar("value", 0), "i64", call.element)
    return Made(result, tensors.padded(site, source.known, low, result, fill))


def _shuffle(call: Call) -> Results:
    *batch, channels, height, width = call.shape(least=3)
    if (factor := call.number(list(call.node.arguments)[-1])) < 1:
        raise call.invalid("its factor must be positive")
    if call.node.operator == "aten.pixel_shuffle":
        return (*batch, equal_part(channels, factor**2, call.site), height * factor, width * factor)
    sides = [equal_part(size, factor, call.site) for size in (height, width)]
    # Its kernel gives an empty tensor back as it is.
    why = "it is taken not to be empty, as it would then keep its shape"
    if not call.site.assume_limit(~any_empty(call.shape()), why):
        raise NoFormulaError("its shape depends on whether it is empty")
    return (*batch, channels * factor**2, *sides)


def _difference(call: Call) -> Results:
    shape, dim, times = call.shape(least=1), call.dim(default=-1), call.integer("n", 1)
    others = [call.shape(name) for name in ("prepend", "append") if call.has(name) and times != 0]
    size = concatenated_shape([shape, *others], dim, call.site)[dim]
    return with_size(shape, dim, call.site.simplify(maximum(size - times, 0)))


RULES = tabled(
    {
        "cat concat concatenate": _cat,
        "stack": _stack,
        "hstack vstack": _stack_flat,
        "repeat tile": _repeat,
        "repeat_interleave": _repeat_each,
        "flip": _flip,
        "roll": _roll,
        "triu tril": _triangle,
        """pad constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d
        replication_pad2d replication_pad3d""": _pad,
        "pixel_shuffle pixel_unshuffle": _shuffle,
        "diff": _difference,
    }
)
