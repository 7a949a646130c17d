"""Holds the verdicts of `prove_equal` against runs.

From the folder `tests`: python -m differential.pairs.trial 0 2000

A pair that is proved equal must run the same at a dozen points. One that is refuted must run
differently at its counterexample, on one of 64 fillings of its buffers: two orders of a sum of
floats round alike on most numbers.
"""

import random
import re
import sys
from collections import Counter
from dataclasses import dataclass

from differential import execute
from differential.pairs.changes import changed
from differential.pairs.kernels import random_body, text_of
from differential.pairs.tensors import tiled_pair
from inference import prove_equal

_BATCH = 50
_SQUARES = {f"arg{at}_{dim}": "s" for at in range(3) for dim in range(2)}
_NAMES = {**_SQUARES, "arg3_0": "z", "arg4": "n", "arg5": "m", "arg6": "t"}
_POINT = ("s", "z", "n", "m", "t")
_FILLINGS = 64


@dataclass
class Pair:
    seed: int
    before: str
    after: str
    element: str

    @property
    def has_slip(self):
        return bool(self.seed % 2)

    def verdict(self):
        is_loops = "memref" in self.before
        options = {"names": _NAMES, "assume": "t >= 1"} if is_loops else {"names": _SQUARES}
        return prove_equal(self.before, self.after, may_alias=False, **options)["k"]


def pair_of(seed):
    rng = random.Random(seed)
    element, has_slip = rng.choice(["i64", "f64"]), bool(seed % 2)
    if rng.random() < 0.15:
        return Pair(seed, *tiled_pair(rng, element, has_slip), element)
    body = random_body(rng)
    other = changed(rng, body, rng.choice([1, 1, 2, 3]), has_slip)
    return Pair(seed, text_of(body, element), text_of(other, element), element)


def _each(name, kind, lines):
    """The lines, for each element of a buffer. They know it as `ELEMENT`, and its number as %at."""
    rank = kind.count("?")
    place = f"{name}[{', '.join(['%i', '%j'][:rank])}] : {kind}"
    loops = ["scf.for %i = %c0 to %s step %c1 {", "scf.for %j = %c0 to %s step %c1 {"]
    head = loops if rank == 2 else [loops[0].replace("%s", "%z")]
    return [*head, *(line.replace("ELEMENT", place) for line in lines), "}" * rank]


def runnable(kernel, element):
    """`@f` fills the arguments from a random stream, calls the kernel, and emits a hash of all."""
    kinds = re.findall(r": ([^,]+)", re.search(r"@k\((.*?)\)", kernel)[1])
    stir = [
        "%old = memref.load %state[] : memref<i64>",
        "%0 = arith.xori %old, %input : i64",
        "%1 = arith.muli %0, %odd : i64",
        "%2 = arith.shrui %1, %half : i64",
        "%bits = arith.xori %1, %2 : i64",
        "memref.store %bits, %state[] : memref<i64>",
    ]
    as_element = ["%value = arith.ori %bits, %bits : i64"]
    if element == "f64":
        as_element = [
            "%wide = arith.sitofp %bits : i64 to f64",
            "%value = arith.mulf %wide, %small : f64",
        ]
    fill = [
        *(x.replace("%input", "%half") for x in stir),
        *as_element,
        "memref.store %value, ELEMENT",
    ]
    absorb = [
        "%value = memref.load ELEMENT",
        f"%input = arith.bitcast %value : {element} to i64",
        *stir,
    ]
    lines = [
        *(f"%c{k} = arith.constant {k} : index" for k in (0, 1)),
        "%odd = arith.constant 6364136223846793005 : i64",
        "%half = arith.constant 29 : i64",
        "%small = arith.constant 2.0e-19 : f64",
        "%state = memref.alloca() : memref<i64>",
        "%start = arith.index_cast %filling : index to i64",
        "memref.store %start, %state[] : memref<i64>",
    ]
    buffers = {f"%b{at}": k.replace("tensor", "memref") for at, k in enumerate(kinds) if "<" in k}
    for name, kind in buffers.items():
        lines.append(
            f"{name} = memref.alloc({'%z' if kind.count('?') == 1 else '%s, %s'}) : {kind}"
        )
        lines += _each(name, kind, fill)
    signature = f"({', '.join(kinds)})"
    if "tensor" in kinds[0]:
        for name, kind in buffers.items():
            lines.append(
                f"{name}t = bufferization.to_tensor {name} restrict : {kind} to {kinds[0]}"
            )
        lines.append(f"%r = func.call @k(%b0t, %b1t, %b2t) : {signature} -> {kinds[0]}")
        lines += _each(
            "%r", kinds[0], [x.replace("memref.load E", "tensor.extract E") for x in absorb]
        )
    else:
        lines.append(f"func.call @k({', '.join(buffers)}, %n, %m, %t) : {signature} -> ()")
        lines += [line for name, kind in buffers.items() for line in _each(name, kind, absorb)]
    lines += ["%hash = memref.load %state[] : memref<i64>"]
    lines += [
        "%shown = arith.index_cast %hash : i64 to index",
        "func.call @emit(%shown) : (index) -> ()",
    ]
    head = f"func.func @f({', '.join(f'%{name}: index' for name in _POINT)}, %filling: index) {{"
    return "\n".join([kernel, head, *lines, "return", "}", ""])


def _points(pair, verdict):
    if verdict.holds is False:
        sizes = [verdict.counterexample.get(name, 1) for name in _POINT]
        return [(*sizes, filling) for filling in range(_FILLINGS)]
    rng, points = random.Random(pair.seed), []
    for top in (1, 2, 3, 4, 4, 6, 6, 7, 9, 9, 14, 14):
        n, m = (rng.randint(-1 if top < 5 else top // 2, top) for _ in "nm")
        room = max(n, m, 0) + rng.choice([0, 1, 2, 2, 4])
        points.append((room, max(n * m, 0) + rng.choice([0, 3]), n, m, rng.randint(1, 5)))
    return [(*sizes, rng.getrandbits(32)) for sizes in points]


def false_verdicts(seeds, tally):
    pairs = list(map(pair_of, seeds))
    verdicts = [pair.verdict() for pair in pairs]
    points = [_points(*each) for each in zip(pairs, verdicts, strict=True)]
    texts = [runnable(text, p.element) for p in pairs for text in (p.before, p.after)]
    arguments = [each for each in points for _ in range(2)]
    runs = iter(execute.run(texts, arguments, checked=True, checks_inserts=True))
    for pair, verdict, before, after in zip(pairs, verdicts, runs, runs, strict=True):
        if any(isinstance(each, execute.RefusedError) for each in (before, after)):
            tally["MLIR cannot run it"] += 1
            continue
        differs = any(a.ending == "returned" and a != b for a, b in zip(before, after, strict=True))
        said = {True: "proved", False: "refuted", None: "unknown"}[verdict.holds]
        if verdict.holds is None:
            said += ", with a race" if "race" in verdict.why else ", seen to differ" * differs
        if not any(run.ending == "returned" for run in before):
            said += ", with no valid run"
        tally[f"{'slip' if pair.has_slip else 'no slip'}: {said}"] += 1
        if verdict.holds is not None and verdict.holds == differs:
            yield f"seed {pair.seed}: {said}: {verdict.why} {verdict.counterexample}"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    tally, found = Counter(), []
    for start in range(first, first + count, _BATCH):
        found += false_verdicts(range(start, min(start + _BATCH, first + count)), tally)
        print(f"Up to seed {start + _BATCH}: {dict(sorted(tally.items()))}", flush=True)
    print("\n".join(found) or "No verdict is false.")
    sys.exit(bool(found))
