"""Kernels for the tests beside this file. Those in `STORED` are also kept as IR.

To write that IR anew, from the folder `tests`: python -m torch_.kernels
"""

from pathlib import Path

import triton
import triton.language as tl

from affine import Facts
from inference._frontends.triton.arguments import read_arguments
from inference._frontends.triton.capture import Capture


@triton.jit
def fill(out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, 1.0, mask=at < n)


@triton.jit
def fetch(x, at, n):
    if at >= n:
        return 0.0
    return tl.load(x + at)


@triton.jit
def leave_early(x, n, last):
    at = tl.program_id(0)
    if at > last:
        return
    tl.store(x + at, fetch(x, at + 1, n))


@triton.jit
def advance(x, n, step):
    lanes = tl.arange(0, 4)
    pointers = x + lanes
    for k in range(0, n, 4):
        tl.atomic_add(pointers, 1.0, mask=k + lanes < n)
        pointers += step


@triton.jit
def look_up(x, ids, n):
    at = tl.load(ids + tl.program_id(0))
    tl.atomic_add(x + at, 1.0, mask=(at >= 0) & (at < n))
    tl.atomic_add(x + at, 1.0, mask=at < n)


@triton.jit
def describe(x, rows, stride):
    tiles = tl.make_tensor_descriptor(x, [rows, 8], [stride, 1], [4, 8])
    tiles.store([tl.program_id(0) * 4, 0], tl.zeros([4, 8], tl.float32))


@triton.jit
def pick(x, y, n):
    at = tl.program_id(0)
    tl.store(tl.where(at < n, x + at, y + (at - n)), 1.0)


@triton.jit
def launder(x):
    tl.store((x.to(tl.int64) ^ 4).to(tl.pointer_type(tl.float32)), 1.0)


STORED = {
    "fill": lambda x, ids: fill[(1,)](x, 9, BLOCK=8),
    "leave_early": lambda x, ids: leave_early[(1,)](x, 9, 9),
    "advance": lambda x, ids: advance[(1,)](x, 9, 9),
    "look_up": lambda x, ids: look_up[(1,)](x, ids, 9),
    "describe": lambda x, ids: describe[(1,)](x, 9, 9),
    "pick": lambda x, ids: pick[(1,)](x, x, 9),
    "launder": lambda x, ids: launder[(1,)](x),
}
FOLDER = Path(__file__).parents[1] / "inference_" / "frontends" / "triton" / "stored"


def ir_of(name):
    arguments = read_arguments(STORED[name], {"x": "tensor<9xf32>", "ids": "tensor<9xi32>"})
    (launch,) = Capture(STORED[name], arguments)({}, Facts(), is_concrete=True).launches
    homes = f"{Path(__file__).parent}/", f"{Path(triton.__file__).parents[1]}/"
    return launch.ir.replace(homes[0], "").replace(homes[1], "/")


if __name__ == "__main__":
    for each in STORED:
        (FOLDER / f"{each}.ttir").write_text(ir_of(each))
