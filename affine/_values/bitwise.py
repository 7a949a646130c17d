"""The constructor for `xor`, and its spelling bit by bit.

The arguments of the atom are its operands, ascending, and last the number of bits. Only the lowest
bits of an operand count, so it is kept without multiples of `2**bits` and without a remainder or a
wider `xor` around it. Equal operands then cancel: `xor(xor(c, r mod 8, 3), r, 3)` is `c mod 8`.
"""

from __future__ import annotations

from typing import Final

from affine._errors import AffineError
from affine._values.arithmetic import floordiv_by, mod_by, total
from affine._values.expr import MOD, XOR, Atom, Expr, constant, lone_atom, of_atom, same
from affine._values.interning import operation_atom
from affine._values.order import sort_exprs
from affine._values.polynomial import scale, shift, without_multiples

MAX_XOR_BITS: Final = 128


def bits_of(atom: Atom) -> int:
    return atom.args[-1].const


def operands_of(atom: Atom) -> list[Expr]:
    return list(atom.args[:-1])


def xor_of(operands: list[Expr], bits: int) -> Expr:
    if not 0 <= bits <= MAX_XOR_BITS:
        raise AffineError(f"xor takes from 0 to {MAX_XOR_BITS} bits, not {bits}")
    modulus, flips = 1 << bits, 0
    pending = list(operands)
    found: list[Expr] = []
    while pending:
        given = pending.pop()
        e = without_multiples(given, modulus)
        atom = lone_atom(e)
        if not e.atoms:
            flips ^= e.const
        elif atom is not None and atom.kind == XOR and bits_of(atom) >= bits:
            pending.extend(operands_of(atom))
        elif atom is not None and atom.kind == MOD and atom.divisor and atom.divisor % modulus == 0:
            pending.append(atom.args[0])
        else:  # `i - 1` is plainer than `i + 2**32 - 1`
            found.append(shift(e, -modulus) if -modulus < given.const < 0 else e)
    sort_exprs(found)
    kept: list[Expr] = []
    for e in found:
        if kept and same(kept[-1], e):
            kept.pop()
        else:
            kept.append(e)
    if flips:
        kept.append(constant(flips))
    if len(kept) < 2 or bits == 1:
        return mod_by(total(kept), modulus)
    return of_atom(operation_atom(XOR, (*kept, constant(bits))))


def bit_by_bit(operands: list[Expr], bits: int) -> Expr:
    """Their `xor` in quotients and remainders: each bit is the parity of a sum."""
    parities = [mod_by(total([floordiv_by(e, 1 << k) for e in operands]), 2) for k in range(bits)]
    return total([scale(parities[k], 1 << k) for k in range(bits)])
