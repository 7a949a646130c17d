"""The examples run, and every code block of the manual and of the docstrings is true."""

import ast
import doctest
import importlib.util
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import affine
import inference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = [page for page in PAGES if page.parent.name != "reference"]  # which repeats docstrings
EXPORTED = {
    name: getattr(package, name)
    for package in (affine, affine.view, inference)
    for name in package.__all__
}
FLAGS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
EXAMPLES = {
    "attention_view": "if capacity == length",
    "catch_a_miscompile": "m = 34\n\nthe tiling is right for rows of up to 33 elements: True",
    "check_triton_kernel": "all its claims hold if m * n <= 2147483648",
    "custom_rule": "tensor<{(h floordiv 16) * (w floordiv 16)}x768xf32>",
    "emit_c": "matches NumPy: True",
    "export_with_named_dims": "the new export matches at 40 x 8: True",
    "faster_torch_compile": "(5, 40, 20, 24) matches eager: True",
    "fused_kernel": "no bounds test: True\nmatches NumPy at 100 sizes: True",
    "gate_onnx": "up to 2048 tokens: fails at seq = 65",
    "hidden_requirement": "tokens is forced to 1",
    "pack_matmul": "requires n mod tn == 0",
    "print_llvm": "define i64 @offset(",
    "run_tiled_convolution": "7 x 5 outputs, the same after tiling: True",
    "shrink_sympy": "after:  b*heads*seq + h*seq + s",
    "small_compiler": "matches NumPy at 240 sizes: True",
    "wavefront": "skewed tiles are legal: true\n  same result: True",
    "tile_convolution": "without the clamp: false at",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def skip_without_its_tools(text):
    for mention, tool in (
        ('"cc"', "cc"),
        ('"mlir-runner', "mlir-opt-22"),
        ("mlir-opt-22", "mlir-opt-22"),
    ):
        if mention in text and not shutil.which(tool):
            pytest.skip(f"{tool} is not on PATH")
    for mention, package in ("import torch", "torch"), ("triton", "triton"):
        if mention in text and not importlib.util.find_spec(package):
            pytest.skip(f"{package} is not installed")


def run_doctest(text, name, scope):
    test = doctest.DocTestParser().get_doctest(text, scope, name, name, 0)
    assert not doctest.DocTestRunner(optionflags=FLAGS).run(test).failed


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.stem)
def test_example(script, tmp_path):
    skip_without_its_tools(script.read_text())
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert EXAMPLES[script.stem] in done.stdout
    assert not re.search(r"\b(affine|inference)\._", script.read_text())


@pytest.mark.parametrize("page", GUIDES, ids=lambda p: str(p.relative_to(ROOT)))
def test_python_blocks(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    skip_without_its_tools("\n".join(blocks(page, "pycon")))
    # `sh` blocks are the make targets and installs that run these very tests. `python` blocks
    # are excerpts.
    languages = set(re.findall(r"^```(\w+)", page.read_text(), re.M))
    assert languages <= {"pycon", "console", "sh", "python"}
    run_doctest("\n".join(blocks(page, "pycon")), page.name, {})


@pytest.mark.parametrize(
    "transcript",
    [
        each
        for page in PAGES
        for block in blocks(page, "console")
        for each in re.split(r"^\$ ", block, flags=re.M)[1:]
    ],
    ids=lambda text: text[:50],
)
def test_shell_transcripts(transcript):
    skip_without_its_tools(transcript)
    command, _, want = transcript.replace("\\\n", "").partition("\n")
    command = command.replace("affine-shapes", '"$PYTHON" -P -m inference')
    environment = os.environ | {"PYTHON": sys.executable}
    done = subprocess.run(
        command,
        shell=True,
        cwd=ROOT,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert doctest.OutputChecker().check_output(want, done.stdout, FLAGS), done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda p: str(p.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:\s]+)(?:#[^)]*)?\)", re.sub(r"`[^`]*`", "", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def public_docstrings():
    """Read from the source, since a compiled class may not carry them."""
    for path in sorted([*(ROOT / "affine").rglob("*.py"), *(ROOT / "inference").rglob("*.py")]):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ">>>" in (
                ast.get_docstring(node) or ""
            ):
                own = vars(affine.view) if path.name == "view.py" else {}  # two are named `rewrite`
                name = getattr(node, "name", path.parent.name)
                yield pytest.param(ast.get_docstring(node), own, id=name)


@pytest.mark.parametrize(("text", "own"), list(public_docstrings()))
def test_docstring_examples(text, own):
    run_doctest(text, "docstring", EXPORTED | own)


@pytest.mark.parametrize("name", sorted(EXPORTED.keys() - {"COMPILED"}))
def test_each_public_name_is_documented(name):
    assert len(inspect.getdoc(EXPORTED[name]) or "") > 15
    assert any(re.search(rf"`(affine\.|inference\.)?{name}\b", page.read_text()) for page in GUIDES)
