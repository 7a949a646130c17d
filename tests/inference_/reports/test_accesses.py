"""What a report says of each access beside its verdict."""

import itertools

import pytest
from inference_.snippets import B2, B, checked, function, inferred, texts, verdicts
from oracle import grid, holds

from affine import symbolic_bounds
from inference import check

COPY = f"""scf.for %i = %c0 to %n step %c1 {{
  %j = arith.addi %i, %c{{}} : index
  %x = memref.load %a[%i] : {B}
  memref.store %x, %b[%j] : {B}
}}"""
ARGUMENTS = f"%a: {B}, %b: {B}, %n: index"


def test_a_precondition_is_exact_and_printed_once():
    report = check(function(ARGUMENTS, COPY.replace("{}", "1") * 2))
    f = report["f"]
    assert len(f.accesses) == 4 and not any(access.always_fails for access in f.accesses)
    for a, b, n in itertools.product(range(4), range(4), range(-1, 4)):
        point = {"arg0_0": a, "arg1_0": b, "arg2": n}
        safe = [all(i + shift < size for i in range(n)) for shift, size in ((0, a), (1, b))]
        assert [holds([each.precondition], point) for each in f.accesses] == safe * 2
        assert holds([each.condition for each in f.preconditions], point) == all(safe)
    assert len(f.preconditions) == 2 and str(report).count("error:") == 1 and not report.ok


@pytest.mark.parametrize("index", ["%n", "%j"])
def test_an_access_that_no_precondition_mends(index):
    body = f"""%n = memref.dim %m, %c0 : {B}
    scf.for %i = %c0 to %n step %c1 {{
      %j = arith.addi %i, %c1 : index
      %x = memref.load %m[{index}] : {B}
    }}"""
    report = check(function(f"%m: {B}", body))
    (access,) = report["f"].accesses
    assert access.always_fails and access.precondition is None
    assert "in every run that reaches it" in str(report)


def test_a_precondition_does_not_lean_on_a_later_assert():
    body = f"""%x = memref.load %m[%c2] : {B}
    %n = memref.dim %m, %c0 : {B}
    %p = arith.cmpi sge, %n, %c8 : index
    cf.assert %p, "long\""""
    assert texts(each.condition for each in checked(f"%m: {B}", body).preconditions) == [
        "arg0_0 >= 3"
    ]


def test_subscripts_and_loops_go_into_the_other_calls():
    body = f"""scf.for %i = %c1 to %c8 step %c2 {{
      %p = arith.cmpi slt, %i, %k : index
      scf.if %p {{ vector.store %v, %m[%i, %i] : {B2}, vector<4xf32> }}
    }}"""
    (access,) = checked(f"%m: {B2}, %k: index, %v: vector<4xf32>", body).accesses
    assert (access.container, access.writes, str(access.guard)) == ("%m", True, "i < arg1")
    assert [symbolic_bounds(e, access.loops) for e in access.subscripts] == [(1, 7), (1, 10)]


@pytest.mark.parametrize("strides", [(2, 1), (1, -1), (0, 3)])
def test_a_reinterpreted_view_is_held_to_its_allocation(strides):
    """Its offset counts from the allocation, and not from the slice that it is made of."""
    row = "memref<2xf32, strided<[1], offset: 2>>"
    body = f"""%m = memref.alloc() : memref<3x2xf32>
    %s = memref.subview %m[1, 0] [1, 2] [1, 1] : memref<3x2xf32> to {row}
    %r = memref.reinterpret_cast %s to offset: [%at], sizes: [%n, 2], strides: {list(strides)}
      : {row} to memref<?x2xf32, strided<{list(strides)}, offset: ?>>"""
    report = checked("%at: index, %n: index", body)
    assert not report.unfollowed and verdicts(report) == [True, False]
    for at, n in itertools.product(range(-1, 8), range(5)):
        places = [at + i * strides[0] + j * strides[1] for i in range(n) for j in range(2)]
        is_safe = report.accesses[1].precondition.evaluate({"arg0": at, "arg1": n})
        assert is_safe == all(0 <= place < 6 for place in places)


def test_an_access_by_narrow_indices_is_counted():
    body = f"%r = amdgpu.raw_buffer_load {{boundsCheck = false}} %m[%i] : {B}, i32 -> f32"
    assert verdicts(checked(f"%m: {B}, %i: i32", body)) == [None]


def test_a_precondition_that_nothing_meets_is_not_offered():
    body = """%n = arith.maxsi %k, %c0 : index
    %square = tensor.empty(%n, %n) : tensor<?x?xf32>
    %t = tensor.empty(%k) : tensor<?xf32>
    %u = linalg.matvec ins(%square, %t : tensor<?x?xf32>, tensor<?xf32>)
      outs(%t : tensor<?xf32>) -> tensor<?xf32>
    %half = index.divs %k, %c2
    %w = tensor.expand_shape %u [[0, 1]] output_shape [%half, 2]
      : tensor<?xf32> into tensor<?x2xf32>
    %i = arith.muli %k, %n : index
    %x = tensor.extract %u[%i] : tensor<?xf32>"""
    report = checked("%k: index", body)
    (access,) = report.accesses
    assert not any(0 <= k * max(k, 0) < k for k in range(-9, 9))
    assert access.holds is False and access.precondition is None and not report.preconditions


@pytest.mark.parametrize("offsets", [(0, 1, 2), (2, -1, 0), (1, 1, -2)])
def test_an_unrolled_loop_needs_only_what_its_outermost_accesses_do(offsets):
    loads = "\n".join(
        f"%x{at} = affine.load %m[%i + {offset}] : {B}" for at, offset in enumerate(offsets)
    )
    arguments = f"%m: {B}, %s: index, %t: index"
    body = f"affine.for %i = %s to %t step 3 {{\n{loads}\n}}"
    found = checked(arguments, body).preconditions, inferred(arguments, body).reasons
    outermost = {3 + offsets.index(end(offsets)) for end in (min, max)}
    assert [{each.line for each in needs} for needs in found] == [outermost] * 2
    for point in grid(["arg0_0", "arg1", "arg2"], range(-2, 8), ["arg0_0 >= 0"]):
        n, start, end = point.values()
        is_safe = all(0 <= i + offset < n for i in range(start, end, 3) for offset in offsets)
        assert all(holds([each.condition for each in needs], point) == is_safe for needs in found)
