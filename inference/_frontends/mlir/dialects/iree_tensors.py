"""IREE: the tensors of `flow`, `hal` and the tensor extensions.

Most list the dynamic sizes of each tensor among their operands. Those of a result give its shape,
and those of an operand must be its true sizes.
"""

from __future__ import annotations

from collections.abc import Sequence

from affine import TRUE, Expr
from inference._frontends.mlir.decoding import (
    SLICE,
    Entry,
    Parameter,
    needing_nothing,
    pure,
    segments,
)
from inference._frontends.mlir.slicing import kept_dims, window
from inference._interpreter.site import Rule, Site
from inference._ir.effects import (
    OUTSIDE,
    Effects,
    Reach,
)
from inference._ir.operations import Value
from inference._rules.bounds import slice_claims
from inference._rules.reshape import reshaped_shape
from inference._rules.shapes import require_same_shape, require_sizes
from inference._types.formulas import ONE
from inference._types.text import element_bits
from inference._types.types import MemRefType, Shape, TensorType, product
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped


def _spelled(site: Site, values: Sequence[Value], dims: Sequence[Value]) -> list[Shape | None]:
    """The shape of each tensor among the values, with `dims` in its dynamic places."""
    if _dynamic_count(values) != len(dims):
        raise NoFormulaError("its dims do not match its types")
    sizes = iter(site.numbers(dims))
    return [
        None if t is None else tuple(next(sizes) if e.constant is None else e for e in t.shape)
        for t in (value.type.template for value in values)
    ]


def _tie(site: Site, values: Sequence[Value], dims: Sequence[Value]) -> list[Known]:
    """What is known of operands whose sizes are spelled out."""
    known = site.known(values)
    for each, shape in zip(known, _spelled(site, values, dims), strict=True):
        if isinstance(each, Shaped) and shape is not None:
            require_same_shape(each.type.shape, shape, site)
    return known


def _made(site: Site, dims: Sequence[Value]) -> list[Known]:
    results: list[Known] = [None] * len(site.results)
    for at, shape in enumerate(_spelled(site, site.results, dims)):
        if (template := site.results[at].type.template) is not None and shape is not None:
            require_sizes(shape, site)
            # As a tensor type, it leaves a memref's dynamic strides opaque.
            is_dense = isinstance(template, MemRefType) and template.is_identity
            results[at] = Shaped((MemRefType if is_dense else TensorType)(shape, template.element))
    return results


def _dynamic_count(values: Sequence[Value]) -> int:
    return sum(e.constant is None for v in values if v.type.template for e in v.type.template.shape)


def _new(skipped: int) -> Rule:
    return lambda site: _made(site, site.operands[skipped:])


def _new_from_group(group: int) -> Rule:
    return lambda site: _made(site, segments(site)[group])


def _same(site: Site) -> Known:
    """Its first operand, which that one's dims follow."""
    source = site.operands[:1]
    return _tie(site, source, site.operands[1 : 1 + _dynamic_count(source)])[0]


def _tie_shape(site: Site) -> list[Known]:
    _same(site)
    return _made(site, site.operands[1:])


def _recast(site: Site) -> list[Known]:
    source, source_dims, result_dims = segments(site)
    _tie(site, source, source_dims)
    return _made(site, result_dims)


def _reshape(site: Site) -> list[Known]:
    (result,) = _recast(site)
    if isinstance(result, Shaped):
        reshaped_shape(site.type(site.operands[0]).shape, result.type.shape, site)
    return [result]


def _bits_in(value: Value, shape: Shape) -> Expr | None:
    """None where the target settles how much room the tensor takes."""
    kind = value.type.template
    if kind is None or kind.element in ("i1", "index") or getattr(kind, "encoding", None):
        return None
    width = element_bits(kind.element)
    return product(shape) * width if width else None


def _bitcast(site: Site) -> list[Known]:
    (result,), source = _recast(site), site.operands[0]
    before = _bits_in(source, site.type(source).shape)
    after = _bits_in(site.results[0], result.type.shape) if isinstance(result, Shaped) else None
    if before is None or after is None:
        site.not_followed("whether it keeps the number of bits is not known")
    else:
        why = "the source has {} bits and the result {}, which must be equal"
        site.require(after.eq(before), why, before, after)
    return [result]


def _import(site: Site) -> list[Known]:
    """It asserts the dims of a buffer view. The static ones count as the view's type."""
    (result,), (view,) = _made(site, segments(site)[1]), site.known(site.operands[:1])
    is_plain = site.attribute("target_encoding") == site.results[0].type.text
    if is_plain and isinstance(result, Shaped) and isinstance(view, Shaped):
        why = "dim {} of the buffer view is {}, but is imported as {}"
        sizes = zip(view.elements or (), result.type.shape, site.declared().shape, strict=False)
        for dim, (held, size, slot) in enumerate(sizes):
            if isinstance(held, Expr) and slot.constant is None:
                site.require(held.eq(size), why, dim, held, size)
    return [result]


def _collective(site: Site) -> Known:
    """It fills its first operand."""
    target = _same(site)
    site.not_followed("whether its source fits its target is not known")
    return Shaped(target.type) if isinstance(target, Shaped) else None


def _export(site: Site) -> None:
    _same(site)


def _block(site: Site, container: Value, starts: Sequence[Value], sizes: Shape) -> None:
    offsets, steps = site.numbers(starts), (ONE,) * len(sizes)
    if not len(offsets) == len(sizes) == len(site.type(container).shape):
        raise NoFormulaError("its indices do not match its rank")
    claims = slice_claims(site.type(container).shape, offsets, sizes, steps)
    site.access(container, offsets, sizes, claims=claims)


def _slice(site: Site) -> list[Known]:
    source, source_dims, starts, lengths, result_dims = segments(site)
    _tie(site, source, source_dims)
    _block(site, source[0], starts, site.numbers(lengths))
    (result,) = _made(site, result_dims)
    if isinstance(result, Shaped):
        require_same_shape(site.numbers(lengths), result.type.shape, site)
    return [result]


def _update(site: Site) -> Known:
    target, target_dims, starts, update, update_dims = segments(site)
    _tie(site, [*target, *update], [*target_dims, *update_dims])
    _block(site, target[0], starts, site.type(update[0]).shape)
    return Shaped(site.type(target[0]))


def _indices(site: Site, container: Sequence[Value], dims: Sequence[Value]) -> Shape:
    _tie(site, container, dims)
    indices = site.numbers(segments(site)[-1])
    if len(indices) != len(site.type(container[0]).shape):
        raise NoFormulaError("its indices do not match its rank")
    return indices


def _load(site: Site) -> Known:
    source, dims, _ = segments(site)
    return site.load(source[0], _indices(site, source, dims))


def _store(site: Site) -> Known:
    (value,), target, dims, _ = segments(site)
    return site.store(value, target[0], _indices(site, target, dims))


def _dispatched_slice(site: Site, groups: list[list[Value]], part: Value) -> Shape:
    """The shape of `part`."""
    (whole,), dims, *dynamic = groups
    _tie(site, [whole], dims)
    sizes = window(site, whole, dynamic)[1]
    require_sizes(sizes, site)
    return tuple(sizes[kept[0]] for kept in kept_dims(site, part.type.template or site.type(part)))


def _dispatched_load(site: Site) -> Known:
    shape = _dispatched_slice(site, segments(site), site.results[0])
    return Shaped(TensorType(shape, site.declared().element))


def _dispatched_store(site: Site) -> None:
    (value,), *groups = segments(site)
    require_same_shape(_dispatched_slice(site, groups, value), site.type(value).shape, site)


def _dispatch(site: Site) -> list[Known]:
    *_, arguments, argument_dims, result_dims = segments(site)
    _tie(site, arguments, argument_dims)
    site.not_followed("what it runs is not followed from here")
    return _made(site, result_dims)


def _call_outside(site: Site) -> list[Known]:
    site.call_outside(site.attribute("callee") or site.attribute("export_name"))
    return _dispatch(site)


def _region(site: Site) -> list[Known]:
    results, region = _made(site, segments(site)[0]), site.operation.regions[0]
    for stated, found in zip(results, site.run_region(region), strict=True):
        if isinstance(stated, Shaped) and isinstance(found, Shaped):
            require_same_shape(found.type.shape, stated.type.shape, site)
    return results


def _workgroups(site: Site) -> list[Known]:
    """Its body gets the operands, and then each result that is tied to none of them."""
    _, arguments, argument_dims, result_dims = segments(site)
    given, results = _tie(site, arguments, argument_dims), _made(site, result_dims)
    ties = site.attribute("tied_operands") or [-1] * len(results)
    given += [result for result, tie in zip(results, ties, strict=True) if tie < 0]
    given = [Shaped(known.type) if isinstance(known, Shaped) else known for known in given]
    region = site.operation.regions[0]
    site.on_device(lambda inner: inner.run_region(region, given))
    return results


def _constant(site: Site) -> Known:
    return Shaped(site.declared())


_DISPATCHED = Parameter("", TRUE, "that each dispatch has at least one workgroup")
_BINDING = "layout binding alignment descriptor_flags"
_EXTERNAL = """export_name layout targets target_ordinals target_objects workgroup_size
    subgroup_size workgroup_local_memory tied_operands"""
_CALL = "arg_attrs res_attrs callee entry_points tied_operands"

RULES = {
    "flow.tensor.constant": pure(_constant, "value"),
    "flow.tensor.empty alloca": pure(_new(0)),
    "flow.tensor.splat": pure(_new(1)),
    "flow.tensor.reshape": pure(_reshape),
    "flow.tensor.bitcast": pure(_bitcast),
    "flow.tensor.encode": pure(_recast),
    "iree_tensor_ext.bitcast": pure(_bitcast),
    "flow.tensor.clone": pure(_same),
    "flow.tensor.barrier transfer": pure(_same, "target"),
    "iree_tensor_ext.compute_barrier.start end": pure(_same),
    "hal.tensor.alias transients": Entry(_same, "affinity", OUTSIDE),
    "flow.tensor.tie_shape flow.dispatch.tie_shape": pure(_tie_shape),
    "flow.tensor.slice": Entry(_slice, "", Effects(reads=0)),
    "flow.tensor.update": Entry(_update, "", Effects(writes=0)),
    "flow.tensor.load": Entry(_load, "", Effects(reads=0)),
    "flow.tensor.store": Entry(_store, "", Effects(writes=1)),
    "flow.dispatch": Entry(_dispatch, _CALL, Effects(reach=Reach.UNKNOWN)),
    "hal.dispatch.extern": Entry(_call_outside, _EXTERNAL, OUTSIDE),
    "flow.parameter.load": Entry(_new_from_group(-1), "", OUTSIDE),
    "flow.parameter.write": Entry(_same, "", OUTSIDE),
    "flow.collective.all_gather all_reduce all_to_all reduce_scatter send_recv": Entry(
        _collective, "element_type reduction_op tied_operands", OUTSIDE
    ),
    "flow.call": Entry(_call_outside, _CALL, OUTSIDE),
    "flow.dispatch.region": pure(_region),
    "flow.dispatch.workgroups": Entry(
        _workgroups, "tied_operands", OUTSIDE, lambda _: [_DISPATCHED]
    ),
    "iree_tensor_ext.dispatch.tensor.load": Entry(_dispatched_load, SLICE, Effects(reads=0)),
    "iree_tensor_ext.dispatch.tensor.store": Entry(_dispatched_store, SLICE, Effects(writes=1)),
    "iree_tensor_ext.dispatch.workload.ordinal": pure(lambda s: s.known(s.operands), "ordinal"),
    "hal.tensor.import": Entry(_import, "target_encoding consume name affinity", OUTSIDE),
    "hal.tensor.export": Entry(_export, "source_encoding name affinity", OUTSIDE),
    "hal.interface.binding.subspan": pure(_new_from_group(1), _BINDING),
    "flow.return hal.element_type hal.encoding_type": needing_nothing("type encoding"),
    "flow.tensor.trace": needing_nothing("key", OUTSIDE),
}
