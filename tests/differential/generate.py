"""A program for each seed, and arguments to try it on."""

import random

from differential import accesses, affine_ops, control, integers, linalg, shaped
from differential.builder import Builder, edge_number
from differential.program import Program

STATEMENTS = {
    write: weight
    for module in (integers, affine_ops, shaped, linalg, accesses, control)
    for write, weight in module.STATEMENTS.items()
}


def generate(seed):
    rng = random.Random(str(seed))
    # Each program favours a few statements, so that rare ones meet each other.
    weights = {write: n * rng.choice([0.3, 1, 1, 3]) for write, n in STATEMENTS.items()}
    if int(seed) % 5 == 0:
        weights[accesses.masked_access] = 15
    b = Builder(rng, weights)
    arguments = [
        b.fresh(rng.choice(["memref", "memref", "tensor"]), shaped.random_shape(rng))
        for _ in range(rng.choice([1, 1, 2]))
    ]
    kinds = b.kinds[rng.randint(0, 1) :] + ["i1"] * b.chance(0.1)
    arguments += [b.fresh(kind, role="symbol" * (kind == "index")) for kind in kinds]
    control.function(b, "@f", arguments, rng.randint(2, 5))
    return Program(str(seed), tuple(arguments), (*b.callees, *b.lines))


def random_arguments(rng, program):
    """A number for each of the program's parameters."""

    def number(kind):
        if kind == "i1":
            return rng.randint(0, 1)
        if kind == "size":
            return rng.choice([127, 128, 200, 256, 2**15, 2**31]) if rare(0.05) else small(0)
        return edge_number(rng, kind) if rare(0.1 if kind in ("index", "i64") else 0.3) else small()

    def rare(probability):
        return rng.random() < probability

    def small(least=-3):
        return rng.randint(0, 4) if rare(0.5) else rng.randint(least, 17)

    return tuple(number(kind) for kind in program.parameters.values())
