"""Expressions as C and Python source, on integers only."""

from __future__ import annotations

import keyword
import re

from affine._errors import AffineError, LimitError
from affine._using.facts import Facts, FactsLike, Verdict, as_facts, implies
from affine._values.condition import Condition, all_of, remembering
from affine._values.expr import (
    FLOOR,
    MIN,
    MOD,
    PRODUCT,
    VARIABLE,
    Atom,
    Expr,
    ExprLike,
    as_expr,
    constant,
    of_atom,
)
from affine._values.limits import MAX_LITERAL_BITS, MAX_PRINTED
from affine._values.traverse import subterms

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_C_KEYWORDS = frozenset(
    """alignas alignof asm auto bool break case char const constexpr continue default do double else
    enum extern false float for goto if inline int long nullptr register restrict return short
    signed sizeof static static_assert struct switch thread_local true typedef typeof typeof_unqual
    union unsigned void volatile while NULL""".split()
)
# Names that the compiler or <stdint.h> may define.
_C_RESERVED = re.compile(r"_[_A-Z].*|u?int\w*_t|(U?INT\w*|SIZE|PTRDIFF)_(MIN|MAX|C|WIDTH)")
_INT64_MAX = 2**63 - 1
_SHORT = 24


class _Emitter:
    """Source for each atom, from the inside out. Every piece but a variable is parenthesized."""

    language = ""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.code: dict[Atom, str] = {}

    def is_safe(self, name: str) -> bool:
        raise NotImplementedError

    def division(self, kind: int, num: Expr, den: Expr) -> str:
        raise NotImplementedError

    def choice(self, relation: str, a: str, b: str) -> str:
        raise NotImplementedError

    def computes(self, value: Expr) -> None:
        """Called for each value that the code holds at some point."""

    def emit(self, e: Expr) -> str:
        for atom in subterms([e]):
            self.code[atom] = self._atom(atom)
            self.computes(of_atom(atom))
            if len(self.code[atom]) > MAX_PRINTED:
                raise LimitError(f"the {self.language} code would pass {MAX_PRINTED:,} characters")
        return self.operand(e)

    def _atom(self, atom: Atom) -> str:
        if atom.kind == VARIABLE:
            if not _IDENTIFIER.fullmatch(atom.name) or not self.is_safe(atom.name):
                raise AffineError(
                    f"`{atom.name}` is not a safe name in {self.language}; substitute another"
                )
            return atom.name
        if atom.kind == PRODUCT:
            partial = constant(1)
            for factor in atom.factors:
                partial *= of_atom(factor)
                self.computes(partial)
            return " * ".join(self.code[factor] for factor in atom.factors)
        if atom.kind in (FLOOR, MOD):
            return self.division(atom.kind, atom.args[0], atom.args[1])
        # A balanced tree keeps the code of a wide extremum quadratic.
        pieces = [self.operand(arm) for arm in atom.args]
        relation = "<" if atom.kind == MIN else ">"
        while len(pieces) > 1:
            paired = [
                self.choice(relation, a, b) for a, b in zip(pieces[::2], pieces[1::2], strict=False)
            ]
            pieces = paired + pieces[2 * len(paired) :]
        return pieces[0]

    def operand(self, e: Expr) -> str:
        terms = sorted(
            zip(e.atoms, e.coeffs, strict=True), key=lambda term: (term[1] < 0, -abs(term[1]))
        )
        pieces = [
            (self.code[a] + ("" if abs(k) == 1 else f" * {abs(k)}"), of_atom(a) * abs(k), k)
            for a, k in terms
        ]
        if e.const or not pieces:
            first = not pieces or pieces[0][2] < 0 < e.const
            pieces.insert(
                0 if first else len(pieces),
                (str(abs(e.const)), constant(abs(e.const)), e.const or 1),
            )
        text, partial = "", constant(0)
        for code, magnitude, coeff in pieces:
            text += (" - " if coeff < 0 else " + ") + code if text else "-" * (coeff < 0) + code
            if self.language == "C":
                partial = partial + magnitude if coeff > 0 else partial - magnitude
                for value in (constant(abs(coeff)), magnitude, partial):
                    self.computes(value)
        closed = (
            len(pieces) == 1
            and pieces[0][2] > 0
            and (not terms or (terms[0][1] == 1 and terms[0][0].kind != PRODUCT))
        )
        return text if closed else f"({text})"


class _Python(_Emitter):
    language = "Python"

    def is_safe(self, name: str) -> bool:
        return not keyword.iskeyword(name) and not name.startswith("__")

    def division(self, kind: int, num: Expr, den: Expr) -> str:
        return f"({self.operand(num)} {'//' if kind == FLOOR else '%'} {self.operand(den)})"

    def choice(self, relation: str, a: str, b: str) -> str:
        # Arithmetic, as the builtin min and max do not work on arrays.
        if len(a) + len(b) <= _SHORT:
            return f"({b} + ({a} - {b}) * ({a} {relation} {b}))"
        return f"(lambda a, b: b + (a - b) * (a {relation} b))({a}, {b})"


class _C(_Emitter):
    language = "C"

    def __init__(self, facts: Facts) -> None:
        super().__init__(facts)
        self.values: dict[Expr, None] = {}
        self.biased: list[tuple[Expr, Expr]] = []

    def computes(self, value: Expr) -> None:
        self.values[value] = None

    def is_safe(self, name: str) -> bool:
        return name not in _C_KEYWORDS and not _C_RESERVED.fullmatch(name)

    def division(self, kind: int, num: Expr, den: Expr) -> str:
        d, symbol = self.operand(den), "/" if kind == FLOOR else "%"
        if implies(self.facts, num >= 0):
            return f"({self.operand(num)} {symbol} {d})"
        mirrored = den - 1 - num
        if implies(self.facts, mirrored >= 0):
            # x // d == -((d - 1 - x) // d), and x mod d == d - 1 - (d - 1 - x) mod d
            plain = f"({self.operand(mirrored)} {symbol} {d})"
            self.computes(mirrored // den)
            return f"(-{plain})" if kind == FLOOR else f"({self.operand(den - 1)} - {plain})"
        x = self.operand(num)
        if kind == FLOOR:
            return f"({x} / {d} - ({x} % {d} < 0))"
        self.biased.append((num, den))
        return f"(({x} % {d} + {d}) % {d})"

    def choice(self, relation: str, a: str, b: str) -> str:
        return f"({a} {relation} {b} ? {a} : {b})"

    def within(self, limit: int) -> Condition:
        ranges = [c for value in self.values for c in (value >= -limit - 1, value <= limit)]
        return all_of(ranges + [(num < 0) | (num % den + den <= limit) for num, den in self.biased])


def to_python(e: ExprLike, *, facts: FactsLike = None) -> str:
    """One Python expression that needs no imports and works on integers and NumPy arrays.

    >>> to_python("n ceildiv 8")
    '((n + 7) // 8)'
    """
    known = as_facts(facts)
    return _Python(known).emit(known.simplify(as_expr(e)))


def to_c(e: ExprLike, *, facts: FactsLike = None) -> str:
    """One C expression over `int64_t` variables, with plain `/` and `%` where facts give the signs.

    >>> to_c("i floordiv 8", facts="i >= 0")
    '(i / 8)'
    >>> to_c("i floordiv 8")
    '(i / 8 - (i % 8 < 0))'
    """
    known = as_facts(facts)
    emitter = _C(known)
    code = emitter.emit(known.simplify(as_expr(e)))
    for value in emitter.values:
        if not value.atoms and abs(value.const) > _INT64_MAX:
            raise AffineError(f"the constant {value} does not fit in int64_t")
    return code


def fits_in(e: ExprLike, bits: int, *, facts: FactsLike = None) -> Verdict:
    """Whether every value that the code of `to_c` holds fits a signed integer of `bits` bits.

    >>> fits_in("i * 4096 + j", 32, facts="0 <= i < 4096 and 0 <= j < 4096")
    true
    """
    if not 1 <= bits <= MAX_LITERAL_BITS:
        raise AffineError(f"a width must be from 1 to {MAX_LITERAL_BITS} bits, not {bits}")
    known = as_facts(facts)
    emitter = _C(known)
    given = as_expr(e)
    emitter.emit(known.simplify(given))
    return known.prove(remembering(emitter.within(2 ** (bits - 1) - 1), [given]))
