"""`equal` and `opt --verify` as their users meet them."""

import json
import pickle

import pytest
from inference_.snippets import B, function

from affine import AffineError
from inference import prove_equal, rewrite
from inference._cli.main import main
from inference._queries.equal import function as comparing
from inference._rewriting import driver

CLEAR = function(
    f"%a: {B}, %n: index",
    f"scf.for %i = %c2 to %n step %c3 {{\nmemref.store %zero, %a[%i] : {B}\n}}",
)
LATE = CLEAR.replace("= %c2 to", "= %c3 to")


def run(tmp_path, capfd, command, *texts, flags=()):
    paths = [tmp_path / f"{at}.mlir" for at in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text, newline="")
    return main([command, *map(str, paths), *flags]), *capfd.readouterr()


def test_the_status_is_0_only_for_a_proof(tmp_path, capfd):
    saved = "\ufeff" + rewrite(CLEAR, ["normalize-loops"]).text.replace("\n", "\r\n")
    status, out, _ = run(tmp_path, capfd, "equal", CLEAR, saved)
    assert (status, out.split("\n")[0]) == (0, "@f: equal")
    status, out, _ = run(tmp_path, capfd, "equal", CLEAR, LATE, flags=["--json", "--name=arg1=n"])
    (found,) = json.loads(out)["functions"]
    assert (status, found["holds"], found["counterexample"]["n"]) == (1, False, 3)
    assert run(tmp_path, capfd, "equal", CLEAR, LATE, flags=["--at", "arg1=2"])[0] == 0


@pytest.mark.parametrize(
    ("after", "said"),
    [
        (
            CLEAR.replace("@f", "@g"),
            "no function is in both programs: one has @f, and the other @g",
        ),
        (CLEAR.replace("%n: index", "%n: index, %m: index"), "the signatures of @f differ"),
        ("", "no function is in both"),
        (CLEAR[:-4], "1.mlir:"),
    ],
)
def test_programs_that_cannot_be_compared_are_an_error(tmp_path, capfd, after, said):
    status, out, error = run(tmp_path, capfd, "equal", CLEAR, after)
    assert (status, out) == (2, "") and said in error


def test_a_public_function_that_is_gone_is_not_ok():
    report = prove_equal(CLEAR + CLEAR.replace("@f", "@g"), CLEAR)
    assert [each.holds for each in report.functions] == [True, None] and not report


def test_a_report_can_be_stored():
    report = prove_equal(CLEAR, LATE)
    assert pickle.loads(pickle.dumps(report)) == report


def test_work_past_the_budget_is_unknown(monkeypatch):
    monkeypatch.setattr(comparing, "_BUDGET", 300)
    found = prove_equal(CLEAR, rewrite(CLEAR, ["normalize-loops"]).text)["f"]
    assert found.holds is None and "budget" in found.why


def test_a_rewrite_is_verified_under_its_assumptions():
    result = rewrite(CLEAR, ["normalize-loops", "resolve-sizes"], at={"arg0_0": 9}, verify=True)
    assert "memref<9xf32>" in result.text and result.equality.ok and not result.notes


def test_verify_names_what_it_could_not_prove(tmp_path, capfd):
    text = CLEAR.replace("return", '"my.op"() : () -> ()\nreturn')
    status, out, error = run(tmp_path, capfd, "opt", text, flags=["--normalize-loops", "--verify"])
    assert status == 1 and "my.op" in out and "@f is not proved: in `before`, my.op" in error


def test_a_wrong_rewrite_is_not_written(tmp_path, capfd, monkeypatch):
    def careless(text, edits):
        return LATE, list(range(LATE.count("\n") + 1))

    monkeypatch.setattr(driver, "spliced", careless)
    flags = ["--normalize-loops", "--verify", "-o", str(tmp_path / "out.mlir")]
    status, _, error = run(tmp_path, capfd, "opt", CLEAR, flags=flags)
    assert status == 1 and "%a[2] differs" in error and not (tmp_path / "out.mlir").exists()
    with pytest.raises(AffineError, match="the rewrite of @f is wrong"):
        rewrite(CLEAR, ["normalize-loops"], verify=True)
