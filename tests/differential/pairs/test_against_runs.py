"""A short run of the trial, and tests that it can fail."""

from collections import Counter

from mlir_opt import needs_mlir_opt

from differential.pairs.trial import false_verdicts, pair_of
from inference._queries.equal import matching, refuting

pytestmark = needs_mlir_opt


def test_no_verdict_on_a_generated_pair_is_false():
    tally = Counter()
    assert not list(false_verdicts(range(24), tally))
    assert tally["no slip: proved"] >= 10 and tally["slip: refuted"] >= 10


def test_a_difference_in_rounding_alone_is_confirmed_on_some_inputs():
    tally = Counter()
    assert not list(false_verdicts([398], tally))
    assert tally == {"no slip: refuted": 1}
    assert pair_of(398).verdict().why.endswith("for some values of the inputs")


def test_an_insert_past_the_end_is_stopped_before_it_harms_the_runner():
    tally = Counter()
    assert not list(false_verdicts([705], tally))
    assert tally == {"slip: refuted": 1}


def test_a_careless_proof_is_noticed(monkeypatch):
    monkeypatch.setattr(matching.Matcher, "prove", lambda _: None)
    assert any("proved" in each for each in false_verdicts(range(1, 12, 2), Counter()))


def test_a_careless_refutation_is_noticed(monkeypatch):
    def give_up(matcher):
        raise matching.MismatchError("", matcher.before.sizes)

    monkeypatch.setattr(matching.Matcher, "prove", give_up)
    monkeypatch.setattr(refuting, "_differ", lambda *_: True)
    assert any("refuted" in each for each in false_verdicts([0, 2], Counter()))
