"""Instructions as C or Python statements, with temporaries, spread over a nest of loops."""

from __future__ import annotations

import itertools
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from affine._errors import AffineError
from affine._export.code import Code, FormulaLike, as_formulas, lowered, scopes_of
from affine._export.languages import CLOSED, C, Language, Pattern, Python, repeats
from affine._export.source import Text, filled
from affine._facts import Facts, FactsLike
from affine._loops.loops import Loop, direction, facts_outside
from affine._loops.nest import Nest, assuming
from affine._loops.statements import LoopStatement, as_statements, shared_depth
from affine._values.condition import FALSE, TRUE
from affine._values.traverse import fresh_name

_LANGUAGES: dict[str, type[Language]] = {"c": C, "python": Python}
_TALLEST = 48  # operations within operations in one statement, which any compiler reads


@dataclass(frozen=True)
class Statements:
    """What `to_statements` gives, in its `language`. `levels[k]` has the statements that stand
    inside `k` loops, and `headers[k]` opens the loop that follows them. `str` gives it as one text.

    >>> to_statements({"at": "i + n * m"}, loops=[Loop("i", 0, "n")]).levels
    (('const int64_t at_0 = n * m;',), ('const int64_t at = at_0 + i;',))
    """

    levels: tuple[tuple[str, ...], ...]
    headers: tuple[str, ...]
    language: str

    def around(self, body: str) -> str:
        """The whole nest, with the lines of `body` after the innermost statements."""
        is_c = self.language == "c"
        lines = [*self.levels[-1], *textwrap.dedent(body).strip("\n").splitlines()]
        for before, header in zip(self.levels[-2::-1], self.headers[::-1], strict=True):
            inside = [f"    {line}".rstrip() for line in lines]
            loop = [header + " {", *inside, "}"] if is_c else [header, *(inside or ["    pass"])]
            lines = [*before, *loop]
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.around("")


def _owners(code: Code, roots: list[tuple[str, int]]) -> dict[int, str]:
    """For each instruction, the name of the first result that needs it."""
    owners: dict[int, str] = {}
    for name, root in roots:
        stack = [root]
        while stack:
            at = stack.pop()
            if at not in owners:
                owners[at] = name
                stack += code.instructions[at].operands
    return owners


def _needing_names(code: Code, patterns: list[Pattern]) -> set[int]:
    """The operations that would be written twice, nested too deep, or inside a needless loop."""
    steps = code.instructions
    uses = Counter([at for positions in (code.results, *code.bounds) for at in positions])
    named = {at for bounds in code.bounds for at in bounds} | set(code.results)
    for step, pattern in zip(steps, patterns, strict=True):
        for place, at in enumerate(step.operands):
            uses[at] += 1 + repeats(pattern, place)
            if uses[at] > 1 or steps[at].depth < step.depth:
                named.add(at)
    heights: list[int] = []
    for at, step in enumerate(steps):
        heights.append(1 + max([heights[k] for k in step.operands if k not in named], default=0))
        if heights[-1] >= _TALLEST:
            named.add(at)
    return {at for at in named if steps[at].operands}


def to_statements(
    formulas: Mapping[str, FormulaLike] | Sequence[LoopStatement],
    *,
    facts: FactsLike = None,
    loops: Iterable[Loop] = (),
    language: Literal["c", "python"] = "c",
) -> Statements:
    """Statements that give each name of `formulas` the value of its expression or condition.

    The `language` is `"c"` or `"python"`. A subterm is computed once. With `loops`, outermost
    first, each statement stands in the outermost loop that it can, and the loops' ranges add to the
    `facts`. A temporary is called after the first name that needs it, as in `at_0`, and never like
    a variable of the input.

    For a list of `LoopStatement`s it gives the whole nest, with the `body` of each in its place.

    >>> print(to_statements({"row": "(i + k) floordiv n", "col": "(i + k) mod n"},
    ...                     facts="i + k >= 0"))
    const int64_t row_0 = i + k;
    const int64_t row = row_0 / n;
    const int64_t col = row_0 % n;
    """
    if language not in _LANGUAGES:
        raise AffineError(f"the language must be 'c' or 'python', not {language!r}")
    if isinstance(formulas, list | tuple) and (nest := as_statements(formulas)) is not None:
        if list(loops):
            raise TypeError("statements have their own loops, so give no `loops`")
        known = facts_outside([], facts, [loop for each in nest for loop in each.loops])
        return Statements((tuple(_nest_lines(nest, 0, known, language)),), (), language)
    if not isinstance(formulas, Mapping) or not all(isinstance(name, str) for name in formulas):
        raise TypeError("expected a mapping from names to formulas, such as {'at': 'i * n + j'}")
    values, scopes = as_formulas(formulas), scopes_of(facts, loops)
    code = lowered(values, scopes)
    writer = _LANGUAGES[language](code, inline=False)

    counters = [writer.checked(str(loop.var)) for loop in scopes.loops]
    mentioned = [
        *values,
        *[e for loop in scopes.loops for e in (loop.lower, loop.upper, loop.step)],
    ]
    taken = set(counters).union(*[formula.variables for formula in mentioned])
    for name in map(writer.checked, formulas):
        if name in taken:
            raise AffineError(f"`{name}` is a variable of the formulas; call the result otherwise")
    taken.update(formulas, *[fact.variables for fact in scopes.facts[-1].conditions])
    if language == "python" and counters and "range" in taken:
        raise AffineError("`range` is not a safe name in a Python loop; substitute another")

    results = list(zip(formulas, code.results, strict=True))
    bounds = [(var, at) for var, three in zip(counters, code.bounds, strict=True) for at in three]
    levels, texts = _written(code, writer, results, _owners(code, bounds + results), taken)
    headers = []
    for var, loop, (lower, upper, step), known in zip(
        counters, scopes.loops, code.bounds, scopes.facts, strict=False
    ):
        parts = str(texts[lower]), str(texts[upper]), str(texts[step])
        headers.append(writer.header(var, *parts, direction(loop, known)))
    return Statements(tuple(map(tuple, levels)), tuple(headers), language)


def _nest_lines(
    nest: Sequence[LoopStatement], depth: int, facts: Facts, language: Literal["c", "python"]
) -> list[str]:
    """The statements all stand in the same `depth` loops, whose ranges are among the facts."""
    groups = [[nest[0]]]
    for previous, each in itertools.pairwise(nest):
        if shared_depth(previous, each) <= depth:
            groups.append([])
        groups[-1].append(each)
    lines: list[str] = []
    for first, *others in groups:
        own = first.loops[depth : depth + 1] if others else first.loops[depth:]
        inside = assuming(facts, Nest(own, facts).domain())
        if inside is None or inside.implies(~first.where if not others else FALSE):
            continue  # it never runs
        formulas, body = dict(first.formulas), textwrap.dedent(first.body).strip("\n")
        if others:
            formulas, body = (
                {},
                "\n".join(_nest_lines([first, *others], depth + 1, inside, language)),
            )
        elif (guard := inside.simplify(first.where)) != TRUE:
            flag = fresh_name(
                "runs", {*formulas, *first.where.variables, *re.findall(r"\w+", body)}
            )
            formulas[flag], body = (
                guard,
                textwrap.indent(body or ("" if language == "c" else "pass"), "    "),
            )
            body = f"if ({flag}) {{\n{body}\n}}" if language == "c" else f"if {flag}:\n{body}"
        code = to_statements(formulas, facts=facts, loops=own, language=language)
        # In C, a neighbour may declare the same names.
        is_scoped = language == "c" and len(groups) > 1 and code.levels[0]
        text = code.around(body)
        lines += (f"{{\n{textwrap.indent(text, '    ')}\n}}" if is_scoped else text).splitlines()
    return lines


def _written(
    code: Code,
    writer: Language,
    results: list[tuple[str, int]],
    owners: dict[int, str],
    taken: set[str],
) -> tuple[list[list[str]], list[Text]]:
    """The statements of each level, and the text by which each instruction is referred to."""
    patterns = [writer.pattern(step) for step in code.instructions]
    named = _needing_names(code, patterns)
    wanted: dict[int, list[str]] = {}
    for name, at in results:
        wanted.setdefault(at, []).append(name)
    numbers = {owner: itertools.count() for owner in owners.values()}
    levels: list[list[str]] = [[] for _ in range(len(code.bounds) + 1)]
    texts: list[Text] = []
    for at, step in enumerate(code.instructions):
        text = filled(patterns[at], [texts[k] for k in step.operands], writer)
        names = wanted.get(at, [])
        if at in named and not names:
            spare = (f"{owners[at].rstrip('_') or 't'}_{k}" for k in numbers[owners[at]])
            names = [next(name for name in spare if name not in taken)]
            taken.update(names)
        for name in names:
            levels[step.depth].append(writer.assignment(name, step, str(text)))
            if at in named:
                text = Text((names[0],), len(names[0]), CLOSED)
        texts.append(text)
    return levels, texts
