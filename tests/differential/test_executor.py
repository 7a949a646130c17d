"""The executor, and the twins against the plain programs under MLIR's run-time verification."""

import random

from mlir_opt import needs_mlir_opt

from differential import execute
from differential.generate import generate, random_arguments
from differential.program import ASSERT, BOUNDS, signed
from differential.replay import observe

pytestmark = needs_mlir_opt

DIVIDING = """func.func private @emit(index)
func.func @f(%t: tensor<?x4xf32>, %k: i8) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %t, %c0 : tensor<?x4xf32>
  func.call @emit(%n) : (index) -> ()
  %d = arith.index_cast %k : i8 to index
  %fits = arith.cmpi sle, %d, %n : index
  cf.assert %fits, "too large"
  %q = arith.divsi %n, %d : index
  func.call @emit(%q) : (index) -> ()
  return
}
"""


def test_a_run_that_stops_leaves_the_next_alone():
    first, second = execute.run([DIVIDING] * 2, [[(7, 8), (7, -2)], [(6, 3)]])
    assert [(trace.emitted, trace.ending) for trace in first + second] == [
        ([7], "stopped"),
        ([7, -3], "returned"),
        ([6, 2], "returned"),
    ]


def _is_comparable(program, run):
    """Whether the plain program can be run: it fits in memory, and MLIR checks what goes wrong."""
    if any(probe.part == "size" and value > 300 for probe, _, value in run.seen):
        return False
    if not run.fault:
        return True
    kind, line = run.fault
    checked = ("memref.load", "memref.store", "affine.load", "tensor.extract ", "tensor.insert ")
    text = program.text.splitlines()[line - 1]
    return kind == ASSERT or (kind == BOUNDS and any(op in text for op in checked))


def test_a_twin_does_what_its_program_does():
    rng, programs = random.Random(0), [generate(seed) for seed in [*range(25), 35, 36, 38, 39]]
    tried = [[random_arguments(rng, program) for _ in range(12)] for program in programs]
    kept = [
        [run for run in runs if _is_comparable(program, run)]
        for program, runs in zip(programs, observe(programs, tried), strict=True)
    ]
    arguments = [[tuple(run.point.values()) for run in runs] for runs in kept]
    traces = execute.run([program.emitting for program in programs], arguments, checked=True)
    endings = set()
    for program, runs, its_traces in zip(programs, kept, traces, strict=True):
        if isinstance(its_traces, execute.RefusedError):
            continue  # It has folded a size or an offset to a negative number.
        for run, trace in zip(runs, its_traces, strict=True):
            shown = [signed(n, "index") for p, _, n in run.seen if p.part in ("value", "size")]
            expected = shown, "stopped" if run.fault else "returned"
            assert (trace.emitted, trace.ending) == expected, (program.seed, run.point)
            endings.add(run.fault and run.fault[0])
    assert endings == {None, ASSERT, BOUNDS}
