"""A JAX export at given sizes is a static program, which XLA compiles and runs."""

import importlib.util
import subprocess
import sys

import pytest

from inference import rewrite


def layers(x, w):
    import jax.numpy as jnp

    y = jnp.pad(jnp.tanh(x @ w), ((0, 0), (1, 2), (0, 0)))[:, ::2]
    return jnp.concatenate([y, y + jnp.arange(y.shape[1])[:, None]], 1).reshape(-1, 4)


def scanned(x, w):
    import jax

    def step(carry, row):
        return (carry := carry * 0.5 + row @ w), carry.sum(-1)

    return jax.lax.scan(step, x[:, 0] @ w, x.swapaxes(0, 1))[1]


def branched(x, w):
    import jax

    return jax.lax.cond(w[0, 0] > 0.5, lambda: (x @ w).max(1), lambda: (x @ w).mean(1))


def gathered(x, w):
    import jax.numpy as jnp

    return jnp.take_along_axis(x, jnp.argsort(x, 1), 1) @ w + x[:, -1:, :1]


def convolved(x, w):
    import jax

    kernel, layout = w.reshape(3, 8, 4), ("NWC", "WIO", "NWC")
    return jax.lax.conv_general_dilated(x, kernel, (2,), "SAME", dimension_numbers=layout)


def pooled(x, w):
    import jax

    return jax.lax.reduce_window(x @ w, 0.0, jax.lax.add, (1, x.shape[1], 2), (1, 1, 2), "SAME")


def ranked(x, w):
    import jax

    return jax.lax.top_k((x @ w).swapaxes(1, 2), x.shape[1])[0]


def noised(x, w):
    import jax

    return x + jax.random.uniform(jax.random.key(0, impl="rbg"), x.shape) + w[0, 0]


def compare_with_jax(function):
    import jax
    import numpy
    from jax.extend.backend import get_backend

    rng, backend = numpy.random.default_rng(0), get_backend()
    shapes = jax.export.symbolic_shape("b, t, 8"), (8, 12)
    types = [jax.ShapeDtypeStruct(shape, "f4") for shape in shapes]
    exported = jax.export.export(jax.jit(function))(*types)
    for b, t in ((1, 1), (2, 5)):
        result = rewrite(exported.mlir_module(), "resolve-sizes", at={"arg0_0": b, "arg0_1": t})
        assert "?" not in result.text and not result.notes, (function, result.notes)
        inputs = [jax.device_put(rng.random(shape, "f4")) for shape in ((b, t, 8), (8, 12))]
        (got,) = backend.compile_and_load(result.text, backend.devices()[:1]).execute(inputs)
        numpy.testing.assert_allclose(got, function(*inputs), rtol=1e-5)
    refused = rewrite(exported.mlir_module(), "resolve-sizes", at={"arg0_0": 0, "arg0_1": 1})
    assert "@shape_assertion" in refused.text and "it fails" in refused.notes[0].why


@pytest.mark.skipif(importlib.util.find_spec("jax") is None, reason="jax is not installed")
def test_xla_runs_a_specialized_export():
    """In a process of its own, as JAX starts threads and other tests fork."""
    done = subprocess.run([sys.executable, __file__], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    for function in (layers, scanned, branched, gathered, convolved, pooled, ranked, noised):
        compare_with_jax(function)
