"""Prints the tables of docs/performance.md as Markdown."""

import argparse
import gc
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import emitted_code
import nests
import pairs
import replay
import rewriting
from compare import CASES_PER_ROUND, TASKS, measure
from engines import PEERS, SLOW_PEERS, Ours

import affine

HERE = Path(__file__).resolve().parent
EXAMPLES = [HERE.parent / "examples/models/convnet_packed.mlir"]
REPEATS = 7
SLOW_CASES = 8


def table(header, rows):
    print(
        "\n".join(
            f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows]
        ),
        end="\n\n",
        flush=True,
    )


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    ).stdout


def side_by_side(peers, seed, rounds, per_round=CASES_PER_ROUND, back_to_back=False):
    engines = {"ours": Ours()}
    for name, kind in peers.items():
        try:
            engines[name] = kind()
        except ImportError:
            print(f"{name} is not installed.\n")
    gc.freeze()
    speed, quality = [], []
    for task in TASKS:
        scores = measure(engines, task, seed, rounds, per_round, back_to_back)
        ours = scores["ours"]
        assert not ours.wrong and not ours.undecided, task
        ratios = [
            f"{scores[name].typical / ours.typical:.1f}x" if name in scores else "-"
            for name in engines
        ]
        times = f"{ours.typical * 1e6:,.0f} / {max(ours.seconds) * 1e6:,.0f} µs"
        speed.append([task, times, *ratios[1:]])
        left = {name: s.undecided if task == "prove" else s.operators for name, s in scores.items()}
        notes = {name: f" ({s.wrong} wrong)" if s.wrong else "" for name, s in scores.items()}
        quality.append(
            [task, *(f"{left[name]}{notes[name]}" if name in scores else "-" for name in engines)]
        )
    gc.unfreeze()  # Triton warns at exit of what is not freed
    table(["Times faster than", "Our mean / slowest", *list(engines)[1:]], speed)
    if not back_to_back:
        table(["Operators left (prove: undecided)", *engines], quality)


def own_times(seed, rounds):
    return {task: measure({"ours": Ours()}, task, seed, rounds)["ours"].typical for task in TASKS}


def pure_against_compiled(seed, rounds):
    arguments = (__file__, "--own-times", "--seed", seed, "--rounds", min(rounds, 2))
    runs = [
        [json.loads(python(*arguments, **env)) for env in ({}, {"PYTHONPATH": str(HERE.parent)})]
        for _ in range(2)
    ]
    ratios = [
        min(pure[task] for _, pure in runs) / min(compiled[task] for compiled, _ in runs)
        for task in TASKS
    ]
    table(["", *TASKS], [["pure Python / compiled", *(f"{ratio:.1f}x" for ratio in ratios)]])


def whole_process(*command):
    """The least wall time of several runs, and the peak megabytes."""
    best = float("inf")
    for _ in range(REPEATS):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        best = min(best, time.perf_counter() - start)
        assert status == 0, command
    return best, usage.ru_maxrss / 1024


def imports():
    script = (
        "import time; start = time.perf_counter(); import {}; print(time.perf_counter() - start)"
    )
    turns = [
        [float(python("-P", "-c", script.format(name))) for name in ("affine, inference", "sympy")]
        for _ in range(REPEATS * 2)
    ]
    ours, sympy = map(min, zip(*turns, strict=True))
    table(
        ["`import affine, inference`", "`import sympy`", "Share"],
        [[f"{ours * 1e3:.0f} ms", f"{sympy * 1e3:.0f} ms", f"{ours / sympy:.2f}"]],
    )


def models(paths):
    with tempfile.TemporaryDirectory() as folder:
        (generated := Path(folder, "4000_operations.mlir")).write_text(rewriting.program(4000))
        beside_mlir_opt([*paths, generated])


def beside_mlir_opt(paths):
    rows, mlir_opt = [], shutil.which("mlir-opt-22")
    for path in paths:
        seconds, megabytes = whole_process(sys.executable, "-P", "-m", "inference", "infer", path)
        peer = mlir_opt and whole_process(mlir_opt, "--canonicalize", "--cse", path)[0]
        against = [f"{peer:.2f} s", f"{seconds / peer:.1f}x"] if peer else ["not installed", "-"]
        rows.append([path.name, f"{seconds:.2f} s", f"{megabytes:.0f} MB", *against])
    table(["Model", "`infer`", "Memory", "`mlir-opt`", "Ratio"], rows)


def onnx_memory():
    with tempfile.TemporaryDirectory() as folder:
        path = python(HERE / "onnx_shapes.py", "--write-large", folder).strip()
        seconds, megabytes = whole_process(sys.executable, "-P", "-m", "inference", "infer", path)
    row = ["2 GB of external weights", f"{seconds:.2f} s", f"{megabytes:.0f} MB"]
    table(["ONNX model", "`infer`", "Memory"], [row])


def scaling():
    rows = []
    for work, small in (
        ("operations", 4000),
        ("terms", 4000),
        ("facts", 4000),
        ("assumptions", 400),
        ("churn", 100_000),
    ):
        (time_a, memory_a), (time_b, memory_b) = (
            min(
                tuple(map(float, python(HERE / "scaling.py", work, size).split())) for _ in range(2)
            )
            for size in (small, small * 10)
        )
        times, memory = (
            f"{time_a:.2f} s to {time_b:.2f} s ({time_b / time_a:.1f}x)",
            f"{memory_a:.0f} MB to {memory_b:.0f} MB",
        )
        rows.append([f"{work}, {small:,} to {small * 10:,}", times, memory])
    table(["Ten times the", "Time", "Added memory"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="further .mlir files to time")
    parser.add_argument("--graphs", nargs="*", default=[], help=".onnx files to compare tools on")
    parser.add_argument("--kernels", nargs="*", default=[], help=".py files that launch Triton")
    parser.add_argument("--only", metavar="SECTION", help="print just one, such as chains")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--own-times", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.own_times:
        print(json.dumps(own_times(args.seed, args.rounds)))
        return
    print(f"Compiled core: {affine.COMPILED}\n")
    # A child starts with its parent's peak memory, so the peers are loaded last.
    sections = {
        "programs": lambda: models([*EXAMPLES, *args.models]),
        "onnx-memory": onnx_memory,
        "opt": lambda: table(*rewriting.models([*EXAMPLES, *args.models])),
        "opt-growth": lambda: table(*rewriting.scaling()),
        "imports": imports,
        "growth": scaling,
        "code": lambda: table(*emitted_code.report()),
        "nests": lambda: table(*nests.report(nests.own_cases(args.seed))),
        "equal": lambda: table(*pairs.report()),
        "onnx": lambda: print(python(HERE / "onnx_shapes.py", *args.graphs), flush=True),
        "onnx-simplify": lambda: print(python(HERE / "onnx_simplify.py", *args.graphs), flush=True),
        "triton": lambda: print(python(HERE / "kernels.py", *args.kernels), flush=True),
        "exports": lambda: print(python(HERE / "exports.py"), flush=True),
        "compiles": lambda: print(python(HERE / "compile_time.py"), flush=True),
        "fusion": lambda: print(python(HERE / "fusion.py"), flush=True),
        "pure": lambda: pure_against_compiled(args.seed, args.rounds),
        "queries": lambda: table(*replay.report()),
        "chains": lambda: side_by_side(PEERS, args.seed, args.rounds),
        "back-to-back": lambda: side_by_side(
            PEERS, f"{args.seed}+", args.rounds, back_to_back=True
        ),
        "sympy": lambda: side_by_side(SLOW_PEERS, args.seed, 1, SLOW_CASES),
    }
    if args.only and args.only not in sections:
        parser.error(f"--only takes one of {', '.join(sections)}")
    for name, run in sections.items():
        if args.only in (None, name):
            run()


if __name__ == "__main__":
    main()
