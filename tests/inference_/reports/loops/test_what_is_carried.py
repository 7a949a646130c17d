"""What the iterations of a loop share: a reduction, scratch, a recurrence or a tensor's slices."""

import pytest
from inference_.snippets import B, M, V, function

from inference import find_loops, rewrite

CELL = "memref<f32>"
LOAD, READ = f"%x = memref.load %a[%i] : {B}\n", f"%y = memref.load %s[] : {CELL}\n"
WRITE = f"memref.store %z, %s[] : {CELL}\n"


def loop_of(body, **options):
    text = function(
        f"%a: {B}, %s: {CELL}, %n: index", f"scf.for %i = %c0 to %n step %c1 {{\n{body}\n}}"
    )
    return find_loops(text, **options)["f"].loops[0]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (f"{LOAD}{READ}%z = arith.addf %x, %y : f32\n{WRITE}", "reduction"),
        (f"{LOAD}{READ}%z = arith.maximumf %y, %x : f32\n{WRITE}", "reduction"),
        (f"{LOAD}{READ}%z = arith.subf %x, %y : f32\n{WRITE}", "recurrence"),
        (f"{READ}%z = arith.addf %y, %y : f32\n{WRITE}", "recurrence"),
        (
            f"{LOAD}{READ}%z = arith.addf %x, %y : f32\n{WRITE}memref.store %z, %a[%i] : {B}",
            "recurrence",
        ),
        (
            f"{LOAD}{READ}%w = arith.mulf %x, %y : f32\n%z = arith.addf %w, %y : f32\n{WRITE}",
            "recurrence",
        ),
        (f"{LOAD.replace('%x', '%z')}{WRITE}{READ}memref.store %y, %a[%i] : {B}", "scratch"),
        (f"{LOAD.replace('%x', '%z')}{WRITE}", "overwritten"),
    ],
)
def test_the_kind_of_a_shared_cell(body, kind):
    loop = loop_of(body)
    assert loop.parallel is False and [(c.name, c.kind) for c in loop.carries] == [("%s", kind)]
    assert ("can run in parallel" in loop.why) == (kind in ("reduction", "scratch"))


def test_scratch_is_not_blamed_where_another_value_flows():
    shifted = f"%k = arith.addi %i, %c1 : index\nmemref.store %y, %a[%k] : {B}"
    loop = loop_of(f"{LOAD.replace('%x', '%z')}{WRITE}{READ}{shifted}")
    assert {access.container for access in loop.accesses} == {"%a"}
    assert {(c.name, c.kind) for c in loop.carries} == {("%s", "scratch"), ("%a", "recurrence")}


def test_a_reduction_is_parallel_only_if_no_buffers_overlap():
    body = f"{LOAD}{READ}%z = arith.addf %x, %y : f32\n{WRITE}"
    assert "if %a and %s do not overlap" in loop_of(body).why
    assert "overlap" not in loop_of(body, may_alias=False).why


def test_a_division_by_data_does_not_hide_a_recurrence():
    body = f"{LOAD}{READ}%z = arith.divsi %x, %y : i64\n{WRITE}"
    loop = f"scf.for %i = %c0 to %n step %c1 {{\n{body}\n}}"
    text = function(f"%a: {B}, %s: {CELL}, %n: index", loop)
    text = text.replace("xf32", "xi64").replace("<f32", "<i64")
    assert find_loops(text)["f"].loops[0].parallel is False


def test_the_loops_of_a_tiled_product():
    product = f"%p = linalg.matmul ins(%a, %b : {M}, {M}) outs(%c : {M}) -> {M}"
    text = f"func.func @f(%a: {M}, %b: {M}, %c: {M}) -> {M} {{\n{product}\nreturn %p : {M}\n}}"
    loops = find_loops(rewrite(text, ["tile=8,8,8"]).text)["f"].loops
    assert [each.parallel for each in loops] == [True, True, False]
    assert loops[2].carries[0].op == "arith.addf"


@pytest.mark.parametrize(
    ("source", "at", "parallel"),
    [("%u", "%i", True), ("%t", "%c0", True), ("%u", "%c0", False)],
    ids=["its own element", "the tensor from before the loop", "an element that another writes"],
)
def test_a_carried_tensor(source, at, parallel):
    body = f"""%r = scf.for %i = %c0 to %n step %c1 iter_args(%u = %t) -> {V} {{
        %x = tensor.extract {source}[{at}] : {V}
        %y = arith.mulf %x, %x : f32
        %w = tensor.insert %y into %u[%i] : {V}
        scf.yield %w : {V}
    }}"""
    assert find_loops(function(f"%t: {V}, %n: index", body))["f"].loops[0].parallel is parallel
