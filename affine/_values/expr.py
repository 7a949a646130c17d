"""The canonical expression and the atoms that it is made of.

An `Expr` is `const + sum(coeffs[i] * atoms[i])`, with the atoms strictly ascending in the order of
`order.compare_atoms` and no zero coefficient. An `Atom` is a variable, a floor division, a
remainder, a minimum, a maximum, an `xor`, or a product of those. Atoms are interned, so equal
atoms are one object and comparing two expressions never descends.

`(i * n + 3) floordiv 4 + 2` is the sum `2 + 1 * FLOOR(3 + 1 * PRODUCT(i, n), 4)`.
"""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Final, SupportsIndex, TypeAlias, final

from mypy_extensions import mypyc_attr

from affine._errors import AffineError, LimitError
from affine._values.limits import MAX_DEPTH, checked

if TYPE_CHECKING:
    from affine._values.condition import Condition

VARIABLE: Final = 0
PRODUCT: Final = 1
XOR: Final = 2
FLOOR: Final = 3
MOD: Final = 4
MIN: Final = 5
MAX: Final = 6

# Counts over shared subterms grow exponentially; past this they only need to stay large.
_SATURATED: Final = 1 << 50
# Hashes are mixed within a machine word, and fit one digit of a Python integer.
_HASH_STEP: Final = 2_000_003
_HASH_MASK: Final = (1 << 30) - 1


@final
@mypyc_attr(weakrefs=True, acyclic=True)
class Atom:
    """One factor or monomial of a sum. Made only by the module `interning`."""

    def __init__(
        self, kind: int, name: str, args: tuple[Expr, ...], factors: tuple[Atom, ...], mask: int
    ) -> None:
        self.kind: Final = kind
        self.name: Final = name
        self.args: Final = args  # numerator and divisor, arms, or operands and bits
        self.factors: Final = factors  # of a product, ascending, repeated for powers
        self.sort_key = ""
        self.salt = 0  # of a variable, a number that only its name decides
        self.rivals: tuple[Atom, ...] = _NONE  # see `interning`
        self.variables: tuple[Atom, ...] = _NONE  # filled in by `traverse.atom_variables`
        self.names: frozenset[str] | None = None  # filled in by `traverse.atom_names`
        depth, cost, size, weight, affine = 0, int(kind > PRODUCT), 1, 0, kind != PRODUCT
        divides, apart = False, kind in (VARIABLE, FLOOR) or kind >= MIN
        for atom in factors:
            mask |= atom.mask
            depth = max(depth, atom.depth)
            cost += atom.cost
            size += atom.size
            weight += atom.weight
            divides = divides or atom.divides
        for arg in args:
            weight += abs(arg.const)
            for atom in arg.atoms:
                weight += atom.weight
                apart = apart and atom.apart and mask & atom.mask == 0
                mask |= atom.mask
                depth = max(depth, atom.depth)
                cost += atom.cost
                size += atom.size
                affine = affine and atom.affine
                divides = divides or atom.divides
        divisor = 0
        if kind in (FLOOR, MOD):
            if args[1].atoms:
                affine, divides = False, True
            else:
                divisor = args[1].const
        if depth >= MAX_DEPTH:
            raise LimitError(f"an expression is nested more than {MAX_DEPTH} deep")
        self.divisor: Final = divisor  # 0 unless this divides by a constant
        self.mask: Final[int] = mask  # a bit per variable, shared by chance: a filter, not a set
        self.depth: Final[int] = depth + 1
        self.cost: Final[int] = min(cost, _SATURATED)  # operations other than products
        self.size: Final[int] = min(size, _SATURATED)  # atoms in the tree
        self.weight: Final[int] = min(weight, _SATURATED)  # the magnitudes of its constants
        self.affine: Final[bool] = affine  # no product and no symbolic divisor inside
        self.divides: Final[bool] = divides  # a symbolic divisor inside
        self.apart: Final[bool] = apart and affine  # see `has_exact_interval`
        # Last: mypyc checks, at every read, each attribute that is set after `self` is handed out.
        self.token: Final[int] = (id(self) >> 4) & _HASH_MASK  # stands for it in hashes


_NONE: Final[tuple[Atom, ...]] = ()


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Expr:
    """An integer expression in canonical form. Make one with `symbols` or `parse`.

    >>> i, n = symbols("i n")
    >>> (n + 7) // 8 - i
    n ceildiv 8 - i
    """

    # Makes NumPy's integers defer to the reflected operators.
    __array_ufunc__: ClassVar[None] = None

    def __init__(self, atoms: tuple[Atom, ...], coeffs: tuple[int, ...], const: int) -> None:
        self.atoms: Final = atoms
        self.coeffs: Final = coeffs
        self.const: Final = const

    @property
    def variables(self) -> frozenset[str]:
        """The names of the variables that occur."""
        return _algebra().names(self)

    @property
    def constant(self) -> int | None:
        """The integer that it is, or None if it has a variable."""
        return None if self.atoms else self.const

    @property
    def is_affine(self) -> bool:
        """Whether it is quasi-affine: no product of variables and no symbolic divisor."""
        for atom in self.atoms:
            if not atom.affine:
                return False
        return True

    def evaluate(self, mapping: Mapping[Any, SupportsIndex] | None = None) -> int:
        """The value, given an integer for each variable (keyed by name or by variable)."""
        return _algebra().evaluate(self, {} if mapping is None else mapping)

    def substitute(self, mapping: Mapping[Any, ExprLike]) -> Expr:
        """Replace the given variables or subterms, all at once, by expressions."""
        return _algebra().substitute(self, mapping)

    def ceildiv(self, divisor: ExprLike) -> Expr:
        """The quotient rounded up."""
        return _algebra().ceildiv(self, as_expr(divisor))

    def minimum(self, *others: ExprLike) -> Expr:
        """The least of this and the others."""
        return _algebra().extremum(MIN, [self, *[as_expr(other) for other in others]])

    def maximum(self, *others: ExprLike) -> Expr:
        """The greatest of this and the others."""
        return _algebra().extremum(MAX, [self, *[as_expr(other) for other in others]])

    def eq(self, other: ExprLike) -> Condition:
        """The condition that the two are equal. `==` compares forms instead."""
        return _algebra().compare(self, "==", as_expr(other))

    def ne(self, other: ExprLike) -> Condition:
        """The condition that the two differ."""
        return _algebra().compare(self, "!=", as_expr(other))

    def __add__(self, other: ExprLike) -> Expr:
        if type(other) is int:
            return Expr(self.atoms, self.coeffs, self.const + checked(other))
        return _algebra().add(self, as_expr(other), 1)

    def __radd__(self, other: ExprLike) -> Expr:
        return self.__add__(other)

    def __sub__(self, other: ExprLike) -> Expr:
        return _algebra().add(self, as_expr(other), -1)

    def __rsub__(self, other: ExprLike) -> Expr:
        return _algebra().add(as_expr(other), self, -1)

    def __mul__(self, other: ExprLike) -> Expr:
        if type(other) is int:
            return _algebra().scale(self, other)
        return _algebra().multiply(self, as_expr(other))

    def __rmul__(self, other: ExprLike) -> Expr:
        return self.__mul__(other)

    def __floordiv__(self, other: ExprLike) -> Expr:
        if type(other) is int:
            return _algebra().floordiv_by(self, checked(other))
        return _algebra().floordiv(self, as_expr(other))

    def __rfloordiv__(self, other: ExprLike) -> Expr:
        return _algebra().floordiv(as_expr(other), self)

    def __mod__(self, other: ExprLike) -> Expr:
        if type(other) is int:
            return _algebra().mod_by(self, checked(other))
        return _algebra().mod(self, as_expr(other))

    def __rmod__(self, other: ExprLike) -> Expr:
        return _algebra().mod(as_expr(other), self)

    def __neg__(self) -> Expr:
        return _algebra().scale(self, -1)

    def __pos__(self) -> Expr:
        return self

    def __lt__(self, other: ExprLike) -> Condition:
        return _algebra().compare(self, "<", as_expr(other))

    def __le__(self, other: ExprLike) -> Condition:
        return _algebra().compare(self, "<=", as_expr(other))

    def __gt__(self, other: ExprLike) -> Condition:
        return _algebra().compare(self, ">", as_expr(other))

    def __ge__(self, other: ExprLike) -> Condition:
        return _algebra().compare(self, ">=", as_expr(other))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Expr):
            return same(self, other)
        if self.atoms or not hasattr(other, "__index__"):
            return False
        return self.const == as_int(other)

    def __hash__(self) -> int:
        return mixed_with(0, self) if self.atoms else hash(self.const)

    def __bool__(self) -> bool:
        if self.atoms:
            raise AffineError(f"`{self}` has no truth value; compare it, and ask Facts.prove")
        return self.const != 0

    def __int__(self) -> int:
        if self.atoms:
            raise AffineError(f"`{self}` is not a constant; use .evaluate(...)")
        return self.const

    def __repr__(self) -> str:
        return _algebra().show(self)


ExprLike: TypeAlias = Expr | SupportsIndex | str


class Algebra:
    """What the methods of `Expr` need from the modules above this one, which install it."""

    def add(self, left: Expr, right: Expr, factor: int) -> Expr:
        raise NotImplementedError

    def scale(self, e: Expr, factor: int) -> Expr:
        raise NotImplementedError

    def multiply(self, left: Expr, right: Expr) -> Expr:
        raise NotImplementedError

    def floordiv(self, num: Expr, den: Expr) -> Expr:
        raise NotImplementedError

    def floordiv_by(self, num: Expr, divisor: int) -> Expr:
        raise NotImplementedError

    def mod_by(self, num: Expr, divisor: int) -> Expr:
        raise NotImplementedError

    def ceildiv(self, num: Expr, den: Expr) -> Expr:
        raise NotImplementedError

    def mod(self, num: Expr, den: Expr) -> Expr:
        raise NotImplementedError

    def extremum(self, kind: int, arms: list[Expr]) -> Expr:
        raise NotImplementedError

    def compare(self, left: Expr, relation: str, right: Expr) -> Condition:
        raise NotImplementedError

    def names(self, e: Expr) -> frozenset[str]:
        raise NotImplementedError

    def evaluate(self, e: Expr, mapping: Mapping[Any, Any]) -> int:
        raise NotImplementedError

    def substitute(self, e: Expr, mapping: Mapping[Any, Any]) -> Expr:
        raise NotImplementedError

    def parse(self, text: str) -> Expr:
        raise NotImplementedError

    def show(self, e: Expr) -> str:
        raise NotImplementedError


_INSTALLED: Final[list[Algebra]] = []


def install(algebra: Algebra) -> None:
    _INSTALLED.append(algebra)


def _algebra() -> Algebra:
    return _INSTALLED[0]


ZERO: Final = Expr((), (), 0)
ONE: Final = Expr((), (), 1)
UNIT: Final[tuple[int, ...]] = (1,)


def constant(value: int) -> Expr:
    return Expr((), (), value)


def of_atom(atom: Atom) -> Expr:
    return Expr((atom,), UNIT, 0)


def as_int(value: Any) -> int:
    return int(operator.index(value))


def as_expr(value: object) -> Expr:
    """An expression from an expression, an integer (NumPy's too) or text."""
    if isinstance(value, Expr):
        return value
    if type(value) is int:
        return Expr((), (), checked(value))
    if isinstance(value, str):
        return _algebra().parse(value)
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"expected an expression, an integer or text, not {type(value).__name__}")
    return constant(checked(as_int(value)))


def mixed(state: int, number: int) -> int:
    """A hash, with one more number taken in."""
    return (state * _HASH_STEP + number) & _HASH_MASK


def mixed_with(state: int, e: Expr) -> int:
    for i, atom in enumerate(e.atoms):
        state = ((state + atom.token) * _HASH_STEP + e.coeffs[i]) & _HASH_MASK
    return (state * _HASH_STEP + e.const) & _HASH_MASK


def same(a: Expr, b: Expr) -> bool:
    return a is b or (a.const == b.const and same_terms(a, b))


def same_terms(a: Expr, b: Expr) -> bool:
    if len(a.atoms) != len(b.atoms):
        return False
    for i, atom in enumerate(a.atoms):
        if atom is not b.atoms[i] or a.coeffs[i] != b.coeffs[i]:
            return False
    return True


def same_atoms(a: tuple[Atom, ...], b: tuple[Atom, ...]) -> bool:
    if len(a) != len(b):
        return False
    for i, atom in enumerate(a):
        if atom is not b[i]:
            return False
    return True


def lone_atom(e: Expr) -> Atom | None:
    """The atom that `e` is, if it is nothing more."""
    return e.atoms[0] if len(e.atoms) == 1 and e.coeffs[0] == 1 and e.const == 0 else None


def name_of(value: object) -> str:
    """The name of a variable that is given as an expression or as text."""
    atom = lone_atom(as_expr(value))
    if atom is None or atom.kind != VARIABLE:
        raise AffineError(f"expected a variable, found `{value}`")
    return atom.name


def cost_of(e: Expr) -> int:
    cost = 0
    for atom in e.atoms:
        cost += atom.cost
    return cost


def size_of(e: Expr) -> int:
    size = 0
    for atom in e.atoms:
        size += atom.size
    return size


def has_exact_interval(e: Expr) -> bool:
    """Whether it is seen to have each variable once, under only quotients by constants and extrema.
    In a box, each part then reaches the ends of its interval whatever the others do."""
    mask = 0
    for atom in e.atoms:
        if not atom.apart or mask & atom.mask:
            return False
        mask |= atom.mask
    return True


def depth_of(e: Expr) -> int:
    depth = 0
    for atom in e.atoms:
        depth = max(depth, atom.depth)
    return depth


def divides(e: Expr) -> bool:
    """Whether it has a symbolic divisor."""
    for atom in e.atoms:
        if atom.divides:
            return True
    return False


def mask_of(e: Expr) -> int:
    mask = 0
    for atom in e.atoms:
        mask |= atom.mask
    return mask
