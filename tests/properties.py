"""Random expressions and the laws that must hold of them. `make fuzz` runs this file.

Each law takes a seeded generator and compares the library with `oracle` by value.
"""

import argparse
import pickle
import random
import re
import sys
import time

from oracle import Undefined, grid, holds, names, operations, value

import affine

SPAN = range(-5, 9)
FACTS = [
    [],
    ["x >= 0"],
    ["x >= 0", "y >= 0", "n >= 1"],
    ["0 <= x < n"],
    ["0 <= x < n", "0 <= y < n"],
    ["0 <= y < 4"],
    ["0 <= x < 8", "0 <= y < 3"],
    ["-5 <= x <= 2", "-2 <= y <= 8", "1 <= n <= 4"],
    ["0 <= x <= 1", "y <= -1", "n >= 2"],
    ["x mod 4 == 0"],
    ["x mod 3 == 2", "y mod 2 == 1", "n mod 2 == 0"],
    ["n >= 1", "x mod n == 0"],
    ["n >= 1", "x mod n == 0", "y mod n == 0", "y < x"],
    ["(x + y) mod 4 == 1", "y >= 0"],
    ["x == y * n", "n >= 1"],
    ["x == y * 2 + 1"],
    ["x <= y", "y < n"],
    ["x != 0", "x >= 0", "y <= 0 or y >= 5"],
    ["n >= 1", "0 <= y < x ceildiv n"],
    ["n == 3", "0 <= y < n"],
    ["x * y >= 1", "min(x, n) >= 0"],
    ["n >= 1", "x mod n == y mod n"],
    ["y >= 1", "n mod y == 0", "x mod n == 0"],
    ["x mod (n * 2) == 1", "y mod 2 == 0"],
]
POINTS = [grid(["n", "x", "y"], SPAN, where) for where in FACTS]
_KNOWN = [affine.Facts(*conditions) for conditions in FACTS]
_SYMBOLIC_DIVISORS = [
    "n",
    "n",
    "n",
    "(n * 2)",
    "(n + 1)",
    "(n * y)",
    "(n * n)",
    "y",
    "(x + n)",
    "(n ceildiv 2)",
    "min(n, 3)",
]


def expression(rng, depth, linear=False):
    if depth == 0 or rng.random() < 0.08:
        return rng.choice(["x", "x", "y", "y", "n", str(rng.randint(-9, 12))])
    a, roll = expression(rng, depth - 1, linear), rng.random()
    divisor = str(rng.choice([1, 2, 2, 3, 4, 4, 6, 8, 12]))
    if not linear and rng.random() < 0.3:
        divisor = rng.choice(_SYMBOLIC_DIVISORS)
    if roll < 0.36:
        return f"({a} {rng.choice(['floordiv', 'floordiv', 'ceildiv', 'mod', 'mod'])} {divisor})"
    if roll < 0.46:
        return f"({a} * {rng.choice([-4, -3, -2, -1, 0, 2, 3, 4, 6, 8])})"
    if roll < 0.54:
        # Digits of one index, as layouts make them, sometimes slightly off.
        top = rng.choice(["", f" mod {rng.choice([2, 3, 4])}"])
        scale = divisor if rng.random() < 0.8 else rng.choice([-2, 2, 4])
        return f"(({a} floordiv {divisor}{top}) * {scale} {rng.choice('++-')} {a} mod {divisor})"
    b = expression(rng, depth - 1, linear)
    if roll < 0.66:
        return f"({a} * {divisor} + {b})"
    if roll < 0.86 or (linear and roll < 0.91):
        return f"({a} {rng.choice('+-')} {b})"
    return f"({a} * {b})" if roll < 0.91 else f"{rng.choice(['min', 'max'])}({a}, {b})"


def condition(rng, depth, linear=False):
    roll = rng.random()
    if roll < 0.25:
        joined = f" {rng.choice(['and', 'or'])} ".join(
            condition(rng, max(depth - 1, 0), linear) for _ in "ab"
        )
        return f"{rng.choice(['', 'not '])}({joined})"
    relation = rng.choice(["<", "<=", ">", ">=", "==", "!="])
    left, right = expression(rng, depth, linear), expression(rng, rng.randint(0, depth), linear)
    return f"{left} {relation} {right}"


def _defined(text, points):
    """Each point at which every division in the text is defined, with the value there."""
    strict = re.sub(r" (and|or|[<>=!]=?) ", " + ", text).replace("not ", "")  # no short cuts
    for point in points:
        try:
            value(strict, point)
            yield point, value(text, point)
        except Undefined:
            continue


def _situation(rng, text, samples=12):
    at = rng.randrange(len(FACTS))
    points = (
        POINTS[at] if samples is None else rng.sample(POINTS[at], min(samples, len(POINTS[at])))
    )
    return _KNOWN[at], FACTS[at], list(_defined(text, points))


def prints_and_parses(rng):
    text = expression(rng, rng.randint(1, 4))
    e = affine.parse(text)
    assert affine.parse(str(e)) == e, (text, e)
    assert pickle.loads(pickle.dumps(e)) == e, text
    for point, want in _defined(text, rng.sample(POINTS[0], 10)):
        assert value(e, point) == want == e.evaluate(point), (text, e, point)


def simplifies(rng):
    text = expression(rng, rng.randint(1, 3))
    facts, assumed, cases = _situation(rng, text)
    if cases:
        e = affine.parse(text)
        result = facts.simplify(e)
        for point, want in cases:
            assert value(result, point) == want, (text, assumed, result, point)
        assert operations(result) <= operations(e), ("larger", text, assumed, result)
        assert facts.simplify(result) == result, ("not settled", text, assumed, result)
        assert affine.parse(str(result)) == result, (text, assumed, result)


def restates_conditions(rng):
    text = condition(rng, rng.randint(0, 2), linear=rng.random() < 0.6)
    facts, assumed, cases = _situation(rng, text, 40)
    if cases:
        given = affine.parse_condition(text)
        for result in given, facts.simplify(given), facts.solve(given, "x"):
            assert affine.parse_condition(str(result)) == result, (text, assumed, result)
            for point, want in cases:
                assert value(result, point) == want, (text, assumed, result, point)


def proves(rng):
    linear = rng.random() < 0.6
    text = expression(rng, rng.randint(1, 3), linear)
    facts, assumed, cases = _situation(rng, text, 60)
    if not cases:
        return
    # A bound that the sample never breaks is often true, and false only at the edges.
    claim = rng.choice([f"{text} <= {max(v for _, v in cases)}", condition(rng, 2, linear)])
    points = list(_defined(claim, (point for point, _ in cases)))
    if points:
        verdict = facts.prove(claim)
        if verdict.holds:
            assert all(truth for _, truth in points), (claim, assumed)
        elif verdict.holds is None:
            assert not linear or not _is_linear(assumed), (claim, assumed, verdict)
        else:
            point = verdict.counterexample
            assert sorted(point) == names(claim, *assumed), (claim, assumed, point)
            assert holds(assumed, point) and not value(claim, point), (claim, assumed, point)


def _is_linear(assumed):
    return not any(
        part in fact
        for fact in assumed
        for part in ("mod n", "mod y", "div n", "* n", "* y", "n *")
    )


def bounds(rng):
    linear = rng.random() < 0.7
    text = expression(rng, rng.randint(1, 3), linear)
    box = {name: sorted(rng.sample(SPAN, 2)) for name in "xy"} | {"n": [1, rng.randint(1, 3)]}
    assumed = [f"{low} <= {name} <= {high}" for name, (low, high) in box.items()]
    assumed += rng.choice([[], ["x <= y"], ["(x + y) mod 3 == 0"]])
    ranges = [range(low, high + 1) for low, high in box.values()]
    points = [{"x": x, "y": y, "n": n} for x in ranges[0] for y in ranges[1] for n in ranges[2]]
    seen = [v for _, v in _defined(text, (point for point in points if holds(assumed[3:], point)))]
    if seen:
        low, high = affine.Facts(*assumed).bounds(text)
        assert low <= min(seen) and max(seen) <= high, (text, assumed, low, high)
        assert not linear or (low, high) == (min(seen), max(seen)), (text, assumed, low, high)


# Each law with its share of a run, in inverse proportion to what it costs.
LAWS = {prints_and_parses: 45, simplifies: 45, restates_conditions: 3, proves: 5, bounds: 2}


def run_case(law, seed):
    rng = random.Random(f"{law.__name__}{seed}")
    try:
        law(rng)
    except affine.ParseError as error:
        assert "divisor must be positive" in str(error)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--cases", type=int, default=sys.maxsize, help="stop after this many")
    parser.add_argument("--seed", type=int, default=int(time.time()))
    args = parser.parse_args()
    schedule = [law for law, share in LAWS.items() for _ in range(share)]
    deadline, done, failed = time.monotonic() + args.seconds, 0, 0
    while time.monotonic() < deadline and done < args.cases and failed < 20:
        law, seed = schedule[done % len(schedule)], f"{args.seed}-{done}"
        done += 1
        try:
            run_case(law, seed)
        except Exception as error:
            failed += 1
            print(f"run_case({law.__name__}, {seed!r}): {error!r}", flush=True)
    print(f"{done - failed} passed, {failed} failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
