"""Shrink a sympy index expression and hand it back."""

import sympy

from affine import Facts, from_sympy, to_sympy

b, s, h, seq, heads = variables = sympy.symbols("b s h seq heads", integer=True)

# Flatten (b, s, h), split it again, and read the buffer with s and h swapped.
flat = (b * seq + s) * heads + h
index = flat // (seq * heads) * seq * heads + flat % heads * seq + flat // heads % seq
print("before:", index)

facts = Facts("0 <= s < seq", "0 <= h < heads")
print("after: ", to_sympy(facts.simplify(from_sympy(index)), variables))
