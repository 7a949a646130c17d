"""Random kernels: each count, each "parallel" and each example is checked by running them."""

import itertools
import random

import pytest
from inference_.reports.loops.interpreter import check_examples, check_function

from inference import find_loops

pytest.importorskip("iree.compiler")

WHOLE, ROW = "memref<24x24xf32>", "memref<24xf32, strided<[{}], offset: ?>>"
TURNED = "memref<24x24xf32, strided<[1, 24]>>"
PRELUDE = f"""memref.global @g : {WHOLE}
func.func private @put(%m: {WHOLE}, %i: index, %j: index, %x: f32) {{
  memref.store %x, %m[%i, %j] : {WHOLE}
  return
}}
func.func @f(%n: index, %m: index, %A: {WHOLE}, %B: {WHOLE}) {{
%x = arith.constant 1.0 : f32
%v = arith.constant dense<1.0> : vector<2xf32>
%G = memref.get_global @g : {WHOLE}
%flag = arith.cmpi slt, %n, %m : index
%S = arith.select %flag, %A, %B : {WHOLE}
%T = memref.transpose %A (i, j) -> (j, i) : {WHOLE} to {TURNED}
%F = memref.collapse_shape %A [[0, 1]] : {WHOLE} into memref<576xf32>
%C = memref.cast %B : {WHOLE} to memref<?x?xf32>"""
SUBSCRIPTS = ["d0", "d0", "d0", "d0 + 1", "d0 * 2", "d0 + d1", "d0 floordiv 2", "3", "8 - d0"]


class Kernel:
    def __init__(self, rng):
        self.rng, self.lines, self.names = rng, [PRELUDE], (f"%t{k}" for k in itertools.count())
        self.loop([], ["%A", "%A", "%B", "%G", "%S"])
        self.text = "\n".join([*self.lines, "return\n}"])

    def define(self, text):
        self.lines.append(f"{(name := next(self.names))} = {text}")
        return name

    def index(self, around):
        form, (a, b) = self.rng.choice(SUBSCRIPTS), self.rng.choices(around, k=2)
        return self.define(f"affine.apply affine_map<(d0, d1) -> ({form})>({a}, {b})")

    def loop(self, around, buffers):
        var, outer = f"%i{len(around)}", around[-1] if around else "%m"
        lower = self.rng.choice(["0", "0", "1", f"affine_map<(d0) -> (d0)>({outer})"])
        upper = self.rng.choice(["%n", "%m", "4", f"affine_map<(d0) -> (d0 floordiv 2)>({outer})"])
        self.lines.append(f"affine.for {var} = {lower} to {upper} step {self.rng.choice('112')} {{")
        if self.rng.random() < 0.2:
            buffers = [*buffers, *[self.define(f"memref.alloca() : {WHOLE}")] * 3]
        for _ in range(self.rng.randint(1, 2)):
            self.statement([*around, var], buffers)
        self.lines.append("}")

    def statement(self, around, buffers):
        rng, buffer = self.rng, self.rng.choice(buffers)
        if len(around) < 3 and rng.random() < 0.3:
            return self.loop(around, buffers)
        i, j = self.index(around), self.index(around)
        kind = rng.choice(
            "plain plain plain turned flat cast row column copy vector call if".split()
        )
        target = f"{buffer}[{i}, {j}] : {WHOLE}"
        if kind == "if":
            self.lines.append(f"affine.if affine_set<(d0, d1) : (d0 - d1 >= 0)>({i}, {j}) {{")
            self.statement(around, buffers)
            return self.lines.append("}")
        if kind == "call":
            types = f"({WHOLE}, index, index, f32) -> ()"
            return self.lines.append(f"func.call @put({buffer}, {i}, {j}, %x) : {types}")
        if kind == "vector":
            return self.lines.append(f"vector.store %v, {target}, vector<2xf32>")
        if kind in ("row", "column", "copy"):
            row = ROW.format(24 if kind == "column" else 1)
            part = f"[0, {i}] [24, 1]" if kind == "column" else f"[{i}, 0] [1, 24]"
            view = self.define(f"memref.subview {buffer}{part} [1, 1] : {WHOLE} to {row}")
            target = f"{view}[{j}] : {row}"
            if kind == "copy":
                source = self.define(f"memref.subview %A[{j}, 0] [1, 24] [1, 1] : {WHOLE} to {row}")
                return self.lines.append(f"memref.copy {source}, {view} : {row} to {row}")
        elif kind == "flat":
            at = self.define(f"affine.apply affine_map<(d0, d1) -> (d0 * 24 + d1)>({i}, {j})")
            target = f"%F[{at}] : memref<576xf32>"
        elif kind != "plain":
            target = (
                f"%T[{i}, {j}] : {TURNED}"
                if kind == "turned"
                else f"%C[{i}, {j}] : memref<?x?xf32>"
            )
        if rng.random() < 0.5:
            return self.define(f"memref.load {target}")
        return self.lines.append(f"memref.store %x, {target}")


def check_random_kernel(rng):
    text = Kernel(rng).text
    function = find_loops(text, assume="0 <= arg0 <= 6 and 0 <= arg1 <= 6", may_alias=False)["f"]
    for n, m in [(0, 3), (1, 0), (6, 2), (5, 6), (6, 6)]:
        check_function(text, function, {"arg0": n, "arg1": m})
    check_examples(text, function)
    for each in function.loops:
        assert each.runs is not None
        assert each.parallel is not None or "may touch the same memory" in each.why


@pytest.mark.parametrize("seed", range(15))
def test_random_kernels(seed):
    check_random_kernel(random.Random(seed))
