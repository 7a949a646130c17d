"""The shape-bearing operations of each dialect, by value."""

import pytest
from inference_.snippets import B2, B, M, V, inferred, named
from oracle import grid, holds, names, value, values

SIZES = {"arg0_0": "m", "arg0_1": "n", "arg1_0": "k", "arg2": "t"}
VIEW = "memref<?x?xf32, strided<[?, ?], offset: ?>>"

# The body, then the shape of %r and the condition under which the body runs, as formulas.
TENSORS = [
    (f"%r = tensor.empty(%t) : {V}", "t", "t >= 0"),
    (f"%r = tensor.splat %zero[%t] : {V}", "t", "t >= 0"),
    (
        f"%r = tensor.generate %t {{ ^bb0(%i: index): tensor.yield %zero : f32 }} : {V}",
        "t",
        "t >= 0",
    ),
    (f"%r = tensor.cast %x : {M} to tensor<?x3xf32>", "m; 3", "n == 3"),
    (f"%r = tensor.bitcast %x : {M} to tensor<?x?xi32>", "m; n", "0 == 0"),
    (f"%r = tensor.collapse_shape %x [[0, 1]] : {M} into {V}", "m * n", "0 == 0"),
    (
        f"%r = tensor.expand_shape %v [[0, 1]] output_shape [%t, 2] : {V} into tensor<?x2xf32>",
        "t; 2",
        "k == t * 2",
    ),
    (
        f"%s = tensor.from_elements %t, %c2 : tensor<2xindex>\n"
        f"%r = tensor.reshape %v(%s) : ({V}, tensor<2xindex>) -> {M}",
        "t; 2",
        "k == t * 2",
    ),
    (
        f"%r = tensor.pad %v low[1] high[%t] {{ ^bb0(%i: index): tensor.yield %zero : f32 }}"
        f" : {V} to {V}",
        "k + t + 1",
        "t >= 0",
    ),
    (f"%r = tensor.concat dim(1) %x, %x : ({M}, {M}) -> {M}", "m; n * 2", "0 == 0"),
    (
        f"%r = tensor.extract_slice %x[1, 0] [1, %t] [1, 2] : {M} to {V}",
        "t",
        "m >= 2 and t >= 0 and (t == 0 or t * 2 - 1 <= n)",
    ),
    (
        f"%r = tensor.insert_slice %v into %x[0, 1] [1, %t] [1, 1] : {V} into {M}",
        "m; n",
        "m >= 1 and t == k and (k == 0 or k < n)",
    ),
    (f"%r = tensor.insert %zero into %v[%t] : {V}", "k", "0 <= t < k"),
    (f"%d = tensor.dim %x, %t : {M}\n%r = tensor.empty(%d) : {V}", "m + t * (n - m)", "0 <= t < 2"),
    (f"%d = tensor.rank %x : {M}\n%r = tensor.empty(%d) : {V}", "2", "0 == 0"),
    (
        f"%i = tensor.empty(%t) : tensor<?x1xindex>\n"
        f"%r = tensor.gather %x[%i] gather_dims([0]) : ({M}, tensor<?x1xindex>) -> {M}",
        "t; n",
        "t >= 0",
    ),
    (f"%e = tensor.empty(%t) : {V}\n%r = arith.addf %v, %e : {V}", "k", "t == k"),
    (
        f"%e = tensor.empty(%t) : {V}\n%r = linalg.matvec ins(%x, %v : {M}, {V})"
        f" outs(%e : {V}) -> {V}",
        "m",
        "n == k and t == m",
    ),
    (f"%r = linalg.transpose ins(%x : {M}) outs(%x : {M}) permutation = [1, 0]", "m; m", "m == n"),
    (f"%r = linalg.broadcast ins(%v : {V}) outs(%x : {M}) dimensions = [0]", "m; n", "k == n"),
    (
        f"%r = linalg.reduce {{ arith.addf }} ins(%x : {M}) outs(%v : {V}) dimensions = [1]",
        "m",
        "k == m",
    ),
    (
        f"%e = tensor.empty(%t) : {V}\n%w = tensor.empty() : tensor<3xf32>\n"
        f"%r = linalg.conv_1d ins(%v, %w : {V}, tensor<3xf32>) outs(%e : {V}) -> {V}",
        "t",
        "t == 0 or 1 <= t <= k - 2",
    ),
    (
        f"%r = linalg.pack %v inner_dims_pos = [0] inner_tiles = [%t] into %x : {V} -> {M}",
        "m; t",
        "t >= 1 and n == t and m * t == k",
    ),
    (
        f"%r = linalg.pack %v padding_value(%zero : f32) inner_dims_pos = [0] inner_tiles = [%t]"
        f" into %x : {V} -> {M}",
        "m; t",
        "t >= 1 and n == t and m == k ceildiv t",
    ),
    (
        f"%r = linalg.unpack %x inner_dims_pos = [0] inner_tiles = [%t] into %v : {M} -> {V}",
        "k",
        "t >= 1 and n == t and m == k ceildiv t",
    ),
    (f"%r = bufferization.alloc_tensor(%t) : {V}", "t", "t >= 0"),
    (f"%r = bufferization.alloc_tensor() copy(%v) : {V}", "k", "0 == 0"),
    (f"%r = bufferization.to_buffer %x : {M} to {VIEW}", "m; n", "0 == 0"),
    (
        f"%e = tensor.empty(%t) : {V}\n"
        f"%r = bufferization.materialize_in_destination %v in %e : ({V}, {V}) -> {V}",
        "k",
        "t == k",
    ),
]

# As above, with the strides and the offset after the shape.
BUFFERS = [
    (f"%r = memref.alloc(%t, %t) : {B2}", "t; t; t; 1; 0", "t >= 0"),
    (f"%r = memref.realloc %v(%t) : {B} to {B}", "t; 1; 0", "t >= 0"),
    (f"%r = bufferization.clone %v : {B} to {B}", "k; 1; 0", "0 == 0"),
    (f"%r = memref.cast %x : {B2} to {VIEW}", "m; n; n; 1; 0", "0 == 0"),
    (f"%r = memref.collapse_shape %x [[0, 1]] : {B2} into {B}", "m * n; 1; 0", "0 == 0"),
    (f"%r = memref.memory_space_cast %v : {B} to memref<?xf32, 1>", "k; 1; 0", "0 == 0"),
    (f"%r = memref.alloca(%t) : {B}\nmemref.copy %v, %r : {B} to {B}", "k; 1; 0", "t == k"),
    (
        f"%r = memref.subview %x[%t, 1] [2, 1] [2, 1] : {B2}"
        " to memref<2xf32, strided<[?], offset: ?>>",
        "2; n * 2; t * n + 1",
        "0 <= t < m - 2 and n >= 2",
    ),
    (
        f"%r = memref.transpose %x (i, j) -> (j, i) : {B2} to memref<?x?xf32, strided<[1, ?]>>",
        "n; m; 1; n; 0",
        "0 == 0",
    ),
    (
        f"%r = memref.expand_shape %v [[0, 1]] output_shape [2, %t] : {B} into memref<2x?xf32>",
        "2; t; t; 1; 0",
        "k == t * 2",
    ),
    (
        f"%b, %o, %s:2, %p:2 = memref.extract_strided_metadata %x : {B2}"
        " -> memref<f32>, index, index, index, index, index\n"
        "%r = memref.reinterpret_cast %b"
        " to offset: [%t], sizes: [%s#1, %s#0], strides: [%p#1, %p#0]"
        f" : memref<f32> to {VIEW}",
        "n; m; 1; n; t",
        "m == 0 or n == 0 or t == 0",
    ),
    (
        "%s = memref.alloc() : memref<2xindex>\n"
        "memref.store %t, %s[%c0] : memref<2xindex>\nmemref.store %c2, %s[%c1] : memref<2xindex>\n"
        f"%r = memref.reshape %v(%s) : ({B}, memref<2xindex>) -> {B2}",
        "t; 2; 2; 1; 0",
        "k == t * 2",
    ),
    (
        f"%w = memref.subview %v[%t] [0] [1] : {B} to memref<0xf32, strided<[1], offset: ?>>\n"
        "%r = memref.cast %w : memref<0xf32, strided<[1], offset: ?>> to memref<0xf32>",
        "0; 1; 0",
        "t == 0",
    ),
    (
        f"%y = memref.alloc() : memref<64xi8>\n%r = memref.view %y[%c0][%t] : memref<64xi8> to {B}",
        "t; 1; 0",
        "t >= 0",
    ),
]
POINTS = grid("mnkt", range(-2, 5), where=["m >= 0", "n >= 0", "k >= 0"])


def assert_agrees(report, got, want, runs):
    assert not (report.opaque or report.conflicts or report.unresolved)
    assert any(holds([runs], point) for point in POINTS)
    for point in POINTS:
        assert holds(report.requires, point) == holds([runs], point), point
        if holds([runs], point):
            assert values(got, point) == values(want.split(";"), point), point


@pytest.mark.parametrize(("body", "shape", "runs"), TENSORS)
def test_tensor_operation(body, shape, runs):
    report = inferred(f"%x: {M}, %v: {V}, %t: index", body, names=SIZES)
    assert_agrees(report, named(report).shape, shape, runs)


@pytest.mark.parametrize(("body", "layout", "runs"), BUFFERS)
def test_buffer_operation(body, layout, runs):
    report = inferred(f"%x: {B2}, %v: {B}, %t: index", body, names=SIZES)
    found = named(report).type
    assert_agrees(report, [*found.shape, *found.strides, found.offset], layout, runs)


def test_linearize_and_delinearize():
    report = inferred(
        "%i: index, %n: index",
        """%d:3 = affine.delinearize_index %i into (%n, 3) : index, index, index
        %r = affine.linearize_index [%d#2, %d#1, %d#0] by (3, %n, 5) : index""",
    )
    for point in grid(["arg0", "arg1"], range(-4, 20)):
        i, n = point.values()
        assert holds(report.requires, point) == (n >= 1)
        if n >= 1:
            assert value(named(report).value, point) == (i % 3 * n + i // 3 % n) * 5 + i // (3 * n)


def test_an_argument_has_variables_for_its_strides():
    report = inferred(f"%x: {VIEW}", "")
    assert names(report.arguments[0].type.offset, *report.arguments[0].type.strides) == [
        "arg0_offset",
        "arg0_stride0",
        "arg0_stride1",
    ]


def test_strides_that_bufferization_chooses_are_unknown_but_no_size_is():
    report = inferred(f"%x: {M}", f"%r = bufferization.to_buffer %x : {M} to {VIEW}")
    assert not report.opaque
    assert [each.symbol for each in report.unknowns] == names(
        *named(report).type.strides, named(report).type.offset
    )


def test_elements_are_not_tracked_once_a_buffer_has_an_alias():
    report = inferred(
        "%t: index, %shape: memref<1xindex>",
        f"""%s = memref.alloc() : memref<1xindex>
        memref.store %c2, %s[%c0] : memref<1xindex>
        %alias = memref.reshape %s(%shape) : (memref<1xindex>, memref<1xindex>) -> memref<1xindex>
        memref.store %t, %alias[%c0] : memref<1xindex>
        %n = memref.load %s[%c0] : memref<1xindex>
        %r = memref.alloc(%n) : {B}""",
    )
    assert [each.op for each in report.opaque] == ["memref.load"]


def test_a_constant_global_gives_sizes():
    report = inferred(
        f"%v: {B}",
        f"""%s = memref.get_global @shape : memref<2xi64>
        %r = memref.reshape %v(%s) : ({B}, memref<2xi64>) -> {B2}""",
        'memref.global "private" constant @shape : memref<2xi64> = dense<[2, 3]>',
    )
    assert named(report).shape == (2, 3)
    assert [(each.symbol, each.value) for each in report.forced] == [("arg0_0", 6)]
