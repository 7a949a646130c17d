"""A flag, a shift or `ub.poison` may make a value poison. No proof may lose sight of that."""

import pytest

from inference import prove_equal


def program(body, kind="i32", arguments="%a: memref<2xi32>"):
    return f"""func.func @f({arguments}) -> {kind} {{\n{body}\nreturn %r : {kind} }}"""


LOADS = """%none = arith.constant 0 : i32
    %x = affine.load %a[0] : memref<2xi32>
    %y = affine.load %a[1] : memref<2xi32>\n"""


@pytest.mark.parametrize(
    ("factor", "is_equal"),
    [
        ("arith.xori %x, %y : i32", True),
        ("ub.poison : i32", False),
        ("arith.shli %x, %y : i32", False),
        ("arith.subi %x, %y overflow<nuw> : i32", False),
    ],
)
@pytest.mark.parametrize("zero", ["%none", "%stored"])
def test_zero_times_poison_is_not_zero(factor, zero, is_equal):
    longer = f"""%cell = memref.alloca() : memref<i32>
        memref.store %none, %cell[] : memref<i32>
        %stored = memref.load %cell[] : memref<i32>
        %factor = {factor}
        %product = arith.muli %factor, {zero} : i32
        %sum = arith.addi %x, %y : i32
        %r = arith.addi %sum, %product : i32"""
    before = program(LOADS + "%r = arith.addi %x, %y : i32")
    assert prove_equal(before, program(LOADS + longer)).ok == is_equal


@pytest.mark.parametrize(
    "body",
    [
        """%last, %r = affine.for %i = 0 to 4 iter_args(%p = %x, %q = %none) -> (i32, i32) {
            %product = arith.muli %p, %none : i32
            %shifted = arith.shli %x, %y : i32
            affine.yield %shifted, %product : i32, i32 }""",
        """%p = ub.poison : index
        %difference = affine.apply affine_map<()[s, t] -> (s - t)>()[%p, %p]
        %r = arith.index_cast %difference : index to i32""",
        """%p = ub.poison : i32
        %is_same = arith.cmpi eq, %p, %x : i32
        %r = scf.if %is_same -> i32 { scf.yield %none : i32 } else { scf.yield %none : i32 }""",
    ],
    ids=["carried", "cancelled", "branched on"],
)
def test_poison_is_not_lost_on_the_way(body):
    before = program(LOADS + "%r = arith.constant 0 : i32")
    assert prove_equal(before, program(LOADS + body))[0].holds is None


@pytest.mark.parametrize("flag", ["nsw", "nuw", "nsw, nuw"])
@pytest.mark.parametrize("name", ["addi", "subi", "muli", "shli"])
def test_a_new_flag_is_proved_harmless_only_where_nothing_overflows(name, flag):
    exact = {"addi": int.__add__, "subi": int.__sub__, "muli": int.__mul__, "shli": int.__lshift__}
    for a, b in [(5, 2), (127, 1), (100, 2), (0, 1), (-128, 1), (-1, 1)]:
        body = f"""%a = arith.constant {a} : i8
            %b = arith.constant {b} : i8
            %r = arith.{name} %a, %b FLAG : i8"""
        texts = (program(body.replace("FLAG", f), "i8", "") for f in ("", f"overflow<{flag}>"))
        is_poison = ("nsw" in flag and exact[name](a, b) not in range(-128, 128)) or (
            "nuw" in flag and exact[name](a % 256, b) not in range(256)
        )
        holds = prove_equal(*texts)[0].holds
        assert holds is None if is_poison else holds or a < 0


@pytest.mark.parametrize(
    ("arguments", "body"),
    [("%a: i1", "arith.addi %a, %a FLAG : i1"), ("%a: i32", "arith.trunci %a FLAG : i32 to i1")],
)
def test_a_flag_counts_on_one_bit_too(arguments, body):
    texts = (f"%r = {body.replace('FLAG', flag)}" for flag in ("", "overflow<nuw>"))
    assert prove_equal(*(program(each, "i1", arguments) for each in texts))[0].holds is None


def test_a_flag_that_both_have_is_no_obstacle():
    texts = (f"%r = arith.addi {each} overflow<nsw> : i32" for each in ("%a, %b", "%b, %a"))
    assert prove_equal(*(program(each, "i32", "%a: i32, %b: i32") for each in texts)).ok


def test_a_select_on_what_may_be_poison_does_not_become_a_branch():
    def choosing(name, choice):
        lines = f"%d = arith.{name} %x, %y : i32\n%is_same = arith.cmpi eq, %d, %x : i32\n"
        return program(LOADS + lines + choice)

    select = "%r = arith.select %is_same, %x, %y : i32"
    branch = "%r = scf.if %is_same -> i32 { scf.yield %x : i32 } else { scf.yield %y : i32 }"
    assert prove_equal(choosing("xori", select), choosing("xori", branch)).ok
    assert prove_equal(choosing("shli", select), choosing("shli", branch))[0].holds is None
    unused = "%unused = arith.constant 5 : index\n"
    assert prove_equal(choosing("shli", branch), choosing("shli", unused + branch)).ok
