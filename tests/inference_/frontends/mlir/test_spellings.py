"""What MLIR 22 prints is read, in custom and in generic form, with each operation on its line."""

import pytest
from inference_.snippets import B, V, function, inferred, named, texts
from mlir_opt import mlir_opt, needs_mlir_opt

from affine import ParseError
from inference import infer

ARGUMENTS = f"""%b: {B}, %t: {V}, %i: index, %j: i32, %p: !llvm.ptr, %s: !shape.shape,
%m: memref<?x?xf16, 3>, %v: vector<4x8xf32>, %w: vector<4xf32>, %k: vector<4xi1>""".replace(
    "\n", " "
)
TILE = '!gpu.mma_matrix<16x16xf16, "COp">'
OPERATIONS = f"""
%0:2 = vector.scan <add>, %v, %w {{inclusive = false, reduction_dim = 1 : i64}} : vector<4x8xf32>, vector<4xf32>
%1 = nvgpu.ldmatrix %m[%i, %i] {{numTiles = 4 : i32, transpose = false}} : memref<?x?xf16, 3> -> vector<4x2xf16>
%2 = gpu.subgroup_mma_load_matrix %m[%i, %i] {{leadDimension = 32 : index, transpose}} : memref<?x?xf16, 3> -> {TILE}
%3 = vector.insert_strided_slice %w, %v {{offsets = [0, 0], strides = [1]}} : vector<4xf32> into vector<4x8xf32>
%4 = vector.maskedload %b[%i], %k, %w {{alignment = 8 : i64}} : {B}, vector<4xi1>, vector<4xf32> into vector<4xf32>
%5 = shape.broadcast %s, %s {{error = "a {{ in a message"}} : !shape.shape, !shape.shape -> !shape.shape
%6 = llvm.load %p {{alignment = 8 : i64, nontemporal}} : !llvm.ptr -> i64
%7 = llvm.fadd %zero, %zero {{fastmathFlags = #llvm.fastmath<fast>}} : f32
%8 = llvm.alloca %j x f32 {{alignment = 4 : i64}} : (i32) -> !llvm.ptr
%9 = llvm.mlir.constant(7 : index) : i32
%10 = llvm.mlir.constant(dense<7> : vector<2xindex>) : vector<2xi64>
%11 = gpu.thread_id x {{upper_bound = 32 : index}}
%12 = gpu.subgroup_reduce add %zero cluster(size = 4) : (f32) -> f32
%13 = tensor.pad %t low[1] high[1] {{ ^bb0(%q: index): tensor.yield %zero : f32 }} {{nofold}} : {V} to {V}
%14 = tosa.reduce_max %t {{axis = 0 : i32, nan_mode = IGNORE}} : ({V}) -> tensor<1xf32>
%16 = linalg.mul {{note = {{depth = 2}}}} ins(%t, %t : {V}, {V}) outs(%t : {V}) -> {V}
%15 = memref.reinterpret_cast %b to offset: [2], sizes: [%i, 6], strides: [6, 1] : {B} to memref<?x?xf32, strided<[?, ?], offset: ?>>
gpu.launch blocks(%bx, %by, %bz) in (%gx = %i, %gy = %i, %gz = %i) threads(%tx, %ty, %tz) in (%sx = %i, %sy = %i, %sz = %i) {{ gpu.terminator }}
%r = memref.alloc(%i) {{"alignment" = 64 : i64}} : {B}
"""


@needs_mlir_opt
@pytest.mark.parametrize("flags", [None, "--mlir-print-local-scope", "--mlir-print-op-generic"])
def test_what_mlir_22_reads_and_prints(flags):
    text = function(ARGUMENTS, OPERATIONS)
    text = text if flags is None else mlir_opt(text, flags).stdout
    *_, cast, last = infer(text)[0].values
    assert "memref.alloc" in text.split("\n")[last.line - 1] and texts(last.shape) == ["arg2"]
    assert str(cast.type) == "memref<{arg2}x6xf32, strided<[6, 1], offset: 2>>"


def test_an_attribute_from_the_dictionary_keeps_its_meaning():
    body = "%r = arith.addi %j, %j {overflowFlags = #arith.overflow<nsw>} : i8"
    assert str(named(inferred("%j: i8", body)).value) == "arg0 * 2"


def test_a_dictionary_is_not_taken_from_the_next_operation():
    body = f"""%a = memref.alloc(%i) {{alignment = 4}} : {B}
    %r = memref.alloc(%i) : {B}
    %p = llvm.alloca %j x f32 {{alignment = 4 : i64}} : (i32) -> !llvm.ptr"""
    assert named(inferred("%i: index, %j: i32", body)).line == 3


@pytest.mark.parametrize(
    "line",
    [
        "%r = llvm.load %p atomic monotonic {alignment = 8 : i64} : !llvm.ptr -> i64",
        "%r = async.create_group %c1 : !async.group",
    ],
)
@needs_mlir_opt
def test_a_refusal_names_a_command_that_helps(line):
    text = function("%p: !llvm.ptr", line)
    with pytest.raises(ParseError, match=r":2:.*mlir-opt FILE --mlir-print-op-generic"):
        infer(text)
    assert infer(mlir_opt(text, "--mlir-print-op-generic").stdout)[0].unfollowed


def test_a_mistake_after_an_old_spelling_is_the_one_reported():
    body = f"%a = memref.alloc(%c1) {{alignment = 4}} : {B}\n%b = memref.alloc(%nothing) : {B}"
    with pytest.raises(ParseError, match=r":3:.*undeclared"):
        inferred("", body)
