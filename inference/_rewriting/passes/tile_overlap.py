"""Whether a structured operation writes a buffer that it also reaches in another way.

Its iterations may then depend on one another, whatever its iterator types say. Those types do allow
any order where the program shows no overlap, so two arguments need no word that they are apart.
"""

from __future__ import annotations

from collections.abc import Collection

from affine import Expr, Loop, all_of, eq, fresh_name, symbol
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._interpreter.events import MemoryAccess, Mode
from inference._interpreter.scope import Moment
from inference._memory.aliasing import apart_if, meeting
from inference._rewriting.body import Body
from inference._rules.spaces import names_of_loops, within
from inference._types.formulas import narrowed
from inference._types.types import Shape, names_in


def _never_meet(
    at: Moment, write: MemoryAccess, other: MemoryAccess, first: Shape, second: Shape
) -> bool:
    """Whether no iteration of the one reaches an element that any iteration of the other does."""
    loops: list[Loop] = [*other.point.loops[len(at.loops) :], *other.lanes]
    taken = names_of_loops([*write.lanes, *loops, *at.loops]) | names_in([*first, *second])
    copies: dict[Expr, Expr] = {p.var: symbol(fresh_name(f"other_{p.var}", taken)) for p in loops}
    meets = all_of(eq(a, b.substitute(copies)) for a, b in zip(first, second, strict=True))
    inside = within(write.lanes) & within(loops).substitute(copies)
    facts = narrowed(at.about(taken), inside)
    return facts is None or facts.prove(~meets).holds is True


def _obstacle(
    write: MemoryAccess, other: MemoryAccess, shared: Collection[int], keeps_reductions: bool
) -> str | None:
    """None if the two are no obstacle, and else what must be apart for that, if anything would
    do."""
    a, b, at = write.place, other.place, write.point
    if a is None or b is None:
        return ""
    if other is not write and (pairs := apart_if(a, b, shared, at.time)) is not None:
        return " and ".join(min(pairs)) if pairs else None
    if write.subscripts is None or other.subscripts is None:
        return ""
    found = meeting(a, write.subscripts, b, other.subscripts, shared, at.time)
    if found is None:
        return ""
    if other is write:
        is_by_subscripts = a.frame.keeps_apart and len(found.first) == len(
            a.locate(write.subscripts)
        )
        return None if a.is_one_to_one and is_by_subscripts else ""
    # To update an element in place is harmless, if the iterations that share it keep their order.
    if keeps_reductions and other.op is write.op and found.first == found.second:
        return None
    return None if _never_meet(at, write, other, found.first, found.second) else ""


def overlap(body: Body, op: MlirOp, keeps_reductions: bool) -> str:
    """Why the iterations of the operation may not be reordered, if they may not."""
    if not any(value.type.is_buffer for value in op.operands):
        return ""
    inner = {op, *op.descendants()}
    accesses = [
        each
        for each in body.solution.accesses
        if each.op in inner and each.mode is not Mode.VIEW
        if each.operand is None or each.operand.type.is_buffer
    ]
    for write in (each for each in accesses if each.op is op and each.writes and each.operand):
        for other in accesses:
            found = _obstacle(write, other, body.shared_arguments, keeps_reductions)
            if found == "" and write.operand is not None:
                return f"its output {write.operand.name} may overlap another buffer that it uses"
            if found and body.needs_word_on_aliases:
                return f"{found} may overlap; --no-alias says that they do not"
    return ""
