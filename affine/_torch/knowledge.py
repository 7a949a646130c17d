"""What one `ShapeEnv` of PyTorch knows of its sizes, as facts."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from affine._errors import AffineError
from affine._facts import Facts, decides
from affine._torch.formulas import Formula, read
from affine._values.condition import ZERO_VALUED, Condition
from affine._values.expr import FLOOR
from affine._values.interning import variable
from affine._values.traverse import subterms

_T = TypeVar("_T")
_Ranges = frozenset[tuple[str, int | None, int | None]]
_Guards = tuple[Formula | None, ...]  # None stands for a guard that is no integer arithmetic


class Answer(enum.Enum):
    TRUE = enum.auto()
    FALSE = enum.auto()
    VARIES = enum.auto()  # it is shown to hold at some allowed sizes, and to fail at others
    UNKNOWN = enum.auto()


class Knowledge:
    """A question may use only the guards whose symbols are all among its own.

    PyTorch's cache of compiled graphs keeps only the guards on a graph's own sizes. So code that
    rested on any other guard could be reused where that guard fails. What a guard
    says of fewer symbols is among the `consequences`, which the cache is given to keep too.
    """

    def __init__(self, checks_least_size: bool) -> None:
        # An export is traced as if each size were 2 or more, but may be run with a size of 1.
        self._checks_least_size = checks_least_size
        self._replacements: dict[Any, Any] = {}
        self._guards: list[tuple[frozenset[Any], Formula | None]] = []
        self._read = 0
        self.consequences: dict[Formula, Any] = {}  # each with the guard that it follows from
        self._facts: dict[object, Facts] = {}
        self._answers: dict[object, Answer] = {}
        self.interned: dict[Any, Any] = {}
        self._results: dict[object, Any] = {}

    def results(self, env: Any) -> dict[object, Any]:
        """For the results of operations. It is emptied when there is more to know."""
        self._read_guards(env)
        return self._results

    def _read_guards(self, env: Any) -> None:
        if self._read == len(env.guards) and self._replacements == env.replacements:
            return
        self._results.clear()
        if self._replacements != env.replacements:
            self._replacements, self._guards, self._read = dict(env.replacements), [], 0
        for guard in env.guards[self._read :]:
            stated = guard.expr.xreplace(self._replacements)
            self._guards.append((frozenset(stated.free_symbols), formula := read(stated)))
            with contextlib.suppress(AffineError):
                found = self._exact_divisions(env, formula) if formula else []
                self._guards += [(each.symbols, each) for each in found]
                self.consequences |= dict.fromkeys(found, guard)
        self._read = len(env.guards)

    def _exact_divisions(self, env: Any, guard: Formula) -> list[Formula]:
        """The guard of a `view` names all sizes, though it may say only that 4 divides one."""
        stated = guard.value
        if not isinstance(stated, Condition) or stated.kind != ZERO_VALUED:
            return []
        facts = self._built(_ranges(env, guard.symbols, self._checks_least_size), (guard,))
        quotients = [atom.args for atom in subterms([stated.expr]) if atom.kind == FLOOR]
        claims = [(num % den).eq(0) for num, den in quotients if not den.atoms and num.is_affine]
        return [
            Formula(c, frozenset(), frozenset(s for s in guard.symbols if s.name in c.variables))
            for c in claims
            if facts.implies(c)
        ]

    def _guards_on(self, env: Any, symbols: frozenset[Any]) -> _Guards:
        self._read_guards(env)
        found = (formula for used, formula in self._guards if used and used <= symbols)
        return tuple(dict.fromkeys(found))

    def _built(self, ranges: _Ranges, guards: _Guards) -> Facts:
        key = ranges, guards
        if key not in self._facts:
            starts = (
                n for n in reversed(range(len(guards))) if (ranges, guards[:n]) in self._facts
            )
            known = next(starts, 0)
            facts = self._facts.get((ranges, guards[:known])) or Facts(_within(ranges))
            for guard in guards[known:]:
                if guard and isinstance(guard.value, Condition) and guard.is_defined(facts):
                    with contextlib.suppress(AffineError):  # it is safe to know less
                        facts = facts.assume(guard.value)
            self._facts[key] = facts
        return self._facts[key]

    def facts(self, env: Any, symbols: frozenset[Any], with_guards: bool = True) -> Facts:
        """What is sure to hold whenever the compiled code runs."""
        guards = self._guards_on(env, symbols) if with_guards else ()
        return self._built(_ranges(env, symbols, self._checks_least_size), guards)

    def answer(self, env: Any, claim: Formula, with_guards: bool = True) -> Answer:
        if (hints := hints_of(env, claim.symbols)) is None:
            return Answer.UNKNOWN
        ranges = _ranges(env, claim.symbols, True)
        key = claim, ranges, self._guards_on(env, claim.symbols) if with_guards else ()
        if key not in self._answers:
            found = safely(
                lambda: self._decided(*key, self.facts(env, claim.symbols, with_guards), hints)
            )
            self._answers[key] = found or Answer.UNKNOWN
        return self._answers[key]

    def _decided(
        self, claim: Formula, ranges: _Ranges, guards: _Guards, sure: Facts, hints: dict[str, int]
    ) -> Answer:
        """Only the side that holds at the example's sizes can hold at all sizes."""
        if not isinstance(claim.value, Condition) or not claim.is_defined(sure):
            return Answer.UNKNOWN
        holds = claim.value.evaluate(hints)
        side = claim.value if holds else ~claim.value
        if verdict := decides(sure, side):
            return Answer.TRUE if holds else Answer.FALSE
        # PyTorch must not be able to prove what is said to vary.
        if verdict is False and not self._checks_least_size:
            verdict = decides(self._built(ranges, guards), side)
        return Answer.VARIES if verdict is False and None not in guards else Answer.UNKNOWN


def safely(question: Callable[[], _T]) -> _T | None:
    """None if the question is past a limit, or its facts clash, as for a loop that never runs."""
    try:
        return question()
    except AffineError:
        return None


def hints_of(env: Any, symbols: Iterable[Any]) -> dict[str, int] | None:
    """The example's sizes. None if data decides one, or PyTorch has since replaced it."""
    hints = {}
    for symbol in symbols:
        hint = env.backed_var_to_val.get(symbol)
        if hint is None or not hint.is_Integer or symbol in env.replacements:
            return None
        hints[symbol.name] = int(hint)
    return hints


def _ranges(env: Any, symbols: frozenset[Any], trusts_least_size: bool) -> _Ranges:
    found = []
    for symbol in symbols:
        low = high = None
        if symbol in env.backed_var_to_val and (ends := env.var_to_range.get(symbol)):
            low, high = (int(end) if end.is_Integer else None for end in (ends.lower, ends.upper))
        if low == 2 and not trusts_least_size:
            low = None
        if low is None and symbol.is_nonnegative:
            low = 1 if symbol.is_positive else 0
        found.append((symbol.name, low, high))
    return frozenset(found)


def _within(ranges: _Ranges) -> list[Condition]:
    lows = [variable(name) >= low for name, low, _ in sorted(ranges) if low is not None]
    return lows + [variable(name) <= high for name, _, high in sorted(ranges) if high is not None]
