"""`simplify` leaves these operators, and onnxruntime gives the same bits before and after."""

from pathlib import Path

import onnx
import pytest
from inference_.frontends.onnx.runtime import box, model_of, simplified

from affine import AffineError
from inference import rewrite

MODELS = Path(__file__).parents[4] / "examples" / "models"
X = "float[a, b, 4] x"
SIZES = "s = Shape(x) p = Gather(s, [0]) q = Gather(s, [1])"
BRANCHES = """then_branch = t () => (float[?, ?, ?] u) { u = Relu(x) },
              else_branch = e () => (float[?, ?, ?] v) { v = Neg(x) }"""


def kinds(model):
    return " ".join(node.op_type for node in model.graph.node if node.op_type != "Constant")


@pytest.mark.parametrize(
    ("body", "left"),
    [
        (f"{SIZES} t = Concat<axis = 0>(p, q, [2], [2]) y = Reshape(x, t)", "Reshape"),
        ("s = Shape(x) r = Reshape(x, s) e = Expand(r, s) y = Relu(e)", "Relu"),
        (f"{SIZES} c = Slice(x, [0], q, [1]) y = Relu(c)", "Relu"),
        ("c = Slice(x, [1], [9], [1]) d = Slice(c, [0], [2], [2]) y = Relu(d)", "Slice Relu"),
        ("t = Transpose<perm = [1, 2, 0]>(x) y = Transpose<perm = [1, 0, 2]>(t)", "Transpose"),
        ("c = Cast<to = 11>(x) d = Cast<to = 1>(c) y = Relu(d)", "Relu"),
        ("k = Add([1.0], [2.0]) m = Mul(x, #1.0) y = Mul(m, k)", "Mul"),
        ("r = Relu(x) t = Relu(x) y = Add(r, t)", "Relu Add"),
        (f"s = Shape(x) n = Gather(s, #2) f = Equal(n, #4) y = If<{BRANCHES}>(f)", "Relu"),
        (f"s = Shape(x) n = Gather(s, #2) f = Less(n, #4) y = If<{BRANCHES}>(f)", "Neg"),
        ("y = Identity(x)", "Identity"),
    ],
)
def test_what_does_nothing_goes(body, left):
    model = model_of(X, body)
    assert kinds(simplified(model, box(model, range(4)))) == left


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ("c = Cast<to = 10>(x) y = Cast<to = 1>(c)", "Cast Cast"),
        ("y = Add(x, #0.0)", "Add"),
        ("y = Slice(x, [0], [3], [1])", "Slice"),
        ("y = Slice(x, [-1], [-99], [2], [-1])", "Slice"),
        ("y = Mul(x, [1.0, 1.0, 1.0, 2.0])", "Mul"),
        (f"s = Shape(x) n = Gather(s, #1) f = Equal(n, #1) y = If<{BRANCHES}>(f)", "If"),
        (f"{SIZES} t = Concat<axis = 0>(q, p, [4]) y = Reshape<allowzero = 1>(x, t)", "Shape"),
        (f"{SIZES} m = Mul(p, q) t = Concat<axis = 0>(m, [4]) y = Reshape(x, t)", "Reshape"),
    ],
)
def test_what_matters_at_some_size_stays(body, kept):
    model = model_of(X, body)
    assert kept in kinds(simplified(model, box(model, range(5))))


def test_two_random_tensors_stay_two():
    model = model_of(X, "u = RandomUniformLike(x) v = RandomUniformLike(x) y = Sub(u, v)")
    assert kinds(rewrite(model, ["simplify"]).module) == kinds(model)


def test_a_default_that_a_caller_may_replace_is_no_constant():
    model = model_of(f"{X}, float[1] k", "y = Mul(x, k)")
    model.graph.initializer.append(onnx.helper.make_tensor("k", 1, [1], [1.0]))
    new = simplified(model, box(model, range(3)))
    assert kinds(new) == "Mul" and [each.name for each in new.graph.initializer] == ["k"]


def test_a_model_that_cannot_run_is_refused():
    with pytest.raises(AffineError, match="cannot run"):
        rewrite(model_of(X, "y = Add(x, [1.0, 2.0, 3.0])"), ["simplify"])


@pytest.mark.parametrize("name", ["bert", "detector", "swin", "unet"])
def test_an_export_gets_no_longer_and_keeps_its_interface(name):
    model = onnx.load(MODELS / f"{name}.onnx")
    new = simplified(model, box(model, (1, 16, 30)))
    assert len(kinds(new).split()) <= len(kinds(model).split())
    assert (new.graph.input, new.graph.output) == (model.graph.input, model.graph.output)
