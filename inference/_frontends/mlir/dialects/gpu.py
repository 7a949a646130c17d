"""`gpu`: launches, and the ids of threads and blocks.

A launch is a nest of loops over its ids. Code whose launch is not in the program has its ids and
the launch's sizes as parameters.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from affine import TRUE, Expr, as_expr, symbol
from inference._frontends.mlir.decoding import (
    Entry,
    Parameter,
    allocated,
    callee_of,
    native,
    needing_nothing,
    pure,
    segments,
)
from inference._frontends.mlir.devices import launch_axis, ranging
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._interpreter.site import Site
from inference._ir.effects import (
    ALLOCATES,
    OUTSIDE,
    Effects,
)
from inference._rules.shapes import require_same_shape
from inference._types.formulas import ONE, ZERO
from inference._types.types import Shape, like
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped

_EXTENT = {"block_id": "grid_dim", "thread_id": "block_dim"}
_IDS = [f"{kind}_{axis}" for kind in _EXTENT for axis in "xyz"]
_SIZES = [f"{kind}_{axis}" for kind in _EXTENT.values() for axis in "xyz"]
_SHARED_BYTES = "dynamic_shared_memory_size"
_MARKS = {"block_dim": "known_block_size", "grid_dim": "known_grid_size"}
_MAX_DIM = (1 << 32) - 1  # this and the next are MLIR's own limits
_MAX_SUBGROUP = 128
_LAUNCHED = "that a launch runs each thread of each of its blocks, and no other"


def _axis(op: MlirOp) -> str:
    return str(re.findall(r"\b[xyz]\b", op.attribute("dimension"))[-1])


def _parameters(op: MlirOp) -> Iterator[Parameter]:
    kind, axis = op.name.removeprefix("gpu."), _axis(op)
    for counter, extent in _EXTENT.items():
        if kind in (counter, extent, "global_id"):
            is_counted = kind != extent
            yield from launch_axis(f"{counter}_{axis}" if is_counted else "", f"{extent}_{axis}")


def _stated_size(op: MlirOp | None, kind: str, axis: str) -> int | None:
    """What the function around the operation says of its launch."""
    while op is not None and op.name != "gpu.launch" and op.attribute("function_type") is None:
        op = op.parent
    if op is None:
        return None
    sizes = op.attribute(_MARKS[kind]) or op.attribute(f"gpu.{_MARKS[kind]}")
    if sizes is None and kind == "block_dim":  # IREE's way
        found = re.search(
            r"\bworkgroup_size = \[([\d, ]+)\]", str(op.attribute("translation_info"))
        )
        sizes = found and [*map(int, found[1].split(",")), 1, 1]
    at = "xyz".index(axis)
    return sizes[at] if isinstance(sizes, tuple | list) and at < len(sizes) else None


def _stated_sizes(kernel: MlirOp) -> Iterator[Parameter]:
    """They hold in the functions that the kernel calls too."""
    for kind, mark in _MARKS.items():
        for axis in "xyz":
            if (stated := _stated_size(kernel, kind, axis)) is not None and stated >= 1:
                name = f"{kind}_{axis}"
                yield Parameter(
                    name, symbol(name).eq(stated), f"that {name} is {stated}, as `{mark}` says"
                )


def _size(site: Site, kind: str) -> Expr | None:
    axis = _axis(native(site))
    size, stated = site.parameter(f"{kind}_{axis}"), _stated_size(native(site), kind, axis)
    if size is not None and stated is not None:
        if site.assume_limit(size.eq(stated), "the launch is as `{}` says", _MARKS[kind]):
            return as_expr(stated)
    return size


def _within_bound(site: Site, count: Expr) -> None:
    if (bound := site.attribute("upper_bound")) is not None:
        site.assume_limit(count <= bound, "the launch stays within its `upper_bound`")


def _dim(site: Site) -> Known:
    size = _size(site, site.op.removeprefix("gpu."))
    if size is not None:
        _within_bound(site, size)
    return size


def _id(site: Site) -> Known:
    kind = site.op.removeprefix("gpu.")
    if (size := _size(site, _EXTENT[kind])) is not None:
        _within_bound(site, size)
    return site.parameter(f"{kind}_{_axis(native(site))}")


def _global_id(site: Site) -> Known:
    block, thread = (site.parameter(f"{kind}_{_axis(native(site))}") for kind in _EXTENT)
    blocks, threads = (_size(site, kind) for kind in _EXTENT.values())
    if block is None or thread is None or blocks is None or threads is None:
        return None
    _within_bound(site, blocks * threads)
    return block * threads + thread


def _ranging(least: int, limit: int) -> Entry:
    """The entry of an id, from 0, or of a count, from 1, that only the target can relate to the
    others."""

    def rule(site: Site) -> Known:
        return ranging(site, least, (site.attribute("upper_bound") or limit) - 1 + least)

    return pure(rule, "dimension upper_bound")


def _each_thread(site: Site, names: list[str], run: Callable[[Site, Shape], object]) -> None:
    """`run` gets the ids of the block and of the thread, and then the sizes of grid and block."""
    groups = segments(site)
    sizes = site.numbers(group[0] for group in groups[1:7])
    shared = site.number(groups[10][0]) if groups[10] else ZERO
    moving = [at for at, size in enumerate(sizes) if size != 1] or [0]

    def body(inner: Site, indices: Shape, _: list[Known]) -> list[Known]:
        found = dict(zip(moving, indices, strict=True))
        values = (*(found.get(at, ZERO) for at in range(len(sizes))), *sizes)
        for name, value in zip([*_IDS, *_SIZES, _SHARED_BYTES], [*values, shared], strict=True):
            inner.note(name, value)
        run(inner, values)
        return []

    ranges = [(ZERO, sizes[at], ONE) for at in moving]
    site.on_device(lambda inner: inner.loop([names[at] for at in moving], ranges, body, []))


def _launch(site: Site) -> None:
    region = site.operation.regions[0]
    names = [argument.name for argument in region[0].arguments]
    _each_thread(site, names, lambda inner, values: inner.run_region(region, values))


def _launch_by_name(site: Site) -> None:
    arguments, kernel = site.known(segments(site)[11]), callee_of(native(site)) or ""

    def run(inner: Site, _: Shape) -> None:
        try:
            inner.call(kernel, arguments)
        except NoFormulaError as obstacle:
            inner.not_followed(str(obstacle))

    _each_thread(site, _IDS, run)


def _shared_memory(site: Site) -> Known:
    size = site.parameter(_SHARED_BYTES)
    return None if size is None else Shaped(like(site.declared(), [size]))


def _alloc(site: Site) -> list[Known]:
    return [allocated(site, segments(site)[1]), *[None] * (len(site.results) - 1)]


def _copy(site: Site) -> None:
    target, source = (site.type(value).shape for value in site.operands[-2:])
    require_same_shape(source, target, site)


def _launches(rule: Callable[[Site], Known], attributes: str) -> Entry:
    premise = [Parameter("", TRUE, _LAUNCHED)]
    return Entry(rule, f"{attributes} cooperative", OUTSIDE, lambda _: premise, [*_IDS, *_SIZES])


_BOUNDED = "dimension upper_bound"

RULES = {
    "gpu.func": pure(lambda _: None, brings=_stated_sizes),
    "gpu.launch": _launches(_launch, "module function workgroup_attributions"),
    "gpu.launch_func": _launches(_launch_by_name, "kernel"),
    "gpu.block_id thread_id": pure(_id, _BOUNDED, _parameters),
    "gpu.grid_dim block_dim": pure(_dim, _BOUNDED, _parameters),
    "gpu.global_id": pure(_global_id, _BOUNDED, _parameters),
    "gpu.lane_id": _ranging(0, _MAX_SUBGROUP),
    "gpu.subgroup_size": _ranging(1, _MAX_SUBGROUP),
    "gpu.subgroup_id cluster_id cluster_block_id": _ranging(0, _MAX_DIM),
    "gpu.num_subgroups cluster_dim cluster_dim_blocks": _ranging(1, _MAX_DIM),
    "gpu.dynamic_shared_memory": pure(_shared_memory),
    "gpu.alloc": Entry(_alloc, "hostShared", ALLOCATES),
    "gpu.memcpy": Entry(_copy, "", Effects(reads=-1, writes=-2, is_whole=True)),
    "gpu.all_reduce": Entry(lambda site: site.run_blindly(), "op uniform", OUTSIDE),
    "gpu.memset": needing_nothing("", Effects(writes=-2, is_whole=True)),
    "gpu.dealloc": needing_nothing("", Effects(frees=-1)),
    "gpu.return terminator yield": needing_nothing(),
    # These wait for other threads, or talk to them or to the host.
    """gpu.barrier host_register host_unregister printf rotate shuffle subgroup_broadcast
    subgroup_reduce wait""": needing_nothing(
        """address_spaces broadcast_type cluster_size cluster_stride format mode op scope
            uniform""",
        OUTSIDE,
    ),
}
