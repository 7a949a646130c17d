"""Rules for an `xor` under facts."""

from __future__ import annotations

from affine._deciding.prover import Prover
from affine._values.arithmetic import mod_by, total
from affine._values.bitwise import bits_of, operands_of, xor_of
from affine._values.expr import Atom, Expr


def drop_high_bits(atom: Atom, prover: Prover) -> Expr | None:
    """`xor(a, b, n) == xor(a, b, k)`, provided `0 <= a, b < 2**k` and `k <= n`."""
    bits = prover.ranges.bits_in_use(atom)
    return xor_of(operands_of(atom), bits) if bits < bits_of(atom) else None


def add_separate_bits(atom: Atom, prover: Prover) -> Expr | None:
    """`xor(a, b, n) == (a + b) mod 2**n`, provided `2**k` divides `a` and `0 <= b < 2**k`."""
    operands = operands_of(atom)
    for at in range(2 if len(operands) == 2 else 0):
        low = prover.ranges.interval(operands[at])
        most = low.high
        if low.at_least(0) and most is not None:
            step = 1 << most.bit_length()
            modulus, residue = prover.ranges.congruence(operands[1 - at])
            if modulus % step == 0 and residue % step == 0:
                return mod_by(total(operands), 1 << bits_of(atom))
    return None
