"""The part of `resolve-sizes` that turns each `?` that is a constant into that number.

An operation with a rule in `retyping/` takes and gives the most static types that it can. Any
other keeps the types that it has, and gets its operands through casts.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from affine import FALSE
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._ir.operations import Value
from inference._rewriting.body import Body
from inference._rewriting.editing.signatures import called_by, set_signature
from inference._rewriting.editing.type_text import Sizes, sizes_of, with_sizes
from inference._rewriting.editing.values import Line, Ssa
from inference._rewriting.passes.retyping.change import Change, clash
from inference._rewriting.passes.retyping.table import CASTS, rule_for
from inference._rewriting.passes.static_signatures import StaticSignature, constant_sizes, exits
from inference._rules.needs import Outcome
from inference._values.known import Shaped, names_of


class Retyper:
    def __init__(self, body: Body, signatures: Mapping[MlirOp, StaticSignature]) -> None:
        self.body, self.editor, self._signatures = body, body.editor, signatures
        self._waits = False  # for the next round, whose analysis knows the new arguments
        self.passed: dict[MlirOp, Sequence[str]] = {}  # per terminator, the types that it must give
        self._sources: dict[Ssa, Ssa] = {}  # of each cast

    def sizes(self, op: MlirOp, value: Value) -> Sizes:
        return constant_sizes(self.body, op, value)

    def static(self, op: MlirOp, value: Value) -> str:
        text = self.editor.value(value).type
        is_open = "?" in text and sizes_of(text) and not value.type.text.startswith("!")
        return with_sizes(text, self.sizes(op, value)) if is_open else text

    def at_hand(self, op: MlirOp, value: Value) -> str:
        """The static type if a value of that type exists, and else the type that this one has."""
        wanted, current = self.static(op, value), self.editor.value(value)
        return wanted if self._uncast(current, wanted) else current.type

    def number(self, op: MlirOp, value: Value) -> int | None:
        formula = self.editor.value(value).formula
        found = None if formula is None else self.body.simplified(op, formula).constant
        return found if found is not None and abs(found) < 2**63 else None

    def _uncast(self, value: Ssa | None, wanted: str) -> Ssa | None:
        while value is not None and value.type != wanted:
            value = self._sources.get(value)
        return value

    def _coerced(self, op: MlirOp, value: Ssa, declared: str, wanted: str) -> Ssa:
        key = "cast", value, wanted
        if found := self._uncast(value, wanted) or self.body.available.find(key):
            return found
        if clash(sizes_of(value.type) or (), sizes_of(wanted) or ()):
            # No run gets here, but MLIR would refuse a single cast.
            value = self._coerced(op, value, declared, declared)
        cast = self.editor.new(wanted, "%cast", known=value.known)
        spelled = self.editor.aliases.spelled
        text = (
            f"{wanted.partition('<')[0]}.cast {value} : {spelled(value.type)} to {spelled(wanted)}"
        )
        self.editor.insert(op, [Line(text, [cast])])
        self.body.available.remember(key, cast)
        return cast

    def _is_invalid(self, op: MlirOp) -> bool:
        """Whether it can never run at these sizes. MLIR would then refuse its static types."""
        for need, outcome, _ in self.body.solution.needs(op):
            if outcome is not Outcome.PROVED and (
                need.condition == FALSE or self.body.holds(op, ~need.condition)
            ):
                self.body.note(op, f"it is invalid at these sizes: {need.why}")
                return True
        return False

    def _change(self, op: MlirOp) -> Change:
        declared = [value.type.text for value in op.operands]
        rule = rule_for(op)
        if op in self.passed:
            return Change(self.passed[op])
        callee = called_by(op)
        if callee is not None and callee in self._signatures:
            return Change(*self._signatures[callee][:2])
        is_refused = self._waits or op.line in self.body.refused
        if rule is None or is_refused or not self.body.is_reached(op):
            return Change(declared)
        values = (*op.operands, *op.results)
        if all(self.static(op, value) == value.type.text for value in values):
            return Change(declared)
        return (not self._is_invalid(op) and rule(self, op)) or Change(declared)

    def visit(self, op: MlirOp) -> None:
        if not any("?" in value.type.text for value in (*op.operands, *op.results)):
            return
        editor, change = self.editor, self._change(op)
        is_changed = False
        for at, (value, wanted) in enumerate(zip(op.operands, change.operands, strict=True)):
            current = editor.value(value)
            is_changed |= wanted != value.type.text
            if current.type != wanted:
                editor.draft(op).set_shaped_operand(
                    at, self._coerced(op, current, value.type.text, wanted)
                )
        for value, wanted in zip(op.results, change.results, strict=False):
            is_changed |= wanted != value.type.text
            editor.original(value).type = wanted
        if change.edit is not None and is_changed:
            change.edit(editor.draft(op))
        if op.name in CASTS:
            source, result = editor.operands(op)[0], editor.original(op.results[0])
            self._sources[result] = source
            if source.type == result.type:
                editor.substitute(op.results[0], source)
                editor.erase(op)
        if is_changed and op not in editor.erased:
            editor.draft(op).show_types()

    def specialize(self, signature: StaticSignature) -> None:
        arguments = self.body.function.regions[0][0].arguments
        for value, text in zip(arguments, signature.inputs, strict=True):
            self.editor.original(value).type = text
        self.passed |= dict.fromkeys(exits(self.body), signature.results)
        self._waits = signature.is_news
        set_signature(self.editor, signature.inputs, signature.results)


def _has_constant_size(body: Body) -> bool:
    """Whether the walk may find anything to do: most models have thousands of values, and none."""
    solution, seen = body.solution, set()
    for op in body.editor.ops:
        if (point := solution.point_before(op)) is None:
            continue
        for value in (*op.operands, *op.results):
            if "?" in value.type.text and isinstance(known := solution.known(value), Shaped):
                key = id(point.facts), id(known.type), value.type.text
                if key not in seen and constant_sizes(body, op, value) != (
                    sizes_of(value.type.text) or ()
                ):
                    return True
                if key not in seen and names_of(known).isdisjoint(solution.opaque):
                    seen.add(key)
    return False


def make_static(body: Body, signatures: Mapping[MlirOp, StaticSignature]) -> None:
    retyper = Retyper(body, signatures)
    if body.function in signatures:
        retyper.specialize(signatures[body.function])
    elif not (signatures or _has_constant_size(body)):
        return
    body.change_all(lambda _, op: retyper.visit(op))
