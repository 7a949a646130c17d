"""Each way in which iterations may meet has the right answer, or is unknown."""

import json
import pickle

import pytest
from inference_.reports.loops.interpreter import Machine, check_examples
from oracle import value

from affine import parse
from inference import find_loops
from inference._cli.main import main

pytest.importorskip("iree.compiler")

M, STRIDED = "memref<?xf32>", "memref<?xf32, strided<[?], offset: ?>>"
PART = "memref<4xf32, strided<[1], offset: ?>>"


def program(body, before="", step=1, types=M, top=""):
    return f"""{top}
func.func @f(%n: index, %k: index, %A: {types}, %B: {types}, %I: memref<?xindex>, %flag: i1) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %step = arith.constant {step} : index
  %x = arith.constant 1.0 : f32
  %v = arith.constant dense<1.0> : vector<4xf32>
  {before}
  scf.for %i = %c0 to %n step %step {{
    %next = arith.addi %i, %c1 : index
    {body}
  }}
  return
}}"""


def loops(text, **options):
    options = {"may_alias": False} | options
    return find_loops(text, names={"arg0": "n", "arg1": "k"}, **options)["f"].loops


def move(source, target, types=M):
    return f"%y = memref.load {source} : {types}\n memref.store %y, {target} : {types}"


def part(name, source, at):
    return f"{name} = memref.subview {source}[{at}] [4] [1] : {M} to {PART}\n"


SELECT = f"%S = arith.select %flag, %A, %B : {M}"
CHOSEN = f"%S = scf.if %flag -> {M} {{ scf.yield %A : {M} }} else {{ scf.yield %B : {M} }}"
LOCAL = f"%L = memref.alloc(%n) : {M}"
FILL = part("%P", "%A", "%i") + f"linalg.fill ins(%x : f32) outs(%P : {PART})"
COPY = part("%P", "%A", "%i") + part("%Q", "%B", "%i") + f"memref.copy %Q, %P : {PART} to {PART}"
VECTOR = f"vector.transfer_write %v, %A[%i] : vector<4xf32>, {M}"
MASKED = f"vector.maskedstore %A[%i], %mask, %v : {M}, vector<4xi1>, vector<4xf32>"
INDEXED = "%j = memref.load %I[%i] : memref<?xindex>\n"
GLOBAL = "memref.global @g : memref<8xf32>"
TWICE = "%G = memref.get_global @g : memref<8xf32>\n %H = memref.get_global @g : memref<8xf32>"
PUT = f"""func.func private @put(%m: {M}, %at: index, %e: f32) {{
  memref.store %e, %m[%at] : {M}
  return
}}"""
CALL = f"func.call @put(%A, {{}}, %x) : ({M}, index, f32) -> ()"
SHIFTED = f"%R = memref.reinterpret_cast %A to offset: [{{}}], sizes: [%n], strides: [1] : {M} to "
OFFSET = "memref<?xf32, strided<[1], offset: ?>>"
THROUGH = f"%y = memref.load %R[%i] : {OFFSET}\n memref.store %y, %A[%i] : {M}"
BYTES = f"""%raw = memref.alloc() : memref<4096xi8>
  %V = memref.view %raw[%c0][%n] : memref<4096xi8> to {M}
  %W = memref.view %raw[%k][%n] : memref<4096xi8> to {M}"""
FLAT = f"""%row = arith.muli %i, %k : index
  scf.for %j = %c0 to {{}} step %c1 {{{{
    %at = arith.addi %row, %j : index
    memref.store %x, %A[%at] : {M}
  }}}}"""
SAME = "memref<?xf32, strided<[0]>>"
FOLDED = "memref<?x4x4xf32, strided<[?, 1, 1]>>"
DIAGONAL = f"%j = arith.subi %k, %i : index\n memref.store %x, %A[%c0, %i, %j] : {FOLDED}"
FLATTENED = "memref<?xf32, strided<[0], offset: ?>>"

CASES = {
    "other buffer": (True, program(move("%A[%next]", "%B[%i]"))),
    "shift": (False, program(move("%A[%next]", "%A[%i]"))),
    "shift in steps": (True, program(move("%A[%next]", "%A[%i]"), step=2)),
    "select": (None, program(move("%S[%next]", "%A[%i]"), SELECT)),
    "if": (None, program(move("%S[%next]", "%A[%i]"), CHOSEN)),
    "select alone": (True, program(move("%S[%i]", "%S[%i]"), SELECT)),
    "select and local": (True, program(move("%S[%next]", "%L[%i]"), f"{SELECT}\n{LOCAL}")),
    "select within": (None, program(SELECT + "\n" + move("%S[%i]", "%S[%i]"))),
    "private": (True, program(f"{LOCAL}\n{move('%A[%i]', '%L[%c0]')}\n memref.dealloc %L : {M}")),
    "shared": (False, program(move("%A[%i]", "%L[%c0]"), LOCAL)),
    "freed": (None, program(f"memref.dealloc %L : {M}", LOCAL)),
    "fill": (True, program(FILL, step=4)),
    "fill overlaps": (False, program(FILL, step=3)),
    "copy": (True, program(COPY, step=4)),
    "copy overlaps": (False, program(COPY, step=3)),
    "vector": (True, program(VECTOR, step=4)),
    "vector overlaps": (False, program(VECTOR, step=3)),
    "mask": (True, program(MASKED, "%mask = vector.constant_mask [2] : vector<4xi1>", step=2)),
    "unknown mask": (None, program(MASKED, '%mask = "my.mask"() : () -> vector<4xi1>', step=2)),
    "atomic": (None, program(f"%y = memref.atomic_rmw addf %x, %A[%c0] : (f32, {M}) -> f32")),
    "own atomic": (True, program(f"%y = memref.atomic_rmw addf %x, %A[%i] : (f32, {M}) -> f32")),
    "scatter": (None, program(INDEXED + move("%A[%i]", "%B[%j]"))),
    "gather": (True, program(INDEXED + move("%A[%j]", "%B[%i]"))),
    "guard from data": (
        None,
        program(
            f"{INDEXED} %c = arith.cmpi eq, %j, %k : index\n"
            f"scf.if %c {{ memref.store %x, %A[%c0] : {M} }}"
        ),
    ),
    "one element loaded twice": (
        None,
        program(
            "%a = arith.addi %i, %d : index\n %b = arith.addi %i, %e : index\n"
            + move("%A[%a]", "%A[%b]"),
            "".join(f"%{name} = memref.load %I[%c0] : memref<?xindex>\n" for name in "de"),
        ),
    ),
    "stride from an unknown operation": (
        None,
        program(
            f"%a = arith.muli %i, %d : index\n memref.store %x, %A[%a] : {M}",
            '%d = "my.one"() : () -> index',
        ),
    ),
    "one iteration writes": (
        True,
        program(
            f"%c = arith.cmpi eq, %i, %k : index\n scf.if %c {{ memref.store %x, %A[%c0] : {M} }}"
        ),
    ),
    "global": (False, program(move("%G[%next]", "%H[%i]", "memref<8xf32>"), TWICE, top=GLOBAL)),
    "call": (True, program(CALL.format("%i"), top=PUT)),
    "call meets": (False, program(CALL.format("%k"), top=PUT)),
    "external": (None, program("func.call @g() : () -> ()", top="func.func private @g()")),
    "unknown": (None, program('"my.op"() : () -> ()')),
    "print": (None, program("vector.print %x : f32")),
    "unknown buffer": (None, program(move("%U[%i]", "%A[%i]"), f'%U = "my.op"() : () -> {M}')),
    "restrided": (True, program(THROUGH, SHIFTED.format("%c0") + OFFSET)),
    "restrided meets": (False, program(THROUGH, SHIFTED.format("%c1") + OFFSET)),
    "one view of bytes": (True, program(move("%V[%i]", "%V[%i]"), BYTES)),
    "two views of bytes": (None, program(move("%V[%i]", "%W[%i]"), BYTES)),
    "flattened": (True, program(FLAT.format("%k"))),
    "flattened overlaps": (False, program(FLAT.format("%n"))),
    "given strides": (True, program(move("%A[%i]", "%B[%i]", STRIDED), types=STRIDED)),
    "stride 0": (False, program(move("%A[%i]", "%B[%i]", SAME), types=SAME)),
}


@pytest.mark.parametrize("name", CASES)
def test_parallel(name):
    parallel, text = CASES[name]
    found = loops(text)[0]
    assert found.parallel is parallel, found.why
    assert len(found.accesses) == (2 if parallel is False else 0)
    assert bool(found.why) == (not parallel)


def test_strides_are_not_trusted_where_the_file_belies_them():
    cast = f"%Z = memref.cast %A : {STRIDED} to {FLATTENED}"
    store = "memref.store %x, {}[%i] : {}"
    caller = f"""func.func @g(
        %n: index, %A: {FLATTENED}, %B: {STRIDED}, %I: memref<?xindex>, %flag: i1) {{
      %Z = memref.cast %A : {FLATTENED} to {STRIDED}
      call @f(%n, %n, %Z, %B, %I, %flag)
        : (index, index, {STRIDED}, {STRIDED}, memref<?xindex>, i1) -> ()
      return
    }}"""
    assert loops(program(store.format("%A", STRIDED), types=STRIDED))[0].parallel
    for text in (
        program(DIAGONAL, types=FOLDED),
        program(store.format("%Z", FLATTENED), cast, types=STRIDED),
        program(store.format("%A", STRIDED), types=STRIDED, top=caller),
    ):
        assert not loops(text)[0].parallel


def test_what_is_assumed_of_the_arguments_is_stated_and_can_be_dropped():
    text = CASES["other buffer"][1]
    assert "an allocation of its own" in str(find_loops(text, may_alias=False))
    assert "allocation" not in str(find_loops(text))
    assert loops(text, may_alias=True)[0].parallel is None
    assert loops(CASES["given strides"][1].replace("%B[%i]", "%A[%i]"), may_alias=True)[0].why


def test_a_call_that_passes_one_buffer_twice_is_not_assumed_away():
    caller = f"""func.func @main(%n: index, %X: {M}, %I: memref<?xindex>, %c: i1) {{
      func.call @f(%n, %n, %X, %X, %I, %c) : (index, index, {M}, {M}, memref<?xindex>, i1) -> ()
      return
    }}"""
    report = find_loops(CASES["other buffer"][1] + caller, may_alias=False)
    assert report["f"].loops[0].parallel is None
    assert "calls share: %A, %B" in str(report)


def test_shared_arguments_are_handed_on_past_a_call_that_is_not_followed():
    kinds = f"index, index, {M}, {M}, memref<?xindex>, i1"
    caller = f"""func.func @again(%n: index, %X: {M}, %Y: {M}, %I: memref<?xindex>, %c: i1) {{
      func.call @f(%n, %n, %X, %Y, %I, %c) : ({kinds}) -> ()
      scf.if %c {{
        %no = arith.constant false
        func.call @again(%n, %X, SECOND, %I, %no) : ({kinds.removeprefix("index, ")}) -> ()
      }}
      return
    }}"""
    for second, parallel in (("%X", None), ("%Y", True)):
        report = find_loops(
            CASES["other buffer"][1] + caller.replace("SECOND", second), may_alias=False
        )
        assert report["f"].loops[0].parallel is parallel


def test_a_kernel_that_is_launched_on_one_buffer_twice():
    text = f"""module attributes {{gpu.container_module}} {{
      gpu.module @kernels {{
        gpu.func @shift(%A: {M}, %B: {M}) kernel {{
          affine.for %i = 0 to 4 {{
            %y = affine.load %A[%i + 1] : {M}
            affine.store %y, %B[%i] : {M}
          }}
          gpu.return
        }}
      }}
      func.func @main(%X: {M}, %Y: {M}) {{
        %c1 = arith.constant 1 : index
        gpu.launch_func @kernels::@shift blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
          args(%X : {M}, %X : {M})
        return
      }}
    }}"""
    for program_text, parallel in (
        (text, None),
        (text.replace(f", %X : {M})", f", %Y : {M})"), True),
    ):
        found = [
            each
            for function in find_loops(program_text, may_alias=False).functions
            for each in function.loops
        ]
        assert [each.parallel for each in found] == [parallel]


def carrying(kind, init, body, passed):
    loop = f"""%r = scf.for %j = %c0 to %k step %c1 iter_args(%acc = {init}) -> {kind} {{
      {body}
      scf.yield {passed} : {kind}
    }}"""
    return loops(program(loop, "%t = tensor.empty() : tensor<4xf32>"))


def test_carried_values():
    outer, inner = carrying("f32", "%x", "%sum = arith.addf %acc, %x : f32", "%sum")
    assert (outer.parallel, inner.parallel) == (True, False)
    assert [dict(each.iteration)["j"] for each in inner.accesses] == [0, 1]
    store = f"memref.store %x, %acc[%j] : {M}"
    assert [each.parallel for each in carrying(M, "%A", store, "%acc")] == [False, True]
    assert [each.parallel for each in carrying(M, "%A", store, "%B")] == [None, None]
    insert = "%u = tensor.insert %x into %acc[%j] : tensor<4xf32>"
    assert [each.parallel for each in carrying("tensor<4xf32>", "%t", insert, "%u")] == [True, True]


@pytest.mark.parametrize(("step", "parallel"), [(4, True), (3, False)])
def test_the_iterations_of_a_forall_share_its_output(step, parallel):
    body = f"""%r = scf.forall (%j) = (0) to (%k) step ({step})
        shared_outs(%o = %t) -> tensor<?xf32> {{
      %p = tensor.empty() : tensor<4xf32>
      scf.forall.in_parallel {{
        tensor.parallel_insert_slice %p into %o[%j] [4] [1] : tensor<4xf32> into tensor<?xf32>
      }}
    }}"""
    found = loops(program(body, "%t = tensor.empty(%n) : tensor<?xf32>"))
    assert [each.parallel for each in found] == [True, parallel]


def test_each_variable_of_a_parallel_loop_is_judged():
    body = f"""scf.parallel (%a, %b) = (%c0, %c0) to (%k, %i) step (%c1, %c1) {{
      memref.store %x, %A[%b] : {M}
    }}"""
    found = loops(program(body), assume="n >= 0 and k >= 0")
    assert [(each.depth, each.parallel) for each in found] == [(0, False), (1, False), (2, True)]
    assert found[2].runs == parse("k * ((n * n - n) floordiv 2)")


def test_counts_under_conditions_and_of_symbolic_tiles():
    tiles = """scf.for %a = %c0 to %n step %k {
      %size = affine.min affine_map<(a)[n, k] -> (k, n - a)>(%a)[%n, %k]
      scf.for %b = %c0 to %size step %c1 {}
    }"""
    report = find_loops(program(f"scf.if %flag {{ {tiles} }}"), assume="arg0 >= 0")["f"]
    assert report.loops[2].runs == parse("arg0 * arg0 * arg5")
    assert "arg1 >= 1" in [str(each.condition) for each in report.assumptions]


def test_a_step_is_not_taken_to_be_positive_in_another_nest():
    text = program("""%up = arith.cmpi sgt, %k, %c0 : index
    scf.if %up {
      scf.for %a = %c0 to %n step %k {}
    } else {
      scf.for %b = %k to %c1 step %c1 {}
    }""")
    machine = Machine(text)
    machine.call("f", [3, -2, None, None, None, 1])
    other = loops(text)[2]
    assert value(other.runs, {"n": 3, "k": -2}) == sum(n for _, n in machine.trips[other.line]) == 9


def test_an_example_is_in_bounds_though_no_requirement_says_so():
    body = f"""%rest = arith.remsi %i, %k : index
    %odd = arith.cmpi eq, %rest, %c1 : index
    scf.if %odd {{ memref.store %x, %A[%c1] : {M} }}"""
    text = program(body)
    (function,) = find_loops(text, assume="arg1 >= 1").functions
    assert function.loops[0].parallel is False
    check_examples(text, function)


def test_what_data_decides_is_not_counted():
    inner = loops(program(INDEXED + "scf.for %a = %c0 to %j step %c1 {}"))[1]
    assert (inner.runs, inner.parallel) == (None, True) and "memref.load" in inner.why_uncounted
    endless = """scf.while : () -> () {
      %c = "my.go"() : () -> i1
      scf.condition(%c)
    } do {
      scf.for %a = %c0 to %k step %c1 {}
      scf.yield
    }"""
    outer, unknown, inner = loops(program(endless))
    assert (outer.parallel, unknown.loop, unknown.parallel, inner.runs) == (None,) * 4
    assert (inner.depth, inner.trip_count) == (2, parse("max(0, k)"))


def in_a_test(upper):
    """The test of the `while` runs for j = 0, 1, 2 and 3, and its body for all but the last."""
    text = f"""%c3 = arith.constant 3 : index
    %r = scf.while (%j = %c0) : (index) -> index {{
      %left = arith.subi %c3, %j : index
      scf.for %a = %c0 to {upper} step %c1 {{ memref.store %x, %A[%c0] : {M} }}
      %c = arith.cmpi slt, %j, %c3 : index
      scf.condition(%c) %j : index
    }} do {{
    ^body(%j: index):
      %more = arith.addi %j, %c1 : index
      scf.yield %more : index
    }}"""
    return loops(program("", text), assume="k >= 0")[1]


def test_a_loop_in_the_test_of_a_while_counts_each_time_that_is_run():
    steady, falling, rising = map(in_a_test, ("%k", "%left", "%j"))
    assert (steady.trip_count, steady.runs) == (parse("k"), parse("k * 4"))
    assert (falling.trip_count, falling.runs, rising.runs) == (None, 3 + 2 + 1, 1 + 2 + 3)
    assert (steady.parallel, falling.parallel, rising.parallel) == (False,) * 3


def test_an_example_must_be_a_valid_run():
    limit = '%c = arith.cmpi sle, %n, %c1 : index\n cf.assert %c, "short"\n return'
    text = CASES["shift"][1].replace("return", limit)
    assert loops(text)[0].parallel is None


def test_the_command_and_the_library_agree(tmp_path, capsys):
    path = tmp_path / "shift.mlir"
    path.write_text(CASES["shift"][1])
    report = find_loops(path)
    assert main(["loops", str(path)]) == 0
    assert capsys.readouterr().out == f"{report}\n"
    assert main(["loops", str(path), "--json"]) == 0
    (loop,) = json.loads(capsys.readouterr().out)["functions"][0]["loops"]
    assert (loop["trip_count"], loop["parallel"]) == ("max(0, arg0)", False)
    assert [(x["subscripts"], x["iteration"], x["writes"]) for x in loop["accesses"]] == [
        (["i + 1"], {"i": 0}, False),
        (["i"], {"i": 1}, True),
    ]
    assert pickle.loads(pickle.dumps(report)) == report
