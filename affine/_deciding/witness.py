"""Finding integer points by evaluation alone: greedy trials, enumeration and shrinking."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, final

from mypy_extensions import mypyc_attr

from affine._deciding.budgets import (
    CORNER_DISTANCE,
    CUBE_POINTS,
    FAR,
    SHRINK_ROUNDS,
    VALUES_PER_VARIABLE,
)
from affine._deciding.corners import BOTH, DOWN, UP
from affine._deciding.ranges import EVERYTHING, Interval
from affine._errors import LimitError
from affine._values.condition import ANY, ZERO_VALUED, Condition, is_false, variables_of
from affine._values.condition_walks import accepts, holds_at
from affine._values.expr import PRODUCT, Atom
from affine._values.order import sort_atoms
from affine._values.traverse import Point, Probe, UndefinedError, mentions

_NO_ROOM: Final = Interval(1, 0)


@final
@mypyc_attr(acyclic=True)
class Dice:
    """A seeded generator, so that answers are the same on every run and every Python."""

    def __init__(self, seed: int) -> None:
        self.state = (seed * 7919 + 13) % 32749

    def roll(self, sides: int) -> int:
        self.state = (self.state * 16807 + 11) % 32749
        return self.state % sides


def all_hold(conditions: list[Condition], values: dict[Atom, int]) -> bool:
    """Whether every condition is seen to be defined and true."""
    try:
        return _all_hold_at(conditions, Probe(values))
    except LimitError:
        return False


def _all_hold_at(conditions: list[Condition], point: Point) -> bool:
    try:
        for condition in conditions:
            if not holds_at(condition, point):
                return False
    except UndefinedError:
        return False
    return True


def pick(interval: Interval, dice: Dice, spread: int) -> int:
    """A value of the interval: often an end, as that is where claims break."""
    low, high, choice = interval.low, interval.high, dice.roll(4)
    if low is not None and high is not None:
        if choice < 2:
            return high if choice else low
        return low + dice.roll(max(high - low + 1, 1))
    # Variables differ in scale, so that a quotient of two is not always small.
    distance = dice.roll(spread if choice > 1 else 4)
    if low is not None:
        return low + distance
    return high - distance if high is not None else dice.roll(spread + spread // 2) - spread // 2


def _near_side(interval: Interval) -> Interval:
    """Without an end that is only the limit of a machine integer. Few facts hold out there."""
    if interval.low is not None and interval.high is not None:
        if abs(interval.low) < FAR < interval.high:
            return Interval(interval.low, None)
    return interval


def _corner(room: Interval, leaning: int, dice: Dice, seed: int) -> int:
    """The end that a variable leans to. If it leans both ways, the first guess is its largest."""
    if leaning == BOTH:
        if seed < 2:
            high = room.high
            return room.nearest(0) if high is None else high
        leaning = dice.roll(3)
    if leaning != UP and leaning != DOWN:
        return room.nearest(0)
    end, distance = room.high if leaning == UP else room.low, CORNER_DISTANCE << (seed % 4 * 10)
    return room.nearest(0) + (distance if leaning == UP else -distance) if end is None else end


@final
@mypyc_attr(acyclic=True)
class _Board(Probe):
    """A point that is filled in one variable at a time, and keeps what the earlier ones decide."""

    def __init__(self) -> None:
        super().__init__({})
        self.recent: list[Atom] = []

    def record(self, atom: Atom, value: int) -> int:
        self.computed[atom] = value
        self.recent.append(atom)
        return value

    def assign(self, v: Atom, value: int) -> None:
        """`v` is a new variable, or the one that was assigned last."""
        self.values[v] = value
        if self.recent:
            for atom in self.recent:
                if atom.mask & v.mask:
                    del self.computed[atom]
            self.recent = []

    def room(self, v: Atom, c: Condition) -> Interval:
        """The values of `v` that meet a comparison in which it is linear, or else all."""
        e, slope, rest = c.expr, 0, c.expr.const
        for i in range(len(e.atoms)):
            atom = e.atoms[i]
            if atom is v:
                slope += e.coeffs[i]
            elif not mentions(atom, v):
                rest += e.coeffs[i] * self.atom_value(atom)
            elif atom.kind != PRODUCT:
                return EVERYTHING
            else:
                weight, is_seen = e.coeffs[i], False
                for factor in atom.factors:
                    if factor is v and not is_seen:
                        is_seen = True
                    elif mentions(factor, v):
                        return EVERYTHING
                    else:
                        weight *= self.atom_value(factor)
                slope += weight
        if slope == 0:
            return EVERYTHING if accepts(c.kind, rest) else _NO_ROOM
        if c.kind == ZERO_VALUED:
            return _NO_ROOM if rest % slope else Interval(-rest // slope, -rest // slope)
        return Interval(-(rest // slope), None) if slope > 0 else Interval(None, rest // -slope)

    def room_in_some(self, v: Atom, c: Condition, room: Interval, first: int) -> Interval:
        """The part of `room` that may meet one alternative: the first possible from `first` on."""
        found = _NO_ROOM
        for at in range(len(c.parts)):
            part = c.parts[(first + at) % len(c.parts)]
            allowed = self.room(v, part) if part.kind <= ZERO_VALUED else EVERYTHING
            if room.lies_within(allowed):
                return room
            if found.is_empty():
                found = room.meet(allowed)
        return found

    def meets(self, conditions: list[Condition]) -> bool:
        """A condition that fails is moved to the front, as it is likely to fail again."""
        at = 0
        try:
            while at < len(conditions) and holds_at(conditions[at], self):
                at += 1
        except (UndefinedError, LimitError):
            return False
        if at == len(conditions):
            return True
        conditions.insert(0, conditions.pop(at))
        return False


@final
@mypyc_attr(acyclic=True)
class Trials:
    """Assigns variables one by one, each to a value that the conditions complete so far allow.

    `variables` ascend, and cover the conditions. Each stays within its `bounds`. `residues` are
    known of the points that meet the conditions, and only save time.
    """

    def __init__(
        self,
        conditions: list[Condition],
        variables: list[Atom],
        bounds: dict[Atom, Interval],
        residues: dict[Atom, tuple[int, int]],
    ) -> None:
        self.conditions = conditions
        self.variables = variables
        self.bounds = bounds
        self.residues = residues

    def find(self, first: int, count: int) -> dict[Atom, int] | None:
        """The first success of `count` trials. Trial 0 takes the smallest values."""
        for seed in range(first, first + count):
            values = self._attempt(seed, None)
            if values is not None:
                return values
        return None

    def find_far(self, leanings: dict[Atom, int], count: int) -> dict[Atom, int] | None:
        """The first success of `count` trials that take each variable to an end of its room."""
        for seed in range(count):
            values = self._attempt(seed, leanings)
            if values is not None:
                return values
        return None

    def near_origin(self) -> dict[Atom, int] | None:
        """The first point that works in a small cube, for equations that trials rarely hit."""
        side = 1
        while side < CUBE_POINTS and (side + 1) ** len(self.variables) <= CUBE_POINTS:
            side += 1
        cube: dict[Atom, Interval] = {}
        for v in self.variables:
            known = self.bounds.get(v, EVERYTHING)
            first = known.nearest(-(side // 2))
            cube[v] = known.meet(Interval(first, first + side - 1))
        try:
            for point in every_point(self.conditions, self.variables, cube):
                return point.values
        except LimitError:
            pass
        return None

    def _order(self, seed: int, dice: Dice) -> list[Atom]:
        order = list(self.variables)
        if seed % 4 == 1:
            order.reverse()
        elif seed % 4:
            for at in range(1, len(order)):
                other = dice.roll(at + 1)
                order[at], order[other] = order[other], order[at]
        return order

    def _attempt(self, seed: int, leanings: dict[Atom, int] | None) -> dict[Atom, int] | None:
        dice, board = Dice(seed), _Board()
        order = self._order(seed, dice)
        place = {order[at]: at for at in range(len(order))}
        due: list[list[Condition]] = [[] for _ in order]
        for c in self.conditions:
            last = -1
            for v in variables_of(c):
                last = max(last, place[v])
            if last >= 0:
                due[last].append(c)
            elif is_false(c):
                return None
        for at in range(len(order)):
            leaning = 0 if leanings is None else leanings.get(order[at], BOTH)
            if not self._settle(board, order[at], due[at], seed, dice, leaning):
                return None
        return board.values

    def _settle(
        self, board: _Board, v: Atom, due: list[Condition], seed: int, dice: Dice, leaning: int
    ) -> bool:
        room = self.bounds.get(v, EVERYTHING)
        others: list[Condition] = []
        try:
            for c in due:
                allowed = board.room(v, c) if c.kind <= ZERO_VALUED else EVERYTHING
                if allowed is EVERYTHING:
                    others.append(c)
                else:
                    room = room.meet(allowed)
            for c in others:
                if c.kind == ANY:
                    room = board.room_in_some(v, c, room, dice.roll(len(c.parts)) if seed else 0)
        except (UndefinedError, LimitError):
            return False
        if room.is_empty():
            return False
        start = room.nearest(0)
        if leaning:
            start = _corner(room, leaning, dice, seed)
        elif seed % 5 == 2:  # small values, which a limit on a product or a sum leaves room for
            start = room.nearest(start + dice.roll(3))
        elif seed:
            start = pick(room if seed % 8 == 7 else _near_side(room), dice, 4 + seed % 8 * 4)
        stride = 1
        if v in self.residues:
            stride, residue = self.residues[v]
            start += (residue - start) % stride
        tried = 0
        for step in range(2 * VALUES_PER_VARIABLE):
            value = start + stride * ((step + 1) // 2 if step % 2 else -(step // 2))
            if room.has(value):
                board.assign(v, value)
                if board.meets(others):
                    return True
                tried += 1
                if tried == VALUES_PER_VARIABLE:
                    break
        return False


def variables_among(conditions: list[Condition]) -> list[Atom]:
    """Ascending."""
    variables = list({v: None for c in conditions for v in variables_of(c)})
    sort_atoms(variables)
    return variables


def shrunk(conditions: list[Condition], values: dict[Atom, int]) -> dict[Atom, int]:
    """A point that still meets the conditions, with each value moved toward 0."""
    values = dict(values)
    watchers: dict[Atom, list[Condition]] = {}
    for c in conditions:
        for v in variables_of(c):
            watchers.setdefault(v, []).append(c)
    for _ in range(SHRINK_ROUNDS):
        before = dict(values)
        for v, watching in watchers.items():
            best = values[v]
            step = abs(best)
            while step and best:
                values[v] = best - step if best > 0 else best + step
                if all_hold(watching, values):
                    best = values[v]
                step = min(step // 2, abs(best))
            values[v] = best
        if before == values:
            break
    return values


def every_point(
    conditions: list[Condition], variables: list[Atom], bounds: dict[Atom, Interval]
) -> Iterator[Point]:
    """The points that meet the conditions, in a box with both ends for each variable.

    A point that cannot be evaluated raises `LimitError`, as skipping it would fake a proof.
    """
    lows = [bounds[v].low or 0 for v in variables]
    highs = [bounds[v].high or 0 for v in variables]
    values = {variables[at]: lows[at] for at in range(len(variables))}
    at = 0 if all(lows[at] <= highs[at] for at in range(len(lows))) else -1
    while at >= 0:
        point = Probe(values)
        if _all_hold_at(conditions, point):
            yield point
            values = values.copy()
        at = len(variables) - 1
        while at >= 0 and values[variables[at]] == highs[at]:
            values[variables[at]] = lows[at]
            at -= 1
        if at >= 0:
            values[variables[at]] += 1
