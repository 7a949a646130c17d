"""Buffers may overlap, unless the program or the user says that they do not."""

import itertools
import random
from collections import Counter

import pytest
from differential.rewriting.kernel import Kernel
from differential.rewriting.overlaps import VIEW, two_views
from inference_.snippets import B, function

from inference import find_loops, rewrite

SHIFT = f"""affine.for %i = 0 to 7 {{
  %x = affine.load SOURCE[%i + 1] : {B}
  affine.store %x, TARGET[%i] : {B}
}}"""


def _shift(arguments, before="", source="%a", target="%b", after="", **options):
    body = f"{before}\n{SHIFT.replace('SOURCE', source).replace('TARGET', target)}"
    return find_loops(function(arguments, body, after), **options)["f"].loops[0]


def test_two_arguments_need_the_word_that_they_are_apart():
    loop = _shift(f"%a: {B}, %b: {B}")
    assert (loop.parallel, loop.needs_apart, bool(loop)) == (None, (("%a", "%b"),), False)
    assert _shift(f"%a: {B}, %b: {B}", may_alias=False).parallel is True


@pytest.mark.parametrize(
    ("arguments", "before"),
    [
        (f"%a: {B} {{llvm.noalias}}, %b: {B}", ""),
        (f"%p: {B}, %q: {B}", f"%a, %b = memref.distinct_objects %p, %q : {B}, {B}"),
        (f"%a: {B}", f"%b = memref.alloc(%c8) : {B}"),
    ],
)
def test_the_program_may_give_that_word(arguments, before):
    assert _shift(arguments, before).parallel is True


def test_an_argument_may_be_a_global():
    before = (
        f"%g = memref.get_global @g : memref<8xf32>\n%b = memref.cast %g : memref<8xf32> to {B}"
    )
    given = {"arguments": f"%a: {B}", "before": before, "after": "memref.global @g : memref<8xf32>"}
    assert _shift(**given).needs_apart == (("%a", "@g"),)
    assert _shift(**given, may_alias=False).parallel is True


def test_the_word_does_not_cover_an_overlap_that_the_program_shows():
    before = f"%b = memref.assume_alignment %a, 4 : {B}"
    assert _shift(f"%a: {B}", before, may_alias=False).parallel is False


def test_a_loop_whose_body_is_never_valid_is_not_parallel_for_that():
    body = """scf.for %i = %c0 to %c4 step %c1 {
      memref.copy %a, %b : memref<?xf32> to memref<?xf32>
    }"""
    text = function("", f"%a = memref.alloc(%c2) : {B}\n%b = memref.alloc(%c3) : {B}\n{body}")
    assert find_loops(text)["f"].loops[0].parallel is not True


def _copy(source, target):
    return f"""affine.for %i = 0 to 4 {{ affine.for %j = 0 to 4 {{
    %moved = affine.load {source}[%i, %j] : {VIEW}
    affine.store %moved, {target}[%i, %j] : {VIEW}
    }} }}"""


def _rows_are_independent(read, written):
    def row(layout, i):
        return {layout[2] + layout[0] * i + layout[1] * j for j in range(4)}

    return not any(
        row(written, i) & (row(read, other) | row(written, other))
        for i, other in itertools.permutations(range(4), 2)
    )


def test_a_loop_over_two_views_of_one_buffer_is_judged_by_the_addresses():
    verdicts = Counter()
    for seed in range(100):
        kernel = Kernel(random.Random(seed))
        truth = _rows_are_independent(*two_views(kernel, _copy))
        report = find_loops(kernel.text, may_alias=False)
        loops = (loop for each in report.functions for loop in each.loops)
        (found,) = [loop for loop in loops if (loop.op, loop.depth) == ("affine.for", 0)]
        if "@work" in kernel.text:  # it is judged for any caller, and so it may only be stricter
            assert truth or not found.parallel, kernel.text
        else:
            assert found.parallel in (truth, None), kernel.text
            verdicts[found.parallel] += 1
    assert verdicts[True] >= 3 and verdicts[False] >= 1


def test_tile_needs_the_word_where_the_callers_are_hidden():
    square = "memref<4x4xf32>"
    text = f"""func.func private @turn(%a: {square}, %b: {square}) {{
      linalg.transpose ins(%a : {square}) outs(%b : {square}) permutation = [1, 0]
      return
    }}
    "my.table"() {{entry = @turn}} : () -> ()"""
    result = rewrite(text, ["tile=2,2"])
    assert not result.changed and "--no-alias" in result.notes[0].why
    assert rewrite(text, ["tile=2,2"], may_alias=False).changed
