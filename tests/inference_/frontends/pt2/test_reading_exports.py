"""A `.pt2` is read without torch, and a bad one is refused without running any of it."""

import io
import json
import math
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from affine import AffineError, LimitError
from inference import check, find_loops, infer, rewrite
from inference._frontends.pt2.reading import archive

UNET = Path(__file__).parents[4] / "examples" / "models" / "unet.pt2"
MODEL = "unet/models/model.json"


def changed(change=lambda model: None, name=MODEL):
    with zipfile.ZipFile(UNET) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        change(model := json.loads(old.read(MODEL)))
        new.writestr(name, json.dumps(model))
    return file.getvalue()


def guarded(*guards):
    return changed(lambda model: model.update(guards_code=list(guards), range_constraints={}))


def test_the_command_needs_no_torch():
    code = "import sys, inference; inference.infer(sys.argv[1]); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-P", "-c", code, UNET], check=True)


def test_graph_and_guards_stand_side_by_side():
    report = infer(UNET, names={"image_2": "h", "image_3": "w"})[0]
    assert {"h >= 4", "h mod 4 == 0"} <= set(map(str, report.requires))
    assert {"h >= 8", "h mod 4 == 0"} <= set(map(str, report.guards))
    assert {(gap.is_guard, min(dict(gap.point)[n] for n in "hw")) for gap in report.gaps} == {
        (True, 4)
    }
    assert '2: 4 * Dim("h", min=2)' in report.dynamic_shapes
    assert pickle.loads(pickle.dumps(report)) == report


@pytest.mark.parametrize(
    ("h", "passes"), [(0, False), (4, False), (8, True), (9, False), (12, True)]
)
def test_the_gate_heeds_both(h, passes):
    assert check(UNET, at={"image_0": 1, "image_2": h, "image_3": 8}).ok is passes


def test_the_cost_counts_both_convolutions():
    cost = infer(UNET, at={"image_0": 1, "image_2": 8, "image_3": 8}, cost=True)[0].cost
    assert cost.multiply_adds == 2 * (2 * 2) * (2 * 4 * 4)


@pytest.mark.parametrize(
    "guard",
    [
        "N == 0 or 12 % N == 0",
        "2 < N <= 7 and not N == 5",
        "min(N, 4) * max(1, N - 2) != N ** 2 // 3",
        "math.trunc(0.7*torch.sym_float(N + 85)) % 7 == 6",
        "math.ceil(N / 4) == math.floor(torch.sym_float(N) / 3)",
        "(N if N > 3 else -N) >= 0",
    ],
)
def test_a_guard_means_what_it_does_in_python(guard):
    (report,) = infer(guarded(guard.replace("N", "L['image'].size()[0]"))).functions
    for n in range(14):
        wanted = eval(guard.replace("torch.sym_", ""), {"N": n, "math": math})
        assert all(each.evaluate({"image_0": n}) for each in report.guards) == wanted
    assert not report.unfollowed


@pytest.mark.parametrize(
    "guard",
    [
        "open({path!r}, 'w')",
        "L['other'].size()[0] > 1",
        "(",
        "L['image'].size()[9] > 1",
        "-" * 10**5,
    ],
    ids=range(5),
)
def test_a_guard_that_is_not_understood_is_not_run_and_not_passed(guard, tmp_path):
    source = guarded(guard.format(path=str(tmp_path / "made")))
    report = check(source, at={"image_0": 1, "image_2": 8, "image_3": 8})
    assert report[0].acceptance.holds is None and not list(tmp_path.iterdir())


def graph(model):
    return model["graph_module"]["graph"]


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        (lambda: UNET.read_bytes()[:2000], "cut short"),
        (lambda: changed(name="word/document.xml"), "no exported program"),
        (lambda: changed(lambda m: m["schema_version"].update(major=9)), "version 9"),
        (lambda: changed(lambda m: m.pop("graph_module")), "not well formed"),
        (lambda: changed(lambda m: graph(m)["nodes"].reverse()), "no input or earlier node"),
        (lambda: "missing.pt2", "cannot read missing.pt2"),
    ],
)
def test_a_bad_archive_is_refused(source, problem):
    with pytest.raises(AffineError, match=problem):
        infer(source())


def test_a_member_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(archive, "MAX_MEMBER_BYTES", 100)
    with pytest.raises(LimitError, match="more than 100 bytes"):
        infer(UNET)


@pytest.mark.parametrize(
    "value", [{"as_none": True}, {"as_string": "x"}, {"as_ints": []}, {"as_int": -7}]
)
def test_a_wrong_argument_gives_a_report(value):
    count = len(graph(json.loads(zipfile.ZipFile(UNET).read(MODEL)))["nodes"])
    for at in range(count):
        for place in (0, -1):
            source = changed(
                lambda m, at=at, place=place: graph(m)["nodes"][at]["inputs"][place].update(
                    arg=value
                )
            )
            assert infer(source)[0].name == "forward"


@pytest.mark.parametrize("call", [find_loops, lambda source: rewrite(source, "simplify")])
def test_other_commands_say_that_they_do_not_take_one(call):
    with pytest.raises(AffineError, match=r"MLIR|PyTorch"):
        call(UNET)
