"""Small kernels of three kinds, each put together from a seed. About half have a slip."""

import random
from dataclasses import dataclass

_HEAD = """import torch
import triton
import triton.language as tl

@triton.jit
def kernel(x, out, m, n, stride, B: tl.constexpr):
    first, second, lanes = tl.program_id(0), tl.program_id(1), tl.arange(0, B)
    WIDENING
"""
_WIDE = "first, second, lanes, m, n, stride = " + ", ".join(
    f"{name}.to(tl.int64)" for name in "first second lanes m n stride".split()
)
_TAIL = """
def run(x, launch=kernel):
    m, n = x.shape
    out = x.new_empty({shape})
    launch[{grid}](x, out, m, n, x.stride(0), B={block})
"""


@dataclass
class Case:
    """`wide` is the same source, line for line, with 64-bit integers throughout."""

    source: str
    wide: str
    argument: str
    most: dict


class _Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.block, self.slips = self.rng.choice([2, 4, 8, 16]), self.rng.choice([0, 0.1, 0.25])

    def pick(self, right, *wrong):
        """`right` may be a list of spellings."""
        if wrong and self.rng.random() < self.slips:
            return self.rng.choice(wrong)
        return self.rng.choice(right) if isinstance(right, list) else right

    def below(self, value, end):
        right = [f"({value} < {end})", f"({value} <= {end} - 1)", f"(~({value} >= {end}))"]
        return self.pick(right, f"({value} <= {end})", f"({value} < m)", f"({value} >= 0)")

    def tiles(self, size):
        right = [f"triton.cdiv({size}, {self.block})", f"{size} // {self.block} + 1"]
        return self.pick(right, f"{size} // {self.block}", size)

    def row(self):
        return self.rng.choice(["first", "first", "first.to(tl.int64)"])

    def column(self, at):
        right = [at, at, f"(n - 1 - {at})", f"(({at} + 3) % n)", f"({at} // 2)"]
        right += [f"tl.minimum({at} + 1, n - 1)", f"tl.where({at} > 0, {at} - 1, 0)"]
        wrong = f"(n - {at})", f"(({at} - 3) % n)", f"tl.minimum({at} + 1, n)", f"({at} * 2)"
        return self.pick(right, *wrong)

    def rows(self):
        start = self.pick("second * B", "second * (B - 1)", "second * B + 1", "second")
        leaving = self.rng.choice(
            ["pass", f"if {self.pick('second * B >= n', 'second > n')}: return"]
        )
        column, width = self.column("at"), self.pick("n", "m", "stride")
        body = f"""{leaving}
            at = {start} + lanes
            value = tl.load(x + {self.row()} * stride + {column}, mask={self.below("at", "n")})
            tl.store(out + {self.row()} * {width} + at, value, mask={self.below("at", "n")})"""
        return body, "m, n", f"({self.pick('m', 'n', 'm + 1')}, {self.tiles('n')})"

    def transpose(self):
        spread = self.rng.choice(["[:, None]", ".reshape(B, 1)", "[None, :].trans(1, 0)"])
        inside = f"{self.below('r', 'm')} {self.pick('&', '|')} {self.below('c', 'n')}"
        body = f"""r = ({self.row()} * B + lanes){spread}
            c = (second * B + lanes)[None, :]
            inside = {inside}
            value = tl.load(x + r * {self.pick("stride", "m", "n")} + c, mask=inside)
            tl.store(out + c * {self.pick("m", "n", "1")} + r, value, mask=inside)"""
        return body, "n, m", f"({self.tiles('m')}, {self.tiles('n')})"

    def sums(self):
        step, mask = self.pick("B", "B + 1", "B * 2"), self.below("k + lanes", "n")
        load = self.rng.choice(
            [
                f"tl.load(p, mask={mask}); p += {step}",
                f"tl.load(start + at, mask={self.below('at', 'n')}); at += {step}",
                f"tl.load(start + {self.column('(k + lanes)')}, mask={mask})",
            ]
        )
        head, end = self.rng.choice(
            [("for k in range(0, n, B):", "pass"), ("while k < n:", "k += B")]
        )
        if head.startswith("while"):
            head = "k = 0\n" + head
        write = self.pick("tl.atomic_add", "tl.store")
        body = f"""start = x + {self.row()} * stride
            p, at = start + lanes, lanes
            {head}
            \tvalue = {load}
            \t{write}(out + k + lanes, value, mask={self.below("k + lanes", "n")})
            \t{end}"""
        return body, "n", "(m,)"


def case(seed):
    writer = _Writer(seed)
    rng = writer.rng
    kind = rng.choice([writer.rows, writer.transpose, writer.sums])
    body, shape, grid = kind()
    lines = ["    " + line.lstrip(" ").replace("\t", "    ") for line in body.split("\n")]
    text = (
        _HEAD + "\n".join(lines) + "\n" + _TAIL.format(shape=shape, grid=grid, block=writer.block)
    )
    argument = rng.choice(
        ["tensor<{m}x{n}xf32>"] * 3 + ["memref<{m}x{n}xf32, strided<[{n + 3}, 1]>>"]
    )
    most = {"m": rng.choice([50, 20_000_000]), "n": 200}
    return Case(text.replace("WIDENING", "pass"), text.replace("WIDENING", _WIDE), argument, most)
