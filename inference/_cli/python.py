"""`FILE.py:FUNCTION`: runs the user's file, and reads the arguments for its function."""

from __future__ import annotations

import argparse
import ast
import contextlib
import importlib.util
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from affine import AffineError
from inference._cli.options import described

_TARGET = re.compile(r"(.+\.py)(?::(\w*))?", re.S)


def is_function(args: argparse.Namespace) -> bool:
    is_python = _TARGET.fullmatch(args.file) is not None
    if is_python and args.command != "check":
        raise AffineError("only `check` takes a Python function")
    if args.argument and not is_python:
        raise AffineError("--argument is for a Python function, as in kernels.py:run")
    return is_python


def _value(text: str) -> Any:
    """Text in quotes keeps them, which marks it as no formula."""
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text
    return f"'{value}'" if isinstance(value, str) else value


def _arguments(items: Sequence[str]) -> dict[str, Any]:
    found = {}
    for item in items:
        name, equals, text = (part.strip() for part in item.partition("="))
        if not (name.isidentifier() and equals and text) or name in found:
            example = "as in 'x=tensor<{n}xf32>'"
            raise AffineError(f"--argument takes one value per name, {example}; found `{item}`")
        found[name] = _value(text)
    return found


def _run_file(path: Path) -> Any:
    """As Python would run it, with its folder on the path, but not as `__main__`."""
    spec = importlib.util.spec_from_file_location("_checked_file", path)
    assert spec is not None and spec.loader is not None
    sys.path.insert(0, str(path.resolve().parent))
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise AffineError(f"{path} failed with {described(error)}") from None
    return module


@contextlib.contextmanager
def loaded(args: argparse.Namespace) -> Iterator[tuple[Callable[..., Any], dict[str, Any]]]:
    """Meanwhile, what the user's code prints goes to standard error, and so not into the report."""
    target, arguments = _TARGET.fullmatch(args.file), _arguments(args.argument)
    assert target is not None
    file, name = target.groups()
    if not name:
        raise AffineError(f"name the function to check, as in {file}:run")
    if not Path(file).is_file():
        raise AffineError(f"cannot read {file}: there is no such file")
    # These load on demand, as no other program has a use for them.
    from inference._frontends.triton import libraries
    from inference._frontends.triton.stand_ins import with_a_driver

    libraries.load()
    with contextlib.redirect_stdout(sys.stderr):
        with with_a_driver():
            function = getattr(_run_file(Path(file)), name, None)
        if not callable(function):
            raise AffineError(f"{file} has no function `{name}`")
        yield function, arguments
