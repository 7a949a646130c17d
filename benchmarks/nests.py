"""Times the calls on loop nests, and dependences beside islpy where isl can state them.

Each call is timed once, on values that are already built, so no answer comes from a cache.
"""

import argparse
import functools
import itertools
import json
import random
import statistics
import time
from pathlib import Path

from islpy import Map, dim_type

from affine import (
    AffineError,
    AffineMap,
    Facts,
    Footprint,
    IntegerSet,
    Loop,
    all_of,
    count_iterations,
    find_dependences,
    keeps_dependences,
    reorder_nest,
    to_isl,
)

CASES, IN, OUT = 120, dim_type.in_, dim_type.out
LOWERS = ["0", "0", "1", "V", "V + 1", "max(0, V - 4)"]
UPPERS = ["n", "m", "n - 1", "V + 1", "n - V", "min(n, V + 8)", "V floordiv 2 + 1"]
ORDERS = ["j, i", "i, -j", "i + j, i", "i * 2 + j, j", "i floordiv 8, j floordiv 8, i, j"]
ORDERS += ["i floordiv 4, (i + j) floordiv 4, i, j", "i floordiv t, j floordiv t, i, j"]
ACCESSES = [
    ["i, j", "i - 1, j", "i, j - 1"],
    ["i, j", "i - 1, j + 1", "i + 1, j"],
    ["i, j", "j, i"],
    ["i + j", "i + j - 2"],
    ["i * m + j", "(i - 1) * m + j"],
]


def own_cases(seed):
    """Nests two or three deep, each with an order and accesses, in the form of a case file."""
    rng = random.Random(seed)
    for _ in range(CASES):
        loops = [["i", rng.choice("01"), "n", rng.choice("1112")]]
        for name in "jk"[: rng.randint(1, 2)]:
            outer = rng.choice(loops)[0]
            bounds = (rng.choice(each).replace("V", outer) for each in (LOWERS, UPPERS))
            loops.append([name, *bounds, rng.choice("1112")])
        order = rng.choice(ORDERS).split(", ") + ["k"] * (len(loops) > 2)
        write, *reads = (text.split(", ") for text in rng.choice(ACCESSES))
        facts = rng.choice([[], ["n >= 0", "m >= 1"]])
        yield {"loops": loops, "facts": facts}
        yield {"loops": loops, "facts": facts, "order": order}
        yield {"loops": loops, "facts": facts, "order": order, "writes": [write], "reads": reads}


def timed(call, *arguments, **options):
    start = time.process_time()
    result = call(*arguments, **options)
    return result, time.process_time() - start


def in_isl(loops, order, writes, reads, facts):
    """The arguments of `isl_keeps` and of `isl_listed`. Raises `AffineError` on a product."""
    dims = [loop.var for loop in loops]
    rows = [c for x in loops for c in (x.var >= x.lower, x.var < x.upper)]
    rows += [((x.var - x.lower) % x.step).eq(0) for x in loops]
    domain = to_isl(IntegerSet(dims, rows)).intersect_params(to_isl(all_of(facts.conditions)))

    def relation(results):
        return to_isl(AffineMap(dims, results)).as_map()

    def touched(accesses):
        return functools.reduce(lambda a, b: a.union(b), (relation(x.subscripts) for x in accesses))

    each = {k: relation(x.subscripts) for k, x in enumerate([*writes, *reads])}
    whole = domain, relation(order.results), touched(writes), touched([*writes, *reads])
    return whole, (domain, each, range(len(writes)))


def isl_dependences(domain, writes, accesses):
    meeting = writes.apply_range(accesses.reverse())
    return meeting.union(meeting.reverse()).intersect(domain.lex_lt_set(domain))


def isl_keeps(domain, order, writes, accesses):
    return isl_dependences(domain, writes, accesses).intersect(order.lex_ge_map(order)).is_empty()


def isl_listed(domain, touched, writes):
    """What `find_dependences` gives: for each pair and level, the signs of each distance, its
    value if it has but one, and an example."""
    depth, found = domain.dim(OUT), []
    for (a, first), (b, second) in itertools.product(touched.items(), repeat=2):
        if a not in writes and b not in writes:
            continue
        pairs = first.apply_range(second.reverse()).intersect_domain(domain).intersect_range(domain)
        for level in range(depth):
            carried, pairs = (f(pairs, IN, level, OUT, level) for f in (Map.order_lt, Map.equate))
            if not carried.is_empty():
                gaps = carried.deltas()
                ends = [(gaps.dim_min_val(k), gaps.dim_max_val(k)) for k in range(level, depth)]
                zeros = [gaps.fix_val(OUT, k, 0).is_empty() for k in range(level + 1, depth)]
                found.append((ends, zeros, carried.wrap().sample_point()))
    return found


def measure(cases):
    """The seconds of each call, by the call's name."""
    times = {}

    def note(name, seconds):
        times.setdefault(name, []).append(seconds)

    for case in cases:
        loops, facts = [Loop(*loop) for loop in case["loops"]], Facts(*case["facts"])
        if "order" not in case:
            note("`count_iterations`", timed(count_iterations, loops, facts=facts)[1])
            continue
        order = AffineMap([loop.var for loop in loops], case["order"])
        if "writes" not in case:
            note("`reorder_nest`", timed(reorder_nest, loops, order, facts=facts)[1])
            continue
        writes, reads = ([Footprint(x) for x in case[kind]] for kind in ("writes", "reads"))
        verdict, keeping = timed(keeps_dependences, loops, order, writes, reads, facts=facts)
        finding = timed(find_dependences, loops, writes, reads, facts=facts)[1]
        note("`keeps_dependences`", keeping)
        note("`find_dependences`", finding)
        try:
            whole, listed = in_isl(loops, order, writes, reads, facts)
        except AffineError:
            continue
        holds, seconds = timed(isl_keeps, *whole)
        assert holds == verdict.holds, case
        note("`keeps_dependences`, affine cases", keeping)
        note("islpy's verdict on those", seconds)
        note("`find_dependences`, affine cases", finding)
        note("islpy's dependences on those", timed(isl_listed, *listed)[1])
    return times


def report(cases):
    measure(list(own_cases("warm-up"))[:9])
    rows = []
    for name, seconds in measure(cases).items():
        figures = statistics.median(seconds), statistics.quantiles(seconds, n=10)[-1], max(seconds)
        rows.append([name, len(seconds), *(f"{each * 1e3:.2f} ms" for each in figures)])
    return ["Call", "Cases", "Median", "90th percentile", "Slowest"], rows


def read_cases(paths):
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


if __name__ == "__main__":
    from run import table

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", type=Path, help="JSON lines in place of its own cases")
    parser.add_argument("--seed", default="0")
    args = parser.parse_args()
    table(*report(read_cases(args.cases) if args.cases else own_cases(args.seed)))
