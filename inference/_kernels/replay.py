"""Confirms a counterexample on the kernel as Triton really compiles it at those sizes.

A proof treats a constant size as an argument, and asks that no integer wraps at all. A real launch
may compute that size in Python, or wrap where it does no harm. So neither counts until it is
replayed.
"""

from __future__ import annotations

from collections.abc import Sequence

from affine import Condition, Facts, all_of, eq
from inference._frontends.triton.front import PROGRAM_IDS
from inference._frontends.triton.launches import Launch
from inference._interpreter.events import MemoryAccess
from inference._interpreter.policy import KERNEL
from inference._kernels.claims import OVERFLOW, RACE, LaunchClaims, Subject
from inference._rules.spaces import within
from inference._types.formulas import conjuncts
from inference._values.evaluator import Wrapping

_AS_IT_WRAPS = KERNEL._replace(wrapping=Wrapping.EXACT)


def _happens(access: MemoryAccess) -> Condition:
    return within(access.point.loops) & access.point.guard


def _differs(meant: MemoryAccess, done: MemoryAccess) -> bool:
    """Whether some lane goes to another place once integers wrap, or is on in just one of the
    two."""
    if meant.subscripts is None or done.subscripts is None:
        return False
    first, second = _happens(meant), _happens(done)
    alike = [part for part in conjuncts(first) if part in conjuncts(second)]
    first, second = (
        all_of(p for p in conjuncts(each) if p not in alike) for each in (first, second)
    )
    is_same = (~first & ~second) | (first & second & eq(meant.subscripts[0], done.subscripts[0]))
    if any(
        each.point.scope.opaque_in((is_same | ~all_of(alike)).variables) for each in (meant, done)
    ):
        return False
    return Facts().prove(is_same | ~all_of(alike)).holds is False


def is_confirmed(launches: Sequence[Launch], subject: Subject, point: dict[str, int]) -> bool:
    """`launches` are those of a run on the plain sizes of `point`."""
    for launch in launches:
        program = [point.get(name, 0) for name in PROGRAM_IDS[: len(launch.grid)]]
        if not all(
            0 <= at < (count.constant or 0) for at, count in zip(program, launch.grid, strict=True)
        ):
            continue
        meant = LaunchClaims(launch, (), Facts(), () if subject.kind == RACE else program)
        found = [each for each in meant.instances() if each.subject == subject]
        if subject.kind != OVERFLOW:
            is_exact = all(claim.exact for each in found for claim in each.access.claims or ())
            if (is_exact or subject.kind == RACE) and any(x.decide().holds is False for x in found):
                return True
        elif found:
            done = LaunchClaims(launch, (), Facts(), program, _AS_IT_WRAPS).solution.accesses
            same = [each for each in done if meant.subject(each.op, OVERFLOW) == subject]
            if len(same) == len(found) and any(map(_differs, (x.access for x in found), same)):
                return True
    return False
