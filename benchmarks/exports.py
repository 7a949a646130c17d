"""Times `affine-shapes infer` on an exported Llama, beside a process that only loads it."""

import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

LAYERS, REPEATS = 4, 3


def seconds(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-P", *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    llama = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "torch_" / "models.py"))[
        "llama"
    ]
    dims = [dict.fromkeys([0, 1], torch.export.Dim.AUTO)]
    program = torch.export.export(llama(LAYERS), (torch.ones(2, 12).long(),), dynamic_shapes=dims)
    with tempfile.TemporaryDirectory() as folder:
        torch.export.save(program, path := f"{folder}/llama.pt2")
        load = "-c", "import sys, torch; torch.export.load(sys.argv[1])"
        ours, theirs = (
            min(seconds(*command, path) for _ in range(REPEATS))
            for command in (("-m", "inference", "infer"), load)
        )
    print(f"{len(program.graph.nodes)} nodes: infer {ours:.2f} s, torch.export.load {theirs:.2f} s")
    print(f"{theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
