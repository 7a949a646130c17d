"""A fact about a loop's variable is never dropped: it repeats the range, or it is refused."""

import pytest

import affine
from affine import AffineError, Footprint, Loop

LOOP = Loop("i", 0, "n")
CALLS = {
    "normalize_for": lambda facts: affine.normalize_for(LOOP, facts=facts),
    "normalize_nest": lambda facts: affine.normalize_nest([LOOP], facts=facts),
    "bound_maps": lambda facts: LOOP.bound_maps(facts=facts),
    "symbolic_bounds": lambda facts: affine.symbolic_bounds("i", [LOOP], facts=facts),
    "subst_with_max": lambda facts: affine.subst_with_max("i", "i", 0, "n - 1", facts=facts),
    "count_iterations": lambda facts: affine.count_iterations([LOOP], facts=facts),
    "reorder_nest": lambda facts: affine.reorder_nest([LOOP], "(i) -> (-i)", facts=facts),
    "keeps": lambda facts: affine.keeps_dependences([LOOP], "(i) -> ()", [["i"]], facts=facts),
    "find": lambda facts: affine.find_dependences([LOOP], [["i mod 3"]], facts=facts),
    "result_ranges": lambda facts: affine.result_ranges("(i) -> (i * 2)", ["n"], facts=facts),
    "is_injective": lambda facts: bool(affine.is_injective("(i) -> (i mod 3)", ["n"], facts=facts)),
    "invert": lambda facts: affine.invert("(i) -> (i + 1)", ["n"], facts=facts),
    "find_strides": lambda facts: affine.find_strides("(i) -> (i * 2)", ["n"], facts=facts),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_fact_repeats_the_range_or_is_refused(name):
    assert CALLS[name](LOOP.facts()) == CALLS[name](None)
    with pytest.raises(AffineError, match="`i < 3` would narrow the range of `i`"):
        CALLS[name]("i < 3")


def test_a_fact_about_the_loop_of_an_access_is_refused():
    with pytest.raises(AffineError, match="Footprint"):
        affine.find_dependences([LOOP], [Footprint(["i + k"], [Loop("k", 0, 4)])], facts="k < 1")
