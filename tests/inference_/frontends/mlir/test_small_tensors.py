"""Sizes that programs compute in small tensors."""

import itertools

import pytest
from inference_.snippets import M, V, inferred, named, texts
from oracle import holds


def test_one_unknown_size_of_a_reshape_keeps_the_number_of_elements():
    body = f"%r = tensor.reshape %v(%s) : ({V}, tensor<2xindex>) -> tensor<?x4xf32>"
    report = inferred(f"%v: {V}, %s: tensor<2xindex>", body)
    for n in range(9):
        assert holds(report.requires, {"arg0_0": n}) == (n % 4 == 0)
    assert named(report).shape[0].evaluate({"arg0_0": 8}) == 2


def test_no_size_follows_beside_one_that_may_be_zero():
    body = f"""%t = tensor.insert %k into %s[%c0] : tensor<2xindex>
    %r = tensor.reshape %v(%t) : ({V}, tensor<2xindex>) -> {M}"""
    report = inferred(f"%v: {V}, %s: tensor<2xindex>, %k: index", body)
    assert texts(named(report).shape) == ["arg2", report.opaque[0].symbol]


def test_a_shape_from_a_splat_and_an_insert():
    body = f"""%s = tensor.splat %a : tensor<2xindex>
    %t = tensor.insert %b into %s[%c1] : tensor<2xindex>
    %r = tensor.reshape %v(%t) : ({V}, tensor<2xindex>) -> {M}
    %q = tensor.reshape %v(%s) : ({V}, tensor<2xindex>) -> {M}"""
    report = inferred(f"%a: index, %b: index, %v: {V}", body, assume="arg0 == arg1")
    assert not report.opaque and texts(named(report, "%q").shape) == ["arg0", "arg0"]


def test_a_select_in_generics_of_rank_zero():
    def generic(inputs, types, result, body):
        maps = ", ".join(["affine_map<() -> ()>"] * (len(types) + 1))
        arguments = ", ".join(f"%x{at}: {kind}" for at, kind in enumerate([*types, result]))
        return f"""linalg.generic {{indexing_maps = [{maps}], iterator_types = []}}
          ins({inputs} : {", ".join(f"tensor<{kind}>" for kind in types)}) outs(%{result} : tensor<{result}>)
          {{ ^bb0({arguments}): %y = {body} linalg.yield %y : {result} }} -> tensor<{result}>"""

    body = f"""%i1 = tensor.empty() : tensor<i1> %i64 = tensor.empty() : tensor<i64>
    %ta = tensor.from_elements %a : tensor<i64>
    %tb = linalg.fill ins(%b : i64) outs(%i64 : tensor<i64>) -> tensor<i64>
    %p = {generic("%ta, %tb", ["i64"] * 2, "i1", "arith.cmpi slt, %x0, %x1 : i64")}
    %s = {generic("%p, %tb, %ta", ["i1", "i64", "i64"], "i64", "arith.select %x0, %x1, %x2 : i64")}
    %r = tensor.extract %s[] : tensor<i64>"""
    formula = named(inferred("%a: i64, %b: i64", body)).value
    for a, b in itertools.product(range(-1, 3), repeat=2):
        assert formula.evaluate({"arg0": a, "arg1": b}) == max(a, b)


def test_a_negative_index_in_a_constant_stays_negative():
    body = """%t = arith.constant dense<[-1, 2]> : tensor<2xindex>
    %r = tensor.extract %t[%c0] : tensor<2xindex>"""
    assert named(inferred("", body)).value == -1


def test_a_generic_of_one_element_may_take_its_numbers_from_outside():
    body = """%e = tensor.empty() : tensor<1xindex>
    %t = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%e : tensor<1xindex>) { ^bb0(%o: index):
      %i = linalg.index 0 : index %s = arith.select %p, %a, %i : index linalg.yield %s : index
    } -> tensor<1xindex>
    %r = tensor.extract %t[%c0] : tensor<1xindex>"""
    formula = named(inferred("%p: i1, %a: index", body)).value
    assert [formula.evaluate({"arg0": p, "arg1": 7}) for p in (0, 1)] == [0, 7]


@pytest.mark.parametrize(
    ("names", "function"),
    [
        ("arith.divsi stablehlo.divide", lambda a: int(a / 4)),
        ("arith.remsi stablehlo.remainder", lambda a: a - int(a / 4) * 4),
        ("arith.minsi stablehlo.minimum", lambda a: min(a, 4)),
        ("arith.andi stablehlo.and", lambda a: a & 4),
        ("arith.shrsi stablehlo.shift_right_arithmetic", lambda a: a >> 4),
    ],
)
def test_each_dialect_has_the_same_arithmetic_on_elements(names, function):
    for name in names.split():
        body = f"""%t = tensor.from_elements %a : tensor<1xi64>
        %k = arith.constant dense<4> : tensor<1xi64>
        %u = {name} %t, %k : tensor<1xi64>
        %r = tensor.extract %u[%c0] : tensor<1xi64>"""
        formula = named(inferred("%a: i64", body)).value
        for a in range(-20, 21):
            assert formula.evaluate({"arg0": a}) == function(a), name
