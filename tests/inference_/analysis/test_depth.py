"""Programs that are small but deep get an answer, and the right one."""

import pytest
from inference_.snippets import B, V, checked, function, inferred, named, verdicts

from inference import check


def test_a_counter_through_a_deep_nest():
    depth = 9
    heads = [
        f"%r{k} = scf.for %i{k} = %c0 to %c2 step %c1 iter_args(%a{k + 1} = %a{k}) -> index {{"
        for k in range(depth)
    ]
    tails = [f"scf.yield %r{k + 1} : index }}" for k in reversed(range(depth))]
    body = "\n".join([*heads, f"%r{depth} = arith.addi %a{depth}, %c3 : index", *tails])
    report = inferred("%a0: index", body)
    assert named(report, "%r0").value.evaluate({"arg0": 5}) == 5 + 3 * 2**depth


@pytest.mark.parametrize(("size", "holds"), [(8, True), (7, False)])
def test_a_tree_of_calls(size, holds):
    buffer, depth = f"memref<{size}xf32>", 28
    callees = f"func.func private @g0(%m: {buffer}) {{ %x = affine.load %m[7] : {buffer}\nreturn }}"
    for k in range(depth):
        call = f"call @g{k}(%m) : ({buffer}) -> ()\n"
        callees += f"\nfunc.func private @g{k + 1}(%m: {buffer}) {{\n{call * 2}return }}"
    text = function(f"%m: {buffer}", f"call @g{depth}(%m) : ({buffer}) -> ()", callees)
    assert verdicts(check(text)["f"]) == [holds]


def test_a_chain_of_broadcasts():
    count = 12
    arguments = ", ".join([f"%s0: {V}", *(f"%a{k}: {V}" for k in range(1, count))])
    sums = [f"%s{k} = tosa.add %s{k - 1}, %a{k} : ({V}, {V}) -> {V}" for k in range(1, count)]
    report = inferred(arguments, "\n".join(sums))
    for sizes, result in [([1] * count, 1), ([1, 1, 5] * 4, 5), ([1] * 10 + [3, 4], None)]:
        point = {f"arg{k}_0": size for k, size in enumerate(sizes)}
        assert all(each.evaluate(point) for each in report.requires) == (result is not None)
        if result:
            assert named(report, f"%s{count - 1}").shape[0].evaluate(point) == result


def test_a_deep_nest_of_branches():
    depth = 20
    arguments = ", ".join(f"%a{k}: index" for k in range(depth))
    heads = [
        f"%p{k} = arith.cmpi slt, %a{k}, %a{k + 1} : index\nscf.if %p{k} {{" for k in range(depth)
    ]
    body = f"""%a{depth} = memref.dim %m, %c0 : {B}
    %is_natural = arith.cmpi sge, %a0, %c0 : index
    cf.assert %is_natural, "it starts inside"
    {" ".join(heads)} memref.store %zero, %m[%a3] : {B} {"}" * depth}"""
    assert verdicts(checked(f"{arguments}, %m: {B}", body)) == [True]
