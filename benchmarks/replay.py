"""Replays the queries that record.py saved, here and in TVM's analyzer, and checks each answer.

A timed run builds the expression and the facts from new variables, so no cache helps.
"""

import contextlib
import gzip
import itertools
import json
import random
import re
import statistics
import time
from pathlib import Path

import affine

TRAFFIC = Path(__file__).with_name("traffic.jsonl.gz")
REPEATS = 5
_SERIAL = itertools.count()
_PLAIN = {"min": min, "max": max, "eq": lambda a, b: a == b, "ne": lambda a, b: a != b}
_OURS = {"min": affine.minimum, "max": affine.maximum, "eq": affine.eq, "ne": affine.ne}
_DIVISION = re.compile(r"floordiv|ceildiv|mod|//|%")


class Query:
    def __init__(self, line):
        fields = json.loads(line)
        self.source, self.kind = fields["source"], fields["kind"]
        self.expr = compile(fields["expr"], "", "eval")
        self.facts = [compile(fact, "", "eval") for fact in fields["facts"]]
        self.ranges = [
            (v, low, end and compile(end, "", "eval")) for v, low, end in fields["ranges"]
        ]

    def points(self):
        """Some that meet the facts, found without either engine. Sizes are often aligned."""
        rng, found = random.Random(0), []
        for _ in range(300):
            point = {}
            with contextlib.suppress(ZeroDivisionError, ValueError):
                for name, low, end in self.ranges:
                    size = max(low or 0, rng.randint(1, 12) * rng.choice([1, 4, 4, 8]))
                    point[name] = rng.randrange(eval(end, _PLAIN, point)) if end else size
                if self.holds_at(point):
                    found.append((point, eval(self.expr, _PLAIN, point)))
            if len(found) == 8:
                break
        return found

    def holds_at(self, point):
        for name, low, end in self.ranges:
            if (low is not None and point[name] < low) or (
                end and point[name] >= eval(end, _PLAIN, point)
            ):
                return False
        return all(eval(fact, _PLAIN, point) for fact in self.facts)


def _ours(query):
    prefix = f"run{next(_SERIAL)}_"
    scope = {name: affine.symbol(prefix + name) for name, _, _ in query.ranges}
    start = time.process_time()
    known = [scope[name] >= low for name, low, _ in query.ranges if low is not None]
    known += [scope[name] < eval(end, _OURS, scope) for name, _, end in query.ranges if end]
    facts = affine.Facts(*known, *[eval(fact, _OURS, scope) for fact in query.facts])
    answer = getattr(facts, query.kind)(eval(query.expr, _OURS, scope))
    seconds = time.process_time() - start
    return seconds, answer, prefix


def _tvm(query):
    import tvm

    calls = {"min": tvm.tirx.min, "max": tvm.tirx.max}
    calls |= {"eq": lambda a, b: (a == b).asobject(), "ne": lambda a, b: (a != b).asobject()}
    scope = {name: tvm.ir.Var(name, "int64") for name, _, _ in query.ranges}
    zero = tvm.tirx.IntImm("int64", 0)
    start = time.process_time()
    analyzer = tvm.sym.Analyzer()
    for name, low, end in query.ranges:
        if end:
            analyzer.bind(scope[name], tvm.ir.Range(zero, zero + eval(end, calls, scope)))
        elif low is not None:
            analyzer.update(scope[name], tvm.sym.ConstIntBound(low, tvm.sym.ConstIntBound.POS_INF))
    with contextlib.ExitStack() as stack:
        for fact in query.facts:
            stack.enter_context(analyzer.constraint_scope(eval(fact, calls, scope)))
        ask = analyzer.simplify if query.kind == "simplify" else analyzer.can_prove
        answer = ask(eval(query.expr, calls, scope))
        return time.process_time() - start, answer


def _check(query, answer, prefix):
    points = query.points()
    if query.kind == "simplify":
        for point, value in points:
            assert answer.evaluate({prefix + name: x for name, x in point.items()}) == value
    elif answer.holds:
        assert all(value for _, value in points)
    elif answer.holds is False:
        point = {name: 0 for name, _, _ in query.ranges}
        point |= {name.removeprefix(prefix): x for name, x in answer.counterexample.items()}
        assert query.holds_at(point) and not eval(query.expr, _PLAIN, point)


def _summary(times):
    return f"{statistics.median(times) * 1e3:.2f} / {max(times) * 1e3:.1f} ms"


def _row(source, queries):
    ours, theirs, scores = [], [], [0, 0]
    for query in queries:
        runs = [(_ours(query), _tvm(query)) for _ in range(REPEATS)]
        ours.append(min(mine[0] for mine, _ in runs))
        theirs.append(min(other[0] for _, other in runs))
        (_, answer, prefix), (_, peer) = runs[0]
        _check(query, answer, prefix)
        for at, each in enumerate((answer, peer)):
            scores[at] += bool(each) if query.kind == "prove" else len(_DIVISION.findall(str(each)))
    ratio = statistics.geometric_mean(b / a for a, b in zip(ours, theirs, strict=True))
    what = "proved" if queries[0].kind == "prove" else "divisions left"
    quality = f"{scores[0]} against {scores[1]} {what}"
    return [source, len(queries), f"{ratio:.1f}x", _summary(ours), _summary(theirs), quality]


def report():
    """A header and rows."""
    queries = [Query(line) for line in gzip.decompress(TRAFFIC.read_bytes()).splitlines()]
    sources = dict.fromkeys(query.source for query in queries)
    rows = [_row(source, [q for q in queries if q.source == source]) for source in sources]
    times = ["Our median / slowest", "TVM's median / slowest"]
    return ["Source", "Queries", "Times faster than TVM", *times, "Answers"], rows


if __name__ == "__main__":
    header, rows = report()
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(map(str, row))} |")
