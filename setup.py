"""Compiles the hot modules with mypyc where a C compiler works; otherwise they stay Python."""

import os
import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, Extension, setup
from setuptools.errors import BaseError, CCompilerError

HOT_USING = (
    "context division_rules equality_rules extremum_rules facts simplifier sum_rules"
).split()


def can_compile() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "probe.c")
        source.write_text("#include <Python.h>\nPyObject *PyInit_probe(void) { return NULL; }\n")
        probe = Distribution({"ext_modules": [Extension("probe", [str(source)])]})
        command = probe.get_command_obj("build_ext")
        command.build_lib = command.build_temp = folder
        try:
            probe.run_command("build_ext")
        except (BaseError, CCompilerError):
            return False
    return True


def compiled_core() -> list[Extension]:
    if os.environ.get("AFFINE_PURE") == "1" or not can_compile():
        print(
            "affine-shapes: installing as pure Python, without the compiled core", file=sys.stderr
        )
        return []
    from mypyc.build import mypycify

    sources = [
        *Path("affine/_values").glob("[a-z]*.py"),
        *Path("affine/_deciding").glob("[a-z]*.py"),
    ]
    sources += [Path("affine/_using", f"{name}.py") for name in HOT_USING]
    arguments = ["--config-file=", *sorted(map(str, sources))]
    return mypycify(arguments, opt_level="2", debug_level="0", group_name="affine._core")


extensions = compiled_core()
# Each kind of build has its own folder, so a pure one never picks up compiled leftovers.
setup(
    ext_modules=extensions,
    options={"build": {"build_base": f"build/{'compiled' if extensions else 'pure'}"}},
)
