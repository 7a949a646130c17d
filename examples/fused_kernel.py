"""Compiles pad, convolution, relu and pool to one fused C kernel, for any image size.

No image in between is stored. Each pooled pixel computes the part of the convolution that it needs,
and the loops are split so that only the borders test for padding.
"""

import ctypes
import itertools
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from affine import Facts, Loop, LoopStatement, all_of, split_loop, symbols, to_statements
from inference import producer_tile

h, w, y, x, a, b, p, q = symbols("h w y x a b p q")
FACTS = Facts(h >= 0, w >= 0)
ROWS, COLUMNS = Loop(y, 0, h // 2), Loop(x, 0, w // 2)

# From one pooled pixel back to the box of the convolution's loops (y, x, p, q) that gives it.
window = producer_tile("(y * 2 + a)(x * 2 + b),ab->yx", [h // 2, w // 2, 2, 2], [y, x], [1, 1])
pooled = window.slices[0]
part = producer_tile("(y + p)(x + q),pq->yx", [h, w, 3, 3], pooled.offsets, pooled.sizes)
TAPS = [Loop(var, 0, size) for var, size in zip((a, b, p, q), part.sizes, strict=True)]
padded = part.slices[0]
row, column = (
    at + i - 1 for at, i in zip(padded.offsets, padded.index_map(a, b, p, q), strict=True)
)
IN_ROWS, IN_COLUMNS = (row >= 0) & (row < h), (column >= 0) & (column < w)


def pixel(loops):
    """The statements for one pooled pixel. Relu and pool are one maximum that starts at 0."""
    tap = {"from": row * w + column, "by": p * 3 + q}
    add, inside = "sum += image[from] * filter[by];", all_of([IN_ROWS, IN_COLUMNS])
    return [
        LoopStatement(loops, body="best = 0;"),
        LoopStatement(loops + TAPS[:2], body="sum = 0;"),
        LoopStatement(loops + TAPS, where=inside, formulas=tap, body=add),
        LoopStatement(loops + TAPS[:2], body="best = sum > best ? sum : best;"),
        LoopStatement(loops, formulas={"to": y * (w // 2) + x}, body="out[to] = best;"),
    ]


top, middle, bottom = split_loop(ROWS, IN_ROWS, TAPS, facts=FACTS)
left, centre, right = split_loop(COLUMNS, IN_COLUMNS, TAPS, facts=FACTS)
NESTS = [[top, COLUMNS], [middle, left], [middle, centre], [middle, right], [bottom, COLUMNS]]
HEAD = "void kernel(int64_t h, int64_t w, float *image, float *filter, float *restrict out)"


def c_code(nests):
    return str(to_statements([each for loops in nests for each in pixel(loops)], facts=FACTS))


SOURCE = f"#include <stdint.h>\n{HEAD} {{\nfloat sum, best;\n{c_code(NESTS)}\n}}"


def compiled(source):
    """A function from an image and a filter to the pooled image."""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernel.so")
        command = ["cc", "-O3", "-shared", "-fPIC", "-xc", "-o", library, "-"]
        subprocess.run(command, input=source, text=True, check=True)
        kernel = ctypes.CDLL(str(library)).kernel

    def run(image, weights):
        out = np.full([size // 2 for size in image.shape], np.nan, np.float32)
        kernel(*map(ctypes.c_int64, image.shape), image.ctypes, weights.ctypes, out.ctypes)
        return out

    return run


def by_numpy(image, weights):
    (rows, columns), wide = image.shape, np.pad(image, 1)
    taps = (wide[i : i + rows, j : j + columns] * weights[i, j] for i, j in np.ndindex(3, 3))
    relu = np.maximum(sum(taps), 0)[: rows // 2 * 2, : columns // 2 * 2]
    return relu.reshape(rows // 2, 2, columns // 2, 2).max(axis=(1, 3))


if __name__ == "__main__":
    print(interior := c_code([[middle, centre]]))
    print("the interior has no bounds test:", "if" not in interior.split())
    fused, rng = compiled(SOURCE), np.random.default_rng(0)
    shapes = list(itertools.product([0, 1, 2, 3, 4, 5, 6, 9, 16, 31], repeat=2))
    cases = [[rng.integers(-9, 9, s).astype(np.float32) for s in (each, (3, 3))] for each in shapes]
    is_right = all(np.array_equal(fused(*each), by_numpy(*each)) for each in cases)
    print(f"matches NumPy at {len(cases)} sizes:", is_right)
