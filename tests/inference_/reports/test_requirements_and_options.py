"""What `infer` requires, how it explains that, and the questions that can follow."""

import json

import pytest
from inference_.snippets import M, V, function, inferred, named, texts

from affine import AffineError
from inference import UserRuleError, infer, pack

MATMUL = f"%r = linalg.matmul ins(%a, %b : {M}, {M}) outs(%a : {M}) -> {M}"
MATRICES = f"%a: {M}, %b: {M}"
HALVED = f"""%n = tensor.dim %v, %c0 : {V}
%half = arith.divsi %n, %c2 : index
%r = tensor.expand_shape %v [[0, 1]] output_shape [%half, 2] : {V} into tensor<?x2xf32>"""


def cast(size, name="%r"):
    return f"{name} = tensor.cast %v : {V} to tensor<{size}xf32>"


def test_requirements_are_solved_for_the_later_argument():
    report = inferred(MATRICES, MATMUL)
    assert sorted(text.split(" == ")[0] for text in texts(report.requires)) == ["arg1_0", "arg1_1"]
    assert {(reason.line, reason.op) for reason in report.reasons} == {(2, "linalg.matmul")}


def test_a_requirement_that_others_imply_is_dropped():
    body = "\n".join(f"%x{at} = tensor.extract %v[%c{at}] : {V}" for at in (1, 4, 2))
    (reason,) = inferred(f"%v: {V}", body).reasons
    assert (str(reason.condition), reason.line) == ("arg0_0 >= 5", 3)


def test_divisibility_is_said_plainly():
    assert texts(inferred(f"%v: {V}", HALVED).requires) == ["arg0_0 mod 2 == 0"]


def test_a_forced_size_is_the_first_thing_said():
    report = infer(function(f"%v: {V}", cast(1)))
    assert report.ok
    assert str(report).split("\n")[0] == (
        "<input>:2: warning: arg0_0 (dim 0 of %v) is declared dynamic but is forced to 1"
    )


def test_a_size_is_forced_through_another():
    body = f"%s = arith.addf %v, %w : {V}\n{cast(3)}"
    report = inferred(f"%v: {V}, %w: {V}", body)
    assert [(f.symbol, f.value, f.reason.line) for f in report.forced] == [
        ("arg0_0", 3, 3),
        ("arg1_0", 3, 3),
    ]


def test_a_conflict_names_only_the_lines_that_clash():
    body = f"{HALVED}\n%x = tensor.extract %v[%c1] : {V}\n{cast(5, '%odd')}"
    report = infer(function(f"%v: {V}", body))
    (conflict,) = report[0].conflicts
    assert not report.ok
    assert (conflict.reason.line, [each.line for each in conflict.earlier]) == (6, [4])
    assert "arg0_0 is dim 0 of %v" in str(report)
    assert json.loads(json.dumps(report.to_json()))["functions"][0]["conflicts"][0]["line"] == 6


def test_sizes_can_be_named_assumed_and_fixed():
    options = {"names": {"arg0_0": "n"}}
    assert texts(named(inferred(f"%v: {V}", HALVED, **options)).shape) == ["n floordiv 2", "2"]
    assert not inferred(f"%v: {V}", HALVED, assume="n mod 4 == 0", **options).requires
    fixed = inferred(f"%v: {V}", HALVED, at={"n": 6}, **options)
    assert named(fixed).shape == (3, 2) and not fixed.forced
    (conflict,) = inferred(f"%v: {V}", HALVED, at={"n": 7}, **options).conflicts
    assert texts(conflict.assumed) == ["n == 7"]


@pytest.mark.parametrize("name", ["d0", "d1", "s0", "u0", "p0"])
def test_a_name_is_not_captured(name):
    body = f"""%u = "my.op"() : () -> {V}
    %r = linalg.conv_1d ins(%v, %w : {V}, tensor<3xf32>) outs(%o : {V}) -> {V}"""
    arguments = f"%v: {V}, %w: tensor<3xf32>, %o: {V}"
    (want,) = inferred(arguments, body).requires
    for old in ("arg0_0", "arg2_0"):
        (got,) = inferred(arguments, body, names={old: name}).requires
        assert got.substitute({name: old}) == want


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": {"arg7_0": "n"}}, "cannot rename"),
        ({"names": {"arg0_0": "n + 1"}}, "cannot name a variable"),
        ({"assume": "batch >= 1"}, "the variables are arg0_0"),
        ({"at": {"arg0_0": -1}}, "cannot all hold"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(AffineError, match=message):
        inferred(MATRICES, MATMUL, **options)


def test_the_annotated_source_is_still_mlir():
    report = infer(function(f"%v: {V}", HALVED))
    lines = report.annotated().split("\n")
    assert lines[3].endswith("// %r: tensor<{arg0_0 floordiv 2}x2xf32>; requires arg0_0 mod 2 == 0")
    assert infer(report.annotated()).to_json() == report.to_json()


POOL = f'%r = "my.pool"(%v, %c2) {{window = 3}} : ({V}, index) -> {V}'


def test_a_user_rule_gives_sizes_and_requirements():
    def pool(op):
        source, stride = op.operands
        op.require(source.shape[0] >= op.attributes["window"], "the window must fit")
        return [[(source.shape[0] - op.attributes["window"]) // stride + 1]]

    report = inferred(f"%v: {V}", POOL, rules={"my.pool": pool})
    assert [named(report).shape[0].evaluate({"arg0_0": n}) for n in (3, 4, 5)] == [1, 1, 2]
    assert [(str(r.condition), r.why) for r in report.reasons] == [
        ("arg0_0 >= 3", "the window must fit")
    ]


def test_a_user_rule_may_use_the_shape_rules():
    rules = {"my.pack": lambda op: [pack(op.operands[0], [0], [8], facts=op.facts)]}
    report = inferred(f"%v: {V}", f'%r = "my.pack"(%v) : ({V}) -> tensor<?x8xf32>', rules=rules)
    assert texts(report.requires) == ["arg0_0 mod 8 == 0"]


def test_a_user_rule_may_leave_a_size_open():
    report = inferred(f"%v: {V}", POOL, rules={"my.pool": lambda op: [[None]]})
    assert [(each.symbol, each.op) for each in report.opaque] == [("u0", "my.pool")]


def test_a_user_rule_that_disagrees_with_the_type_is_a_conflict():
    (conflict,) = inferred(f"%v: {V}", POOL, rules={"my.pool": lambda op: [[1, 2]]}).conflicts
    assert "rank 2" in conflict.reason.why


@pytest.mark.parametrize("result", [[], [["1 +"]], [["width"]]])
def test_a_faulty_user_rule_is_not_blamed_on_the_program(result):
    with pytest.raises(UserRuleError, match=r"the rule for my\.pool"):
        inferred(f"%v: {V}", POOL, rules={"my.pool": lambda op: result})
