"""Times the C of `examples/fused_kernel.py` beside four nests that store each image between."""

import functools
import runpy
import timeit
from pathlib import Path

import numpy as np

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "fused_kernel.py"))
# The images between are static, so that no time goes to allocating them.
UNFUSED = f"""#include <stdint.h>
#define EACH(i, n) for (int64_t i = 0; i < (n); i++)
static float wide[2050 * 2050], sums[2048 * 2048], relu[2048 * 2048];
{EXAMPLE["HEAD"]} {{
  EACH(y, h + 2) EACH(x, w + 2)
    wide[y * (w + 2) + x] = y && x && y <= h && x <= w ? image[(y - 1) * w + x - 1] : 0;
  EACH(y, h) EACH(x, w) {{
    float sum = 0;
    EACH(p, 3) EACH(q, 3) sum += wide[(y + p) * (w + 2) + x + q] * filter[p * 3 + q];
    sums[y * w + x] = sum;
  }}
  EACH(i, h * w) relu[i] = sums[i] > 0 ? sums[i] : 0;
  EACH(y, h / 2) EACH(x, w / 2) {{
    float best = 0;
    EACH(a, 2) EACH(b, 2) {{
      float value = relu[(y * 2 + a) * w + x * 2 + b];
      best = value > best ? value : best;
    }}
    out[y * (w / 2) + x] = best;
  }}
}}"""


def main():
    kernels = [EXAMPLE["compiled"](source) for source in (EXAMPLE["SOURCE"], UNFUSED)]
    print("| Image | Fused | Unfused |\n|---|---|---|")
    for size in (64, 512, 2048):
        rng = np.random.default_rng(size)
        given = [rng.integers(-9, 9, shape).astype(np.float32) for shape in ((size, size), (3, 3))]
        assert np.array_equal(*(run(*given) for run in kernels))
        times = (
            min(timeit.repeat(functools.partial(run, *given), number=1, repeat=20))
            for run in kernels
        )
        print(f"| {size} x {size} |", *(f"{1e3 * seconds:.3g} ms |" for seconds in times))


if __name__ == "__main__":
    main()
