"""How C and Python write each instruction, and which names they take."""

from __future__ import annotations

import keyword
import re
from typing import NamedTuple

from affine._errors import AffineError
from affine._export.code import Code, Instruction

# How tightly a piece of text binds.
CHOICE, OR, AND, XOR, COMPARISON, SUM, PRODUCT, DIVISION, SIGNED, CLOSED = range(10)

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_C_KEYWORDS = frozenset(
    """alignas alignof asm auto bool break case char const constexpr continue default do double else
    enum extern false float for goto if inline int long nullptr register restrict return short
    signed sizeof static static_assert struct switch thread_local true typedef typeof typeof_unqual
    union unsigned void volatile while NULL""".split()
)
# Names that the compiler or <stdint.h> may define.
_C_RESERVED = re.compile(
    r"_[_A-Z].*|u?int\w*_t|linux|unix|i386"
    r"|(U?INT\w*|SIZE|PTRDIFF|SIG_ATOMIC|WCHAR|WINT)_(MIN|MAX|C|WIDTH)"
)
_INT64_MAX = 2**63 - 1
_PASSING_ON = frozenset({"const", "select", "min", "max"})
TRUTH_VALUED = frozenset({"lt", "le", "eq", "ne", "and", "or", "true", "false"})


def _is_power_of_two(number: int) -> bool:
    return number > 0 and number & (number - 1) == 0


class Pattern(NamedTuple):
    """A `text` with `{0}` for each operand. One that binds as `bare` lists needs no parentheses."""

    text: str
    binding: int
    bare: tuple[frozenset[int], ...] = ()


def _from(binding: int) -> frozenset[int]:
    return frozenset(range(binding, CLOSED + 1))


_ANY, _TERM, _WHOLE = _from(CHOICE), _from(SUM), frozenset({CLOSED})
_ADDED = _from(PRODUCT) - {SIGNED}
_SHARED = {
    "add": Pattern("{0} + {1}", SUM, (_TERM, _ADDED)),
    "sub": Pattern("{0} - {1}", SUM, (_TERM, _ADDED)),
    "mul": Pattern("{0} * {1}", PRODUCT, (frozenset({PRODUCT, SIGNED, CLOSED}), _from(SIGNED))),
    "neg": Pattern("-{0}", SIGNED, (_WHOLE,)),
    "xor": Pattern("{0} ^ {1}", XOR, (_WHOLE | {XOR}, _WHOLE)),
    "rem": Pattern("{0} % {1}", DIVISION, (_WHOLE, _WHOLE)),
    "lt": Pattern("{0} < {1}", COMPARISON, (_TERM, _TERM)),
    "le": Pattern("{0} <= {1}", COMPARISON, (_TERM, _TERM)),
    "eq": Pattern("{0} == {1}", COMPARISON, (_TERM, _TERM)),
    "ne": Pattern("{0} != {1}", COMPARISON, (_TERM, _TERM)),
}
_TURNED = {"lt": "{1} > {0}", "le": "{1} >= {0}", "eq": "{1} == {0}", "ne": "{1} != {0}"}
_OR_ZERO = {"min": "{0} * ({0} < 0)", "max": "{0} * ({0} > 0)", "select": "{1} * {0}"}


def _dividing(text: str, binding: int) -> Pattern:
    return Pattern(text, binding, (_WHOLE, _WHOLE))


class Language:
    """`inline` says that there are no temporaries, so that a large operand must not be repeated."""

    name = ""
    most_repeated = 0  # instructions in the text of an operand that is written twice
    patterns: dict[str, Pattern]

    def __init__(self, code: Code, inline: bool) -> None:
        self.steps = code.instructions
        self.is_large: list[bool] = []
        sizes: list[int] = []
        for step in self.steps:
            size = sum([sizes[at] for at in step.operands]) + 1
            sizes.append(min(size, self.most_repeated + 1))
            self.is_large.append(inline and size > self.most_repeated)

    def is_safe(self, name: str) -> bool:
        raise NotImplementedError

    def checked(self, name: str) -> str:
        if not _IDENTIFIER.fullmatch(name) or not self.is_safe(name):
            raise AffineError(f"`{name}` is not a safe name in {self.name}; substitute another")
        return name

    def pattern(self, step: Instruction) -> Pattern:
        if isinstance(step.value, str):
            return Pattern(self.checked(step.value), CLOSED)
        if step.value is not None:
            return Pattern(str(step.value), SIGNED if step.value < 0 else CLOSED)
        pattern = self.patterns[step.kind]
        if step.kind in _TURNED:
            left, right = (self.steps[at] for at in step.operands)
            if left.kind == "const" or left.depth < right.depth:
                return pattern._replace(text=_TURNED[step.kind])
        return pattern

    def assignment(self, name: str, step: Instruction, text: str) -> str:
        raise NotImplementedError

    def header(self, var: str, lower: str, upper: str, step: str, direction: int) -> str:
        raise NotImplementedError


class C(Language):
    name = "C"
    most_repeated = 16
    patterns = _SHARED | {
        "div": _dividing("{0} / {1}", DIVISION),
        "truncdiv": _dividing("{0} / {1}", DIVISION),
        "truncmod": _SHARED["rem"],
        "floordiv": _dividing("{0} / {1} - ({0} % {1} < 0)", SUM),
        "ceildiv": _dividing("{0} / {1} + ({0} % {1} > 0)", SUM),
        "mod": _dividing("{0} % {1} + ({0} % {1} < 0 ? {1} : 0)", SUM),
        "min": Pattern("{0} < {1} ? {0} : {1}", CHOICE, (_TERM, _TERM)),
        "max": Pattern("{0} > {1} ? {0} : {1}", CHOICE, (_TERM, _TERM)),
        "select": Pattern("{0} ? {1} : {2}", CHOICE, (_from(OR), _TERM, _TERM)),
        "and": Pattern("{0} && {1}", AND, (_from(AND), _from(AND))),
        "or": Pattern("{0} || {1}", OR, (_from(OR) - {AND}, _from(OR) - {AND})),
        "true": Pattern("1", CLOSED),
        "false": Pattern("0", CLOSED),
    }
    BIASED = _dividing("({0} % {1} + {1}) % {1}", DIVISION)

    def __init__(self, code: Code, inline: bool) -> None:
        super().__init__(code, inline)
        # Literals have the type `int`, and so has whatever is made of them alone.
        self._is_int: list[bool] = []
        for step in self.steps:
            values = step.operands[step.kind == "select" :]
            self._is_int.append(step.kind in _PASSING_ON and all(self._is_int[k] for k in values))
        tested = {at for step in self.steps if self._tests_zero(step) for at in step.operands}
        used = {at for step in self.steps if not self._tests_zero(step) for at in step.operands}
        used.update(code.results, *code.bounds)
        self._only_tested = {self.steps[at] for at in tested - used}

    def _tests_zero(self, step: Instruction) -> bool:
        return step.kind in ("eq", "ne") and 0 in [self.steps[at].value for at in step.operands]

    def is_safe(self, name: str) -> bool:
        return name not in _C_KEYWORDS and not _C_RESERVED.fullmatch(name)

    def pattern(self, step: Instruction) -> Pattern:
        if isinstance(step.value, int) and abs(step.value) > _INT64_MAX:
            raise AffineError(f"the constant {abs(step.value)} does not fit in int64_t")
        pattern = self.remainder(step) if step.kind == "mod" else super().pattern(step)
        is_arithmetic = step.kind not in TRUTH_VALUED and step.kind not in _PASSING_ON
        if is_arithmetic and step.operands and all(self._is_int[at] for at in step.operands):
            return pattern._replace(text=pattern.text.replace("{0}", "(int64_t){0}", 1))
        return pattern

    def remainder(self, step: Instruction) -> Pattern:
        """One whose numerator may be negative."""
        if step in self._only_tested:  # whether it is 0 does not depend on the rounding
            return self.patterns["rem"]
        divisor = self.steps[step.operands[1]].value
        if isinstance(divisor, int) and _is_power_of_two(divisor):
            # The exact-width types are two's complement.
            return Pattern(f"{{0}} & {divisor - 1}", CHOICE, (_WHOLE,))
        return self.BIASED if self.is_large[step.operands[0]] else self.patterns["mod"]

    def assignment(self, name: str, step: Instruction, text: str) -> str:
        return f"const {'int' if step.kind in TRUTH_VALUED else 'int64_t'} {name} = {text};"

    def header(self, var: str, lower: str, upper: str, step: str, direction: int) -> str:
        advance = {"1": f"{var}++", "-1": f"{var}--"}.get(step, f"{var} += {step}")
        test = f"{var} {'<' if direction > 0 else '>'} {upper}"
        return f"for (int64_t {var} = {lower}; {test}; {advance})"


class Python(Language):
    """Choices are arithmetic, and `and` is `&`, since that works on arrays too."""

    name = "Python"
    most_repeated = 3
    patterns = _SHARED | {
        "div": _dividing("{0} // {1}", DIVISION),
        "floordiv": _dividing("{0} // {1}", DIVISION),
        "ceildiv": _dividing("-(-{0} // {1})", SIGNED),
        "mod": _SHARED["rem"],
        "truncdiv": _dividing("{0} // {1} + (({0} < 0) & ({0} % {1} != 0))", SUM),
        "truncmod": _dividing("{0} % {1} - {1} * (({0} < 0) & ({0} % {1} != 0))", SUM),
        "min": Pattern("{1} + ({0} - {1}) * ({0} < {1})", SUM, (_TERM, _ADDED)),
        "max": Pattern("{1} + ({0} - {1}) * ({0} > {1})", SUM, (_TERM, _ADDED)),
        "select": Pattern("{2} + ({1} - {2}) * {0}", SUM, (_WHOLE, _TERM, _ADDED)),
        "and": Pattern("{0} & {1}", AND, (_WHOLE | {AND}, _WHOLE | {AND})),
        "or": Pattern("{0} | {1}", OR, (_WHOLE | {OR}, _WHOLE | {OR})),
        "true": Pattern("True", CLOSED),
        "false": Pattern("False", CLOSED),
    }

    def is_safe(self, name: str) -> bool:
        return not keyword.iskeyword(name) and not name.startswith("__")

    def pattern(self, step: Instruction) -> Pattern:
        pattern = super().pattern(step)
        if step.kind in _OR_ZERO and self.steps[step.operands[-1]].value == 0:
            pattern = Pattern(_OR_ZERO[step.kind], PRODUCT, (_WHOLE, _WHOLE, _WHOLE))
        divisor = self.steps[step.operands[1]].value if step.kind == "ceildiv" else None
        if isinstance(divisor, int):
            return Pattern(f"({{0}} + {divisor - 1}) // {divisor}", DIVISION, (_TERM,))
        places = [k for k in range(len(step.operands)) if f"{{{k}}}" in pattern.text]
        if any(self.is_large[step.operands[k]] and repeats(pattern, k) for k in places):
            names, holes = "abc"[: len(places)], ", ".join([f"{{{k}}}" for k in places])
            text = f"(lambda {', '.join(names)}: {pattern.text.format(*names)})({holes})"
            return Pattern(text, CLOSED, (_ANY,) * len(places))
        return pattern

    def assignment(self, name: str, step: Instruction, text: str) -> str:
        return f"{name} = {text}"

    def header(self, var: str, lower: str, upper: str, step: str, direction: int) -> str:
        arguments = [lower, upper, step] if step != "1" else [lower, upper][lower == "0" :]
        return f"for {var} in range({', '.join(arguments)}):"


def repeats(pattern: Pattern, operand: int) -> bool:
    return pattern.text.count(f"{{{operand}}}") > 1
