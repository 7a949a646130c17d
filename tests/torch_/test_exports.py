"""Each operator of a PyTorch export, against runs of the same graph over a box of sizes."""

import inspect
import itertools
import re

import pytest

torch = pytest.importorskip("torch")

from torch_.aten_cases import CASES  # noqa: E402

import inference  # noqa: E402
from affine import AffineError  # noqa: E402
from inference._frontends.pt2.front import RULES  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")
EXAMPLE = {"a": 4, "b": 6, "c": 4, "d": 6}
BOX = {1: range(12), 2: (0, 1, 2, 3, 4, 5, 6, 8, 9), 3: (0, 1, 2, 3, 4, 7), 4: (0, 1, 2, 4)}


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, inputs):
        return self.function(*inputs)


def tensors(shapes, sizes):
    found = []
    for text in shapes.split(", "):
        shape = [sizes[n] if n in sizes else int(n) for n in text.rstrip("?i ").split()]
        kind = torch.bool if text.endswith("?") else torch.long if text.endswith("i") else None
        found.append(torch.zeros(shape, dtype=kind) if kind else torch.ones(shape))
    return found


def exported(shapes, function):
    dims = [
        {
            at: torch.export.Dim.AUTO
            for at, n in enumerate(text.rstrip("?i ").split())
            if n.isalpha()
        }
        for text in shapes.split(", ")
    ]
    return torch.export.export(Module(function), (tensors(shapes, EXAMPLE),), dynamic_shapes=[dims])


def shapes_in_a_run(program, inputs):
    """The shape of each node's tensor, or None if the graph fails. No guard is tested."""
    stored = [
        program.constants[each.target]
        for each in program.graph_signature.input_specs
        if each.target
    ]
    run = torch.fx.Interpreter(program.graph_module)
    shapes, step = {}, run.run_node

    def measured(node):
        if isinstance(value := step(node), torch.Tensor):
            shapes[node.name] = list(value.shape)
        return value

    run.run_node = measured
    try:
        run.run(*(each.clone() for each in stored), *inputs)
    except (RuntimeError, IndexError, ValueError, ZeroDivisionError, AssertionError):
        return None
    return shapes


def point_of(report, inputs):
    """None if the export has fixed a size or tied two, and these inputs do not fit that."""
    point = {}
    for argument, given in zip(report.arguments, inputs, strict=True):
        for formula, size in zip(argument.shape, given.shape, strict=True):
            if (point.setdefault(str(formula), size) if formula.variables else formula) != size:
                return None
    return point


def holds(reason, point):
    try:
        return reason.condition.evaluate(point)
    except AffineError:
        return False


def faults(shapes, program):
    report, names = inference.infer(program)[0], sorted(set(re.findall("[a-d]", shapes)))
    assert not report.conflicts
    for values in itertools.product(BOX[len(names)], repeat=len(names)):
        inputs = tensors(shapes, dict(zip(names, values, strict=True)))
        if (point := point_of(report, inputs)) is None:
            continue
        broken = [reason for reason in report.reasons if not holds(reason, point)]
        if broken and not all(reason.exact for reason in broken):
            continue
        found = shapes_in_a_run(program, inputs)
        if found is None and not (broken or report.unfollowed):
            yield f"it fails at {point}"
        elif found is not None and broken:
            yield f"it runs at {point}, against {broken[0]}"
        for value in report.values if found and not broken else ():
            is_known = all(size.variables <= point.keys() for size in value.shape)
            if value.name in found and is_known:
                if [size.evaluate(point) for size in value.shape] != found[value.name]:
                    yield f"{value.name} is {found[value.name]} at {point}, not {value}"
    yield from (
        f"{each} is not followed" for each in report.unfollowed if "indices" not in each.why
    )


def label(shapes, function):
    text = inspect.getsource(function) if function.__name__ == "<lambda>" else function.__name__
    return " ".join(text.partition(": ")[2].split())[:60] or function.__name__


EACH = [pytest.param(s, each, id=label(s, each)) for s, listed in CASES.items() for each in listed]


@pytest.mark.parametrize(("shapes", "function"), EACH)
def test_an_operator_needs_and_gives_what_it_does_in_pytorch(shapes, function):
    found = list(faults(shapes, exported(shapes, function)))
    assert not found, f"{len(found)}: {found[0]} | {found[-1]}"


def test_each_core_operator_has_a_rule():
    names = [n[6:].split(".") for n in torch._C._dispatch_get_all_op_names() if n[:6] == "aten::"]
    found = (getattr(getattr(torch.ops.aten, n[0]), [*n, "default"][1], None) for n in names)
    core = [str(each) for each in found if each is not None and torch.Tag.core in each.tags]
    assert len(core) > 180
    assert [name for name in core if not {name, name.rpartition(".")[0]} & RULES.keys()] == []
