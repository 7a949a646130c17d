"""Compiles the hot modules with mypyc where a C compiler works; otherwise they stay Python."""

import os
import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, Extension, setup
from setuptools.errors import BaseError, CCompilerError

COMPILED = [
    "_values/[a-z]*.py",
    "_isl/context.py",
    "_isl/polyhedra.py",
    "_deciding/[a-z]*.py",
    "_simplifying/conditions.py",
    "_simplifying/context.py",
    "_simplifying/nearby.py",
    "_simplifying/settling.py",
    "_simplifying/simplifier.py",
    "_simplifying/rules/[a-z]*.py",
    "_facts.py",
]
RUNTIME = "compiling/runtime.h"

# The core is one C file, so that calls are inlined. This has the linker compile it on all cores.
IN_PARALLEL = ["-flto=auto"]
# These passes of GCC take much of its time, and find little in code that calls Python at each step.
SKIPPED_PASSES = [
    f"-fno-{name}"
    for name in "gcse tree-pre code-hoisting schedule-insns2 tree-vectorize tree-tail-merge".split()
]
# pip also runs this file only to read the package's metadata.
IS_BUILDING = not {"egg_info", "dist_info", "sdist"}.intersection(sys.argv)


def can_compile(flags: list[str]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "probe.c")
        source.write_text("#include <Python.h>\nPyObject *PyInit_probe(void) { return NULL; }\n")
        module = Extension("probe", [str(source)], extra_compile_args=flags, extra_link_args=flags)
        probe = Distribution({"ext_modules": [module]})
        command = probe.get_command_obj("build_ext")
        command.build_lib = command.build_temp = folder
        try:
            probe.run_command("build_ext")
        except (BaseError, CCompilerError):
            return False
    return True


def compiled_core() -> list[Extension]:
    if os.environ.get("AFFINE_PURE") == "1" or not can_compile([]):
        print(
            "affine-shapes: installing as pure Python, without the compiled core", file=sys.stderr
        )
        return []
    sys.path.insert(0, str(Path(__file__).parent))
    from mypyc.build import mypycify

    from compiling.borrows import uses_after_free
    from compiling.docstrings import docstrings, with_docstrings

    sources = sorted(path for pattern in COMPILED for path in Path("affine").glob(pattern))
    arguments = ["--config-file=", *map(str, sources)]
    compiled = mypycify(arguments, opt_level="2", debug_level="0", group_name="affine._core")
    if unsafe := uses_after_free(Path("build/ops.txt").read_text(encoding="utf-8")):
        sys.exit("\n".join(["mypyc would use freed memory; see compiling/borrows.py", *unsafe]))
    core = compiled[0]
    force_include = [f"/FI{Path(RUNTIME).resolve()}"] if os.name == "nt" else ["-include", RUNTIME]
    # Hidden functions call one another directly, and can be inlined.
    direct_calls = [] if os.name == "nt" else ["-fvisibility=hidden"]
    direct_calls += ["-fno-plt"] if sys.platform == "linux" else []
    core.extra_compile_args = [*core.extra_compile_args, *force_include, *direct_calls]
    offered = [] if os.name == "nt" else [IN_PARALLEL, SKIPPED_PASSES]
    for flags in filter(can_compile, offered):
        core.extra_compile_args += flags
        core.extra_link_args = [*core.extra_link_args, *flags]
    core.depends.append(RUNTIME)
    for c_file in map(Path, core.sources):
        c_file.write_text(with_docstrings(c_file.read_text(), docstrings(sources)))
    return compiled


extensions = compiled_core() if IS_BUILDING else []
# Each kind of build has its own folder, so a pure one never picks up compiled leftovers.
setup(
    ext_modules=extensions,
    options={
        "build": {"build_base": f"build/{'compiled' if extensions else 'pure'}"},
        "build_ext": {"parallel": os.cpu_count()},
    },
)
