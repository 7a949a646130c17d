"""How hard the prover tries: every budget, with its reason.

All count operations and never time, so answers repeat. A budget decides only whether an answer is
found, and never what it is. Those of a single call of isl are in `_isl`, which lies below.
"""

from __future__ import annotations

from typing import Final, final


@final
class Effort:
    def __init__(
        self, *, steps: int, trials: int, splits: int, cases: int, is_exhaustive: bool
    ) -> None:
        self.steps: Final = steps  # goals that elimination may form
        self.trials: Final = trials  # points guessed against a claim with products
        self.splits: Final = splits  # cases that the flags of choices may be split into
        self.cases: Final = cases  # polyhedra that isl may examine; with 0, elimination is last
        self.is_exhaustive: Final = is_exhaustive  # whether to go on where isl gives up


# For a claim that the user asks about.
FULL: Final = Effort(steps=900, trials=24, splits=400, cases=600, is_exhaustive=True)
# For a side condition, where no answer only means that a rewrite is not made.
QUICK: Final = Effort(steps=600, trials=12, splits=80, cases=24, is_exhaustive=False)
# For one case of a claim that has been split.
CASE: Final = Effort(steps=200, trials=4, splits=0, cases=24, is_exhaustive=False)
# After a change to quotients. Most of what holds there is settled by cancelling, and its products
# are of a higher degree, on which isl is slow.
ALGEBRAIC: Final = Effort(steps=160, trials=4, splits=0, cases=0, is_exhaustive=False)

# --- The tiers

# Points that all claims share. Eight refute most false guesses of the simplifier.
SAMPLES: Final = 8
# A side condition that is nested deeper is seldom proved, and is asked at every level.
QUICK_DEPTH: Final = 12
# The smallest point and one random one, before any proof is tried.
FIRST_TRIALS: Final = 2
# Most proofs are short, and a long one is wasted on a claim that trials can break.
FIRST_STEPS: Final = 32
# isl decides a linear claim anyway, so trials only save its start.
LINEAR_TRIALS: Final = 4
# Only costlier tiers come after these, so they may be many.
LAST_TRIALS: Final = 96
# The likeliest corners, before isl spends seconds on large products.
FIRST_CORNERS: Final = 3
# Enough to try each end of the few variables that lean both ways.
LAST_CORNERS: Final = 32
# In points times operations. Up to here, enumeration is faster than isl.
LINEAR_WORK: Final = 400
# The same for a claim with products, on which isl is slower.
NONLINEAR_WORK: Final = 20_000
# The last resort, which may take about a second.
ENUMERATION_WORK: Final = 2_000_000
# Each part of an `or` needs a digest of its own.
ALTERNATIVES: Final = 4
# Two programs of a kernel have about 30 facts, with the ends of their ranges.
REPHRASED_FACTS: Final = 48
# isl's time grows steeply with the rows, and most proofs use the nearest.
NEARBY_FACTS: Final = 32
# Two factors with so many values each still fit the splits of the full effort.
FACTOR_VALUES: Final = 16
# isl branches on so few flags faster, unless one is in a product.
FEW_FLAGS: Final = 2
# Residues at which a polynomial is evaluated: three factors modulo 8.
RESIDUE_CASES: Final = 512
# Each change of variables raises the degree of the facts.
QUOTIENT_STEPS: Final = 12
# The periods of more variables multiply to a box that is too large.
PERIODIC_VARIABLES: Final = 4

# --- Elimination and digits

# A proof takes one step for each index and each division of an address.
ELIMINATION_DEPTH: Final = 14
# In terms. A goal that has grown so far does not shrink again.
LONGEST_GOAL: Final = 64
# Each fact about an atom is one more branch at every step.
RELATIONS_PER_ATOM: Final = 12
# Goals that elimination may form to bound all the digits of one claim.
DIGIT_STEPS: Final = 600
# A digit is usually bounded by one fact or one definition on each side.
FIRST_RADIX_STEPS: Final = 6
# Several digits below a padded stride take longer, but one radix must leave steps for others.
RADIX_STEPS: Final = 100
# Each round undoes one level of division in an index.
DIGIT_ROUNDS: Final = 8
# An address of rank 8 gives about 30 equalities.
DIGIT_ZEROS: Final = 96
# In terms. Each term offers a radix, and each radix costs a division.
LONGEST_ADDRESS: Final = 64
# Constant radixes of one sum, which has one for each dim.
RADIXES: Final = 16
# In one equation of products. A reshape has one for each tiled dim.
UNROUNDED_QUOTIENTS: Final = 6

# --- Trials and counterexamples

# Neighbouring values that a trial tries, which cover a period of 32.
VALUES_PER_VARIABLE: Final = 34
# Points near the origin: 16 values for each of three variables.
CUBE_POINTS: Final = 4096
# Shrinking one value can free another, but seldom a third time.
SHRINK_ROUNDS: Final = 3
# An end past this is the limit of a machine integer, where few facts hold.
FAR: Final = 1 << 24
# How far a corner lies where there is no end: past the usual constants.
CORNER_DISTANCE: Final = 1 << 12
# A sample that is not found falls back to the witness.
TRIALS_PER_SAMPLE: Final = 5
# For a point of new facts, before isl is loaded to find one.
WITNESS_TRIALS: Final = 12
# A quarter of the full effort, since every `assume` may pay for it.
WITNESS_CASES: Final = 150
# A counterexample within this is easy to check by hand.
TINY_VALUE: Final = 5
# The first radius within which isl looks for a smaller one, and its growth.
SMALL_VALUE: Final = 16

# --- Digesting facts

# A component of so few facts is digested anew at each `assume`.
QUICKLY_DIGESTED: Final = 16
# Past so many linked facts, a question first goes to those beside it.
SLOWLY_DIGESTED: Final = 64
# Past this, it pays to drop the facts that ranges imply.
FEW_FACTS: Final = 12
# Bounds that creep along a cycle of facts would never stop.
PROPAGATION_ROUNDS: Final = 4
# Each minimum that is undone doubles the facts.
UNWRAP_DEPTH: Final = 6
# In terms. A longer sum bounds none of them usefully.
LONGEST_PROPAGATED: Final = 32
# In terms. `x mod t == y mod t` and its like are short.
LONGEST_CONGRUENCE: Final = 4
# `b * s < 2**31` would give each factor a bound that only makes numbers large.
LARGEST_FACTORED: Final = 1 << 24

# --- The search by isl

# Each atom is a dimension, and isl is of no use long before this.
SEARCH_ATOMS: Final = 400
# A polyhedron counts as one more case for every so many dimensions.
ATOMS_PER_CASE: Final = 40
# Splits on the factors of products, each of which triples the cases.
SPLIT_DEPTH: Final = 7
# Past so many disjunctions, intervals prune them for less than isl would.
FEW_CHOICES: Final = 3
# Lemmas are dense: what isl does not settle soon takes it seconds.
LEMMA_OPERATIONS: Final = 2000
# A polyhedron with lemmas counts as this many.
LEMMA_CASES: Final = 8
# isl counts pivots, but past this one pivot can take a millisecond.
LIGHT_COEFFICIENT: Final = 1 << 9
# No lemma has a larger coefficient than this.
HEAVY_COEFFICIENT: Final = 1 << 20
# So only the full effort gets heavy lemmas, and only three times.
CASES_PER_HEAVY: Final = 200
# So only a few calls of one search may use all of isl's budget.
CASES_PER_HEAVY_CALL: Final = 100
# Each lemma is a dense row.
LEMMAS: Final = 120
# Each product that a lemma brings in is one more dimension.
NEW_PRODUCTS: Final = 24
# Products of rows that are formed, of which the cheapest are kept.
LEMMA_PAIRS: Final = 3000
# In terms. The product of a longer row brings in too many others.
LONGEST_ROW: Final = 12

# --- Bounds by bisection

# With no bound known, the guesses start here and double their bits.
FIRST_GUESS_BITS: Final = 8
# A value that passes a machine word is taken to have no bound.
LAST_GUESS_BITS: Final = 64
# An open guess is the dearest kind, and its neighbours are open too.
UNDECIDED_GUESSES: Final = 4
# Enough to bisect 64 bits.
GUESSES: Final = 72
