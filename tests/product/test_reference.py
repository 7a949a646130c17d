"""The reference has each public name's signature and docstring. Run as a script to write them.

A page gives its own introduction, its sections, and a heading for each name. The text under such a
heading is read from the source, since a compiled class keeps no annotations.
"""

import ast
import functools
import importlib
import itertools
import re
from pathlib import Path

import pytest

import affine.torch
import inference

ROOT = Path(__file__).parents[2]
PAGES = sorted((ROOT / "docs" / "reference").glob("*.md"))
ENTRY = re.compile(r"^### `([\w.]+)`\n.*?(?=^##|\Z)", re.M | re.S)
WIDTH = 88


@functools.cache
def statements(module):
    path = ROOT.joinpath(*module.split("."))
    source = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    body = ast.parse(source.read_text()).body
    return [each for node in body for each in (node.body if isinstance(node, ast.If) else [node])]


def name_of(node):
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
    return getattr(target or node, "id", None) or getattr(node, "name", None)


def documented(body):
    """Each statement with its docstring, which for a variable is the string after it."""
    for node, after in itertools.pairwise([*body, None]):
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            yield node, ast.get_docstring(node) or ""
        else:
            is_text = isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
            yield node, re.sub(r"\n +", "\n", after.value.value).strip() if is_text else ""


def imported_by(node):
    names = [each.name for each in node.names]
    return importlib.import_module(node.module).__all__ if names == ["*"] else names


def definition(module, name):
    """The last one, since overloads come before it."""
    for node, text in reversed(list(documented(statements(module)))):
        if name_of(node) == name:
            return node, text
        if isinstance(node, ast.ImportFrom) and name in imported_by(node):
            return definition(node.module, name)
    raise LookupError(name)


def call(name, parameters, returns=""):
    line = f"{name}({', '.join(parameters)}){returns}"
    lines = "".join(f"    {each},\n" for each in parameters)
    return line if len(line) <= WIDTH else f"{name}(\n{lines}){returns}"


def signature(node, name=None):
    written = re.sub(r"(?<=[\w\]])=", " = ", ast.unparse(node.args))
    parameters = re.split(r", (?=\*|/|\w+: )", re.sub(r"^(self|cls)(, |$)", "", written))
    returns = f" -> {ast.unparse(node.returns)}" if node.returns and not name else ""
    return call(name or node.name, list(filter(None, parameters)), returns)


def head_and_members(node):
    """A class's constructor, and each of its public members that has a docstring."""
    methods = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
    fields = [each for each in node.body if isinstance(each, ast.AnnAssign)]
    shown = [re.sub(r" = field\(.*", "", ast.unparse(each)) for each in fields]
    head = f"class {node.name}" + "".join(f"({ast.unparse(base)})" for base in node.bases)
    if "__init__" in methods and node.name not in ("Expr", "Condition"):  # calls make those
        head = signature(methods["__init__"], node.name)
    elif any("dataclass" in ast.unparse(each) for each in node.decorator_list):
        head = call(node.name, [each for each in shown if not each.startswith("_")])
    members = []
    for each, text in documented(node.body):
        if text and not (name_of(each) or "_").startswith("_"):
            is_method = each in methods.values() and "property" not in ast.unparse(each)[:30]
            label = re.sub(r"\s+", " ", signature(each)) if is_method else name_of(each)
            label = label.replace("( ", "(").replace(", )", ")")
            members.append(f"**`{label}`**: {text}")
    return head, members


def entry(found):
    module, _, name = found[1].rpartition(".")
    node, text = definition(module, name)
    head, members = ast.unparse(node), []
    if isinstance(node, ast.ClassDef):
        head, members = head_and_members(node)
    elif isinstance(node, ast.FunctionDef):
        head = signature(node)
    elif name.isupper():
        head = f"{name}: {type(getattr(affine, name)).__name__}"
    parts = [f"### `{found[1]}`", f"```python\n{head}\n```", text, *members]
    body = "\n\n".join(filter(None, parts))
    return re.sub(r"^>>> .*(\n.+)*", r"```pycon\n\g<0>\n```", body, flags=re.M) + "\n\n"


def rewritten(page):
    return ENTRY.sub(entry, page.read_text()).rstrip() + "\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_says_what_the_source_does(page):
    assert page.read_text() == rewritten(page), f"run python {__file__}"


def test_each_public_name_is_listed_once():
    listed = [name for page in PAGES for name in ENTRY.findall(page.read_text())]
    packages = (affine, affine.torch, affine.view, inference)
    public = [f"{package.__name__}.{name}" for package in packages for name in package.__all__]
    assert sorted(listed) == sorted(public)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(rewritten(page))
