"""No verdict on a seeded kernel is false in Triton's interpreter.

For a long run, from the folder `tests`: python -m torch_.test_against_the_interpreter FIRST COUNT
"""

import random
import re
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import torch
from torch_.interpreted import faults, loaded
from torch_.seeded_kernels import case

from inference import check


def _programs(access):
    ids = [access.counterexample.get(f"pid{axis}", 0) for axis in range(3)]
    rival = [int(each) for each in re.findall(r"pid\d = (\d+)", access.why)]
    return [tuple(ids), (*rival, 0, 0, 0)[:3]]


def false_verdicts(seed, folder, tally, change=lambda access: access):
    made, rng = case(seed), random.Random(seed)
    real, wide = (loaded(getattr(made, n), folder / f"{n}{seed}.py") for n in ("source", "wide"))
    assume = [f"1 <= {name} <= {most}" for name, most in made.most.items()]
    function = check(real.run, arguments={"x": made.argument}, assume=assume)[0]
    accesses = list(map(change, function.accesses))
    tally.update((each.kind, each.holds) for each in accesses)
    tally["not covered"] += not function.acceptance

    def at(m, n, wanted=()):
        gap = 3 * made.argument.startswith("memref")
        return faults(real, wide, torch.empty_strided((m, n), (n + gap, 1), device="meta"), wanted)

    points = [(rng.randint(1, 5), rng.randint(1, 20)), (rng.randint(1, 18), rng.randint(1, 5))]
    points.append((made.most["m"], rng.randint(150, 200)) if made.most["m"] > 50 else (2, 16))
    for m, n in points:
        seen, sizes = at(m, n), {"m": m, "n": n}
        if not all(each.evaluate(sizes) for each in function.requires):
            continue
        for each in accesses:
            is_safe = each.holds or (
                each.precondition is not None and each.precondition.evaluate(sizes)
            )
            if is_safe and (each.line, each.kind) in seen:
                yield f"seed {seed}: line {each.line} has a fault of {each.kind} at {sizes}"
        if missed := seen - {(each.line, each.kind) for each in accesses}:
            yield f"seed {seed}: {missed} is not listed"
    for each in accesses:
        if (point := each.counterexample) is not None:
            if (each.line, each.kind) not in at(point["m"], point["n"], _programs(each)):
                yield f"seed {seed}: line {each.line} has no fault of {each.kind} at {point}"


def test_no_verdict_is_false(tmp_path):
    tally = Counter()
    assert [each for seed in range(40) for each in false_verdicts(seed, tmp_path, tally)] == []
    assert all(
        tally[kind, holds] for kind in ("bounds", "overflow", "race") for holds in (True, False)
    )


def test_a_false_proof_is_noticed(tmp_path):
    def proved(access):
        return replace(access, holds=True, point=None)

    found = [x for seed in range(12) for x in false_verdicts(seed, tmp_path, Counter(), proved)]
    assert any("of bounds" in each for each in found) and any("overflow" in each for each in found)


if __name__ == "__main__":
    (first, count), tally, failures = map(int, sys.argv[1:]), Counter(), 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + count):
            for each in false_verdicts(seed, Path(folder), tally):
                failures += 1
                print(each, flush=True)
    print(f"{count} kernels, {failures} false verdicts:", dict(sorted(tally.items(), key=str)))
    sys.exit(bool(failures))
