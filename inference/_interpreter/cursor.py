"""One operation in one scope: it reads known values, runs blocks and defines values."""

from __future__ import annotations

import abc
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Self, TypeVar

from affine import Condition, Expr, fresh_name, symbol
from affine.view import Var, view
from inference._interpreter.events import Defined, Entered, Left
from inference._interpreter.scope import Scope, tick
from inference._interpreter.state import State
from inference._ir.operations import (
    INDEX_BITS,
    MAX_NAMED_ELEMENTS,
    Block,
    Op,
    Value,
    ValueType,
    values_used_by,
)
from inference._memory.places import one_of, whole
from inference._types.errors import ShapeError
from inference._types.formulas import ONE, ZERO, in_signed_range
from inference._types.types import MemRefType, Shape, TensorType, Type, formulas_of
from inference._values import tensors
from inference._values.contents import Bounded, Provenance, Table
from inference._values.evaluator import Element, NoFormulaError
from inference._values.known import Known, Pointer, Shaped, place_of_value, with_place

_PLAIN_NAME = re.compile(r"(?!([eu]\d+_*|not|and|or|mod|min|max|True|False)$)[A-Za-z_]\w*")
_Result = TypeVar("_Result")


class Cursor(State, abc.ABC):
    """The part of a `Site` that control flow is built on. `site.py` documents the methods."""

    @abc.abstractmethod
    def visit(self) -> None:
        """Runs the operation, and defines its results."""

    @abc.abstractmethod
    def choose_number(self, condition: Condition, then: Expr, otherwise: Expr) -> Expr: ...
    @abc.abstractmethod
    def each_index(self, shape: Shape, body: Callable[[Self, Shape], _Result]) -> _Result: ...

    def attribute(self, name: str) -> Any:
        return self.operation.attribute(name)

    def within(self, scope: Scope) -> Self:
        return type(self)(self.walk, self.operation, scope, self.step)

    def on_behalf_of(self, op: Op) -> Self:
        return type(self)(self.walk, op, self.scope, self.step)

    def loop_variable(self, wanted: str, siblings: Iterable[Expr] = ()) -> Expr:
        name = re.sub(r"\W", "_", wanted.lstrip("%"), flags=re.ASCII)
        taken = {
            *self.walk.signature.variables,
            *self.walk.data_sizes.values,
            *self.scope.loop_names(),
            *map(str, siblings),
        }
        return symbol(fresh_name(name if _PLAIN_NAME.fullmatch(name) else f"v{name}", taken))

    def run(self, block: Block, arguments: Sequence[Known] = ()) -> list[Known]:
        start = Entered(block, self.scope) if self.walk.policy.records_steps else None
        if start is not None:
            self.walk.events.append(start)
        for at, argument in enumerate(block.arguments):
            self._bind_argument(argument, arguments[at] if at < len(arguments) else None)
        for op in _needed_for_passes(block) if self.walk.is_probing else block.ops:
            type(self)(self.walk, op, self.scope).visit()
        if start is not None:
            self.walk.events.append(Left(start))
        return self.known(block.passes)

    def _bind_argument(self, value: Value, given: Known) -> None:
        self.label = value.name if self.scope.parent is None and not self.operands else self.label
        known, kind, place = self.completed(value.type, given), value.type, place_of_value(given)
        found = known.type if isinstance(known, Shaped) else None
        if value in self.walk.shared:
            place = whole(replace(self.walk.shared[value], type=found))
        elif place is None and kind.is_buffer:
            place = one_of([None], value.name, found, tick())
        if given is known and isinstance(known, Expr) and kind.bits not in (0, INDEX_BITS):
            if isinstance(view(known), Var) and self.is_opaque(known):
                self.grant(in_signed_range(known, kind.bits))  # a stand-in is still of its type
        self.define(value, with_place(known, place))

    def define(self, value: Value, known: Known) -> None:
        walk = self.walk
        walk.known[value] = known
        walk.events.append(Defined(value, known, not walk.calls, self.scope.is_dead))
        if isinstance(known, Shaped | Pointer):
            walk.has_places |= known.place is not None
            if walk.policy.writes_code and isinstance(known, Shaped):
                self._exists(known.type.shape)

    def _exists(self, shape: Shape) -> None:
        """No size of a value that exists is negative."""
        for size in shape:
            if size.constant is None and (fact := size >= 0) not in self.scope.settled:
                if self.holds(fact) or self.scope.define(fact, restricts=True):
                    self.scope.settled.add(fact)

    def completed(self, kind: ValueType, known: Known) -> Known:
        """What a rule found for a value of this type, opaque where it found nothing."""
        if kind.is_open:
            return self._opened(kind, known)
        if kind.template is not None:
            if isinstance(known, Shaped):
                return Shaped(self._fitted(kind.template, known.type), known.contents)
            contents = Bounded(Provenance.INPUTS) if self.gives_data else None
            return Shaped(self._fitted(kind.template, None), contents)
        if known is None and kind.is_vector:
            return Bounded(Provenance.INPUTS if self.gives_data else Provenance.OTHER)
        if known is not None or not kind.bits:
            return known
        e = self.fresh()
        if kind.bits not in (1, INDEX_BITS):
            self.scope.assume(in_signed_range(e, kind.bits))
        return e >= 1 if kind.bits == 1 else e

    def _opened(self, kind: ValueType, known: Known) -> Known:
        """Of what is only stated, just the rank is believed, and only if no rule found one.

        A short list of integers may well become a shape, so each element gets a formula.
        """
        if known is None and kind.stated is not None:
            sizes = [self.fresh(is_size=True) for _ in kind.stated.shape]
            known = Shaped(TensorType(sizes, kind.stated.element))
        if not isinstance(known, Shaped) or len(known.type.shape) > 1:
            return known
        element = known.type.element
        count = known.type.shape[0].constant if known.type.shape else 1
        if element not in ("i64", "i32", "i1") or count is None or count > MAX_NAMED_ELEMENTS:
            return known
        if known.elements is not None and all(e is not None for e in known.elements):
            return known

        def named(tensor: Shaped, index: Shape) -> Element:
            if (e := tensors.element_at(self, tensor, index)) is not None:
                return e
            return self.bounded(ZERO, ONE) >= 1 if element == "i1" else self.fresh(is_data=True)

        indices = tensors.indices_of((count,) if known.type.shape else ())
        return Shaped(known.type, Table(tuple(named(known, at) for at in indices), known.source))

    def _fitted(self, declared: Type, found: Type | None) -> Type:
        """The declared type, with a formula in place of each `?`."""
        if found is not None and self.walk.declared_as.get(id(found)) is declared:
            return found
        slots, rank = formulas_of(declared), len(declared.shape)
        formulas: list[Expr | None] = []
        if found is not None:
            if len(found.shape) != rank:
                problem = f"the result has rank {len(found.shape)}, but is declared"
                raise ShapeError(self.op, f"{problem} {declared.to_mlir()}")
            formulas += found.shape
            if isinstance(found, MemRefType) and found.strides is not None:
                formulas += [*found.strides, found.offset]
        fitted = []
        for at, slot in enumerate(slots):
            formula = formulas[at] if at < len(formulas) else None
            if slot.constant is None:
                fitted.append(self.fresh(is_size=at < rank) if formula is None else formula)
                continue
            if at < rank and formula is not None and formula != slot:
                why = "dim {} of the result is {}, but is declared as {}"
                self.require(formula.eq(slot), why, at, formula, slot)
            fitted.append(slot)
        result = self.walk.filled(declared, tuple(fitted))
        self.walk.declared_as[id(result)] = declared
        return result

    def number(self, value: Value) -> Expr:
        known = self.walk.known.get(value)
        if not isinstance(known, Expr):
            raise _unread(value)
        return known

    def numbers(self, values: Iterable[Value]) -> Shape:
        return tuple(self.number(value) for value in values)

    def flag(self, value: Value) -> Condition:
        known = self.walk.known.get(value)
        if not isinstance(known, Condition):
            raise _unread(value)
        return known

    def shaped(self, value: Value) -> Shaped:
        known = self.walk.known.get(value)
        if not isinstance(known, Shaped):
            raise _unread(value)
        return known

    def type(self, value: Value) -> Type:
        return self.shaped(value).type

    def declared(self) -> Type:
        template = self.results[0].type.template
        if template is None:
            raise _unread(self.results[0])
        return template


def _needed_for_passes(block: Block) -> list[Op]:
    """Just the operations that the values which the block passes on depend on."""
    wanted, ops = set(block.passes), []
    for op in reversed(block.ops):
        if not wanted.isdisjoint(op.results):
            wanted.update(values_used_by(op))
            ops.append(op)
    return ops[::-1]


def _unread(value: Value) -> NoFormulaError:
    if value.type.is_open:
        return NoFormulaError("the rank of an operand is not known")
    return NoFormulaError(f"a value of type {value.type.text or 'unknown'} is not read")
