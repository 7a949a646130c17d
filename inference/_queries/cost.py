"""What a function costs to run: its multiply-adds, and the most bytes that are live at once."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from affine import AffineError, Expr, ceildiv, maximum, total
from inference._grouping import grouped
from inference._interpreter.events import Defined, Skipped, Uncounted, Worked
from inference._interpreter.scope import Scope
from inference._interpreter.solution import Solution
from inference._ir.operations import Block, Op, Value, values_used_by
from inference._memory.places import Allocation
from inference._queries.dominance import undominated
from inference._queries.runs import count_runs
from inference._queries.summary import Summary
from inference._reports.records import Cost, Unfollowed
from inference._rules.spaces import names_of_loops
from inference._types.formulas import ZERO
from inference._types.text import element_bits
from inference._types.types import Type, names_in, product
from inference._values.known import Listed, Shaped, place_of_value

_VARIES = "it changes from one iteration to the next"


def _bits(element: str) -> int | None:
    """A flag is stored in a byte."""
    return 8 if element == "i1" else element_bits(element)


class _Meter:
    def __init__(self, solution: Solution, summary: Summary) -> None:
        self.solution, self.summary = solution, summary
        self.left_out: dict[tuple[Op, str], None] = {}
        events = solution.events(Defined)
        self.known = {each.value: each.known for each in events if each.is_own and not each.is_dead}
        self.tidy = functools.cache(self._tidy)
        self.bytes_of = functools.cache(self._bytes_of)
        for skipped in solution.events(Skipped):
            if skipped.is_whole:
                self.left_out[skipped.op, "it is not followed"] = None
        for op, why in solution.events(Uncounted):
            self.left_out[op, f"its multiply-adds: {why}"] = None
        for call in solution.calls:
            self.left_out[call, "the bytes of the callee's own values"] = None

    def _tidy(self, size: Expr) -> Expr:
        top = self.solution.top
        return self.summary.tidy(
            top.about(size).simplify(size) if top.opaque_in(size.variables) else size
        )

    def is_steady(self, names: Iterable[str], loops: Iterable[str] = ()) -> bool:
        """Whether each has one value all through a run, or is among the given loop variables."""
        opaque, own = self.solution.opaque, {*self.solution.signature.variables, *loops}
        return all(
            not opaque[name].scope.loop_names() if name in opaque else name in own for name in names
        )

    def multiply_adds(self) -> Expr:
        by_scope = grouped((each.scope, each) for each in self.solution.events(Worked))
        return total(self._in_scope(*pair) for pair in by_scope.items())

    def _in_scope(self, scope: Scope, work: list[Worked]) -> Expr:
        if scope.parent is None:
            return total(product(map(self.tidy, each.factors)) for each in work)
        weight, point = total(product(each.factors) for each in work), scope.now()
        names = names_of_loops(point.loops)
        problem = "it runs an unknown number of times"
        if not any(each.is_blind for each in scope.ancestry()):
            problem = _VARIES
            if self.is_steady(names | weight.variables | point.guard.variables, scope.loop_names()):
                facts = self.summary.facts
                try:
                    count = count_runs(self.solution, point.loops, point.guard, facts, weight)
                    return self.summary.tidy(count)
                except AffineError as error:
                    problem = str(error)
        self.left_out.update({(each.op, f"its multiply-adds: {problem}"): None for each in work})
        return ZERO

    def _bytes_of(self, found: Type) -> Expr | str:
        """Or why that is not known."""
        bits = _bits(found.element)
        if bits is None:
            return f"the width of {found.element} is not known"
        if not self.is_steady(names_in(found.shape)):
            return _VARIES
        count = product(map(self.tidy, found.shape))
        return ceildiv(count * bits, 8) if bits % 8 else count * (bits // 8)

    def size(self, value: Value, op: Op) -> Expr:
        known = self.known.get(value)
        size: Expr | str = ZERO
        if isinstance(known, Shaped):
            size = self.bytes_of(known.type)
        elif isinstance(known, Listed) or (known is None and value.type.is_open):
            size = "it is no tensor of known rank" if value in self.known else ZERO
        if isinstance(size, str):
            self.left_out[op, f"the bytes of {value.name}: {size}"] = None
            return ZERO
        return size

    def _owners(self, block: Block) -> dict[Value, list[Value]]:
        """For each buffer that takes no memory of its own, the values whose memory it keeps
        alive."""
        homes: dict[Allocation, Value] = {}
        owners: dict[Value, list[Value]] = {}
        makers: dict[Value, Op | None] = dict.fromkeys(block.arguments)
        makers |= {value: op for op in block.ops for value in op.results}
        for value, op in makers.items():
            place = place_of_value(self.known.get(value)) if value.type.is_buffer else None
            if place is None:
                continue
            if place.frame.allocations is None:
                if op is not None and (sources := [v for v in op.operands if v.type.is_buffer]):
                    why = f"the bytes of {value.name}: it may be a view or a copy"
                    self.left_out[op, why] = None
                    owners[value] = [home for v in sources for home in owners.get(v, [v])]
                continue
            is_view = op is not None and self.solution.front.effects(op).gives.is_view
            known = [homes[each] for each in place.frame.allocations if each in homes]
            if is_view or len(known) == len(place.frame.allocations):
                owners[value] = known
            else:
                homes |= {each: value for each in place.frame.allocations if each not in homes}
        return owners

    def peaks(self, block: Block, owner: Op, is_outermost: bool) -> list[Expr]:
        """The bytes that are live at each point where they may be the most. The arguments and the
        results of an inner block are counted by the operation around it."""
        owners, last = self._owners(block), {}
        uses = [*(values_used_by(op) for op in block.ops), iter(block.passes)]
        for at, values in enumerate(uses):
            last.update({root: at for value in values for root in owners.get(value, [value])})
        freed: dict[int, list[Expr]] = {}

        def made(values: Iterable[Value], op: Op, at: int) -> Expr:
            sizes = []
            for value in values:
                is_shared = value in owners or not (is_outermost or value not in block.passes)
                if not (is_shared or value.type.is_weight):
                    sizes.append(self.size(value, op))
                    freed.setdefault(last.get(value, at), []).append(sizes[-1])
            return total(sizes)

        live = made(block.arguments if is_outermost else (), owner, -1)
        found = [live]
        live -= total(freed.get(-1, ()))
        for at, op in enumerate(block.ops):
            live += made(op.results, op, at)
            for inner in (inner for region in op.regions for inner in region):
                found += [live + peak for peak in self.peaks(inner, op, False)]
            if at in freed:
                found.append(live)
                live -= total(freed[at])
        return undominated([*found, live], self.solution.top, self.summary.facts)


def cost_of(solution: Solution, summary: Summary) -> Cost:
    meter, function = _Meter(solution, summary), solution.function
    work = meter.multiply_adds()
    peaks = meter.peaks(function.body[0], function.op, True)
    if len(function.body) > 1:
        meter.left_out[function.op, "the bytes of values past its first block"] = None
    weights = [value for value in meter.known if value.type.is_weight]
    stored = total(meter.size(value, function.op) for value in weights)
    left_out = (Unfollowed(op.line, op.name, why, op.node) for op, why in meter.left_out)
    return Cost(work, maximum(*peaks), stored, tuple(left_out))
