"""Walks that read expressions. Each visits a shared atom once, and none recurses deeply."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import Any, Final, final

from mypy_extensions import mypyc_attr

from affine._errors import AffineError
from affine._values.bitwise import bits_of
from affine._values.expr import (
    FLOOR,
    MIN,
    MOD,
    PRODUCT,
    VARIABLE,
    XOR,
    Atom,
    Expr,
    as_int,
    depth_of,
    divides,
    name_of,
    of_atom,
)
from affine._values.interning import variable_atom
from affine._values.limits import checked

# Memoized recursion is used up to this depth. Deeper input is first visited from the bottom up.
SHALLOW: Final = 16
_FEW_VARIABLES: Final = 16
_NO_ATOMS: Final[list[Atom]] = []


def children(atom: Atom) -> tuple[Atom, ...]:
    if atom.kind == PRODUCT:
        return atom.factors
    return tuple([child for arg in atom.args for child in arg.atoms])


def subterms(exprs: list[Expr]) -> list[Atom]:
    """Every atom that occurs, once, each after those inside it."""
    order: list[Atom] = []
    opened: dict[Atom, bool] = {}
    stack = [atom for e in exprs for atom in e.atoms]
    stack.reverse()
    while stack:
        atom = stack[-1]
        state = opened.get(atom)
        if state is None and atom.kind != VARIABLE:
            opened[atom] = False
            for factor in atom.factors:
                if factor not in opened:
                    stack.append(factor)
            for arg in atom.args:
                for child in arg.atoms:
                    if child not in opened:
                        stack.append(child)
            continue
        stack.pop()
        if not state:
            opened[atom] = True
            order.append(atom)
    return order


def bottom_up_if_deep(e: Expr) -> list[Atom]:
    """The atoms to visit first, so that a memoized recursion over `e` stays shallow."""
    return subterms([e]) if depth_of(e) > SHALLOW else _NO_ATOMS


def inside_if_deep(atom: Atom, done: Container[Atom]) -> list[Atom]:
    """The operations in a deep `atom` that a memo lacks, innermost first, without `atom` itself."""
    if atom.depth <= SHALLOW or all(c.depth <= SHALLOW or c in done for c in children(atom)):
        return _NO_ATOMS
    return [a for a in subterms([of_atom(atom)])[:-1] if a.kind != VARIABLE and a not in done]


def atom_variables(atom: Atom) -> tuple[Atom, ...]:
    """The variables in an operation. They are kept, as facts ask for them again and again."""
    if not atom.variables:
        found: dict[Atom, None] = {}
        if atom.depth > SHALLOW:
            found = {inner: None for inner in subterms([of_atom(atom)]) if inner.kind == VARIABLE}
        else:
            gather_variables(atom.factors, found)
            for arg in atom.args:
                gather_variables(arg.atoms, found)
        atom.variables = tuple(found)
    return atom.variables


def gather_variables(atoms: tuple[Atom, ...], found: dict[Atom, None]) -> None:
    for atom in atoms:
        if atom.kind == VARIABLE:
            found[atom] = None
        else:
            for variable in atom_variables(atom):
                found[variable] = None


def variables_in(exprs: list[Expr]) -> list[Atom]:
    if len(exprs) == 1 and depth_of(exprs[0]) <= 1:
        return list(exprs[0].atoms)
    found: dict[Atom, None] = {}
    for e in exprs:
        gather_variables(e.atoms, found)
    return list(found)


def atom_names(atom: Atom) -> frozenset[str]:
    if atom.names is None:
        atom.names = frozenset([inner.name for inner in variables_in([of_atom(atom)])])
    return atom.names


def names_of(e: Expr) -> frozenset[str]:
    if len(e.atoms) == 1:
        return atom_names(e.atoms[0])
    return frozenset([atom.name for atom in variables_in([e])])


def mentions(atom: Atom, variable: Atom) -> bool:
    if atom.kind == VARIABLE or atom.mask & variable.mask == 0:
        return atom is variable
    inside = atom_variables(atom)
    if len(inside) > _FEW_VARIABLES:
        return variable.name in atom_names(atom)
    for each in inside:
        if each is variable:
            return True
    return False


@final
@mypyc_attr(acyclic=True)
class Divisors:
    """Gathers the symbolic divisors of expressions, each after those inside it."""

    def __init__(self) -> None:
        self.found: dict[Expr, None] = {}
        self.seen: dict[Atom, None] = {}

    def search(self, atoms: tuple[Atom, ...]) -> None:
        for atom in atoms:
            if atom.divides and atom not in self.seen:
                self.seen[atom] = None
                self.search(atom.factors)
                for arg in atom.args:
                    self.search(arg.atoms)
                if atom.kind in (FLOOR, MOD) and not atom.divisor:
                    self.found[atom.args[1]] = None


def symbolic_divisors(exprs: list[Expr]) -> list[Expr]:
    if not any(divides(e) for e in exprs):
        return []
    divisors = Divisors()
    for e in exprs:
        divisors.search(e.atoms)
    return list(divisors.found)


def fresh_name(wanted: str, taken: Container[str]) -> str:
    """`wanted`, with as many underscores after it as keep it out of `taken`."""
    while wanted in taken:
        wanted += "_"
    return wanted


class UndefinedError(AffineError):
    """A divisor is not positive at the point of evaluation."""

    # Pickles of the first release name it by this module, so it does not move.


@mypyc_attr(acyclic=True)
class Point:
    """Values for variables, and with them for any expression."""

    def __init__(self, values: dict[Atom, int]) -> None:
        self.values = values
        self.computed: dict[Atom, int] = {}

    def missing(self, variable: Atom) -> int:
        raise AffineError(f"no value was given for `{variable.name}`")

    def undefined(self, divisor: Expr, value: int) -> UndefinedError:
        return UndefinedError(f"the divisor `{divisor}` must be positive, but is {value}")

    def value(self, e: Expr) -> int:
        result = e.const
        for i in range(len(e.atoms)):
            result += e.coeffs[i] * self.atom_value(e.atoms[i])
        return result

    def atom_value(self, atom: Atom) -> int:
        if atom.kind == VARIABLE:
            given = self.values.get(atom)
            return self.missing(atom) if given is None else given
        known = self.computed.get(atom)
        if known is not None:
            return known
        if atom.depth > SHALLOW:
            for inner in inside_if_deep(atom, self.computed):
                self.record(inner, self._compute(inner))
        return self.record(atom, self._compute(atom))

    def record(self, atom: Atom, value: int) -> int:
        self.computed[atom] = value
        return value

    def _compute(self, atom: Atom) -> int:
        if atom.kind == PRODUCT:
            value = 1
            for factor in atom.factors:
                value = checked(value * self.atom_value(factor))
            return value
        if atom.kind >= MIN:
            value = self.value(atom.args[0])
            for i in range(1, len(atom.args)):
                other = self.value(atom.args[i])
                value = min(value, other) if atom.kind == MIN else max(value, other)
            return value
        if atom.kind == XOR:
            value = 0
            for i in range(len(atom.args) - 1):
                value ^= self.value(atom.args[i])
            return value % (1 << bits_of(atom))
        divisor = atom.divisor or self.value(atom.args[1])
        if divisor <= 0:
            raise self.undefined(atom.args[1], divisor)
        num = self.value(atom.args[0])
        return num // divisor if atom.kind == FLOOR else num % divisor


@mypyc_attr(acyclic=True)
class Probe(Point):
    """A point that is only tried, so that no time is spent on a message for its failure."""

    def undefined(self, divisor: Expr, value: int) -> UndefinedError:
        return UndefinedError("a divisor is not positive")


def key_atom(key: object) -> Atom:
    return variable_atom(key if isinstance(key, str) else name_of(key))


def check_mapping(mapping: object) -> None:
    if not isinstance(mapping, dict) and not hasattr(mapping, "items"):
        raise TypeError(f"expected a mapping from variables, not {type(mapping).__name__}")


def point_of(mapping: Mapping[Any, Any]) -> Point:
    check_mapping(mapping)
    return Point({key_atom(key): as_int(value) for key, value in mapping.items()})
