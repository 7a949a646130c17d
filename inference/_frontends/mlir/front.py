"""Answers the pass for one symbol table: its functions, and which rule runs for which operation."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, cast

from inference._frontends.mlir import work
from inference._frontends.mlir.decoding import Entry, callee_of, qualified
from inference._frontends.mlir.entries import entry_for
from inference._frontends.mlir.functions import functions_of, is_for_kernels, loose_code
from inference._frontends.mlir.reading.bindings import MlirOp, Module
from inference._frontends.mlir.reading.source import ProgramSource, read_source
from inference._frontends.program import Program
from inference._interpreter.front_end import Function
from inference._interpreter.site import Rule, Site
from inference._ir.effects import PURE, UNKNOWN, Effects
from inference._ir.operations import Op
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known

if TYPE_CHECKING:
    from inference._frontends.custom import UserRule


def effects_of(op: Op) -> Effects:
    """An operation without an entry may do anything, unless MLIR says that it only computes."""
    if (entry := entry_for(op.name)) is not None:
        return entry.effects
    if op.name.endswith((".return", ".yield")) and not op.results:
        return PURE
    if op.attribute("sym_name") is not None and not (op.operands or op.results):
        return PURE  # it only declares something
    kinds = [value.type for value in (*op.operands, *op.results)]
    has_elements = any(kind.template or kind.is_buffer or kind.is_unranked for kind in kinds)
    if not has_elements and cast(MlirOp, op).mlir_effects() == []:
        return PURE
    may_assert = not op.results and any(kind.bits == 1 for kind in kinds)
    return UNKNOWN._replace(may_stop=may_assert)


def _refusal(attribute: str) -> Rule:
    def refuse(_: Site) -> Known:
        raise NoFormulaError(f"its attribute `{attribute}` is not understood")

    return refuse


def checked_rule(op: Op, entry: Entry) -> Rule | None:
    """The entry's rule, unless the operation has an attribute that it does not understand."""
    if entry.rule is None:
        return None
    for name in op.attribute_names():
        if name not in entry.understood and cast(MlirOp, op).is_inherent(name):
            return _refusal(name)
    return work.counting(op, entry.rule) if op.name in work.COUNTED else entry.rule


class MlirFrontEnd:
    """`with_kernels` adds the functions of its GPU modules, so that launches are followed, and
    any code that stands outside a function."""

    def __init__(
        self, module: Module, user_rules: Mapping[str, UserRule], with_kernels: bool = False
    ) -> None:
        self._module = module
        self._user_rules: dict[str, Rule] = {}
        if user_rules:  # they bring the shape calls with them, which take time to load
            from inference._frontends.custom import adapted

            self._user_rules = {name: adapted(rule) for name, rule in user_rules.items()}
        self._functions = functions_of(module, with_kernels)
        if with_kernels and (loose := loose_code(module, effects_of)) is not None:
            self._functions[loose.label] = loose

    def functions(self) -> Mapping[str, Function]:
        return self._functions

    def rule_for(self, op: Op) -> Rule | None:
        if op.name in self._user_rules:
            return self._user_rules[op.name]
        entry = entry_for(op.name)
        return None if entry is None else checked_rule(op, entry)

    def effects(self, op: Op) -> Effects:
        return effects_of(op)

    def users_of(self, name: str) -> Iterable[Op]:
        return self._users.get(name, ())

    @functools.cached_property
    def _users(self) -> dict[str, list[Op]]:
        found: dict[str, list[Op]] = {}
        for op in self._module.root.descendants():
            names = op.symbols_named()
            callee = callee_of(op) if names else None
            if callee == "::".join(names):
                found.setdefault(callee, []).append(op)
                continue
            for pair in itertools.pairwise(names):  # it may be a kernel within its module
                found.setdefault("::".join(pair), []).append(self._module.root)
            for name in names:
                # A call covers its callee alone. The root stands for any other use.
                if callee and names.count(name) == 1 and callee.split("::")[-1] == name:
                    found.setdefault(callee, []).append(op)
                else:
                    for key in {name, qualified(op, name)}:
                        found.setdefault(key, []).append(self._module.root)
        return found


def read_mlir(
    source: ProgramSource, name: str, user_rules: Mapping[str, UserRule], is_whole: bool = False
) -> Program:
    read = read_source(source, name, is_whole)
    fronts = [
        MlirFrontEnd(each, user_rules, with_kernels=True)
        for each in read.modules
        if not is_for_kernels(each)
    ]
    roots = dict.fromkeys(each.root for each in read.modules) if user_rules else ()
    names = {op.name for root in roots for op in root.descendants()}
    unused = tuple(name for name in user_rules if name not in names)
    return Program(read.path, read.text, fronts, unused_rules=unused)
