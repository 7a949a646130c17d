"""The parts of PyTorch that the hooks use, and what is known of each compile."""

from __future__ import annotations

import importlib
import weakref
from typing import Any

from affine._torch.knowledge import Knowledge


class PyTorch:
    def __init__(self) -> None:
        load = importlib.import_module
        self._torch, self.sympy = load("torch"), load("sympy")
        self.env = load("torch.fx.experimental.symbolic_shapes").ShapeEnv
        self.node = load("torch.fx.experimental.sym_node").SymNode
        self.tracer = load("torch.fx.experimental.proxy_tensor").get_proxy_mode
        self.functions = load("torch.utils._sympy.functions")
        self.sizevars = load("torch._inductor.sizevars")
        self._compile_id = load("torch._guards").CompileContext.current_compile_id
        self._known = weakref.WeakKeyDictionary[Any, Knowledge | None]()

    def knowledge(self, env: Any) -> Knowledge | None:
        """None where PyTorch turns guards into asserts in the graph, or checks itself with z3."""
        try:
            return self._known[env]
        except KeyError:
            is_left = env.prefer_deferred_runtime_asserts_over_guards
            is_left |= env._translation_validation_enabled
            is_compile = self._compile_id() is not None and not self._torch.compiler.is_exporting()
            return self._known.setdefault(env, None if is_left else Knowledge(is_compile))
