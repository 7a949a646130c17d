"""Each loop is safe on a buffer that is just large enough, and is never called safe on a smaller.

Beside each stands the same loop in Python, which says how far it reaches.
"""

import pytest
from inference_.snippets import checked, verdicts


def _while(first, test, following):
    return f"""%r = scf.while (%i = {first}) : (index) -> index {{
      {test}
      scf.condition(%go) %i : index
    }} do {{
    ^bb0(%i: index):
      memref.store %zero, %m[%i] : BUFFER
      %next = {following} : index
      scf.yield %next : index
    }}"""


def _reach(first, goes_on, following):
    visited, i = [], first
    while goes_on(i):
        visited.append(i)
        i = following(i)
    return max(visited)


SECOND_EXIT = """%below = arith.cmpi slt, %i, %c8 : index
%is_set = memref.load %flag[] : memref<i1>
%go = arith.andi %below, %is_set : i1"""

RING = """%r = scf.for %k = %c0 to %n step %c1 iter_args(%slot = %c0) -> index {
  memref.store %zero, %m[%slot] : BUFFER
  %after = arith.addi %slot, %c1 : index
  %is_full = arith.cmpi eq, %after, %c4 : index
  %next = arith.select %is_full, %c0, %after : index
  scf.yield %next : index
}"""

TRIANGLE = """%r = scf.for %row = %c0 to %c8 step %c1 iter_args(%first = %c0) -> index {
  %last = scf.for %column = %c0 to %row step %c1 iter_args(%at = %first) -> index {
    memref.store %zero, %m[%at] : BUFFER
    %next = arith.addi %at, %c1 : index
    scf.yield %next : index
  }
  scf.yield %last : index
}"""

LIFTED = """%r = scf.while (%i = %c2) : (index) -> index {
  %below = arith.cmpi slt, %i, %c8 : index
  %next, %go = scf.if %below -> (index, i1) {
    memref.store %zero, %m[%i] : BUFFER
    %after = arith.addi %i, %c2 : index
    %true = arith.constant true
    scf.yield %after, %true : index, i1
  } else {
    %undefined = ub.poison : index
    %false = arith.constant false
    scf.yield %undefined, %false : index, i1
  }
  scf.condition(%go) %next : index
} do {
^bb0(%i: index):
  scf.yield %i : index
}"""

LOOPS = {
    "not equal": (
        _while("%c1", "%go = arith.cmpi ne, %i, %c8 : index", "arith.addi %i, %c1"),
        _reach(1, lambda i: i != 8, lambda i: i + 1),
    ),
    "not equal, downwards": (
        _while("%c8", "%go = arith.cmpi ne, %i, %c0 : index", "arith.subi %i, %c2"),
        _reach(8, lambda i: i != 0, lambda i: i - 2),
    ),
    "a second exit": (
        _while("%c0", SECOND_EXIT, "arith.addi %i, %c1"),
        _reach(0, lambda i: i < 8, lambda i: i + 1),
    ),
    "doubling": (
        _while("%c1", "%go = arith.cmpi sle, %i, %c8 : index", "arith.shli %i, %c1"),
        _reach(1, lambda i: i <= 8, lambda i: i * 2),
    ),
    "halving": (
        _while("%c8", "%go = arith.cmpi sgt, %i, %c0 : index", "arith.divsi %i, %c2"),
        _reach(8, lambda i: i > 0, lambda i: i // 2),
    ),
    "a ring": (RING, max(k % 4 for k in range(9))),
    "a triangle": (TRIANGLE, sum(range(8)) - 1),
    "lifted from branches": (LIFTED, _reach(2, lambda i: i < 8, lambda i: i + 2)),
}


def _verdict(body, size):
    buffer = f"memref<{size}xf32>"
    arguments = f"%m: {buffer}, %n: index, %flag: memref<i1>"
    return verdicts(checked(arguments, body.replace("BUFFER", buffer)))[-1]


@pytest.mark.parametrize("name", LOOPS)
def test_it_is_safe_just_if_the_buffer_holds_its_last_index(name):
    body, last = LOOPS[name]
    assert _verdict(body, last + 1) is True
    assert _verdict(body, last) is not True


def test_a_counter_that_steps_over_its_end_is_not_held_by_it():
    body = _while("%c1", "%go = arith.cmpi ne, %i, %c8 : index", "arith.addi %i, %c2")
    assert _verdict(body, 100) is not True
