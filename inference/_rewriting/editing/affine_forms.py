"""Reads the maps of `affine` operations as formulas over values, and writes such formulas back."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from affine import Expr, LimitError, as_expr, symbol
from affine.view import FloorDiv, Max, Min, Mod, Product, view, walk
from inference._frontends.mlir.decoding import DYNAMIC
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._rewriting.editing.draft import Draft
from inference._rewriting.editing.editor import Editor
from inference._rewriting.editing.roles import ACCESSES, MAPS
from inference._rewriting.editing.syntax import TextRange
from inference._rewriting.editing.values import Role, Ssa, listed
from inference._types.formulas import conjuncts, margin_of, zero_of

_VARIABLE = re.compile(r"_v(\d+)")
_STEP = re.compile(r"\s*step\s*(?:\([^()]*\)|\w+)")
_LARGEST = 2**63 - 1
_DEEPEST = 64  # the next round must read it, within the brackets of its regions


class Form(NamedTuple):
    """`groups` has one formula for each subscript or constraint, or the arms of each bound, lower
    bounds first. `zeros` tells which constraints are `== 0` rather than `>= 0`."""

    groups: list[list[Expr]]
    zeros: Sequence[bool] = ()


class Placed(NamedTuple):
    dims: list[Ssa]
    symbols: list[Ssa]

    @property
    def operands(self) -> list[Ssa]:
        return [*self.dims, *self.symbols]

    def text(self, results: Iterable[Expr], relations: Sequence[str] | None = None) -> str:
        """The text of a map, or with relations that of a set."""
        dims = [f"d{at}" for at in range(len(self.dims))]
        symbols = [f"s{at}" for at in range(len(self.symbols))]
        names = {v.variable: symbol(n) for v, n in zip(self.operands, dims + symbols, strict=True)}
        shown = [str(e.substitute(names)) for e in results]
        head = f"({listed(dims)})" + (f"[{listed(symbols)}]" if symbols else "")
        steps = (1 if mark == "(" else -1 for mark in re.findall(r"[()]", "".join(shown)))
        if max(itertools.accumulate(steps), default=0) > _DEEPEST:
            raise LimitError(f"its formula would be more than {_DEEPEST} brackets deep")
        if relations is None:
            return f"affine_map<{head} -> ({listed(shown)})>"
        pairs = zip(shown, relations, strict=True)
        return f"affine_set<{head} : ({listed(f'{e} {relation} 0' for e, relation in pairs)})>"

    @property
    def arguments(self) -> str:
        return f"({listed(self.dims)})" + (f"[{listed(self.symbols)}]" if self.symbols else "")


def term(value: Ssa) -> Expr:
    return value.variable if value.literal is None else as_expr(value.literal)


def listed_terms(op: MlirOp, names: Iterable[str], operands: Iterator[Ssa]) -> list[list[Expr]]:
    """Lists of numbers and operands, such as a slice's sizes. Each takes the operands it needs."""
    return [
        [term(next(operands)) if n == DYNAMIC else as_expr(n) for n in op.attribute(name)]
        for name in names
    ]


def values_in(editor: Editor, formulas: Iterable[Expr]) -> list[Ssa]:
    names = sorted({name for e in formulas for name in e.variables})
    return [editor.values[int(name[2:])] for name in names]


def placed(editor: Editor, formulas: Sequence[Expr], is_strict: bool) -> Placed | None:
    """Which operands are dims and which symbols, if a map can state the formulas at all.

    A strict operation takes only what has the role. The others take any value that is no mere dim
    as a symbol.
    """
    values = values_in(editor, formulas)
    symbols = {value for value in values if value.role is Role.SYMBOL}
    for part in (part for e in formulas for part in walk(e)):
        node, fixed = view(part), []
        if isinstance(node, Min | Max) or not fits_index(part):
            return None
        if isinstance(node, FloorDiv | Mod):
            fixed = [node.divisor]
        elif isinstance(node, Product):  # all factors but one must be symbols
            fixed = sorted(node.factors, key=lambda e: _mobility(editor, e))[:-1]
        for value in values_in(editor, fixed):
            if value not in symbols and (is_strict or value.may_be_dim):
                return None
            symbols.add(value)
    if is_strict and any(value.role is Role.NONE for value in values):
        return None
    return Placed([v for v in values if v not in symbols], [v for v in values if v in symbols])


def _mobility(editor: Editor, e: Expr) -> int:
    values = values_in(editor, [e])
    return max((value.may_be_dim + (value.role < Role.SYMBOL) for value in values), default=0)


def fits_index(e: Expr) -> bool:
    """Whether the numbers in its outermost sum can be written."""
    node = view(e)
    numbers = [weight for _, weight in getattr(node, "terms", ())]
    return all(abs(n) <= _LARGEST for n in (*numbers, getattr(node, "constant", e.constant or 0)))


def read_form(editor: Editor, op: MlirOp) -> Form:
    operands = iter(editor.operands(op)[ACCESSES.get(op.name, -1) + 1 :])
    groups: list[list[Expr]] = []
    for name in MAPS[op.name]:
        given = op.attribute(name)
        bound = dict(zip(given.dims + given.symbols, map(term, operands), strict=False))
        if op.name == "affine.if":
            parts = conjuncts(given.condition)
            if not parts:
                return Form([[as_expr(0)]], [True])
            sides = [(zero_of(part), margin_of(part)) for part in parts]
            found = [zero if zero is not None else margin for zero, margin in sides]
            groups = [[as_expr(-1) if e is None else e.substitute(bound)] for e in found]
            return Form(groups, [zero is not None for zero, _ in sides])
        results = iter([e.substitute(bound) for e in given.results])
        counts = [1] * len(given.results) if op.name in ACCESSES else [len(given.results)]
        if op.name == "affine.parallel":
            counts = op.attribute(name.replace("Map", "Groups"))
        groups += [list(itertools.islice(results, count)) for count in counts]
    return Form(groups)


def _sides(op: MlirOp, form: Form) -> list[list[list[Expr]]]:
    """The groups of each of its maps."""
    half = len(form.groups) // 2
    return [form.groups[:half], form.groups[half:]] if len(MAPS[op.name]) == 2 else [form.groups]


def _flat(groups: list[list[Expr]]) -> list[Expr]:
    return [e for group in groups for e in group]


def write_form(
    editor: Editor, op: MlirOp, form: Form, has_unit_steps: bool = False, draft: Draft | None = None
) -> bool:
    """Restates an access, a loop or a branch. If `affine` would refuse that, it changes nothing."""
    sides = _sides(op, form)
    places = [each for side in sides if (each := placed(editor, _flat(side), is_strict=True))]
    if len(places) < len(sides):
        return False
    draft = draft or editor.draft(op)
    relations = ["==" if zero else ">=" for zero in form.zeros] if form.zeros else None
    maps = [each.text(_flat(side), relations) for each, side in zip(places, sides, strict=True)]
    maps = list(map(editor.aliases.spelled, maps))
    kept = draft.operands[: ACCESSES.get(op.name, -1) + 1]
    carried = draft.carried if op.name == "affine.for" else []
    operands = [*kept, *(value for each in places for value in each.operands), *carried]
    if draft.is_generic:
        counts = [len(each.operands) for each in places] + [len(carried)]
        draft.set_generic(operands, counts if op.name == "affine.for" else [])
        _write_attributes(draft, maps, sides, has_unit_steps)
        return True
    draft.operands = operands
    if op.name in ACCESSES:
        draft.put(draft.group("["), f"[{listed(_inline(editor, e) for e in _flat(sides[0]))}]")
    elif op.name == "affine.if":
        draft.put(set_span(draft), maps[0] + places[0].arguments)
    else:
        _write_bounds(editor, draft, list(zip(maps, places, sides, strict=True)), has_unit_steps)
    return True


def set_span(draft: Draft) -> TextRange:
    """Where the set of an `affine.if` stands, with its operands."""
    end = draft.group("(")[1]
    symbols = re.compile(r"\s*\[[^\]]*\]").match(draft.head, end)
    return draft.find(r"\.if\s*").end(), symbols.end() if symbols else end


def _write_attributes(
    draft: Draft, maps: list[str], sides: list[list[list[Expr]]], has_unit_steps: bool
) -> None:
    for name, text, side in zip(MAPS[draft.op.name], maps, sides, strict=True):
        draft.set_attribute(name, text)
        if draft.op.name == "affine.parallel" and side:
            counts = f"dense<[{listed(map(len, side))}]> : tensor<{len(side)}xi32>"
            draft.set_attribute(name.replace("Map", "Groups"), counts)
    if has_unit_steps and draft.op.name == "affine.for":
        draft.set_attribute("step", "1 : index")
    elif has_unit_steps:
        draft.set_attribute("steps", str([1] * len(sides[0])))


def _inline(editor: Editor, e: Expr) -> str:
    """The formula as accesses and parallel loops spell it."""

    def spelled(found: re.Match[str]) -> str:
        value = editor.values[int(found[1])]
        return f"symbol({value})" if value.role is Role.SYMBOL else str(value)

    return _VARIABLE.sub(spelled, str(e))


def parallel_bound(editor: Editor, word: str, arms: Sequence[Expr]) -> str:
    """`word` is `min` or `max`."""
    shown = listed(_inline(editor, e) for e in arms)
    return f"{word}({shown})" if len(arms) > 1 else shown


def _write_bounds(
    editor: Editor,
    draft: Draft,
    sides: list[tuple[str, Placed, list[list[Expr]]]],
    has_unit_steps: bool,
) -> None:
    bounds = []
    for word, (text, place, groups) in zip(("max", "min"), sides, strict=True):
        if draft.op.name == "affine.parallel":
            bounds.append(f"({listed(parallel_bound(editor, word, arms) for arms in groups)})")
        elif len(groups[0]) > 1:
            bounds.append(f"{word} {text}{place.arguments}")
        elif groups[0][0].constant is not None:
            bounds.append(str(groups[0][0]))
        elif place.symbols and groups[0] == [place.symbols[0].variable]:
            bounds.append(str(place.symbols[0]))
        else:
            bounds.append(text + place.arguments)
    start = draft.find(r"=\s*").end()
    if draft.op.name == "affine.parallel":
        end = draft.group("(", 1, start)[1]
    else:
        end = draft.find(r"\s*(?:(?<![\w#$.-])(?:step\s+\d|iter_args\b)|\{)").start()
    if has_unit_steps and (step := _STEP.match(draft.head, end)):
        end = step.end()
    draft.put((start, end), " to ".join(bounds))
