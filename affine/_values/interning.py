"""One object per distinct atom, held weakly so that memory follows what is in use."""

from __future__ import annotations

import re
import threading
import weakref
import zlib
from typing import Final, final

from affine._errors import AffineError, LimitError
from affine._values.expr import (
    FLOOR,
    ONE,
    PRODUCT,
    VARIABLE,
    Atom,
    Expr,
    constant,
    mixed,
    mixed_with,
    of_atom,
    same,
    same_atoms,
)
from affine._values.limits import MAX_DEGREE

_NAME: Final = re.compile(r"[^\W\d][\w$.]*")
_DIGITS: Final = re.compile(r"\d+")
_RESERVED: Final = frozenset({"not", "True", "False"})
_RECENT: Final = 512  # few enough to stay in the processor's cache
_MASK_BITS: Final = 60
_LARGE_PRIME: Final = 1_073_741_789  # a hash keeps only low bits, which large powers of two lack


@final
class _Table:
    """The key of a variable is its name, and that of any other atom a hash of its parts.

    If another atom has that key, the next free number is used. The newcomer then keeps its `rivals`
    alive, so that a search never stops at a gap in front of it.
    """

    def __init__(self) -> None:
        self.entries: dict[object, weakref.ref[Atom]] = {}
        self.sweep_at = 0
        self.recent: list[Atom] = []  # kept alive for a while, as they tend to come again
        self.lock = threading.RLock()

    def find(self, key: object) -> Atom | None:
        reference = self.entries.get(key)
        return None if reference is None else reference()

    def add(self, key: object, atom: Atom) -> Atom:
        """Enter `atom`, unless another thread was first."""
        reference = weakref.ref(atom)
        self.recent.append(atom)
        if self.entries.setdefault(key, reference) is reference and (len(self.recent) < _RECENT):
            return atom
        with self.lock:
            first = self.find(key)
            if first is None:
                self.entries[key] = reference
                first = atom
            if len(self.recent) >= _RECENT:
                self.recent = []
                if len(self.entries) >= self.sweep_at:
                    self._sweep()
            return first

    def intern(self, key: int, atom: Atom) -> Atom:
        while True:
            first = self.add(key, atom)
            if first is atom or _is_operation(first, atom.kind, atom.args, atom.factors):
                return first
            atom.rivals += (first,)
            key += 1

    def _sweep(self) -> None:
        # Dead entries change only under the lock, and absent keys only through `setdefault`.
        for key, reference in self.entries.copy().items():
            if reference() is None:
                del self.entries[key]
        self.sweep_at = 2 * len(self.entries)


_TABLE: Final = _Table()


def _is_operation(atom: Atom, kind: int, args: tuple[Expr, ...], factors: tuple[Atom, ...]) -> bool:
    if atom.kind != kind or len(atom.args) != len(args):
        return False
    for i in range(len(args)):
        if not same(atom.args[i], args[i]):
            return False
    return same_atoms(atom.factors, factors)


def variable_atom(name: str) -> Atom:
    found = _TABLE.find(name)
    if found is not None:
        return found
    if not _NAME.fullmatch(name) or name in _RESERVED or not (name[0] == "_" or name[0].isalpha()):
        raise AffineError(f"{name!r} cannot name a variable; use a name such as `n` or `tile_0`")
    # Names that differ only in their last character, such as d0 to d9, get different bits.
    stem = int(zlib.crc32(name[:-1].encode(errors="replace")))
    atom = Atom(VARIABLE, name, (), (), 1 << (stem + ord(name[-1])) % _MASK_BITS)
    atom.salt = zlib.crc32(name.encode(errors="replace"))
    # Padded digits put d2 before d10.
    atom.sort_key = _DIGITS.sub(lambda digits: digits[0].zfill(12), name) + " " + name
    return _TABLE.add(name, atom)


def variable(name: str) -> Expr:
    return of_atom(variable_atom(name))


def product_atom(factors: tuple[Atom, ...]) -> Atom:
    key = PRODUCT
    for factor in factors:
        key = mixed(key, factor.token)
    found = _TABLE.find(key)
    if found is not None and same_atoms(found.factors, factors):
        return found
    if len(factors) > MAX_DEGREE:
        raise LimitError(f"a product has more than {MAX_DEGREE} factors")
    return _TABLE.intern(key, Atom(PRODUCT, "", (), factors, 0))


def division_atom(kind: int, num: Expr, divisor: int) -> Atom:
    """The floor or remainder of `num` by a constant, exactly as given."""
    key = mixed(mixed_with(kind, num), divisor % _LARGE_PRIME)
    boxed: object = key  # made once, for the search and for the entry
    found = _TABLE.find(boxed)
    if found is not None and found.kind == kind and found.divisor == divisor:
        if same(found.args[0], num):
            return found
    atom = Atom(kind, "", (num, constant(divisor)), (), 0)
    return atom if _TABLE.add(boxed, atom) is atom else _TABLE.intern(key, atom)


def operation_atom(kind: int, args: tuple[Expr, ...]) -> Atom:
    """A division by a symbolic divisor, an extremum or an `xor`, exactly as given."""
    key = kind
    for arg in args:
        key = mixed_with(key, arg)
    found = _TABLE.find(key)
    if found is not None and _is_operation(found, kind, args, ()):
        return found
    return _TABLE.intern(key, Atom(kind, "", args, (), 0))


def division_by(divisor: Expr) -> Expr:
    """A division that never folds, to put a symbolic divisor on record."""
    return of_atom(operation_atom(FLOOR, (ONE, divisor)))
