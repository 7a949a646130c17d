"""That each pass does its work, and says what it leaves. The differential test runs results."""

import re
from pathlib import Path

import pytest
from mlir_opt import mlir_opt, needs_mlir_opt

from inference import rewrite

MODELS = Path(__file__).parents[3] / "examples/models"
pytestmark = needs_mlir_opt


@pytest.fixture(params=["custom", "generic"])
def rewritten(request):
    """The result as MLIR 22 prints it, from the text in either form, and its notes."""

    def run(text, passes, **options):
        if request.param == "generic":
            text = mlir_opt(text, "--mlir-print-op-generic", "--allow-unregistered-dialect").stdout
        result = rewrite(text, passes, **options)
        assert "tile" in passes or not rewrite(result.text, passes, **options).changed
        printed = mlir_opt(result.text, "--mlir-print-local-scope", "--allow-unregistered-dialect")
        return printed.stdout, [note.why for note in result.notes]

    return run


def test_a_loop_that_starts_at_a_maximum_of_dims_gives_up_affine_accesses(rewritten):
    text, notes = rewritten(
        """func.func @f(%a: memref<?xf32>, %n: index, %x: f32) {
          affine.for %i = 0 to %n {
            affine.for %j = max affine_map<(i) -> (0, i - 2)>(%i) to %n step 2 {
              affine.store %x, %a[%j] : memref<?xf32>
            }
            affine.parallel (%k) = (max(symbol(%n) - 4, 0)) to (symbol(%n)) {
              affine.store %x, %a[%k] : memref<?xf32>
            }
          }
          return
        }""",
        "normalize-loops",
    )
    assert not notes and "step" not in text and "= max" not in text and "= (0) to" in text
    assert (text.count("memref.store"), text.count("affine.store")) == (1, 1)


def test_a_forall_keeps_its_outputs_and_attributes(rewritten):
    text, notes = rewritten(
        """func.func @f(%a: tensor<?xf32>, %b: tensor<2xf32>, %n: index) -> tensor<?xf32> {
          %0 = scf.forall (%i) = (2) to (%n) step (2) shared_outs(%o = %a) -> tensor<?xf32> {
            scf.forall.in_parallel {
              tensor.parallel_insert_slice %b into %o[%i] [2] [1] : tensor<2xf32> into tensor<?xf32>
            }
          } {mapping = [#gpu.block<x>]}
          return %0 : tensor<?xf32>
        }""",
        "normalize-loops",
        assume="arg2 == 9",
    )
    assert not notes and re.search(r"in \(4\) shared_outs", text) and "#gpu.block<x>" in text


def test_a_callee_gets_the_size_that_its_buffer_loses(rewritten):
    type = "memref<?xf32, affine_map<(i)[t] -> (i floordiv t, i mod t)>>"
    text, notes = rewritten(
        f"""func.func private @last(%a: {type}) -> f32 {{
          %c0 = arith.constant 0 : index
          %n = memref.dim %a, %c0 : {type}
          %x = affine.load %a[symbol(%n) - 1] : {type}
          return %x : f32
        }}
        func.func @f(%n: index, %t: index) -> f32 {{
          %a = memref.alloc(%n)[%t] : {type}
          %x = call @last(%a) : ({type}) -> f32
          return %x : f32
        }}""",
        "normalize-memrefs",
    )
    # The symbol is the new buffer's last size, but the old size must be passed.
    assert not notes and "(%alloc, %arg0) : (memref<?x?xf32>, index)" in text


@pytest.mark.parametrize(
    ("layout", "why"),
    [("i - 2", "must not be negative"), ("i floordiv 2", "a place of its own"), ("9 - i", "needs")],
)
def test_a_layout_that_may_be_wrong_stays(layout, why):
    text = f"""func.func @f(%n: index) {{
      %a = memref.alloc(%n) : memref<?xf32, affine_map<(i) -> ({layout})>>
      %b = memref.alloc(%n) : memref<?xf32, affine_map<(i) -> (i * 2)>>
      return
    }}"""
    result = rewrite(text, "normalize-memrefs")
    assert [(note.line, why in note.why) for note in result.notes] == [(2, True)]
    assert layout in result.text and "(%size) : memref<?xf32>" in result.text


def test_expanding_moves_a_map_into_the_access_that_needs_a_dim(rewritten):
    text, notes = rewritten(
        """func.func @f(%a: memref<?xindex>, %n: index) {
          affine.for %i = 0 to %n {
            %j = affine.apply affine_map<(i) -> (i floordiv 3)>(%i)
            affine.store %j, %a[%j + 1] : memref<?xindex>
          }
          return
        }""",
        "expand-affine",
    )
    assert not notes and "affine.apply" not in text
    assert text.count("arith.divui") == 1 and "[%arg2 floordiv 3 + 1]" in text


CALLING = """func.func private @twice(%a: tensor<?xf32>) -> tensor<?xf32> {
  %0 = tensor.concat dim(0) %a, %a : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
func.func @f(%a: tensor<?xf32>) -> tensor<?xf32> {
  %0 = call @twice(%a) : (tensor<?xf32>) -> tensor<?xf32>
  "my.use"(%0) : (tensor<?xf32>) -> ()
  return %0 : tensor<?xf32>
}"""


def test_fixed_sizes_reach_private_callees_and_stop_at_unknown_operations(rewritten):
    text, notes = rewritten(CALLING, "resolve-sizes", at={"n": 3}, names={"arg0_0": "n"})
    assert not notes and text.count("(%arg0: tensor<3xf32>) -> tensor<6xf32>") == 2
    assert text.count("tensor.cast") == 1 and '"my.use"(%cast) : (tensor<?xf32>)' in text


def test_a_public_signature_stays_unless_a_size_is_fixed(rewritten):
    text, _ = rewritten(
        """func.func @f() -> tensor<?xf32> {
          %c4 = arith.constant 4 : index
          %0 = tensor.empty(%c4) : tensor<?xf32>
          return %0 : tensor<?xf32>
        }""",
        "resolve-sizes",
    )
    assert "-> tensor<?xf32>" in text and "tensor.empty() : tensor<4xf32>" in text


def test_an_operation_that_is_invalid_at_the_sizes_keeps_its_types(rewritten):
    text, notes = rewritten(
        """func.func @f(%a: memref<?xf32>, %b: memref<4xf32>) {
          linalg.copy ins(%a : memref<?xf32>) outs(%b : memref<4xf32>)
          return
        }""",
        "resolve-sizes",
        at={"arg0_0": 5},
    )
    assert "invalid at these sizes" in notes[0] and "ins(%cast : memref<?xf32>)" in text


def test_a_packed_model_becomes_static(rewritten):
    at = {"arg0_0": 2, "arg0_2": 37, "arg0_3": 53}
    text, notes = rewritten((MODELS / "convnet_packed.mlir").read_text(), "resolve-sizes", at=at)
    assert not notes and "?" not in text and "tensor.dim" not in text and "tensor.cast" not in text


def reduction(body, iterators='"reduction", "reduction"'):
    return f"""func.func @f(%a: tensor<?x?xi32>, %b: tensor<i32>) -> tensor<i32> {{
      %0 = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>],
          iterator_types = [{iterators}]}} ins(%a : tensor<?x?xi32>) outs(%b : tensor<i32>) {{
      ^bb0(%x: i32, %sum: i32):
        {body}
        linalg.yield %new : i32
      }} -> tensor<i32>
      return %0 : tensor<i32>
    }}"""


@pytest.mark.parametrize(
    ("body", "passes", "why"),
    [
        ("%new = arith.subi %x, %sum : i32", "tile=0,4", "another order"),
        ("%new = arith.subi %x, %sum : i32", "tile=4,0", ""),
        ("%new = arith.addi %x, %sum : i32", "tile=0,4", ""),
        ('%new = "my.log"(%x) : (i32) -> i32', "tile=4,0", "my.log"),
    ],
)
def test_tiling_changes_no_order_that_shows(rewritten, body, passes, why):
    text, notes = rewritten(reduction(body), passes)
    assert [why in note for note in notes] == [True] * bool(why)
    assert ("scf.for" in text) != bool(why)


@pytest.mark.parametrize("flags", ["", "overflow<nsw>"])
def test_a_sum_that_must_not_overflow_keeps_its_order(flags):
    text = f"""func.func @f(%a: tensor<?x?xi32>, %o: tensor<i32>) -> tensor<i32> {{
      %r = linalg.reduce ins(%a : tensor<?x?xi32>) outs(%o : tensor<i32>) dimensions = [0, 1]
        (%x: i32, %sum: i32) {{
          %new = arith.addi %sum, %x {flags} : i32
          linalg.yield %new : i32 }}
      return %r : tensor<i32> }}"""
    assert rewrite(text, ["tile=2,2"]).changed == (not flags)


@pytest.mark.parametrize(
    ("element", "body", "is_masked"),
    [
        ("f32", "%new = arith.maxnumf %sum, %x", False),
        ("f32", "%new = arith.maxnumf %sum, %x fastmath<nnan>", True),
        ("f32", "%new = arith.minnumf %sum, %x fastmath<fast>", True),
        ("f32", "%new = arith.maximumf %sum, %x fastmath<ninf>", True),
        ("f32", "%new = arith.maximumf %sum, %x fastmath<contract>", False),
        ("f32", "%new = arith.addf %sum, %x fastmath<fast>", False),
        ("i32", "%p = arith.muli %x, %y : i32 %new = arith.addi %sum, %p", False),
        pytest.param(
            "i32",
            "%p0 = arith.muli %x, %y : i32 "
            + "".join(f"%p{k + 1} = arith.muli %p{k}, %p{k} : i32 " for k in range(60))
            + "%new = arith.addi %sum, %p60",
            False,
            id="squared 60 times",
        ),
        (
            "i32",
            "%d = arith.subi %x, %y overflow<nuw> : i32 %p = arith.muli %x, %d : i32 "
            "%new = arith.addi %sum, %p",
            True,
        ),
    ],
)
def test_no_padding_makes_a_reduction_poison(element, body, is_masked):
    row, one = f"tensor<?x{element}>", f"tensor<{element}>"
    maps = ", ".join(f"affine_map<(i) -> ({each})>" for each in ("i", "", ""))
    text = f"""func.func @f(%a: {row}, %scalar: {element}, %o: {one}) -> {one} {{
      %r = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["reduction"]}}
          ins(%a, %scalar : {row}, {element}) outs(%o : {one}) {{
        ^bb0(%x: {element}, %y: {element}, %sum: {element}):
          {body} : {element}
          linalg.yield %new : {element}
      }} -> {one}
      return %r : {one} }}"""
    result = rewrite(text, ["tile=4"], pad=True).text
    assert "tensor.pad" in result and ("arith.select" in result) == is_masked


@pytest.mark.parametrize(
    ("op", "is_padded", "is_masked"),
    [("addi", True, False), ("maxsi", True, False), ("divsi", False, False)],
)
def test_padding_leaves_a_reduction_as_it_is(rewritten, op, is_padded, is_masked):
    text, notes = rewritten(reduction(f"%new = arith.{op} %sum, %x : i32"), "tile=4,0", pad=True)
    assert ("ins(%padded : tensor<4x?xi32>)" in text, "arith.select" in text) == (
        is_padded,
        is_masked,
    )
    assert bool(notes) != is_padded


@pytest.mark.parametrize(
    ("visibility", "second", "is_static"),
    [
        ("private", "%c4", True),
        ("private", "%c5", False),
        ("private", "%n", False),
        ("", "%c4", False),
    ],
)
def test_a_helper_takes_the_integer_on_which_all_calls_agree(
    rewritten, visibility, second, is_static
):
    text, _ = rewritten(
        f"""func.func {visibility} @make(%size: index) -> tensor<?xf32> {{
          %0 = tensor.empty(%size) : tensor<?xf32>
          return %0 : tensor<?xf32>
        }}
        func.func @f(%n: index) -> (tensor<?xf32>, tensor<?xf32>) {{
          %c4 = arith.constant 4 : index
          %c5 = arith.constant 5 : index
          %0 = call @make(%c4) : (index) -> tensor<?xf32>
          %1 = call @make({second}) : (index) -> tensor<?xf32>
          return %0, %1 : tensor<?xf32>, tensor<?xf32>
        }}""",
        "resolve-sizes",
    )
    assert ("tensor.empty() : tensor<4xf32>" in text) == is_static
    assert ("tensor.empty(%arg0)" in text) != is_static


def test_a_switch_and_its_cases_change_together(rewritten):
    text, notes = rewritten(
        """func.func @f(%a: memref<?x8xf32>) -> index {
          %c1 = arith.constant 1 : index
          %n = memref.dim %a, %c1 : memref<?x8xf32>
          %0 = scf.index_switch %n -> index
          case 0 {
            %1 = arith.addi %n, %c1 : index
            scf.yield %1 : index
          }
          default {
            %2 = arith.muli %n, %n : index
            scf.yield %2 : index
          }
          return %0 : index
        }""",
        "resolve-sizes",
    )
    assert not notes and "memref.dim" not in text and "scf.index_switch %c8" in text


def test_a_counter_loses_its_location_where_its_loop_gives_up_affine():
    text = """func.func @f(%n: index, %m: memref<?xindex>) {
      affine.for %i = 0 to %n {
        affine.for %j = max affine_map<(i) -> (0, i - 2)>(%i) to %n {
          affine.for %k loc("a.py":3:1) = 0 to affine_map<(j) -> (j)>(%j) {
            memref.store %k, %m[%k] : memref<?xindex>
          }
        }
      }
      return
    }"""
    assert "scf.for" in mlir_opt(rewrite(text, "normalize-loops").text).stdout
