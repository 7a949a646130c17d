"""Has PyTorch's compiler ask this library its questions on sizes and indices."""

from __future__ import annotations

import importlib as _importlib
import typing as _typing

from affine._errors import AffineError as _AffineError
from affine._torch.hooks import hooks as _hooks

__all__ = ["disable", "enable"]

_KNOWN_VERSIONS = ("2.13",)
_replaced: list[tuple[object, str, _typing.Any]] = []


def enable() -> None:
    """Makes `torch.compile` and `torch.export` faster where sizes are dynamic.

    It replaces private functions of PyTorch. So on a version that it does not know, it raises
    `AffineError` and changes nothing. A second call does nothing.
    """
    if _replaced:
        return
    try:
        version = _importlib.import_module("torch").__version__
    except ModuleNotFoundError:
        raise _AffineError("affine.torch needs PyTorch: pip install torch") from None
    known = " and ".join(_KNOWN_VERSIONS)
    refusal = f"affine.torch knows the hooks of torch {known}, and not those of torch {version}"
    if ".".join(version.split(".")[:2]) not in _KNOWN_VERSIONS:
        raise _AffineError(refusal)
    try:
        found = [(hook, getattr(hook.owner, hook.name)) for hook in _hooks()]
    except (ImportError, AttributeError) as error:
        raise _AffineError(f"{refusal}: {error}") from None
    for hook, own in found:
        setattr(hook.owner, hook.name, hook.make(own))
        _replaced.append((hook.owner, hook.name, own))


def disable() -> None:
    """Gives PyTorch its own functions back. What was compiled in between stays right."""
    while _replaced:
        setattr(*_replaced.pop())
