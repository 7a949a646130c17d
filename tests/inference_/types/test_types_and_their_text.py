"""Tensor and memref types, and their text."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

from affine import AffineMap, ParseError, stored, symbols
from inference import MemRefType, ShapeError, TensorType, parse_type

m, n, p = symbols("m n p")


@pytest.mark.parametrize(
    "text",
    [
        "tensor<f32>",
        "tensor<0x10xi1>",
        "tensor<{n ceildiv 8}x8xbf16>",
        "tensor<2xvector<[4]x2xf16>>",
        "tensor<2xcomplex<f64>>",
        "tensor<2x!quant.uniform<i8:f32, 0.5>>",
        'tensor<4xf32, #enc.map<(i) -> (i), "a > b">>',
        "memref<{m}x4xf32, strided<[{p}, -1], offset: {p * 2}>, 3>",
        "memref<f32, strided<[], offset: 2>>",
        "memref<8xf32, affine_map<(i)[t] -> (i floordiv t, i mod t)>>",
        "memref<8xindex, #gpu.address_space<workgroup>>",
    ],
)
def test_a_type_prints_as_it_was_written_and_survives_a_pickle(text):
    parsed = parse_type(text)
    copy = pickle.loads(pickle.dumps(parsed))
    assert str(parsed) == str(copy) == text
    assert copy == parsed and hash(copy) == hash(parsed)


def test_equal_types_are_one_key():
    spellings = [
        MemRefType([n, 4], "f32", [p, 1]),
        parse_type("memref<{n}x4xf32, strided<[{p},1]>>"),
    ]
    assert len(set(spellings)) == 1


def test_sizes_may_be_ints_numpy_ints_expressions_or_text():
    assert TensorType([2, np.int64(3), n, "m + 1"], "f32").shape == (2, 3, n, m + 1)


def test_to_mlir_hides_each_formula():
    shown = MemRefType([m, 4], "f32", [p, 1], n, memory_space=1).to_mlir()
    assert shown == "memref<?x4xf32, strided<[?, 1], offset: ?>, 1>"


def test_each_question_mark_is_a_variable_of_its_own():
    first, second = (parse_type("memref<?x?xf32, strided<[?, 1], offset: ?>>") for _ in "12")
    assert len({*first.shape, *second.shape, first.strides[0], first.offset, second.offset}) == 7


def test_a_question_mark_keeps_clear_of_one_that_came_back_as_text():
    ahead = int(str(parse_type("tensor<?xf32>").shape[0])[2:]) + 1
    first, second = parse_type(f"tensor<?x{{_q{ahead}}}xf32>").shape
    assert first != second


def test_question_marks_can_be_named():
    named = parse_type("memref<4x?xf32, strided<[?, 1], offset: ?>>", name="a")
    assert str(named) == "memref<4x{a_1}xf32, strided<[{a_stride0}, 1], offset: {a_offset}>>"


def test_strides_come_from_no_layout_and_from_a_linear_map():
    assert MemRefType([m, n, 2], "f32").strides == (n * 2, 2, 1)
    linear = MemRefType([m, n], "f32", layout="(i, j)[p] -> (5 + j - i * p)")
    assert (linear.strides, linear.offset) == ((-p, 1), 5)
    tiled = MemRefType([m], "f32", layout="(i) -> (i mod 4 + (i floordiv 4) * 9)")
    assert (tiled.strides, tiled.offset) == (None, None)


def test_the_identity_map_and_memory_space_0_are_dropped():
    stated = MemRefType([4], "f32", layout=AffineMap.identity(1), memory_space=0)
    assert stated == parse_type("memref< 4 x f32 >")


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("vector<4xf32>", 1, "expected `tensor<...>`"),
        ("tensor<*xf32>", 8, "unranked"),
        ("tensor<nx4xf32>", 8, "in braces"),
        ("tensor<4xbanana>", 10, "element type"),
        ("tensor<4 f32>", 10, "expected `x`"),
        ("tensor<{n +}xf32>", 12, "expected a number"),
        ("tensor<{1 - 4}xf32>", 1, "negative size -3"),
        ("tensor<4xf32", 13, "not closed"),
        ("tensor<4xf32> 1", 15, "the end of the type"),
        ("tensor<4xf32, #a<[1>>", 20, "not matched"),
        ("memref<4xf32, strided<[1,]>>", 26, "expected an integer"),
        ("memref<4xf32, strided<[1, 1]>>", 1, "for 2 dims"),
        ("memref<4xf32, 1, strided<[1]>>", 18, "one layout and then"),
        ("memref<4xf32, #map>", 15, "alias"),
        ("memref<4xf32, affine_map<(i) -> (j)>>", 34, "`j`"),
    ],
)
def test_bad_text_is_refused_at_its_place(text, column, words):
    with pytest.raises(ParseError) as caught:
        parse_type(text)
    assert caught.value.column == column and words in caught.value.message


@pytest.mark.parametrize(
    ("error", "make"),
    [
        (ShapeError, lambda: TensorType([-1], "f32")),
        (ShapeError, lambda: TensorType([1], "")),
        (ShapeError, lambda: MemRefType([4], "f32", [1], layout="(i) -> (i * 2)")),
        (TypeError, lambda: TensorType("mn", "f32")),
        (TypeError, lambda: TensorType([2.0], "f32")),
        (TypeError, lambda: TensorType([2], float)),
        (TypeError, lambda: TensorType([2], "f32", 7)),
        (TypeError, lambda: parse_type(b"tensor<f32>")),
    ],
)
def test_a_bad_type_is_refused(error, make):
    with pytest.raises(error):
        make()


@pytest.mark.parametrize(
    "element", ["float32", "4xf32", "f32, 1", 'a">', " i8", "vector<4xi8>, b<>"]
)
def test_a_type_reads_back_whatever_its_element_is_called(element):
    for made in (TensorType([8], element), MemRefType(["n"], element, memory_space=1)):
        assert parse_type(str(made)) == made and made.element == element


@pytest.mark.parametrize("text", ["a, b", "#e<", "1>"])
def test_text_that_is_not_one_attribute_is_refused_but_opens_if_stored(text):
    for kind, key in ((TensorType, "encoding"), (MemRefType, "memory_space")):
        fields = {"shape": [8], "element": "f32", key: text}
        with pytest.raises(ShapeError, match="not one MLIR attribute"):
            kind(**fields)
        opened = stored.load(1, f"inference.{kind.__name__}", fields)
        assert str(opened).endswith(f'<8xf32, "{text}">') and parse_type(str(opened)) == opened


def test_spellings_of_one_memory_space_are_equal():
    assert parse_type("memref<4xf32, 1 : i64>") == parse_type("memref<4xf32, 1>")
    assert parse_type("memref<4xf32, 0 : i32>") == parse_type("memref<4xf32>")
    assert parse_type("memref<4xf32, 1 : i32>") != parse_type("memref<4xf32, 1>")


def test_question_marks_of_other_processes_stay_apart():
    script = """import os, pickle, sys
from inference import parse_type
def send(*values):
    print(pickle.dumps(values).hex(), flush=True)
shared = parse_type("tensor<?xf32>")
if os.fork():
    os.wait()
send(shared, parse_type("tensor<?xf32>"), pickle.loads(bytes.fromhex(sys.argv[1])))"""
    own = parse_type("tensor<?xf32>")
    command = [sys.executable, "-P", "-c", script, pickle.dumps(own).hex()]
    lines = [line for _ in "12" for line in subprocess.check_output(command, text=True).split()]
    shared, apart, returned = zip(*(pickle.loads(bytes.fromhex(x)) for x in lines), strict=True)
    assert shared[0] == shared[1] != shared[2] == shared[3]
    assert len({own, *shared, *apart}) == 7 and set(returned) == {own}
