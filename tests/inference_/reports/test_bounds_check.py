"""The three verdicts of `check`."""

import pytest
from inference_.snippets import B2, B, V, checked, function, verdicts

from inference import check

BUFFER = f"%b: {B}, %t: index"
SIZE = f"%n = memref.dim %b, %c0 : {B}"


def load(index, name="%x"):
    return f"{name} = memref.load %b[{index}] : {B}"


def asserted(comparison, name="%ok"):
    return f'{name} = arith.cmpi {comparison} : index cf.assert {name}, "stop"'


def test_a_refuted_access_is_reported_as_a_compiler_does():
    body = f"""{SIZE}
scf.for %i = %c0 to %n step %c1 {{
  %j = arith.addi %i, %c1 : index
  {load("%i")}
  {load("%j", "%y")}
}}"""
    report = check(function(BUFFER, body))
    assert not report.ok and verdicts(report[0]) == [True, False]
    point = report[0].accesses[1].counterexample
    assert point["i"] == point["arg0_0"] - 1 >= 0
    heading, source, caret, *_ = str(report).split("\n")
    assert heading.startswith("<input>:6:8: error: memref.load goes out of bounds")
    assert source[caret.index("^") :].startswith("memref.load %b[%j]")
    assert report.to_json()["functions"][0]["accesses"][1]["counterexample"] == point


def test_only_earlier_asserts_count():
    guard = f"{SIZE} {asserted('sgt, %n, %c2')}"
    assert verdicts(checked(BUFFER, f"{guard}\n{load('%c2')}")) == [True]
    assert verdicts(checked(BUFFER, f"{load('%c2')}\n{guard}")) == [False]


def test_one_access_does_not_vouch_for_another():
    assert verdicts(checked(BUFFER, f"{load('%t')}\n{load('%t', '%y')}")) == [False, False]


def test_an_assumption_can_prove_an_access():
    assert verdicts(checked(BUFFER, load("%t"), assume="0 <= arg1 < arg0_0")) == [True]


def test_a_branch_knows_its_condition():
    body = f"""{SIZE} %p = arith.cmpi ult, %t, %n : index
    scf.if %p {{ {load("%t")} }}
    else {{ {load("%t")} }}"""
    assert verdicts(checked(BUFFER, body)) == [True, False]


def test_an_earlier_iteration_may_stop_the_run():
    def report(limit):
        loop = f"scf.for %i = %c0 to %t step %c1 {{ {load('%i')} {asserted(limit)} }}"
        return checked(BUFFER, f"{SIZE} {loop}", assume="arg0_0 >= 3")

    # The assert stops the very iteration that leaves the buffer, but too late.
    (access,) = report("slt, %i, %n").accesses
    assert access.holds is False
    assert access.counterexample["i"] == access.counterexample["arg0_0"]
    assert verdicts(report("slt, %i, %c1")) != [False]


@pytest.mark.parametrize(
    "before",
    [
        f'%p = "my.flag"() : () -> i1\nscf.if %p {{ {SIZE} {asserted("sgt, %n, %c2")} }}',
        f'{SIZE} %ok = arith.cmpi sgt, %n, %c2 : index "my.assert"(%ok) : (i1) -> ()',
        f'"my.region"() ({{ {SIZE} {asserted("sgt, %n, %c2")} "my.end"() : () -> () }}) : () -> ()',
        asserted("eq, %c0, %c1"),
        "scf.while : () -> () { %p = arith.constant true scf.condition(%p) } do { scf.yield }",
    ],
)
def test_no_counterexample_lies_past_code_that_may_stop_the_run(before):
    assert verdicts(checked(BUFFER, f"{before}\n{load('%c2')}")) == [None]


def test_a_counterexample_leaves_room_for_opaque_values():
    body = f"""%u = "my.index"() : () -> index
    {asserted("sgt, %u, %c2")} {asserted("slt, %u, %t", "%below")}
    {load("%c0")}"""
    assert checked(BUFFER, body).accesses[-1].counterexample["arg1"] >= 4


def test_an_opaque_index_is_unknown_until_it_is_clamped():
    body = f"""%u = "my.index"() : () -> index
    {load("%u")}
    {SIZE} %i = arith.remui %u, %n : index
    {load("%i", "%y")}"""
    report = checked(BUFFER, body)
    assert verdicts(report) == [None, True]
    assert "my.index on line 2" in report.accesses[1].why


def test_a_loaded_byte_fits_a_table_of_256():
    body = """%byte = memref.load %b[] : memref<i8>
    %i = arith.index_castui %byte : i8 to index
    %x = memref.load %table[%i] : memref<256xf32>"""
    assert verdicts(checked("%b: memref<i8>, %table: memref<256xf32>", body)) == [True, True]


@pytest.mark.parametrize(("shrink", "holds"), [(2, True), (1, False)])
def test_a_window(shrink, holds):
    body = f"""%n = tensor.dim %v, %c0 : {V}
    %m = arith.subi %n, %c{shrink} : index
    %e = tensor.empty(%m) : {V}
    %r = linalg.conv_1d ins(%v, %w : {V}, tensor<3xf32>) outs(%e : {V}) -> {V}"""
    assert verdicts(checked(f"%v: {V}, %w: tensor<3xf32>", body)) == [holds]


@pytest.mark.parametrize(("offset", "holds"), [(0, True), (1, False)])
def test_a_slice(offset, holds):
    body = f"""%n = tensor.dim %v, %c0 : {V}
    %half = arith.ceildivsi %n, %c2 : index
    %r = tensor.extract_slice %v[{offset}] [%half] [2] : {V} to {V}"""
    assert verdicts(checked(f"%v: {V}", body)) == [holds]


@pytest.mark.parametrize(("low", "high", "holds"), [(1, 0, True), (0, 1, False)])
def test_the_body_of_a_pad_runs_outside_the_source(low, high, holds):
    body = f"""%r = tensor.pad %v low[{low}] high[{high}] {{
    ^bb0(%i: index):
      %x = tensor.extract %v[%i] : {V}
      tensor.yield %x : f32
    }} : {V} to {V}"""
    assert verdicts(checked(f"%v: {V}", body, assume="arg0_0 >= 1")) == [holds]


def test_the_body_of_a_generic_sees_its_indices_and_scalars():
    body = f"""%r = linalg.generic {{
      indexing_maps = [affine_map<(i) -> ()>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]
    }} ins(%c1 : index) outs(%v : {V}) {{
    ^bb0(%one: index, %old: f32):
      %i = linalg.index 0 : index
      %a = tensor.extract_slice %v[%i] [%one] [1] : {V} to {V}
      %b = tensor.extract_slice %v[%i] [2] [1] : {V} to tensor<2xf32>
      linalg.yield %old : f32
    }} -> {V}"""
    assert verdicts(checked(f"%v: {V}", body)) == [True, False]


READ = f"vector.transfer_read %b[%i], %zero {{in_bounds = [true]}} : {B}, vector<4xf32>"


@pytest.mark.parametrize(
    ("access", "holds"),
    [
        (READ, False),
        (READ.replace("true", "false"), True),
        (READ.replace("%zero", "%zero, %mask"), True),
        (f"vector.mask %mask {{ {READ} }} : vector<4xi1> -> vector<4xf32>", True),
        (f"vector.mask %any {{ {READ} }} : vector<4xi1> -> vector<4xf32>", None),
        (f"vector.load %b[%i] : {B}, vector<4xf32>", False),
        (f"vector.load %b[%i] : {B}, vector<[4]xf32>", False),
        (
            f"vector.maskedload %b[%i], %any, %w : {B}, vector<4xi1>, vector<4xf32>"
            " into vector<4xf32>",
            None,
        ),
    ],
)
def test_a_vector_access_is_never_left_out(access, holds):
    body = f"""{SIZE} scf.for %i = %c0 to %n step %c4 {{
      %left = arith.subi %n, %i : index
      %mask = vector.create_mask %left : vector<4xi1>
      %x = {access}
    }}"""
    assert verdicts(checked(f"%b: {B}, %any: vector<4xi1>, %w: vector<4xf32>", body)) == [holds]


@pytest.mark.parametrize("name", ["%0", "%not", "%u0", "%arg0_0", "%floordiv", "%d0", "%a.b-c"])
def test_a_loop_variable_may_have_any_name(name):
    body = f"{SIZE} scf.for {name} = %c1 to %t step %c1 {{ {load(name)} }}"
    point = checked(BUFFER, body).accesses[0].counterexample
    (index,) = point.keys() - {"arg0_0", "arg1"}
    assert point["arg0_0"] <= point[index] < point["arg1"]


def apply(name, formula, *operands):
    """The formula calls its operands a, b, c and d."""
    symbols = ", ".join("abcd"[: len(operands)])
    return (
        f"{name} = affine.apply affine_map<()[{symbols}] -> ({formula})>()[{', '.join(operands)}]"
    )


def loop(index, upper, step="%c1"):
    return f"scf.for {index} = %c0 to {upper} step {step} {{"


FLAT = f"{apply('%all', 'a * b', '%m', '%n')} %b = memref.alloc(%all) : {B}"
AT = f"memref.load %a[%i, %j] : {B2}"


@pytest.mark.parametrize(
    ("lines", "safe", "unsafe"),
    [
        (
            [
                FLAT,
                loop("%i", "%m"),
                loop("%j", "%n"),
                apply("%k", "a * b + c", "%i", "@", "%j"),
                load("%k"),
                "}}",
            ],
            "%n",
            "%m",
        ),
        (
            [
                FLAT,
                loop("%k", "%all"),
                "%i, %j = affine.delinearize_index %k into (@) : index, index",
                AT,
                "}",
            ],
            "%m, %n",
            "%n, %m",
        ),
        (
            [
                FLAT,
                loop("%k", "%all"),
                "%i = arith.divui %k, @ : index",
                "%j = arith.remsi %k, %n : index",
                AT,
                "}",
            ],
            "%n",
            "%m",
        ),
        (
            [
                f"%b = memref.alloc(%n) : {B} %tiles = arith.@ %n, %t : index",
                loop("%i", "%tiles"),
                loop("%j", "%t"),
                apply("%k", "a * b + c", "%i", "%t", "%j"),
                load("%k"),
                "}}",
            ],
            "divsi",
            "ceildivsi",
        ),
        (
            [
                f"%tiles = arith.@ %n, %t : index %p = memref.alloc(%tiles, %t) : {B2}",
                loop("%k", "%n"),
                "%i = arith.divsi %k, %t : index %j = arith.remsi %k, %t : index",
                AT.replace("%a", "%p"),
                "}",
            ],
            "ceildivsi",
            "floordivsi",
        ),
        (
            [
                f"%b = memref.alloc(%t) : {B}",
                loop("%i", "%n"),
                apply("%back", "a + @ - 1", "%i", "%t"),
                "%k = arith.remsi %back, %t : index",
                load("%k"),
                "}",
            ],
            "b",
            "0",
        ),
        (
            [
                f"%b = memref.alloc(%n) : {B}",
                apply("%out", "(a - b) floordiv c + @", "%n", "%m", "%t"),
                loop("%i", "%out"),
                loop("%j", "%m"),
                apply("%k", "a * b + c", "%i", "%t", "%j"),
                load("%k"),
                "}}",
            ],
            "1",
            "2",
        ),
        (
            [
                apply("%all", "(a * (a + @)) floordiv 2", "%n"),
                f"%b = memref.alloc(%all) : {B}",
                loop("%i", "%n"),
                apply("%row", "a + 1", "%i"),
                loop("%j", "%row"),
                apply("%k", "(a * (a + 1)) floordiv 2 + b", "%i", "%j"),
                load("%k"),
                "}}",
            ],
            "1",
            "-1",
        ),
        (
            [
                FLAT,
                "%end = scf.for %i = %c0 to %m step %c1 iter_args(%row = @) -> index {",
                loop("%j", "%n"),
                "%k = arith.addi %row, %j : index",
                load("%k"),
                "}",
                "%next = arith.addi %row, %n : index scf.yield %next : index }",
            ],
            "%c0",
            "%c1",
        ),
        (
            [
                f"%b = memref.alloc(%n) : {B} %end = scf.while (%i = %c0) : (index) -> index {{",
                "%go = arith.cmpi @, %i, %n : index scf.condition(%go) %i : index",
                "} do { ^bb0(%k: index):",
                load("%k"),
                "%next = arith.addi %k, %t : index scf.yield %next : index }",
            ],
            "slt",
            "sle",
        ),
    ],
)
def test_kernels_with_symbolic_strides_and_tiles(lines, safe, unsafe):
    sizes = f"%m = memref.dim %a, %c0 : {B2} %n = memref.dim %a, %c1 : {B2}"
    body = "\n".join([sizes, asserted("sgt, %t, %c0"), *lines])
    for filler, holds in ((safe, True), (unsafe, False)):
        assert verdicts(checked(f"%a: {B2}, %t: index", body.replace("@", filler))) == [holds]
