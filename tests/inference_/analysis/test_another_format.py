"""The pass, driven by a small format that is not MLIR, declares no types and has no lines."""

from dataclasses import dataclass, field

from affine import Facts, symbols
from inference import TensorType
from inference._api import ask
from inference._frontends.program import Program
from inference._interpreter.front_end import Function
from inference._interpreter.policy import BOUNDS, REWRITE, SHAPES
from inference._interpreter.solution import Question, Solution
from inference._ir.effects import PURE, Effects
from inference._ir.operations import Block, ValueType
from inference._rules.needs import Outcome
from inference._rules.shapes import concatenated_shape
from inference._values.known import Shaped

ROWS, COLUMNS, WIDTH = symbols("rows columns width")


@dataclass(eq=False)
class Name:
    name: str
    type: ValueType = field(default_factory=lambda: ValueType("", is_open=True))
    line: int = 0


@dataclass(eq=False)
class Step:
    name: str
    node: str
    operands: list = field(default_factory=list)
    results: list = field(default_factory=list)
    regions: list = field(default_factory=list)
    line: int = 0
    column: int = 0


def stack(site):
    shapes = [site.type(value).shape for value in site.operands]
    return Shaped(TensorType(concatenated_shape(shapes, 0, site), "f32"))


def each_row(site):
    rows, (block,) = site.type(site.operands[0]).shape[0], site.operation.regions[0]
    return site.loop(["row"], [(rows * 0, rows, rows * 0 + 1)], lambda s, i, _: s.run(block, i), [])


def peek(site):
    table, row = site.operands
    site.access(table, [site.number(row), site.number(row) * 0])


def not_empty(site):
    site.enforce(site.type(site.operands[0]).shape[1] >= 1, "it has a column")


class Tables:
    def __init__(self):
        self.a, self.b, self.both, row, odd = map(Name, ("a", "b", "both", "row", "odd"))
        self.peeks = [Step("peek", "tall", [self.both, row]), Step("peek", "short", [self.a, row])]
        self.guards = [Step("not_empty", name, [self.a]) for name in ("first", "second")]
        self.steps = [
            Step("stack", "join", [self.a, self.b], [self.both]),
            *self.guards,
            Step("each_row", "scan", [self.both], regions=[[Block([row], self.peeks, [])]]),
            Step("mystery", "what", [self.a], [odd]),
        ]

    def functions(self):
        shapes = [(ROWS, COLUMNS), (2, WIDTH)]
        arguments = [Shaped(TensorType(shape, "f32")) for shape in shapes]
        body = [Block([self.a, self.b], self.steps, [self.both])]
        return {"main": Function(Step("graph", "main"), body, arguments)}

    def rule_for(self, op):
        return {rule.__name__: rule for rule in (stack, each_row, peek, not_empty)}.get(op.name)

    def effects(self, op):
        return Effects(reads=0) if op.name == "peek" else PURE

    def users_of(self, name):
        return []


def report_for(policy, front):
    return ask(Program("tables", "", [front]), Question(policy))


def test_found_types_and_requirements_are_reported_by_node():
    front = Tables()
    del front.peeks[1]
    report = report_for(SHAPES, front)
    main = report["main"]
    assert [result.shape for result in main.results] == [(ROWS + 2, COLUMNS)]
    assert [(value.name, value.shape) for value in main.values][-1] == ("odd", None)
    assert [(str(each.condition), each.node) for each in main.reasons] == [
        ("width == columns", "join"),
        ("columns >= 1", "first"),
    ]
    assert "node what, mystery: it has no rule" in str(report)


def test_accesses_without_lines_stay_apart():
    report = report_for(BOUNDS, Tables())
    tall, short = report["main"].accesses
    assert (tall.node, tall.holds, short.node, short.holds) == ("tall", True, "short", False)
    assert short.counterexample["row"] >= short.counterexample["rows"] and short.always_fails
    assert "tables: node short: error: peek goes out of bounds" in str(report)


def test_a_solution_for_rewriting_rests_only_on_what_was_enforced_before():
    front = Tables()
    solution = Solution(front, "main", Question(REWRITE))
    first, second = front.guards
    outcomes = [each.outcome for op in (first, second) for each in solution.needs(op)]
    assert outcomes == [Outcome.REQUIRED]
    assert solution.facts_before(first) == Facts(ROWS >= 0, COLUMNS >= 0, WIDTH >= 0)
    assert solution.facts_before(second).prove(COLUMNS >= 1)
    last = solution.facts_before(front.steps[-1])
    assert not last.prove(WIDTH.eq(COLUMNS)) and not last.prove(ROWS < 0)
    assert solution.known(front.both).type.shape == (ROWS + 2, COLUMNS)
    assert [str(loop) for loop in solution.accesses[0].point.loops] == ["for row = 0 to rows + 2"]
