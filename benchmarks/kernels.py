"""Times `check` on Python functions that launch Triton kernels, once torch is loaded.

Without arguments it takes 40 of the tests' seeded kernels. Each file that is given defines `run`,
and the JSON file of the same name beside it has `arguments` and `assume`.
"""

import json
import runpy
import statistics
import sys
import tempfile
import time
from pathlib import Path

from inference import check

SEEDED = Path(__file__).parents[1] / "tests" / "torch_" / "seeded_kernels.py"


def seeded(folder):
    make = runpy.run_path(str(SEEDED))["case"]
    for seed in range(40):
        made, path = make(seed), Path(folder, f"kernel_{seed}.py")
        path.write_text(made.source)
        assume = [f"1 <= {name} <= {most}" for name, most in made.most.items()]
        yield path, {"arguments": {"x": made.argument}, "assume": assume}


def seconds(path, options):
    run, start = runpy.run_path(str(path))["run"], time.process_time()
    check(run, arguments=options["arguments"], assume=options["assume"])
    return time.process_time() - start


def main():
    with tempfile.TemporaryDirectory() as folder:
        given = [
            (p, json.loads(p.with_suffix(".json").read_text())) for p in map(Path, sys.argv[1:])
        ]
        cases = given or list(seeded(folder))
        seconds(*cases[0])  # torch loads much on its first use
        times = [seconds(*case) for case in cases]
    print("| Functions | Median | Slowest |\n|---|---|---|")
    print(f"| {len(times)} | {statistics.median(times):.2f} s | {max(times):.1f} s |")


if __name__ == "__main__":
    main()
