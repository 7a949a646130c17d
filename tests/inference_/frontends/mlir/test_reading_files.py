"""Programs in each form that they come in, and in the spellings of older MLIR."""

import gzip
import io

import pytest
from inference_.snippets import B, M, V, function, inferred, named, texts
from iree.compiler import ir
from mlir_opt import mlir_opt, needs_mlir_opt

from affine import AffineError, LimitError, ParseError
from inference import check, infer

PROGRAM = f"""// Größe: not ASCII, and "loc(" in a comment.
func.func @f(%v: {V}) -> tensor<4xf32> {{
  %weights = arith.constant dense<{list(range(100))}> : tensor<100xi32>
  %r = tensor.cast %v : {V} to tensor<4xf32> loc("model.py":90:1)
  return %r : tensor<4xf32>
}}
"""


def cast_lines(report):
    """The text of each line that is said to force a size."""
    lines = report.source.split("\n")
    return [lines[forced.reason.line - 1] for each in report.functions for forced in each.forced]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_line_ends_and_byte_order_marks(tmp_path, mark, newline):
    text = mark + PROGRAM.replace("\n", newline)
    path = tmp_path / "f.mlir"
    path.write_bytes(text.encode())
    want = infer(PROGRAM)
    for report in map(infer, (text, text.encode(), path)):
        assert (report.to_json(), report.annotated()) == (want.to_json(), want.annotated())
    assert want[0].forced[0].reason.line == 4


@pytest.mark.parametrize("separator", ["// -----", "// -----// IR Dump After CSE (cse) //----- //"])
def test_separated_pieces_keep_their_lines(separator):
    report = infer(f"{separator}\n{PROGRAM}{separator}\n{PROGRAM}")
    assert [each.forced[0].reason.line for each in report.functions] == [5, 12]


@needs_mlir_opt
@pytest.mark.parametrize(
    "flags",
    [
        "--mlir-print-op-generic",
        "--mlir-print-debuginfo",
        "--mlir-print-debuginfo --mlir-print-op-generic --mlir-print-local-scope",
        "--mlir-elide-elementsattrs-if-larger=8",
        "--mlir-print-value-users",
    ],
)
def test_printed_forms(flags):
    report = infer(mlir_opt(PROGRAM, *flags.split()).stdout)
    (line,) = cast_lines(report)
    assert line.split()[0] == report[0].values[-1].name and "tensor.cast" in line


@needs_mlir_opt
def test_bytecode_of_another_version_is_refused_with_the_way_to_convert_it(tmp_path):
    mlir_opt(PROGRAM, "--emit-bytecode", "-o", str(tmp_path / "f.mlirbc"))
    with pytest.raises(AffineError, match=r"from MLIR 22.*mlir-opt FILE -o FILE\.mlir"):
        infer(tmp_path / "f.mlirbc")


def test_parsed_modules_and_their_bytecode():
    module, stream = ir.Module.parse(PROGRAM, ir.Context()), io.BytesIO()
    module.operation.write_bytecode(stream)
    for source in (module, module.body.operations[0], stream.getvalue()):
        (line,) = cast_lines(infer(source))
        assert "tensor.cast" in line
    with pytest.raises(AffineError, match="mlir-opt FILE"):
        infer(stream.getvalue()[:40])


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        (PROGRAM.encode("utf-16"), AffineError, "UTF-8"),
        (PROGRAM.encode("utf-16-le"), AffineError, "UTF-8"),
        (PROGRAM.encode("latin-1"), AffineError, ":1: this is not UTF-8"),
        (gzip.compress(PROGRAM.encode(), mtime=0), AffineError, "Of binary files, only"),
        ("no/such/file.mlir", AffineError, "cannot read"),
        (b"", AffineError, "no function"),
        (PROGRAM + "// -----\n" + PROGRAM.replace("cast %v", "cast %w"), ParseError, ":11:20: "),
        (function("", "my.op"), ParseError, "--mlir-print-op-generic"),
        ("module {" * 500, LimitError, "nested"),
        (7, TypeError, "a path, MLIR text or a parsed module"),
    ],
)
def test_bad_input_is_refused_with_its_cause(source, error, message):
    with pytest.raises(error, match=message):
        check(source)


ROWS = "tensor<?x4xf32>"
BODY = '({ ^bb0(%p: f32, %q: f32): "linalg.yield"(%p) : (f32) -> () })'
TWO = f"ins(%x, %x : {M}, {M}) outs(%x : {M})"


@pytest.mark.parametrize(
    ("old", "shape"),
    [
        (f"%r = memref.alloc(%c4) {{alignment = 64 : i64}} : {B}", "4"),
        (f"%r = memref.alloca(%c4) {{alignment = 8 : i64, my.note}} : {B}", "4"),
        (f"%r = bufferization.alloc_tensor(%c4) {{memory_space = 1 : i64}} : {V}", "4"),
        (f"%r = bufferization.to_tensor %b restrict : {B}", "arg3_0"),
        (f"%r = bufferization.to_memref %v : {B}", "arg1_0"),
        (f"%r = bufferization.to_memref %v : {V} to {B}", "arg1_0"),
        (f"%r = func.call @same(%v) {{no_inline}} : ({V}) -> {V}", "arg1_0"),
        (
            "%r = tensor.pack %v inner_dims_pos = [0] inner_tiles = [4] into %rows"
            f" : {V} -> {ROWS}",
            "arg2_0, 4",
        ),
        (
            "%r = tensor.unpack %rows inner_dims_pos = [0] inner_tiles = [4] into %v"
            f" : {ROWS} -> {V}",
            "arg1_0",
        ),
        (f"%r = tensor.expand_shape %v [[0, 1]]\n : {V} into {ROWS}", "arg1_0 floordiv 4, 4"),
        (
            f'%r = "tensor.expand_shape"(%v) <{{reassociation = [[0, 1]]}}> : ({V}) -> {ROWS}',
            "arg1_0 floordiv 4, 4",
        ),
        (f"%r = linalg.add {TWO}\n -> {M}", "arg0_0, arg0_1"),
        (
            f"%r = linalg.elemwise_binary {{fun = #linalg.binary_fn<mul>}} {TWO} -> {M}",
            "arg0_0, arg0_1",
        ),
        (
            f"%r = linalg.elementwise kind=#linalg.elementwise_kind<add> {TWO} -> {M}",
            "arg0_0, arg0_1",
        ),
        (f"%r = linalg.matmul_transpose_b {TWO} -> {M}", "arg0_0, arg0_0"),
        (f"%r = linalg.fill ins(%c0 : index) outs(%v : {V}) -> {V}", "arg1_0"),
        (
            f"%r = linalg.map ins(%v : {V}) outs(%v : {V}) (%p: f32) {{ linalg.yield %p : f32 }}",
            "arg1_0",
        ),
        (
            f'%r = "linalg.exp"(%v, %v) <{{operandSegmentSizes = array<i32: 1, 1>}}> {BODY}'
            f" : ({V}, {V}) -> {V}",
            "arg1_0",
        ),
        (
            '%d:2 = "affine.delinearize_index"(%c8, %c4, %c3)'
            " : (index, index, index) -> (index, index)\n"
            f"%r = tensor.empty(%d#0, %d#1) : {M}",
            "2, 2",
        ),
        (
            '%p = "index.cmp"(%c1, %c2) <{pred = #index<cmp_predicate ult>}>'
            " : (index, index) -> i1\n"
            f"%n = arith.select %p, %c3, %c4 : index %r = tensor.empty(%n) : {V}",
            "3",
        ),
        (
            '%w = "vector.splat"(%zero) : (f32) -> vector<4xf32>\n'
            "%h = vector.extract_strided_slice %w {offsets = [0], sizes = [2], strides = [1]}"
            " : vector<4xf32> to vector<2xf32>\n"
            '%m = "vector.constant_mask"() <{mask_dim_sizes = [1]}> : () -> vector<2xi1>\n'
            f"%r = vector.transfer_write %h, %v[%c0], %m : vector<2xf32>, {V}",
            "arg1_0",
        ),
        (
            f'"memref.assume_alignment"(%b) <{{alignment = 4 : i32}}>'
            f" : ({B}) -> ()\n%r = memref.cast %b : {B} to {B}",
            "arg3_0",
        ),
    ],
)
def test_an_older_spelling_is_read_and_keeps_the_lines(old, shape):
    report = inferred(
        f"%x: {M}, %v: {V}, %rows: {ROWS}, %b: {B}",
        f"{old}\n%last = tensor.empty() : tensor<1xf32>",
        f"func.func @same(%v: {V}) -> {V} {{ return %v : {V} }}",
    )
    assert ", ".join(texts(named(report).shape)) == shape
    assert named(report, "%last").line == 3 + old.count("\n")


@pytest.mark.parametrize(
    "lines",
    [
        "%a = affine.apply affine_map<(d) -> (d + 1)>(%a)",
        "%a = affine.linearize_index [%a, %i] by (4, 4) : index",
        "%a = arith.addi %p#0, %p#1 : index\n%p:2 = arith.mului_extended %a, %i : index",
        "%a = affine.min affine_map<(d)[s] -> (d, s)>(%i)[%b]\n%b = arith.addi %c1, %a : index",
        '%a = "affine.apply"(%b) <{map = affine_map<(d) -> (d)>}> : (index) -> index\n'
        f"affine.for %j = 0 to 2 {{}}\n%b = memref.dim %m, %a : {B}",
    ],
)
def test_a_value_that_is_computed_from_itself_is_an_error_and_no_crash(lines):
    body = f"affine.for %i = 0 to 4 {{\n{lines}\n%x = affine.load %m[%a] : {B} }}"
    with pytest.raises(ParseError, match=":3:1: use of %a to compute itself"):
        infer(function(f"%m: {B}", body))


def test_names_that_two_regions_use_in_opposite_orders_are_no_cycle():
    step = "affine.apply affine_map<(d) -> (d + 1)>"
    body = f"""affine.for %a = 0 to 4 {{ %b = {step}(%a) }}
        affine.for %b = 0 to 4 {{ %a = {step}(%b) }}"""
    assert check(function("", body)).ok


def test_a_block_that_nothing_reaches_may_have_a_cycle():
    body = "affine.for %i = 0 to 4 {}\nreturn\n^dead:\n%x = arith.addi %x, %c1 : index"
    assert check(function("", body)).ok
