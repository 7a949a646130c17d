"""Runs the blocks of a region: once, or an unknown number of times."""

from __future__ import annotations

from collections.abc import Sequence

from affine import Loop
from inference._mlir.events import Unresolved
from inference._mlir.reading.records import Block
from inference._mlir.scope import Scope
from inference._mlir.values import Known
from inference._mlir.walk import Site


def run_block(site: Site, block: Block, arguments: Sequence[Known] = ()) -> list[Known]:
    """Gives what the block passes on. Arguments past those given are opaque."""
    for at, argument in enumerate(block.arguments):
        site.bind(argument, arguments[at] if at < len(arguments) else None)
    return site.walk.run(block, site.scope)


def unknown_scope(site: Site) -> Scope:
    """For code that runs an unknown number of times, perhaps never."""
    return site.scope.enter(site.fresh() >= 1, (Loop(site.loop_variable("run"), 0, 1),))


def abandon(site: Site, scope: Scope) -> None:
    """Reports the needs of code whose runs cannot be counted, rather than lifting them."""
    site.scope.is_uncertain |= bool(scope.needs) or scope.is_uncertain
    site.walk.events.extend(Unresolved(need) for need in scope.needs)


def run_blindly(site: Site, blocks: Sequence[Block]) -> list[list[Known]]:
    """Runs each block with opaque arguments, and gives what each passes on."""
    # A value may be used above its definition, and must not have its formula from an earlier run.
    for block in blocks:
        for value in (*block.arguments, *(result for op in block.ops for result in op.results)):
            site.walk.known.pop(value, None)
    outcomes = []
    for block in blocks:
        scope = unknown_scope(site)
        outcomes.append(run_block(site.within(scope), block))
        abandon(site, scope)
    return outcomes


def run_region(site: Site, region: list[Block], arguments: Sequence[Known] = ()) -> list[Known]:
    """A region that is entered once. Past its first block, branches are not followed."""
    results = run_block(site, region[0], arguments)
    if len(region) == 1:
        return results
    outcomes = [results, *run_blindly(site, region[1:])]
    site.scope.is_uncertain = True  # its branches may go round for ever
    exits = [
        values
        for block, values in zip(region, outcomes, strict=True)
        if block.ops[-1].name.endswith(("return", "yield"))
    ]
    columns = zip(*exits, strict=False)
    return [column[0] if all(each == column[0] for each in column) else None for column in columns]


def run_inline(site: Site) -> list[Known]:
    """The rule of an operation that only wraps its region."""
    return as_results(site, run_region(site, site.operation.regions[0]))


def as_results(site: Site, values: list[Known]) -> list[Known]:
    """A region that never ends passes nothing on."""
    return values if len(values) == len(site.results) else [None] * len(site.results)
