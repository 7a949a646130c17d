"""The pickle format. Stored pickles name `affine.stored.load`, so this module never moves.

Format 1 is `load(1, kind, fields)`. `kind` is an exported class, such as `"affine.Loop"`, and
`fields` are the keyword arguments of its constructor. An expression or a condition is its printed
`text`, with `steps` of `(name, text)` that spell out each large subterm once.
"""

from __future__ import annotations

import copyreg
import dataclasses
import importlib
from collections.abc import Callable
from typing import Any

from affine._errors import AffineError
from affine._facts import Facts, Verdict
from affine._values.condition import Condition, written_exprs
from affine._values.condition_text import show_condition
from affine._values.condition_walks import map_sides
from affine._values.expr import Atom, Expr, of_atom
from affine._values.maps import AffineMap
from affine._values.parser import parse, parse_condition
from affine._values.printer import Printer
from affine._values.sets import IntegerSet
from affine._values.traverse import fresh_name, subterms

__all__ = ["load"]

FORMAT = 1
_LARGE = 1000
_Renaming = Callable[[str], str]
_OUTGOING: list[_Renaming] = []
_INCOMING: list[_Renaming] = []
_Migration = Callable[[dict[str, Any]], dict[str, Any]]
_MIGRATIONS: dict[str, _Migration] = {}


def register_migration(kind: str, migrate: _Migration) -> None:
    """How to restate stored fields that the constructor of this kind no longer takes."""
    _MIGRATIONS[kind] = migrate


def register_local_names(outgoing: _Renaming, incoming: _Renaming) -> None:
    """How to respell, in a text, the variables whose names mean something in this process only."""
    _OUTGOING.append(outgoing)
    _INCOMING.append(incoming)


def _renamed(text: str, renamings: list[_Renaming]) -> str:
    for rename in renamings:
        text = rename(text)
    return text


def _renamed_point(
    point: dict[str, int] | None, renamings: list[_Renaming]
) -> dict[str, int] | None:
    return point and {_renamed(name, renamings): value for name, value in point.items()}


def load(version: int, kind: str, fields: dict[str, Any]) -> Any:
    """Rebuild a pickled value."""
    package, _, name = kind.partition(".")
    if version > FORMAT:
        raise AffineError(f"this pickle has format {version}; upgrade affine-shapes to read it")
    if kind in ("affine.Expr", "affine.Condition"):
        shared: dict[str, Expr] = {}
        for step, text in fields["steps"]:
            shared[step] = parse(_renamed(text, _INCOMING)).substitute(shared)
        text = _renamed(fields["text"], _INCOMING)
        if name == "Expr":
            return parse(text).substitute(shared)
        condition = parse_condition(text)
        return map_sides(condition, lambda side: side.substitute(shared)) if shared else condition
    if kind == "affine.Facts":
        return Facts(*fields["conditions"])
    if kind == "affine.Verdict":
        fields = fields | {"counterexample": _renamed_point(fields["counterexample"], _INCOMING)}
    if (
        package not in ("affine", "inference")
        or name not in importlib.import_module(package).__all__
    ):
        raise AffineError(f"this pickle holds a {kind}, which this release does not have")
    return getattr(importlib.import_module(package), name)(**_MIGRATIONS.get(kind, dict)(fields))


def _as_text(value: Expr | Condition) -> dict[str, Any]:
    atoms = subterms([value] if isinstance(value, Expr) else written_exprs(value))
    taken = frozenset(atom.name for atom in atoms)
    names: dict[Atom, str] = {}
    steps: list[tuple[str, str]] = []
    for atom in atoms:
        if atom.size > _LARGE:
            steps.append((fresh_name(f"_{len(steps)}", taken), Printer(names).show(of_atom(atom))))
            names[atom] = steps[-1][0]
    show = Printer(names).show
    text = show(value) if isinstance(value, Expr) else show_condition(value, show)
    return {
        "text": _renamed(text, _OUTGOING),
        "steps": tuple((name, _renamed(step, _OUTGOING)) for name, step in steps),
    }


def _verdict_fields(verdict: Verdict) -> dict[str, Any]:
    point = _renamed_point(verdict.counterexample, _OUTGOING)
    return {"holds": verdict.holds, "counterexample": point, "reason": verdict.reason}


def register(kind: str, cls: type, fields: Callable[[Any], dict[str, Any]]) -> None:
    copyreg.pickle(cls, lambda value: (load, (FORMAT, kind, fields(value))))


def _attributes(*names: str) -> Callable[[Any], dict[str, Any]]:
    return lambda value: {name: getattr(value, name) for name in names}


def register_records(package: str, exported: dict[str, Any]) -> None:
    """Pickle each exported dataclass by its public name and its constructor's fields."""
    for name, cls in exported.items():
        if isinstance(cls, type) and dataclasses.is_dataclass(cls):
            fields = [field.name for field in dataclasses.fields(cls) if field.init]
            register(f"{package}.{name}", cls, _attributes(*fields))


register("affine.Expr", Expr, _as_text)
register("affine.Condition", Condition, _as_text)
register("affine.Facts", Facts, _attributes("conditions"))
register("affine.Verdict", Verdict, _verdict_fields)
register("affine.AffineMap", AffineMap, _attributes("dims", "results", "symbols"))
register(
    "affine.IntegerSet",
    IntegerSet,
    lambda s: {"dims": s.dims, "constraints": (s.condition,), "symbols": s.symbols},
)
