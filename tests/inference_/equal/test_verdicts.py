"""Each thing that `equal` follows, as a right transformation and as the nearest wrong one."""

import pytest
from inference_.snippets import B2, B, V, function

from inference import prove_equal

INTS, INTS2 = "memref<?xi64>", "memref<?x?xi64>"


def over(var, upper, body, lower="%c0", step="%c1"):
    return f"scf.for {var} = {lower} to {upper} step {step} {{\n{body}\n}}"


def copy(source, target, kind=B):
    return f"%x = memref.load {source} : {kind}\nmemref.store %x, {target} : {kind}"


def add(cell, value, kind, op="addi", name="%s"):
    element = kind[-4:-1]
    return f"""{name}0 = memref.load {cell} : {kind}
        {name}1 = memref.load {value} : {kind}
        {name}2 = arith.{op} {name}0, {name}1 : {element}
        memref.store {name}2, {cell} : {kind}"""


def verdict(arguments, before, after, rest="", **options):
    texts = [function(arguments, body, rest) for body in (before, after)]
    return prove_equal(*texts, **{"may_alias": False} | options)["f"]


def returning(arguments, kind, body):
    return (
        function(arguments, body)
        .replace(") {", f") -> {kind} {{", 1)
        .replace("return", f"return %r : {kind}")
    )


TWO = f"%a: {B}, %b: {B}, %n: index, %m: index"
COPY = over("%i", "%n", copy("%a[%i]", "%b[%i]"))
MIRROR = "%k = affine.apply affine_map<(i)[n] -> (n - 1 - i)>(%i)[%n]\n"


def test_a_difference_names_its_element_and_the_lines_that_wrote_it():
    found = verdict(TWO, COPY, over("%i", "%n", MIRROR + copy("%a[%k]", "%b[%i]")))
    assert found.holds is False and found.counterexample["arg2"] == 2
    assert vars(found.difference) == {
        "container": "%b",
        "subscripts": (0,),
        "before_line": 4,
        "after_line": 5,
    }


def test_a_fault_that_starts_at_a_large_size_is_found():
    clipped = "%e = affine.min affine_map<()[n] -> (n, 700)>()[%n]\n" + COPY.replace("%n", "%e")
    assert verdict(TWO, COPY, clipped).counterexample["arg2"] == 701
    assert verdict(TWO, COPY, clipped, assume="arg2 <= 700")


def test_a_reordering_needs_buffers_apart_and_an_unrolling_does_not():
    backwards = over("%i", "%n", MIRROR + copy("%a[%k]", "%b[%k]"))
    found = verdict(TWO, COPY, backwards, may_alias=True)
    assert (found.holds, found.needs_apart) == (None, (("%a", "%b"),))
    assert verdict(TWO, COPY, backwards)
    assert verdict(TWO.replace(B, B + " {llvm.noalias}", 1), COPY, backwards, may_alias=True)
    halves = (
        "%h = arith.minsi %n, %c4 : index\n" + COPY.replace("%n", "%h") + COPY.replace("%c0", "%c4")
    )
    assert verdict(TWO, COPY, halves, may_alias=True)


def test_after_may_not_promise_more_than_before():
    before = function(TWO, COPY)
    after = before.replace(f"%a: {B}", f"%a: {B} {{llvm.noalias}}")
    assert prove_equal(before, after)["f"].needs_apart == (("%a", "%b"),)
    assert prove_equal(after, before).ok


def test_a_load_that_is_not_used_must_still_be_in_bounds():
    found = verdict(TWO, COPY, f"%u = memref.load %a[%c0] : {B}\n{COPY}")
    assert found.holds is False and found.counterexample["arg0_0"] == 0
    assert verdict(TWO, f"%u = memref.load %a[%c0] : {B}\n{COPY}", COPY)


@pytest.mark.parametrize(("step", "holds"), [("%m", True), ("%c8", False)])
def test_tiles_of_a_symbolic_size(step, holds):
    arguments = f"%a: {B2}, %b: {B2}, %n: index, %m: index"
    body = copy("%a[%i, %j]", "%b[%j, %i]", B2)
    end = "%e = affine.min affine_map<(t)[n, m] -> (t + m, n)>(%t)[%n, %m]\n"
    tiled = over("%t", "%n", end + over("%i", "%n", over("%j", "%e", body, "%t")), step=step)
    plain = over("%i", "%n", over("%j", "%n", body))
    assert verdict(arguments, plain, tiled, assume="arg3 >= 1").holds is holds


def test_symbolic_tiles_that_break_a_dependence_are_not_taken_for_the_plain_loop():
    arguments = f"%a: {B2}, %n: index, %m: index"
    body = "%p = arith.addi %i, %c1 : index\n%q = arith.addi %j, %c1 : index\n"
    body += copy("%a[%i, %q]", "%a[%p, %j]", B2)
    end = "%e = affine.min affine_map<(t)[n, m] -> (t + m, n)>(%t)[%n, %m]\n"
    tiled = over("%t", "%n", end + over("%i", "%n", over("%j", "%e", body, "%t")), step="%m")
    plain = over("%i", "%n", over("%j", "%n", body))
    assert verdict(arguments, plain, tiled, assume="arg2 >= 1").holds is False


@pytest.mark.parametrize(("assume", "holds"), [("arg3 <= arg4", True), ("arg4 >= 0", False)])
def test_flat_addresses_may_be_interchanged_if_the_rows_do_not_meet(assume, holds):
    arguments = f"{TWO}, %lda: index"
    body = "%k = affine.apply affine_map<(i, j)[s] -> (i * s + j)>(%i, %j)[%lda]\n"
    body += copy("%a[%j]", "%b[%k]")
    rows, columns = (
        over("%i", "%n", over("%j", "%m", body)),
        over("%j", "%m", over("%i", "%n", body)),
    )
    assert verdict(arguments, rows, columns, assume=assume).holds is holds


@pytest.mark.parametrize(
    ("kind", "op", "options", "holds"),
    [
        (INTS, "addi", {}, True),
        (INTS, "maxsi", {}, True),
        (B, "addf", {}, False),
        (B, "addf", {"reorder_sums": True}, True),
        (B, "divf", {"reorder_sums": True}, False),
    ],
)
def test_a_sum_in_another_order(kind, op, options, holds):
    arguments = f"%a: {kind}, %b: {kind}, %n: index"
    forwards = over("%i", "%n", add("%b[%c0]", "%a[%i]", kind, op))
    backwards = over("%i", "%n", MIRROR + add("%b[%c0]", "%a[%k]", kind, op))
    found = verdict(arguments, forwards, backwards, **options)
    assert found.holds is holds or (op == "divf" and found.holds is None)


def test_a_sum_that_takes_an_addend_twice_differs():
    arguments, once = (
        f"%a: {INTS}, %b: {INTS}, %n: index",
        over("%i", "%n", add("%b[%c0]", "%a[%i]", INTS)),
    )
    assert verdict(arguments, once, over("%j", "%c2", once)).holds is False


@pytest.mark.parametrize(("start", "holds"), [("0", True), ("1", False)])
def test_partial_sums(start, holds):
    arguments = f"%a: {INTS2}, %b: {INTS2}, %n: index"
    plain = over("%i", "%n", over("%j", "%n", add("%b[%c0, %c0]", "%a[%i, %j]", INTS2)))
    column = f"""%z = arith.constant {start} : i64
      %p = scf.for %i = %c0 to %n step %c1 iter_args(%s = %z) -> i64 {{
        %x = memref.load %a[%i, %j] : {INTS2}
        %t = arith.addi %s, %x : i64
        scf.yield %t : i64
      }}
      %old = memref.load %b[%c0, %c0] : {INTS2}
      %new = arith.addi %old, %p : i64
      memref.store %new, %b[%c0, %c0] : {INTS2}"""
    assert verdict(arguments, plain, over("%j", "%n", column)).holds is holds


def test_a_parallel_loop_must_have_no_race():
    def parallel(body):
        return f"scf.parallel (%i) = (%c0) to (%n) step (%c1) {{\n{body}\n}}"

    assert verdict(TWO, COPY, parallel(copy("%a[%i]", "%b[%i]")))
    last = copy("%a[%i]", "%b[%c0]")
    found = verdict(TWO, over("%i", "%n", last), parallel(last))
    assert found.holds is None and "has a race" in found.why


@pytest.mark.parametrize(("kind", "op", "holds"), [(INTS, "addi", True), (B, "addf", None)])
def test_a_parallel_reduction(kind, op, holds):
    element = kind[-4:-1]
    parallel = f"""%z = memref.load %b[%c0] : {kind}
      %r = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%z) -> {element} {{
        %x = memref.load %a[%i] : {kind}
        scf.reduce(%x : {element}) {{
        ^bb0(%p: {element}, %q: {element}):
          %t = arith.{op} %p, %q : {element}
          scf.reduce.return %t : {element}
        }}
      }}
      memref.store %r, %b[%c0] : {kind}"""
    plain = over("%i", "%n", add("%b[%c0]", "%a[%i]", kind, op))
    found = verdict(f"%a: {kind}, %b: {kind}, %n: index", plain, parallel, assume="arg1_0 >= 1")
    assert found.holds is holds


GATHER = f"""%w = memref.load %at[%i] : {INTS}
    %k = arith.index_cast %w : i64 to index
    {add("%b[%k]", "%a[%i]", B, "addf")}"""


def test_subscripts_that_data_decides():
    arguments, plain = f"%at: {INTS}, {TWO}", over("%i", "%n", GATHER)
    split = "%h = arith.minsi %n, %c4 : index\n" + plain.replace("%n", "%h")
    assert verdict(arguments, plain, split + plain.replace("= %c0", "= %c4"))
    assert verdict(arguments, plain, split).holds is False
    assert not verdict(arguments, plain, plain.replace("%b[%k]", "%b[%i]"))


def test_a_division_may_not_leave_the_branch_that_guards_it():
    arguments = f"%a: {INTS}, %b: {INTS}, %n: index"
    head = f"""%x = memref.load %a[%i] : {INTS}
        %y = memref.load %b[%i] : {INTS}
        %z = arith.constant 0 : i64
        %ok = arith.cmpi ne, %x, %z : i64\n"""
    divide, store = "%q = arith.divui %y, %x : i64\n", f"memref.store %q, %b[%i] : {INTS}"
    guarded = over("%i", "%n", f"{head}scf.if %ok {{ {divide}{store} }}")
    assert verdict(arguments, guarded, over("%j", "%c1", guarded))
    hoisted = over("%i", "%n", f"{head}{divide}scf.if %ok {{ {store} }}")
    assert "divisor" in verdict(arguments, guarded, hoisted).why


def test_a_branch_on_data_equals_a_select():
    head = f"""%x = memref.load %a[%i] : {B}
        %y = memref.load %b[%i] : {B}
        %p = arith.cmpf olt, %x, %y : f32\n"""
    branch = over("%i", "%n", f"{head}scf.if %p {{ memref.store %x, %b[%i] : {B} }}")
    select = f"{head}%r = arith.select %p, %x, %y : f32\nmemref.store %r, %b[%i] : {B}"
    assert verdict(TWO, branch, over("%i", "%n", select))
    assert verdict(TWO, branch, over("%i", "%n", select.replace("olt", "ogt"))).holds is False


def test_local_buffers_views_and_calls():
    callee = f"""func.func private @move(%a: {B}, %b: {B}, %i: index) {{
        {copy("%a[%i]", "%b[%i]")}\nreturn\n}}"""
    call = "func.call @move({}, {}, %i) : " + f"({B}, {B}, index) -> ()"
    start = f"%t = memref.alloc(%n) : {B}\n"
    there, back = (over("%i", "%n", call.format(*each)) for each in (("%a", "%t"), ("%t", "%b")))
    free = f"\nmemref.dealloc %t : {B}\n"
    assert verdict(TWO, COPY, start + there + back + free, callee, assume="arg2 >= 0")
    assert verdict(TWO, COPY, start + back, callee, assume="arg2 >= 0").holds is False
    assert "freed" in verdict(TWO, COPY, start + there + free + back, callee).why
    part = "memref<?xf32, strided<[1]>>"
    views = "".join(f"%{x}0 = memref.subview %{x}[0] [%n] [1] : {B} to {part}\n" for x in "ab")
    assert verdict(TWO, COPY, f"{views}memref.copy %a0, %b0 : {part} to {part}", assume="arg2 >= 0")


def test_calls_of_external_functions_keep_their_order():
    rest, emit = "func.func private @emit(index)", "func.call @emit({}) : (index) -> ()"
    forwards = over("%i", "%n", emit.format("%i"))
    assert verdict("%n: index", forwards, over("%j", "%c1", forwards), rest)
    backwards = over("%i", "%n", MIRROR + emit.format("%k"))
    assert "sequence of calls" in verdict("%n: index", forwards, backwards, rest).why


@pytest.mark.parametrize(("read", "holds"), [("%t", True), ("%u", False)])
def test_an_old_tensor_keeps_its_value(read, holds):
    plain = f"%r = tensor.extract %t[%c0] : {V}"
    after = f"%u = tensor.insert %zero into %t[%c0] : {V}\n{plain.replace('%t', read)}"
    texts = [returning(f"%t: {V}", "f32", body) for body in (plain, after)]
    assert prove_equal(*texts)["f"].holds is holds


def test_a_pack_is_a_pad_and_a_reshape():
    packed = "tensor<?x4xf32>"
    pack = f"""%r = linalg.pack %t padding_value(%zero : f32) inner_dims_pos = [0]
        inner_tiles = [4] into %o : {V} -> {packed}"""
    lowered = f"""%n = tensor.dim %t, %c0 : {V}
        %k = tensor.dim %o, %c0 : {packed}
        %h = affine.apply affine_map<()[n, k] -> (k * 4 - n)>()[%n, %k]
        %p = tensor.pad %t low[0] high[%h] {{ ^bb0(%i: index): tensor.yield %zero : f32 }}
            : {V} to {V}
        %r = tensor.expand_shape %p [[0, 1]] output_shape [%k, 4] : {V} into {packed}"""
    wrong = lowered.replace("low[0] high[%h]", "low[%h] high[0]")
    texts = [returning(f"%t: {V}, %o: {packed}", packed, each) for each in (pack, lowered, wrong)]
    assert prove_equal(texts[0], texts[1]).ok
    assert prove_equal(texts[0], texts[2])["f"].holds is False


def test_a_result_of_another_size_differs():
    cut = "%r = tensor.extract_slice %t[0] [{}] [1] : " + f"{V} to {V}"
    texts = [returning(f"%t: {V}", V, cut.format(size)) for size in ("%c3", "%c2")]
    assert prove_equal(*texts)["f"].difference.container == "dim 0 of result 0"


@pytest.mark.parametrize(
    ("before", "after", "holds"),
    [
        ("arith.addf %x, %y", "arith.addf %y, %x", True),
        ("arith.subf %x, %y", "arith.subf %y, %x", False),
        ("arith.mulf %x, %one", "arith.addf %x, %minus", True),
        ("arith.mulf %x, %one", "arith.addf %x, %zero", None),
        ("arith.addf %one, %one", "arith.constant 2.0", True),
        ("arith.mulf %x, %y", "arith.mulf %x, %y fastmath<fast>", None),
    ],
)
def test_floats_compare_bit_for_bit(before, after, holds):
    head = "%one = arith.constant 1.0 : f32\n%minus = arith.constant -0.0 : f32\n%r = "
    texts = [returning("%x: f32, %y: f32", "f32", f"{head}{e} : f32") for e in (before, after)]
    assert prove_equal(*texts)["f"].holds is holds


def test_constants_are_compared_by_their_elements():
    kind = "tensor<2xf32>"
    body = "%k = arith.constant dense<[1.0, {}]> : " + f"{kind}\n%r = arith.addf {{}} : {kind}"
    same, swapped, other = (
        returning(f"%t: {kind}", kind, body.format(*each))
        for each in [("2.0", "%t, %k"), ("2.0", "%k, %t"), ("3.0", "%t, %k")]
    )
    assert prove_equal(same, swapped).ok
    assert prove_equal(same, other)["f"].difference.subscripts == (1,)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (f'"my.op"(%a) : ({B}) -> ()', "my.op on line 2 is not followed"),
        (f"%v = vector.load %a[%c0] : {B}, vector<4xf32>", "vector.load on line 2"),
        (
            "%p = arith.cmpi slt, %n, %m : index\n"
            "scf.while : () -> () { scf.condition(%p) } do { scf.yield }",
            "scf.while",
        ),
    ],
)
def test_what_is_not_followed_is_unknown_unless_nothing_changed(body, said):
    found = verdict(TWO, COPY, f"{body}\n{COPY}")
    assert found.holds is None and said in found.why
    assert verdict(TWO, body, body.replace("%v", "%renamed"))


def test_nothing_is_proved_of_a_function_that_is_never_valid():
    broken = f"%k = arith.subi %c0, %c1 : index\nmemref.store %zero, %a[%k] : {B}"
    assert "no valid run" in verdict(TWO, broken, COPY).why


def test_complex_constants_keep_the_sign_of_zero():
    def real_part(number):
        body = f"""%c = complex.constant [{number} : f64, 0.0 : f64] : complex<f64>
            %r = complex.re %c : complex<f64>"""
        return returning("", "f64", body)

    assert prove_equal(real_part("0.0"), "// A copy\n" + real_part("0.0")).ok
    assert not prove_equal(real_part("0.0"), real_part("-0.0")).ok


def test_a_tensor_of_complex_constants_equals_no_other():
    kind = "tensor<2xcomplex<f32>>"
    first, second = (
        returning("", kind, f"%r = arith.constant dense<(0.0, {n})> : {kind}") for n in (1.0, 2.0)
    )
    assert prove_equal(first, first).ok and not prove_equal(first, second).ok


@pytest.mark.parametrize(
    ("kind", "marks", "holds"),
    [("i32", "", True), ("i8", "", False), ("i32", "attributes {llvm.readnone}", None)],
)
def test_an_external_function_must_be_declared_alike(kind, marks, holds):
    def calling(kind, marks, more=""):
        body = f"{more}%x = arith.constant -1 : {kind}\ncall @g(%x) : ({kind}) -> ()"
        return function("", body, f"func.func private @g({kind}) {marks}")

    unused = "%unused = arith.constant 5 : index\n"
    assert prove_equal(calling("i32", ""), calling(kind, marks, unused))["f"].holds is holds


def test_an_external_global_is_not_an_uninitialized_one():
    body = """%g = memref.get_global @g : memref<2xi32>
        %r = affine.load %g[0] : memref<2xi32>"""
    text = returning("", "i32", body) + "memref.global constant @g : memref<2xi32>"
    assert not prove_equal(text, text + " = uninitialized").ok
