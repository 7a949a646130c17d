"""StableHLO: what passes between devices, and between a device and its host."""

from __future__ import annotations

import re

from affine import Expr
from inference._frontends.mlir.decoding import (
    Entry,
    native,
    needing_nothing,
)
from inference._frontends.mlir.graph_control import run_foreign_body
from inference._frontends.mlir.shape_tensors import (
    shapes_of,
    tensor,
)
from inference._interpreter.site import Rule, Site
from inference._ir.effects import OUTSIDE
from inference._rules.axes import require_filled
from inference._rules.shapes import with_size
from inference._rules.slices import equal_part
from inference._types.types import Shape
from inference._values.known import Known, Shaped


def _exchanged(site: Site) -> list[Known]:
    """Each device runs the same program, and is taken to have the same sizes."""
    run_foreign_body(site)
    return [Shaped(site.type(value)) for value in site.operands[: len(site.results)]]


def _group_size(site: Site) -> int | None:
    """With a channel but no global ids, a group also spans the partitions, whose number is open."""
    channel = re.search(r"handle = (-?\d+)", site.attribute("channel_handle") or "")
    if channel and int(channel[1]) > 0 and not site.attribute("use_global_device_ids"):
        return None
    shape = native(site).attribute_shape("replica_groups")
    return shape[1] if len(shape) == 2 and all(shape) else None


def _resized(site: Site, attribute: str, grows: bool) -> list[Known]:
    dim, count = site.attribute(attribute), _group_size(site)

    def resized(shape: Shape) -> Expr:
        require_filled(shape, [dim], site)
        if count is None:
            site.not_followed("the number of devices in a group is not known")
            return site.fresh(is_size=True)
        return shape[dim] * count if grows else equal_part(shape[dim], count, site)

    run_foreign_body(site)
    shapes = enumerate(shapes_of(site))
    return [tensor(site, with_size(shape, dim, resized(shape)), at=at) for at, shape in shapes]


def _all_to_all(site: Site) -> list[Known]:
    split, joined, count = map(
        site.attribute, ("split_dimension", "concat_dimension", "split_count")
    )
    results: list[Known] = []
    for at, shape in enumerate(shapes_of(site)):
        part = with_size(shape, split, equal_part(shape[split], count, site))
        results.append(tensor(site, with_size(part, joined, part[joined] * count), at=at))
    return results


def _exchange(rule: Rule, attributes: str) -> Entry:
    """Each of these talks to other devices or to the host."""
    groups = "replica_groups channel_handle use_global_device_ids source_target_pairs"
    return Entry(rule, f"{attributes} {groups}", OUTSIDE)


def _resizing(attribute: str, grows: bool) -> Entry:
    return _exchange(lambda site: _resized(site, attribute, grows), attribute)


_SIGNALS = "infeed_config outfeed_config layout channel_handle is_host_transfer source_target_pairs"
RULES = {
    """stablehlo.all_reduce collective_broadcast collective_permute collective_reduce
    cross-replica-sum""": _exchange(_exchanged, "has_dynamic_root"),
    "stablehlo.all_gather": _resizing("all_gather_dim", grows=True),
    "stablehlo.reduce_scatter": _resizing("scatter_dimension", grows=False),
    "stablehlo.all_to_all": _exchange(_all_to_all, "split_dimension concat_dimension split_count"),
    """stablehlo.after_all create_token infeed outfeed partition_id recv replica_id
    send""": needing_nothing(_SIGNALS, OUTSIDE),
}
