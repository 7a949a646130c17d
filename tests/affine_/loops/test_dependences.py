"""Dependences against comparing the accesses of all iterations."""

import collections
import itertools
import pickle
import random

import pytest
from affine_.loops.random_nests import (
    FACTS,
    as_loops,
    as_order,
    iterations,
    random_nest,
    random_order,
    sizes,
)
from oracle import value, values

from affine import AffineError, Footprint, Loop, find_dependences, keeps_dependences

BOX = [Loop("i", 0, "n"), Loop("j", 0, "m")]
SUBSCRIPTS = [
    ["i, j", "i - 1, j", "i - 1, j + 1", "j, i", "i, j - 2", "i * 2, j", "i, 0", "i + m, j"],
    ["i", "j", "i + j", "i * 2 + 1", "i floordiv 2", "j mod 3", "n - i", "0"],
    ["i * n + j", "(i - 1) * n + j", "i * n + j + 1", "j * n + i", "i * t + j"],
]
WAYS = {"<": "<", "=": "=", ">": ">", "<=": "<=", ">=": "=>", "!=": "<>", "*": "<=>"}


def random_accesses(rng):
    family = rng.choice(SUBSCRIPTS)
    return ([rng.choice(family).split(", ") for _ in range(count)] for count in (1, 2))


def conflicts(nest, writes, reads, point):
    """Each earlier and later iteration that touch one element, with the kind and the accesses."""
    seen = collections.defaultdict(list)
    accesses = [(each, "w") for each in writes] + [(each, "r") for each in reads]
    kinds = {"wr": "flow", "rw": "anti", "ww": "output"}
    for later in iterations(nest, point):
        places = [(values(access, later), access, mode) for access, mode in accesses]
        for place, access, mode in places:
            for earlier, source, first_mode in seen[place]:
                if first_mode + mode in kinds:
                    yield earlier, later, kinds[first_mode + mode], source, access
        for place, access, mode in places:
            seen[place].append((later, access, mode))


def small_sizes(facts, *texts):
    return [point for point in sizes(facts, *texts) if point["n"] < 6]


def check_random_verdict(rng):
    nest, facts = random_nest(rng, rng.choice([2, 2, 3])), rng.choice(FACTS)
    results, (writes, reads) = random_order(rng, nest), random_accesses(rng)
    verdict = keeps_dependences(as_loops(nest), as_order(nest, results), writes, reads, facts=facts)

    def broken(point):
        pairs = conflicts(nest, writes, reads, point)
        return [(a, b) for a, b, *_ in pairs if values(results, a) >= values(results, b)]

    if verdict.holds:
        assert not any(map(broken, small_sizes(facts, nest, results, writes, reads)))
    elif verdict.holds is False:
        found, names = verdict.counterexample, [loop[0] for loop in nest]
        point = {name: found[name] for name in "mnt" if name in found}
        pair = tuple(point | {v: found[v + mark] for v in names} for mark in ("", "'"))
        assert value(facts, point) and pair in broken(point)
    else:
        assert any(size in str((writes, reads, results)) for size in ("* n", " t"))


def check_random_dependences(rng):
    nest, facts = random_nest(rng, 2), rng.choice(FACTS)
    writes, reads = random_accesses(rng)
    found = find_dependences(as_loops(nest), writes, reads, facts=facts)
    by_key = {(d.kind, d.source, d.target, d.level): d for d in found}
    signs = [-1 if "-" in loop[3] else 1 for loop in nest]
    for point in small_sizes(facts, nest, writes, reads):
        for a, b, kind, source, target in conflicts(nest, writes, reads, point):
            d = by_key[kind, Footprint(source), Footprint(target), int(a["i"] == b["i"])]
            for name, sign, distance, way in zip("ij", signs, d.distance, d.direction, strict=True):
                gap = b[name] - a[name]
                assert distance is None or value(distance, point) == gap
                assert ("=" if gap == 0 else "<" if gap * sign > 0 else ">") in WAYS[way]
    for d in (d for d in found if d.iterations):
        point = dict(d.sizes)
        a, b = (point | dict(zip("ij", each, strict=True)) for each in d.iterations)
        real = [
            (x, y, kind, Footprint(source), Footprint(target))
            for x, y, kind, source, target in conflicts(nest, writes, reads, point)
        ]
        assert value(facts, point) and (a, b, d.kind, d.source, d.target) in real


@pytest.mark.parametrize("seed", range(20))
def test_random_verdicts(seed):
    check_random_verdict(random.Random(seed))


@pytest.mark.parametrize("seed", range(1, 13))
def test_random_dependences(seed):
    check_random_dependences(random.Random(seed))


def vectors(*arguments, **options):
    return [str(each).rpartition(": ")[2] for each in find_dependences(*arguments, **options)]


def test_distances_and_directions():
    assert vectors(BOX, [["i", "j"]], [["i - 1", "j + 2"]]) == ["(1, -2)"]
    assert vectors(BOX, [["i", "j"]], [["j", "i"]]) == ["(<, >)"] * 2
    assert vectors(BOX, [["j"]]) == ["(<, 0)"]
    assert vectors(BOX, [[]]) == ["(<, *)", "(0, <)"]
    assert vectors(BOX, [[]], carried_by="j") == ["(0, <)"]
    assert vectors(BOX, [["i", "j"]], [["i - d", "j"]], facts="d >= 1") == ["(d, 0)"]
    (back,) = find_dependences([Loop("i", "n", 0, -1)], [["i"]], [["i + 1"]])
    assert (back.kind, back.distance, back.direction) == ("flow", (-1,), ("<",))
    assert pickle.loads(pickle.dumps(back)) == back


def test_flattened_subscripts_have_the_distances_of_their_rows():
    inner = [Loop("i", 1, "n"), Loop("j", 1, "m - 1")]
    assert vectors(inner, [["i * m + j"]], [["(i - 1) * m + j + 1"]]) == ["(1, -1)"]
    padded = [["i * (m + 2) + j"]], [["(i - 1) * (m + 2) + j + 2"]]
    assert vectors(BOX, *padded) == ["(1, -2)"]
    cube = [*BOX, Loop("k", 0, "p")]
    assert vectors(cube, [["(i * m + j) * p + k"]], [["(i * m + j - m) * p + k"]]) == ["(1, 0, 0)"]
    assert keeps_dependences(BOX, "(i, j) -> ()", [["i * s + j"]], facts="s >= m")
    assert keeps_dependences(BOX, "(i, j) -> ()", [["i * s + j"]]).holds is False
    # The end of a row is next to the start of the following one.
    assert vectors(BOX, [["i * m + j"]], [["i * m + j - 1"]]) == ["(1, 1 - m)", "(0, 1)"]


def test_symbolic_tiles():
    order = "(i, j)[t] -> (i floordiv t, j floordiv t, i, j)"
    assert keeps_dependences(BOX, order, [["i", "j"]], [["i - 1", "j - 2"]])
    found = keeps_dependences(BOX, order, [["i", "j"]], [["i - 1", "j + 1"]], facts="t >= 16")
    assert found.counterexample["j"] % found.counterexample["t"] == 0


def test_footprints():
    def rows(step):
        lanes = Footprint(["i + k"], [Loop("k", 0, 4)])
        return keeps_dependences([Loop("i", 0, "n", step)], "(i) -> ()", [lanes])

    assert rows(4)
    found = rows(3).counterexample
    assert found["i"] + found["k"] == found["i'"] + found["k'"] and found["i"] < found["i'"]
    assert keeps_dependences(BOX[:1], "(i) -> ()", [Footprint([0], where="i == n - 1")])


def test_a_divisor_that_a_footprint_guards_need_not_be_positive():
    for wheres in (["t <= 0 or i floordiv t > i"], ["t >= 1 and i floordiv t > i", "t == 0"]):
        writes = [Footprint([0], where=where) for where in wheres]
        assert keeps_dependences(BOX[:1], "(i) -> ()", writes).counterexample["t"] <= 0
        assert find_dependences(BOX[:1], writes)
        assert keeps_dependences(BOX[:1], "(i) -> ()", writes, facts="t >= 1")


@pytest.mark.parametrize(
    ("writes", "reads", "error", "message"),
    [
        ([["i"]], [["i", "j"]], AffineError, "one array"),
        (["i"], [], TypeError, "list of subscripts"),
        ([Footprint(["k"], [Loop("k", 0, 2)])], [["k"]], AffineError, "loop of another access"),
        ([Footprint(["j"], [Loop("j", 0, 2)])], [], AffineError, "two loops count"),
    ],
)
def test_refusals(writes, reads, error, message):
    with pytest.raises(error, match=message):
        keeps_dependences(BOX, "(i, j) -> (j, i)", writes, reads)


@pytest.mark.parametrize("lower", ["0", "-1", "i", "1 - i"])
@pytest.mark.parametrize("step", [1, 2, 3, -2])
def test_a_step_lets_only_some_offsets_meet(lower, step):
    nest = [Loop("i", 0, "n"), Loop("j", lower, "m", step)]
    first = {i: eval(lower, {"i": i}) for i in range(4)}
    points = {(i, j) for i, j0 in first.items() for j in range(j0, 20 if step > 0 else -20, step)}
    for di, dj in itertools.product([0, 1], range(1, 5)):
        found = find_dependences(nest, [["i", "j"]], [[f"i - {di}", f"j - {dj}"]])
        assert bool(found) == any((i + di, j + dj) in points for i, j in points)
