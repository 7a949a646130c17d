"""A small program that is valid by construction, with passes and arguments to try on it."""

import itertools
from dataclasses import dataclass, field

from differential.builder import listed

SCALAR_PASSES = ["normalize-loops", "simplify", "resolve-sizes", "expand-affine"]


@dataclass
class Case:
    """`reference` is what runs in place of a text that MLIR cannot lower."""

    seed: str
    text: str
    passes: list
    arguments: list
    options: dict = field(default_factory=dict)
    reference: str = ""
    runs_backwards: bool = False  # in the loops that have become parallel


class Kernel:
    """Writes `@f(%n, %m, %t)`. `%t` is positive."""

    def __init__(self, rng):
        self.rng, self.lines, self.callees = rng, [], []
        self._numbers, self._constants = itertools.count(), {}

    def chance(self, probability):
        return self.rng.random() < probability

    def name(self):
        return f"%x{next(self._numbers)}"

    def write(self, text):
        self.lines.append(text)

    def define(self, text):
        self.write(f"{(name := self.name())} = {text}")
        return name

    def constant(self, number):
        return self._constants.setdefault(number, f"%c{number}")

    def size(self, formula):
        return self.define(f"affine.apply affine_map<()[n, m, t] -> ({formula})>()[%n, %m, %t]")

    def emit(self, value):
        self.write(f"func.call @emit({value}) : (index) -> ()")

    def each_index(self, sizes, body):
        indices = [self.name() for _ in sizes]
        for index, size in zip(indices, sizes, strict=True):
            self.write(f"scf.for {index} = {self.constant(0)} to {size} step {self.constant(1)} {{")
        body(indices)
        self.write("}" * len(sizes))

    def element(self, indices):
        dims = [f"d{at}" for at in range(len(indices))]
        formula = " + ".join([*(f"{d} * {11**at}" for at, d in enumerate(dims)), "1"])
        made = self.define(
            f"affine.apply affine_map<({listed(dims)}) -> ({formula})>({listed(indices)})"
        )
        return self.define(f"arith.index_cast {made} : index to i64")

    def filled(self, kind, sizes):
        """A tensor or a buffer of distinct elements, and its type. A size may be a formula."""
        shape = "".join(f"{size if isinstance(size, int) else '?'}x" for size in sizes)
        type, values = f"{kind}<{shape}i64>", [self.size(size) for size in sizes]
        dynamic = listed(v for v, size in zip(values, sizes, strict=True) if isinstance(size, str))
        if kind == "memref":
            made = self.define(f"memref.alloc({dynamic}) : {type}")
            self.each_index(
                values,
                lambda at: self.write(
                    f"memref.store {self.element(at)}, {made}[{listed(at)}] : {type}"
                ),
            )
            return made, type
        indices = [self.name() for _ in sizes]
        made = self.define(
            f"tensor.generate {dynamic} {{\n^bb0({listed(f'{i}: index' for i in indices)}):"
        )
        self.write(f"tensor.yield {self.element(indices)} : i64\n}} : {type}")
        return made, type

    def dims(self, value, type):
        dims = range(type.partition("i64")[0].count("x"))
        return [self.define(f"{type[:6]}.dim {value}, {self.constant(d)} : {type}") for d in dims]

    def emit_all(self, value, type):
        sizes, read = (
            self.dims(value, type),
            "tensor.extract" if "tensor" in type else "memref.load",
        )
        for size in sizes:
            self.emit(size)

        def show(at):
            element = self.define(f"{read} {value}[{listed(at)}] : {type}")
            self.emit(self.define(f"arith.index_cast {element} : i64 to index"))

        self.each_index(sizes, show)

    def arguments(self, least=0, count=6):
        rng = self.rng
        drawn = [
            (rng.randint(least, 9), rng.randint(least, 7), rng.randint(1, 4)) for _ in range(count)
        ]
        return [(0, 3, 1), (3, 0, 2), (1, 1, 1), *drawn]

    def passes(self, first):
        """The pass that the kernel is for, often among others."""
        passes = [first, *self.rng.sample(SCALAR_PASSES, self.rng.choice([0, 0, 1, 2]))]
        self.rng.shuffle(passes)
        return passes

    @property
    def text(self):
        constants = [f"{name} = arith.constant {n} : index" for n, name in self._constants.items()]
        head = "func.func @f(%n: index, %m: index, %t: index) {"
        lines = ["func.func private @emit(index)", *self.callees, head, *constants, *self.lines]
        return "\n".join([*lines, "return", "}", ""])
