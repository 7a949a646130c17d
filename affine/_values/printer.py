"""Expressions as a person would write them, in MLIR's syntax.

The canonical form has no `ceildiv`, gives every numerator a positive first term and multiplies
out all products. The printer undoes those choices where that reads better.
"""

from __future__ import annotations

import re
from typing import Final, final

from affine._errors import LimitError
from affine._values.arithmetic import add, ceildiv, multiply, recombine
from affine._values.bitwise import bits_of, operands_of
from affine._values.expr import (
    FLOOR,
    MIN,
    MOD,
    PRODUCT,
    VARIABLE,
    XOR,
    Atom,
    Expr,
    cost_of,
    lone_atom,
    of_atom,
    same,
    size_of,
)
from affine._values.limits import MAX_PRINTED, checked
from affine._values.polynomial import (
    cofactor,
    content,
    degree,
    divide,
    factors_of,
    merge,
    mirror,
    scale,
    shift,
    shrink,
)
from affine._values.traverse import bottom_up_if_deep

_OPERATION: Final = re.compile(r" (?:floordiv|ceildiv|mod) |\b(?:min|max|xor)\(")
_FACTORING_LIMIT: Final = 64  # terms
_FACTORING_DEPTH: Final = 8

# How tightly a piece of text binds.
_SUM: Final = 0
_PRODUCT: Final = 1
_DIVISION: Final = 2
_CLOSED: Final = 3


@final
class _Text:
    def __init__(self, text: str, binding: int) -> None:
        if len(text) > MAX_PRINTED:
            raise _too_long()
        self.text = text
        self.binding = binding

    def enclosed(self) -> str:
        return self.text if self.binding == _CLOSED else f"({self.text})"


@final
class _Term:
    def __init__(self, body: _Text, coeff: int, rank: int) -> None:
        self.body = body
        self.coeff = coeff
        self.rank = rank


def _too_long() -> LimitError:
    return LimitError(f"an expression would print as more than {MAX_PRINTED:,} characters")


def check_printable(e: Expr) -> None:
    if size_of(e) > MAX_PRINTED // 2:
        raise _too_long()


def _has_mixed_signs(e: Expr) -> bool:
    return any(coeff < 0 for coeff in e.coeffs)


def _reads_negated(atom: Atom) -> bool:
    """Whether its negation prints without a minus, as one division."""
    return atom.kind == FLOOR and _has_mixed_signs(atom.args[0])


def _is_mirrored(e: Expr) -> bool:
    return len(e.atoms) == 1 and e.coeffs[0] > 0 and e.const <= 0 and _reads_negated(e.atoms[0])


def _length(e: Expr) -> int:
    return len(e.atoms) + (e.const != 0)


@final
class Printer:
    """`names` stands in for chosen atoms, which lets shared subterms be written once."""

    def __init__(self, names: dict[Atom, str]) -> None:
        self.names = names
        self.atoms: dict[Atom, _Text] = {}
        self.mirrors: dict[Atom, _Text] = {}

    def show(self, e: Expr) -> str:
        for atom in bottom_up_if_deep(e):
            self._atom(atom)
            if atom.kind in (FLOOR, MOD):
                self._mirrored(atom)
        return self._sum(e, 0).text

    def _sum(self, e: Expr, level: int) -> _Text:
        terms: list[_Term] = []
        while level < _FACTORING_DEPTH:
            factored = _factor(e)
            if factored is None:
                break
            left, right, coeff, e = factored
            if coeff < 0 and _is_mirrored(left):
                left, coeff = scale(left, -1), -coeff
            elif coeff < 0 and _is_mirrored(right):
                right, coeff = scale(right, -1), -coeff
            terms.append(
                _Term(
                    self._times([self._sum(left, level + 1), self._sum(right, level + 1)]), coeff, 2
                )
            )
        e = self._respell(e, terms)
        for i in range(len(e.atoms)):
            terms.append(_Term(self._atom(e.atoms[i]), e.coeffs[i], degree(e.atoms[i])))
        terms.sort(key=lambda term: (term.coeff < 0, -term.rank, -abs(term.coeff)))
        return _join(terms, checked(e.const))

    def _respell(self, e: Expr, terms: list[_Term]) -> Expr:
        """Move the divisions of `e` that read better another way to `terms`; return the rest."""
        rest = e
        for i in range(len(e.atoms)):
            atom, coeff = e.atoms[i], e.coeffs[i]
            if atom.kind == PRODUCT and coeff < 0 and atom not in self.names:
                if (negated := self._negated_product(atom)) is not None:
                    terms.append(_Term(negated, -coeff, degree(atom)))
                    rest = merge(rest, of_atom(atom), -coeff)
            if atom.kind not in (FLOOR, MOD) or atom in self.names:
                continue
            num, den = atom.args[0], atom.args[1]
            if atom.kind == MOD:
                # -(x mod d) == (-x - 1) mod d - (d - 1)
                if _has_mixed_signs(num) or (coeff < 0 and num.const == atom.divisor - 1):
                    others = merge(merge(rest, of_atom(atom), -coeff), shift(den, -1), coeff)
                    is_shorter = _length(others) < _length(rest) - (coeff > 0 and atom.divisor > 0)
                    if cost_of(den) == 0 and num.atoms and is_shorter:
                        terms.append(_Term(self._mirrored(atom), -coeff, 1))
                        rest = others
            elif coeff < 0 and _has_mixed_signs(num):
                terms.append(_Term(self._mirrored(atom), -coeff, 1))
                rest = merge(rest, of_atom(atom), -coeff)
            elif not atom.divisor and rest.const == coeff and (num.const < 0 or not num.atoms):
                if _rounded_up(num, den) is None:
                    # x // d + 1 == (x + 1) ceildiv d
                    terms.append(_Term(self._infix(shift(num, 1), "ceildiv", den), coeff, 1))
                    rest = shift(merge(rest, of_atom(atom), -coeff), -coeff)
        return rest

    def _negated_product(self, atom: Atom) -> _Text | None:
        """With the minus taken into a quotient, if one reads better so."""
        for at, factor in enumerate(atom.factors):
            if _reads_negated(factor) and factor not in self.names:
                pieces = [self._atom(each) for each in atom.factors]
                pieces[at] = self._mirrored(factor)
                return self._times(pieces)
        return None

    def _mirrored(self, atom: Atom) -> _Text:
        """`-(x // d)` as one division, or `d - 1 - x mod d` as one remainder."""
        known = self.mirrors.get(atom)
        if known is None:
            num, den = atom.args[0], atom.args[1]
            if atom.kind == MOD:
                known = self._infix(shift(mirror(num), atom.divisor), "mod", den)
            else:
                plain = _rounded_up(num, den)
                if plain is None:
                    known = self._infix(scale(num, -1), "ceildiv", den)
                else:
                    known = self._infix(scale(plain, -1), "floordiv", den)
            self.mirrors[atom] = known
        return known

    def _atom(self, atom: Atom) -> _Text:
        if atom.kind == VARIABLE or atom in self.names:
            return _Text(self.names.get(atom, atom.name), _CLOSED)
        known = self.atoms.get(atom)
        if known is None:
            known = self.atoms[atom] = self._operation(atom)
        return known

    def _operation(self, atom: Atom) -> _Text:
        if atom.kind == PRODUCT:
            return self._times([self._atom(factor) for factor in atom.factors])
        if atom.kind >= MIN:
            arms = ", ".join([self._sum(arm, 0).text for arm in atom.args])
            return _Text(f"{'min' if atom.kind == MIN else 'max'}({arms})", _CLOSED)
        if atom.kind == XOR:
            texts = [self._sum(operand, 0).text for operand in operands_of(atom)]
            closings = "".join([f", {text}, {bits_of(atom)})" for text in texts[1:]])
            return _Text("xor(" * (len(texts) - 1) + texts[0] + closings, _CLOSED)
        num, den = atom.args[0], atom.args[1]
        if atom.kind == MOD:
            return self._infix(num, "mod", den)
        plain = _rounded_up(num, den)
        if plain is None:
            return self._infix(num, "floordiv", den)
        return self._infix(plain, "ceildiv", den)

    def _infix(self, num: Expr, word: str, den: Expr) -> _Text:
        left, right = self._sum(num, 0).enclosed(), self._sum(den, 0).enclosed()
        return _Text(f"{left} {word} {right}", _DIVISION)

    def _times(self, factors: list[_Text]) -> _Text:
        return _Text(" * ".join([_as_factor(factor) for factor in factors]), _PRODUCT)


def _as_factor(piece: _Text) -> str:
    return piece.text if piece.binding == _PRODUCT else piece.enclosed()


def _rounded_up(num: Expr, den: Expr) -> Expr | None:
    """`x`, if `num floordiv den` reads better as `x ceildiv den`."""
    if not den.atoms:
        return shift(num, 1 - den.const) if num.const == den.const - 1 else None
    plain = shift(merge(num, den, -1), 1)
    if len(plain.atoms) >= len(num.atoms):
        return None
    # Another numerator may have the same value, but would not read back as the same atom.
    rebuilt = lone_atom(ceildiv(plain, den))
    return plain if rebuilt is not None and same(rebuilt.args[0], num) else None


def _factor(e: Expr) -> tuple[Expr, Expr, int, Expr] | None:
    """`(a, b, k, r)` with `e == a * b * k + r`, if that is shorter than the terms of `e`."""
    if len(e.atoms) < 2 or len(e.atoms) > _FACTORING_LIMIT:
        return None
    candidates = [f for atom in e.atoms if atom.kind == PRODUCT for f in factors_of(atom)]
    best: tuple[Expr, Expr, int, Expr] | None = None
    best_score = (cost_of(e), size_of(e) - 1)
    for atom in dict.fromkeys(candidates):
        right, rest = cofactor(e, atom)
        if not right.atoms:
            continue
        coeff = content(right, abs(right.const)) * (1 if max(right.coeffs) > 0 else -1)
        right = shrink(right, abs(coeff)) if coeff > 0 else scale(shrink(right, -coeff), -1)
        extra, others = divide(rest, scale(right, coeff))
        if len(others.atoms) >= len(rest.atoms):
            extra, others = scale(extra, 0), rest
        left = merge(of_atom(atom), extra, 1)
        if lone_atom(left) is not None and (atom.cost == 0 or _length(right) == 1):
            continue
        pieces = [left, right, others]
        score = (sum([cost_of(p) for p in pieces]), sum([size_of(p) for p in pieces]))
        # The pieces must survive parsing as they are, or the text would not read back equal.
        if score < best_score and all(same(recombine(piece), piece) for piece in pieces):
            if same(add(others, multiply(left, right), coeff), e):
                best, best_score = (left, right, coeff, others), score
    return best


def _join(terms: list[_Term], const: int) -> _Text:
    if not terms:
        return _Text(str(const), _CLOSED if const >= 0 else _SUM)
    if len(terms) == 1 and const == 0 and terms[0].coeff == 1:
        return terms[0].body
    pieces: list[str] = []
    if terms[0].coeff < 0 and const > 0:
        pieces.append(str(const))
        const = 0
    for term in terms:
        size = abs(checked(term.coeff))
        text = term.body.text if size == 1 else f"{_as_factor(term.body)} * {size}"
        if pieces:
            pieces.append(f"{' - ' if term.coeff < 0 else ' + '}{text}")
        elif term.coeff > 0:
            pieces.append(text)
        else:
            # A leading minus binds tighter than a division.
            pieces.append(f"-{_as_factor(term.body)}" if size == 1 else f"-{text}")
    if const:
        pieces.append(f" - {-const}" if const < 0 else f" + {const}")
    lone_product = len(pieces) == 1 and terms[0].coeff > 0
    return _Text("".join(pieces), _PRODUCT if lone_product else _SUM)


def show(e: Expr) -> str:
    check_printable(e)
    return Printer({}).show(e)


def operations_printed(e: Expr) -> int:
    return len(_OPERATION.findall(show(e)))
