"""The rest of `tensor`, and `bufferization`."""

from __future__ import annotations

from affine import any_of
from inference._frontends.mlir.decoding import (
    Entry,
    copy_into,
    group,
    mixed,
    needing_nothing,
    pure,
    run_body,
    same_as,
    segments,
    with_dynamic_sizes,
)
from inference._interpreter.site import Site
from inference._ir.effects import (
    Effects,
    Gives,
)
from inference._rules.gathers import gathered_shape
from inference._rules.shapes import (
    concatenated_shape,
    padded_shape,
    require_same_shape,
)
from inference._types.types import Shape, TensorType, like
from inference._values import tensors
from inference._values.contents import table
from inference._values.known import Known, Shaped, only_element

_INDICES_ARE_DATA = "its coordinates, which are data, must lie within their dims"


def _empty(site: Site) -> Known:
    return Shaped(with_dynamic_sizes(site, site.operands))


def _splat(site: Site) -> Known:
    result = with_dynamic_sizes(site, site.operands[1:])
    return Shaped(
        result, tensors.filled(site, result.shape, only_element(*site.known(site.operands[:1])))
    )


def _generate(site: Site) -> Known:
    result = with_dynamic_sizes(site, site.operands)
    run_body(
        site, result.shape, lambda inner, index: inner.run(site.operation.regions[0][0], index)
    )
    return Shaped(result)


def _from_elements(site: Site) -> Known:
    return Shaped(site.declared(), table(map(only_element, site.known(site.operands))))


def _pad(site: Site) -> Known:
    (source,), low, high = segments(site)
    sizes, before = site.type(source).shape, mixed(site, "static_low", low)
    shape = padded_shape(sizes, before, mixed(site, "static_high", high), site, may_cut=False)

    def fill(inner: Site, index: Shape) -> None:
        """The body gives the elements that lie outside the source."""
        parts = zip(index, before, sizes, strict=True)
        outside = any_of((i < start) | (i >= start + size) for i, start, size in parts)
        inner.branch([(outside, lambda there: there.run(site.operation.regions[0][0], index))])

    run_body(site, shape, fill)
    return Shaped(like(site.declared(), shape))


def _concat(site: Site) -> Known:
    inputs, dim = [site.shaped(value) for value in site.operands], site.attribute("dim")
    shape = concatenated_shape([each.type.shape for each in inputs], dim, site)
    return Shaped(like(site.declared(), shape), tensors.concatenated(site, inputs, dim, shape))


def _gather(site: Site) -> Known:
    source, indices = (site.type(value).shape for value in site.operands)
    rank = len(site.declared().shape)
    shape = gathered_shape(source, indices, site.attribute("gather_dims"), rank, site)
    site.access_somewhere(site.operands[0])
    site.not_followed(_INDICES_ARE_DATA)
    return Shaped(like(site.declared(), shape))


def _scatter(site: Site) -> Known:
    source, target, indices = (site.type(value) for value in site.operands)
    dims, rank = site.attribute("scatter_dims"), len(source.shape)
    wanted = gathered_shape(target.shape, indices.shape, dims, rank, site)
    require_same_shape(wanted, source.shape, site)
    site.access_somewhere(site.operands[1])
    site.not_followed(_INDICES_ARE_DATA)
    return Shaped(target)


def _alloc_tensor(site: Site) -> Known:
    sizes, copied, _ = segments(site)
    return site.shaped(copied[0]) if copied else Shaped(with_dynamic_sizes(site, sizes))


def _sizes_only(site: Site) -> Known:
    """Bufferization is free to choose the strides, so a `?` among them is opaque."""
    source = site.type(site.operands[0])
    return Shaped(TensorType(source.shape, source.element))


RULES = {
    "tensor.empty": pure(_empty),
    "tensor.splat": pure(_splat),
    "tensor.generate": pure(_generate),
    "tensor.from_elements": pure(_from_elements),
    "tensor.pad": pure(_pad, "static_low static_high nofold"),
    "tensor.concat": pure(_concat, "dim"),
    "tensor.gather": Entry(_gather, "gather_dims unique", Effects(reads=0)),
    "tensor.scatter": Entry(_scatter, "scatter_dims unique", Effects(writes=1)),
    "tensor.cast": pure(lambda site: site.shaped(site.operands[0])),
    "tensor.bitcast": pure(same_as(0)),
    "bufferization.alloc_tensor": pure(_alloc_tensor, "memory_space"),
    "bufferization.to_tensor": Entry(
        _sizes_only, "restrict writable", Effects(reads=0, is_whole=True)
    ),
    "bufferization.to_buffer": pure(_sizes_only, "read_only"),
    "bufferization.clone": Entry(_sizes_only, "", Effects(reads=0, is_whole=True, gives=Gives.NEW)),
    "bufferization.materialize_in_destination": Entry(
        copy_into, "restrict writable", Effects(writes=1, is_whole=True)
    ),
    "bufferization.dealloc": needing_nothing("", Effects(frees=group(0))),
    "bufferization.dealloc_tensor": needing_nothing(),
}
