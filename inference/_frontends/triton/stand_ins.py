"""Stands in for a GPU while the user's function runs. All is put back afterwards.

Tensors are fakes on the CPU, since torch built without CUDA refuses some operations on others. To
the user's own code they say that they are on a GPU.
"""

from __future__ import annotations

import contextlib
import sys
import threading
import types
from collections.abc import Iterator
from typing import Any, Protocol
from unittest import mock

from inference._frontends.triton.compiling import CAPABILITY, target
from inference._frontends.triton.libraries import module
from inference._frontends.triton.symbols import NotFollowed

_OWN = ("aten", "prim", "prims", "profiler")  # torch's own operators
_ONE_AT_A_TIME = threading.RLock()  # the patches are seen by the whole process


class Recorder(Protocol):
    def launch(self, kernel: Any, grid: Any, given: dict[str, Any]) -> None: ...
    def next_power_of_2(self, n: Any) -> int: ...
    def multiprocessors(self) -> Any: ...
    def torch_failed(self, error: Exception) -> None: ...


def _is_cuda(value: Any) -> bool:
    is_device = isinstance(value, str | module("torch").device)
    return is_device and str(value).partition(":")[0] == "cuda"


def _schema_name(function: Any) -> str:
    return str(getattr(getattr(function, "_schema", None), "name", "aten"))


def _on_the_cpu(recorder: Recorder) -> Any:
    torch = module("torch")

    def redirect(_: Any, function: Any, __: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, options = getattr(function, "__name__", ""), dict(kwargs or {})
        if name == "cuda":
            return args[0]
        if (
            getattr(function, "_qualified_op_name", _schema_name(function)).split("::")[0]
            not in _OWN
        ):
            raise NotFollowed(f"it calls the operator {function}, whose kernels are not seen")
        if name == "data_ptr":
            raise NotFollowed("it reads the address of a tensor")
        if _is_cuda(options.get("device")):
            options["device"] = "cpu"
        if name == "to":
            args = ["cpu" if _is_cuda(each) else each for each in args]
        try:
            return function(*args, **options)
        except Exception as error:
            recorder.torch_failed(error)
            raise

    return type(
        "OnTheCpu", (torch.overrides.TorchFunctionMode,), {"__torch_function__": redirect}
    )()


def _to_the_user(name: str, value: Any) -> property:
    """An attribute of a fake tensor that has this value, unless torch itself asks."""
    true = getattr(module("torch._subclasses.fake_tensor").FakeTensor, name)

    def get(tensor: Any) -> Any:
        asker = sys._getframe(1).f_globals.get("__name__", "")
        return true.__get__(tensor) if asker.partition(".")[0] == "torch" else value

    return property(get)


def _cuda(recorder: Recorder) -> dict[str, Any]:
    """The functions of `torch.cuda`."""
    major, minor = divmod(CAPABILITY, 10)
    count = property(lambda _: recorder.multiprocessors())
    members = {"multi_processor_count": count, "major": major, "minor": minor}
    return {
        "is_available": lambda: True,
        "current_device": lambda: 0,
        "device": lambda *_: contextlib.nullcontext(),
        "set_device": lambda *_: None,
        "synchronize": lambda *_: None,
        "get_device_capability": lambda *_, **__: (major, minor),
        "get_device_properties": lambda *_, **__: type("DeviceProperties", (), members)(),
    }


def with_a_driver(recorder: Recorder | None = None) -> contextlib.AbstractContextManager[Any]:
    """Within it, Triton has a driver that says what the GPU is. Files ask that as they load."""
    driver = types.SimpleNamespace(
        get_current_target=target,
        get_current_device=lambda: 0,
        get_active_torch_device=lambda: module("torch").device("cuda", 0),
    )
    if recorder is not None:
        driver.utils = types.SimpleNamespace(
            get_device_properties=lambda _: {"multiprocessor_count": recorder.multiprocessors()}
        )
    return mock.patch.object(module("triton.runtime").driver, "_active", driver)


def _run_operator(operator: Any, *args: Any, **options: Any) -> Any:
    """On fakes, torch would skip the body of a custom operator, and its launches with it."""
    has_one_body = len(operator._backend_fns) == 1
    return (operator._init_fn if has_one_body else operator._opoverload)(*args, **options)


def _run_every_config(tuner: Any, *args: Any, **options: Any) -> None:
    """Any config may turn out the fastest, but for one that Triton refuses to compile."""
    named, configs = dict(zip(tuner.arg_names, args, strict=False)), tuner.configs
    if tuner.early_config_prune and len(configs) > 1:
        configs = tuner.early_config_prune(configs, named, **options)
    refusals = []
    for config in configs:
        if config.pre_hook is not None:
            config.pre_hook(named | options | config.all_kwargs())
        try:
            tuner.fn.run(*args, **options, **config.all_kwargs())
        except module("triton.compiler.errors").CompileTimeAssertionFailure as error:
            refusals.append(error)
    if refusals and len(refusals) == len(configs):
        raise refusals[0]


@contextlib.contextmanager
def without_a_gpu(recorder: Recorder, env: Any) -> Iterator[None]:
    """Within it, tensors are fakes whose sizes belong to `env`, and launches are only recorded."""
    torch, fakes = module("torch"), module("torch._subclasses.fake_tensor")

    def launch(kernel: Any, *args: Any, grid: Any, warmup: bool, **options: Any) -> None:
        bound = kernel.signature.bind(
            *args, **{k: v for k, v in options.items() if k in kernel.arg_names}
        )
        bound.apply_defaults()
        if warmup:
            raise NotFollowed("it compiles a kernel for the GPU, to ask about the result")
        recorder.launch(kernel, grid, dict(bound.arguments))

    with _ONE_AT_A_TIME, contextlib.ExitStack() as stack:
        allocation = module("triton.runtime._allocation")
        for owner, name, value in [
            *((torch.cuda, name, function) for name, function in _cuda(recorder).items()),
            (fakes.FakeTensor, "device", _to_the_user("device", torch.device("cuda", 0))),
            (fakes.FakeTensor, "is_cuda", _to_the_user("is_cuda", True)),
            (fakes.FakeTensor, "is_cpu", _to_the_user("is_cpu", False)),
            (module("triton.runtime.jit").JITFunction, "run", launch),
            (module("triton.runtime.autotuner").Autotuner, "run", _run_every_config),
            (module("triton").next_power_of_2, "fn", recorder.next_power_of_2),
            (torch.library.CustomOpDef, "__call__", _run_operator),
            (allocation, "_allocator", types.SimpleNamespace(set=lambda _: None)),
        ]:
            stack.enter_context(mock.patch.object(owner, name, value))
        stack.enter_context(with_a_driver(recorder))
        stack.enter_context(torch.compiler.set_stance("force_eager"))
        stack.enter_context(fakes.FakeTensorMode(shape_env=env, allow_non_fake_inputs=True))
        stack.enter_context(_on_the_cpu(recorder))
        yield
