"""Runs MLIR 22's `mlir-opt`, the oracle of the differential tests."""

import shutil
import subprocess

import pytest

_PROGRAM = shutil.which("mlir-opt-22")

needs_mlir_opt = pytest.mark.skipif(
    _PROGRAM is None, reason="mlir-opt-22 is not on PATH (Debian's package mlir-22-tools has it)"
)


def mlir_opt(text, *flags, check=True):
    done = subprocess.run([_PROGRAM, *flags], input=text, capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done
