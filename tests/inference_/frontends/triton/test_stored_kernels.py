"""Kernels that are stored as IR, so that these tests need neither torch nor Triton.

Their source is `tests/torch_/kernels.py`.
"""

import itertools
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from affine import AffineError, Facts, as_expr, parse
from inference import check
from inference._frontends.triton.launches import Integer, Launch, Tensor
from inference._kernels.verdicts import Verdicts
from inference._rules.addresses import Layout
from inference._types.types import row_major


def tensor(*shape, strides=None, storage=0):
    sizes = tuple(map(as_expr, shape))
    steps = row_major(sizes) if strides is None else tuple(map(as_expr, strides))
    return Tensor("x", sizes, steps, as_expr(0), storage, 4)


def _at(argument, point):
    def fixed(formulas):
        return tuple(e.substitute(point) for e in formulas)

    if isinstance(argument, Integer):
        return Integer(*fixed([argument.value]))
    return replace(argument, shape=fixed(argument.shape), strides=fixed(argument.strides))


def claims(kernel, grid, *arguments, assume="1 <= n <= 1000"):
    ir = (Path(__file__).parent / "stored" / f"{kernel}.ttir").read_text()
    given = [each if isinstance(each, Tensor) else Integer(as_expr(each)) for each in arguments]
    facts = Facts(assume)

    def launch(point):
        return Launch(ir, (parse(grid).substitute(point),), tuple(_at(x, point) for x in given))

    verdicts = Verdicts(["n"], facts, lambda point: [launch({"n": point["n"]})])
    verdicts.add(launch({}), facts)
    return verdicts.accesses()


def unproved(*given, **options):
    return [(each.kind, each.holds) for each in claims(*given, **options) if not each.holds]


def test_a_store_has_three_claims_at_its_python_line():
    found = claims("fill", "n ceildiv 8", tensor("n"), "n")
    assert [(each.kind, each.holds) for each in found] == [
        ("bounds", True),
        ("overflow", True),
        ("race", True),
    ]
    source = (Path(__file__).parents[3] / "torch_" / found[0].file).read_text().split("\n")
    assert source[found[0].line - 1][found[0].column - 1 :].startswith("tl.store(out + at")


def test_a_mask_that_is_too_wide_has_an_exact_precondition():
    bounds = claims("fill", "n ceildiv 8", tensor("n"), "n + 1")[0]
    assert bounds.counterexample["n"] % 8 != 0
    assert all(bounds.precondition.evaluate({"n": n}) == (n % 8 == 0) for n in range(1, 30))


def test_an_overflow_has_a_threshold():
    options = {"assume": "1 <= n <= 300000000"}
    overflow = claims("fill", "n", tensor("n * 8"), 2**31 - 1, **options)[1]
    assert overflow.holds is False and overflow.counterexample["pid0"] * 8 >= 2**31
    assert [overflow.precondition.evaluate({"n": 2**28 + k}) for k in (0, 1)] == [True, False]


@pytest.mark.parametrize(
    ("size", "last", "faults"), [("n", "n - 1", 0), ("n", "n", 1), ("n + 1", "n - 1", 1)]
)
def test_early_returns_guard_what_follows(size, last, faults):
    assert unproved("leave_early", "n + 5", tensor("n"), size, last) == [("bounds", False)] * faults


@pytest.mark.parametrize(("step", "faults"), [(4, 0), (0, 0), (5, 1), (-1, 1)])
def test_pointers_advance(step, faults):
    assert unproved("advance", "2", tensor("n"), "n", step) == [("bounds", False)] * faults


def test_an_index_from_data_is_proved_just_if_it_is_masked():
    found = claims("look_up", "n", tensor("n"), tensor("n", storage=1), "n")
    assert [each.holds for each in found if each.kind == "bounds"] == [True, True, None]


@pytest.mark.parametrize(
    ("layout", "rows", "stride", "faults"),
    [
        ((8, 1), "n", 8, []),
        ((8, 1), "n + 1", 8, [("bounds", False)]),
        ((8, 1), "n", 4, [("race", False)]),
        ((12, 1), "n", 12, []),
        ((12, 1), "n", 8, [("bounds", False)]),
    ],
)
def test_a_descriptor_clips_to_the_sizes_that_it_states(layout, rows, stride, faults):
    x = tensor("n", 8, strides=layout)
    assert unproved("describe", "n ceildiv 4", x, rows, stride) == faults


def test_a_choice_of_pointers_is_held_to_the_tensor_that_it_picks():
    assert unproved("pick", "n + 3", tensor("n"), tensor(3, storage=1), "n") == []
    assert unproved("pick", "n + 4", tensor("n"), tensor(3, storage=1), "n") == [("bounds", False)]
    assert unproved("pick", "n + 3", tensor("n"), tensor(3), "n") == [("race", False)]


def test_a_pointer_that_is_made_from_a_number_is_unknown():
    assert unproved("launder", "1", tensor("n")) == [
        (k, None) for k in ("bounds", "overflow", "race")
    ]


@pytest.mark.parametrize("shape", [(3, 2), (1, 3), (0, 2), (2, 2)])
@pytest.mark.parametrize("strides", [(2, 1), (1, 3), (5, 2), (0, 1), (3, 2), (2, 2)])
def test_the_claims_of_a_layout_hold_only_at_its_elements(shape, strides):
    facts = Facts()
    layout = Layout("x", tuple(map(as_expr, shape)), tuple(map(as_expr, strides)), facts)
    elements = {i * strides[0] + j * strides[1] for i, j in itertools.product(*map(range, shape))}
    for offset in range(-2, 16):
        found = list(layout.claims(as_expr(offset), facts.simplify, facts.implies))
        if all(each.condition.evaluate({}) for each in found):
            assert offset in elements
        elif all(each.exact for each in found):
            assert offset not in elements


def test_without_triton_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(AffineError, match=r"\.\[triton\]"):
        check(lambda x: x, arguments={"x": "tensor<{n}xf32>"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arguments": {"y": "n"}}, "do not fit the function"),
        ({"arguments": {"x": "tensor<{n}xindex>"}}, "the elements are one of"),
        ({"arguments": {"x": "tensor<{n}xf32"}}, "is not closed"),
        ({"arguments": {"x": "pid0"}}, "pick another"),
        ({"arguments": {"x": "n"}, "assume": "m >= 1"}, "there is no `m`"),
        ({"arguments": {"x": "tensor<{n}xf32>"}, "assume": "n < 0"}, "no sizes meet"),
        ({"arguments": {"x": "n"}, "names": {"n": "m"}}, "takes no names"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(AffineError, match=message):
        check(lambda x: x, **options)
