"""Random chains of operators against onnxruntime. Run as a script for more: FIRST_SEED COUNT."""

import random
import sys

import pytest
from inference_.frontends.onnx.runtime import Runner, agree, box, compare, model_of, simplified

from inference import check, infer


class Chain:
    """Each tensor has rank 3, and each size is an integer tensor with one element."""

    def __init__(self, seed):
        self.random, self.lines = random.Random(seed), []
        self.tensors, self.sizes = ["x", "w"], []

    def add(self, text):
        self.lines.append(f"v{len(self.lines)} = {text}")
        return f"v{len(self.lines) - 1}"

    def number(self, least=-3, most=4):
        return self.random.randint(least, most)

    def tensor(self):
        return self.random.choice([*self.tensors, self.tensors[-1]])

    def size(self, depth=2):
        kind = self.random.choice(
            "constant dim dim sum quotient choice float".split()[: 3 + 2 * depth]
        )
        if kind == "constant":
            return f"[{self.number(-1)}]"
        if kind == "dim":
            return self.add(
                f"Gather({self.add(f'Shape({self.tensor()})')}, [{self.number(-3, 2)}])"
            )
        a = self.size(depth - 1)
        if kind == "sum":
            return self.add(
                f"{self.random.choice(['Add', 'Sub', 'Max', 'Min'])}({a}, {self.size(0)})"
            )
        if kind == "quotient":
            name = self.random.choice(["Div", "Mod", "Mul"])
            return self.add(f"{name}({a}, [{self.random.choice([-2, 2, 3])}])")
        if kind == "choice":
            flag = self.add(f"{self.random.choice(['Less', 'Equal'])}({a}, {self.size(0)})")
            return self.add(f"Where({flag}, {self.size(0)}, {a})")
        scale = self.random.choice([0.5, 0.7, 1.5, 3.0])
        scaled = self.add(
            f"{self.random.choice(['Mul', 'Div'])}({self.add(f'Cast<to = 1>({a})')}, #{scale})"
        )
        return self.add(
            f"Cast<to = 7>({self.add(self.random.choice(['Floor', 'Ceil']) + f'({scaled})')})"
        )

    def joined(self, *sizes):
        return self.add(f"Concat<axis = 0>({', '.join(sizes)})")

    def new_shape(self):
        return self.joined(*self.random.sample([self.size(1), "[1]", "[-1]"], 3))

    def indices(self):
        start, limit = (self.add(f"Squeeze({self.size(1)})") for _ in range(2))
        indices = self.add(f"Range({start}, {limit}, #{self.random.choice([-2, -1, 1, 1, 2])})")
        for _ in range(self.number(0, 2)):
            name = self.random.choice(["Add", "Sub", "Mul", "Min", "Max", "Slice"])
            rest = f"[{self.number()}], {self.size(0)}" if name == "Slice" else self.size(0)
            indices = self.add(f"{name}({indices}, {rest})")
        return indices

    def step(self):
        x, axis, pick = self.tensor(), self.number(-3, 2), self.random.choice
        window = (
            f"strides = [{self.number(1, 3)}], pads = [{self.number(0, 1)}, {self.number(0, 1)}]"
        )
        window += f", kernel_shape = [{self.number(2, 3)}]"
        steps = [
            lambda: f"Add({x}, {self.tensor()})",
            lambda: f"Concat<axis = {axis}>({x}, {x})",
            lambda: f"Transpose<perm = {self.random.sample(range(3), 3)}>({x})",
            lambda: f"Slice({x}, {self.size()}, {self.size()}, [{axis}], [{pick([-2, -1, 1, 2])}])",
            lambda: f"Pad({x}, {self.joined(self.size(), self.size(0))}, , [{axis}])",
            lambda: f"Reshape({x}, {self.new_shape()})",
            lambda: f"Expand({x}, {self.add(f'Abs({self.size(1)})')})",
            lambda: f"Tile({x}, {self.joined('[1]', '[2]', self.add(f'Abs({self.size(0)})'))})",
            lambda: f"Gather<axis = {axis}>({x}, {self.indices()})",
            lambda: f"MaxPool<{window}, ceil_mode = {pick([0, 1])}>({x})",
            lambda: f"ReduceSum({x}, [{axis}])",
            lambda: f"Resize({x}, , [1.0, 1.0, {pick([0.5, 0.7, 1.5, 2.0])}])",
        ]
        self.tensors.append(self.add(pick(steps)()))


def gate(model, runner, least, most):
    verdict = check(model, assume=[f"{least} <= {name} <= {most}" for name in "abc"])[0].acceptance
    if verdict.holds:
        assert all(runner.run(point) for point in box(model, range(least, most + 1)))
    elif verdict.holds is False:
        assert runner.run(verdict.counterexample) is None, verdict


def evaluate(model, runner, point):
    report, arrays = infer(model, at=point), runner.run(point)
    function = report[0]
    if report.ok and not (function.unresolved or function.unfollowed):
        assert arrays, point
        compare(function, arrays, dict(point))
    for nearest in function.refusal.nearest if function.refusal else ():
        assert runner.run(dict(nearest)) or infer(model)[0].unresolved or infer(model)[0].unfollowed


def trial(seed):
    chain = Chain(seed)
    for _ in range(chain.number(1, 4)):
        chain.step()
    model = model_of("float[a, b, c] x, float[a, c, c] w", " ".join(chain.lines))
    points = box(model, range(4)) + chain.random.sample(box(model, range(1, 12)), 20)
    agree(model, points)
    runner = Runner(model)
    if any(map(runner.run, points)):
        simplified(model, points)
    gate(model, runner, chain.number(0, 2), chain.number(2, 4))
    for point in chain.random.sample(points, 2):
        evaluate(model, runner, point)


@pytest.mark.parametrize("seed", range(20))
def test_a_random_chain(seed):
    trial(seed)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        trial(seed)
