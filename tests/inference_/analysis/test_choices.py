"""Chains of choices keep formulas and reports small, and right."""

import itertools

import pytest
from inference_.snippets import inferred, named

from inference import check, infer


def function(arguments, lines):
    return "\n".join([f"func.func @f({', '.join(arguments)}) {{", *lines, "return }"])


def value_of(program, name, **names):
    return next(v.value for v in infer(program, names=names)["f"].scalars if v.name == name)


def switch(count):
    cases = [
        f"case {k} {{ %c = arith.constant {k * k} : index\nscf.yield %c : index }}"
        for k in range(count)
    ]
    lines = ["%r = scf.index_switch %k -> index", *cases, "default { scf.yield %a : index }"]
    return function(["%k: index", "%a: index"], lines)


def test_a_switch_has_one_term_a_case():
    small, large = (value_of(switch(count), "%r", arg0="k", arg1="a") for count in (5, 10))
    assert len(str(large)) < len(str(small)) * 2.5
    for k, a in itertools.product(range(-1, 12), (-3, 7)):
        assert large.evaluate({"k": k, "a": a}) == (k * k if 0 <= k < 10 else a)


@pytest.mark.parametrize(("size", "is_safe"), [(82, True), (81, False)])
def test_a_table_of_selects_is_checked_case_by_case(size, is_safe):
    lines = ["%x0 = arith.constant 7 : index"]
    for k in range(10):
        lines += [f"%c{k} = arith.constant {k} : index", f"%v{k} = arith.constant {k * k} : index"]
        lines.append(f"%p{k} = arith.cmpi eq, %k, %c{k} : index")
        lines.append(f"%x{k + 1} = arith.select %p{k}, %v{k}, %x{k} : index")
    lines.append(f"%x = memref.load %m[%x10] : memref<{size}xf32>")
    report = check(function([f"%m: memref<{size}xf32>", "%k: index"], lines))
    assert report.ok == is_safe and "0 unknown" in str(report)


def test_a_chain_of_selects_takes_the_last_that_holds():
    arguments = ["%x0: index", *(f"%p{k}: i1, %v{k}: index" for k in range(6))]
    lines = [f"%x{k + 1} = arith.select %p{k}, %v{k}, %x{k} : index" for k in range(6)]
    chosen = value_of(function(arguments, lines), "%x6")
    assert len(str(chosen)) < 700
    for flags in itertools.product((0, 1), repeat=6):
        point = {"arg0": -1} | {f"arg{2 * k + 1}": p for k, p in enumerate(flags)}
        point |= {f"arg{2 * k + 2}": k for k in range(6)}
        assert chosen.evaluate(point) == max([-1, *(k for k in range(6) if flags[k])])


@pytest.mark.parametrize(("operation", "is_safe"), [("divui", True), ("muli", False)])
def test_a_chain_that_doubles_is_named_and_still_checked(operation, is_safe):
    lines = ["%c0 = arith.constant 0 : index", "%c4 = arith.constant 4 : index"]
    lines.append("%x0 = memref.dim %m, %c0 : memref<?xf32>")
    for k in range(5):
        lines.append(f"%h{k} = arith.{operation} %x{k}, %c4 : index")
        lines.append(f"%x{k + 1} = arith.select %p{k}, %h{k}, %x{k} : index")
    lines.append("%s = memref.subview %m[0][%x5][1] : memref<?xf32> to memref<?xf32, strided<[1]>>")
    report = check(function(["%m: memref<?xf32>", *(f"%p{k}: i1" for k in range(6))], lines))
    assert report.ok == is_safe and len(str(report)) < 5000


@pytest.mark.parametrize(
    ("gain", "inside", "after", "is_safe"),
    [
        (1, 16, 17, True),
        (1, 15, 17, False),
        (1, 16, 16, False),
        (2, 31, 33, True),
        (2, 30, 33, False),
    ],
)
def test_a_counter_under_a_condition_is_bounded(gain, inside, after, is_safe):
    lines = [
        f"%{name} = arith.constant {k} : index"
        for name, k in (("c0", 0), ("c1", 1), ("c16", 16), ("gain", gain))
    ]
    lines += [
        "%n = scf.for %i = %c0 to %c16 step %c1 iter_args(%k = %c0) -> index {",
        "%b = memref.load %keep[%i] : memref<16xi1>",
        f"%x = memref.load %in[%k] : memref<{inside}xf32>",
        "%more = arith.addi %k, %gain : index",
        "%next = arith.select %b, %more, %k : index",
        "scf.yield %next : index }",
        f"%y = memref.load %out[%n] : memref<{after}xf32>",
    ]
    arguments = ["%keep: memref<16xi1>", f"%in: memref<{inside}xf32>", f"%out: memref<{after}xf32>"]
    assert check(function(arguments, lines)).ok == is_safe


@pytest.mark.parametrize(("word", "is_plain"), [("disjoint", True), ("", False)])
def test_only_a_disjoint_sum_keeps_its_digits_apart(word, is_plain):
    lines = [
        f"%l = affine.linearize_index {word} [%a, %b] by (%p) : index",
        "%d = arith.floordivsi %l, %p : index",
    ]
    quotient = value_of(function(["%a: index", "%b: index", "%p: index"], lines), "%d")
    assert (str(quotient) == "arg0") == is_plain


def test_a_choice_has_a_value_where_the_arm_that_is_not_taken_divides_by_zero():
    body = """%two = arith.constant 2 : i8
    %is_small = arith.cmpi slt, %p, %two : i8
    %r = scf.if %is_small -> index {
      %divisor = arith.index_cast %n : index to i8
      %rest = arith.remui %a, %divisor : i8
      %wide = arith.index_cast %rest : i8 to index
      scf.yield %wide : index
    } else {
      scf.yield %c8 : index
    }"""
    formula = named(inferred("%p: i8, %a: i8, %n: index", body)).value
    assert formula.evaluate({"arg0": 2, "arg1": 9, "arg2": 0}) == 8
    assert formula.evaluate({"arg0": 1, "arg1": 9, "arg2": 5}) == 4
