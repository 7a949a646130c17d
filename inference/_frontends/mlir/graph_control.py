"""Branches, loops and bodies of the graph dialects, whose conditions are tensors of one flag."""

from __future__ import annotations

from collections.abc import Sequence

from affine import Condition
from inference._interpreter.site import Arm, Site
from inference._ir.operations import Block, Op, blocks_of
from inference._values.known import Known, only_element


def flag_in(site: Site, known: Known) -> Condition:
    """The one element of a tensor of flags."""
    held = only_element(known)
    return held if isinstance(held, Condition) else site.fresh(is_data=True) >= 1


def run_branches(
    site: Site, guards: Sequence[Condition], arguments: Sequence[Known] = ()
) -> list[Known]:
    """There is one guard for each region."""

    def case(guard: Condition, region: Sequence[Block]) -> Arm:
        return guard, lambda inner: inner.run(region[0], arguments)

    return site.branch(list(map(case, guards, site.operation.regions)))


def run_while(site: Site) -> list[Known]:
    """The first region gives the flag, and the second the next values."""
    (test,), (body,) = site.operation.regions

    def head(inner: Site, carried: list[Known]) -> list[Known]:
        (going,) = inner.run(test, carried)
        return [flag_in(inner, going), *carried]

    return site.while_loop(
        head, lambda inner, carried: inner.run(body, carried), site.known(site.operands)
    )


def _is_mere_arithmetic(op: Op) -> bool:
    is_own = op.name.startswith(("stablehlo.", "chlo.")) and not op.regions
    is_single = all(value.type.template and not value.type.template.shape for value in op.operands)
    return is_own and is_single and not op.name.endswith(("custom_call", "composite"))


def run_foreign_body(site: Site) -> None:
    """A body needs nothing if it is just StableHLO's arithmetic on single elements."""
    if not all(_is_mere_arithmetic(op) for block in blocks_of(site.operation) for op in block.ops):
        site.run_blindly()
