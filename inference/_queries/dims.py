"""The sizes around an example as PyTorch's named `Dim`s.

A `Dim` is a range of one variable. A size may be such a variable, times a number, plus a number.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from affine import AffineError, Condition, Expr, Facts, all_of, eq, symbol
from affine.view import linear_parts
from inference._interpreter.scope import Need
from inference._types.formulas import narrowed, numbers_in, zero_of

_LEAST = 2  # PyTorch traces a dynamic size as if it were no less
_STEPS = (*range(1, 65), 128, 256, 512)
_AHEAD = 1024  # sizes past the example that are tried for each step
_ANY = "Dim.AUTO"


class Dims(NamedTuple):
    texts: dict[str, str]  # the Python for each variable that is not fixed
    beyond: tuple[Condition, ...]  # what holds of the valid sizes, and no `Dim`s say exactly


class _Range(NamedTuple):
    """The sizes `count * step + rest`."""

    step: int
    rest: int
    least: int
    most: int | None

    def condition(self, size: Expr) -> Condition:
        count = (size - self.rest) // self.step
        ends = [count >= self.least, *([] if self.most is None else [count <= self.most])]
        return all_of([eq((size - self.rest) % self.step, 0), *ends])

    def text(self, name: str, times: int = 1, plus: int = 0) -> str:
        ends = [f", min={self.least}"] * (self.least > _LEAST or self.step > 1)
        ends += [f", max={self.most}"] * (self.most is not None)
        times, plus = times * self.step, times * self.rest + plus
        head = f"{times} * " * (times > 1) + f'Dim("{name}"{"".join(ends)})'
        return f"{head} {'+-'[plus < 0]} {abs(plus)}" if plus else head


def _holds(condition: Condition, point: Mapping[str, int]) -> bool:
    try:
        return condition.evaluate(point)
    except AffineError:
        return False


def _widest(valid: Condition, name: str, example: int) -> _Range | None:
    """The evenly spaced sizes around the example that are all valid, and as many as can be."""

    def run(step: int, end: int) -> int:
        sizes = range(example + step, end, step)
        return len(list(itertools.takewhile(lambda n: _holds(valid, {name: n}), sizes)))

    best, counts = 0, (0, 0)
    for step in _STEPS:
        if (example + _AHEAD) // step <= sum(counts) or example // step < _LEAST:
            break
        found = run(-step, step * _LEAST - 1), run(step, example + _AHEAD + 1)
        best, counts = (step, found) if sum(found) > sum(counts) else (best, counts)
    if not best:
        return None
    size, start = symbol(name), example // best
    open_ended = _Range(best, example % best, start - counts[0], None)
    failing = narrowed(Facts(), open_ended.condition(size), size > example, ~valid)
    if failing is None or failing.implies(size < 0):
        return open_ended
    first = failing.bounds(size)[0] or 0
    return open_ended._replace(most=max(start + counts[1], (first - 1 - open_ended.rest) // best))


def _derived(conditions: Sequence[Condition], order: list[str]) -> dict[str, Expr]:
    """Each variable that must be a multiple of one other, plus a number."""
    images: dict[str, Expr] = {}
    for stated in map(zero_of, conditions):
        if stated is None:
            continue
        names = sorted((zero := stated.substitute(images)).variables, key=order.index)
        if len(names) != 2 or (parts := linear_parts(zero, list(map(symbol, names)))) is None:
            continue
        for at in (1, 0):
            own, other = (parts[0][k].constant or 0 for k in (at, 1 - at))
            if abs(own) == 1 and own * other < 0:
                image = {names[at]: symbol(names[at]) - zero * own}
                images = {name: e.substitute(image) for name, e in images.items()} | image
                break
    return images


def named_dims(
    needs: Sequence[Need], assumed: Sequence[Condition], example: Mapping[str, int]
) -> Dims:
    stated = [*assumed, *(need.condition for need in needs)]
    if not all(_holds(each, example) for each in stated):
        return Dims({}, ())
    images = _derived(stated, list(example))
    least = [symbol(name) >= _LEAST for name in example]
    conditions = [each.substitute(images) for each in (*stated, *least)]
    ranges, beyond = dict[str, _Range | None](), list[Condition]()
    for name in (name for name in example if name not in images):
        valid = all_of(each for each in conditions if each.variables == {name})
        ranges[name] = found = _widest(valid, name, example[name])
        chosen = eq(symbol(name), example[name]) if found is None else found.condition(symbol(name))
        if (facts := narrowed(Facts(), valid)) is not None and not facts.implies(chosen):
            beyond += [each for each in stated if each.variables == {name} and each not in least]
    box = Facts(
        *(
            eq(symbol(n), example[n]) if r is None else r.condition(symbol(n))
            for n, r in ranges.items()
        )
    )
    tied = [
        each
        for each in stated
        if len(each.variables) > 1 and not box.prove(each.substitute(images))
    ]
    loose = frozenset[str]().union(*(each.substitute(images).variables for each in tied))
    texts = {}
    for name in example:
        image = images.get(name, symbol(name))
        (root,) = image.variables
        if (found := ranges[root]) is not None:
            texts[name] = _ANY if root in loose else found.text(root, *numbers_in(image))
    return Dims(texts, tuple(dict.fromkeys([*beyond, *tied])))
