"""The user's function is taken as it is, and what cannot be followed is never ok."""

import json
import math
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl
from torch_ import kernels
from torch_.kernels import fill
from triton.tools.tensor_descriptor import TensorDescriptor

from affine import AffineError
from inference import check

ROOT = Path(__file__).parents[2]
VECTOR = {"x": "tensor<{n}xf32>"}


def checked(run, assume="1 <= n <= 5000", **options):
    return check(run, arguments=options.pop("arguments", VECTOR), assume=assume, **options)


def refuted(report):
    return [each for each in report[0].accesses if each.holds is False]


def filling(x, length=None, block=8):
    fill[(triton.cdiv(x.numel(), block),)](x, x.numel() if length is None else length, BLOCK=block)


def test_a_fault_on_one_rare_path_is_found():
    def run(x):
        n = x.shape[0]
        filling(x, n + 1 if n % 1000 == 777 and n > 2000 else n)

    (fault,) = refuted(checked(run))
    assert fault.counterexample["n"] in (2777, 3777, 4777)
    assert checked(run, "1 <= n <= 2776")


def test_each_power_of_two_is_a_path():
    blocks = set()

    def run(x):
        blocks.add(block := triton.next_power_of_2(x.shape[0]))
        filling(x, block=block)

    assert checked(run, "1 <= n <= 100") and blocks == {1, 2, 4, 8, 16, 32, 64, 128}


def test_every_config_is_checked():
    tuned = triton.autotune([triton.Config({"BLOCK": b}) for b in (4, 16)], key=["n"])(fill)

    def run(x):
        tuned[lambda meta: (triton.cdiv(x.shape[0], meta["BLOCK"]),)](x, 1 << 30)

    assert checked(run, "1 <= n <= 500 and n mod 16 == 0")
    assert refuted(checked(run, "1 <= n <= 500 and n mod 4 == 0"))[0].counterexample["n"] % 16


def test_without_a_range_it_says_which_range_is_safe():
    report = checked(lambda x: filling(x, block=1024), ())
    assert [each.kind for each in refuted(report)] == ["overflow"]
    assert "all its claims hold if n <= 2147483648" in str(report)


def test_sizes_at_which_it_raises_are_requirements():
    def run(x):
        assert x.is_cuda and x.device.type == "cuda"
        if x.shape[0] % 8:
            raise ValueError("a multiple of 8, please")
        filling(torch.empty(x.shape, device=x.device).to("cuda"), 1 << 30)

    report = checked(run)
    assert report and "a multiple of 8, please" in report[0].reasons[0].why
    assert [report[0].requires[0].evaluate({"n": n}) for n in (8, 9)] == [True, False]
    assert checked(run, all_sizes=True)[0].acceptance.counterexample == {"n": 1}
    assert not checked(run, "n == 3")


def test_a_grid_has_the_limits_of_the_driver():
    (limit,) = checked(lambda x: kernels.advance[1, x.shape[0]](x, 2, 4), "n >= 2")[0].requires
    assert [limit.evaluate({"n": n}) for n in (65535, 65536)] == [True, False]


def test_the_number_of_multiprocessors_is_a_variable():
    def run(x):
        count = torch.cuda.get_device_properties(x.device).multi_processor_count
        fill[(math.ceil(x.shape[0] / count),)](x, 1 << 30, BLOCK=1)
        fill[(count,)](x, 1 << 30, BLOCK=1)

    point = refuted(checked(run))[0].counterexample
    assert point["multiprocessors"] > point["n"]
    assert checked(run, "132 <= n <= 5000 and multiprocessors <= 132")


def _swallowing(x):
    try:
        x.sum().item()
    except Exception:
        filling(x)


def _only_on_plain_numbers(x):
    assert isinstance(x.shape[0], int) or x.shape[0] < 9
    filling(x)


@pytest.mark.parametrize(
    ("run", "why"),
    [
        (lambda x: filling(x, int(x.sum())), "reads the contents of a tensor"),
        (lambda x: filling(x[x > 0]), "reads the contents of a tensor"),
        (_swallowing, "reads the contents of a tensor"),
        (lambda x: filling(x, x.data_ptr()), "reads the address of a tensor"),
        (lambda x: filling(x, int(x.shape[0])), "needs n as a plain number"),
        (_only_on_plain_numbers, "but only when its sizes are symbolic"),
        (lambda x: filling(x, block=3), "power of 2"),
        (lambda x: x + 1, "launches no Triton kernel"),
    ],
)
def test_what_is_not_followed_is_not_ok(run, why):
    report = checked(run)
    assert not report and why in str(report)


@torch.library.custom_op("affine_shapes_tests::overfill", mutates_args=["x"])
def _overfill(x: torch.Tensor) -> None:
    filling(x, 1 << 30)


class _Overfill(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        filling(x, 1 << 30)
        return x


@pytest.mark.parametrize("call", [_overfill, _Overfill.apply])
def test_launches_within_an_operator_are_seen(call):
    assert refuted(checked(lambda x: call(x)))


def test_an_operator_whose_body_is_skipped_is_not_ok():
    report = checked(lambda x: (filling(x), torch.ops.affine_shapes_tests.overfill(x)))
    assert not report and "whose kernels are not seen" in str(report)


def test_a_view_is_held_to_its_own_elements():
    arguments = {"x": "tensor<{n}x2xf32>"}
    assert refuted(checked(lambda x: filling(x[:, 1]), arguments=arguments))
    assert checked(lambda x: filling(x[:, 1].contiguous()), arguments=arguments)


@triton.jit
def _gather(x, row, column, N: tl.constexpr):
    at = tl.arange(0, 8)
    tl.atomic_add(x + tl.program_id(0) * row + at * column, 1.0, mask=at < N)


def test_strides_may_be_variables_and_a_constant_may_stay_symbolic():
    arguments = {"x": "memref<{m}x{n}xf32, strided<[{p}, {q}], offset: 3>>"}
    assume = "1 <= m <= 99 and 1 <= n <= 9999 and 1 <= p <= 999 and 1 <= q <= 999"

    def run(x, order=1):
        _gather[(x.shape[0],)](x, *x.stride()[::order], N=x.shape[1])

    assert checked(run, assume, arguments=arguments)
    assert not checked(run, assume, arguments=arguments | {"order": -1})


@triton.jit
def _floored(x, N: tl.constexpr):
    tl.store(x + (N - 3) // 4, 1.0)


def test_a_constant_is_divided_as_python_does():
    assert not checked(lambda x: _floored[(1,)](x, x.shape[0]))
    assert checked(lambda x: _floored[(1,)](x, x.shape[0]), "3 <= n <= 5000")


@triton.jit
def _clear(tiles):
    tiles.store([tl.program_id(0) * 4, 0], tl.zeros([4, 8], tl.float32))


@pytest.mark.parametrize("extra", [0, 1])
def test_a_descriptor_that_the_host_makes(extra):
    def run(x):
        tiles = TensorDescriptor(x, [x.shape[0] + extra, 8], [8, 1], [4, 8])
        _clear[(triton.cdiv(x.shape[0], 4),)](tiles)

    report = checked(run, arguments={"x": "tensor<{n}x8xf32>"})
    assert (report.ok, len(refuted(report))) == (not extra, extra)


@triton.jit
def _by_blocks(x, n, stated):
    block = tl.make_block_ptr(x, (stated,), (1,), (0,), (8,), (0,))
    for _ in range(0, n, 8):
        tl.store(block, tl.zeros([8], tl.float32), boundary_check=(0,))
        block = tl.advance(block, (8,))


@pytest.mark.skipif(not triton.__version__.startswith("3.8"), reason="3.9 has no block pointers")
@pytest.mark.parametrize("extra", [0, 1])
def test_block_pointers(extra):
    report = checked(lambda x: _by_blocks[(1,)](x, x.shape[0], x.shape[0] + extra))
    assert (report.ok, len(refuted(report))) == (not extra, extra)


def _state():
    fake = torch._subclasses.fake_tensor.FakeTensor
    owners = fake, triton.JITFunction, triton.runtime.Autotuner, triton.runtime.driver
    return [dict(vars(each)) for each in owners], triton.next_power_of_2.fn, torch.cuda.device


def test_torch_and_triton_are_left_as_they_were():
    def interrupted(x):
        filling(x)
        raise KeyboardInterrupt

    before = _state()
    with pytest.raises(KeyboardInterrupt):
        checked(interrupted)
    assert _state() == before
    assert torch.ones(2).sum().item() == 2


def test_a_release_without_a_hook_is_refused(monkeypatch):
    monkeypatch.delattr(triton.compiler.ASTSource, "make_ir")
    with pytest.raises(AffineError, match=r"has no triton\.compiler\.ASTSource\.make_ir"):
        checked(filling)


def test_a_report_survives_pickling():
    report = checked(lambda x: filling(x, 1 << 30))
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


@pytest.mark.skipif(not triton.__version__.startswith("3.9"), reason="3.9 wrote it")
@pytest.mark.parametrize("name", kernels.STORED)
def test_the_stored_ir_is_what_triton_writes(name):
    assert kernels.ir_of(name) == (kernels.FOLDER / f"{name}.ttir").read_text()


def _python(*arguments, **environment):
    command, given = [sys.executable, "-P", *arguments], os.environ | environment
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, env=given)


def test_the_command():
    target = "examples/check_triton_kernel.py:scale"
    given = ["--argument", "x=tensor<{m}x256xf32>", "--argument", "weights=tensor<255xf32>"]
    done = _python("-m", "inference", "check", target, *given, "--at", "m=2", "--json")
    (fault,) = [x for x in json.loads(done.stdout)["functions"][0]["accesses"] if not x["holds"]]
    assert (done.returncode, fault["kind"], fault["container"]) == (1, "bounds", "weights")
    assert "weights + columns" in Path(fault["file"]).read_text().split("\n")[fault["line"] - 1]


def test_an_access_to_an_empty_view_is_out_of_bounds():
    def run(x):
        fill[(1,)](x, 1, BLOCK=8)

    view = {"x": "memref<{m}x{n}xf32, strided<[{p}, 1]>>"}
    sizes = "m <= 4 and 1 <= n <= 4 and 8 <= p <= 9"
    (fault,) = refuted(checked(run, sizes, arguments=view))
    assert fault.counterexample["m"] == 0
    assert checked(run, f"m >= 1 and {sizes}", arguments=view)


def test_a_kernel_in_place_of_its_launcher_is_refused():
    with pytest.raises(AffineError, match="give the Python function that launches it"):
        checked(fill)


def test_an_error_in_a_kernel_is_not_placed_in_pythons_library():
    def run(x):
        fill[(1,)](x, 1, BLOCK=3)

    (gap,) = checked(run)[0].unfollowed
    assert gap.op == "the function" and "power of 2" in gap.why
