"""What `peel`, `fuse`, `parallelize` and `simplify-packs` do, and why they leave what they leave.
`differential.rewriting` runs their results."""

import re

import pytest
from inference_.snippets import B, V, function

from inference import producer_tile, rewrite


def changed(arguments, body, *passes, **options):
    result = rewrite(function(arguments, body), passes, verify=True, **options)
    return result.text, " ".join(note.why for note in result.notes if note.pass_name != "verify")


def sweep(source, target):
    return f"""affine.for %i = 0 to %n {{
      %x = affine.load {source} : {B}
      affine.store %x, {target} : {B} }}\n"""


THREE = f"%a: {B}, %b: {B}, %c: {B}, %n: index"
EXP = f"linalg.exp ins({{0}} : {V}) outs({{0}} : {V}) -> {V}\n"
KEEP = f"bufferization.materialize_in_destination {{}} in writable %o : ({V}, {B}) -> ()"


def test_full_tiles_get_static_types():
    body = f"%r = {EXP.format('%a')}{KEEP.format('%r')}"
    text, _ = changed(f"%a: {V}, %o: {B}", body, "tile=4", "peel", "simplify", "resolve-sizes")
    assert re.findall(r"linalg.exp ins\(\S+ : (\S+)\)", text) == ["tensor<4xf32>", V]


def test_a_producer_moves_into_the_loop_of_its_consumer():
    body = f"""%p = tensor.pad %a low[1] high[1] {{
      ^bb0(%i: index): tensor.yield %zero : f32 }} : {V} to {V}
      %r = linalg.exp ins(%p : {V}) outs(%e : {V}) -> {V}
      {KEEP.format("%r")}"""
    text, _ = changed(f"%a: {V}, %e: {V}, %o: {B}", body, "tile=4", "fuse")
    assert text.index("scf.for") < text.index("tensor.pad")


@pytest.mark.parametrize(
    ("read", "may_alias", "loops", "why"),
    [
        ("%b[%i]", False, 1, ""),
        ("%b[%i + 1]", False, 2, "touches the same element"),
        ("%b[%i]", True, 2, "--no-alias"),
    ],
)
def test_loops_are_joined_only_where_that_is_proved(read, may_alias, loops, why):
    body = sweep("%a[%i]", "%b[%i]") + sweep(read, "%c[%i]")
    text, notes = changed(THREE, body, "fuse", may_alias=may_alias)
    assert text.count("affine.for") == loops and why in notes


@pytest.mark.parametrize(("source", "why"), [("%a[%i]", ""), ("%b[%i + 1]", "a later one writes")])
def test_only_a_parallel_loop_is_made_parallel(source, why):
    text, notes = changed(THREE, sweep(source, "%b[%i]"), "parallelize", may_alias=False)
    assert ("affine.parallel" in text) == (not why) and why in notes


@pytest.mark.parametrize(
    ("kind", "op", "why"),
    [("i32", "addi", ""), ("f32", "addf", "would round"), ("i32", "subi", "order matters")],
)
def test_only_an_exact_reduction_is_made_parallel(kind, op, why):
    body = f"""%r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> {kind} {{
      %t = arith.{op} %s, %x : {kind}
      scf.yield %t : {kind} }}"""
    text, notes = changed(f"%x: {kind}, %n: index", body, "parallelize")
    assert ("scf.reduce" in text) == (not why) and why in notes


def test_a_pack_and_its_unpack_cancel():
    tiled, words = "tensor<?x4xf32>", "inner_dims_pos = [0] inner_tiles = [4]"
    body = f"""%p = linalg.pack %a padding_value(%zero : f32) {words} into %t : {V} -> {tiled}
      %u = linalg.unpack %p {words} into %a : {tiled} -> {V}
      {KEEP.format("%u")}"""
    text, _ = changed(f"%a: {V}, %t: {tiled}, %o: {B}", body, "simplify-packs")
    assert "linalg." not in text and "destination %a in" in text


@pytest.mark.parametrize(
    ("flat", "dims", "tiles", "tiled", "reshapes"),
    [
        ("?x?", "0", "1", "?x?x1", ["expand [[0], [1, 2]]"]),
        ("?x?", "0, 1", "1, 3", "?x?x1x3", ["expand [[0], [1, 2, 3]]"]),
        ("?x1x?", "0", "1", "?x1x?x1", ["collapse [[0, 1], [2]]", "expand [[0, 1], [2, 3]]"]),
        ("1x1", "1, 0", "1, 1", "1x1x1x1", ["collapse [[0, 1]]", "expand [[0, 1, 2, 3]]"]),
        ("?x?", "1", "%n", "?x?x?", []),
    ],
)
def test_no_reshape_makes_two_dynamic_dims_of_one(flat, dims, tiles, tiled, reshapes):
    flat, tiled = f"tensor<{flat}xf32>", f"tensor<{tiled}xf32>"
    text = f"""func.func @f(%a: {flat}, %t: {tiled}, %n: index) -> {tiled} {{
      %p = linalg.pack %a inner_dims_pos = [{dims}] inner_tiles = [{tiles}] into %t
        : {flat} -> {tiled}
      return %p : {tiled} }}"""
    result = rewrite(text, ["simplify-packs"], verify=True)
    found = re.findall(r"tensor\.(\w+)_shape \S+ (\[\[.*?\]\])", result.text)
    assert list(map(" ".join, found)) == reshapes
    assert any("two dynamic" in note.why for note in result.notes) == (not reshapes)


@pytest.mark.parametrize("passes", [["tile=1,0"], ["simplify-packs"]])
@pytest.mark.parametrize(("rows", "tile", "inner"), [(8, "%c2", "?"), (0, "2", "2")])
def test_a_pack_may_have_a_constant_for_a_tile_or_no_elements(passes, rows, tile, inner):
    old, flat = f"tensor<{rows}x6xf32>", f"tensor<6x{rows}xf32>"
    tiled = f"tensor<3x{rows}x{inner}xf32>"
    text = f"""func.func @f(%a: {old}, %t: {flat}, %e: {tiled}) -> {tiled} {{
      %c2 = arith.constant 2 : index
      %b = linalg.transpose ins(%a : {old}) outs(%t : {flat}) permutation = [1, 0]
      %p = linalg.pack %b inner_dims_pos = [0] inner_tiles = [{tile}] into %e : {flat} -> {tiled}
      return %p : {tiled} }}"""
    result = rewrite(text, passes, verify=True)
    assert result.changed and result.equality.ok
    assert not any(note.op == "linalg.pack" for note in result.notes)


def test_an_empty_slice_of_an_unpack_reads_no_tile_past_the_end():
    tiled = "tensor<?x3xf32>"
    body = f"""%p = linalg.unpack %a inner_dims_pos = [0] inner_tiles = [3] into %e : {tiled} -> {V}
      scf.for %i = %c0 to %n step %c1 {{
        %t = tensor.extract_slice %p[%i][0][1] : {V} to tensor<0xf32> }}"""
    result = rewrite(function(f"%a: {tiled}, %e: {V}, %n: index", body), ["fuse"], verify=True)
    assert result.changed and result.equality.ok


def test_a_fill_moves_into_a_loop_that_counts_in_i64():
    whole, part = "tensor<6xi64>", "tensor<3xi64>"
    text = f"""func.func @f(%a: {whole}, %k: i64) -> {whole} {{
      {" ".join(f"%c{n} = arith.constant {n} : i64" for n in (0, 1, 3, 6))}
      %p = linalg.fill ins(%k : i64) outs(%a : {whole}) -> {whole}
      %r = scf.for %wide = %c0 to %c6 step %c3 iter_args(%s = %p) -> {whole} : i64 {{
        %i = arith.index_cast %wide : i64 to index
        %q = scf.for %j = %c0 to %c3 step %c1 iter_args(%z = %s) -> {whole} : i64 {{
          %t = tensor.extract_slice %z[%i][3][1] : {whole} to {part}
          %d = arith.addi %t, %t : {part}
          %u = tensor.insert_slice %d into %z[%i][3][1] : {part} into {whole}
          scf.yield %u : {whole} }}
        scf.yield %q : {whole} }}
      return %r : {whole} }}"""
    result = rewrite(text, ["fuse"], verify=True)
    assert result.text.index("scf.for") < result.text.index("linalg.fill") and result.equality.ok


def test_no_unsigned_bound_is_read_as_a_signed_one():
    whole, part = "tensor<200xi32>", "tensor<4xi32>"
    text = f"""func.func @f(%a: {whole}, %k: i32) -> {whole} {{
      {" ".join(f"%c{n} = arith.constant {n} : i8" for n in (0, 4, 200))}
      %p = linalg.fill ins(%k : i32) outs(%a : {whole}) -> {whole}
      %r = scf.for unsigned %j = %c0 to %c200 step %c4 iter_args(%s = %p) -> {whole} : i8 {{
        %i = arith.index_castui %j : i8 to index
        %t = tensor.extract_slice %s[%i][4][1] : {whole} to {part}
        %d = arith.addi %t, %t : {part}
        %u = tensor.insert_slice %d into %s[%i][4][1] : {part} into {whole}
        scf.yield %u : {whole} }}
      return %r : {whole} }}"""
    result = rewrite(text, ["fuse"])
    assert not result.changed and "unsigned" in result.notes[0].why


@pytest.mark.parametrize(("assume", "loops"), [((), 1), ("arg1 >= 1", 2)])
def test_a_symbolic_step_is_peeled_once_it_is_known_to_be_positive(assume, loops):
    body = f"""scf.for %i = %c0 to %n step %t {{
      %size = affine.min affine_map<(i)[n, t] -> (t, n - i)>(%i)[%n, %t]
      memref.store %zero, %a[%size] : {B} }}"""
    text, notes = changed(f"%n: index, %t: index, %a: {B}", body, "peel", assume=assume)
    assert text.count("scf.for") == loops and ("step is not known" in notes) == (loops == 1)


@pytest.mark.parametrize(("upper", "stores"), [("%c0", 0), ("%c1", 1)])
def test_a_loop_that_runs_once_or_never_goes(upper, stores):
    body = f"scf.for %i = %c0 to {upper} step %c1 {{\nmemref.store %zero, %a[%i] : {B}\n}}"
    text, _ = changed(f"%a: {B}", body, "normalize-loops")
    assert "scf.for" not in text and text.count("memref.store") == stores


def test_a_recast_buffer_loses_its_layout():
    part = "memref<2x4xf32, strided<[11, 1], offset: 13>>"
    body = f"""%p = memref.reinterpret_cast %a to offset: [13], sizes: [2, 4], strides: [11, 1]
      : memref<3x11xf32> to {part}
      affine.store %zero, %p[1, 2] : {part}"""
    assert (
        "%p[26] : memref<28xf32>" in changed("%a: memref<3x11xf32>", body, "normalize-memrefs")[0]
    )


def test_a_long_chain_is_not_folded_past_what_can_be_read():
    step = "affine.apply affine_map<(d) -> ((d * 3 + 1) floordiv 2)>"
    lines = [f"%a{k + 1} = {step}(%a{k})" for k in range(64)]
    text = function(
        f"%a0: index, %m: {B}", "\n".join([*lines, f"memref.store %zero, %m[%a64] : {B}"])
    )
    assert rewrite(rewrite(text, "simplify").text, "simplify").changed is False


def test_the_box_of_a_producer_reads_just_what_its_slice_needs():
    part = producer_tile("(h * 2 + p),p->h", ["n", 3], ["o"], ["k"], facts="k >= 1")
    for o, k in [(0, 1), (3, 4)]:
        read = [h * 2 + p for h in range(o, o + k) for p in range(3)]
        box = part.slices[0].offsets[0], part.slices[0].sizes[0]
        assert [e.evaluate({"o": o, "k": k}) for e in box] == [min(read), max(read) - min(read) + 1]
