"""Loads torch and Triton on demand, and refuses releases that lack the hooks used here."""

from __future__ import annotations

import functools
import importlib
from typing import Any

from affine import AffineError

_HOOKS = {
    "torch._subclasses.fake_tensor": "FakeTensor FakeTensorMode",
    "torch.fx.experimental.symbolic_shapes": "DimDynamic ShapeEnv.create_symintnode",
    "triton": "next_power_of_2.fn",
    "triton._C.libtriton": "ir.builder.get_unit_attr passes.common.add_inliner",
    "triton._utils": "canonicalize_dtype",
    "triton.compiler": "ASTSource.make_ir make_backend",
    "triton.runtime.autotuner": "Autotuner.run",
    "triton.runtime.jit": "JITFunction.run",
}


def module(name: str) -> Any:
    return importlib.import_module(name)


def _has(owner: Any, path: str) -> bool:
    return (
        functools.reduce(lambda x, name: getattr(x, name, None), path.split("."), owner) is not None
    )


def load() -> None:
    try:
        packages = {name: module(name) for name in ("torch", "triton")}
    except ImportError:
        raise AffineError(
            "checking Triton kernels needs the extra `triton`: "
            "in the project's folder, run pip install '.[triton]'"
        ) from None
    for name, paths in _HOOKS.items():
        try:
            owner = module(name)
        except ImportError:
            owner = None
        for path in paths.split():
            if not _has(owner, path):
                package = name.partition(".")[0]
                raise AffineError(
                    f"{package} {packages[package].__version__} has no {name}.{path}, which the "
                    "check needs; it works with Triton 3.8 and 3.9, and torch 2.13"
                )
    if packages["triton"].knobs.runtime.interpret:
        raise AffineError("Triton's interpreter compiles no kernel; unset TRITON_INTERPRET")
