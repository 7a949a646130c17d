"""Times `torch.compile` and `torch.export` with dynamic sizes, with and without `affine.torch`.

Each run is a fork of a process that has compiled another model, so PyTorch's start-up is left out.
The time is the CPU time of Python. The C++ compiler is a process of its own, and does not count.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

os.environ |= {"OMP_NUM_THREADS": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}

import torch
import torch.nn.functional as F
from torch import nn

import affine.torch

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # the compiler imports a model's module
from torch_.models import Function, llama


def windows(x):
    batch, height, width, channels = x.shape
    cut = torch.roll(x, (1, 1), (1, 2)).view(batch, height // 4, 4, width // 4, 4, channels)
    mixed = cut.transpose(2, 3).reshape(-1, 16, channels).cumsum(1)
    back = mixed.view(batch, height // 4, width // 4, 4, 4, channels).transpose(2, 3)
    return back.reshape(x.shape) + x


def pyramid(first, second, x):
    fine = F.max_pool2d(first(x).relu(), 3, 2, 1)
    return fine + F.interpolate(second(fine), size=fine.shape[2:])


def cases():
    """Each model, with two inputs and the dims that are dynamic."""
    yield "windows", Function(windows), [torch.randn(2, 20, 24, 6), torch.randn(3, 12, 28, 5)], 4
    layers = nn.Conv2d(3, 8, 5, 2, 2), nn.Conv2d(8, 8, 3, 2, 1)
    images = [torch.randn(2, 3, 50, 70), torch.randn(4, 3, 61, 45)]
    yield "pyramid", Function(pyramid, *layers), images, 4
    yield "attention", llama(2), [torch.randint(32, s) for s in [(3, 11), (5, 23)]], 2


def seconds(model, inputs, rank, task, is_enabled):
    with tempfile.TemporaryDirectory() as os.environ["TORCHINDUCTOR_CACHE_DIR"]:
        start = time.process_time()
        if is_enabled:
            affine.torch.enable()
        if task == "compile":
            made = torch.compile(model, dynamic=True, fullgraph=True)
            made(inputs[0])
        else:
            dims = [dict.fromkeys(range(rank), torch.export.Dim.AUTO)]
            made = torch.export.export(model, (inputs[0],), dynamic_shapes=dims).module()
        spent = time.process_time() - start
        assert all(torch.allclose(made(x), model(x), atol=1e-4) for x in inputs)
    return spent


def in_fork(*arguments):
    context = multiprocessing.get_context("fork")
    answer = context.SimpleQueue()
    child = context.Process(target=lambda: answer.put(seconds(*arguments)))
    child.start()
    child.join()
    assert child.exitcode == 0
    return answer.get()


def main():
    torch.set_grad_enabled(False)
    for task in ("compile", "export"):
        seconds(Function(lambda x: (x @ x.T).softmax(-1)), [torch.randn(5, 7)], 2, task, False)
    torch.compiler.reset()
    print("| Model | Task | Without | With | Times as fast |\n|---|---|---|---|---|")
    for name, *case in cases():
        for task in ("compile", "export"):
            stock, ours = (in_fork(*case, task, is_enabled) for is_enabled in (False, True))
            print(f"| {name} | {task} | {stock:.1f} s | {ours:.1f} s | {stock / ours:.1f} |")


if __name__ == "__main__":
    main()
