"""What later releases must keep: the names, the stored values and the types."""

import ast
import copy
import dataclasses
import functools
import inspect
import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import pytest

import affine.torch
import inference

ROOT = Path(__file__).parents[2]
STORED = Path(__file__).parent / "stored"
# The constructors and these attributes are internal. `affine.view` takes such values apart.
OPAQUE = {
    "Expr": {"atoms", "coeffs", "const"},
    "Condition": {"depth", "expr", "kind", "parts", "relation", "size", "written"},
}


def parameters(function):
    return ", ".join(
        {p.VAR_POSITIONAL: "*", p.KEYWORD_ONLY: "keyword "}.get(p.kind, "")
        + p.name
        + "=" * (p.default is not p.empty)
        for p in inspect.signature(function).parameters.values()
        if p.name != "self" and not p.name.startswith("_")
    )


def attributes(cls):
    """Those that `__init__` assigns, read from the source so that both builds agree."""
    package = ROOT / cls.__module__.partition(".")[0]
    return {
        node.attr
        for definition in classes_in(package)
        if definition.name == cls.__name__ and is_same_class(definition, cls)
        for method in definition.body
        if getattr(method, "name", "") == "__init__"
        for node in ast.walk(method)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    }


@functools.cache
def classes_in(package):
    trees = [ast.parse(path.read_text()) for path in package.rglob("*.py")]
    return [node for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)]


def is_same_class(definition, cls):
    return (ast.get_docstring(definition) or "")[:20] in (cls.__doc__ or "")


def members(cls):
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    names = {*vars(cls), *attributes(cls), *(field.name for field in fields)}
    names |= {
        name for base in cls.__bases__ if base.__module__ != "builtins" for name in vars(base)
    }
    return sorted(name for name in names if not name.startswith("_"))


def interface():
    """One line per exported name, constructor, method, property and attribute."""
    for package in (affine, affine.torch, affine.view, inference):
        for name in package.__all__:
            value, title = getattr(package, name), f"{package.__name__}.{name}"
            is_class = inspect.isclass(value)
            takes = inspect.isroutine(value) or (is_class and "__init__" in vars(value))
            yield f"{title}({parameters(value)})" if takes and name not in OPAQUE else title
            for member in members(value) if is_class else ():
                found = getattr(value, member, None)
                if member not in OPAQUE.get(name, ()):
                    arguments = f"({parameters(found)})" if callable(found) else ""
                    yield f"{title}.{member}{arguments}"


def test_the_exported_names_are_pinned():
    assert list(interface()) == (STORED / "interface.txt").read_text().splitlines()


def samples():
    facts = affine.Facts("t >= 1", "0 <= j < t or j == -1")
    layout = affine.AffineMap.parse("(i, j)[t] -> (i floordiv t, j, i mod t)")
    kernel = """func.func @f(%m: memref<?xf32>, %i: index) {
      %0 = memref.load %m[%i] : memref<?xf32>
      return
    }"""
    return [
        affine.parse("min(n - i, 8) * (m ceildiv t) - (i + 3) mod 4"),
        affine.parse_condition("0 <= i < n and (n mod 8 == 0 or i != 3)"),
        facts,
        affine.Verdict(False, {"n": 1}),
        layout,
        affine.IntegerSet.parse("(i)[n] : (i >= 0, n - i == 4)"),
        affine.Loop("i", "max(a, 0)", "n", "t"),
        affine.normalize_for(affine.Loop("i", 2, "n", 3)),
        affine.find_tiles(layout),
        affine.is_injective("(i, j) -> (i + j)", [2, 2]),
        inference.parse_type("tensor<{n * 2}x4xf32, #my.encoding<1>>"),
        inference.parse_type("memref<{n}x4xf32, strided<[{p}, 1], offset: 3>, 1>"),
        inference.MemRefType(["n", 4], "i8", layout=layout),
        inference.pack("tensor<{n}x6xf32>", [0], ["t"]),
        inference.contraction_dims("mk,kn->mn"),
        inference.convolution_dims("(h * 2 + p),p->h"),
        inference.iteration_domain("mk,kn->mn", [["a", "b"], ["c", "d"]]),
        inference.tile("i->i", ["n"], [4]),
        inference.infer(kernel),
        inference.check(kernel),
    ]


def test_values_are_hashable_and_survive_pickling_and_copying():
    for value in samples():
        for twin in (pickle.loads(pickle.dumps(value)), copy.deepcopy(value)):
            assert twin == value and hash(twin) == hash(value) and str(twin) == str(value)


def test_pickles_name_no_private_module():
    texts = {
        arg for _, arg, _ in pickletools.genops(pickle.dumps(samples())) if isinstance(arg, str)
    }
    assert "affine.stored" in texts and not [text for text in texts if "._" in text]


def test_what_format_1_stored_still_opens():
    stored = pickle.loads((STORED / "format_1.pickle").read_bytes())
    assert list(map(type, stored)) == list(map(type, samples()))
    assert stored[:13] == samples()[:13]
    assert stored[13].type == inference.parse_type("tensor<{n floordiv t}x6x{t}xf32>")
    assert stored[-1]["f"].accesses[0].holds is False


def test_a_pickle_from_a_later_release_says_so():
    with pytest.raises(affine.AffineError, match="upgrade"):
        affine.stored.load(99, "affine.Expr", {})


def test_a_pickled_error_names_no_private_class():
    with pytest.raises(affine.AffineError) as caught:
        affine.parse("x floordiv t").evaluate({"x": 1, "t": 0})
    stored = pickle.dumps(caught.value)
    assert b"affine._" not in stored
    assert str(pickle.loads(stored)) == "the divisor `t` must be positive, but is 0"


def test_the_first_release_s_error_for_a_bad_divisor_opens():
    stored = b"caffine._values.traverse\nUndefinedError\n(Vbad divisor\ntR."
    assert isinstance(pickle.loads(stored), affine.AffineError)


def test_errors_survive_pickling():
    for refused in (
        lambda: affine.parse("n /"),
        lambda: affine.Facts("n > 1", "n < 1"),
        lambda: inference.pack("tensor<3xf32>", [0], [2]),
    ):
        with pytest.raises(affine.AffineError) as caught:
            refused()
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_importing_loads_no_heavy_library():
    heavy = {"sympy", "islpy", "iree", "numpy"}
    script = f"import sys, affine, inference; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-P", "-c", script], text=True) == "set()\n"


def test_mypy_catches_misuse(tmp_path):
    good = [
        "from affine import *",
        "from inference import *",
        "i, n = symbols('i n')",
        "e: Expr = Facts(i < n).simplify(i // 4 + 1)",
        "normalize_memref(MemRefType([4], 'f32')).type.strides",
        "k: int | None = Facts().simplify(3).constant",
        "pack(TensorType([n], 'f32'), [0], [8]).type.shape[0].evaluate({'n': 8})",
    ]
    bad = [
        "i + 0.5",
        "i / 2",
        "Facts().simplify('i < n') + 1",
        "Facts().simplify(i < n) + 1",
        "Facts(n % 8 == 0)",
        "pack(3, [0], [8])",
        "Facts().prove(i)",
        "x: int = Facts().bounds(i)[0]",
    ]
    (tmp_path / "user.py").write_text("\n".join(good + bad))
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "user.py"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    flagged = {
        int(line.split(":")[1])
        for line in done.stdout.splitlines()
        if line.startswith("user.py") and "error" in line
    }
    assert flagged == set(range(len(good) + 1, len(good + bad) + 1)), done.stdout


if __name__ == "__main__":
    print(*interface(), sep="\n")
