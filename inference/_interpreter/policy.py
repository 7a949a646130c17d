"""What a run of the pass takes to hold. Rules state facts by kind, and never look at this.

One run cannot serve all questions: a formula that was simplified under a requirement is void
without it.
"""

from __future__ import annotations

from typing import NamedTuple

from inference._values.evaluator import Wrapping


class Policy(NamedTuple):
    """Every run takes an assert to hold once it has run."""

    trusts_accesses: bool  # they are requirements, rather than being recorded to be proved
    writes_code: bool  # it knows only values that new code could name
    wrapping: Wrapping
    trusts_needs: bool = True  # what an operation needs to be valid holds from there on
    records_limits: bool = False  # the limits of formulas are to be proved, rather than assumed
    records_steps: bool = False  # it runs every block, and notes each step, to be traced later
    is_strict: bool = False  # it assumes no limit, and no need that may ask for too much


SHAPES = Policy(trusts_accesses=True, writes_code=False, wrapping=Wrapping.SIZES_FIT)
BOUNDS = Policy(trusts_accesses=False, writes_code=False, wrapping=Wrapping.EXACT)
REWRITE = Policy(
    trusts_accesses=False, writes_code=True, wrapping=Wrapping.PROVED, trusts_needs=False
)
FOLDING = SHAPES._replace(is_strict=True)
FLOW = BOUNDS._replace(records_steps=True)
KERNEL = BOUNDS._replace(wrapping=Wrapping.CLAIMED, trusts_needs=False, records_limits=True)
