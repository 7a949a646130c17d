"""The methods of the prover, and the table `TIERS` of when each runs.

A claim that intervals do not settle goes down the table, until a tier proves it or finds a point
that breaks it. A tier is a method, a test of whether it applies, and a budget. A method that is
cheap with a small budget and strong with a large one has a row for each.

Under `0 <= i < n ceildiv t`, no sample breaks `i * t < n`. Elimination then replaces `i` by its
upper bound, and the division by its own, and what is left holds by intervals. So that tier
proves the claim, and isl is never loaded.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from affine._deciding.algebra import unproved
from affine._deciding.budgets import (
    ALGEBRAIC,
    ALTERNATIVES,
    CASE,
    ENUMERATION_WORK,
    FACTOR_VALUES,
    FIRST_CORNERS,
    FIRST_STEPS,
    FIRST_TRIALS,
    LAST_CORNERS,
    LAST_TRIALS,
    LINEAR_TRIALS,
    LINEAR_WORK,
    NEARBY_FACTS,
    NONLINEAR_WORK,
    QUICK,
    QUICK_DEPTH,
    REPHRASED_FACTS,
    SAMPLES,
    SMALL_VALUE,
    Effort,
)
from affine._deciding.cases import Case, flag_of, split, without_constants
from affine._deciding.consistency import extension
from affine._deciding.corners import leanings
from affine._deciding.digits import Digits
from affine._deciding.grounds import Grounds, Question, Rephraser
from affine._deciding.knowledge import flattened
from affine._deciding.windows import window
from affine._deciding.witness import every_point
from affine._errors import AffineError, LimitError
from affine._isl.context import OutOfBudgetError
from affine._values.condition import (
    ALL,
    ANY,
    NONNEGATIVE,
    NONZERO,
    ZERO_VALUED,
    Condition,
    compare_conditions,
    conjuncts,
    exprs_of,
    is_false,
    is_true,
    negate,
    variables_of,
)
from affine._values.condition_walks import is_affine
from affine._values.expr import MIN, Atom, Expr, depth_of, divides
from affine._values.traverse import Point, variables_in


def refutation(
    grounds: Grounds, claim: Condition, effort: Effort, helper: Rephraser | None
) -> Point | None:
    """A point that breaks the claim and meets the facts connected to it, or None if the claim is
    proved. Raises `OutOfBudgetError` if it is undecided."""
    if is_false(claim):
        return grounds.samples().point(0)
    if grounds.ranges.truth(claim):
        return None
    question = Question(grounds, claim, effort, helper)
    if _is_settled(question):
        return question.counterexample
    raise OutOfBudgetError(question.obstacle)


def decided(grounds: Grounds, claim: Condition) -> bool | None:
    """Whether a claim that intervals leave open always holds, by the effort of the grounds."""
    if any(depth_of(e) > QUICK_DEPTH for e in exprs_of(claim)):
        return None
    question = Question(grounds, claim, grounds.effort, None)
    try:
        return question.counterexample is None if _is_settled(question) else None
    except OutOfBudgetError:
        return None


def _is_settled(question: Question) -> bool:
    for tier in TIERS:
        if tier.applies(question) and tier.method(question, tier.budget):
            return True
    return False


def _proves(grounds: Grounds, claim: Condition) -> bool:
    known = grounds.ranges.truth(claim)
    return decided(grounds, claim) is True if known is None else known


def by_samples(q: Question, count: int) -> bool:
    """Evaluates the claim at points that all claims under these facts share."""
    samples = q.grounds.samples()
    q.counterexample = samples.refuting(q.claim, 0, 1)
    if q.counterexample is not None or q.grounds.knowledge.has(q.claim):
        return True
    q.counterexample = samples.refuting(q.claim, 1, count)
    return q.counterexample is not None


def by_trials(q: Question, count: int) -> bool:
    """Guesses points against this very claim."""
    count = count or q.effort.trials
    if count <= q.effort.trials:
        return q.is_refuted_by(q.trials().find(0, count))
    found = q.trials().find(q.effort.trials, count)
    return q.is_refuted_by(found or q.trials().near_origin())


def by_corners(q: Question, count: int) -> bool:
    """Pushes each variable as far as it goes, in the direction that harms the claim."""
    return q.is_refuted_by(q.trials().find_far(leanings(negate(q.claim)), count))


def by_elimination(q: Question, steps: int) -> bool:
    """Replaces one atom at a time by a symbolic bound."""
    q.claim = unproved(q.claim, q.grounds.ranges, q.grounds.samples(), steps or q.effort.steps)
    return is_true(q.claim)


def by_enumeration(q: Question, work: int) -> bool:
    """Evaluates every point of a box that misses no behaviour."""
    trials = q.trials()
    box = window(trials.conditions, trials.variables, q.grounds.knowledge.bounds, [], work)
    if box is None:
        return False
    try:
        for point in every_point(trials.conditions, trials.variables, box):
            return q.is_refuted_by(point.values)
    except LimitError as error:
        raise OutOfBudgetError(str(error)) from None  # no other tier could evaluate it either
    return True


def by_digits(q: Question, cases: int) -> bool:
    """Splits the equalities that a counterexample would meet into those of their digits."""
    grounds, denial = q.grounds, conjuncts(negate(q.claim))
    conditions = grounds.against(q.claim)
    zeros = [c.expr for c in conditions if c.kind == ZERO_VALUED]
    if all(zero.is_affine for zero in zeros) and not any(c.kind == ZERO_VALUED for c in denial):
        return False
    limits = [c for c in denial if c.kind == NONNEGATIVE]
    known = extension(grounds.knowledge, limits, 0) if limits else grounds.knowledge
    if known is None:
        return True
    within = Grounds(known, ALGEBRAIC) if limits else grounds
    try:
        digits = Digits(within.ranges, within.samples(), zeros)
        if digits.clash_with(conditions):
            return True
        found = q.digits = digits.equalities()
        # Without the products, isl is quick, and the digits may be all that it lacked.
        linear = [c for c in found + conditions if is_affine(c)]
        is_news = any(is_affine(c) for c in found)
        return is_news and not q.is_linear() and grounds.find(linear, cases) is None
    except (AffineError, OutOfBudgetError):  # a limit, or a divisor that the equalities make 0
        return False


def by_rephrasing(q: Question, most: int) -> bool:
    """Asks again, of the simplified claim. Facts that are few are then simplified to match it."""
    helper, grounds = q.helper, q.grounds
    plainer = q.claim if helper is None else helper.rephrased(q.claim)
    if helper is None or compare_conditions(plainer, q.claim) == 0:
        return False
    try:
        q.counterexample = refutation(grounds, plainer, QUICK, None)
        return True
    except OutOfBudgetError:
        facts = grounds.knowledge.connected(variables_of(q.claim))
    rephrased = [helper.rephrased(c) for c in facts] if len(facts) <= most else []
    news = [c for c in flattened(rephrased) if c not in facts]
    known = extension(grounds.knowledge, news, 0) if news else None
    return known is not None and _proves(Grounds(known, QUICK), plainer)


def by_alternatives(q: Question, most: int) -> bool:
    """`a or b` holds if `b` does where `a` fails."""
    claim = q.claim
    if claim.kind != ANY or len(claim.parts) > most:
        return False
    for part in claim.parts:
        others = flattened([negate(other) for other in claim.parts if other is not part])
        known = extension(q.grounds.knowledge, others, 0)
        if known is None or _proves(Grounds(known, ALGEBRAIC), part):
            return True
    return False


def by_quotients(q: Question, cases: int) -> bool:
    """Under `n mod t == 0`, asks again with `t * n` in place of `n`."""
    quotients = q.grounds.quotients_for(exprs_of(q.claim))
    if quotients is None:
        return False
    try:
        grounds, claim = q.grounds.in_quotients(quotients), quotients.restate(q.claim)
        if _proves(grounds, claim):
            return True
        return q.effort.is_exhaustive and grounds.find(grounds.against(claim), cases) is None
    except (AffineError, OutOfBudgetError):  # a limit, or a divisor that the facts make 0
        return False


def by_cases(q: Question, most: int) -> bool:
    """Asks for each value of a choice's flag, or of a factor with at `most` so many values."""
    variables = q.trials().variables
    if not q.effort.splits or flag_of(q.trials().conditions, q.grounds.ranges, most) is None:
        return False
    pending = [Case(q.grounds.knowledge, q.claim)]
    try:
        for _ in range(q.effort.splits):
            case = pending.pop()
            grounds = Grounds(case.knowledge, CASE)
            rest = without_constants(case.claim, grounds.ranges)
            if not grounds.ranges.truth(rest):
                facts = case.knowledge.connected(variables_of(rest))
                flag = flag_of([rest, *facts], grounds.ranges, most)
                if flag is not None:
                    ends = grounds.ranges.atom_interval(flag)
                    pending.extend(split(case.knowledge, rest, variables, flag, ends))
                else:
                    point = refutation(grounds, rest, CASE, None)
                    if point is not None:
                        return q.is_refuted_by({v: point.atom_value(v) for v in variables})
            if not pending:
                return True
    except (OutOfBudgetError, AffineError):  # or a case makes a divisor 0
        pass
    return False


def by_isl(q: Question, nearby: int) -> bool:
    """Searches polyhedra. Where the facts are many, those `nearby` are first tried alone."""
    conditions = (q.digits or []) + q.grounds.against(q.claim)
    if len(conditions) > nearby:
        try:
            if q.grounds.find(_nearest(conditions, q.claim, nearby), QUICK.cases) is None:
                return True
        except OutOfBudgetError:
            pass
    try:
        q.is_refuted_by(q.grounds.find(conditions, q.effort.cases))
    except OutOfBudgetError as error:
        q.obstacle = str(error)
        return False
    return True


def _nearest(conditions: list[Condition], claim: Condition, count: int) -> list[Condition]:
    """The conditions fewest shared variables away from the claim. What they prove, all would."""
    uses = [variables_of(c) for c in conditions]
    users: dict[Atom, list[int]] = {}
    for at, used in enumerate(uses):
        for v in used:
            users.setdefault(v, []).append(at)
    chosen = dict.fromkeys(range(len(conditions) - len(conjuncts(negate(claim))), len(conditions)))
    frontier = variables_in(exprs_of(claim))
    reached = 0
    while reached < len(frontier) and len(chosen) < count:
        for at in users.pop(frontier[reached], [])[:count]:
            chosen[at] = None
            frontier.extend(uses[at])
        reached += 1
    return [conditions[at] for at in chosen]


def _always(q: Question) -> bool:
    return True


def _divides_in_a_box(q: Question) -> bool:
    """With no facts to meet, a trial costs less than one step of a proof."""
    return q.grounds.knowledge.is_box and divides(q.claim.expr)


def _linear(q: Question) -> bool:
    return q.is_linear()


def _nonlinear(q: Question) -> bool:
    return not q.is_linear()


def _with_isl(q: Question) -> bool:
    return q.effort.cases > 0


def _linear_with_isl(q: Question) -> bool:
    return q.effort.cases > 0 and q.is_linear()


def _nonlinear_with_isl(q: Question) -> bool:
    return q.effort.cases > 0 and not q.is_linear()


def _has_corners(q: Question) -> bool:
    """Trials stay near 0, and so short of the constant in a claim such as `i < min(n, 512)`."""
    if not q.is_linear():
        return q.effort.is_exhaustive
    return q.effort.cases > 0 and q.claim.kind < ALL and _has_large_constant(q.claim.expr)


def _has_large_constant(e: Expr) -> bool:
    return any(atom.kind >= MIN and atom.weight > SMALL_VALUE for atom in e.atoms)


def _has_alternatives(q: Question) -> bool:
    """A broadcast asks `size != 1 or index == 0`, for which it would be a pity to load isl."""
    parts = q.claim.parts
    is_broadcast = len(parts) == 2 and (parts[0].kind == NONZERO or parts[1].kind == NONZERO)
    return q.effort.cases > 0 and (is_broadcast or not q.is_linear())


def _hard_for_isl(q: Question) -> bool:
    return q.effort.cases == 0 or not q.is_linear()


def _exhaustive(q: Question) -> bool:
    return q.effort.is_exhaustive


def _nonlinear_exhaustive(q: Question) -> bool:
    return q.effort.is_exhaustive and not q.is_linear()


@final
class Tier:
    """`method` tells whether it has settled the question. With a `budget` of 0, the effort's
    is used."""

    def __init__(
        self,
        method: Callable[[Question, int], bool],
        applies: Callable[[Question], bool],
        budget: int,
    ) -> None:
        self.method = method
        self.applies = applies
        self.budget = budget


TIERS: Final = [
    Tier(by_samples, _always, SAMPLES),
    Tier(by_trials, _divides_in_a_box, FIRST_TRIALS),
    Tier(by_elimination, _always, FIRST_STEPS),
    Tier(by_enumeration, _linear, LINEAR_WORK),
    Tier(by_trials, _linear, LINEAR_TRIALS),
    Tier(by_trials, _nonlinear, 0),
    Tier(by_corners, _has_corners, FIRST_CORNERS),
    Tier(by_elimination, _hard_for_isl, 0),
    Tier(by_enumeration, _nonlinear_with_isl, NONLINEAR_WORK),
    Tier(by_digits, _with_isl, QUICK.cases),
    Tier(by_rephrasing, _nonlinear_with_isl, REPHRASED_FACTS),
    Tier(by_alternatives, _has_alternatives, ALTERNATIVES),
    Tier(by_quotients, _nonlinear_with_isl, QUICK.cases),
    Tier(by_cases, _with_isl, 2),
    Tier(by_isl, _with_isl, NEARBY_FACTS),
    Tier(by_elimination, _linear_with_isl, 0),
    Tier(by_corners, _exhaustive, LAST_CORNERS),
    Tier(by_trials, _exhaustive, LAST_TRIALS),
    Tier(by_cases, _nonlinear_exhaustive, FACTOR_VALUES),
    Tier(by_enumeration, _exhaustive, ENUMERATION_WORK),
]
