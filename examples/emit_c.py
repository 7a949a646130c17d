"""Normalize a loop nest and a tiled layout, emit C for the address, and check it against NumPy."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from affine import Facts, Loop, normalize_nest, to_c
from inference import normalize_access, normalize_memref

facts = Facts("n >= 1")
matrix = "memref<{n}x{n}xf32, affine_map<(i, j) -> (i floordiv 4, j floordiv 4, i mod 4, j mod 4)>>"
buffer = normalize_memref(matrix, facts=facts).type
print("buffer:", buffer)

# Every other row of the upper triangle.
rows, columns = normalize_nest([Loop("i", 1, "n", 2), Loop("j", "i", "n")], facts=facts)
in_row = rows.loop.facts(facts)
in_body = columns.loop.facts(in_row)
indices = normalize_access(matrix, [rows.index, columns.index], facts=in_body)
address = sum(index * stride for index, stride in zip(indices, buffer.strides, strict=True))

source = f"""#include <stdint.h>
#include <stdio.h>
int main(void) {{
  const int64_t n = 10;
  for (int64_t i = 0; i < {to_c(rows.trip_count, facts=facts)}; i++)
    for (int64_t j = 0; j < {to_c(columns.trip_count, facts=in_row)}; j++)
      printf("%lld\\n", (long long){to_c(address, facts=in_body)});
}}"""
print(source)

with tempfile.TemporaryDirectory() as folder:
    program = Path(folder, "addresses")
    subprocess.run(["cc", "-xc", "-o", program, "-"], input=source, text=True, check=True)
    printed = subprocess.run([program], capture_output=True, text=True, check=True).stdout

places = np.arange(144).reshape(3, 3, 4, 4).transpose(0, 2, 1, 3).reshape(12, 12)
expected = [places[i, j] for i in range(1, 10, 2) for j in range(i, 10)]
print("matches NumPy:", list(map(int, printed.split())) == expected)
