"""What the tables of code that runs on a device share."""

from __future__ import annotations

from collections.abc import Iterator

from affine import symbol
from inference._frontends.mlir.decoding import Parameter
from inference._interpreter.site import Site
from inference._values.known import Known

_ANY_LAUNCH = "that each id lies within its launch, whose sizes are any from 1 to 2^31 - 1"


def launch_axis(counter: str, extent: str) -> Iterator[Parameter]:
    """The size of a launch along one axis, and an id along it unless `counter` is empty."""
    size = symbol(extent)
    yield Parameter(extent, (size >= 1) & (size < 1 << 31), _ANY_LAUNCH)
    if counter:
        yield Parameter(counter, (symbol(counter) >= 0) & (symbol(counter) < size), _ANY_LAUNCH)


def ranging(site: Site, least: int, most: int) -> Known:
    """An id or a count without a formula. Only the target or an attribute promises its `most`."""
    e = site.fresh()
    site.grant(e >= least)
    site.promise(e <= most, f"that {site.op} is at most {most}")
    return e
