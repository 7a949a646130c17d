"""A short run of the comparison, and a test that it can fail."""

from collections import Counter

import pytest
from mlir_opt import needs_mlir_opt

import inference
from differential.rewriting import restructured
from differential.rewriting.compare import cases, compare, describe
from inference._frontends.mlir.dialects import vector_lanes
from inference._interpreter.state import State
from inference._rewriting.passes import fuse_loops, parallelize, tile

pytestmark = needs_mlir_opt

OVERLAPS, WRAPS, GUARDS_A_LANE = [129, 248, 269, 309, 349, 568], [150, 410], [11, 31, 51]
RESHAPES_ROUND_ONES, PADS_NOTHING = [7000358, 7000868, 8000498], [7001142, 8000437]


def test_generated_programs_run_the_same():
    tally = Counter()
    seeds = [*range(40), 55, 75, 1113, 1173, 2573, 3658, 3719, 20144, 21299, *OVERLAPS, *WRAPS]
    found = compare(cases(seeds), tally)
    assert not found, "\n\n".join(describe(*each) for each in found)
    assert tally["programs that changed, and run the same"] >= 30
    assert len([key for key in tally if key.startswith("with ")]) == 6


def test_peeling_ends_before_the_bounds_outgrow_the_prover():
    (case,) = cases([8002520], restructured.KINDS)
    result = inference.rewrite(case.text, ["peel"], **case.options)
    assert result.changed and any("subterms" in note.why for note in result.notes)
    assert not compare([case], Counter())


def test_restructured_programs_run_the_same():
    tally = Counter()
    found = compare(
        cases([*range(40), *RESHAPES_ROUND_ONES, *PADS_NOTHING], restructured.KINDS), tally
    )
    assert not found, "\n\n".join(describe(*each) for each in found)
    assert all(tally[f"with {name}"] for name in ("peel", "fuse", "parallelize", "simplify-packs"))


@pytest.mark.parametrize("owner", [fuse_loops, parallelize])
def test_loops_restructured_without_a_proof_are_noticed(monkeypatch, owner):
    monkeypatch.setattr(owner, "_obstacle", lambda *_: "")
    found = compare(cases(range(12), [restructured.sweeps]), Counter(), verify=False)
    assert any("and now returned with" in problem for *_, problem in found)


def test_a_wrong_rewrite_is_noticed(monkeypatch):
    def off_by_one(text, *_, **__):
        return inference.Rewritten(text.replace("* 11", "* 12"), changed=True)

    monkeypatch.setattr(inference, "rewrite", off_by_one)
    found = compare(cases([13, 16]), Counter())
    assert any("and now returned with" in problem for *_, problem in found)


@pytest.mark.parametrize(
    ("owner", "name", "careless", "seeds"),
    [
        (tile, "overlap", lambda *_, **__: "", OVERLAPS),
        (vector_lanes, "in_box", lambda *_: [], GUARDS_A_LANE),
        (State, "holds_on_a_machine", lambda *_: True, WRAPS),
    ],
    ids=["tile ignores overlap", "simplify uses an undefined lane", "simplify ignores a wrap"],
)
def test_a_pass_that_skips_a_proof_is_noticed(monkeypatch, owner, name, careless, seeds):
    monkeypatch.setattr(owner, name, careless)
    found = compare(cases(seeds), Counter(), verify=False)
    assert any("and now returned with" in problem for *_, problem in found)
