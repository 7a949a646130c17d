"""The positional dims and named symbols that maps and sets are written over."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from affine._errors import AffineError
from affine._values.expr import VARIABLE, Atom, Expr, as_expr, as_int, lone_atom, of_atom
from affine._values.interning import variable
from affine._values.order import sort_atoms
from affine._values.parser import Reader
from affine._values.printer import show
from affine._values.rewriters import Substitution
from affine._values.traverse import Point, fresh_name, subterms

Names: TypeAlias = Iterable[Expr | str] | int


def as_variables(names: Any) -> tuple[Expr, ...]:
    if isinstance(names, int):
        return numbered_dims(names, frozenset())
    if isinstance(names, str):
        names = names.replace(",", " ").split()
    result = tuple([variable(name) if isinstance(name, str) else as_expr(name) for name in names])
    for e in result:
        atom = lone_atom(e)
        if atom is None or atom.kind != VARIABLE:
            raise AffineError(f"dims and symbols must be variables, but one is `{e}`")
    return result


def numbered_dims(count: int, taken: set[str] | frozenset[str]) -> tuple[Expr, ...]:
    """d0, d1, ..., renamed where a name is taken."""
    return tuple([variable(fresh_name(f"d{i}", taken)) for i in range(count)])


def symbols_for(dims: tuple[Expr, ...], exprs: list[Expr], given: Any) -> tuple[Expr, ...]:
    symbols = () if given is None else as_variables(given)
    declared = {e.atoms[0] for e in dims + symbols}
    if len(declared) != len(dims) + len(symbols):
        raise AffineError(f"a name is repeated among the dims and symbols {list(dims + symbols)}")
    free = [atom for atom in subterms(exprs) if atom.kind == VARIABLE and atom not in declared]
    if given is None:
        sort_atoms(free)
        return tuple([of_atom(atom) for atom in free])
    if free:
        raise AffineError(f"`{free[0].name}` is neither a dim nor one of the given symbols")
    return symbols


def _bind(variables: tuple[Expr, ...], values: Any, what: str) -> dict[Atom, int]:
    if isinstance(values, Mapping):
        named = {str(key): value for key, value in values.items()}
        return {v.atoms[0]: as_int(named[str(v)]) for v in variables if str(v) in named}
    numbers = [as_int(value) for value in values]
    if len(numbers) != len(variables):
        raise AffineError(f"expected {len(variables)} {what} {list(variables)}, got {len(numbers)}")
    return {variables[i].atoms[0]: numbers[i] for i in range(len(numbers))}


def point_at(dims: tuple[Expr, ...], symbols: tuple[Expr, ...], at: Any, given: Any) -> Point:
    return Point(_bind(dims, at, "dims") | _bind(symbols, given, "symbols"))


def calling(dims: tuple[Expr, ...], indices: tuple[Expr, ...]) -> Substitution:
    if len(indices) != len(dims):
        raise AffineError(f"expected {len(dims)} indices for {list(dims)}, got {len(indices)}")
    return Substitution({dims[i].atoms[0]: indices[i] for i in range(len(dims))})


def to_standard_dims(dims: tuple[Expr, ...], symbols: tuple[Expr, ...]) -> Substitution:
    return calling(dims, numbered_dims(len(dims), {s.atoms[0].name for s in symbols}))


def show_head(dims: tuple[Expr, ...], symbols: tuple[Expr, ...]) -> str:
    head = f"({', '.join([show(dim) for dim in dims])})"
    return f"{head}[{', '.join([show(s) for s in symbols])}]" if symbols else head


def _read_names(reader: Reader, closer: str) -> tuple[Expr, ...]:
    names: list[Expr] = []
    while not reader.accept(closer):
        if names and not reader.accept(","):
            raise reader.unexpected(f"`,` or `{closer}`")
        names.append(reader.declare())
    return tuple(names)


def read_head(reader: Reader, separator: str) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
    reader.expect("(")
    dims = _read_names(reader, ")")
    symbols = _read_names(reader, "]") if reader.accept("[") else ()
    reader.closed_scope = True
    reader.expect(separator)
    reader.expect("(")
    return dims, symbols


def open_wrapper(reader: Reader, keyword: str) -> bool:
    wrapped = reader.accept(keyword)
    if wrapped:
        reader.expect("<")
    elif reader.peek() != "(":
        raise reader.unexpected(f"`{keyword}<` or `(`")
    return wrapped


def close_wrapper(reader: Reader, wrapped: bool) -> None:
    if wrapped:
        reader.expect(">")
    if reader.peek():
        raise reader.unexpected("the end")
