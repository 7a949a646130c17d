"""`peel`: a loop becomes an interior, where the choices on its variable are decided, and borders.

A *choice* is a minimum, a maximum, a branch or a select. The interior is where each goes the way
that it does in the middle of a long loop, on every iteration of the loops within. One round splits
the outermost loops, and the next goes on within their interiors.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from affine import FALSE, AffineError, Condition, Expr, Facts, Loop, all_of, split_loop
from affine.view import And, Compare, Max, Min, view, walk
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._rewriting.body import Body
from inference._rewriting.editing.affine_forms import Form, read_form, write_form
from inference._rewriting.editing.copying import copy_of, spare_draft
from inference._rewriting.editing.draft import Draft
from inference._rewriting.editing.editor import within
from inference._rewriting.editing.loop_forms import FOR_LOOPS, inits_of
from inference._rewriting.editing.roles import LOOPS
from inference._rewriting.editing.values import Line, Role, Ssa
from inference._rewriting.emitting.bounds import affine_arms
from inference._rewriting.emitting.emitter import Emitter
from inference._rewriting.passes.branches import constraints, decided
from inference._rules.spaces import names_of_loops
from inference._rules.spaces import within as in_range
from inference._types.formulas import narrowed

_MARGINS = (1 << 20, 8, 1, 0)  # in steps, between the middle of a loop and its two ends
_SHORT = 64  # iterations
_MOST_PARTS = 8
_MOST_SUBTERMS = 24  # in a loop's bounds, which each split may make several times as long
_EXTREMES = {
    **dict.fromkeys(("affine.min", "arith.minsi", "arith.minui", "index.mins", "index.minu"), 1),
    **dict.fromkeys(("affine.max", "arith.maxsi", "arith.maxui", "index.maxs", "index.maxu"), -1),
}


def _choices(body: Body, op: MlirOp) -> Iterator[list[Condition]]:
    """For each choice that the operation makes, the conditions of its outcomes."""
    known, meaning = [v.known for v in body.editor.operands(op)], Emitter(body, op).meaning
    if op.name in ("scf.if", "arith.select", "affine.if"):
        flag = all_of(constraints(body, op)) if op.name == "affine.if" else known[0]
        if isinstance(flag, Condition):
            yield [flag, ~flag]
        return
    groups, signs = [[e for e in known if isinstance(e, Expr)]], [_EXTREMES.get(op.name, 0)]
    if op.name in (*LOOPS, "affine.min", "affine.max"):
        groups = [list(map(meaning, arms)) for arms in read_form(body.editor, op).groups]
    if op.name in LOOPS:
        signs = [-1] * (len(groups) // 2) + [1] * (len(groups) // 2)
    for arms, sign in zip(groups, signs, strict=True):
        if sign and len(arms) > 1:
            yield [all_of((other - arm) * sign >= 0 for other in arms) for arm in arms]


def _around(condition: Condition, point: Mapping[str, int]) -> list[Condition]:
    """Comparisons that hold at the point, and together imply a condition that does."""
    node = view(condition)
    if isinstance(node, Compare):
        sides = [node.left < node.right, node.left > node.right]
        return [c for c in sides if c.evaluate(point)] if node.relation == "!=" else [condition]
    parts = [part for part in node.parts if part.evaluate(point)]
    return [
        c for part in (parts if isinstance(node, And) else parts[:1]) for c in _around(part, point)
    ]


def _middle(facts: Facts, loop: Loop, inner: Sequence[Loop]) -> dict[str, int] | None:
    for margin in (steps * loop.step for steps in _MARGINS):
        is_far = (loop.var - margin >= loop.lower) & (loop.var + margin < loop.upper)
        if (there := narrowed(facts, is_far, in_range([loop, *inner]))) is not None:
            if (point := there.prove(FALSE).counterexample) is not None:
                return point
    return None


def _is_border(loop: Loop) -> bool:
    """Whether it has few iterations at all sizes, though not a fixed number."""
    length, facts = loop.upper - loop.lower, narrowed(Facts(), loop.step >= 1)
    return (
        length.constant is None
        and facts is not None
        and facts.implies(length <= loop.step * _SHORT)
    )


class _Peeler:
    def __init__(self, body: Body, op: MlirOp, loop: Loop) -> None:
        self._body, self._op, self._loop, self._editor = body, op, loop, body.editor
        self._facts = body.facts(op, loop.lower, loop.upper, loop.step)
        self.is_tried = False  # whether it has a choice on its variable at all

    def interiors(self) -> Iterator[Loop]:
        """For each comparison that a split can decide, the part of the loop in which it holds."""
        body, loop, own = self._body, self._loop, self._body.solution.point_before(self._op)
        assert own is not None
        for op in within(self._op):
            at = body.solution.point_before(op)
            if at is None or at.is_dead:
                continue
            inner = at.loops[len(own.loops) + 1 :]
            for outcomes in _choices(body, op):
                names = outcomes[0].variables | names_of_loops(inner)
                made = (own.scope.opaque[name].scope for name in own.scope.opaque_in(names))
                if any(scope not in own.scope.ancestry() for scope in made):
                    continue  # data decides it
                if str(loop.var) in names and not any(decided(body, op, c) for c in outcomes):
                    self.is_tried |= str(loop.var) in outcomes[0].variables and not inner
                    yield from self._parts_for(outcomes, inner, own.about(names))

    def _parts_for(
        self, outcomes: list[Condition], inner: Sequence[Loop], facts: Facts
    ) -> Iterator[Loop]:
        loop = self._loop
        if (point := _middle(facts, loop, inner)) is None:
            return
        point = dict.fromkeys(outcomes[0].variables, 0) | point
        for part in next((_around(c, point) for c in outcomes if c.evaluate(point)), ()):
            with suppress(AffineError):
                before, inside, after = split_loop(loop, part, inner, facts=facts)
                if inside is not None and (before or after) and in_range([inside]).evaluate(point):
                    yield inside

    def _set_range(self, emitter: Emitter, draft: Draft, part: Loop) -> None:
        if self._op.name == "scf.for":
            for at, (new, old) in enumerate(
                [(part.lower, self._loop.lower), (part.upper, self._loop.upper)]
            ):
                if new != old:
                    draft.set_operand(at, emitter.affine(emitter.localizer()(new), "%cut"))
            return
        localize = emitter.localizer(lambda value: value.role > Role.NONE)
        groups = read_form(self._editor, self._op).groups
        for at, (e, old, kind) in enumerate(
            [(part.lower, self._loop.lower, Max), (part.upper, self._loop.upper, Min)]
        ):
            if e != old:
                node = view(e)
                arms = node.operands if isinstance(node, Min | Max) and type(node) is kind else [e]
                groups[at] = affine_arms(self._body, self._op, list(map(localize, arms)))
        if not write_form(self._editor, self._op, Form(groups), draft=draft):
            raise AffineError("the bounds of its parts cannot be written as affine bounds")

    def split(self, interiors: Sequence[Loop]) -> bool:
        op, editor, var = self._op, self._editor, self._loop.var
        inside = all_of((each.lower <= var) & (var < each.upper) for each in interiors)
        parts = split_loop(self._loop, inside, facts=self._facts)
        if parts[1] is None or parts[0] is parts[2] is None:
            return False
        emitter, values = Emitter(self._body, op), inits_of(editor, op)
        drafts: list[Draft | None] = []
        for part in parts:
            drafts.append(None if part is None else spare_draft(editor, op))
            if part is not None and (draft := drafts[-1]) is not None:
                for at, value in enumerate(values, len(op.operands) - len(values)):
                    draft.set_operand(at, value)
                self._set_range(emitter, draft, part)
                draft.results = values = [editor.new(v.type.text, v.name) for v in op.results]
        first, middle, last = drafts
        assert middle is not None
        editor.drafts[op] = middle
        editor.insert(op, emitter.lines + self._lines(first))
        editor.after[op] += [Line("", is_pure=False), *self._lines(last)] if last else []
        for old, new in zip(op.results, values, strict=True):
            editor.succeed(old, new)
        return True

    def _lines(self, draft: Draft | None) -> list[Line]:
        results: Sequence[Ssa] = draft.results if draft else ()
        return [Line(copy_of(self._editor, draft), results, is_pure=False)] if draft else []


def _has_many_parts(op: MlirOp) -> bool:
    assert op.parent is not None
    alike = [each for each in op.parent.inner() if each.name == op.name]
    outline = [inner.name for inner in within(op)]
    return sum([inner.name for inner in within(each)] == outline for each in alike) >= _MOST_PARTS


def _change(body: Body, op: MlirOp) -> None:
    loop, at = body.loop_of(op), body.solution.point_before(op)
    if loop is None or at is None or body.lies_in_changed(op):
        return
    if any(map(_is_border, (*at.loops, loop))):
        return
    if len({*walk(loop.lower), *walk(loop.upper)}) > _MOST_SUBTERMS:
        if any(any(_choices(body, inner)) for inner in within(op)):
            body.note(op, f"its bounds have more than {_MOST_SUBTERMS} subterms")
        return
    peeler = _Peeler(body, op, loop)
    interiors = list(dict.fromkeys(peeler.interiors()))
    if not interiors:
        if peeler.is_tried and not body.holds(op, loop.step >= 1):
            body.note(op, "its step is not known to be positive; --assume can say that it is")
        elif peeler.is_tried:
            body.note(op, "its body has a choice on its variable that no bound decides")
    elif op.regions[0][0].arguments[0].type.text != "index" or op.attribute("unsignedCmp"):
        body.note(op, "only a loop that counts a signed index is split")
    elif _has_many_parts(op):
        body.note(op, f"it has been split into {_MOST_PARTS} parts already")
    else:
        try:
            is_done = peeler.split(interiors)
        except AffineError:
            is_done = False
        if not is_done:
            peeler.split(interiors[:1])


def peel(body: Body) -> None:
    body.visit(lambda op: op.name in FOR_LOOPS, _change)
