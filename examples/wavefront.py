"""Finds the skew that lets a Jacobi stencil be tiled and run as a wavefront, and runs both.

Each time step smooths `a` into `b`, and then `b` back into `a`.
"""

import random

from affine import Loop, LoopStatement, find_order, keeps_dependences, reorder_nest, to_statements

FACTS = "n >= 3 and steps >= 1"
SIZES = {"n": 37, "steps": 11}


def sweep(var, source, target):
    return LoopStatement(
        [Loop("t", 0, "steps"), Loop(var, 1, "n - 1")],
        writes={target: [[var]]},
        reads={source: [[f"{var} - 1"], [var], [f"{var} + 1"]]},
        formulas={"at": var},
        body=f"{target}[at] = ({source}[at - 1] + 2 * {source}[at] + {source}[at + 1]) % 1009",
    )


JACOBI = [sweep("i", "a", "b"), sweep("j", "b", "a")]


def python(statements):
    return str(to_statements(statements, facts=FACTS, language="python"))


def result_of(code):
    arrays = {"a": [k * k for k in range(SIZES["n"])], "b": [0] * SIZES["n"]}
    exec(code, SIZES | arrays | {"shuffled": lambda r: random.Random(0).sample(r, len(r))})
    return arrays


def is_right(maps):
    return result_of(python(reorder_nest(JACOBI, maps, facts=FACTS))) == result_of(python(JACOBI))


plain = [f"(t, {x}) -> (t floordiv 4, {x} floordiv 4, t, {k}, {x})" for k, x in enumerate("ij")]
verdict = keeps_dependences(JACOBI, plain, facts=FACTS)
print(f"plain tiles are legal: {verdict}\n  {verdict.reason}\n  same result: {is_right(plain)}")

order = find_order(JACOBI, facts=FACTS)
print("\nthe order that was found:", *order.maps, sep="\n  ")
print(f"skewed tiles are legal: {keeps_dependences(JACOBI, order.tiled(4), facts=FACTS)}")
print(f"  same result: {is_right(order.tiled(4))}")

wave = find_order(JACOBI, parallel=True, facts=FACTS)
code = python(reorder_nest(JACOBI, wave.maps, facts=FACTS, names="wave step turn"))
print(f"\nthe wavefront, whose loop {wave.parallel[0]} is parallel:\n{code}")
inner = next(line for line in code.splitlines() if "for step in" in line)
shuffled = code.replace(inner, inner.replace("range", "shuffled(range")[:-1] + "):")
print(f"same result with each wave shuffled: {result_of(shuffled) == result_of(python(JACOBI))}")
