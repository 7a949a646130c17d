"""A condition on the sizes under which a claim holds in every launch, such as `m * n <= 2^31`.

Candidates are guessed, and one is kept only once it is proved for all launches.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from affine import FALSE, TRUE, AffineError, Condition, Expr, Facts, all_of, symbolic_bounds
from inference._interpreter.scope import Need
from inference._kernels.claims import OVERFLOW, Instance, Obligation
from inference._queries.preconditions import Lifter
from inference._rules.needs import plainest
from inference._types.formulas import conjuncts, narrowed

_INT32_END = 1 << 31
_MOST_CHARACTERS = 160  # a longer condition tells an author nothing


def _open(instances: Sequence[Instance]) -> list[tuple[Instance, Obligation, Facts]]:
    found = []
    for instance in instances:
        for each in () if instance.access.point.is_dead else instance.obligations:
            facts = each.point.about(each.claim.condition.variables)
            if not facts.implies(each.claim.condition):
                found.append((instance, each, facts))
    return found


def _at_most(obligation: Obligation, given: Facts) -> Condition:
    """That the greatest value of a narrow integer fits, whatever the masks say."""
    value, bits = obligation.claim.values
    assert isinstance(value, Expr) and isinstance(bits, int)
    return symbolic_bounds(value, obligation.point.loops, facts=given)[1] < 1 << (bits - 1)


def _candidates(
    unproved: list[tuple[Instance, Obligation, Facts]], counts: Sequence[Expr], given: Facts
) -> Iterator[Condition]:
    """They are guessed from the last launch, whose sizes are the most general."""
    last, lifter = unproved[-1][0], Lifter()
    own = [each for instance, each, _ in unproved if instance is last]
    if last.subject.kind == OVERFLOW:
        yield from (count <= _INT32_END for count in counts)
        yield from (count < _INT32_END for count in counts)
        if all(len(each.claim.values) == 2 for each in own):
            yield all_of(_at_most(each, given) for each in own)
        return
    parts = [
        lifter.lift(each.point.scope, Need(part, last.access.op, ""))
        for each in own
        for part in conjuncts(each.claim.condition)
        if not each.point.facts.implies(part)
    ]
    yield all_of(FALSE if part is None else part for part in parts)


def threshold(
    instances: Sequence[Instance], counts: Sequence[Expr], given: Facts, sizes: Sequence[str]
) -> Condition | None:
    """`counts` are the numbers of elements of the tensors, and `given` is what was assumed."""
    try:
        unproved = _open(instances)
        for guess in _candidates(unproved, counts, given) if unproved else ():
            guess = plainest(guess, given)
            is_plain = guess.variables <= set(sizes) and len(str(guess)) <= _MOST_CHARACTERS
            if not is_plain or guess == TRUE or narrowed(given, guess) is None:
                continue
            within = ((narrowed(facts, guess), each.claim) for _, each, facts in unproved)
            if all(facts is None or facts.implies(claim.condition) for facts, claim in within):
                return guess
    except AffineError:
        pass
    return None
