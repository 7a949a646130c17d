"""Splits, and orders for nests of several statements, held against plain runs of the nests."""

import itertools
import pickle
import random

import pytest

from affine import (
    AffineError,
    Loop,
    LoopStatement,
    find_order,
    keeps_dependences,
    reorder_nest,
    split_loop,
    to_statements,
)


def values(loop, **sizes):
    ends = () if loop is None else (loop.lower, loop.upper, loop.step)
    return list(range(*(e.evaluate(sizes) for e in ends))) if ends else []


@pytest.mark.parametrize("step", [1, 3, "t"])
@pytest.mark.parametrize("condition", ["i + 4 <= n", "2 <= i < n - 1", "i == 3", "i * 2 >= n"])
def test_the_parts_of_a_split_are_the_loop_and_the_middle_is_where_it_holds(step, condition):
    loop = Loop("i", "a", "n", step)
    parts = split_loop(loop, condition, facts="t >= 1")
    for a, n, t in itertools.product((-2, 0, 1, 5), range(-1, 12), (1, 4)):
        sizes = {"a": a, "n": n, "t": t}
        first, middle, last = (values(part, **sizes) for part in parts)
        assert first + middle + last == values(loop, **sizes)
        assert middle == [i for i in values(loop, **sizes) if eval(condition, sizes | {"i": i})]


@pytest.mark.parametrize(
    ("loop", "condition", "problem"),
    [
        (Loop("i", 0, "n"), "i mod 2 == 0", "no bound"),
        (Loop("i", 0, "n"), "i < 2 or i > 5", "no bound"),
        (Loop("i", "n", 0, -1), "i > 2", "counts down"),
    ],
)
def test_a_split_that_bounds_cannot_make_is_refused(loop, condition, problem):
    with pytest.raises(AffineError, match=problem):
        split_loop(loop, condition)


def stencil(seed):
    """Two statements under one outer loop, each of which hashes what it reads."""
    rng, statements = random.Random(seed), []
    for var in "ij":
        target, source = rng.choices("ab", k=2)
        to, of = (f"{var} + {rng.randint(0, 2)}" for _ in "to")
        statements.append(
            LoopStatement(
                [Loop("t", 0, "m"), Loop(var, 0, "n")],
                {target: [[to]]},
                {source: [[of]]},
                formulas={"to": to, "of": of, "time": "t"},
                body=f"{target}[to] = hash(({source}[of], time, '{var}'))",
            )
        )
    return statements


def run(statements, **sizes):
    arrays = {"a": list(range(12)), "b": list(range(20, 32))}
    exec(str(to_statements(statements, language="python")), sizes | arrays)
    return arrays


@pytest.mark.parametrize("seed", range(12))
def test_an_order_that_is_found_keeps_the_results(seed):
    statements = stencil(seed)
    order = find_order(statements, parallel=seed % 2 == 0)
    for maps in (order.maps, order.tiled(3)):
        assert keeps_dependences(statements, maps)
        reordered = reorder_nest(statements, maps)
        for m, n in [(0, 3), (3, 0), (1, 1), (-1, 2), (4, 7)]:
            assert run(reordered, m=m, n=n) == run(statements, m=m, n=n)
    assert pickle.loads(pickle.dumps((statements, order))) == (statements, order)


@pytest.mark.parametrize("seed", range(12))
def test_a_fusion_that_changes_a_result_is_refuted(seed):
    statements, fused = stencil(seed), ["(t, i) -> (t, i, 0)", "(t, j) -> (t, j, 1)"]
    verdict = keeps_dependences(statements, fused)
    is_same = run(reorder_nest(statements, fused), m=1, n=7) == run(statements, m=1, n=7)
    assert verdict.holds is not None and (is_same or not verdict)


def test_only_a_reduction_may_run_backwards():
    for is_reduction in (False, True):
        accesses = {"s": [[0]]}, {"s": [[0]], "a": [["i"]]}
        total = LoopStatement([Loop("i", 0, "n")], *accesses, is_reduction=is_reduction)
        assert keeps_dependences([total], ["(i) -> (-i)"]).holds is is_reduction
