"""Runs a kernel in Triton's interpreter, and notes where each access goes. No memory is touched."""

import importlib.util
import itertools
import math
import sys
from unittest import mock

import numpy
import torch
from triton.runtime import interpreter

_MOST_PROGRAMS = 64
_builder = interpreter.interpreter_builder


def loaded(source, path):
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class _Tracer:
    """Takes the place of a kernel. Of a large grid it runs the corners and the `wanted`
    programs."""

    def __init__(self, kernel, wanted):
        self.kernel, self.wanted, self.accesses = kernel, wanted, []
        self.interpreted = interpreter.InterpretedFunction(kernel.fn)

    def __getitem__(self, grid):
        grid = (*grid, 1, 1)[:3]
        is_small = math.prod(grid) <= _MOST_PROGRAMS
        axes = [range(n) if is_small else {0, n - 1} if n else () for n in grid]
        programs = {*itertools.product(*axes), *self.wanted}
        self.programs = sorted(p for p in programs if all(map(int.__lt__, p, grid)))
        return self._launch

    def _launch(self, x, out, *args, **options):
        self.tensors, self.stand_ins = (x, out), (torch.empty(1), torch.empty(1))
        chosen = iter(self.programs)

        def select(*_):
            _builder.grid_idx = next(chosen)

        def load(pointers, mask, *_, **__):
            return self._note(0, pointers, mask, "read")

        hooks = {
            "set_grid_idx": select,
            "create_masked_load": load,
            "create_masked_store": lambda p, _, mask, *__, **___: self._note(1, p, mask, "plain"),
            "create_atomic_rmw": lambda _, p, __, mask, *___: self._note(1, p, mask, "atomic"),
        }
        with mock.patch.multiple(_builder, **hooks), numpy.errstate(all="ignore"):
            self.interpreted[(len(self.programs),)](*self.stand_ins, *args, **options)

    def _note(self, which, pointers, mask, how):
        frame = sys._getframe()
        while frame.f_code.co_filename != self.kernel.fn.__code__.co_filename:
            frame = frame.f_back
        offsets = (pointers.data.astype(numpy.int64) - self.stand_ins[which].data_ptr()) // 4
        on = numpy.broadcast_to(mask.data, offsets.shape).astype(bool)
        self.accesses.append((frame.f_lineno, _builder.grid_idx, which, how, offsets[on].tolist()))
        return interpreter.TensorHandle(numpy.zeros(offsets.shape, "f"), pointers.get_element_ty())


def _is_element(offset, tensor):
    if tensor.dim() == 1:
        return 0 <= offset < len(tensor)
    row, column = divmod(offset, tensor.stride(0))
    return 0 <= row < tensor.shape[0] and column < tensor.shape[1]


def faults(real, wide, x, wanted=()):
    """The pairs of a line and a kind of fault. `real` and `wide` are the two modules of a case."""
    done, meant = _Tracer(real.kernel, wanted), _Tracer(wide.kernel, wanted)
    wide.run(x, meant)
    found, writers = set(), {}
    for line, program, which, how, offsets in meant.accesses:
        if not all(_is_element(offset, meant.tensors[which]) for offset in offsets):
            found.add((line, "bounds"))
        for offset in offsets if how == "plain" else ():
            if writers.setdefault(offset, program) != program:
                found.add((line, "race"))
    if max(x.shape) > 1000:  # no integer of a smaller case comes near 2^31
        real.run(x, done)
        pairs = zip(meant.accesses, done.accesses, strict=True)
        found |= {(one[0], "overflow") for one, other in pairs if one != other}
    return found
