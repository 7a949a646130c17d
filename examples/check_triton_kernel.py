"""Find an overflow and a missing mask in a Triton kernel, and then prove the mended one safe.

It needs the extra `triton`, but no GPU.
"""

import torch
import triton
import triton.language as tl

from inference import check


@triton.jit
def scale_rows(x, weights, out, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + row * n + columns, mask=columns < n)
    scaled = values * tl.load(weights + columns)
    tl.store(out + row * n + columns, scaled, mask=columns < n)


@triton.jit
def scale_rows_mended(x, weights, out, n, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + row * n + columns, mask=columns < n)
    scaled = values * tl.load(weights + columns, mask=columns < n)
    tl.store(out + row * n + columns, scaled, mask=columns < n)


def scale(x, weights, kernel=scale_rows):
    m, n = x.shape
    out = torch.empty_like(x)
    kernel[m, triton.cdiv(n, 256)](x, weights, out, n, BLOCK=256)
    return out


def scale_mended(x, weights):
    return scale(x, weights, scale_rows_mended)


if __name__ == "__main__":
    arguments = {"x": "tensor<{m}x{n}xf32>", "weights": "tensor<{n}xf32>"}
    sizes = ["1 <= m <= 1000000", "1 <= n <= 65536"]
    print(check(scale, arguments=arguments, assume=sizes), end="\n\n")
    mended = check(scale_mended, arguments=arguments, assume=sizes)
    print(mended)
    assert mended
