"""Facts that grow by `assume` are the facts that one call would give."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from oracle import holds, value
from properties import FACTS, condition, expression

import affine
from affine import AffineError, ContradictionError, Facts
from affine._deciding import component

STAR = [f"0 <= i{k} < n" for k in range(30)]
needs_python = pytest.mark.skipif(affine.COMPILED, reason="compiled calls cannot be counted")


def one_by_one(conditions):
    facts = Facts()
    for each in conditions:
        facts = facts.assume(each)
    return facts


def answers(facts, claim, e):
    try:
        return facts.prove(claim), facts.simplify(e), facts.implies(claim)
    except AffineError:
        return None


@pytest.mark.parametrize("seed", range(40))
def test_neither_steps_nor_order_nor_earlier_questions_matter(seed):
    rng = random.Random(seed)
    given = rng.choice(FACTS) + rng.choice(FACTS) + rng.choice([[], STAR[:18]])
    claim, e = condition(rng, 1, linear=True), expression(rng, 2)
    try:
        whole = Facts(*given)
    except ContradictionError:
        with pytest.raises(ContradictionError):
            one_by_one(given)
        return
    grown = one_by_one(rng.sample(given, len(given)))
    answers(grown, condition(rng, 1, linear=True), expression(rng, 2))
    assert grown == whole
    assert answers(grown, claim, e) == answers(whole, claim, e)


def test_a_clash_with_facts_that_wait_to_be_digested_is_found():
    facts = one_by_one([*STAR, "j < i3", "n <= 9"])
    with pytest.raises(ContradictionError) as clash:
        facts.assume("j >= 8")
    assert len(clash.value.conditions) == 4
    assert facts.assume("j >= 7").bounds("n") == (9, 9)


def test_a_later_fact_lifts_the_guard_of_a_divisor():
    guarded = Facts("t == 0 or n mod t == 0")
    assert guarded.prove("t >= 1").counterexample["t"] == 0
    assert guarded.assume("t >= 1").simplify("(n floordiv t) * t") == affine.parse("n")
    assert Facts("t >= 0").assume(guarded).prove("t >= 1").holds is False


@needs_python
@pytest.mark.parametrize("facts", [STAR, [f"0 <= i{k} < n{k}" for k in range(30)]])
def test_assume_digests_only_what_a_fact_touches(facts, monkeypatch):
    digested, digest = [], component.Digest
    monkeypatch.setattr(component, "Digest", lambda *a: digested.append(a[0]) or digest(*a))
    start = Facts(*facts[:20])
    digested.clear()
    for fact in facts[20:]:
        start = start.assume(fact)
    assert sum(map(len, digested)) <= 10


@needs_python
def test_questions_along_a_chain_digest_only_the_facts_beside_them(monkeypatch):
    chain = [f"a{k} < a{k + 1}" for k in range(300)]
    facts = Facts(*chain[:100]).assume(chain[100])
    digested, digest = [], component.Digest
    monkeypatch.setattr(component, "Digest", lambda *a: digested.append(a[0]) or digest(*a))
    for link in chain[101:]:
        assert not facts.implies(link) and facts.simplify(link) == affine.parse_condition(link)
        facts = facts.assume(link)
        assert facts.implies(link) and facts.simplify(link) == affine.TRUE
    assert max(map(len, digested)) <= 4


def test_a_question_that_the_facts_beside_it_leave_open_goes_to_all():
    chain = [f"a{k} < a{k + 1}" for k in range(80)]
    assert one_by_one(chain).implies("a70 + 5 <= a75")
    assert one_by_one(chain).simplify("a75 < a70 + 5") == affine.FALSE
    assert not one_by_one(chain).implies("a70 + 6 <= a75")


def test_lists_and_other_facts_are_taken():
    whole = Facts("a > 0", "b > a", "c > b")
    assert Facts(["a > 0", affine.parse_condition("b > a")], Facts("c > b")) == whole
    assert Facts("a > 0").assume(Facts("b > a"), (c for c in ["c > b"])) == whole
    assert affine.as_facts(["a > 0", "b > a", "c > b"]) == whole
    with pytest.raises(AffineError, match="bare True"):
        Facts([True])
    with pytest.raises(TypeError):
        Facts([["a > 0"]])


def test_a_counterexample_is_the_same_whenever_and_wherever_it_is_read():
    given = ["(a + 3) floordiv 8 != 1", "a >= 5", "(b * a) mod 7 == 3", "c * c > 50", "d < 0"]
    facts, claim = Facts(*given), "a * b < 40"
    at_once = facts.prove(claim).counterexample
    later = facts.prove(claim)
    facts.simplify("(a * b + c) floordiv (a + 1)")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: later.counterexample, range(8))) == [at_once] * 8
    assert holds(given, at_once) and not value(claim, at_once)
