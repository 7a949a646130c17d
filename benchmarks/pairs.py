"""Times `prove_equal` on small kernels, before and after each of `mlir-opt`'s loop passes."""

import shutil
import statistics
import subprocess
import time
from pathlib import Path

from inference import prove_equal

MODELS = Path(__file__).resolve().parents[1] / "examples/models"
PASSES = [
    "affine-loop-normalize",
    "affine-loop-tile{tile-size=8}",
    "affine-loop-tile{tile-size=8 separate},canonicalize",
    "affine-loop-unroll{unroll-factor=4}",
    "affine-loop-unroll-jam{unroll-jam-factor=2}",
    "affine-loop-unroll{unroll-factor=2},affine-scalrep",
    "affine-parallelize",
    "affine-loop-tile{tile-size=4},lower-affine,canonicalize",
]
_KIND = "memref<?x?xf32>"


def _nest(loops, target, first, second, operation):
    """`target += first operation second`, with each loop from 1 to `%n`."""
    head = f"func.func @f(%a: {_KIND}, %b: {_KIND}, %c: {_KIND}, %n: index) {{"
    loads = [
        f"%{k} = affine.load {cell} : {_KIND}" for k, cell in enumerate([target, first, second])
    ]
    body = [f"%3 = arith.{operation} %1, %2 : f32", "%4 = arith.addf %0, %3 : f32"]
    opened = [f"affine.for %{var} = 1 to %n {{" for var in loops]
    store = f"affine.store %4, {target} : {_KIND}"
    return "\n".join([head, *opened, *loads, *body, store, "}" * len(loops), "return }"])


def kernels():
    yield from ((MODELS / name).read_text() for name in ("smooth.mlir", "solve.mlir"))
    yield _nest("ijk", "%c[%i, %j]", "%a[%i, %k]", "%b[%k, %j]", "mulf")
    yield _nest("ij", "%c[%i, %j]", "%a[%j, %i]", "%b[%i, %j]", "subf")
    yield _nest("ij", "%a[%i, %j]", "%a[%i - 1, %j + 1]", "%a[%i, %j - 1]", "addf")
    yield _nest("tij", "%a[%i, %j]", "%a[%i - 1, %j]", "%a[%i, %j + 1]", "addf")
    yield _nest("ijpq", "%c[%i, %j]", "%a[%i + %p, %j + %q]", "%b[%p, %q]", "mulf")


def report():
    tool, times = shutil.which("mlir-opt-22"), {True: [], False: [], None: []}
    for before in kernels():
        for name in PASSES:
            flag = f"--pass-pipeline=builtin.module(func.func({name}))"
            after = subprocess.check_output([tool, flag], input=before, text=True)
            start = time.process_time()
            holds = prove_equal(before, after, may_alias=False)[0].holds
            times[holds].append(time.process_time() - start)
    groups = {"proved": times[True], "refuted": times[False], "unknown": times[None]}
    groups["all"] = [each for found in times.values() for each in found]
    rows = [
        [name, len(found), f"{statistics.median(found):.2f} s", f"{max(found):.1f} s"]
        for name, found in groups.items()
        if found
    ]
    return ["Verdict", "Pairs", "Median", "Slowest"], rows
