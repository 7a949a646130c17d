"""Finds what the values that a loop carries are in each iteration.

A *slot* is one leaf of one carried value. The body is first run on the guess that no slot changes.
A slot that does change gets a *stand-in*, a variable of which nothing is known, and the body is run
again. What the body makes of the stand-in then gives a better guess:

- an `Update`, if the body adds an amount that is known or overwrites it. That is a closed form.
- an `Invariant`, if it only keeps some bounds. Those are found by `invariants.py`.

For `x = 0; for i = 0 to n: x += 2`, the stand-in `u` becomes `u + 2`, so `x` is `i * 2`.

That takes three runs of the body, and so 3^d runs in a nest that is d deep. So a loop that has been
solved before starts from its last guesses, and one run of the body confirms them. Most of a run's
time goes into its needs, so the first guesses come from a *sketch*, in which none is stated.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from affine import TRUE, AffineError, Condition, Expr, Loop, eq, maximum, select
from inference._interpreter import advancing
from inference._interpreter.choice import choose_number
from inference._interpreter.cursor import Cursor
from inference._interpreter.invariants import Invariant, Transition, find_invariant
from inference._interpreter.scope import tick
from inference._memory.places import one_of
from inference._rules.spaces import Space
from inference._types.formulas import ZERO, in_signed_range
from inference._types.text import integer_type
from inference._types.types import formulas_of
from inference._values.known import (
    Known,
    Listed,
    Shaped,
    form_of,
    leaves,
    place_of_value,
    with_leaves,
    with_place,
)

Slot: TypeAlias = tuple[int, int]  # a carried value, and one of its leaves
_FORM, _PLACE = -1, -2  # in a slot, for a value whose very rank or kind changes, or whose memory
_ELEMENTS = -3  # in a slot, for all the elements of a tensor that has a formula for them


class Update(NamedTuple):
    """What each iteration does to a leaf: it adds `formula` to it, or puts that in its place."""

    formula: Expr
    adds: bool


Guess: TypeAlias = Update | Invariant
_ANYTHING = Invariant()


class Iteration(NamedTuple):
    """One run of a body, from the `carried` values to the `yielded` ones.

    `loop` counts the iterations, if one variable does. `test` is the condition of a `while`.
    """

    here: Cursor
    carried: Sequence[Known]
    yielded: Sequence[Known]
    loop: Loop | None = None
    test: Condition = TRUE

    def leaf(self, slot: Slot) -> tuple[Expr, Expr] | None:
        """The number in the slot, before and after."""
        at, k = slot
        if k < 0 or form_of(self.carried[at]) != form_of(self.yielded[at]):
            return None
        old, new = (number_in(values[at], k) for values in (self.carried, self.yielded))
        return None if old is None or new is None else (old, new)


def number_in(known: Known, k: int) -> Expr | None:
    """A leaf as a number, where a flag is 0 or 1."""
    leaf = next(iter(leaves(known)[k : k + 1]), None)
    return select(leaf, 1, 0) if isinstance(leaf, Condition) else leaf


def patched(here: Cursor, values: Sequence[Known], changes: Mapping[Slot, Expr]) -> list[Known]:
    """The values with some leaves replaced. Whatever is no leaf is forgotten."""
    result: list[Known] = []
    for at, known in enumerate(values):
        new = leaves(known)
        for k, leaf in enumerate(new):
            if (e := changes.get((at, k))) is not None:
                new[k] = e >= 1 if isinstance(leaf, Condition) else e
        value = None if (at, _FORM) in changes else with_leaves(known, new)
        if isinstance(value, Shaped) and any((at, k) in changes for k in range(value.type.rank)):
            value = Shaped(value.type, None, value.place)  # its elements no longer pair up
        if (place := place_of_value(known)) is not None and (at, _PLACE) in changes:
            found = value.type if isinstance(value, Shaped) else None
            value = with_place(value, one_of([None], place.frame.name, found, tick()))
        result.append(value)
    return result


def stand_in(here: Cursor, known: Known, k: int) -> Expr:
    if k < 0:
        return ZERO
    if not isinstance(known, Shaped):
        return here.fresh(is_size=isinstance(known, Listed))
    e, kind = here.fresh(is_size=k < len(known.type.shape)), integer_type(known.type.element)
    if k >= len(formulas_of(known.type)) and kind and 1 < kind.bits < 64 and not kind.is_unsigned:
        here.grant(in_signed_range(e, kind.bits))
    return e


def drifting(run: Iteration) -> list[Slot]:
    """The slots that one run of a body is not proved to keep."""
    found: list[Slot] = []
    for at, (old, new) in enumerate(zip(run.carried, run.yielded, strict=True)):
        if old is None or old is new:
            continue
        if place_of_value(old) not in (None, place_of_value(new)):
            found.append((at, _PLACE))
        if form_of(old) != form_of(new):
            found.append((at, _FORM))
            continue
        for k, leaf in enumerate(leaves(old)):
            pair = run.leaf((at, k))
            is_kept = pair is not None and (pair[0] == pair[1] or run.here.holds(eq(*pair)))
            if leaf is not None and not is_kept:
                found.append((at, k))
    return found


def _iterations(loop: Loop, is_done: bool) -> Expr:
    """How many have run: in all, or else before the current one."""
    if is_done:
        return maximum(0, (loop.upper - loop.lower).ceildiv(loop.step))
    return (loop.var - loop.lower) // loop.step


def _gained(here: Cursor, gain: Expr, loop: Loop, count: Expr) -> Expr:
    """The sum of `gain` over the first `count` iterations."""
    if str(loop.var) not in gain.variables:
        return here.scope.total(gain) * count
    past = here.loop_variable("past", [loop.var])
    weight = here.scope.total(gain.substitute({loop.var: loop.lower + past * loop.step}))
    return Space([Loop(past, 0, count)], facts=here.facts).count(weight)


class Induction:
    """`given` are the updates that are already proved."""

    def __init__(
        self, here: Cursor, inits: Sequence[Known], given: Mapping[Slot, Update] | None = None
    ) -> None:
        self.here, self.inits = here, patched(here, inits, {})
        self.guesses: dict[Slot, Guess] = dict(given or {})
        self.tensors = {at: x for at, x in enumerate(inits) if advancing.has_formula(x)}

    def solve(self, run_body: Callable[[], Iteration]) -> Iteration:
        """Runs the body until the guesses are proved and none gets better, and gives its last
        run."""
        walk, given = self.here.walk, dict(self.guesses)
        counts = self.tensors or any(isinstance(init, Expr) for init in self.inits)
        if counts and not walk.is_sketching and self.here.operation not in walk.guesses:
            walk.is_sketching, first_event = True, len(walk.events)
            try:
                self._solve(run_body)
            finally:
                del walk.events[first_event:]
                walk.is_sketching, self.guesses = False, given
        return self._solve(run_body)

    def _solve(self, run_body: Callable[[], Iteration]) -> Iteration:
        walk, op = self.here.walk, self.here.operation
        first_event = len(walk.events)

        def run_again() -> Iteration:
            del walk.events[first_event:]
            return run_body()

        recalled = self._recalled(walk.guesses.get(op, {}))
        self.guesses |= recalled
        while wrong := self._wrong(run := run_again(), recalled):
            self.guesses |= dict.fromkeys(wrong, _ANYTHING)
            recalled = {slot: guess for slot, guess in recalled.items() if slot not in wrong}
        while not run.here.scope.is_dead and (better := self._better(run)):
            self.guesses |= better
            run = run_again()
        for at in self.tensors:
            if isinstance(self.guesses.get((at, _ELEMENTS)), Update):
                self._advance(run, at)  # this notes the limits that its closed form rests on
        walk.guesses[op] = self.guesses
        return run

    def _recalled(self, earlier: Mapping[Slot, Guess]) -> dict[Slot, Guess]:
        """The earlier guesses that still fit the values. One that names a lost variable is
        dropped."""
        return {
            (at, k): guess if self._may_try(guess) else _ANYTHING
            for (at, k), guess in earlier.items()
            if (at, k) not in self.guesses and at < len(self.inits)
            if k < 0 or number_in(self.inits[at], k) is not None
        }

    def _may_try(self, guess: Guess) -> bool:
        if isinstance(guess, Update):
            return self.here.is_visible(advancing.at_the_origin(guess.formula))
        return all(map(self.here.is_visible, guess.at(ZERO, ZERO)))

    def _wrong(self, run: Iteration, recalled: Mapping[Slot, Guess]) -> list[Slot]:
        if run.here.scope.is_dead:
            return []
        wrong = [slot for slot in drifting(run) if slot not in self.guesses]
        return wrong + [
            slot
            for slot, guess in recalled.items()
            if guess != _ANYTHING and not self._is_confirmed(run, slot, guess)
        ]

    def _advance(self, run: Iteration, at: int) -> Update | None:
        if run.loop is None or at not in self.tensors:
            return None
        gain = advancing.gain_of(self.here, run.here, run.carried[at], run.yielded[at])
        return None if gain is None else Update(gain, adds=True)

    def _is_confirmed(self, run: Iteration, slot: Slot, guess: Guess) -> bool:
        if slot[1] == _ELEMENTS:
            return self._advance(run, slot[0]) == guess
        if (transition := self._transition(run, slot)) is None:
            return False
        if isinstance(guess, Invariant):
            return transition.keeps(guess)
        expected = transition.old + guess.formula if guess.adds else guess.formula
        return transition.new == expected or run.here.holds(eq(transition.new, expected))

    def _transition(self, run: Iteration, slot: Slot) -> Transition | None:
        pair, start = run.leaf(slot), number_in(self.inits[slot[0]], slot[1])
        if pair is None or start is None:
            return None
        return Transition(self.here, run.here, start, *pair, run.test, run.loop is not None)

    def _better(self, run: Iteration) -> dict[Slot, Guess]:
        """Closed forms come first, since with one in place another slot may get one too."""
        open_slots = [slot for slot, guess in self.guesses.items() if isinstance(guess, Invariant)]
        moves = {slot: move for slot in open_slots if (move := self._transition(run, slot))}
        found: dict[Slot, Guess] = {}
        for slot, move in moves.items():
            if run.loop is not None and (update := self._update(run, run.loop, move)):
                found[slot] = update
        for at in self.tensors:
            if not isinstance(self.guesses.get((at, _ELEMENTS)), Update):
                if update := self._advance(run, at):
                    found[at, _ELEMENTS] = update
        stand_ins = frozenset().union(*(move.old.variables for move in moves.values()))
        for slot, move in () if found else moves.items():
            is_number = isinstance(leaves(self.inits[slot[0]])[slot[1]], Expr)
            if is_number and self.guesses[slot] == _ANYTHING:
                if (invariant := find_invariant(move, stand_ins)) != _ANYTHING:
                    found[slot] = invariant
        # Other invariants were found as if a number that overflows did not.
        overflowing: dict[Slot, Guess] = {
            s: g for s, g in found.items() if isinstance(g, Invariant) and g.overflows
        }
        return overflowing or found

    def _update(self, run: Iteration, loop: Loop, move: Transition) -> Update | None:
        scope, gain = run.here.scope, move.new - move.old
        if not scope.varies(move.new.variables):
            return Update(move.new, adds=False)
        if scope.varies(gain.variables):
            return None
        if str(loop.var) in gain.variables:
            gain = run.here.simplify(gain)
            try:
                for here, is_done in ((run.here, False), (self.here, True)):
                    _gained(here, gain, loop, here.scope.total(_iterations(loop, is_done)))
            except AffineError:
                return None
        return Update(gain, adds=True)

    def values(self, here: Cursor, loop: Loop | None, is_done: bool = False) -> list[Known]:
        """The carried values once the loop is done, or else at the start of an iteration."""
        changes, count = {}, None
        if loop is not None and self.guesses:
            count = _iterations(loop, is_done)
            count = here.scope.total(count) if is_done else count  # an empty loop may have step 0
        for (at, k), guess in self.guesses.items():
            start = number_in(self.inits[at], k) if k >= 0 else None
            if isinstance(guess, Update) and not (loop is None or count is None or start is None):
                changes[at, k] = self._closed_form(here, guess, start, loop, count)
                continue
            changes[at, k] = e = stand_in(here, self.inits[at], k)
            if isinstance(guess, Invariant) and guess != _ANYTHING and start is not None:
                guess.impose(here, e, start, count)
        values = patched(here, self.inits, changes)
        for at, first in self.tensors.items():
            update = self.guesses.get((at, _ELEMENTS))
            gained = (
                update.formula * count if isinstance(update, Update) and count is not None else None
            )
            values[at] = advancing.advanced(here, first, values[at], gained)
        return values

    @staticmethod
    def _closed_form(here: Cursor, update: Update, start: Expr, loop: Loop, count: Expr) -> Expr:
        if update.adds:
            return here.simplify(start + _gained(here, update.formula, loop, count))
        previous = loop.lower + (count - 1) * loop.step
        latest = here.scope.total(update.formula.substitute({loop.var: previous}))
        return choose_number(here, count >= 1, latest, start)
