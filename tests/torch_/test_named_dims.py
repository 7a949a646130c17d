"""The `dynamic_shapes` that a report gives, and its guards, held against PyTorch."""

import io
import itertools
import re

import pytest

torch = pytest.importorskip("torch")

from torch_.models import MODELS, Function  # noqa: E402

import inference  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")
Dim, export = torch.export.Dim, torch.export.export


def traced(name):
    model, inputs, dims = MODELS[name]
    return export(model, tuple(inputs), dynamic_shapes=[dict.fromkeys(d, Dim.AUTO) for d in dims])


def runs(program, inputs):
    try:
        program.module()(*inputs)
    except (AssertionError, RuntimeError, IndexError):
        return False
    return True


def test_the_printed_dims_export_again():
    refused = []
    for name, (model, inputs, _) in MODELS.items():
        report = inference.infer(traced(name))[0]
        assert 'Dim("' in report.dynamic_shapes and "AUTO" not in report.dynamic_shapes
        try:
            export(model, tuple(inputs), dynamic_shapes=eval(report.dynamic_shapes))
        except Exception as error:
            refused.append((name, report.dynamic_shapes, str(error)[:500]))
    assert len(refused) * 10 <= len(MODELS), refused


@pytest.mark.parametrize("name", ["llama", "positions", "branch", "pairs", "trimmed", "frames"])
def test_the_gate_passes_just_the_sizes_that_the_module_runs(name):
    program, (example,) = traced(name), MODELS[name][1]
    for shape in itertools.product((1, 2), (1, 2, 3, 5, 6, 7, 16, 17, 40, 41)):
        at = dict(zip(map(str, inference.check(program)[0].arguments[0].shape), shape, strict=True))
        assert inference.check(program, at=at).ok == runs(program, [example.new_ones(shape)]), at


def test_a_decomposed_program_needs_the_same():
    program = traced("llama")
    first, second = (inference.infer(each)[0] for each in (program, program.run_decompositions()))
    assert first.results[0].shape == second.results[0].shape and not second.unfollowed


def test_a_requirement_names_the_line_of_the_model():
    (reason,) = inference.infer(traced("top"))[0].reasons
    assert re.fullmatch(r"topk at .*models\.py:\d+", reason.node)


def test_guards_find_inputs_that_lie_in_containers():
    class Nested(torch.nn.Module):
        def forward(self, batch, count, *, extra):
            is_small = batch["rows"][1].shape[0] < 9 and count < 20 and extra.shape[0] > 3
            return extra[:count] if is_small else extra

    rows, auto = [torch.ones(2), torch.ones(5)], {0: Dim.AUTO}
    shapes = {"batch": {"rows": [None, auto]}, "count": Dim.AUTO, "extra": auto}
    given = ({"rows": rows}, 4), {"extra": torch.ones(6)}
    report = inference.infer(export(Nested(), *given, dynamic_shapes=shapes))[0]
    assert {"batch_rows_1_0 <= 8", "count <= 19", "extra_0 >= 4"} <= set(map(str, report.guards))
    assert not report.unfollowed
    export(Nested(), *given, dynamic_shapes=eval(report.dynamic_shapes))


def test_stored_positions_are_read_from_a_file_as_from_a_program():
    model = Function(lambda table, x: table(model.places[: x.shape[0]]), torch.nn.Embedding(10, 2))
    model.register_buffer("places", torch.arange(0, 200, 2))
    program, file = export(model, (torch.ones(3),), dynamic_shapes=[{0: Dim.AUTO}]), io.BytesIO()
    torch.export.save(program, file)
    for source in (program, file.getvalue()):
        assert [bool(inference.check(source, at={"x_0": n})) for n in (5, 6)] == [True, False]


def test_an_unknown_operator_is_opaque_until_it_has_a_rule():
    @torch.library.custom_op("mine::twice", mutates_args=())
    def twice(x: torch.Tensor, more: int) -> torch.Tensor:
        return x.new_ones(len(x) * 2 + more)

    twice.register_fake(lambda x, more: x.new_ones(x.shape[0] * 2 + more))
    model = Function(lambda x: twice(x, 3))
    program = export(model, (torch.ones(3),), dynamic_shapes=[{0: Dim.AUTO}])
    assert not inference.check(program) and inference.infer(program)[0].opaque
    rules = {"mine.twice": lambda op: [[op.operands[0].shape[0] * 2 + op.attributes["more"]]]}
    assert str(inference.infer(program, rules=rules)[0].results[0].shape) == "(x_0 * 2 + 3,)"
    assert inference.check(program, rules=rules)
