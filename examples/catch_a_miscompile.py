"""Check two of `mlir-opt`'s loop passes, and catch one that changes what a stencil computes.
Needs LLVM's `mlir-opt`; on Debian it is in mlir-22-tools."""

import shutil
import subprocess
import sys
from pathlib import Path

from inference import prove_equal

STENCIL = (Path(__file__).parent / "models" / "sweep.mlir").read_text()
NAMES = {"arg0_0": "n", "arg0_1": "m"}

tool = shutil.which("mlir-opt-22") or shutil.which("mlir-opt")
if tool is None:
    sys.exit("mlir-opt is not on PATH, so there is nothing to check")


def after(flag):
    return subprocess.check_output([tool, flag], input=STENCIL, text=True)


for flag in ("--affine-loop-normalize", "--affine-loop-tile=tile-size=32"):
    print(f"{flag}\n{prove_equal(STENCIL, after(flag), names=NAMES)}\n")

# No test with rows that fit one tile would have shown it.
narrow = prove_equal(STENCIL, after(flag), names=NAMES, assume="m <= 33")
print(f"the tiling is right for rows of up to 33 elements: {narrow.ok}")
