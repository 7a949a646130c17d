"""An operation's entry is the one place that says what it does to memory."""

import pytest
from inference_.snippets import checked, function

from inference import find_loops, rewrite
from inference._frontends.mlir import front
from inference._frontends.mlir.decoding import Entry
from inference._frontends.mlir.entries import all_entries
from inference._frontends.mlir.reading.source import read_source
from inference._ir.effects import Effects, Gives, loads, stores

B = "memref<8xf32>"


def _element(at):
    return lambda site: site.access(site.operands[at], site.numbers(site.operands[at + 1 :]))


@pytest.fixture
def new_operations(monkeypatch):
    entries = {
        "my.peek": Entry(_element(0), "", loads(0)),
        "my.poke": Entry(_element(1), "", stores(1)),
        "my.same": Entry(lambda site: site.known(site.operands), "", Effects(gives=Gives.SAME)),
    }
    for name, entry in entries.items():
        monkeypatch.setitem(all_entries(), name, entry)


def _loop(subscript, end="%c8"):
    return f"""%view = "my.same"(%a) : ({B}) -> {B}
    scf.for %i = %c0 to {end} step %c1 {{
      %next = arith.addi %i, %c1 : index
      %x = "my.peek"(%a, {subscript}) : ({B}, index) -> f32
      "my.poke"(%x, %view, %i) : (f32, {B}, index) -> ()
    }}"""


def _structured(peeked):
    return f"""%view = "my.same"({peeked}) : ({B}) -> {B}
    %rows = memref.expand_shape %a [[0, 1]] output_shape [2, 4] : {B} into memref<2x4xf32>
    linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i, j)>],
        iterator_types = ["parallel", "parallel"]}} outs(%rows : memref<2x4xf32>) {{
    ^bb0(%old: f32):
      %x = "my.peek"(%view, %c3) : ({B}, index) -> f32
      linalg.yield %x : f32
    }}"""


def _answers():
    arguments = f"%a: {B}, %b: {B}"
    bounds = [checked(arguments, _loop(at)) for at in ("%i", "%next")]
    loops = [find_loops(function(arguments, _loop(at, "%c4"))) for at in ("%i", "%next")]
    tiled = [rewrite(function(arguments, _structured(m)), ["tile=2,2"]) for m in ("%b", "%a")]
    return (
        [[each.holds for each in report.accesses if each.op == "my.peek"] for report in bounds],
        [report["f"].loops[0].parallel for report in loops],
        [result.changed for result in tiled],
    )


def test_an_operation_without_an_entry_may_do_anything():
    assert _answers() == ([[None], [None]], [None, None], [False, False])


def test_check_loops_and_tile_all_heed_one_entry(new_operations):
    assert _answers() == ([[True], [False]], [True, False], [True, False])


EVERY_KIND = """
memref.global @table : memref<8xf32>
func.func @f(%a: memref<8xf32>, %b: memref<8xf32>, %square: memref<4x4xf32>, %i: index, %x: f32,
    %v: vector<4xf32>, %mask: vector<4xi1>, %at: vector<4xindex>, %bytes: memref<64xi8>,
    %sizes: memref<2xindex>, %t: tensor<8xf32>, %flag: i1) {
  %0 = affine.load %a[0] : memref<8xf32>
  affine.store %x, %a[0] : memref<8xf32>
  %1 = affine.vector_load %a[0] : memref<8xf32>, vector<4xf32>
  affine.vector_store %v, %a[0] : memref<8xf32>, vector<4xf32>
  %2 = memref.alloc() : memref<8xf32>
  %3 = memref.alloca() : memref<8xf32>
  %4 = memref.realloc %2 : memref<8xf32> to memref<9xf32>
  %5 = memref.view %bytes[%i][] : memref<64xi8> to memref<4xf32>
  %6 = memref.get_global @table : memref<8xf32>
  %7 = memref.load %a[%i] : memref<8xf32>
  memref.store %x, %a[%i] : memref<8xf32>
  %8 = memref.atomic_rmw addf %x, %a[%i] : (f32, memref<8xf32>) -> f32
  %9 = memref.generic_atomic_rmw %a[%i] : memref<8xf32> {
  ^bb0(%old: f32):
    memref.atomic_yield %old : f32
  }
  memref.copy %a, %b : memref<8xf32> to memref<8xf32>
  %10 = memref.cast %a : memref<8xf32> to memref<?xf32>
  %11 = memref.memory_space_cast %a : memref<8xf32> to memref<8xf32, 1>
  %12 = memref.assume_alignment %a, 4 : memref<8xf32>
  %13:2 = memref.distinct_objects %a, %b : memref<8xf32>, memref<8xf32>
  %14 = memref.reinterpret_cast %a to offset: [0], sizes: [4], strides: [1]
    : memref<8xf32> to memref<4xf32>
  %15:4 = memref.extract_strided_metadata %a : memref<8xf32> -> memref<f32>, index, index, index
  %16 = memref.transpose %square (i, j) -> (j, i)
    : memref<4x4xf32> to memref<4x4xf32, strided<[1, 4]>>
  %17 = memref.collapse_shape %square [[0, 1]] : memref<4x4xf32> into memref<16xf32>
  %18 = memref.expand_shape %a [[0, 1]] output_shape [2, 4] : memref<8xf32> into memref<2x4xf32>
  %19 = memref.reshape %a(%sizes) : (memref<8xf32>, memref<2xindex>) -> memref<?x?xf32>
  %20 = memref.subview %a[0] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1]>>
  %21 = memref.dim %a, %i : memref<8xf32>
  memref.dealloc %4 : memref<9xf32>
  %22 = vector.load %a[%i] : memref<8xf32>, vector<4xf32>
  vector.store %v, %a[%i] : memref<8xf32>, vector<4xf32>
  %23 = vector.maskedload %a[%i], %mask, %v
    : memref<8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %a[%i], %mask, %v : memref<8xf32>, vector<4xi1>, vector<4xf32>
  %24 = vector.expandload %a[%i], %mask, %v
    : memref<8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %a[%i], %mask, %v : memref<8xf32>, vector<4xi1>, vector<4xf32>
  %25 = vector.gather %a[%i] [%at], %mask, %v
    : memref<8xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %a[%i] [%at], %mask, %v
    : memref<8xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32>
  %26 = vector.transfer_read %a[%i], %x : memref<8xf32>, vector<4xf32>
  vector.transfer_write %v, %a[%i] : vector<4xf32>, memref<8xf32>
  %27 = vector.type_cast %a : memref<8xf32> to memref<vector<8xf32>>
  linalg.copy ins(%a : memref<8xf32>) outs(%b : memref<8xf32>)
  linalg.fill ins(%x : f32) outs(%b : memref<8xf32>)
  linalg.softmax dimension(0) ins(%a : memref<8xf32>) outs(%b : memref<8xf32>)
  %28 = bufferization.to_tensor %a : memref<8xf32> to tensor<8xf32>
  %29 = bufferization.clone %a : memref<8xf32> to memref<8xf32>
  bufferization.materialize_in_destination %t in writable %b : (tensor<8xf32>, memref<8xf32>) -> ()
  bufferization.dealloc (%29 : memref<8xf32>) if (%flag)
  %30 = gpu.alloc() : memref<8xf32>
  gpu.memcpy %30, %a : memref<8xf32>, memref<8xf32>
  gpu.memset %30, %x : memref<8xf32>, f32
  gpu.dealloc %30 : memref<8xf32>
  return
}"""


def _operations():
    return list(read_source(EVERY_KIND).modules[0].root.descendants())


def test_the_sample_has_each_operation_that_states_an_effect_on_buffers():
    stating = {
        name
        for name, entry in all_entries().items()
        if name.startswith(("affine.", "memref.", "vector.", "bufferization.", "gpu."))
        and (found := entry.effects)
        and ((found.reads, found.writes, found.frees) != (None,) * 3 or found.gives.is_view)
    }
    assert stating <= {op.name for op in _operations()}


def test_the_stated_effects_are_those_that_mlir_states():
    compared = 0
    for op in _operations():
        theirs = op.mlir_effects()
        if theirs is None or not any(each.type.is_buffer for each in (*op.operands, *op.results)):
            continue
        effects, compared = front.effects_of(op), compared + 1

        def mlir_says(kind, theirs=theirs):
            return {value for name, value in theirs if name == kind and value is not None}

        def buffers(values):
            return {value for value in values if value.type.is_buffer}

        read, written = buffers(effects.read_by(op)), buffers(effects.written_by(op))
        fresh = mlir_says("Allocate")
        assert written == buffers(mlir_says("Write")) - fresh, op.name
        assert buffers(effects.freed_by(op)) == mlir_says("Free"), op.name
        # A write conflicts with all that a read does, so it may stand for both.
        assert read - written == buffers(mlir_says("Read")) - written, op.name
        assert (effects.gives is Gives.NEW) == bool(fresh), op.name
    assert compared >= 35
