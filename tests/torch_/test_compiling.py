"""Compiles under `affine.torch.enable()`, against eager PyTorch and against compiles without it.

Inductor's C++ takes seconds to build, so most models run as traced graphs, and a few as C++. Run as
a script to build more: FIRST_SEED COUNT.
"""

import random
import sys

import pytest

torch = pytest.importorskip("torch")

import torch.nn.functional as F  # noqa: E402
from torch._dynamo.testing import CompileCounterWithBackend  # noqa: E402
from torch.fx.experimental.symbolic_shapes import ShapeEnv, statically_known_true  # noqa: E402

import affine.torch  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")


def windows(x, k):
    x = F.pad(x, (0, -x.shape[2] % k))
    b, h, w = x.shape
    return x.view(b, h, w // k, k).transpose(2, 3).reshape(b, h * k, -1)


STEPS = [
    windows,
    lambda x, k: x.reshape(x.shape[0], x.shape[2], -1),
    lambda x, k: x.reshape(-1, x.shape[2])[None],
    lambda x, k: x.flatten(1)[:, ::k, None].expand(-1, -1, 2),
    lambda x, k: x.permute(0, 2, 1) * k,
    lambda x, k: F.pad(x, (k, 1, 0, k - 2), value=0.5),
    lambda x, k: F.max_pool1d(x, 3, k, 1),
    lambda x, k: F.avg_pool1d(x, k, k, ceil_mode=True),
    lambda x, k: x[:, :, 1::k],
    lambda x, k: x[:, -k:, : x.shape[2] // 2 + 1],
    lambda x, k: x[:, : x.shape[1] // k * k].unflatten(1, (-1, k)).sum(2),
    lambda x, k: torch.cat([x, x.flip(2)[:, :, :k]], 2),
    lambda x, k: torch.roll(x, k, 2),
    lambda x, k: x.repeat_interleave(k, 1),
    lambda x, k: x + 1 if x.shape[2] % k == 0 else x - x.shape[1] // k,
    lambda x, k: x * min(x.shape[1], k * x.shape[2]),
]


def model_of(seed):
    pick = random.Random(seed)
    steps = [(pick.choice(STEPS), pick.randint(2, 4)) for _ in range(pick.randint(2, 3))]

    def model(x):
        for step, k in steps:
            x = step(x, k)
        return x + 1

    others = [(3, 16, 20), (2, 7, 13), tuple(pick.sample([1, pick.randint(1, 3), 5], 3))]
    return model, [(2, 12, 24), *others]


@pytest.fixture(autouse=True)
def stock_afterwards():
    yield
    affine.torch.disable()


def compiles(seed, backend):
    """How often a compile is begun, and the shapes at which it fails. Results must be eager's."""
    torch.compiler.reset()
    (model, shapes), counter = model_of(seed), CompileCounterWithBackend(backend)
    compiled = torch.compile(model, backend=counter, dynamic=True, fullgraph=True)
    failed = set()
    for shape in shapes:
        x = torch.randn(shape)
        try:
            expected = model(x)
        except RuntimeError:
            continue
        try:
            result = compiled(x)
        except torch._dynamo.exc.UserError:
            failed.add(shape)
        else:
            torch.testing.assert_close(result, expected, msg=f"seed {seed} at {shape}")
    return counter.frame_count + len(failed), failed


def trial(seed, backend):
    affine.torch.enable()
    count, failed = compiles(seed, backend)
    affine.torch.disable()
    # Tracing alone is quicker, and a backend can only add guards to it.
    stock = (compiles(seed, each) for each in ("eager", backend))
    # PyTorch's own ranges fail on `k * (1 // k)`, so some shapes compile neither way.
    assert any(count <= own_count and failed <= own_failed for own_count, own_failed in stock)


@pytest.mark.parametrize("seed", range(200))
def test_a_model_agrees_with_eager_and_recompiles_no_more(seed):
    trial(seed, "aot_eager" if seed % 40 else "inductor")


def exported(function, example):
    module = type("Model", (torch.nn.Module,), {"forward": lambda _, x: function(x)})()
    dims = [dict.fromkeys(range(example.dim()), torch.export.Dim.AUTO)]
    return torch.export.export(module, (example,), dynamic_shapes=dims).module()


def test_an_export_still_takes_a_size_of_1():
    affine.torch.enable()
    program = exported(lambda x: x * torch.sym_min(x.shape[0], 2), torch.ones(5))
    assert [program(torch.ones(n)).sum() for n in (1, 2, 3)] == [1, 4, 6]


def test_an_export_keeps_the_guard_that_it_needs():
    affine.torch.enable()
    program = exported(lambda x: x + 1 if x.shape[0] % 4 == 0 else x, torch.ones(8))
    assert program(torch.ones(12)).sum() == 24
    with pytest.raises((AssertionError, RuntimeError)):
        program(torch.ones(10))


def sizes(*hints):
    env = ShapeEnv()
    sources = (torch._dynamo.source.ConstantSource(f"size{n}") for n in range(len(hints)))
    made = [env.create_symbol(hint, source) for hint, source in zip(hints, sources, strict=True)]
    return env, [env.create_symintnode(s, hint=h) for s, h in zip(made, hints, strict=True)]


def test_a_divisor_of_unknown_sign_is_left_to_pytorch():
    affine.torch.enable()
    _, (a, b) = sizes(7, 9)
    assert statically_known_true(a % b < b)
    assert not statically_known_true(a % (b - 5) >= 0)
    assert not statically_known_true(a // (b - 5) >= 0)


def test_the_cache_keeps_what_a_guard_on_other_sizes_implied():
    affine.torch.enable()
    env, (b, h) = sizes(3, 8)
    assert b * h == b * (h // 4) * 4
    assert statically_known_true(h % 4 == 0)
    (kept,) = env.get_pruned_guards([h])
    assert [bool(kept.expr.subs(h.node.expr, size)) for size in (8, 9, 12)] == [True, False, True]


def test_disable_puts_everything_back():
    owners = ShapeEnv, torch.fx.experimental.sym_node.SymNode
    before = [dict(vars(owner)) for owner in owners]
    affine.torch.enable()
    affine.torch.enable()
    assert [dict(vars(owner)) for owner in owners] != before
    affine.torch.disable()
    assert [dict(vars(owner)) for owner in owners] == before


@pytest.mark.parametrize("change", ["version", "hook"])
def test_an_unknown_torch_is_refused_and_left_alone(monkeypatch, change):
    if change == "version":
        monkeypatch.setattr(torch, "__version__", "2.99.0")
    else:
        monkeypatch.delattr(torch.fx.experimental.sym_node.SymNode, "maybe_as_int")
    before = dict(vars(ShapeEnv))
    with pytest.raises(affine.AffineError, match=r"knows the hooks of torch 2\.13"):
        affine.torch.enable()
    assert dict(vars(ShapeEnv)) == before


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        trial(seed, "inductor")
