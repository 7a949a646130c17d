"""Instructions as the text of one C or Python expression."""

from __future__ import annotations

import re
from typing import NamedTuple

from affine._errors import LimitError
from affine._export.code import FormulaLike, to_code
from affine._export.languages import CLOSED, C, Language, Pattern, Python
from affine._facts import FactsLike
from affine._loops.statements import as_formula
from affine._values.limits import MAX_PRINTED

_HOLE = re.compile(r"\{(\d)\}")


class Text(NamedTuple):
    """Held in pieces and joined once, so that a long sum is not copied for each of its terms."""

    pieces: tuple[str | Text, ...]
    length: int
    binding: int

    def __str__(self) -> str:
        words: list[str] = []
        stack: list[str | Text] = [self]
        while stack:
            piece = stack.pop()
            if isinstance(piece, str):
                words.append(piece)
            else:
                stack += piece.pieces[::-1]
        return "".join(words)


def filled(pattern: Pattern, operands: list[Text], language: Language) -> Text:
    pieces: list[str | Text] = []
    for at, part in enumerate(_HOLE.split(pattern.text)):
        if at % 2 == 0:
            pieces.append(part)
        else:
            operand = operands[int(part)]
            is_bare = operand.binding in pattern.bare[int(part)]
            pieces += [operand] if is_bare else ["(", operand, ")"]
    length = sum([len(piece) if isinstance(piece, str) else piece.length for piece in pieces])
    if length > MAX_PRINTED:
        raise LimitError(
            f"the {language.name} code would pass {MAX_PRINTED:,} characters; use to_statements"
        )
    return Text(tuple(pieces), length, pattern.binding)


def _expression(formula: FormulaLike, facts: FactsLike, kind: type[Language]) -> str:
    code = to_code([as_formula(formula)], facts=facts)
    language = kind(code, inline=True)
    texts: list[Text] = []
    for step in code.instructions:
        texts.append(filled(language.pattern(step), [texts[at] for at in step.operands], language))
    whole = texts[code.results[0]]
    return str(whole) if whole.binding == CLOSED else f"({whole})"


def to_python(e: FormulaLike, *, facts: FactsLike = None) -> str:
    """One Python expression for an expression or a condition `e`, right wherever `facts` hold.

    It needs no imports, works on integers and signed NumPy arrays, and can stand beside any
    operator.

    >>> to_python("n ceildiv 8"), to_python("0 <= i < n")
    ('((n + 7) // 8)', '((i >= 0) & (i < n))')
    """
    code = _expression(e, facts, Python)
    try:
        compile(code, "<to_python>", "eval")
    except (SyntaxError, RecursionError, MemoryError):
        raise LimitError("the code is too long or too deeply nested for Python to read") from None
    return code


def to_c(e: FormulaLike, *, facts: FactsLike = None) -> str:
    """One C expression over `int64_t` variables for an expression or a condition `e`.

    It has plain `/` and `%` where `facts` give the signs, and can stand beside any operator.

    >>> to_c("i floordiv 8", facts="i >= 0")
    '(i / 8)'
    >>> to_c("i floordiv 8")
    '(i / 8 - (i % 8 < 0))'
    """
    return _expression(e, facts, C)
