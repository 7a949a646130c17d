"""The chosen form of some formulas as a list of instructions, which every back end prints."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from affine._export.forms.lowering import Lowering
from affine._export.forms.nodes import Node
from affine._export.forms.scopes import Scopes
from affine._facts import FactsLike, as_facts
from affine._loops.loops import Loop, well_scoped
from affine._loops.statements import as_formula
from affine._values.condition import Condition
from affine._values.expr import Atom, Expr, ExprLike

FormulaLike: TypeAlias = ExprLike | Condition
Formulas: TypeAlias = FormulaLike | Iterable[FormulaLike] | Mapping[str, FormulaLike]


@dataclass(frozen=True)
class Instruction:
    """One machine operation of a `Code`. Its `operands` are positions of earlier instructions.

    `kind` is one of these. A divisor is always positive.

    - `const` and `var`, whose `value` is the integer or the name; `true` and `false`;
    - `add`, `sub`, `mul`, `neg`, `min`, `max`, and `xor`, whose operands are never negative;
    - `div` and `rem`, whose numerator is never negative, so that any rounding serves;
    - `floordiv` and `mod`, which round down, `ceildiv`, and `truncdiv` and `truncmod`;
    - `lt`, `le`, `eq`, `ne`, `and` and `or`, which give truth values;
    - `select`, of a truth value, the result where it holds, and the result elsewhere.

    `depth` is the number of loops that it stands in.

    >>> to_code("n").instructions
    (Instruction(kind='var', operands=(), value='n', depth=0),)
    """

    kind: str
    operands: tuple[int, ...] = ()
    value: int | str | None = None
    depth: int = 0


@dataclass(frozen=True)
class Code:
    """What `to_code` gives: `instructions`, each after its operands, and none twice.

    `results` has the position of each formula's value, and `bounds` those of each loop's lower
    bound, upper bound and step. Every instruction is safe to run, also under a `select` that does
    not choose it.

    >>> print(to_code("i < n"))
    %0 = var i
    %1 = var n
    %2 = lt %0, %1
    results: %2
    """

    instructions: tuple[Instruction, ...]
    results: tuple[int, ...]
    bounds: tuple[tuple[int, ...], ...] = ()

    def __str__(self) -> str:
        def listed(positions: Iterable[int]) -> str:
            return ", ".join([f"%{at}" for at in positions])

        lines = [
            f"{'  ' * step.depth}%{at} = {step.kind} "
            + (listed(step.operands) if step.value is None else str(step.value))
            for at, step in enumerate(self.instructions)
        ]
        lines += [f"loop: {listed(bounds)}" for bounds in self.bounds]
        return "\n".join([*map(str.rstrip, lines), f"results: {listed(self.results)}"])


def as_formulas(given: Formulas) -> list[Expr | Condition]:
    if isinstance(given, Mapping):
        given = given.values()
    if isinstance(given, str) or not isinstance(given, Iterable) or getattr(given, "ndim", 1) == 0:
        return [as_formula(given)]
    return [as_formula(each) for each in given]


def scopes_of(facts: FactsLike, loops: Iterable[Loop]) -> Scopes:
    return Scopes(as_facts(facts), well_scoped(loops, nested=True))


def are_joined(formulas: list[Expr | Condition]) -> bool:
    """Whether one is a condition, which may guard the divisors of the others."""
    return len(formulas) > 1 and any(isinstance(each, Condition) for each in formulas)


def lowered(formulas: list[Expr | Condition], scopes: Scopes) -> Code:
    lowering = Lowering(scopes)
    bounds = [
        [lowering.formula(part, depth) for part in (loop.lower, loop.upper, loop.step)]
        for depth, loop in enumerate(scopes.loops)
    ]
    is_joined = are_joined(formulas)
    results = [lowering.formula(formula, len(scopes.loops), is_joined) for formula in formulas]
    order = _in_order([node for nodes in (*bounds, results) for node in nodes])
    at = {node: position for position, node in enumerate(order)}
    instructions = []
    for node in order:
        assert not isinstance(node.value, Atom)
        operands = tuple([at[operand] for operand in node.operands])
        instructions.append(Instruction(node.kind, operands, node.value, node.depth))
    return Code(
        tuple(instructions),
        tuple([at[node] for node in results]),
        tuple([tuple([at[node] for node in nodes]) for nodes in bounds]),
    )


def _in_order(roots: list[Node]) -> list[Node]:
    """The nodes in use, outer loops' first, and each after its operands."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack = [(node, False) for node in reversed(roots)]
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack += [(node, True), *[(operand, False) for operand in reversed(node.operands)]]
    return sorted(order, key=lambda node: node.depth)


def to_code(formulas: Formulas, *, facts: FactsLike = None, loops: Iterable[Loop] = ()) -> Code:
    """The instructions that compute `formulas`: an expression or a condition, or a list or mapping
    of several, which then share subterms.

    The form is chosen by cost under the `facts`. It is what `to_c`, `to_python` and `to_statements`
    print, and the input for a back end of your own. With `loops`, outermost first, their ranges are
    facts too, and each instruction has the least depth that it can.

    >>> code = to_code("(n - 1 - i) floordiv 4", facts="0 <= i < n")
    >>> [step.kind for step in code.instructions if step.operands]
    ['sub', 'sub', 'div']
    """
    return lowered(as_formulas(formulas), scopes_of(facts, loops))
